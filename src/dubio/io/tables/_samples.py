"""From a sheet to a table of its samples, without the titles, units, totals and remarks around them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from itertools import chain, compress, pairwise, repeat

import polars as pl

from ..._errors import InputError
from ..._wording import line_list, listing, quote
from ...features._cell_types import PADDING, is_number, is_word, rough_value
from ...features._spectra import axis_value, joined_axis, overlap_note
from ...features._units import AXIS_UNITS, Units, named_unit
from .._overrides import blank_codes, text_names, text_positions
from .._table import Caution, Table
from ._column_types import Body, type_columns
from ._layout import AXIS_WORD, NO_NAME, Row, left_margin
from ._sheet import SAMPLE_NAMES, Sheet

MAX_FOOTER_ROWS = 30
MIN_ROWS_SUMMED = 5  # a row may equal the sum of fewer by chance
SUM_TOLERANCE = 1e-3  # a total is often shown rounded

_TOTAL = re.compile(
    r"(?:(?:grand|sub|column) ?)?(?:totals?|sum|summe|gesamt(?:summe|ergebnis)?|somme|totale|totaal|suma|Σ)"
    r"(?: ?[(:].*)?",
    re.IGNORECASE,
)
_STATISTIC = re.compile(
    r"(?:mean|average|avg|median|mittelwert|moyenne|min(?:imum)?|max(?:imum)?|count|n|%? ?rsd|cv|sem?"
    r"|s\.?d|std?\.? ?dev|std|standard deviation|variance)\.?(?: ?[(:].*)?",
    re.IGNORECASE,
)


def read_sheet(sheet: Sheet) -> Table:
    how, layout, notes = sheet.how, sheet.layout, list(sheet.notes)
    turned = sheet.turned_at is not None
    text_columns = [*how.text_columns, *filter(None, [layout.label, *layout.aside])]
    if turned:
        text_columns.append(SAMPLE_NAMES)
    header = _header(sheet, text_names(text_columns), notes)
    margin = left_margin([header or [], *sheet.head[layout.start :]])
    as_text = {margin + j for j in text_positions(_names(header, margin, sheet.width), text_columns)}

    body = sheet.body(header, as_text, notes)
    body = body.without(_rows_where_all(body.cells, _is_blank))
    positions = _positions(body.cells, header, margin, notes)
    columns = body.cells.get_columns()
    body = body._replace(cells=pl.DataFrame({name: columns[j] for name, j in positions.items()}))
    body = _without_repeated_headers(body, sheet, notes)
    if layout.numeric:
        body = _without_footer(body, bool(layout.numeric - as_text), notes)
    if body.cells.is_empty():
        raise InputError("It has a header but no rows of data. Export it again with its rows.")

    cells, code_notes = blank_codes(body.cells, (*how.missing, *layout.missing))
    verbatim = {cells.columns[j] for j in text_positions(cells.columns, text_columns)}
    decimal = "." if layout.is_declared else how.decimal
    frame, cell_notes = type_columns(body._replace(cells=cells), verbatim, sheet.separator, decimal)
    lines = body.lines
    if _ends_in_sums(frame):
        notes.append(Caution(f"Line {lines[-1]} is left out: it holds the totals of the rows above."))
        frame, lines = frame[:-1], lines[:-1]
    empty = [column.name for column in frame if turned and not column.count()]
    remarks = [name for name in empty if axis_value(name) is None]  # and blank lines, before it was turned
    return Table(
        frame.drop(remarks) if 0 < len(remarks) < frame.width else frame,
        lines,
        (*notes, *code_notes, *cell_notes),
        label=layout.label if layout.label in positions else None,
        aside=tuple(name for name in layout.aside if name in positions),
        sheet=sheet.name,
        units=Units(named_unit(sheet.axis_name, AXIS_UNITS)),
        encoding=sheet.encoding,
        names=frame.to_series() if turned and frame.dtypes[0] == pl.String else None,
        positions=positions,
    )


def _header(sheet: Sheet, known_names: set[str], notes: list[str]) -> Row | None:
    """The header's cells, each above its column. The rows that are passed over are added to ``notes``."""
    head, layout = sheet.head, sheet.layout
    top = layout.start if layout.header is None else layout.header
    if titles := [i + 1 for i in range(top) if any(head[i])]:
        first = " ".join(filter(None, head[titles[0] - 1]))
        notes.append(f"The text above the table is skipped: {line_list(titles)} ({quote(first)}).")
    if layout.header is None:
        notes.append(
            "There is no header, so the columns are named column_1, column_2 and so on. "
            "If there is one, give its line with --header."
        )
        return None
    if layout.doubtful:
        doubt = f"Line {top + 1} is read as the header, though some of its cells look like data."
        notes.append(Caution(f"{doubt} If it is a sample, say so with --header 0."))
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
        return header[1:]
    if len(header) == layout.n_cells - 1 and _has_row_names(sheet):
        notes.append("The header is one name short, so the first column is read as row names.")
        return ["", *header]
    return [header[0].removeprefix("# "), *header[1:]]


def _has_row_names(sheet: Sheet) -> bool:
    """Whether the cell that rows have over the header is R's row name, not half a number or a blank."""
    rows = sheet.first_samples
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


def _positions(cells: pl.DataFrame, header: Row | None, margin: int, notes: list[str]) -> dict[str, int]:
    """Each column by its name, without the nameless empty ones at either side."""
    columns = cells.get_columns()
    first = next((j for j, column in enumerate(columns[:margin]) if not _is_blank(column).all()), margin)
    stop = len(columns)
    while stop > first and not any((header or [])[stop - 1 : stop]) and _is_blank(columns[stop - 1]).all():
        stop -= 1
    names = dict(enumerate(_names(header, first, stop), first))
    if len(set(names.values())) < len(names):
        points = [j for j in names if axis_value(names[j]) is not None]
        if (joined := joined_axis(names[j] for j in points)) and joined[1].any():
            notes.append(Caution(overlap_note(*joined)))
            for j in compress(points, joined[1]):
                del names[j]
    if doubled := [name for name, n in Counter(names.values()).items() if n > 1]:
        raise InputError(
            f"More than one column is named {listing(doubled)}. Rename or remove the extra ones. "
            "If each column is a sample, say so with --samples-in-columns."
        )
    return {name: j for j, name in names.items()}


def _rows_where_all(cells: pl.DataFrame, test: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """The rows whose every cell passes. Few do, so most columns are never looked at."""
    rows = pl.int_range(cells.height, eager=True)
    for column in cells:
        if rows.is_empty():
            break
        rows = rows.filter(test(column.gather(rows)))
    return rows


def _is_blank(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.str.strip_chars(PADDING).fill_null("") == ""
    return column.is_null()


def _is_own_name(column: pl.Series) -> pl.Series:
    """Or blank, if the column is text."""
    if column.dtype == pl.String:
        return column.str.strip_chars(PADDING).fill_null("").is_in(["", column.name])
    return column.eq_missing(rough_value(column.name))


def _without_repeated_headers(body: Body, sheet: Sheet, notes: list[str]) -> Body:
    """As files have that are joined end to end, and spectra in columns that each come with the axis."""
    cells = body.cells if sheet.turned_at is None else body.cells[:, 1:]
    if cells.width > 1:
        repeats = _rows_where_all(cells, _is_own_name)
        repeats = repeats.filter(~_is_blank(cells[repeats, -1]))
        if len(repeats):
            where = f"The header is repeated on {line_list(body.lines[repeats])}, and skipped there."
            notes.append(Caution(f"{where} If these lines are samples, say so with --header 0."))
            body = body.without(repeats)
    if AXIS_WORD.search(sheet.axis_name) and sheet.axis_name in body.cells[:, 0].cast(pl.String):
        raise InputError("Its spectra have axes of their own, which differ. Export each to its own file.")
    return body


def _without_footer(body: Body, is_measured: bool, notes: list[str]) -> Body:
    """Leave out the totals, statistics and remarks that a word gives away.

    Unless the table ``is_measured``, its numbers are labels or IDs, and a row of words is an unlabelled text.
    """
    footer: list[str] = []
    while body.cells.width > 1 and body.cells.height > 1 and len(footer) < MAX_FOOTER_ROWS:
        row = body.cells.row(-1)
        filled = [j for j, cell in enumerate(row) if cell is not None and str(cell).strip(PADDING)]
        texts = {j: row[j].strip(PADDING) for j in filled if isinstance(row[j], str)}
        words = {j: text for j, text in texts.items() if not is_number(text)}
        if not words:
            break
        j, word = next(iter(words.items()))
        if word in body.cells[:-1, j].str.strip_chars(PADDING):  # a class may be called Total or Average
            break
        alone = not any(re.match(r"\w", other) for k, other in words.items() if k != j)
        if (_TOTAL.fullmatch(word) and (alone or j == filled[0])) or (_STATISTIC.fullmatch(word) and alone):
            reason = "it sums up the rows above"
        elif is_measured and len(words) == len(filled) and len(filled) < max(2, len(row) / 2):
            reason = "it holds no measurements"
        else:
            break
        footer.append(Caution(f"Line {body.lines[-1]} ({quote(word)}) is left out: {reason}."))
        body = body._replace(cells=body.cells[:-1], lines=body.lines[:-1])
    notes.extend(reversed(footer))
    return body


def _ends_in_sums(frame: pl.DataFrame) -> bool:
    """Whether the last row is one of totals that does not say so."""
    if frame.height <= MIN_ROWS_SUMMED:
        return False
    summed, others = 0, 0
    for column in frame:
        last, above = column[-1], column[:-1]
        if last is None:
            continue
        if not column.dtype.is_numeric():
            if (above == last).any():
                return False
        elif math.isclose(last, above.cast(pl.Float64).sum(), rel_tol=SUM_TOLERANCE):
            summed += (above != 0).sum() >= MIN_ROWS_SUMMED
        elif (others := others + 1) > 1:  # one may be a serial number
            return False
    return summed > others
