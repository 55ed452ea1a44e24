"""What a few re-checked specimens say about all the others. docs/methods/rechecks.md has the model.

The odds that a label is wrong are the sum of two terms: the audit's own, rescaled, and those of errors
that pass for overlap, which are a logistic regression on the evidence against the label. The model is
conditional on that evidence, so it does not matter whether the evidence guided the choice of checks.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...stats._smc import resample, sample_posterior
from ._findings import Cases, Findings, Judged
from ._interval import central_interval

# The prior, in log odds. A pair is a mean and a standard deviation.
RESCALING = 1.0  # of the audit's own odds
INTERCEPT = (-1.2, 2.0)
LOG_SLOPE = (np.log(0.7), 0.4)
BEND = 0.3  # of each stretch of the evidence, away from the straight line
LOG_PAIR_SPREAD = (np.log(0.6), 0.9)  # of the offsets for pairs of classes
PAST_THE_BOUND = 0.05  # the factor for a rate above the top of the interval without checks

KNOTS = np.array([-6.0, -3.0, 0.0, 3.0])
FARTHEST = 9.0  # log odds; the evidence is not trusted to mean more
MAX_PAIRS = 40
N_SHARED = 4  # the parameters before the bends and the pairs
N_PARTICLES, N_DRAWS = 1500, 300
MOST_SAMPLED = 2000  # specimens from which a particle's rate is estimated
BLOCK = 2048


class Covariates(NamedTuple):
    """Of m specimens."""

    odds: np.ndarray  # that the label is wrong, by the audit's proven kinds of error
    doubt: np.ndarray
    pair: np.ndarray  # 0 for any but the commonest pairs of label and rival

    def take(self, positions: np.ndarray | slice) -> "Covariates":
        return Covariates(*(field[positions] for field in self))


class Rechecked(NamedTuple):
    """What the re-checks did."""

    n_used: int  # those that spoke for other specimens too
    of: Covariates
    draws: np.ndarray | None  # from the posterior, if any were used
    wrong: np.ndarray  # (m,) 1 or 0 for a re-checked specimen, otherwise -1


def with_rechecks(
    found: Findings, cases: Cases, truth: np.ndarray, rng: np.random.Generator
) -> tuple[Findings, Rechecked]:
    """Judge every specimen again, given that the class of some is known: ``truth``, or -1."""
    of, wrong = covariates(found.rows, cases.label), np.where(truth >= 0, truth != cases.label, np.int8(-1))
    telling = np.where(cases.weight > 0, wrong, -1)
    judged, (low, high), draws = found.rows, found.noise_rate_interval, None
    if np.any(telling == 0):
        draws = posterior(of, telling, cases.weight, high, rng)
        proba, (low, high) = predict(draws, of, wrong, cases.weight)
        if not np.any(telling == 1):  # checks that found nothing must not accuse through the prior alone
            low, proba = min(low, found.noise_rate_interval[0]), np.minimum(proba, judged.mislabel_proba)
        judged = judged._replace(mislabel_proba=proba)
    elif np.any(telling == 1):  # a list of corrections, chosen by their outcome, says nothing of the rest
        low, high = (
            max(low, cases.share(wrong == 1)),
            min(high + cases.share((wrong == 1) & ~judged.disputed), 1),
        )
    judged = judged.knowing(truth, cases.label)
    found = found._replace(rows=judged, noise_rate=cases.share(judged.mislabel_proba), interval=(low, high))
    return found, Rechecked(0 if draws is None else int(np.sum(telling >= 0)), of, draws, wrong)


def covariates(judged: Judged, label: np.ndarray) -> Covariates:
    cell = label * (judged.rival.max() + 1) + judged.rival
    weights = np.bincount(cell, judged.mislabel_proba)
    commonest = np.argsort(-weights, kind="stable")[: min(MAX_PAIRS, np.count_nonzero(weights))]
    pair = np.zeros(len(weights), np.int8)
    pair[commonest] = 1 + np.arange(len(commonest))
    proven = np.minimum(judged.proven, np.float32(1 - np.exp(-FARTHEST)))
    odds, doubt = proven / (1 - proven), np.clip(judged.doubt, -FARTHEST, FARTHEST)
    return Covariates(odds.astype(np.float32, copy=False), doubt.astype(np.float32, copy=False), pair[cell])


def error_odds(draws: np.ndarray, of: Covariates) -> np.ndarray:
    """(m, draws) the odds that each label is wrong, from standard normal parameters."""
    rescaling, intercept, slope, spread = draws[:, :N_SHARED].T
    bends, pairs = np.split(draws[:, N_SHARED:].T, [len(KNOTS)])
    level = INTERCEPT[0] + INTERCEPT[1] * intercept
    offsets = level + np.exp(LOG_PAIR_SPREAD[0] + LOG_PAIR_SPREAD[1] * spread) * np.vstack([0 * level, pairs])
    design = np.column_stack([of.doubt, np.exp(-0.5 * ((of.doubt[:, None] - KNOTS) / 2) ** 2)])
    coefficients = np.vstack([np.exp(LOG_SLOPE[0] + LOG_SLOPE[1] * slope), BEND * bends])
    odds = design.astype(np.float32) @ coefficients.astype(np.float32)
    odds += offsets.astype(np.float32)[of.pair]
    np.exp(np.clip(odds, -30, 30, out=odds), out=odds)
    odds += of.odds[:, None] * np.exp(RESCALING * rescaling).astype(np.float32)
    return odds


def error_proba(draws: np.ndarray, of: Covariates) -> np.ndarray:
    odds = error_odds(draws, of)
    return odds / (1 + odds)


def posterior(
    of: Covariates, wrong: np.ndarray, sizes: np.ndarray, bound: float, rng: np.random.Generator
) -> np.ndarray:
    """Draws of the parameters. ``wrong`` is 1 or 0 for a specimen that was re-checked, otherwise -1."""
    checked, d = of.take(wrong >= 0), N_SHARED + len(KNOTS) + int(of.pair.max())
    errors = wrong[wrong >= 0] == 1

    def log_likelihood(draws: np.ndarray) -> np.ndarray:
        odds = error_odds(draws, checked)
        return np.log(odds[errors]).sum(axis=0, dtype=float) - np.log1p(odds).sum(axis=0, dtype=float)

    if len(errors):
        particles = sample_posterior(log_likelihood, N_PARTICLES, d, rng)
    else:
        particles = rng.normal(size=(N_DRAWS, d))
    sample = rng.choice(len(sizes), min(MOST_SAMPLED, len(sizes)), replace=False)
    rates = sizes[sample] / sizes[sample].sum() @ error_proba(particles, of.take(sample))
    return particles[resample(softmax(np.log(PAST_THE_BOUND) * (rates > bound)), N_DRAWS, rng)]


def predict(
    draws: np.ndarray, of: Covariates, wrong: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, tuple[float, float]]:
    """Each label's probability of being wrong, and the central 95% of the share of rows that are."""
    share, proba = sizes / sizes.sum(), np.maximum(wrong, 0).astype(float)
    known, unchecked = share @ proba, np.flatnonzero(wrong < 0)
    means, variances = np.full(len(draws), known), np.zeros(len(draws))
    for block in np.split(unchecked, range(BLOCK, len(unchecked), BLOCK)):
        chances = error_proba(draws, of.take(block))
        proba[block] = chances.mean(axis=1)
        means += share[block] @ chances
        variances += share[block] ** 2 @ (chances * (1 - chances))
    low, high = central_interval(np.full(len(draws), 1 / len(draws)), means, np.sqrt(variances))
    most = known + share[unchecked].sum()
    low = known if low < known + 0.5 * share @ share else low  # under half a specimen is none
    return proba, (float(min(low, most)), float(np.clip(high, known, most)))
