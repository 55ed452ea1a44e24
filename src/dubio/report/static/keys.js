// The keyboard. Letters are commands, but an ID that is typed or scanned must never decide anything.
import { byId, control } from "./dom.js";
import { folded } from "./spelling.js";

/** @import { Browser } from "./browser.js" */

const COMMANDS = "csxou";
const TYPING_GAP = 700; // milliseconds between two keys of one ID, at most
const SCANNING_GAP = 50;

export class Keys {
  /** @type {{key: string, time: number, takeBack: () => void}[]} commands that may yet prove to begin an ID */
  #recent = [];

  /** @param {Browser} browser */
  constructor(browser) {
    this.browser = browser;
    addEventListener("keydown", (event) => this.#press(event) && event.preventDefault(), true);
    addEventListener("pointerdown", () => (this.#recent = []));
  }

  /** Returns whether the key was used. @param {KeyboardEvent} event */
  #press(event) {
    const { key, timeStamp } = event;
    const target = /** @type {HTMLElement} */ (event.target);
    const gap = timeStamp - (this.#recent.at(-1)?.time ?? -Infinity);
    if (event.ctrlKey || event.metaKey || event.altKey || key === "Shift") return false;
    const isTyping = target.matches("input[type=text], input[type=search], select");
    if (gap > (isTyping ? SCANNING_GAP : TYPING_GAP)) this.#recent = [];
    if (isTyping) return this.#pressInField(key, target);

    const isInside = byId("samples").contains(target);
    const { top, bottom } = byId("browser").getBoundingClientRect();
    if (!isInside && (bottom < 0 || top > innerHeight / 2)) return false;
    if (key.length === 1 && key !== " " && !COMMANDS.includes(key.toLowerCase())) return this.#lookUp(key);
    const command = key.toLowerCase() === "u" ? () => this.browser.undo() : this.browser.review.command(key.toLowerCase());
    if (key.length === 1 && key !== " ") this.#recent.push({ key, time: timeStamp, takeBack: this.browser.checkpoint() });
    else this.#recent = [];
    if (command && !event.repeat) command(); // a key that is held down must not decide row after row
    return Boolean(command) || (isInside && this.#navigate(key, target));
  }

  /** @param {string} key @param {HTMLElement} field */
  #pressInField(key, field) {
    if (field.id === "other" && key.length === 1 && this.#recent.length > 1 && this.#startOfId(key) === 0) return this.#lookUp(key);
    this.#recent = [];
    if (field.id === "search" && key === "Enter") control("search").select(); // so that the next ID replaces it
    else if ((field.id === "search" && key === "ArrowDown") || (field.id === "other" && key === "Escape")) this.browser.move(0, true);
    else return false;
    return true;
  }

  /** Where among the recent commands an ID began that goes on with this key, or -1. @param {string} key */
  #startOfId(key) {
    const typed = this.#recent.map((one) => one.key).join("") + key;
    return this.#recent.findIndex((_, k) => this.browser.rows.beginsName(folded(typed.slice(k))));
  }

  /** Any other character starts a search, and takes back the commands that were part of it. @param {string} key */
  #lookUp(key) {
    const start = key === "/" ? -1 : this.#startOfId(key);
    const isScanned = performance.now() - (this.#recent[0]?.time ?? -Infinity) < SCANNING_GAP * (this.#recent.length + 1);
    const spent = start >= 0 ? this.#recent.slice(start) : key === "/" || !isScanned ? [] : this.#recent;
    spent[0]?.takeBack();
    this.#recent = [];
    control("search").focus();
    if (key === "/") control("search").select();
    else this.browser.search(spent.map((one) => one.key).join("") + key);
    return true;
  }

  /** @param {string} key @param {HTMLElement} target */
  #navigate(key, target) {
    const { browser } = this;
    const across = browser.table.columnsOfTiles();
    /** @type {Record<string, (() => void) | false>} */
    const acts = {
      ArrowUp: () => browser.move(-(across || 1), true),
      ArrowDown: () => browser.move(across || 1, true),
      ArrowLeft: () => (across ? browser.move(-1, true) : browser.toggle(false)),
      ArrowRight: () => (across ? browser.move(1, true) : browser.toggle(true)),
      Enter: target.matches("tr") && (() => (browser.current < 0 ? browser.move(0, true) : browser.toggle())),
    };
    const act = acts[key === " " ? "Enter" : key];
    if (act) act();
    return Boolean(act);
  }
}
