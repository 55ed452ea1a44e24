"""One spectrum as text: two columns, or an export that has the dark and reference readings too."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import quote
from ...features._spectra import joined_axis
from .._overrides import Overrides, Reading
from .._source import Caution, Table, text_positions
from ..tables._column_types import Body, type_columns
from ..tables._decoding import read_text
from ..tables._delimited import Delimited
from ..tables._layout import Row
from ..tables._rows import read_sheet
from ..tables._sheet import AXIS_WORD, Arranged, arrange, open_file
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


def read_text_scan(path: Path, overrides: Overrides) -> Scan:
    overrides = Overrides(
        decimal=overrides.decimal, encoding=overrides.encoding or "latin-1"
    )  # words hardly count
    data = read_text(path, overrides.encoding)[0]
    try:
        return two_columns(data, overrides.decimal)
    except InputError:
        if len(data) > MAX_SPECTRUM_BYTES or (scan := _export(path, overrides)) is None:
            raise
        return scan


def is_one_spectrum(arranged: Arranged, path: Path, how: Reading, features: Collection[str]) -> bool:
    """Whether columns of text are an axis and its intensities, not measurements of many samples."""
    sheet, layout, overrides = arranged.sheet, arranged.layout, how.overrides
    if not isinstance(sheet, Delimited) or len(sheet.data) > MAX_SPECTRUM_BYTES:
        return False
    names = ["column_1", "column_2"] if layout.header is None else sheet.head[layout.header]
    is_table = text_positions(names, how.text_columns) or (features and set(features) <= set(names))
    if is_table or overrides.samples_in_columns is not None:
        return False
    if len(layout.numeric) > 2:
        return is_export(names) and _export(path, overrides) is not None
    if len(layout.numeric) != 2 or sum(map(bool, sheet.head[-1])) > 2:
        return False
    if layout.header == 0 and not AXIS_WORD.search(names[0]):
        return False
    try:
        scan = two_columns(sheet.data, overrides.decimal)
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


def _export(path: Path, overrides: Overrides) -> Scan | None:
    how = Reading(overrides=overrides)
    try:
        sheet = open_file(path, how)
        frame = (sheet if isinstance(sheet, Table) else read_sheet(arrange(sheet, how), path, how)[0]).frame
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
    return Scan(x, y, axis.name, values.name, (note,))


def _pair_pattern(digits: str, gap: str) -> re.Pattern[str]:
    number = rf"[-+]?(?:{digits}|[.,]\d+)(?:e[-+]?\d+)?"
    return re.compile(rf'[\s"]*({number})(?:{gap})({number}|nan|[-+]?inf)[,;\s"]*', re.IGNORECASE | re.ASCII)


# A comma may separate the columns, and a space. Where something else does, either may be within a number.
_PAIRS = (
    _pair_pattern(r"\d+(?:\.\d*)?", r'[,;\s"]+'),
    _pair_pattern(r"\d[\d.,'’]*", r'","|[;\s"]+'),
    _pair_pattern(r"\d(?:[\d.,'’]|[ \xa0\u202f](?=\d{3}))*", r'","|[ "]*[;\t][;\s"]*'),
)
_FIRST_NUMBER = re.compile(r'[\s"]*([-+]?\d+(?:[.,]\d+)?)(?![\d./:-])')


def two_columns(data: bytes, decimal: str | None) -> Scan:
    """The longest run of lines that hold two numbers, whatever stands above and below it."""
    lines = {i + 1: line for i, line in enumerate(data.decode().split("\n")) if line.strip(" \t\r,;")}
    numbers, texts = list(lines), list(lines.values())
    readings = ([pattern.fullmatch(line) for line in texts] for pattern in _PAIRS)
    matches = min(readings, key=lambda found: found.count(None))
    found = np.flatnonzero([match is not None for match in matches])
    if len(found) < max(2, len(lines) / 10):
        raise InputError(
            "It does not hold a spectrum as two columns of numbers. Export it as the axis and the "
            "intensity, or as JCAMP-DX or SPC."
        )
    run = max(np.split(found, np.flatnonzero(np.diff(found) > 1) + 1), key=len)
    axis, values, notes = _pairs(
        [match.groups() for i in run if (match := matches[i])], run, numbers, decimal
    )

    def is_next_point(i: int, end: np.ndarray) -> bool:
        """Whether a line beside the run starts with the number that the axis would have there."""
        start = _FIRST_NUMBER.match(texts[i]) if 0 <= i < len(texts) and len(end) > 1 else None
        if start is None:
            return False
        guesses = [float(start[1].replace(",", ".")), float(start[1].split(",")[0])]
        return any(abs(guess - (2 * end[0] - end[1])) < abs(end[0] - end[1]) / 2 for guess in guesses)

    after = found[-1] > run[-1] or is_next_point(run[-1] + 1, axis[::-1])
    if after or len(found) - len(run) > MAX_HEADER_PAIRS or is_next_point(run[0] - 1, axis):
        i = run[-1] + 1 if after else run[0] - 1
        raise InputError(
            f"Line {numbers[i]}, {quote(texts[i].strip())}, is not two numbers. Correct or remove it."
        )
    header = [line for line in texts[: run[0]] if "unit" in line.lower()]
    words = " ".join(header + [line for line in texts[: run[0]][-1:] if AXIS_WORD.search(line)])
    return Scan(axis, values, words, words, notes)


def _pairs(
    pairs: list[tuple[str, ...]], run: np.ndarray, lines: list[int], decimal: str | None
) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    """The numbers, by the rules of a table's cells, and the doubts about them."""
    cells = pl.DataFrame(pairs, schema={"axis": pl.String, "intensity": pl.String}, orient="row")
    cells = cells.select(pl.all().str.replace(r"^0+(\d)", "$1"))
    has_commas = any("," in cell for pair in pairs for cell in pair)
    frame, notes = type_columns(
        Body(cells, pl.Series(lines).gather(run)), set(), ";" if has_commas else ",", decimal
    )
    axis, values = frame.cast(pl.Float64, strict=False).to_numpy().T
    return axis, values, tuple(note for note in notes if isinstance(note, Caution))
