"""A sheet whose cells are all in memory."""

from typing import NamedTuple

import polars as pl

from .._source import check_width
from ._cells import PADDING
from ._column_types import Body
from ._layout import HEAD_ROWS, MIN_HEAD_ROWS, Layout, Row

HEAD_CELLS = 40_000


class Merge(NamedTuple):
    """A rectangle that shows one value, which its first cell holds. Positions count from 0."""

    top: int
    left: int
    bottom: int
    right: int


class Grid:
    """The columns of its frames are named "0", "1", …"""

    encoding, newline = "utf-8", "\n"

    def __init__(
        self,
        text: pl.DataFrame,
        stored: pl.DataFrame | None = None,
        *,
        separator: str | None = None,
        merges: tuple[Merge, ...] = (),
        notes: tuple[str, ...] = (),
    ) -> None:
        """``stored`` has the cells that the file holds as numbers, and null elsewhere."""
        self.text, self.stored, self.separator, self.merges = text, stored, separator, merges
        self.notes, self.head = list(notes), first_rows(text)

    def grid(self, first: int = 0) -> "Grid":
        stored = None if self.stored is None else self.stored[first:]
        merges = tuple(
            merge._replace(top=merge.top - first, bottom=merge.bottom - first)
            for merge in self.merges
            if merge.top >= first
        )
        return Grid(self.text[first:], stored, separator=self.separator, merges=merges, notes=(*self.notes,))

    def transposed(self) -> "Grid":
        check_width(self.text.height)
        names = [str(j) for j in range(self.text.height)]
        return Grid(
            self.text.transpose(column_names=names),
            None if self.stored is None else self.stored.transpose(column_names=names),
            separator=self.separator,
            merges=tuple(Merge(left, top, right, bottom) for top, left, bottom, right in self.merges),
            notes=tuple(self.notes),
        )

    def rows(self) -> list[Row]:
        return [[cell or "" for cell in row] for row in self.text.iter_rows()]

    def body(self, layout: Layout, header: Row | None, as_text: set[int]) -> Body:
        """The rows from the first row of data on."""
        rest = self.grid(layout.start)
        tall = [
            m
            for m in rest.merges
            if m.top < min(m.bottom, rest.text.height) and 0 <= m.left < rest.text.width
        ]
        if tall:
            self.notes.append("A cell that is merged over several rows holds for each of them.")
        lines = pl.int_range(layout.start + 1, layout.start + 1 + rest.text.height, eager=True)
        stored = None if rest.stored is None else _fill_down(rest.stored, tall)
        return Body(_fill_down(rest.text, tall), lines, stored=stored)


def first_rows(text: pl.DataFrame) -> list[Row]:
    n_rows = min(HEAD_ROWS, max(MIN_HEAD_ROWS, HEAD_CELLS // max(text.width, 1)))
    return [[(cell or "").strip(PADDING) for cell in row] for row in text.head(n_rows).iter_rows()]


def _fill_down(cells: pl.DataFrame, merges: list[Merge]) -> pl.DataFrame:
    origins = {
        left: pl.int_range(cells.height, eager=True).to_numpy(writable=True)
        for left in {m.left for m in merges}
    }
    for top, left, bottom, _ in merges:
        origins[left][top : bottom + 1] = top
    return cells.with_columns(cells.to_series(j).gather(rows) for j, rows in origins.items())
