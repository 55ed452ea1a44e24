// What a reader's typing means, by the rules of features/_class_names.py. Nothing here touches the page.

const NO_TAGS = "(none)";
const NUMBER = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i;
const MAY_BE_THOUSANDS = /^[-+]?[1-9]\d{0,2},\d{3}$/;

/** @param {Cell} value */
export function folded(value) {
  return String(value ?? "").trim().normalize().toLowerCase();
}

/** What is left of a name without its case, and without the zeros that spreadsheets add or drop. @param {string} name */
export function spellingKey(name) {
  return folded(name).replace(/^0*(\d+)([.,]0{1,2})?$/, "$1");
}

/** The one class that the name is a spelling of. @param {string} name @param {string[]} classes */
export function classCalled(name, classes) {
  if (classes.includes(name.trim())) return name.trim();
  const alike = classes.filter((one) => spellingKey(one) === spellingKey(name));
  return alike.length === 1 ? alike[0] : undefined;
}

/** Levenshtein's. @param {string} a @param {string} b */
function editDistance(a, b) {
  let last = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) next.push(Math.min(next[j] + 1, last[j + 1] + 1, last[j] + Number(a[i] !== b[j])));
    last = next;
  }
  return last[b.length];
}

/** The class that the name begins or is a slip for, if any. @param {string} name @param {string[]} classes */
export function likelyMeant(name, classes) {
  const typed = folded(name);
  const distances = classes.map((one) => (folded(one).startsWith(typed) ? 0.5 : editDistance(typed, folded(one))));
  const least = Math.min(...distances);
  return least <= Math.max(1, typed.length / 2) ? classes[distances.indexOf(least)] : undefined;
}

/** In one spelling, or undefined unless it is clearly one number. @param {string} typed */
export function asNumber(typed) {
  const value = Number(typed.replace(",", "."));
  const isClear = NUMBER.test(typed.trim()) && !MAY_BE_THOUSANDS.test(typed.trim());
  return isClear && Number.isFinite(value) ? String(value) : undefined;
}

/** @param {string} joined */
export function tagsIn(joined) {
  return joined.split(";").map((tag) => tag.trim()).filter((tag) => tag && tag !== NO_TAGS);
}

/** @param {string[]} tags */
export function joinTags(tags) {
  return [...new Set(tags)].sort().join(";") || NO_TAGS;
}

/** So that equal answers are equal text. @param {string} answer @param {ReviewData} data */
export function canonical(answer, { target, classes }) {
  if (target === "value") return asNumber(answer) ?? answer;
  if (target === "tags") return joinTags(tagsIn(answer).map((tag) => classCalled(tag, classes) ?? tag));
  return classCalled(answer, classes) ?? answer.trim();
}
