"""What a few re-checked specimens say of all the others.

They correct the noise model's log odds, and may show a cluster that is always misnamed. Both are conditional
on the scores, so it does not matter that the scores guided the choice of checks.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from .._target import Cases
from ._noise import Belief, class_proba

# The prior's standard deviations, in log odds: of the level of the proved errors, and of the others; of the
# slope; and of the level for each label, and for each pair of a label and its rival.
SCALES = (0.7, 2.0, 0.2, 0.5, 0.8)
LEAST = 1e-3  # no probability is taken to be further from a half
MISNAMED_ODDS = 0.003  # that a given cluster is misnamed
UNFORESEEN = 0.005  # the least chance of a correction otherwise, at which one alone cannot flag a cluster
MISNAMED_SHARE = 0.95  # of its rows
WHOLE_LABEL = 5  # like corrections, with no confirmation, after which the cluster is the whole label


class Misnamed(NamedTuple):
    """The rows of one label on one side of a plane, which may all be of another class."""

    label: int
    truth: int
    normal: np.ndarray
    offset: float
    proba: float

    def holds(self, points: np.ndarray, y: np.ndarray) -> np.ndarray:
        """(n,) the chance that the cluster is misnamed and holds each row."""
        return self.proba * (y == self.label) * expit(points @ self.normal + self.offset)


class Rechecks(NamedTuple):
    pairs: np.ndarray  # those that were checked, as label × k + rival, in order
    coefficients: np.ndarray
    misnamed: list[Misnamed]


def with_rechecks(rechecks: Rechecks | None, belief: Belief, cases: Cases, points: np.ndarray) -> Belief:
    """``points`` is (n, d), the rows' leading components."""
    proba = belief.proba
    if rechecks is not None:
        odds, design = _design(belief, rechecks.pairs)
        wrong = expit(odds + design @ rechecks.coefficients) * np.minimum(belief.wrong() / LEAST, 1)
        proba = class_proba(belief.y, wrong, proba)
        for cluster in rechecks.misnamed:
            moved = MISNAMED_SHARE * cluster.holds(points, belief.y)
            proba *= 1 - moved
            proba[cluster.truth] += moved
    return belief._replace(proba=knowing(proba, cases))


def knowing(proba: np.ndarray, cases: Cases) -> np.ndarray:
    """(k, n) in which a re-checked class is certain."""
    return np.where(cases.checked, np.arange(len(proba))[:, None] == cases.truth, proba)


def checked_classes(cases: Cases) -> np.ndarray:
    """(n,) -1 where there was no re-check."""
    return np.where(cases.checked, cases.truth.astype(np.intp), -1)


def fit_rechecks(belief: Belief, cases: Cases, points: np.ndarray) -> Rechecks | None:
    """None for mere corrections, which say nothing of the rest."""
    truth = np.where(cases.weight > 0, checked_classes(cases), -1)
    if not np.any(truth == belief.y):
        return None
    rows = np.flatnonzero(truth >= 0)
    checked = Belief._make(field[..., rows] for field in belief)
    wrong = truth[rows] != checked.y
    corrections = np.unique(np.column_stack([checked.y, truth[rows]])[wrong], axis=0)
    clusters = (_misnamed(belief, points, truth, label, true) for label, true in corrections)
    misnamed, weights = [cluster for cluster in clusters if cluster.proba > 0.05], np.ones(len(rows))
    for cluster in misnamed:  # its checks say nothing of the rows outside it
        weights = np.minimum(weights, 1 - cluster.holds(points[rows], checked.y))
    pairs = np.unique(checked.y * len(belief.proba) + checked.rival())
    odds, design = _design(checked, pairs)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        after = odds + design @ values
        value = weights @ (np.logaddexp(0, after) - wrong * after) + values @ values / 2
        return value, design.T @ (weights * (expit(after) - wrong)) + values

    return Rechecks(pairs, minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x, misnamed)


def _design(belief: Belief, pairs: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """The log odds of an error, and a column for each standard normal correction to them."""
    (k, n), wrong = belief.proba.shape, np.clip(belief.wrong(), LEAST, 1 - LEAST)
    odds, proved, pair = logit(wrong), np.minimum(belief.proved / wrong, 1), belief.y * k + belief.rival()
    place = np.minimum(np.searchsorted(pairs, pair), len(pairs) - 1)
    values = np.column_stack([proved, 1 - proved, odds + 1, np.ones(n), pairs[place] == pair]) * SCALES
    columns = np.column_stack([np.tile([0, 1, 2], (n, 1)), 3 + belief.y, 3 + k + place])
    starts = len(SCALES) * np.arange(n + 1)
    return odds, sparse.csr_array((values.ravel(), columns.ravel(), starts), (n, 3 + k + len(pairs)))


def _misnamed(belief: Belief, points: np.ndarray, truth: np.ndarray, label: int, true: int) -> Misnamed:
    """Split a label's rows by 2-means from those found to be ``true``, and weigh that side's checks."""
    rows = np.flatnonzero(belief.y == label)
    points, truth = points[rows], truth[rows]
    checked, inside = truth >= 0, truth == true
    normal, offset = np.zeros(points.shape[1]), 9.0  # all of the label's rows
    is_whole = inside.sum() >= WHOLE_LABEL and not np.any(truth == label)
    for _ in range(10):
        if is_whole or inside.all():
            break
        centres = points[inside].mean(axis=0), points[~inside].mean(axis=0)
        middle, step = np.mean(centres, axis=0), centres[0] - centres[1]
        along = (points - middle) @ step
        spread = np.mean((along - np.where(inside, 0.5, -0.5) * (step @ step)) ** 2) + 1e-12
        normal = step * (step @ step) / spread  # the log odds of two normals with one variance
        offset = -middle @ normal
        inside = np.where(checked, truth == true, along > 0)
    weights = expit(points[checked] @ normal + offset)
    usual = np.maximum(belief.proba[truth[checked], rows[checked]], UNFORESEEN)
    misnamed = MISNAMED_SHARE * (truth[checked] == true) + (1 - MISNAMED_SHARE) * usual
    evidence = np.log(1 - weights + weights * misnamed / usual).sum()
    return Misnamed(label, true, normal, offset, expit(np.log(MISNAMED_ODDS) + evidence))
