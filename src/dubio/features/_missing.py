"""Filling gaps from the cells a row does have.

A column's mean would put the row off the correlations that the other rows follow, where it
looks mislabelled or novel. So a gap gets its conditional mean under probabilistic PCA. The
label plays no part, so a filled cell cannot vouch for it.
"""

import math
from typing import NamedTuple

import numpy as np

from .._runtime import CHUNK_ROWS, blas_threads
from ..stats._projection import principal_axes

MOST_ROWS = 2000  # enough for the few leading components
MOST_COMPONENTS = 30
ROWS_PER_COMPONENT = 4
REFILLS = 4  # rounds of fill and refit when the training rows have gaps of their own
LEAST_NOISE = 1e-4  # in standardised units; keeps copied columns solvable


class Imputer(NamedTuple):
    """Standardised rows are ``loadings @ z`` plus noise, with z standard normal."""

    mean: np.ndarray  # (p,)
    scale: np.ndarray  # (p,)
    loadings: np.ndarray  # (p, k)
    noise: float  # variance

    def fills(self, p: int) -> bool:
        """Whether it is sound, and of that many columns."""
        fits = self.mean.shape == self.scale.shape == self.loadings.shape[:-1] == (p,)
        return fits and bool(np.all(self.scale > 0)) and 0 < self.noise < np.inf


def fit_imputer(X: np.ndarray) -> Imputer:
    """Learn from rows in which every column has at least one finite cell."""
    sample = X[:: math.ceil(len(X) / MOST_ROWS)]
    unseen = ~np.isfinite(sample).any(axis=0)
    if unseen.any():
        sample = np.vstack([sample, X[np.isfinite(X[:, unseen]).argmax(axis=0)]])
    gaps = ~np.isfinite(sample)
    sample = np.where(gaps, np.nan, sample.astype(np.float64))
    mean, spread = np.nanmean(sample, axis=0), np.nanstd(sample, axis=0)
    scale = np.where(spread > 0, spread, 1.0)
    filled = np.where(gaps, mean, sample)
    imputer = _probabilistic_pca(filled, mean, scale)
    for _ in range(REFILLS if gaps.any() else 0):
        imputer = _probabilistic_pca(fill_gaps(imputer, sample), mean, scale)
    return imputer


def fill_gaps(imputer: Imputer, X: np.ndarray) -> np.ndarray:
    """A copy of X with each cell that is not finite replaced by its conditional mean."""
    mean, scale, loadings, noise = imputer
    X, k = X.copy(), loadings.shape[1]
    incomplete = np.flatnonzero(~np.isfinite(X).all(axis=1))
    outer = np.einsum("pi,pj->pij", loadings, loadings).reshape(len(mean), k * k)
    for first in range(0, len(incomplete), CHUNK_ROWS):
        rows = incomplete[first : first + CHUNK_ROWS]
        seen = np.isfinite(X[rows])
        precision = (seen @ outer).reshape(len(rows), k, k) + noise * np.eye(k)
        pull = np.where(seen, (X[rows] - mean) / scale, 0.0) @ loadings
        latent = np.linalg.solve(precision, pull[..., None])[..., 0]
        X[rows] = np.where(seen, X[rows], mean + scale * (latent @ loadings.T))
    return X


def _probabilistic_pca(X: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> Imputer:
    Z = (X - mean) / scale / np.sqrt(len(X))
    n, p = Z.shape
    k = min(MOST_COMPONENTS, p - 1, n // ROWS_PER_COMPONENT)
    if k < 1:
        return Imputer(mean, scale, np.zeros((p, 0)), 1.0)
    with blas_threads(1):  # waking other threads takes longer than these small products
        variances, axes = principal_axes(Z, k, iterations=2)
    noise = max(float(np.sum(Z**2) - variances.sum()) / (p - k), LEAST_NOISE)
    return Imputer(mean, scale, axes * np.sqrt(np.maximum(variances - noise, 0)), noise)
