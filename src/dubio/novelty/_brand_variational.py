"""BRAND's posterior by the mean-field approximation."""

from collections import deque

import numpy as np

from .._runtime import Advance, blas_threads
from . import _moves, _niw, _variational
from ._brand_model import BrandPrior, Posterior, starting_allocation


def approximate(
    Z: np.ndarray, prior: BrandPrior, n_starts: int, rng: np.random.Generator, advance: Advance
) -> Posterior:
    """The best of ``n_starts`` searches. ``advance`` is told of each."""
    fits = []
    with blas_threads(1):
        for _ in range(n_starts):
            fits = [max([*fits, _search(Z, prior, rng)], key=lambda fit: fit.bound)]
            advance(1)
    (best,) = fits
    n_known = len(prior.known.dof)
    shares = best.responsibility @ np.eye(n_known + 1)[best.owner]
    components = np.where(best.owner < n_known, best.owner, n_known + np.arange(len(best.owner)))
    return Posterior(shares.clip(0, 1), components[best.log_responsibility.argmax(axis=1)][None])


def _search(Z: np.ndarray, prior: BrandPrior, rng: np.random.Generator) -> _variational.Fit:
    n_known = len(prior.known.dof)
    mixture_prior = _variational.Prior(
        niw=_niw.concatenate([prior.known, prior.novel]),
        shares=prior.dirichlet,
        concentration=np.append(np.zeros(n_known), prior.concentration),
    )
    z = starting_allocation(Z, prior, rng)
    components = np.union1d(np.arange(n_known), z)
    rows = _variational.unlabelled(Z)
    fit = _moves.start(mixture_prior, rows, np.minimum(components, n_known), (z[:, None] == components) * 1.0)
    return deque(_moves.search(mixture_prior, rows, fit, rng), maxlen=1).pop()
