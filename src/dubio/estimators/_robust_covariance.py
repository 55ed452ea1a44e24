"""Location and covariance that outliers cannot move."""

from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from .._runtime import RandomState, blas_threads, generator
from ..stats._mcd import fit_mcd, support_size
from ..stats._projection import robust_scale, standardise
from ._settings import check_setting


@dataclass(kw_only=True, eq=False, repr=False)
class RobustCovariance(BaseEstimator):
    """The minimum covariance determinant (MCD) estimator, by FAST-MCD.

    It finds the tightest subset of the rows, scales its covariance to be consistent at the
    Gaussian, and refits to every row that this finds ordinary. The result does not depend on the
    columns' units, and the covariance is always positive definite: it is shrunk towards a
    diagonal when there are fewer than two rows per column, and a direction in which the rows do
    not vary (ties, constant or collinear columns) is given the columns' own spread.

    Parameters
    ----------
    support_fraction : float in [0.5, 1], default 0.75
        The subset has floor(fraction × n) rows. Raising it uses clean data better and
        withstands fewer outliers.
    random_state : int, RandomState or None

    Attributes
    ----------
    location_ : (p,)
    covariance_ : (p, p)
    raw_support_ : (n,) bool
        The subset of least determinant.
    support_ : (n,) bool
        The rows that ``location_`` and ``covariance_`` were computed from.
    """

    support_fraction: float = 0.75
    random_state: RandomState = None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Fit to the rows of ``X`` (n, p). ``y`` is ignored."""
        check_support_fraction(self.support_fraction)
        rows = validate_data(self, X, dtype=np.float64)
        centre, scale = robust_scale(rows)
        h = support_size(self.support_fraction, len(rows))
        with blas_threads(1):  # the matrices are too small to share out
            fit = fit_mcd(standardise(rows, centre, scale), h, generator(self.random_state))
        self.location_ = centre + scale * fit.location
        self.covariance_ = fit.covariance * np.outer(scale, scale)
        self.raw_support_, self.support_ = fit.raw_support, fit.support
        self._scale, self._root = scale, np.linalg.cholesky(fit.covariance)
        return self

    def mahalanobis(self, X: ArrayLike) -> np.ndarray:
        """(n,) squared Mahalanobis distances from ``location_``. Larger is more outlying."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        whitened = solve_triangular(self._root, standardise(rows, self.location_, self._scale).T, lower=True)
        return np.square(whitened).sum(axis=0)


def check_support_fraction(fraction: float) -> None:
    is_majority = isinstance(fraction, Real) and 0.5 <= fraction <= 1
    check_setting("support_fraction", fraction, is_majority, "a majority of the rows, from 0.5 to 1")
