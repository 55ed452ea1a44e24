"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from pathlib import Path
from xml.etree.ElementTree import ParseError

import fastexcel
import polars as pl

from ..._errors import InputError
from ..._wording import listing, quote
from .._source import check_width
from ._grid import Grid, first_rows
from ._layout import HEAD_ROWS, find_layout
from ._xlsx import prepare

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip, and the container of .xls

_DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    ParseError,
    RuntimeError,
)


def read_workbook(path: Path, sheet: str | int | None, known_names: set[str]) -> Grid:
    """One sheet's cells."""
    try:
        data, merges = prepare(path.read_bytes())
        book = fastexcel.read_excel(data)
        name, notes = _choose(book, known_names) if sheet is None else (_find(book.sheet_names, sheet), ())
        text, left = _load(book, name, "string")
        # Any number reads as a truth value and no text does, which tells 1.234 from "1.234".
        numbers, truths = _load(book, name, "float")[0], _load(book, name, "boolean")[0]
    except _DAMAGE as error:
        raise InputError(
            "It is damaged, protected by a password, or an archive that is not a workbook. "
            "Unpack it, or open it and save it again as xlsx or CSV."
        ) from error
    text, stored = _exact(text, numbers, truths) if text.width else (text, numbers)
    shifted = (m._replace(left=m.left - left, right=m.right - left) for m in merges.get(name, ()))
    return Grid(text, stored, merges=tuple(shifted), notes=notes)


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> tuple[pl.DataFrame, int]:
    """The cells, and how many empty columns to their left are not among them."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
    check_width(sheet.width)
    if not sheet.width:
        return pl.DataFrame(), 0
    frame = sheet.to_polars()
    frame.columns = [str(j) for j in range(frame.width)]
    return frame, sheet.selected_columns[0].absolute_index


def _find(names: list[str], sheet: str | int) -> str:
    for name in names:
        if isinstance(sheet, str) and name.strip().casefold() == sheet.strip().casefold():
            return name
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"It has no sheet {quote(sheet)}. Choose from {listing(names, most=20)}.")


def _choose(book: fastexcel.ExcelReader, known_names: set[str]) -> tuple[str, tuple[str, ...]]:
    """The first sheet with labels and numbers, or failing that the largest. Hidden ones come last."""
    names = book.sheet_names
    if len(names) == 1:
        return names[0], ()
    merit = {}
    for name in names:
        sheet = book.load_sheet(name, header_row=None, n_rows=HEAD_ROWS, dtypes="string")
        head = first_rows(sheet.to_polars()) if sheet.width else []
        if any(map(any, head)):
            layout = find_layout(head, known_names)
            header = [] if layout.header is None else head[layout.header]
            labelled = bool(layout.numeric) and any(cell.casefold() in known_names for cell in header)
            size = 0 if labelled else sheet.total_height * len(layout.numeric)
            merit[name] = (sheet.visible == "visible", labelled, size)
    if not merit:
        raise InputError("It is empty. Export the data again.")
    chosen = max(merit, key=merit.__getitem__)
    others = [name for name in merit if name != chosen]
    note = f"Sheet {quote(chosen)} is read, not {listing(others)}. --sheet chooses another."
    return chosen, (note,) if others else ()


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
