"""Training rows and a sample of the batch, side by side in a space chosen with both in view."""

from typing import NamedTuple

import numpy as np

from ..stats._groups import first_copies, rank_within, replicate_weights
from ..stats._mixture import Rows, squared_distances
from ..stats._neighbours import Neighbours, nearest
from ..stats._sample import Sample
from ._known import Known
from ._neighbours import N_NEIGHBOURS
from ._strays import remoteness
from ._subspace import Subspace, damped, fit_space, project, project_whole

MOST_PER_TRAINING_ROW = 4  # batch rows; beyond that they add time but next to no evidence
LEAST_PER_CLASS = 100  # batch rows kept all the same
N_FOLDS = 10
LONELY = 2.0  # times the limit of remoteness: a row whose neighbours are all farther is in no class


class Pool(NamedTuple):
    """The training rows come first."""

    space: Subspace
    rows: Rows  # whitened
    fold: np.ndarray | None  # (n,) of whole groups, if any rows are replicates
    off: np.ndarray  # (n,) distance from the subspace
    damped: np.ndarray  # (n, d) coordinates for finding neighbours
    graph: Neighbours
    remote: np.ndarray  # (n,) far from all training rows
    rare: np.ndarray  # (n,) not sampled by chance, but sought out as part of a clump
    component: np.ndarray  # (n,) of a training row, or -1
    owner: np.ndarray  # (k,) of those components
    sample: Sample  # the batch rows that were kept
    thinned: bool  # whether ordinary batch rows were left out


def pool_with(known: Known, sample: Sample, rng: np.random.Generator, clumps: Sample | None = None) -> Pool:
    """``clumps`` are further rows of the batch, already known to be remote and close together."""
    remote = remoteness(known.stray_model, sample.X) > 1
    if clumps is not None:
        others = ~np.isin(sample.position, clumps.position)
        sample, remote = sample.take(others).join(clumps), np.append(remote[others], clumps.position >= 0)
    kept = np.arange(len(sample.X)) if known.discrete else first_copies(sample.X)
    kept = kept[~_lonely(known, sample.X[kept], remote[kept])]
    stratum = np.where(remote, -1, nearest_class(known, sample.X))
    thin = _thinned(kept, stratum, np.bincount(known.label), rng)
    sample, remote, stratum = sample.take(thin), remote[thin], stratum[thin]

    X, label = np.vstack([known.X, sample.X]), np.append(known.label, np.full(len(thin), -1))
    groups = np.append(known.group, len(known.X) + np.unique(sample.groups, return_inverse=True)[1])
    weight = replicate_weights(groups, np.append(known.label, stratum))
    space = fit_space(X, label, weight)
    Z, off = project(space, X)
    rows = Rows(Z, label, weight)
    near = damped(space, Z)
    n_groups = groups.max() + 1
    fold = rng.permutation(n_groups)[groups] % N_FOLDS if n_groups < len(groups) else None
    graph = nearest(near, N_NEIGHBOURS, groups)
    remote = np.append(np.zeros(len(known.X), dtype=bool), remote)
    component = np.append(known.component, np.full(len(thin), -1))
    rare = np.zeros(len(X), dtype=bool)
    if clumps is not None:
        rare[len(known.X) :] = np.isin(sample.position, clumps.position)
    thinned = len(thin) < len(kept)
    return Pool(space, rows, fold, off, near, graph, remote, rare, component, known.owner, sample, thinned)


def nearest_class(known: Known, X: np.ndarray) -> np.ndarray:
    stray_model = known.stray_model
    distances = squared_distances(stray_model.mean, stray_model.whitener, project(stray_model.space, X).Z)
    return known.owner[distances.argmin(axis=1)]


def _lonely(known: Known, X: np.ndarray, remote: np.ndarray) -> np.ndarray:
    """Remote rows that have no close neighbours. They are strays, and would only distort the space."""
    if len(X) <= 3 or not remote.any():
        return remote
    space, (within, off) = known.stray_model.space, known.stray_model.limits
    reach = nearest(project_whole(space, X), k=3).distances[:, -1]
    limit = LONELY * np.hypot(within, off / np.median(space.spread))
    return remote & (reach > max(limit, LONELY * np.median(reach)))


def _thinned(
    rows: np.ndarray, stratum: np.ndarray, n_training: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The rows, less those by which a class of the batch would swamp its training rows."""
    rows = rng.permutation(rows)
    most = np.append(np.maximum(MOST_PER_TRAINING_ROW * n_training, LEAST_PER_CLASS), len(rows))
    return np.sort(rows[rank_within(stratum[rows]) < most[stratum[rows]]])
