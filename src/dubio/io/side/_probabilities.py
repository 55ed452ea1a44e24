"""Class probabilities from the user's own model, in the order of the table's rows."""

import re
from typing import Any

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import count, listing
from ...features._class_names import ClassNames, spelling_key, unlabelled_code
from ...features._columns import as_numbers
from ...features._screening import named_like_id
from .._dataset import Dataset
from ._attachment import ROW, Attachment, read_attachment, side_reading
from ._matching import match_rows


def read_pred_probs(dataset: Dataset, source: Any) -> pl.DataFrame | np.ndarray:
    """Columns named after the classes or, where the source names none, an array in their sorted order."""
    classes = _classes(dataset.labels)
    how = side_reading(dataset)._replace(decimal=None)  # no probability has thousands
    source = np.array(source) if isinstance(source, list) else source
    side = read_attachment(source, how, "pred_probs", [*filter(None, [dataset.roles.id])], numbers=True)
    side = _with_header(side, len(dataset))
    shares = [one.name for one in side.frame if _holds_shares(one) and not named_like_id(one.name)]
    named = _class_columns(side.frame, shares, classes)
    columns = [*named] or shares
    if not columns:
        raise InputError(
            f"{side.place} has no column of probabilities among {listing(side.frame.columns)}. Give what "
            "predict_proba gives, not scores, logits or percentages, in a column for each class."
        )
    named_keys = (side.column(ROW), *filter(named_like_id, side.frame.columns))
    others = (one for one in side.frame.drop(columns) if not one.dtype.is_float())
    keys = [one.name for one in others if one.name in named_keys or 2 * one.n_unique() > len(one)]
    side = match_rows(dataset, side, keys)
    times = np.bincount(side.rows, minlength=len(dataset))
    if len(odd := np.flatnonzero(times != 1)):
        raise InputError(
            f"{side.place} has {count(int(times[odd[0]]), 'line')} for row {odd[0] + 1} of the table. "
            "Give one line to each row."
        )
    frame = pl.DataFrame([as_numbers(side.frame[name]) for name in columns])[np.argsort(side.rows)]
    if named:
        return frame.rename(named)
    numbers = pl.Series(classes, dtype=pl.String).cast(pl.Float64, strict=False)
    if len(classes) == frame.width and not numbers.has_nulls():  # 2 comes before 10, though not as text
        return frame.rename(dict(zip(columns, (classes[k] for k in numbers.arg_sort()), strict=True)))
    return frame.to_numpy()


def _classes(labels: pl.Series | None) -> list[str]:
    spellings = pl.Series() if labels is None else labels.unique().cast(pl.String).drop_nulls().sort()
    classes = list({spelling_key(name): name for name in spellings}.values())
    code = unlabelled_code(classes)
    return [name for k, name in enumerate(classes) if k != code]


def _with_header(side: Attachment, n_rows: int) -> Attachment:
    """A header of numbered classes looks like a line of data."""
    if len(side.frame) != n_rows + 1 or not side.frame.columns[0].startswith("column_"):
        return side
    first = [spelling_key(str(cell)) for cell in side.frame.row(0)]
    if len(set(first)) < len(first) or not all(re.fullmatch(r"-?\d+", cell) for cell in first):
        return side
    frame = side.frame.rename(dict(zip(side.frame.columns, first, strict=True)))
    return side._replace(frame=frame[1:], lines=side.lines[1:])


def _holds_shares(column: pl.Series) -> bool:
    """Scores that are no probabilities count too, so that they are refused as such."""
    return column.dtype.is_float() or (column.dtype.is_integer() and bool(column.is_in([0, 1]).all()))


def _class_columns(frame: pl.DataFrame, shares: list[str], classes: list[str]) -> dict[str, str]:
    """The class of each column that is named after one, as cat or proba_cat is.

    The other ``shares`` are of classes that the table lacks, if the rows need them to sum to 1.
    """
    is_counted = shares == [*map(str, range(len(shares)))]  # as pandas numbers the columns of an array
    if all(name.startswith("column_") for name in shares) or (is_counted and not set(classes) <= set(shares)):
        return {}
    class_names = ClassNames(classes)

    def classes_after(prefix: str) -> dict[str, str]:
        bare = {name: name.removeprefix(prefix) for name in frame.columns if name.startswith(prefix)}
        return {name: rest for name, rest in bare.items() if class_names.candidates(rest)}

    def miss(columns: dict[str, str]) -> float:
        total = pl.DataFrame([as_numbers(frame[name]) for name in columns]).sum_horizontal()
        return float(np.abs(total.to_numpy() - 1).mean())

    prefixes = {name[: mark.end()] for name in shares for mark in re.finditer(r"[_.: ]", name)}
    prefix = max(["", *sorted(prefixes)], key=lambda prefix: len(classes_after(prefix)))
    known = classes_after(prefix)
    every = {name: name.removeprefix(prefix) for name in shares if name.startswith(prefix)} | known
    if len(known) < 2:
        return {} if len(classes) > 1 else every
    return min(known, every, key=miss)
