"""Which row of the user's table a line of another file is about."""

import re
from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path

import polars as pl

from .._errors import InputError
from .._wording import quote
from ..features._columns import as_text
from ..features._labels import spelling_key
from ..io._overrides import Overrides
from ..io._results import unguarded
from ..io._source import Table
from ..io._table import read_source

MOST_TEXT_COLUMNS = 40
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_EXCEL_DATE = re.compile(rf"\d+[-/.]\d+[-/.]\d+[ :\dT]*|\d+[-. ]+{_MONTH}|{_MONTH}[-. ]+\d+", re.IGNORECASE)


def read_as_text(path: Path, sheet: str | None = None) -> Table:
    """A small table, every cell as it is spelt but for the apostrophe that dubio puts before a formula."""
    overrides = Overrides(samples_in_columns=False)
    table = read_source(path, sheet=sheet, text_columns=range(1, MOST_TEXT_COLUMNS), overrides=overrides)
    return table._replace(frame=pl.DataFrame([unguarded(as_text(column)) for column in table.frame]))


def column_named(names: Sequence[str], *wanted: str | None) -> str | None:
    """The first of those that is there, whatever its case and whether it has spaces or underscores."""

    def key(name: str) -> str:
        return re.sub(r"[\s_-]+", "_", name.strip().casefold())

    return next((name for one in wanted if one for name in names if key(name) == key(one)), None)


class Names:
    """The rows that have each ID, or each group."""

    def __init__(self, column: pl.Series, wanted: pl.Series) -> None:
        """Only the names that may be among the ``wanted`` are kept."""
        self.column, names = column, column.str.strip_chars()
        exact = names.is_in(wanted.drop_nulls().implode()).fill_null(False)
        kept = (
            exact if wanted.drop_nulls().is_in(names.filter(exact).implode()).all() else names.is_not_null()
        ).arg_true()
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._alike: dict[str, set[str]] = defaultdict(set)
        for row, name in zip(kept, names.gather(kept), strict=True):
            self._exact[name].append(row)
            self._alike[_loose(name)].add(name)

    def rows(self, name: str) -> list[int]:
        """By the exact name, or failing that by the one name that differs only in case or leading zeros."""
        if name in self._exact:
            return self._exact[name]
        alike = self._alike.get(_loose(name), set())
        return self._exact[min(alike)] if len(alike) == 1 else []


def _loose(name: str) -> str:
    key = spelling_key(name)
    return key.lstrip("0") if key.isdecimal() else key


def loosely(text: pl.Series) -> pl.Series:
    """At least as loose as the match of `Names`, for sifting a long column."""
    return text.str.strip_chars().str.to_lowercase().str.replace(r"^0*(\d+)([.,]0+)?$", "$1")


def may_be(written: str, name: str | None) -> bool:
    """Whether a spreadsheet could have made that of the name: a number in another form, or a date."""
    if name is None:
        return False
    try:
        number, rounded = float(written.replace(",", ".")), "e" in written.lower()
        return abs(number - float(name.replace(",", "."))) <= (5e-3 if rounded else 1e-14) * abs(number)
    except ValueError:
        return _loose(written) == _loose(name) or bool(
            _EXCEL_DATE.fullmatch(written) and re.search(r"\d", name)
        )


def row_number(cell: str, n_rows: int) -> int:
    """The position of a row that is counted from 1, as in rows.csv."""
    if not (number := spelling_key(cell)).isdecimal() or not 1 <= int(number) <= n_rows:
        raise InputError(f"there is no row {quote(cell)}: the table's rows are counted from 1 to {n_rows:,}.")
    return int(number) - 1


def fingerprints(frame: pl.DataFrame, rows: Sequence[int], label: str | None) -> list[str]:
    """Of all a row's cells but its label. The letter in front keeps a spreadsheet from reading a number."""

    def plain(cell: object) -> str:
        try:
            return f"{float(str(cell).replace(',', '.')):.7g}"
        except ValueError:
            return str(cell).strip()

    names = sorted(set(frame.columns) - {label})
    cells = frame[list(rows)][names].rows() if names and rows else [()] * len(rows)
    texts = ["\t".join(map(plain, row)) for row in cells]
    return ["k" + blake2b(text.encode(), digest_size=4).hexdigest() for text in texts]
