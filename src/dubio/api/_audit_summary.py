"""An audit's findings, as summary.json holds them."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..auditing._findings import Findings
from ..auditing._outlook import Outlook
from ..estimators._audit_result import STATUSES, AuditResult
from ..estimators._validation import Validation
from ..features._encoder import Encoder
from ..report._opinions import Opinions
from ..report._samples import Samples as Shown
from ._options import Options
from ._outcome import provenance
from ._samples import Samples
from ._validation import summarise_validation

MOST_CLUSTERS, MOST_MEMBERS = 20, 10


class AuditOutput(NamedTuple):
    """What an audit found, whether in memory or a part at a time."""

    findings: Findings | AuditResult
    classes: np.ndarray
    n_rows: int
    counts: dict[str, int]
    clusters: list[dict[str, Any]]
    outlook: Outlook | None
    validation: Validation | None
    changes: pl.DataFrame | None
    sheet: pl.DataFrame  # to-check.csv
    shown: Shown  # every row, or a sample of a long table
    samples: Samples  # of the same rows
    encoder: Encoder
    notes: list[str]
    annotators: pl.DataFrame | None = None
    opinions: Opinions | None = None


def summarise(found: AuditOutput, sheet: str, options: Options) -> dict[str, Any]:
    """``sheet`` is the name that to-check.csv has."""
    groups, files = found.shown.specimens, [*found.samples.table.files, *options.other_inputs]
    optional = {
        "groups": None if groups is None else {"n_specimens": len(groups), **count_statuses(groups, options)},
        "checks": found.outlook and {**found.outlook._asdict(), "sheet": sheet},
        "annotators": None if found.annotators is None else found.annotators.to_dicts(),
    }
    return {
        "verdict": found.findings.verdict,
        "n_rows": found.n_rows,
        "noise_rate": found.findings.noise_rate,
        "noise_rate_interval": list(found.findings.noise_rate_interval),
        **found.counts,
        "n_classes": len(found.classes),
        "outlier_clusters": found.clusters,
        **{key: value for key, value in optional.items() if value},
        **summarise_validation(found.validation),
        **provenance(found.encoder, found.samples.layout.reasons(), found.notes, options, files),
    }


def count_statuses(rows: pl.DataFrame | pl.LazyFrame, options: Options) -> dict[str, int]:
    """Of the lines of rows.csv or groups.csv."""
    statuses = ("flagged", "disputed", *STATUSES[3 : 6 if options.checked else 4])
    counts = {f"n_{status}": (pl.col("status") == status).sum() for status in statuses}
    return rows.lazy().select(**counts, n_outliers=pl.col("outlier").sum()).collect().row(0, named=True)


def summarise_clusters(rows: pl.DataFrame | pl.LazyFrame) -> list[dict[str, Any]]:
    clusters = rows.lazy().drop_nulls("outlier_cluster").group_by(cluster="outlier_cluster")
    described = clusters.agg(n_rows=pl.len(), rows=pl.col("row").sort().head(MOST_MEMBERS))
    return described.sort("cluster").head(MOST_CLUSTERS).collect().to_dicts()
