"""How the measurements have drifted: as a batch's controls show, or as the known classes have all moved."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import logsumexp, softmax

from ..stats._groups import class_means, indicator
from ..stats._neighbours import squared_distances
from ..stats._projection import standardise
from ._class_shape import FARTHEST, fit_covariance
from ._conformity import Conformity
from ._grouping import FEWEST_ROWS
from ._mixture import TAIL
from ._rows import Sample

SHIFT_ROWS = 400  # of the batch, in which a shift is sought
SIGNIFICANT = 2.5  # standard errors, in each of two classes
MOST_STARTS, EM_STEPS = 8, 12  # of the search for an offset
MOST_POINTS, NEWTON_STEPS = 8, 8  # of the search along a spectrum's axis


class Instrument(NamedTuple):
    """A second spectrometer, which reads gain * x(axis + shift) + offset where the first read x(axis)."""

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


class Shift(NamedTuple):
    instrument: Instrument | None
    offset: np.ndarray  # (p,) what is left after that, in the user's units

    def undo(self, X: np.ndarray) -> np.ndarray:
        return (X if self.instrument is None else self.instrument.undo(X)) - self.offset


def adjust_to(
    training: Sample, controls: Sample, n_numeric: int, rng: np.random.Generator
) -> tuple[Shift, Sample, Sample]:
    """The controls' mean difference from their classes, the controls without it, and rows to learn from.

    Those are the controls, and each training row plus its class's own drift and one control's scatter. It
    joins that control's specimen, so a held-out fit has not seen the scatter, as none has seen the batch's.
    """
    means, label = class_means(training.X, training.label), controls.label
    measured = ~controls.missing & (np.arange(training.X.shape[1]) < n_numeric)
    differences = (controls.X - means[label]) * measured
    shift = Shift(None, differences.sum(axis=0) / np.maximum(measured.sum(axis=0), 1))
    rest = (differences - shift.offset) * measured
    controls = controls._replace(X=shift.undo(controls.X))

    # Each class's drift is a random effect. A control's scatter is what the others leave unexplained.
    sums, sizes = indicator(label, len(means)) @ rest, np.bincount(label, minlength=len(means))[:, None]
    shrinkage = _variance_ratio(rest / ((training.X - means[training.label]).std(axis=0) + 1e-150), label)
    drift = sums / (sizes + shrinkage)
    scatter = rest - (sums[label] - rest) / (sizes[label] - 1 + shrinkage)

    place = np.argsort(np.argsort(training.label + rng.random(len(training.X))))
    lender = rng.permutation(len(label))[place % len(label)]
    added = np.where(sizes[training.label] > 0, drift[training.label] + scatter[lender], rest[lender])
    moved = training._replace(X=training.X + added, group=controls.group[lender])
    return shift, controls, Sample(*map(np.concatenate, zip(moved, controls, strict=True)))


def _variance_ratio(Z: np.ndarray, label: np.ndarray) -> float:
    """Of the variance within the classes to that between them, by a one-way analysis of all the columns."""
    sizes, n = np.unique(label, return_counts=True)[1], len(label)
    if len(sizes) in (1, n):
        return np.inf
    Z = Z[:, np.abs(Z).max(axis=0) < FARTHEST]  # a column that was constant in training has no unit
    own = class_means(Z, label)[label]
    within = np.sum((Z - own) ** 2) / (n - len(sizes))
    between = (np.sum(own**2) - (len(sizes) - 1) * within) / (n - sizes @ sizes / n)
    return max(within / between, 1e-9) if between > 0 else np.inf


def find_shift(
    training: Sample, conformity: Conformity, axis: np.ndarray | None, sample: Sample, alpha: float
) -> Shift | None:
    """A change of spectrometer, or else a common offset, if undoing it makes two classes fit that did not.

    Rows of known classes have uniform p-values whatever their shares, so shares cannot pass for a shift.
    One class could be a new one, moved on to a known one, so it takes two.
    """
    n_numeric = conformity.layout.n_numeric
    n_specimens = conformity.n_specimens
    rows = conformity.whiten(sample.X, sample.missing)
    sample, rows = sample.take(~rows.sparse), rows.take(~rows.sparse)
    if len(sample.X) < 2 * FEWEST_ROWS or len(n_specimens) < 2 or not n_numeric:
        return None
    nearest = squared_distances(rows.W, np.array([shape.mean for shape in conformity.shapes])).argmin(axis=1)
    before = rows.best_p_values(rows.p_values_for(nearest), alpha)
    if not _misfit(before, n_specimens.sum()):
        return None
    for shift in _candidates(training, conformity.scale[:n_numeric], axis, sample.X):
        after = conformity.whiten(shift.undo(sample.X), sample.missing).p_values()
        if _is_mended(before, after, n_specimens, alpha):
            return shift
    return None


def _is_mended(before: np.ndarray, after: np.ndarray, n_specimens: np.ndarray, alpha: float) -> bool:
    """Whether most rows fit now, and the two commonest classes' p-values are over halfway to uniform."""
    fits = after > alpha
    if fits.any(axis=1).mean() <= 0.5:
        return False
    for _ in range(2):
        k = fits.sum(axis=0).argmax()
        own = fits[:, k]
        if own.sum() < FEWEST_ROWS or not _misfit(before[own], n_specimens[k]):
            return False
        if after[own].max(axis=1).mean() <= (before[own].mean() + 0.5) / 2:
            return False
        fits = fits & ~own[:, None]
    return True


def _misfit(p: np.ndarray, n_specimens: int) -> bool:
    """Wilcoxon's test that the p-values, which are ranks among so many specimens, are below a half."""
    return bool(0.5 - p.mean() > SIGNIFICANT * np.sqrt((1 / len(p) + 1 / n_specimens) / 12))


def _candidates(
    training: Sample, scale: np.ndarray, axis: np.ndarray | None, X: np.ndarray
) -> Iterator[Shift]:
    """``scale`` is of the numeric columns, which come first."""
    means, origin = class_means(training.X, training.label), training.X.mean(axis=0)

    def scaled(X: np.ndarray) -> np.ndarray:
        return standardise(X[:, : len(scale)], np.zeros(1), scale, FARTHEST)

    offsets = scaled(training.X - means[training.label])[:: 1 + len(training.X) // (2 * SHIFT_ROWS)]
    covariance = fit_covariance(offsets)

    def whiten(X: np.ndarray) -> np.ndarray:
        return covariance.whiten(scaled(X))

    if axis is not None:
        instrument, label, near = _fit_instrument(axis, means, X, whiten)
        if instrument.gain > 0:
            # One end of the axis was not measured, and the classes' means stand in for it.
            source = axis - instrument.shift
            lost = np.flatnonzero((source < axis.min()) | (source > axis.max()))
            offset = np.zeros(X.shape[1])
            offset[lost] = (instrument.undo(X) - means[label])[near].mean(axis=0)[lost]
            yield Shift(instrument, offset)
    variance = max(covariance.whiten(offsets).var(axis=0).mean(), 1e-12)
    label, weight = _aligned(whiten(X - origin), whiten(means - origin), variance)
    offset = np.average(X - means[label], axis=0, weights=weight)
    offset[len(scale) :] = 0
    yield Shift(None, offset)


def _fit_instrument(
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
        effects = [at * spectral, np.broadcast_to(spectral, at.shape), (after - before) / (2 * step)]
        design = whiten(np.stack(effects, axis=1).reshape(-1, X.shape[1])).reshape(len(at), 3, -1)
        estimates, misfit = np.empty((len(at), len(X), 3)), np.empty((len(at), len(X)))
        for k, centre in enumerate(whiten(at)):
            estimates[k] = (W - centre) @ np.linalg.pinv(design[k])
            misfit[k] = np.linalg.norm(W - centre - estimates[k] @ design[k], axis=1)
        label, least = misfit.argmin(axis=0), misfit.min(axis=0)
        near = least <= np.median(least)
        gain, offset, further = estimates[label, np.arange(len(X))][near].mean(axis=0)
        further = np.clip(further / max(1 + gain, 1e-9), -step, step)
        instrument = Instrument(axis, float(shift + further), float(1 + gain), float(offset))
        return float(np.median(least)), instrument, label, near

    starts = step * np.arange(-MOST_POINTS, MOST_POINTS + 1, 2)
    _, instrument, label, near = min(map(regress, starts), key=lambda fit: fit[0])
    for _ in range(NEWTON_STEPS):
        _, instrument, label, near = regress(instrument.shift)
    return instrument, label, near


def _aligned(batch: np.ndarray, centres: np.ndarray, variance: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's class and weight, under the offset that best lays the batch on Student t classes."""
    squares, d = squared_distances(batch, centres), batch.shape[1]

    def climb(shift: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        share = np.full(len(centres), 1 / len(centres))
        for _ in range(EM_STEPS):
            moved = squares - 2 * (batch @ shift)[:, None] + 2 * centres @ shift + shift @ shift
            stretch = 1 + np.maximum(moved, 0) / (variance * TAIL)
            joint = np.log(share) - (TAIL + d) / 2 * np.log(stretch)
            responsibility = softmax(joint, axis=1)
            share = (responsibility.sum(axis=0) + 1 / len(centres)) / (len(batch) + 1)
            pull = responsibility / stretch
            shift = (pull.sum(axis=1) @ batch - pull.sum(axis=0) @ centres) / pull.sum()
        return logsumexp(joint, axis=1).sum(), joint.argmax(axis=1), pull.sum(axis=1)

    middle = np.median(batch, axis=0)
    starts = [np.zeros(d), batch.mean(axis=0), *(middle - centres[:MOST_STARTS])]  # if one class dominates
    return max(map(climb, starts), key=lambda climbed: climbed[0])[1:]
