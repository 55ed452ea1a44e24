// Making elements. Users' text enters the page only as text nodes, through `make` and `fill`.

// Control characters but tabs and line ends, and marks that reverse the text after them.
const UNSHOWABLE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {string} text */
function spelledOut(text) {
  return text.replace(UNSHOWABLE, (char) => {
    const code = char.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** A name_like_this may wrap after an underscore, before it has to wrap within a word. @param {string} text */
export function breakable(text) {
  return text.split(/(?<=_)/).flatMap((piece, k) => (k ? [document.createElement("wbr"), piece] : piece));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((one) => (typeof one === "string" && one ? breakable(spelledOut(one)) : one || [])));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

/** @param {Child[]} children @param {() => void} act @param {Record<string, string>} attributes */
export function button(children, act, attributes = {}) {
  const made = make("button", { type: "button", ...attributes }, ...children);
  made.addEventListener("click", act);
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** An input or a select. @param {string} id */
export function control(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {string} selector */
export function all(selector) {
  return /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
}

/** @param {number} n */
export function grouped(n) {
  return n.toLocaleString("en");
}

/** @param {number} n @param {string} noun */
export function counted(n, noun) {
  return `${grouped(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/** Four digits of it. @param {number} value */
export function rounded(value) {
  const size = Math.abs(value);
  if (size >= 1000 && size < 1e9) return grouped(Math.round(value));
  const short = Number(value.toPrecision(4));
  return size >= 1e9 ? short.toExponential() : String(short);
}

/** A percentage that never rounds to certainty. @param {number} value */
export function probability(value) {
  return value > 0.99 ? ">99%" : value < 0.01 ? "<1%" : `${Math.round(100 * value)}%`;
}
