"""The graph of nearest neighbours, and random walks on it."""

import numpy as np
from scipy import sparse

from ..stats._neighbours import nearest

N_NEIGHBOURS = 16
N_STEPS = 6
SURVIVAL = 0.25  # of a walk, each time it meets a training row
N_FOLDS = 20


def affinities(Z: np.ndarray, groups: np.ndarray | None = None, longest: float = np.inf) -> sparse.csr_array:
    """(n, n) symmetric weights between neighbours from different groups, and less than ``longest`` apart.

    They fall by a factor of e from the nearest neighbour to the middle one, so a far clump is cut off from
    the rest. They also fall with how many rows claim either end: in many dimensions a few central rows are
    everyone's neighbours.
    """
    positions, distances = nearest(Z.astype(np.float32), N_NEIGHBOURS, groups)
    n, k = positions.shape
    beyond = np.minimum(distances, np.finfo(np.float32).max)
    beyond -= beyond.min(axis=1, keepdims=True)
    weights = np.exp(-beyond / (beyond[:, [k // 2]] + 1e-9)) * (distances < longest)
    W = sparse.csr_array((weights.ravel(), positions.ravel(), k * np.arange(n + 1)), shape=(n, n))
    W = W + W.T + 1e-9 * sparse.eye_array(n)
    root = sparse.diags_array(1 / np.sqrt(W.sum(axis=1)))
    return sparse.csr_array(root @ W @ root)


def transitions(W: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(1 / W.sum(axis=1)) @ W, dtype=np.float32)


def isolation(P: sparse.csr_array, in_batch: np.ndarray) -> np.ndarray:
    """(n, m) the chance that a walk from each row survives, for m choices of which rows are the batch's."""
    passes = np.where(in_batch, np.float32(1), np.float32(SURVIVAL))
    survival = P @ passes
    for _ in range(N_STEPS - 1):
        survival = P @ (passes * survival)
    return survival


def held_out_isolation(P: sparse.csr_array, in_batch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(n,) with each training row taken for one of the batch, since a walk often returns to its start."""
    fold = rng.permutation(len(in_batch)) % N_FOLDS
    survival = isolation(P, in_batch[:, None] | (fold[:, None] == np.arange(N_FOLDS)))
    return survival[np.arange(len(fold)), fold].astype(float)
