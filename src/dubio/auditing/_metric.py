"""The coordinates in which rows are compared. No label is used here, so none can leak."""

import numpy as np

from ..stats._neighbours import Neighbours, nearest_among
from ..stats._projection import principal_axes
from ..stats._scaling import Scaling as Scaling
from ..stats._scaling import fit_scaling as fit_scaling

MAX_COMPONENTS = 512
MAX_EXACT_RANK = 1500  # an eigendecomposition of this size takes about half a second
METRIC_COMPONENTS = 64  # more add noise to distances, and the linear members still see the rest
METRIC_NEIGHBOURS = 5
METRIC_SHRINKAGE = 0.1  # of the mean variance between neighbours
N_NEIGHBOURS = 40  # enough to see past a specimen's replicates
MAX_QUERIES, MAX_CANDIDATES = 1000, 10_000


def leading_axes(Z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(p, d) principal axes, from a sample of the rows if the exact ones would be slow."""
    if min(Z.shape) <= MAX_EXACT_RANK:
        return principal_axes(Z, MAX_COMPONENTS)[1]
    sample = Z[:: 1 + len(Z) // 4000].astype(np.float32)
    return principal_axes(sample, MAX_COMPONENTS, iterations=1, seed=int(rng.integers(2**31)))[1]


def sample_neighbours(
    points: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, Neighbours]:
    """A sample of the points, and the neighbours in other groups of its first `MAX_QUERIES`."""
    pool = rng.permutation(len(points))[:MAX_CANDIDATES]
    points, groups, k = points[pool], groups[pool], min(N_NEIGHBOURS, len(pool) - 1)
    return points, nearest_among(points[:MAX_QUERIES], points, k, groups[:MAX_QUERIES], groups)


def local_metric(points: np.ndarray, sample: np.ndarray, neighbours: Neighbours) -> np.ndarray:
    """A (d, d) map that whitens the steps between neighbours, and makes the mean squared distance 1.

    Neighbours are mostly of one class, so this is close to whitening within classes.
    """
    steps = sample[:MAX_QUERIES, None] - sample[neighbours.positions[:, :METRIC_NEIGHBOURS]]
    steps = steps.reshape(-1, points.shape[1])
    values, vectors = np.linalg.eigh(steps.T @ steps / len(steps))
    floor = METRIC_SHRINKAGE * values.mean() + 1e-6  # all steps are zero when every row has many copies
    whiten = vectors / np.sqrt(values + floor)
    return whiten / (np.sqrt(2 * (points @ whiten).var(axis=0).sum()) or 1)
