"""A numeric target, and second measurements of it, as floats with NaN for a blank."""

from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import count, listing
from ..stats._groups import is_zero_usual
from ._cell_types import holds_numbers, spelt_numbers
from ._class_names import is_no_answer
from ._columns import as_series, as_text
from ._labels import Labels
from .blocks._number import LARGEST, without_codes


def read_values(y: Any, n_rows: int) -> Labels:
    """As in a file, a limit like "<0.5" is the limit itself, and a word or a code like -999 is a blank."""
    cells = as_series(y, n_rows, "values")
    values, is_word, is_limit = _numbers(cells)
    words, limits = (as_text(cells.filter(mask)).unique(maintain_order=True) for mask in (is_word, is_limit))
    if np.isnan(values).all() and not len(words):
        raise InputError("Every value is blank. Choose the column that holds the numbers.")
    if np.isnan(values).all() or not holds_numbers(cells, ~np.isnan(values), is_word):
        raise InputError(
            f"The values are not numbers: they hold {listing(words, most=3)}. To audit classes, use --label "
            "(in Python, LabelAuditor)."
        )
    column, notes = without_codes(values[:, None], [cells.name or "value"], None)
    for reading, mask, spelt in (("blank", is_word, words), ("the limit itself", is_limit, limits)):
        if n_cells := int(mask.sum()):
            notes.append(f"Read as {reading}: {count(n_cells, 'value')} such as {listing(spelt, most=3)}.")
    if np.nanmin(column) == np.nanmax(column):
        notes.append(f"Every value is {np.nanmin(column):g}, so none can stand out from the others.")
    elif is_zero_usual(column[np.isfinite(column)]):
        notes.append("0 is the commonest value, so it is never flagged. If it marks a gap, use --missing.")
    return Labels(np.empty(0), column[:, 0], tuple(notes))


def read_measured(checked: Any, n_rows: int) -> np.ndarray:
    """Re-checks. A limit settles nothing. A word is refused, or someone's work would be lost in silence."""
    cells = as_series(checked, n_rows, "re-checks")
    values, is_word, is_limit = _numbers(cells)
    words = as_text(cells.filter(is_word)).unique(maintain_order=True)
    if unread := [word for word in words if not is_no_answer(word)]:
        raise InputError(
            f"A re-check gives {listing(unread, most=3)} in place of a number. Give the value that was "
            "measured, or leave the cell blank."
        )
    return np.where(is_limit, np.nan, values)


def _numbers(cells: pl.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values, and masks of the cells that are words and that are limits, such as "<0.5"."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        values = cells.cast(pl.Float64).to_numpy()
        is_word = is_limit = np.zeros(len(cells), bool)
    else:
        spelt = spelt_numbers(as_text(cells))
        marks = sorted(("point", "comma"), key=lambda mark: spelt[mark].null_count())  # the commoner first
        values = spelt.select(pl.coalesce(marks)).to_series().to_numpy()
        is_word, is_limit = (spelt[kind].fill_null(False).to_numpy() for kind in ("word", "limit"))
    if len(huge := np.flatnonzero(np.abs(values) > LARGEST)):
        raise InputError(
            f"The value of row {huge[0] + 1} is {values[huge[0]]:g}, which is infinity or too large for a "
            "measurement. Correct it, or leave it blank."
        )
    return values, is_word, is_limit
