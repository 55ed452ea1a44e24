"""MATLAB files: a matrix of samples, and the vectors that describe its rows and columns."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._limits import check_cells
from ..._wording import listing, quote
from .._overrides import Reading, text_names
from .._table import LABEL_NAMES, Table
from ._arrays import matrix_frame, typed_table

MATRIX_NAMES = ("x", "data", "spectra")
TARGET_NAMES = (*LABEL_NAMES, "labels", "classes", "y")


def read_matlab(path: Path, reading: Reading) -> Table:
    variables, text_columns, in_columns = (
        _variables(path),
        reading.text_columns,
        reading.samples_in_columns,
    )
    name = _matrix_name(variables, reading.sheet)
    matrix = variables[name]
    vectors = {key: value for key, value in variables.items() if value.ndim == 1}
    wanted = text_names(text_columns) | set(TARGET_NAMES)
    lengths = {len(value) for key, value in vectors.items() if key.casefold() in wanted}
    if in_columns or (in_columns is None and matrix.shape[0] not in lengths and matrix.shape[1] in lengths):
        matrix = matrix.T
    frame, notes = matrix_frame(matrix), [f"The variable {quote(name)} is read, as {len(matrix):,} samples."]

    of_rows = {
        key: value
        for key, value in vectors.items()
        if len(value) == len(matrix)
        and (key.casefold() in wanted or (value.dtype.kind == "U" and len(value) != frame.width))
    }
    headings = [key for key in vectors if key not in of_rows and _can_name(vectors[key], frame.width)]
    if len(headings) == 1:
        frame.columns = [str(value).removesuffix(".0") for value in vectors[headings[0]].tolist()]
        notes.append(f"Its columns are named by {quote(headings[0])}.")
    if unused := [key for key in variables if key not in (name, *of_rows, *headings[: len(headings) == 1])]:
        notes.append(f"Not read: {listing(unused)}. --sheet chooses the matrix, and --label the labels.")
    frame = frame.with_columns(pl.Series(key, value) for key, value in of_rows.items())
    label = next((key for usual in TARGET_NAMES for key in of_rows if key.casefold() == usual), None)
    table = typed_table(frame, [path], [*text_columns, *filter(None, [label])])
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
    fields = [key.rpartition(".")[2] for key in flat]
    return {
        field if fields.count(field) == 1 else key: array
        for field, (key, value) in zip(fields, flat.items(), strict=True)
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
