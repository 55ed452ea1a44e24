"""A column of categories, as one 0/1 indicator for each."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy.special import chdtrc

from ..._wording import listing, quote
from .._columns import Columns, as_text
from .._notes import Cells, Tally
from .._request import Request
from ._block import Encoded

MOST_LEVELS = 50  # rarer values get no indicator of their own
FALSE_ASSOCIATION_RATE = 0.001  # how often a column that is unrelated to the labels is called informative


@dataclass(frozen=True, eq=False)
class Category:
    column: str
    levels: tuple[str, ...]  # in lower case
    informative: bool = True  # whether it is associated with the training labels
    kind: Literal["category"] = "category"

    @classmethod
    def learn(cls, columns: Columns, name: str, y: np.ndarray | None) -> "Category":
        """``y`` has the rows' classes, with -1 for a blank, if the target is a class."""
        cells = _cells(columns, name)
        counts = cells.drop_nulls().rename("level").value_counts()
        commonest = counts.sort("count", "level", descending=[True, False]).head(MOST_LEVELS)
        levels = tuple(sorted(commonest["level"]))
        return cls(name, levels, y is None or _associated(_codes(cells, levels), y))

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.column} = {level}" for level in self.levels)

    def encode(self, columns: Columns, run: Request) -> Encoded:
        """A blank or unseen value switches no indicator on.

        An unseen value can mark a new class only in a column that tells the known ones apart. In any
        other, such as the operator's name, it is missing.
        """
        cells = _cells(columns, self.column)
        codes, blank = _codes(cells, self.levels), cells.is_null().to_numpy()
        X, absent = codes[:, None] == np.arange(len(self.levels)), blank if self.informative else codes < 0
        unseen = cells.filter((codes < 0) & ~blank).unique()
        notes = (Tally(_unseen, self.column, values=unseen),) if len(unseen) else ()
        return Encoded(X, notes, np.repeat(absent[:, None], X.shape[1], axis=1) if absent.any() else None)


def _cells(columns: Columns, name: str) -> pl.Series:
    return as_text(columns.series(columns.names.index(name))).str.to_lowercase()


def _codes(cells: pl.Series, levels: tuple[str, ...]) -> np.ndarray:
    """Positions in ``levels``, or -1."""
    return cells.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()


def _associated(codes: np.ndarray, y: np.ndarray) -> bool:
    """By Pearson's chi-squared test of independence."""
    both = (codes >= 0) & (y >= 0)
    table = np.zeros((codes.max() + 1, y.max() + 1))
    np.add.at(table, (codes[both], y[both]), 1)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return False
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    degrees = (table.shape[0] - 1) * (table.shape[1] - 1)
    return bool(chdtrc(degrees, np.sum((table - expected) ** 2 / expected)) < FALSE_ASSOCIATION_RATE)


def _unseen(cells: Cells) -> str:
    return f"In {quote(cells.subject)}, rare or unseen values were read as blank: {listing(cells.values)}."
