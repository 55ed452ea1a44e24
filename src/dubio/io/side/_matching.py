"""Which of the table's rows each entry of an attachment is about.

It goes by a name that both have (an ID, a group, a text or a file's path), by a row's number, by a pandas
index or, failing those, by position.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import count, listing, quote
from ...features._alignment import entry_of_each_row
from ...features._class_names import may_become, spelling_key
from ...features._screening import looks_like_id, named_like_id
from .._dataset import Dataset
from ._attachment import FINGERPRINT, ROW, Attachment, column_named
from ._fingerprints import fingerprints_match

ENTRY, POSITION = "entry", "position"  # in the attachment, and in the table
UPLOAD_CODE = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]+$)")  # Label Studio puts one before a file's name
CHANGED = "The table has changed since the file was made. Give the table that was audited then"


class Key(NamedTuple):
    """A column of the attachment, and the table's names that it may hold."""

    name: str
    own: pl.Series
    files: bool = False
    replicates: bool = False  # whether rows that have the very same name are of one specimen

    def find(self, wanted: pl.Series) -> pl.DataFrame:
        """``entry`` in ``wanted`` and ``position`` in the table, with a line for each match, in that order.

        A name that is not there is looked for in any case and without leading zeros. A file may also be
        named by a path that ends in its own, or by its name, with or without the suffix.
        """
        given = wanted.cast(pl.String).to_frame("name").with_row_index(ENTRY).drop_nulls()
        own = self.own.cast(pl.String).to_frame("name").with_row_index(POSITION).drop_nulls()
        found = given.join(own, "name")
        if len(rest := given.join(found, ENTRY, how="anti")):
            meant = _alike(rest["name"].unique(), own["name"].unique(), self.files)
            found = pl.concat([found, rest.join(meant, "name").select(ENTRY, name="own").join(own, "name")])
        return found.select(ENTRY, POSITION).cast(pl.Int64).sort(ENTRY, POSITION)

    def ambiguous(self, found: pl.DataFrame, dataset: Dataset) -> np.ndarray:
        """The entries that name several rows, unless those are of one group and have one label."""
        several = found.filter(pl.col(ENTRY).is_duplicated())
        if len(several) and (groups := self.own if self.replicates else dataset.groups) is not None:
            labels, rows = dataset.labels, several[POSITION]
            several = several.with_columns(group=groups[rows], label=None if labels is None else labels[rows])
            group, label = pl.col("group"), pl.col("label").drop_nulls()
            differ = (group.n_unique() > 1) | group.has_nulls() | (label.n_unique() > 1)
            several = several.filter(differ.over(ENTRY))
        return np.unique(several[ENTRY])


def match_rows(
    dataset: Dataset, side: Attachment, columns: Sequence[str], filled: Any = None, key: Key | None = None
) -> Attachment:
    """The entries that are ``filled``, with their `rows`. One that names a specimen comes for each replicate.

    Any of the ``columns`` may be the ``key``.
    """
    kept = np.arange(len(side.frame)) if filled is None else np.flatnonzero(filled)
    part, row = side.take(kept), column_named(columns, ROW)
    if row == getattr(side.index, "name", None) == getattr(dataset.index, "name", None):
        row = None  # it is the table's own index, which need not count from 1
    if key := key or find_key(dataset, part, columns):
        part = match_names(dataset, part, key, None if row == key.name else row)
    elif row:
        part = part._replace(rows=_by_number(dataset, part, row))
    else:
        part = _by_index(dataset, side, kept)
    if marks := part.column(FINGERPRINT):
        given = part.text(marks)
        agreeing = part.lines.filter(fingerprints_match(dataset, part.rows, given))
        if len(changed := np.flatnonzero(given.is_not_null().to_numpy() & ~np.isin(part.lines, agreeing))):
            raise part.fault(
                changed[0],
                f"the fingerprint is not that of row {part.rows[changed[0]] + 1}. {CHANGED}, "
                f"or if you are sure of the match, delete the column {FINGERPRINT}.",
            )
    return part._replace(is_sure=bool(key or marks))


def match_names(dataset: Dataset, side: Attachment, key: Key, row: str | None = None) -> Attachment:
    """Each name must be that of one specimen, unless the column of ``row`` numbers says which is meant."""
    names = side.text(key.name)
    found = key.find(names)
    if row:
        found = _with_numbers(dataset, side, key, found, _positions(side.text(row), len(dataset)))
    if len(lost := np.setdiff1d(np.arange(len(names)), found[ENTRY])):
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
    return side.take(found[ENTRY])._replace(rows=found[POSITION].to_numpy(), is_sure=True)


def _with_numbers(
    dataset: Dataset, side: Attachment, key: Key, found: pl.DataFrame, stated: np.ndarray
) -> pl.DataFrame:
    """A ``stated`` position chooses among one name's rows, and stands in for a blank or rewritten name."""
    names, holds = side.text(key.name), np.zeros(len(stated), bool)
    holds[found.filter(found[POSITION] == stated[found[ENTRY]])[ENTRY]] = True
    holds |= names.is_null().to_numpy() & (stated >= 0)
    if (marks := side.column(FINGERPRINT)) and len(rest := np.flatnonzero(~holds & (stated >= 0))):
        pairs = zip(key.own[stated[rest]], names[rest], strict=True)
        holds[rest] = [own is not None and may_become(own, name) for own, name in pairs]
        holds[rest] &= fingerprints_match(dataset, stated[rest], side.text(marks)[rest])
    chosen = pl.DataFrame({ENTRY: np.flatnonzero(holds), POSITION: stated[holds]})
    return pl.concat([chosen, found.join(chosen, ENTRY, how="anti")]).sort(ENTRY, POSITION)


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


def _by_index(dataset: Dataset, side: Attachment, kept: np.ndarray) -> Attachment:
    """An index or a dict's keys are those of the table's index, or else its IDs or its files' names."""
    n, keys, is_dict = len(dataset), side.index, isinstance(side.index, list)
    is_numbered = keys is not None and all(isinstance(key, int | np.integer) for key in keys)
    if keys is not None and dataset.index is not None and (is_numbered or _are_of_index(dataset, keys)):
        if (entry_of_row := entry_of_each_row(keys, dataset.index, n, side.place, partial=True)) is not None:
            entries, _, rows = np.intersect1d(kept, entry_of_row, return_indices=True)
            return side.take(entries)._replace(rows=rows)
    elif keys is not None and (is_dict or not is_numbered) and (key := _index_key(dataset, is_numbered)):
        names = pl.Series(key.name, [*map(str, keys)])
        named = match_names(dataset, side.with_columns(names).take(kept), key)
        return named._replace(frame=named.frame[side.frame.columns])
    elif len(side.frame) != n or is_dict or (is_numbered and np.any(np.diff(keys) <= 0)):
        raise InputError(
            f"{side.place} has {count(len(side.frame), 'row')} and the table has {n:,}, and nothing in "
            f"{listing(side.frame.columns)} says which is which. Add a column row as in rows.csv, or the "
            "table's IDs, and name those with --id."
        )
    elif name := next((name for name in side.frame.columns if _counts_out_of_order(side, name)), None):
        raise InputError(
            f"In {side.place}, {quote(name)} counts the rows in another order. To go by it, name it "
            "row and count from 1. To go by the order of the lines, delete it."
        )
    return side.take(kept)._replace(rows=kept)


def _index_key(dataset: Dataset, is_numbered: bool) -> Key | None:
    """The table's IDs or else, unless the keys are numbers, the names of its files."""
    if (ids := _table_ids(dataset)) is not None:
        return Key("index's key", ids)
    if is_numbered or dataset.inputs[0].table.source.dtype.is_integer():
        return None
    return Key("index's key", dataset.origin, files=True)


def _are_of_index(dataset: Dataset, keys: Any) -> bool:
    """A column of IDs comes first, unless only the index has the keys."""
    if dataset.roles.id is None:
        return True
    return set(keys) <= set(dataset.index) and not {*map(str, keys)} <= set(dataset.column(dataset.roles.id))


def _counts_out_of_order(side: Attachment, name: str) -> bool:
    """As the index that pandas or R writes does, once the lines are sorted."""
    if not named_like_id(name):
        return False
    numbers = side.text(name).cast(pl.Int64, strict=False)
    return numbers.min() in (0, 1) and all(np.diff(np.sort(numbers)) == 1) and not numbers.is_sorted()


def find_key(dataset: Dataset, side: Attachment, columns: Sequence[str]) -> Key | None:
    """The IDs if both have them, or else the column with most names that each find one specimen.

    Beside row numbers, only a column that is named as a key counts.
    """
    ids = _table_ids(dataset)
    if ids is not None and (name := column_named(columns, "id", ids.name)):
        return Key(name, ids)

    def share_found(key: Key) -> float:
        wanted = side.text(key.name).drop_nulls().unique()
        found = key.find(wanted)
        return (found[ENTRY].n_unique() - len(key.ambiguous(found, dataset))) / max(len(wanted), 1)

    def is_named_as_key(key: Key) -> bool:
        is_id = named_like_id(key.name) and not key.name.startswith("unnamed")
        is_path = key.files and column_named([key.name], "source", "image") is not None
        return is_id or is_path or column_named([key.name], "group", dataset.roles.group) is not None

    keys = [*possible_keys(dataset, columns)]
    named, has_numbers = [*filter(is_named_as_key, keys)], column_named(columns, ROW)
    best = max(named if has_numbers else keys, key=share_found, default=None)
    if best and share_found(best) > 0.5:
        return best
    return named[0] if named and not has_numbers else None  # so that its fault is reported


def possible_keys(dataset: Dataset, columns: Sequence[str]) -> Iterator[Key]:
    """Each of the ``columns`` beside each of the table's that it might name rows by."""
    columns, roles = [name for name in columns if name.casefold() != ROW], dataset.roles
    own_names = [name for name in dataset.columns if name != roles.target]
    for name in columns:
        own = column_named(own_names, name, re.sub(r"(?i)^input\.", "", name))  # as Mechanical Turk has it
        if own and not dataset.head[own].dtype.is_float():
            yield Key(name, dataset.column(own), files=own in roles.image)
    if roles.group and (group := column_named(columns, "group")):
        yield Key(group, dataset.column(roles.group))
    from_files = not dataset.inputs[0].table.source.dtype.is_integer()
    if not from_files and (source := column_named(columns, "source")):
        yield Key(source, dataset.origin.cast(pl.String))
    ids = _table_ids(dataset)
    if ids is not None and ids.str.contains(r"\D").any():
        yield from (Key(name, ids) for name in columns)
    elif ids is not None:  # any column of numbers would seem to name these
        yield from (Key(name, ids) for name in columns[:1] if not name.startswith("unnamed"))
    if from_files or roles.image:
        paths = dataset.origin if from_files else dataset.column(roles.image[0])
        yield from (Key(name, paths, files=True) for name in columns)


def _table_ids(dataset: Dataset) -> pl.Series | None:
    """Before training has chosen any, they are the first column that is named or looks like IDs."""
    if (ids := dataset.ids) is not None:
        return ids
    taken = {*dataset.roles.not_features, *dataset.roles.image} - {*dataset.roles.ignore}
    columns = [one for one in dataset.head if not one.dtype.is_float() and one.name not in taken]
    name = (
        column_named([one.name for one in columns], "id")
        or next((one.name for one in columns if named_like_id(one.name) and one.is_unique().all()), None)
        or next((one.name for one in columns if looks_like_id(one)), None)
    )
    return None if name is None else dataset.column(name)


def _alike(wanted: pl.Series, names: pl.Series, files: bool) -> pl.DataFrame:
    """Each wanted ``name`` beside the table's ``own`` that it may be."""
    known = defaultdict(list)
    for name in names:
        path = PurePosixPath(_plain(name))
        forms = (path, path.parent / path.stem, path.name, path.stem) if files else (name,)
        for form in {_plain(str(one)) for one in forms}:
            known[form].append(name)

    def meant(name: str) -> list[str]:
        paths = [one.split("/") for one in (_plain(name), UPLOAD_CODE.sub("", _plain(name)))] if files else []
        tails = ("/".join(parts[i:]) for parts in paths for i in range(len(parts)))
        return next((known[form] for form in map(_plain, (name, *tails)) if form in known), [])

    pairs = [(name, own) for name in wanted for own in meant(name)]
    return pl.DataFrame(pairs, {"name": pl.String, "own": pl.String}, orient="row")


def _plain(name: str) -> str:
    return re.sub(r"^0+(?=\d+$)", "", spelling_key(name).replace("\\", "/"))
