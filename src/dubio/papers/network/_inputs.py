"""The network's inputs: standardised columns, or the principal components of many."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...stats._projection import Projection, principal_axes, standardise, with_fixed_signs
from ._network import with_ones

ROUNDING = 1e-12  # a spread this far below the mean is rounding error


@dataclass(frozen=True, eq=False)
class Inputs(Projection):
    def __call__(self, X: np.ndarray) -> np.ndarray:
        """(n, I + 1) inputs, ending in the column of ones."""
        return with_ones(self.apply(X))


def learn_inputs(X: np.ndarray, n_components: int | None) -> Inputs:
    """Standardise. Of more columns than ``n_components``, keep so many components, of mean variance one."""
    mean, spread = X.mean(axis=0), X.std(axis=0)
    scale = np.where(spread > ROUNDING * np.abs(mean), spread, np.inf)
    if n_components is None or X.shape[1] <= n_components:
        return Inputs(mean, scale, sparse.eye_array(X.shape[1], format="csr"))
    squares, axes = principal_axes(standardise(X, mean, scale), n_components)
    return Inputs(mean, scale, with_fixed_signs(axes) / np.sqrt(squares.mean() / len(X) or np.inf))
