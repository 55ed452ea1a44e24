"""The folder of results.

summary.json lists each file with its checksum, and a later run replaces only those that still have it.
"""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any, TypeAlias

from .._wording import listing
from ._files import list_files
from ._spreadsheets import MOST_WORKBOOK_ROWS, TO_CHECK, write_csv, write_for_excel, write_workbook
from ._staging import check_writable, clear_leftovers, refuse_strangers, staged_folder

Summary: TypeAlias = dict[str, Any]

ROWS, ROWS_FOLDER, GROUPS, SUMMARY, REPORT = "rows.csv", "rows", "groups.csv", "summary.json", "report.html"
FIXED = (ROWS, ROWS_FOLDER, GROUPS, SUMMARY, REPORT)  # programs look for these, so they are never renamed
# These are numbered where a user's file has their name.
EDITABLE = re.compile(rf"({TO_CHECK}|corrected|changes|results|to-move)(-\d+)*\.\w+")
PART, PART_ROWS = re.compile(r"part-\d+\.parquet"), 2**18


def check_destination(
    folder: Path, inputs: Sequence[Path], *, parts: bool = False, groups: bool = False
) -> None:
    """Refuse, before the work starts, a folder in which the results would destroy something.

    ``parts`` and ``groups`` say whether the run will write rows/ and groups.csv.
    """
    written = [ROWS_FOLDER if parts else ROWS, *([GROUPS] if groups else []), SUMMARY, REPORT]
    check_writable(folder, written, inputs)
    clear_leftovers(folder)
    refuse_strangers(folder, written, set(_replaceable(folder, inputs)))


def write_results(
    folder: Path,
    tables: Mapping[str, Any],
    summary: Summary,
    *,
    page: Callable[[Summary], str],
    verdict: Callable[[Summary], Sequence[str]],
    inputs: Sequence[Path] = (),
    parts: bool = False,
    classes: Sequence[str] = (),
    corrected: Callable[[Path], list[str]] | None = None,
) -> Summary:
    """Write all of a job's files or none, and return the summary as it was written.

    ``tables`` are the sheets of results.xlsx. ``page`` renders the report from the summary, and ``verdict``
    the sentences on which results.xlsx opens. With ``parts`` the rows go to rows/ as Parquet. ``classes`` are
    offered in the sheet to check. ``corrected`` writes the corrected copy in a folder, and returns notes.
    """
    tables = {name: table for name, table in tables.items() if table is not None}
    check_destination(folder, inputs, parts=parts, groups="groups" in tables)
    with staged_folder(folder, _replaceable(folder, inputs)) as draft:
        _write_tables(draft, tables, parts, classes)
        notes = [*summary["notes"], *(corrected(draft) if corrected else ())]
        kept = {path.name for path in folder.glob("*")} - set(_replaceable(folder, inputs))
        for path in list(draft.iterdir()):
            if EDITABLE.fullmatch(path.name):
                path.rename(path.with_stem(_free(path.stem, kept)))
        summary = summary | {"notes": notes + _unused_sheets(folder, kept, inputs)}
        if "checks" in summary:
            summary["checks"] = summary["checks"] | {"sheet": f"{_free(TO_CHECK, kept)}.csv"}
        if summary["n_rows"] > MOST_WORKBOOK_ROWS:
            summary["notes"].append(f"There is no results.xlsx for more than {MOST_WORKBOOK_ROWS:,} rows.")
        elif not parts:
            sheets = {name: table.lazy().collect() for name, table in tables.items()}
            write_workbook(draft / f"{_free('results', kept)}.xlsx", sheets, classes, verdict(summary))
        (draft / REPORT).write_text(page(summary), encoding="utf-8")
        summary["outputs"] = checksums(path for path in sorted(draft.iterdir()) if path.is_file())
        text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
        (draft / SUMMARY).write_text(text + "\n", encoding="utf-8")
    return summary


def _write_tables(draft: Path, tables: Mapping[str, Any], parts: bool, classes: Sequence[str]) -> None:
    if parts:
        (draft / ROWS_FOLDER).mkdir()
        start = 0  # each part is named after the position of its first row, so name order is row order
        for part in tables["rows"].lazy().collect_batches(chunk_size=PART_ROWS):
            with (draft / ROWS_FOLDER / f"part-{start:012}.parquet").open("wb") as file:
                part.write_parquet(file)
            start += len(part)
    else:
        write_csv(draft / ROWS, tables["rows"])
    if "groups" in tables:
        write_csv(draft / GROUPS, tables["groups"])
    if "changes" in tables:
        write_for_excel(draft / "changes.csv", tables["changes"])
    if TO_CHECK in tables:
        write_for_excel(draft / f"{TO_CHECK}.csv", tables[TO_CHECK])
        write_workbook(draft / f"{TO_CHECK}.xlsx", {TO_CHECK: tables[TO_CHECK]}, classes)


def checksums(paths: Iterable[Path]) -> list[dict[str, str]]:
    """A folder stands for its files."""
    records = []
    for path in chain.from_iterable(list_files(one) if one.is_dir() else [one] for one in paths):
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
    unlisted = [SUMMARY]
    if REPORT not in listed:  # before version 2, only the files that people edit had checksums
        unlisted += [ROWS, REPORT, GROUPS] if "groups" in earlier else [ROWS, REPORT]

    def is_ours(path: Path) -> bool:
        if path.is_dir():
            holds_rows = path.name == ROWS_FOLDER and ROWS not in listed
            return holds_rows and all(PART.fullmatch(part.name) for part in path.iterdir())
        if path.name in listed and (path.name in FIXED or EDITABLE.fullmatch(path.name)):
            return checksums([path]) == [listed[path.name]]
        return path.name in unlisted

    for path in sorted(folder.iterdir()):
        if not path.is_symlink() and not _is_input(path, inputs) and is_ours(path):
            yield path.name


def _is_input(path: Path, inputs: Sequence[Path]) -> bool:
    return path.exists() and any(one.exists() and one.samefile(path) for one in inputs)


def _free(stem: str, kept: Collection[str]) -> str:
    """The stem itself, or failing that "to-check-2" and so on. A sheet's two formats share one."""
    names = (Path(name.casefold()) for name in kept)
    taken = {name.stem for name in names if name.suffix in (".csv", ".xlsx", ".xlsm", ".jsonl", ".parquet")}
    return next(one for one in chain([stem], (f"{stem}-{n}" for n in count(2))) if one not in taken)


def _unused_sheets(folder: Path, kept: Collection[str], inputs: Sequence[Path]) -> list[str]:
    sheets = [name for name in sorted(kept) if name.startswith(TO_CHECK) and EDITABLE.fullmatch(name)]
    unused = [name for name in sheets if not _is_input(folder / name, inputs)]
    note = f"Kept {listing(unused)}, which this run did not use. To use re-checks, give them with --checked."
    return [note] if unused else []
