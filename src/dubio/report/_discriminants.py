"""A space in which distance means unlikeness, for maps and nearest neighbours."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from ._samples import at_most

MOST_ROWS = 20_000  # to learn from or to search; more would change little and take longer
MOST_CELLS = 20_000_000
MOST_DIMENSIONS = 40
ROWS_PER_DIMENSION = 8  # with fewer, classes could be pulled apart on noise alone
SHRINKAGE = 0.003  # of the mean variance, added within classes so that no direction counts without limit
TAIL = 0.005  # share of rows at each end of a column that a gross error may have put there
TIE_BREAK = 1e-4  # weight of overall spread, which picks the direction that two classes leave open


class Space(NamedTuple):
    """Directions along which classes have unit spread, those that separate them most first."""

    centre: np.ndarray  # (p,)
    directions: np.ndarray  # (p, d), d ≥ 2

    def place(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centre) @ self.directions


def affordable(positions: np.ndarray, n_columns: int) -> np.ndarray:
    return at_most(min(MOST_ROWS, MOST_CELLS // n_columns), positions)


def learn_space(X: np.ndarray, codes: np.ndarray) -> Space:
    """Fisher's discriminants within the leading principal components. Rows coded -1 are left out."""
    rows = affordable(np.flatnonzero((codes >= 0) | (codes < 0).all()), X.shape[1])
    low, high = (np.quantile(X[rows], q, axis=0, method="nearest") for q in (TAIL, 1 - TAIL))
    tamed = np.clip(X[rows], low, high).astype(np.float64)
    centre = tamed.mean(axis=0)
    if not (high > low).any():
        return Space(centre, np.eye(len(centre), 2))
    _, members, sizes = np.unique(codes[rows], return_inverse=True, return_counts=True)
    averaging = csr_array((1 / sizes[members], (members, np.arange(len(rows)))))
    # In units of the spread within classes, a column that separates them leads the components.
    variance = (tamed - (averaging @ tamed)[members]).var(axis=0) + SHRINKAGE * tamed.var(axis=0)
    scale = np.where(high > low, np.sqrt(variance), np.inf)
    standard = (tamed - centre) / scale
    size = min(max(2, len(rows) // ROWS_PER_DIMENSION), MOST_DIMENSIONS, *standard.shape)
    components = randomized_svd(standard, size, random_state=0)[2].T
    scores = standard @ components

    means = averaging @ scores
    total, residuals = scores.T @ scores / len(rows), scores - means[members]
    within = residuals.T @ residuals / len(rows) + SHRINKAGE * np.trace(total) / size * np.eye(size)
    weights = np.sqrt(sizes) / np.sqrt(sizes).sum()  # a small class gets more of a say than its share
    between = (means.T * weights) @ means + TIE_BREAK * total @ total / np.trace(total)
    directions = components @ eigh(between, within)[1][:, ::-1] / scale[:, None]
    return Space(centre, np.pad(directions, [(0, 0), (0, max(0, 2 - size))]))


def nearest(
    space: Space, X: np.ndarray, rows: np.ndarray, pool: np.ndarray, groups: np.ndarray | None, k: int
) -> list[np.ndarray]:
    """For each of ``rows``, up to ``k`` of ``pool`` outside its own group, nearest first."""
    candidates, found = np.asfortranarray(space.place(X[pool])), []
    norms, owners = (candidates**2).sum(axis=1), np.arange(len(X)) if groups is None else groups
    pool_owners = owners[pool]
    for row, point in zip(rows, space.place(X[rows]), strict=True):
        distance = np.where(pool_owners == owners[row], np.inf, norms - 2 * (candidates @ point))
        best = np.argpartition(distance, k)[:k] if len(pool) > k else np.arange(len(pool))
        best = best[np.argsort(distance[best], kind="stable")]
        found.append(pool[best[np.isfinite(distance[best])]])
    return found
