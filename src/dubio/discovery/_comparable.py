"""Training rows made ready for distances: categories completed, columns in one unit."""

from collections.abc import Sequence

import numpy as np

from ..stats._groups import class_means
from ..stats._projection import standardise
from ._class_shape import RIDGES, likeliest_ridge
from ._sample import Sample

RIDGE_FACTOR = 10.0  # times the likeliest ridge, since thin directions fit well but tell classes apart badly
LEVEL_RIDGE = 0.02  # a category's level that a class never showed counts as one seen in 1 row of 50
FARTHEST = 1e12  # scaled values are capped here, so that their products fit in single precision


def fit_units(rows: Sample, ridges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(p,) each column's centre, and a scale under which its ridge is 1. It is infinite for an unused column.

    The ridge is in units of the column's mean range within the classes. Failing that, the unit is the first
    that is not 0 of its range between them, its size, and the others' unit.
    """
    order = np.argsort(rows.label, kind="stable")
    values = np.where(rows.missing, np.nan, rows.X)[order]
    starts = np.unique(rows.label[order], return_index=True)[1]
    low, high = (
        np.array([end.reduce(one) for one in np.split(values, starts[1:])]) for end in (np.fmin, np.fmax)
    )
    lowest, highest = np.fmin.reduce(low), np.fmax.reduce(high)
    varies = high - low > 1e-12 * np.abs(high)
    unit = np.where(varies, high - low, 0).sum(axis=0) / np.maximum(varies.sum(axis=0), 1)
    between = np.where(highest - lowest > 1e-12 * np.abs(highest), highest - lowest, np.abs(highest))
    unit = np.where(unit > 0, unit, between)
    unit[unit == 0] = np.median(unit[unit > 0]) if (unit > 0).any() else 1
    return np.nan_to_num(lowest / 2 + highest / 2), np.where(unit > 0, unit, np.inf) * np.sqrt(ridges)


def fit_ridges(rows: Sample, n_numeric: int) -> np.ndarray:
    """(p,) what is added to each column's variance, in squared units.

    Beside categories, the numbers' ridge is at most their mean variance, or the levels would drown them.
    """
    ridges = np.full(rows.X.shape[1], LEVEL_RIDGE)
    Z = standardise(rows.X, *fit_units(rows, np.ones(1)), FARTHEST)[:, :n_numeric]
    Z = Z[:, np.ptp(Z, axis=0) > 0]
    ridges[:n_numeric] = RIDGE_FACTOR * likeliest_ridge(Z[rows.label == k] for k in np.unique(rows.label))
    within = Z - class_means(Z, rows.label)[rows.label]
    if n_numeric < len(ridges) and within.size and (variance := np.mean(within**2)) > RIDGES[0]:
        ridges[:n_numeric] = min(ridges[0], variance)
    return ridges


def with_other_levels(X: np.ndarray, missing: np.ndarray | None, levels: Sequence[int]) -> tuple:
    """The rows and their mask, with one more indicator for each category: that none of its own is on.

    ``levels`` counts each category's indicators, which are the last columns.
    """
    X = np.asarray(X, float)
    if not levels:
        return X, missing
    starts = _starts(X.shape[1], levels)
    other = 1 - np.add.reduceat(X, starts, axis=1)
    if missing is None:
        return np.hstack([X, other]), None
    return np.hstack([X, other * ~missing[:, starts]]), np.hstack([missing, missing[:, starts]])


def n_measured(missing: np.ndarray, levels: Sequence[int]) -> np.ndarray:
    """(n,) in the user's columns, of which a category is one."""
    width = missing.shape[1]
    return np.sum(~missing[:, np.append(np.arange(width - sum(levels)), _starts(width, levels))], axis=1)


def _starts(width: int, levels: Sequence[int]) -> np.ndarray:
    """The first column of each category."""
    return width - np.cumsum(levels[::-1], dtype=int)[::-1]
