"""A sheet's cells as they are written, so that it can be written again with a few of them changed."""

from pathlib import Path
from typing import NamedTuple

from .._overrides import Reading
from .._source import reading as naming_faults
from ..instruments._formats import binary_reader
from ._samples import SheetSource, is_sheet


class Verbatim(NamedTuple):
    """A sample is ``rows[source - 1]``."""

    rows: list[list[str]]  # titles, blank rows and totals too
    header: int | None  # its position in rows
    positions: dict[str, int]  # of each of the table's columns within a row
    separator: str  # a tab where spaces separated the cells, and a comma for a workbook
    encoding: str  # Python's name for it, which writes a byte order mark where there was one
    newline: str
    transposed: bool  # whether the samples were in columns, and each of these rows was a column


def verbatim(path: Path, reading: Reading) -> Verbatim | None:
    """None unless the file is text or a workbook."""
    with naming_faults(path):
        if not is_sheet(path) or binary_reader(path):
            return None
        source = SheetSource(path, *reading)
        sheet, layout, _, transposed = arranged = source.orient(source.open())
        positions = source.read(arranged)[1]
        return Verbatim(
            sheet.rows(),
            layout.header,
            positions,
            sheet.separator or ",",
            sheet.encoding,
            sheet.newline,
            transposed,
        )
