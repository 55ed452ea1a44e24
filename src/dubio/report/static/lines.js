// One line of the table, as elements.
import { counted, grouped, make } from "./dom.js";
import { recordOf } from "./filter.js";

/** @import { Sheet } from "./data.js" */
/** @import { Rows } from "./rows.js" */

/** The table's columns after the first. @param {Rows} rows @param {ReviewData} review @returns {Heading[]} */
export function headingsOf({ sheet }, { job, target, classes }) {
  const kind = target === "value" ? "number" : "class";
  const hasClaims = sheet.columns.has("claimed");
  const hasRivals = target !== "label" || classes.length > 1;
  const ofAudit = [
    { title: target[0].toUpperCase() + target.slice(1), field: target, kind, isDecided: true },
    target === "value" ? { title: "Predicted", field: "predicted", kind } : hasRivals && { title: "Suggested", field: `suggested_${target}`, kind },
    hasRivals && { title: "Chance wrong", field: "mislabel_proba", kind: "number" },
  ];
  const ofBatch = [
    hasClaims && { title: "Claimed", field: "claimed", kind },
    { title: "Class", field: "label", kind, isDecided: true },
    sheet.columns.has("p_value") && { title: "p-value", field: "p_value", kind: "number" },
    !hasClaims && { title: "Chance novel", field: "novelty_proba", kind: "number" },
  ];
  return [...(job === "audit" ? ofAudit : ofBatch).flatMap((one) => one || []), { title: "Status", field: "status", kind: "status" }];
}

/** @param {Sheet} sheet @param {number} index */
export function statusTags(sheet, index) {
  const [status, isOutlier] = [sheet.text("status", index), sheet.value("outlier", index)];
  const conforms = sheet.value("conforms", index);
  const claim = conforms === false ? "rejected" : conforms === null && sheet.value("claimed", index) !== null && "untested";
  const words = [!(isOutlier && status === "ok") && !(claim && status === "known") && status, isOutlier && "outlier", claim];
  return words.flatMap((word) => (word ? [make("span", { class: `tag ${word}` }, String(word)), " "] : []));
}

/** @param {Rows} rows @param {Line} line @param {boolean} isOpen */
function nameCell(rows, line, isOpen) {
  const [sheet, index] = recordOf(rows, line);
  if (!line.members) {
    const group = !line.nested && sheet.text("group", index);
    const text = rows.texts && make("span", { class: "text" }, String(rows.texts[index] ?? ""));
    const place = [group, rows.place(index)].filter(Boolean).join(" · ");
    return make("td", {}, rows.thumbnail(index), make("span", { class: "name" }, rows.name(index)), " ", make("small", {}, place), text);
  }
  const [n, size] = [line.members.length, Number(sheet.value("n_rows", index))];
  const attributes = { type: "button", class: "name", tabindex: "-1", "aria-expanded": String(isOpen) };
  const share = make("small", {}, n < size && `${grouped(n)} of `, counted(size, "row"), n < size && " match");
  return make("td", {}, rows.thumbnail(line.row), make("button", attributes, sheet.text("group", index)), " ", share);
}

/** @param {Rows} rows @param {Heading[]} headings @param {Line} line @param {boolean} isOpen @param {string} decided in a few words */
export function lineElement(rows, headings, line, isOpen, decided) {
  const [sheet, index] = recordOf(rows, line);
  const cells = headings.map(({ title, field, kind, isDecided }) => {
    if (kind === "status") return make("td", { class: kind }, ...statusTags(sheet, index));
    const isRepeat = field.startsWith("suggested_") && sheet.value(field, index) === sheet.value(field.replace("suggested_", ""), index);
    const text = isRepeat ? "" : sheet.text(field, index);
    const mark = isDecided && decided && make("span", { class: decided.startsWith("conflict") ? "decided conflict" : "decided" }, decided);
    return make("td", { class: kind, "data-title": title }, text, mark);
  });
  const kind = line.members ? "specimen" : line.nested ? "nested" : "";
  return make("tr", { class: kind, tabindex: "-1" }, nameCell(rows, line, isOpen), ...cells);
}
