"""What the text of a cell means: one at a time for a sheet's first rows, and in bulk for the rest."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ...features._cell_types import (
    CODE,
    ERRORS,
    PADDING,
    STORED,
    spelt_numbers,
)

BLOCK_CELLS = 2**20  # read in one go: a polars call costs as much as a thousand cells do

_TWOFOLD = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}(?:[eE]|$)"


class Parsed(NamedTuple):
    """What each cell of a column could be. Every field has one entry for each row."""

    point: np.ndarray  # its value if the decimal mark is a point, or NaN
    comma: np.ndarray  # its value if the decimal mark is a comma, or NaN
    word: np.ndarray  # it is neither a number nor missing
    limit: np.ndarray  # it is like <0.01, and its value is the limit
    percent: np.ndarray  # it ends in %, which its value leaves out
    price: np.ndarray
    whole: np.ndarray  # it is spelt as an integer
    code: np.ndarray  # as a number it would lose digits: leading zeros, or those past the 18th
    error: np.ndarray  # it is a spreadsheet's error

    @property
    def number(self) -> np.ndarray:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    def with_mark(self, mark: str | None) -> "Parsed":
        """Where the user has stated the decimal mark, a number with the other one is a word."""
        if mark is None:
            return self
        values = self.point if mark == "." else self.comma
        lost = self.number & np.isnan(values)
        return self._replace(point=values, comma=values, word=self.word | lost, limit=self.limit & ~lost)


def parse_cells(columns: Sequence[pl.Series]) -> Iterator[Parsed]:
    step = max(1, BLOCK_CELLS // len(columns[0])) if columns else 1
    for block in (columns[start : start + step] for start in range(0, len(columns), step)):
        yield from map(
            Parsed, *(field.reshape(len(block), -1) for field in _parse(pl.concat(block).fill_null("")))
        )


def _parse(cells: pl.Series) -> Parsed:
    """Plain numbers need only a cast, which leaves the slow patterns to the few other cells."""
    text = cells.str.strip_chars(PADDING)
    point = text.cast(pl.Float64, strict=False).to_numpy(writable=True)
    whole = text.cast(pl.Int64, strict=False).is_not_null().to_numpy()
    certain = whole | cells.str.ends_with(STORED).to_numpy()
    decimal = text.str.contains(".", literal=True) & ~text.str.contains(_TWOFOLD)
    odd = np.flatnonzero(~certain & ~(np.isfinite(point) & decimal.to_numpy()) & (text != "").to_numpy())
    fields = [point, np.where(certain, point, np.nan), *np.zeros((4, len(text)), dtype=bool)]
    for field, values in zip(fields, spelt_numbers(text.gather(odd)), strict=True):
        field[odd] = values.to_numpy()
    error = np.zeros(len(text), bool)
    error[odd] = text.gather(odd).str.to_lowercase().is_in(ERRORS).to_numpy()
    return Parsed._make([*fields, whole, text.str.contains(CODE).to_numpy(), error])
