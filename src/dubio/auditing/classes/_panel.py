"""How far the votes count beside the label and the features, and how good each annotator is.

Votes that can be held against others decide by the crowd's confusion matrices. A lone vote, by someone who
seldom shares a specimen, may be the very source of the label. It only adds to the noise model's belief.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import betaincinv, softmax

from ...stats._groups import indicator
from .._target import Cases
from ._belief import Belief
from ._votes import Ballots, Crowd, ballots, fit_crowd

LEAST_SHARED = 10  # specimens
SHARED = 0.6  # the correlation between the evidence of two votes on one specimen
FEWEST_COMPARED = 30  # specimens, below which agreement is not tested against chance


class Annotators(NamedTuple):
    """One entry for each annotator."""

    n_votes: np.ndarray
    accuracy: np.ndarray
    low: np.ndarray
    high: np.ndarray
    true_class: np.ndarray  # of the commonest confusion, or -1 where less than one is expected
    mistaken_for: np.ndarray


class Panel(NamedTuple):
    crowd: Crowd
    tested: np.ndarray  # (annotators,) whether they share enough specimens with others
    label_votes: bool  # whether the label is one more annotator, and not made from the votes
    copied: float  # the chance that a lone vote merely repeats the label
    accuracy: float  # of one that does not

    def update(self, belief: Belief, cases: Cases, features: np.ndarray) -> tuple[Belief, np.ndarray]:
        """And (k, m) the same probabilities were the votes independent. ``features`` is (k, m), held out."""
        (k, m), y = features.shape, cases.y.astype(np.intp)
        cast = ballots(cases.votes, k)
        by_crowd, lone = _split(cast, self.tested, m)
        proba = belief.proba * _lone_likelihood(lone, y, k, self.copied, self.accuracy)
        proba /= proba.sum(axis=0)
        wrong, overruled = (
            1 - proba[y, np.arange(m)],
            np.bincount(lone.item, lone.label != y[lone.item], m) > 0,
        )
        proved = np.where(overruled & (wrong > 0.5), wrong, np.minimum(belief.proved, wrong))
        belief = Belief(proba, proved, np.maximum(belief.possible, overruled), belief.disputed | overruled)
        if not by_crowd.any():
            return belief, proba
        cast = _with_label(cast, cases, len(self.tested)) if self.label_votes else cast
        log_odds, n_cast = (
            self.crowd.log_odds(cast, features.T).T,
            np.maximum(np.bincount(cast.item, cast.weight, m), 1),
        )
        # Annotators err on the same hard rows. At worst, all of a specimen's votes are worth only one.
        apart, together, as_one = (
            softmax(log_odds / (1 + alike * (n_cast - 1)), axis=0) for alike in (0, SHARED, 1)
        )
        wrong, at_worst = (1 - one[y, np.arange(m)] for one in (together, as_one))
        voted = together, wrong, (possible := np.maximum(wrong, at_worst)), possible > 0.5
        belief = Belief._make(np.where(by_crowd, *both) for both in zip(voted, belief, strict=True))
        return belief, np.where(by_crowd, apart, proba)


def fit_panel(belief: Belief, cases: Cases, features: np.ndarray, truth: np.ndarray) -> Panel | None:
    """None if the votes agree with the labels, or with each other, no better than by chance."""
    assert cases.votes is not None
    (k, m), y, n_annotators = features.shape, cases.y.astype(np.intp), cases.votes.shape[1] // len(features)
    cast = ballots(cases.votes, k)
    tally, n_cast = cast.tally(m, k), np.bincount(cast.item, cast.weight, m)
    compared = (n_cast > 0) & (cases.weight > 0)
    dissents = np.bincount(cast.annotator, (cast.label != y[cast.item]) & compared[cast.item], n_annotators)
    is_source = (dissents == 0) & (np.bincount(cast.annotator, minlength=n_annotators) > compared.sum() / 2)
    label_votes = not is_source.any() and bool(
        np.any((tally[np.arange(m), y] < tally.max(axis=1) - 1e-6)[compared])
    )
    if label_votes:
        at_chance = _at_chance(y[compared, None] == np.arange(k), tally[compared] / n_cast[compared, None])
    else:
        others = cast.take(n_cast[cast.item] > 1.5)
        others = others.take(np.unique(others.item, return_index=True)[1])
        said = (others.label[:, None] == np.arange(k)) * others.weight[:, None]
        at_chance = _at_chance(
            said > 0, (tally[others.item] - said) / (n_cast[others.item] - others.weight)[:, None]
        )
    if at_chance:
        return None
    tested = (
        np.bincount(cast.annotator, cast.weight * (n_cast[cast.item] > 1.5), n_annotators) >= LEAST_SHARED
    )
    lone = _split(cast, tested, m)[1]
    known = np.where(truth >= 0, np.arange(k)[:, None] == truth, belief.proba)

    def loss(values: np.ndarray) -> float:
        """As if one more vote had been right, and one wrong."""
        each = np.sum(known * _lone_likelihood(lone, y, k, *values), axis=0)
        return -float(np.log(each).sum() + np.log(values[1] * (1 - values[1])))

    copied, accuracy = (
        minimize(loss, [0.5, 0.8], bounds=[(0, 0.999), (1 / (k + 1), 0.999)]).x if len(lone.item) else (0, 1)
    )
    cast = _with_label(cast, cases, n_annotators) if label_votes else cast
    return Panel(
        fit_crowd(cast, n_annotators + 1, features.T, truth)[0], tested, label_votes, copied, accuracy
    )


def _split(cast: Ballots, tested: np.ndarray, m: int) -> tuple[np.ndarray, Ballots]:
    """Which specimens the crowd decides, and the votes on the others."""
    by_crowd = np.bincount(cast.item, cast.weight * (1 + tested[cast.annotator]), m) > 1.5
    return by_crowd, cast.take(~by_crowd[cast.item])


def _with_label(cast: Ballots, cases: Cases, annotator: int) -> Ballots:
    item = np.flatnonzero(cases.weight > 0)
    label = item, np.full(len(item), annotator), cases.y[item].astype(np.intp), np.ones(len(item))
    return Ballots._make(map(np.concatenate, zip(cast, label, strict=True)))


def _lone_likelihood(lone: Ballots, y: np.ndarray, k: int, copied: float, accuracy: float) -> np.ndarray:
    """(k, m) p(vote | true class, label), or 1 where there is none."""
    right = lone.label[:, None] == np.arange(k)
    chance = (1 - copied) * np.where(right, accuracy, (1 - accuracy) / max(k - 1, 1))
    chance += copied * (lone.label == y[lone.item])[:, None]
    return np.exp(indicator(lone.item, len(y)) @ (lone.weight[:, None] * np.log(chance))).T


def _at_chance(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether (m, k) shares of two sets of opinions agree within three standard errors of chance."""
    if len(one) < FEWEST_COMPARED:
        return False
    agreement = np.sum((one - one.mean(axis=0)) * (other - other.mean(axis=0)), axis=1)
    return bool(agreement.mean() < 3 * agreement.std() / np.sqrt(len(one)))


def rate_annotators(votes: sparse.csr_array, together: np.ndarray, apart: np.ndarray) -> Annotators:
    """From (m, k) probabilities of the true class. The interval allows for votes that are independent."""
    k = together.shape[1]
    n_votes, cast = votes.sum(axis=0).reshape(-1, k).sum(axis=1).astype(int), ballots(votes, k)
    (accuracy, *ends), (_, *other_ends) = (_accuracy(cast, one, len(n_votes)) for one in (together, apart))
    cells, cell = np.unique(
        np.append(cast.annotator * k + cast.label, k * np.arange(len(n_votes))), return_inverse=True
    )
    counts = indicator(cell[: len(cast.item)], len(cells)) @ (cast.weight[:, None] * together[cast.item])
    counts[np.arange(len(cells)), cells % k] = 0
    order = np.lexsort((-counts.max(axis=1), cells // k))
    worst = order[np.searchsorted(cells // k, np.arange(len(n_votes)))]
    some = counts[worst].max(axis=1) >= 1
    confusion = (np.where(some, codes, -1) for codes in (counts[worst].argmax(axis=1), cells[worst] % k))
    low, high = np.min([*ends, *other_ends], axis=0), np.max([*ends, *other_ends], axis=0)
    return Annotators(n_votes, accuracy, low, high, *confusion)


def _accuracy(
    cast: Ballots, belief: np.ndarray, n_annotators: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With Jeffreys' interval, widened by the variance that doubt about the truth adds."""
    right = belief[cast.item, cast.label]
    total, hits, doubt = (
        np.bincount(cast.annotator, cast.weight * one, n_annotators)
        for one in (1, right, right * (1 - right))
    )
    accuracy = (hits + 1e-9) / (total + 2e-9)
    variance = accuracy * (1 - accuracy) + 1e-9
    n = total * variance / (variance + doubt / (total + 1e-9))
    low, high = (betaincinv(n * accuracy + 0.5, n * (1 - accuracy) + 0.5, tail) for tail in (0.025, 0.975))
    return accuracy, np.minimum(low, accuracy), np.maximum(high, accuracy)
