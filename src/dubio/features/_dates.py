"""Dates and times that are written as text or as plain numbers. A later batch always differs in them."""

import numpy as np
import polars as pl

from ._columns import name_words

DATE_PATTERN = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4}|\d\d?:\d\d)\b"
    r"|^\d{4}-?\d\d-?\d\d[T_]\d\d"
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


def named_like_time(name: str) -> bool:
    return not TIME_WORDS.isdisjoint(name_words(name))


def counts_time(numbers: pl.Series) -> bool:
    """Whether numbers, without gaps, are dates such as 20240301, Unix times or a spreadsheet's days."""
    values, named = numbers.to_numpy(), named_like_time(numbers.name)
    low, high, whole = values.min(), values.max(), bool(np.all(values == np.floor(values)))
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
