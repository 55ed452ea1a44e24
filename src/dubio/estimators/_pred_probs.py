"""Class probabilities from the user's own model: that they fit the labels, and look held out."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._errors import InputError
from .._wording import count, listing, percent, quote
from ..auditing._held_out import HeldOut
from ..features._labels import match_labels

ROUNDING = 0.02  # by which a row's sum may miss 1
REORDERED = 0.25  # the gain in agreement from another order of the columns that shows them to be out of order
FEWEST_ROWS, MOST_ROWS = 50, 5000  # for those checks
NEAR_PERFECT, TOO_GOOD = 0.005, 0.25  # disagreement, and the same as a share of that of dubio's best member


def read_pred_probs(pred_probs: Any, y: np.ndarray, classes: np.ndarray, recorded: np.ndarray) -> np.ndarray:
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
    ordered, columns = (
        np.zeros((len(y), len(classes))),
        _columns(pred_probs, proba.shape[1], classes, recorded),
    )
    ordered[:, columns] = proba / totals[:, None]
    _check_order(ordered.argmax(axis=1)[y >= 0], y[y >= 0], classes)
    return ordered


def _columns(pred_probs: Any, width: int, classes: np.ndarray, recorded: np.ndarray) -> np.ndarray:
    """By name, where the columns are named after the classes."""
    names = list(getattr(pred_probs, "columns", ()))
    if names and names != list(range(width)):
        found = match_labels([*map(str, names)], classes)
        if found.min() >= 0 and len(set(found)) == width:
            return found
        if found.max() >= 0:
            raise InputError(
                f"The columns of pred_probs are {listing(names)}, and the classes are {listing(classes)}. "
                "Name each column after its class."
            )
    return np.arange(width) if width == len(classes) else np.flatnonzero(recorded)


def _check_order(predicted: np.ndarray, y: np.ndarray, classes: np.ndarray) -> None:
    k = len(classes)
    confusion = np.bincount(y * k + predicted, minlength=k * k).reshape(k, k) / len(y)
    labels, best = linear_sum_assignment(confusion, maximize=True)
    as_given, reordered = np.trace(confusion), confusion[labels, best].sum()
    if len(y) >= FEWEST_ROWS and reordered > max(as_given + REORDERED, confusion.sum(axis=1).max() + 0.05):
        label = np.argmax(confusion[labels, best] - np.diag(confusion))
        raise InputError(
            f"pred_probs agrees with {percent(as_given)} of the labels, and with {percent(reordered)} "
            f"in another order: column {best[label] + 1} seems to be {quote(classes[label])}. "
            f"Put the columns in the order {listing(classes)}, or name them after the classes."
        )


def pred_probs_notes(proba: np.ndarray, y: np.ndarray, members: HeldOut | None) -> list[str]:
    """``members`` gives dubio's own held-out scores of the same rows, if there are features."""
    rows = np.arange(len(y))[:: 1 + len(y) // MOST_ROWS]
    if len(rows) < FEWEST_ROWS or not np.ptp(y):
        return []
    predicted = proba[rows].argmax(axis=1)
    missed, limit = np.mean(predicted != y[rows]), NEAR_PERFECT
    chance = (
        np.bincount(predicted, minlength=y.max() + 1)[: y.max() + 1] @ np.bincount(y) / len(rows) / len(y)
    )
    if 1 - missed < chance + 2 * np.sqrt(chance * (1 - chance) / len(rows)):
        return [
            "pred_probs predicts the labels no better than chance. Check that its rows are in their order."
        ]
    if members is not None:
        own = np.mean(np.concatenate(members(rows)).argmax(axis=1) != y[rows], axis=1).min()
        limit = TOO_GOOD * own if own * len(rows) >= 8 else -1
    note = (
        f"pred_probs agrees with {percent(1 - missed)} of the labels, so it may be in-sample: a model "
        "that has seen a label repeats it, right or wrong, and hides the errors. Give out-of-sample "
        "probabilities, such as those of cross_val_predict."
    )
    return [note] if missed <= limit else []
