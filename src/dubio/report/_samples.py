"""What the figures are drawn from: rows of results, beside the measurements behind them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..features._encoder import Features
from ._text import shown


class Labelled(NamedTuple):
    """Training rows, which show what a known class looks like."""

    X: np.ndarray  # (n, p) encoded as the batch is
    labels: Any  # (n,) array or Series; None or null where blank


@dataclass(frozen=True, eq=False)
class Samples:
    """All the rows of a result or, for a streamed batch, a sample that includes the notable ones."""

    rows: pl.DataFrame  # the columns of rows.csv; source and id may be absent
    X: np.ndarray  # (len(rows), p)
    features: Features
    groups: np.ndarray | None = None  # (len(rows),) codes; a row's replicates are not its neighbours

    def having(self, *statuses: str) -> np.ndarray:
        """A mask of the rows with any of these statuses."""
        return self.rows["status"].cast(pl.String).is_in(statuses).to_numpy()

    def records(self, positions: np.ndarray | Sequence[int]) -> list[dict[str, Any]]:
        """These rows, each with the ``name`` that its owner knows it by."""
        records = self.rows[np.asarray(positions, dtype=np.int64)].to_dicts()
        return [{**record, "name": _name(record)} for record in records]


def _name(record: dict[str, Any]) -> str:
    return f"Row {record['row']}" if record.get("id") in (None, "") else shown(record["id"])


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
