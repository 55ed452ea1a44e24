"""A sheet: its first rows, and the means to read the rest once its layout is known."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl

from ..._limits import check_cells, check_width
from ...features._cell_types import PADDING
from ._column_types import Body
from ._layout import HEAD_ROWS, MIN_HEAD_ROWS, Layout, Row

HEAD_CELLS = 40_000


class Declared(NamedTuple):
    """What a file says of its own columns."""

    header: int  # rows count from 0
    start: int  # the first row of data
    label: str | None
    aside: tuple[str, ...] = ()  # not to be used as features
    missing: tuple[str, ...] = ()


@dataclass
class Grid:
    """A sheet whose cells are all in memory, as text in the columns "0", "1", …"""

    cells: pl.DataFrame
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    declared: Declared | None = None
    merges: tuple[tuple[int, int, int, int], ...] = ()  # top, left, bottom and right, from 0
    name: str | None = None  # in its workbook
    left: int = 0  # the empty columns before the first
    encoding: str | None = None  # unless it is Unicode

    def __post_init__(self) -> None:
        check_width(self.cells.width)
        rows = self.cells.head(min(HEAD_ROWS, max(MIN_HEAD_ROWS, HEAD_CELLS // max(self.cells.width, 1))))
        self.head = [[(cell or "").strip(PADDING) for cell in row] for row in rows.iter_rows()]

    def grid(self) -> "Grid":
        return self

    def transposed(self, first: int) -> "Grid":
        """The rows from that one on, as columns."""
        check_width(height := self.cells.height - first)
        cells = self.cells[first:].transpose(column_names=map(str, range(height)))
        merges = tuple((left, top - first, right, bottom - first) for top, left, bottom, right in self.merges)
        return replace(self, cells=cells, merges=merges)

    def body(self, layout: Layout, header: Row | None, as_text: set[int]) -> Body:
        """The rows from the first row of data on."""
        rows = pl.int_range(layout.start, self.cells.height, eager=True)
        origins = {}
        for top, left, bottom, _ in self.merges:
            if layout.start <= top < min(bottom, self.cells.height) and 0 <= left < self.cells.width:
                if left not in origins:
                    origins[left] = rows.to_numpy(writable=True)
                origins[left][top - layout.start : bottom + 1 - layout.start] = top
        if origins:
            self.notes.append("A cell that is merged over several rows holds for each of them.")
        filled = (self.cells.to_series(j).gather(origin) for j, origin in origins.items())
        return Body(self.cells[layout.start :].with_columns(filled), rows + 1)


def text_frame(rows: list[Row], width: int) -> pl.DataFrame:
    """The rows, cut or padded to one width."""
    check_cells(len(rows) * width)
    fitted = [row[:width] + [""] * (width - len(row)) for row in rows]
    return pl.DataFrame(fitted, schema={str(j): pl.String for j in range(width)}, orient="row")
