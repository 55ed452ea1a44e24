"""The most probable blend and flip rates, given held-out scores and the recorded labels."""

from typing import NamedTuple

import numpy as np

from ._blend import Blend, Scores, blend_proba, blend_terms
from ._flips import NO_FLIPS, Flips, uniform_flips

# A weight is measured in its member's typical lead of the best class over the second, so the sum of the
# weights, the sharpness, is about the log odds that the blend gives a typical row.
WEIGHT_SCALE = 4.0
START_SHARPNESS = 6.0
START_RANDOM = 0.2  # a start at zero tends to stay there
BIAS_SCALE = 0.75
MAX_BIASED_CLASSES = 100  # with more, a bias for each costs much and is poorly determined
MAX_RANDOM = 0.9  # at 1 the labels say nothing
MAX_PAIR_RATE = 0.48  # past a half, two classes would have swapped names
RATE_PRECISION = 12.0  # of a uniform prior on a rate; bounds its variance where the data is silent
TOLERANCE = 0.02  # nats
MAX_STEPS = 40


class Problem(NamedTuple):
    terms: np.ndarray  # (members, k, n)
    y: np.ndarray  # (n,)
    leads: np.ndarray  # (members,) the unit of each weight
    unmixed: Flips  # the pairs that were undone in the terms
    overlap_cost: np.ndarray | None = None  # (k, n) for each unit of a row's probability on each class
    favoured: np.ndarray | None = None  # (n,) the class that each row overlaps the others from
    power: float = 1.0  # to which the posterior is raised when explanations are weighed


class FlipFit(NamedTuple):
    blend: Blend
    flips: Flips
    proba: np.ndarray  # (k, n) p(true class | x)
    joint: np.ndarray  # (k, n) p(true class, recorded label | x)
    log_posterior: float


def typical_leads(terms: np.ndarray) -> np.ndarray:
    top = np.sort(terms[..., :: 1 + terms.shape[2] // 2000], axis=1)[:, -2:]
    return np.maximum(np.mean(top[:, 1] - top[:, 0], axis=1), 0.01)


def pose(scores: Scores, y: np.ndarray) -> Problem:
    terms = blend_terms(scores, NO_FLIPS)
    return Problem(terms, y, typical_leads(terms), NO_FLIPS)


def equal_blend(problem: Problem) -> Blend:
    members, k, _ = problem.terms.shape
    return Blend(START_SHARPNESS / members / problem.leads, np.zeros(k))


def evaluate(problem: Problem, blend: Blend, flips: Flips) -> FlipFit:
    proba = blend_proba(blend, problem.terms)
    joint = proba * flips.columns(problem.y, len(proba))
    sharpness = problem.leads * blend.weights
    overlap = 0.0 if (cost := _costs(problem, proba)) is None else np.vdot(cost, proba)
    size = np.sum((sharpness / WEIGHT_SCALE) ** 2) + np.sum((blend.bias / BIAS_SCALE) ** 2)
    return FlipFit(blend, flips, proba, joint, np.log(joint.sum(axis=0)).sum() - overlap - size / 2)


def _costs(problem: Problem, proba: np.ndarray) -> np.ndarray | None:
    """(k, n) for each unit of ``proba``. A reward is for the lesser of a class and the row's favoured one."""
    if problem.overlap_cost is None or problem.favoured is None:
        return None
    own = problem.favoured, np.arange(proba.shape[1])
    moved = np.where(proba > proba[own], np.minimum(problem.overlap_cost, 0), 0)
    cost = problem.overlap_cost - moved
    cost[own] += moved.sum(axis=0)
    return cost


def slopes(problem: Problem, fit: FlipFit) -> tuple[np.ndarray, np.ndarray]:
    """The log posterior's gradient and precision in the weights, biases, random rate and pair rates.

    The precision is the prior's plus the sum of the rows' squared gradients, so it is always positive.
    """
    members, k, _ = problem.terms.shape
    blend, flips = fit.blend, fit.flips
    biased = _n_biases(k)
    likelihood = fit.joint.sum(axis=0)
    pull = fit.joint / likelihood - fit.proba
    by_row = np.vstack(
        [
            np.einsum("mkn,kn->mn", problem.terms, pull),
            pull[:biased],
            (1 / (k * np.maximum(likelihood, 1e-12)) - 1) / (1 - flips.random),
            flips.moves(problem.y) * fit.proba[flips.source] / np.maximum(likelihood, 1e-12),
        ]
    )
    ridge = np.concatenate([(problem.leads / WEIGHT_SCALE) ** 2, np.full(biased, BIAS_SCALE**-2)])
    gradient, precision = by_row.sum(axis=1), by_row @ by_row.T
    gradient[: len(ridge)] -= ridge * np.concatenate([blend.weights, blend.bias[:biased]])
    precision += np.diag(np.concatenate([ridge, np.full(1 + len(flips.rates), RATE_PRECISION)]))
    if (cost := _costs(problem, fit.proba)) is not None:
        cost *= fit.proba
        cost, size = cost - fit.proba * cost.sum(axis=0), np.abs(cost).sum()
        rise = np.concatenate([problem.terms.reshape(members, -1) @ cost.ravel(), cost[:biased].sum(axis=1)])
        gradient[: len(rise)] -= rise
        precision[: len(rise), : len(rise)] += np.outer(rise, rise) / (size + 1e-300)
    return gradient, precision


def maximise(
    problem: Problem, blend: Blend, flips: Flips, *, fix_random: bool = False
) -> tuple[FlipFit, np.ndarray]:
    """Climb from a start by bounded Newton steps. Returns the fit and its precision, as in `slopes`."""
    members, k, _ = problem.terms.shape
    biased = _n_biases(k)
    random = members + biased
    values = np.concatenate([blend.weights, blend.bias[:biased], [flips.random], flips.rates])
    low, high = np.zeros(len(values)), np.full(len(values), np.inf)
    low[members:random] = -np.inf
    low[random], high[random] = (flips.random, flips.random) if fix_random else (0, MAX_RANDOM)

    def at(values: np.ndarray) -> FlipFit:
        bias = values[members:random] if biased else blend.bias
        moved = flips._replace(random=float(values[random]), rates=values[random + 1 :])
        return evaluate(problem, Blend(values[:members], bias), moved)

    fit = at(values)
    for _ in range(MAX_STEPS):
        gradient, precision = slopes(problem, fit)
        high[random + 1 :] = _pair_ceilings(fit.flips, k)
        step = _bounded_step(gradient, precision, low - values, high - values)
        promised = gradient @ step
        if promised < 2 * TOLERANCE:
            break
        for size in 0.4 ** np.arange(8):
            moved = np.clip(values + size * step, low, high)
            trial = at(moved)
            if trial.log_posterior > fit.log_posterior + 0.1 * size * promised:
                values, fit = moved, trial
                break
        else:
            break
    return fit, precision


def best_fit(problem: Problem) -> FlipFit:
    """From the usual start, with random flips alone."""
    return maximise(problem, equal_blend(problem), uniform_flips(START_RANDOM))[0]


def _n_biases(k: int) -> int:
    return k if k <= MAX_BIASED_CLASSES else 0


def _pair_ceilings(flips: Flips, k: int) -> np.ndarray:
    """Bounds for one step, under which each class keeps its own label more often than it takes any other."""
    largest = np.zeros(k)
    np.maximum.at(largest, flips.source, flips.rates)
    room = np.maximum(flips.kept(k) - largest - (1 - 2 * MAX_PAIR_RATE), 0)
    return flips.rates + (room / (1 + np.bincount(flips.source, minlength=k)))[flips.source]


def _bounded_step(
    gradient: np.ndarray, precision: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Newton's step, with each coordinate that would leave [low, high] held at the bound it reaches first."""
    step = np.zeros(len(gradient))
    free = ~(((low >= 0) & (gradient <= 0)) | ((high <= 0) & (gradient >= 0)) | (low >= high))
    scale = np.diag(precision) ** -0.5
    while True:
        change = np.zeros(len(step))
        scaled = (precision * np.outer(scale, scale))[np.ix_(free, free)] + 1e-10 * np.eye(free.sum())
        change[free] = scale[free] * np.linalg.solve(scaled, (scale * (gradient - precision @ step))[free])
        outside = np.flatnonzero(free & ((step + change < low) | (step + change > high)))
        if not len(outside):
            return step + change
        reach = (np.clip(step + change, low, high) - step)[outside] / change[outside]
        step = np.clip(step + reach.min() * change, low, high)
        free[outside[reach.argmin()]] = False
