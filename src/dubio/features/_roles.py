"""What each training column is: a number, a category, or something that must not be a feature."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import listing
from ._cell_types import CODE, MISSING_NUMBER, holds_numbers
from ._columns import Columns, as_numbers, as_text, name_words
from ._dates import DATE_PATTERN, counts_time, named_like_time
from ._label_copies import find_copies
from ._labels import Labels
from ._odd_numbers import LARGEST

EMPTY = "it is empty"
CONSTANT = "it has one value throughout"
DATE = "it holds dates or times"
NESTED = "it holds neither numbers nor text"
FREE_TEXT = "it is free text"
ID = "it looks like an ID"
GROUP = "it is named like a group of replicates"
HUGE = f"its numbers are beyond ±{LARGEST:g}"
OVERLAP = "it lies where two detectors overlap"
LABEL_COPY = "it repeats the label"
VOTES = "its values are the names of the classes"
AS_TEXT = "To use what a text says, name its column with --text (text= in Python)."

GROUP_WORDS = {
    "patient",
    "subject",
    "specimen",
    "sample",
    "donor",
    "animal",
    "participant",
    "person",
    "group",
}
ID_WORDS = {"id", "uuid", "barcode", "accession", "serial"}
WEAK_ID_WORDS = {"no", "nr", "num", "number", "index", "idx", "row", "name", "code", "file", "filename"}

MOSTLY = 0.8  # the share of cells that settles what kind of column it is
ROWS_PER_CATEGORY = 3  # values that repeat less than this are names or remarks
WORDS_PER_CATEGORY = 5  # longer values are sentences
# Some scripts put no spaces between words.
WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,3}|\p{Thai}{1,6}|[^\s\p{Han}]+"
FEWEST_SERIAL_ROWS = 12  # a shorter run of integers can be chance


class Roles(NamedTuple):
    numeric: tuple[str, ...]
    categorical: tuple[str, ...]
    ignored: dict[str, str]  # column: reason
    near_label: tuple[str, ...] = ()  # features that follow the label so closely that they may derive from it
    text: tuple[str, ...] = ()


def assign_roles(
    columns: Columns,
    labels: Labels,
    keep: Collection[str],
    text: tuple[str, ...] = (),
    *,
    optional: bool = False,
) -> Roles:
    """Sort the columns. Those in ``keep`` are used even if they look like IDs, groups or the label.

    Unless features are ``optional``, there must be one.
    """
    if unknown := [name for name in keep if name not in columns.names]:
        raise InputError(f"There is no feature column {listing(unknown)} to keep. Check the spelling.")
    reasons: dict[str, str | None] = {}
    doubtful: list[pl.Series] = []
    texts: set[str] = set()
    for position in np.flatnonzero(~_plainly_measured(columns)).tolist():
        name, column = columns.names[position], columns.series(position)
        if name in text:
            continue
        reasons[name] = _unusable(column)
        if reasons[name]:
            continue
        column = as_numbers(column).fill_nan(None) if _is_numeric(column) else as_text(column)
        if column.dtype == pl.String:
            texts.add(name)
        if name not in keep:
            reasons[name] = _suspicion(column)
            doubtful.append(column)
    copies = find_copies(doubtful, labels)
    reasons |= dict.fromkeys(copies.votes, VOTES) | dict.fromkeys(copies.recoded, LABEL_COPY)
    ignored = {name: reason for name, reason in reasons.items() if reason}
    numeric = [
        name for name in columns.names if name not in ignored and name not in texts and name not in text
    ]
    categorical = [name for name in columns.names if name not in ignored and name in texts]
    if not numeric and not categorical and not text and not optional:
        if not columns.named and set(ignored.values()) != {EMPTY}:  # a bare array has nothing else to offer
            return assign_roles(columns, labels, columns.names)
        causes = "; ".join(f"{listing([name])}: {reason}" for name, reason in list(ignored.items())[:6])
        remedy = AS_TEXT if FREE_TEXT in ignored.values() else "Add measurements, or keep one (--keep)."
        raise InputError(f"No column can serve as a feature ({causes}). {remedy}")
    near_label = tuple(name for name in copies.close if name not in ignored)
    return Roles(tuple(numeric), tuple(categorical), ignored, near_label, text)


def named_like_id(name: str) -> bool:
    words = name_words(name)
    return not name.strip() or words[:1] == ["unnamed"] or not ID_WORDS.isdisjoint(words[-1:])


def looks_like_id(column: pl.Series) -> bool:
    if _unusable(column):
        return False
    return _suspicion(as_numbers(column).fill_nan(None) if _is_numeric(column) else as_text(column)) == ID


def _plainly_measured(columns: Columns) -> np.ndarray:
    """Columns with fractions in their first rows: measurements, which need no closer look."""
    if isinstance(columns.data, np.ndarray):
        return np.any(columns.data[:100] > np.floor(columns.data[:100]), axis=0)
    floats = columns.data.head(100).select(pl.selectors.float())
    head = floats.to_numpy()
    fractional = dict(zip(floats.columns, np.any(head > np.floor(head), axis=0), strict=True))
    return np.array([fractional.get(name, False) and not named_like_time(name) for name in columns.names])


def _unusable(column: pl.Series) -> str | None:
    if column.dtype.is_temporal():
        return DATE
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return NESTED
    if not _is_numeric(column) and as_text(column).is_not_null().any():
        return None
    numbers = as_numbers(column)
    if not numbers.is_finite().any():
        return EMPTY
    return None if (numbers.cast(pl.Float64).abs() <= LARGEST).any() else HUGE


def _is_numeric(column: pl.Series) -> bool:
    """Numbers, or text that is numbers but for a few stray cells. 007 is a code, not a number."""
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    text = as_text(column).drop_nulls()
    number = as_numbers(text).is_not_null().to_numpy()
    word = ~number & ~text.str.to_lowercase().is_in(MISSING_NUMBER).to_numpy()
    return bool(number.any()) and holds_numbers(text, number, word) and not text.str.contains(CODE).any()


def _suspicion(column: pl.Series) -> str | None:
    """Why this column should not be a feature, if it should not."""
    filled = column.drop_nulls()
    is_text = column.dtype == pl.String
    if not is_text and counts_time(filled):
        return DATE
    if not is_text and (filled != filled.floor()).any():
        return None
    n_distinct = filled.n_unique()
    all_differ = n_distinct > MOSTLY * len(filled)
    words = name_words(column.name)
    stem = [word for word in words if word not in ID_WORDS | WEAK_ID_WORDS | {"#"}]
    if len(stem) == 1 and stem[0] in GROUP_WORDS:
        return ID if n_distinct == len(filled) else GROUP
    if named_like_id(column.name):
        return ID
    if words and not stem and all_differ:
        return ID
    if is_text:
        return _text_suspicion(filled, n_distinct)
    return ID if _is_serial(filled.to_numpy()) else None


def _text_suspicion(filled: pl.Series, n_distinct: int) -> str | None:
    if _mostly(filled.str.contains(DATE_PATTERN)):
        return DATE
    n_words = filled.str.count_matches(WORD).to_numpy().mean()
    if n_distinct > max(2, len(filled) / ROWS_PER_CATEGORY):
        return FREE_TEXT if n_words > 2 else ID
    if n_words > WORDS_PER_CATEGORY:
        return FREE_TEXT
    return CONSTANT if n_distinct == 1 else None


def _is_serial(values: np.ndarray) -> bool:
    """Integers that count the rows, whether in order, restarting, with gaps or shuffled."""
    if len(values) < FEWEST_SERIAL_ROWS or not np.isfinite(values).all():
        return False
    steps = np.diff(values)
    if np.all(steps > 0) or np.mean(steps == 1) > MOSTLY:
        return True
    gaps = np.diff(np.sort(values))
    usual = np.median(gaps)
    return bool(usual > 0 and np.mean(gaps == usual) > MOSTLY)


def _mostly(condition: pl.Series) -> bool:
    return condition.sum() >= MOSTLY * len(condition)
