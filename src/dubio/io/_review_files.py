"""The results that people edit: the sheet to check, the corrected copy and the workbook.

A later run replaces one of them only if it is still as dubio wrote it. Otherwise it takes another name.
"""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

import polars as pl

from ._results import SUMMARY, checksums, write_rows
from .tables._verbatim import Verbatim

TO_CHECK, CORRECTED, CHANGES, WORKBOOK = "to-check.csv", "corrected.csv", "changes.csv", "results.xlsx"
OURS = re.compile(r"(to-check|corrected|changes)(-\d+)?\.csv|results(-\d+)?\.xlsx")
MOST_WORKBOOK_ROWS, MOST_CELL_LENGTH = 50_000, 32_767


class Places(NamedTuple):
    folder: Path
    replaced: tuple[str, ...]  # an earlier run's files that no one has touched

    def free(self, name: str) -> str:
        """The name itself, or failing that "to-check-2.csv" and so on."""
        stem, suffix = name.split(".")
        names = (name if n == 1 else f"{stem}-{n}.{suffix}" for n in count(1))
        return next(one for one in names if one in self.replaced or not (self.folder / one).exists())

    def kept_sheets(self) -> list[Path]:
        paths = sorted(self.folder.glob("to-check*.csv"))
        return [path for path in paths if OURS.fullmatch(path.name) and path.name not in self.replaced]


def places_in(folder: Path, inputs: Iterable[Path]) -> Places:
    earlier = []
    with suppress(OSError, ValueError, LookupError, TypeError):
        earlier = list(json.loads((folder / SUMMARY).read_bytes())["outputs"])
    given = [path for path in inputs if path.exists()]
    paths = [path for path in folder.glob("*.*") if OURS.fullmatch(path.name) and path.is_file()]
    spare = checksums(path for path in paths if not any(map(path.samefile, given)))
    return Places(folder, tuple(record["name"] for record in spare if record in earlier))


def outputs(draft: Path) -> list[dict[str, str]]:
    """What summary.json must list, for a later run to know these files."""
    return checksums(path for path in sorted(draft.iterdir()) if OURS.fullmatch(path.name))


def write_for_excel(draft: Path, table: pl.DataFrame, name: str) -> None:
    """A CSV file with a byte order mark where Excel needs one."""
    write_rows(draft, table, name)
    if not (content := (draft / name).read_bytes()).isascii():
        (draft / name).write_bytes(b"\xef\xbb\xbf" + content)


def write_verbatim(path: Path, sheet: Verbatim) -> None:
    encoding = sheet.encoding if sheet.encoding.lower().replace("_", "-").startswith("utf") else "utf-8-sig"
    rows: Iterable[Iterable[str]] = sheet.rows
    if sheet.transposed:
        rows = zip(*sheet.rows, strict=True)
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=sheet.separator, lineterminator=sheet.newline).writerows(rows)


def write_workbook(
    draft: Path, places: Places, n_rows: int, tables: Mapping[str, pl.DataFrame | None]
) -> list[str]:
    """A sheet for each table, in which text stays text. Returns a note if it was left out."""
    from xlsxwriter import Workbook

    sheets = {name: table for name, table in tables.items() if table is not None}
    if n_rows > MOST_WORKBOOK_ROWS:
        return [
            f"There is no {WORKBOOK} for more than {MOST_WORKBOOK_ROWS:,} rows. The CSV files hold it all."
        ]
    options = {"in_memory": True, "nan_inf_to_errors": True}
    with (draft / places.free(WORKBOOK)).open("wb") as file, Workbook(file, options) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # so that equal results give equal bytes
        bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for j, column in enumerate(table):
                is_text = column.dtype == pl.String
                sheet.set_column(j, j, max(len(column.name) + 2, 16 * is_text, 10), text if is_text else None)
                sheet.write_string(0, j, column.name, bold)
                for i, value in enumerate(column.to_list(), 1):
                    if isinstance(value, str):
                        sheet.write_string(i, j, value[:MOST_CELL_LENGTH])
                    elif value is not None:
                        sheet.write(i, j, value)
    return []
