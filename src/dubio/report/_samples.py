"""What the figures are drawn from: rows of results, beside the measurements behind them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..features._encoder import Features


class Labelled(NamedTuple):
    """Training rows, which show what a known class looks like."""

    X: np.ndarray  # (n, p) encoded as the batch is
    codes: np.ndarray  # (n,) positions in classes, or -1
    classes: np.ndarray
    missing: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Samples:
    """All the rows of a result or, for a streamed batch, a sample that includes the notable ones."""

    rows: pl.DataFrame  # the columns of rows.csv; source and id may be absent
    X: np.ndarray  # (len(rows), p) as they were judged, so with any shift undone; p may be 0
    features: Features
    groups: np.ndarray | None = None  # (len(rows),) codes; a row's replicates are not its neighbours
    missing: np.ndarray | None = None  # the cells of X that were filled in
    uncorrected: np.ndarray | None = None  # X before a shift was undone
    specimens: pl.DataFrame | None = None  # as in groups.csv

    def corrected(self, undo_shift: Callable[[np.ndarray], np.ndarray] | None) -> "Samples":
        return self if undo_shift is None else replace(self, X=undo_shift(self.X), uncorrected=self.X)

    def having(self, *statuses: str) -> np.ndarray:
        """A mask of the rows with any of these statuses."""
        return self.rows["status"].cast(pl.String).is_in(statuses).to_numpy()

    def where(self, column: str, value: object) -> np.ndarray:
        """A mask of the rows with this value in a column that the results may lack."""
        if column not in self.rows.columns:
            return np.zeros(len(self.rows), bool)
        return self.rows[column].eq_missing(value).to_numpy()

    def records(self, positions: np.ndarray | Sequence[int]) -> list[dict[str, Any]]:
        """These rows, each with the ``name`` that its owner knows it by, and whether it ``has_gaps``."""
        positions = np.asarray(positions, dtype=np.int64)
        gaps = np.zeros(len(positions), bool) if self.missing is None else self.missing[positions].any(axis=1)
        return [
            {**record, "name": _name(record), "has_gaps": has_gaps}
            for record, has_gaps in zip(self.rows[positions].to_dicts(), gaps, strict=True)
        ]


def measured(X: np.ndarray, missing: np.ndarray | None, positions: np.ndarray) -> np.ndarray:
    """These rows, with NaN for the cells that were filled in."""
    rows = X[positions].astype(np.float64)
    return rows if missing is None else np.where(missing[positions], np.nan, rows)


def _name(record: dict[str, Any]) -> str:
    return f"Row {record['row']}" if record.get("id") in (None, "") else str(record["id"])


def class_names(*columns: pl.Series) -> list[str]:
    """The labels that occur, as text, in the order of their own type."""
    return list(
        dict.fromkeys(str(label) for column in columns for label in column.drop_nulls().unique().sort())
    )


def class_codes(labels: pl.Series, names: Sequence[str]) -> np.ndarray:
    """Each label's position in ``names``, or -1 for a blank or any other."""
    position, present = {name: k for k, name in enumerate(names)}, labels.drop_nulls().unique()
    if present.is_empty():
        return np.full(len(labels), -1)
    codes = [position.get(str(label), -1) for label in present]
    return labels.replace_strict(present, codes, default=-1, return_dtype=pl.Int64).to_numpy()


def at_most(n: int, positions: np.ndarray) -> np.ndarray:
    """A random ``n`` of the positions, in their order, and the same ones on every run."""
    if len(positions) <= n:
        return positions
    return positions[np.sort(np.random.default_rng(0).choice(len(positions), n, replace=False))]


def in_turn(*positions: np.ndarray) -> np.ndarray:
    """One array after another, without repeats."""
    joined = np.concatenate(positions).astype(np.int64)
    return joined[np.sort(np.unique(joined, return_index=True)[1])]
