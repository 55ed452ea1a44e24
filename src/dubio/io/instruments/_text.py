"""One spectrum as text: two columns, or an export that has the dark and reference readings too."""

import re
from collections.abc import Collection
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import line_list, quote
from ...features._cell_types import MISSING_NUMBER, is_number
from ...features._spectra import axis_value, detector_overlap, joined_axis, spectral_axis
from .._overrides import Reading, text_positions
from .._table import Caution, cautions
from ..tables._column_types import Body, type_columns
from ..tables._decoding import read_text
from ..tables._delimited import text_sheet
from ..tables._layout import AXIS_WORD, Row
from ..tables._samples import read_sheet
from ..tables._sheet import Sheet
from ._scan import Scan

MAX_HEADER_PAIRS = 2  # lines of a text file's header that may happen to be two numbers
MIN_SPECTRUM_POINTS = 32  # different intensities; a column of class codes has fewer
MAX_SPECTRUM_BYTES = 2**23  # two columns of text this long would pass the limit on columns
SAMPLE_LINES = 50  # that show what separates the columns
# The names of an export's spectrum, by preference.
FINISHED = (r"absorbance|abs\b", r"transmi|%\s*t", r"reflect|%\s*r\b", "processed|corrected|subtracted")
RAW = ("intensity|signal", "counts|sample|scope|raw")
_OTHER_READING = re.compile(r"pixel|index|dark|ref|white|background|baseline|error|std|sigma", re.IGNORECASE)
# A space may separate the columns, and a comma. Where something else does, either may be within a number.
_CELLS = [re.compile(rf'"[^"]*"|[^"\r{gaps}]+') for gaps in (";\t", ";\t ", ";\t ,")]
_NOT_FINITE = re.compile(r"(#?nan|[-+]?inf)$", re.IGNORECASE)


def read_text_scan(path: Path, how: Reading) -> Scan:
    data = read_text(path, how.encoding or "latin-1")[0]  # any will do for the numbers
    scan, fault = _two_columns(data, how.decimal)
    if scan is not None and not fault:
        return scan
    if len(data) <= MAX_SPECTRUM_BYTES:
        with suppress(InputError):
            if scan := _export(text_sheet(data, Reading(decimal=how.decimal))):
                return scan
    raise InputError(fault)


def is_one_spectrum(sheet: Sheet, features: Collection[str]) -> bool:
    """Whether columns of text are an axis and its intensities, not measurements of many samples."""
    how, layout = sheet.how, sheet.layout
    if not sheet.is_delimited or len(sheet.data) > MAX_SPECTRUM_BYTES or how.samples_in_columns is not None:
        return False
    names = ["column_1", "column_2"] if layout.header is None else sheet.head[layout.header]
    if text_positions(names, how.text_columns) or (features and set(features) <= set(names)):
        return False
    if len(layout.numeric) > 2:
        return _is_export(names) and _export(sheet) is not None
    if len(layout.numeric) != 2 or sum(map(bool, sheet.head[-1])) > 2:
        return False
    is_expected = spectral_axis(name for name in features if axis_value(name) is not None) is not None
    names_axis = any(map(AXIS_WORD.search, chain(*sheet.head[: layout.start])))
    if layout.header == 0 and not names_axis and not is_expected:
        return False
    scan = _two_columns(sheet.data, how.decimal)[0]
    least = 1 if is_expected else MIN_SPECTRUM_POINTS
    return bool(scan and len(np.unique(scan.values)) >= least and joined_axis(scan.axis))


def _is_export(names: Row) -> bool:
    """Whether a header names an axis and the readings of one measurement, and nothing else."""
    readings = [name for name in names if name and not AXIS_WORD.search(name)]
    ranks = [rank for rank in map(_signal, readings) if rank is not None]
    if not any(map(AXIS_WORD.search, names)) or not ranks or ranks.count(min(ranks)) > 1:
        return False
    return all(_signal(name) is not None or _OTHER_READING.search(name) for name in readings)


def _signal(name: str) -> int | None:
    """The rank of a column's name as the spectrum. "Dark counts" has none."""
    patterns = FINISHED if _OTHER_READING.search(name) else FINISHED + RAW
    return next((k for k, pattern in enumerate(patterns) if re.search(pattern, name, re.IGNORECASE)), None)


def _export(sheet: Sheet) -> Scan | None:
    try:
        table = read_sheet(sheet)
    except InputError:
        return None
    if not _is_export(table.frame.columns):
        return None
    varying = [c for c in table.frame if c.dtype.is_numeric() and c.drop_nulls().n_unique() > 1]
    axes = [c for c in varying if AXIS_WORD.search(c.name) and joined_axis(c.drop_nulls())]
    signals = [c for c in varying if not AXIS_WORD.search(c.name) and _signal(c.name) is not None]
    if not axes or not signals:
        return None
    axis = max(axes, key=lambda column: "shift" in column.name.lower())
    values = min(signals, key=lambda column: _signal(column.name) or 0)
    x, y = pl.DataFrame([axis, values]).cast(pl.Float64).drop_nulls(axis.name).to_numpy().T
    note = f"Of an export's columns, {quote(values.name)} is read against {quote(axis.name)}."
    notes = [note, *cautions(table.notes)]
    if axis.has_nulls():
        where = line_list(table.source.filter(axis.is_null()))
        notes.append(Caution(f"Left out, for want of a place on the axis: {where}."))
    return Scan(x, y, axis.name, values.name, tuple(notes))


def _two_columns(data: bytes, decimal: str | None) -> tuple[Scan | None, str]:
    """The longest run of lines that hold two numbers, whatever stands above and below it, and any fault."""
    lines = {i + 1: line for i, line in enumerate(data.decode().split("\n")) if line.strip(" \t\r,;")}
    numbers, texts = list(lines), list(lines.values())
    sample = texts[:: 1 + len(texts) // SAMPLE_LINES]
    cell = max(_CELLS, key=lambda cell: sum(_is_point(_split(line, cell)) for line in sample))
    rows = [_split(line, cell) for line in texts]
    found = np.flatnonzero(list(map(_is_point, rows)))
    if len(found) < max(2, len(lines) / 10):
        return None, (
            "It does not hold a spectrum as two columns of numbers. Export it as the axis and the "
            "intensity, or as JCAMP-DX or SPC."
        )
    run = max(np.split(found, np.flatnonzero(np.diff(found) > 1) + 1), key=len)
    first, stop = run[0], run[-1] + 1
    scan = _parsed(rows[first:stop], numbers[first:stop], decimal)
    axis, values = scan.axis, scan.values
    if detector_overlap(axis) is None and detector_overlap(values) is not None:
        axis, values = values, axis

    header = [line for line in texts[:first] if "unit" in line.lower()]
    words = " ".join(header + [line for line in texts[:first][-1:] if AXIS_WORD.search(line)])
    fault = ""
    after = found[-1] >= stop or any(_is_spoilt(row, axis[::-1]) for row in rows[stop : stop + 1])
    if after or len(found) - len(run) > MAX_HEADER_PAIRS or (first and _is_spoilt(rows[first - 1], axis)):
        i = stop if after else first - 1
        fault = f"Line {numbers[i]}, {quote(texts[i].strip())}, is not two numbers. Correct or remove it."
    return Scan(axis, values, words, words, scan.notes), fault


def _split(line: str, cell: re.Pattern[str]) -> Row:
    return [text for found in cell.findall(line) if (text := found.strip(' ",'))]


def _is_point(row: Row) -> bool:
    return len(row) == 2 and is_number(row[0]) and (is_number(row[1]) or bool(_NOT_FINITE.match(row[1])))


def _is_spoilt(row: Row, end: np.ndarray) -> bool:
    """Whether a line beside that end of the axis is its next point, with one of the numbers unreadable."""
    has_value = len(row) == 2 and is_number(row[1])
    if has_value and (row[0].lower() in MISSING_NUMBER or _NOT_FINITE.match(row[0])):
        return True
    x = axis_value(row[0]) if row and len(end) > 1 else None
    return x is not None and abs(x - (2 * end[0] - end[1])) < abs(end[0] - end[1]) / 2


def _parsed(rows: list[Row], lines: list[int], decimal: str | None) -> Scan:
    """The axis and the values, by the rules of a table's cells, and the doubts about them."""
    with suppress(ValueError):
        if decimal != "," and not np.isinf(plain := np.array(rows, np.float64)).any():
            return Scan(plain[:, 0], plain[:, 1])
    cells = pl.DataFrame(rows, schema={"axis": pl.String, "intensity": pl.String}, orient="row")
    cells = cells.select(pl.all().str.replace(r"^0+(\d)", "$1"))
    has_commas = any("," in cell for row in rows for cell in row)
    frame, notes = type_columns(Body(cells, pl.Series(lines)), set(), ";" if has_commas else ",", decimal)
    axis, values = frame.cast(pl.Float64, strict=False).to_numpy().T
    return Scan(axis, values, notes=cautions(notes))
