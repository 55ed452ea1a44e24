// Which answer each sample has been given. Nothing here touches the page, and a sample is an index into `samples`.
//
// A decision names its sample by fingerprint and ID, so it follows the sample when the table is saved again or
// re-sorted. One that fits no sample is set aside, and never dropped. Answers that disagree all stay until the
// reader decides again.
import { spellingKey } from "./spelling.js";

/** @template T, Key @param {Map<Key, T[]>} map @param {Key} key @param {T} value */
function addTo(map, key, value) {
  if (!map.get(key)?.push(value)) map.set(key, [value]);
}

/** @param {Decision[]} decisions @param {Decision[]} unwanted */
function without(decisions, unwanted) {
  const texts = new Set(unwanted.map((one) => JSON.stringify(one)));
  const rows = new Set(unwanted.map((one) => one.row));
  return decisions.filter((one) => !rows.has(one.row) || !texts.has(JSON.stringify(one)));
}

export class Decisions {
  /** @type {Saved} */
  #saved = { decisions: [], isDownloaded: true };
  /** @type {{sample?: number, added: Decision[], removed: Decision[]}[]} this tab's actions */
  #actions = [];
  /** @type {Map<number, Decision[]>} the reader's own, by case */
  #own = new Map();
  /** @type {Map<number, Decision[]>} those that the audit was given, by case */
  #applied = new Map();
  /** @type {Record<string, Map<string, number[]>>} samples by each of their names */
  #byName = {};
  /** @type {string | null | undefined} what the shelf held when all of this was worked out */
  #text;
  /** @type {Decision[]} each case's answers, whoever gave them, under the samples' present numbers and labels */
  standing = [];
  /** @type {Decision[]} */
  unmatched = [];
  /** @type {Set<number>} the specimens, or lone samples, that have several answers */
  conflicts = new Set();
  isKept = true;
  onChange = () => {};

  /** With `isShared`, a specimen is one case, which one answer settles. @param {Sample[]} samples @param {Shelf} shelf @param {boolean} isShared */
  constructor(samples, shelf, isShared) {
    this.samples = samples;
    this.shelf = shelf;
    this.isShared = isShared;
    samples.forEach(({ applied }, sample) => {
      if (applied !== null) addTo(this.#applied, this.caseOf(sample), this.#record(sample, applied));
    });
    this.refresh();
  }

  /** @param {number} sample */
  caseOf(sample) {
    return this.isShared ? this.specimenOf(sample) : sample;
  }

  /** @param {number} sample */
  specimenOf(sample) {
    return this.samples[sample].specimen ?? -1 - sample;
  }

  /** None, one or, in a conflict, several. An empty one leaves a row out of its new class. @param {number} sample */
  answers(sample) {
    const key = this.caseOf(sample);
    return this.#own.has(key) || this.#applied.has(key) ? this.#inForce(key).map((one) => one.answer) : [];
  }

  /** @param {number} sample */
  isOwn(sample) {
    return this.#own.has(this.caseOf(sample));
  }

  /** Whether some answer is in no file yet. */
  get isUnsaved() {
    const isNew = (/** @type {[number, Decision[]]} */ [key, own]) =>
      own.some(({ answer }) => !this.#applied.get(key)?.some((one) => one.answer === answer));
    return !this.#saved.isDownloaded && [...this.#own].some(isNew);
  }

  get canUndo() {
    return this.#actions.length > 0;
  }

  get isEmpty() {
    return this.#own.size === 0;
  }

  /** The sample that a decision is about, or -1 unless there is just one. @param {Decision} decision */
  locate({ fingerprint, id, row, recorded, answer }) {
    const agree = (/** @type {string} */ a, /** @type {string} */ b) => a === b || spellingKey(a) === spellingKey(b);
    const fits = (/** @type {number} */ sample) => {
      const now = this.samples[sample];
      const hasItsLabel = recorded === null || [recorded, answer].some((one) => agree(one, now.recorded ?? ""));
      return hasItsLabel && (!id || !now.id || agree(id, now.id)) && (!fingerprint || fingerprint === now.fingerprint);
    };
    const unmoved = this.#called("row", row).find(fits);
    if (unmoved !== undefined) return unmoved;
    const found = (fingerprint ? this.#called("fingerprint", fingerprint) : id ? this.#called("id", id) : []).filter(fits);
    return found.length === 1 ? found[0] : -1;
  }

  /** One action, in place of whatever answers they had. @param {number[]} samples @param {string | null} answer null for none */
  decide(samples, answer) {
    this.refresh();
    const cases = new Map(samples.toReversed().map((sample) => [this.caseOf(sample), sample]));
    const added = [...cases].flatMap(([key, sample]) => {
      const overrules = this.#applied.get(key)?.map((one) => one.answer);
      return answer === null ? [] : { ...this.#record(sample, answer), overrules };
    });
    this.#act(added, [...cases.keys()].flatMap((key) => this.#own.get(key) ?? []), samples[0]);
  }

  /** Take in someone's file, beside what is here. @param {Decision[]} decisions */
  merge(decisions) {
    this.refresh();
    const wasSaved = this.isEmpty;
    const added = decisions.flatMap((one) => {
      const sample = this.locate(one);
      if (sample < 0) return without([one], this.unmatched);
      return this.answers(sample).includes(one.answer) ? [] : this.#record(sample, one.answer);
    });
    this.#act(added, []);
    if (wasSaved) this.markDownloaded();
  }

  /** Those set aside whose ID and label are one sample's, though its other cells have changed. */
  get strayed() {
    return this.unmatched.flatMap((decision) => {
      const sample = this.locate({ ...decision, fingerprint: "", row: 0 });
      return sample < 0 ? [] : { decision, sample };
    });
  }

  /** On the reader's word that an ID still means the same sample. */
  matchById() {
    this.refresh();
    const { strayed } = this;
    this.#act(strayed.map(({ decision, sample }) => this.#record(sample, decision.answer)), strayed.map(({ decision }) => decision));
  }

  /** @param {Decision[]} [decisions] or all that the reader made on these samples */
  forget(decisions) {
    this.refresh();
    this.#act([], decisions ?? [...this.#own.values()].flat());
  }

  /** Take back the last action, and return the sample that it was on, if any. */
  undo() {
    const last = this.#actions.pop();
    this.refresh();
    if (last) this.#change(last.removed, last.added);
    return last?.sample;
  }

  /** A function that takes back everything done since now. */
  checkpoint() {
    const [saved, actions] = [this.#saved, [...this.#actions]];
    return () => {
      this.#actions = actions;
      this.#keep(saved);
    };
  }

  markDownloaded() {
    this.#keep({ ...this.#saved, isDownloaded: true });
  }

  /** Catch up with other tabs. */
  refresh() {
    try {
      const text = this.isKept ? this.shelf.read() : this.#text;
      if (text === this.#text) return;
      this.#saved = JSON.parse(text ?? "null") ?? { decisions: [], isDownloaded: true };
      this.#text = text;
    } catch {
      this.isKept = false;
    }
    this.#index();
  }

  /** @param {"row" | "id" | "fingerprint"} field @param {string | number} name */
  #called(field, name) {
    const key = (/** @type {string | number} */ one) => (field === "id" ? spellingKey(String(one)) : String(one));
    if (!this.#byName[field]) {
      const index = (this.#byName[field] = new Map());
      this.samples.forEach((one, sample) => addTo(index, key(one[field]), sample));
    }
    return this.#byName[field].get(key(name)) ?? [];
  }

  #index() {
    /** @type {Map<number, string[]>} */
    const given = new Map();
    this.#own.clear();
    this.unmatched = [];
    for (const decision of this.#saved.decisions) {
      const sample = this.locate(decision);
      if (sample < 0) this.unmatched.push(decision);
      else addTo(this.#own, this.caseOf(sample), decision);
    }
    const cases = new Set([...this.#own.keys(), ...this.#applied.keys()]);
    this.standing = [...cases].flatMap((key) => this.#inForce(key)).map((decision) => {
      const sample = this.locate(decision);
      if (decision.answer) addTo(given, this.specimenOf(sample), decision.answer);
      return this.#record(sample, decision.answer);
    });
    this.conflicts = new Set([...given].filter(([, answers]) => new Set(answers).size > 1).map(([key]) => key));
  }

  /** One for each different answer. @param {number} key of a case */
  #inForce(key) {
    const own = this.#own.get(key) ?? [];
    const applied = this.#applied.get(key)?.filter(({ answer }) => !own.some((one) => one.overrules?.includes(answer)));
    return [...new Map([...(applied ?? []), ...own].map((one) => [one.answer, one])).values()];
  }

  /** @param {number} sample @param {string} answer @returns {Decision} */
  #record(sample, answer) {
    const { row, id, group, source, recorded, fingerprint } = this.samples[sample];
    return { row, id, group, source, recorded, fingerprint, answer };
  }

  /** @param {Decision[]} added @param {Decision[]} removed @param {number} [sample] */
  #act(added, removed, sample) {
    if (added.length + removed.length === 0) return;
    this.#actions.push({ sample, added, removed });
    this.#change(added, removed);
  }

  /** @param {Decision[]} added @param {Decision[]} removed */
  #change(added, removed) {
    this.#keep({ decisions: [...without(this.#saved.decisions, removed), ...added], isDownloaded: false });
  }

  /** @param {Saved} saved */
  #keep(saved) {
    this.#saved = saved;
    try {
      this.shelf.write((this.#text = JSON.stringify(saved)));
    } catch {
      this.isKept = false;
    }
    this.#index();
    this.onChange();
  }
}
