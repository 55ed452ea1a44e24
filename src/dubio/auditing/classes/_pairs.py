"""Which classes are mistaken for particular others, beyond what random flips explain."""

import numpy as np
from scipy.special import gammaln, xlogy

from ._blend import Scores, blend_proba, blend_terms
from ._flips import Flips
from ._likelihood import MAX_PAIR_RATE, FlipFit, Problem, equal_blend, maximise

MAX_PAIRS = 200
MIN_SURPRISE = 2.0  # nats; about two standard deviations above the count that random flips would give
MAX_ROUNDS = 6


def log_count_prior(m: np.ndarray | int, k: int) -> np.ndarray:
    """Log prior of one set of m pairs: none with chance 1/2, m with 1/((m + 1)(m + 2)), all sets alike."""
    possible = k * (k - 1)
    log_sets = gammaln(possible + 1) - gammaln(m + 1) - gammaln(possible - m + 1)
    return -np.log((m + 1) * (m + 2)) - log_sets


def candidates(problem: Problem, uniform: FlipFit) -> Flips:
    """The cells of the confusion matrix that stand out, at rates that take every confusion for a flip."""
    k = len(uniform.proba)
    best = blend_proba(uniform.blend._replace(bias=np.zeros(k)), problem.terms).argmax(axis=0)
    cells, counts = np.unique((best * k + problem.y)[best != problem.y], return_counts=True)
    source, target = np.divmod(cells, k)
    sizes = np.bincount(best, minlength=k)[source]
    shares = counts / sizes
    if k == 2:
        level = shares.min() if len(shares) == 2 else 0.0
    else:
        level = min(uniform.flips.random / k, shares.sum() / (k * (k - 1)))
    expected = level * sizes + 0.25
    surprise = np.where(counts > expected, xlogy(counts, counts / expected) - counts + expected, 0)
    chosen = np.argsort(-surprise, kind="stable")[: min(k, MAX_PAIRS, np.sum(surprise > MIN_SURPRISE))]
    flips = Flips(float(np.clip(level * k / 2, 0.01, 0.5)), source, target, shares - level).select(chosen)
    return flips._replace(rates=flips.rates * np.minimum(1, 0.4 / (1 - flips.kept(k))[flips.source]))


def pair_evidence(problem: Problem, fit: FlipFit, precision: np.ndarray) -> np.ndarray:
    """(m,) approximate log Bayes factor for keeping each pair.

    The likelihood lost by dropping it is exact with all else held. The ratio of conditional to marginal
    variance then allows for what the other parameters would win back.
    """
    flips, m = fit.flips, len(fit.flips.rates)
    part = flips.rates[:, None] * flips.moves(problem.y) * fit.proba[flips.source] / fit.joint.sum(axis=0)
    lost = -np.log(np.maximum(1 - part, 1e-4)).sum(axis=1)
    variance = np.diag(np.linalg.inv(precision))[-m:]
    occam = 0.5 * np.log(2 * np.pi * variance / MAX_PAIR_RATE**2)
    return problem.power * lost / (variance * np.diag(precision)[-m:]) + occam


def find_pairs(scores: Scores, problem: Problem, uniform: FlipFit) -> FlipFit | None:
    """The best fit with pairs; None if no pair is worth its prior."""
    k = len(uniform.proba)
    flips, blend = candidates(problem, uniform), equal_blend(problem)
    for done in range(MAX_ROUNDS):
        m = len(flips.rates)
        if not m:
            return None
        problem = problem._replace(terms=blend_terms(scores, flips), unmixed=flips)
        fit, precision = maximise(problem, blend, flips)
        evidence = pair_evidence(problem, fit, precision)
        order = np.argsort(-evidence, kind="stable")
        best = int(np.argmax(np.cumsum([0, *evidence[order]]) + log_count_prior(np.arange(m + 1), k)))
        if best == m and done:  # the second round is the first with the shares unmixed at fitted rates
            break
        # Pairs can hide each other's evidence, so the first rounds drop no more than half.
        flips, blend = fit.flips.select(order[: max(best, m // 2) if done < 2 else best]), fit.blend
    return fit
