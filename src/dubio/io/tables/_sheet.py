"""Opening any file of rows, and finding which way a sheet's samples run."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ...features._cell_types import is_number
from ...features._spectra import joined_axis
from .._files import signature
from .._overrides import Reading, text_names
from .._parquet_folder import open_parquet
from .._table import Caution, Table
from ._arrays import JSON_START, NUMPY_SIGNATURE, read_json_lines, read_numpy, typed_table
from ._declared import ARFF_START, orange_header, read_arff
from ._decoding import WESTERN, read_text
from ._delimited import Delimited
from ._grid import Grid
from ._layout import Layout, Row, find_layout, stated_layout, top_of_table
from ._matlab import read_matlab
from ._workbook import SIGNATURES, read_workbook

Sheet: TypeAlias = Delimited | Grid

SAMPLE_NAMES = "sample"  # the column that the header of a transposed sheet becomes
AXIS_WORD = re.compile(r"wave|shift|raman|axis|\bnm\b|cm\W{0,2}1|1/cm|cm⁻¹|^(?:ppm|m/z)$", re.IGNORECASE)


class Arranged(NamedTuple):
    sheet: Sheet
    layout: Layout
    turned_at: int | None = None  # the file's row that became the first column, if its samples were columns
    axis_name: str = ""  # that stood above the axis there


def open_file(path: Path, reading: Reading, *, spaces: bool = True) -> Table | Arranged:
    """As its first bytes say. A format that carries its own types is a table at once."""
    known = text_names(reading.text_columns)
    if parquet := open_parquet(path):
        table = typed_table(parquet.collect(), list(parquet.lengths), reading.text_columns)
        return table._replace(notes=parquet.notes + table.notes)
    if (start := signature(path)) == NUMPY_SIGNATURE:
        return read_numpy(path, reading.text_columns, reading.samples_in_columns)
    if start == b"MATL" and path.suffix.lower() == ".mat":
        return read_matlab(path, reading)
    if start in SIGNATURES:
        return _arranged(read_workbook(path, reading.sheet, known), reading)
    data, encoding = read_text(path, reading.encoding)
    if JSON_START.match(data) or (data and {".jsonl", ".ndjson"}.intersection(path.suffixes)):
        return read_json_lines(data, path, reading.text_columns)
    sheet = read_arff(data.decode()) if ARFF_START.match(data) else Delimited(data, reading, known, spaces)
    if reading.header is None:
        sheet.declared = sheet.declared or orange_header(sheet.head)
    if not reading.encoding and not encoding.startswith("utf"):
        sheet.encoding = encoding
        note = f"The text is read as {encoding}. If its letters look wrong, name another with --encoding."
        sheet.notes.insert(0, note if encoding == WESTERN else Caution(note))
    return _arranged(sheet, reading)


def _arranged(sheet: Sheet, reading: Reading) -> Arranged:
    if sheet.declared:
        return Arranged(sheet, stated_layout(sheet.head, sheet.declared.header, sheet.declared.start))
    if (line := reading.header) is not None:
        return Arranged(sheet, stated_layout(sheet.head, line - 1 if line else None))
    return Arranged(sheet, find_layout(sheet.head, text_names(reading.text_columns)))


def orient(arranged: Arranged, reading: Reading, features: Collection[str] = ()) -> Arranged:
    """The sheet with a sample in each row. ``features`` are the names that training used."""
    sheet, known, line = arranged.sheet, text_names(reading.text_columns), reading.header
    if (in_columns := False if sheet.declared else reading.samples_in_columns) is None:
        in_columns = _has_samples_in_columns(sheet.head, arranged.layout, known, features)
    if not in_columns:
        return arranged
    grid = sheet.grid().transposed(top := line - 1 if line else top_of_table(sheet.head))
    grid.notes.append(
        "Each column is read as a sample, so the results and these notes count columns as lines. "
        "If the samples are the rows, say so with --samples-in-rows."
    )
    header = next((i for i, row in enumerate(grid.head) if any(row)), 0)
    if not (corner := grid.head[header][0]) or AXIS_WORD.search(corner):
        grid.head[header][0] = SAMPLE_NAMES
    layout = stated_layout(grid.head, header)
    if len(layout.numeric) == layout.n_cells:  # it may have had no names at all
        layout = find_layout(grid.head, known)
    return Arranged(grid, layout, top, corner)


def _has_samples_in_columns(
    head: list[Row], layout: Layout, known: set[str], features: Collection[str]
) -> bool:
    """Whether the first column names the rest of each row, as spectrometers and MetaboAnalyst have it."""
    rows = [row for row in head if len(row) > 1 and any(row)]
    margin = min((next(j for j, cell in enumerate(row) if cell) for row in rows), default=0)
    rows = [row[margin:] for row in rows if any(row[margin + 1 :])]
    header = [] if layout.header is None else head[layout.header][margin:]
    wanted = {name.casefold() for name in features}
    if any(cell.casefold() in known for row in rows for cell in row[1:]):
        return False
    if wanted and wanted <= {name.casefold() for name in header}:
        return False
    side = [row[0].casefold() for row in rows if row[0]]
    if len(set(side)) == len(side):
        labels = (list(filter(None, row[1:])) for row in rows if row[0].casefold() in known)
        if any(len(set(cells)) <= len(cells) / 2 for cells in labels):  # a header's names would differ
            return True
        if len(wanted.intersection(side)) > len(side) / 2 and not all(map(is_number, side[1:])):
            return True
    if not header or not AXIS_WORD.search(header[0]) or len(layout.numeric) < max(3, sum(map(bool, header))):
        return False
    points = [row[margin] for row in head[layout.start :] if len(row) == layout.n_cells and row[margin]]
    return joined_axis(points) is not None
