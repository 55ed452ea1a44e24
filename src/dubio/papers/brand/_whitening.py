"""The coordinates BRAND works in: free of units, of full rank, and with classes of about unit spread."""

from dataclasses import dataclass

import numpy as np

from ..._errors import InputError
from ..._wording import count
from ...stats._mcd import NO_VARIANCE, ROWS_PER_COLUMN, central_rows
from ...stats._projection import Projection, principal_axes, robust_scale, standardise, with_fixed_signs

MAX_DIMENSIONS = 50  # past this a full covariance per cluster is slow to sample and mixes badly
LEAST_WITHIN_SHARE = 1e-4  # of a direction's variance, for a column that is constant within each class
FAR = 1e3  # distances past this are compressed, so that sums of squares keep their precision


@dataclass(frozen=True, eq=False)
class Whitening(Projection):
    rank: int  # of the training rows; above q when they were reduced

    def apply(self, X: np.ndarray) -> np.ndarray:
        Z = super().apply(X)
        excess = np.maximum(np.linalg.norm(Z, axis=1, keepdims=True) / FAR, 1)
        return Z * ((1 + np.log(excess)) / excess)

    def notes(self) -> tuple[str, ...]:
        p, q = self.axes.shape
        if q < self.rank:
            return (
                f"BRAND cannot fit a covariance to {count(p, 'column')} from these rows, so it used their "
                f"first {count(q, 'principal component')}. A row that differs only in other ways is "
                "not seen as novel. The default method, OpenSetClassifier, does see it.",
            )
        if q < p:
            return (
                f"Some columns are constant in training, or follow from others: the {p} columns vary in only "
                f"{count(q, 'direction')}. A row that differs only in other ways is not seen as novel.",
            )
        return ()


def fit_whitening(X: np.ndarray, y: np.ndarray) -> Whitening:
    """Whiten by the pooled within-class covariance, on principal components if ``X`` is too wide."""
    centre, scale = robust_scale(X)
    Z = standardise(X, centre, scale)
    # A mean of rows obeys every linear relation among the columns, as the medians need not.
    tamed = _tamed(Z - central_rows(Z, -(-len(Z) // 2)).mean(axis=0))
    variances, axes = principal_axes((tamed - tamed.mean(axis=0)) / np.sqrt(len(Z)))
    rank = int(np.sum(variances > NO_VARIANCE))
    variances, axes = variances[:rank], axes[:, :rank]
    if rank == 0:
        raise InputError(
            f"No column varies in the training data ({count(len(X), 'sample')}). "
            "Give columns that tell the classes apart."
        )
    n_classes = y.max() + 1
    affordable = int(np.clip((len(X) - n_classes) // ROWS_PER_COLUMN, 1, MAX_DIMENSIONS))
    if rank > affordable:
        # No more than a typical class can fit a covariance to, and none that is only noise.
        supported = np.median(np.bincount(y)) // ROWS_PER_COLUMN
        wanted = max(min(int(supported), _n_above_noise(variances, X.shape)), 2)
        kept = slice(min(wanted, affordable))
        variances, axes = variances[kept], axes[:, kept]
    axes = axes / np.sqrt(variances)

    scores = Z @ axes
    medians = np.array([np.median(scores[y == g], axis=0) for g in range(n_classes)])
    residuals = _tamed(scores - medians[y])
    within, rotation = np.linalg.eigh(residuals.T @ residuals / max(len(X) - n_classes, 1))
    axes = axes @ rotation / np.sqrt(np.maximum(within, LEAST_WITHIN_SHARE))
    return Whitening(centre, scale, with_fixed_signs(axes), rank)


def _tamed(Z: np.ndarray) -> np.ndarray:
    """Pull far rows in to five times the usual distance, so that no outlier owns an axis."""
    lengths = np.linalg.norm(Z, axis=1, keepdims=True)
    if not lengths.any():
        return Z
    limit = 5 * np.median(lengths[lengths > 0])
    return Z * (limit / np.maximum(lengths, limit))


def _n_above_noise(variances: np.ndarray, shape: tuple[int, ...]) -> int:
    """Gavish and Donoho's (2014) threshold for noise of unknown level."""
    aspect = min(shape) / max(shape)
    factor = np.polyval([0.56, -0.95, 1.82, 1.43], aspect)
    return int(np.sum(variances > factor**2 * np.median(variances)))
