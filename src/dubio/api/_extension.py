"""A model's own rows together with more, of known or new classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._errors import InputError
from .._wording import count, listing
from ..estimators._base import specimen_hashes
from ..features._opinions import extend_classes
from ..features._source import encode_source
from ..features._training import UNCHECKED, Training
from ..features.blocks._block import Request
from ..io._column_roles import require_column
from ..io._dataset import Dataset
from ..io._spreadsheets import unguarded
from ..io.side._checks import names_rows, read_checks
from ..stats._batch import Encoded, concatenate
from ._options import Options
from ._reading import read_batch, reading_of

NOT_STORED = "the model holds none of its values"
RARE_REPEATS = 0.1  # of the stored rows; where more repeat, equal values do not make two rows the same sample


def extended(facts: Training, tables: Sequence[Any], options: Options) -> Training:
    if not len(facts.y):
        raise InputError("The model holds no rows to add to. Fit one from the whole training table.")
    facts, notes = _without_blank_categories(facts)
    more, labels = _read_more(facts, tables, options)
    given = extend_classes(facts.classes, labels, len(more), "An added row")
    if not len(added := np.flatnonzero(given.codes >= 0)):
        raise InputError("Every label of the added rows is blank. Name the class of each row to be learnt.")
    request = Request(n_jobs=options.jobs, verbose=options.verbose)
    batch, encoding_notes = encode_source(more.features, facts.encoder, None, request)
    rows = batch.take(added)
    hashes = np.zeros(len(added), np.uint64)
    if more.groups is not None:
        hashes = specimen_hashes(unguarded(more.groups), facts.salt or 0)[added]
    again = _given_again(facts, rows.X, hashes)
    kept, replaced = np.flatnonzero(again < 0), np.flatnonzero(again >= 0)
    stored = facts.take(kept)
    former = np.full(len(added), -1)  # the stored row whose specimen an added row keeps, if it names none
    former[again[replaced]] = replaced
    former[hashes > 0] = -1

    notes += [
        *(f"In the added rows: {note}" for note in (*more.notes, *encoding_notes)),
        f"Added {count(len(added), 'row')} to the model's {len(facts.y):,}.",
    ]
    if len(new := given.classes[len(facts.classes) :]):
        notes.append(f"New to the model: {listing(sorted(new.tolist()))}.")
    if n_blank := len(more) - len(added):
        notes.append(f"Left out {count(n_blank, 'row')} with a blank label.")
    if n_again := len(replaced):
        notes.append(f"The model held {n_again:,} of them already, which now have the added label alone.")
    if np.any(former < 0):
        notes += _specimen_notes(facts, hashes)
    if facts.specimens is not None:
        hashes = np.where(former < 0, hashes, facts.specimens[former])

    # A class that was renamed has no rows left.
    classes, y = np.unique(given.classes[np.append(stored.y, given.codes[added])], return_inverse=True)
    recorded, groups, specimens = stored.recorded, None, stored.specimens
    if recorded is not None:
        known = given.classes[: len(facts.classes)]
        recode = np.append(
            np.where(np.isin(known, classes), np.searchsorted(classes, known), -1), [UNCHECKED, -1]
        )
        recorded = np.append(recode[recorded], np.full(len(added), UNCHECKED))
    if hashes.any() or facts.groups is not None:
        groups = _groups(facts, kept, hashes, former)
    if hashes.any() or specimens is not None:
        specimens = np.append(np.zeros(len(kept), np.uint64) if specimens is None else specimens, hashes)
    return facts._replace(
        rows=concatenate([facts.rows.take(kept), rows]),
        y=y,
        classes=classes,
        groups=groups,
        notes=tuple(notes),
        recorded=recorded,
        origin=facts.origin._replace(
            id=facts.origin.id or more.roles.id, group=facts.origin.group or more.roles.group
        ),
        specimens=specimens,
    )


def _read_more(facts: Training, tables: Sequence[Any], options: Options) -> tuple[Dataset, Any]:
    """The rows, and their labels. A file from the report names some rows, whatever they claim."""
    if options.labels is not None and names_rows(options.labels, reading_of(options)):
        more = read_batch(tables, options, facts.encoder, facts.origin)
        labels, notes = read_checks(more, [options.labels], classes=facts.classes.tolist())
        more = replace(more, notes=(*more.notes, *notes))
    else:
        more = read_batch(tables, options, facts.encoder, facts.origin, labels=options.labels, labelled=True)
        labels = more.to_learn(typed=True)
    for one in more.inputs if options.group else ():
        require_column(one.columns, str(options.group), "--group", one.place)
    return more, [None] * len(more) if labels is None else labels


def _without_blank_categories(facts: Training) -> tuple[Training, list[str]]:
    """Categories that only the added rows have would tell those rows from the model's, and nothing else."""
    encoder, n = facts.encoder, facts.encoder.n_numeric
    if facts.missing is None or not encoder.categories or not facts.missing[:, n:].all():
        return facts, []
    columns = [category.column for category in encoder.categories]
    note = f"Left out {listing(columns)}: {NOT_STORED}. To use categories, fit from the whole training table."
    encoder = encoder.without(columns, NOT_STORED)
    return facts._replace(encoder=encoder, rows=Encoded(facts.X[:, :n], missing=facts.missing[:, :n])), [note]


def _given_again(facts: Training, X: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """For each stored row, the added one that has the same values and is of the same specimen, or -1."""
    stored, given = ([row.tobytes() for row in rows.astype(np.float32)] for rows in (facts.X, X))
    if len(set(stored)) >= (1 - RARE_REPEATS) * len(stored):
        places = {row: place for place, row in enumerate(given)}
        return np.array([places.get(row, -1) for row in stored])
    if facts.specimens is None:
        return np.full(len(stored), -1)
    pairs = {(given[place], name): place for place, name in enumerate(hashes.tolist()) if name}
    return np.array([pairs.get(pair, -1) for pair in zip(stored, facts.specimens.tolist(), strict=True)])


def _groups(facts: Training, kept: np.ndarray, hashes: np.ndarray, former: np.ndarray) -> np.ndarray:
    """Codes for the kept rows and the added ones. A specimen that the model knows keeps its own."""
    stored = np.arange(len(facts.y)) if facts.groups is None else facts.groups
    known = [] if facts.specimens is None else facts.specimens.tolist()
    code: dict[int, int] = dict(zip(known, stored.tolist(), strict=False))
    unnamed = np.where(former < 0, stored.max() + 1 + np.arange(len(hashes)), stored[former])
    pairs = zip(hashes.tolist(), unnamed.tolist(), strict=True)
    added = [code.setdefault(name, own) if name else own for name, own in pairs]
    return np.unique(np.append(stored[kept], added), return_inverse=True)[1]


def _specimen_notes(facts: Training, hashes: np.ndarray) -> list[str]:
    if facts.groups is None or len(np.unique(facts.groups)) == len(facts.y):
        return []
    if not hashes.any():
        return [
            "The model was fitted on replicates, and each added row counts as a specimen of its own. "
            "If they are replicates too, name their column with --group."
        ]
    if facts.specimens is None:
        return [
            "The model does not know its specimens by name, so the added ones count as others. If some "
            "are the same, fit again from the whole table: the held-out accuracy will flatter this model."
        ]
    n_known = len(np.intersect1d(facts.specimens, hashes[hashes > 0]))
    return (
        [f"The model knew {count(n_known, 'specimen')} among them, and counts each once."] if n_known else []
    )
