"""From the table and labels that a user passes to what the maths needs."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from ._columns import Columns, as_columns, row_ids
from ._encoder import Encoder
from ._inputs import learn_encoder
from ._labels import encode_labels, group_codes, group_names
from ._request import NO_REQUEST, Request

UNCHECKED = -2


class Training(NamedTuple):
    X: np.ndarray  # (n, p) as in Encoded
    y: np.ndarray  # (n,) positions in classes, or -1 for a blank label
    classes: np.ndarray  # (c,) in the labels' own type
    groups: np.ndarray | None  # (n,) dense codes
    encoder: Encoder
    notes: tuple[str, ...]
    missing: np.ndarray | None = None  # as in Encoded
    ids: pl.Series | None = None  # (n,) a pandas frame's own index
    group_names: np.ndarray | None = None  # of each code in groups, as objects; None for a blank group
    recorded: np.ndarray | None = None  # (n,) where y is from a re-check, the label before it; else UNCHECKED

    def labelled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """X, y and groups without the rows whose label is blank."""
        rows = slice(None) if self.y.min() >= 0 else self.y >= 0
        return self.X[rows], self.y[rows], None if self.groups is None else self.groups[rows]


def encode_training(X: Any, y: Any, groups: Any = None, request: Request = NO_REQUEST) -> Training:
    """Learn an encoder from a labelled table, and apply it. If features are optional, X may be None."""
    columns = Columns(np.empty((len(y), 0)), (), False) if X is None and request.optional else as_columns(X)
    n_rows = len(columns.data)
    labels = encode_labels(y, n_rows)
    if np.sum(labels.codes >= 0) == 1:
        raise InputError("Only 1 sample has a label, and it cannot be compared with any other. Add more.")
    codes, label_name = group_codes(groups, n_rows), str(y.name) if getattr(y, "name", None) else None
    encoder, encoded = learn_encoder(columns, labels, codes, request, label_name)
    return Training(
        encoded.X,
        labels.codes,
        labels.classes,
        codes,
        encoder,
        (*labels.notes, *encoded.notes),
        encoded.missing,
        ids=row_ids(X),
        group_names=group_names(groups, n_rows),
    )
