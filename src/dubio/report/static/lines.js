// One line of the table, as elements.
import { counted, grouped, make } from "./dom.js";
import { recordOf } from "./filter.js";

/** @import { Sheet } from "./data.js" */
/** @import { Rows } from "./rows.js" */

/** @param {Sheet} sheet @param {number} index */
export function statusTags(sheet, index) {
  const [status, isOutlier] = [sheet.text("status", index), sheet.value("outlier", index)];
  const isRejected = sheet.value("conforms", index) === false;
  const words = [!(isOutlier && status === "ok") && status, isOutlier && "outlier", isRejected && "rejected"];
  return words.flatMap((word) => (word ? [make("span", { class: `tag ${word}` }, String(word)), " "] : []));
}

/** @param {Rows} rows @param {Line} line @param {boolean} isOpen */
function nameCell(rows, line, isOpen) {
  const [sheet, index] = recordOf(rows, line);
  if (!line.members) {
    const group = !line.nested && sheet.text("group", index);
    const text = rows.texts && make("span", { class: "text" }, String(rows.texts[index] ?? ""));
    const place = [group, rows.place(index)].filter(Boolean).join(" · ");
    return make("td", {}, make("span", { class: "name" }, rows.name(index)), " ", make("small", {}, place), text);
  }
  const [n, size] = [line.members.length, Number(sheet.value("n_rows", index))];
  const attributes = { type: "button", class: "name", tabindex: "-1", "aria-expanded": String(isOpen) };
  const share = make("small", {}, n < size && `${grouped(n)} of `, counted(size, "row"), n < size && " match");
  return make("td", {}, make("button", attributes, sheet.text("group", index)), " ", share);
}

/** @param {Rows} rows @param {Line} line @param {boolean} isOpen @param {string} decided in a few words */
export function lineElement(rows, line, isOpen, decided) {
  const [sheet, index] = recordOf(rows, line);
  const cells = rows.data.headings.map(({ title, field }) => {
    const text = sheet.text(field, index);
    if (field === "status") return make("td", { class: "status" }, ...statusTags(sheet, index));
    if (rows.sheet.spoken.has(field)) return make("td", { class: "number" }, text);
    const mark = field === "label" && decided && make("span", { class: "decided" }, decided);
    const isSame = field === "suggested_label" && text === sheet.text("label", index);
    return make("td", { class: "class", "data-title": title }, !isSame && text, mark);
  });
  const kind = line.members ? "specimen" : line.nested ? "nested" : "";
  return make("tr", { class: kind, tabindex: "-1" }, nameCell(rows, line, isOpen), ...cells);
}
