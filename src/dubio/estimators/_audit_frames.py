"""The tables that show an audit's results."""

import numpy as np
import polars as pl

from ..auditing._result import FLAG_ABOVE


def named(name: str, codes: np.ndarray, names: np.ndarray | None) -> pl.Series:
    """Null where a code is not among the names. Where those were not kept, the codes from 1."""
    if names is None:
        return pl.Series(name, codes + 1)
    inside = (codes >= 0) & (codes < len(names))
    used, codes = np.unique(codes[inside], return_inverse=True)
    positions = pl.repeat(None, len(inside), dtype=pl.UInt32, eager=True).scatter(
        np.flatnonzero(inside), codes
    )
    return pl.Series(name, names[np.append(used, 0)].tolist() if len(names) else [None]).gather(positions)


def specimens_frame(rows: pl.DataFrame | pl.LazyFrame, label: str) -> pl.DataFrame:
    """A line for each group, or for each of its labels if they differ, with its first ``row``."""
    status, proba, suggested = (
        pl.col("status").cast(pl.String),
        pl.col("mislabel_proba"),
        f"suggested_{label}",
    )
    agreed = (
        pl.when(status.n_unique() == 1)
        .then(status.first())
        .when(pl.col(label).is_null().all())
        .then(pl.lit("unlabelled"))
        .when(proba.mean() > FLAG_ABOVE)
        .then(pl.lit("flagged"))
        .when((status != "ok").mean() > 0.5)
        .then(pl.lit("disputed"))
        .otherwise(pl.lit("ok"))
    )
    alone = pl.when(pl.col("group").is_null()).then("row").alias("alone")
    specimens = (
        rows.lazy()
        .group_by("group", alone, label, maintain_order=True)
        .agg(
            pl.col("row").min(),
            pl.col(suggested).filter(status != "ok").mode().min(),
            n_rows=pl.len().cast(pl.Int64),
            mislabel_proba=proba.mean(),
            status=agreed,
            outlier=pl.col("outlier").mean() > 0.5,
        )
    )
    shown = pl.when(status == "ok").then(label).otherwise(suggested).alias(suggested)
    return specimens.select(
        "group", "n_rows", label, shown, "mislabel_proba", "status", "outlier", "row"
    ).collect()
