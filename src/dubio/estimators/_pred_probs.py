"""Class probabilities from the user's own model: that they fit the labels, and look held out."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import bdtrc, gammaln

from .._errors import InputError
from .._wording import count, listing, percent, quote
from ..features._labels import Labels, match_labels
from ..features._opinions import extend_classes

ROUNDING = 0.02  # by which a row's sum may miss 1
REORDERED = 0.25  # the gain in agreement from another order of the columns that shows them to be out of order
LUCK = 0.05  # the share of unrelated probabilities that may be taken for that, in a short table
FEWEST_ROWS, MOST_ROWS = 50, 5000  # for the other checks
NEAR_PERFECT, TOO_GOOD = 0.005, 0.25  # disagreement, and the same as a share of that of dubio's best member
FEWEST_MISSED = 8  # rows; where dubio's own members miss fewer, no agreement is too good


def named_classes(pred_probs: Any, classes: np.ndarray) -> Labels:
    """The ``classes``, and then any others among columns that are named after all of those."""
    names = _column_names(pred_probs)
    found = match_labels(names, classes)
    new = names[found < 0].tolist() if len(set(found) - {-1}) == len(classes) else []
    if classes.dtype.kind in "iu" and all(name.isdecimal() for name in new):
        new = [*map(int, new)]
    return extend_classes(classes, new, len(new), "pred_probs")


def ordered_proba(pred_probs: Any, y: np.ndarray, classes: np.ndarray, recorded: np.ndarray) -> np.ndarray:
    """(n, k) in the order of ``classes``. Those that are not ``recorded`` as a label may be left out."""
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
