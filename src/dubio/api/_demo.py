"""The demo: both jobs on a real table that was spoilt on purpose, scored against the truth."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.datasets import load_wine

from .._wording import count, percent
from ..io._results import REPORT, checksums
from ..io._staging import staged_folder
from ..report._audit_verdict import rate_sentence
from ..report._html import demo_page
from ..report._verdict import headline
from ._audit import audit
from ._classify import classify
from ._result import Result
from ._text import Line

FLIP_RATE = 0.1
CULTIVARS = np.array(["cultivar A", "cultivar B", "cultivar C"])
HIDDEN = CULTIVARS[2]
MANIFEST = ".dubio-demo.json"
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


def run_demo(out: Path, *, verbose: bool) -> list[Line]:
    wine, rng = load_wine(), np.random.default_rng(0)
    table = pl.DataFrame(wine.data, schema=wine.feature_names, orient="row").select(
        pl.format("wine-{}", pl.int_range(1, pl.len() + 1)).alias("wine"),
        pl.all(),
        label=CULTIVARS[wine.target],
    )
    options = {"id": "wine", "verbose": verbose}
    with staged_folder(out, _untouched(out)) as draft:
        sections = [_audit(table, wine.target, rng, options, draft), _recheck(table, options, draft)]
        sections.append(_classify(table, rng, options, draft))
        (draft / REPORT).write_text(demo_page(sections), encoding="utf-8")
        (draft / MANIFEST).write_text(json.dumps({name: _checksums(draft / name) for name in CONTENTS}))
    return [
        line
        for title, lines, _ in sections
        for line in (Line(title, bold=True), *(Line(one, indent="  ") for one in lines), Line())
    ]


def _untouched(folder: Path) -> Iterator[str]:
    """What an earlier demo wrote there, and no one has changed."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        written = json.loads((folder / MANIFEST).read_bytes())
        yield from [MANIFEST, *(name for name in CONTENTS if _checksums(folder / name) == written[name])]


def _checksums(path: Path) -> list[dict[str, str]]:
    return checksums(one for one in (path, *sorted(path.rglob("*"))) if one.is_file())


def _saved(result: Result, folder: Path) -> tuple[dict[str, Any], pl.DataFrame]:
    result.save(folder)
    return result.summary, result.rows.lazy().collect()


def _audit(
    table: pl.DataFrame, truth: np.ndarray, rng: np.random.Generator, options: dict[str, Any], folder: Path
) -> Section:
    wrong = rng.permutation(len(truth)) < round(FLIP_RATE * len(truth))
    spoilt = (truth + wrong * rng.integers(1, len(CULTIVARS), len(truth))) % len(CULTIVARS)
    table.with_columns(label=CULTIVARS[spoilt]).write_csv(folder / "wine-spoilt.csv")
    summary, rows = _saved(audit(folder / "wine-spoilt.csv", **options), folder / "wine-audit")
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


def _recheck(table: pl.DataFrame, options: dict[str, Any], folder: Path) -> Section:
    """One round of the loop, in which the true labels play the part of the re-checks."""
    sample, audited = (pl.read_csv(folder / "wine-audit" / name) for name in ("to-check.csv", "rows.csv"))
    asked = pl.concat([sample["row", "id"], audited.filter(status="flagged")["row", "id"]])
    sheet, filled = asked.unique(maintain_order=True), folder / "wine-checked.csv"
    sheet.with_columns(checked_label=table["label"].gather(sheet["row"] - 1)).write_csv(filled)
    result = audit(folder / "wine-spoilt.csv", checked=filled, **options)
    summary, rows = _saved(result, folder / "wine-rechecked")
    wrong = rows["label"] != table["label"]
    lines = [
        f"Verdict: {headline(summary)} {rate_sentence(summary)}",
        f"Against the truth: {percent(wrong.to_numpy().mean())} were wrong, and the corrected copy has "
        f"{count(int((wrong & (rows['status'] != 'corrected')).sum()), 'wrong label')} left.",
    ]
    return Section(
        f"Re-check: the {len(sheet)} wines that the audit flagged or asked for, given their true labels",
        lines,
        f"wine-rechecked/{REPORT}",
    )


def _classify(
    table: pl.DataFrame, rng: np.random.Generator, options: dict[str, Any], folder: Path
) -> Section:
    in_training = (table["label"] != HIDDEN) & pl.Series(rng.random(len(table)) < 0.6)
    batch = table.filter(~in_training)
    table.filter(in_training).write_csv(folder / "wine-train.csv")
    batch.write_csv(folder / "wine-batch.csv")
    result = classify(folder / "wine-train.csv", folder / "wine-batch.csv", **options)
    summary, rows = _saved(result, folder / "wine-classify")
    hidden = batch["label"] == HIDDEN
    lines = [
        f"Verdict: {headline(summary)}",
        f"Against the truth: {(hidden & (rows['label'] == 'new-1')).sum()} of the {hidden.sum()} hidden "
        f"wines form the first new class, and {(rows['label'] == batch['label']).sum()} of the other "
        f"{(~hidden).sum()} got their own cultivar.",
    ]
    title = f"Classify: a batch of {len(batch)} wines, with {HIDDEN} hidden from training"
    return Section(title, lines, f"wine-classify/{REPORT}")
