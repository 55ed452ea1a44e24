"""Several annotators' labels, as further evidence of each specimen's class. See docs/methods/audit.md.

Each annotator has a confusion matrix, as in Dawid and Skene (1979), shrunk towards the crowd's. A vote is
weighed by a matrix that was estimated without its own specimen. Only the cells that hold a vote are stored.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp, softmax

from ...stats._groups import indicator, renumber

CONFUSION_PRIOR = 6.0  # votes on each class, by which an annotator's matrix leans on the expected one
SKILL_PRIOR = 10.0  # votes by which an annotator's accuracy leans on the crowd's
ROUNDS = 8
FLOOR = 0.03  # of a held-out probability


class Votes(NamedTuple):
    """One entry for each vote."""

    row: np.ndarray
    annotator: np.ndarray  # dense codes
    label: np.ndarray

    def counts(self, n: int, k: int) -> sparse.csr_array:
        """As in `Cases`."""
        cells = self.row, self.annotator.astype(np.intp) * k + self.label
        shape = n, (int(self.annotator.max()) + 1) * k
        return sparse.csr_array((np.ones(len(self.row), np.float32), cells), shape=shape)


class Ballots(NamedTuple):
    """Votes on specimens. What one annotator says of a specimen's rows has the weight of one vote."""

    item: np.ndarray
    annotator: np.ndarray
    label: np.ndarray
    weight: np.ndarray

    def take(self, votes: np.ndarray) -> "Ballots":
        return Ballots._make(field[votes] for field in self)

    def tally(self, m: int, k: int) -> np.ndarray:
        """(m, k)"""
        return np.bincount(self.item * k + self.label, self.weight, m * k).reshape(m, k)


class Crowd(NamedTuple):
    """Expected counts of votes by their specimens' true class."""

    cells: np.ndarray  # annotator × k + label, in order
    counts: np.ndarray  # (cells, k)
    seen: np.ndarray  # (annotators, k)
    hits: np.ndarray  # (annotators,)
    confusion: np.ndarray  # (k, k) p(label = row | class = column), of all annotators together
    shares: np.ndarray  # (k,) of the classes, in logs
    trust: float  # the power of the held-out probabilities

    def evidence(self, cast: Ballots, belief: np.ndarray) -> np.ndarray:
        """(m, k) log p(votes | class), with each specimen's own ``belief`` taken out of the counts."""
        (item, who, said, weight), (m, k) = cast, belief.shape
        cell = np.minimum(np.searchsorted(self.cells, who * k + said), len(self.cells) - 1)
        own, each, kept = belief[item] * weight[:, None], np.arange(len(item)), np.diag(self.confusion)
        # An annotator's odds of being right are the crowd's for that class, times a factor of their own.
        total = self.seen.sum(axis=1)
        usual = ((self.seen @ kept + 0.5) / (total + 1))[who]
        hits = np.maximum(self.hits[who] - own[each, said], 0)
        right = (hits + SKILL_PRIOR * usual) / (np.maximum(total[who] - weight, hits) + SKILL_PRIOR)
        factor = right / (1 - right) * (1 - usual) / usual
        chance = CONFUSION_PRIOR * self.confusion[said]
        chance[each, said] *= factor
        chance /= 1 + (factor[:, None] - 1) * kept
        chance += np.maximum(self.counts[cell] * (self.cells[cell] == who * k + said)[:, None] - own, 0)
        chance /= np.maximum(self.seen[who] - own, 0) + CONFUSION_PRIOR
        return sparse.csc_array((weight, item, np.arange(len(item) + 1)), (m, len(item))) @ np.log(chance)

    def log_odds(self, cast: Ballots, proba: np.ndarray) -> np.ndarray:
        """(m, k) of each class, given the held-out ``proba`` and votes that are taken to be independent."""
        before, belief = (
            self.shares + self.trust * (np.log(proba + FLOOR) - self.shares),
            _shares(cast, *proba.shape),
        )
        for _ in range(3):
            belief = softmax(log_odds := before + self.evidence(cast, belief), axis=1)
        return log_odds


def majority(votes: Votes, n: int, k: int) -> np.ndarray:
    """(n,) each row's commonest vote, or -1. A tie goes to those who agree with the others most often."""

    def tally(weights: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((weights, (votes.row, votes.label)), shape=(n, k))

    cast = np.bincount(votes.row, minlength=n)
    agreeing = tally(np.ones(len(votes.row)))[votes.row, votes.label] - 1
    skill = (np.bincount(votes.annotator, agreeing) + 1) / (
        np.bincount(votes.annotator, cast[votes.row] - 1) + 2
    )
    return np.where(cast > 0, tally(1 + skill[votes.annotator] / cast[votes.row]).argmax(axis=1), -1)


def ballots(votes: sparse.csr_array, k: int) -> Ballots:
    """From counts, with a line for each specimen and a column for each annotator and label."""
    counts = votes.tocoo()
    item, (annotator, label) = counts.row.astype(np.intp), np.divmod(counts.col.astype(np.intp), k)
    cell = renumber(item * votes.shape[1] + annotator)
    return Ballots(item, annotator, label, counts.data / np.bincount(cell, counts.data)[cell])


def fit_crowd(
    cast: Ballots, n_annotators: int, proba: np.ndarray, truth: np.ndarray, rounds: int = ROUNDS
) -> tuple[Crowd, np.ndarray]:
    """By EM, with each specimen's (m, k) belief. ``truth`` is its re-checked class or -1."""
    (m, k), known, belief = proba.shape, np.flatnonzero(truth >= 0), _shares(cast, *proba.shape)
    cells, cell = np.unique(cast.annotator * k + cast.label, return_inverse=True)
    by_cell = sparse.csr_array((cast.weight, (cell, cast.item)), (len(cells), m))
    of_annotator, of_label = indicator(cells // k, n_annotators), indicator(cells % k, k)
    features, trust = np.log(proba + FLOOR), 0.0
    for done in range(rounds):
        belief[known] = truth[known, None] == np.arange(k)
        counts, shares = by_cell @ belief, np.log(belief.mean(axis=0) + 1 / m)
        confusion = of_label @ counts + (np.eye(k) + 1 / k) / 2
        hits = of_annotator @ counts[np.arange(len(cells)), cells % k]
        crowd = Crowd(
            cells, counts, of_annotator @ counts, hits, confusion / confusion.sum(axis=0), shares, trust
        )
        evidence = crowd.evidence(cast, belief)
        if done % 3 == 0 and np.ptp(features):
            trust = _trust(features - shares, shares, evidence)
        belief = softmax(shares + trust * (features - shares) + evidence, axis=1)
    return crowd._replace(trust=trust), belief


def _shares(cast: Ballots, m: int, k: int) -> np.ndarray:
    tally = cast.tally(m, k) + 1e-3 / k
    return tally / tally.sum(axis=1, keepdims=True)


def _trust(tilt: np.ndarray, shares: np.ndarray, evidence: np.ndarray) -> float:
    """The power of the held-out probabilities under which the votes are most probable."""
    some = slice(None, None, 1 + tilt.size // 100_000)

    def loss(power: float) -> float:
        before = shares + power * tilt[some]
        return float(np.sum(logsumexp(before, axis=1) - logsumexp(before + evidence[some], axis=1)))

    return float(minimize_scalar(loss, bounds=(0, 1.5), options={"xatol": 0.02}).x)
