"""Standardised columns, on which one wild value has little effect."""

from typing import NamedTuple

import numpy as np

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
