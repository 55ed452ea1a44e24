"""What the text of a cell means: one at a time for a sheet's first rows, and in bulk for the rest."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ...features._cell_types import CODE, MISSING_NUMBER

PADDING = " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff"

BLOCK_CELLS = 2**20  # read in one go: a polars call costs as much as a thousand cells do

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_WITH_POINT = rf"^[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+)(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}$"
_WITH_COMMA = rf"^[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:\.[0-9]{{3}})+)(?:,[0-9]+)?|,[0-9]+){_EXPONENT}$"
_SPACED = r"^[-+]?[1-9][0-9]{0,2}(?:[ '’][0-9]{3})+(?:[.,][0-9]+)?$"
_LIMIT = r"^[<>≤≥]=? *"
_TWOFOLD = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}(?:[eE]|$)"
_POINT, _COMMA = re.compile(_WITH_POINT), re.compile(_WITH_COMMA)
_NUMBER = re.compile(f"{_WITH_POINT}|{_WITH_COMMA}|{_SPACED}")
_PLAIN_SPELLING = str.maketrans({"−": "-", "\xa0": " ", "\u202f": " "})


def is_number(cell: str) -> bool:
    """Whether a stripped cell is a number in any spelling."""
    return _NUMBER.match(cell.translate(_PLAIN_SPELLING).lstrip("<>").rstrip("% ")) is not None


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


class Reading(NamedTuple):
    """What each cell of a column could be. Every field has one entry for each row."""

    point: np.ndarray  # its value if the decimal mark is a point, or NaN
    comma: np.ndarray  # its value if the decimal mark is a comma, or NaN
    whole: np.ndarray  # it is spelled as an integer
    code: np.ndarray  # as a number it would lose digits: leading zeros, or those past the 18th
    word: np.ndarray  # it is neither a number nor missing
    limit: np.ndarray  # it is like <0.01, and its value is the limit
    percent: np.ndarray  # it ends in %, which its value leaves out


def read_cells(columns: Sequence[pl.Series], stored: Sequence[pl.Series] | None) -> Iterator[Reading]:
    """Read columns of text. ``stored`` has the cells that a workbook holds as numbers, null elsewhere."""
    step = max(1, BLOCK_CELLS // len(columns[0])) if columns else 1
    for start in range(0, len(columns), step):
        block = columns[start : start + step]
        reading = _read(pl.concat(block).str.strip_chars(PADDING))
        if stored is not None:
            numbers = pl.concat(stored[start : start + step]).to_numpy()
            for values in (reading.point, reading.comma):
                np.copyto(values, numbers, where=~np.isnan(numbers))
        yield from map(Reading, *(field.reshape(len(block), -1) for field in reading))


def _read(text: pl.Series) -> Reading:
    """Plain numbers need only a cast, which leaves the slow patterns to the few other cells."""
    point = text.cast(pl.Float64, strict=False).to_numpy(writable=True)
    whole = _mask(text.cast(pl.Int64, strict=False).is_not_null())
    decimal = np.isfinite(point) & _mask(text.str.contains(".", literal=True) & ~text.str.contains(_TWOFOLD))
    comma = np.where(whole, point, np.nan)
    word, limit, percent = np.zeros((3, len(text)), dtype=bool)
    odd = np.flatnonzero(~whole & ~decimal & _mask(text != ""))
    for field, values in zip((point, comma, word, limit, percent), _read_odd(text.gather(odd)), strict=True):
        field[odd] = values.to_numpy()
    return Reading(point, comma, whole, _mask(text.str.contains(CODE)), word, limit, percent)


def _read_odd(text: pl.Series) -> pl.DataFrame:
    cell, bare = pl.col("cell"), pl.col("bare")

    def value(pattern: str, digits: pl.Expr) -> pl.Expr:
        number = pl.when(bare.str.contains(pattern)).then(digits).cast(pl.Float64, strict=False)
        return pl.when(number.is_finite()).then(number)

    found = pl.col("point").is_not_null() | pl.col("comma").is_not_null()
    return (
        text.to_frame("cell")
        .with_columns(cell.str.normalize("NFKC").str.replace("−", "-", literal=True))
        .with_columns(bare=cell.str.replace(_LIMIT, "").str.strip_chars_end("% "))
        .with_columns(
            bare=pl.when(bare.str.contains(_SPACED)).then(bare.str.replace_all("[ '’]", "")).otherwise(bare)
        )
        .with_columns(
            point=value(_WITH_POINT, bare.str.replace_all(",", "", literal=True)),
            comma=value(
                _WITH_COMMA, bare.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
            ),
        )
        .select(
            "point",
            "comma",
            word=~found & ~cell.str.to_lowercase().is_in(MISSING_NUMBER),
            limit=found & cell.str.contains(_LIMIT),
            percent=found & cell.str.ends_with("%"),
        )
    )


def _mask(condition: pl.Series) -> np.ndarray:
    return condition.fill_null(False).to_numpy()
