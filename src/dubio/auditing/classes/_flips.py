"""The most probable blend and flip rates, given held-out scores and the recorded labels.

Class c is recorded as y with a probability proportional to [c = y] + slip + pairs[c, y]. With no pairs this
is eq. 2 of the outlier-network paper.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ._blend import Blend, blend_proba, typical_leads

# A weight is measured in its member's typical lead, so the sum of the weights, the sharpness, is about the
# log odds that the blend gives a typical row.
WEIGHT_SCALE, BIAS_SCALE = 4.0, 0.75
SLIP_DECAY = 4.0  # of the prior on k × slip
PAIR_COST, SMALL_PAIR = 0.7, 0.03  # a pair costs PAIR_COST × log(1 + odds / SMALL_PAIR) nats
MOST_ODDS = 0.9  # past 1, two classes would have swapped names
STEPS = (5.0, 3.0, 0.5)  # the optimiser's units for weights, biases and the roots of odds


class Kinds(NamedTuple):
    """Which errors a fit allows. The powers are of its prior, and keep it from settling on none."""

    slip_power: float  # 0 for no slips
    sharpness_power: float
    pairs: bool


OVERLAP, SLIPS, PAIRS = Kinds(0, 0, False), Kinds(2, 0, False), Kinds(0.5, 3, True)


class FlipFit(NamedTuple):
    blend: Blend
    slip: float
    pairs: np.ndarray  # (k, k)
    log_likelihood: float


def confusion(best: np.ndarray, y: np.ndarray, k: int, weights: np.ndarray | None = None) -> np.ndarray:
    """(k, k) the rows that look like one class and are labelled as another."""
    return np.bincount(best * k + y, weights, k * k).reshape(k, k)


def fit_flips(terms: np.ndarray, y: np.ndarray, kinds: Kinds, near: FlipFit | None = None) -> FlipFit:
    """From (m, k, n) held-out terms. The climb starts from the blend of ``near``."""
    (m, k, _), leads, order = terms.shape, typical_leads(terms), np.argsort(y, kind="stable")
    centred, y, sizes = terms.take(order, axis=2), y[order], np.bincount(y, minlength=k)
    centred -= centred.mean(axis=1, keepdims=True)
    centred /= leads[:, None, None]
    flat, starts = centred.reshape(m, -1), (np.cumsum(sizes) - sizes)[sizes > 0]
    counts = confusion(centred.sum(axis=0).argmax(axis=0), y, k)
    cells = np.nonzero((counts >= 2) & ~np.eye(k, dtype=bool) & kinds.pairs)
    seen = 0.7 * np.minimum(counts[cells] / np.maximum(np.diag(counts), 1)[cells[0]], 1)

    def unpack(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        weights, bias, roots = np.split(values * units, [m, m + k])
        pairs = np.zeros((k, k))
        pairs[cells] = roots[1:] ** 2
        return weights, bias, roots, pairs

    def likelihood(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias, roots, pairs = unpack(values)
        flips = np.eye(k) + roots[0] ** 2 / k + pairs
        flips /= (totals := flips.sum(axis=1, keepdims=True))
        proba = blend_proba(Blend(weights, bias), centred)
        each = np.einsum("kn,kn->n", proba, pull := flips.repeat(sizes, axis=1)) + 1e-12
        proba *= 1 / each
        by_flip = np.zeros((k, k))
        by_flip[:, sizes > 0] = np.add.reduceat(proba, starts, axis=1)
        by_flip = (by_flip - np.sum(by_flip * flips, axis=1, keepdims=True)) / totals
        pull -= each
        pull *= proba
        by_root = 2 * roots * np.append(by_flip.sum() / k, by_flip[cells])
        return np.log(each).sum(), np.concatenate([flat @ pull.ravel(), pull.sum(axis=1), by_root])

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        (value, slopes), (prior, pulls) = likelihood(values), _log_prior(kinds, *unpack(values)[:3])
        return -(value + prior), -(slopes + pulls) * units

    units = np.repeat(STEPS, [m, k, 1 + len(seen)])
    blend = (
        [np.full(m, 6 / m), np.zeros(k)] if near is None else [near.blend.weights * leads, near.blend.bias]
    )
    slips = (0.005, 3.0) if kinds.slip_power else (0.0, 0.0)  # a root of zero has no slope to leave by
    bounds = np.array(
        [(0, np.inf)] * m + [(-np.inf, np.inf)] * k + [slips] + [(0.01, MOST_ODDS**0.5)] * len(seen)
    )
    start = np.clip(np.concatenate([*blend, [0.3], np.sqrt(seen)]), *bounds.T) / units
    options = {"ftol": 1e-6, "maxiter": 150}
    best = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds / units[:, None], options=options
    ).x
    weights, bias, roots, pairs = unpack(best)
    return FlipFit(Blend(weights / leads, bias), roots[0] ** 2 / k, pairs, likelihood(best)[0])


def pairs_cost(odds: np.ndarray) -> float:
    return PAIR_COST * np.log1p(odds / SMALL_PAIR).sum()


def _log_prior(
    kinds: Kinds, weights: np.ndarray, bias: np.ndarray, roots: np.ndarray
) -> tuple[float, np.ndarray]:
    """With its gradient."""
    slips, pairs, sharpness = roots[0] ** 2 + 1e-9, roots[1:] ** 2, weights.sum() + 1e-3
    value = (
        kinds.sharpness_power * np.log(sharpness)
        - (weights @ weights / WEIGHT_SCALE**2 + bias @ bias / BIAS_SCALE**2) / 2
        + kinds.slip_power * np.log(slips)
        - SLIP_DECAY * np.log1p(slips)
        - pairs_cost(pairs)
    )
    by_odds = np.append(
        kinds.slip_power / slips - SLIP_DECAY / (1 + slips), -PAIR_COST / (SMALL_PAIR + pairs)
    )
    by_weight = kinds.sharpness_power / sharpness - weights / WEIGHT_SCALE**2
    return value, np.concatenate([by_weight, -bias / BIAS_SCALE**2, 2 * roots * by_odds])
