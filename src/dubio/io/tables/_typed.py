"""Tables that carry their own types: frames, JSON Lines, and the files of NumPy and MATLAB."""

import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._limits import check_cells, check_unpacked, check_width
from ..._wording import listing, quote
from ...features._columns import as_text, from_cells, spread_vectors
from .._overrides import Reading, TextColumns, text_names, text_positions
from .._table import LABEL_NAMES, Table
from ._column_types import finite, first_few

NUMPY_SIGNATURE = b"\x93NUM"
JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
MATRIX_NAMES = ("x", "data", "spectra")
TARGET_NAMES = (*LABEL_NAMES, "labels", "classes", "y")


def typed_table(frame: pl.DataFrame, text_columns: TextColumns) -> Table:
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
    return Table(pl.DataFrame(columns), rows, tuple(first_few(notes)))


def read_json_lines(data: bytes, how: Reading) -> Table:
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
        columns = [from_cells(name, [row.get(name) for row in records.values()]) for name in names]
    except UnicodeError as error:
        raise InputError("It has half of a surrogate pair, which is no character. Remove it.") from error
    table = typed_table(pl.DataFrame(columns), how.text_columns)
    return table._replace(source=pl.Series("source", list(records)))


def fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each value's column, the object that holds it, and its key there."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from fields(value, f"{prefix}{key}.")
        else:
            yield prefix + key, record, key


def read_numpy(path: Path, how: Reading) -> Table:
    """A matrix with one row for each sample."""
    array = load_array(path)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"It holds {array.dtype} values in the shape {array.shape}. "
            "Save a 2-D array of numbers, with one row for each sample."
        )
    return typed_table(_matrix_frame(array.T if how.samples_in_columns else array), how.text_columns)


def _matrix_frame(array: np.ndarray) -> pl.DataFrame:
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


def read_matlab(path: Path, how: Reading) -> Table:
    """A matrix of samples, and the vectors that describe its rows and columns."""
    variables = _variables(path)
    name = _matrix_name(variables, how.sheet)
    matrix = variables.pop(name)
    vectors = {key: value for key, value in variables.items() if value.ndim == 1}
    wanted = text_names(how.text_columns) | set(TARGET_NAMES)
    if (in_columns := how.samples_in_columns) is None:
        lengths = {len(value) for key, value in vectors.items() if key.casefold() in wanted}
        in_columns = matrix.shape[0] not in lengths and matrix.shape[1] in lengths
    frame = _matrix_frame(matrix.T if in_columns else matrix)
    notes = [f"The variable {quote(name)} is read, as {frame.height:,} samples."]

    of_rows = [
        key
        for key, value in vectors.items()
        if len(value) == frame.height
        and (key.casefold() in wanted or (value.dtype.kind == "U" and len(value) != frame.width))
    ]
    headings = [key for key in vectors if key not in of_rows and _can_name(vectors[key], frame.width)]
    if len(headings) == 1:
        frame.columns = [str(value).removesuffix(".0") for value in variables.pop(headings[0]).tolist()]
        notes.append(f"Its columns are named by {quote(headings[0])}.")
    frame = frame.with_columns([pl.Series(key, variables.pop(key)) for key in of_rows])
    if variables:
        notes.append(f"Not read: {listing(variables)}. --sheet chooses the matrix, and --label the labels.")
    label = next((key for usual in TARGET_NAMES for key in of_rows if key.casefold() == usual), None)
    table = typed_table(frame, [*how.text_columns, *filter(None, [label])])
    return table._replace(notes=(*notes, *table.notes), label=label)


def _variables(path: Path) -> dict[str, np.ndarray]:
    """The arrays of real numbers or of text. A struct's fields are named struct.field."""
    from scipy.io import loadmat, whosmat

    try:
        with warnings.catch_warnings(action="ignore"):
            check_cells(sum(int(np.prod(shape)) for _, shape, kind in whosmat(path) if kind != "sparse"))
            content = loadmat(path, simplify_cells=True)
    except InputError:
        raise
    except Exception as error:  # SciPy has no one error for a damaged file
        raise InputError(
            "It is damaged, or in MATLAB's format 7.3. Save it again with save(..., '-v7'), or as CSV."
        ) from error
    flat: dict[str, Any] = {}
    for key, value in content.items():
        flat |= {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
    short_names = [key.rpartition(".")[2] for key in flat]
    return {
        short if short_names.count(short) == 1 else key: array
        for short, (key, value) in zip(short_names, flat.items(), strict=True)
        if not key.startswith("__") and (array := _plain(value)) is not None
    }


def _plain(value: Any) -> np.ndarray | None:
    if not isinstance(value, np.ndarray) or value.size < 2:
        return None
    if value.dtype == object and value.ndim == 1 and all(np.size(cell) <= 1 for cell in value):
        value = np.array([str(cell) if np.size(cell) else "" for cell in value])
    if value.dtype.kind == "U":
        return np.strings.strip(value)
    return value.astype(value.dtype.newbyteorder("=")) if value.dtype.kind in "biuf" else None


def _matrix_name(variables: dict[str, np.ndarray], variable: str | int | None) -> str:
    matrices = [key for key, value in variables.items() if value.ndim == 2 and value.dtype.kind != "U"]
    if not matrices:
        raise InputError(
            "It holds no matrix of numbers. MATLAB's tables and other objects cannot be read: "
            "save a plain matrix, or use writetable."
        )
    for wanted in MATRIX_NAMES if variable is None else [str(variable)]:
        if alike := [key for key in matrices if key.casefold() == wanted.casefold()]:
            return wanted if wanted in alike else alike[0]
    if variable is None and len(matrices) == 1:
        return matrices[0]
    raise InputError(
        f"It holds the matrices {listing(matrices, 20)}. Choose one with --sheet (sheet= in Python)."
    )


def _can_name(vector: np.ndarray, n_columns: int) -> bool:
    """Different words, or an axis."""
    if len(vector) != n_columns or len(np.unique(vector)) < n_columns:
        return False
    if vector.dtype.kind == "U":
        return bool(np.all(vector != ""))
    return bool(np.all(vector[1:] > vector[:-1]) or np.all(vector[1:] < vector[:-1]))
