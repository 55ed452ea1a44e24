"""From the rows of a text file or a workbook to a typed frame of samples."""

import re
import unicodedata
from collections import Counter
from itertools import chain, compress, pairwise, repeat
from pathlib import Path

import polars as pl

from ..._errors import InputError
from ..._wording import line_list, listing, quote
from ...features._cell_types import PADDING, is_word, rough_value
from ...features._spectra import axis_value, joined_axis, overlap_note
from ...features._units import AXIS_UNITS, Units, named_unit
from .._overrides import Reading, blank_codes, text_names, text_positions
from .._table import Caution, Table
from ._column_types import Body, as_written, type_columns
from ._footer import drop_footer, ends_in_sums
from ._grid import Declared
from ._layout import NO_NAME, Layout, Row
from ._sheet import AXIS_WORD, SAMPLE_NAMES, Arranged, Sheet, open_file


def read_rows(path: Path, how: Reading) -> Table:
    """Never turned, and never taken for a spectrum."""
    opened = open_file(path, how)
    return opened if isinstance(opened, Table) else read_sheet(opened, path, how)[0]


def read_list(path: Path, how: Reading) -> pl.Series | None:
    """Each line of a file that has one column, with null for a blank one."""
    opened = open_file(path, Reading(None, how.text_columns, header=0, encoding=how.encoding), spaces=False)
    if isinstance(opened, Table) or any(any(row[1:]) for row in opened.sheet.head):
        return None
    return as_written(opened.sheet.grid().cells.to_series())


def read_sheet(arranged: Arranged, path: Path, reading: Reading) -> tuple[Table, dict[str, int]]:
    """The samples without the titles, units, totals and footnotes around them, and each column's position."""
    sheet, layout, turned = arranged.sheet, arranged.layout, arranged.turned_at is not None
    *_, label, aside, codes = sheet.declared or Declared(0, 0, None)
    text_columns = [*reading.text_columns, *[SAMPLE_NAMES] * turned, *filter(None, [label, *aside])]
    header, notes = _header(sheet, layout, text_names(text_columns))
    rows = [header or [], *sheet.head[layout.start :]]
    margin = min((next(j for j, cell in enumerate(row) if cell) for row in rows if any(row)), default=0)
    as_text = text_positions(_names(header, margin, max(map(len, rows))), text_columns)
    body = sheet.body(layout, header, {margin + j for j in as_text})
    body, positions = _name_columns(body.filter(_filled_rows(body.cells)), header, margin, notes)

    repeats = _repeats_of_header(body.cells[:, int(turned) :])
    if AXIS_WORD.search(arranged.axis_name) and arranged.axis_name in body.cells[:, 0].filter(~repeats):
        raise InputError("Its spectra have axes of their own, which differ. Export each to its own file.")
    if repeats.any():
        where = f"The header is repeated on {line_list(body.lines.filter(repeats))}, and skipped there."
        notes.append(Caution(f"{where} If these lines are samples, say so with --header 0."))
    is_measured = bool(layout.numeric - {margin + j for j in as_text})
    body, footer_notes = drop_footer(body.filter(~repeats), bool(layout.numeric), is_measured)
    if body.cells.is_empty():
        raise InputError("It has a header but no rows of data. Export it again with its rows.")

    cells, code_notes = blank_codes(body.cells, reading.missing + codes)
    named = {cells.columns[j] for j in text_positions(cells.columns, text_columns)}
    decimal = "." if sheet.declared else reading.decimal
    frame, cell_notes = type_columns(body._replace(cells=cells), named, sheet.separator, decimal)
    lines = body.lines.alias("source")
    if ends_in_sums(frame):
        footer_notes.append(Caution(f"Line {lines[-1]} is left out: it holds the totals of the rows above."))
        frame, lines = frame[:-1], lines[:-1]
    empty = [c.name for c in frame if turned and not c.count() and axis_value(c.name) is None]
    table = Table(
        frame.drop(empty) if 0 < len(empty) < frame.width else frame,  # they were blank lines and remarks
        lines,
        (*sheet.notes, *notes, *code_notes, *footer_notes, *cell_notes),
        (path,),
        label if label in positions else None,
        tuple(name for name in aside if name in positions),
        sheet.name,
        Units(named_unit(arranged.axis_name, AXIS_UNITS)),
        sheet.encoding,
        names=frame.to_series() if turned and frame.dtypes[0] == pl.String else None,
    )
    return table, positions


def _header(sheet: Sheet, layout: Layout, known_names: set[str]) -> tuple[Row | None, list[str]]:
    """The header's cells, each above its column, and notes on the rows that are passed over."""
    head, notes = sheet.head, []
    top = layout.start if layout.header is None else layout.header
    if titles := [i + 1 for i in range(top) if any(head[i])]:
        first = " ".join(filter(None, head[titles[0] - 1]))
        notes.append(f"The text above the table is skipped: {line_list(titles)} ({quote(first)}).")
    if layout.header is None:
        return None, [
            *notes,
            "There is no header, so the columns are named column_1, column_2 and so on. "
            "If there is one, give its line with --header.",
        ]
    if layout.doubtful:
        notes.append(
            Caution(
                f"Line {top + 1} is read as the header, though some of its cells look like data. "
                "If it is a sample, say so with --header 0."
            )
        )
    if units := [i + 1 for i in range(top + 1, layout.start) if any(head[i])]:
        cells = [cell for line in units for cell in head[line - 1] if cell]
        note = f"The units or types under the header are skipped: {line_list(units)} ({listing(cells, 3)})."
        notes.append(note if all(map(NO_NAME.fullmatch, filter(is_word, cells))) else Caution(note))

    header = head[top]
    stacked = list(zip(header, chain(head[top - 1] if top else (), repeat("")), strict=False))
    if any(not name and above.casefold() in known_names for name, above in stacked):  # merged cells
        header = [name or above for name, above in stacked]
        notes.append(f"Columns with no name on line {top + 1} take theirs from line {top}.")
    if header[0] == "#" and len(header) == layout.n_cells + 1:  # numpy.savetxt
        return header[1:], notes
    if len(header) == layout.n_cells - 1 and _has_row_names(sheet, layout):
        return ["", *header], [
            *notes,
            "The header is one name short, so the first column is read as row names.",
        ]
    return [header[0].removeprefix("# "), *header[1:]], notes


def _has_row_names(sheet: Sheet, layout: Layout) -> bool:
    """Whether the cell that rows have over the header is R's row name, not half a number or a blank."""
    rows = [row for row in sheet.head[layout.start :] if len(row) == layout.n_cells]
    whole = [all(cell.lstrip("-").isdecimal() for cell in column) for column in zip(*rows, strict=True)]
    if sheet.separator == "," and any(map(all, pairwise(whole[1:]))):
        return False
    return len({row[0] for row in rows}) == len(rows) and any(row[-1] for row in rows)


def _names(header: Row | None, first: int, stop: int) -> list[str]:
    if header is None:
        return [f"column_{j + 1}" for j in range(stop - first)]
    cells = (header + [""] * stop)[first:stop]
    names = (unicodedata.normalize("NFC", re.sub(r"\s*\n\s*", " ", cell)) for cell in cells)
    return [name or f"unnamed_{j + 1}" for j, name in enumerate(names)]


def _filled(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return (column.str.strip_chars(PADDING) != "").fill_null(False)
    return column.is_not_null()


def _filled_rows(cells: pl.DataFrame) -> pl.Series:
    blank = pl.int_range(cells.height, eager=True)
    for column in cells:
        blank = blank.filter(~_filled(column.gather(blank)))
        if blank.is_empty():
            break
    return pl.repeat(True, cells.height, eager=True).scatter(blank, False)


def _name_columns(
    body: Body, header: Row | None, margin: int, notes: list[str]
) -> tuple[Body, dict[str, int]]:
    """Name the columns, without the nameless empty ones at either side."""
    columns = body.cells.get_columns()
    first = next((j for j in range(min(margin, len(columns))) if _filled(columns[j]).any()), margin)
    stop = len(columns)
    while stop > first and not any((header or [])[stop - 1 : stop]) and not _filled(columns[stop - 1]).any():
        stop -= 1
    names = _names(header, first, stop)
    kept = dict(enumerate(names, first))
    if len(set(names)) < len(names):
        points = [j for j in kept if axis_value(kept[j]) is not None]
        if (joined := joined_axis(kept[j] for j in points)) and joined[1].any():
            notes.append(Caution(overlap_note(*joined)))
            for j in compress(points, joined[1]):
                del kept[j]
    if doubled := [name for name, n in Counter(kept.values()).items() if n > 1]:
        raise InputError(
            f"More than one column is named {listing(doubled)}. Rename or remove the extra ones. "
            "If each column is a sample, say so with --samples-in-columns."
        )
    cells = pl.DataFrame({name: columns[j] for j, name in kept.items()})
    return body._replace(cells=cells), {name: j for j, name in kept.items()}


def _repeats_of_header(cells: pl.DataFrame) -> pl.Series:
    """The rows that repeat the header, as in files joined end to end."""
    same = pl.repeat(cells.width > 1, cells.height, eager=True)
    for column in cells:
        if not same.any():
            break
        if column.dtype == pl.String:
            same &= column.str.strip_chars(PADDING).replace("", None).fill_null(column.name) == column.name
        else:
            same &= column.eq_missing(rough_value(column.name))
    return same & (_filled(cells[:, -1]) if cells.width else False)
