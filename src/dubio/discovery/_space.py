"""The coordinates in which rows are compared, whatever the table's width and units."""

from typing import NamedTuple

import numpy as np

from ..stats._groups import class_means
from ..stats._projection import principal_axes
from ..stats._scaling import Scaling, fit_scaling
from ._conformity import Conformity

FEWEST_AXES, MOST_AXES = 30, 150
ROWS_PER_AXIS, LEAST_ROWS_PER_AXIS = 16, 4  # past the fewest axes, and up to them
EXACT_UP_TO = 600  # rows or columns; past this a randomised SVD is quicker
RIDGE = 0.2  # of the mean variance within classes, so that noise in thin axes does not choose neighbours
LEAST_BETWEEN = 0.05  # share of an axis's variance that is taken to lie between classes


class Space(NamedTuple):
    scaling: Scaling
    axes: np.ndarray  # (p, d) the most telling first

    def apply(self, X: np.ndarray) -> np.ndarray:
        return self.scaling.apply(X) @ self.axes

    def turned(self, directions: np.ndarray) -> "Space":
        return Space(self.scaling, self.axes @ directions)


def principal_space(X: np.ndarray, conformity: Conformity) -> Space:
    """Principal axes of the standardised columns that ``conformity`` uses.

    An indicator is scaled as if its level were in half of the rows, however rare it is.
    """
    scaling, p = fit_scaling(X), X.shape[1]
    factor = np.where(np.arange(p) < p - sum(conformity.levels), scaling.factor, 2.0)
    scaling = scaling._replace(factor=factor * np.isfinite(conformity.scale[:p]))
    fewest = np.clip(len(X) // LEAST_ROWS_PER_AXIS, 3, FEWEST_AXES)
    n_axes = int(np.clip(len(X) // ROWS_PER_AXIS, fewest, MOST_AXES))
    iterations = 3 if min(X.shape) > EXACT_UP_TO else None
    return Space(scaling, principal_axes(scaling.apply(X), n_axes, iterations=iterations)[1])


def discriminants(A: np.ndarray, label: np.ndarray) -> np.ndarray:
    """(d, d) directions that whiten centred rows within their classes, of which -1 is none.

    Each is weighted by the share of its variance, over all the rows, that those classes leave unexplained.
    """
    known = label >= 0
    offsets = A[known] - class_means(A[known], label[known])[label[known]]
    total = A.T @ A / len(A) + 1e-12 * np.eye(A.shape[1])
    within = offsets.T @ offsets / len(offsets) + total / len(offsets) ** 2  # a class may have one row
    variance, directions = np.linalg.eigh(within)
    whitener = directions / np.sqrt(np.maximum(variance, 0) + RIDGE * variance.mean())
    variance, directions = np.linalg.eigh(whitener.T @ total @ whitener)
    whitener = whitener @ directions[:, ::-1]
    between = 1 - np.einsum("ij,ij->j", whitener, within @ whitener) / variance[::-1]
    return whitener * np.sqrt(np.clip(between, LEAST_BETWEEN, 1))
