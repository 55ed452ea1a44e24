// Tables as files and as clipboard text.
import { make } from "./dom.js";

const FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\r]/;
const HARMLESS = /^[+-](\d+\.?\d*(e[+-]?\d+)?)?$/i;

/** With an apostrophe before text that a spreadsheet would run, as in rows.csv. @param {Cell} cell */
function field(cell) {
  let text = String(cell ?? "");
  if (FORMULA.test(text) && !HARMLESS.test(text)) text = `'${text}`;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {Cell[][]} table @param {string} separator */
export function delimited(table, separator) {
  return table.map((cells) => `${cells.map(field).join(separator)}\r\n`).join("");
}

/** The byte order mark tells Excel that it is UTF-8. @param {string} name @param {Cell[][]} table */
export function download(name, table) {
  const href = URL.createObjectURL(new Blob(["\ufeff", delimited(table, ",")], { type: "text/csv" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The cells of a CSV file, whose first line shows the separator that a spreadsheet saved it with. @param {string} text */
export function parseDelimited(text) {
  const separator = text.match(/^(?:"[^"]*"|[^,;\t\n])*([,;\t])/)?.[1] ?? ",";
  const cells = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`, "gy");
  /** @type {string[][]} */
  const table = [[]];
  for (const [, quoted, bare, end] of text.matchAll(cells)) {
    const cell = quoted?.replaceAll('""', '"') ?? bare;
    table[table.length - 1].push(cell.startsWith("'") && FORMULA.test(cell.slice(1)) ? cell.slice(1) : cell);
    if (end !== separator) table.push([]);
  }
  return table.filter((line) => line.some(Boolean));
}
