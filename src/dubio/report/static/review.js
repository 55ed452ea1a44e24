// The controls that record a decision on the chosen row.
import { button, byId, control, counted, fill, make } from "./dom.js";

/** @import { Decisions } from "./decisions.js" */

const UNLISTED = "unlisted";

export class Review {
  row = -1;

  /** @param {Decisions} decisions @param {() => void} advance to the next line of the table */
  constructor(decisions, advance) {
    this.decisions = decisions;
    this.advance = advance;
    this.isAudit = decisions.data.job === "audit";
    this.originals = new Set(decisions.data.originals?.flatMap((sheet) => sheet.rows));
    this.select = control("other-class");
    this.typed = control("typed-class");
    this.select.addEventListener("change", () => this.#showTyped());
    byId("other").addEventListener("submit", (event) => {
      event.preventDefault();
      const isTyped = this.select.value === UNLISTED;
      const checked = isTyped ? decisions.spelling(this.typed.value) : this.select.value.slice(1);
      if (checked) decisions.decide(this.row, checked);
    });
    this.select.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !this.select.value) return;
      event.preventDefault();
      if (this.select.value === UNLISTED) return this.typed.focus();
      decisions.decide(this.row, this.select.value.slice(1));
      advance();
    });
  }

  /** Returns whether the key meant anything. @param {string} key */
  press(key) {
    if (!this.#canDecide(this.row)) return false;
    const offer = this.#offers(this.row).find((one) => one.key === key);
    if (offer) {
      this.decisions.decide(this.row, offer.label);
      this.advance();
    } else if (key === "o") this.select.focus();
    else if (key === "u") this.decisions.decide(this.row, null);
    else return false;
    return true;
  }

  /** In a few words, for the table. @param {number} row */
  summary(row) {
    const label = this.decisions.label(row);
    if (!label) return this.decisions.own(row) === "" ? "left out" : "";
    return label === this.decisions.rows.sheet.text("label", row) ? "✓ confirmed" : `→ ${label}`;
  }

  /** @param {number} row */
  show(row) {
    const { decisions } = this;
    const [own, label] = [decisions.own(row), decisions.label(row)];
    const focused = document.activeElement?.closest("#offers") && document.activeElement.id;
    const isOther = row !== this.row;
    this.row = row;
    byId("review").hidden = !this.#canDecide(row);
    byId("no-review").hidden = this.#canDecide(row) || this.isAudit;

    const offers = this.#offers(row).map((offer) =>
      button([offer.words, " ", make("kbd", {}, offer.key.toUpperCase())], () => decisions.decide(row, offer.label), {
        id: `offer-${offer.key}`,
        "aria-pressed": String(own === offer.label),
      }),
    );
    const undo = button(["Undo ", make("kbd", {}, "U")], () => decisions.decide(row, null), { id: "undo" });
    fill(byId("offers"), ...offers, own !== undefined && undo);
    if (focused) (document.getElementById(focused) ?? offers[0] ?? this.select).focus();

    if (isOther || own !== undefined) {
      const options = decisions.classes().map((name) => make("option", { value: `=${name}` }, name));
      const unlisted = make("option", { value: UNLISTED }, "One that is not listed…");
      fill(this.select, make("option", { value: "" }, "Another class…"), ...options, unlisted);
      this.typed.value = "";
      this.#showTyped();
    }
    const n = decisions.rows.settledWith(row).length;
    const alone = decisions.rows.replicates(row).length > 1 ? ` for ${decisions.rows.name(row)} alone` : "";
    const reach = n > 1 ? ` for all ${counted(n, "row")} of its specimen` : alone;
    const outcome = label ? `Recorded as “${label}”${reach}.` : own === "" ? `Left out${reach}.` : "";
    fill(byId("outcome"), outcome ? make("b", {}, outcome) : reach && `A decision counts${reach}.`);
  }

  /** A batch's row is of use only with its measurements, and a re-check is final. @param {number} row */
  #canDecide(row) {
    const { rows } = this.decisions;
    if (row < 0) return false;
    if (!this.isAudit) return this.originals.has(rows.number(row));
    return this.decisions.own(row) !== undefined || !["confirmed", "corrected"].includes(rows.sheet.text("status", row));
  }

  /** @param {number} row */
  #offers(row) {
    const { rows, data } = this.decisions;
    const fields = this.isAudit ? ["label", "suggested_label"] : ["label", "claimed", "nearest_known"];
    const [given, ...others] = fields.map((field) => rows.sheet.text(field, row));
    const other = others.find((name) => name !== given && data.classes.includes(name));
    const verb = other === rows.sheet.text("claimed", row) ? "Confirm the claim," : "Switch to";
    const offers = [];
    if (data.classes.includes(given)) offers.push({ key: "c", label: given, words: `Confirm “${given}”` });
    if (other) offers.push({ key: "s", label: other, words: `${verb} “${other}”` });
    if (this.decisions.named(row)) offers.push({ key: "x", label: "", words: "Leave out" });
    return offers;
  }

  #showTyped() {
    this.typed.hidden = this.select.value !== UNLISTED;
  }
}
