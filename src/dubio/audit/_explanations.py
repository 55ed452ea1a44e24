"""Rival accounts of the labels, from "all overlap" to "many errors", each with its probability."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax, xlogy

from ._blend import Blend, Scores
from ._flips import NO_FLIPS, Flips, uniform_flips
from ._likelihood import (
    MAX_PAIR_RATE,
    MAX_RANDOM,
    START_RANDOM,
    FlipFit,
    Problem,
    equal_blend,
    maximise,
    pose,
)
from ._pairs import find_pairs, log_count_prior, overlap_costs

# The prior of the random rate: exactly zero with this chance, otherwise Beta(1, RATE_DECAY).
P_NO_RANDOM = 0.1
RATE_DECAY = 4.0
MAX_SPACING = 0.08  # of the grid, in the square root of the random rate
NEGLIGIBLE = 5.0  # nats below the best, where the grid ends
APARTNESS = (0.5, 1.5)
FITTING_GAIN = 2.0  # nats that fitted weights win by chance from features that say nothing
OWN_SHARE = 0.6  # of the rows with a label, below which the rest begin to explain their class away
ANCHORED = (0.4, 0.6)  # mean p(class | x) over a class's true members, from lost among others to distinct
EXPLAINING_AWAY = 40.0  # nats, times the shortfall from OWN_SHARE


class Explanation(NamedTuple):
    probability: float
    blend: Blend
    flips: Flips
    unmixed: Flips  # the pairs to undo in the scores before blending
    variance: float  # of the share of wrong labels, from rates that the grid does not span


def explain(scores: Scores, y: np.ndarray) -> list[Explanation]:
    """Weigh the accounts of labels ``y`` against held-out scores. The first is the uninformed one."""
    problem = pose(scores, y)
    uniform, precision = maximise(problem, equal_blend(problem), uniform_flips(START_RANDOM))
    problem = problem._replace(softness_cost=problem.softness_cost * _apartness(uniform.proba, y))
    found = [_uninformed(problem), *_scan(problem, uniform, precision)]
    if paired := find_pairs(scores, problem, uniform):
        found += _scan(*paired)
    probabilities = softmax([log_evidence for log_evidence, _ in found])
    return [account._replace(probability=p) for p, (_, account) in zip(probabilities, found, strict=True)]


def _apartness(proba: np.ndarray, y: np.ndarray) -> float:
    """From 0 to 1: how plainly the rows fall into separate clumps that agree with their labels.

    It is Cohen's kappa times the squared ratio of the best class's mean lead to that lead's spread. The
    ratio is near 1.75 when the rows form one blur across the boundary, and grows as the boundary empties.
    """
    k, n = proba.shape
    best = proba.argmax(axis=0)
    sizes = np.bincount(best, minlength=k)
    chance = sizes @ np.bincount(y, minlength=k) / n**2
    kappa = (np.mean(best == y) - chance) / max(1 - chance, 1 / n)
    second, first = np.log(np.sort(proba, axis=0)[-2:])
    total, squares = (np.bincount(best, (first - second) ** power, k) for power in (1, 2))
    spread = np.where(sizes > 3, sizes * squares / (total**2 + 1e-12) - 1, 1).mean()
    return float(np.interp(kappa / max(spread, 0.01), APARTNESS, (0, 1)))


def uninformed(members: int, k: int) -> Explanation:
    """The features say nothing, so every label is as doubtful as the prior makes it."""
    mean = 1 / (1 + RATE_DECAY)
    variance = mean * (1 - mean) / (2 + RATE_DECAY) * (1 - 1 / k) ** 2
    return Explanation(1.0, Blend(np.zeros(members), np.zeros(k)), uniform_flips(mean), NO_FLIPS, variance)


def _uninformed(problem: Problem) -> tuple[float, Explanation]:
    members, k, n = problem.terms.shape
    counts = np.bincount(problem.y)
    return xlogy(counts, counts / n).sum() + FITTING_GAIN, uninformed(members, k)


def _scan(problem: Problem, mode: FlipFit, precision: np.ndarray) -> list[tuple[float, Explanation]]:
    """Refit along a grid of random rates, outwards from the mode, and at zero. Gives log evidences."""
    random = len(precision) - len(mode.flips.rates) - 1
    root, error = np.sqrt(mode.flips.random), np.sqrt(np.linalg.inv(precision)[random, random])
    finest = min(0.5 / np.sqrt(len(problem.y)), MAX_SPACING)  # the error of the root of a count
    spacing = np.clip(1.2 * (np.sqrt(root**2 + error) - root), finest, MAX_SPACING)
    root = max(root, spacing / 2)
    found: list[tuple[float, Explanation]] = []
    for grid in np.arange(root, np.sqrt(MAX_RANDOM) + 1e-9, spacing), np.arange(root - spacing, 0, -spacing):
        near = mode
        for point in grid:
            edges = np.clip([point - spacing / 2 if point > spacing else 0, point + spacing / 2], 0, 1) ** 2
            prior = (1 - P_NO_RANDOM) * -np.diff((1 - edges) ** RATE_DECAY)[0]
            near, log_evidence, account = _refit(problem, near, point**2)
            found.append((log_evidence + np.log(prior), account))
            if found[-1][0] < max(value for value, _ in found) - NEGLIGIBLE:
                break
    _, log_evidence, account = _refit(problem, near, 0.0)
    return [*found, (log_evidence + np.log(P_NO_RANDOM), account)]


def _explaining_away(fit: FlipFit, y: np.ndarray) -> float:
    """The prior's charge, in nats, for calling most labels of a class wrong that has no region of its own.

    "That class hardly exists, and its labels are slips" fits any class that the features fail to set apart.
    """
    k = len(fit.proba)
    right = fit.joint[y, np.arange(len(y))] / fit.joint.sum(axis=0)
    own = (np.bincount(y, right, k) + 2) / (np.bincount(y, minlength=k) + 2)  # a few rows prove little
    anchored = np.sum(fit.proba**2, axis=1) / (fit.proba.sum(axis=1) + 1e-300)
    return EXPLAINING_AWAY * np.max(np.maximum(OWN_SHARE - own, 0) * np.interp(anchored, ANCHORED, (1, 0)))


def _refit(problem: Problem, near: FlipFit, random: float) -> tuple[FlipFit, float, Explanation]:
    """The best fit at one random rate, with the pairs' rates integrated out by Laplace's method."""
    fit, precision = maximise(problem, near.blend, near.flips._replace(random=random), fix_random=True)
    m, variance = len(fit.flips.rates), 0.0
    log_evidence = fit.log_posterior + log_count_prior(m, len(fit.proba)) - _explaining_away(fit, problem.y)
    if m:
        free = np.delete(np.arange(len(precision)), -m - 1)
        covariance = np.linalg.inv(precision[np.ix_(free, free)])[-m:, -m:]
        log_evidence += 0.5 * np.linalg.slogdet(2 * np.pi * covariance / MAX_PAIR_RATE**2)[1]
        log_evidence -= overlap_costs(fit).sum()
        exposed = fit.proba[fit.flips.source].mean(axis=1)
        variance = exposed @ covariance @ exposed
    return fit, float(log_evidence), Explanation(np.nan, fit.blend, fit.flips, problem.unmixed, variance)
