"""The user's own codes for a missing value, such as -999 or n.d."""

from collections.abc import Sequence

import polars as pl

from ..._wording import count, listing
from .._source import text_positions
from ._cells import PADDING


def blank_codes(frame: pl.DataFrame, codes: Sequence[str]) -> tuple[pl.DataFrame, list[str]]:
    """Blank the cells that hold a code. Each is CODE, for every column, or COLUMN=CODE."""
    if not codes:
        return frame, []
    by_column: list[list[str]] = [[] for _ in range(frame.width)]
    for entry in codes:
        name, code = split_code(entry)
        for j in range(frame.width) if name is None else text_positions(frame.columns, [name], labels=False):
            by_column[j].append(code)
    columns, hits = frame.get_columns(), {}
    for j, column in enumerate(columns):
        if by_column[j] and (coded := _holds(column, pl.Series(by_column[j]))).any():
            columns[j], hits[column.name] = column.clone().scatter(coded.arg_true(), None), int(coded.sum())
    note = f"Read as missing, as asked: {count(sum(hits.values()), 'cell')} in {listing(hits)}."
    return pl.DataFrame(columns), [note] if hits else []


def split_code(entry: str) -> tuple[str | None, str]:
    """The column, if one is named, and the code."""
    name, _, code = entry.rpartition("=")
    return (name, code) if name.strip("<> ") else (None, entry)


def _holds(column: pl.Series, codes: pl.Series) -> pl.Series:
    """A word matches in any case, and a number in any spelling: -999 is also -999,0."""
    numbers = _numbers(codes).drop_nulls()
    if column.dtype.is_numeric():
        dtype = column.dtype if column.dtype.is_float() else pl.Float64
        return column.cast(dtype).is_in(numbers.cast(dtype).implode()).fill_null(False)
    if column.dtype != pl.String:
        return pl.Series([False])
    return (_key(column).is_in(_key(codes).implode()) | _numbers(column).is_in(numbers.implode())).fill_null(
        False
    )


def _key(text: pl.Series) -> pl.Series:
    return text.str.strip_chars(PADDING).str.to_lowercase()


def _numbers(text: pl.Series) -> pl.Series:
    return _key(text).str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
