"""BRAND's posterior by the mean-field approximation."""

from operator import attrgetter

import numpy as np

from ..._runtime import blas_threads
from ...stats import _mixture, _mixture_moves, _niw
from ._model import MOST_STARTING_CLUSTERS, BrandPrior, Posterior, starting_allocation

# Novel shares to start from. Rows seldom leave a known class for a novel one that began too small.
STARTING_SHARES = (0.0, 0.3, 0.6, 0.8)


def approximate(Z: np.ndarray, prior: BrandPrior, rng: np.random.Generator) -> Posterior:
    """Climb the bound for the batch ``Z`` (n, p). Each row goes to its likeliest component."""
    n_known = len(prior.known.dof)
    mixture_prior = _mixture.Prior(
        niw=_niw.concatenate([prior.known, prior.novel]),
        shares=prior.dirichlet,
        concentration=np.append(np.zeros(n_known), prior.concentration),
    )
    rows = _mixture.Rows(Z, np.ones(len(Z)))

    def start(share: float, n_clusters: int) -> _mixture.MixtureFit:
        z = starting_allocation(Z, prior, share, n_clusters, rng)
        components = np.union1d(np.arange(n_known), z)
        owner = np.minimum(components, n_known)
        return _mixture_moves.start(mixture_prior, rows, owner, (z[:, None] == components).astype(float))

    with blas_threads(1):
        starts = [start(0, MOST_STARTING_CLUSTERS), *(start(share, 1) for share in STARTING_SHARES)]
        by_bound = attrgetter("bound")
        fit = max(_mixture_moves.search(mixture_prior, rows, max(starts, key=by_bound), rng), key=by_bound)
    shares = fit.responsibility @ np.eye(n_known + 1)[fit.owner]
    return Posterior(shares.clip(0, 1), fit.log_responsibility.argmax(axis=1)[None])
