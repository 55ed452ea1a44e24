"""From new components to new classes."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from ._held_out import Assignment
from ._pool import Pool

TOUCHING = 0.1


def group(pool: Pool, assigned: Assignment, novel: int) -> list[np.ndarray]:
    """The novel components, in groups that are each one class."""
    new = np.flatnonzero(assigned.owner == novel)
    member = 1.0 * (assigned.log_blind.argmax(axis=1)[:, None] == new)
    links = member.T @ member[pool.graph.neighbours].mean(axis=1) / np.maximum(member.sum(axis=0), 1)[:, None]
    n_groups, code = connected_components(links > TOUCHING, directed=False)
    return [new[code == number] for number in range(n_groups)]
