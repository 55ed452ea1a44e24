"""Large changes to an allocation, for warm-up to try.

In many dimensions a split pays only once its halves have settled, which no single
Metropolis-Hastings step can wait for. These changes do not keep the posterior.
"""

import numpy as np

from . import _niw
from ._model import BrandPrior


def perturbed(Z: np.ndarray, z: np.ndarray, prior: BrandPrior, rng: np.random.Generator) -> np.ndarray:
    """A copy of ``z`` in which a component has lost some rows to an empty stick, or all to others."""
    n_known = len(prior.known.dof)
    beliefs = _niw.concatenate([prior.known, prior.novel])
    z, used = z.copy(), np.unique(z)
    vacant = np.setdiff1d(n_known + np.arange(prior.n_sticks), used)

    def fitted(component: int) -> _niw.NIW:
        members = Z[z == component]
        return _niw.update(
            beliefs.take([min(component, n_known)]), _niw.moments(members, np.ones((len(members), 1)))
        )

    kind = rng.choice(["cut", "peel", "dissolve"], p=[0.4, 0.4, 0.2])
    if kind == "dissolve":
        component = rng.choice(used)
        heirs = np.setdiff1d(np.union1d(used, np.arange(n_known)), component)
        if len(heirs):
            scores = _niw.log_predictive(_niw.concatenate([*map(fitted, heirs)]), Z[z == component])
            z[z == component] = heirs[scores.argmax(axis=1)]
    elif len(vacant):
        component = rng.choice(z)
        rows = np.flatnonzero(z == component)
        if kind == "cut":  # across a random direction, which leans to the component's longest
            residuals = Z[rows] - Z[rows].mean(axis=0)
            rank = residuals @ (residuals.T @ (residuals @ residuals[rng.integers(len(rows))]))
        else:  # the outer rows from the core
            rank = _niw.log_predictive(fitted(component), Z[rows])[:, 0]
        z[rows[np.argsort(rank)[: int(rng.uniform(0.15, 0.6) * len(rows))]]] = vacant[0]
    return z
