"""Learning an encoder from a labelled table, and saying what was decided."""

from collections import defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np

from .._wording import count, listing
from ._columns import Columns
from ._confounding import confounding_notes
from ._encoder import Encoded, Encoder, fit_encoder
from ._labels import Labels
from ._request import Request
from ._roles import AS_TEXT, DATE, FREE_TEXT, GROUP, ID, LABEL_COPY, OVERLAP, VOTES, Roles, assign_roles
from ._spectra import axis_value, joined_axis, overlap_note
from ._text import fit_text, text_columns


def learn_encoder(
    columns: Columns, labels: Labels, groups: np.ndarray | None, request: Request, label_name: str | None
) -> tuple[Encoder, Encoded]:
    """Learn an encoder from labelled rows, and apply it. The notes tell of all that was decided."""
    keep = [request.keep] if isinstance(request.keep, str) else [*map(str, request.keep or ())]
    roles = assign_roles(columns, labels, keep, text_columns(columns, request), optional=request.optional)
    conditions = [
        columns.series(columns.names.index(name))
        for name, why in roles.ignored.items()
        if why in (DATE, LABEL_COPY)
    ]
    roles, join_notes = _without_overlap(roles)
    encoder = fit_encoder(columns, roles, request.steps, request.axis, label_name)
    recipe, embeddings = (
        fit_text(columns, roles.text, request, encoder.n_numeric) if roles.text else (None, None)
    )
    encoder = replace(encoder, text=recipe)
    encoded, gaps = encoder.encode(columns, embeddings=embeddings)
    notes = (
        *join_notes,
        *_column_notes(encoder, grouped=groups is not None),
        *_near_label_notes(roles.near_label),
        *confounding_notes(conditions, labels.codes, labels.classes, groups),
        *encoded.notes,
        *gaps.notes(),
    )
    return encoder, encoded._replace(notes=notes)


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
