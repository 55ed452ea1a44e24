// The table and its controls, drawn afresh from a view, so that the two cannot disagree.
import { all, byId, control, counted, fill, grouped, make } from "./dom.js";
import { DECIDED, EVERY_ROW, recordOf, subsetOf } from "./filter.js";
import { lineElement } from "./lines.js";

/** @import { Rows } from "./rows.js" */
/** @typedef {ReturnType<typeof import("./filter.js").applyFilter>} Found */

export class Table {
  /** @param {Rows} rows @param {number} nRows in the whole result @param {(row: number) => string} decided */
  constructor(rows, nRows, decided) {
    this.rows = rows;
    this.nRows = nRows;
    this.decided = decided;
    this.body = /** @type {HTMLTableSectionElement} */ (byId("lines"));
    const columns = [{ title: "Sample", field: "name" }, ...rows.data.headings];
    const headings = columns.map(({ title, field }) => {
      const kind = rows.sheet.spoken.has(field) ? "number" : field === "status" ? field : "";
      const sorter = make("button", { type: "button", class: "on-screen" }, title);
      const printed = make("span", { class: "on-paper" }, title); // Chromium repeats no button from page to page
      return make("th", { scope: "col", class: kind, "data-field": field }, sorter, printed);
    });
    fill(byId("headings"), ...headings);
    byId("printed-filter").setAttribute("colspan", String(columns.length));
    const everyRow = { title: EVERY_ROW, total: nRows, mask: null };
    /** @type {Map<HTMLOptionElement, string[]>} each option's text, for rows and for specimens */
    this.options = new Map();
    for (const { title, total, mask } of [...rows.subsets, everyRow]) {
      const members = rows.order.filter((row) => !mask || mask[row]);
      const inRows = rows.specimens ? counted(total, "row") : grouped(total);
      const inSpecimens = members.length < total ? inRows : counted(rows.gather(members).size, "specimen");
      this.options.set(make("option", { value: title }), [`${title} (${inRows})`, `${title} (${inSpecimens})`]);
    }
    fill(byId("subset"), ...this.options.keys(), make("option", {}, DECIDED));
    byId("by-specimen-label").hidden = !rows.specimens;
  }

  /** @param {View} view @param {Found} found @param {number} current among the lines @param {number} limit */
  show(view, found, current, limit) {
    const hadFocus = this.body.contains(document.activeElement);
    const elements = found.lines.slice(0, limit).map((line) => {
      const isOpen = view.open.includes(this.rows.specimen(line.row));
      return lineElement(this.rows, line, isOpen, this.rows.isOneCase(line) ? this.decided(line.row) : "");
    });
    fill(this.body, ...elements);
    elements[current]?.setAttribute("aria-current", "true");
    elements[Math.max(current, 0)]?.setAttribute("tabindex", "0");
    if (hadFocus) elements[current]?.focus({ preventScroll: true });
    byId("more").hidden = found.lines.length <= limit;
    this.#showControls(view);
    this.#showCounts(view, found, limit);
  }

  /** The passing lines of rows.csv or groups.csv, with the reader's decisions. @param {Found} found @param {(row: number) => string} label */
  cells({ entries }, label) {
    const { rows } = this;
    const sheets = new Set(entries.map((entry) => recordOf(rows, entry)[0]));
    const fields = [...new Set([...sheets].flatMap((sheet) => [...sheet.columns.keys()]))];
    const lines = entries.map((entry) => {
      const [sheet, index] = recordOf(rows, entry);
      return [...fields.map((field) => sheet.value(field, index)), rows.isOneCase(entry) ? label(entry.row) : ""];
    });
    return [[...fields, "checked_label"], ...lines];
  }

  /** @param {View} view */
  #showControls(view) {
    if (control("search").value !== view.search) control("search").value = view.search;
    for (const [option, texts] of this.options) fill(option, texts[Number(view.bySpecimen)]);
    control("subset").value = subsetOf(this.rows, view);
    control("by-specimen").checked = view.bySpecimen;
    for (const heading of all("#headings th")) {
      heading.removeAttribute("aria-sort");
      if (view.sort && view.sort.field === heading.dataset.field) {
        heading.setAttribute("aria-sort", view.sort.ascending ? "ascending" : "descending");
      }
    }
  }

  /** @param {View} view @param {Found} found @param {number} limit */
  #showCounts(view, { entries, lines, isFound, nRows, nElsewhere }, limit) {
    const [search, subset] = [view.search.trim(), subsetOf(this.rows, view)];
    const specimens = view.bySpecimen ? `, in ${counted(entries.length, "specimen")}` : "";
    const count = `${grouped(nRows)} of ${counted(this.nRows, "row")}${specimens}`;
    const nDecided = entries.filter(({ row, members = [row] }) => members.every(this.decided)).length;
    fill(byId("matches"), count, nDecided > 0 && ` · ${grouped(nDecided)} decided`);
    const cut = lines.length > limit ? ` Only the first ${counted(limit, "line")} are printed.` : "";
    fill(byId("printed-filter"), `Filter: ${subset}${search && `, matching “${search}”`}. ${count}.${cut}`);

    const mayBeLeftOut = !isFound && this.rows.order.length < this.nRows;
    byId("left-out").hidden = !mayBeLeftOut;
    fill(byId("wanted"), search);
    byId("no-match").hidden = nRows > 0 || nElsewhere > 0 || mayBeLeftOut;
    fill(byId("no-match"), `No row matches${search && ` “${search}”`}.`);
    byId("elsewhere").hidden = nElsewhere === 0;
    fill(byId("n-elsewhere"), `This filter hides ${counted(nElsewhere, "matching row")}.`);
    for (const id of ["copy", "download"]) byId(id).toggleAttribute("disabled", nRows === 0);
  }
}
