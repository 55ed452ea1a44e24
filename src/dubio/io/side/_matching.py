"""Which of the table's rows each entry of an attachment is about.

It goes by a name that both have, by a row's number, by a pandas index or, failing those, by position.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import count, listing, quote
from ...features._alignment import entry_of_each_row
from ...features._class_names import may_become
from ...features._screening import named_like_id
from .._dataset import Dataset
from ._attachment import FINGERPRINT, ROW, Attachment, column_named
from ._fingerprints import fingerprints_match
from ._keys import ENTRY, POSITION, Key, find_key, table_ids

CHANGED = "The table has changed since the file was made. Give the table that was audited then"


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
    part, row = side.take(kept), column_named(columns, ROW)
    if key := key or find_key(dataset, part, columns):
        entries, positions = _by_name(dataset, part, key, None if row == key.name else row)
    elif row:
        entries, positions = np.arange(len(kept)), _by_number(dataset, part, row)
    else:
        entries, positions = _by_index(dataset, side, kept)
    if marks := side.column(FINGERPRINT):
        given = part.text(marks)[entries]
        agreeing = entries[fingerprints_match(dataset, positions, given)]
        if len(changed := np.flatnonzero(given.is_not_null().to_numpy() & ~np.isin(entries, agreeing))):
            raise part.fault(
                entries[changed[0]],
                f"the fingerprint is not that of row {positions[changed[0]] + 1}. {CHANGED}, "
                f"or if you are sure of the match, delete the column {FINGERPRINT}.",
            )
    return Matched(kept[entries], positions, bool(key or marks))


def _by_name(dataset: Dataset, side: Attachment, key: Key, row: str | None) -> tuple[np.ndarray, np.ndarray]:
    """A row's number chooses among the rows of one name, and stands in for a blank or rewritten one."""
    names, every = side.text(key.name), np.arange(len(side.frame))
    found = key.find(names)
    if row:
        stated = _positions(side.text(row), len(dataset))
        offered = pl.DataFrame({ENTRY: every, POSITION: stated})
        holds = np.isin(every, offered.join(found, [ENTRY, POSITION])[ENTRY]) | names.is_null().to_numpy()
        if (marks := side.column(FINGERPRINT)) and len(rest := np.flatnonzero(~holds & (stated >= 0))):
            pairs = zip(key.own[stated[rest]], names[rest], strict=True)
            holds[rest] = [own is not None and may_become(own, name) for own, name in pairs]
            holds[rest] &= fingerprints_match(dataset, stated[rest], side.text(marks)[rest])
        offered = offered.filter(holds & (stated >= 0))
        found = pl.concat([offered, found.join(offered, ENTRY, how="anti")]).sort(ENTRY, POSITION)
    if len(lost := np.setdiff1d(every, found[ENTRY])):
        if (name := names[int(lost[0])]) is None:
            raise side.fault(lost[0], f"there is no {quote(key.name)}. Fill that in.")
        raise side.fault(
            lost[0],
            f"there is no {quote(name)} in the table's column {quote(key.own.name)}. Check its spelling and "
            "that the file is of this table, or name the table's IDs with --id.",
        )
    if len(unclear := key.ambiguous(found, dataset)):
        name, rows = quote(names[int(unclear[0])]), key.own[found.filter(entry=unclear[0])[POSITION]]
        raise side.fault(
            unclear[0],
            f"{name} could be {listing(rows)}. Write the file's whole path within the folder."
            if key.files and rows.n_unique() > 1
            else f"{name} names {count(len(rows), 'row')}. Say which in a column row, or if they are "
            "replicates of one specimen, name their column with --group.",
        )
    return found[ENTRY].to_numpy(), found[POSITION].to_numpy()


def _by_number(dataset: Dataset, side: Attachment, row: str) -> np.ndarray:
    cells = side.text(row)
    positions = _positions(cells, len(dataset))
    if (own := column_named(dataset.columns, ROW)) and not side.column(FINGERPRINT):
        found = Key(row, dataset.column(own)).find(cells)
        if len(found) == found[ENTRY].n_unique() == len(cells) and (found[POSITION] != positions).any():
            raise InputError(
                f"{side.place} has a column {quote(row)}, which could be the rows' numbers or the table's "
                f"own column {quote(own)}. Say that it is the table's with --id {own}, or rename the table's."
            )
    if len(lost := np.flatnonzero(positions < 0)):
        if (cell := cells[int(lost[0])]) is None:
            raise side.fault(lost[0], "there is no row or ID. Fill that in.")
        raise side.fault(
            lost[0],
            f"there is no row {quote(cell)}: the table's rows are counted from 1 to {len(dataset):,}.",
        )
    return positions


def _positions(cells: pl.Series, n_rows: int) -> np.ndarray:
    """Of rows that are counted from 1, as in rows.csv, and -1 for anything else."""
    digits = cells.str.normalize("NFKC").str.replace(r"^(\d+)[.,'’\s](\d{3})$", "$1$2")
    numbers = digits.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
    is_row = (numbers >= 1) & (numbers <= n_rows) & (numbers == np.floor(numbers))
    return np.where(is_row, numbers - 1, -1).astype(int)


def _by_index(dataset: Dataset, side: Attachment, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An index or a dict's keys are those of the table's index, or else its IDs."""
    n, keys, is_dict = len(dataset), side.index, isinstance(side.index, list)
    is_numbered = keys is not None and all(isinstance(key, int | np.integer) for key in keys)
    if keys is not None and dataset.index is not None and (is_numbered or dataset.roles.id is None):
        entry_of_row = entry_of_each_row(keys, dataset.index, n, side.place, partial=True)
        if entry_of_row is None:
            return np.arange(len(kept)), kept
        return np.intersect1d(kept, entry_of_row, return_indices=True)[1:]
    if keys is not None and (is_dict or not is_numbered) and (ids := table_ids(dataset)) is not None:
        named = side._replace(frame=pl.DataFrame({"key": [*map(str, keys)]}))
        return _by_name(dataset, named.take(kept), Key("key", ids), None)
    if len(side.frame) != n or is_dict or (is_numbered and np.any(np.diff(keys) <= 0)):
        raise InputError(
            f"{side.place} has {count(len(side.frame), 'row')} and the table has {n:,}, and nothing in "
            f"{listing(side.frame.columns)} says which is which. Add a column row as in rows.csv, or the "
            "table's IDs, and name those with --id."
        )
    for name in filter(named_like_id, side.frame.columns):  # such as the index that pandas or R writes
        numbers = side.text(name).cast(pl.Int64, strict=False)
        counts_rows = numbers.min() in (0, 1) and np.all(np.diff(np.sort(numbers)) == 1)
        if counts_rows and not numbers.is_sorted():
            raise InputError(
                f"In {side.place}, {quote(name)} counts the rows in another order. To go by it, name it "
                "row and count from 1. To go by the order of the lines, delete it."
            )
    return np.arange(len(kept)), kept
