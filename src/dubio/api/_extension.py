"""A model's own rows together with more, of known or new classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import count, listing
from ..estimators._base import specimen_hashes
from ..features._opinions import extend_classes, sort_classes
from ..features._request import Request
from ..features._source import encode_source
from ..features._training import UNCHECKED, Training
from ..io._column_roles import require_column
from ..io._dataset import Dataset
from ..io._spreadsheets import unguarded
from ..io.side._checks import names_rows, read_checks
from ..stats._batch import Encoded
from ._options import Options
from ._reading import read_batch, reading_of
from ._training import as_classes, is_exact

NOT_STORED = "the model holds none of its values"
RARE_REPEATS = 0.1  # of the stored rows; where more repeat, equal values do not make two rows the same sample
REPLICATES = (
    "The model was fitted on replicates, and each added row counts as a specimen of its own. "
    "If they are replicates too, name their column with --group."
)


def extended(facts: Training, tables: Sequence[Any], options: Options) -> Training:
    if not len(facts.y):
        raise InputError("The model holds no rows to add to. Fit one from the whole training table.")
    facts, notes = _without_blank_categories(facts)
    more, labels = _read_more(facts, tables, options)
    given = extend_classes(
        facts.classes, [None] * len(more) if labels is None else labels, len(more), "An added row"
    )
    classes, recode = sort_classes(given.classes)
    old, new = recode[[*range(len(facts.classes)), -1]], recode[given.codes]
    if not (added := new >= 0).any():
        raise InputError("Every label of the added rows is blank. Name the class of each row to be learnt.")
    run = Request(n_jobs=options.jobs, verbose=options.verbose)
    batch, encoding_notes = encode_source(more.features, facts.encoder, None, run)
    rows = batch.take(np.flatnonzero(added))
    X, missing = rows.X, rows.missing
    hashes = None if more.groups is None else specimen_hashes(unguarded(more.groups), facts.salt or 0)[added]
    kept = ~_given_again(facts, X, hashes)

    def stacked(
        stored: np.ndarray | None, given: np.ndarray | None, blank: Any = 0, width: tuple = ()
    ) -> Any:
        if stored is None and given is None:
            return None
        stored = np.full((len(kept), *width), blank) if stored is None else stored
        return np.concatenate([stored[kept], np.full((len(X), *width), blank) if given is None else given])

    present, y = np.unique(
        stacked(old[facts.y], new[added]), return_inverse=True
    )  # a renamed class has no rows
    position = np.full(len(classes), -1)
    position[present] = np.arange(len(present))
    recorded = (
        None if facts.recorded is None else np.append(position[old[:-1]], [UNCHECKED, -1])[facts.recorded]
    )
    groups = None
    if hashes is not None or facts.groups is not None:
        groups = np.unique(stacked(*_groups(facts, hashes, len(X))), return_inverse=True)[1]
    notes += [*more.notes, *encoding_notes, *_notes(facts, np.delete(classes, old[:-1]), added, kept, hashes)]
    return Training(
        Encoded(stacked(facts.X, X), missing=stacked(facts.missing, missing, False, X.shape[1:])),
        y,
        classes[present],
        groups,
        facts.encoder,
        tuple(notes),
        recorded=stacked(recorded, None, UNCHECKED),
        origin=facts.origin._replace(
            id=facts.origin.id or more.roles.id, group=facts.origin.group or more.roles.group
        ),
        specimens=stacked(facts.specimens, hashes, np.uint64(0)),
        salt=facts.salt,
    )


def _read_more(facts: Training, tables: Sequence[Any], options: Options) -> tuple[Dataset, pl.Series | None]:
    """The rows, and their labels. A file from the report names some rows, whatever they claim."""
    if options.labels is not None and names_rows(options.labels, reading_of(options)):
        more = read_batch(tables, options, facts.encoder, facts.origin)
        exact = is_exact(more, options)
        labels, notes = read_checks(
            more, [options.labels], more.reading, exact=exact, classes=facts.classes.tolist()
        )
        more = replace(more, notes=(*more.notes, *notes))
    else:
        more = read_batch(tables, options, facts.encoder, facts.origin, labels=options.labels, labelled=True)
        labels = as_classes(more.in_own_type(more.column(str(more.roles.target))), more, options)
    for one in more.inputs if options.group else ():
        require_column(one.table.frame.columns, str(options.group), "--group", one.place)
    return more, labels


def _without_blank_categories(facts: Training) -> tuple[Training, list[str]]:
    """Categories that only the added rows have would tell those rows from the model's, and nothing else."""
    encoder, n = facts.encoder, facts.encoder.n_numeric
    if facts.missing is None or not encoder.categories or not facts.missing[:, n:].all():
        return facts, []
    columns = [category.column for category in encoder.categories]
    note = f"Left out {listing(columns)}: {NOT_STORED}. To use categories, fit from the whole training table."
    encoder = encoder.without(columns, NOT_STORED)
    return facts._replace(encoder=encoder, rows=Encoded(facts.X[:, :n], missing=facts.missing[:, :n])), [note]


def _given_again(facts: Training, X: np.ndarray, hashes: np.ndarray | None) -> np.ndarray:
    """A mask of the stored rows that are among the added ones: the same values, of the same specimen."""
    stored, given = ([row.tobytes() for row in rows.astype(np.float32)] for rows in (facts.X, X))
    if len(set(stored)) >= (1 - RARE_REPEATS) * len(stored):
        return pl.Series(stored).is_in(pl.Series(given).implode()).to_numpy()
    if hashes is None or facts.specimens is None:
        return np.zeros(len(stored), bool)
    pairs = {pair for pair in zip(given, hashes.tolist(), strict=True) if pair[1]}
    return np.array([pair in pairs for pair in zip(stored, facts.specimens.tolist(), strict=True)])


def _groups(facts: Training, hashes: np.ndarray | None, n_added: int) -> tuple[np.ndarray, np.ndarray]:
    """Codes for the stored rows and for the added ones. A specimen that the model knows keeps its own."""
    stored = np.arange(len(facts.y)) if facts.groups is None else facts.groups
    code = (
        {} if facts.specimens is None else dict(zip(facts.specimens.tolist(), stored.tolist(), strict=True))
    )
    names = [0] * n_added if hashes is None else hashes.tolist()
    unused = range(stored.max() + 1, stored.max() + 1 + n_added)
    return stored, np.array(
        [code.setdefault(name, own) if name else own for name, own in zip(names, unused, strict=True)]
    )


def _notes(
    facts: Training, adopted: np.ndarray, added: np.ndarray, kept: np.ndarray, hashes: np.ndarray | None
) -> list[str]:
    notes = [f"Added {count(int(added.sum()), 'row')} to the model's {len(facts.y):,}."]
    if len(adopted):
        notes.append(f"New to the model: {listing(adopted.tolist())}.")
    if not added.all():
        notes.append(f"Left out {count(int(np.sum(~added)), 'row')} with a blank label.")
    if not kept.all():
        notes.append(
            f"The model held {np.sum(~kept):,} of them already, which now have the added label alone."
        )
    if facts.groups is not None and len(np.unique(facts.groups)) < len(facts.y):
        if hashes is None:
            notes.append(REPLICATES)
        elif facts.specimens is None:
            notes.append(
                "The model does not know its specimens by name, so the added ones count as others. If some "
                "are the same, fit again from the whole table: the held-out accuracy will flatter this model."
            )
        elif n_known := len(np.intersect1d(facts.specimens, hashes[hashes > 0])):
            notes.append(f"The model knew {count(n_known, 'specimen')} among them, and counts each once.")
    return notes
