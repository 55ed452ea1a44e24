// The keyboard. Letters are commands, but an ID that is typed or scanned must never decide anything.
import { byId, control } from "./dom.js";
import { folded } from "./spelling.js";

/** @import { Browser } from "./browser.js" */

const COMMANDS = "csxou";
const TYPING_GAP = 700; // milliseconds between two keys of one ID, at most
const SCANNING_GAP = 50;
const JUMP = 10; // lines
/** @type {Record<string, string[]>} from a field to the table */
const WAYS_OUT = { search: ["ArrowDown"], subset: ["Enter", "Escape"], other: ["Escape"] };

export class Keys {
  /** @type {{key: string, time: number, takeBack: () => void}[]} commands that may yet prove to begin an ID */
  #recent = [];
  #isPointing = false;

  /** @param {Browser} browser */
  constructor(browser) {
    this.browser = browser;
    addEventListener("keydown", (event) => this.#press(event) && event.preventDefault(), true);
    addEventListener("pointerdown", () => {
      this.#recent = [];
      this.#isPointing = true;
    });
    // Left in focus, the filter would take C for the first letter of a choice.
    addEventListener("change", ({ target }) => this.#isPointing && target === byId("subset") && browser.move(0, true));
  }

  /** Returns whether the key was used. @param {KeyboardEvent} event */
  #press(event) {
    const { key, timeStamp } = event;
    const target = /** @type {HTMLElement} */ (event.target);
    if (event.ctrlKey || event.metaKey || event.altKey || key === "Shift") return false;
    this.#isPointing = false;
    const gap = timeStamp - (this.#recent.at(-1)?.time ?? -Infinity);
    if (gap > (target.id === "other" ? SCANNING_GAP : TYPING_GAP)) this.#recent = [];
    if (target.matches("input[type=text], input[type=search], select")) return this.#pressInField(key, target, gap);

    const isInside = byId("samples").contains(target);
    const { top, bottom } = byId(this.browser.current < 0 ? "search" : "review").getBoundingClientRect();
    if (!isInside && (bottom < 0 || top > innerHeight)) return false;
    if (key === " " && this.#startOfId(key) >= 0) return this.#lookUp(key, gap);
    if (key === "Enter" && gap < SCANNING_GAP && this.#startOfId("") >= 0) {
      this.#lookUp("", gap); // the whole ID was made of commands
      return this.#pressInField(key, byId("search"), gap);
    }
    if (key.length === 1 && key !== " " && !COMMANDS.includes(key.toLowerCase())) return this.#lookUp(key, gap);
    const command = key.toLowerCase() === "u" ? () => this.browser.undo() : this.browser.review.command(key.toLowerCase());
    if (key.length === 1 && key !== " ") this.#recent.push({ key, time: timeStamp, takeBack: this.browser.checkpoint() });
    else this.#recent = [];
    if (command && !event.repeat) command(); // a key that is held down must not decide row after row
    return Boolean(command) || ((isInside || (target === document.body && top > 0 && bottom < innerHeight)) && this.#navigate(key, target));
  }

  /** A command may have moved the focus here in the middle of an ID. @param {string} key @param {HTMLElement} field @param {number} gap */
  #pressInField(key, field, gap) {
    if (key.length === 1 && this.#recent.length) {
      const isScanned = field.id === "search" && gap < SCANNING_GAP && !this.browser.rows.beginsName(folded(key));
      if (isScanned || this.#startOfId(key) >= 0) return this.#lookUp(key, gap);
    }
    this.#recent = [];
    if (field.id === "search" && key === "Enter") this.browser.finishSearch();
    else if (WAYS_OUT[field.id]?.includes(key)) this.#toTable();
    else return false;
    return true;
  }

  #toTable() {
    this.browser.review.cancel();
    this.browser.move(0, true);
  }

  /** Where among the recent commands an ID began that goes on with this key, or -1. @param {string} key */
  #startOfId(key) {
    const typed = this.#recent.map((one) => one.key).join("") + key;
    return this.#recent.findIndex((_, k) => this.browser.rows.beginsName(typed.slice(k).toLowerCase()));
  }

  /** Any other character starts a search, and takes back the commands that were part of it. @param {string} key @param {number} gap */
  #lookUp(key, gap) {
    const recent = key === "/" ? [] : this.#recent;
    const burst = recent.findLastIndex((one, k) => one.time - (recent[k - 1]?.time ?? -Infinity) > SCANNING_GAP);
    const start = [this.#startOfId(key), gap < SCANNING_GAP ? burst : -1, recent.length].find((k) => k >= 0);
    const spent = recent.slice(start);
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
    const [across, isLine] = [browser.table.columnsOfTiles(), target.matches("tr")];
    /** @type {Record<string, (() => void) | false>} */
    const acts = {
      ArrowUp: () => browser.move(-(across || 1), true),
      ArrowDown: () => browser.move(across || 1, true),
      ArrowLeft: () => (across ? browser.move(-1, true) : browser.toggle(false)),
      ArrowRight: () => (across ? browser.move(1, true) : browser.toggle(true)),
      PageUp: isLine && (() => browser.move(-JUMP, true)),
      PageDown: isLine && (() => browser.move(JUMP, true)),
      Home: isLine && (() => browser.move(-Infinity, true)),
      End: isLine && (() => browser.move(Infinity, true)),
      Escape: () => this.#toTable(),
      Enter: isLine && (() => (browser.current < 0 ? browser.move(0, true) : browser.toggle())),
    };
    const act = acts[key === " " ? "Enter" : key];
    if (act) act();
    return Boolean(act);
  }
}
