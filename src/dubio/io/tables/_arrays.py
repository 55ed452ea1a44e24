"""Tables that carry their own types: frames, NumPy's files and JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._limits import check_cells, check_unpacked, check_width
from ...features._columns import as_text, from_cells, spread_vectors
from .._overrides import TextColumns, text_positions
from .._table import Table
from ._column_types import finite, first_few

NUMPY_SIGNATURE = b"\x93NUM"
JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')


def typed_table(frame: pl.DataFrame, paths: Sequence[Path], text_columns: TextColumns) -> Table:
    """With a column for each element of a vector, and pandas' index under its name in a CSV file."""
    if frame.is_empty():
        raise InputError("It has no rows of data. Write it again with its rows.")
    named = [frame.columns[j] for j in text_positions(frame.columns, text_columns)]
    frame = spread_vectors(frame.cast({pl.selectors.decimal(): pl.Float64}), but=named)
    check_width(frame.width)
    frame = frame.rename({"__index_level_0__": "unnamed_1"}, strict=False)
    rows = pl.int_range(1, frame.height + 1, eager=True).alias("source")
    columns, notes = frame.get_columns(), {}
    text = text_positions(frame.columns, text_columns)
    for j, column in enumerate(columns):
        if j in text and not column.dtype.is_nested():
            columns[j] = as_text(column)
        elif column.dtype.is_float():
            columns[j], notes[column.name] = finite(column, rows)
    return Table(pl.DataFrame(columns), rows, tuple(first_few(notes)), tuple(paths))


def read_json_lines(data: bytes, path: Path, text_columns: TextColumns) -> Table:
    """One object on each line. The fields of an object inside it are named outer.inner."""
    records = {}
    for number, line in enumerate(data.split(b"\n"), 1):
        try:
            if line.strip():
                records[number] = {name: holder[key] for name, holder, key in fields(json.loads(line))}
        except (ValueError, AttributeError, RecursionError) as error:
            raise InputError(
                f"Line {number} is not one JSON object. Save it as JSON Lines, with an object on each line."
            ) from error
    names = dict.fromkeys(name for record in records.values() for name in record)
    check_cells(len(names) * len(records))
    try:
        frame = pl.DataFrame(
            [from_cells(name, [row.get(name) for row in records.values()]) for name in names]
        )
    except UnicodeError as error:
        raise InputError("It has half of a surrogate pair, which is no character. Remove it.") from error
    return typed_table(frame, [path], text_columns)._replace(source=pl.Series("source", list(records)))


def fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each value's column, the object that holds it, and its key there."""
    for key, value in record.items():
        yield from (
            fields(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, record, key)]
        )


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
