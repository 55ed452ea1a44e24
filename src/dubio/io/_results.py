"""The folder of results.

summary.json lists each file with its checksum, and a later run replaces only those that still have it.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from .._errors import InputError
from .._wording import listing, quote_path
from ._spreadsheets import MOST_WORKBOOK_ROWS, TO_CHECK, write_csv, write_for_excel, write_workbook
from ._staging import (
    check_writable,
    clear_leftovers,
    protect_inputs,
    refuse_strangers,
    staged_folder,
)

Summary: TypeAlias = dict[str, Any]

ROWS, ROWS_FOLDER, GROUPS, SUMMARY, REPORT = "rows.csv", "rows", "groups.csv", "summary.json", "report.html"
FIXED = (ROWS, ROWS_FOLDER, GROUPS, SUMMARY, REPORT)  # programs look for these, so they are never renamed
EDITABLE = re.compile(
    rf"({TO_CHECK}|corrected|changes|results|to-move)(-\d+)?\.\w+"
)  # these give way to a user's
PART, PART_ROWS = re.compile(r"part-\d+\.parquet"), 2**18


def check_destination(
    folder: Path, inputs: Iterable[Path], *, parts: bool = False, groups: bool = False
) -> None:
    """Refuse, before the work starts, a folder in which the results would destroy something.

    ``parts`` and ``groups`` say whether the run will write rows/ and groups.csv.
    """
    home = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not home.is_dir():
        raise InputError(f"{quote_path(home)} is a file, not a folder. Choose another place with --out.")
    check_writable(folder)
    clear_leftovers(folder)
    written = [ROWS_FOLDER if parts else ROWS, *[GROUPS] * groups, SUMMARY, REPORT]
    protect_inputs([folder / name for name in written], inputs := list(inputs))
    refuse_strangers(folder, written, set(_replaceable(folder, inputs)))


def write_results(
    folder: Path,
    rows: pl.DataFrame | pl.LazyFrame,
    summary: Summary,
    *,
    page: Callable[[Summary], str],
    verdict: Callable[[Summary], Sequence[str]],
    inputs: Sequence[Path] = (),
    parts: bool = False,
    groups: pl.DataFrame | None = None,
    to_check: pl.DataFrame | None = None,
    classes: Sequence[str] = (),
    changes: pl.DataFrame | None = None,
    annotators: pl.DataFrame | None = None,
    corrected: Callable[[Path], list[str]] | None = None,
) -> Summary:
    """Write all of a job's files or none, and return the summary as it was written.

    ``page`` renders the report from that summary, and ``verdict`` the sentences on which results.xlsx opens.
    With ``parts`` the rows go to rows/ as Parquet. ``classes`` are offered in the sheet to check.
    ``corrected`` writes corrected.csv, or the like, into the folder that it is given, and returns notes.
    """
    check_destination(folder, inputs, parts=parts, groups=groups is not None)
    with staged_folder(folder, _replaceable(folder, inputs)) as draft:
        if parts:
            _write_parts(draft / ROWS_FOLDER, rows.lazy())
        else:
            write_csv(draft / ROWS, rows)
        if groups is not None:
            write_csv(draft / GROUPS, groups)
        notes = corrected(draft) if corrected else []
        if changes is not None:
            write_for_excel(draft / "changes.csv", changes)
        if to_check is not None:
            write_for_excel(draft / f"{TO_CHECK}.csv", to_check)
            write_workbook(draft / f"{TO_CHECK}.xlsx", {TO_CHECK: to_check}, classes)
        kept = {path.name for path in folder.glob("*")} - set(_replaceable(folder, inputs))
        for path in list(draft.iterdir()):
            if EDITABLE.fullmatch(path.name):
                path.rename(path.with_stem(_free(path.stem, kept)))
        summary = summary | {"notes": [*summary["notes"], *notes, *_unused_sheets(folder, kept, inputs)]}
        if "checks" in summary:
            summary["checks"] = summary["checks"] | {"sheet": f"{_free(TO_CHECK, kept)}.csv"}
        if summary["n_rows"] > MOST_WORKBOOK_ROWS:
            summary["notes"] += [f"There is no results.xlsx for more than {MOST_WORKBOOK_ROWS:,} rows."]
        elif not parts:
            tables = {"rows": rows.lazy().collect(), "groups": groups, TO_CHECK: to_check}
            tables |= {"changes": changes, "annotators": annotators}
            write_workbook(draft / f"{_free('results', kept)}.xlsx", tables, classes, verdict(summary))
        (draft / REPORT).write_text(page(summary), encoding="utf-8")
        summary["outputs"] = checksums(path for path in sorted(draft.iterdir()) if path.is_file())
        text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
        (draft / SUMMARY).write_text(text + "\n", encoding="utf-8")
    return summary


def checksums(paths: Iterable[Path]) -> list[dict[str, str]]:
    records = []
    for path in paths:
        with path.open("rb") as file:
            records.append({"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()})
    return records


def _replaceable(folder: Path, inputs: Sequence[Path]) -> Iterator[str]:
    """The names of an earlier run's results that no one has changed, and that this run does not read."""
    try:
        earlier = json.loads((folder / SUMMARY).read_bytes())
        listed = {record["name"]: record for record in earlier.get("outputs", ())}
        if not earlier.keys() >= {"verdict", "n_rows", "ignored_columns", "version"}:
            return
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return
    unlisted = [SUMMARY, *[ROWS_FOLDER] * (ROWS not in listed)]
    if REPORT not in listed:  # before version 2, only the files that people edit had checksums
        unlisted += [ROWS, REPORT, *[GROUPS] * ("groups" in earlier)]
    for path in sorted(folder.iterdir()):
        if path.is_symlink() or any(one.exists() and one.samefile(path) for one in inputs):
            continue
        if path.is_dir():
            ours = path.name == ROWS_FOLDER in unlisted and all(map(PART.fullmatch, os.listdir(path)))  # noqa: PTH208
        elif path.name in listed and (path.name in FIXED or EDITABLE.fullmatch(path.name)):
            ours = checksums([path]) == [listed[path.name]]
        else:
            ours = path.name in unlisted and path.name != ROWS_FOLDER
        if ours:
            yield path.name


def _free(stem: str, kept: Collection[str]) -> str:
    """The stem itself, or failing that "to-check-2" and so on. A sheet's two formats share one."""
    taken = {
        Path(name).stem.casefold() for name in kept if name.casefold().endswith((".csv", ".xlsx", ".parquet"))
    }
    return next(one for n in count(1) if (one := stem if n == 1 else f"{stem}-{n}") not in taken)


def _unused_sheets(folder: Path, kept: Collection[str], inputs: Sequence[Path]) -> list[str]:
    sheets = [
        folder / name for name in sorted(kept) if name.startswith(TO_CHECK) and EDITABLE.fullmatch(name)
    ]
    unused = [path.name for path in sheets if path.resolve() not in map(Path.resolve, inputs)]
    note = f"Kept {listing(unused)}, which this run did not use. To use re-checks, give them with --checked."
    return [note] if unused else []


def _write_parts(folder: Path, rows: pl.LazyFrame) -> None:
    """Each part is named after the position of its first row, so name order is row order."""
    folder.mkdir()
    start = 0
    for part in rows.collect_batches(chunk_size=PART_ROWS):
        with (folder / f"part-{start:012}.parquet").open("wb") as file:
            part.write_parquet(file)
        start += len(part)
