"""The normal-inverse-Wishart distribution, conjugate to a Gaussian of unknown mean and covariance.

Everything is batched over k components on the leading axis.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln


class NIW(NamedTuple):
    """Σ ~ inverse-Wishart(dof, scale), and μ given Σ ~ N(mean, Σ / mean_precision)."""

    mean: np.ndarray  # (k, p)
    mean_precision: np.ndarray  # (k,)  λ: how many rows the belief about the mean is worth
    dof: np.ndarray  # (k,)  ν, above p - 1
    scale: np.ndarray  # (k, p, p)

    def take(self, components: np.ndarray | list[int]) -> "NIW":
        return NIW(*(field[components] for field in self))


def update(prior: NIW, X: np.ndarray, weights: np.ndarray) -> NIW:
    """The posterior, given rows ``X`` (n, p) that count for each component as ``weights`` (n, k) say."""
    size = weights.sum(axis=0, dtype=float)
    mean_precision = prior.mean_precision + size
    shift = (weights.T @ X - size[:, None] * prior.mean) / mean_precision[:, None]
    mean = prior.mean + shift
    scale = prior.scale + np.einsum("k,ki,kj->kij", prior.mean_precision, shift, shift)
    for component, weight in enumerate(weights.T):  # centred, so that far rows lose no precision
        rows = np.flatnonzero(weight)
        residuals = (X[rows] - mean[component]) * np.sqrt(weight[rows], dtype=float)[:, None]
        scale[component] += residuals.T @ residuals
    return NIW(mean, mean_precision, prior.dof + size, scale)


def log_normaliser(niw: NIW) -> np.ndarray:
    """(k,) A posterior's, less its prior's, is the log marginal likelihood of the rows."""
    p = niw.mean.shape[1]
    gammas = gammaln((niw.dof[:, None] - np.arange(p)) / 2).sum(axis=1)
    return gammas - (niw.dof * np.linalg.slogdet(np.pi * niw.scale)[1] + p * np.log(niw.mean_precision)) / 2


def log_predictive(niw: NIW, X: np.ndarray) -> np.ndarray:
    """(n, k) log density of each row of ``X`` (n, p) as the next row of each component: a Student t."""
    p = X.shape[1]
    distances, log_root = _distances(niw, X)
    shrink = niw.mean_precision / (niw.mean_precision + 1)
    at_mode = gammaln((niw.dof + 1) / 2) - gammaln((niw.dof + 1 - p) / 2) + p / 2 * np.log(shrink / np.pi)
    return at_mode - log_root - (niw.dof + 1) / 2 * np.log1p(shrink * distances)


def expected_log_density(niw: NIW, X: np.ndarray) -> np.ndarray:
    """(n, k) the mean of each row's Gaussian log density, over each component's mean and covariance."""
    p = X.shape[1]
    distances, log_root = _distances(niw, X)
    at_mode = digamma((niw.dof[:, None] - np.arange(p)) / 2).sum(axis=1) - p * np.log(np.pi)
    return (at_mode - p / niw.mean_precision - niw.dof * distances) / 2 - log_root


def _distances(niw: NIW, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, k) squared distances under each scale, and (k,) half its log determinant."""
    roots, distances = np.linalg.cholesky(niw.scale), np.empty((len(niw.dof), len(X)))
    for component, (mean, whitener) in enumerate(zip(niw.mean, np.linalg.inv(roots), strict=True)):
        whitened = (X - mean) @ whitener.T
        distances[component] = np.einsum("ij,ij->i", whitened, whitened)
    return distances.T, np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
