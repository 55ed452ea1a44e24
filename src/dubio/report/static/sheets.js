// Decisions as tables, and back: checked.csv for --checked, and named.csv for fit. Nothing here touches the page.
import { canonical, folded } from "./spelling.js";

/** @param {Decision[]} decisions @param {string} target @returns {Cell[][]} */
export function checkedTable(decisions, target) {
  const names = /** @type {const} */ (["source", "id", "group"]).filter((name) => decisions.some((one) => one[name]));
  const lines = decisions
    .toSorted((a, b) => a.row - b.row)
    .map((one) => [one.row, ...names.map((name) => one[name] ?? ""), one.recorded, one.answer, one.fingerprint]);
  return [["row", ...names, target, `checked_${target}`, "fingerprint"], ...lines];
}

/** Undefined if it is no such sheet. @param {string[][]} table @param {ReviewData} data @returns {Decision[] | undefined} */
export function readChecked([header, ...lines], data) {
  const names = header.map(folded);
  const cell = (/** @type {string[]} */ line, /** @type {string} */ name) => line[names.indexOf(name)]?.trim() ?? "";
  const column = `checked_${data.target}`;
  if (!names.includes(column)) return undefined;
  const isAnswer = (/** @type {string} */ text) => data.classes.includes(text) || !/^(\?*|-|n\/?a)$/i.test(text);
  return lines
    .filter((line) => isAnswer(cell(line, column)))
    .map((line) => ({
      row: Number(cell(line, "row")),
      id: cell(line, "id"),
      group: cell(line, "group"),
      recorded: names.includes(data.target) ? canonical(cell(line, data.target), data) : null,
      fingerprint: cell(line, "fingerprint"),
      answer: canonical(cell(line, column), data),
    }));
}

/** @param {Decision[]} decisions @param {Originals[]} originals @returns {Cell[][][]} */
export function namedTables(decisions, originals) {
  const named = decisions.filter((one) => one.answer).sort((a, b) => a.row - b.row);
  return originals.map(({ header, rows, cells }) => {
    const byNumber = new Map(rows.map((number, k) => [number, cells[k]]));
    return [header, ...named.filter(({ row }) => byNumber.has(row)).map(({ row, answer }) => [answer, ...(byNumber.get(row) ?? [])])];
  });
}

/**
 * A line of named.csv is known by its cells. One that is of no row here gets a row number that none has.
 * @param {string[][]} table @param {ReviewData} data @returns {Decision[] | undefined}
 */
export function readNamed([header, ...lines], data) {
  const sheet = data.originals.find((one) => one.header.join() === header.join());
  if (!sheet) return undefined;
  /** @type {Map<string, number[]>} */
  const numbers = new Map();
  sheet.cells.forEach((cells, k) => numbers.set(cells.join(), [...(numbers.get(cells.join()) ?? []), sheet.rows[k]]));
  return lines.map(([label, ...cells]) => {
    const row = numbers.get(cells.join())?.shift() ?? 0;
    return { row, id: "", group: "", recorded: null, fingerprint: "", answer: canonical(label, data) };
  });
}
