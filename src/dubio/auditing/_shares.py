"""Limits on the share of wrong labels, which do not rest on the rate that a noise model has fitted."""

import numpy as np
from scipy.special import betaincinv

LEVELS = np.array([0.1, 0.25, 0.5, 0.75])  # of the planted errors' scores, at which the two are compared
BOTTOM_RISK, TOP_RISK = 0.025, 0.01  # at each threshold; Markov's inequality leaves the bottom much slack


def proved_share(log_ratio: np.ndarray) -> float:
    """A lower limit, from each label's held-out log likelihood ratio of being wrong against being right.

    A right label's ratio has a mean of 1, so by Markov's inequality at most 1 / r of them reach r.
    """
    n, falling = len(log_ratio), np.sort(log_ratio[log_ratio > 0])[::-1]
    rank = np.arange(1, len(falling) + 1)
    return float(np.max(betaincinv(rank, n - rank + 1, BOTTOM_RISK) - np.exp(-falling), initial=0))


def possible_share(recorded: np.ndarray, planted: np.ndarray) -> float:
    """An upper limit, from how suspect the recorded labels look, and the same rows with errors planted.

    If a share ε is wrong, at least ε times as many recorded labels as planted errors pass any threshold.
    """
    thresholds = np.quantile(planted, LEVELS, method="lower")
    passed, power = (np.sum(part[:, None] >= thresholds, axis=0) for part in (recorded, planted))
    upper = upper_limit(passed / len(recorded), len(recorded), 1 - TOP_RISK)
    return float(min(1, np.min(upper * len(planted) / power)))


def upper_limit(share: np.ndarray | float, n: float, level: float) -> np.ndarray:
    """Jeffreys' limit for a share seen in ``n`` trials."""
    return betaincinv(n * share + 0.5, n * (1 - share) + 0.5, level)
