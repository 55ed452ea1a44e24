"""Columns that are no features and yet predict the label, as a day, plate or operator should not."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from scipy.special import bdtrc

from .._wording import percent, quote
from ..stats._groups import first_rows
from ._columns import as_numbers, as_text
from ._labels import match_labels

LEAST_KAPPA = 0.5  # the share of the way from chance to perfect agreement
FALSE_WARNING_RATE = 0.001
MOST_ROWS = 20_000


def confounding_notes(
    columns: Iterable[pl.Series], y: np.ndarray, classes: np.ndarray, groups: np.ndarray | None
) -> list[str]:
    """Each specimen's label is predicted by that of the next in the column's order, with ties shuffled."""
    notes, rows = [], None
    for column in columns:
        if rows is None:
            rows = np.random.default_rng(0).permutation(np.flatnonzero(y >= 0))[:MOST_ROWS]
            rows = (
                rows if groups is None else rows[np.sort(first_rows(groups[rows] * len(classes) + y[rows]))]
            )
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
            continue
        values = _sortable(column.gather(rows))
        if np.mean(match_labels(as_text(column.gather(rows[:200])), classes) >= 0) > 0.5:
            continue  # another opinion on the class, not a condition of the measurement
        in_order = pl.DataFrame({"value": values, "label": y[rows]}).drop_nulls()
        labels = in_order.sort("value", maintain_order=True)["label"].to_numpy()
        n, hits = len(labels) - 1, int(np.sum(labels[1:] == labels[:-1]))
        chance = float(np.sum((np.bincount(labels) / max(len(labels), 1)) ** 2))
        if (
            hits > n * (chance + LEAST_KAPPA * (1 - chance)) > 0
            and bdtrc(hits - 1, n, chance) < FALSE_WARNING_RATE
        ):
            notes.append(
                f"The column {quote(column.name)} is not a feature, yet it predicts the label of "
                f"{percent(hits / n)} of the samples, where chance gives {percent(chance)}. If it is a "
                "condition of the measurement, such as a day, plate or operator, the differences between "
                "the classes may be an artefact of it. Measure several classes under each condition."
            )
    return notes


def _sortable(column: pl.Series) -> pl.Series:
    if column.dtype.is_temporal():
        return column
    text = as_text(column)
    numbers = as_numbers(text).fill_nan(None)
    return numbers if numbers.null_count() == text.null_count() else text
