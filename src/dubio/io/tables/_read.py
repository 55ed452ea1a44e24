"""A file of rows, as it stands."""

from pathlib import Path

import polars as pl

from .._overrides import Reading
from .._source import Table
from ._column_types import as_written
from ._rows import read_sheet
from ._sheet import arrange, open_file


def read_rows(path: Path, how: Reading) -> Table:
    """Never turned, and never taken for a spectrum."""
    sheet = open_file(path, how)
    return sheet if isinstance(sheet, Table) else read_sheet(arrange(sheet, how), path, how)[0]


def read_list(path: Path, how: Reading) -> pl.Series | None:
    """Each line of a file that has one column, with null for a blank one."""
    sheet = open_file(path, Reading(None, how.text_columns, encoding=how.encoding), spaces=False)
    if isinstance(sheet, Table) or any(any(row[1:]) for row in sheet.head) or not any(map(any, sheet.head)):
        return None
    return as_written(sheet.grid().cells.to_series())
