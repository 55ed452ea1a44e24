"""The rows that have each name: an ID, a group, a text or a file's path."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

import polars as pl

from ...features._class_names import spelling_key

ENTRY, POSITION = "entry", "position"
UPLOAD_CODE = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]+$)")  # Label Studio puts one before a file's name


def find_names(wanted: pl.Series, column: pl.Series, *, files: bool = False) -> pl.DataFrame:
    """``entry`` in ``wanted`` and ``position`` in ``column``, with a line for each match, in that order.

    A name that is not there is looked for in any case and without leading zeros. One of the ``files`` may
    also be named by a path that ends in its own, or by its name, with or without the suffix.
    """
    given = wanted.cast(pl.String).to_frame("name").with_row_index(ENTRY).drop_nulls()
    own = column.cast(pl.String).to_frame("name").with_row_index(POSITION).drop_nulls()
    found = given.join(own, "name")
    if len(rest := given.join(found, ENTRY, how="anti")):
        meant = _alike(rest["name"].unique(), own["name"].unique(), files)
        found = pl.concat([found, rest.join(meant, "name").select(ENTRY, name="own").join(own, "name")])
    return found.select(ENTRY, POSITION).cast(pl.Int64).sort(ENTRY, POSITION)


def _alike(wanted: pl.Series, names: pl.Series, files: bool) -> pl.DataFrame:
    """Each wanted ``name`` beside the table's ``own`` that it may be."""
    known = defaultdict(list)
    for name in names:
        path = PurePosixPath(_key(name))
        forms = (path, path.parent / path.stem, path.name, path.stem) if files else (_key(name),)
        for form in {_key(str(one)) for one in forms}:
            known[form].append(name)

    def meant(name: str) -> list[str]:
        paths = [one.split("/") for one in (_key(name), UPLOAD_CODE.sub("", _key(name)))] if files else []
        tails = ("/".join(parts[i:]) for parts in paths for i in range(len(parts)))
        return next((known[form] for form in map(_key, (name, *tails)) if form in known), [])

    pairs = [(name, own) for name in wanted for own in meant(name)]
    return pl.DataFrame(pairs, {"name": pl.String, "own": pl.String}, orient="row")


def _key(name: str) -> str:
    key = spelling_key(name).replace("\\", "/")
    return key.lstrip("0") or "0" if key.isdecimal() else key
