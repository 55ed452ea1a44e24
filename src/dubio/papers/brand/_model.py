"""BRAND's prior (eq. 3), built from robust fits to the training classes, and what inference returns."""

from typing import NamedTuple

import numpy as np

from ..._errors import InputError
from ...stats._mcd import RobustFit, fit_mcd, support_size
from ._niw import NIW, centred_on, log_predictive

AMPLE_ROWS_PER_COLUMN = 10  # trimming a class below this leaves its covariance far too narrow
MOST_STARTING_CLUSTERS = 10


class BrandPrior(NamedTuple):
    known: NIW  # one for each of the g classes
    novel: NIW  # a batch of one: the Dirichlet process's base measure
    dirichlet: np.ndarray  # (g + 1,) the classes' α, then the novelty's α₀
    concentration: float  # γ, or where it starts if it has a prior
    concentration_prior: tuple[float, float] | None  # shape and rate of a Gamma
    n_sticks: int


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


def known_prior(fits: list[RobustFit], mean_precision: float | None, dof: float | None) -> NIW:
    """Centre each class's prior on its MCD fit. By default it is worth the rows behind that fit."""
    locations = np.array([fit.location for fit in fits])
    kept = np.array([fit.support.sum() for fit in fits])
    p = locations.shape[1]
    _check_dof("degrees_of_freedom", dof, p)
    # A covariance from m rows makes fresh rows look too far by this factor, and so look novel.
    m = np.maximum(kept, 2 * (p + 2))
    covariances = np.array([fit.covariance for fit in fits]) * ((m - 1) / (m - p - 2))[:, None, None]
    return centred_on(locations, covariances, mean_precision or kept, dof or np.maximum(kept, p + 1) + p + 1)


def novel_prior(fits: list[RobustFit], mean_precision: float, dof: float | None, spread: float) -> NIW:
    """A new class is expected to be shaped like the average known one, and to lie anywhere around them."""
    kept = [fit.support.sum() for fit in fits]
    centre = np.average([fit.location for fit in fits], axis=0, weights=kept)
    pooled = np.average([fit.covariance for fit in fits], axis=0, weights=kept)
    p = len(centre)
    _check_dof("novelty_degrees_of_freedom", dof, p)
    # Under the customary p + 2 most prior covariances are nearly flat, and real classes go unfound.
    return centred_on(centre[None], spread * pooled[None], mean_precision, dof or 2 * p + 2)


def starting_allocation(
    Z: np.ndarray, prior: BrandPrior, share: float, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """Put rows in their likeliest known class, and at least ``share``, the worst fits, in random clusters."""
    scores = log_predictive(prior.known, Z)
    z = scores.argmax(axis=1)
    misfit = log_predictive(prior.novel, Z)[:, 0] - scores.max(axis=1)
    n_novel = max(np.sum(misfit > 0), int(share * len(Z)))
    if n_novel:
        novel = np.argsort(misfit)[-n_novel:]
        seeds = Z[rng.choice(novel, min(n_clusters, prior.n_sticks, n_novel), replace=False)]
        z[novel] = scores.shape[1] + (np.square(seeds).sum(axis=1) - 2 * Z[novel] @ seeds.T).argmin(axis=1)
    return z


def _check_dof(name: str, dof: float | None, p: int) -> None:
    if dof is not None and dof <= p + 1:
        raise InputError(
            f"{name} is {dof:g}, but a covariance in {p} dimensions has no expected value unless it is "
            f"above {p + 1}. Raise it, or leave it unset."
        )
