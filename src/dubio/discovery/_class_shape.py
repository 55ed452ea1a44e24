"""How unlike one class a row is: a ridge Mahalanobis distance from its mean and from its nearest member.

Rows are scaled so that the ridge is 1 in every column. They are then whitened twice: by the covariance
that all classes share, and by the class's own.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..stats._groups import class_means, spans
from ..stats._projection import principal_axes, standardise
from ._rows import Sample

MOST_MEMBERS = 400  # among which the nearest is sought
MOST_RIVALS = 8  # the nearest other classes, towards which a row may lean
BLOCK_CELLS = 2**16  # distances held at once, within cache
RIDGES = np.geomspace(1e-7, 1, 29)  # in squared ranges
RIDGE_FACTOR = 10.0  # times the likeliest ridge, since thin directions fit well but tell classes apart badly
LEVEL_RIDGE = 0.02  # a category's level that a class never showed counts as one seen in 1 row of 50
FARTHEST = 1e12  # scaled values are capped here, so that their products fit in single precision


class Covariance(NamedTuple):
    """I + V diag(variance) V'."""

    axes: np.ndarray  # (p, d) V, orthonormal
    shrink: np.ndarray  # (d,) 1 / sqrt(1 + variance)

    def whiten(self, Z: np.ndarray) -> np.ndarray:
        """(n, p) times the inverse of the symmetric root, so that each column keeps its meaning."""
        return Z - (Z @ self.axes * (1 - self.shrink)) @ self.axes.T

    def explained(self) -> np.ndarray:
        """(p, d) L, where the inverse is I - LL'."""
        return self.axes * np.sqrt(1 - self.shrink**2)


class Shape(NamedTuple):
    """One class, after the shared whitening."""

    mean: np.ndarray  # (p,)
    covariance: Covariance
    members: np.ndarray  # (m, d) whitened coordinates along its axes
    measured: np.ndarray  # (p,) the columns that some member has
    rivals: np.ndarray  # (r,) other classes
    towards: np.ndarray  # (p, r) an offset times this is its whitened length in each one's direction

    def offsets(self, shared: Covariance, W: np.ndarray, missing: np.ndarray) -> np.ndarray:
        """(n, p) from the mean, of rows that ``shared`` has whitened.

        A missing cell takes the value that brings its row nearest, so it cannot count against the row.
        """
        offsets = W - self.mean
        missing = missing | ~self.measured
        if not missing.any():
            return offsets
        # Scaled rows have the precision P = I - LL'. The best step in the columns M is inv(P_MM) (Px)_M.
        gappy = np.flatnonzero(missing.any(axis=1))
        own = self.covariance.explained()
        explained = np.hstack([shared.explained(), shared.whiten(own.T).T])
        gradient = shared.whiten(offsets[gappy] - offsets[gappy] @ own @ own.T)
        step = np.zeros(gradient.shape)
        for rows, absent in _patterns(missing[gappy]):
            precision = np.eye(len(absent)) - explained[absent] @ explained[absent].T
            step[rows[:, None], absent] = np.linalg.solve(precision, gradient[rows[:, None], absent].T).T
        offsets[gappy] -= shared.whiten(step)
        return offsets

    def distances(self, offsets: np.ndarray) -> np.ndarray:
        """(n,) the distance from the mean plus that from the nearest member."""
        along = offsets @ self.covariance.axes
        off = 0 if along.shape == offsets.shape else np.maximum(_squares(offsets) - _squares(along), 0)
        along *= self.covariance.shrink
        # Single precision is enough to choose the member. Its distance is then measured exactly.
        queries = np.ones((len(along), along.shape[1] + 1), np.float32)
        queries[:, :-1] = along
        members = np.vstack([self.members.T, -_squares(self.members) / 2]).astype(np.float32)
        nearest = np.empty(len(along), np.intp)
        for span in spans(len(along), BLOCK_CELLS // len(self.members)):
            nearest[span] = (queries[span] @ members).argmax(axis=1)
        return np.sqrt(_squares(along) + off) + np.sqrt(_squares(along - self.members[nearest]) + off)

    def leans(self, offsets: np.ndarray) -> np.ndarray:
        """(n,) the farthest that a row has gone towards any rival; -inf if there is none."""
        return (self.towards.T @ offsets.T).max(axis=0, initial=-np.inf)


def fit_covariance(centred: np.ndarray, weight: float = 1.0, most_axes: int | None = None) -> Covariance:
    squares, axes = principal_axes(centred, most_axes)
    axes = np.ascontiguousarray(axes)  # as a model file gives them back, so that products round alike
    return Covariance(axes, 1 / np.sqrt(1 + weight * squares / len(centred)))


def fit_shape(W: np.ndarray, missing: np.ndarray, others: np.ndarray, most_axes: int | None = None) -> Shape:
    """The first rows serve as members, so give them in random order.

    ``others`` holds the mean of each class, with NaN for this one and any that has no rows.
    """
    mean = W.mean(axis=0)
    covariance = fit_covariance(W - mean, most_axes=most_axes)
    members = (W[:MOST_MEMBERS] - mean) @ covariance.axes * covariance.shrink
    apart = _squares(others - mean)
    rivals = np.argsort(apart)[:MOST_RIVALS]
    rivals = rivals[apart[rivals] > 0]
    gaps = covariance.whiten(others[rivals] - mean)
    towards = covariance.whiten(gaps / np.sqrt(_squares(gaps))[:, None]).T
    return Shape(mean, covariance, members, np.sum(~missing, axis=0) > 0, rivals, towards)


def fit_units(rows: Sample, ridges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(p,) each column's centre, and a scale under which its ridge is 1. It is infinite for an unused column.

    The ridge is in units of the column's mean range within the classes. Failing that, the unit is the first
    that is not 0 of its range between them, its size, and the others' unit.
    """
    values = np.where(rows.missing, np.nan, rows.X)
    classes = [values[rows.label == k] for k in np.unique(rows.label)]
    low, high = (np.array([end.reduce(one) for one in classes]) for end in (np.fmin, np.fmax))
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
    ridges[:n_numeric] = RIDGE_FACTOR * _likeliest_ridge(Z[rows.label == k] for k in np.unique(rows.label))
    within = Z - class_means(Z, rows.label)[rows.label]
    if n_numeric < len(ridges) and within.size and (variance := np.mean(within**2)) > RIDGES[0]:
        ridges[:n_numeric] = min(ridges[0], variance)
    return ridges


def _likeliest_ridge(classes: Iterable[np.ndarray]) -> float:
    """The ridge under which each row, left out, is likeliest, whatever its own distance from the mean."""
    loss = np.zeros(len(RIDGES))
    for Z in classes:
        n, p = Z.shape
        centred = Z - Z.mean(axis=0)
        centred = centred[centred.any(axis=1)]
        if len(centred) < 3:
            continue
        squares, axes = principal_axes(centred)
        leverage = 1 / n + (centred @ axes) ** 2 @ (1 / (squares[:, None] + n * RIDGES))
        left = np.maximum(1 - leverage, 1e-12)
        squared = np.maximum(1 / left - n / (n - 1), 1e-12)  # Sherman and Morrison, up to a factor
        log_det = np.log(squares[:, None] / n + RIDGES).sum(axis=0) + (p - len(squares)) * np.log(RIDGES)
        loss += n * (log_det + np.mean(np.log(left) + p * np.log(squared), axis=0))
    return float(RIDGES[loss.argmin()] if loss.any() else RIDGES[-1])


def _patterns(missing: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows that lack the same columns, and those columns."""
    packed = np.ascontiguousarray(np.packbits(missing, axis=1))
    pattern = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True)[1]
    for rows in np.split(np.argsort(pattern, kind="stable"), np.cumsum(np.bincount(pattern))[:-1]):
        yield rows, np.flatnonzero(missing[rows[0]])


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)
