"""Whether the known classes have all moved the same way, as after a change of instrument."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from ..stats._groups import class_means
from ..stats._neighbours import squared_distances
from ..stats._projection import standardise
from ..stats._sample import Sample, at_most
from ._class_shape import fit_covariance
from ._comparable import FARTHEST
from ._conformity import Conformity, whitened
from ._instrument import Instrument, fit_instrument
from ._known import Known
from ._stray_test import largest_p_values

MOST_ROWS = 400
FEWEST_ROWS = 5  # of a class, for its move to count
MOST_STARTS, N_STEPS, TAIL = 8, 12, 10.0  # of the search for an offset
SMALLEST = 0.5  # standard deviations; a lesser shift harms nothing
SIGNIFICANT = 4.0  # standard errors
REAR = 0.1  # the quantile that must have moved too
MOST = 0.5  # the share of a move, or of the batch, that an explanation must account for
FITS = 0.01  # the p-value above which a row is of a known class

Whiten = Callable[[np.ndarray], np.ndarray]


class Drift(NamedTuple):
    instrument: Instrument | None
    offset: np.ndarray  # (p,) what is left after that, in the user's units
    distance: float  # in standard deviations of the known classes

    def undo(self, X: np.ndarray) -> np.ndarray:
        return (X if self.instrument is None else self.instrument.undo(X)) - self.offset


def find_drift(known: Known, conformity: Conformity, axis: np.ndarray | None, sample: Sample) -> Drift | None:
    """A change of spectrometer, or else a common offset, whose undoing makes most of the batch ordinary."""
    n_numeric = known.X.shape[1] - sum(conformity.levels)
    if len(sample.X) <= FEWEST_ROWS or not n_numeric:
        return None
    sample, scale = at_most(MOST_ROWS, sample), conformity.scaling.scale[:n_numeric]
    means, origin = class_means(known.X, known.label), known.X.mean(axis=0)

    def scaled(X: np.ndarray) -> np.ndarray:
        return standardise(X[:, :n_numeric], np.zeros(1), scale, FARTHEST)

    covariance = fit_covariance(scaled(known.X - means[known.label])[:: 1 + len(known.X) // (2 * MOST_ROWS)])

    def whiten(X: np.ndarray) -> np.ndarray:
        return covariance.whiten(scaled(X))

    X, drift = sample.X, None
    if axis is not None:
        drift = _other_instrument(axis, means, known.label, X, whiten)
        X = X if drift is None else drift.undo(X)

    def fitting(X: np.ndarray) -> np.ndarray:
        return largest_p_values(conformity, whitened(conformity, X, sample.missing), FITS) > FITS

    if found := _common_offset(whiten(known.X - origin), known.label, whiten(X - origin)):
        label, nearest, distance = found
        offsets = (X - means[label]) * (np.arange(X.shape[1]) < n_numeric)
        fits = fitting(X - offsets[nearest].mean(axis=0))
        if fits.mean() >= MOST:
            instrument, offset, _ = drift or (None, 0, 0)
            return Drift(instrument, offset + offsets[fits].mean(axis=0), distance)
    return drift


def _standard_error(label: np.ndarray, training_label: np.ndarray) -> float:
    """Of the mean offset of some rows from their classes' means, in standard deviations."""
    share = np.bincount(label, minlength=training_label.max() + 1) / len(label)
    return float(np.sqrt(1 / len(label) + np.sum(share**2 / np.bincount(training_label))))


def _other_instrument(
    axis: np.ndarray, means: np.ndarray, training_label: np.ndarray, X: np.ndarray, whiten: Whiten
) -> Drift | None:
    """The rows must agree on it, and it must be most of how they differ, as it is not for a new class."""
    instrument, label, nearest, estimates = fit_instrument(axis, means, X, whiten)
    spread = np.linalg.norm(estimates - estimates.mean(axis=0), axis=0) + 1e-300
    mean = estimates[nearest].mean(axis=0) / spread
    distance = float(np.sqrt(mean @ np.linalg.pinv(np.cov((estimates / spread).T), hermitian=True) @ mean))
    error = _standard_error(label[nearest], training_label)
    if instrument.gain <= 0 or distance < SMALLEST + SIGNIFICANT * error:
        return None
    before, after = (whiten(X - centres[label])[nearest] for centres in (means, instrument.apply(means)))
    by_chance = error**2 * after.var(axis=0).sum()
    moved, left = (np.sum(offsets.mean(axis=0) ** 2) - by_chance for offsets in (before, after))
    if left >= (1 - MOST) * moved:
        return None
    # One end of the axis was not measured, and its last point stands in for the rest.
    source, lost = axis - instrument.shift, np.zeros(X.shape[1], bool)
    lost[: len(axis)] = (source < axis.min()) | (source > axis.max())
    return Drift(instrument, lost * (instrument.undo(X) - means[label])[nearest].mean(axis=0), distance)


def _common_offset(
    training: np.ndarray, training_label: np.ndarray, batch: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float] | None:
    """Each class must have moved as the others have, its rearmost rows too.

    A new class also draws the mean aside, but it neither moves every class nor empties where they were.
    """
    centres = class_means(training, training_label)
    before = training - centres[training_label]
    label, shift = _aligned(batch, centres, max(before.var(axis=0).mean(), 1e-12))
    after = batch - centres[label]
    present = np.flatnonzero(np.bincount(label) >= FEWEST_ROWS)
    if len(present) < 2:
        return None
    a, b = np.argsort(-np.bincount(label))[:2]
    gap = centres[a] - centres[b]
    if np.median(batch[label == a] @ gap) - np.median(batch[label == b] @ gap) < 0.75 * gap @ gap:
        return None  # one new class, which is being cut in two
    ahead, behind, spreads = [], [], []
    for k in present:  # along the other classes' move, which owes nothing to this one's rows
        move = after[label != k].mean(axis=0)
        direction = move / max(np.linalg.norm(move), 1e-300)
        own, trained = after[label == k] @ direction, before[training_label == k] @ direction
        spreads.append(max(np.std(before @ direction), np.std(own), 1e-12))
        ahead.append(np.median(own) - np.median(trained))
        behind.append(np.quantile(own, REAR) - np.quantile(trained, REAR))
    size = np.bincount(label)[present]
    distance = float(np.average(np.divide(ahead, spreads), weights=size))
    usual = np.average(ahead, weights=size)
    together = (np.array(ahead) > MOST * usual) & (np.array(behind) > MOST * usual)
    if distance < SMALLEST + SIGNIFICANT * _standard_error(label, training_label) or together.mean() < 0.75:
        return None
    misfit = np.linalg.norm(after - shift, axis=1)
    return label, misfit <= np.median(misfit), distance


def _aligned(batch: np.ndarray, centres: np.ndarray, variance: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's class, and the shift, that best lay the batch on Student t classes in any shares."""
    squares, d = squared_distances(batch, centres), batch.shape[1]

    def climb(shift: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        share = np.full(len(centres), 1 / len(centres))
        for _ in range(N_STEPS):
            moved = squares - 2 * (batch @ shift)[:, None] + 2 * centres @ shift + shift @ shift
            stretch = 1 + np.maximum(moved, 0) / (variance * TAIL)
            joint = np.log(share) - (TAIL + d) / 2 * np.log(stretch)
            responsibility = softmax(joint, axis=1)
            share = (responsibility.sum(axis=0) + 1 / len(centres)) / (len(batch) + 1)
            pull = responsibility / stretch
            shift = (pull.sum(axis=1) @ batch - pull.sum(axis=0) @ centres) / pull.sum()
        return logsumexp(joint, axis=1).sum(), joint.argmax(axis=1), shift

    middle = np.median(batch, axis=0)
    starts = [0 * middle, batch.mean(axis=0), *(middle - centres[:MOST_STARTS])]  # if one class dominates
    return max(map(climb, starts), key=lambda climbed: climbed[0])[1:]
