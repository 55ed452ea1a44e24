"""Classes too rare to show in a sample of a large batch, sought among all its ill-fitting rows."""

import numpy as np

from ..stats._groups import first_copies
from ..stats._neighbours import nearest
from ..stats._sample import Sample
from ._strays import StrayModel, remoteness
from ._subspace import project_whole

SUSPECT_RATE = 0.01  # of ordinary rows that are looked at again
UNLIKELY_RATE = 0.002  # a clump's median row must be as far out as this share of ordinary rows
N_NEIGHBOURS = 8
MOST_CLUMPS = 5
MOST_PER_CLUMP = 100
N_STEPS = 5


def find_clumps(suspects: Sample, unlikely: StrayModel, ordinary: np.ndarray) -> Sample:
    """The suspects that lie as close together as a class does, and well clear of every component.

    ``ordinary`` holds the offsets of training rows from their components, by `project_whole`. The tail
    of a known class is no clump: its densest part hugs the line past which rows are suspects.
    """
    suspects = suspects.take(first_copies(suspects.X))
    if len(suspects.X) <= N_NEIGHBOURS:
        return suspects.take(np.arange(0))
    Z = project_whole(unlikely.space, suspects.X)
    is_unlikely = remoteness(unlikely, suspects.X) > 1
    graph = nearest(Z, k=N_NEIGHBOURS)
    radius = np.quantile(np.linalg.norm(ordinary, axis=1), 0.9)
    free, clumps = np.ones(len(Z), dtype=bool), [np.arange(0)]
    for seed in np.argsort(graph.distances[:, -1], kind="stable"):
        if len(clumps) > MOST_CLUMPS or graph.distances[seed, -1] > 2 * radius:
            break
        if not free[seed]:
            continue
        members = graph.positions[seed]
        for _ in range(N_STEPS):  # mean shift
            near = np.flatnonzero(np.linalg.norm(Z - Z[members].mean(axis=0), axis=1) <= radius)
            if len(near) < N_NEIGHBOURS or np.array_equal(near, members):
                break
            members = near
        if len(near) >= N_NEIGHBOURS and free[near].mean() > 0.5 and is_unlikely[near].mean() > 0.5:
            clumps.append(near[free[near]][:MOST_PER_CLUMP])
        free[near] = free[graph.positions[seed]] = False
    return suspects.take(np.sort(np.concatenate(clumps)))
