// What Python writes into the page, and the page's own state. A row is known by its place in the page's table.

declare const Plotly: { react(element: HTMLElement, data: object[], layout: object, config: object): Promise<unknown> };

/** A flat array of numbers, as Plotly takes it. */
interface Packed {
  dtype: "i1" | "i4" | "f4" | "f8";
  bdata: string;
}

interface Figure {
  data: Record<string, any>[];
  layout: Record<string, any>;
}

type Cell = string | number | boolean | null;

/** With `levels`, the values are positions in it. */
interface Column {
  name: string;
  values: Cell[];
  levels?: Cell[];
}

/** Lines of rows.csv or groups.csv. `spoken` has the numbers on show, as they are to read. */
interface SheetData {
  columns: Column[];
  spoken: Column[];
}

/** From _table.py. */
interface TableData {
  headings: { title: string; field: string }[];
  rows: SheetData;
  order: Packed;
  sentences: string[];
  why: number[][];
  subsets: { title: string; mask: Packed; total: number }[];
  opensOnSubset: boolean;
  /** `owners` has each row's specimen, or -1, and `settles` whether a decision on it holds for that specimen. */
  specimens: { sheet: SheetData; owners: Packed; settles: Packed } | null;
}

/** From _evidence.py, as are the next three. */
interface Side {
  name: string;
  role: string;
  favoured: boolean;
}

/** `width` columns for each row, and for each of those two classes' mean, low and high. NaN is missing. */
interface StripsData {
  width: number;
  names: string[];
  nNumeric: number;
  columns: Packed;
  classes: Packed;
  values?: Packed;
  uncorrected?: Packed;
}

interface Comparison {
  sides: Side[];
  figure: Figure | null;
  reference?: Packed;
  strips?: StripsData;
}

/** Of the first rows. A spectrum is offset + gain * reference + step * residual, by its three `fits`. */
interface EvidenceData {
  contrasts: number[];
  strips: StripsData;
  fits: Packed;
  residuals: Packed;
  missing: string[];
  neighbours: Packed;
}

interface ReviewData {
  job: "audit" | "classify";
  key: string;
  classes: string[];
  /** From _originals.py: a batch's rows as they were given. The header starts with the label's column. */
  originals?: { header: string[]; rows: number[]; cells: Cell[][] }[];
}

interface PageData {
  nRows: number;
  table: TableData;
  evidence: EvidenceData | null;
  review: ReviewData;
}

/** A line of the table: a row, or a specimen with those of its rows that pass the filter. */
interface Line {
  row: number;
  members?: number[];
  nested?: boolean;
}

/** All that the table shows follows from this, which the browser's history keeps. */
interface View {
  search: string;
  /** Null until the reader chooses one. */
  subset: string | null;
  sort: { field: string; ascending: boolean } | null;
  bySpecimen: boolean;
  open: number[];
  current: { row: number; isSpecimen: boolean } | null;
  limit: number;
}

/** Whole, since a later report on the same table may not hold the row. */
interface Decision {
  id: Cell;
  label: Cell;
  /** Empty to leave a row out of a named class. */
  checked: string;
}
