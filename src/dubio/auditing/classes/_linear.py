"""Shrunken linear discriminants, held out by subtracting each fold's sums from the totals."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ...stats._groups import indicator

# Added to the within-class covariance, in units of a standardised column's variance. Smooth spectra
# keep their signal in faint directions and need the first; noisy wide data needs the last.
SHRINKAGES = (1e-4, 0.03, 2.0)


class Linear(NamedTuple):
    """Class logits that are linear in the standardised columns."""

    coefficients: np.ndarray  # (p, k)
    intercept: np.ndarray  # (k,)


class ClassSums(NamedTuple):
    counts: np.ndarray  # (k,) rows of each class
    totals: np.ndarray  # (k, d) their sum
    scatter: np.ndarray  # (d, d) sum of every row's outer product


def n_folds(n_rows: int, n_columns: int) -> int:
    """Ten, or up to one for each row where that is cheap, since then the seed does not matter."""
    return max(10, min(40_000 // n_rows, 10**9 // n_columns**3 // 4))


def class_sums(points: np.ndarray, y: np.ndarray, n_classes: int) -> ClassSums:
    return ClassSums(np.bincount(y, minlength=n_classes), indicator(y, n_classes) @ points, points.T @ points)


def discriminants(sums: ClassSums) -> list[Linear]:
    """One Gaussian classifier with a shared covariance for each of `SHRINKAGES`."""
    n, counts = sums.counts.sum(), np.maximum(sums.counts, 1)
    means = sums.totals / counts[:, None]
    within = (sums.scatter - means.T @ sums.totals) / n
    fits = []
    for shrinkage in SHRINKAGES:
        factor = cho_factor(within + shrinkage * np.eye(len(within)), check_finite=False)
        coefficients = cho_solve(factor, means.T, check_finite=False)
        fits.append(Linear(coefficients, np.log(counts / n) - 0.5 * np.sum(means.T * coefficients, axis=0)))
    return fits


def fit_linear(
    points: np.ndarray, y: np.ndarray, n_classes: int, folds: np.ndarray
) -> tuple[list[Linear], np.ndarray]:
    """The discriminants of centred points, and their (members, n, k) logits from the other folds."""
    rows = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    parts = [class_sums(points[part], y[part], n_classes) for part in rows]
    whole = ClassSums(*(np.sum(field, axis=0) for field in zip(*parts, strict=True)))
    held_out = np.empty((len(SHRINKAGES), len(y), n_classes), np.float32)
    for part, sums in zip(rows, parts, strict=True):
        others = ClassSums(*map(np.subtract, whole, sums))
        for member, fit in enumerate(discriminants(others)):
            held_out[member, part] = points[part] @ fit.coefficients + fit.intercept
    return discriminants(whole), held_out
