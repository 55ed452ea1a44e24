"""From the table and labels that a user passes to what the maths needs."""

from collections import defaultdict
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import count, listing
from ._columns import Columns, as_columns, row_ids
from ._confounding import confounding_notes
from ._encoder import Encoder, fit_encoder
from ._labels import encode_labels, group_codes, group_names
from ._roles import AS_TEXT, DATE, FREE_TEXT, GROUP, ID, LABEL_COPY, OVERLAP, VOTES, Roles, assign_roles
from ._spectra import Steps, axis_value, joined_axis, overlap_note
from ._text import NO_REQUEST, TextRequest, fit_text, text_columns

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


def encode_training(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    steps: Steps | None = None,
    axis: Any = None,
    keep: Any = None,
    text: TextRequest = NO_REQUEST,
    optional: bool = False,
) -> Training:
    """Learn an encoder from a labelled table, and apply it. If features are ``optional``, X may be None."""
    columns = Columns(np.empty((len(y), 0)), (), False) if X is None and optional else as_columns(X)
    n_rows = len(columns.data)
    labels = encode_labels(y, n_rows)
    if np.sum(labels.codes >= 0) == 1:
        raise InputError("Only 1 sample has a label, and it cannot be compared with any other. Add more.")
    codes = group_codes(groups, n_rows)
    keep = [keep] if isinstance(keep, str) else [*map(str, keep or ())]
    roles = assign_roles(columns, labels, keep, text_columns(columns, text), optional=optional)
    conditions = [
        columns.series(columns.names.index(name))
        for name, why in roles.ignored.items()
        if why in (DATE, LABEL_COPY)
    ]
    roles, join_notes = _without_overlap(roles)
    label_name = str(y.name) if getattr(y, "name", None) else None
    encoder = fit_encoder(columns, roles, steps, axis, label_name)
    recipe, embeddings = (
        fit_text(columns, roles.text, text, encoder.n_numeric) if roles.text else (None, None)
    )
    encoder = replace(encoder, text=recipe)
    encoded, gaps = encoder.encode(columns, embeddings=embeddings)
    notes = (
        *labels.notes,
        *join_notes,
        *_column_notes(encoder, grouped=groups is not None),
        *_near_label_notes(roles.near_label),
        *confounding_notes(conditions, labels.codes, labels.classes, codes),
        *encoded.notes,
        *gaps.notes(),
    )
    return Training(
        encoded.X,
        labels.codes,
        labels.classes,
        codes,
        encoder,
        notes,
        encoded.missing,
        ids=row_ids(X),
        group_names=group_names(groups, n_rows),
    )


def _without_overlap(roles: Roles) -> tuple[Roles, list[str]]:
    """Leave out the points at which a spectrum's axis goes back over its own range."""
    points = [name for name in roles.numeric if axis_value(name) is not None]
    if (joined := joined_axis(points)) is None or not joined[1].any():
        return roles, []
    repeated = dict.fromkeys(compress(points, joined[1]), OVERLAP)
    numeric = tuple(name for name in roles.numeric if name not in repeated)
    return roles._replace(numeric=numeric, ignored=roles.ignored | repeated), [overlap_note(*joined)]


def _near_label_notes(names: tuple[str, ...]) -> list[str]:
    note = (
        f"Used as a feature, though it follows the label closely: {listing(names)}. A column that was "
        "derived from the label hides wrong labels, so leave any such out with --ignore."
    )
    return [note] if names else []


def _column_notes(encoder: Encoder, *, grouped: bool) -> list[str]:
    keep = " To use it all the same, name it with --keep (keep= in Python)."
    group = " If its rows are replicates, pass it with --group (groups= in Python)."
    votes = " If it holds an annotator's labels, pass it to the audit with --votes (votes= in Python)."
    remedies = {VOTES: votes + keep, LABEL_COPY: keep, ID: keep, GROUP: keep if grouped else group}
    remedies[FREE_TEXT] = f" {AS_TEXT}"
    by_reason = defaultdict(list)
    for name, reason in encoder.ignored.items():
        by_reason[reason].append(name)
    notes = [
        f"Left out {'each of ' * (len(names) > 1)}{listing(names)}, because {reason}."
        + remedies.get(reason, "")
        for reason, names in by_reason.items()
        if reason != OVERLAP
    ]
    if encoder.categories:
        notes.append(f"Used as categories: {listing(category.column for category in encoder.categories)}.")
    if encoder.axis is not None:
        notes.append(
            f"The rows were read as spectra of {count(len(encoder.axis), 'point')}, from "
            f"{encoder.axis.min():g} to {encoder.axis.max():g}, and "
            + ("preprocessed as asked." if encoder.steps else "used as they are, with no preprocessing.")
        )
    return notes
