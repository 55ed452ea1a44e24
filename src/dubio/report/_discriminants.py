"""A space in which distance means unlikeness, for maps and nearest neighbours."""

import numpy as np
from scipy.linalg import eigh

from ..stats._groups import class_means
from ..stats._projection import Projection, principal_axes
from ._data import at_most

MOST_ROWS = 20_000  # to learn from or to search; more would change little and take longer
MOST_CELLS = 20_000_000
MOST_DIMENSIONS = 40
MOST_EMBEDDED, MOST_EMBEDDED_ROWS = 128, 3000
ROWS_PER_DIMENSION = 8  # with fewer, classes could be pulled apart on noise alone
SHRINKAGE = 0.003  # of the mean variance, added within classes so that no direction counts without limit
TAIL = 0.005  # share of rows at each end of a column that a gross error may have put there
TIE_BREAK = 1e-4  # weight of overall spread, which picks the direction that two classes leave open


def affordable(positions: np.ndarray, n_columns: int) -> np.ndarray:
    return at_most(min(MOST_ROWS, MOST_CELLS // max(n_columns, 1)), positions)


def discriminants(X: np.ndarray, codes: np.ndarray) -> Projection:
    """Two or more of Fisher's discriminants, the best first, within the leading principal components.

    Classes have unit spread along them. Rows coded -1 are left out.
    """
    rows = affordable(np.flatnonzero((codes >= 0) | (codes < 0).all()), X.shape[1])
    low, high = (np.quantile(X[rows], q, axis=0, method="nearest") for q in (TAIL, 1 - TAIL))
    tamed = np.clip(X[rows], low, high).astype(np.float64)
    centre = tamed.mean(axis=0)
    if not (high > low).any():
        return Projection(centre, np.ones_like(centre), np.eye(len(centre), 2))
    _, members, sizes = np.unique(codes[rows], return_inverse=True, return_counts=True)
    # In units of the spread within classes, a column that separates them leads the components.
    variance = (tamed - class_means(tamed, members)[members]).var(axis=0) + SHRINKAGE * tamed.var(axis=0)
    scale = np.where(high > low, np.sqrt(variance), np.inf)
    standard = (tamed - centre) / scale
    size = min(max(2, len(rows) // ROWS_PER_DIMENSION), MOST_DIMENSIONS, *standard.shape)
    components = principal_axes(standard, size, iterations=4)[1]
    scores, size = standard @ components, components.shape[1]

    means = class_means(scores, members)
    total, residuals = scores.T @ scores / len(rows), scores - means[members]
    within = residuals.T @ residuals / len(rows) + SHRINKAGE * np.trace(total) / size * np.eye(size)
    weights = np.sqrt(sizes) / np.sqrt(sizes).sum()  # a small class gets more of a say than its share
    between = (means.T * weights) @ means + TIE_BREAK * total @ total / np.trace(total)
    directions = components @ eigh(between, within)[1][:, ::-1]
    return Projection(centre, scale, np.pad(directions, [(0, 0), (0, max(0, 2 - size))]))


def embedding_space(X: np.ndarray) -> Projection:
    """For texts and pictures, whose neighbours should be alike in more than what separates the classes."""
    rows = X[at_most(MOST_EMBEDDED_ROWS, np.arange(len(X)))].astype(np.float64)
    centre = rows.mean(axis=0)
    return Projection(centre, np.ones_like(centre), principal_axes(rows - centre, MOST_EMBEDDED)[1])
