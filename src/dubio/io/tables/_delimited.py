"""Text files of rows: CSV in its dialects, TSV, and columns separated by spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._limits import check_cells, check_width
from ..._wording import line_list
from ...features._cell_types import PADDING, is_number, proven_mark
from .._overrides import Reading
from .._table import Caution
from ._column_types import Body
from ._decoding import HEAD_BYTES
from ._grid import Declared, Grid, text_frame
from ._layout import HEAD_ROWS, MIN_HEAD_ROWS, Layout, Row

SEPARATORS = ("\t", ";", "|", ",")  # on a tie, the one less likely to stand inside a cell
ONE_COLUMN = "\x1f"  # ASCII's unit separator, which no text holds
BLOCK_ROWS = 10_000  # held as Python strings at one time
SPACED_CELL = re.compile(rb'"(?:[^"]|"")*"(?!\S)|\S+')

_SEP_LINE = re.compile(rb'"?sep=([^\w"\r\n])"?[,;\t]*(?=\r?\n)', re.IGNORECASE)
_CELL_WITH_QUOTE = re.compile(rb'(?<![^\t\n])[^"\t\n]*+"[^\t\r\n]*')
_OPEN_QUOTE = re.compile(rb'(?m)(?<![^\t\n])"(?!(?:[^"\t\n]++|"")*+" *(?:\t|\r?$))')

csv.field_size_limit(2**31 - 1)  # a text may be longer than the default of 128 kB


class Delimited:
    """A text file as a sheet. polars reads its rows if they are regular, and the csv module if not."""

    name: str | None = None
    declared: Declared | None = None
    encoding: str | None = None  # unless it is Unicode

    def __init__(self, data: bytes, how: Reading, names: Collection[str], spaces: bool) -> None:
        """``names`` are columns to expect, in lower case. ``spaces`` may separate the cells, or may not."""
        separator, self._decimal = how.separator, how.decimal
        if declared := _SEP_LINE.match(data):
            data, separator = data[declared.end() :], separator or declared[1].decode()
        separator = separator or _find_separator(data, spaces, names)
        self.spaced = separator == " "
        self.data = b"".join(map(_with_tabs, io.BytesIO(data))) if self.spaced else data
        self.unquoted = separator == "\t" and _has_bare_quotes(data)
        if self.unquoted:
            self.data = _CELL_WITH_QUOTE.sub(lambda cell: b'"%b"' % cell[0].replace(b'"', b'""'), data)
        self.separator = "\t" if self.spaced else separator
        self.notes = ["Any run of spaces or tabs is read as one separator."] * self.spaced
        self.closed_up: list[int] = []  # the lines whose doubled tabs are read as one
        self.head, self._first_line = _head(io.BytesIO(self.data), self.separator, how.header or 0)
        check_width(max(map(len, self.head), default=0))

    def grid(self) -> Grid:
        check_cells(self.data.count(b"\n") * max(map(len, self.head)))
        rows = [row for _, row in self._records(0)]
        cells = text_frame(rows, max(map(len, rows), default=0))
        return Grid(cells, self.separator, self.notes, encoding=self.encoding)

    def body(self, layout: Layout, header: Row | None, as_text: set[int]) -> Body:
        """The rows from the first row of data on, in the columns "0", "1", …"""
        width = max(layout.n_cells, len(header or ()))
        n_named = max((j + 1 for j, name in enumerate(header or ()) if name), default=width)
        n_allowed = len(header) if header else width
        offset = sum(map(len, islice(io.BytesIO(self.data), self._first_line[layout.start])))
        check_cells(width * self.data.count(b"\n", offset))
        # With decimal_comma polars still takes a point for a decimal mark, which in 1.234 it may not be.
        mark = "." if self.separator == "," or self.data.find(b".", offset) >= 0 else ","
        rows = [row for row in self.head[layout.start :] if len(row) == layout.n_cells]
        floats = {j for j in layout.numeric - as_text if proven_mark(row[j] for row in rows) == mark}
        cells = None
        if _well_quoted(self.data, offset, self.separator):
            with suppress(pl.exceptions.PolarsError):
                cells = self._by_polars(
                    layout, width, floats if self._decimal in (None, mark) else set(), mark
                )
        if cells is None or self._is_ragged(cells, offset, n_named, n_allowed):
            fitted = self._fitted(layout.start, width, n_named, n_allowed)
            blocks = iter(lambda: list(islice(fitted, BLOCK_ROWS)), [])
            cells = pl.concat([text_frame([], width), *(text_frame(block, width) for block in blocks)])
        return Body(cells, pl.int_range(cells.height, eager=True) + layout.start + 1, mark)

    def _by_polars(self, layout: Layout, width: int, floats: set[int], mark: str) -> pl.DataFrame:
        """Text, but for the columns of ``floats`` that hold only numbers to the end."""

        def read(floats: set[int], lenient: bool = False) -> pl.DataFrame:
            return pl.scan_csv(
                self.data,
                has_header=False,
                separator=self.separator,
                skip_lines=self._first_line[layout.start],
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

    def _is_ragged(self, cells: pl.DataFrame, offset: int, n_named: int, n_allowed: int) -> bool:
        """Whether a row may be too long or too short. polars pads one in silence."""
        if any(extra.count() for extra in cells.get_columns()[n_allowed:]):
            return True
        if not cells.to_series(n_named - 1).has_nulls():
            return False
        n_rows = cells.height - cells.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
        return self.data.count(self.separator.encode(), offset) != n_rows * (cells.width - 1)

    def _records(self, first: int) -> Iterator[tuple[int, Row]]:
        """The rows from that one on, with their line numbers."""
        data, gap, line = self.data, re.escape(self.separator.encode()), first
        if b'" ' in data:  # the csv module allows spaces before a quoted cell, but not after it
            data = re.sub(
                rb'(?m)((?:^|(?<=%b)) *"(?:[^"]++|"")*+")(?: +(?=%b|\r?$))?' % (gap, gap), rb"\1", data
            )
        lines = map(bytes.decode, islice(io.BytesIO(data), self._first_line[first], None))
        try:
            for row in csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True):
                yield (line := line + 1), row
        except csv.Error as error:
            raise InputError(
                f'Line {line + 1} has a cell that starts with a quote (") and does not end with one. '
                "Close or remove the quote."
            ) from error

    def _fitted(self, first: int, width: int, n_named: int, n_allowed: int) -> Iterator[Row]:
        """Those rows, with an error or a note for any of the wrong length."""
        short = []
        for line, row in self._records(first):
            if any(cell.strip(PADDING) for cell in row[n_named if len(row) > width else n_allowed :]):
                if self.separator != "\t" or len(row := list(filter(None, row))) != n_named:
                    raise InputError(
                        f"Line {line} has more cells than the table's {n_named} columns. Put quotes around "
                        "any cell that holds the separator, as a decimal comma may, or name the extra "
                        "column. If the layout was misjudged, give --separator or --header."
                    )
                self.closed_up.append(line)
            elif 1 < len(row) < n_named and any(is_number(cell.strip()) for cell in row):
                short.append(line)
            yield row
        if self.closed_up:
            self.notes.append(f"Doubled tabs on {line_list(self.closed_up)} are read as one.")
        if short:
            fault = f"There are fewer than {n_named} cells on {line_list(short)}"
            if self.spaced:
                raise InputError(
                    f"{fault}, and spaces do not show which is missing. Write NA for a missing cell and put "
                    "quotes around text with spaces, or save the file as CSV."
                )
            remedy = "Check that no cell was lost and that the file is whole."
            self.notes.append(Caution(f"{fault}, so the last columns are read as missing there. {remedy}"))


def _well_quoted(data: bytes, offset: int, separator: str) -> bool:
    """Whether quotes stand only around whole cells. polars misreads any other, such as an inch mark."""
    if data.find(b'"', offset) < 0:
        return True
    text = np.frombuffer(data, np.uint8)[offset:]
    quotes = np.flatnonzero(text == ord('"'))
    outside = np.concatenate([quotes[0::2] - 1, quotes[1::2] + 1]).clip(0, len(text) - 1)
    return len(quotes) % 2 == 0 and bool(np.isin(text[outside], list(f'{separator}"\r\n'.encode())).all())


def _has_bare_quotes(data: bytes) -> bool:
    """Whether it is TSV as the standard has it: a row on each line, and quotes that are just text."""
    if b'"' not in data or not _OPEN_QUOTE.search(data):
        return False
    return len({line.count(b"\t") for line in io.BytesIO(data) if line.strip()}) == 1


def _with_tabs(line: bytes) -> bytes:
    return b"\t".join(SPACED_CELL.findall(line) if b'"' in line else line.split()) + b"\n"


def _head(lines: Iterable[bytes], separator: str, n_above: int = 0) -> tuple[list[Row], list[int]]:
    """The first rows as stripped cells, and how many lines come before each and after the last."""
    reader = csv.reader(map(bytes.decode, lines), delimiter=separator, skipinitialspace=True)
    rows, first_line, sizes = [], [0], []
    for row in islice(reader, min(n_above, 2**31) + HEAD_ROWS):
        rows.append([cell.strip(PADDING) for cell in row])
        first_line.append(reader.line_num)
        sizes += [size := len(row) + sum(map(len, row))] * (len(rows) > n_above)
        if sum(sizes) > HEAD_BYTES and sum(other > size / 2 for other in sizes) >= MIN_HEAD_ROWS:
            break
    return rows, first_line


class _SeparatorScore(NamedTuple):
    """How well a separator splits the first rows."""

    names: bool  # it sets a known name apart on the first line
    n_digits: int  # in the cells that come out as numbers
    n_rows: int  # that have the usual number of cells
    regular: bool  # all of them do


def _score(head: list[Row], names: Collection[str]) -> _SeparatorScore | None:
    rows = [row for row in head if any(row)]
    later = Counter(len(row) for row in rows[len(rows) // 2 :])
    width = max(later, key=lambda n: (later[n], n), default=0)
    if width < 2:
        return None
    check_width(width)
    n_digits = sum(
        len(cell) - cell.count(",") for row in rows if len(row) > 1 for cell in row if is_number(cell)
    )
    n_rows = sum(len(row) == width for row in rows)
    return _SeparatorScore(_has_name(head[:1], names), n_digits, n_rows, n_rows == len(rows))


def _has_name(rows: list[Row], names: Collection[str]) -> bool:
    return any(cell.casefold() in names for row in rows for cell in row)


def _find_separator(data: bytes, spaces: bool, names: Collection[str]) -> str:
    """The separator that leaves the most digits in cells of their own. " " is any run of white space.

    Prose is full of commas and spaces, so one that sets a known name apart on the first line comes first.
    """
    heads = {
        s: _head(io.BytesIO(data), s)[0] for s in SEPARATORS if data.find(s.encode(), 0, HEAD_BYTES) >= 0
    }
    scores = {separator: score for separator in heads if (score := _score(heads[separator], names))}
    first_line = _head(islice(io.BytesIO(data), 2), ONE_COLUMN)[0][:1]
    if _has_name(first_line, names) and not any(_has_name(heads[s][1:3], names) for s in scores):  # no title
        return ONE_COLUMN
    best = max(scores, key=scores.__getitem__, default=None)
    spaced = _score(_head(map(_with_tabs, io.BytesIO(data)), "\t")[0], names) if spaces else None
    if spaced is None or spaced.n_digits == 0:
        return best or ","
    if best is None:
        return " "
    score = scores[best]
    if score.regular and (not spaced.regular or score.names > spaced.names):  # a valid file as it stands
        return best
    if best == "\t":  # a space in a name must not pass for a separator, so only stray tabs count
        return " " if spaced.n_rows > score.n_rows and spaced.n_digits >= score.n_digits else best
    return " " if spaced.n_rows >= score.n_rows and spaced.n_digits > score.n_digits else best
