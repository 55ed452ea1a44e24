"""What comes beside class labels (re-checks, votes and probabilities), coded in one set of classes."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import count, listing
from ..auditing._evidence import Evidence, evidence_of
from ..auditing.classes._votes import Votes, majority
from ..features._labels import Labels, as_exact
from ..features._opinions import Cast, extend_classes, read_cast, sort_classes
from ..features._training import UNCHECKED, Training
from ..stats._groups import compact, count_codes, specimens
from ._pred_probs import named_classes, ordered_proba


def gather_evidence(
    data: Training, checked: Any, votes: Any, pred_probs: Any
) -> tuple[Training, Evidence, Cast | None]:
    """The data with any classes that the others add, all that is known of its rows, and the votes."""
    n, cast = len(data.y), None
    if votes is not None:
        cast = read_cast(votes, n, data.classes)
        if cast.labels.codes.min() >= len(data.classes):
            raise InputError(
                f"The votes name {listing(cast.labels.classes[len(data.classes) :])}, and the labels "
                f"{listing(data.classes)}. Spell them alike."
            )
        data = _with_classes(data, cast.labels, "votes")
    if pred_probs is not None:
        data = _with_classes(data, named_classes(pred_probs, data.classes), "probabilities")
    if checked is not None:
        data, checked = _with_checks(data, checked)

    classes, recode = sort_classes(data.classes)
    k = len(classes)
    recode = compact(recode, k)
    data = data._replace(y=recode[data.y], classes=classes)
    checked = None if checked is None else recode[checked]
    if cast is None:
        evidence = evidence_of(data.y, checked)
    else:
        ballots = Votes(cast.row, cast.annotators.codes, recode[cast.labels.codes].astype(np.int32))
        evidence = evidence_of(data.y, checked, compact(majority(ballots, n, k), k))
        evidence = replace(evidence, votes=ballots.counts(n, k))
    if pred_probs is not None:
        scores = ordered_proba(pred_probs, data.y, classes, count_codes(data.y, k) > 0)
        evidence = replace(evidence, scores=scores)
    return data, evidence, cast


def opinions(
    training: Training, votes: Any = None, pred_probs: Any = None, checked: Any = None
) -> tuple[pl.DataFrame | None, np.ndarray | None]:
    """The votes as ``row`` (from 1), ``annotator`` and ``label``, and (n, c) probabilities, as audited."""
    _, evidence, cast = gather_evidence(training, checked, votes, pred_probs)
    if cast is None:
        return None, evidence.scores
    frame = pl.select(row=cast.row + 1, annotator=_spelt(cast.annotators), label=_spelt(cast.labels))
    return frame, evidence.scores


def with_rechecks(training: Training, checked: Any) -> Training:
    """For a classifier: the re-checked classes as the labels, which remember what was recorded."""
    data, truth = _with_checks(training, checked)
    y = np.where(truth >= 0, truth, data.y)
    present = np.setdiff1d(y, -1)  # a class may have lost all its rows
    code = np.full(len(data.classes) + 1, -1)
    classes, code[present] = np.unique(data.classes[present], return_inverse=True)
    return data._replace(y=code[y], classes=classes, recorded=np.where(truth >= 0, code[data.y], UNCHECKED))


def majority_labels(votes: Any, n_rows: int | None) -> pl.Series:
    """Each row's commonest vote, or a blank."""
    cast = read_cast(votes, n_rows)
    said = cast.labels
    best = majority(Votes(cast.row, cast.annotators.codes, said.codes), cast.n_rows, len(said.classes))
    labels = pl.Series("label", said.classes).gather(best).scatter(np.flatnonzero(best < 0), None)
    return as_exact(labels) if cast.exact else labels


def _spelt(labels: Labels) -> pl.Series:
    return pl.Series(labels.classes.tolist()).cast(pl.String).gather(labels.codes)


def _with_classes(data: Training, given: Labels, what: str) -> Training:
    """The ``given`` classes begin with the data's own."""
    notes = data.notes + given.notes
    if len(new := given.classes[len(data.classes) :]):
        notes += (f"The {what} name classes that no label has: {listing(new)}.",)
    return data._replace(classes=given.classes, notes=notes)


def _with_checks(data: Training, checked: Any) -> tuple[Training, np.ndarray]:
    """The data with any new classes, and each row's re-checked class or -1. Replicates share a re-check."""
    given = extend_classes(data.classes, checked, len(data.y), "A re-check")
    data, codes = _with_classes(data, given, "re-checks"), given.codes
    if data.groups is not None and codes.max() >= 0:
        labelled = np.flatnonzero(data.y >= 0)
        unit, own = specimens(data.y[labelled], data.groups[labelled]), codes[labelled]
        truth = np.full(unit.max() + 1, -1)
        np.maximum.at(truth, unit, own)
        if (clash := (own >= 0) & (own != truth[unit])).any():
            rows = labelled[(unit == unit[clash][0]) & (own >= 0)]
            raise InputError(
                f"The re-checks of {count(len(rows), 'replicate')} of one specimen conflict: rows "
                f"{', '.join(map(str, rows[:6] + 1))} give {listing(np.unique(data.classes[codes[rows]]))}. "
                "Keep the one that is right, or give those rows groups of their own."
            )
        codes[labelled] = truth[unit]
    return data, compact(codes, len(data.classes))
