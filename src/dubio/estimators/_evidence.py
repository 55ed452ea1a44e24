"""What comes beside class labels (re-checks, votes and probabilities), coded in one set of classes."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import listing
from ..auditing._evidence import Evidence, evidence_of
from ..auditing.classes._votes import Votes, majority
from ..features._labels import Labels, is_exact
from ..features._opinions import Cast, by_specimen, join_classes, read_checks, read_votes
from ..features._training import UNCHECKED, Training
from ..stats._groups import compact, count_codes
from ._audit_frames import named
from ._pred_probs import named_classes, read_pred_probs


def gather_evidence(
    data: Training, checked: Any, votes: Any, pred_probs: Any
) -> tuple[Training, Evidence, Cast | None]:
    """The data with any classes that the others add, all that is known of its rows, and the votes."""
    n, cast = len(data.y), None
    if votes is not None:
        cast = read_votes(votes, n, data.classes)[0]
        data = _joined(data._replace(notes=data.notes + cast.labels.notes), cast.labels, "votes")[0]
    if pred_probs is not None:
        data = _joined(data, named_classes(pred_probs, data.classes), "probabilities")[0]
    if checked is not None:
        data, checked = with_checks(data, checked)
    k = len(data.classes)
    if cast is None:
        evidence = evidence_of(data.y, checked)
    else:
        cast = cast._replace(labels=Labels(data.classes, join_classes(data.classes, cast.labels)[2]))
        ballots = Votes(cast.row, cast.annotators.codes, cast.labels.codes)
        evidence = evidence_of(data.y, checked, compact(majority(ballots, n, k), k))
        evidence = replace(evidence, votes=ballots.counts(n, k))
    if pred_probs is not None:
        scores = read_pred_probs(pred_probs, data.y, data.classes, count_codes(data.y, k) > 0)
        evidence = replace(evidence, scores=scores)
    return data, evidence, cast


def with_checks(data: Training, checked: Any) -> tuple[Training, np.ndarray]:
    """The data with any new classes, and each row's re-checked class or -1."""
    given = read_checks(checked, len(data.y), data.classes)
    data, codes = _joined(data, given, "re-checks", exact=is_exact(checked))
    return data, compact(by_specimen(codes, data.y, data.groups, data.classes), len(data.classes))


def majority_labels(votes: Any, n_rows: int | None) -> pl.Series:
    """Each row's commonest vote, or a blank."""
    cast, n_rows = read_votes(votes, n_rows)
    classes, _, codes = join_classes(cast.labels.classes[:0], cast.labels)
    best = majority(Votes(cast.row, cast.annotators.codes, codes), n_rows, len(classes))
    return pl.Series("label", classes).gather(best).scatter(np.flatnonzero(best < 0), None)


def _joined(data: Training, given: Labels, what: str, *, exact: bool = False) -> tuple[Training, np.ndarray]:
    classes, known, codes = join_classes(data.classes, given, exact=exact)
    if not len(new := np.delete(classes, known[:-1])):
        return data, codes
    if what == "votes" and not np.isin(codes, known).any():
        raise InputError(
            f"The votes name {listing(new)}, and the labels {listing(data.classes)}. Spell them alike."
        )
    notes = (*data.notes, f"The {what} name classes that no label has: {listing(new)}.")
    return data._replace(y=compact(known, len(classes))[data.y], classes=classes, notes=notes), codes


def with_rechecks(training: Training, checked: Any) -> Training:
    """For a classifier: the re-checked classes as the labels, which remember what was recorded."""
    data, truth = with_checks(training, checked)
    y = np.where(truth >= 0, truth, data.y)
    present = np.setdiff1d(y, -1)  # a class may have lost all its rows
    code = np.full(len(data.classes) + 1, -1)
    code[present] = np.arange(len(present))
    recorded = np.where(truth >= 0, code[data.y], UNCHECKED)
    return data._replace(y=code[y], classes=data.classes[present], recorded=recorded)


def opinions(
    training: Training, votes: Any, pred_probs: Any, checked: Any = None
) -> tuple[pl.DataFrame | None, np.ndarray | None]:
    """The votes as ``row`` (from 1), ``annotator`` and ``label``, and (n, c) probabilities, as audited."""
    _, evidence, cast = gather_evidence(training, checked, votes, pred_probs)
    if cast is None:
        return None, evidence.scores
    who, said = (
        named(name, one.codes, one.classes)
        for name, one in (("annotator", cast.annotators), ("label", cast.labels))
    )
    frame = pl.DataFrame([pl.Series("row", cast.row + 1), who.cast(pl.String), said.cast(pl.String)])
    return frame, evidence.scores
