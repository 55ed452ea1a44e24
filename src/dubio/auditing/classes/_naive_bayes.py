"""Naive Bayes on binned columns, each of which counts by how much it says of the class.

It is the member for tables with many useless columns, and for categories that are coded as numbers.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

BINS = 8
MOST_COLUMNS = 256  # wider tables are spectra or embeddings, whose columns are far from independent
MOST_CELLS = 500_000  # folds × columns × bins × classes
PRIOR_ROWS = 4.0  # of each class, spread over the bins as all rows are
CHANCE = 1.5  # a column with this χ² for each degree of freedom counts for nothing


class NaiveBayes(NamedTuple):
    edges: np.ndarray  # (p, BINS - 1) where each bin but the first starts
    table: np.ndarray  # (p × BINS, k) what a cell in each bin adds to the logits

    def logits(self, Z: np.ndarray) -> np.ndarray:
        """(n, k)"""
        return _bins(Z, self.edges) @ self.table


def fit_naive_bayes(
    Z: np.ndarray, y: np.ndarray, k: int, folds: np.ndarray, replicates: float
) -> tuple[NaiveBayes, np.ndarray]:
    """The model, and its (n, k) logits from the other folds."""
    if Z.shape[1] > MOST_COLUMNS:
        return silent(k), np.zeros((len(y), k))
    edges = np.array([_edges(column) for column in Z[:: 1 + len(Z) // 4000].T])
    bins, width = _bins(Z, edges), edges.shape[0] * BINS
    n_folds = min(folds.max() + 1, max(MOST_CELLS // (width * k), 5))
    folds = folds % n_folds
    cells = (folds[:, None] * width + bins.indices.reshape(len(y), -1)) * k + y[:, None]
    counts = (
        np.bincount(cells.ravel(), minlength=n_folds * width * k).reshape(n_folds, -1, BINS, k) / replicates
    )
    whole, held_out = counts.sum(axis=0), np.empty((len(y), k))
    for fold, table in enumerate(_table(whole - counts)):
        held_out[folds == fold] = bins[folds == fold] @ table
    return NaiveBayes(edges, _table(whole[None])[0]), held_out


def silent(k: int) -> NaiveBayes:
    return NaiveBayes(np.zeros((0, BINS - 1)), np.zeros((0, k)))


def _edges(column: np.ndarray) -> np.ndarray:
    """Halfway between values, so that rounding moves no row: all of them if they are few, or at quantiles."""
    values, counts = np.unique(column, return_counts=True)
    last = np.arange(len(values) - 1)
    if len(values) > BINS:
        last = np.unique(np.searchsorted(np.cumsum(counts)[:-2], len(column) * np.arange(1, BINS) / BINS))
    return np.append(
        (values[last] + values[last + 1]) / 2, np.full(BINS - 1 - len(last), np.finfo(float).max)
    )


def _bins(Z: np.ndarray, edges: np.ndarray) -> sparse.csr_array:
    """(n, p × BINS) indicators."""
    n, p = len(Z), len(edges)
    codes = np.arange(p) * BINS + sum((Z[:, :p] > edge).view(np.int8) for edge in edges.T)
    return sparse.csr_array((np.ones(n * p), codes.ravel(), np.arange(n + 1) * p), (n, p * BINS))


def _table(counts: np.ndarray) -> np.ndarray:
    """(fits, p × BINS, k) from (fits, p, BINS, k) counts."""
    by_bin, by_class = counts.sum(axis=3, keepdims=True), counts.sum(axis=2, keepdims=True)
    usual = (by_bin + 1e-9) / (by_bin + 1e-9).sum(axis=2, keepdims=True)
    expected = usual * by_class + 1e-9
    freedom = (np.count_nonzero(by_bin, axis=2) - 1) * (np.count_nonzero(by_class, axis=3) - 1)
    chi_square = np.sum((counts - expected) ** 2 / expected, axis=(2, 3))[..., None]
    use = np.maximum(1 - CHANCE * np.maximum(freedom, 1) / (chi_square + 1e-9), 0)[..., None]
    table = use * np.log((counts / usual + PRIOR_ROWS) / (by_class + PRIOR_ROWS)) * (by_bin > 0)
    table[:, :1] += np.log(by_class[:, :1] + 0.5)
    return table.reshape(len(counts), -1, counts.shape[3])
