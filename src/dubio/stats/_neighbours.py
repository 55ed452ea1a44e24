"""Euclidean distances and nearest neighbours, by brute force."""

from typing import NamedTuple

import numpy as np

from ._groups import spans

BLOCK_CELLS, LEAST_BLOCK = 2**19, 32  # distances held at once, within cache; and the rows that they are of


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
    for block in spans(len(queries), step):
        excess = -queries[block] @ candidates.T  # half the squared distance, less a constant for each query
        excess += half_norm
        excess[groups[block, None] == candidate_groups] = np.finfo(excess.dtype).max
        for rank in range(k):  # a few passes are quicker than a partition
            positions[block, rank] = best = excess.argmin(axis=1)
            excess[np.arange(len(best)), best] = np.inf
        distances[block] = np.linalg.norm(candidates[positions[block]] - queries[block, None], axis=2)
    distances[groups[:, None] == candidate_groups[positions]] = np.inf
    return Neighbours(positions, distances)


def nearest(points: np.ndarray, k: int, groups: np.ndarray | None = None) -> Neighbours:
    """Each point's nearest others, outside its own group. Needs two points."""
    points = points - np.median(points, axis=0)  # for precision
    groups = np.arange(len(points)) if groups is None else groups
    return nearest_among(points, points, min(k, len(points) - 1), groups, groups)
