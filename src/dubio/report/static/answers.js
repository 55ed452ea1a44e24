// The bar under the table: how many decisions there are, and their way into and out of files.
import { all, byId, control, counted, fill } from "./dom.js";
import { download, parseDelimited } from "./files.js";
import { classesInUse } from "./naming.js";
import { checkedTable, namedTables, readChecked, readNamed } from "./sheets.js";
import { likelyMeant } from "./spelling.js";

/** @import { Decisions } from "./decisions.js" */

/** Under the table's name. A table that was only renamed is known by its content. @param {ReviewData} data @returns {Shelf} */
export function browserShelf({ key, content }) {
  return {
    read: () => localStorage.getItem(key) ?? localStorage.getItem(localStorage.getItem(`dubio ${content}`) ?? key),
    write(text) {
      localStorage.setItem(key, text);
      localStorage.setItem(`dubio ${content}`, key);
    },
  };
}

/** @param {string} sentence @param {boolean} isMessage one that must be read whole */
export function announce(sentence, isMessage = false) {
  byId("last-action").classList.toggle("message", isMessage);
  fill(byId("last-action"), sentence);
}

export class Answers {
  /** @param {Decisions} decisions @param {ReviewData} data @param {number} nRows in the whole result */
  constructor(decisions, data, nRows) {
    this.decisions = decisions;
    this.data = data;
    this.nRows = nRows;
    this.isAudit = data.job === "audit";
    for (const element of all(".download-answers")) element.addEventListener("click", () => this.#download());
    byId("load").addEventListener("click", () => byId("file").click());
    byId("file").addEventListener("change", async () => {
      for (const file of control("file").files ?? []) announce(await this.#load(file), true);
      control("file").value = "";
    });
    byId("clear").addEventListener("click", () => {
      if (confirm("Take back every decision made in this browser on this table?")) decisions.forget();
    });
    byId("forget").addEventListener("click", () => decisions.forget(this.#setAside()));
    byId("match-by-id").addEventListener("click", () => decisions.matchById());
    byId("download-set-aside").addEventListener("click", () => {
      download("set-aside.csv", checkedTable(this.#setAside(), data.target));
    });
    for (const event of ["storage", "pageshow"]) {
      addEventListener(event, () => {
        decisions.refresh();
        decisions.onChange();
      });
    }
    addEventListener("beforeunload", (event) => decisions.isUnsaved && event.preventDefault());
  }

  show() {
    const { decisions, isAudit } = this;
    const [files, nSetAside] = [this.#files(), this.#setAside().length];
    const n = files.reduce((sum, { table }) => sum + table.length - 1, 0);
    const decided = [...decisions.standing, ...this.#passedOn()];
    const cases = new Set(decided.map(({ group, row, recorded, answer }) => [group || `row ${row}`, recorded, answer].join("\n")));
    const total = isAudit ? `${counted(cases.size, "decision")} so far` : `${counted(n, "row")} named so far`;
    fill(byId("n-answers"), total, decisions.isUnsaved && ", not yet downloaded", ".");
    for (const element of all(".download-answers")) element.toggleAttribute("disabled", n === 0);
    byId("answers").classList.toggle("active", n > 0);
    byId("then").hidden = n === 0;
    const { classes } = this.data;
    const looksMistyped = isAudit && classesInUse(decisions, this.data).slice(classes.length).some((name) => likelyMeant(name, classes));
    fill(byId("files"), files.map(({ name }) => name).join(" "), looksMistyped && " --exact-labels");
    byId("undo").hidden = !decisions.canUndo;
    byId("clear").hidden = decisions.isEmpty;
    byId("not-kept").hidden = decisions.isKept || decisions.isEmpty;
    byId("conflicts").hidden = decisions.conflicts.size === 0;
    fill(byId("n-conflicts"), `Answers conflict for ${counted(decisions.conflicts.size, "sample")}.`);
    byId("set-aside").hidden = nSetAside === 0;
    byId("match-by-id").hidden = nSetAside === 0 || decisions.strayed.length === 0;
    fill(byId("n-set-aside"), `Set aside: ${counted(nSetAside, "decision")}.`);
  }

  /** A page that holds only some rows passes on decisions about the others, which the audit will verify. */
  #passedOn() {
    const { samples, unmatched } = this.decisions;
    if (!this.isAudit || samples.length === this.nRows || unmatched.length === 0) return [];
    const held = new Set(samples.map((sample) => sample.row));
    return unmatched.filter(({ row }) => row <= this.nRows && !held.has(row));
  }

  #setAside() {
    const passedOn = new Set(this.#passedOn());
    return this.decisions.unmatched.filter((one) => !passedOn.has(one));
  }

  #files() {
    const [decided, { target, originals }] = [[...this.decisions.standing, ...this.#passedOn()], this.data];
    const tables = this.isAudit ? [checkedTable(decided, target)] : namedTables(decided, originals);
    const stem = this.isAudit ? "checked" : "named";
    return tables.filter((table) => table.length > 1).map((table, k) => ({ name: `${stem}${k ? `-${k + 1}` : ""}.csv`, table }));
  }

  #download() {
    for (const { name, table } of this.#files()) download(name, table);
    this.decisions.markDownloaded();
  }

  /** Returns what became of it. @param {File} file */
  async #load(file) {
    const text = await file.text();
    if (text.includes("\ufffd")) return `${file.name} was not loaded. Save it as “CSV UTF-8”, and try again.`;
    const table = parseDelimited(text);
    const found = table.length ? (this.isAudit ? readChecked : readNamed)(table, this.data) : undefined;
    const lack = this.isAudit ? `the column checked_${this.data.target}` : "the columns of this batch’s named.csv";
    if (!found) return `${file.name} was not loaded, since it lacks ${lack}.`;
    const nFitting = found.filter((one) => this.decisions.locate(one) >= 0).length;
    if (found.length && !nFitting) return `${file.name} was not loaded, since it is of no sample on this page.`;
    this.decisions.merge(found);
    return `Loaded ${counted(found.length, "decision")} from ${file.name}.`;
  }
}
