"""Arrays, pandas frames and polars frames, read the same way: by column, as numbers or as text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.utils import check_array

from .._errors import InputError
from .._limits import MAX_COLUMNS
from .._wording import count, listing, quote


class Columns(NamedTuple):
    """A user's features. An array stays an array, so that a large one is never copied."""

    data: np.ndarray | pl.DataFrame
    names: tuple[str, ...]
    named: bool  # whether the user gave the names

    def renamed(self, names: tuple[str, ...]) -> "Columns":
        if isinstance(self.data, pl.DataFrame):
            return Columns(self.data.rename(dict(zip(self.names, names, strict=True))), names, True)
        return Columns(self.data, names, True)

    def series(self, position: int) -> pl.Series:
        if isinstance(self.data, pl.DataFrame):
            return self.data.to_series(position)
        return pl.Series(self.names[position], self.data[:, position], nan_to_null=True)

    def numbers(self, names: Sequence[str]) -> tuple[np.ndarray, list[str]]:
        """Those columns as a float matrix with NaN for gaps, and notes on cells that are not numbers."""
        if isinstance(self.data, np.ndarray):
            if tuple(names) == self.names:
                return self.data, []
            position = {name: index for index, name in enumerate(self.names)}
            return self.data[:, [position[name] for name in names]], []
        if not names:
            return np.empty((len(self.data), 0)), []
        columns = [self.data[name] for name in names]
        parsed = [as_numbers(column) for column in columns]
        notes = [_strays(*pair) for pair in zip(columns, parsed, strict=True) if pair[0].dtype == pl.String]
        matrix = pl.DataFrame(parsed).to_numpy(order="c")
        return matrix, [note for note in notes if note]


def as_columns(X: Any) -> Columns:
    """Check the shape of a user's features, whatever holds them."""
    if isinstance(X, pl.DataFrame):
        columns = Columns(X, tuple(X.columns), True)
    elif hasattr(X, "iloc") and X.ndim == 2:  # a pandas frame
        names = tuple(map(str, X.columns))
        if doubled := [name for name, times in Counter(names).items() if times > 1]:
            raise InputError(f"More than one column is named {listing(doubled)}. Rename or remove one.")
        series = [_from_pandas(str(name), column) for name, column in X.items()]
        columns = Columns(pl.DataFrame(series), names, True)
    else:
        array = check_array(X, dtype=[np.float64, np.float32], ensure_all_finite=False)
        columns = Columns(array, tuple(f"x{index}" for index in range(array.shape[1])), False)
    if 0 in columns.data.shape:
        raise InputError(f"The table has no {'rows' if columns.names else 'columns'} of features. Add some.")
    if len(columns.names) > MAX_COLUMNS:
        raise InputError(
            f"The table has {len(columns.names):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Check that each row is one sample, or reduce the features first."
        )
    return columns


def as_numbers(column: pl.Series) -> pl.Series:
    """The column as floats, null where a cell is not a number."""
    if column.dtype in (pl.Float32, pl.Float64):
        return column
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float64)
    return as_text(column).cast(pl.Float64, strict=False)


def as_text(column: pl.Series) -> pl.Series:
    """The column as trimmed text, null where blank. 2.0 reads "2", as it would in a column of integers."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String).str.strip_chars().replace("", None)


def _from_pandas(name: str, column: Any) -> pl.Series:
    """Convert through NumPy, since polars' own conversion needs pyarrow."""
    if column.dtype.kind in "iuf":
        dtype = np.float32 if column.dtype == np.float32 else np.float64
        return pl.Series(name, column.to_numpy(dtype=dtype, na_value=np.nan), nan_to_null=True)
    if column.dtype.kind in "mM":
        return pl.Series(name, [None] * len(column), pl.Date)  # dates are only ever left out
    cells = zip(column, column.notna(), strict=True)
    text = pl.Series(name, [str(cell) if present else None for cell, present in cells], pl.String)
    return text.cast(pl.Categorical) if column.dtype == "category" else text


def _strays(text: pl.Series, parsed: pl.Series) -> str | None:
    rows = (as_text(text).is_not_null() & parsed.is_null()).arg_true()
    if rows.is_empty():
        return None
    others = f", as were {count(len(rows) - 1, 'other cell')} there" if len(rows) > 1 else ""
    return (
        f"Row {rows[0] + 1:,} of the numeric column {quote(text.name)} holds {quote(text[rows[0]])}, "
        f"which is not a number. It was read as missing{others}."
    )
