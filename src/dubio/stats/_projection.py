"""Standardised columns, their principal axes, and linear maps onto a few directions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from sklearn.utils.extmath import randomized_svd

FENCE = 3.0  # how many times the range of the central 96% a value may lie outside that range
FARTHEST = 1e100  # standardised values are capped here, so that their squares stay finite
ROUNDING = 1e-10  # a variance this far below the largest is rounding error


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


@dataclass(frozen=True, eq=False)
class Projection:
    centre: np.ndarray  # (p,)
    scale: np.ndarray  # (p,) infinite for a column that plays no part
    axes: np.ndarray  # (p, d)

    def apply(self, X: np.ndarray) -> np.ndarray:
        return standardise(X, self.centre, self.scale) @ self.axes


def standardise(X: np.ndarray, centre: np.ndarray, scale: np.ndarray, cap: float = FARTHEST) -> np.ndarray:
    with np.errstate(over="ignore"):
        standard = (X - centre) / scale
    return np.clip(standard, -cap, cap, out=standard)


def principal_axes(
    centred: np.ndarray, most: int | None = None, *, iterations: int | None = None, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The (d,) sums of squares, falling, and the (p, d) unit directions along which the rows vary most.

    They are exact, by way of the smaller Gram matrix, unless ``iterations`` asks for a randomised SVD
    with so many power iterations. Flat directions are left out, but one direction always remains.
    """
    n, p = centred.shape
    if iterations is None:
        squares, axes = np.linalg.eigh(centred.T @ centred if p <= n else centred @ centred.T)
        squares, axes = squares[::-1][:most], axes[:, ::-1][:, :most]
    else:
        _, lengths, rows = randomized_svd(centred, most, n_iter=iterations, random_state=seed)
        squares, axes = lengths**2, rows.T
    rank = max(1, int(np.sum(squares > ROUNDING * squares[0])))
    squares, axes = np.maximum(squares[:rank], 0), axes[:, :rank]
    if iterations is None and p > n:
        axes = centred.T @ axes / np.sqrt(squares) if squares[0] else np.eye(p, 1)
    return squares, axes


def with_fixed_signs(axes: np.ndarray) -> np.ndarray:
    """Rounding decides an eigenvector's sign, and would otherwise send a seed down another path."""
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
