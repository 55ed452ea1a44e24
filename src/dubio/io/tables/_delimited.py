"""Text files of rows: CSV in its dialects, TSV, and columns separated by spaces."""

import codecs
import csv
import gzip
import io
import math
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np
import polars as pl

from ..._errors import InputError
from .._overrides import NO_OVERRIDES, Overrides
from .._source import Caution, check_cells, check_unpacked, check_width, line_list
from ._cells import PADDING, is_number, proven_mark
from ._column_types import Body
from ._grid import Grid
from ._layout import HEAD_ROWS, MIN_HEAD_ROWS, Layout, Row

ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}  # the strictest first
SEPARATORS = ("\t", ";", "|", ",")  # on a tie, the one less likely to stand inside a cell
ONE_COLUMN = "\x1f"  # ASCII's unit separator, which no text holds
HEAD_BYTES = 2**18
BLOCK_ROWS = 10_000  # held as Python strings at one time

_SEP_LINE = re.compile(rb'"?sep=([^\w"\r\n])"?[,;\t]*(?=\r?\n)', re.IGNORECASE)
_SPACED_CELL = re.compile(rb'"(?:[^"]|"")*"(?!\S)|\S+')
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")


def read_text(path: Path) -> tuple[bytes, str]:
    """A text file, unpacked if gzipped, as UTF-8 whose lines end in LF or CRLF, and its own encoding."""
    check_unpacked(path.stat().st_size)
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data)
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=list(ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    # Not `best`, which takes UTF-8 with a few symbols, such as − or ℃, for cp1252.
    encoding = next((e for e in ENCODINGS if any(e in m.could_be_from_charset for m in matches)), None)
    if encoding is None:
        raise _not_text()
    if encoding == "utf_8" and data.startswith(codecs.BOM_UTF8):
        encoding = "utf_8_sig"
    data = data if encoding == "utf_8" else data.decode(encoding).encode()
    start = data[:HEAD_BYTES]
    if len(_CONTROL.findall(start)) > 1 + len(start) / 20:
        raise _not_text()
    if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
        data = re.sub(rb"\r+\n|\r", b"\n", data)
    return data, encoding


def _not_text() -> InputError:
    return InputError(
        "It is not text in UTF-8, Windows-1252 or UTF-16 with a byte order mark, nor another known format. "
        "Save it as CSV UTF-8, xlsx or Parquet."
    )


def _gunzip(packed: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(packed)) as stream:  # measured first, so that a refusal takes no memory
            while stream.read(2**22):
                check_unpacked(stream.tell())
        return gzip.decompress(packed)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError("The gzip file is damaged or cut short. Copy or pack it again.") from error


class Delimited:
    """A text file's first rows, and the means to read the rest once its layout is known."""

    def __init__(
        self,
        data: bytes,
        encoding: str,
        overrides: Overrides = NO_OVERRIDES,
        *,
        spaces: bool = True,
        names: Collection[str] = (),
    ) -> None:
        """``spaces`` says whether spaces may be what separates the columns.

        ``names`` are columns to expect, in lower case.
        """
        self.data, self.encoding, self._decimal = data, encoding, overrides.decimal
        self.notes = [] if encoding.startswith("utf_8") else [f"The text is read as {ENCODINGS[encoding]}."]
        self.newline = "\r\n" if b"\r\n" in data[:HEAD_BYTES] else "\n"
        separator = overrides.separator
        if declared := _SEP_LINE.match(self.data):
            self.data, separator = self.data[declared.end() :], separator or declared[1].decode()
        separator = separator or _find_separator(_first_lines(self.data), spaces, names)
        self.spaced = separator == " "
        if self.spaced:
            self.data = b"\n".join(map(_with_tabs, io.BytesIO(self.data)))
            self.notes.append("Any run of spaces or tabs is read as one separator.")
        self.separator = "\t" if self.spaced else separator
        self.head, self._first_line = _split(_first_lines(self.data, overrides.header or 0), self.separator)
        check_width(max(map(len, self.head), default=0))

    def rows(self) -> list[Row]:
        return [row for _, row in self._records(0, as_written=True)]

    def grid(self, first: int = 0) -> Grid:
        """Every cell from that row on."""
        check_cells(self.data.count(b"\n") * max(map(len, self.head)))
        rows = [row for _, row in self._records(first)]
        width = max(map(len, rows), default=0)
        check_cells(len(rows) * width)
        padded = [row + [""] * (width - len(row)) for row in rows]
        cells = pl.DataFrame(padded, schema={str(j): pl.String for j in range(width)}, orient="row")
        return Grid(cells, separator=self.separator, notes=tuple(self.notes))

    def body(self, layout: Layout, header: Row | None, as_text: set[int]) -> Body:
        """Read from the first row of data on. The columns are named "0", "1", …"""
        width = max(layout.n_cells, len(header or ()))
        n_named = max((j + 1 for j, name in enumerate(header or ()) if name), default=width)
        skip = self._first_line[layout.start]
        check_cells(width * (self.data.count(b"\n") - skip))
        cells, mark = self._bulk(layout, width, as_text, skip) or (self._by_row(layout, width, n_named), ".")
        lines = pl.int_range(layout.start + 1, layout.start + 1 + cells.height, eager=True)
        for extra in cells.get_columns()[len(header) if header else width :]:
            if (filled := extra.cast(pl.String).str.strip_chars(PADDING) != "").any():
                raise _too_long(lines.filter(filled)[0], n_named)
        if cells.height and cells[:, n_named - 1].has_nulls():
            self._check_short_rows(layout, cells, n_named)
        return Body(cells, lines, mark)

    def _bulk(
        self, layout: Layout, width: int, as_text: set[int], skip: int
    ) -> tuple[pl.DataFrame, str] | None:
        """Let polars read the rows, with the columns that are plainly decimal as floats if they stay so.

        None if the rows are too irregular for it.
        """
        offset = sum(map(len, islice(io.BytesIO(self.data), skip)))
        if not _well_quoted(self.data, offset, self.separator):
            return None
        rows = [row for row in self.head[layout.start :] if len(row) == layout.n_cells]
        marks = {j: proven_mark(row[j] for row in rows) for j in layout.numeric - as_text}
        # With decimal_comma polars still takes a point for a decimal mark, which in 1.234 it may not be.
        mark = "." if self.separator == "," or self.data.find(b".", offset) >= 0 else ","
        floats = {j for j in marks if marks[j] == mark and self._decimal in (None, mark)}

        def attempt(floats: set[int], lenient: bool = False) -> pl.DataFrame | None:
            try:
                return pl.scan_csv(
                    self.data,
                    has_header=False,
                    separator=self.separator,
                    skip_lines=skip,
                    schema={str(j): pl.Float64 if j in floats else pl.String for j in range(width)},
                    null_values={str(j): "NA" for j in floats} or None,
                    decimal_comma=bool(floats) and mark == ",",
                    ignore_errors=lenient,
                    missing_columns="insert",
                    raise_if_empty=False,
                ).collect()
            except pl.exceptions.PolarsError:
                return None

        cells = attempt(floats)
        if cells is None and floats and (cells := attempt(floats, lenient=True)) is not None:
            gaps = cells.null_count().row(0)  # the columns with the fewest are likely to be clean
            fewest = min(gaps)
            del cells
            cells = attempt({j for j in floats if gaps[j] == fewest})
        if cells is None and floats:
            cells = attempt(set())
        return None if cells is None else (cells, mark)

    def _records(self, first: int, *, as_written: bool = False) -> Iterator[tuple[int, Row]]:
        """The rows from that one on, with their line numbers, slowly but whatever their length."""
        data = self.data if as_written else _without_spaces_after_quotes(self.data, self.separator)
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
        lines = islice(text, self._first_line[first], None)
        line = first
        try:
            for row in csv.reader(
                lines,
                delimiter=self.separator,
                skipinitialspace=not as_written or b' "' in self.data,
                strict=not as_written,
            ):
                line += 1
                yield line, row
        except csv.Error as error:
            raise InputError(
                f'Line {line + 1} has a cell that starts with a quote (") and does not end with one. '
                "Close or remove the quote."
            ) from error

    def _by_row(self, layout: Layout, width: int, n_named: int) -> pl.DataFrame:
        closed_up = []

        def fitted() -> Iterator[Row]:
            for line, row in self._records(layout.start):
                if len(row) > width and any(cell.strip(PADDING) for cell in row[n_named:]):
                    row = list(filter(None, row))
                    if self.separator != "\t" or len(row) != n_named:
                        raise _too_long(line, n_named)
                    closed_up.append(line)
                yield row[:width] + [""] * (width - len(row))

        rows, schema = fitted(), {str(j): pl.String for j in range(width)}
        blocks = [pl.DataFrame(schema=schema)]
        while block := list(islice(rows, BLOCK_ROWS)):
            blocks.append(pl.DataFrame(block, schema=schema, orient="row"))
        if closed_up:
            self.notes.append(f"Doubled tabs on {line_list(closed_up)} are read as one.")
        return pl.concat(blocks).select(pl.all().replace("", None))

    def _check_short_rows(self, layout: Layout, cells: pl.DataFrame, n_named: int) -> None:
        """A row that stops early may have lost any of its cells, and both readers pad it in silence."""
        if self.data.count(self.separator.encode()) == (cells.height + layout.start) * (cells.width - 1):
            return
        short = [
            line
            for line, row in self._records(layout.start)
            if 1 < len(row) < n_named and any(is_number(cell.strip()) for cell in row)
        ]
        if short and self.spaced:
            raise InputError(
                f"There are fewer than {n_named} cells on {line_list(short)}, and spaces do not show which "
                "is missing. Write NA for a missing cell and put quotes around text with spaces, "
                "or save the file as CSV."
            )
        if short:
            self.notes.append(
                Caution(
                    f"There are fewer than {n_named} cells on {line_list(short)}, so the last columns are "
                    "read as missing there. Check that no cell was lost and that the file is whole."
                )
            )


def _well_quoted(data: bytes, offset: int, separator: str) -> bool:
    """Whether quotes stand only around whole cells. polars misreads any other, such as an inch mark."""
    if data.find(b'"', offset) < 0:
        return True
    text = np.frombuffer(data, np.uint8)[offset:]
    quotes = np.flatnonzero(text == ord('"'))
    outside = np.concatenate([quotes[0::2] - 1, quotes[1::2] + 1]).clip(0, len(text) - 1)
    return len(quotes) % 2 == 0 and bool(np.isin(text[outside], list(f'{separator}"\r\n'.encode())).all())


def _without_spaces_after_quotes(data: bytes, separator: str) -> bytes:
    """The csv module allows spaces before a quoted cell, but not after it."""
    if b'" ' not in data:
        return data
    gap = re.escape(separator.encode())
    return re.sub(rb'(?m)((?:^|(?<=%b)) *"(?:[^"]++|"")*+")(?: +(?=%b|\r?$))?' % (gap, gap), rb"\1", data)


def _too_long(line: int, n_columns: int) -> InputError:
    return InputError(
        f"Line {line} has more cells than the table's {n_columns} columns. Put quotes around any cell that "
        "holds the separator, as a decimal comma may, or give the extra column a name. If the separator or "
        "the header was misjudged, say which it is with --separator or --header."
    )


def _first_lines(data: bytes, n_above: int = 0) -> list[bytes]:
    stream = io.BytesIO(data)
    lines, size = list(islice(stream, min(n_above, len(data)))), 0
    for line in islice(stream, HEAD_ROWS):
        lines.append(line)
        size += len(line)
        if size > HEAD_BYTES and sum(len(other) > len(line) / 2 for other in lines) >= MIN_HEAD_ROWS:
            break
    return lines


def _with_tabs(line: bytes) -> bytes:
    return b"\t".join(_SPACED_CELL.findall(line) if b'"' in line else line.split())


def _split(lines: list[bytes], separator: str) -> tuple[list[Row], list[int]]:
    """Rows of stripped cells, and how many lines come before each row and after the last."""
    reader = csv.reader((line.decode() for line in lines), delimiter=separator, skipinitialspace=True)
    rows, first_line = [], [0]
    try:
        for row in reader:
            rows.append([cell.strip(PADDING) for cell in row])
            first_line.append(reader.line_num)
    except csv.Error:  # a cell of over 128 kB: the wrong separator, or a quote that `_records` will name
        rows.append([])
        first_line.append(reader.line_num)
    return rows, first_line


class _SeparatorScore(NamedTuple):
    """How well a separator splits some lines."""

    n_digits: int  # in the cells that come out as numbers
    n_rows: int  # that have the usual number of cells


def _fit(lines: list[bytes], separator: str) -> _SeparatorScore | None:
    rows = [row for row in _split(lines, separator)[0] if any(row)]
    later = Counter(len(row) for row in rows[len(rows) // 2 :])
    width = max(later, key=lambda n: (later[n], n), default=0)
    if width < 2:
        return None
    check_width(width)
    numbers = (cell for row in rows if len(row) > 1 for cell in row if is_number(cell))
    return _SeparatorScore(
        sum(len(cell) - cell.count(",") for cell in numbers), sum(len(row) == width for row in rows)
    )


def _find_separator(lines: list[bytes], spaces: bool, names: Collection[str]) -> str:
    """The separator that leaves the most digits in cells of their own. " " is any run of white space.

    Prose is full of commas and spaces, so one that sets a known name apart on the first line comes first.
    """

    def gives_a_name(separator: str, among: list[bytes] = lines[:1]) -> bool:
        return any(cell.casefold() in names for row in _split(among, separator)[0] for cell in row)

    present = [separator for separator in SEPARATORS if any(separator.encode() in line for line in lines)]
    fits = {separator: fit for separator in present if (fit := _fit(lines, separator))}
    if gives_a_name(ONE_COLUMN) and not any(gives_a_name(other, lines[1:3]) for other in fits):  # not a title
        return ONE_COLUMN
    best = max(fits, key=lambda separator: (gives_a_name(separator), fits[separator]), default=None)
    if not spaces or not any(len(line.split(maxsplit=1)) > 1 for line in lines):
        return best or ","
    spaced = _fit([_with_tabs(line) + b"\n" for line in lines], "\t")
    if spaced is None or spaced.n_digits == 0:
        return best or ","
    if best is None:
        return " "
    if best == "\t":  # a space in a name must not pass for a separator, so only stray tabs count
        return " " if spaced.n_rows > fits[best].n_rows and spaced.n_digits >= fits[best].n_digits else best
    return " " if spaced.n_rows >= fits[best].n_rows and spaced.n_digits > fits[best].n_digits else best
