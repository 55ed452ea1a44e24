// The rows that the page holds, and the specimens that they belong to.
import { Sheet, numbers } from "./data.js";
import { make } from "./dom.js";
import { canonical, folded } from "./spelling.js";

const SEARCHED = ["id", "group", "source", "label", "suggested_label", "tags", "suggested_tags", "claimed", "status", "text"];

export class Rows {
  /** @type {string[] | undefined} */
  #haystacks;

  /** @param {PageData} page */
  constructor({ table, review, pictures }) {
    this.opensOn = table.opensOn;
    this.sheet = new Sheet(table.rows);
    this.order = [...numbers(table.order)];
    this.texts = this.sheet.columns.get("text");
    this.pictures = pictures;
    this.subsets = table.subsets.map((one) => ({ ...one, mask: numbers(one.mask), specimens: one.specimens && numbers(one.specimens) }));
    this.specimens = table.specimens && new Sheet(table.specimens);
    this.owners = numbers(table.owners);
    this.byNumber = new Map(this.order.map((row) => [this.number(row), row]));
    this.bySpecimen = this.gather(this.order);
    this.withOriginals = new Set(review.originals.flatMap((sheet) => sheet.rows));
  }

  /** As decisions know them. A batch's classes are results, and no part of a sample. @param {ReviewData} review @returns {Sample[]} */
  samples(review) {
    /** @type {Map<string, string>} */
    const spellings = new Map();
    const spelt = (/** @type {Cell} */ cell) => {
      const text = String(cell ?? "");
      return spellings.get(text) ?? spellings.set(text, canonical(text, review)).get(text) ?? text;
    };
    return this.order.map((_, row) => {
      const [specimen, applied] = [this.specimen(row), this.sheet.value("checked", row)];
      return {
        row: this.number(row),
        id: this.sheet.text("id", row),
        group: this.sheet.text("group", row),
        source: this.pictures ? this.sheet.text("source", row).replace(/^\d+$/, "") : "",
        fingerprint: this.sheet.text("fingerprint", row),
        recorded: review.job === "audit" ? spelt(this.sheet.value(review.target, row)) : null,
        applied: applied === null ? null : spelt(applied),
        specimen: this.specimens?.value("settles", specimen) ? specimen : null,
      };
    });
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
    if (source === String(this.number(row))) return this.sheet.text("id", row) && `row ${source}`;
    return /^\d+$/.test(source) ? `line ${source}` : source + (line && `, line ${line}`);
  }

  /** @param {Line} line */
  title({ row, members }) {
    return members ? this.sheet.text("group", row) : this.name(row);
  }

  /** @param {number} row */
  canBeNamed(row) {
    return this.withOriginals.has(this.number(row));
  }

  /** Where there is none, its description says why. @param {number} row */
  pictureAttributes(row) {
    const picture = this.pictures?.[row];
    /** @type {Record<string, string>} */
    const attributes = picture ? { src: `data:image/jpeg;base64,${picture}`, alt: "" } : { alt: picture === "" ? "Unreadable" : "No room" };
    return attributes;
  }

  /** @param {number} row */
  thumbnail(row) {
    return this.pictures && make("img", { class: "thumbnail", ...this.pictureAttributes(row) });
  }

  /** Or -1. @param {number} row */
  specimen(row) {
    return this.owners[row];
  }

  /** Its specimen's rows, itself included. @param {number} row */
  replicates(row) {
    return (this.specimen(row) >= 0 && this.bySpecimen.get(this.specimen(row))) || [row];
  }

  /** The rows that a decision on this line is about. @param {Line} line */
  of({ row, members }) {
    return members ? [row, ...this.replicates(row).filter((other) => other !== row)] : [row];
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

  /** Whether any row's or specimen's name starts so. @param {string} start folded */
  beginsName(start) {
    return ["id", "group"].some((field) => this.sheet.columns.get(field)?.some((name) => folded(name).startsWith(start)));
  }

  /** @param {number} row @param {string} wanted folded */
  isCalled(row, wanted) {
    const number = this.number(row);
    const names = [this.sheet.value("id", row) ?? number, this.sheet.value("group", row), `row ${number}`];
    return names.some((name) => folded(name) === wanted);
  }
}
