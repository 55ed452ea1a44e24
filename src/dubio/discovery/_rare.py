"""Classes too rare to show in the sample of a long batch, among the rows of it that fit worst."""

import numpy as np

from ..stats._neighbours import nearest, squared_distances
from ..stats._sample import Sample
from ._conformity import Conformity, whitened
from ._pool import Pool, class_radius

N_NEIGHBOURS = 10
VALLEY = 30.0  # the volume of the empty ball around a clump, over the clump's own
N_SAMPLED = 3  # rows of a rare class may be in the pool and yet no suspects


def in_clumps(pool: Pool, conformity: Conformity, suspects: Sample) -> np.ndarray:
    """A mask of the suspects that lie as close together as a class does, and clear of the pool's other rows.

    The tail of a class is no clump: where it is dense, it hugs the rows that fit. The pool's own space
    would not do, since it shrinks the directions in which the sample shows nothing.
    """
    if len(suspects.X) <= N_NEIGHBOURS:
        return np.zeros(len(suspects.X), bool)
    W, pooled = (whitened(conformity, X, None).W for X in (suspects.X, pool.X))
    others = np.append(np.ones(np.sum(~pool.in_batch), bool), ~np.isin(pool.position, suspects.position))
    around = W[nearest(W, N_NEIGHBOURS).positions]
    spread = np.sqrt(around.var(axis=1).sum(axis=1))
    squares = squared_distances(around.mean(axis=1), pooled[others])
    gap = np.sqrt(np.partition(squares, N_SAMPLED, axis=1)[:, N_SAMPLED])
    radius = class_radius(pooled, pool.label)
    valley = gap > spread * VALLEY ** (1 / W.shape[1])
    return valley & (gap > radius) & (spread < radius)
