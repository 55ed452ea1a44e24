"""The annotators' votes and the model's probabilities that the options name."""

from pathlib import Path

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import count, listing, quote, quote_path
from ..features._columns import as_numbers
from ..features._labels import match_labels
from ..features._roles import looks_like_id, named_like_id
from ..io._overrides import Overrides
from ..io._source import LABEL_NAMES, Table
from ..io._table import read_source
from ._lookup import Names, column_named, read_as_text, row_number
from ._options import Options
from ._samples import Layout, Samples, text_column

ANNOTATOR_NAMES = ("annotator", "worker", "rater", "annotator_id", "worker_id")
ITEM_NAMES = ("id", "item", "task")


def items_of(path: Path) -> Samples:
    """The table of a long file of votes that has no other: its distinct rows or IDs."""
    table = read_as_text(path)
    key = _long_columns(table, path, None)[0]
    first = table.frame[key].is_first_distinct() & table.frame[key].is_not_null()
    frame = table.frame.filter(first).select(pl.col(key).alias("id"))
    return Samples(
        table._replace(frame=frame, source=table.source.filter(first)), Layout(None, "id", None, ())
    )


def read_votes(samples: Samples, data: Path, options: Options) -> pl.DataFrame | None:
    """As `LabelAuditor.fit` takes them."""
    frame, layout = samples.table.frame, samples.layout
    if (path := options.votes_file) is None:
        return pl.DataFrame([text_column(frame, name) for name in layout.votes]) if layout.votes else None
    table = read_as_text(path)
    known = layout.id or next(
        (
            name
            for name in frame.columns
            if named_like_id(name) or (not frame[name].dtype.is_float() and looks_like_id(frame[name]))
        ),
        None,
    )
    key, annotator, label = _long_columns(table, path, known)
    votes = table.frame.select(row=key, annotator=annotator, label=label).drop_nulls("label")
    if votes["row"].null_count():
        raise InputError(
            f"In {quote_path(path)}, a vote has no {quote(key)}. Fill that in, or remove the vote."
        )
    items, ids = votes["row"].unique(maintain_order=True), text_column(frame, known)
    try:
        if column_named([key], "row") and not path.samefile(data):
            rows = [[row_number(item, len(frame))] for item in items]
        elif ids is None:
            raise InputError("the votes go by ID, and the table has no IDs. Name their column with --id.")
        else:
            rows = [*map(Names(ids, items).rows, items)]
    except InputError as error:
        raise InputError(f"In {quote_path(path)}, {error}") from error
    if unknown := [item for item, found in zip(items, rows, strict=True) if not found]:
        raise InputError(
            f"{quote_path(path)} has votes on {listing(unknown)}, which the column {quote(known)} lacks. "
            "Check that they are of this table, or name its IDs with --id."
        )
    places = pl.DataFrame({"row": items, "position": rows}).explode("position")
    return votes.join(places, "row", maintain_order="left").select("annotator", "label", row="position")


def _long_columns(table: Table, path: Path, id_name: str | None) -> tuple[str, str, str]:
    """By name, or else by their order."""
    names = table.frame.columns
    key = column_named(names, id_name, "id", "row", *ITEM_NAMES)
    annotator, label = column_named(names, *ANNOTATOR_NAMES), column_named(names, *LABEL_NAMES, "vote")
    rest = [name for name in names if name not in (key, annotator, label)]
    if len(names) != 3 and not (key and annotator and label):
        raise InputError(
            f"{quote_path(path)} has the columns {listing(names)}. A file of votes has a line for each vote, "
            "with the columns row or id, annotator and label. Annotators' columns of the table itself are "
            "each named with --votes."
        )
    return key or rest.pop(0), annotator or rest.pop(0), label or rest.pop(0)


def read_pred_probs(
    path: Path, samples: Samples, ids: pl.Series | None, classes: np.ndarray
) -> pl.DataFrame | np.ndarray:
    """Columns named after the classes, or nothing but numbers in their order. Rows are matched by any IDs."""
    text = [name for name in ("id", None if ids is None else ids.name) if name]
    frame = read_source(path, text_columns=text, overrides=Overrides(samples_in_columns=False)).frame
    n = len(samples.table.frame)
    if (
        len(frame) == n + 1 and match_labels([*frame.row(0)], classes).min() >= 0
    ):  # numbered classes as its header
        frame = frame.rename(
            dict(zip(frame.columns, classes[match_labels([*frame.row(0)], classes)], strict=True))
        )[1:]
    if len(frame) != n:
        raise InputError(
            f"{quote_path(path)} has {count(len(frame), 'row')}, and the table has {n:,}. Give one for each."
        )
    if ids is not None and (key := column_named(frame.columns, *text)):
        given = text_column(frame, key)
        assert given is not None
        if not given.equals(ids):
            rows = [*map(Names(given, ids).rows, ids.fill_null("").str.strip_chars())]
            if odd := [name for name, found in zip(ids, rows, strict=True) if len(found) != 1]:
                raise InputError(
                    f"{quote_path(path)} does not have just one row for {listing(odd)}. Check its IDs."
                )
            frame = frame[[found[0] for found in rows]]
    codes = match_labels(frame.columns, classes)
    if np.sum(codes >= 0) > 1:
        return pl.DataFrame(
            [as_numbers(frame[name]) for name, code in zip(frame.columns, codes, strict=True) if code >= 0]
        )
    numeric = [column for column in frame if column.dtype.is_numeric() and not named_like_id(column.name)]
    ends = {column.name: [name for name in classes if column.name.endswith(f"_{name}")] for column in numeric}
    if sum(map(bool, ends.values())) == len(classes):  # such as proba_cat
        return pl.DataFrame(
            [column.alias(max(ends[column.name], key=len)) for column in numeric if ends[column.name]]
        )
    numbers = pl.Series(classes).cast(pl.Float64, strict=False)
    if len(numeric) == len(classes) and not numbers.null_count():  # 2 comes before 10, though not as text
        return pl.DataFrame(
            [column.alias(name) for column, name in zip(numeric, classes[numbers.arg_sort()], strict=True)]
        )
    return pl.DataFrame(numeric).to_numpy()
