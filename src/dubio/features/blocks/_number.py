"""Columns of numbers, as they are but for their gaps and for cells that hold no measurement."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal, Self, TypeAlias

import numpy as np
import polars as pl

from ..._runtime import CHUNK_ROWS
from ..._wording import count, listing, quote
from ...stats._batch import Encoded
from .._columns import Columns, as_numbers, as_text
from .._missing import Imputer, fill_gaps, fit_imputer
from ._block import Cells, Request, Tally

Usual: TypeAlias = tuple[np.ndarray, np.ndarray]  # each column's mean and standard deviation

FEWEST_UNREAD = 2  # cells; a column with so many words and no number was not measured
SMALLEST, LARGEST = 1e-100, 1e100  # between these, sums of squares and their ratios stay finite
USUAL_CODES = (-99, -99.9, -99.99, -999.9, -999.99, *(s * (10**k - 1) for k in range(3, 10) for s in (-1, 1)))
FAR = 5  # standard deviations. A measurement this far out is rare, and hardly ever exactly a code.


@dataclass(frozen=True, eq=False)
class Numbers:
    columns: tuple[str, ...]
    imputer: Imputer
    kind: Literal["number"] = "number"

    @classmethod
    def learn(
        cls, columns: Columns, names: tuple[str, ...], y: np.ndarray | None, request: Request
    ) -> tuple[Self, Encoded]:
        block = cls(names, fit_imputer(read_numbers(columns, names)[0]))
        return block, block.encode(columns, request)

    @property
    def names(self) -> tuple[str, ...]:
        return self.columns

    def encode(self, columns: Columns, run: Request) -> Encoded:
        X, notes = read_numbers(columns, self.columns, usual=(self.imputer.mean, self.imputer.scale))
        missing, gaps = gaps_in(X)
        return Encoded(X if missing is None else fill_gaps(self.imputer, X), missing, (*notes, *gaps))

    def is_sound(self) -> bool:
        return self.imputer.fills(len(self.columns))


def read_numbers(
    columns: Columns, names: Sequence[str], usual: Usual | None = None
) -> tuple[np.ndarray, list[str]]:
    """Those columns as a float matrix with NaN for gaps, and notes. A clean array is not copied."""
    table, words = columns.select(names), []
    if isinstance(table, pl.DataFrame):
        parsed = [as_numbers(column) for column in table]
        words = [_words(*pair) for pair in zip(table, parsed, strict=True) if pair[0].dtype == pl.String]
        table = pl.DataFrame(parsed).to_numpy(order="c")
    matrix, extremes = _within_range(table, names)
    matrix, codes = without_codes(matrix, names, usual)
    return matrix, [*filter(None, words), *extremes, *codes]


def gaps_in(X: np.ndarray) -> tuple[np.ndarray | None, tuple[str, ...]]:
    """A mask of the cells that are not finite, if there are any, and a note that counts them."""
    missing = ~np.isfinite(X)
    if not missing.any():
        return None, ()
    return missing, (Tally(_gap_note, "", missing.sum(), missing.any(axis=1).sum()),)


def without_codes(
    matrix: np.ndarray, names: Sequence[str], usual: Usual | None = None
) -> tuple[np.ndarray, list[str]]:
    """With codes such as -999 missing, where they lie far from the ``usual`` values or else the others."""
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


def _within_range(matrix: np.ndarray, names: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """With huge cells missing and tiny ones zero."""

    def out_of_range(cells: np.ndarray) -> list[np.ndarray]:
        size = np.abs(cells)
        return [(size > LARGEST) & (size < np.inf), (size < SMALLEST) & (size > 0)]

    if matrix.dtype == np.float32:
        return matrix, []
    found = np.zeros((2, len(names)), bool)
    for first in range(0, len(matrix), CHUNK_ROWS):
        found |= np.any(out_of_range(matrix[first : first + CHUNK_ROWS]), axis=1)
    outcomes = (f"beyond ±{LARGEST:g} were read as missing", f"below {SMALLEST:g} were read as 0")
    notes = [
        f"In {listing(compress(names, columns))}, numbers {outcome}. "
        "If they are measurements, change the column's unit."
        for columns, outcome in zip(found, outcomes, strict=True)
        if columns.any()
    ]
    return np.select(out_of_range(matrix), [np.nan, 0.0], matrix) if notes else matrix, notes


def _words(text: pl.Series, numbers: pl.Series) -> str | None:
    """A note on the cells that hold words."""
    words = as_text(text).filter(numbers.is_null()).drop_nulls()
    if len(words) >= FEWEST_UNREAD and not numbers.count():  # a warning, as `predict` has no notes
        warnings.warn(
            f"The numeric column {quote(text.name)} holds no number at all, so it was estimated from the "
            "other columns. Give its numbers, or train without it.",
            stacklevel=2,
        )
    return Tally(_word_note, text.name, len(words), values=words.unique()) if len(words) else None


def _word_note(cells: Cells) -> str:
    return (
        f"Read as missing in the numeric column {quote(cells.subject)}: {count(cells.n_cells, 'cell')} "
        f"with {listing(cells.values, most=3)} in place of a number."
    )


def _code_note(cells: Cells) -> str:
    return (
        f"Read as missing in {quote(cells.subject)}: {count(cells.n_cells, 'cell')} with the code "
        f"{' or '.join(cells.values)}, far from the column's other values."
    )


def _gap_note(cells: Cells) -> str:
    return (
        f"Filled in {count(cells.n_cells, 'missing cell')} in {count(cells.n_rows, 'row')} from "
        "the other values of the same row. Results for those rows are less certain."
    )
