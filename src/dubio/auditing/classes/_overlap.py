"""The prior that decides between noise and overlap, and how much the labels may outweigh it.

The labels alone fit a soft classifier with no flips almost as well as a sharp one with them. The rows'
scores say more: where two classes form clumps with a gap between them, they can hardly overlap.
"""

import numpy as np

from ...stats._groups import indicator

# Two classes' separation d' is the distance between their mean scores in pooled standard deviations.
# One normal clump cut in half has d' = 2.6, and a clump with long tails has less.
BLURRED = 1.32  # the d' of an exponential clump cut in half, and the guess before any row is seen
PRIOR_ROWS = 2
NEUTRAL = 1.75  # the d' at which overlap is neither favoured nor charged for
STRENGTH = 25.0  # nats for each unit of d'² past that, were every row to overlap
MOST_DISAGREEMENTS = 150  # past so many, the model's own errors would outweigh those of sampling


def separations(log_proba: np.ndarray, best: np.ndarray) -> np.ndarray:
    """(k, k) the d' of each pair's log odds, between the rows that the one and the other class wins."""
    k, n = log_proba.shape
    lead, add = (log_proba[best, np.arange(n)] - log_proba).T, indicator(best, k)
    sizes = np.bincount(best, minlength=k)[:, None]
    mean = add @ lead / sizes
    scatter, gap = add @ (lead - mean[best]) ** 2, (mean + mean.T) / 2
    rows = sizes + sizes.T - 2 + PRIOR_ROWS
    variance = (scatter + scatter.T + PRIOR_ROWS * (gap / BLURRED) ** 2) / rows
    return gap / np.sqrt(variance + 1e-12)


def overlap_cost(proba: np.ndarray, variety: float) -> np.ndarray:
    """(k, n) nats for each unit of probability that a row gives to each class, from a first fit's.

    ``variety`` is the share of rows that differ. Coarse values make gaps of their own, which show nothing.
    """
    winners, best = np.unique(proba.argmax(axis=0), return_inverse=True)
    apart = np.full(proba.shape, BLURRED)  # a class that wins no row has no region of its own
    apart[winners] += variety * (separations(np.log(proba[winners]), best)[:, best] - BLURRED)
    cost = STRENGTH * (np.maximum(apart, 1) ** 2 - NEUTRAL**2) / len(best)
    cost[winners[best], np.arange(len(best))] = 0
    return cost


def tempering(disagrees: np.ndarray, clusters: np.ndarray) -> float:
    """The power of the likelihood: less for many disagreements, and for those that come in clusters."""
    residuals = disagrees - disagrees.mean()
    design_effect = np.sum(np.bincount(clusters, residuals) ** 2) / (residuals @ residuals + 1e-9)
    return float(min(1, MOST_DISAGREEMENTS / max(disagrees.sum(), 1)) / max(design_effect, 1))
