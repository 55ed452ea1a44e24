"""BRAND's posterior by the mean-field approximation."""

import numpy as np

from .._runtime import blas_threads
from . import _moves, _niw, _variational
from ._brand_model import BrandPrior, Posterior, starting_allocation


def approximate(Z: np.ndarray, prior: BrandPrior, rng: np.random.Generator) -> Posterior:
    """Climb the bound for the batch ``Z`` (n, p). The one partition gives each row its likeliest component."""
    n_known = len(prior.known.dof)
    mixture_prior = _variational.Prior(
        niw=_niw.concatenate([prior.known, prior.novel]),
        shares=prior.dirichlet,
        concentration=np.append(np.zeros(n_known), prior.concentration),
    )
    rows = _variational.unlabelled(Z)
    z = starting_allocation(Z, prior, rng)
    components = np.union1d(np.arange(n_known), z)
    with blas_threads(1):
        owner = np.minimum(components, n_known)
        start = _moves.start(mixture_prior, rows, owner, (z[:, None] == components).astype(float))
        fit = max(_moves.search(mixture_prior, rows, start, rng), key=lambda fit: fit.bound)
    shares = fit.responsibility @ np.eye(n_known + 1)[fit.owner]
    return Posterior(shares.clip(0, 1), fit.log_responsibility.argmax(axis=1)[None])
