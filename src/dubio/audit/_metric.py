"""The coordinates in which rows are compared. No label is used here, so none can leak."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ._kernels import squared_distances

MAX_COMPONENTS = 512
MAX_EXACT_RANK = 1500  # an eigendecomposition of this size takes about half a second
METRIC_COMPONENTS = 64  # more add noise to distances, and the linear members still see the rest
METRIC_NEIGHBOURS = 5
METRIC_SHRINKAGE = 0.1  # of the mean variance between neighbours
N_NEIGHBOURS = 40  # enough to see past a specimen's replicates
MAX_QUERIES, MAX_CANDIDATES = 1000, 10_000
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


def principal_axes(Z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(p, d) orthonormal directions of most variance, in falling order."""
    n, p = Z.shape
    if min(n, p) > MAX_EXACT_RANK:
        sample = Z[:: 1 + n // 4000].astype(np.float32)
        return randomized_svd(sample, MAX_COMPONENTS, n_iter=1, random_state=rng.integers(2**31))[2].T
    values, vectors = np.linalg.eigh(Z.T @ Z if p <= n else Z @ Z.T)
    rank = np.clip(np.sum(values > 1e-10 * values[-1]), 1, MAX_COMPONENTS)
    values, vectors = values[::-1][:rank], vectors[:, ::-1][:, :rank]
    return vectors if p <= n else Z.T @ vectors / np.sqrt(np.maximum(values, np.finfo(float).tiny))


class Neighbours(NamedTuple):
    rows: np.ndarray  # (q,) a sample of the rows
    nearest: np.ndarray  # (q, j) their nearest rows in other groups, nearest first
    squared: np.ndarray  # (q, j) squared distances; inf where the other groups run out


def find_neighbours(points: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> Neighbours:
    pool = rng.permutation(len(points))[:MAX_CANDIDATES]
    rows = pool[:MAX_QUERIES]
    squared = squared_distances(points[rows], points[pool])
    squared[groups[rows, None] == groups[pool]] = np.inf
    most = min(N_NEIGHBOURS, len(pool) - 1)
    nearest = np.argpartition(squared, most, axis=1)[:, :most]
    nearest = np.take_along_axis(nearest, np.take_along_axis(squared, nearest, 1).argsort(axis=1), 1)
    return Neighbours(rows, pool[nearest], np.take_along_axis(squared, nearest, 1))


def local_metric(points: np.ndarray, neighbours: Neighbours) -> np.ndarray:
    """A (d, d) map that whitens the steps between neighbours, and makes the mean squared distance 1.

    Neighbours are mostly of one class, so this is close to whitening within classes.
    """
    steps = points[neighbours.rows, None] - points[neighbours.nearest[:, :METRIC_NEIGHBOURS]]
    steps = steps.reshape(-1, points.shape[1])
    values, vectors = np.linalg.eigh(steps.T @ steps / len(steps))
    floor = METRIC_SHRINKAGE * values.mean() + 1e-6  # all steps are zero when every row has many copies
    whiten = vectors / np.sqrt(values + floor)
    return whiten / (np.sqrt(2 * (points @ whiten).var(axis=0).sum()) or 1)
