"""A column of categories, as one 0/1 indicator for each."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import polars as pl
from scipy.special import chdtrc

from ..._wording import listing, quote
from ...stats._batch import Encoded
from .._columns import Columns, as_text, by_frequency
from .._notes import Cells, Tally
from .._request import Request

MOST_LEVELS = 50  # rarer values get no indicator of their own
FALSE_ASSOCIATION_RATE = 0.001  # how often a column that is unrelated to the labels is called informative
LEAST_ASSOCIATION = 0.3  # Cramér's V. In a long table, far less is significant.


@dataclass(frozen=True, eq=False)
class Category:
    column: str
    levels: tuple[str, ...]  # in lower case
    stand_in: str | None = None  # the commonest level, if the column says little of the labels
    kind: Literal["category"] = "category"

    @classmethod
    def learn(
        cls, columns: Columns, names: tuple[str, ...], y: np.ndarray | None, request: Request
    ) -> tuple[Self, Encoded]:
        (name,) = names
        cells = _cells(columns, name)
        commonest = by_frequency(cells).head(MOST_LEVELS)
        levels = tuple(sorted(commonest))
        block = cls(
            name, levels, None if y is None or _associated(_codes(cells, levels), y) else commonest[0]
        )
        return block, block.encode(columns, request)

    @property
    def informative(self) -> bool:
        return self.stand_in is None

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.column} = {level}" for level in self.levels)

    def encode(self, columns: Columns, run: Request) -> Encoded:
        """A blank switches no indicator on, and nor does an unseen value in an informative column.

        There it may mark a new class. In any other column, such as the operator's name, it is missing, and
        is filled with the commonest level so that its row looks like any other.
        """
        cells = _cells(columns, self.column)
        codes, absent = _codes(cells, self.levels), cells.is_null().to_numpy()
        is_unseen = (codes < 0) & ~absent
        if self.stand_in is not None:
            codes, absent = np.where(is_unseen, self.levels.index(self.stand_in), codes), codes < 0
        X = codes[:, None] == np.arange(len(self.levels))
        notes = (
            (Tally(_unseen, self.column, values=cells.filter(is_unseen).unique()),) if is_unseen.any() else ()
        )
        return Encoded(X, np.repeat(absent[:, None], X.shape[1], axis=1) if absent.any() else None, notes)

    def is_sound(self) -> bool:
        return 0 < len(self.levels) == len(set(self.levels)) and self.stand_in in (None, *self.levels)


def _cells(columns: Columns, name: str) -> pl.Series:
    return as_text(columns.series(columns.names.index(name))).str.to_lowercase()


def _codes(cells: pl.Series, levels: tuple[str, ...]) -> np.ndarray:
    """Positions in ``levels``, or -1."""
    return cells.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()


def _associated(codes: np.ndarray, y: np.ndarray) -> bool:
    """By Pearson's chi-squared test of independence, and the size of the effect."""
    both = (codes >= 0) & (y >= 0)
    table = np.zeros((codes.max() + 1, y.max() + 1))
    np.add.at(table, (codes[both], y[both]), 1)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return False
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    degrees = (table.shape[0] - 1) * (table.shape[1] - 1)
    statistic = np.sum((table - expected) ** 2 / expected)
    size = np.sqrt(statistic / table.sum() / (min(table.shape) - 1))
    return bool(chdtrc(degrees, statistic) < FALSE_ASSOCIATION_RATE and size >= LEAST_ASSOCIATION)


def _unseen(cells: Cells) -> str:
    return f"In {quote(cells.subject)}, rare or unseen values were read as blank: {listing(cells.values)}."
