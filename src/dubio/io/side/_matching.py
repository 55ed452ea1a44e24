"""Which of the table's rows each entry of an attachment is about.

It goes by a name that both have, by a row's number, by a pandas index or, failing those, by position.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import count, listing, quote
from ...features._alignment import entry_of_each_row
from ...features._class_names import may_become
from ...features._roles import looks_like_id, named_like_id
from .._dataset import Dataset
from ._attachment import FINGERPRINT, ROW, Attachment, column_named
from ._fingerprints import fingerprints_match
from ._names import ENTRY, POSITION, find_names

CHANGED = "The table has changed since the file was made. Give the table that was audited then"


class Key(NamedTuple):
    name: str  # of the attachment's column
    own: pl.Series  # the table's
    files: bool = False
    replicates: bool = False  # whether rows that have the very same name are of one specimen


class Matched(NamedTuple):
    """Pairs. An entry that names a specimen has one for each replicate."""

    entries: np.ndarray
    positions: np.ndarray
    is_sure: bool  # whether a name or a fingerprint vouches for them, and not just the rows' order


def match_rows(
    dataset: Dataset, side: Attachment, columns: Sequence[str], filled: Any = None, key: Key | None = None
) -> Matched:
    """Any of the ``columns`` may be the ``key``. Only the entries that are ``filled`` need to match."""
    kept = np.arange(len(side.frame)) if filled is None else np.flatnonzero(filled)
    part = side._replace(frame=side.frame[kept], lines=side.lines[kept])
    row, marks = column_named(columns, ROW), side.column(FINGERPRINT)
    if key := key or find_key(dataset, part, columns):
        entries, positions = _by_name(dataset, part, key, None if row == key.name else row)
    elif row:
        entries, positions = np.arange(len(kept)), _row_numbers(dataset, part, row)
    else:
        entries, positions = _by_index(dataset, side, kept)
    if marks:
        given = part.text(marks)
        same = fingerprints_match(dataset, positions, given[entries])
        if len(changed := np.setdiff1d(given.is_not_null().arg_true(), entries[same])):
            raise part.fault(
                changed[0],
                f"the fingerprint is not that of row {positions[entries == changed[0]][0] + 1}. {CHANGED}, "
                f"or if you are sure of the match, delete the column {FINGERPRINT}.",
            )
    return Matched(kept[entries], positions, bool(key or marks))


def find_key(dataset: Dataset, side: Attachment, columns: Sequence[str]) -> Key | None:
    """The IDs if both have them, or else the column with most names that each find one specimen.

    Beside row numbers, only a column that is named as a key counts.
    """
    ids, id_name = _ids(dataset)
    if ids is not None and (name := column_named(columns, "id", id_name)):
        return Key(name, ids)

    def share_found(key: Key) -> float:
        wanted = side.text(key.name).drop_nulls().unique()
        found = find_names(wanted, key.own, files=key.files)
        return (found[ENTRY].n_unique() - len(_ambiguous(dataset, key, found))) / max(len(wanted), 1)

    keys = [*possible_keys(dataset, columns)]
    named = [key for key in keys if _is_named_as_key(key, dataset.roles.group)]
    has_numbers = column_named(columns, ROW) is not None
    best = max(named if has_numbers else keys, key=share_found, default=None)
    if best and share_found(best) > 0.5:
        return best
    return named[0] if named and not has_numbers else None  # so that its fault is reported


def _is_named_as_key(key: Key, group: str | None) -> bool:
    is_id = named_like_id(key.name) and not key.name.startswith("unnamed")
    return is_id or column_named([key.name], "group", group) is not None


def _ids(dataset: Dataset) -> tuple[pl.Series | None, str | None]:
    """Before training has chosen any, they are the first column that is named or looks like IDs."""
    if (ids := dataset.ids) is not None:
        return ids, dataset.roles.id
    taken = {*dataset.roles.not_features, *dataset.roles.image} - {*dataset.roles.ignore}
    columns = [one for one in dataset.head if not one.dtype.is_float() and one.name not in taken]
    named = (one.name for one in columns if named_like_id(one.name) and not one.is_duplicated().any())
    name = column_named([one.name for one in columns], "id") or next(named, None)
    name = name or next((one.name for one in columns if looks_like_id(one)), None)
    return (None, None) if name is None else (dataset.column(name), name)


def possible_keys(dataset: Dataset, columns: Sequence[str]) -> Iterator[Key]:
    """Each of the ``columns`` beside each of the table's that it might name rows by."""
    columns, ids = [name for name in columns if name.casefold() != ROW], _ids(dataset)[0]
    roles, own_names = dataset.roles, [name for name in dataset.columns if name != dataset.roles.target]
    for name in columns:
        own = column_named(own_names, name, re.sub(r"(?i)^input\.", "", name))  # as Mechanical Turk has it
        if own and not dataset.head[own].dtype.is_float():
            yield Key(name, dataset.column(own), own in roles.image)
    if roles.group and (group := column_named(columns, "group")):
        yield Key(group, dataset.column(roles.group))
    from_files = not dataset.inputs[0].table.source.dtype.is_integer()
    if not from_files and (source := column_named(columns, "source")):
        yield Key(source, dataset.origin.cast(pl.String))
    if ids is not None and ids.str.contains(r"\D").any():
        yield from (Key(name, ids) for name in columns)
    elif ids is not None:  # any column of numbers would seem to name these
        yield from (Key(name, ids) for name in columns[:1] if not name.startswith("unnamed"))
    if from_files or roles.image:
        paths = dataset.origin if from_files else dataset.column(roles.image[0])
        yield from (Key(name, paths, True) for name in columns)


def _by_name(dataset: Dataset, side: Attachment, key: Key, row: str | None) -> tuple[np.ndarray, np.ndarray]:
    """A row's number chooses among the rows of one name, and stands in for a blank or rewritten one."""
    names, every = side.text(key.name), np.arange(len(side.frame))
    found = find_names(names, key.own, files=key.files)
    if row:
        stated = _numbers(side.text(row), len(dataset))
        offered = pl.DataFrame({ENTRY: every, POSITION: stated}).filter(stated >= 0)
        holds = np.isin(every, offered.join(found, [ENTRY, POSITION])[ENTRY]) | names.is_null().to_numpy()
        if (marks := side.column(FINGERPRINT)) and len(rest := np.flatnonzero(~holds & (stated >= 0))):
            pairs = zip(key.own[stated[rest]], names[rest], strict=True)
            holds[rest] = [own is not None and may_become(own, name) for own, name in pairs]
            holds[rest] &= fingerprints_match(dataset, stated[rest], side.text(marks)[rest])
        offered = offered.filter(holds[stated >= 0])
        found = pl.concat([offered, found.join(offered, ENTRY, how="anti")]).sort(ENTRY, POSITION)
    if len(lost := np.setdiff1d(every, found[ENTRY])):
        if (name := names[int(lost[0])]) is None:
            raise side.fault(lost[0], f"there is no {quote(key.name)}. Fill that in.")
        raise side.fault(
            lost[0],
            f"there is no {quote(name)} in the table's column {quote(key.own.name)}. Check its spelling and "
            "that the file is of this table, or name the table's IDs with --id.",
        )
    if len(unclear := _ambiguous(dataset, key, found)):
        name, rows = quote(names[int(unclear[0])]), key.own[found.filter(entry=unclear[0])[POSITION]]
        raise side.fault(
            unclear[0],
            f"{name} could be {listing(rows)}. Write the file's whole path within the folder."
            if key.files and rows.n_unique() > 1
            else f"{name} names {count(len(rows), 'row')}. Say which in a column row, or if they are "
            "replicates of one specimen, name their column with --group.",
        )
    return found[ENTRY].to_numpy(), found[POSITION].to_numpy()


def _ambiguous(dataset: Dataset, key: Key, found: pl.DataFrame) -> np.ndarray:
    """The entries that name several rows, unless those are of one group and have one label."""
    several = found.filter(pl.col(ENTRY).is_duplicated())
    if several.is_empty() or (groups := key.own if key.replicates else dataset.groups) is None:
        return several[ENTRY].unique().sort().to_numpy()
    labels = dataset.labels
    several = several.with_columns(group=groups[several[POSITION]])
    several = several.with_columns(label=None if labels is None else labels[several[POSITION]])
    differ = pl.col("group").n_unique().gt(1) | pl.col("label").drop_nulls().n_unique().gt(1)
    unclear = several.group_by(ENTRY).agg(unclear=differ | pl.col("group").has_nulls())
    return unclear.filter("unclear")[ENTRY].sort().to_numpy()


def _numbers(cells: pl.Series, n_rows: int) -> np.ndarray:
    """The positions of rows that are counted from 1, as in rows.csv, and -1 for anything else."""
    digits = cells.str.normalize("NFKC").str.replace(r"^(\d+)[.,'’\s](\d{3})$", "$1$2")
    numbers = digits.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
    is_row = (numbers >= 1) & (numbers <= n_rows) & (numbers == np.floor(numbers))
    return np.where(is_row, numbers - 1, -1).astype(int)


def _row_numbers(dataset: Dataset, side: Attachment, row: str) -> np.ndarray:
    cells = side.text(row)
    positions = _numbers(cells, len(dataset))
    if (own := column_named(dataset.columns, ROW)) and not side.column(FINGERPRINT):
        found = find_names(cells, dataset.column(own))
        if len(found) == found[ENTRY].n_unique() == len(cells) and (found[POSITION] != positions).any():
            raise InputError(
                f"{side.place} has a column {quote(row)}, which could be the rows' numbers or the table's "
                f"own column {quote(own)}. Say that it is the table's with --id {own}, or rename the table's."
            )
    if len(lost := np.flatnonzero(positions < 0)):
        cell = cells[int(lost[0])]
        raise side.fault(
            lost[0],
            "there is no row or ID. Fill that in."
            if cell is None
            else f"there is no row {quote(cell)}: the table's rows are counted from 1 to {len(dataset):,}.",
        )
    return positions


def _by_index(dataset: Dataset, side: Attachment, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An index or a dict's keys are those of the table's index, or else its IDs."""
    n, keys, positions = len(dataset), side.index, np.arange(len(side.frame) + 1)
    is_numbered = keys is not None and all(isinstance(key, int | np.integer) for key in keys)
    if keys is not None and dataset.index is not None and (is_numbered or dataset.roles.id is None):
        if (entry_of_row := entry_of_each_row(keys, dataset.index, n, side.place, partial=True)) is not None:
            positions[:] = -1
            positions[entry_of_row] = np.arange(n)
    elif (
        keys is not None
        and (isinstance(keys, list) or not is_numbered)
        and (ids := _ids(dataset)[0]) is not None
    ):
        named = Attachment(pl.DataFrame({"key": [*map(str, keys)]})[kept], side.lines[kept], side.place)
        return _by_name(dataset, named, Key("key", ids), None)
    elif len(side.frame) != n or isinstance(keys, list) or (is_numbered and np.any(np.diff(keys) <= 0)):
        raise InputError(
            f"{side.place} has {count(len(side.frame), 'row')} and the table has {n:,}, and nothing in "
            f"{listing(side.frame.columns)} says which is which. Add a column row as in rows.csv, or the "
            "table's IDs, and name those with --id."
        )
    elif shuffled := [name for name in side.frame.columns if _is_shuffled_count(side, name)]:
        raise InputError(
            f"In {side.place}, {quote(shuffled[0])} counts the rows in another order. To go by it, name it "
            "row and count from 1. To go by the order of the lines, delete it."
        )
    entries = np.flatnonzero(positions[kept] >= 0)
    return entries, positions[kept[entries]]


def _is_shuffled_count(side: Attachment, name: str) -> bool:
    """As the index is that pandas or R writes for a frame that was sorted."""
    if not named_like_id(name) or (numbers := side.text(name).cast(pl.Int64, strict=False)).has_nulls():
        return False
    ranked = numbers.sort()
    return not numbers.is_sorted() and ranked[0] in (0, 1) and bool((ranked.diff() == 1).all())
