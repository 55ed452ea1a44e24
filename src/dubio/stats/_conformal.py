"""Conformal p-values from held-out scores, and the Benjamini-Hochberg procedure in bounded memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp

TIE = 1e-6  # scores that differ by less than this share are equal but for rounding
MOST_BORROWED = 400  # quantiles that stand for the other populations' scores
TAIL_SHARE = 0.25  # of the held-out scores, to which the tail is fitted
MOST_EXCESSES = 2000  # more would not move the tail's posterior
SHAPES, MEAN_SHAPE = np.linspace(0.001, 1, 41), 0.1  # the prior is exponential; 0 is an exponential tail
SCALES, MEDIAN_SCALE = np.geomspace(0.002, 20, 121), 0.2  # the prior is log-normal, with unit variance
EXCESSES = np.append(0, np.geomspace(1e-3, 1e9, 200))  # in mean scores: where the tail is tabulated
LEVELS = np.geomspace(1e-12, 1, 5000)  # shares of alpha, 0.6% apart, to which p-values are rounded up


class Calibration(NamedTuple):
    """Held-out scores of one population, high for an unusual row. Each specimen has a weight of 1 in all."""

    scores: np.ndarray  # (n,) ascending
    weights: np.ndarray  # (n,)

    @property
    def n_specimens(self) -> int:
        return round(self.weights.sum())

    def quantile(self, share: float) -> float:
        """The first score with at least that share of the weight up to it."""
        return float(self.scores[np.searchsorted(np.cumsum(self.weights), share * self.weights.sum() - TIE)])

    def excess(self, scores: np.ndarray) -> np.ndarray:
        """How far into the tail the scores lie, in units of the mean score."""
        mean = self.scores @ self.weights / max(self.weights.sum(), 1)
        return (scores - self.quantile(1 - TAIL_SHARE)) / (mean or 1)


def calibrate(scores: np.ndarray, specimens: np.ndarray) -> Calibration:
    _, specimen, size = np.unique(specimens, return_inverse=True, return_counts=True)
    order = np.argsort(scores, kind="stable")
    return Calibration(scores[order], 1 / size[specimen[order]])


def top_up(calibrations: Sequence[Calibration], enough: int) -> list[Calibration]:
    """Bring each population up to ``enough`` specimens with the others' scores, as far as they go.

    Scores are lent as multiples of their own median. They are spread a little wider for a small
    borrower, whose median has π / 2g times the variance of a score.
    """
    medians = np.array([one.quantile(0.5) for one in calibrations])
    owner = np.repeat(np.arange(len(medians)), [len(one.scores) for one in calibrations])
    scores, weights = map(np.concatenate, zip(*calibrations, strict=True))
    order = np.flatnonzero(medians[owner] > TIE)
    ratios = scores[order] / medians[owner[order]]
    order, ratios = order[np.argsort(ratios)], np.sort(ratios)

    def topped_up(k: int, own: Calibration) -> Calibration:
        if own.n_specimens >= enough or medians[k] <= TIE or (owner[order] == k).all():
            return own
        reached = np.cumsum(weights[order] * (owner[order] != k))
        m = min(np.sum(owner[order] != k), MOST_BORROWED)
        lent = ratios[np.searchsorted(reached, (np.arange(m) + 0.5) / m * reached[-1])]
        joined = np.append(own.scores, medians[k] * lent ** np.sqrt(1 + np.pi / 2 / own.n_specimens))
        shares = np.append(own.weights, np.full(m, min(enough - own.n_specimens, reached[-1]) / m))
        return Calibration(np.sort(joined), shares[np.argsort(joined)])

    return [topped_up(k, own) for k, own in enumerate(calibrations)]


def fit_tail(calibrations: Sequence[Calibration]) -> np.ndarray:
    """Log survival at `EXCESSES`: the posterior predictive of one generalised Pareto tail for them all."""
    excess = np.concatenate([one.excess(one.scores) for one in calibrations])
    weights = np.concatenate([one.weights for one in calibrations])
    used = np.flatnonzero(excess > TIE)
    used = used[:: len(used) // MOST_EXCESSES + 1]
    log_posterior = np.array(
        [
            -(1 + 1 / shape) * np.log1p(np.outer(shape / SCALES, excess[used])) @ weights[used]
            for shape in SHAPES
        ]
    )
    log_posterior -= weights[used].sum() * np.log(SCALES)
    log_posterior -= SHAPES[:, None] / MEAN_SHAPE + np.log(SCALES / MEDIAN_SCALE) ** 2 / 2
    log_posterior = log_softmax(log_posterior)
    shape, scale = np.nonzero(log_posterior > np.log(LEVELS[0]))
    log_survival = -np.log1p(np.outer(EXCESSES, SHAPES[shape] / SCALES[scale])) / SHAPES[shape]
    return logsumexp(log_survival + log_posterior[shape, scale], axis=1)


def conformal_p(calibration: Calibration, tail: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The chance that a row of a new specimen scores at least so high.

    With g specimens, it is (1 + the weight of the held-out scores that are as high) / (g + 1), after Lee,
    Barber and Willett. Past the score that only one specimen's weight reaches, that 1 shrinks as the
    fitted ``tail`` does.
    """
    held_out, weights = calibration
    above = np.append(np.cumsum(weights[::-1])[::-1], 0)
    last = max(int(np.sum(above > 1 - TIE)) - 1, 0)
    rank = np.searchsorted(held_out, scores * (1 - TIE) - TIE)
    itself, beyond = np.ones(len(scores)), rank > last
    log_survival = np.interp(calibration.excess(np.append(held_out[last], scores[beyond])), EXCESSES, tail)
    itself[beyond] = np.exp(log_survival[1:] - log_survival[0])
    return (itself + above[rank]) / (1 + above[0])


def count_levels(p: np.ndarray, alpha: float) -> np.ndarray:
    """How many p-values round up to each of ``alpha * LEVELS``, and lastly how many exceed alpha.

    The counts of the parts of a batch add up.
    """
    return np.bincount(np.searchsorted(alpha * LEVELS, p), minlength=len(LEVELS) + 1)


def benjamini_hochberg(counts: np.ndarray, alpha: float) -> tuple[float, int]:
    """From `count_levels`: the p-value up to which to reject, and how many that rejects."""
    reached = np.cumsum(counts[:-1])
    last = np.flatnonzero(np.maximum(reached, 1) >= LEVELS * counts.sum())[-1]
    return float(alpha * LEVELS[last]), int(reached[last])
