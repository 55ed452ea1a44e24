"""The statistics by which a table's held-out scores show each kind of error: slips, pairs and hard rows."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from ..._runtime import thread_map
from ...stats._groups import indicator, rank_within, renumber
from ._flips import OVERLAP, PAIRS, SLIPS, FlipFit, confusion, fit_flips, pairs_cost

FULL_EVIDENCE = 1000  # specimens; with more, the model's own faults would outweigh those of sampling
BOUNDARY = 0.35  # a row lies near it if its best class leads by under this share of the median lead
# What classes that overlap show, and the guess where few rows or coarse values can show nothing.
BLURRED_GAP, BLURRED_NEAR = (2 / (np.pi - 2)) ** 0.5, 0.2  # the gap is that of one normal cut in half
THREADED = 300_000  # terms, past which a fit spends its time outside Python


class ErrorOdds(NamedTuple):
    """The log odds that each of n labels is wrong under each of the three fits."""

    y: np.ndarray
    overlap: np.ndarray
    slip: np.ndarray
    pair: np.ndarray
    source: np.ndarray  # the likeliest true class, if the error is a pair's
    rivals: np.ndarray  # (k, n) p(true class), if it is any other
    disagrees: np.ndarray  # whether the row looks like another class


class Signs(NamedTuple):
    """Three fits to one table, and what they show. A (k, k) sign is of a true class and a label."""

    overlap: FlipFit
    slips: FlipFit
    pairs: FlipFit
    skill: float  # nats by which the fit with slips beats the classes' shares
    slip_gain: float  # nats that slips gain over overlap
    pair_gain: float  # and pairs over slips
    disagreement: float  # the share of rows that look like another class
    near: float  # the share that lie near a boundary
    sure: np.ndarray  # (k, k) how many of the surer half of the class's rows have the label
    asymmetry: np.ndarray  # (k, k) the log of their share, over that of the other way round
    gap: np.ndarray  # (k, k) as `separations` gives it
    size: np.ndarray  # (k,) the log of each label's share, over an even share
    recall: np.ndarray  # (k,) the share of each label's rows that look like it

    def odds(self, terms: np.ndarray, y: np.ndarray) -> ErrorOdds:
        own, slip, pairs = (y, np.arange(len(y))), self.slips.slip, self.pairs.pairs
        by_overlap = _log_odds_against(self.overlap.blend.proba(terms)[own])
        rivals = self.slips.blend.proba(terms)
        by_slip = _log_odds_against(rivals[own]) + np.log(slip / (1 + slip))
        disagrees = rivals.argmax(axis=0) != y
        paired, totals = self.pairs.blend.proba(terms), 1 + pairs.sum(axis=1)
        right = (paired[own] + 1e-9) / totals[y]
        paired *= (pairs[:, y] + 1e-9) / totals[:, None]
        paired[own] = rivals[own] = 0
        by_pair = np.log(paired.sum(axis=0) / right + 1e-300)
        rivals /= rivals.sum(axis=0)
        return ErrorOdds(y, by_overlap, by_slip, by_pair, paired.argmax(axis=0), rivals, disagrees)


def read_signs(
    terms: np.ndarray, y: np.ndarray, groups: np.ndarray, variety: float, n_jobs: int | None = 1
) -> Signs:
    """``variety`` is the share of rows that differ: coarse values make gaps of their own."""
    _, k, n = terms.shape
    n_jobs = n_jobs if terms.size > THREADED else 1
    slips, pairs = thread_map(partial(fit_flips, terms, y), (SLIPS, PAIRS), n_jobs)
    overlap = fit_flips(terms, y, OVERLAP, slips.blend)
    logits = np.log(slips.blend.proba(terms))
    second, best = np.argpartition(logits, k - 2, axis=0)[-2:]
    lead = logits[best, np.arange(n)] - logits[second, np.arange(n)]
    near = np.mean(np.exp(-((lead / (BOUNDARY * np.median(lead) + 1e-12)) ** 2))) + 0.5 / n
    worth = min(FULL_EVIDENCE / n, 1) / _design_effect(best != y, renumber(groups * k + y))  # of one row
    sure = _sure_confusions(pairs.blend.proba(terms), y) * min(worth * max(k / 10, 1), 1)
    log_shares = np.log((sure + 0.5) / (sure.sum(axis=1, keepdims=True) + 2))
    counts = np.bincount(y, minlength=k)
    return Signs(
        overlap,
        slips,
        pairs,
        skill=slips.log_likelihood - xlogy(counts, counts / n).sum(),
        slip_gain=max(worth * (slips.log_likelihood - overlap.log_likelihood), 0),
        pair_gain=max(worth * (pairs.log_likelihood - slips.log_likelihood) - pairs_cost(pairs.pairs), 0),
        disagreement=(np.sum(best != y) + 0.5) / n,
        near=BLURRED_NEAR + variety * (near - BLURRED_NEAR),
        sure=sure,
        asymmetry=log_shares - log_shares.T,
        gap=BLURRED_GAP + variety * (separations(logits, best) - BLURRED_GAP),
        size=np.clip(np.log((counts + 0.5) / n * k), -2, 2),
        recall=(np.bincount(y, best == y, k) + 0.5) / (counts + 1),
    )


def separations(logits: np.ndarray, best: np.ndarray) -> np.ndarray:
    """(k, k) how many standard deviations the rows that two classes win lie from their boundary."""
    k, n = logits.shape
    lead, add = (logits[best, np.arange(n)] - logits).T, indicator(best, k)
    sizes = np.bincount(best, minlength=k)[:, None]
    mean = add @ lead / np.maximum(sizes, 1)
    scatter, gap = add @ (lead - mean[best]) ** 2, (mean + mean.T) / 2
    variance = (scatter + scatter.T + 2 * (gap / BLURRED_GAP) ** 2) / np.maximum(sizes + sizes.T, 1)
    return np.where(sizes * sizes.T > 0, gap / np.sqrt(variance + 1e-12), BLURRED_GAP)


def _sure_confusions(proba: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(k, k) in which a row counts fully in the surest quarter of its class, and not in the least sure."""
    order = np.argsort(proba.max(axis=0), kind="stable")
    best = proba.argmax(axis=0)[order]
    rank = (rank_within(best) + 0.5) / np.bincount(best)[best]
    return confusion(best, y[order], len(proba), np.clip(2 * rank - 0.5, 0, 1))


def _log_odds_against(proba: np.ndarray) -> np.ndarray:
    return np.log((np.maximum(1 - proba, 0) + 1e-9) / (proba + 1e-9))


def _design_effect(values: np.ndarray, clusters: np.ndarray) -> float:
    """How many rows are worth one, where those of a cluster are alike."""
    residuals = values - values.mean()
    return max(float(np.sum(np.bincount(clusters, residuals) ** 2) / (residuals @ residuals + 1e-9)), 1)
