"""How far a row may lie from every component and still be ordinary."""

from typing import NamedTuple

import numpy as np

from ..stats._mixture import squared_distances
from ._subspace import Projected, Subspace, project

STRAY_RATE = 1e-4  # of ordinary rows, if the tail of their distances is exponential
SURE_RATE = 0.01  # of ordinary rows at most, whatever the tail
TAIL_SHARE = 0.2  # the farthest rows, from which the tail is extrapolated
MOST_IN_TAIL = 100
CENSORED = 0.1  # the very farthest of those are only counted, so that outliers have no say
GROSS = 3.0  # times the extrapolated limit: a row past this is not ordinary, even in training
LEAST_OFF = 0.01  # standard deviations; less than this off the subspace is rounding


class StrayModel(NamedTuple):
    """Components in a subspace, and the distances from them at which a row is remote."""

    space: Subspace
    mean: np.ndarray  # (k, d)
    whitener: np.ndarray  # (k, d, d)
    limits: np.ndarray  # (2,) within the subspace, and off it


def distances(projected: Projected, mean: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    """(n, 2) Mahalanobis distance from the nearest component, and distance off the subspace."""
    within = np.sqrt(squared_distances(mean, whitener, projected.Z).min(axis=1))
    return np.column_stack([within, projected.off])


def remoteness(stray_model: StrayModel, X: np.ndarray) -> np.ndarray:
    """(n,) distance as a multiple of the limit. A row past 1 is remote."""
    measured = distances(project(stray_model.space, X), stray_model.mean, stray_model.whitener)
    return np.maximum(*(measured / stray_model.limits).T)


def limits(ordinary: np.ndarray, rate: float = STRAY_RATE) -> np.ndarray:
    """(2,) limits that another row passes at about ``rate``, given (n, 2) `distances` of its like."""
    n_kinds = 1 + bool(np.median(ordinary[:, 1]) > 0)
    found = []
    for sample in np.sort(ordinary, axis=0).T:
        extrapolated = tail_quantile(sample, rate / n_kinds)
        sample = sample[sample <= GROSS * extrapolated]
        rank = int(np.ceil((len(sample) + 1) * (1 - max(rate, SURE_RATE) / n_kinds)))  # conformal
        found.append(max(extrapolated, sample[min(rank, len(sample)) - 1], LEAST_OFF))
    return np.array(found)


def tail_quantile(ascending: np.ndarray, rate: float) -> float:
    """What a further value exceeds with chance ``rate``, if the tail is exponential of unknown scale."""
    n = len(ascending)
    k = min(max(int(TAIL_SHARE * n), 4), MOST_IN_TAIL, n - 1)
    if k < 1:
        return float(GROSS * ascending[-1])
    threshold = ascending[-k - 1]
    seen = k - int(CENSORED * k)
    excess = np.minimum(ascending[-k:], ascending[seen - k - 1]) - threshold
    return float(threshold + excess.sum() * (((k + 1) / (n + 1) / rate) ** (1 / seen) - 1))
