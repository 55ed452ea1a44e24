"""An audit's findings, as summary.json and groups.csv hold them."""

from typing import Any

import polars as pl

from ..auditing._rechecks import outlook
from ..estimators._base_auditor import BaseAuditor, specimens_frame
from ..report._duplicates import disagree
from ._rows import by_specimen
from ._summary import summarise_validation

MOST_CLUSTERS, MOST_MEMBERS = 20, 10


def audit_summary(
    auditor: BaseAuditor, rows: pl.LazyFrame, groups: pl.DataFrame | None, kind: str, rechecked: bool
) -> dict[str, Any]:
    """A key that does not apply is None."""
    facts, found = auditor._facts, auditor._result
    statuses = ("flagged", "disputed", "unlabelled", *("confirmed", "corrected") * rechecked)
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


def specimens_of(rows: pl.LazyFrame, n_rows: int, kind: str) -> pl.DataFrame:
    lines = (specimens_frame(share.collect(engine="streaming"), kind) for share in by_specimen(rows, n_rows))
    return pl.concat(lines).sort("row").drop("row")


def _counts(lines: pl.LazyFrame, statuses: tuple[str, ...]) -> dict[str, int]:
    counts = {f"n_{status}": (pl.col("status") == status).sum() for status in statuses}
    return (
        lines.select(**counts, n_outliers=pl.col("outlier").sum())
        .collect(engine="streaming")
        .row(0, named=True)
    )


def _group_counts(groups: pl.DataFrame, statuses: tuple[str, ...]) -> dict[str, int]:
    """A group whose labels differ is a specimen for each, and so is each row without a group."""
    n_groups = groups["group"].drop_nulls().n_unique() + groups["group"].null_count()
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
