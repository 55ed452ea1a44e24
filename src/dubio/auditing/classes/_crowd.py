"""Each annotator's confusion matrix, as in Dawid and Skene (1979), shrunk towards the crowd's.

A vote is weighed by a matrix that was estimated without its own specimen. Only the cells that hold a vote are
stored. Probabilities here are (m, k), of specimens and classes.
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


class Ballots(NamedTuple):
    """Votes on specimens. What one annotator says of a specimen's rows has the weight of one vote."""

    item: np.ndarray
    annotator: np.ndarray
    label: np.ndarray
    weight: np.ndarray

    def take(self, votes: np.ndarray) -> "Ballots":
        return Ballots._make(field[votes] for field in self)

    def n_cast(self, m: int) -> np.ndarray:
        return np.bincount(self.item, self.weight, m)

    def tally(self, m: int, k: int) -> np.ndarray:
        return np.bincount(self.item * k + self.label, self.weight, m * k).reshape(m, k)

    def shares(self, m: int, k: int) -> np.ndarray:
        tally = self.tally(m, k) + 1e-3 / k
        return tally / tally.sum(axis=1, keepdims=True)


def ballots(votes: sparse.csr_array, k: int) -> Ballots:
    """From counts, with a line for each specimen and a column for each annotator and label."""
    counts = votes.tocoo()
    item = counts.row.astype(np.intp)
    annotator, label = np.divmod(counts.col.astype(np.intp), k)
    cell = renumber(item * votes.shape[1] + annotator)
    return Ballots(item, annotator, label, counts.data / np.bincount(cell, counts.data)[cell])


class Crowd(NamedTuple):
    """Expected counts of votes by their specimens' true class."""

    cells: np.ndarray  # annotator × k + label, in order
    counts: np.ndarray  # (cells, k)
    seen: np.ndarray  # (annotators, k)
    hits: np.ndarray  # (annotators,)
    confusion: np.ndarray  # (k, k) p(label = row | class = column), of all annotators together
    shares: np.ndarray  # (k,) of the classes, in logs
    power: float = 0.0  # of the held-out probabilities

    def log_odds(self, cast: Ballots, proba: np.ndarray) -> np.ndarray:
        """Of each class, given the held-out ``proba`` and votes that are taken to be independent."""
        belief, prior = cast.shares(*proba.shape), self.log_prior(proba)
        for _ in range(3):
            log_odds = prior + self.evidence(cast, belief)
            belief = softmax(log_odds, axis=1)
        return log_odds

    def log_prior(self, proba: np.ndarray) -> np.ndarray:
        return self.shares + self.power * (np.log(proba + FLOOR) - self.shares)

    def evidence(self, cast: Ballots, belief: np.ndarray) -> np.ndarray:
        """log p(votes | class), with each specimen's own ``belief`` taken out of the counts."""
        (m, k), who, said = belief.shape, cast.annotator, (np.arange(len(cast.item)), cast.label)
        own, kept = belief[cast.item] * cast.weight[:, None], np.diag(self.confusion)
        # An annotator's odds of being right are the crowd's for that class, times a factor of their own.
        total = self.seen.sum(axis=1)
        usual = ((self.seen @ kept + 0.5) / (total + 1))[who]
        hits = np.maximum(self.hits[who] - own[said], 0)
        right = (hits + SKILL_PRIOR * usual) / (np.maximum(total[who] - cast.weight, hits) + SKILL_PRIOR)
        factor = right / (1 - right) * (1 - usual) / usual
        chance = CONFUSION_PRIOR * self.confusion[cast.label]
        chance[said] *= factor
        chance /= 1 + (factor[:, None] - 1) * kept
        cell = who * k + cast.label
        place = np.searchsorted(self.cells[:-1], cell)
        chance += np.maximum(self.counts[place] * (self.cells[place] == cell)[:, None] - own, 0)
        chance /= np.maximum(self.seen[who] - own, 0) + CONFUSION_PRIOR
        return sparse.csc_array((cast.weight, cast.item, np.arange(len(who) + 1)), (m, len(who))) @ np.log(
            chance
        )


def fit_crowd(
    cast: Ballots, n_annotators: int, proba: np.ndarray, truth: np.ndarray, rounds: int = ROUNDS
) -> tuple[Crowd, np.ndarray]:
    """By EM, with each specimen's belief. ``truth`` is its re-checked class or -1."""
    (m, k), known = proba.shape, np.flatnonzero(truth >= 0)
    cells, cell = np.unique(cast.annotator * k + cast.label, return_inverse=True)
    by_cell = sparse.csr_array((cast.weight, (cell, cast.item)), (len(cells), m))
    of_annotator, of_label = indicator(cells // k, n_annotators), indicator(cells % k, k)
    belief, power = cast.shares(m, k), 0.0
    for done in range(rounds):
        belief[known] = truth[known, None] == np.arange(k)
        counts, shares = by_cell @ belief, np.log(belief.mean(axis=0) + 1 / m)
        confusion = of_label @ counts + (np.eye(k) + 1 / k) / 2
        hits = of_annotator @ counts[np.arange(len(cells)), cells % k]
        crowd = Crowd(cells, counts, of_annotator @ counts, hits, confusion / confusion.sum(axis=0), shares)
        evidence = crowd.evidence(cast, belief)
        if done % 3 == 0 and np.ptp(proba):
            power = _best_power(crowd, proba, evidence)
        crowd = crowd._replace(power=power)
        belief = softmax(crowd.log_prior(proba) + evidence, axis=1)
    return crowd, belief


def _best_power(crowd: Crowd, proba: np.ndarray, evidence: np.ndarray) -> float:
    """That under which the votes are most probable."""
    some = slice(None, None, 1 + proba.size // 100_000)

    def loss(power: float) -> float:
        prior = crowd._replace(power=power).log_prior(proba[some])
        return float(np.sum(logsumexp(prior, axis=1) - logsumexp(prior + evidence[some], axis=1)))

    return float(minimize_scalar(loss, bounds=(0, 1.5), options={"xatol": 0.02}).x)
