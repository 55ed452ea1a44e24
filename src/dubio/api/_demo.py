"""The demo: both jobs on a real table that was spoilt on purpose, scored against the truth."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.datasets import load_wine

from .._wording import count, percent
from ..io._results import REPORT, checksums
from ..io._staging import staged_folder
from ..report._html import demo_page
from ..report._verdict import AuditVerdict, verdict_of
from ._audit import audit
from ._classify import classify
from ._result import Result
from ._text import Line

FLIP_RATE = 0.1
CULTIVARS = np.array(["cultivar A", "cultivar B", "cultivar C"])
HIDDEN = CULTIVARS[2]
MANIFEST = ".dubio-demo.json"
TABLES = ("wine-spoilt.csv", "wine-train.csv", "wine-batch.csv", "wine-checked.csv")
CONTENTS = (*TABLES, "wine-audit", "wine-rechecked", "wine-classify", REPORT)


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
    with staged_folder(out, _untouched(out)) as draft:
        sections = [*_audits(table, rng, draft, verbose), _classification(table, rng, draft, verbose)]
        (draft / REPORT).write_text(demo_page(sections), encoding="utf-8")
        (draft / MANIFEST).write_text(json.dumps({name: _checksums(draft / name) for name in CONTENTS}))
    printed = []
    for title, lines, _ in sections:
        printed += [Line(title, bold=True), *(Line(line, indent="  ") for line in lines), Line()]
    return printed


def _untouched(folder: Path) -> Iterator[str]:
    """What an earlier demo wrote there, and no one has changed."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        written = json.loads((folder / MANIFEST).read_bytes())
        yield from [MANIFEST, *(name for name in CONTENTS if _checksums(folder / name) == written[name])]


def _checksums(path: Path) -> list[dict[str, str]]:
    return checksums(one for one in (path, *sorted(path.rglob("*"))) if one.is_file())


def _audits(table: pl.DataFrame, rng: np.random.Generator, folder: Path, verbose: bool) -> Iterator[Section]:
    """An audit, and one round of re-checks, in which the true labels play their part."""
    truth, path = np.searchsorted(CULTIVARS, table["label"]), folder / "wine-spoilt.csv"
    wrong = rng.permutation(len(truth)) < round(FLIP_RATE * len(truth))
    spoilt = (truth + wrong * rng.integers(1, len(CULTIVARS), len(truth))) % len(CULTIVARS)
    table.with_columns(label=CULTIVARS[spoilt]).write_csv(path)
    result = audit(path, id="wine", verbose=verbose)
    rows = result.rows.lazy().with_columns(truth=table["label"], wrong=wrong).collect()
    flagged = rows.filter(status="flagged")
    found = flagged.filter("wrong")
    title = f"Audit: {len(table)} Italian wines, with {wrong.sum()} labels changed on purpose"
    score = (
        f"it found {len(found)} of the {wrong.sum()} wrong labels, suggested the right class for "
        f"{(found['suggested_label'] == found['truth']).sum()}, and raised "
        f"{count(len(flagged) - len(found), 'false alarm')}"
    )
    yield _section(title, result, folder / "wine-audit", score)

    assert result.to_check is not None
    asked = pl.concat([result.to_check["row"], flagged["row"]]).unique(maintain_order=True)
    rows[asked - 1].select("row", "id", checked_label="truth").write_csv(folder / "wine-checked.csv")
    result = audit(path, checked=folder / "wine-checked.csv", id="wine", verbose=verbose)
    left = count(wrong.sum() - result.summary["n_corrected"], "wrong label")
    title = f"Re-check: the {len(asked)} wines that the audit flagged or asked for, given their true labels"
    score = f"{percent(wrong.mean())} were wrong, and the corrected copy has {left} left"
    yield _section(title, result, folder / "wine-rechecked", score, AuditVerdict(result.summary).error_rate())


def _classification(table: pl.DataFrame, rng: np.random.Generator, folder: Path, verbose: bool) -> Section:
    in_training = (table["label"] != HIDDEN) & pl.Series(rng.random(len(table)) < 0.6)
    batch = table.filter(~in_training)
    table.filter(in_training).write_csv(folder / "wine-train.csv")
    batch.write_csv(folder / "wine-batch.csv")
    result = classify(folder / "wine-train.csv", folder / "wine-batch.csv", id="wine", verbose=verbose)
    labels, hidden = result.rows.lazy().collect()["label"], batch["label"] == HIDDEN
    title = f"Classify: a batch of {len(batch)} wines, with {HIDDEN} hidden from training"
    score = (
        f"{(hidden & (labels == 'new-1')).sum()} of the {hidden.sum()} hidden wines form the first new "
        f"class, and {(labels == batch['label']).sum()} of the other {(~hidden).sum()} got their own cultivar"
    )
    return _section(title, result, folder / "wine-classify", score)


def _section(title: str, result: Result, folder: Path, score: str, *details: str) -> Section:
    """Saves the result."""
    result.save(folder)
    verdict = " ".join([verdict_of(result.summary).headline(), *details])
    return Section(title, [f"Verdict: {verdict}", f"Against the truth: {score}."], f"{folder.name}/{REPORT}")
