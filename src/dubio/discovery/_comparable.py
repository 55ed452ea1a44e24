"""Training rows made ready for distances: copies dropped, categories completed, columns in one unit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..stats._groups import class_means, rank_within
from ..stats._projection import standardise
from ._class_shape import RIDGES, likeliest_ridge

RIDGE_FACTOR = 10.0  # times the likeliest ridge, since thin directions fit well but tell classes apart badly
LEVEL_RIDGE = 0.02  # a category's level that a class never showed counts as one seen in 1 row of 50
FARTHEST = 1e12  # scaled values are capped here, so that their products fit in single precision


class Rows(NamedTuple):
    X: np.ndarray  # (n, p) as `with_other_levels` gives them
    missing: np.ndarray  # (n, p)
    label: np.ndarray  # (n,)
    group: np.ndarray  # (n,)

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(*(field[rows] for field in self))


class Scaling(NamedTuple):
    centre: np.ndarray  # (p,)
    scale: np.ndarray  # (p,) the square root of the ridge; infinite for a column that was never measured

    def apply(self, X: np.ndarray) -> np.ndarray:
        return standardise(X, self.centre, self.scale, FARTHEST)


def fit_scaling(rows: Rows, ridges: np.ndarray) -> Scaling:
    """A column's unit is its mean range within the classes.

    Failing that, it is the first that is not 0 of its range between them, its size, and the others' unit.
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
    return Scaling(
        np.nan_to_num(lowest / 2 + highest / 2), np.where(unit > 0, unit, np.inf) * np.sqrt(ridges)
    )


def fit_ridges(rows: Rows, n_numeric: int) -> np.ndarray:
    """(p,) what is added to each column's variance, in squared units.

    Beside categories, the numbers' ridge is at most their mean variance, or the levels would drown them.
    """
    ridges = np.full(rows.X.shape[1], LEVEL_RIDGE)
    Z = fit_scaling(rows, np.ones(1)).apply(rows.X)[:, :n_numeric]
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


def without_copies(X: np.ndarray, label: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, bool]:
    """The rows less their copies, and whether the table is so coarse that rows repeat by chance.

    It is, if it has more pairs of rows than its columns' values have combinations. Indicators are not
    counted, since few of their combinations occur. Only whole repeats of the table are then copies.
    """
    seen: dict[tuple[int, bytes], int] = {}
    code = np.array([seen.setdefault((label[row], X[row].tobytes()), len(seen)) for row in rows])
    copies, rank = np.bincount(code), rank_within(code)
    once = rows[rank < copies[code] // np.gcd.reduce(copies)]
    log_combinations = 0.0
    for column in X.T:
        n_values = len(np.unique(column[once]))
        log_combinations += np.log(n_values) if n_values > 2 else 0
        if log_combinations > 2 * np.log(len(once)) - np.log(2):
            return rows[rank == 0], False
    return once, True


def _starts(width: int, levels: Sequence[int]) -> np.ndarray:
    """The first column of each category."""
    return width - np.cumsum(levels[::-1], dtype=int)[::-1]
