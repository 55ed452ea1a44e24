// The reader's decisions as files for dubio: checked.csv for --checked, and named.csv for fit.
import { all, byId, control, counted, fill, grouped } from "./dom.js";
import { download } from "./files.js";

/** @import { Decisions } from "./decisions.js" */

/** @param {Decisions} decisions @returns {Cell[][][]} */
function checkedTables({ rows, saved }) {
  const hasIds = rows.sheet.columns.has("id");
  const lines = Object.entries(saved.rows).map(([row, { id, label, checked }]) => [row, id, label, checked]);
  const table = [["row", "id", "label", "checked_label"], ...lines];
  return [table.map((cells) => cells.filter((_, k) => hasIds || k !== 1))];
}

/** Batch files with different columns get a table each. @param {Decisions} decisions @returns {Cell[][][]} */
function namedTables(decisions) {
  return (decisions.data.originals ?? []).map(({ header, rows, cells }) => {
    const lines = rows.map((number, k) => {
      const row = decisions.rows.byNumber.get(number);
      return { number, cells: [row === undefined ? "" : decisions.label(row), ...cells[k]] };
    });
    const named = lines.filter((line) => line.cells[0]).sort((a, b) => a.number - b.number);
    return [header, ...named.map((line) => line.cells)];
  });
}

export class Answers {
  /** @param {Decisions} decisions */
  constructor(decisions) {
    this.decisions = decisions;
    this.isAudit = decisions.data.job === "audit";
    for (const element of all(".download-answers")) element.addEventListener("click", () => this.#download());
    byId("clear").addEventListener("click", () => {
      if (confirm("Take back every decision made in this report?")) decisions.clear();
    });
    for (const form of all("form[data-new-class]")) {
      const input = control(`name-${form.dataset.newClass}`);
      const save = () => decisions.name(form.dataset.newClass ?? "", input.value.trim());
      input.addEventListener("input", save);
      form.addEventListener("submit", (event) => event.preventDefault());
    }
  }

  #tables() {
    return (this.isAudit ? checkedTables : namedTables)(this.decisions).filter((table) => table.length > 1);
  }

  #download() {
    const stem = this.isAudit ? "checked" : "named";
    this.#tables().forEach((table, k) => download(`${stem}${k ? `-${k + 1}` : ""}.csv`, table));
  }

  show() {
    const { saved, isKept } = this.decisions;
    const n = this.#tables().reduce((sum, table) => sum + table.length - 1, 0);
    const isEmpty = Object.keys({ ...saved.rows, ...saved.names }).length === 0;
    byId("answers").hidden = isEmpty;
    byId("not-kept").hidden = isKept;
    fill(byId("n-answers"), this.isAudit ? `${counted(n, "decision")} so far.` : `${counted(n, "row")} named so far.`);
    for (const element of all(".download-answers")) element.toggleAttribute("disabled", n === 0);
    for (const form of all("form[data-new-class]")) this.#showName(form);
  }

  /** @param {HTMLElement} form */
  #showName(form) {
    const { rows, saved, data } = this.decisions;
    const newClass = form.dataset.newClass ?? "";
    const [input, name] = [control(`name-${newClass}`), saved.names[newClass] ?? ""];
    if (input.value.trim() !== name) input.value = name;
    const held = (data.originals ?? []).flatMap((sheet) => sheet.rows).map((number) => rows.byNumber.get(number) ?? -1);
    const n = held.filter((row) => rows.sheet.value("label", row) === newClass).length;
    const size = Number(form.dataset.size);
    const share = n < size ? `${grouped(n)} of its ${counted(size, "row")}, all that the page holds,` : "Its rows";
    const isKnown = data.classes.includes(this.decisions.spelling(name));
    fill(byId(`named-${newClass}`), name && `${share} will join the ${isKnown ? "known" : "new"} class “${name}”.`);
  }
}
