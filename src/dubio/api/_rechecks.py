"""The sheet of rows to re-check: as it goes out, and as people bring it back."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import count, listing, quote, quote_path
from ..features._labels import match_labels, spelling_key
from ..features._training import Training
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


class Audited(NamedTuple):
    """The table that re-checks are matched to. Of a streamed one, it has the rows that they may name."""

    samples: Samples
    data: Training
    positions: np.ndarray | None = None  # of those rows, in order
    n_streamed: int = 0

    def row(self, cell: str) -> int:
        position = row_number(cell, self.n_streamed or len(self.data.y))
        return position if self.positions is None else int(np.searchsorted(self.positions, position))

    def number(self, row: int) -> int:
        return int(row if self.positions is None else self.positions[row]) + 1

    def fingerprint(self, row: int) -> str:
        return fingerprints(self.samples.table.frame, [row], self.samples.layout.label)[0]


def sheet_to_check(rows: pl.DataFrame, positions: np.ndarray, samples: Samples) -> pl.DataFrame:
    """From the columns of rows.csv."""
    shown = [
        name for name in ("row", "source", "id", "group", "text", "label", "suggested_label") if name in rows
    ]
    marks = fingerprints(samples.table.frame, positions.tolist(), samples.layout.label)
    return rows[positions].select(
        *shown, pl.lit(None, pl.String).alias(CHECKED), pl.Series(FINGERPRINT, marks, pl.String)
    )


def read_checks(audited: Audited, options: Options) -> Checks:
    """All the files of --checked. A re-check that several of them hold counts once."""
    found: dict[int, tuple[str, str]] = {}
    notes = []
    key = str.strip if options.exact_labels else spelling_key
    for path in options.checked:
        n_read = 0
        for line, row in _matched(path, audited):
            place, n_read = f"line {line.number} of {quote_path(path)}", n_read + 1
            earlier, where = found.setdefault(row, (line.found, place))
            if key(earlier) != key(line.found):
                raise InputError(
                    f"Two re-checks of row {audited.number(row)} conflict: {quote(earlier)} on {where}, and "
                    f"{quote(line.found)} on {place}. Keep the one that is right."
                )
        if not n_read:
            notes.append(
                f"{quote(path.name)} holds no re-check yet. Write what you find in its column {CHECKED}."
            )
    if not found:
        return Checks(None, notes)
    rows = sorted(found)
    labels = pl.repeat(None, len(audited.data.y), dtype=pl.String, eager=True).scatter(
        rows, [found[row][0] for row in rows]
    )
    return Checks(
        labels.cast(pl.Enum(labels.drop_nulls().unique().sort())) if options.exact_labels else labels, notes
    )


def read_sheet(path: Path) -> Table:
    try:
        return read_as_text(path, SHEET)  # as in results.xlsx
    except InputError:
        return read_as_text(path)


def _matched(path: Path, audited: Audited) -> Iterator[tuple[Line, int]]:
    lines, column = _lines(read_sheet(path), path, audited.samples, audited.data)
    wanted = pl.Series([line.name for line in lines], dtype=pl.String)
    names = None if column is None else Names(column, wanted)
    for line in lines:
        try:
            row = _row_of(line, names, audited)
            _check_unchanged(line, row, audited)
        except InputError as error:
            raise InputError(f"On line {line.number} of {quote_path(path)}, {error}") from error
        yield line, row


def _lines(table: Table, path: Path, samples: Samples, data: Training) -> tuple[list[Line], pl.Series | None]:
    """The lines that are filled in, and the table's column that their names are from."""
    frame, given = table.frame, table.frame.columns
    found, row = column_named(given, CHECKED), column_named(given, "row")
    label = column_named(given, samples.layout.label, *LABEL_NAMES)
    if found is None:
        if column_named(given, "suggested_label"):
            raise InputError(f"{quote_path(path)} has no column {CHECKED}. Add one, with what you found.")
        found, label = label, None
    keys = _keys([name for name in given if name not in (found, label)], samples, data)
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
    wanted = (found, name, row, label, column_named(given, FINGERPRINT))
    cells = (frame[one] if one else [None] * len(frame) for one in wanted)
    return [Line(*line) for line in zip(numbers, *cells, strict=True) if line[1]], column


def _keys(
    given: list[str], samples: Samples, data: Training
) -> Iterator[tuple[str | None, pl.Series | None]]:
    """Each of a file's columns that might name rows, beside the table's own, the surest first."""
    frame, ids = samples.table.frame, samples.ids(data.encoder)
    yield column_named(given, "id", None if ids is None else ids.name), ids
    if column_named(given, "row"):
        return
    yield column_named(given, "source"), samples.table.source.cast(pl.String)
    yield column_named(given, "group", samples.layout.group), samples.groups
    for name in given:
        if (own := column_named(frame.columns, name)) and not frame[own].dtype.is_float():
            yield name, text_column(frame, own)
    if 0 < len(given) <= 2:
        yield given[0], ids


def _row_of(line: Line, names: Names | None, audited: Audited) -> int:
    if line.name is None or names is None:
        if line.row is None:
            raise InputError("the re-check has no row or ID. Fill that in.")
        return audited.row(line.row)
    stated, (_, y, _, groups, *_) = None, audited.data
    with suppress(InputError):
        stated = audited.row(line.row or "")
    if (
        stated is not None
        and line.fingerprint == audited.fingerprint(stated)
        and may_be(line.name, names.column[stated])
    ):
        return stated
    if not (rows := names.rows(line.name)):
        raise InputError(
            f"there is no {quote(line.name)} in the table's column {quote(names.column.name)}. "
            "Check its spelling, and that the re-checks are of this table."
        )
    if stated is not None and stated in rows:
        return stated
    if len(rows) > 1 and (groups is None or np.ptp(groups[rows]) or np.ptp(y[rows])):
        raise InputError(
            f"{quote(line.name)} names {count(len(rows), 'row')}. Say which in a column row, or if they are "
            "replicates of one specimen, name their column with --group."
        )
    return rows[0]


def _check_unchanged(line: Line, row: int, audited: Audited) -> None:
    data, number = audited.data, audited.number(row)
    if line.fingerprint and line.fingerprint.lower() != audited.fingerprint(row):
        raise InputError(
            f"the fingerprint is not that of row {number}. {CHANGED}, or if you are sure of the match, "
            f"delete the column {FINGERPRINT}."
        )
    if line.label is None or data.y[row] < 0 or audited.samples.layout.label is None:
        return
    recorded = str(data.classes[data.y[row]])
    if match_labels([line.label], data.classes)[0] != data.y[row] and not may_be(line.label, recorded):
        raise InputError(
            f"the label is {quote(line.label)}, and row {number} is now labelled {quote(recorded)}. "
            f"{CHANGED}, not a corrected copy, and write what you found only in the column {CHECKED}."
        )


def unused_sheets(kept: Sequence[Path], options: Options) -> list[str]:
    unused = [path.name for path in kept if not any(map(path.samefile, options.checked))]
    return [
        f"Kept {listing(unused)}, which this run did not use. To use re-checks, give them with --checked."
    ] * bool(unused)
