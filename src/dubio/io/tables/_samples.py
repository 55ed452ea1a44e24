"""The samples of a text file or a workbook, whichever way they run."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...features._spectra import axis_value
from .._overrides import Overrides
from .._source import Table, TextColumns, signature, text_names
from ._arrays import NUMPY_SIGNATURE, is_parquet
from ._declared import Declared
from ._layout import Layout, find_layout, stated_layout
from ._matlab import is_matlab
from ._orientation import AXIS_WORD, has_samples_in_columns, top_of_table
from ._sheet import Sheet, open_sheet, read_sheet

SAMPLE_NAMES = "sample"  # the column that the header of a transposed sheet becomes


def is_sheet(path: Path) -> bool:
    """Whether this is none of the kinds of table that carry their own types."""
    return not (path.is_dir() or is_parquet(path) or is_matlab(path) or signature(path) == NUMPY_SIGNATURE)


class Arranged(NamedTuple):
    sheet: Sheet
    layout: Layout
    declared: Declared | None = None
    transposed: bool = False


class SheetSource(NamedTuple):
    path: Path
    sheet: str | int | None
    text_columns: TextColumns
    overrides: Overrides
    features: Collection[str] = ()  # the names that training used

    def open(self) -> Arranged:
        """The sheet as the file has it."""
        sheet, declared = open_sheet(self.path, self.sheet, self.text_columns, self.overrides)
        if declared:
            return Arranged(sheet, stated_layout(sheet.head, declared.header, declared.start), declared)
        known, line = text_names(self.text_columns), self.overrides.header
        layout = (
            find_layout(sheet.head, known)
            if line is None
            else stated_layout(sheet.head, line - 1 if line else None)
        )
        return Arranged(sheet, layout)

    def orient(self, arranged: Arranged) -> Arranged:
        """The sheet with a sample in each row."""
        sheet, layout, declared, _ = arranged
        known, line = text_names(self.text_columns), self.overrides.header
        in_columns = False if declared else self.overrides.samples_in_columns
        if in_columns is None:
            in_columns = has_samples_in_columns(sheet.head, layout, known, self.features)
        if not in_columns:
            return arranged
        grid = sheet.grid(line - 1 if line else top_of_table(sheet.head)).transposed()
        grid.notes.append(
            "Each column is read as a sample, so the results and these notes count columns as lines. "
            "If the samples are the rows, say so with --samples-in-rows."
        )
        names = next((i for i, row in enumerate(grid.head) if any(row)), 0)
        if not grid.head[names][0] or AXIS_WORD.search(grid.head[names][0]):
            grid.head[names][0] = SAMPLE_NAMES
        layout = stated_layout(grid.head, names)
        if len(layout.numeric) == layout.n_cells:  # it may have had no names at all
            layout = find_layout(grid.head, known)
        return Arranged(grid, layout, transposed=True)

    def read(self, arranged: Arranged) -> tuple[Table, dict[str, int]]:
        """The samples, and each column's position in the sheet."""
        sheet, layout, declared, transposed = arranged
        text_columns, overrides = [*self.text_columns, *[SAMPLE_NAMES] * transposed], self.overrides
        if declared:
            text_columns += filter(None, [declared.label, *declared.aside])
            overrides = replace(overrides, missing=overrides.missing + declared.missing, decimal=".")
        table, positions = read_sheet(sheet, self.path, text_columns, layout, overrides)
        if transposed:  # blank lines and remarks have become columns
            frame = table.frame
            empty = [c.name for c in frame if not c.count() and axis_value(c.name) is None]
            table = table._replace(frame=frame.drop(empty) if len(empty) < frame.width else frame)
        if declared:
            label = declared.label if declared.label in positions else None
            table = table._replace(label=label, aside=tuple(filter(positions.__contains__, declared.aside)))
        return table, positions
