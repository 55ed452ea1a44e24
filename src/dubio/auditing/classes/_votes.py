"""How far votes count beside the label and the features, and how good each annotator is.

Votes that can be held against others decide by the crowd's confusion matrices. A lone vote, by someone who
seldom shares a specimen, may be the very source of the label. It only adds to the noise model's belief.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax

from ...stats._groups import first_rows, indicator
from .._rate import jeffreys_limit
from .._target import Cases
from ._crowd import Ballots, Crowd, ballots, fit_crowd
from ._noise import Belief
from ._rechecks import checked_classes, knowing

LEAST_SHARED = 10  # specimens
CORRELATION = 0.6  # between the evidence of two votes on one specimen
FEWEST_COMPARED = 30  # specimens, below which agreement is not tested against chance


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


def majority(votes: Votes, n: int, k: int) -> np.ndarray:
    """(n,) each row's commonest vote, or -1. A tie goes to those who agree with the others most often."""

    def tally(weights: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((weights, (votes.row, votes.label)), shape=(n, k))

    who, n_cast = votes.annotator, np.bincount(votes.row, minlength=n)
    agreeing = tally(np.ones(len(who)))[votes.row, votes.label] - 1
    skill = (np.bincount(who, agreeing) + 1) / (np.bincount(who, n_cast[votes.row] - 1) + 2)
    return np.where(n_cast > 0, tally(1 + skill[who] / n_cast[votes.row]).argmax(axis=1), -1)


class Panel(NamedTuple):
    crowd: Crowd
    tested: np.ndarray  # (annotators,) whether they share enough specimens with others
    label_votes: bool  # whether the label is one more annotator, and not made from the votes
    copied: float  # the chance that a lone vote merely repeats the label
    accuracy: float  # of one that does not

    def update(self, belief: Belief, cases: Cases, features: np.ndarray) -> tuple[Belief, np.ndarray]:
        """And (k, m) the same probabilities were the votes independent. ``features`` is (k, m), held out."""
        (k, m), y = features.shape, belief.y
        cast = ballots(cases.votes, k)
        by_crowd, lone = _split(cast, self.tested, m)
        proba = belief.proba * _lone_likelihood(lone, y, k, self.copied, self.accuracy)
        proba /= proba.sum(axis=0)
        wrong = 1 - proba[y, np.arange(m)]
        overruled = lone.take(lone.label != y[lone.item]).n_cast(m) > 0
        proved = np.where(overruled & (wrong > 0.5), wrong, np.minimum(belief.proved, wrong))
        belief = Belief(y, proba, proved, np.maximum(belief.possible, overruled), belief.disputed | overruled)
        if not by_crowd.any():
            return belief, proba

        cast = _with_label(cast, cases, len(self.tested)) if self.label_votes else cast
        log_odds, n_cast = self.crowd.log_odds(cast, features.T).T, np.maximum(cast.n_cast(m), 1)
        # Annotators err on the same hard rows. At worst, all of a specimen's votes are worth only one.
        together = softmax(log_odds / (1 + CORRELATION * (n_cast - 1)), axis=0)
        apart, as_one = softmax(log_odds, axis=0), softmax(log_odds / n_cast, axis=0)
        wrong = 1 - together[y, np.arange(m)]
        possible = np.maximum(wrong, 1 - as_one[y, np.arange(m)])
        voted = Belief(y, together, wrong, possible, possible > 0.5)
        belief = Belief._make(np.where(by_crowd, *both) for both in zip(voted, belief, strict=True))
        return belief, np.where(by_crowd, apart, proba)


def fit_panel(belief: Belief, cases: Cases, features: np.ndarray) -> Panel | None:
    """None if the votes agree with the labels, or with each other, no better than by chance."""
    assert cases.votes is not None
    (k, m), y = features.shape, belief.y
    cast, n_annotators = ballots(cases.votes, k), cases.votes.shape[1] // k
    shared = cast.take(cast.n_cast(m)[cast.item] > 1.5)
    tested = np.bincount(shared.annotator, shared.weight, n_annotators) >= LEAST_SHARED
    lone, known = _split(cast, tested, m)[1], knowing(belief.proba, cases)
    if label_votes := _label_is_independent(cast.take(cases.weight[cast.item] > 0), y, k):
        cast = _with_label(cast, cases, n_annotators)
    if _at_chance(cast.take(cast.annotator == n_annotators) if label_votes else cast, cast, m, k):
        return None

    def loss(values: np.ndarray) -> float:
        """As if one more lone vote had been right, and one wrong."""
        copied, accuracy = values
        each = np.sum(known * _lone_likelihood(lone, y, k, copied, accuracy), axis=0)
        return -float(np.log(each).sum() + np.log(accuracy * (1 - accuracy)))

    copied, accuracy = minimize(loss, [0.5, 0.8], bounds=[(0, 0.999), (1 / (k + 1), 0.999)]).x
    crowd = fit_crowd(cast, features.T, checked_classes(cases))
    return Panel(crowd, tested, label_votes, copied, accuracy)


def _label_is_independent(cast: Ballots, y: np.ndarray, k: int) -> bool:
    """Whether the labels are neither the votes' majority, nor those of an annotator who saw most rows."""
    tally = cast.tally(len(y), k)
    never_dissents = np.bincount(cast.annotator, cast.label != y[cast.item]) == 0
    is_source = never_dissents & (np.bincount(cast.annotator) > np.count_nonzero(tally.any(axis=1)) / 2)
    return bool(not is_source.any() and np.any(tally[np.arange(len(y)), y] < tally.max(axis=1) - 1e-6))


def _with_label(cast: Ballots, cases: Cases, annotator: int) -> Ballots:
    item = np.flatnonzero(cases.weight > 0)
    label = Ballots(item, np.full(len(item), annotator), cases.y[item].astype(np.intp), np.ones(len(item)))
    return Ballots._make(map(np.concatenate, zip(label, cast, strict=True)))


def _at_chance(tried: Ballots, cast: Ballots, m: int, k: int) -> bool:
    """Whether those votes agree with their specimens' others within three standard errors of chance."""
    tried = tried.take(cast.n_cast(m)[tried.item] > 1.5)
    items, item, sizes = np.unique(tried.item, return_inverse=True, return_counts=True)
    if len(items) < FEWEST_COMPARED:
        return False
    said = tried.label[:, None] == np.arange(k)
    others = cast.tally(m, k)[tried.item] - said * tried.weight[:, None]
    others /= others.sum(axis=1, keepdims=True)
    agreement = np.bincount(item, np.vecdot(said - said.mean(axis=0), others - others.mean(axis=0))) / sizes
    return bool(agreement.mean() < 3 * agreement.std() / np.sqrt(len(items)))


def _split(cast: Ballots, tested: np.ndarray, m: int) -> tuple[np.ndarray, Ballots]:
    """Which specimens the crowd decides, and the votes on the others."""
    by_crowd = np.bincount(cast.item, cast.weight * (1 + tested[cast.annotator]), m) > 1.5
    return by_crowd, cast.take(~by_crowd[cast.item])


def _lone_likelihood(lone: Ballots, y: np.ndarray, k: int, copied: float, accuracy: float) -> np.ndarray:
    """(k, m) p(vote | true class, label), or 1 where there is none."""
    right = lone.label[:, None] == np.arange(k)
    chance = (1 - copied) * np.where(right, accuracy, (1 - accuracy) / max(k - 1, 1))
    chance += copied * (lone.label == y[lone.item])[:, None]
    return np.exp(indicator(lone.item, len(y)) @ (lone.weight[:, None] * np.log(chance))).T


class Annotators(NamedTuple):
    """One entry for each annotator."""

    n_votes: np.ndarray
    accuracy: np.ndarray
    low: np.ndarray
    high: np.ndarray
    true_class: np.ndarray  # of the commonest confusion, or -1 where less than one is expected
    mistaken_for: np.ndarray


def rate_annotators(cases: Cases, together: np.ndarray, apart: np.ndarray) -> Annotators:
    """From (k, m) probabilities of the true class. The interval allows for votes that are independent."""
    assert cases.votes is not None
    k, together = len(together), knowing(together, cases)
    n_votes, cast = cases.votes.sum(axis=0).reshape(-1, k).sum(axis=1).astype(int), ballots(cases.votes, k)
    limits = np.vstack([_accuracy(cast, proba, len(n_votes)) for proba in (together, knowing(apart, cases))])

    cells, cell = np.unique(cast.annotator * k + cast.label, return_inverse=True)
    counts = indicator(cell, len(cells)) @ (cast.weight * together[:, cast.item]).T
    counts[np.arange(len(cells)), cells % k] = 0
    order = np.argsort(-counts.max(axis=1), kind="stable")[: np.count_nonzero(counts.max(axis=1) >= 1)]
    worst, confusion = order[first_rows(cells[order] // k)], np.full((2, len(n_votes)), -1)
    confusion[:, cells[worst] // k] = counts[worst].argmax(axis=1), cells[worst] % k
    return Annotators(n_votes, limits[0], limits.min(axis=0), limits.max(axis=0), *confusion)


def _accuracy(cast: Ballots, proba: np.ndarray, n_annotators: int) -> np.ndarray:
    """(3, annotators) with Jeffreys' limits, widened by the variance that doubt about the truth adds."""
    right = proba[cast.label, cast.item]
    add = indicator(cast.annotator, n_annotators) * cast.weight
    total, hits, doubt = add.sum(axis=1), add @ right, add @ (right * (1 - right))
    accuracy = (hits + 1e-9) / (total + 2e-9)
    variance = accuracy * (1 - accuracy) + 1e-9
    n = total * variance / (variance + doubt / (total + 1e-9))
    return np.array([accuracy, jeffreys_limit(accuracy, n, 0.025), jeffreys_limit(accuracy, n, 0.975)])
