"""What the user says of a file, so that it need not be guessed."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import count, listing, quote
from ..features._cell_types import PADDING, rough_value
from ._table import LABEL_NAMES

TextColumns: TypeAlias = Collection[str | int]  # names, or numbers from 1

SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
MARK_NAMES = {".": ".", ",": ",", "point": ".", "comma": ","}


class Reading(NamedTuple):
    """All that decides how a file is read. None leaves a matter to the reader."""

    sheet: str | int | None = None
    text_columns: TextColumns = ()  # which keep their spelling
    separator: str | None = None  # " " is any run of white space
    decimal: str | None = None
    header: int | None = None  # its line from 1, or 0 for none
    missing: Any = ()  # each CODE or COLUMN=CODE
    samples_in_columns: bool | None = None
    encoding: str | None = None  # of the files that are not plainly Unicode
    exact_labels: bool | None = None  # whether every spelling is a class of its own

    def parsed(self) -> "Reading":
        """From the words of the command line or the arguments of `read_table`."""
        if (separator := self.separator) is not None:
            separator = SEPARATOR_NAMES.get(separator.lower(), separator)
            if len(separator.encode()) != 1 or separator.isalnum() or separator in '"\r\n\0':
                raise InputError(
                    f"{quote(separator)} cannot be the separator. Give one ASCII symbol, or tab or space."
                )
        if (decimal := self.decimal) is not None and (decimal := MARK_NAMES.get(decimal.lower())) is None:
            raise InputError("The decimal mark is '.' or ','. Give one of them.")
        if self.header is not None and (not isinstance(self.header, int) or self.header < 0):
            raise InputError("The header is a line number from 1, or 0 if there is none.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise InputError(
                f"{quote(self.encoding)} is no encoding. Try cp1250, gbk or the like."
            ) from error
        codes = self.missing if isinstance(self.missing, list | tuple | set) else [self.missing]
        return self._replace(separator=separator, decimal=decimal, missing=tuple(map(str, codes)))


DEFAULTS = Reading()


def split_code(entry: str) -> tuple[str | None, str]:
    """The column, if one is named, and the code for a missing value."""
    name, _, code = entry.rpartition("=")
    return (name, code) if name.strip("<> ") else (None, entry)


def text_names(text_columns: TextColumns) -> set[str]:
    """The names, in lower case, of the columns that must stay text."""
    return {*LABEL_NAMES, *(column.strip().casefold() for column in text_columns if isinstance(column, str))}


def text_positions(names: Sequence[str], text_columns: TextColumns, *, labels: bool = True) -> set[int]:
    """Where those columns are. Digits are a column's number unless a column has them as its name."""
    wanted = text_names(text_columns) if labels else {str(c).strip().casefold() for c in text_columns}
    numbers = {int(c) for c in text_columns if str(c).isdecimal() and c not in names}
    return {i for i, name in enumerate(names) if name.casefold() in wanted or i + 1 in numbers}


def blank_codes(frame: pl.DataFrame, codes: Sequence[str]) -> tuple[pl.DataFrame, list[str]]:
    """Blank the cells that hold the user's codes for a missing value: CODE, or COLUMN=CODE."""
    columns, hits = frame.get_columns(), dict[str, int]()
    for name, code in map(split_code, codes):
        for j in range(frame.width) if name is None else text_positions(frame.columns, [name], labels=False):
            if len(rows := _holds(columns[j], code).arg_true()):
                columns[j] = columns[j].clone().scatter(rows, None)
                hits[columns[j].name] = hits.get(columns[j].name, 0) + len(rows)
    note = f"Read as missing, as asked: {count(sum(hits.values()), 'cell')} in {listing(hits)}."
    return (pl.DataFrame(columns), [note]) if hits else (frame, [])


def _holds(column: pl.Series, code: str) -> pl.Series:
    """A word matches in any case, and a number in any spelling: -999 is also -999,0."""
    code = code.strip(PADDING).lower()
    if (number := rough_value(code.replace("−", "-"))) is None:
        number = np.inf if code == "inf" else None
    if column.dtype.is_numeric() and number is not None:
        return (column if column.dtype.is_float() else column.cast(pl.Float64)) == number
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return pl.Series([False])
    text = column.cast(pl.String).str.strip_chars(PADDING).str.to_lowercase()
    if number is None:
        return text == code
    return text.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False) == number
