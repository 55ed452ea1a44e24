// The rows that the page holds, and the specimens that they belong to.
import { Sheet, numbers } from "./data.js";

const SEARCHED = ["id", "group", "source", "label", "suggested_label", "claimed", "status", "text"];

/** @param {Cell} value */
export function folded(value) {
  return String(value ?? "").trim().normalize().toLowerCase();
}

export class Rows {
  /** @type {string[] | undefined} */
  #haystacks;

  /** @param {TableData} data */
  constructor(data) {
    this.data = data;
    this.sheet = new Sheet(data.rows);
    this.order = [...numbers(data.order)];
    this.texts = this.sheet.columns.get("text");
    this.subsets = data.subsets.map((subset) => ({ ...subset, mask: numbers(subset.mask) }));
    this.specimens = data.specimens && new Sheet(data.specimens.sheet);
    this.owners = data.specimens && numbers(data.specimens.owners);
    this.settles = data.specimens && numbers(data.specimens.settles);
    this.byNumber = new Map(this.order.map((row) => [this.number(row), row]));
    this.bySpecimen = this.gather(this.order);
  }

  /** As in rows.csv. @param {number} row */
  number(row) {
    return Number(this.sheet.value("row", row));
  }

  /** @param {number} row */
  name(row) {
    return this.sheet.text("id", row) || `Row ${this.number(row)}`;
  }

  /** Where to find it in the user's own files. @param {number} row */
  place(row) {
    const [source, line] = [this.sheet.text("source", row), this.sheet.text("line", row)];
    if (source === this.name(row)) return "";
    return /^\d+$/.test(source) ? `line ${source}` : source + (line && `, line ${line}`);
  }

  /** @param {number} row */
  why(row) {
    return this.data.why[row].map((code) => this.data.sentences[code]).join(" ");
  }

  /** Or -1. @param {number} row */
  specimen(row) {
    return this.owners?.[row] ?? -1;
  }

  /** Its specimen's rows, itself included. @param {number} row */
  replicates(row) {
    return (this.specimen(row) >= 0 && this.bySpecimen.get(this.specimen(row))) || [row];
  }

  /** Whether a decision on this line's row holds for all the line. @param {Line} line */
  isOneCase({ row, members }) {
    return !members || this.settledWith(row).length === this.replicates(row).length;
  }

  /** The rows that a decision on this one settles. @param {number} row */
  settledWith(row) {
    return this.settles?.[row] ? this.replicates(row) : [row];
  }

  /** Each specimen's rows, in order. One without a specimen stands alone, under a negative key. @param {number[]} rows */
  gather(rows) {
    /** @type {Map<number, number[]>} */
    const gathered = new Map();
    for (const row of rows) {
      const key = this.specimen(row) < 0 ? -1 - row : this.specimen(row);
      if (!gathered.get(key)?.push(row)) gathered.set(key, [row]);
    }
    return gathered;
  }

  /** @param {number} row @param {string} wanted folded */
  mentions(row, wanted) {
    this.#haystacks ??= Array.from(this.order, (_, one) =>
      folded(SEARCHED.map((field) => this.sheet.text(field, one)).join("\n")),
    );
    return this.#haystacks[row].includes(wanted) || this.isCalled(row, wanted);
  }

  /** @param {number} row @param {string} wanted folded */
  isCalled(row, wanted) {
    const number = this.number(row);
    const names = [this.sheet.value("id", row) ?? number, this.sheet.value("group", row), `row ${number}`];
    return names.some((name) => folded(name) === wanted);
  }
}
