"""The members that are fitted to sums over rows, and so are held out by subtracting each fold's sums.

They are shrunken linear discriminants, and naive Bayes on binned columns, each of which counts by how much it
says of the class. The latter is for tables with many useless columns, or categories coded as numbers.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from ...stats._groups import indicator

# Added to the within-class covariance, in units of a standardised column's variance. Smooth spectra
# keep their signal in faint directions and need the first; noisy wide data needs the last.
SHRINKAGES = (1e-4, 0.03, 2.0)
BINS = 8
MOST_BINNED = 256  # columns; wider tables are spectra or embeddings, whose columns are far from independent
MOST_COUNTS = 500_000  # folds × columns × bins × classes
PRIOR_ROWS = 4.0  # of each class, spread over the bins as all rows are
CHANCE = 1.5  # a column with this χ² for each degree of freedom counts for nothing


class Linear(NamedTuple):
    """An affine map from p columns to k, or a stack of them."""

    coefficients: np.ndarray  # (…, k, p)
    intercept: np.ndarray  # (…, k)

    def apply(self, X: np.ndarray) -> np.ndarray:
        """(…, k, n)"""
        return self.coefficients @ X.T + self.intercept[..., None]


class NaiveBayes(NamedTuple):
    edges: np.ndarray  # (p, BINS - 1) where each bin but the first starts
    table: np.ndarray  # (p × BINS, k) what a cell in each bin adds to the logits

    @classmethod
    def silent(cls, k: int) -> "NaiveBayes":
        return cls(np.zeros((0, BINS - 1)), np.zeros((0, k)))

    def logits(self, Z: np.ndarray) -> np.ndarray:
        """(k, n)"""
        return (_bins(Z, self.edges) @ self.table).T


def n_folds(n_rows: int, n_columns: int) -> int:
    """Ten, or up to one for each row where that is cheap, since then the seed does not matter."""
    return max(10, min(40_000 // n_rows, 10**9 // n_columns**3 // 4))


def fit_discriminants(
    points: np.ndarray, y: np.ndarray, k: int, folds: np.ndarray
) -> tuple[Linear, np.ndarray]:
    """The discriminants of centred points, and their (shrinkages, k, n) logits from the other folds."""
    rows = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    parts = [class_sums(points[some], y[some], k) for some in rows]
    whole = [np.sum(field, axis=0) for field in zip(*parts, strict=True)]
    held_out = np.empty((len(SHRINKAGES), k, len(y)), np.float32)
    for some, part in zip(rows, parts, strict=True):
        held_out[..., some] = discriminants(*map(np.subtract, whole, part)).apply(points[some])
    return discriminants(*whole), held_out


def class_sums(points: np.ndarray, y: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each class's (k,) count and (k, d) total, and the (d, d) sum of every row's outer product."""
    return np.bincount(y, minlength=k), indicator(y, k) @ points, points.T @ points


def discriminants(counts: np.ndarray, totals: np.ndarray, scatter: np.ndarray) -> Linear:
    """The logits of a Gaussian classifier with a shared covariance, for each of `SHRINKAGES`."""
    n, counts = counts.sum(), np.maximum(counts, 1)
    means = totals / counts[:, None]
    within = (scatter - means.T @ totals) / n
    factors = (cho_factor(within + extra * np.eye(len(within)), check_finite=False) for extra in SHRINKAGES)
    coefficients = np.array([cho_solve(factor, means.T, check_finite=False).T for factor in factors])
    return Linear(coefficients, np.log(counts / n) - 0.5 * np.sum(means * coefficients, axis=-1))


def fit_naive_bayes(
    Z: np.ndarray, y: np.ndarray, k: int, folds: np.ndarray, replicates: float
) -> tuple[NaiveBayes, np.ndarray]:
    """The model, and its (k, n) logits from the other folds. So many ``replicates`` count as one row."""
    held_out = np.zeros((len(y), k))
    if Z.shape[1] > MOST_BINNED:
        return NaiveBayes.silent(k), held_out.T
    edges = np.array([_edges(column) for column in Z[:: 1 + len(Z) // 4000].T])
    bins, width = _bins(Z, edges), len(edges) * BINS
    n_parts = min(folds.max() + 1, max(MOST_COUNTS // (width * k), 5))
    folds = folds % n_parts
    cells = (folds[:, None] * width + bins.indices.reshape(len(y), -1)) * k + y[:, None]
    counts = np.bincount(cells.ravel(), minlength=n_parts * width * k).reshape(n_parts, -1, BINS, k)
    whole = counts.sum(axis=0, keepdims=True)
    for fold, table in enumerate(_tables((whole - counts) / replicates)):
        held_out[folds == fold] = bins[folds == fold] @ table
    return NaiveBayes(edges, _tables(whole / replicates)[0]), held_out.T


def _edges(column: np.ndarray) -> np.ndarray:
    """Halfway between values, so that rounding moves no row: all of them if they are few, or at quantiles."""
    values, counts = np.unique(column, return_counts=True)
    last = np.arange(len(values) - 1)
    if len(values) > BINS:
        last = np.unique(np.searchsorted(np.cumsum(counts)[:-2], len(column) * np.arange(1, BINS) / BINS))
    unused = np.full(BINS - 1 - len(last), np.finfo(float).max)
    return np.append((values[last] + values[last + 1]) / 2, unused)


def _bins(Z: np.ndarray, edges: np.ndarray) -> sparse.csr_array:
    """(n, p × BINS) indicators."""
    n, p = len(Z), len(edges)
    codes = np.arange(p) * BINS + sum((Z[:, :p] > edge).view(np.int8) for edge in edges.T)
    return sparse.csr_array((np.ones(n * p), codes.ravel(), np.arange(n + 1) * p), (n, p * BINS))


def _tables(counts: np.ndarray) -> np.ndarray:
    """(fits, p × BINS, k) from (fits, p, BINS, k) counts."""
    by_bin, by_class = counts.sum(axis=3, keepdims=True), counts.sum(axis=2, keepdims=True)
    usual = (by_bin + 1e-9) / (by_bin + 1e-9).sum(axis=2, keepdims=True)
    expected = usual * by_class + 1e-9
    freedom = (np.count_nonzero(by_bin, axis=2) - 1) * (np.count_nonzero(by_class, axis=3) - 1)
    chi_square = np.sum((counts - expected) ** 2 / expected, axis=(2, 3))[..., None]
    use = np.maximum(1 - CHANCE * np.maximum(freedom, 1) / (chi_square + 1e-9), 0)[..., None]
    table = use * np.log((counts / usual + PRIOR_ROWS) / (by_class + PRIOR_ROWS)) * (by_bin > 0)
    table[:, :1] += np.log(by_class[:, :1] + 0.5)  # the classes' prior rides on the first column
    return table.reshape(len(counts), -1, counts.shape[3])
