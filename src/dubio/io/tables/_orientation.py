"""Sheets that have a sample in each column, as spectrometers and MetaboAnalyst write them."""

import re
from collections.abc import Collection

from ...features._spectra import joined_axis
from ._cells import is_number
from ._layout import Layout, Row

AXIS_WORD = re.compile(r"wave|shift|raman|axis|\bnm\b|cm\W{0,2}1|1/cm|cm⁻¹|^(?:ppm|m/z)$", re.IGNORECASE)


def has_samples_in_columns(
    head: list[Row], layout: Layout, known_names: set[str], features: Collection[str]
) -> bool:
    """Whether the first column names the rest of each row. ``features`` are the names that training used."""
    rows = [row for row in head if len(row) > 1 and any(row)]
    margin = min((next(j for j, cell in enumerate(row) if cell) for row in rows), default=0)
    rows = [row[margin:] for row in rows if any(row[margin + 1 :])]
    wanted = {name.casefold() for name in features}
    if any(cell.casefold() in known_names for row in rows for cell in row[1:]):
        return False
    header = [] if layout.header is None else head[layout.header][margin:]
    if wanted and wanted <= {name.casefold() for name in header}:
        return False
    side = [row[0].casefold() for row in rows if row[0]]
    if len(set(side)) == len(side):
        if any(row[0].casefold() in known_names and _repeats(row[1:]) for row in rows):
            return True
        if len(wanted.intersection(side)) > len(side) / 2 and not all(map(is_number, side[1:])):
            return True
    if not header or not AXIS_WORD.search(header[0]) or len(layout.numeric) < max(3, sum(map(bool, header))):
        return False
    return (
        joined_axis(row[margin] for row in head[layout.start :] if len(row) == layout.n_cells and row[margin])
        is not None
    )


def top_of_table(head: list[Row]) -> int:
    """The first row that spans the table, as a title does not."""
    sizes = [sum(map(bool, row)) for row in head]
    return next(i for i, size in enumerate(sizes) if size > max(sizes) / 2)


def _repeats(cells: Row) -> bool:
    """Whether these are labels, since the names in a header differ."""
    filled = list(filter(None, cells))
    return 0 < len(set(filled)) <= len(filled) / 2
