"""The page's table: every row that there is room for, with all that is needed to judge and to review it.

static/types.d.ts describes what is written.
"""

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from math import isfinite
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..features._pixels import thumbnail
from ._data import ReportData, Summary, in_turn, passing
from ._evidence import pack_evidence
from ._store import Store, fitting
from ._view import ResultView

MOST_ROWS, MOST_ORIGINALS = 50_000, 20_000
MOST_URGENT = 1000  # rows of each kind that calls for a look
# In characters. With Plotly's 5 MB, a page stays under 15 MB.
MOST_DATA, TABLE_SIZE, ORIGINALS_SIZE, PICTURES_SIZE = 9_000_000, 4_000_000, 2_000_000, 5_000_000
LEAST_CELL = 4
N_NEIGHBOURS = 5
CLASS_COLUMNS = ("label", "suggested_label", "nearest_known", "claimed")  # text, whatever their type
IS_POINT = re.compile(r"\d").search  # of a spectrum, by its column's name
THUMBNAIL, ENLARGED = 112, 224  # pixels
N_ENLARGED, FIRST_PICTURES = 120, 400  # rows; the latter's own pictures come before any neighbour's


class Subset(NamedTuple):
    """A choice in the table's filter, which is left out if no row passes or its columns are absent."""

    title: str
    condition: pl.Expr
    n_all: int | None = None  # rows in the whole result, of which the page may hold only some
    by_row: bool = False  # otherwise a specimen passes as a whole, by its own result where it has one
    order: str | None = None  # a column to sort by


class Listing(NamedTuple):
    """What a job wants of the table. The arrays are positions."""

    rows: pl.DataFrame  # the view's, with any further columns
    subsets: Sequence[Subset]
    opens_on: str | None
    first: np.ndarray  # these lead the table, in order
    named: np.ndarray  # other sections point to these
    urgent: np.ndarray  # these must be on the page, wherever they stand
    new: np.ndarray = np.empty(0, int)  # these are first in line to be named


def pack_browser(view: ResultView, listing: Listing, summary: Summary, store: Store) -> dict[str, Any]:
    """The variables of browser.html."""
    data = view.data
    most_data = MOST_DATA - PICTURES_SIZE if "image" in data.rows else MOST_DATA
    lottery = np.random.default_rng(0).random(data.groups.max() + 1)[data.groups]  # a specimen stays whole
    others = np.argsort(lottery, kind="stable")
    wanted = in_turn(listing.named, listing.urgent, listing.first[: MOST_ROWS // 2], others)[:MOST_ROWS]
    size = np.clip((most_data - store.size) // 2, TABLE_SIZE // 4, TABLE_SIZE)
    held, table = fitting(partial(_table, view, listing), wanted, size)
    review = _review(view, summary)
    if data.originals:
        most = min(MOST_ORIGINALS, max(1, ORIGINALS_SIZE // (LEAST_CELL * data.originals[0].width)))
        nameable = in_turn(listing.new, held)[:most]
        _, review["originals"] = fitting(partial(_originals, data), nameable, ORIGINALS_SIZE)
    store.add([table, review])  # so that the evidence gets the room that they leave

    pool = view.pool(held[data.rows[held, view.target].is_not_null()])
    evidence, nearest = None, np.empty((0, 0), int)
    if data.X.shape[1] and len(pool):
        evidence = pack_evidence(view, held, store, most_data - store.size)
        nearest = view.neighbours(held[: len(evidence["contrasts"])], pool, N_NEIGHBOURS)
        place = np.full(len(data.rows) + 1, -1, np.int32)
        place[held] = np.arange(len(held))
        evidence["neighbours"] = place[nearest]
    pictures = _pictures(data.rows["image"], listing, held, nearest) if "image" in data.rows else None
    words = [(new["name"], new.get("words", [])) for new in summary.get("new_classes", ())]
    packed = {"table": table, "evidence": evidence, "review": review, "pictures": pictures, "words": words}
    return {
        "browser": store.add(packed | {"nRows": summary["n_rows"], "alpha": summary.get("alpha")}),
        "opens_on": table["opensOn"],
        "n_held": len(held),
        "n_settled": data.having("confirmed", "corrected")[held].sum(),
        "n_searched": len(pool) if len(pool) < len(held) / 2 or len(held) < summary["n_rows"] else None,
        "n_pictured": len(held) - (pictures or []).count(None),
    }


def _table(view: ResultView, listing: Listing, positions: np.ndarray) -> dict[str, Any]:
    rows = listing.rows[positions].drop("image", strict=False)
    rows = rows.with_columns(unmeasured=view.data.unmeasured[positions])
    specimens, owners = _specimens(view, rows)
    choices = []
    for subset in listing.subsets:
        mask = passing(listing.rows, subset.condition)
        if not mask.any():
            continue
        whole = None
        if specimens is not None and not subset.by_row:
            by_rows = np.isin(np.arange(len(specimens)), owners[mask[positions]])
            whole = passing(specimens, subset.condition, otherwise=by_rows)
        masks = {"mask": mask[positions], "specimens": whole}
        total = int(max(subset.n_all or 0, mask.sum()))
        choices.append({"title": subset.title, **masks, "total": total, "order": subset.order})
    rank = np.arange(len(listing.rows)) + len(listing.first)
    rank[listing.first] = np.arange(len(listing.first))
    can_open = listing.opens_on in ["All", *(choice["title"] for choice in choices)]
    return {
        "rows": list(map(_column, rows)),
        "order": np.argsort(rank[positions]).astype(np.int32),
        "subsets": choices,
        "opensOn": listing.opens_on if can_open else None,
        "specimens": None if specimens is None else list(map(_column, specimens)),
        "owners": owners,
    }


def _specimens(view: ResultView, rows: pl.DataFrame) -> tuple[pl.DataFrame | None, np.ndarray]:
    """These rows' specimens, and each row's line among them, or -1 if its group is blank.

    A decision ``settles`` a specimen unless its group has several labels, as in the audit itself.
    """
    specimens = view.data.specimens
    if specimens is None or not specimens["group"].count():
        return None, np.full(len(rows), -1, np.int32)
    specimens = specimens.drop_nulls("group")
    recorded = pl.col(view.recorded)
    settles = recorded.is_not_null() & (recorded.count().over("group") == 1) if view.job == "audit" else True
    keys = [name for name in ("group", view.recorded) if name in specimens]
    text = pl.col(keys).cast(pl.String)
    lines = specimens.select(text).with_row_index("line")
    line = rows.select(text).join(lines, keys, how="left", nulls_equal=True, maintain_order="left")["line"]
    owners = line.rank("dense").cast(pl.Int32).fill_null(0).to_numpy() - 1
    return specimens.with_columns(settles=settles)[line.drop_nulls().unique().sort()], owners


def _column(column: pl.Series) -> dict[str, Any]:
    """Text that repeats is written once."""
    values, name = column.to_list(), column.name
    if name in CLASS_COLUMNS or not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        values = [None if one is None else str(one) for one in values]
        if column.n_unique() <= len(column) / 2:
            levels: dict[str | None, int] = {}
            codes = [levels.setdefault(value, len(levels)) for value in values]
            return {"name": name, "values": codes, "levels": list(levels)}
    elif column.dtype.is_float():
        form = ".15g" if name in ("value", "checked") else ".6g"
        values = [None if one is None or not isfinite(one) else float(format(one, form)) for one in values]
    return {"name": name, "values": values}


def _review(view: ResultView, summary: Summary) -> dict[str, Any]:
    """A browser keeps decisions under the table's name, and knows a renamed table by its content.

    A frame has its columns for a name.
    """
    table = summary.get("table") or {}
    scope = f"dubio {view.job} {view.recorded} {table.get('sheet')}"
    identity = ["fingerprint", view.target] if view.job == "audit" else ["fingerprint"]
    cells = view.data.rows.select(identity).sort(pl.all()).write_csv()
    content, columns = (
        hashlib.sha256(f"{scope} {text}".encode(errors="replace")).hexdigest()[:24]
        for text in (cells, summary["features"] or cells)
    )
    return {
        "job": view.job,
        "target": view.target,
        "key": f"{scope} {table.get('name') or columns}",
        "content": content,
        "classes": list(view.data.classes),
        "originals": [],
    }


def _originals(data: ReportData, positions: np.ndarray) -> list[dict[str, Any]]:
    """A batch's rows as they were given, for named.csv. Only spectra on other axes need a further sheet."""
    spelling = {name.casefold(): name for block in data.originals[::-1] for name in block.columns}
    blocks: dict[frozenset[str] | None, list[pl.DataFrame]] = defaultdict(list)
    numbers: dict[frozenset[str] | None, list[int]] = defaultdict(list)
    start = 0
    for block in data.originals:
        inside = positions[(start <= positions) & (positions < start + len(block))]
        names = {name: first for name in block.columns if (first := spelling[name.casefold()]) not in block}
        axis = None if data.encoder.axis is None else frozenset(filter(IS_POINT, block.columns))
        blocks[axis].append(block[inside - start].rename(names).cast(pl.String))
        numbers[axis] += data.rows["row"].gather(inside).to_list()
        start += len(block)
    sheets = {axis: pl.concat(some, how="diagonal") for axis, some in blocks.items()}
    label = data.encoder.label_name or "label"
    return [
        {"header": [label, *sheet.columns], "rows": numbers[axis], "cells": sheet.rows()}
        for axis, sheet in sheets.items()
    ]


def _pictures(paths: pl.Series, listing: Listing, held: np.ndarray, nearest: np.ndarray) -> list[str | None]:
    """The ``held`` rows' thumbnails in base 64: empty if unreadable, and None if there is no room."""
    with_neighbours = np.column_stack([held[: len(nearest)], nearest]).ravel()
    order = in_turn(held[: len(listing.named) + FIRST_PICTURES], with_neighbours, held)
    found, room = {}, PICTURES_SIZE
    for position in order[order >= 0].tolist():
        size = ENLARGED if position in listing.first[:N_ENLARGED] else THUMBNAIL
        picture = paths[position] and thumbnail(paths[position], size)
        found[position] = base64.b64encode(picture or b"").decode()
        if (room := room - len(found[position])) < 0:
            break
    return [found.get(position) for position in held]
