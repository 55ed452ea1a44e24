"""The interval for the share of wrong labels, and the verdict that follows from it."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtr

COMMON_ERROR = 0.75  # the standard deviation of an error in log odds that all rows share through the blend


class Totals(NamedTuple):
    """Sums over specimens, each weighted by its rows. Those of the parts of a table add up."""

    rows: float
    squares: float  # of the specimens' sizes
    disagreeing: float
    wrong: np.ndarray  # (accounts,) the expected number of wrong rows under each account
    variance: np.ndarray  # (accounts,) its variance, were the specimens independent
    doubt: np.ndarray  # (accounts,) its derivative by a shift of all log odds

    def plus(self, other: "Totals") -> "Totals":
        return Totals._make(np.add(*pair) for pair in zip(self, other, strict=True))  # type: ignore[call-overload]


def totals(wrong: np.ndarray, disagrees: np.ndarray, sizes: np.ndarray) -> Totals:
    """From the (accounts, m) probabilities that the labels of m specimens are wrong."""
    sizes, doubt = sizes.astype(np.float64), wrong * (1 - wrong)
    return Totals(
        sizes.sum(), sizes @ sizes, disagrees @ sizes, wrong @ sizes, doubt @ sizes**2, doubt @ sizes
    )


def disagreement_bound(sums: Totals) -> float:
    """Jeffreys' 95% upper limit for the share of rows that disagree, counted in specimens."""
    n, share = sums.rows**2 / sums.squares, sums.disagreeing / sums.rows
    return 1.0 if share >= 1 else float(betaincinv(n * share + 0.5, n * (1 - share) + 0.5, 0.95))


def rate_interval(sums: Totals, weights: np.ndarray, variances: np.ndarray) -> tuple[float, float]:
    """The bottom is what the accounts prove. The top also holds every label that the evidence disputes.

    A bottom of under half a specimen is none.
    """
    spreads = np.sqrt((sums.variance + (COMMON_ERROR * sums.doubt) ** 2) / sums.rows**2 + variances)
    low, high = central_interval(weights, sums.wrong / sums.rows, spreads)
    return low if low * sums.rows**2 >= sums.squares / 2 else 0.0, max(high, disagreement_bound(sums))


def central_interval(weights: np.ndarray, means: np.ndarray, spreads: np.ndarray) -> tuple[float, float]:
    """The central 95% of a mixture of normals, within 0 and 1."""
    grid = np.linspace(0, 1, 2001) ** 2
    below = ndtr((grid[:, None] - means) / np.maximum(spreads, 1e-9)) @ weights
    low, high = np.minimum(np.searchsorted(below, [0.025, 0.975]), len(grid) - 1)
    return float(grid[max(low - 1, 0)]), float(grid[high])
