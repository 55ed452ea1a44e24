// The table and its controls, drawn afresh from a view, so that the two cannot disagree.
import { all, byId, control, counted, fill, grouped, make } from "./dom.js";
import { CONFLICTING, DECIDED, EVERY_ROW, inSubset, recordOf, subsetOf } from "./filter.js";
import { headingsOf, lineElement } from "./lines.js";

/** @import { Review } from "./review.js" */
/** @import { Rows } from "./rows.js" */
/** @typedef {ReturnType<typeof import("./filter.js").applyFilter>} Found */

const MARGIN = 64; // pixels
const UNLISTED = ["checked", "to_check", "doubtful", "unmeasured", "settles", "votes"]; // columns that only the page has

/** With room for the headings above and the next line below. The page itself stays put. @param {HTMLElement} line */
function scrollTableTo(line) {
  const [frame, { top, bottom }] = [byId("scroll").getBoundingClientRect(), line.getBoundingClientRect()];
  byId("scroll").scrollTop += Math.min(Math.max(0, bottom + MARGIN - frame.bottom), top - MARGIN - frame.top);
}

export class Table {
  /** @type {Map<string, HTMLElement>} by all that each shows, so that a key redraws only the lines that it changes */
  #drawn = new Map();
  /** @type {HTMLElement | undefined} */
  #chosen;

  /** @param {Rows} rows @param {number} nRows in the whole result @param {Review} review */
  constructor(rows, nRows, review) {
    this.rows = rows;
    this.nRows = nRows;
    this.review = review;
    this.body = /** @type {HTMLTableSectionElement} */ (byId("lines"));
    this.headings = headingsOf(rows, review.data);
    const headings = [{ title: "Sample", field: "name", kind: "" }, ...this.headings].map(({ title, field, kind }) => {
      const sorter = make("button", { type: "button", class: "on-screen" }, title);
      const printed = make("span", { class: "on-paper" }, title); // Chromium repeats no button from page to page
      return make("th", { scope: "col", class: kind, "data-field": field }, sorter, printed);
    });
    fill(byId("headings"), ...headings);
    byId("printed-filter").setAttribute("colspan", String(headings.length));
    /** @type {Map<HTMLOptionElement, string[]>} each option's text, for rows and for specimens */
    this.options = new Map();
    for (const { title, total } of [...rows.subsets, { title: EVERY_ROW, total: nRows }]) {
      const inRows = rows.specimens ? counted(total, "row") : grouped(total);
      const isCut = inSubset(rows, rows.order, title, false).length < total;
      const inSpecimens = isCut ? inRows : counted(rows.gather(inSubset(rows, rows.order, title, true)).size, "specimen");
      this.options.set(make("option", { value: title }), [`${title} (${inRows})`, `${title} (${inSpecimens})`]);
    }
    this.conflicting = make("option", {}, CONFLICTING);
    fill(byId("subset"), ...this.options.keys(), make("option", {}, DECIDED), this.conflicting);
    byId("by-specimen-label").hidden = !rows.specimens;
  }

  /** Or 0, if the lines are not tiles. */
  columnsOfTiles() {
    return byId("rows").classList.contains("grid") ? getComputedStyle(this.body).gridTemplateColumns.split(" ").length : 0;
  }

  /** @param {View} view @param {Found} found @param {number} current among the lines @param {number} limit */
  show(view, found, current, limit) {
    const hadFocus = this.body.contains(document.activeElement);
    const former = this.#drawn;
    this.#drawn = new Map();
    const elements = found.lines.slice(0, limit).map((line) => {
      const [isOpen, decided] = [view.open.includes(this.rows.specimen(line.row)), this.review.summary(line)];
      const key = [line.row, line.members?.length, line.nested, isOpen, decided].join();
      const element = former.get(key) ?? lineElement(this.rows, this.headings, line, isOpen, decided);
      this.#drawn.set(key, element);
      return element;
    });
    for (const [key, element] of former) if (!this.#drawn.has(key)) element.remove();
    let next = this.body.firstElementChild;
    for (const element of elements) {
      if (element === next) next = element.nextElementSibling;
      else this.body.insertBefore(element, next);
    }
    for (const element of all("#lines > [tabindex='0']")) {
      element.removeAttribute("aria-current");
      element.tabIndex = -1;
    }
    elements[current]?.setAttribute("aria-current", "true");
    elements[Math.max(current, 0)]?.setAttribute("tabindex", "0");
    if (hadFocus) elements[current]?.focus({ preventScroll: true });
    if (elements[current] && elements[current] !== this.#chosen) scrollTableTo(elements[current]);
    this.#chosen = elements[current];
    byId("more").hidden = found.lines.length <= limit;
    this.#showControls(view);
    this.#showCounts(view, found, limit);
  }

  /** The passing lines of rows.csv or groups.csv, with the reader's decisions. @param {Found} found */
  cells({ entries }) {
    const { rows, review } = this;
    const sheets = new Set(entries.map((entry) => recordOf(rows, entry)[0]));
    const fields = [...new Set([...sheets].flatMap((sheet) => [...sheet.columns.keys()]))].filter((one) => !UNLISTED.includes(one));
    const lines = entries.map((entry) => {
      const [sheet, index] = recordOf(rows, entry);
      return [...fields.map((field) => sheet.value(field, index)), review.isDecided(entry) ? review.answers(entry).join(" or ") : ""];
    });
    return [[...fields, `checked_${review.data.target}`], ...lines];
  }

  /** @param {View} view */
  #showControls(view) {
    if (control("search").value !== view.search) control("search").value = view.search;
    for (const [option, texts] of this.options) fill(option, texts[Number(view.bySpecimen)]);
    control("subset").value = subsetOf(this.rows, view);
    control("by-specimen").checked = view.bySpecimen;
    control("as-grid").checked = view.isGrid;
    byId("rows").classList.toggle("grid", view.isGrid);
    this.conflicting.hidden = this.review.decisions.conflicts.size === 0;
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
    const nDecided = entries.filter((entry) => this.review.isDecided(entry)).length;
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
