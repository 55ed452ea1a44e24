"""The coordinates in which rows are compared, whatever the table's width and units."""

from typing import NamedTuple

import numpy as np

from ..stats._groups import class_means
from ..stats._projection import principal_axes, standardise

FEWEST_AXES, MOST_AXES = 30, 150
ROWS_PER_AXIS, LEAST_ROWS_PER_AXIS = 16, 4  # past the fewest axes, and up to them
EXACT_UP_TO = 600  # rows or columns; past this a randomised SVD is quicker
WILD = 6.0  # standard deviations, past which a cell counts by its logarithm
LEVEL_SCALE = 0.5  # of an indicator, however rare its level
RIDGE = 0.2  # of the mean variance within classes, so that noise in thin axes does not choose neighbours
LEAST_BETWEEN = 0.05  # share of an axis's variance that is taken to lie between classes


class Space(NamedTuple):
    centre: np.ndarray  # (p,)
    scale: np.ndarray  # (p,) infinite for a column that plays no part
    axes: np.ndarray  # (p, d) the most telling first

    def apply(self, X: np.ndarray) -> np.ndarray:
        return _tamed(standardise(X, self.centre, self.scale)) @ self.axes


def column_scales(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and spread, less its outer hundredths. A constant column's spread is infinite."""
    size = np.abs(X).max(axis=0)
    size[size == 0] = 1
    unit = X / size  # so that no square overflows or vanishes
    inner = np.clip(unit, *np.quantile(unit, [0.01, 0.99], axis=0, method="nearest"))
    inner = np.where(np.ptp(inner, axis=0) > 1e-12 * np.abs(inner).max(axis=0), inner, unit)
    spread = inner.std(axis=0) * (np.ptp(unit, axis=0) > 1e-12)
    return inner.mean(axis=0) * size, np.where(spread > 0, spread * size, np.inf)


def fit_space(X: np.ndarray, label: np.ndarray, n_numeric: int) -> Space:
    """Principal axes of all the rows, whitened within the classes of those whose label is not -1.

    Each axis is then weighted by the share of its variance that those classes do not account for.
    """
    centre, scale = column_scales(X)
    scale[n_numeric:][np.isfinite(scale[n_numeric:])] = LEVEL_SCALE
    standard, known = _tamed(standardise(X, centre, scale)), label >= 0
    fewest = np.clip(len(X) // LEAST_ROWS_PER_AXIS, 3, FEWEST_AXES)
    n_axes = int(np.clip(len(X) // ROWS_PER_AXIS, fewest, MOST_AXES))
    axes = principal_axes(standard, n_axes, iterations=3 if min(X.shape) > EXACT_UP_TO else None)[1]

    along = standard @ axes
    along -= along.mean(axis=0)
    offsets = along[known] - class_means(along[known], label[known])[label[known]]
    total = along.T @ along / len(X) + 1e-12 * np.eye(axes.shape[1])
    within = offsets.T @ offsets / len(offsets) + total / len(offsets) ** 2  # a class may have one row
    variance, directions = np.linalg.eigh(within)
    whitener = directions / np.sqrt(np.maximum(variance, 0) + RIDGE * variance.mean())
    variance, directions = np.linalg.eigh(whitener.T @ total @ whitener)
    whitener = whitener @ directions[:, ::-1]
    between = 1 - np.einsum("ij,ij->j", whitener, within @ whitener) / variance[::-1]
    return Space(centre, scale, axes @ whitener * np.sqrt(np.clip(between, LEAST_BETWEEN, 1)))


def _tamed(standard: np.ndarray) -> np.ndarray:
    wild = np.abs(standard) > WILD
    standard[wild] = np.sign(standard[wild]) * WILD * (1 + np.log(np.abs(standard[wild]) / WILD))
    return standard
