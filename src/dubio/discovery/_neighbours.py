"""Where the batch has the neighbourhood to itself: the first hint of a new class."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from ..stats._neighbours import Neighbours

N_NEIGHBOURS = 8
N_STEPS = 10


def batch_share(graph: Neighbours, in_batch: np.ndarray) -> np.ndarray:
    """(n,) chance that a short random walk from each row is not stopped by a training row."""
    share = in_batch[graph.positions].mean(axis=1)
    for _ in range(N_STEPS - 1):
        share = np.where(in_batch, 1, 0.5) * share[graph.positions].mean(axis=1)
    return share


def clusters(Z: np.ndarray, k: int) -> np.ndarray:
    """(n,) codes of at most ``k`` compact clusters, by Ward's method, which has no random start."""
    return fcluster(ward(Z), k, "maxclust") - 1 if k > 1 else np.zeros(len(Z), dtype=int)
