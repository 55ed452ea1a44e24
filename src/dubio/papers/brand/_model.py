"""BRAND's prior (eq. 3), built from robust fits to the training classes, and what inference returns."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ...stats._mcd import RobustFit, fit_mcd, support_size
from ._niw import NIW, log_predictive

AMPLE_ROWS_PER_COLUMN = 10  # trimming a class below this leaves its covariance far too narrow
MOST_STARTING_CLUSTERS = 10


class BrandPrior(NamedTuple):
    beliefs: NIW  # (g + 1) of each known class, then the Dirichlet process's base measure
    dirichlet: np.ndarray  # (g + 1,) the classes' α, then the novelty's α₀
    concentration: float  # γ, or where it starts if it has a prior
    concentration_prior: tuple[float, float] | None  # shape and rate of a Gamma
    n_sticks: int

    @property
    def n_known(self) -> int:
        return len(self.dirichlet) - 1


class Posterior(NamedTuple):
    shares: np.ndarray  # (n, g + 1) each row's probability of each known class, then of novelty
    partitions: np.ndarray  # (s, n) draws of each row's component
    draws: dict[str, np.ndarray] | None = None  # (chains, draws) each
    doubts: tuple[str, ...] = ()  # reasons not to trust the rest


def fit_class(Z: np.ndarray, fraction: float | None, rng: np.random.Generator) -> RobustFit:
    """A class's MCD. By default it trims a quarter of the rows, or as few as 5% if they are scarce."""
    n, p = Z.shape
    if fraction is None:
        fraction = float(np.clip(AMPLE_ROWS_PER_COLUMN * p / n, 0.75, 0.95))
    return fit_mcd(Z, support_size(fraction, n), rng)


def prior_beliefs(
    fits: list[RobustFit],
    mean_precision: float | None,
    dof: float | None,
    novel_mean_precision: float,
    novel_dof: float | None,
    novel_spread: float,
) -> NIW:
    """Centre each class's prior on its MCD fit. By default it is worth the rows behind that fit.

    A new class is expected to be shaped like the average known one, and to lie anywhere around them.
    """
    means = np.array([fit.location for fit in fits])
    covariances = np.array([fit.covariance for fit in fits])
    kept = np.array([fit.support.sum() for fit in fits])
    g, p = means.shape
    means = np.vstack([means, np.average(means, axis=0, weights=kept)])
    covariances = np.vstack([covariances, [np.average(covariances, axis=0, weights=kept)]])
    # A covariance from m rows makes fresh rows look too far by this factor, and so look novel.
    m = np.maximum(kept, 2 * (p + 2))
    widening = np.append((m - 1) / (m - p - 2), novel_spread)
    precisions = np.append(np.full(g, mean_precision or kept, float), novel_mean_precision)
    # Under the customary p + 2 most novel covariances are nearly flat, and real classes go unfound.
    dofs = np.append(np.full(g, dof or np.maximum(kept, p + 1) + p + 1, float), novel_dof or 2 * p + 2)
    return NIW(means, precisions, dofs, ((dofs - p - 1) * widening)[:, None, None] * covariances)


def starting_allocation(
    Z: np.ndarray, prior: BrandPrior, share: float, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """Put rows in their likeliest known class, and at least ``share``, the worst fits, in random clusters."""
    scores = log_predictive(prior.beliefs, Z)
    z = scores[:, :-1].argmax(axis=1)
    misfit = scores[:, -1] - scores[:, :-1].max(axis=1)
    n_novel = max(np.sum(misfit > 0), int(share * len(Z)))
    if n_novel:
        novel = np.argsort(misfit)[-n_novel:]
        seeds = Z[rng.choice(novel, min(n_clusters, prior.n_sticks, n_novel), replace=False)]
        z[novel] = prior.n_known + cdist(Z[novel], seeds).argmin(axis=1)
    return z
