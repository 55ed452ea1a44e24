"""A sheet: rows of cells, from a text file or a workbook, whose types are yet to be found."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, zip_longest

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._limits import check_cells, check_width
from ..._wording import line_list
from ...features._cell_types import PADDING, is_number, proven_mark
from .._overrides import Reading, text_names
from .._table import Caution
from ._column_types import Body
from ._decoding import HEAD_BYTES
from ._layout import AXIS_WORD, Layout, Row, find_layout, has_samples_in_columns, stated_layout, top_of_table

HEAD_ROWS = 300  # room for an instrument's long preamble, and for enough data under it
MIN_HEAD_ROWS = 16  # looked at however wide they are
UNIT_SEPARATOR = "\x1f"  # of ASCII, which no text holds
SAMPLE_NAMES = "sample"  # the column that the header of a turned sheet becomes

csv.field_size_limit(2**31 - 1)  # a text may be longer than the default of 128 kB


@dataclass
class Sheet:
    """The rows are held as CSV, with one record for each of the file's rows, which count from 0."""

    data: bytes
    separator: str
    how: Reading
    notes: tuple[str, ...] = ()
    encoding: str | None = None  # unless it is Unicode
    is_delimited: bool = False  # whether the file itself is
    spaced: bool = False  # its runs of white space have become tabs
    unquoted: bool = False  # its quotes are just text, and have been escaped
    name: str | None = None  # in its workbook
    left: int = 0  # the workbook's empty columns before the first
    merges: Sequence[tuple[int, int, int, int]] = ()  # top, left, bottom and right
    turned_at: int | None = None  # the file's row that became the first column, if its samples were columns
    axis_name: str = ""  # that stood above the axis there
    closed_up: list[int] = field(init=False, default_factory=list)  # lines whose doubled tabs are read as one

    def __post_init__(self) -> None:
        self.head = first_rows(io.BytesIO(self.data), self.separator, self.how.header or 0)
        self.width = max(map(len, self.head), default=0)
        check_width(self.width)

    @cached_property
    def layout(self) -> Layout:
        """As the user says or the first rows show. A format that declares its layout sets this."""
        if (line := self.how.header) is None:
            return find_layout(self.head, text_names(self.how.text_columns))
        return stated_layout(self.head, line - 1 if line else None)

    @property
    def first_samples(self) -> list[Row]:
        """The head's rows of data that have the usual number of cells."""
        return [row for row in self.head[self.layout.start :] if len(row) == self.layout.n_cells]

    def oriented(self, features: Collection[str] = ()) -> "Sheet":
        """With a sample in each row. ``features`` are the names that training used."""
        known, in_columns = text_names(self.how.text_columns), self.how.samples_in_columns
        if in_columns is None:
            in_columns = has_samples_in_columns(self.head, self.layout, known, features)
        if self.layout.is_declared or not in_columns:
            return self
        check_cells(self.data.count(b"\n") * self.width)
        first = self.how.header - 1 if self.how.header else top_of_table(self.head)
        note = (
            "Each column is read as a sample, so the results and these notes count columns as lines. "
            "If the samples are the rows, say so with --samples-in-rows."
        )
        turned = replace(
            self,
            data=as_csv(zip_longest(*self.rows(first), fillvalue=""), self.separator),
            notes=(*self.notes, note),
            merges=[(left, top - first, right, bottom - first) for top, left, bottom, right in self.merges],
            turned_at=first,
        )
        header = next((i for i, row in enumerate(turned.head) if any(row)), 0)
        turned.axis_name = turned.head[header][0]
        if not turned.axis_name or AXIS_WORD.search(turned.axis_name):
            turned.head[header][0] = SAMPLE_NAMES
        turned.layout = stated_layout(turned.head, header)
        if len(turned.layout.numeric) == turned.layout.n_cells:  # it may have had no names at all
            turned.layout = find_layout(turned.head, known)
        return turned

    def first_lines(self, last_row: int) -> list[int]:
        """The line on which each row up to that one starts, since a quoted cell may span several."""
        lines = map(bytes.decode, io.BytesIO(self.data))
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        return [0, *(reader.line_num for _ in islice(reader, last_row))]

    def rows(self, first: int = 0) -> Iterator[Row]:
        """The rows from that one on, however irregular."""
        data, gap = self.data, re.escape(self.separator.encode())
        if b'" ' in data:  # the csv module allows spaces before a quoted cell, but not after it
            quoted_cell = rb'(?m)((?:^|(?<=%b)) *"(?:[^"]++|"")*+")(?: +(?=%b|\r?$))?' % (gap, gap)
            data = re.sub(quoted_cell, rb"\1", data)
        lines = map(bytes.decode, islice(io.BytesIO(data), self.first_lines(first)[-1], None))
        line = first + 1
        try:
            for row in csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True):
                yield row
                line += 1
        except csv.Error as error:
            raise InputError(
                f'Line {line} has a cell that starts with a quote (") and does not end with one. '
                "Close or remove the quote."
            ) from error

    def body(self, header: Row | None, as_text: set[int], notes: list[str]) -> Body:
        """The rows of data, in the columns "0", "1", … What had to be mended is added to ``notes``."""
        layout = self.layout
        n_skipped = self.first_lines(layout.start)[-1]
        width = max(layout.n_cells, len(header or ()))
        n_named = max((j + 1 for j, name in enumerate(header or ()) if name), default=width)
        n_allowed = len(header) if header else width
        offset = sum(map(len, islice(io.BytesIO(self.data), n_skipped)))
        check_cells(width * self.data.count(b"\n", offset))

        # With decimal_comma polars still takes a point for a decimal mark, which in 1.234 it may not be.
        mark = "." if self.separator == "," or self.data.find(b".", offset) >= 0 else ","
        floats = set()
        if self.name is None and self.how.decimal in (None, mark):  # a workbook's numbers end in STORED
            rows = self.first_samples
            floats = {j for j in layout.numeric - as_text if proven_mark(row[j] for row in rows) == mark}
        cells = None
        if self._is_well_quoted(offset):
            with suppress(pl.exceptions.PolarsError):
                cells = _read_csv(self.data, self.separator, width, n_skipped, floats, mark)
        if cells is None or self._may_be_ragged(cells, offset, n_named, n_allowed):
            mended = as_csv(self._mended(width, n_named, n_allowed, notes), self.separator)
            cells = _read_csv(mended, self.separator, width)
        lines = pl.int_range(cells.height, eager=True).alias("source") + layout.start + 1
        return Body(self._unmerged(cells, notes), lines, mark)

    def _is_well_quoted(self, offset: int) -> bool:
        """Whether quotes stand only around whole cells. polars misreads any other, such as an inch mark."""
        if self.data.find(b'"', offset) < 0:
            return True
        text = np.frombuffer(self.data, np.uint8)[offset:]
        quotes = np.flatnonzero(text == ord('"'))
        outside = np.concatenate([quotes[0::2] - 1, quotes[1::2] + 1]).clip(0, len(text) - 1)
        borders = list(f'{self.separator}"\r\n'.encode())
        return len(quotes) % 2 == 0 and bool(np.isin(text[outside], borders).all())

    def _may_be_ragged(self, cells: pl.DataFrame, offset: int, n_named: int, n_allowed: int) -> bool:
        """Whether a row may be too long or too short. polars pads one in silence."""
        if any(extra.count() for extra in cells.get_columns()[n_allowed:]):
            return True
        if not cells.to_series(n_named - 1).has_nulls():
            return False
        n_rows = cells.height - cells.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
        return self.data.count(self.separator.encode(), offset) != n_rows * (cells.width - 1)

    def _mended(self, width: int, n_named: int, n_allowed: int, notes: list[str]) -> Iterator[Row]:
        """The rows of data at one width, with an error or a note for any of the wrong length."""
        short, self.closed_up = [], []
        for line, row in enumerate(self.rows(self.layout.start), self.layout.start + 1):
            if any(cell.strip(PADDING) for cell in row[n_named if len(row) > width else n_allowed :]):
                row = list(filter(None, row))
                if self.separator != "\t" or len(row) != n_named:
                    raise InputError(
                        f"Line {line} has more cells than the table's {n_named} columns. Put quotes around "
                        "any cell that holds the separator, as a decimal comma may, or name the extra "
                        "column. If the layout was misjudged, give --separator or --header."
                    )
                self.closed_up.append(line)
            elif 1 < len(row) < n_named and any(is_number(cell.strip()) for cell in row):
                short.append(line)
            yield row[:width] + [""] * (width - len(row))
        if self.closed_up:
            notes.append(f"Doubled tabs on {line_list(self.closed_up)} are read as one.")
        if short:
            fault = f"There are fewer than {n_named} cells on {line_list(short)}"
            if self.spaced:
                raise InputError(
                    f"{fault}, and spaces do not show which is missing. Write NA for a missing cell and put "
                    "quotes around text with spaces, or save the file as CSV."
                )
            remedy = "Check that no cell was lost and that the file is whole."
            notes.append(Caution(f"{fault}, so the last columns are read as missing there. {remedy}"))

    def _unmerged(self, cells: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
        start = self.layout.start
        origins: dict[int, np.ndarray] = {}  # by column, the row from which each cell is taken
        for top, left, bottom, _ in self.merges:
            if start <= top < min(bottom, start + cells.height) and 0 <= left < cells.width:
                if left not in origins:
                    origins[left] = np.arange(cells.height)
                origins[left][top - start : bottom + 1 - start] = top - start
        if not origins:
            return cells
        notes.append("A cell that is merged over several rows holds for each of them.")
        return cells.with_columns(cells.to_series(j).gather(rows) for j, rows in origins.items())


def as_csv(rows: Iterable[Sequence[str | None]], separator: str) -> bytes:
    text = io.TextIOWrapper(data := io.BytesIO(), "utf-8", newline="")
    csv.writer(text, delimiter=separator).writerows(rows)
    text.flush()
    return data.getvalue()


def first_rows(lines: Iterable[bytes], separator: str, n_above: int = 0) -> list[Row]:
    """As stripped cells. The first ``n_above`` do not count towards the limits."""
    reader = csv.reader(map(bytes.decode, lines), delimiter=separator, skipinitialspace=True)
    rows, sizes = [], []
    for row in islice(reader, min(n_above, 2**31) + HEAD_ROWS):
        rows.append([cell.strip(PADDING) for cell in row])
        if len(rows) > n_above:
            sizes.append(len(row) + sum(map(len, row)))
        if sum(sizes) > HEAD_BYTES and sum(size > sizes[-1] / 2 for size in sizes) >= MIN_HEAD_ROWS:
            break
    return rows


def _read_csv(
    data: bytes, separator: str, width: int, n_skipped: int = 0, floats: Collection[int] = (), mark: str = "."
) -> pl.DataFrame:
    """Text, but for the columns of ``floats`` that hold only numbers to the end."""

    def read(floats: Collection[int], lenient: bool = False) -> pl.DataFrame:
        return pl.scan_csv(
            data,
            has_header=False,
            separator=separator,
            skip_lines=n_skipped,
            schema={str(j): pl.Float64 if j in floats else pl.String for j in range(width)},
            null_values={str(j): "NA" for j in floats} or None,
            decimal_comma=bool(floats) and mark == ",",
            ignore_errors=lenient,
            missing_columns="insert",
            raise_if_empty=False,
        ).collect()

    with suppress(pl.exceptions.PolarsError):
        return read(floats)
    gaps = read(floats, lenient=True).null_count().row(0)  # those with the fewest are likely to be clean
    return read({j for j in floats if gaps[j] == min(gaps)})
