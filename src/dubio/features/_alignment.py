"""What comes beside a table in Python, put in the order of its rows by a pandas index or a dict's keys."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._errors import InputError
from .._wording import listing

LONG_COLUMNS = ("row", "annotator", "label")  # of a frame with a line for each vote


def aligned(values: Any, what: str, *tables: Any, partial: bool = False) -> Any:
    """A pandas Series or frame, or a dict, in the order of the first table with an index. Else unchanged.

    With ``partial`` some rows may lack an entry, and are left blank.
    """
    keys = list(values) if isinstance(values, Mapping) else index_of(values)
    if keys is None or has_long_columns(values):
        return values
    index = next((one for one in map(index_of, tables) if one is not None), None)
    n_rows = next(filter(None, map(_length, tables)), len(keys))
    if (entries := entry_of_each_row(keys, index, n_rows, what, partial)) is None:
        return values
    if isinstance(values, Mapping):
        given = [*values.values(), None]
        return [given[entry] for entry in entries]
    values = values.reset_index(drop=True)
    found = values.iloc[entries] if entries.min() >= 0 else values.astype(object).reindex(entries)
    return found.set_axis(range(n_rows) if index is None else index)


def has_long_columns(votes: Any) -> bool:
    return sorted(map(str, getattr(votes, "columns", ()))) == sorted(LONG_COLUMNS)


def index_of(table: Any) -> Any:
    return table.index if hasattr(table, "iloc") else None


def entry_of_each_row(keys: Any, index: Any, n_rows: int, what: str, partial: bool) -> np.ndarray | None:
    """(n,) positions in ``keys``, a pandas index or a dict's list, or -1. None means row by row, as they are.

    Without the table's own ``index``, keys are positions. An index that only counts its entries from 0 is
    no key, unless the other one has the same numbers.
    """
    in_order = not isinstance(keys, list) and (len(keys) == n_rows or not partial)
    if in_order and (index is None or keys.equals(index)):
        return None
    given, own = list(keys), range(n_rows) if index is None else list(index)
    place = {key: entry for entry, key in enumerate(given)}
    entries = np.array([place.get(key, -1) for key in own])
    is_counting = in_order and any(list(one) == list(range(len(one))) for one in (given, own))
    if is_counting and len(given) == n_rows and not np.array_equal(np.sort(entries), np.arange(n_rows)):
        return None
    remedy = "Give both the same index, or to match by position, give an array with an entry for each row."
    if len(place) < len(given) or (index is not None and not index.is_unique):
        raise InputError(f"{what} cannot be matched to the table, since an index repeats a name. {remedy}")
    if entries.min() < 0 and not partial:
        lacking = [key for key in own if key not in place]
        raise InputError(f"{what} has no entry for the table's {listing(lacking)}. {remedy}")
    if entries.min() < 0 and (unknown := np.setdiff1d(np.arange(len(given)), entries)).size:
        names = "positions, from 0" if index is None else "index"
        foreign = listing(given[entry] for entry in unknown)
        raise InputError(
            f"{what} has entries for {foreign}, which are not among the table's {names}. {remedy}"
        )
    if is_counting and any(type(one).__name__ == "RangeIndex" for one in (keys, index)):
        note = f"{what} was matched to the table by its index. To match by position instead, give an array."
        warnings.warn(note, stacklevel=4)
    return entries


def _length(table: Any) -> int | None:
    if hasattr(table, "shape"):
        return table.shape[0] if table.shape else None
    return len(table) if isinstance(table, list | Mapping) else None
