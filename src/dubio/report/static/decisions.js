// What the reader has decided, kept in the browser's storage and shared by every tab of the same report.
import { folded } from "./rows.js";

/** @import { Rows } from "./rows.js" */
/** @typedef {{rows: Record<string, Decision>, names: Record<string, string>}} Saved by row number, and by new class */

export class Decisions {
  /** @type {Saved} */
  saved = { rows: {}, names: {} };
  isKept = true;
  onChange = () => {};

  /** @param {Rows} rows @param {ReviewData} data */
  constructor(rows, data) {
    this.rows = rows;
    this.data = data;
    /** @type {Map<number, string>} by the first of the rows that a decision settles */
    this.settled = new Map();
    this.#load();
    for (const event of ["storage", "pageshow"]) {
      addEventListener(event, () => {
        this.#load();
        this.onChange();
      });
    }
  }

  /** The decision on this row or on its specimen. @param {number} row */
  own(row) {
    return this.saved.rows[this.rows.number(row)]?.checked ?? this.settled.get(this.rows.settledWith(row)[0]);
  }

  /** The name given to this row's new class. @param {number} row */
  named(row) {
    return this.rows.sheet.value("status", row) === "new" ? this.saved.names[this.rows.sheet.text("label", row)] : "";
  }

  /** The label that the reader has given the row in either way, or "". @param {number} row */
  label(row) {
    return this.own(row) ?? this.named(row) ?? "";
  }

  /** Those of the data, and then any that the reader has brought in. */
  classes() {
    const added = [...Object.values(this.saved.names), ...Object.values(this.saved.rows).map((one) => one.checked)];
    return [...new Set([...this.data.classes, ...added])].filter(Boolean);
  }

  /** A typed name, in the spelling of the class that it means. @param {string} typed */
  spelling(typed) {
    const [name, classes] = [typed.trim(), this.classes()];
    return classes.includes(name) ? name : (classes.find((one) => folded(one) === folded(name)) ?? name);
  }

  /** @param {number} row @param {string | null} checked null takes the decision back */
  decide(row, checked) {
    const { sheet } = this.rows;
    this.#change(({ rows }) => {
      for (const other of this.rows.settledWith(row)) delete rows[this.rows.number(other)];
      if (checked === null) return;
      rows[this.rows.number(row)] = { id: sheet.value("id", row), label: sheet.value("label", row), checked };
    });
  }

  /** @param {string} newClass @param {string} name */
  name(newClass, name) {
    this.#change(({ names }) => (name ? (names[newClass] = name) : delete names[newClass]));
  }

  clear() {
    this.#change((saved) => Object.assign(saved, { rows: {}, names: {} }));
  }

  /** @param {(saved: Saved) => unknown} edit */
  #change(edit) {
    this.#load();
    edit(this.saved);
    try {
      localStorage.setItem(this.data.key, JSON.stringify(this.saved));
      this.isKept = true;
    } catch {
      this.isKept = false;
    }
    this.#load();
    this.onChange();
  }

  #load() {
    try {
      if (this.isKept) this.saved = { rows: {}, names: {}, ...JSON.parse(localStorage.getItem(this.data.key) ?? "{}") };
    } catch {
      this.isKept = false;
    }
    this.settled.clear();
    for (const [number, { checked }] of Object.entries(this.saved.rows)) {
      const row = this.rows.byNumber.get(Number(number));
      if (row !== undefined) this.settled.set(this.rows.settledWith(row)[0], checked);
    }
  }
}
