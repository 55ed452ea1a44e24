// The panel beside the table: why the chosen row got its result.
import { button, byId, counted, fill, grouped, make } from "./dom.js";
import { Evidence } from "./evidence.js";
import { recordOf } from "./filter.js";
import { statusTags } from "./lines.js";
import { reasonFor } from "./reasons.js";

/** @import { Rows } from "./rows.js" */

/** As "3 ok, 1 flagged", the commonest first. @param {string[]} words */
function tally(words) {
  const counts = [...new Set(words)].map((word) => ({ word, n: words.filter((one) => one === word).length }));
  return counts.sort((a, b) => b.n - a.n).map(({ word, n }) => `${grouped(n)} ${word}`).join(", ");
}

/** How a specimen's rows fared. @param {Rows} rows @param {number} specimen */
function specimenSentence(rows, specimen) {
  const members = rows.bySpecimen.get(specimen) ?? [];
  const size = Number(rows.specimens?.value("n_rows", specimen));
  const scope = members.length < size ? `The page holds ${grouped(members.length)} of its` : "It has";
  return `${scope} ${counted(size, "row")}: ${tally(members.map((row) => rows.sheet.text("status", row)))}.`;
}

export class Panel {
  #shown = "";

  /** @param {Rows} rows @param {PageData} page @param {(row: number) => void} reveal */
  constructor(rows, page, reveal) {
    this.page = page;
    this.rows = rows;
    this.evidence = page.evidence && new Evidence(page.evidence);
    this.reveal = reveal;
  }

  /** @param {Line | undefined} line */
  show(line) {
    byId("explanation").hidden = !line;
    const key = line ? `${line.row} ${Boolean(line.members)}` : "";
    if (key === this.#shown) return;
    this.#shown = key;
    if (!line) return;

    const { rows, evidence } = this;
    const { row, members } = line;
    const group = rows.sheet.text("group", row);
    const place = [members ? rows.name(row) : group && `specimen ${group}`, rows.place(row)].filter(Boolean).join(" · ");
    fill(byId("title"), rows.title(line));
    fill(byId("place"), members && rows.replicates(row).length > 1 ? `${specimenSentence(rows, rows.specimen(row))} The one on show is ${rows.name(row)}.` : place);
    fill(byId("text"), String(rows.texts?.[row] ?? ""));
    fill(byId("reason"), reasonFor(...recordOf(rows, line), this.page));
    fill(byId("picture"), rows.thumbnail(row));

    const isHeld = evidence !== null && row < evidence.length;
    byId("evidence").hidden = !isHeld;
    byId("no-evidence").hidden = isHeld || evidence === null;
    if (!isHeld) return;
    evidence.show(row);
    const neighbours = evidence.neighbours(row);
    if (neighbours.length && (rows.texts || rows.pictures) && this.page.review.target === "label") {
      const kinds = tally(neighbours.map((other) => `“${rows.sheet.text("label", other)}”`));
      byId("reason").append(" ", make("span", {}, `The ${rows.texts ? "texts" : "pictures"} most like it are ${kinds}.`));
    }
    byId("nearest").hidden = neighbours.length === 0;
    fill(byId("neighbours"), ...neighbours.map((other) => this.#neighbour(other)));
  }

  /** @param {number} row */
  #neighbour(row) {
    const { sheet, texts } = this.rows;
    const name = button([this.rows.thumbnail(row), this.rows.name(row)], () => this.reveal(row), { class: "link" });
    const text = texts && make("span", { class: "text" }, String(texts[row] ?? ""));
    return make(
      "tr",
      {},
      make("td", {}, name, " ", make("small", {}, sheet.text("group", row)), text),
      make("td", {}, sheet.text(this.page.review.target, row)),
      make("td", {}, ...statusTags(sheet, row)),
    );
  }
}
