"""What comes beside class labels (re-checks, votes and probabilities), checked and coded as those are."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment
from scipy.special import bdtrc, gammaln

from .._errors import InputError
from .._wording import count, listing, percent, quote
from ..auditing._evidence import Evidence, evidence_of
from ..auditing.classes._votes import Votes, majority
from ..features._labels import Labels, as_exact, match_labels
from ..features._opinions import Cast, extend_classes, read_cast
from ..features._training import UNCHECKED, Training
from ..stats._groups import compact, count_codes, specimens

# For the checks of pred_probs.
ROUNDING = 0.02  # by which a row's sum may miss 1
REORDERED = 0.25  # the gain in agreement from another order of the columns that shows them to be out of order
LUCK = 0.05  # the share of unrelated probabilities that may be taken for that, in a short table
FEWEST_ROWS, MOST_ROWS = 50, 5000  # for the other checks
NEAR_PERFECT, TOO_GOOD = 0.005, 0.25  # disagreement, and the same as a share of that of dubio's best member
FEWEST_MISSED = 8  # rows; where dubio's own members miss fewer, no agreement is too good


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
        data = _with_classes(data, _named_classes(pred_probs, data.classes), "probabilities")
    if checked is not None:
        data, checked = _with_checks(data, checked)

    classes, recode = np.unique(data.classes, return_inverse=True)
    k = len(classes)
    recode = compact(np.append(recode, -1), k)  # so that a blank stays blank
    data = data._replace(y=recode[data.y], classes=classes)
    checked = None if checked is None else recode[checked]
    if cast is None:
        evidence = evidence_of(data.y, checked)
    else:
        ballots = Votes(cast.row, cast.annotators.codes, recode[cast.labels.codes].astype(np.int32))
        evidence = evidence_of(data.y, checked, compact(majority(ballots, n, k), k))
        evidence = replace(evidence, votes=ballots.counts(n, k))
    if pred_probs is not None:
        evidence = replace(evidence, scores=_ordered_proba(pred_probs, data.y, classes))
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


def _named_classes(pred_probs: Any, classes: np.ndarray) -> Labels:
    """The ``classes``, and then any others among columns that are named after all of those."""
    names = _column_names(pred_probs)
    found = match_labels(names, classes)
    new = names[found < 0].tolist() if len(set(found) - {-1}) == len(classes) else []
    if classes.dtype.kind in "iu" and all(name.isdecimal() for name in new):
        new = [*map(int, new)]
    return extend_classes(classes, new, len(new), "pred_probs")


def _ordered_proba(pred_probs: Any, y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(n, k) in the order of ``classes``. Those that no label has may be left out."""
    recorded = count_codes(y, len(classes)) > 0
    try:
        proba = np.asarray(pred_probs, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("pred_probs must hold only numbers, with a column for each class.") from error
    if proba.ndim != 2 or len(proba) != len(y) or proba.shape[1] not in (len(classes), recorded.sum()):
        raise InputError(
            f"pred_probs has the shape {proba.shape}, and there are {count(len(y), 'row')} and "
            f"{count(int(recorded.sum()), 'class', 'classes')}. Give a column for each class."
        )
    totals = proba.sum(axis=1)
    if len(bad := np.flatnonzero(~(np.abs(totals - 1) <= ROUNDING) | (proba.min(axis=1) < 0))):
        raise InputError(
            f"In {count(len(bad), 'row')} of pred_probs the values are not probabilities that sum to 1: row "
            f"{bad[0] + 1} sums to {totals[bad[0]]:.4g}, and its least is {proba[bad[0]].min():.4g}. "
            "Give what predict_proba gives, not scores, logits or percentages."
        )
    names = _column_names(pred_probs)
    columns = match_labels(names, classes)
    if np.all(columns < 0):
        columns = np.arange(len(classes)) if proba.shape[1] == len(classes) else np.flatnonzero(recorded)
    elif len(set(columns) - {-1}) < len(names):
        raise InputError(
            f"The columns of pred_probs are {listing(names)}, and the classes are {listing(classes)}. "
            "Name each column after its class."
        )
    ordered = np.zeros((len(y), len(classes)))
    ordered[:, columns] = proba / totals[:, None]
    _check_order(ordered.argmax(axis=1)[y >= 0], y[y >= 0], classes, columns)
    return ordered


def _column_names(pred_probs: Any) -> np.ndarray:
    """There are none if they only count the columns, as pandas does for an array."""
    names = list(getattr(pred_probs, "columns", ()))
    return np.array([] if names == list(range(len(names))) else [*map(str, names)], str)


def _check_order(predicted: np.ndarray, y: np.ndarray, classes: np.ndarray, columns: np.ndarray) -> None:
    """Refuse columns of which another order agrees far better, and by more than any order would by luck."""
    k, n = len(classes), len(y)
    confusion = np.bincount(y.astype(int) * k + predicted, minlength=k * k).reshape(k, k) / n
    labels, best = linear_sum_assignment(confusion, maximize=True)
    as_given, reordered = np.trace(confusion), confusion[labels, best].sum()
    chance = min(confusion.sum(axis=1).max(), 1)
    is_sure = n >= FEWEST_ROWS or bdtrc(round(n * reordered) - 1, n, chance) < LUCK * np.exp(-gammaln(k + 1))
    if is_sure and reordered > max(as_given + REORDERED, chance + 0.05):
        label = np.argmax(confusion[labels, best] - np.diag(confusion))
        raise InputError(
            f"pred_probs agrees with {percent(as_given)} of the labels, and with {percent(reordered)} in "
            f"another order: column {np.argmax(columns == best[label]) + 1} seems to be "
            f"{quote(classes[label])}. Put the columns in the order {listing(classes[columns], 20)}, or "
            "name them after the classes."
        )


def pred_probs_notes(
    proba: np.ndarray, y: np.ndarray, members: Callable[[np.ndarray], Any] | None
) -> list[str]:
    """``members`` gives dubio's own held-out scores of the same rows, if there are features."""
    rows = np.arange(len(y))[:: 1 + len(y) // MOST_ROWS]
    if len(rows) < FEWEST_ROWS or not np.ptp(y):
        return []
    predicted = proba[rows].argmax(axis=1)
    missed, limit = np.mean(predicted != y[rows]), NEAR_PERFECT
    chance = np.bincount(y, minlength=proba.shape[1])[predicted].mean() / len(y)
    if 1 - missed < chance + 2 * np.sqrt(chance * (1 - chance) / len(rows)):
        return [
            "pred_probs predicts the labels no better than chance. Check that its rows are in their order."
        ]
    if members is not None:
        own = np.mean(members(rows).argmax(axis=1) != y[rows], axis=1).min()
        if own * len(rows) < FEWEST_MISSED:
            return []
        limit = TOO_GOOD * own
    note = (
        f"pred_probs agrees with {percent(1 - missed)} of the labels, so it may be in-sample: a model "
        "that has seen a label repeats it, right or wrong, and hides the errors. Give out-of-sample "
        "probabilities, such as those of cross_val_predict."
    )
    return [note] if missed <= limit else []
