"""The demo: both jobs on a real table that was spoilt on purpose, scored against the truth."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.datasets import load_wine

from .._wording import count, percent
from ..io._results import REPORT
from ..io._review_files import TO_CHECK
from ..io._staging import staged_folder
from ..report._audit_verdict import rate_sentence
from ..report._demo import demo_page
from ..report._verdict import headline
from ._audit import run_audit
from ._classify import run_classify
from ._options import Options

FLIP_RATE = 0.1
CULTIVARS = np.array(["cultivar A", "cultivar B", "cultivar C"])
HIDDEN = CULTIVARS[2]
CONTENTS = (
    "wine-spoilt.csv",
    "wine-train.csv",
    "wine-batch.csv",
    "wine-checked.csv",
    "wine-audit",
    "wine-rechecked",
    "wine-classify",
    REPORT,
)


class Section(NamedTuple):
    title: str
    lines: list[str]
    report: str  # where the job's own report is, within the demo's folder


def run_demo(options: Options, out: Path) -> list[Section]:
    wine, rng = load_wine(), np.random.default_rng(options.seed)
    table = pl.DataFrame(wine.data, schema=wine.feature_names, orient="row").select(
        pl.format("wine-{}", pl.int_range(1, pl.len() + 1)).alias("wine"),
        pl.all(),
        label=CULTIVARS[wine.target],
    )
    options = replace(options, id="wine")
    with staged_folder(out, CONTENTS) as draft:
        sections = [_audit(table, wine.target, rng, options, draft), _recheck(table, options, draft)]
        sections.append(_classify(table, rng, options, draft))
        (draft / REPORT).write_text(demo_page(sections), encoding="utf-8")
    return sections


def _audit(
    table: pl.DataFrame, truth: np.ndarray, rng: np.random.Generator, options: Options, folder: Path
) -> Section:
    wrong = rng.permutation(len(truth)) < round(FLIP_RATE * len(truth))
    spoilt = (truth + wrong * rng.integers(1, len(CULTIVARS), len(truth))) % len(CULTIVARS)
    table.with_columns(label=CULTIVARS[spoilt]).write_csv(folder / "wine-spoilt.csv")
    summary, rows, _ = run_audit(folder / "wine-spoilt.csv", options, folder / "wine-audit")
    flagged = (rows["status"] == "flagged").to_numpy()
    mended = (rows["suggested_label"] == table["label"]).to_numpy()
    lines = [
        f"Verdict: {headline(summary)}",
        f"Against the truth: it found {np.sum(flagged & wrong)} of the {wrong.sum()} wrong labels, "
        f"suggested the right class for {np.sum(flagged & wrong & mended)}, and raised "
        f"{count(int(np.sum(flagged & ~wrong)), 'false alarm')}.",
    ]
    title = f"Audit: {len(table)} Italian wines, with {wrong.sum()} labels changed on purpose"
    return Section(title, lines, f"wine-audit/{REPORT}")


def _recheck(table: pl.DataFrame, options: Options, folder: Path) -> Section:
    """One round of the loop, in which the true labels play the part of the re-checks."""
    sheet, filled = pl.read_csv(folder / "wine-audit" / TO_CHECK), folder / "wine-checked.csv"
    sheet.with_columns(checked_label=table["label"].gather(sheet["row"] - 1)).write_csv(filled)
    summary, rows, _ = run_audit(
        folder / "wine-spoilt.csv", replace(options, checked=(filled,)), folder / "wine-rechecked"
    )
    wrong = rows["label"] != table["label"]
    lines = [
        f"Verdict: {headline(summary)} {rate_sentence(summary)}",
        f"Against the truth: {percent(wrong.to_numpy().mean())} were wrong, and the corrected copy has "
        f"{count(int((wrong & (rows['status'] != 'corrected')).sum()), 'wrong label')} left.",
    ]
    return Section(
        f"Re-check: the {len(sheet)} wines that the audit asked for, given their true labels",
        lines,
        f"wine-rechecked/{REPORT}",
    )


def _classify(table: pl.DataFrame, rng: np.random.Generator, options: Options, folder: Path) -> Section:
    in_training = (table["label"] != HIDDEN) & pl.Series(rng.random(len(table)) < 0.6)
    batch = table.filter(~in_training)
    table.filter(in_training).write_csv(folder / "wine-train.csv")
    batch.write_csv(folder / "wine-batch.csv")
    summary, rows, _ = run_classify(
        folder / "wine-train.csv", [folder / "wine-batch.csv"], options, folder / "wine-classify"
    )
    hidden = batch["label"] == HIDDEN
    lines = [
        f"Verdict: {headline(summary)}",
        f"Against the truth: {(hidden & (rows['label'] == 'new-1')).sum()} of the {hidden.sum()} hidden "
        f"wines form the first new class, and {(rows['label'] == batch['label']).sum()} of the other "
        f"{(~hidden).sum()} got their own cultivar.",
    ]
    title = f"Classify: a batch of {len(batch)} wines, with {HIDDEN} hidden from training"
    return Section(title, lines, f"wine-classify/{REPORT}")
