// The table, the panel and the review, kept in step with one view.
import { Answers } from "./answers.js";
import { Decisions } from "./decisions.js";
import { byId, control, counted, fill } from "./dom.js";
import { Evidence } from "./evidence.js";
import { delimited, download } from "./files.js";
import { EVERY_ROW, applyFilter } from "./filter.js";
import { Panel } from "./panel.js";
import { Review } from "./review.js";
import { Rows, folded } from "./rows.js";
import { Table } from "./table.js";

const PAGE = 100; // lines drawn at first, and on each request for more
const MOST_PRINTED = 2000;
const FEW_PRINTED = 15; // of a long table that nobody asked for, as in a clean result

export class Browser {
  current = -1; // among the lines
  isPrinting = false;

  /** @param {PageData} data */
  constructor({ nRows, table, evidence, review }) {
    this.rows = new Rows(table);
    this.decisions = new Decisions(this.rows, review);
    this.answers = new Answers(this.decisions);
    this.review = new Review(this.decisions, () => this.move(1, true));
    this.table = new Table(this.rows, nRows, (row) => this.review.summary(row));
    this.panel = new Panel(this.rows, evidence && new Evidence(evidence), (row) => this.reveal(row));
    const start = { search: "", subset: null, sort: null, open: [], current: null, limit: PAGE };
    /** @type {View} */
    this.view = { ...start, bySpecimen: table.specimens !== null };
    // A report that was written anew to the same place has other lines.
    this.stamp = `${review.key} ${byId("data").textContent?.length}`;
    if (history.state?.stamp === this.stamp) this.view = history.state.view;
    this.found = this.#filtered();
    this.decisions.onChange = () => this.update({});
    this.#listen();
    this.update({});
  }

  /** Whatever the filter hides is no longer the chosen line. @param {Partial<View>} change */
  update(change) {
    const view = Object.assign(this.view, change);
    this.found = this.#filtered();
    const { lines } = this.found;
    this.current = this.#find(view.current);
    if (this.current < 0 && lines.length && (view.current || view.search || this.rows.data.opensOnSubset)) {
      this.current = 0;
    }
    const line = lines[this.current];
    view.current = line ? { row: line.row, isSpecimen: Boolean(line.members) } : null;
    view.limit = Math.max(view.limit, this.current + 1);
    const isAskedFor = view.search || view.subset || view.sort || this.rows.data.opensOnSubset;
    const nPrinted = isAskedFor || lines.length <= view.limit ? MOST_PRINTED : FEW_PRINTED;
    this.table.show(view, this.found, this.current, this.isPrinting ? nPrinted : view.limit);
    this.panel.show(line);
    this.review.show(line?.row ?? -1);
    this.answers.show();
    byId("no-choice").hidden = Boolean(line) || lines.length === 0;
    try {
      history.replaceState({ stamp: this.stamp, view }, "");
    } catch {
      // Browsers limit how often a page may do that. The next change will catch up.
    }
  }

  /** @param {number} index among the lines @param {boolean} focus */
  choose(index, focus) {
    const line = this.found.lines[index];
    if (line) this.update({ current: { row: line.row, isSpecimen: Boolean(line.members) } });
    if (focus) this.table.body.rows[this.current]?.focus();
  }

  /** @param {number} step @param {boolean} focus */
  move(step, focus) {
    this.choose(this.current + step, focus);
  }

  /** Bring a row into the table, by looking it up if the filter hides it. @param {number} row */
  reveal(row) {
    const current = { row, isSpecimen: false };
    this.view.open = [...this.view.open, this.rows.specimen(row)];
    this.found = this.#filtered();
    const index = this.#find(current);
    const isNear = index >= 0 && index < this.view.limit + PAGE && this.found.lines[index].row === row;
    this.update(isNear ? { current } : { current, search: this.rows.name(row), subset: null, limit: PAGE });
    this.table.body.rows[this.current]?.focus();
    byId("title").scrollIntoView({ block: "nearest" });
  }

  /** @param {Partial<View>} change */
  refilter(change) {
    this.update({ limit: PAGE, ...change, current: null });
    if (this.current < 0 && (change.subset ?? EVERY_ROW) !== EVERY_ROW) this.choose(0, false);
    byId("scroll").scrollTop = 0;
  }

  #filtered() {
    return applyFilter(this.rows, this.view, (row) => this.review.summary(row) !== "");
  }

  /** A row's line, or else its specimen's. @param {View["current"]} wanted */
  #find(wanted) {
    if (!wanted) return -1;
    const { lines } = this.found;
    const own = wanted.isSpecimen ? -1 : lines.findIndex((line) => line.row === wanted.row && !line.members);
    return own >= 0 ? own : lines.findIndex((line) => (line.members ?? [line.row]).includes(wanted.row));
  }

  /** @param {boolean} [open] or the opposite of what it is */
  #toggle(open) {
    const line = this.found.lines[this.current];
    if (!line?.members && !line?.nested) return;
    const specimen = this.rows.specimen(line.row);
    const others = this.view.open.filter((one) => one !== specimen);
    this.update({ open: (open ?? others.length === this.view.open.length) ? [...others, specimen] : others });
  }

  /** A row or a specimen that is called exactly this is opened. @param {string} search */
  #search(search) {
    const called = folded(search) ? this.rows.order.filter((row) => this.rows.isCalled(row, folded(search))) : [];
    this.refilter({ search, open: [...new Set(called.map((row) => this.rows.specimen(row)))] });
    if (called.length === 1 && this.found.lines[1]?.row === called[0]) this.choose(1, false);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const target = /** @type {HTMLElement} */ (event.target);
    if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, select")) return;
    /** @type {Record<string, () => void>} */
    const inTable = {
      ArrowUp: () => this.move(-1, true),
      ArrowDown: () => this.move(1, true),
      ArrowLeft: () => this.#toggle(false),
      ArrowRight: () => this.#toggle(true),
      Enter: () => (this.current < 0 ? this.choose(0, true) : this.#toggle()),
    };
    const act = this.table.body.contains(target) && inTable[event.key === " " ? "Enter" : event.key];
    if (act) act();
    // A key that is held down must not decide row after row.
    if (act || (!event.repeat && this.review.press(event.key.toLowerCase()))) event.preventDefault();
  }

  #listen() {
    /** @param {string} id @param {string} type @param {(event: any) => void} act */
    const on = (id, type, act) => byId(id).addEventListener(type, act);
    on("search", "input", () => this.#search(control("search").value));
    on("search", "keydown", ({ key }) => key === "Enter" && this.choose(Math.max(this.current, 0), true));
    on("subset", "change", () => this.refilter({ subset: control("subset").value }));
    on("show-elsewhere", "click", () => this.refilter({ subset: EVERY_ROW }));
    on("by-specimen", "change", () => this.update({ bySpecimen: control("by-specimen").checked }));
    on("more", "click", () => this.update({ limit: 2 * this.view.limit }));
    on("previous", "click", () => this.move(-1, false));
    on("next", "click", () => this.move(1, false));
    on("browser", "keydown", (event) => this.#press(event));
    on("headings", "click", ({ target }) => {
      const field = target.closest("th")?.dataset.field;
      const { sort } = this.view;
      if (field) this.refilter({ sort: { field, ascending: !(sort && sort.field === field && sort.ascending) } });
    });
    on("lines", "click", ({ target }) => {
      const index = target.closest("tr")?.sectionRowIndex;
      if (index === undefined || !getSelection()?.isCollapsed) return;
      this.choose(index, true);
      if (this.found.lines[index].members) this.#toggle();
      else byId("reason").scrollIntoView({ block: "nearest" });
    });
    const cells = () => this.table.cells(this.found, (row) => this.decisions.label(row));
    on("download", "click", () => download(`${this.view.bySpecimen ? "groups" : "rows"}-filtered.csv`, cells()));
    on("copy", "click", async () => {
      try {
        await navigator.clipboard.writeText(delimited(cells(), "\t"));
        fill(byId("matches"), `Copied ${counted(this.found.entries.length, "line")}`);
      } catch {
        fill(byId("matches"), "The browser refused to copy. Download instead.");
      }
    });
  }
}
