"""The sheet of rows to re-check: as it goes out, and as people bring it back."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import count, listing, quote, quote_path
from ..features._inputs import Training
from ..features._labels import match_labels, spelling_key
from ..io._review_files import TO_CHECK
from ..io._source import LABEL_NAMES, Table
from ._lookup import Names, column_named, fingerprints, may_be, read_as_text, row_number
from ._options import Options
from ._samples import Samples, text_column

CHECKED, FINGERPRINT, SHEET = "checked_label", "fingerprint", TO_CHECK.removesuffix(".csv")
CHANGED = "The table has changed since the sheet was made. Give the table that was audited then"


class Line(NamedTuple):
    """One re-check, as the file has it."""

    number: int
    found: str
    name: str | None  # an ID, a group or a source
    row: str | None
    label: str | None
    fingerprint: str | None


class Checks(NamedTuple):
    labels: pl.Series | None  # (n,) null where there is none
    notes: list[str]


def sheet_to_check(rows: pl.DataFrame, positions: np.ndarray, samples: Samples) -> pl.DataFrame:
    """From the columns of rows.csv."""
    shown = [
        name for name in ("row", "source", "id", "group", "text", "label", "suggested_label") if name in rows
    ]
    marks = fingerprints(samples.table.frame, positions.tolist(), samples.layout.label)
    return rows[positions].select(
        *shown, pl.lit(None, pl.String).alias(CHECKED), pl.Series(FINGERPRINT, marks, pl.String)
    )


def read_checks(samples: Samples, data: Training, options: Options) -> Checks:
    """All the files of --checked. A re-check that several of them hold counts once."""
    found: dict[int, tuple[str, str]] = {}
    notes = []
    key = str.strip if options.exact_labels else spelling_key
    for path in options.checked:
        n_read = 0
        for line, row in _matched(path, samples, data):
            place, n_read = f"line {line.number} of {quote_path(path)}", n_read + 1
            earlier, where = found.setdefault(row, (line.found, place))
            if key(earlier) != key(line.found):
                raise InputError(
                    f"Two re-checks of row {row + 1} conflict: {quote(earlier)} on {where}, and "
                    f"{quote(line.found)} on {place}. Keep the one that is right."
                )
        if not n_read:
            notes.append(
                f"{quote(path.name)} holds no re-check yet. Write what you find in its column {CHECKED}."
            )
    if not found:
        return Checks(None, notes)
    rows = sorted(found)
    labels = pl.repeat(None, len(data.y), dtype=pl.String, eager=True).scatter(
        rows, [found[row][0] for row in rows]
    )
    return Checks(
        labels.cast(pl.Enum(labels.drop_nulls().unique().sort())) if options.exact_labels else labels, notes
    )


def _matched(path: Path, samples: Samples, data: Training) -> Iterator[tuple[Line, int]]:
    try:
        table = read_as_text(path, SHEET)  # as in results.xlsx
    except InputError:
        table = read_as_text(path)
    lines, column = _lines(table, path, samples, data)
    names = (
        None if column is None else Names(column, pl.Series([line.name for line in lines], dtype=pl.String))
    )
    for line in lines:
        try:
            row = _row_of(line, names, samples, data)
            _check_unchanged(line, row, samples, data)
        except InputError as error:
            raise InputError(f"On line {line.number} of {quote_path(path)}, {error}") from error
        yield line, row


def _lines(table: Table, path: Path, samples: Samples, data: Training) -> tuple[list[Line], pl.Series | None]:
    """The lines that are filled in, and the table's column that their names are from."""
    frame, layout, given = (
        table.frame,
        samples.layout.with_id(data.encoder, samples.table.frame.columns),
        table.frame.columns,
    )
    ids, label = text_column(samples.table.frame, layout.id), column_named(given, layout.label, *LABEL_NAMES)
    found, row = column_named(given, CHECKED), column_named(given, "row")
    if found is None:
        if column_named(given, "suggested_label"):
            raise InputError(
                f"{quote_path(path)} has no column {CHECKED}. Add one, with what each re-check found."
            )
        found, label = label, None
    keys = [(column_named(given, "id", layout.id), ids)]
    if row is None:
        keys += [
            (column_named(given, "source"), samples.table.source.cast(pl.String)),
            (column_named(given, "group", layout.group), samples.groups),
        ]
        keys += [
            (column_named(given, name), text_column(samples.table.frame, name))
            for name in samples.table.frame.columns
            if name != layout.label and column_named(given, name) not in (None, found)
        ][:1]
        keys += [(given[0], ids)] if len(given) == 2 else []
    name, column = next(
        ((name, column) for name, column in keys if name and column is not None), (None, None)
    )
    if found is None and len(given) == 2:
        found = next(one for one in given[::-1] if one not in (name, row))
    if found is None or not (name or row):
        raise InputError(
            f"{quote_path(path)} has the columns {listing(given)}. Re-checks need the labels in a column "
            f"{CHECKED}, and a column row as in rows.csv, or id. Name the table's IDs with --id."
        )
    if name and column is not None and len(given) == 2 and Names(column, pl.Series([name])).rows(name):
        frame = pl.concat([pl.DataFrame([given], schema=given, orient="row"), frame])  # it had no header
    numbers = [1] * (len(frame) - len(table.source)) + table.source.to_list()
    cells = (
        frame[one] if one else [None] * len(frame)
        for one in (found, name, row, label, column_named(given, FINGERPRINT))
    )
    return [Line(*line) for line in zip(numbers, *cells, strict=True) if line[1]], column


def _row_of(line: Line, names: Names | None, samples: Samples, data: Training) -> int:
    if line.name is None or names is None:
        if line.row is None:
            raise InputError("the re-check has no row or ID. Fill that in.")
        return row_number(line.row, len(data.y))
    stated = int(number) - 1 if (number := spelling_key(line.row or "")).isdecimal() else -1
    likely = 0 <= stated < len(data.y) and may_be(line.name, names.column[stated])
    if likely and [line.fingerprint] == fingerprints(samples.table.frame, [stated], samples.layout.label):
        return stated
    if not (rows := names.rows(line.name)):
        raise InputError(
            f"there is no {quote(line.name)} in the table's column {quote(names.column.name)}. "
            "Check its spelling, and that the re-checks are of this table."
        )
    if stated in rows:
        return stated
    if len(rows) > 1 and (data.groups is None or np.ptp(data.groups[rows]) or np.ptp(data.y[rows])):
        raise InputError(
            f"{quote(line.name)} names {count(len(rows), 'row')}. Say which in a column row, or if they are "
            "replicates of one specimen, name their column with --group."
        )
    return rows[0]


def _check_unchanged(line: Line, row: int, samples: Samples, data: Training) -> None:
    if line.fingerprint and [line.fingerprint.lower()] != fingerprints(
        samples.table.frame, [row], samples.layout.label
    ):
        raise InputError(
            f"the fingerprint is not that of row {row + 1}. {CHANGED}, or if you are sure of the match, "
            f"delete the column {FINGERPRINT}."
        )
    if line.label is None or data.y[row] < 0 or samples.layout.label is None:
        return
    recorded = str(data.classes[data.y[row]])
    if match_labels([line.label], data.classes)[0] != data.y[row] and not may_be(line.label, recorded):
        raise InputError(
            f"the label is {quote(line.label)}, and row {row + 1} is now labelled {quote(recorded)}. "
            f"{CHANGED}, not a corrected copy, and write what you found only in the column {CHECKED}."
        )


def unused_sheets(kept: Sequence[Path], options: Options) -> list[str]:
    unused = [path.name for path in kept if not any(map(path.samefile, options.checked))]
    return [
        f"Kept {listing(unused)}, which this run did not use. To use re-checks, give them with --checked."
    ] * bool(unused)
