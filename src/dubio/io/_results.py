"""The folder of results: rows.csv (or rows/), summary.json and report.html."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from .._errors import InputError
from .._wording import quote_path
from ._staging import PREFIX, check_writable, protect_inputs, staged_file, staged_folder

ROWS, ROWS_FOLDER, GROUPS, SUMMARY, REPORT = "rows.csv", "rows", "groups.csv", "summary.json", "report.html"
NAMES = (ROWS, ROWS_FOLDER, GROUPS, SUMMARY, REPORT)
PART_PATTERN = "part-*.parquet"

# What a spreadsheet would run. A plain number such as -1 and a lone sign are safe as they are.
FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
HARMLESS = r"^[+-](\d+(\.\d+)?)?$"


def check_destination(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before the work starts, a folder in which the results would destroy something."""
    home = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not home.is_dir():
        raise InputError(f"{quote_path(home)} is a file, not a folder. Choose another place with --out.")
    check_writable(folder)
    protect_inputs([folder / name for name in NAMES], inputs)
    for name in NAMES:
        path = folder / name
        if path.exists() and not (_holds_only_parts(path) if name == ROWS_FOLDER else path.is_file()):
            raise InputError(
                f"{quote_path(path)} is in the way and is not an earlier result. "
                "Choose another place with --out."
            )


def staged_results(folder: Path, replaced: Iterable[str] = ()) -> AbstractContextManager[Path]:
    """Yield a draft folder to write into. It replaces the earlier results when the block ends well."""
    return staged_folder(folder, (*NAMES, *replaced))


def write_rows(draft: Path, rows: pl.DataFrame, name: str = ROWS, *, append: bool = False) -> None:
    """Write a CSV file, with an apostrophe before any text that a spreadsheet would run as a formula."""
    text = pl.col(pl.String)
    risky = text.str.contains(FORMULA) & ~text.str.contains(HARMLESS)
    guarded = pl.when(risky).then(text.str.replace("^", "'")).otherwise(text)
    with (draft / name).open("ab" if append else "wb") as file:
        rows.with_columns(guarded).write_csv(file, float_precision=6, include_header=not append)


def unguarded(text: pl.Series) -> pl.Series:
    """Text of a file that dubio wrote, without the apostrophes that keep it from being run."""
    guarded = text.str.starts_with("'") & text.str.slice(1).str.contains(FORMULA)
    return text.str.slice(1).zip_with(guarded.fill_null(False), text)


@contextmanager
def rows_folder(draft: Path) -> Iterator[Path]:
    """Yield the folder for `write_part`, and afterwards clear it of what killed workers left."""
    folder = draft.absolute() / ROWS_FOLDER
    folder.mkdir()
    yield folder
    for path in folder.glob(f"{PREFIX}*"):
        shutil.rmtree(path)


def write_part(folder: Path, start: int, rows: pl.DataFrame) -> None:
    """Write the rows from position ``start``. Name order is row order, and writing twice does no harm."""
    with staged_file(folder / f"part-{start:012}.parquet") as draft, draft.open("wb") as file:
        rows.write_parquet(file)


def write_summary(draft: Path, summary: dict[str, Any], report: str) -> None:
    text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
    (draft / SUMMARY).write_text(text + "\n", encoding="utf-8")
    (draft / REPORT).write_text(report, encoding="utf-8")


def checksums(paths: Iterable[Path]) -> list[dict[str, str]]:
    records = []
    for path in paths:
        with path.open("rb") as file:
            records.append({"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()})
    return records


def _holds_only_parts(folder: Path) -> bool:
    return folder.is_dir() and all(path.match(PART_PATTERN) for path in folder.iterdir())
