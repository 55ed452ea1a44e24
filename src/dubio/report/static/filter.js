// Which lines the table shows for a view. Nothing here touches the page.
import { folded } from "./rows.js";

/** @import { Rows } from "./rows.js" */
/** @import { Sheet } from "./data.js" */

export const EVERY_ROW = "All";
export const DECIDED = "Decided";

const collator = new Intl.Collator(undefined, { numeric: true });

/** A search looks through every row, unless the reader has chosen a subset. @param {Rows} rows @param {View} view */
export function subsetOf(rows, view) {
  return view.subset ?? (rows.data.opensOnSubset && !folded(view.search) ? rows.subsets[0].title : EVERY_ROW);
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
    const name = () => (line.members ? sheet.value("group", index) : rows.name(index));
    return { line, key: sort.field === "name" ? name() : sheet.value(sort.field, index) };
  });
  return keyed.sort((a, b) => compareCells(a.key, b.key, sort.ascending)).map(({ line }) => line);
}

/**
 * `entries` are the rows or specimens that pass, and `lines` those with the open specimens' rows among them.
 * @param {Rows} rows
 * @param {View} view
 * @param {(row: number) => boolean} isDecided
 */
export function applyFilter(rows, view, isDecided) {
  const [wanted, title] = [folded(view.search), subsetOf(rows, view)];
  let found = rows.order;
  let isFound = true;
  if (wanted) {
    const mentioned = found.filter((row) => rows.mentions(row, wanted));
    const exact = new Set(mentioned.filter((row) => rows.isCalled(row, wanted)));
    isFound = exact.size > 0 || mentioned.some((row) => folded(rows.sheet.value("label", row)) === wanted);
    found = [...exact, ...mentioned.filter((row) => !exact.has(row))];
  }
  const mask = rows.subsets.find((subset) => subset.title === title)?.mask;
  const passing = found.filter((row) => (title === DECIDED ? isDecided(row) : (mask?.[row] ?? true)));

  /** @type {Line[]} */
  let entries = passing.map((row) => ({ row }));
  if (view.bySpecimen) {
    entries = [...rows.gather(passing)].map(([key, members]) => ({ row: members[0], ...(key >= 0 && { members }) }));
    // Specimens that pass as a whole come before those with an odd replicate.
    const isOdd = (/** @type {Line} */ { row, members }) => 2 * (members?.length ?? 1) <= rows.replicates(row).length;
    if (!wanted) entries.sort((a, b) => Number(isOdd(a)) - Number(isOdd(b)));
  }
  entries = sorted(rows, entries, view.sort);
  const open = new Set(view.open);
  const lines = entries.flatMap((entry) => {
    const nested = open.has(rows.specimen(entry.row)) ? entry.members?.map((row) => ({ row, nested: true })) : [];
    return [entry, ...sorted(rows, nested ?? [], view.sort)];
  });
  return { entries, lines, isFound, nRows: passing.length, nElsewhere: wanted ? found.length - passing.length : 0 };
}
