"""The totals, statistics and remarks under a table."""

import math
import re

import polars as pl

from ..._wording import quote
from ...features._cell_types import PADDING, is_number
from .._table import Caution
from ._column_types import Body

MAX_FOOTER_ROWS = 30
MIN_ROWS_SUMMED = 5  # a row may equal the sum of fewer by chance
SUM_TOLERANCE = 1e-3  # a total is often shown rounded

_TOTAL = re.compile(
    r"(?:(?:grand|sub|column) ?)?(?:totals?|sum|summe|gesamt(?:summe|ergebnis)?|somme|totale|totaal|suma|Σ)"
    r"(?: ?[(:].*)?",
    re.IGNORECASE,
)
_STATISTIC = re.compile(
    r"(?:mean|average|avg|median|mittelwert|moyenne|min(?:imum)?|max(?:imum)?|count|n|%? ?rsd|cv|sem?"
    r"|s\.?d|std?\.? ?dev|std|standard deviation|variance)\.?(?: ?[(:].*)?",
    re.IGNORECASE,
)


def drop_footer(body: Body, has_numbers: bool, is_measured: bool) -> tuple[Body, list[str]]:
    """Leave out those that a word gives away.

    Where the only numbers are labels or IDs, a row of words alone is an unlabelled text.
    """
    notes: list[str] = []
    height = body.cells.height
    while has_numbers and body.cells.width > 1 and height > 1 and len(notes) < MAX_FOOTER_ROWS:
        row = body.cells.row(height - 1)
        cells = {
            j: text for j, cell in enumerate(row) if cell is not None and (text := str(cell).strip(PADDING))
        }
        words = {j: cell for j, cell in cells.items() if isinstance(row[j], str) and not is_number(cell)}
        if not words:
            break
        j, word = next(iter(words.items()))
        above = body.cells[: height - 1, j].str.strip_chars(PADDING)
        if (above == word).any():  # a class may be called Total or Average
            break
        alone = not any(re.match(r"\w", other) for k, other in words.items() if k != j)
        if (_TOTAL.fullmatch(word) and j == min(cells)) or (
            alone and (_TOTAL.fullmatch(word) or _STATISTIC.fullmatch(word))
        ):
            reason = "it sums up the rows above"
        elif is_measured and len(words) == len(cells) and len(cells) < max(2, len(row) / 2):
            reason = "it holds no measurements"
        else:
            break
        height -= 1
        notes.insert(0, Caution(f"Line {body.lines[height]} ({quote(word)}) is left out: {reason}."))
    return body.filter(pl.int_range(body.cells.height, eager=True) < height), notes


def ends_in_sums(frame: pl.DataFrame) -> bool:
    """Whether the last row is one of totals that does not say so."""
    if frame.height <= MIN_ROWS_SUMMED:
        return False
    summed, others = 0, 0
    for column in frame:
        last, above = column[-1], column[:-1]
        if last is None:
            continue
        if not column.dtype.is_numeric():
            if (above == last).any():
                return False
        elif math.isclose(last, above.cast(pl.Float64).sum(), rel_tol=SUM_TOLERANCE):
            summed += (above != 0).sum() >= MIN_ROWS_SUMMED
        elif (others := others + 1) > 1:  # one may be a serial number
            return False
    return summed > others
