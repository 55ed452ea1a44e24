"""What a column is by its name and cells alone: a measurement, a category, or an ID, a date or a remark."""

from itertools import compress

import numpy as np
import polars as pl

from ._cell_types import CODE, MISSING_NUMBER, holds_numbers
from ._columns import Columns, as_numbers, as_text, is_opaque, name_words
from .blocks._number import LARGEST

EMPTY = "it is empty"
CONSTANT = "it has one value throughout"
DATE = "it holds dates or times"
NESTED = "it holds neither numbers nor text"
FREE_TEXT = "it is free text"
ID = "it looks like an ID"
WITH_UNITS = "its cells hold units as well as numbers, where a feature needs the numbers alone"
GROUP = "it is named like a group of replicates"
HUGE = f"its numbers are beyond ±{LARGEST:g}"

GROUP_WORDS = {
    *("patient", "subject", "participant", "person", "donor", "animal"),
    *("specimen", "sample", "group"),
}
ID_WORDS = {"id", "uuid", "barcode", "accession", "serial"}
WEAK_ID_WORDS = {"no", "nr", "num", "number", "index", "idx", "row", "name", "code", "file", "filename"}

MOSTLY = 0.8  # the share of cells that settles what kind of column it is
ROWS_PER_CATEGORY = 3  # values that repeat less than this are names or remarks
WORDS_PER_CATEGORY = 5  # longer values are sentences
# Some scripts put no spaces between words.
WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,3}|\p{Thai}{1,6}|[^\s\p{Han}]+"
QUANTITY = r"^[-+]?\d[\d.,]*( \D{1,10}|[a-zµ°]\D{1,5})$"  # 70 kg or 70kg, where 70b may be a name
FEWEST_SERIAL_ROWS = 12  # a shorter run of integers can be chance

# A later batch always differs in its dates, however they are written.
DATE_PATTERN = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4}|\d\d?:\d\d)\b"
    r"|^\d{4}-?\d\d-?\d\d[T_]\d\d"
    r"|^(19|20)\d\d([-/](0[1-9]|1[0-2])|[- ]?(Q[1-4]|W\d\d))$|^(\d\d?/|Q[1-4][- ])(19|20)\d\d$"
    r"|^(\w+,? )?(\d\d? ?)?(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
    r"[-. ]*(\d\d?\w*,? )?(19|20)\d\d\b"
)
TIME_WORDS = {
    *("date", "datum", "day", "time", "timestamp", "datetime", "ts", "epoch", "unix", "utc"),
    *("created", "acquired", "measured", "recorded"),
}
UNIX_SECONDS = (0.9e9, 2.6e9)  # 1998 to 2052
UNIX_SPAN = 1e8  # three years. Whole numbers this large that vary so little are no measurement.
SPREADSHEET_DAYS = (35_000, 55_000)  # 1995 to 2050

_YEAR, _MONTH, _DAY = r"(19[5-9]\d|20\d\d)", "(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_COMPACT = rf"^{_YEAR}{_MONTH}{_DAY}(([01]\d|2[0-3])([0-5]\d){{1,2}})?$"
_SHORT = rf"^(\d\d{_MONTH}{_DAY}|{_YEAR}{_MONTH}|\d{{3,4}}{_YEAR})$"  # 240301, 202403, 1032024


def doubtful_columns(columns: Columns) -> list[str]:
    """All but those with varied fractions in their first rows, which are plainly measurements."""
    names, head = list(columns.names), columns.data[:100]
    if isinstance(head, pl.DataFrame):
        floats = [one for one in head if one.dtype.is_float() and not _named_like_time(one.name)]
        names, head = [one.name for one in floats], pl.DataFrame(floats).to_numpy()
    fractions = np.sort(np.where(head > np.floor(head), head, np.nan), axis=0)
    n_repeats = np.sum(fractions[1:] == fractions[:-1], axis=0)
    measured = set(compress(names, n_repeats < MOSTLY * np.isfinite(fractions).sum(axis=0)))
    return [name for name in columns.names if name not in measured]


def typed(column: pl.Series) -> pl.Series:
    """The column as numbers, or else as text. Times and nested cells stay as they are."""
    if column.dtype.is_temporal() or is_opaque(column):
        return column
    return as_numbers(column).fill_nan(None) if _is_numeric(column) else as_text(column)


def unusable(column: pl.Series) -> str | None:
    """Why this `typed` column cannot be a feature, if it cannot."""
    if column.dtype == pl.String:
        return None if column.count() else EMPTY
    if not column.dtype.is_float():
        return DATE if column.dtype.is_temporal() else NESTED
    sizes = np.abs(column.to_numpy(), dtype=np.float64)
    if not np.isfinite(sizes).any():
        return EMPTY
    return None if (sizes <= LARGEST).any() else HUGE


def suspicion(column: pl.Series) -> str | None:
    """Why this usable column should not be a feature, if it should not."""
    filled = column.drop_nulls()
    if filled.dtype == pl.String:
        return _by_name(filled) or _by_text(filled)
    is_whole = filled.equals(filled.floor())
    if _counts_time(filled, is_whole):
        return DATE
    if not is_whole:
        return None
    return _by_name(filled) or (ID if _is_serial(filled.to_numpy()) else None)


def looks_like_id(column: pl.Series) -> bool:
    column = typed(column)
    return not unusable(column) and suspicion(column) == ID


def named_like_id(name: str) -> bool:
    words = name_words(name)
    return not name.strip() or words[:1] == ["unnamed"] or not ID_WORDS.isdisjoint(words[-1:])


def _is_numeric(column: pl.Series) -> bool:
    """Numbers, or text that is numbers but for a few stray cells. 007 is a code, not a number."""
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    text = as_text(column).drop_nulls()
    number = as_numbers(text).is_not_null().to_numpy()
    word = ~number & ~text.str.to_lowercase().is_in(MISSING_NUMBER).to_numpy()
    return bool(number.any()) and holds_numbers(text, number, word) and not text.str.contains(CODE).any()


def _by_name(filled: pl.Series) -> str | None:
    words, distinct = name_words(filled.name), filled.n_unique() / len(filled)
    stem = [word for word in words if word not in ID_WORDS | WEAK_ID_WORDS | {"#"}]
    if len(stem) == 1 and stem[0] in GROUP_WORDS:
        return ID if distinct == 1 else GROUP
    may_be_id = "id" in words or (words and not stem)
    return ID if named_like_id(filled.name) or (may_be_id and distinct > MOSTLY) else None


def _by_text(filled: pl.Series) -> str | None:
    if filled.str.contains(DATE_PATTERN).sum() >= MOSTLY * len(filled):
        return DATE
    n_distinct, n_words = filled.n_unique(), filled.str.count_matches(WORD).to_numpy().mean()
    if n_distinct > max(2, len(filled) / ROWS_PER_CATEGORY):
        if filled.str.contains(QUANTITY).sum() >= MOSTLY * len(filled):
            return WITH_UNITS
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


def _named_like_time(name: str) -> bool:
    return not TIME_WORDS.isdisjoint(name_words(name))


def _counts_time(numbers: pl.Series, whole: bool) -> bool:
    """Whether numbers, without gaps, are dates such as 20240301, Unix times or a spreadsheet's days."""
    values, named = numbers.to_numpy(), _named_like_time(numbers.name)
    low, high = values.min(), values.max()
    if low < SPREADSHEET_DAYS[0]:
        return False
    for unit in (1, 1e3, 1e6, 1e9):
        if UNIX_SECONDS[0] * unit <= low and high <= UNIX_SECONDS[1] * unit:
            return named or (whole and high - low < UNIX_SPAN * unit)
    if high <= SPREADSHEET_DAYS[1]:
        return named
    if not whole or high >= 1e14:
        return False
    digits = numbers.cast(pl.Int64).cast(pl.String)
    return digits.str.contains(_COMPACT).all() or (named and digits.str.contains(_SHORT).all())
