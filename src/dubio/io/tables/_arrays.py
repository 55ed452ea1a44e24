"""Files that carry their own types: Parquet and NumPy."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import quote
from ...features._columns import as_text, spread_vectors
from .._parquet_folder import partitions
from .._source import Table, TextColumns, check_unpacked, check_width, signature, text_positions
from ._column_types import finite, first_few

PARQUET_SIGNATURE, NUMPY_SIGNATURE = b"PAR1", b"\x93NUM"
SAMPLE_ROWS = 100  # from which the size of a Parquet table is estimated


def is_parquet(path: Path) -> bool:
    return signature(path) == PARQUET_SIGNATURE or path.suffix.lower() == ".parquet"


def read_parquet(paths: Sequence[Path], text_columns: TextColumns, folder: Path | None = None) -> Table:
    """The rows of Parquet files, in order."""
    with parquet_faults():
        rows = pl.concat(
            (scan(path, partitions(path, folder) if folder else {}) for path in paths), how="diagonal_relaxed"
        )
        check_width(rows.collect_schema().len())
        first = rows.head(SAMPLE_ROWS).collect()
        row_bytes = sum(map(_cell_bytes, first))
        check_unpacked(int(row_bytes * rows.select(pl.len()).collect().item()))
        frame = rows.collect()
    return typed_table(flatten(frame), paths, text_columns)


def scan(path: Path, constants: Mapping[str, str | None] | None = None) -> pl.LazyFrame:
    """A file's rows, with those of the constant columns that it does not hold itself."""
    rows = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
    absent = {name: value for name, value in (constants or {}).items() if name not in rows.collect_schema()}
    return (
        rows.with_columns(pl.lit(value, pl.String).alias(name) for name, value in absent.items())
        if absent
        else rows
    )


def _cell_bytes(column: pl.Series) -> float:
    """Any number but a float32 becomes a float64 on its way to the matrix."""
    if isinstance(column.dtype, pl.List | pl.Array):
        return _cell_bytes(elements := column.explode()) * len(elements) / max(len(column), 1)
    if column.dtype == pl.String:
        return 16 + column.estimated_size() / max(len(column), 1)
    return 4 if column.dtype == pl.Float32 else 8


@contextmanager
def parquet_faults() -> Iterator[None]:
    """Turn polars' complaints about a Parquet file into bad input."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        cause = quote(str(error).partition("\n")[0], longest=200)
        raise InputError(f"It is not readable as Parquet ({cause}). Copy or write it again.") from error


def flatten(frame: pl.DataFrame) -> pl.DataFrame:
    """Give each element of a column of vectors its own column, and pandas' index its name in a CSV file."""
    frame = spread_vectors(frame.cast({pl.selectors.decimal(): pl.Float64}))
    check_width(frame.width)
    return frame.rename({"__index_level_0__": "unnamed_1"}, strict=False)


def read_numpy(path: Path, text_columns: TextColumns, in_columns: bool | None = None) -> Table:
    """A matrix with one row for each sample."""
    array = load_array(path)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"It holds {array.dtype} values in the shape {array.shape}. "
            "Save a 2-D array of numbers, with one row for each sample."
        )
    return typed_table(matrix_frame(array.T if in_columns else array), [path], text_columns)


def matrix_frame(array: np.ndarray) -> pl.DataFrame:
    check_width(array.shape[1])
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    check_unpacked(array.size * (4 if dtype == np.float32 else 8))
    array = np.array(array, dtype=dtype, order="F")
    return pl.DataFrame({f"column_{j + 1}": column for j, column in enumerate(array.T)})


def load_array(path: Path) -> np.ndarray:
    """Map a .npy file, which checks its header against its size and never unpickles."""
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, OverflowError, SyntaxError, TypeError, TokenError) as error:
        raise InputError(
            "It is cut short, or holds Python objects, which are not safe to load. "
            "Save it again as numbers or, for labels, with .astype(str)."
        ) from error


def typed_table(frame: pl.DataFrame, paths: Sequence[Path], text_columns: TextColumns) -> Table:
    if frame.is_empty():
        raise InputError("It has no rows of data. Write it again with its rows.")
    rows = pl.int_range(1, frame.height + 1, eager=True).alias("source")
    columns, notes = frame.get_columns(), {}
    text = text_positions(frame.columns, text_columns)
    for j, column in enumerate(columns):
        if j in text and not column.dtype.is_nested() and column.dtype != pl.Binary:
            columns[j] = as_text(column)
        elif column.dtype.is_float():
            columns[j], notes[column.name] = finite(column, rows)
    return Table(pl.DataFrame(columns), rows, tuple(first_few(notes)), tuple(paths))
