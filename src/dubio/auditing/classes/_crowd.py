"""Each annotator's confusion matrix, as in Dawid and Skene (1979), shrunk towards the crowd's.

A cell is an annotator and a label. Only those that hold a vote are stored. Probabilities here are (m, k), of
specimens and classes.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp, softmax
from sklearn.preprocessing import normalize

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


def ballots(votes: sparse.csr_array, k: int) -> Ballots:
    """From counts, with a line for each specimen and a column for each annotator and label."""
    counts = votes.tocoo()
    item = counts.row.astype(np.intp)
    annotator, label = np.divmod(counts.col.astype(np.intp), k)
    cell = renumber(item * votes.shape[1] + annotator)
    return Ballots(item, annotator, label, counts.data / np.bincount(cell, counts.data)[cell])


class Crowd(NamedTuple):
    cells: np.ndarray  # annotator × k + label, in order
    log_chance: np.ndarray  # (cells + k, k) log p(vote | class) for each, and then for the crowd's labels
    log_shares: np.ndarray  # (k,) of the classes
    power: float  # of the held-out probabilities

    def log_odds(self, cast: Ballots, proba: np.ndarray) -> np.ndarray:
        """Of each class, given the held-out ``proba`` and votes that are taken to be independent."""
        (m, k), n_cells = proba.shape, len(self.cells)
        cell = cast.annotator * k + cast.label
        place = np.searchsorted(self.cells[:-1], cell)
        place = np.where(self.cells[place] == cell, place, n_cells + cast.label)
        evidence = sparse.csr_array((cast.weight, (cast.item, place)), (m, n_cells + k)) @ self.log_chance
        return _log_prior(proba, self.log_shares, self.power) + evidence


def fit_crowd(cast: Ballots, proba: np.ndarray, truth: np.ndarray) -> Crowd:
    """By EM. ``truth`` is each specimen's re-checked class or -1."""
    (m, k), known = proba.shape, np.flatnonzero(truth >= 0)
    cells, cell = np.unique(cast.annotator * k + cast.label, return_inverse=True)
    by_cell = sparse.csr_array((cast.weight, (cell, cast.item)), (len(cells), m))
    belief, power = normalize(cast.tally(m, k) + 1e-3 / k, "l1"), 0.0
    for done in range(ROUNDS):
        belief[known] = truth[known, None] == np.arange(k)
        log_chance = np.log(_confusions(cells // k, cells % k, by_cell @ belief))
        log_shares, evidence = np.log(belief.mean(axis=0) + 1 / m), by_cell.T @ log_chance[:-k]
        if done % 3 == 0 and np.ptp(proba):
            power = _best_power(proba, log_shares, evidence)
        belief = softmax(_log_prior(proba, log_shares, power) + evidence, axis=1)
    return Crowd(cells, log_chance, log_shares, power)


def _confusions(annotator: np.ndarray, label: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """p(vote | class) as in `Crowd`, from each cell's (cells, k) expected counts by the true class."""
    k, said = counts.shape[1], (np.arange(len(label)), label)
    crowd = indicator(label, k) @ counts + (np.eye(k) + 1 / k) / 2
    crowd /= crowd.sum(axis=0)
    seen = (indicator(annotator, annotator.max() + 1) @ counts)[annotator]
    # An annotator's odds of being right are the crowd's for that class, times a factor of their own.
    total, hits = seen.sum(axis=1), np.bincount(annotator, counts[said])[annotator]
    usual = (seen @ np.diag(crowd) + 0.5) / (total + 1)
    right = (hits + SKILL_PRIOR * usual) / (total + SKILL_PRIOR)
    factor = right / (1 - right) * (1 - usual) / usual
    expected = crowd[label]
    expected[said] *= factor
    expected /= 1 + (factor[:, None] - 1) * np.diag(crowd)
    return np.vstack([(counts + CONFUSION_PRIOR * expected) / (seen + CONFUSION_PRIOR), crowd])


def _log_prior(proba: np.ndarray, log_shares: np.ndarray, power: float) -> np.ndarray:
    return log_shares + power * (np.log(proba + FLOOR) - log_shares)


def _best_power(proba: np.ndarray, log_shares: np.ndarray, evidence: np.ndarray) -> float:
    """That under which the votes are most probable."""
    some = slice(None, None, 1 + proba.size // 100_000)

    def loss(power: float) -> float:
        prior = _log_prior(proba[some], log_shares, power)
        return float(np.sum(logsumexp(prior, axis=1) - logsumexp(prior + evidence[some], axis=1)))

    return float(minimize_scalar(loss, bounds=(0, 1.5), options={"xatol": 0.02}).x)
