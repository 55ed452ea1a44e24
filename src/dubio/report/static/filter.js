// Which lines the table shows for a view. Nothing here touches the page.
import { folded } from "./spelling.js";

/** @import { Rows } from "./rows.js" */
/** @import { Sheet } from "./data.js" */

export const EVERY_ROW = "All";
export const [DECIDED, CONFLICTING] = ["Decided", "Conflicting"];

const collator = new Intl.Collator(undefined, { numeric: true });

/** A search looks through every row, unless the reader has chosen a subset. @param {Rows} rows @param {View} view */
export function subsetOf(rows, view) {
  return view.subset ?? ((!folded(view.search) && rows.opensOn) || EVERY_ROW);
}

/** Blanks go last. @param {Cell} a @param {Cell} b @param {boolean} ascending */
function compareCells(a, b, ascending) {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  const order = typeof a === "number" ? a - Number(b) : collator.compare(String(a), String(b));
  return ascending ? order : -order;
}

/** @param {Rows} rows @param {Line} line @returns {[Sheet, number]} */
export function recordOf(rows, { row, members }) {
  return members && rows.specimens ? [rows.specimens, rows.specimen(row)] : [rows.sheet, row];
}

/** @param {Rows} rows @param {Line[]} lines @param {View["sort"]} sort */
function sorted(rows, lines, sort) {
  if (!sort) return lines;
  const keyed = lines.map((line) => {
    const [sheet, index] = recordOf(rows, line);
    return { line, key: sort.field === "name" ? rows.title(line) : sheet.value(sort.field, index) };
  });
  return keyed.sort((a, b) => compareCells(a.key, b.key, sort.ascending)).map(({ line }) => line);
}

/** Those that pass, or by specimen, those whose specimen does. @param {Rows} rows @param {number[]} among @param {string} title @param {boolean} bySpecimen */
export function inSubset(rows, among, title, bySpecimen) {
  const subset = rows.subsets.find((one) => one.title === title);
  if (!subset) return among;
  const { mask, specimens, order } = subset;
  const passing = among.filter((row) => (bySpecimen && specimens && rows.specimen(row) >= 0 ? specimens[rows.specimen(row)] : mask[row]));
  return order ? passing.sort((a, b) => compareCells(rows.sheet.value(order, a), rows.sheet.value(order, b), true)) : passing;
}

/** A specimen is shown by a row whose result is the specimen's own. @param {Rows} rows @param {number} specimen @param {number[]} members */
function representative({ sheet, specimens }, specimen, members) {
  const fields = ["label", "suggested_label", "suggested_tags", "conforms"];
  return members.find((row) => fields.every((field) => sheet.value(field, row) === specimens?.value(field, specimen))) ?? members[0];
}

/**
 * `entries` are the rows or specimens that pass, and `lines` those with the open specimens' rows among them.
 * @param {Rows} rows
 * @param {View} view
 * @param {Record<string, (row: number) => boolean>} live the subsets that follow from decisions
 */
export function applyFilter(rows, view, live) {
  const [wanted, title] = [folded(view.search), subsetOf(rows, view)];
  let found = rows.order;
  let isFound = true;
  if (wanted) {
    const mentioned = found.filter((row) => rows.mentions(row, wanted));
    const exact = new Set(mentioned.filter((row) => rows.isCalled(row, wanted)));
    isFound = exact.size > 0 || mentioned.some((row) => folded(rows.sheet.value("label", row)) === wanted);
    found = [...exact, ...mentioned.filter((row) => !exact.has(row))];
  }
  const passing = Object.hasOwn(live, title) ? found.filter(live[title]) : inSubset(rows, found, title, view.bySpecimen);

  /** @type {Line[]} */
  let entries = passing.map((row) => ({ row }));
  if (view.bySpecimen) {
    entries = [...rows.gather(passing)].map(([key, members]) =>
      key < 0 ? { row: members[0] } : { row: representative(rows, key, members), members },
    );
    const subset = rows.subsets.find((one) => one.title === title);
    const clearest = rows.specimens?.columns.has("p_value") ? { field: "p_value", ascending: true } : { field: "mislabel_proba", ascending: false };
    if (!wanted && subset?.specimens && !subset.order) entries = sorted(rows, entries, clearest);
  }
  entries = sorted(rows, entries, view.sort);
  const open = new Set(view.open);
  const lines = entries.flatMap((entry) => {
    const nested = open.has(rows.specimen(entry.row)) ? entry.members?.map((row) => ({ row, nested: true })) : [];
    return [entry, ...sorted(rows, nested ?? [], view.sort)];
  });
  return { entries, lines, isFound, nRows: passing.length, nElsewhere: wanted ? found.length - passing.length : 0 };
}
