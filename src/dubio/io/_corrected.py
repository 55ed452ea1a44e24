"""A copy of the user's file in which a few cells, and nothing else, are changed."""

import io
import json
import re
import warnings
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from copy import copy as duplicate
from pathlib import Path
from typing import Any

from .._wording import listing, quote
from ..features._cell_types import proven_mark
from ._files import reading, signature
from ._formats import open_file
from ._overrides import Reading
from ._spreadsheets import FORMULA, HARMLESS
from ._table import Table
from .instruments._binary import binary_reader
from .tables._decoding import read_text
from .tables._delimited import SPACED_CELL
from .tables._samples import read_sheet
from .tables._sheet import Sheet
from .tables._typed import NUMPY_SIGNATURE, fields
from .tables._workbook import sheets_xml, with_sheets

Changes = Mapping[int, str | float]  # a column's new cells, by their rows' source
Cells = Mapping[tuple[int, int], str | float]  # by row and column, from 0

BINARY_SIGNATURES = (b"PAR1", b"MATL", NUMPY_SIGNATURE)  # of the other formats that carry their own types

_FORMULA_CELL = re.compile(
    rb'<c r="(\w+)"([^>]*)>\s*(<f\b[^>]*/>|<f\b[^>]*>[^<]*</f>)\s*(<v>[^<]*</v>|<v ?/>)'
)
_TYPE = re.compile(rb' t="\w+"|$')  # of a cell, or the place for it
_NOT_KEPT = {  # by openpyxl, and their marks in a workbook's XML
    "shapes and text boxes": b"<xdr:sp",
    "some styling of charts": b"<c:chart ",
    "sparklines": b":sparklineGroup",
    "slicers": b":slicerList",
    "form controls": b"<controlPr",
    "newer rules of format": b"<x14:conditionalFormatting",
    "some lists of choices": b"<x14:dataValidation",
}


def write_corrected(
    folder: Path, path: Path, how: Reading, column: str, changes: Changes, stem: str = "corrected"
) -> str | None:
    """Write the copy, and return its name.

    None, with nothing written, unless the file is text or xlsx and has that column.
    """
    with reading(path):
        if not path.is_file() or binary_reader(path) or signature(path) in BINARY_SIGNATURES:
            return None
        if (copy := _copy(path, how, column, changes)) is None:
            return None
    suffix, content = copy
    (folder / f"{stem}{suffix}").write_bytes(content)
    return f"{stem}{suffix}"


def losses(path: Path) -> list[str]:
    """A note on what the copy of a workbook lacks, if anything."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as book:
        parts = [book.read(name) for name in book.namelist() if re.match("xl/(drawings|worksheets)/", name)]
    lost = [name for name, mark in _NOT_KEPT.items() if any(mark in part for part in parts)]
    note = (
        f"The copy of {quote(path.name)} has its cells, formats and formulas, but lacks {listing(lost, 7)}. "
        "To keep those, make the changes of changes.csv in the workbook itself."
    )
    return [note] if lost else []


def _copy(path: Path, how: Reading, column: str, changes: Changes) -> tuple[str, bytes] | None:
    """Its suffix and its content."""
    if isinstance(sheet := open_file(path, how), Table):
        if column not in sheet.frame.columns:
            return None
        return ".jsonl", _json_lines(read_text(path, how.encoding)[0], column, changes)
    table = read_sheet(oriented := sheet.oriented())
    if column not in table.positions:
        return None
    j, top = table.positions[column], oriented.turned_at
    cells = {(line - 1, j) if top is None else (top + j, line - 1): new for line, new in changes.items()}
    if not sheet.is_delimited:
        return _workbook(path, sheet, cells, is_turned=top is not None)
    rows, layout = oriented.first_samples, oriented.layout
    marks = (proven_mark(row[k] for row in rows) for k in [j, *sorted(layout.numeric)] if k < layout.n_cells)
    mark = how.decimal or next(filter(None, marks), ".")
    own = set(table.frame[column].unique())  # which become no more live than they were

    def spelt(new: str | float) -> str:
        if not isinstance(new, str):
            return repr(float(new)).removesuffix(".0").replace(".", mark)
        is_risky = re.search(FORMULA, new) and not re.match(HARMLESS, new) and new not in own
        return f"'{new}" if is_risky else new

    data, encoding = read_text(path, how.encoding)
    data = _delimited(data, sheet, {place: spelt(new) for place, new in cells.items()})
    return ".csv", data.decode().encode(encoding if encoding.startswith("utf") else "utf-8-sig")


def _delimited(data: bytes, sheet: Sheet, cells: Mapping[tuple[int, int], str]) -> bytes:
    lines, gap = io.BytesIO(data).readlines(), sheet.separator.encode()
    starts = sheet.first_lines(max((i + 1 for i, _ in cells), default=0))
    quoted = b"" if sheet.unquoted else rb'(?: *"(?:[^"]|"")*")?'
    any_cell = re.compile(rb"(?:^|(?<=%b))%b[^%b\r\n]*" % (re.escape(gap), quoted, re.escape(gap)))
    special = re.compile(r'["\r\n]|' + (r"\s" if sheet.spaced else re.escape(sheet.separator)))
    for (i, j), text in cells.items():
        record = b"".join(lines[starts[i] : starts[i + 1]])
        spans = [cell.span() for cell in (SPACED_CELL if sheet.spaced else any_cell).finditer(record)]
        spans = [(a, b) for a, b in spans if a < b or i + 1 not in sheet.closed_up]
        start, end = spans[j] if j < len(spans) else (spans[-1][1],) * 2
        if not sheet.unquoted and (record[start:end].endswith(b'"') or special.search(text)):
            text = '"' + text.replace('"', '""') + '"'
        record = record[:start] + gap * (j + 1 - len(spans)) + text.encode() + record[end:]
        lines[starts[i] : starts[i + 1]] = [record, *[b""] * (starts[i + 1] - starts[i] - 1)]
    return b"".join(lines)


def _like(old: object, new: str | float) -> Any:
    """The new cell as a number, a truth value or a list, if the old one was."""
    if isinstance(new, str) and isinstance(old, list):
        return [_like(next(iter(old), ""), tag) for tag in new.split(";") if tag]
    if isinstance(new, str) and isinstance(old, int | float):
        with suppress(ValueError):
            if isinstance(value := json.loads(new), int | float) and json.dumps(value) == new:
                return value
    return new


def _json_lines(data: bytes, column: str, changes: Changes) -> bytes:
    lines = data.split(b"\n")
    for number, new in changes.items():
        record = json.loads(line := lines[number - 1])
        holder, key = next((place[1:] for place in fields(record) if place[0] == column), (record, column))
        holder[key] = _like(holder.get(key), new)
        lines[number - 1] = json.dumps(record, ensure_ascii=False).encode() + line[len(line.rstrip()) :]
    return b"\n".join(lines)


def _workbook(path: Path, read: Sheet, cells: Cells, *, is_turned: bool) -> tuple[str, bytes] | None:
    from openpyxl import load_workbook
    from openpyxl.workbook.properties import CalcProperties

    data, macros = path.read_bytes(), path.suffix.lower() == ".xlsm"
    try:
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(data), keep_vba=macros, rich_text=True)
    except Exception:  # it has no one error for another format, or for a style that it does not know
        return None
    sheet = book[str(read.name)]
    for (i, j), new in cells.items():
        row, column = i + 1, read.left + j + 1
        for merged in [one for one in sheet.merged_cells.ranges if sheet.cell(row, column).coordinate in one]:
            shown = merged.start_cell
            if shown.data_type == "f":  # a copy of the formula would have no saved result
                shown = load_workbook(io.BytesIO(data), data_only=True)[sheet.title][shown.coordinate]
            sheet.unmerge_cells(merged.coord)
            for place in (merged.top if is_turned else merged.left)[1:]:  # the other samples that it held for
                other = sheet.cell(*place, shown.value)
                other.data_type = shown.data_type
                for part in ("font", "fill", "alignment", "number_format"):
                    setattr(other, part, duplicate(getattr(shown, part)))
        cell = sheet.cell(row, column)
        cell.value = value = _like(cell.value, new)
        if isinstance(value, str) and re.search(FORMULA, value):
            cell.data_type, cell.quotePrefix = "s", True
    book.calculation = book.calculation or CalcProperties()
    book.calculation.fullCalcOnLoad = True
    book.save(copy := io.BytesIO())
    old, saved = sheets_xml(data), sheets_xml(copy.getvalue())
    sheets = {name: _with_results(xml, old.get(name, b"")) for name, xml in saved.items()}
    return ".xlsm" if macros else ".xlsx", with_sheets(copy.getvalue(), sheets)


def _with_results(xml: bytes, original: bytes) -> bytes:
    """openpyxl drops the formulas' saved results, which are all that programs such as dubio read."""
    results = {cell[1]: (_TYPE.findall(cell[2])[0], cell[4]) for cell in _FORMULA_CELL.finditer(original)}

    def restored(cell: re.Match[bytes]) -> bytes:
        kind, result = results.get(cell[1], (b"", cell[4]))
        return b'<c r="%b"%b>%b%b' % (cell[1], _TYPE.sub(kind, cell[2], 1), cell[3], result)

    return _FORMULA_CELL.sub(restored, xml)
