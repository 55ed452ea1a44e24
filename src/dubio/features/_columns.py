"""Arrays, pandas frames and polars frames, read the same way: by column, as numbers or as text."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.utils import check_array

from .._errors import InputError
from .._limits import MAX_COLUMNS
from .._wording import count, listing, quote
from ._odd_numbers import code_notes, within_range


class Columns(NamedTuple):
    """A user's features. An array stays an array, so that a large one is never copied."""

    data: np.ndarray | pl.DataFrame
    names: tuple[str, ...]
    named: bool  # whether the user gave the names
    only_texts: bool = False  # a plain list of strings

    def renamed(self, names: tuple[str, ...]) -> "Columns":
        if isinstance(self.data, pl.DataFrame):
            return Columns(self.data.rename(dict(zip(self.names, names, strict=True))), names, True)
        return Columns(self.data, names, True)

    def series(self, position: int) -> pl.Series:
        if isinstance(self.data, pl.DataFrame):
            return self.data.to_series(position)
        return pl.Series(self.names[position], self.data[:, position], nan_to_null=True)

    def numbers(self, names: Sequence[str]) -> tuple[np.ndarray, list[str]]:
        """Those columns as a float matrix with NaN for gaps, and notes on cells that are no measurements."""
        matrix, strays = self._parsed(names)
        matrix, extremes = within_range(matrix, names)
        return matrix, [*strays, *extremes, *code_notes(matrix, names)]

    def _parsed(self, names: Sequence[str]) -> tuple[np.ndarray, list[str]]:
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
    if isinstance(X, pl.LazyFrame):
        X = X.collect()
    if isinstance(X, pl.DataFrame):
        X = spread_vectors(X)
        columns = Columns(X, tuple(X.columns), True)
    elif hasattr(X, "iloc") and X.ndim == 2:  # a pandas frame
        names = tuple(map(str, X.columns))
        if doubled := [name for name, times in Counter(names).items() if times > 1]:
            raise InputError(f"More than one column is named {listing(doubled)}. Rename or remove one.")
        series = [_from_pandas(str(name), column) for name, column in X.items()]
        frame = spread_vectors(pl.DataFrame(series))
        columns = Columns(frame, tuple(frame.columns), True)
    elif (texts := _as_texts(X)) is not None:
        columns = Columns(texts.to_frame(), (texts.name,), True, only_texts=True)
    else:
        if np.ma.is_masked(X):
            X = X.astype(X.dtype if X.dtype.kind == "f" else np.float64).filled(np.nan)
        array = check_array(X, dtype=[np.float64, np.float32], ensure_all_finite=False)
        columns = Columns(array, tuple(f"x{index}" for index in range(array.shape[1])), False)
    if 0 in columns.data.shape:
        raise InputError(f"The table has no {'rows' if columns.names else 'columns'} of features. Add some.")
    _check_width(len(columns.names))
    return columns


def _as_texts(X: Any) -> pl.Series | None:
    """X as a column, if it is a sequence of strings, some of which may be missing."""
    if isinstance(X, str):
        raise InputError("X is one string. Give a table, or a list of texts.")
    if not (isinstance(X, list | tuple | pl.Series) or getattr(X, "ndim", None) == 1):
        return None
    if np.ma.isMaskedArray(X):
        X = X.tolist()
    if not any(isinstance(cell, str) for cell in X):
        return None
    absent = X.isna() if hasattr(X, "isna") else (cell is None or cell != cell for cell in X)
    cells = [None if blank else str(cell) for cell, blank in zip(X, absent, strict=True)]
    return pl.Series(str(getattr(X, "name", None) or "text"), cells, pl.String)


def row_ids(X: Any) -> pl.Series | None:
    """A pandas frame's index as a column named id, unless it merely counts the rows from 0."""
    if not hasattr(X, "iloc"):
        return None
    index = X.index
    if index.dtype.kind in "iu" and not index.hasnans:
        numbers = index.to_numpy(dtype=np.int64)
        return None if np.array_equal(numbers, np.arange(len(index))) else pl.Series("id", numbers)
    return pl.Series("id", [joined(name) if isinstance(name, tuple) else str(name) for name in index])


def joined(parts: tuple[object, ...]) -> str:
    """The name of an entry of a MultiIndex."""
    return " / ".join(str(part).replace("/", "//") for part in parts)


def name_words(name: str) -> list[str]:
    """The words of a column name, however it is cased: "patientID" gives patient, id."""
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+|#", name)]


def spread_vectors(frame: pl.DataFrame) -> pl.DataFrame:
    """Give each element of a column of vectors its own column: name_1, name_2 and so on."""
    if not any(dtype.is_nested() for dtype in frame.dtypes):
        return frame
    columns = [part for column in frame for part in _elements(column)]
    if len({column.name for column in columns}) < len(columns):
        raise InputError("A column has the name that an element of a vector column needs. Rename it.")
    return pl.DataFrame(columns)


def _elements(column: pl.Series) -> list[pl.Series]:
    if isinstance(column.dtype, pl.Array):
        column = column.arr.to_list()
    if not isinstance(column.dtype, pl.List) or not column.dtype.inner.is_numeric():
        return [column]
    lengths = column.list.len().drop_nulls().unique()
    if len(lengths) > 1:
        raise InputError(
            f"Column {quote(column.name)} holds vectors of {count(len(lengths), 'length')}. "
            "Give every row the same number of values, or remove the column."
        )
    width = lengths[0] if len(lengths) else 0
    _check_width(width)
    return [column.list.get(j).alias(f"{column.name}_{j + 1}") for j in range(width)] or [column]


def _check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Check that each row is one sample, or reduce the features first."
        )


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
    cells = list(zip(column, column.notna(), strict=True))
    if column.notna().any() and all(_is_vector(cell) for cell, present in cells if present):
        vectors = [
            np.asarray(cell, dtype=np.float64).tolist() if present else None for cell, present in cells
        ]
        return pl.Series(name, vectors, pl.List(pl.Float64))
    text = pl.Series(name, [str(cell) if present else None for cell, present in cells], pl.String)
    return text.cast(pl.Categorical) if column.dtype == "category" else text


def _is_vector(cell: object) -> bool:
    if isinstance(cell, np.ndarray):
        return cell.ndim == 1 and cell.dtype.kind in "iuf"
    return isinstance(cell, list | tuple) and all(
        isinstance(value, int | float | np.number) for value in cell
    )


def _strays(text: pl.Series, parsed: pl.Series) -> str | None:
    rows = (as_text(text).is_not_null() & parsed.is_null()).arg_true()
    if rows.is_empty():
        return None
    others = f", as were {count(len(rows) - 1, 'other cell')} there" if len(rows) > 1 else ""
    return (
        f"Row {rows[0] + 1:,} of the numeric column {quote(text.name)} holds {quote(text[rows[0]])}, "
        f"which is not a number. It was read as missing{others}."
    )
