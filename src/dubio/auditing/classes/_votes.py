"""Several annotators' labels, combined with held-out probabilities. docs/methods/votes.md has the model.

Each annotator has a confusion matrix, as in Dawid and Skene (1979), shrunk towards the crowd's. A vote is
weighed by a matrix that was estimated without its own item. Only the cells that hold a vote are stored.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import betaincinv, logsumexp, softmax

from ...stats._groups import indicator, renumber
from ._findings import Cases, Findings, Judged
from ._interval import rate_interval, totals

CONFUSION_PRIOR = 6.0  # votes on each class, by which an annotator's matrix leans on the expected one
SKILL_PRIOR = 10.0  # votes by which an annotator's accuracy leans on the crowd's
LEAST_SHARED = 10  # specimens
ROUNDS = 8
SHARED = 0.6  # the correlation between the evidence of two votes on one item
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


class Annotators(NamedTuple):
    """One entry for each annotator."""

    n_votes: np.ndarray
    accuracy: np.ndarray
    low: np.ndarray
    high: np.ndarray
    true_class: np.ndarray  # of the commonest confusion, or -1 where less than one is expected
    mistaken_for: np.ndarray


class Ballots(NamedTuple):
    """Votes on specimens. What one annotator says of a specimen's rows has the weight of one vote."""

    item: np.ndarray
    annotator: np.ndarray
    label: np.ndarray
    weight: np.ndarray
    n_votes: np.ndarray  # (annotators,) as cast

    def likeliest(self, fallback: np.ndarray, k: int) -> np.ndarray:
        """Each specimen's class by the votes alone, or its ``fallback`` if it has none."""
        m = len(fallback)
        log_odds = weigh_votes(self, np.ones((m, k)) / k, np.full(m, -1))
        return np.where(np.bincount(self.item, minlength=m) > 0, log_odds.argmax(axis=1), fallback)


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
    (annotator, label), n_annotators = np.divmod(counts.col.astype(np.intp), k), votes.shape[1] // k
    cell = renumber(counts.row.astype(np.intp) * n_annotators + annotator)
    weight = counts.data / np.bincount(cell, counts.data)[cell]
    return Ballots(counts.row, annotator, label, weight, np.bincount(annotator, counts.data).astype(int))


def weigh_votes(cast: Ballots, proba: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(m, k) each class's log odds, given the votes and the held-out ``proba``.

    ``truth`` is a specimen's re-checked class or -1. It teaches about the annotators, and does not enter
    that specimen's own odds.
    """
    (m, k), (item, who, said, weight, n_votes) = proba.shape, cast
    each, known = np.arange(len(item)), np.flatnonzero(truth >= 0)
    cells, cell = np.unique(who * k + said, return_inverse=True)
    by_item, by_cell = (
        indicator(codes, n).multiply(weight).tocsr() for codes, n in ((item, m), (cell, len(cells)))
    )
    of_annotator, of_label = indicator(cells // k, len(n_votes)), indicator(cells % k, k)
    features, trust = np.log(proba + FLOOR), 0.0
    belief = by_item @ indicator(said, k).T.toarray() + 1e-3 / k
    for done in range(ROUNDS):
        belief[known] = truth[known, None] == np.arange(k)
        belief /= belief.sum(axis=1, keepdims=True)
        own = belief[item]
        counts = by_cell @ own  # (cells, k) how often the annotator said that label, of each true class
        seen, crowd = of_annotator @ counts, of_label @ counts + (np.eye(k) + 1 / k) / 2
        crowd /= crowd.sum(axis=0)
        own *= weight[:, None]
        # An annotator's odds of being right are the crowd's for that class, times a factor of their own.
        hits, expected, total = np.bincount(who, own[each, said]), seen @ np.diag(crowd), seen.sum(axis=1)
        usual = (expected + 0.5) / (total + 1)
        right = (hits[who] - own[each, said] + SKILL_PRIOR * usual[who]) / (total[who] - weight + SKILL_PRIOR)
        factor = (right / (1 - right) * ((1 - usual) / usual)[who])[:, None]
        prior = crowd[said]
        prior[each, said] *= factor[:, 0]
        prior /= 1 + (factor - 1) * np.diag(crowd)
        chance = (np.maximum(counts[cell] - own, 0) + CONFUSION_PRIOR * prior) / (
            seen[who] - own + CONFUSION_PRIOR
        )
        evidence = by_item @ np.log(chance)
        shares = np.log(belief.mean(axis=0) + 1 / m)
        if done % 3 == 0 and np.ptp(features):
            trust = _trust(features - shares, shares, evidence)
        log_odds = shares + trust * (features - shares) + evidence
        belief = softmax(log_odds, axis=1)
    return log_odds


def _trust(tilt: np.ndarray, shares: np.ndarray, evidence: np.ndarray) -> float:
    """The power of the held-out probabilities under which the votes are most probable."""
    some = slice(None, None, 1 + tilt.size // 100_000)

    def loss(power: float) -> float:
        before = shares + power * tilt[some]
        return float(np.sum(logsumexp(before, axis=1) - logsumexp(before + evidence[some], axis=1)))

    return float(minimize_scalar(loss, bounds=(0, 1.5), options={"xatol": 0.02}).x)


def with_votes(
    found: Findings, cases: Cases, cast: Ballots, proba: np.ndarray, truth: np.ndarray
) -> tuple[Findings, Annotators]:
    """Judge again the specimens that have votes. ``proba`` is (k, m), held out."""
    independent, n_cast = weigh_votes(cast, proba.T, truth), np.bincount(cast.item, cast.weight, len(truth))
    voted, n_cast = n_cast > 0, np.maximum(n_cast, 1)[:, None]
    log_odds = independent / (1 + SHARED * (n_cast - 1))
    belief, own = softmax(log_odds, axis=1), (np.arange(len(truth)), cases.label)
    others = log_odds.copy()
    others[own] = -1e9
    wrong, rival = 1 - belief[own], others.argmax(axis=1)
    by_votes = Judged(
        mislabel_proba=wrong,
        proven=wrong,
        doubt=logsumexp(others, axis=1) - log_odds[own],
        rival=rival,
        rival_share=softmax(others, axis=1).max(axis=1),
        predicted=found.rows.predicted,
        outvoted=belief.argmax(axis=1) != cases.label,
    )
    judged = Judged(*(np.where(voted, *pair) for pair in zip(by_votes, found.rows, strict=True)))
    # Votes that err together are worth no more than one of them. The top of the interval allows for that.
    lone = 1 - softmax(independent / n_cast, axis=1)[own]
    # An annotator who seldom shares a specimen cannot be judged by the others, and so vouches for nothing.
    shared = np.bincount(cast.annotator, cast.weight * (n_cast[cast.item, 0] > 1.5))
    tested = (
        np.bincount(cast.item, shared[cast.annotator] >= LEAST_SHARED, len(truth)) + (n_cast[:, 0] > 1.5) > 0
    )
    by_features = found.rows.disputed | (found.interval[1] == 1)
    sums = totals(judged.proven[None], np.where(tested, np.maximum(lone, wrong), by_features), cases.weight)
    interval = rate_interval(sums, np.ones(1), np.zeros(1))
    found = found._replace(rows=judged, noise_rate=cases.share(judged.mislabel_proba), interval=interval)
    known, beliefs = truth >= 0, (belief, softmax(independent, axis=1))
    for one in beliefs:
        one[known] = truth[known, None] == np.arange(one.shape[1])
    # How far these annotators err together is not known, so their intervals hold either way.
    together, apart = (rate_annotators(cast, one) for one in beliefs)
    low, high = np.minimum(together.low, apart.low), np.maximum(together.high, apart.high)
    return found, together._replace(accuracy=(2 * together.accuracy + apart.accuracy) / 3, low=low, high=high)


def rate_annotators(cast: Ballots, belief: np.ndarray) -> Annotators:
    """From (m, k) probabilities of each specimen's true class."""
    (item, who, said, weight, n_votes), k = cast, belief.shape[1]
    right = belief[item, said]
    hits, total = np.bincount(who, weight * right), np.bincount(who, weight)
    accuracy = hits / total
    # The interval is Jeffreys', on as many votes as would give the variance that doubt about the truth adds.
    variance = accuracy * (1 - accuracy)
    n = total * (variance + 1e-9) / (variance + np.bincount(who, weight * right * (1 - right)) / total + 1e-9)
    low, high = (betaincinv(n * accuracy + 0.5, n * (1 - accuracy) + 0.5, tail) for tail in (0.025, 0.975))
    cells, cell = np.unique(who * k + said, return_inverse=True)
    counts = indicator(cell, len(cells)) @ (weight[:, None] * belief[item])
    counts[np.arange(len(cells)), cells % k] = 0
    order = np.lexsort((-counts.max(axis=1), cells // k))
    worst = order[np.searchsorted(cells // k, np.arange(len(n_votes)))]
    some = counts[worst].max(axis=1) >= 1
    confusion = (np.where(some, codes, -1) for codes in (counts[worst].argmax(axis=1), cells[worst] % k))
    return Annotators(n_votes, accuracy, np.minimum(low, accuracy), np.maximum(high, accuracy), *confusion)
