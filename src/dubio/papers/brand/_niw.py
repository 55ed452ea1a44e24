"""The normal-inverse-Wishart distribution, conjugate to a Gaussian of unknown mean and covariance.

Everything is batched over k components on the leading axis, and a batch of one broadcasts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln, multigammaln


class NIW(NamedTuple):
    """Σ ~ inverse-Wishart(dof, scale), and μ given Σ ~ N(mean, Σ / mean_precision)."""

    mean: np.ndarray  # (k, p)
    mean_precision: np.ndarray  # (k,)  λ: how many rows the belief about the mean is worth
    dof: np.ndarray  # (k,)  ν, above p - 1
    scale: np.ndarray  # (k, p, p)

    def take(self, components: np.ndarray | Sequence[int] | slice) -> "NIW":
        return NIW(*(field[components] for field in self))


class Moments(NamedTuple):
    """Sufficient statistics of weighted rows. Centred, so that far rows lose no precision."""

    size: np.ndarray  # (k,)  total weight
    mean: np.ndarray  # (k, p)  zero where the size is
    scatter: np.ndarray  # (k, p, p)  Σ weight (x - mean)(x - mean)ᵀ


def centred_on(mean: np.ndarray, covariance: np.ndarray, mean_precision: object, dof: object) -> NIW:
    """The NIW whose expectations are ``mean`` (k, p) and ``covariance`` (k, p, p). Needs dof > p + 1."""
    k, p = mean.shape
    precisions, dofs = (np.full(k, value, dtype=float) for value in (mean_precision, dof))
    return NIW(mean, precisions, dofs, (dofs - p - 1)[:, None, None] * covariance)


def concatenate(parts: Sequence[NIW]) -> NIW:
    return NIW(*map(np.concatenate, zip(*parts, strict=True)))


def moments(X: np.ndarray, weights: np.ndarray) -> Moments:
    """Statistics of rows ``X`` (n, p) under each column of ``weights`` (n, k)."""
    size = weights.sum(axis=0, dtype=float)
    mean = weights.T @ X / np.where(size > 0, size, 1)[:, None]
    scatter = np.empty((len(size), X.shape[1], X.shape[1]))
    for component, weight in enumerate(weights.T):
        rows = np.flatnonzero(weight)
        residuals = (X[rows] - mean[component]) * np.sqrt(weight[rows], dtype=float)[:, None]
        scatter[component] = residuals.T @ residuals
    return Moments(size, mean, scatter)


def pool(a: Moments, b: Moments) -> Moments:
    """Statistics of two sets of rows taken together, component by component."""
    size = a.size + b.size
    share = b.size / np.where(size > 0, size, 1)
    gap = b.mean - a.mean
    between = (a.size * share)[:, None, None] * gap[:, :, None] * gap[:, None, :]
    return Moments(size, a.mean + share[:, None] * gap, a.scatter + b.scatter + between)


def update(prior: NIW, data: Moments) -> NIW:
    """The posterior. The prior acts as ``mean_precision`` rows whose scatter is its scale."""
    mean_precision, mean, scale = pool(Moments(prior.mean_precision, prior.mean, prior.scale), data)
    return NIW(mean, mean_precision, prior.dof + data.size, scale)


def log_normaliser(niw: NIW) -> np.ndarray:
    """(k,) log of the integral of the unnormalised density."""
    p = niw.mean.shape[1]
    return (
        multigammaln(niw.dof / 2, p)
        + niw.dof / 2 * (p * np.log(2) - np.linalg.slogdet(niw.scale)[1])
        + p / 2 * np.log(2 * np.pi / niw.mean_precision)
    )


def log_marginal(prior: NIW, data: Moments) -> np.ndarray:
    """(k,) log probability of each component's rows, with its mean and covariance integrated out."""
    p = prior.mean.shape[1]
    gaussian = data.size * p / 2 * np.log(2 * np.pi)
    return log_normaliser(update(prior, data)) - log_normaliser(prior) - gaussian


def log_predictive(niw: NIW, X: np.ndarray) -> np.ndarray:
    """(n, k) log density of each row of ``X`` (n, p) as the next row of each component: a Student t."""
    p, (distances, log_root) = X.shape[1], _distances(niw, X)
    shrink = niw.mean_precision / (niw.mean_precision + 1)
    at_mode = gammaln((niw.dof + 1) / 2) - gammaln((niw.dof + 1 - p) / 2) + p / 2 * np.log(shrink / np.pi)
    return at_mode - log_root - (niw.dof + 1) / 2 * np.log1p(shrink * distances)


def expected_log_density(niw: NIW, X: np.ndarray) -> np.ndarray:
    """(n, k) the mean of each row's Gaussian log density, over each component's mean and covariance."""
    p, (distances, log_root) = X.shape[1], _distances(niw, X)
    at_mode = digamma((niw.dof[:, None] - np.arange(p)) / 2).sum(axis=1) - p * np.log(np.pi)
    return (at_mode - p / niw.mean_precision - niw.dof * distances) / 2 - log_root


def _distances(niw: NIW, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, k) squared distances under each scale, and (k,) half its log determinant."""
    roots, distances = np.linalg.cholesky(niw.scale), np.empty((len(niw.dof), len(X)))
    for component, (mean, whitener) in enumerate(zip(niw.mean, np.linalg.inv(roots), strict=True)):
        whitened = (X - mean) @ whitener.T
        distances[component] = np.einsum("ij,ij->i", whitened, whitened)
    return distances.T, np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
