"""What the text of a cell means: one at a time for a sheet's first rows, and in bulk for the rest."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ..._wording import count, listing
from ...features._cell_types import (
    CODE,
    CURRENCY,
    ERRORS,
    MISSING_NUMBER,
    SPACED,
    WITH_COMMA,
    WITH_POINT,
    spelt_numbers,
)
from .._overrides import split_code
from .._source import text_positions

STORED = (
    "\ufdd0"  # a noncharacter. It ends a cell that a workbook holds as a number, so that 1.234 is certain.
)
PADDING = " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff" + STORED
BLOCK_CELLS = 2**20  # read in one go: a polars call costs as much as a thousand cells do

_TWOFOLD = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}(?:[eE]|$)"
_POINT, _COMMA, _CURRENCY = map(re.compile, (WITH_POINT, WITH_COMMA, CURRENCY))
_NUMBER = re.compile(f"{WITH_POINT}|{WITH_COMMA}|{SPACED}")
_PLAIN_SPELLING = str.maketrans("−\xa0\u202f０１２３４５６７８９．，－＋", "-  0123456789.,-+")


def is_number(cell: str) -> bool:
    """Whether a stripped cell is a number in any spelling."""
    if len(cell) > 400 or _NUMBER.match(cell):  # no float is longer
        return len(cell) <= 400
    return bool(
        _NUMBER.match(_CURRENCY.sub("", cell.translate(_PLAIN_SPELLING), 1).lstrip("<>").rstrip("% "))
    )


def is_word(cell: str) -> bool:
    """Whether a stripped cell is neither a number nor a way to say that one is missing."""
    return not is_number(cell) and cell.lower() not in MISSING_NUMBER


def rough_value(cell: str) -> float | None:
    """The value of a plain number with either decimal mark."""
    try:
        return float(cell.replace(",", ".")) if is_number(cell) else None
    except ValueError:
        return None


def proven_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of cells that are all plain numbers, if one of them proves it: 1.234 does not."""
    marks = set()
    for cell in cells:
        point, comma = _POINT.match(cell), _COMMA.match(cell)
        if bool(point) != bool(comma):
            marks.add("." if point else ",")
        elif not point and cell not in ("", "NA"):
            return None
    return marks.pop() if len(marks) == 1 else None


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


def blank_codes(frame: pl.DataFrame, codes: Sequence[str]) -> tuple[pl.DataFrame, list[str]]:
    """Blank the cells that hold the user's codes for a missing value: CODE, or COLUMN=CODE."""
    columns, hits = frame.get_columns(), dict[str, int]()
    for name, code in map(split_code, codes):
        for j in range(frame.width) if name is None else text_positions(frame.columns, [name], labels=False):
            if len(rows := _holds(columns[j], code).arg_true()):
                columns[j] = columns[j].clone().scatter(rows, None)
                hits[columns[j].name] = hits.get(columns[j].name, 0) + len(rows)
    note = f"Read as missing, as asked: {count(sum(hits.values()), 'cell')} in {listing(hits)}."
    return (pl.DataFrame(columns), [note]) if hits else (frame, [])


def _holds(column: pl.Series, code: str) -> pl.Series:
    """A word matches in any case, and a number in any spelling: -999 is also -999,0."""
    code = code.strip(PADDING).lower()
    if (number := rough_value(code.replace("−", "-"))) is None:
        number = np.inf if code == "inf" else None
    if column.dtype.is_numeric() and number is not None:
        return (column if column.dtype.is_float() else column.cast(pl.Float64)) == number
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return pl.Series([False])
    text = column.cast(pl.String).str.strip_chars(PADDING).str.to_lowercase()
    if number is None:
        return text == code
    return text.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False) == number
