"""Rival accounts of the labels, from "all overlap" to "many errors", each with its probability."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from ...stats._groups import renumber
from ._blend import Blend, Scores, blend_terms
from ._flips import NO_FLIPS, Flips, uniform_flips
from ._likelihood import MAX_PAIR_RATE, MAX_RANDOM, FlipFit, Problem, best_fit, maximise, pose
from ._overlap import overlap_cost, tempering
from ._pairs import candidates, find_pairs, log_count_prior

# The prior of the random rate: exactly zero with this chance, otherwise Beta(1, RATE_DECAY).
P_NO_RANDOM = 0.2
RATE_DECAY = 4.0
LEAST_START = 0.05  # a climb that starts at a random rate of zero tends to stay there
MAX_SPACING = 0.08  # of the grid, in the square root of the random rate
RANDOM_BESIDE_PAIRS = 0.3  # of the worst case
EITHER_WAY = Flips(0.0, np.array([0, 1]), np.array([1, 0]), np.full(2, 0.1))
NEGLIGIBLE = 5.0  # nats below the best, where the grid ends


class Explanation(NamedTuple):
    probability: float
    blend: Blend
    flips: Flips
    unmixed: Flips  # the pairs to undo in the scores before blending
    variance: float = 0.0  # of the share of wrong labels, from rates that the grid does not span


class Explanations(NamedTuple):
    weighed: list[Explanation]  # by their evidence
    worst_cases: list[Explanation]  # no disagreement is overlap. The first has random flips alone.


def explain(scores: Scores, y: np.ndarray, groups: np.ndarray, variety: float) -> Explanations:
    """Weigh the accounts of labels ``y`` against held-out scores. Labels in one group may err together."""
    plain = pose(scores, y)
    first = best_fit(plain)
    k, disagrees = len(first.proba), first.proba.argmax(axis=0) != y

    power = tempering(disagrees, renumber(groups * k + y))
    cost = overlap_cost(first.proba, variety) / power
    problem = plain._replace(overlap_cost=cost, favoured=first.proba.argmax(axis=0), power=power)
    uniform, found = _scan(problem, first.blend, uniform_flips(max(first.flips.random, LEAST_START)))
    # The search gives overlap no reward, so that a weak pair is weighed with the rest and not lost.
    if paired := find_pairs(scores, problem._replace(overlap_cost=np.maximum(cost, 0)), uniform):
        problem = problem._replace(terms=blend_terms(scores, paired.flips), unmixed=paired.flips)
        found += _scan(problem, paired.blend, paired.flips)[1]
    probabilities = softmax([log_evidence for log_evidence, _ in found])
    weighed = [one._replace(probability=p) for p, (_, one) in zip(probabilities, found, strict=True)]
    return Explanations(weighed, _worst_cases(plain, first, disagrees.mean()))


def _worst_cases(plain: Problem, first: FlipFit, disagreement: float) -> list[Explanation]:
    """As many random flips as there are disagreements; and fewer, beside any pairs that are hinted at."""
    k = len(first.proba)
    rate = np.clip(disagreement * k / (k - 1), 0.5 / len(plain.y), MAX_RANDOM)
    even, _ = maximise(plain, first.blend, uniform_flips(rate), fix_random=True)
    pairs = EITHER_WAY if k == 2 else candidates(plain, first)
    if not len(pairs.rates):
        return [Explanation(1.0, even.blend, even.flips, NO_FLIPS)]
    uneven, _ = maximise(
        plain, even.blend, pairs._replace(random=RANDOM_BESIDE_PAIRS * rate), fix_random=True
    )
    share = expit(uneven.log_posterior - first.log_posterior - len(pairs.rates)) / 2  # by Akaike's weights
    return [Explanation(p, fit.blend, fit.flips, NO_FLIPS) for p, fit in ((1 - share, even), (share, uneven))]


def unexplained(members: int, k: int) -> Explanations:
    """Where no label can be held against another's: the members count alike, and no error is shown."""
    accounts = [Explanation(1.0, Blend(np.ones(members), np.zeros(k)), NO_FLIPS, NO_FLIPS)]
    return Explanations(accounts, accounts)


def consensus(explanations: Explanations) -> tuple[Blend, Flips]:
    """One blend for new rows: the mean of those that agree with the most probable about the pairs."""
    unmixed = max(explanations.weighed, key=lambda one: one.probability).unmixed
    alike = [one for one in explanations.weighed if one.unmixed is unmixed]
    weights = [one.probability for one in alike]
    fields = zip(*(one.blend for one in alike), strict=True)
    return Blend(*(np.average(field, axis=0, weights=weights) for field in fields)), unmixed


def _scan(problem: Problem, blend: Blend, flips: Flips) -> tuple[FlipFit, list[tuple[float, Explanation]]]:
    """The mode, and the log evidence of refits along a grid of random rates around it, and at zero."""
    mode, precision = maximise(problem, blend, flips)
    random = len(precision) - len(flips.rates) - 1
    root = np.sqrt(mode.flips.random)
    error = np.sqrt(np.linalg.inv(precision)[random, random] / problem.power)
    finest = min(0.5 / np.sqrt(problem.power * len(problem.y)), MAX_SPACING)  # the error of a count's root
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
    return mode, [*found, (log_evidence + np.log(P_NO_RANDOM), account)]


def _refit(problem: Problem, near: FlipFit, random: float) -> tuple[FlipFit, float, Explanation]:
    """The best fit at one random rate, with the pairs' rates integrated out by Laplace's method."""
    fit, precision = maximise(problem, near.blend, near.flips._replace(random=random), fix_random=True)
    m, variance = len(fit.flips.rates), 0.0
    log_evidence = problem.power * fit.log_posterior + log_count_prior(m, len(fit.proba))
    if m:
        free = np.delete(np.arange(len(precision)), -m - 1)
        covariance = np.linalg.inv(precision[np.ix_(free, free)])[-m:, -m:] / problem.power
        log_evidence += 0.5 * np.linalg.slogdet(2 * np.pi * covariance / MAX_PAIR_RATE**2)[1]
        exposed = fit.proba[fit.flips.source].mean(axis=1)
        variance = exposed @ covariance @ exposed
    return fit, float(log_evidence), Explanation(np.nan, fit.blend, fit.flips, problem.unmixed, variance)
