"""One spectrum as text: two columns, or an export that has the dark and reference readings too."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import quote
from ...features._spectra import joined_axis
from .._overrides import NO_OVERRIDES
from .._source import text_positions
from ..tables._delimited import Delimited, read_text
from ..tables._layout import Layout, Row
from ..tables._orientation import AXIS_WORD
from ..tables._samples import SheetSource
from ._scan import Scan

MAX_HEADER_PAIRS = 2  # lines of a text file's header that may happen to be two numbers
MIN_SPECTRUM_POINTS = 32  # different intensities; a column of class codes has fewer
MAX_SPECTRUM_BYTES = 2**23  # two columns of text this long would pass the limit on columns
# The finished spectrum of an export, by preference.
SIGNALS = (
    *(r"absorbance|abs\b", r"transmi|%\s*t", r"reflect|%\s*r\b"),
    *("processed|corrected|subtracted", "intensity|signal", "counts|sample|scope|raw"),
)
_OTHER_READING = re.compile(r"pixel|index|dark|ref|white|background|baseline|error|std|sigma", re.IGNORECASE)


def read_text_scan(path: Path) -> Scan:
    data = read_text(path)[0]
    try:
        return two_columns(data)
    except InputError:
        if len(data) > MAX_SPECTRUM_BYTES or (scan := _export(path)) is None:
            raise
        return scan


def is_one_spectrum(source: SheetSource, sheet: object, layout: Layout) -> bool:
    """Whether columns of text are an axis and its intensities, not measurements of many samples."""
    if not isinstance(sheet, Delimited) or len(sheet.data) > MAX_SPECTRUM_BYTES:
        return False
    names = ["column_1", "column_2"] if layout.header is None else sheet.head[layout.header]
    if text_positions(names, source.text_columns) or (source.features and set(source.features) <= set(names)):
        return False
    if len(layout.numeric) > 2:
        return is_export(names) and _export(source.path) is not None
    if len(layout.numeric) != 2 or sum(map(bool, sheet.head[-1])) > 2:
        return False
    if layout.header == 0 and not AXIS_WORD.search(names[0]):
        return False
    try:
        scan = two_columns(sheet.data)
    except InputError:
        return False
    return len(np.unique(scan.values)) >= MIN_SPECTRUM_POINTS and joined_axis(scan.axis) is not None


def is_export(names: Row) -> bool:
    """Whether a header names an axis and the readings of one measurement, and nothing else."""
    others = [name for name in names if name and not AXIS_WORD.search(name)]
    kinds = [_signal(name) for name in others]
    if len(others) == sum(map(bool, names)) or set(kinds) <= {None}:
        return False
    if any(
        kind is None and not _OTHER_READING.search(name) for name, kind in zip(others, kinds, strict=True)
    ):
        return False
    return kinds.count(min(kind for kind in kinds if kind is not None)) == 1


def _signal(name: str) -> int | None:
    """The rank in SIGNALS of a column's name. "Dark counts" has none."""
    rank = next((k for k, pattern in enumerate(SIGNALS) if re.search(pattern, name, re.IGNORECASE)), None)
    return None if rank is not None and rank > 3 and _OTHER_READING.search(name) else rank


def _export(path: Path) -> Scan | None:
    source = SheetSource(path, None, (), NO_OVERRIDES)
    try:
        frame = source.read(source.open())[0].frame
    except InputError:
        return None
    if not is_export(frame.columns):
        return None
    varying = [column for column in frame if column.dtype.is_numeric() and column.drop_nulls().n_unique() > 1]
    axes = [
        column for column in varying if AXIS_WORD.search(column.name) and joined_axis(column.drop_nulls())
    ]
    signals = [
        column for column in varying if not AXIS_WORD.search(column.name) and _signal(column.name) is not None
    ]
    if not axes or not signals:
        return None
    axis = max(axes, key=lambda column: "shift" in column.name.lower())
    values = min(signals, key=lambda column: _signal(column.name) or 0)
    x, y = pl.DataFrame([axis, values]).cast(pl.Float64).drop_nulls(axis.name).to_numpy().T
    note = f"Of an export's columns, {quote(values.name)} is read against {quote(axis.name)}."
    return Scan(x, y, unit=values.name, notes=(note,))


def _pair_pattern(mark: str, separators: str) -> re.Pattern[str]:
    number = rf"[-+]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?"
    gap = rf'[{separators}\s"]'
    return re.compile(rf'[\s"]*({number}){gap}+({number}|nan|[-+]?inf){gap}*', re.IGNORECASE | re.ASCII)


_PAIRS = (_pair_pattern(".", ",;"), _pair_pattern(",", ";"))


def two_columns(data: bytes) -> Scan:
    """The longest run of lines that hold two numbers, whatever stands above and below it."""
    lines = [(i + 1, line) for i, line in enumerate(data.decode().split("\n")) if line.strip(" \t\r,;")]
    readings = ([pattern.fullmatch(line) for _, line in lines] for pattern in _PAIRS)
    matches = max(readings, key=lambda found: len(found) - found.count(None))
    found = np.flatnonzero([match is not None for match in matches])
    if len(found) < max(2, len(lines) / 10):
        raise InputError(
            "It does not hold a spectrum as two columns of numbers. Export it as the axis and the "
            "intensity, or as JCAMP-DX or SPC."
        )
    run = max(np.split(found, np.flatnonzero(np.diff(found) > 1) + 1), key=len)
    broken = run[-1] + 1 if found[-1] > run[-1] else run[0] - 1
    if found[-1] > run[-1] or len(found) - len(run) > MAX_HEADER_PAIRS:
        number, line = lines[broken]
        raise InputError(f"Line {number}, {quote(line.strip())}, is not two numbers. Correct or remove it.")
    pairs = [[float(cell.replace(",", ".")) for cell in match.groups()] for i in run if (match := matches[i])]
    axis, values = np.array(pairs).T
    return Scan(axis, values)
