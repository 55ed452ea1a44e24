"""A column of categories, as one 0/1 indicator for each."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import polars as pl
from scipy.stats.contingency import association, chi2_contingency, crosstab

from ..._wording import listing, quote
from ...stats._batch import Encoded
from .._columns import Columns, as_text, by_frequency
from ._block import Cells, Request, Tally

MOST_LEVELS = 50  # rarer values get no indicator of their own
FALSE_ASSOCIATION_RATE = 0.001  # how often a column that is unrelated to the labels is called informative
LEAST_ASSOCIATION = 0.3  # Cramér's V. In a long table, far less is significant.
TRUTH_VALUES = {"true": "1", "yes": "1", "false": "0", "no": "0"}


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
        informative = y is None or _associated(_codes(cells, levels), y)
        block = cls(name, levels, None if informative else commonest[0])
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
        missing = np.repeat(absent[:, None], X.shape[1], axis=1) if absent.any() else None
        unseen = cells.filter(is_unseen).unique()
        return Encoded(X, missing, (Tally(_unseen, self.column, values=unseen),) if len(unseen) else ())

    def is_sound(self) -> bool:
        return 0 < len(self.levels) == len(set(self.levels)) and self.stand_in in (None, *self.levels)


def _cells(columns: Columns, name: str) -> pl.Series:
    return as_text(columns[name]).str.to_lowercase()


def _codes(cells: pl.Series, levels: tuple[str, ...]) -> np.ndarray:
    """Positions in ``levels``, or -1. Another export may spell a level otherwise: true as 1, or 007 as 7."""
    codes = cells.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int64)
    if codes.null_count() > cells.null_count():
        positions = {key: code for code, key in enumerate(_plainly(pl.Series(levels)))}
        codes = codes.fill_null(_plainly(cells).replace_strict(positions, default=None))
    return codes.fill_null(-1).to_numpy()


def _plainly(cells: pl.Series) -> pl.Series:
    return cells.replace(TRUTH_VALUES).str.replace(r"^0*(\d+)(\.0+)?$", "$1")


def _associated(codes: np.ndarray, y: np.ndarray) -> bool:
    """By Pearson's chi-squared test of independence, and the size of the effect."""
    both = (codes >= 0) & (y >= 0)
    table = crosstab(codes[both], y[both]).count
    if min(table.shape) < 2:
        return False
    is_significant = chi2_contingency(table, correction=False).pvalue < FALSE_ASSOCIATION_RATE
    return bool(is_significant and association(table) >= LEAST_ASSOCIATION)


def _unseen(cells: Cells) -> str:
    return f"In {quote(cells.subject)}, rare or unseen values were read as blank: {listing(cells.values)}."
