"""Where the batch has the neighbourhood to itself: the first hint of a new class."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

N_NEIGHBOURS = 8
N_STEPS = 10
BLOCK = 32  # rows whose distances to all others are held at once, within cache


class Graph(NamedTuple):
    neighbours: np.ndarray  # (n, k) nearest first
    distances: np.ndarray  # (n, k)


def nearest(Z: np.ndarray, groups: np.ndarray | None = None, k: int = N_NEIGHBOURS) -> Graph:
    """Each row's nearest other rows, of other groups where there are enough. Needs two rows."""
    k = min(k, len(Z) - 1)
    Z = Z - np.median(Z, axis=0)
    half_norm = np.einsum("ij,ij->i", Z, Z) / 2
    neighbours = np.empty((len(Z), k), dtype=np.intp)
    for first in range(0, len(Z), BLOCK):
        block = slice(first, first + BLOCK)
        remoteness = Z[block] @ -Z.T
        remoteness += half_norm
        if groups is not None:
            remoteness[groups[block, None] == groups] = np.finfo(float).max
        rows = np.arange(len(remoteness))
        remoteness[rows, first + rows] = np.inf
        for rank in range(k):  # for so few neighbours, quicker than a partition
            neighbours[block, rank] = best = remoteness.argmin(axis=1)
            remoteness[rows, best] = np.inf
    return Graph(neighbours, np.linalg.norm(Z[neighbours] - Z[:, None], axis=2))


def batch_share(graph: Graph, in_batch: np.ndarray) -> np.ndarray:
    """(n,) chance that a short random walk from each row is not stopped by a training row."""
    share = in_batch[graph.neighbours].mean(axis=1)
    for _ in range(N_STEPS - 1):
        share = np.where(in_batch, 1, 0.5) * share[graph.neighbours].mean(axis=1)
    return share


def clusters(Z: np.ndarray, k: int) -> np.ndarray:
    """(n,) codes of at most ``k`` compact clusters, by Ward's method, which has no random start."""
    return fcluster(ward(Z), k, "maxclust") - 1 if k > 1 else np.zeros(len(Z), dtype=int)


def replicate_weights(groups: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(n,) weights under which the rows that share a group and a class count as one."""
    _, cell, size = np.unique(
        np.column_stack([groups, classes]), axis=0, return_inverse=True, return_counts=True
    )
    return 1 / size[cell]


def first_copies(X: np.ndarray) -> np.ndarray:
    """Positions of the rows that repeat no earlier one."""
    first: dict[bytes, int] = {}
    for position, row in enumerate(X):
        first.setdefault(row.tobytes(), position)
    return np.fromiter(first.values(), dtype=int)
