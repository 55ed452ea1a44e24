"""Arrays, pandas frames and polars frames, read the same way: by column, as numbers or as text."""

import re
from collections import Counter
from collections.abc import Collection, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

from .._errors import InputError
from .._limits import MAX_COLUMNS, most_bytes, size_limit
from .._wording import count, listing, quote
from ._cell_types import CURRENCY, prices
from ._pixels import SUFFIXES


@dataclass(frozen=True, eq=False)
class Columns:
    """A user's features. An array stays an array, so that a large one is never copied."""

    data: np.ndarray | pl.DataFrame
    names: tuple[str, ...]
    named: bool = True  # whether the user gave the names
    only_texts: bool = False  # a plain list of strings

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, name: str) -> pl.Series:
        if isinstance(self.data, pl.DataFrame):
            return self.data[name]
        return pl.Series(name, self.data[:, self._positions[name]], nan_to_null=True)

    def select(self, names: Sequence[str]) -> np.ndarray | pl.DataFrame:
        if tuple(names) == self.names:
            return self.data
        return self.data[:, [self._positions[name] for name in names]] if names else np.empty((len(self), 0))

    def take(self, rows: np.ndarray) -> "Columns":
        return self if np.array_equal(rows, np.arange(len(self))) else replace(self, data=self.data[rows])

    def renamed(self, names: tuple[str, ...]) -> "Columns":
        if isinstance(self.data, pl.DataFrame) and names != self.names:
            return Columns(self.data.rename(dict(zip(self.names, names, strict=True))), names)
        return Columns(self.data, names)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}


def as_columns(X: Any) -> Columns:
    """Check the shape of a user's features, whatever holds them."""
    if isinstance(X, Columns):
        return X
    if isinstance(X, str):
        raise InputError("X is one string. Give a table, or a list of texts.")
    is_flat = isinstance(X, list | tuple | pl.Series) or getattr(X, "ndim", None) == 1
    if is_flat and any(isinstance(cell, str | PurePath) for cell in X):
        texts = as_text(as_series(X, len(X), "texts"))
        name = texts.name or ("image" if names_pictures(texts) else "text")
        return Columns(texts.to_frame(name), (name,), only_texts=True)
    if isinstance(X, pl.DataFrame | pl.LazyFrame) or (hasattr(X, "iloc") and X.ndim == 2):
        frame = spread_vectors(as_frame(X))
        columns = Columns(frame, tuple(frame.columns))
    else:
        array = _as_array(X)
        columns = Columns(array, tuple(f"x{j}" for j in range(array.shape[1])), named=False)
    if 0 in columns.data.shape:
        raise InputError(f"The table has no {'rows' if columns.names else 'columns'} of features. Add some.")
    _check_width(len(columns.names))
    return columns


def _as_array(X: Any) -> np.ndarray:
    if sparse.issparse(X):
        if 8 * np.prod(X.shape, dtype=float) > most_bytes():
            raise InputError(
                f"As a dense matrix X is past {size_limit()}. Reduce its columns, as TruncatedSVD does."
            )
        X = X.toarray()
    elif np.ma.is_masked(X):
        X = X.astype(X.dtype if X.dtype.kind == "f" else np.float64).filled(np.nan)
    return check_array(X, dtype=[np.float64, np.float32], ensure_all_finite=False)


def as_frame(X: Any) -> pl.DataFrame:
    """A pandas or polars frame as a polars one, without pandas' index."""
    if isinstance(X, pl.LazyFrame):
        return X.collect()
    if isinstance(X, pl.DataFrame):
        return X
    if doubled := [name for name, times in Counter(map(str, X.columns)).items() if times > 1]:
        raise InputError(f"More than one column is named {listing(doubled)}. Rename or remove one.")
    return pl.DataFrame([_from_pandas(str(name), column) for name, column in X.items()])


def as_series(column: Any, n_rows: int, what: str) -> pl.Series:
    """A column that comes beside a table, whatever holds it."""
    cells = unwrap(column)
    if isinstance(cells, list):
        cells = from_cells(str(getattr(column, "name", None) or ""), cells)
    check_length(cells, n_rows, what)
    return cells


def unwrap(column: Any) -> pl.Series | list[Any]:
    """A column that has a type, as polars holds it. One of Python's objects is a list, with None for gaps."""
    if column is None:
        raise InputError("Training requires y to be passed, but the target y is None.")
    if isinstance(column, pl.Series):
        return column
    if hasattr(column, "isna") and column.ndim == 1:
        if column.dtype == "category" and column.dtype.categories.dtype.kind == "i":
            column = column.astype("Int64")
        if column.dtype.kind in "biufmM" and not hasattr(column.dtype, "tz"):
            return _from_pandas(str(getattr(column, "name", None) or ""), column)
    elif not isinstance(column, list | tuple):
        column = column_or_1d(np.asarray(column.tolist() if np.ma.is_masked(column) else column), warn=True)
        with suppress(ValueError):  # dates in a unit that polars lacks
            if column.dtype.kind in "biufmMU":
                return pl.Series(column)
    return [_plain(cell) for cell in column]


def _plain(cell: Any) -> Any:
    """None for NaN, NaT and pandas' NA, whose comparisons have no truth value, and text for bytes."""
    if isinstance(cell, Sized):
        return _spelt(cell) if isinstance(cell, bytes) else cell
    same = cell == cell
    return cell if isinstance(same, bool | np.bool_) and same else None


def check_length(column: Sized, n_rows: int, what: str) -> None:
    if len(column) != n_rows:
        raise InputError(
            f"There are {count(n_rows, 'row')} of data but {len(column):,} {what}. Give one for each row."
        )


def _from_pandas(name: str, column: Any) -> pl.Series:
    """Convert through NumPy, since polars' own conversion needs pyarrow."""
    kind, absent = column.dtype.kind, np.asarray(column.isna())
    if kind == "f":
        dtype = np.float32 if column.dtype == np.float32 else np.float64
        return pl.Series(name, column.to_numpy(dtype=dtype, na_value=np.nan), nan_to_null=True)
    if kind in "iub":
        values = column.to_numpy(dtype="?" if kind == "b" else f"{kind}8", na_value=0)
        return pl.Series(name, values).scatter(np.flatnonzero(absent), None)
    if kind in "mM":
        return pl.Series(name, column.to_numpy(dtype=f"{kind}8[us]"))
    cells = [None if blank else cell for cell, blank in zip(column, absent, strict=True)]
    if column.dtype == "category":
        return pl.Series(name, [cell if cell is None else str(cell) for cell in cells], pl.Categorical)
    return from_cells(name, cells)


def from_cells(name: str, cells: list[Any]) -> pl.Series:
    """Python's values, with None for a gap, as a column of truth values, numbers, lists or else text."""

    def all_are(*kinds: type) -> bool:
        return bool(types) and all(issubclass(kind, kinds) for kind in types)

    types = set(map(type, cells)) - {type(None)}
    if all_are(list, tuple, set, frozenset, np.ndarray):
        cells = [cell.ravel().tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
        inner = from_cells(name, [value for cell in cells for value in cell or ()])
        sizes = pl.Series([None if cell is None else len(cell) for cell in cells], dtype=pl.Int64)
        rows = pl.int_ranges(sizes.cum_sum() - sizes, sizes.cum_sum())
        return pl.select(pl.lit(inner).implode().list.gather(rows).alias(name)).to_series()
    if all_are(bool, np.bool_):
        return pl.Series(name, [cell if cell is None else bool(cell) for cell in cells])
    if all_are(int, np.integer) and all(abs(cell or 0) < 2**63 for cell in cells):
        return pl.Series(name, cells, pl.Int64, strict=False)
    if all_are(Real) and any(issubclass(kind, float | np.floating) for kind in types):
        return pl.Series(name, np.array(cells, dtype=np.float64), nan_to_null=True)
    return pl.Series(name, [cell if cell is None else str(cell) for cell in cells], pl.String)


def names_pictures(column: pl.Series) -> bool:
    names = column.drop_nulls().head(100).to_list()
    return bool(names) and all(name.lower().endswith(SUFFIXES) for name in names)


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


def spread_vectors(frame: pl.DataFrame, but: Collection[str] = ()) -> pl.DataFrame:
    """Give each element of a column of vectors its own column: name_1, name_2 and so on."""
    if not any(dtype.is_nested() for dtype in frame.dtypes):
        return frame
    columns = [part for column in frame for part in ([column] if column.name in but else _elements(column))]
    if len({column.name for column in columns}) < len(columns):
        raise InputError("A column has the name that an element of a vector column needs. Rename it.")
    return pl.DataFrame(columns)


def _elements(column: pl.Series) -> list[pl.Series]:
    dtype = column.dtype
    if not isinstance(dtype, pl.List | pl.Array) or not dtype.inner.is_numeric():
        return [column]
    lists = column.cast(pl.List(dtype.inner)).list
    lengths = [dtype.size] if isinstance(dtype, pl.Array) else lists.len().drop_nulls().unique().to_list()
    if len(lengths) > 1 and dtype.inner.is_integer():  # such as a text's tokens, which are no measurements
        return [column]
    if len(lengths) > 1:
        raise InputError(
            f"Column {quote(column.name)} holds vectors of {count(len(lengths), 'length')}. "
            "Give every row the same number of values, or leave the column out (--ignore)."
        )
    _check_width(width := sum(lengths))
    return [lists.get(j).alias(f"{column.name}_{j + 1}") for j in range(width)] or [column]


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
    text = as_text(column)
    numbers = text.cast(pl.Float64, strict=False)
    return numbers.fill_null(prices(text)) if text.str.contains(CURRENCY).any() else numbers


def as_text(column: pl.Series) -> pl.Series:
    """The column as trimmed text, null where blank. 2.0 reads "2", as it would in a column of integers."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if is_opaque(column) or column.dtype == pl.Duration:
        column = pl.Series(column.name, map(_spelt, column.to_list()), pl.String)
    return column.cast(pl.String).str.strip_chars().replace("", None)


def is_opaque(column: pl.Series) -> bool:
    """Whether its cells are neither numbers, text nor times."""
    return column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary)


def by_frequency(text: pl.Series) -> pl.Series:
    """The different values, the commonest first."""
    counts = text.drop_nulls().rename("value").value_counts()
    return counts.sort("count", "value", descending=[True, False])["value"]


def _spelt(cell: object) -> str:
    if isinstance(cell, list):
        return ";".join(map(_spelt, cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return "" if cell is None else str(cell)
