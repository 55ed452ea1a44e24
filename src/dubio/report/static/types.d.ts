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

/** From _table.py. */
interface TableData {
  rows: Column[];
  order: Packed;
  /** With `specimens`, a specimen passes or fails as a whole. `order` is a column to sort by. */
  subsets: { title: string; mask: Packed; specimens: Packed | null; total: number; order: string | null }[];
  opensOn: string | null;
  /** The column `settles` says whether one decision holds for all of a specimen's rows. */
  specimens: Column[] | null;
  /** Each row's specimen, or -1. */
  owners: Packed;
}

interface Heading {
  title: string;
  field: string;
  kind: string;
  isDecided?: boolean;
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

/** A batch's rows as they were given. The header starts with the label's column. */
interface Originals {
  header: string[];
  rows: number[];
  cells: Cell[][];
}

interface ReviewData {
  job: "audit" | "classify";
  target: "label" | "value" | "tags";
  key: string;
  content: string;
  classes: string[];
  originals: Originals[];
}

interface PageData {
  nRows: number;
  alpha: number | null;
  /** Each new class's telling words. */
  words: [string, string[]][];
  table: TableData;
  evidence: EvidenceData | null;
  review: ReviewData;
  /** JPEG in base 64: empty if the file cannot be read, and null if there was no room. */
  pictures: (string | null)[] | null;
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
  /** Whether the last line has just been decided. */
  isFinished: boolean;
  isGrid: boolean;
  limit: number;
}

/** What a sample is known by. `row` is as in rows.csv, and `recorded` is null where it is not known. */
interface Identity {
  row: number;
  id: string;
  group: string;
  /** Its file, if it has one to itself, as a picture does. */
  source?: string;
  fingerprint: string;
  recorded: string | null;
}

interface Sample extends Identity {
  /** The re-check that the audit was given. */
  applied: string | null;
  /** Shared by the rows that must have one answer. */
  specimen: number | null;
}

interface Decision extends Identity {
  answer: string;
  /** The applied re-checks that the reader saw, and decided against. */
  overrules?: string[];
}

interface Saved {
  decisions: Decision[];
  isDownloaded: boolean;
}

/** Where `Saved` is kept, as JSON. Either may throw. */
interface Shelf {
  read(): string | null;
  write(text: string): void;
}
