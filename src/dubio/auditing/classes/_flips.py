"""The most probable blend of the members and flip rates, given held-out scores and the recorded labels.

The true class has the probability softmax(weights · terms + bias). Class c is recorded as y with a
probability proportional to [c = y] + slip + pairs[c, y]. With no pairs this is eq. 2 of the outlier-network
paper. Terms are (members, k, n), and probabilities (k, n).
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

LOWEST_LOGIT = -200.0  # below the best class; keeps every likelihood positive
# A weight is measured in its member's `typical_leads`, so the sum of the weights, the sharpness, is about the
# log odds that the blend gives a typical row.
WEIGHT_SCALE, BIAS_SCALE = 4.0, 0.75
SLIP_DECAY = 4.0  # of the prior on k × slip
PAIR_COST, SMALL_PAIR = 0.7, 0.03  # a pair costs PAIR_COST × log(1 + odds / SMALL_PAIR) nats
# The optimiser moves the roots of k × slip and of the pairs' odds. Past 1, two classes would swap names.
SLIP_ROOTS, PAIR_ROOTS = (0.005, 3.0), (0.01, 0.9**0.5)
STEPS = (5.0, 3.0, 0.5)  # its units for weights, biases and those roots
STOP = {"ftol": 1e-6, "maxiter": 150}


class Blend(NamedTuple):
    weights: np.ndarray  # (members,) none negative
    bias: np.ndarray  # (k,)

    def proba(self, terms: np.ndarray) -> np.ndarray:
        """p(true class | x)"""
        values = (self.weights @ terms.reshape(len(terms), -1)).reshape(terms.shape[1:])
        values += self.bias[:, None]
        values -= values.max(axis=0)
        np.exp(np.maximum(values, LOWEST_LOGIT, out=values), out=values)
        values /= values.sum(axis=0)
        return values


class FlipPrior(NamedTuple):
    """Which errors a fit allows. The powers keep it from settling on none."""

    slip_power: float = 0  # 0 for no slips
    sharpness_power: float = 0
    pairs: bool = False

    def log_density(self, blend: Blend, roots: np.ndarray) -> tuple[float, np.ndarray]:
        """With its gradient."""
        slips, pairs, sharpness = roots[0] ** 2 + 1e-9, roots[1:] ** 2, blend.weights.sum() + 1e-3
        by_weight, by_bias = -blend.weights / WEIGHT_SCALE**2, -blend.bias / BIAS_SCALE**2
        value = (by_weight @ blend.weights + by_bias @ blend.bias) / 2 - pairs_cost(pairs)
        value += self.sharpness_power * np.log(sharpness)
        value += self.slip_power * np.log(slips) - SLIP_DECAY * np.log1p(slips)
        by_weight += self.sharpness_power / sharpness
        by_slips = self.slip_power / slips - SLIP_DECAY / (1 + slips)
        by_root = 2 * roots * np.append(by_slips, -PAIR_COST / (SMALL_PAIR + pairs))
        return value, np.concatenate([by_weight, by_bias, by_root])


OVERLAP, SLIPS, PAIRS = FlipPrior(), FlipPrior(2), FlipPrior(0.5, sharpness_power=3, pairs=True)


class FlipFit(NamedTuple):
    blend: Blend
    slip: float
    pairs: np.ndarray  # (k, k)
    log_likelihood: float


def fit_flips(
    terms: np.ndarray,
    y: np.ndarray,
    prior: FlipPrior,
    start: Blend | None = None,
    *,
    weights: np.ndarray | float = 1.0,
    known: np.ndarray | None = None,
) -> FlipFit:
    """``weights`` are the rows'. ``known`` is a (k, k) matrix of flips that takes the place of [c = y]."""
    (m, k, _), leads = terms.shape, typical_leads(terms)
    order, sizes = np.argsort(y, kind="stable"), np.bincount(y, minlength=k)  # sums by label are then quick
    terms, y, weights = terms.take(order, axis=2), y[order], np.broadcast_to(weights, len(y))[order]
    terms -= terms.mean(axis=1, keepdims=True)
    terms /= leads[:, None, None]
    known = np.eye(k) if known is None else known
    counts = confusion(terms.sum(axis=0).argmax(axis=0), y, k)
    cells = np.nonzero((counts >= 2) & ~np.eye(k, dtype=bool) & prior.pairs)  # the pairs worth trying
    seen = 0.7 * np.minimum(counts[cells] / np.maximum(np.diag(counts), 1)[cells[0]], 1)  # their first odds
    units = np.repeat(STEPS, [m, k, 1 + len(seen)])

    def unpack(values: np.ndarray) -> tuple[Blend, np.ndarray, np.ndarray]:
        of_members, bias, roots = np.split(values * units, [m, m + k])
        pairs = np.zeros((k, k))
        pairs[cells] = roots[1:] ** 2
        return Blend(of_members, bias), roots, pairs

    def log_likelihood(blend: Blend, roots: np.ndarray, pairs: np.ndarray) -> tuple[float, np.ndarray]:
        """With its gradient. Each ``by_x`` is the derivative by x."""
        odds = known + roots[0] ** 2 / k + pairs
        totals = odds.sum(axis=1, keepdims=True)
        flips, proba = odds / totals, blend.proba(terms)
        by_logit = flips.repeat(sizes, axis=1)
        each = np.einsum("kn,kn->n", proba, by_logit) + 1e-12
        proba *= weights / each
        by_logit -= each
        by_logit *= proba
        by_flip = np.zeros((k, k))
        by_flip[:, sizes > 0] = np.add.reduceat(proba, (np.cumsum(sizes) - sizes)[sizes > 0], axis=1)
        by_odds = (by_flip - np.sum(by_flip * flips, axis=1, keepdims=True)) / totals
        by_root = 2 * roots * np.append(by_odds.sum() / k, by_odds[cells])
        slopes = np.concatenate([terms.reshape(m, -1) @ by_logit.ravel(), by_logit.sum(axis=1), by_root])
        return weights @ np.log(each), slopes

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        blend, roots, pairs = unpack(values)
        likelihood, likelihood_slopes = log_likelihood(blend, roots, pairs)
        density, density_slopes = prior.log_density(blend, roots)
        return -(likelihood + density), -(likelihood_slopes + density_slopes) * units

    start = Blend(6 / m / leads, np.zeros(k)) if start is None else start
    slips = SLIP_ROOTS if prior.slip_power else (0, 0)  # a root of zero has no slope to leave by
    bounds = np.array([(0, np.inf)] * m + [(-np.inf, np.inf)] * k + [slips] + [PAIR_ROOTS] * len(seen))
    bounds = bounds / units[:, None]
    first = np.concatenate([start.weights * leads, start.bias, [0.3], np.sqrt(seen)]) / units
    best = minimize(loss, first.clip(*bounds.T), jac=True, method="L-BFGS-B", bounds=bounds, options=STOP).x
    blend, roots, pairs = unpack(best)
    value = log_likelihood(blend, roots, pairs)[0]
    return FlipFit(Blend(blend.weights / leads, blend.bias), roots[0] ** 2 / k, pairs, value)


def typical_leads(terms: np.ndarray) -> np.ndarray:
    """(members,) by how much each one's best class leads its second."""
    top = np.sort(terms[..., :: 1 + terms.shape[2] // 2000], axis=1)[:, -2:]
    return np.maximum(np.mean(top[:, -1] - top[:, 0], axis=1), 0.01)


def confusion(best: np.ndarray, y: np.ndarray, k: int, weights: np.ndarray | None = None) -> np.ndarray:
    """(k, k) the rows that look like one class and are labelled as another."""
    return np.bincount(best * k + y, weights, k * k).reshape(k, k)


def pairs_cost(odds: np.ndarray) -> float:
    return PAIR_COST * np.log1p(odds / SMALL_PAIR).sum()
