"""The names by which an attachment may know the table's rows: IDs, groups, texts or files' paths."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import polars as pl

from ...features._class_names import spelling_key
from ...features._screening import looks_like_id, named_like_id
from .._dataset import Dataset
from ._attachment import ROW, Attachment, column_named

ENTRY, POSITION = "entry", "position"
UPLOAD_CODE = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]+$)")  # Label Studio puts one before a file's name


class Key(NamedTuple):
    name: str  # of the attachment's column
    own: pl.Series  # the table's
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


def find_key(dataset: Dataset, side: Attachment, columns: Sequence[str]) -> Key | None:
    """The IDs if both have them, or else the column with most names that each find one specimen.

    Beside row numbers, only a column that is named as a key counts.
    """
    ids = table_ids(dataset)
    if ids is not None and (name := column_named(columns, "id", ids.name)):
        return Key(name, ids)

    def share_found(key: Key) -> float:
        wanted = side.text(key.name).drop_nulls().unique()
        found = key.find(wanted)
        return (found[ENTRY].n_unique() - len(key.ambiguous(found, dataset))) / max(len(wanted), 1)

    def is_named_as_key(key: Key) -> bool:
        is_id = named_like_id(key.name) and not key.name.startswith("unnamed")
        return is_id or column_named([key.name], "group", dataset.roles.group) is not None

    keys = [*possible_keys(dataset, columns)]
    named, has_numbers = [*filter(is_named_as_key, keys)], column_named(columns, ROW)
    best = max(named if has_numbers else keys, key=share_found, default=None)
    if best and share_found(best) > 0.5:
        return best
    return named[0] if named and not has_numbers else None  # so that its fault is reported


def table_ids(dataset: Dataset) -> pl.Series | None:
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
    ids = table_ids(dataset)
    if ids is not None and ids.str.contains(r"\D").any():
        yield from (Key(name, ids) for name in columns)
    elif ids is not None:  # any column of numbers would seem to name these
        yield from (Key(name, ids) for name in columns[:1] if not name.startswith("unnamed"))
    if from_files or roles.image:
        paths = dataset.origin if from_files else dataset.column(roles.image[0])
        yield from (Key(name, paths, files=True) for name in columns)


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
    key = spelling_key(name).replace("\\", "/")
    return re.sub(r"^0+(?=\d+$)", "", key)
