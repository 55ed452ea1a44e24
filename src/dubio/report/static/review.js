// The controls that record a decision on the chosen line.
import { announce } from "./answers.js";
import { button, byId, control, counted, fill, make } from "./dom.js";
import { recordOf } from "./filter.js";
import { classesInUse, resolveName } from "./naming.js";
import { asNumber, canonical, joinTags, tagsIn } from "./spelling.js";

/** @import { Decisions } from "./decisions.js" */
/** @import { Rows } from "./rows.js" */

const MOST_TOGGLES = 12; // with more tags, only a row's own and those suggested have one

export class Review {
  /** @type {Line | undefined} */
  line;
  #listed = "";

  /** @param {Rows} rows @param {Decisions} decisions @param {ReviewData} data @param {(decide: () => void) => void} advance decides, and moves on */
  constructor(rows, decisions, data, advance) {
    this.rows = rows;
    this.decisions = decisions;
    this.data = data;
    this.advance = advance;
    this.typed = control("other");
    byId("record").addEventListener("click", () => this.#submit());
    this.typed.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or it would answer the question that it raises
      this.#submit();
    });
  }

  /** What a key does to the chosen line, if anything. @param {string} key */
  command(key) {
    if (!this.line || !this.#canDecide(this.line)) return undefined;
    const offer = this.#offers(this.line).find((one) => one.key === key);
    if (offer) return () => this.advance(() => this.#decide(offer.answer));
    if (key === "o") return () => this.typed.focus();
    return key === "delete" || key === "backspace" ? () => this.#decide(null) : undefined;
  }

  /** The different answers of the rows that a decision on this line is about. @param {Line} line */
  answers(line) {
    return [...new Set(this.rows.of(line).flatMap((row) => this.decisions.answers(row)))];
  }

  /** @param {Line} line */
  isConflicting({ row }) {
    return this.decisions.conflicts.has(this.decisions.specimenOf(row));
  }

  /** @param {Line} line */
  isDecided(line) {
    return !this.isConflicting(line) && this.rows.of(line).every((row) => this.decisions.answers(row).length > 0);
  }

  /** In a few words, for the table. @param {Line} line */
  summary(line) {
    const answers = this.answers(line);
    if (answers.length === 0) return "";
    if (this.isConflicting(line)) return `conflict: ${answers.filter(Boolean).join(" or ")}`;
    if (answers.length > 1 || !this.isDecided(line)) return "partly decided";
    return answers[0] === "" ? "left out" : answers[0] === this.#recorded(line) ? "✓ confirmed" : `→ ${answers[0]}`;
  }

  /** Drop what was typed and not recorded. */
  cancel() {
    this.typed.value = "";
    fill(byId("question"));
  }

  /** @param {Line | undefined} line */
  show(line) {
    if (line?.row !== this.line?.row) this.cancel();
    this.line = line;
    const classes = classesInUse(this.decisions, this.data);
    if (classes.join() !== this.#listed) fill(byId("classes"), ...classes.map((name) => make("option", { value: name })));
    this.#listed = classes.join();
    if (!line) return;
    byId("review").hidden = !this.#canDecide(line);
    byId("no-review").hidden = this.#canDecide(line);
    const answers = this.answers(line);
    const focused = document.activeElement?.closest("#offers, #toggles") && document.activeElement.id;
    const offers = this.#offers(line).map(({ key, answer, words }) =>
      button([make("kbd", {}, key.toUpperCase()), " ", words], () => this.#decide(answer), {
        id: `offer-${key}`,
        "aria-pressed": String(answers.includes(answer)),
      }),
    );
    const canErase = this.rows.of(line).some((row) => this.decisions.isOwn(row));
    fill(byId("offers"), ...offers, canErase && button([make("kbd", {}, "Del"), " Erase"], () => this.#decide(null), { id: "erase" }));
    fill(byId("toggles"), ...(this.data.target === "tags" ? this.#toggles(line) : []));
    if (focused) (document.getElementById(focused) ?? offers[0] ?? this.typed).focus();
    fill(byId("outcome"), this.#outcome(line));
  }

  /** @param {Line} line */
  #outcome(line) {
    const { rows, decisions } = this;
    const [answers, replicates] = [this.answers(line), rows.replicates(line.row)];
    const isWhole = line.members || replicates.every((row) => decisions.caseOf(row) === decisions.caseOf(line.row));
    const reach = replicates.length === 1 ? "" : isWhole ? ` for all ${counted(replicates.length, "row")} of its specimen` : ` for ${rows.name(line.row)} alone`;
    if (this.isConflicting(line)) {
      const whose = (/** @type {string} */ one) => (replicates.some((row) => decisions.samples[row].applied === one) ? " (given with --checked)" : "");
      const rivals = this.answers({ row: line.row, members: replicates }).filter(Boolean);
      return make("b", { class: "conflict" }, `These answers conflict: ${rivals.map((one) => `“${one}”${whose(one)}`).join(" and ")}.`);
    }
    if (answers.length !== 1 || !this.isDecided(line)) return reach && `A decision counts${reach}.`;
    return make("b", {}, answers[0] ? `Recorded as “${answers[0]}”${reach}.` : `Left out${reach}.`);
  }

  /** @param {string | null} answer */
  #decide(answer) {
    const { line, rows } = this;
    if (!line) return;
    this.decisions.decide(rows.of(line).filter((row) => this.#canDecide({ row })), answer);
    announce(`${rows.title(line)}: ${this.summary(line) || "no decision"}`);
  }

  #submit() {
    const [typed, { target }] = [this.typed.value.trim(), this.data];
    const record = (/** @type {string} */ answer) => {
      this.typed.value = "";
      if (target !== "tags") return this.advance(() => this.#decide(answer));
      this.#toggle(answer);
      this.typed.focus();
    };
    if (!typed) return target === "tags" ? this.advance(() => {}) : undefined;
    if (target !== "value") return resolveName(typed, classesInUse(this.decisions, this.data), byId("question"), record);
    const value = asNumber(typed);
    if (value) record(value);
    else fill(byId("question"), `“${typed}” is not clearly one number. Write it as 1234.5, with no unit.`);
  }

  /** A batch's row is of use only with its measurements. @param {Line} line */
  #canDecide({ row }) {
    return this.data.job === "audit" || this.rows.canBeNamed(row);
  }

  /** From the record that the line itself shows. @param {Line} line @param {string} field */
  #cell(line, field) {
    const [sheet, index] = recordOf(this.rows, line);
    return canonical(String(sheet.value(field, index) ?? ""), this.data);
  }

  /** What C confirms: in a batch, the claim if there is one. @param {Line} line */
  #recorded(line) {
    return (this.data.job === "classify" && this.#cell(line, "claimed")) || this.#cell(line, this.data.target);
  }

  /** A prediction of a number is never on offer, since it is no measurement. @param {Line} line */
  #offers(line) {
    const [{ job, target, classes }, given] = [this.data, this.#recorded(line)];
    const fields = job === "classify" ? ["label", "nearest_known"] : target === "value" ? [] : [`suggested_${target}`];
    const isReal = (/** @type {string} */ name) => (job === "audit" ? name !== "" : classes.includes(name));
    const pair = job === "audit" && target === "label" && classes.length === 2 && classes.includes(given) ? classes : [];
    const other = [...fields.map((field) => this.#cell(line, field)), ...pair].find((name) => name !== given && isReal(name));
    const say = (/** @type {string} */ answer) => `“${target === "tags" ? answer.replaceAll(";", "; ") : answer}”`;
    const offers = [];
    if (isReal(given)) offers.push({ key: "c", answer: given, words: `Confirm ${say(given)}` });
    if (other) offers.push({ key: "s", answer: other, words: `Switch to ${say(other)}` });
    if (this.#cell(line, "status") === "new") offers.push({ key: "x", answer: "", words: "Leave out" });
    return offers;
  }

  /** @param {Line} line */
  #tags(line) {
    return tagsIn(this.answers(line)[0] ?? this.#recorded(line));
  }

  /** @param {string} tag */
  #toggle(tag) {
    const tags = this.line ? this.#tags(this.line) : [];
    this.#decide(joinTags(tags.includes(tag) ? tags.filter((one) => one !== tag) : [...tags, tag]));
  }

  /** @param {Line} line */
  #toggles(line) {
    const [on, given, suggested] = [this.#tags(line), ...["tags", "suggested_tags"].map((field) => tagsIn(this.#cell(line, field)))];
    const everyTag = this.data.classes.length <= MOST_TOGGLES ? this.data.classes : [];
    return [...new Set([...everyTag, ...given, ...suggested, ...on])].map((tag, k) => {
      const doubt = given.includes(tag) !== suggested.includes(tag) && (given.includes(tag) ? " wrong?" : " missing?");
      return button([tag, doubt && make("small", {}, doubt)], () => this.#toggle(tag), { id: `tag-${k}`, "aria-pressed": String(on.includes(tag)) });
    });
  }
}
