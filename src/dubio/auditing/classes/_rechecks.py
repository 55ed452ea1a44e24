"""What a few re-checked specimens say of all the others.

They correct the noise model's log odds, and may show a cluster that is always misnamed. Both are conditional
on the scores, so it does not matter that the scores guided the choice of checks.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from ._belief import Belief

# The prior's standard deviations, in log odds: of the level of the proved errors, and of the others; of the
# slope; and of the level for each label, and for each pair of a label and its rival.
SCALES = (0.7, 2.0, 0.2, 0.5, 0.8)
LEAST = 1e-3  # no probability is taken to be further from a half
MISNAMED_ODDS = 0.003  # that a given cluster is misnamed
MISNAMED_SHARE = 0.95  # of its rows
WHOLE_LABEL = 5  # like corrections, with no confirmation, after which the cluster is the whole label


class Misnamed(NamedTuple):
    """The rows of one label on one side of a plane."""

    label: int
    truth: int
    normal: np.ndarray
    offset: float
    proba: float

    def inside(self, points: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (y == self.label) * expit(points @ self.normal + self.offset)


class Rechecks(NamedTuple):
    pairs: np.ndarray  # those that were checked, as label × k + rival, in order
    coefficients: np.ndarray
    misnamed: tuple[Misnamed, ...] = ()

    def update(self, belief: Belief, y: np.ndarray, points: np.ndarray) -> Belief:
        """``points`` is (n, d), the rows' leading components."""
        own, before = (y, np.arange(len(y))), belief.wrong(y)
        odds, design = _design(belief, y, self.pairs)
        wrong, proba = expit(odds + design @ self.coefficients), belief.proba.copy()
        wrong *= np.minimum(before / LEAST, 1)
        proba[own] = 0
        proba *= wrong / (proba.sum(axis=0) + 1e-300)
        proba[own] = 1 - wrong
        for cluster in self.misnamed:
            moved = cluster.proba * MISNAMED_SHARE * cluster.inside(points, y)
            proba *= 1 - moved
            proba[cluster.truth] += moved
        return belief._replace(proba=proba)


def fit_rechecks(belief: Belief, y: np.ndarray, points: np.ndarray, truth: np.ndarray) -> Rechecks | None:
    """``truth`` is a re-checked class or -1. None for mere corrections, which say nothing of the rest."""
    if not np.any(truth == y):
        return None
    k, rows = len(belief.proba), np.flatnonzero(truth >= 0)
    checked = Belief(*(field[..., rows] for field in belief))
    misnamed, in_cluster = [], np.zeros(len(y))
    for label, true in np.unique(np.column_stack([y, truth])[rows][(truth != y)[rows]], axis=0):
        if (cluster := _misnamed(belief, y, points, truth, label, true)).proba > 0.05:
            misnamed.append(cluster)
            in_cluster = np.maximum(in_cluster, cluster.proba * cluster.inside(points, y))
    pairs = np.unique(y[rows] * k + checked.rival(y[rows]))
    (odds, design), wrong, weights = (
        _design(checked, y[rows], pairs),
        (truth != y)[rows],
        1 - in_cluster[rows],
    )

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        after = odds + design @ values
        value = weights @ (np.logaddexp(0, after) - wrong * after) + values @ values / 2
        return value, design.T @ (weights * (expit(after) - wrong)) + values

    best = minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
    return Rechecks(pairs, best, tuple(misnamed))


def _design(belief: Belief, y: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """The log odds of an error, and a column for each standard normal correction to them."""
    (k, n), wrong = belief.proba.shape, np.clip(belief.wrong(y), LEAST, 1 - LEAST)
    odds, proved, pair = logit(wrong), np.minimum(belief.proved / wrong, 1), y * k + belief.rival(y)
    place = np.minimum(np.searchsorted(pairs, pair), len(pairs) - 1)
    values = np.column_stack([proved, 1 - proved, odds + 1, np.ones(n), pairs[place] == pair]) * SCALES
    columns = np.column_stack([np.tile([0, 1, 2], (n, 1)), 3 + y, 3 + k + place])
    return odds, sparse.csr_array(
        (values.ravel(), columns.ravel(), 5 * np.arange(n + 1)), (n, 3 + k + len(pairs))
    )


def _misnamed(
    belief: Belief, y: np.ndarray, points: np.ndarray, truth: np.ndarray, label: int, true: int
) -> Misnamed:
    """Split a label's rows by 2-means from those found to be ``true``, and weigh that side's checks."""
    rows = np.flatnonzero(y == label)
    points, truth, inside = points[rows], truth[rows], truth[rows] == true
    normal, offset = np.zeros(points.shape[1]), 9.0  # all of the label's rows
    for _ in range(0 if inside.sum() >= WHOLE_LABEL and not np.any(truth == label) else 10):
        if inside.all():
            break
        centres = points[inside].mean(axis=0), points[~inside].mean(axis=0)
        step = centres[0] - centres[1]
        along = (points - np.mean(centres, axis=0)) @ step
        spread = np.mean((along - np.where(inside, 0.5, -0.5) * (step @ step)) ** 2) + 1e-12
        normal = step * (step @ step) / spread  # the log odds of two normals with one variance
        offset = -np.mean(centres, axis=0) @ normal
        inside = np.where(truth >= 0, truth == true, along > 0)
    weights, checked = expit(points @ normal + offset)[truth >= 0], truth[truth >= 0]
    usual = np.maximum(belief.proba[checked, rows[truth >= 0]], LEAST)
    misnamed = MISNAMED_SHARE * (checked == true) + (1 - MISNAMED_SHARE) * usual
    evidence = np.log(1 - weights + weights * misnamed / usual).sum()
    return Misnamed(label, true, normal, offset, expit(np.log(MISNAMED_ODDS) + evidence))
