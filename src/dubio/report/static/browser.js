// The table, the panel and the review, kept in step with one view.
import { Answers, announce, browserShelf } from "./answers.js";
import { Decisions } from "./decisions.js";
import { byId, control, counted, fill } from "./dom.js";
import { delimited, download } from "./files.js";
import { CONFLICTING, DECIDED, EVERY_ROW, applyFilter } from "./filter.js";
import { namingCards } from "./naming.js";
import { Panel } from "./panel.js";
import { Review } from "./review.js";
import { Rows } from "./rows.js";
import { folded } from "./spelling.js";
import { Table } from "./table.js";

const PAGE = 100; // lines drawn at first, and on each request for more
const LOOK_AHEAD = 20; // lines drawn past the chosen one
const MOST_PRINTED = 2000;
const FEW_PRINTED = 15; // of a long table that nobody asked for, as in a clean result

export class Browser {
  current = -1; // among the lines
  isPrinting = false;

  /** @param {PageData} page */
  constructor(page) {
    const { nRows, review } = page;
    this.rows = new Rows(page);
    this.decisions = new Decisions(this.rows.samples(review), browserShelf(review), review.job === "audit");
    this.answers = new Answers(this.decisions, review, nRows);
    this.cards = namingCards(this.rows, this.decisions, review);
    this.review = new Review(this.rows, this.decisions, review, (decide) => this.#advance(decide));
    this.table = new Table(this.rows, nRows, this.review);
    this.panel = new Panel(this.rows, page, (row) => this.reveal(row));
    const start = { search: "", subset: null, sort: null, open: [], current: null, isFinished: false, limit: PAGE };
    /** @type {View} */
    this.view = { ...start, bySpecimen: this.rows.specimens !== null, isGrid: page.pictures !== null };
    this.view.bySpecimen &&= this.#filtered().lines.length > 0;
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
    if (this.current < 0 && lines.length && !view.isFinished && (view.current || view.search || this.rows.opensOn)) {
      this.current = view.search || view.sort ? 0 : Math.max(0, lines.findIndex((line) => !this.review.isDecided(line)));
    }
    const line = lines[this.current];
    view.current = line ? { row: line.row, isSpecimen: Boolean(line.members) } : null;
    view.limit = Math.max(view.limit, this.current + LOOK_AHEAD);
    const isAskedFor = view.search || view.subset || view.sort || this.rows.opensOn;
    const nPrinted = isAskedFor || lines.length <= view.limit ? MOST_PRINTED : FEW_PRINTED;
    this.table.show(view, this.found, this.current, this.isPrinting ? nPrinted : view.limit);
    this.panel.show(line);
    this.review.show(line);
    this.answers.show();
    for (const card of this.cards) card.show();
    fill(byId("no-choice"), view.isFinished ? "That was the last one. Download the decisions, or choose other rows." : "Choose a line, or type an ID, to see why a sample got its result.");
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
    if (line) this.update({ current: { row: line.row, isSpecimen: Boolean(line.members) }, isFinished: false });
    if (focus) this.table.body.rows[this.current]?.focus({ preventScroll: true });
  }

  /** By keyboard, the table and the evidence then fill the window, and stay put. @param {number} step @param {boolean} focus */
  move(step, focus) {
    const { length } = this.found.lines;
    this.choose(this.view.isFinished ? length - 1 : Math.max(0, Math.min(this.current + step, length - 1)), focus);
    if (focus) byId("browser").scrollIntoView();
  }

  /** Take back the last action, and go to where it was. */
  undo() {
    if (!this.decisions.canUndo) return announce("There is nothing to undo.");
    const row = this.decisions.undo();
    announce("Undone.");
    if (row === undefined) return;
    const index = this.#find({ row, isSpecimen: true });
    if (index >= 0) this.choose(index, true);
    else this.reveal(row);
    byId("browser").scrollIntoView();
  }

  /** A function that brings back the decisions and the view as they are now. */
  checkpoint() {
    const [takeBack, view] = [this.decisions.checkpoint(), { ...this.view }];
    return () => {
      this.view = view;
      takeBack();
      announce("");
    };
  }

  /** On to the next line that needs a decision. After the last there is none, so no key can overwrite it. @param {() => void} decide */
  #advance(decide) {
    const [{ lines }, from, { rows, review }] = [this.found, this.current, this];
    const isSettled = (/** @type {Line} */ line) => review.isDecided(line) && this.view.subset !== DECIDED;
    const isLookUp = rows.isCalled(lines[from].row, folded(this.view.search)) && this.view.search !== "" && !lines[from].nested;
    decide();
    if (isLookUp) {
      control("search").focus();
      return control("search").select();
    }
    const next = lines.slice(from + 1).find((line) => !isSettled(line) && !rows.of(lines[from]).includes(line.row));
    if (next) return this.move(this.#find({ row: next.row, isSpecimen: Boolean(next.members) }) - this.current, true);
    this.update({ current: null, isFinished: true });
    byId(byId("no-choice").hidden ? "undo" : "no-choice").focus();
  }

  /** Bring a row into the table, by looking it up if the filter hides it. @param {number} row */
  reveal(row) {
    const current = { row, isSpecimen: false };
    this.view.isFinished = false;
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
    byId("scroll").scrollTop = 0;
    this.update({ limit: PAGE, ...change, current: null, isFinished: false });
    if (this.current < 0 && (change.subset ?? EVERY_ROW) !== EVERY_ROW) this.choose(0, false);
  }

  #filtered() {
    return applyFilter(this.rows, this.view, {
      [DECIDED]: (row) => this.decisions.answers(row).length > 0,
      [CONFLICTING]: (row) => this.review.isConflicting({ row }),
    });
  }

  /** A row's line, or else its specimen's. @param {View["current"]} wanted */
  #find(wanted) {
    if (!wanted) return -1;
    const { lines } = this.found;
    const own = wanted.isSpecimen ? -1 : lines.findIndex((line) => line.row === wanted.row && !line.members);
    return own >= 0 ? own : lines.findIndex((line) => (line.members ?? [line.row]).includes(wanted.row));
  }

  /** @param {boolean} [open] or the opposite of what it is */
  toggle(open) {
    const line = this.found.lines[this.current];
    if (!line?.members && !line?.nested) return;
    const specimen = this.rows.specimen(line.row);
    const others = this.view.open.filter((one) => one !== specimen);
    this.update({ open: (open ?? others.length === this.view.open.length) ? [...others, specimen] : others });
  }

  /** A row or a specimen that is called exactly this is opened. @param {string} search */
  search(search) {
    const called = folded(search) ? this.rows.order.filter((row) => this.rows.isCalled(row, folded(search))) : [];
    this.refilter({ search, open: [...new Set(called.map((row) => this.rows.specimen(row)))] });
    if (called.length === 1 && this.found.lines[1]?.row === called[0]) this.choose(1, false);
  }

  /** No filter hides a sample that was asked for by its whole name, and the next ID replaces this one. */
  finishSearch() {
    const isWanted = (/** @type {number} */ row) => this.rows.isCalled(row, folded(this.view.search));
    if (folded(this.view.search) && !this.found.lines.some(({ row }) => isWanted(row)) && this.rows.order.some(isWanted)) {
      this.view.subset = null;
      this.search(this.view.search);
    }
    control("search").select();
  }

  #listen() {
    /** @param {string} id @param {string} type @param {(event: any) => void} act */
    const on = (id, type, act) => byId(id).addEventListener(type, act);
    on("search", "input", () => this.search(control("search").value));
    on("subset", "change", () => this.refilter({ subset: control("subset").value }));
    on("show-elsewhere", "click", () => this.refilter({ subset: EVERY_ROW }));
    on("by-specimen", "change", () => this.update({ bySpecimen: control("by-specimen").checked }));
    on("more", "click", () => this.update({ limit: 2 * this.view.limit }));
    on("previous", "click", () => this.move(-1, false));
    on("next", "click", () => this.move(1, false));
    on("as-grid", "change", () => this.update({ isGrid: control("as-grid").checked }));
    on("undo", "click", () => this.undo());
    on("show-conflicts", "click", () => this.refilter({ search: "", subset: CONFLICTING }));
    on("headings", "click", ({ target }) => {
      const field = target.closest("th")?.dataset.field;
      const { sort } = this.view;
      if (field) this.refilter({ sort: { field, ascending: !(sort && sort.field === field && sort.ascending) } });
    });
    on("lines", "click", ({ target }) => {
      const index = target.closest("tr")?.sectionRowIndex;
      if (index === undefined || !getSelection()?.isCollapsed) return;
      this.choose(index, true);
      if (this.found.lines[index].members) this.toggle();
      else byId("review").scrollIntoView({ block: "nearest" });
    });
    const cells = () => this.table.cells(this.found);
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
