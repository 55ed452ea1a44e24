"""The network's inputs: standardised columns, or the principal components of many."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from ._network import with_ones

ROUNDING = 1e-12  # a spread or a variance this far below its reference is rounding error


class Inputs(NamedTuple):
    mean: np.ndarray  # (p,)
    scale: np.ndarray  # (p,) infinite for a constant column, which so becomes zeros
    components: np.ndarray | None  # (p, I), or None when every column is an input

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """(n, I + 1) inputs, ending in the column of ones."""
        standard = (X - self.mean) / self.scale
        return with_ones(standard if self.components is None else standard @ self.components)


def _principal_components(standard: np.ndarray, n_components: int) -> np.ndarray:
    """(p, I) loadings, from the smaller Gram matrix, whose scores have a mean variance of one."""
    is_wide = standard.shape[1] > len(standard)
    gram = standard @ standard.T if is_wide else standard.T @ standard
    values, vectors = eigh(gram, subset_by_index=(max(len(gram) - n_components, 0), len(gram) - 1))
    kept = np.flatnonzero(values > ROUNDING * values[-1])[::-1]
    if not len(kept):
        return np.zeros((standard.shape[1], 1))
    values, vectors = values[kept], vectors[:, kept]
    loadings = standard.T @ vectors / np.sqrt(values) if is_wide else vectors
    signs = np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(len(kept))])
    return loadings * signs / np.sqrt(values.mean() / len(standard))


def learn_inputs(X: np.ndarray, n_components: int | None) -> Inputs:
    """Standardise, and keep ``n_components`` principal components when there are more columns."""
    mean, spread = X.mean(axis=0), X.std(axis=0)
    scale = np.where(spread > ROUNDING * np.abs(mean), spread, np.inf)
    if n_components is None or X.shape[1] <= n_components:
        return Inputs(mean, scale, None)
    return Inputs(mean, scale, _principal_components((X - mean) / scale, n_components))
