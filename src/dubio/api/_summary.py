"""What summary.json holds."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .. import __version__
from ..auditing._rate import outlook
from ..estimators._base_auditor import BaseAuditor
from ..estimators._discovery import BatchResult
from ..estimators._new_classes import in_words
from ..estimators._open_set import OpenSetClassifier
from ..features._encoder import Encoder
from ..io._dataset import Dataset
from ..io._results import checksums
from ..report._audit import disagree
from ..report._data import ReportData
from ._comparison import compare
from ._options import Options

MOST_CLUSTERS, MOST_MEMBERS = 20, 10


def complete_summary(
    findings: dict[str, Any],
    dataset: Dataset,
    encoder: Encoder,
    notes: Iterable[str],
    options: Options,
    training: Dataset | Path | None,
) -> dict[str, Any]:
    """The findings that apply, then what was chosen for the user and what is needed to repeat the run.

    ``training`` is the labelled data, or else the model's file, if it has one.
    """
    first = dataset.inputs[0]
    if isinstance(training, Dataset):
        ignored, files = training.roles.reasons(), training.files
    else:
        ignored, files = {}, () if training is None else (training,)
    summary = {key: value for key, value in findings.items() if value is not None} | {
        "notes": list(dict.fromkeys(notes)),
        "table": {"name": first.name, "sheet": first.table.sheet},
        "features": encoder.features,
        "ignored_columns": ignored | encoder.ignored,
        "giveaways": [one._asdict() for one in encoder.giveaways],
        "preprocessing": encoder.steps and encoder.steps._asdict(),
        **encoder.pretrained(),
        "settings": options.settings(),
        "inputs": checksums(dict.fromkeys([*files, *dataset.files, *options.paths()])),
        "version": __version__,
    }
    return json.loads(json.dumps(summary, allow_nan=False, default=np.generic.item))  # as the file gives it


def audit_findings(
    auditor: BaseAuditor, rows: pl.LazyFrame, groups: pl.DataFrame | None, kind: str, rechecked: bool
) -> dict[str, Any]:
    """A key that does not apply is None."""
    facts, found = auditor._facts, auditor._result
    statuses = ["flagged", "disputed", "unlabelled"]
    if rechecked:
        statuses += ["confirmed", "corrected"]
    annotators = getattr(auditor, "annotators_", None)
    return {
        "verdict": auditor.verdict_,
        "target": kind,
        "n_rows": len(found.y),
        "noise_rate": auditor.noise_rate_,
        "noise_rate_interval": auditor.noise_rate_interval_,
        **_counts(rows, statuses),
        "n_classes": None if kind == "value" else len(facts.classes),
        "outlier_clusters": _clusters(rows),
        "groups": None if groups is None else _group_counts(groups, statuses),
        "checks": outlook(found.specimens(), found.noise_rate_interval, found.seed),
        "annotators": None if annotators is None else annotators.to_dicts(),
        "validation": summarise_validation(auditor.validation_),
        **_duplicates(rows, kind),
    }


def _counts(lines: pl.LazyFrame, statuses: list[str]) -> dict[str, int]:
    counts = {f"n_{status}": (pl.col("status") == status).sum() for status in statuses}
    return (
        lines.select(**counts, n_outliers=pl.col("outlier").sum())
        .collect(engine="streaming")
        .row(0, named=True)
    )


def _group_counts(groups: pl.DataFrame, statuses: list[str]) -> dict[str, int]:
    """A group whose labels differ is a specimen for each, and so is each row without a group."""
    n_groups = groups["group"].drop_nulls().n_unique()
    return {"n_specimens": len(groups), "n_groups": n_groups, **_counts(groups.lazy(), statuses)}


def _clusters(rows: pl.LazyFrame) -> list[dict[str, Any]]:
    clusters = rows.drop_nulls("outlier_cluster").group_by(cluster="outlier_cluster")
    described = clusters.agg(n_rows=pl.len(), rows=pl.col("row").sort().head(MOST_MEMBERS))
    return described.sort("cluster").head(MOST_CLUSTERS).collect(engine="streaming").to_dicts()


def _duplicates(rows: pl.LazyFrame, kind: str) -> dict[str, Any]:
    sets = rows.drop_nulls("duplicate_set").group_by("duplicate_set").agg(n=pl.len(), conflict=disagree(kind))
    totals = sets.select(pl.len(), pl.col("n", "conflict").sum()).collect(engine="streaming")
    n_sets, n_rows, n_conflicting = totals.row(0)
    return {"n_duplicates": n_rows - n_sets, "duplicates": {"n_sets": n_sets, "n_conflicting": n_conflicting}}


def batch_findings(
    found: BatchResult, model: OpenSetClassifier, rows: pl.LazyFrame, shown: ReportData
) -> dict[str, Any]:
    new_classes = [
        vars(new)
        | {"nearest_known": str(new.nearest_known), "typical_rows": [row + 1 for row in new.typical_rows]}
        for new in in_words(found.new_classes, shown.rows, model._facts.encoder)
    ]
    return found.summary() | {
        "new_classes": new_classes,
        "comparison": compare(rows, model.classes_),
        "validation": summarise_validation(model.validation_),
        "groups": None if shown.specimens is None else _count_specimens(shown.specimens, found),
    }


def _count_specimens(groups: pl.DataFrame, found: BatchResult) -> dict[str, Any]:
    counts = {f"n_{status}": (groups["status"] == status).sum() for status in ("known", "new", "stray")}
    if "conforms" in groups.columns:
        counts |= {"n_tested": groups["conforms"].count(), "n_rejected": (~groups["conforms"]).sum()}
    if n_ungrouped := len(found.rows.kind) - groups["n_rows"].sum():
        counts["n_ungrouped"] = n_ungrouped
    return {"n_groups": len(groups), **counts}


def model_summary(model: OpenSetClassifier) -> dict[str, Any]:
    """What there is to say of a fitted model, under the keys of a summary."""
    validation, steps = model.validation_, model._facts.encoder.steps
    return {
        "classes": model.classes_.tolist(),
        "n_rows": len(model._facts.y) if validation is None else int(validation.confusion.sum()),
        "notes": model.notes_,
        "preprocessing": steps and steps._asdict(),
        "validation": summarise_validation(validation),
    }


def summarise_validation(validation: Any) -> dict[str, Any] | None:
    """None if there was none, or only one class to choose from."""
    if validation is None:
        return None
    fields = validation._asdict() if hasattr(validation, "_asdict") else dict(vars(validation))
    if "per_class" in fields:
        fields["per_class"] = [one | {"label": str(one["label"])} for one in fields["per_class"].to_dicts()]
    if (confusion := fields.get("confusion")) is not None:
        if len(confusion) < 2:
            return None
        names = [record["label"] for record in fields["per_class"]]
        fields["n_rows"] = int(confusion.sum())
        fields["confusion"] = {
            name: {names[j]: int(row[j]) for j in np.flatnonzero(row)}
            for name, row in zip(names, confusion, strict=True)
        }
    return {name: value for name, value in fields.items() if value is not None}
