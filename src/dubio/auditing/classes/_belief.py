"""Each specimen's true class, given its held-out scores and its label."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ._blend import Blend, typical_leads
from ._noise import PRIORS, hard_rows, pairs, proved, slips, unexplained, wrong_label
from ._signs import TableSigns, read_rows, read_table

CHANCE_SKILL = 4.0  # nats; scores that gain no more over the classes' shares may be of no use at all
USUAL_RATE = 0.05  # of wrong labels, where the scores say nothing
SOFT_COUNT = 4.0  # a row on the boundary counts as half disputed, so that no small change moves the top
UNVOUCHED = 0.5  # the most that can be said against the label of a class that is too small to learn


class Belief(NamedTuple):
    """Of n labels."""

    proba: np.ndarray  # (k, n) p(true class | all the evidence so far)
    proved: np.ndarray  # (n,) p(wrong), counting only the kinds of error that the table proves it has
    possible: np.ndarray  # (n,) the same, were no disagreement due to overlap
    disputed: np.ndarray  # (n,) whether evidence that is better than chance favours another class

    def wrong(self, y: np.ndarray) -> np.ndarray:
        return np.clip(1 - self.proba[y, np.arange(len(y))], 0, 1)

    def rival(self, y: np.ndarray) -> np.ndarray:
        """The most probable class but the recorded one."""
        return np.where(np.arange(len(self.proba))[:, None] == y, -1, self.proba).argmax(axis=0)


class LabelNoise(NamedTuple):
    """The noise model of one table. Classes that are too small to learn take no part in it."""

    learnt: np.ndarray  # (k,) bool
    blend: Blend  # of all k classes, for rows whose label is not known
    table: TableSigns | None = None  # None if fewer than two classes were learnt, or the scores say nothing
    left: float = 0.0  # the share of rows that disagree, and not through slips or pairs

    @property
    def trust(self) -> float:
        """The chance that the scores know anything of the classes."""
        return 0.0 if self.table is None else float(expit(self.table.skill - CHANCE_SKILL))

    def belief(self, terms: np.ndarray, features: np.ndarray, y: np.ndarray) -> Belief:
        """``features`` is (k, n), the blend of the terms."""
        (_, k, n), inside, trust = terms.shape, self.learnt[y], self.trust
        own, others = (y, np.arange(n)), features.copy()
        agreed = (others.argmax(axis=0) == y) | (not terms.any())
        wrong = np.where(agreed | inside, USUAL_RATE * (k > 1), UNVOUCHED)
        shown, possible = np.zeros(n), np.where(inside | agreed, 1.0 * (trust < 0.5), 1.0)
        disputed = ~inside & ~agreed
        others[own] = 0
        others /= others.sum(axis=0) + 1e-300
        if self.table is not None and inside.any():
            classes, rows = np.flatnonzero(self.learnt), np.flatnonzero(inside)
            some = terms if self.learnt.all() else terms[:, classes][..., rows]
            found = self._judged(self.table, some, np.searchsorted(classes, y[rows]))
            wrong[rows] += trust * (found.proba.sum(axis=0) - wrong[rows])
            shown[rows], possible[rows] = trust * found.proved, np.maximum(possible[rows], found.possible)
            disputed[rows] = found.disputed & (trust >= 0.5)
            others[:, rows] *= 1e-6
            others[np.ix_(classes, rows)] += (1 - 1e-6) * found.proba / found.proba.sum(axis=0)
        others *= wrong
        others[own] = 1 - wrong
        return Belief(others, shown, possible, disputed)

    def _judged(self, table: TableSigns, terms: np.ndarray, y: np.ndarray) -> Belief:
        """With nothing for the recorded class."""
        signs, source, errors = read_rows(table, terms, y)
        slip, pair, hard = slips(signs, PRIORS), pairs(signs, PRIORS), hard_rows(signs, PRIORS, self.left)
        errors *= slip.proba + hard.proba + 1e-12
        errors[source, np.arange(len(y))] += pair.proba
        wrong = wrong_label(signs, slip, pair, hard) + 1e-12
        against = np.maximum(signs.doubt, logit(np.minimum(wrong, 1 - 1e-9)))
        possible, disputed = expit(SOFT_COUNT * against), (against > 0) | signs.disagrees
        return Belief(errors * (wrong / errors.sum(axis=0)), proved(signs, slip, pair), possible, disputed)


def fit_label_noise(
    terms: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    learnt: np.ndarray,
    variety: float,
    n_jobs: int | None = 1,
) -> LabelNoise:
    """From (m, k, n) held-out terms. Labels in one of the ``groups`` may err together."""
    (_, k, _), classes, rows = terms.shape, np.flatnonzero(learnt), np.flatnonzero(learnt[y])
    if len(np.unique(y[rows])) < 2 or not terms.any():
        return LabelNoise(learnt, Blend(1 / typical_leads(terms), np.zeros(k)))
    terms, y = terms.take(classes, axis=1).take(rows, axis=2), np.searchsorted(classes, y[rows])
    table = read_table(terms, y, groups[rows], variety, n_jobs)
    signs = read_rows(table, terms, y)[0]
    slip, pair = slips(signs, PRIORS), pairs(signs, PRIORS)
    # The blend moves from that of mere overlap as far as the errors that another fit finds are believed.
    paired = pair.proba.sum() / (pair.struck.sum() + 1)
    shares = np.append((1 - paired) * np.array([1 - slip.present[0], slip.present[0]]), paired)
    bias = np.zeros(k)
    weights, bias[classes] = (
        shares @ np.array(field) for field in zip(*(fit.blend for fit in table[:3]), strict=True)
    )
    return LabelNoise(learnt, Blend(weights, bias), table, (unexplained(signs, PRIORS).sum() + 0.5) / len(y))
