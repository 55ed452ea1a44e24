// Why a row or a specimen got its result, in words, from its own line of the results.
import { counted, probability } from "./dom.js";
import { folded, tagsIn } from "./spelling.js";

/** @import { Sheet } from "./data.js" */
/** @typedef {{value: (field: string) => Cell, text: (field: string) => string}} Result */
/** @typedef {(string | false | null | 0)[]} Sentences */

const MOST_VOTERS = 5; // as in _table.py

/** @param {string[]} names */
function quoted(names) {
  return names.map((name) => `“${name}”`).join(", ");
}

/** @param {Result} result @returns {Sentences} */
function onLabel({ value, text }) {
  const [given, suggested, status] = ["label", "suggested_label", "status"].map(text);
  if (status === "unlabelled") return [`It has no label${suggested && `, and looks most like “${suggested}”`}.`];
  if (status === "confirmed") return [`A re-check confirmed its label, “${given}”.`];
  if (status === "corrected") return [`${given ? `Labelled “${given}”` : "It has no label"}, and a re-check found it to be “${suggested}”.`];
  if (status === "ok" && value("unmeasured")) return [`Labelled “${given}”, and it has no measurements to check that by.`];
  const rival = status === "flagged" ? `but the evidence favours “${suggested}”` : `but it may be “${suggested}”`;
  const finding = suggested && suggested !== given ? rival : status === "ok" ? "and there is no sign of an error" : "and no one other class fits better";
  return [`Labelled “${given}”, ${finding}.`, `The chance that its label is wrong is ${text("mislabel_proba")}.`];
}

/** @param {Result} result @returns {Sentences} */
function onValue({ text }) {
  const [given, predicted, low, status] = ["value", "predicted", "predicted_low", "status"].map(text);
  return [
    given ? `Recorded as ${given}.` : "It has no value.",
    status === "confirmed" && "A second measurement confirmed that, within the noise.",
    status === "corrected" && `A second measurement gave ${text("suggested_value")}.`,
    predicted && `The measurements predict ${predicted}${low && ` (90% interval ${low} to ${text("predicted_high")})`}.`,
    ["ok", "flagged", "disputed"].includes(status) && `The chance that its value is wrong is ${text("mislabel_proba")}.`,
    text("slip") && `There is a likely slip (${text("slip")}).`,
  ];
}

/** @param {Result} result @returns {Sentences} */
function onTags({ text }) {
  const [given, suggested] = [tagsIn(text("tags")), tagsIn(text("suggested_tags"))];
  const wrong = quoted(given.filter((tag) => !suggested.includes(tag)));
  const missing = quoted(suggested.filter((tag) => !given.includes(tag)));
  const isChecked = ["confirmed", "corrected"].includes(text("status"));
  const how = isChecked ? "Found" : text("status") === "flagged" ? "Probably" : "Perhaps";
  return [
    given.length ? `Tagged ${quoted(given)}.` : "It has no tags.",
    wrong && `${how} wrong: ${wrong}.`,
    missing && `${how} missing: ${missing}.`,
    isChecked ? "It has been re-checked." : `The chance that a tag is wrong or missing is ${text("mislabel_proba")}.`,
  ];
}

/** Whatever the target. @param {Result} result @returns {Sentences} */
function onAudited({ value, text }) {
  /** @type {{label: string, n: number, names: string[]}[]} */
  const votes = JSON.parse(`[${text("votes")}]`);
  const model = (/** @type {string} */ name, /** @type {string} */ field) =>
    value(field) !== null && `Your model gives “${text(name)}” ${probability(Number(value(field)))}.`;
  return [
    value("outlier") === true && "Its measurements are unlike the rest.",
    text("outlier_cluster") && `It is like the other rows of cluster ${text("outlier_cluster")}.`,
    text("duplicate_set") && `It is in duplicate set ${text("duplicate_set")}.`,
    value("leaked") === true && "It, or its specimen, is in an earlier split too.",
    ...votes.map(({ label, n, names }) => `${counted(n, "vote")} for “${label}”${n > MOST_VOTERS ? "" : ` (${names.join(", ")})`}.`),
    model("model_class", "model_proba"),
    text("model_class") !== text("label") && model("label", "model_label_proba"),
  ];
}

/** @param {Result} result @param {PageData} page @returns {Sentences} */
function onClassified({ value, text }, { alpha, review, words }) {
  const shared = new Map(words).get(text("label"))?.filter((word) => folded(text("text")).includes(folded(word))) ?? [];
  const [nearest, status, claimed, conforms] = [text("nearest_known"), text("status"), text("claimed"), value("conforms")];
  const isLow = value("p_value") !== null && Number(value("p_value")) <= (alpha ?? 0);
  return [
    conforms !== null && `The claim that it is “${claimed}” ${conforms ? "stands" : "is rejected"}.`,
    conforms === null && claimed && `The claim that it is “${claimed}” could not be tested.`,
    status === "known" && `Of the known classes, it is most like “${text("label")}”.`,
    status === "known" && review.classes.length > 1 && text("known_proba") && `The chance of that one among them is ${text("known_proba")}.`,
    status === "new" && `It lies with the rows of ${text("label")}, where training has next to none.`,
    shared.length && `It has that class’s telling ${shared.length === 1 ? "word" : "words"} ${quoted(shared)}.`,
    value("doubtful") === true && "Its place in that class is doubtful.",
    status === "stray" && `It is a stray, and the nearest known class is “${nearest}”.`,
    status !== "known" && `The chance that it is of no known class is ${text("novelty_proba")}.`,
    text("p_value") && `Its p-value against the ${conforms === null ? "nearest known" : "claimed"} class is ${text("p_value")}.`,
    isLow && status === "known" && conforms === null && "That is low, but not enough to make it a stray in this batch.",
    text("reason"),
    value("repeats_training") === true && "It repeats a training row.",
  ];
}

/** @param {Sheet} sheet @param {number} index @param {PageData} page */
export function reasonFor(sheet, index, page) {
  /** @type {Result} */
  const result = { value: (field) => sheet.value(field, index), text: (field) => sheet.text(field, index) };
  const onTarget = { label: onLabel, value: onValue, tags: onTags }[page.review.target];
  const sentences = page.review.job === "audit" ? [...onTarget(result), ...onAudited(result)] : onClassified(result, page);
  return sentences.filter(Boolean).join(" ");
}
