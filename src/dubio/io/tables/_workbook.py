"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from pathlib import Path

import fastexcel
import polars as pl

from ... import _limits
from ..._errors import InputError
from ..._wording import listing, quote
from .._source import check_unpacked, check_width
from ._cells import PADDING
from ._column_types import Body
from ._layout import HEAD_ROWS, MIN_HEAD_ROWS, Layout, Row, find_layout

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip, and the container of .xls
HEAD_CELLS = 40_000
CELL_BYTES = 32  # what fastexcel takes for each cell of a sheet's rectangle, blank or not

_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')


class Workbook:
    """One sheet's first rows, and the means to read the rest once its layout is known."""

    separator = None

    def __init__(self, path: Path, sheet: str | int | None, known_names: set[str]) -> None:
        self.notes: list[str] = []
        try:
            _check_size(path)
            self._book = fastexcel.read_excel(path.read_bytes())
            name = self._choose(known_names) if sheet is None else self._find(sheet)
            text = self._load(name, "string")
            # Any number reads as a truth value and no text does, which tells 1.234 from "1.234".
            numbers, truths = self._load(name, "float"), self._load(name, "boolean")
        except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError(
                "It is damaged, protected by a password, or an archive that is not a workbook. "
                "Unpack it, or open it and save it again as xlsx or CSV."
            ) from error
        self._text, self._stored = _exact(text, numbers, truths) if text.width else (text, numbers)
        self.head = _head(self._text)

    def body(self, layout: Layout, header: Row | None, as_text: set[int]) -> Body:
        """The rows from the first row of data on. The columns are named "0", "1", …"""
        lines = pl.int_range(layout.start + 1, self._text.height + 1, eager=True)
        return Body(self._text[layout.start :], lines, stored=self._stored[layout.start :])

    def _load(self, name: str, dtype: fastexcel.DType) -> pl.DataFrame:
        sheet = self._book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
        check_width(sheet.width)
        frame = sheet.to_polars() if sheet.width else pl.DataFrame()
        frame.columns = [str(j) for j in range(frame.width)]
        return frame

    def _find(self, sheet: str | int) -> str:
        names = self._book.sheet_names
        for name in names:
            if isinstance(sheet, str) and name.strip().casefold() == sheet.strip().casefold():
                return name
        if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
            return names[int(sheet) - 1]
        raise InputError(f"It has no sheet {quote(sheet)}. Choose from {listing(names, most=20)}.")

    def _choose(self, known_names: set[str]) -> str:
        """The first sheet with labels and numbers, or failing that the largest. Hidden ones come last."""
        names = self._book.sheet_names
        if len(names) == 1:
            return names[0]
        merit = {}
        for name in names:
            sheet = self._book.load_sheet(name, header_row=None, n_rows=HEAD_ROWS, dtypes="string")
            head = _head(sheet.to_polars()) if sheet.width else []
            if any(map(any, head)):
                layout = find_layout(head, known_names)
                header = [] if layout.header is None else head[layout.header]
                labelled = bool(layout.numeric) and any(cell.casefold() in known_names for cell in header)
                size = 0 if labelled else sheet.total_height * len(layout.numeric)
                merit[name] = (sheet.visible == "visible", labelled, size)
        chosen = max(merit, key=merit.__getitem__, default=names[0])
        if others := [name for name in merit if name != chosen]:
            self.notes.append(
                f"Sheet {quote(chosen)} is read, not {listing(others)}. --sheet chooses another."
            )
        return chosen


def _check_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                with archive.open(member) as stream:
                    _check_extent(stream.read(4096))


def _check_extent(xml: bytes) -> None:
    if last := _LAST_CELL.search(xml):
        width = sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(last[1])))
        if width * int(last[2]) * CELL_BYTES > _limits.MAX_UNPACKED_BYTES:
            raise InputError(
                f"A sheet reaches to cell {(last[1] + last[2]).decode()}, which is past the limit on "
                "unpacked size. Delete the rows and columns beyond the table, or save it as CSV."
            )


def _exact(*readings: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A sheet as text and as stored numbers. fastexcel's own text has only nine decimals."""
    text, numbers, truths = (pl.concat(frame.get_columns(), rechunk=True) for frame in readings)
    shown = text.cast(pl.Float64, strict=False)
    stored = numbers.set(truths.is_null() | shown.is_null(), None)
    text = stored.cast(pl.String).zip_with((stored != shown).fill_null(False), text)
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    height, width = readings[0].shape

    def unstacked(cells: pl.Series) -> pl.DataFrame:
        return pl.DataFrame({str(j): cells.slice(j * height, height) for j in range(width)})

    return unstacked(text), unstacked(stored)


def _head(text: pl.DataFrame) -> list[Row]:
    n_rows = min(HEAD_ROWS, max(MIN_HEAD_ROWS, HEAD_CELLS // max(text.width, 1)))
    return [[(cell or "").strip(PADDING) for cell in row] for row in text.head(n_rows).iter_rows()]
