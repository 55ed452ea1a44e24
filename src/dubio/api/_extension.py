"""A saved model's rows together with more, of known or new classes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import count, listing, quote_path
from ..discovery._comparable import without_copies
from ..estimators._base import Facts
from ..features._labels import encode_labels, group_codes, match_labels, spelling_key
from ..features._training import UNCHECKED, Training
from ._pool import Pool

NOT_STORED = "the model file of dubio 1.0.0 held none of its values"


def extendable(facts: Facts, path: Path) -> tuple[Facts, list[str]]:
    """A file of format 1 lacks its rows' categories, so a model that is fitted again must do without them."""
    if not len(facts.y):
        raise InputError(
            f"{quote_path(path)} was saved by dubio 1.0.0 from only categories, and holds no rows to add to. "
            "Fit a model from the whole training table."
        )
    if facts.inherited is None:
        return facts, []
    encoder, numeric = facts.encoder, slice(facts.encoder.n_numeric)
    notes = [
        "A model file of dubio 1.0.0 holds at most about 2,500 rows, and none that its audit set aside. "
        "The held-out accuracy is of those and the added rows, so it may flatter the model."
    ]
    if columns := [category.column for category in encoder.categories]:
        notes.append(
            f"Left out {listing(columns)}, because {NOT_STORED}. To use categories, fit from the whole "
            "training table."
        )
        encoder = replace(
            encoder, categories=(), ignored=encoder.ignored | dict.fromkeys(columns, NOT_STORED)
        )
    return facts._replace(encoder=encoder, X=facts.X[:, numeric], missing=None, inherited=None), notes


def extended(facts: Facts, more: Pool, *, exact_labels: bool) -> Training:
    labels = more.labels
    assert labels is not None
    classes, old, new, notes = _joint_classes(facts.classes, labels, exact_labels)
    added, kept = new >= 0, _not_given_again(facts, more.encoded.X[new >= 0])
    if not added.any():
        raise InputError("Every label of the added rows is blank. Name the class of each row to be learnt.")
    notes.append(f"Added {count(int(added.sum()), 'row')} to the model's {len(facts.y):,}.")
    if adopted := np.delete(classes, old).tolist():
        notes.append(f"New to the model: {listing(adopted)}.")
    if not added.all():
        notes.append(f"Left out {count(int(np.sum(~added)), 'row')} with a blank label.")
    if not kept.all():
        notes.append(
            f"The model held {np.sum(~kept):,} of them already, which now have the added label alone."
        )

    def stacked(stored: np.ndarray, given: np.ndarray) -> np.ndarray:
        return np.concatenate([stored[kept], given[added]])

    X, groups, missing = more.encoded.X, group_codes(more.groups, len(new)), None
    if groups is None and facts.groups is not None and len(np.unique(facts.groups)) < len(facts.y):
        notes.append(
            "The model was fitted on replicates, and each added row counts as a specimen of its own. "
            "If they are replicates too, name their column with --group."
        )
    if groups is not None or facts.groups is not None:
        stored = np.arange(len(facts.y)) if facts.groups is None else facts.groups
        groups = stacked(stored, stored.max() + 1 + (np.arange(len(new)) if groups is None else groups))
        groups = np.unique(groups, return_inverse=True)[1]
    if facts.missing is not None or more.encoded.missing is not None:
        masks = ((facts.X, facts.missing), (X, more.encoded.missing))
        missing = stacked(*(np.zeros(rows.shape, bool) if mask is None else mask for rows, mask in masks))
    present, y = np.unique(stacked(old[facts.y], new), return_inverse=True)  # a renamed class has no rows
    notes = [*more.encoded.notes, *notes]
    data = Training(stacked(facts.X, X), y, classes[present], groups, facts.encoder, tuple(notes), missing)
    if facts.recorded is None:
        return data
    position = np.full(len(classes), -1)
    position[present] = np.arange(len(present))
    recorded = np.append(position[old], [UNCHECKED, -1])[facts.recorded]
    return data._replace(recorded=stacked(recorded, np.full(len(new), UNCHECKED)))


def _joint_classes(
    known: np.ndarray, labels: pl.Series, exact: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
    """All the classes, the positions among them of the known ones and of each label, and notes."""
    names, given = known.astype(str), labels.to_numpy()
    if not exact:
        code = match_labels(labels, known)
        given = np.where(code >= 0, names[code], given)
    # With each known class twice, a few added rows of a few new classes do not pass for a column of IDs.
    joint = pl.Series([*names.tolist() * 2, *given.tolist()], dtype=pl.String)
    if exact or len({spelling_key(name) for name in names}) < len(names):
        joint = joint.cast(pl.Enum(joint.drop_nulls().unique().sort()))
    classes, codes, notes = encode_labels(joint, len(joint))
    if len(classes) == len(known):  # they keep their own type
        classes, codes = known, np.append(np.argsort(codes[: len(known)]), -1)[codes]
    return classes, codes[: len(known)], codes[2 * len(known) :], list(notes)


def _not_given_again(facts: Facts, X: np.ndarray) -> np.ndarray:
    """A mask of the stored rows that X does not repeat, or of all if the table's rows repeat by chance."""
    if without_copies(facts.X, facts.y, np.arange(len(facts.y)))[1]:
        return np.ones(len(facts.y), bool)
    given = {row.tobytes() for row in X.astype(np.float32)}
    return np.array([row.tobytes() not in given for row in facts.X.astype(np.float32)])
