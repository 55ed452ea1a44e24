"""Standardised columns, on which one wild value has little effect."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

FENCE = 3.0  # how many times the range of the central 96% a value may lie outside that range


class Scaling(NamedTuple):
    """Per column: clip to [low, high], subtract the centre, multiply by the factor."""

    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    factor: np.ndarray  # 0 for a constant column

    def apply(self, X: np.ndarray) -> np.ndarray:
        Z = np.clip(X, self.low, self.high, dtype=np.float64)
        Z -= self.centre
        Z *= self.factor
        return Z


def fit_scaling(X: np.ndarray) -> Scaling:
    """Standardise, after clipping values so wild that one of them would flatten its column."""
    least, most = X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
    lower, upper = np.quantile(X[:: 1 + len(X) // 4000], [0.02, 0.98], axis=0, method="nearest")
    margin = FENCE * np.where(upper > lower, upper - lower, most - least)
    low, high = lower - margin, upper + margin
    varies = most - least > 16 * np.finfo(X.dtype).eps * np.maximum(most, -least)
    width = np.where(varies, high - low, 1)
    unit = Scaling(low, high, low, 1 / width).apply(X)  # whose squares cannot overflow
    spread = np.where(varies, unit.std(axis=0), np.inf) * width
    return Scaling(low, high, low + unit.mean(axis=0) * width, 1 / spread)


def robust_scale(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and a positive spread that changes with its units."""
    columns = np.ascontiguousarray(X.T)
    centre = np.median(columns, axis=1)
    deviations = np.abs(columns - centre[:, None])
    scale = np.median(deviations, axis=1) / ndtri(0.75)
    rounding = 1e-13 * np.abs(centre)
    for column in np.flatnonzero(scale <= rounding):  # most of its values are tied
        others = deviations[column][deviations[column] > rounding[column]]
        if len(others):
            scale[column] = np.median(others) * np.sqrt(len(others) / len(X))
        else:
            scale[column] = abs(centre[column]) or 1.0
    return centre, scale
