"""Files that carry their own types: Parquet and NumPy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import quote
from ...features._columns import as_text, spread_vectors
from .._source import Table, TextColumns, check_unpacked, check_width, text_positions
from ._column_types import finite, first_few

PARQUET_SIGNATURE, NUMPY_SIGNATURE = b"PAR1", b"\x93NUM"


def read_parquet(paths: Sequence[Path], text_columns: TextColumns) -> Table:
    """The rows of Parquet files, in order."""
    with parquet_faults():
        rows = pl.concat(map(scan, paths), how="diagonal_relaxed")
        width = rows.collect_schema().len()
        check_width(width)
        check_unpacked(4 * width * rows.select(pl.len()).collect().item())  # as float32, the least it needs
        frame = rows.collect()
    return _table(flatten(frame), paths, text_columns)


def scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path.absolute(), glob=False)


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


def read_numpy(path: Path, text_columns: TextColumns) -> Table:
    """A matrix with one row for each sample."""
    array = load_array(path)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"It holds {array.dtype} values in the shape {array.shape}. "
            "Save a 2-D array of numbers, with one row for each sample."
        )
    check_width(array.shape[1])
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    array = np.array(array, dtype=dtype, order="F")
    frame = pl.DataFrame({f"column_{j + 1}": column for j, column in enumerate(array.T)})
    return _table(frame, [path], text_columns)


def load_array(path: Path) -> np.ndarray:
    """Map a .npy file, which checks its header against its size and never unpickles."""
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(
            "It is cut short, or holds Python objects, which are not safe to load. "
            "Save it again as numbers or, for labels, with .astype(str)."
        ) from error


def _table(frame: pl.DataFrame, paths: Sequence[Path], text_columns: TextColumns) -> Table:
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
