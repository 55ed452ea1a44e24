"""Excel and OpenDocument workbooks. An xlsx file's own XML supplies what fastexcel does not tell."""

import io
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

import fastexcel
import polars as pl

from ..._errors import InputError
from ..._limits import check_unpacked, check_width, most_bytes
from ..._wording import listing, quote
from ...features._cell_types import STORED
from .._overrides import Reading, text_names
from .._table import Caution
from ._layout import find_layout, has_name
from ._sheet import HEAD_ROWS, UNIT_SEPARATOR, Sheet

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip, and the container of .xls
CELL_BYTES = 32  # what fastexcel takes for each cell of a sheet's rectangle, blank or not

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ElementTree.ParseError, RuntimeError)
_CELL = rb"([A-Z]{1,3})(\d{1,7})"
_DIMENSION = re.compile(rb'dimension ref="\w+:%s"' % _CELL)
_FILLED = re.compile(rb'c r="%s"[^>/]*>\s*<[^/]' % _CELL)
_MERGE = re.compile(rb'mergeCell ref="%s:%s"' % (_CELL, _CELL))
_ERROR = re.compile(rb'(<(?:\w+:)?c [^>]*\bt=)"e"')
_UNCALCULATED = re.compile(rb'c r="(\w+)"(?:(?!t="str")[^>])*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


def read_workbook(path: Path, how: Reading) -> Sheet:
    try:
        sheets = sheets_xml(data := path.read_bytes())
        for xml in sheets.values():
            _check_extent(xml)
        # fastexcel blanks an old error in silence, and refuses a whole sheet for a new one, such as #SPILL!
        repaired = {name: _ERROR.sub(rb'\1"str"', xml) for name, xml in sheets.items() if b't="e"' in xml}
        book = fastexcel.read_excel(with_sheets(data, repaired) if repaired else data)
        name, notes = _choose(book, how) if how.sheet is None else (_find(book.sheet_names, how.sheet), [])
        cells, left = _load(book, name)
    except (fastexcel.FastExcelError, *_DAMAGE) as error:
        raise InputError(
            "It is damaged, protected by a password, or an archive that is not a workbook. "
            "Unpack it, or open it and save it again as xlsx or CSV."
        ) from error
    if b"<f" in (xml := sheets.get(name, b"")) and (places := _UNCALCULATED.findall(xml)):
        where = listing(map(bytes.decode, places))
        fault = f"The formulas in {where} have no saved result, and read as blank."
        notes.append(Caution(f"{fault} Open the workbook in a spreadsheet program, and save it."))
    merges = [(*_position(a, b, left), *_position(c, d, left)) for a, b, c, d in _MERGE.findall(xml)]
    return Sheet(_as_text(cells), UNIT_SEPARATOR, how, tuple(notes), name=name, left=left, merges=merges)


def sheets_xml(data: bytes) -> dict[str, bytes]:
    """Each sheet of an xlsx file, by name. Other formats have none."""
    if not data.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()))
        return {name: archive.read(member) for member, name in _sheet_names(archive).items()}


def with_sheets(data: bytes, sheets: Mapping[str, bytes]) -> bytes:
    """The xlsx file with the XML of those sheets replaced."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
        names = _sheet_names(archive)
        for member in archive.infolist():
            target.writestr(member, sheets.get(names.get(member.filename, "")) or archive.read(member))
    return copy.getvalue()


def _sheet_names(archive: zipfile.ZipFile) -> dict[str, str]:
    """By their members of the archive."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "").removeprefix("/").removeprefix("xl/") for link in links}
    return {
        member: sheet.attrib["name"]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and (member := f"xl/{targets.get(link)}") in archive.namelist()
    }


def _position(letters: bytes, digits: bytes, left: int = 0) -> tuple[int, int]:
    """Row and column, from 0."""
    return int(digits) - 1, sum((c - ord("@")) * 26**i for i, c in enumerate(reversed(letters))) - 1 - left


def _check_extent(xml: bytes) -> None:
    """The stated extent counts cells that are only coloured, and those take no room."""

    def fits(letters: bytes, digits: bytes) -> bool:
        row, column = _position(letters, digits)
        return (row + 1) * (column + 1) * CELL_BYTES <= most_bytes()

    if (stated := _DIMENSION.search(xml, 0, 4096)) and fits(*stated.groups()):
        return
    letters, digits = b"A", b"1"
    for cell in _FILLED.finditer(xml):
        letters, digits = max(letters, cell[1], key=lambda name: (len(name), name)), cell[2]
    if not fits(letters, digits):
        raise InputError(
            f"A sheet reaches to cell {(letters + digits).decode()}, which is past the limit on "
            "unpacked size. Delete the rows and columns beyond the table, or save it as CSV."
        )


def _find(names: list[str], sheet: str | int) -> str:
    for name in names:
        if isinstance(sheet, str) and name.strip().casefold() == sheet.strip().casefold():
            return name
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"It has no sheet {quote(sheet)}. Choose from {listing(names, most=20)}.")


def _choose(book: fastexcel.ExcelReader, how: Reading) -> tuple[str, list[str]]:
    """The first sheet with labels and numbers, or failing that the largest. Hidden ones come last."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0], []
    merit, known = {}, text_names(how.text_columns)
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, n_rows=HEAD_ROWS, dtypes="string")
        head = Sheet(_as_text(sheet.to_polars()), UNIT_SEPARATOR, how).head
        if any(map(any, head)):
            layout = find_layout(head, known)
            header = [] if layout.header is None else head[layout.header]
            labelled = bool(layout.numeric) and has_name(header, known)
            size = 0 if labelled else sheet.total_height * len(layout.numeric)
            merit[name] = (sheet.visible == "visible", labelled, size)
    if not merit:
        raise InputError("It is empty. Export the data again.")
    chosen = max(merit, key=merit.__getitem__)
    others = [name for name in merit if name != chosen]
    note = f"Sheet {quote(chosen)} is read, not {listing(others)}. --sheet chooses another."
    return chosen, [note] if others else []


def _as_text(cells: pl.DataFrame) -> bytes:
    return cells.write_csv(include_header=False, separator=UNIT_SEPARATOR).encode()


def _load(book: fastexcel.ExcelReader, name: str) -> tuple[pl.DataFrame, int]:
    """The cells as text, and how many empty columns to their left are not among them."""

    def stacked(dtype: fastexcel.DType) -> pl.Series:
        columns = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars().get_columns()
        return pl.concat(columns, rechunk=True)

    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if not sheet.width:
        return pl.DataFrame(), 0
    check_width(sheet.width)
    text, numbers = pl.concat(sheet.to_polars().get_columns(), rechunk=True), stacked("float")
    shown = text.cast(pl.Float64, strict=False)  # to nine decimals
    # Any number reads as a truth value and no text does, which tells 1.234 from "1.234".
    stored = stacked("boolean").is_not_null() & shown.is_not_null()
    text = numbers.cast(pl.String).zip_with((stored & (numbers != shown)).fill_null(False), text)
    text = (text + STORED).zip_with((stored & (numbers % 1 != 0)).fill_null(False), text)
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$|^1899-12-3[01] (\d\d:\d\d:\d\d)$", "$1$2")
    height = len(text) // sheet.width
    cells = pl.DataFrame({str(j): text.slice(j * height, height) for j in range(sheet.width)})
    return cells, sheet.selected_columns[0].absolute_index
