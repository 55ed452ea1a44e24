"""An audit's findings, as summary.json holds them."""

from typing import Any

import polars as pl

from ..audit._outlook import Outlook
from ..estimators._audit_result import STATUSES
from ._options import Options

MOST_CLUSTERS, MOST_MEMBERS = 20, 10


def count_statuses(rows: pl.DataFrame | pl.LazyFrame, options: Options) -> dict[str, int]:
    """Of the lines of rows.csv or groups.csv."""
    statuses = ("flagged", "disputed", *STATUSES[3 : 6 if options.checked else 4])
    counts = {f"n_{status}": (pl.col("status") == status).sum() for status in statuses}
    return rows.lazy().select(**counts, n_outliers=pl.col("outlier").sum()).collect().row(0, named=True)


def summarise_groups(groups: pl.DataFrame | None, options: Options) -> dict[str, Any]:
    return (
        {} if groups is None else {"groups": {"n_specimens": len(groups), **count_statuses(groups, options)}}
    )


def summarise_clusters(rows: pl.DataFrame | pl.LazyFrame) -> list[dict[str, Any]]:
    clusters = rows.lazy().drop_nulls("outlier_cluster").group_by(cluster="outlier_cluster")
    described = clusters.agg(n_rows=pl.len(), rows=pl.col("row").sort().head(MOST_MEMBERS))
    return described.sort("cluster").head(MOST_CLUSTERS).collect().to_dicts()


def summarise_checks(outlook: Outlook | None, sheet: str) -> dict[str, Any]:
    return {} if outlook is None else {"checks": {**outlook._asdict(), "sheet": sheet}}
