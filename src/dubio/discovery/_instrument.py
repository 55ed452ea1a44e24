"""A second spectrometer, which reads gain * x(axis + shift) + offset where the first read x(axis)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

MOST_POINTS = 8  # of the axis, by which a shift is first sought
N_STEPS = 8


class Instrument(NamedTuple):
    axis: np.ndarray  # (m,) of the first m columns
    shift: float
    gain: float = 1.0
    offset: float = 0.0

    def apply(self, X: np.ndarray) -> np.ndarray:
        order, moved = np.argsort(self.axis), X.astype(float)
        at = np.clip(self.axis + self.shift, self.axis.min(), self.axis.max())
        moved[:, : len(at)] = self.gain * CubicSpline(self.axis[order], X[:, order], axis=1)(at) + self.offset
        return moved

    def undo(self, X: np.ndarray) -> np.ndarray:
        return Instrument(self.axis, -self.shift, 1 / self.gain, -self.offset / self.gain).apply(X)


def fit_instrument(
    axis: np.ndarray, means: np.ndarray, X: np.ndarray, whiten: Callable[[np.ndarray], np.ndarray]
) -> tuple[Instrument, np.ndarray, np.ndarray]:
    """Generalised least squares of each row on its class's mean, by Gauss and Newton's steps in the shift.

    ``whiten`` is linear, and makes the spread within classes the same in every direction. Also gives each
    row's class, and a mask of the half of the rows that fit best, which leaves out a new class.
    """
    W, step = whiten(X), float(np.median(np.diff(np.sort(axis))))
    spectral = np.arange(X.shape[1]) < len(axis)

    def regress(shift: float) -> tuple[float, Instrument, np.ndarray, np.ndarray]:
        before, at, after = (Instrument(axis, shift + by * step).apply(means) for by in (-1, 0, 1))
        effects = np.stack(
            [at * spectral, np.broadcast_to(spectral, at.shape), (after - before) / (2 * step)], 1
        )
        centres, design = whiten(at), whiten(effects.reshape(-1, X.shape[1])).reshape(len(at), 3, -1)
        estimates, misfit = np.empty((len(at), len(X), 3)), np.empty((len(at), len(X)))
        for k, centre in enumerate(centres):
            estimates[k] = (W - centre) @ np.linalg.pinv(design[k])
            misfit[k] = np.linalg.norm(W - centre - estimates[k] @ design[k], axis=1)
        label, least = misfit.argmin(axis=0), misfit.min(axis=0)
        own, nearest = estimates[label, np.arange(len(X))], least <= np.median(least)
        gain, offset, further = own[nearest].mean(axis=0)
        further = np.clip(further / max(1 + gain, 1e-9), -step, step)
        instrument = Instrument(axis, float(shift + further), float(1 + gain), float(offset))
        return float(np.median(least)), instrument, label, nearest

    fit = min(map(regress, step * np.arange(-MOST_POINTS, MOST_POINTS + 1, 2)), key=lambda one: one[0])
    for _ in range(N_STEPS):
        fit = regress(fit[1].shift)
    return fit[1:]
