"""Cells that hold a number, but hardly a measurement."""

from collections.abc import Sequence
from itertools import compress
from typing import TypeAlias

import numpy as np

from .._runtime import CHUNK_ROWS
from .._wording import count, listing, quote
from ._notes import Cells, Tally

Usual: TypeAlias = tuple[np.ndarray, np.ndarray]  # each column's mean and standard deviation

SMALLEST, LARGEST = 1e-100, 1e100  # between these, sums of squares and their ratios stay finite
USUAL_CODES = (-99, -99.9, -99.99, -999.9, -999.99, *(s * (10**k - 1) for k in range(3, 10) for s in (-1, 1)))
FAR = 5  # standard deviations. A measurement this far out is rare, and hardly ever exactly a code.


def within_range(matrix: np.ndarray, names: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """The matrix with huge cells missing and tiny ones zero. It is copied only if it has any."""
    if matrix.dtype == np.float32:
        return matrix, []
    found = np.zeros((2, len(names)), bool)
    for first in range(0, len(matrix), CHUNK_ROWS):
        found |= np.any(_out_of_range(matrix[first : first + CHUNK_ROWS]), axis=1)
    outcomes = (f"beyond ±{LARGEST:g} were read as missing", f"below {SMALLEST:g} were read as 0")
    notes = [
        f"In {listing(compress(names, columns))}, numbers {outcome}. "
        "If they are measurements, change the column's unit."
        for columns, outcome in zip(found, outcomes, strict=True)
        if columns.any()
    ]
    return np.select(_out_of_range(matrix), [np.nan, 0.0], matrix) if notes else matrix, notes


def _out_of_range(cells: np.ndarray) -> list[np.ndarray]:
    size = np.abs(cells)
    return [(size > LARGEST) & (size < np.inf), (size < SMALLEST) & (size > 0)]


def without_codes(
    matrix: np.ndarray, names: Sequence[str], usual: Usual | None
) -> tuple[np.ndarray, list[str]]:
    """The matrix with codes such as -999 missing, where they lie far from the ``usual`` values or, without
    those, from the column's other cells. It is copied only if it has any."""
    codes = np.array(USUAL_CODES, matrix.dtype)
    ends = np.array([np.fmin.reduce(matrix, initial=np.nan), np.fmax.reduce(matrix, initial=np.nan)])
    suspect = (
        np.isin(ends, codes) if usual is None else (abs(ends - usual[0]) > FAR * usual[1]) & (abs(ends) >= 99)
    )
    notes: list[str] = []
    for j in np.flatnonzero(suspect.any(axis=0)).tolist():
        cells = matrix[:, j].astype(np.float64)
        coded = np.isin(cells, codes)
        if usual is not None:
            mean, scale = usual[0][j], usual[1][j]
        elif len(others := cells[~coded & np.isfinite(cells)]):
            mean, scale = others.mean(), others.std()
        else:
            continue
        if (far := coded & (abs(cells - mean) > FAR * scale)).any():
            matrix = matrix if notes else matrix.copy()
            matrix[far, j] = np.nan
            found = (f"{code:.9g}" if code % 1 == 0 else f"{code:g}" for code in np.unique(cells[far]))
            notes.append(Tally(_code_note, names[j], far.sum(), values=found))
    return matrix, notes


def _code_note(cells: Cells) -> str:
    return (
        f"Read as missing in {quote(cells.subject)}: {count(cells.n_cells, 'cell')} with the code "
        f"{' or '.join(cells.values)}, far from the column's other values."
    )
