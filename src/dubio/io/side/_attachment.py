"""A side file, or a frame in its place, read with those of the table's options that can apply to it."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import quote_path
from ...features._alignment import index_of
from ...features._columns import as_frame, as_series, as_text
from .._dataset import Dataset
from .._files import reading
from .._formats import read_rows
from .._overrides import Reading, blank_codes, split_code
from .._spreadsheets import TO_CHECK, unguarded
from .._table import LABEL_NAMES, Caution, Table

ROW, FINGERPRINT = "row", "fingerprint"
EVERY_COLUMN = range(1, 1000)


class Attachment(NamedTuple):
    frame: pl.DataFrame
    lines: pl.Series  # each entry's line in the file, or its number from 1
    place: str  # its name in a message
    index: Any = None  # a pandas index, or a list of a dict's keys
    notes: tuple[str, ...] = ()
    rows: np.ndarray = np.empty(0, int)  # once it is matched, each entry's position in the table
    is_sure: bool = False  # whether a name or a fingerprint vouches for those, and not just the rows' order

    def take(self, entries: np.ndarray | pl.Series) -> "Attachment":
        return self._replace(frame=self.frame[entries], lines=self.lines[entries])

    def with_columns(self, *columns: pl.Series) -> "Attachment":
        return self._replace(frame=self.frame.with_columns(columns))

    @property
    def cautions(self) -> list[str]:
        return [f"In {self.place}: {note}" for note in self.notes if isinstance(note, Caution)]

    def column(self, *wanted: str | None) -> str | None:
        return column_named(self.frame.columns, *wanted)

    def text(self, name: str) -> pl.Series:
        """As it is spelt, but for the apostrophe that dubio puts before a formula."""
        return unguarded(as_text(self.frame[name]))

    def answers(self, name: str, how: Reading, target: str | None) -> pl.Series:
        """Likewise, and blank where --missing gives a code for every column, this one or the ``target``."""
        own = {None, name.casefold(), (target or name).casefold()}
        codes = [code for at, code in map(split_code, how.missing) if (at and at.casefold()) in own]
        return blank_codes(self.text(name).to_frame(), codes)[0].to_series()

    def line(self, entry: int) -> str:
        return f"line {self.lines[int(entry)]} of {self.place}"

    def fault(self, entry: int, message: str) -> InputError:
        return InputError(f"On {self.line(entry)}, {message}")


def side_reading(dataset: Dataset) -> Reading:
    """The table's options, without those that are about its own layout.

    A side file is too short to tell its encoding by, so it has the table's unless it is Unicode.
    """
    encoding = dataset.reading.encoding or dataset.inputs[0].table.encoding
    return dataset.reading._replace(sheet=None, header=None, encoding=encoding)


def read_attachment(
    source: Any, how: Reading, what: str, names: Collection[str] = (), *, numbers: bool = False
) -> Attachment:
    """``source`` is a path, a frame, a series, an array or a dict, and ``what`` the option that gave it.

    The header is known by any of the ``names``. With ``numbers``, only those columns are kept as text.
    """
    if not isinstance(source, Path):
        return _from_python(source, what)
    own = [name for name in how.text_columns if not str(name).isdecimal()]
    spelt = (*names, *own, ROW, "id", FINGERPRINT, *(() if numbers else EVERY_COLUMN))
    how = how._replace(text_columns=spelt, missing=(), samples_in_columns=None)  # a code is no row's number
    with reading(source):
        table = _read_file(source, how)
    return Attachment(table.frame, table.source, quote_path(source), notes=table.notes)


def column_named(names: Sequence[str], *wanted: str | None) -> str | None:
    """The first of those that is there, whatever its case, spaces, underscores and hyphens."""

    def key(name: str) -> str:
        return re.sub(r"[\s_-]+", "", name.casefold())

    return next((name for one in wanted if one for name in names if key(name) == key(one)), None)


def _read_file(path: Path, how: Reading) -> Table:
    if how.separator:  # dubio's own sheets have commas, whatever the table has
        with suppress(InputError):
            if (table := _read_sheet(path, how)).frame.width > 1:
                return table
    return _read_sheet(path, how._replace(separator=None))


def _read_sheet(path: Path, how: Reading) -> Table:
    try:
        return read_rows(path, how._replace(sheet=how.sheet or TO_CHECK))  # as in results.xlsx
    except InputError:
        return read_rows(path, how)


def _from_python(source: Any, what: str) -> Attachment:
    """A lone column is the label, and a pandas index with a name is a column too."""
    index = index_of(source)
    if isinstance(source, Mapping):
        index, source = list(source), list(source.values())
    if isinstance(source, pl.DataFrame | pl.LazyFrame) or hasattr(source, "itertuples"):
        frame = as_frame(source).rename({"": "unnamed_1"}, strict=False)  # as in a file
    elif getattr(source, "ndim", 1) == 2:
        columns = (as_series(one, len(one), what) for one in source.T)
        frame = pl.DataFrame({f"column_{j}": column for j, column in enumerate(columns, 1)})
    elif hasattr(source, "__len__"):
        frame = as_series(source, len(source), what).to_frame(LABEL_NAMES[0])
    else:
        raise InputError(f"{what} cannot be a {type(source).__name__}. Give a path, or a frame.")
    if getattr(index, "name", None) is not None and str(index.name) not in frame.columns:
        frame = frame.with_columns(as_frame(index.to_frame()))
    return Attachment(frame, pl.int_range(1, len(frame) + 1, eager=True), what, index)
