"""Cells that hold a number, but hardly a measurement."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from .._runtime import CHUNK_ROWS
from .._wording import count, listing

SMALLEST, LARGEST = 1e-100, 1e100  # between these, sums of squares and their ratios stay finite
USUAL_CODES = (
    -99.0,
    -99.9,
    -99.99,
    -999.9,
    -999.99,
    *(s * (10.0**k - 1) for k in range(3, 10) for s in (-1, 1)),
)


def within_range(matrix: np.ndarray, names: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """The matrix with huge cells missing and tiny ones zero. It is copied only if it has any."""
    if matrix.dtype == np.float32:
        return matrix, []
    huge, tiny = np.zeros((2, len(names)), bool)
    for first in range(0, len(matrix), CHUNK_ROWS):
        too_large, too_small = _out_of_range(matrix[first : first + CHUNK_ROWS])
        huge, tiny = huge | too_large.any(axis=0), tiny | too_small.any(axis=0)
    outcomes = (
        (huge, f"beyond ±{LARGEST:g} were read as missing"),
        (tiny, f"below {SMALLEST:g} were read as 0"),
    )
    notes = [
        f"In {listing(compress(names, found))}, numbers {outcome}. "
        "If they are measurements, change the column's unit."
        for found, outcome in outcomes
        if found.any()
    ]
    return np.select(_out_of_range(matrix), [np.nan, 0.0], matrix) if notes else matrix, notes


def _out_of_range(cells: np.ndarray) -> list[np.ndarray]:
    size = np.abs(cells)
    return [(size > LARGEST) & (size < np.inf), (size < SMALLEST) & (size > 0)]


def code_notes(matrix: np.ndarray, names: Sequence[str]) -> list[str]:
    """On numbers such as -999 that lie further from a column's other cells than those do from each other."""
    if not matrix.size:
        return []
    usual = np.array(USUAL_CODES, matrix.dtype)
    ends = np.fmin.reduce(matrix), np.fmax.reduce(matrix)
    codes: set[str] = set()
    hits: dict[str, int] = {}
    for j in np.flatnonzero(np.isin(ends, usual).any(axis=0)).tolist():
        cells = matrix[np.isfinite(matrix[:, j]), j]
        coded = np.isin(cells, usual)
        if coded.all():
            continue
        low, high = cells[~coded].min(), cells[~coded].max()
        far = coded & ((cells < 2 * low - high) | (cells > 2 * high - low) | ((cells < 0) & (low >= 0)))
        if far.any():
            codes |= {f"{code:.9g}" if code % 1 == 0 else f"{code:g}" for code in np.unique(cells[far])}
            hits[names[j]] = int(far.sum())
    options = " ".join(f"--missing {code}" for code in sorted(codes))
    note = (
        f"In {listing(hits)}, {count(sum(hits.values()), 'cell')} far from the rest may hold a code for a "
        f"missing value: {' or '.join(sorted(codes))}. Such cells were used as measurements. If they are "
        f"missing, say so with {options} (in Python, make them NaN)."
    )
    return [note] if codes else []
