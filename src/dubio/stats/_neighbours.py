"""Euclidean distances and nearest neighbours, by brute force."""

from typing import NamedTuple

import numpy as np

BLOCK_CELLS, LEAST_BLOCK = 2**19, 32  # distances held at once, within cache; and the rows that they are of
FEW = 8  # so many passes of argmin are quicker than a partition
FOLD = 8  # a long row is first folded into so many layers, whose minimum is quicker still


class Neighbours(NamedTuple):
    positions: np.ndarray  # (q, k) among the candidates, nearest first
    distances: np.ndarray  # (q, k) infinite where the other groups have run out


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    squared = points @ (-2 * others.T)
    squared += np.einsum("nd,nd->n", points, points)[:, None]
    squared += np.einsum("nd,nd->n", others, others)
    return np.maximum(squared, 0, out=squared)


def nearest_among(
    queries: np.ndarray, candidates: np.ndarray, k: int, groups: np.ndarray, candidate_groups: np.ndarray
) -> Neighbours:
    """Each query's ``k`` nearest candidates outside its own group."""
    k = min(k, len(candidates))
    half_norm = np.einsum("ij,ij->i", candidates, candidates) / 2
    positions, distances = np.empty((len(queries), k), np.intp), np.empty((len(queries), k))
    step = max(BLOCK_CELLS // (len(candidates) + k * candidates.shape[1]), LEAST_BLOCK)
    for first in range(0, len(queries), step):
        block = slice(first, first + step)
        excess = -queries[block] @ candidates.T  # half the squared distance, less a constant for each query
        excess += half_norm
        excess[groups[block, None] == candidate_groups] = np.finfo(excess.dtype).max
        positions[block] = found = _smallest(excess, k)
        distances[block] = np.linalg.norm(candidates[found] - queries[block, None], axis=2)
    distances[groups[:, None] == candidate_groups[positions]] = np.inf
    return Neighbours(positions, distances)


def nearest(points: np.ndarray, k: int, groups: np.ndarray | None = None) -> Neighbours:
    """Each point's nearest others, outside its own group. Needs two points."""
    points, groups = points - np.median(points, axis=0), np.arange(len(points)) if groups is None else groups
    return nearest_among(points, points, min(k, len(points) - 1), groups, groups)


def _smallest(values: np.ndarray, k: int) -> np.ndarray:
    """(q, k) the positions of each row's smallest values, in order. May overwrite them."""
    if k > FEW:
        q, width = len(values), values.shape[1] // FOLD
        if width > FOLD * k:  # the k smallest lie in the k columns of the folded row whose minima are least
            least = _smallest(values[:, : FOLD * width].reshape(q, FOLD, width).min(axis=1), k)
            rest = np.tile(np.arange(FOLD * width, values.shape[1]), (q, 1))
            among = np.hstack([*(least + width * np.arange(FOLD)[:, None, None]), rest])
            return np.take_along_axis(among, _smallest(np.take_along_axis(values, among, 1), k), 1)
        found = np.argpartition(values, min(k, values.shape[1] - 1), axis=1)[:, :k]
        return np.take_along_axis(found, np.take_along_axis(values, found, 1).argsort(axis=1), 1)
    found, rows = np.empty((len(values), k), np.intp), np.arange(len(values))
    for rank in range(k):
        found[:, rank] = best = values.argmin(axis=1)
        values[rows, best] = np.inf
    return found
