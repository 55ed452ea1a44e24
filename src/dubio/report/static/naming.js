// Turning what was typed into a class, and naming a new class on its card, which decides each of its rows.
import { all, button, counted, fill, grouped } from "./dom.js";
import { classCalled, likelyMeant, tagsIn } from "./spelling.js";

/** @import { Decisions } from "./decisions.js" */
/** @import { Rows } from "./rows.js" */

/** Those of the data, and then any that the reader has brought in. @param {Decisions} decisions @param {ReviewData} data */
export function classesInUse(decisions, { target, classes }) {
  if (target === "value") return [];
  const added = decisions.standing.flatMap(({ answer }) => (target === "tags" ? tagsIn(answer) : answer || []));
  return [...new Set([...classes, ...added])];
}

/**
 * A name that is no class is asked about in `place`. With `mayBeNew`, only one that looks like a slip is.
 * @param {string} typed @param {string[]} classes @param {HTMLElement} place @param {(name: string) => void} use
 */
export function resolveName(typed, classes, place, use, mayBeNew = false) {
  const [name, known, meant] = [typed.trim(), classCalled(typed, classes), likelyMeant(typed, classes)];
  const answer = (/** @type {string} */ chosen) => {
    fill(place);
    use(chosen);
  };
  if (known !== undefined || (mayBeNew && !meant)) return answer(known ?? name);
  const mend = meant && button([`Use “${meant}”`], () => answer(meant));
  fill(place, `There is no “${name}” yet. `, mend, " ", button([`Add “${name}” as new`], () => answer(name)));
  if (mend) mend.focus();
}

class Card {
  /** @param {HTMLElement} element @param {Rows} rows @param {Decisions} decisions @param {ReviewData} data */
  constructor(element, rows, decisions, data) {
    const inside = (/** @type {string} */ selector) => /** @type {HTMLInputElement} */ (element.querySelector(selector));
    this.decisions = decisions;
    this.known = data.classes;
    this.size = Number(element.dataset.size);
    this.members = rows.order.filter((row) => rows.sheet.text("label", row) === element.dataset.newClass && rows.canBeNamed(row));
    this.doubtful = this.members.filter((row) => rows.sheet.value("doubtful", row));
    this.sure = this.members.filter((row) => !rows.sheet.value("doubtful", row));
    this.input = inside("input[type=text]");
    this.box = /** @type {HTMLInputElement | null} */ (inside("input[type=checkbox]"));
    this.output = inside("output");
    this.shown = "";
    const submit = () => {
      if (!this.input.value.trim()) return this.#rename(null);
      const others = classesInUse(decisions, data).filter((one) => one !== this.name || data.classes.includes(one));
      resolveName(this.input.value, others, inside(".question"), (name) => this.#rename(name), true);
    };
    inside(".name-it").addEventListener("click", submit);
    this.input.addEventListener("change", submit);
    this.input.addEventListener("input", () => this.input.value && inside(".download-answers").removeAttribute("disabled"));
    this.box?.addEventListener("change", () => {
      const [from, to] = this.box?.checked ? [this.name, null] : [undefined, this.name ?? null];
      decisions.decide(this.doubtful.filter((row) => decisions.answers(row)[0] === from), to);
    });
  }

  /** The answer that most of its sure rows have. */
  get name() {
    const kept = this.sure.map((row) => this.decisions.answers(row)[0]).filter((answer) => answer !== "");
    const middle = kept.sort()[Math.floor((kept.length - 1) / 2)];
    return 2 * kept.filter((answer) => answer === middle).length > kept.length ? middle : undefined;
  }

  show() {
    const { name, members, decisions, size } = this;
    if ((name ?? "") !== this.shown) this.input.value = this.shown = name ?? "";
    if (this.box && name) this.box.checked = this.doubtful.every((row) => !decisions.answers(row).includes(name));
    const n = members.filter((row) => decisions.answers(row)[0] === name).length;
    const share = n < size ? `${grouped(n)} of its ${counted(size, "row")}` : `Its ${counted(size, "row")}`;
    const room = members.length < size ? ` The page had room for ${grouped(members.length)}.` : "";
    fill(this.output, name && `${share} will join the ${this.known.includes(name) ? "known" : "new"} class “${name}”.${room}`);
  }

  /** A row that was given another class, or left out, stays so. @param {string | null} name */
  #rename(name) {
    const former = this.name;
    this.input.value = name ?? "";
    if (name === former) return;
    const rows = this.box?.checked ? this.sure : this.members;
    this.decisions.decide(rows.filter((row) => [undefined, former].includes(this.decisions.answers(row)[0])), name);
  }
}

/** @param {Rows} rows @param {Decisions} decisions @param {ReviewData} data */
export function namingCards(rows, decisions, data) {
  return all("[data-new-class]").map((element) => new Card(element, rows, decisions, data));
}
