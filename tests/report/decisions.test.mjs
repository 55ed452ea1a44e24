// The page's decisions and their files, without a browser. test_decisions.py runs this.
import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";

import { Decisions } from "../../src/dubio/report/static/decisions.js";
import { delimited, parseDelimited } from "../../src/dubio/report/static/files.js";
import { checkedTable, readChecked } from "../../src/dubio/report/static/sheets.js";
import { asNumber, classCalled, likelyMeant } from "../../src/dubio/report/static/spelling.js";

const AUDIT = { target: "label", classes: ["ash", "elm", "oak"] };

function shelf() {
  let text = null;
  return { read: () => text, write: (given) => (text = given) };
}

/** A row for each letter, which is its fingerprint. */
function table(letters, changes = {}) {
  const plain = { id: "", group: "", recorded: "ash", applied: null, specimen: null };
  return [...letters].map((fingerprint, k) => ({ ...plain, row: k + 1, fingerprint, ...changes[k] }));
}

const open = (samples, kept = shelf()) => new Decisions(samples, kept, true);
const answers = (decisions) => decisions.samples.map((_, k) => decisions.answers(k).join("/"));
const file = (decisions) => readChecked(parseDelimited(delimited(checkedTable(decisions.standing, "label"), ",")), AUDIT);

test("a decision follows its sample to another row, and is downloaded under that row's number", () => {
  const first = open(table("abc"));
  first.decide([1], "elm");
  const later = open(table("zcab"), first.shelf);
  deepEqual(answers(later), ["", "", "", "elm"]);
  equal(later.standing[0].row, 4);
});

test("one that fits no single sample is set aside, and comes back with its table", () => {
  const first = open(table("abc", { 1: { id: "S2" } }));
  first.decide([1], "elm");
  const others = [table("xyz"), table("bxb"), table("abc", { 1: { id: "S9" } }), table("abc", { 1: { recorded: "oak" } })];
  for (const samples of others) {
    const later = open(samples, first.shelf);
    deepEqual([answers(later), later.unmatched.length], [["", "", ""], 1]);
  }
  deepEqual(answers(open(first.samples, first.shelf)), ["", "elm", ""]);
});

test("when a table gains a column, decisions follow the IDs only on the reader's word", () => {
  const first = open(table("abc", { 1: { id: "S2" } }));
  first.decide([1, 2], "elm");
  const later = open(table("xyz", { 0: { id: "S2" } }), first.shelf);
  deepEqual(answers(later), ["", "", ""]);
  later.matchById();
  deepEqual([answers(later), later.standing[0].fingerprint, later.unmatched.length], [["elm", "", ""], "x", 1]);
});

test("identical rows are told apart by their numbers", () => {
  const decisions = open(table("aaa"));
  decisions.decide([2], "elm");
  deepEqual(answers(decisions), ["", "", "elm"]);
});

test("a download holds the re-checks that were applied, one line a specimen", () => {
  const applied = { applied: "oak", specimen: 0 };
  const decisions = open(table("abc", { 0: applied, 1: applied }));
  equal(decisions.isUnsaved, false);
  decisions.decide([2], "elm");
  deepEqual(decisions.standing.map((one) => one.answer).sort(), ["elm", "oak"]);
  equal(decisions.isUnsaved, true);
  decisions.markDownloaded();
  equal(open(decisions.samples, decisions.shelf).isUnsaved, false);
});

test("answers conflict with a sheet, or within a specimen, until the reader decides again", () => {
  const first = open(table("abc"));
  ["elm", "elm", "oak"].forEach((answer, k) => first.decide([k], answer));
  const later = open(table("abc", { 0: { applied: "oak" }, 1: { specimen: 0 }, 2: { specimen: 0 } }), first.shelf);
  deepEqual([answers(later), later.conflicts.size], [["oak/elm", "elm/oak", "elm/oak"], 2]);
  later.decide([0], "elm");
  later.decide([2], "ash");
  deepEqual([answers(later), later.conflicts.size], [["elm", "ash", "ash"], 0]);
});

test("a colleague's file is merged, and overwrites nothing", () => {
  const [mine, theirs] = [open(table("abc")), open(table("cba"))];
  mine.decide([0, 1], "elm");
  theirs.decide([0, 1], "elm");
  theirs.decide([2], "oak");
  mine.merge(file(theirs));
  deepEqual(answers(mine), ["elm/oak", "elm", "elm"]);
  mine.undo();
  deepEqual(answers(mine), ["elm", "elm", ""]);
});

test("two tabs lose none of each other's decisions", () => {
  const one = open(table("ab"));
  const other = open(one.samples, one.shelf);
  one.decide([0], "elm");
  other.decide([1], "oak");
  one.undo();
  deepEqual(answers(one), ["", "oak"]);
});

test("undoing any run of actions passes back through every state", () => {
  let seed = 1;
  const random = (n) => (seed = (seed * 48271) % 2147483647) % n;
  const decisions = open(table("abcdde", { 0: { specimen: 0 }, 1: { specimen: 0 }, 2: { applied: "oak" } }));
  const states = Array.from({ length: 200 }, () => {
    const before = answers(decisions);
    if (random(10) || decisions.isEmpty) decisions.decide([random(6), random(6)], AUDIT.classes[random(3)]);
    else decisions.forget();
    return before;
  });
  for (const state of states.reverse()) {
    decisions.undo();
    deepEqual(answers(decisions), state);
  }
  equal(decisions.canUndo, false);
});

test("without storage, decisions last as long as the page", () => {
  const refuse = () => JSON.parse("");
  const decisions = open(table("ab", { 1: { applied: "oak" } }), { read: refuse, write: refuse });
  decisions.decide([0], "elm");
  decisions.refresh();
  deepEqual([answers(decisions), decisions.isKept], [["elm", "oak"], false]);
});

test("any text survives a file, with any separator", () => {
  const cells = [["row", "label"], ['=a, "b"', "two\nlines;"], ["-1.5", "'tis"], ["é", ""]];
  for (const separator of ",;\t") deepEqual(parseDelimited(delimited(cells, separator)), cells);
});

test("typing is read as the audit will read it", () => {
  deepEqual([" KAMA", "1", "kam"].map((name) => classCalled(name, ["Kama", "01"])), ["Kama", "01", undefined]);
  deepEqual(["Canadain", "ro", "durum"].map((name) => likelyMeant(name, ["Canadian", "Rosa"])), ["Canadian", "Rosa", undefined]);
  deepEqual(["12,50", "0,125", "1,250", "<0.5", "3 kg"].map(asNumber), ["12.5", "0.125", undefined, undefined, undefined]);
});
