"""Sets of duplicates, to be shown side by side."""

from typing import Any

import numpy as np
import polars as pl

from ._data import ReportData, has_status
from ._profiles import plain_columns
from ._spectrum_figure import binned
from ._style import cell_text

MOST_SETS, MOST_MEMBERS, MOST_COLUMNS = 100, 6, 5
CURVE_POINTS = 80


def disagree(target: str) -> pl.Expr:
    """Of a set, after re-checks. Two measurements of a value always differ, so one must be in doubt too."""
    best = pl.when(has_status("corrected")).then(f"suggested_{target}").otherwise(target)
    differ = best.drop_nulls().n_unique() > 1
    return differ & has_status("flagged", "disputed").any() if target == "value" else differ


def duplicate_sets(data: ReportData, target: str) -> list[dict[str, Any]]:
    """Those whose labels disagree come first, and then those that span splits."""
    if "duplicate_set" not in data.rows.columns:
        return []
    rows = data.rows.with_row_index("position").drop_nulls("duplicate_set")
    split = pl.col("split" if "split" in rows.columns else "duplicate_set")
    # A member with a label or a split of its own must be among those on show.
    unlike_first = pl.col("position").sort_by(pl.struct(target, split).is_first_distinct().not_(), "position")
    sets = rows.group_by("duplicate_set").agg(
        n_rows=pl.len(),
        disagrees=disagree(target),
        spans=split.n_unique() > 1,
        positions=unlike_first.head(MOST_MEMBERS).sort(),
    )
    ranked = sets.filter(pl.col("n_rows") > 1).sort(~pl.col("disagrees"), ~pl.col("spans"), "duplicate_set")
    return [
        one | _side_by_side(data, np.array(one["positions"])) for one in ranked.head(MOST_SETS).to_dicts()
    ]


def _side_by_side(data: ReportData, positions: np.ndarray) -> dict[str, Any]:
    """The members, their cells in a few columns with those that differ first, and their spectra."""
    features, X, columns = data.features, data.measured(positions), plain_columns(data.features)
    differs = np.ptp(data.X[positions], axis=0) > 0
    columns = columns[(columns < features.n_numeric) | (X[:, columns] == 1).any(axis=0)]
    columns = columns[np.argsort(~differs[columns], kind="stable")[:MOST_COLUMNS]]
    curves = []
    if features.axis is not None:
        y = binned(features.axis, data.X[positions], CURVE_POINTS)
        heights = 100 * (y.max() - y) / (np.ptp(y) or 1)
        x = np.linspace(0, 100, y.shape[1])
        curves = [" ".join(map("{:.0f},{:.0f}".format, 4 * x, curve)) for curve in heights]
    return {
        "members": data.records(positions),
        "is_exact": not differs.any(),
        "cells": {
            features.names[j]: [cell_text(cell, j < features.n_numeric) for cell in X[:, j]] for j in columns
        },
        "curves": curves,
    }
