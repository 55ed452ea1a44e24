"""The page's table: every row that there is room for, with all that is needed to judge and to review it.

static/types.d.ts describes what is written.
"""

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..features._pixels import thumbnail
from ._data import ReportData, Summary, class_codes, in_turn, passing
from ._evidence import pack_evidence
from ._store import Store, fitting
from ._view import ResultView

MOST_ROWS, MOST_ORIGINALS = 50_000, 20_000
# In characters. With Plotly's 5 MB, a page stays under 15 MB.
MOST_DATA, TABLE_SIZE, ORIGINALS_SIZE, PICTURES_SIZE = 9_000_000, 4_000_000, 2_000_000, 5_000_000
LEAST_CELL = 4
N_NEIGHBOURS = 5
IS_POINT = re.compile(r"\d").search  # of a spectrum, by its column's name
THUMBNAIL, ENLARGED = 112, 224  # pixels
N_ENLARGED, FIRST_PICTURES = 120, 400  # rows; the latter's own pictures come before any neighbour's


class Subset(NamedTuple):
    """A choice in the table's filter."""

    title: str
    condition: pl.Expr
    n_all: int | None = None  # rows in the whole result, of which the page may hold only some
    of_specimens: bool = False  # whether a specimen passes as a whole, by its own result where it has one
    order: str | None = None  # a column to sort by


class Listing(NamedTuple):
    """What a job wants of the table. The arrays are positions."""

    recorded: str  # the column that, with the group, makes a specimen
    subsets: Sequence[Subset]
    opens_on: str | None
    first: np.ndarray  # these lead the table, in order
    named: np.ndarray  # other sections point to these
    urgent: np.ndarray  # these must be on the page, wherever they stand
    new: np.ndarray = np.empty(0, int)  # these are first in line to be named
    doubtful: np.ndarray | None = None  # a mask


def pack_browser(view: ResultView, listing: Listing, summary: Summary, store: Store) -> dict[str, Any]:
    """The variables of browser.html."""
    data, n_rows = view.data, len(view.data.rows)
    has_pictures = "image" in data.rows.columns
    lottery = np.random.default_rng(0).random(data.groups.max() + 1)[data.groups]  # a specimen stays whole
    others = np.argsort(lottery, kind="stable")[:MOST_ROWS]
    wanted = in_turn(listing.named, listing.urgent, listing.first[: MOST_ROWS // 2], others)[:MOST_ROWS]
    size = min(TABLE_SIZE, (MOST_DATA - store.size - has_pictures * PICTURES_SIZE) // 2)
    n_held, table = _pack_table(data, listing, wanted, max(size, TABLE_SIZE // 4))
    held, place = wanted[:n_held], np.full(n_rows + 1, -1, np.int32)
    place[held] = np.arange(n_held)
    review = _review(data, listing, summary) | {
        "originals": _pack_originals(data, in_turn(listing.new, held)) if data.originals else []
    }
    store.add([table, review])  # so that the evidence gets the room that they leave

    pool, evidence = view.pool(held[data.rows[held, _class_column(listing)].is_not_null()]), None
    nearest, room = np.empty((0, 0), int), MOST_DATA - store.size - has_pictures * PICTURES_SIZE
    if data.X.shape[1] and len(pool):
        n, evidence = pack_evidence(view, held, store, room)
        nearest = view.neighbours(held[:n], pool, N_NEIGHBOURS)
        evidence["neighbours"] = place[nearest]
    pictures = None
    if has_pictures:
        with_neighbours = np.column_stack([held[: len(nearest)], nearest]).ravel()
        order = in_turn(held[: len(listing.named) + FIRST_PICTURES], with_neighbours, held)
        found = _thumbnails(data.rows["image"], order[order >= 0], listing.first[:N_ENLARGED])
        pictures = [found.get(position) for position in held]
    words = [(new["name"], new.get("words", [])) for new in summary.get("new_classes", ())]
    packed = {"table": table, "evidence": evidence, "review": review, "pictures": pictures, "words": words}
    return {
        "browser": store.add(packed | {"nRows": summary["n_rows"], "alpha": summary.get("alpha")}),
        "opens_on": table["opensOn"],
        "n_held": n_held,
        "n_settled": data.having("confirmed", "corrected")[held].sum(),
        "n_searched": len(pool) if len(pool) < n_held / 2 or n_held < summary["n_rows"] else None,
        "n_pictured": n_held - (pictures or []).count(None),
    }


def _class_column(listing: Listing) -> str:
    return "label" if listing.recorded == "claimed" else listing.recorded


def _review(data: ReportData, listing: Listing, summary: Summary) -> dict[str, Any]:
    """A browser keeps decisions under the table's name, and knows a renamed table by its content.

    A frame has its columns for a name.
    """
    job, table = "classify" if listing.recorded == "claimed" else "audit", summary.get("table") or {}
    scope = f"dubio {job} {listing.recorded} {table.get('sheet')}"
    cells = data.rows.select("fingerprint", *[listing.recorded] * (job == "audit")).sort(pl.all()).write_csv()
    content, columns = (
        hashlib.sha256(f"{scope} {text}".encode(errors="replace")).hexdigest()[:24]
        for text in (cells, summary["features"] or cells)
    )
    return {
        "job": job,
        "target": _class_column(listing),
        "key": f"{scope} {table.get('name') or columns}",
        "content": content,
        "classes": list(data.classes),
    }


def _pack_table(
    data: ReportData, listing: Listing, wanted: np.ndarray, size: int
) -> tuple[int, dict[str, Any]]:
    """How many of the ``wanted`` positions there is room for, and their table, in that order."""
    rank = np.arange(len(data.rows)) + len(listing.first)
    rank[listing.first] = np.arange(len(listing.first))
    rows = data.rows.drop("image", strict=False)
    if listing.doubtful is not None:
        rows = rows.with_columns(doubtful=listing.doubtful)
    subsets = [(one, mask) for one in listing.subsets if (mask := passing(rows, one.condition)).any()]
    rows = _with_opinions(rows[wanted], data, wanted)
    specimens, owners = _specimens(data.specimens, rows, listing.recorded)

    def pack(n: int) -> dict[str, Any]:
        present, codes = np.unique(np.append(-1, owners[:n]), return_inverse=True)
        lines = None if specimens is None else specimens[present[1:]]

        def by_specimen(one: Subset, mask: np.ndarray) -> np.ndarray | None:
            if lines is None or not one.of_specimens:
                return None
            if set(one.condition.meta.root_names()) <= set(lines.columns):
                return passing(lines, one.condition).astype(np.int8)
            return np.isin(present[1:], owners[mask[wanted]]).astype(np.int8)

        choices = [
            {
                "title": one.title,
                "mask": mask[wanted[:n]].astype(np.int8),
                "specimens": by_specimen(one, mask),
                "total": int(max(one.n_all or 0, mask.sum())),
                "order": one.order,
            }
            for one, mask in subsets
        ]
        can_open = listing.opens_on in ["All", *(one.title for one, _ in subsets)]
        return {
            "rows": list(map(_column, rows[:n])),
            "order": np.argsort(rank[wanted[:n]]).astype(np.int32),
            "subsets": choices,
            "opensOn": listing.opens_on if can_open else None,
            "specimens": None if lines is None else list(map(_column, lines)),
            "owners": (codes[1:] - 1).astype(np.int32),
        }

    return fitting(pack, len(wanted), size)


def _with_opinions(rows: pl.DataFrame, data: ReportData, positions: np.ndarray) -> pl.DataFrame:
    """The annotators' votes, and what the user's own model gives its best class and the label."""
    if data.votes is not None:
        votes = data.votes.with_columns(pl.col("row").cast(rows["row"].dtype)).join(rows, "row", how="semi")
        tally = votes.group_by("row", "label").agg(n=pl.len(), names=pl.col("annotator").sort().head(5))
        ranked = tally.sort("n", "label", descending=[True, False]).group_by("row")
        said = ranked.agg(votes=pl.struct("label", "n", "names").head(4).struct.json_encode().str.join(","))
        rows = rows.join(said, "row", how="left", maintain_order="left")
    if data.pred_probs is not None:
        proba, given = data.pred_probs[positions], class_codes(rows["label"], data.classes)
        rows = rows.with_columns(
            model_class=pl.Series(data.classes).gather(proba.argmax(axis=1)),
            model_proba=proba.max(axis=1),
            model_label_proba=np.where(given >= 0, proba[np.arange(len(given)), given], np.nan),
        )
    return rows


def _specimens(
    specimens: pl.DataFrame | None, rows: pl.DataFrame, recorded: str
) -> tuple[pl.DataFrame | None, np.ndarray]:
    """Their frame, and each row's line in it, or -1 if its group is blank.

    A decision ``settles`` a specimen unless its group has several labels, as in the audit itself.
    """
    if specimens is None or (specimens := specimens.drop_nulls("group")).is_empty():
        return None, np.full(len(rows), -1)
    keys = [name for name in ("group", recorded) if name in specimens.columns]
    text = pl.col(keys).cast(pl.String)
    lines = specimens.select(text).with_row_index("line")
    line = rows.select(text).join(lines, keys, how="left", nulls_equal=True, maintain_order="left")["line"]
    settles = pl.lit(True)
    if recorded != "claimed":
        settles = pl.col(recorded).is_not_null() & (pl.col(recorded).count().over("group") == 1)
    return specimens.with_columns(settles=settles), line.cast(pl.Int64).fill_null(-1).to_numpy()


def _column(column: pl.Series) -> dict[str, Any]:
    """Text that repeats is written once. A class is text, whatever its type."""
    values, name = column.to_list(), column.name
    if name in ("label", "suggested_label", "nearest_known", "claimed") or not (
        column.dtype.is_numeric() or column.dtype == pl.Boolean
    ):
        values = [None if one is None else str(one) for one in values]
        if column.n_unique() <= len(column) / 2:
            levels: dict[str | None, int] = {}
            codes = [levels.setdefault(value, len(levels)) for value in values]
            return {"name": name, "values": codes, "levels": list(levels)}
    elif column.dtype.is_float():
        digits = 15 if name in ("value", "checked") else 6
        values = [
            float(f"{one:.{digits}g}") if one is not None and np.isfinite(one) else None for one in values
        ]
    return {"name": name, "values": values}


def _pack_originals(data: ReportData, wanted: np.ndarray) -> list[dict[str, Any]]:
    """A batch's rows as they were given, for named.csv. Only spectra on other axes need a further sheet."""
    starts, numbers = np.cumsum([0, *map(len, data.originals)]), data.rows["row"].to_numpy()
    spelling = {name.casefold(): name for block in data.originals[::-1] for name in block.columns}

    def pack(n: int) -> list[dict[str, Any]]:
        blocks = defaultdict(list)
        rows: dict[frozenset[str] | None, list[int]] = defaultdict(list)
        for start, block in zip(starts, data.originals, strict=False):
            inside = wanted[:n][(start <= wanted[:n]) & (wanted[:n] < start + len(block))]
            names = {
                name: first for name in block.columns if (first := spelling[name.casefold()]) not in block
            }
            sheet = None if data.features.axis is None else frozenset(filter(IS_POINT, block.columns))
            blocks[sheet].append(block[inside - start].rename(names).cast(pl.String))
            rows[sheet] += numbers[inside].tolist()
        sheets = (pl.concat(some, how="diagonal") for some in blocks.values())
        return [
            {"header": [data.label_name, *sheet.columns], "rows": some, "cells": sheet.rows()}
            for sheet, some in zip(sheets, rows.values(), strict=True)
        ]

    most = max(1, ORIGINALS_SIZE // (LEAST_CELL * data.originals[0].width))
    return fitting(pack, min(len(wanted), MOST_ORIGINALS, most), ORIGINALS_SIZE)[1]


def _thumbnails(paths: pl.Series, wanted: np.ndarray, enlarged: np.ndarray) -> dict[int, str]:
    """As many as there is room for, in base 64. One that cannot be read is empty."""
    found, room = {}, PICTURES_SIZE
    for position in wanted.tolist():
        size = ENLARGED if position in enlarged else THUMBNAIL
        picture = paths[position] and thumbnail(paths[position], size)
        found[position] = base64.b64encode(picture or b"").decode()
        if (room := room - len(found[position])) < 0:
            break
    return found
