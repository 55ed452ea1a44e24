"""The page's table: every row that there is room for, its specimen, and why it got its result.

static/types.d.ts describes what is written.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ._samples import Samples, in_turn
from ._store import fitting

MOST_ROWS = 50_000
MOST_SIZE = 4_500_000  # characters


class Heading(NamedTuple):
    """A column on show, after the sample's name."""

    title: str
    field: str  # of rows.csv and of groups.csv
    spoken: Callable[[float], str] | None = None  # for a number


class Subset(NamedTuple):
    """A choice in the table's filter."""

    title: str
    mask: np.ndarray
    n_all: int | None = None  # in the whole result, if the samples are only some of it


class Listing(NamedTuple):
    """What a job wants of the table."""

    headings: Sequence[Heading]
    subsets: Sequence[Subset]  # the page opens on the first, or on every row if that is empty
    first: np.ndarray  # positions that lead the table, in order
    urgent: np.ndarray  # positions that must be on the page, wherever they stand
    why: Callable[[dict[str, Any]], list[str]]  # a record's result, in sentences
    label: str  # the field that, with the group, makes a specimen
    settles: np.ndarray  # a mask of the rows on which a decision holds for the whole specimen


def by_priority(samples: Samples, listing: Listing) -> np.ndarray:
    """The notable positions, and then the others at random, with a specimen's rows together."""
    n, rng = len(samples.rows), np.random.default_rng(0)
    groups = np.arange(n) if samples.groups is None else samples.groups
    others = np.argsort(rng.random(groups.max() + 1)[groups], kind="stable")[:MOST_ROWS]
    return in_turn(listing.urgent, listing.first[: MOST_ROWS // 2], others)[:MOST_ROWS]


def pack_table(samples: Samples, listing: Listing, wanted: np.ndarray) -> tuple[int, dict[str, Any]]:
    """How many of the ``wanted`` positions there is room for, and their table, in that order."""
    rank = np.arange(len(samples.rows)) + len(listing.first)
    rank[listing.first] = np.arange(len(listing.first))
    subsets = [subset for subset in listing.subsets if subset.mask.any()]
    specimens, owners = _specimens(samples, listing.label)

    def pack(n: int) -> dict[str, Any]:
        held, sentences = wanted[:n], dict[str, int]()
        why = [
            [sentences.setdefault(sentence, len(sentences)) for sentence in listing.why(record)]
            for record in samples.records(held)
        ]
        table = {
            "headings": [{"title": title, "field": field} for title, field, _ in listing.headings],
            "rows": _sheet(samples.rows[held], listing.headings),
            "order": np.argsort(rank[held]).astype(np.int32),
            "sentences": list(sentences),
            "why": why,
            "subsets": [
                {"title": title, "mask": mask[held].astype(np.int8), "total": int(n_all or mask.sum())}
                for title, mask, n_all in subsets
            ],
            "opensOnSubset": bool(listing.subsets[0].mask.any()),
            "specimens": None,
        }
        if specimens is not None:
            present, codes = np.unique(np.append(-1, owners[held]), return_inverse=True)
            table["specimens"] = {
                "sheet": _sheet(specimens[present[1:]], listing.headings),
                "owners": (codes[1:] - 1).astype(np.int32),
                "settles": listing.settles[held].astype(np.int8),
            }
        return table

    return fitting(pack, len(wanted), MOST_SIZE)


def _specimens(samples: Samples, label: str) -> tuple[pl.DataFrame | None, np.ndarray]:
    """Their frame, and each row's line in it, or -1 if its group is blank."""
    specimens, rows = samples.specimens, samples.rows
    if specimens is None or (specimens := specimens.drop_nulls("group")).is_empty():
        return None, np.empty(0)
    keys = [name for name in ("group", label) if name in specimens.columns]
    text = pl.col(keys).cast(pl.String)
    lines = specimens.select(text).with_row_index("line")
    line = rows.select(text).join(lines, keys, how="left", nulls_equal=True, maintain_order="left")["line"]
    return specimens, line.cast(pl.Int64).fill_null(-1).to_numpy()


def _sheet(frame: pl.DataFrame, headings: Sequence[Heading]) -> dict[str, Any]:
    spoken = [
        _column(
            pl.Series(field, [None if value is None else say(value) for value in frame[field]], pl.String)
        )
        for _, field, say in headings
        if say and field in frame.columns
    ]
    return {"columns": [_column(column) for column in frame], "spoken": spoken}


def _column(column: pl.Series) -> dict[str, Any]:
    """Text that repeats is written once."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        values = column.to_list()
        if column.dtype.is_float():
            values = [None if one is None or np.isnan(one) else float(f"{one:.6g}") for one in values]
        return {"name": column.name, "values": values}
    text = column.cast(pl.String)
    if text.n_unique() > len(text) / 2:
        return {"name": column.name, "values": text.to_list()}
    levels: dict[str | None, int] = {}
    codes = [levels.setdefault(value, len(levels)) for value in text]
    return {"name": column.name, "values": codes, "levels": list(levels)}
