"""Whether the known classes have all moved the same way, as after a change of instrument."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from ..stats._batch import Batch, Encoded, Summary
from ..stats._groups import class_means
from ..stats._neighbours import squared_distances
from ..stats._projection import standardise
from ._class_shape import fit_covariance
from ._comparable import FARTHEST
from ._conformity import best_p_values, nearest_mean, p_values, p_values_for, whitened
from ._grouping import FEWEST_ROWS
from ._instrument import Instrument, fit_instrument
from ._known import Known
from ._mixture import TAIL
from ._sample import Sample

MOST_ROWS = 400
SIGNIFICANT = 2.5  # standard errors, in each of two classes
MOST_STARTS, N_STEPS = 8, 12  # of the search for an offset


class Shift(NamedTuple):
    instrument: Instrument | None
    offset: np.ndarray  # (p,) what is left after that, in the user's units

    def undo(self, X: np.ndarray) -> np.ndarray:
        return (X if self.instrument is None else self.instrument.undo(X)) - self.offset

    def undone(self, chunk: Encoded) -> Encoded:
        return chunk._replace(X=self.undo(chunk.X))


@dataclass(frozen=True)
class Unshifted(Batch):
    """A batch as if it had been measured as training was."""

    batch: Batch
    shift: Shift

    @property
    def groups(self) -> np.ndarray | None:
        return self.batch.groups

    @property
    def n_rows(self) -> int:
        return self.batch.n_rows

    def take(self, rows: np.ndarray) -> Encoded:
        return self.shift.undone(self.batch.take(rows))

    def map(
        self, work: Callable[..., Summary], *given: Any, wanted: np.ndarray | None = None
    ) -> Iterator[Summary]:
        return self.batch.map(partial(_work_unshifted, self.shift, work), *given, wanted=wanted)


def _work_unshifted(
    shift: Shift, work: Callable[..., Summary], chunk: Encoded, *given: np.ndarray
) -> Summary:
    return work(shift.undone(chunk), *given)


def find_shift(known: Known, axis: np.ndarray | None, sample: Sample, alpha: float) -> Shift | None:
    """A change of spectrometer, or else a common offset, if undoing it makes two classes fit that did not.

    Rows of known classes have uniform p-values whatever their shares, so shares cannot pass for a shift.
    One class could be a new one, moved on to a known one, so it takes two.
    """
    conformity, n_numeric = known.conformity, sample.X.shape[1] - sum(known.conformity.levels)
    rows = whitened(conformity, sample.X, sample.missing)
    sample, rows = sample.take(~rows.sparse), rows.take(~rows.sparse)
    if len(sample.X) < 2 * FEWEST_ROWS or len(known.sizes) < 2 or not n_numeric:
        return None
    before = best_p_values(
        conformity, rows, p_values_for(conformity, rows, nearest_mean(conformity, rows)), alpha
    )
    if not _misfit(before, conformity.n_specimens.sum()):
        return None
    for shift in _candidates(known, axis, sample.X, n_numeric):
        after = p_values(conformity, whitened(conformity, shift.undo(sample.X), sample.missing))
        fits = after > alpha
        first = fits.sum(axis=0).argmax()
        second = fits[~fits[:, first]].sum(axis=0).argmax()
        pair = {first: fits[:, first], second: fits[:, second] & ~fits[:, first]}
        if (
            len(pair) == 2
            and fits.any(axis=1).mean() > 0.5
            and all(
                own.sum() >= FEWEST_ROWS
                and _misfit(before[own], conformity.n_specimens[k])
                and after[own].max(axis=1).mean() > (before[own].mean() + 0.5) / 2
                for k, own in pair.items()
            )
        ):
            return shift
    return None


def _misfit(p: np.ndarray, n_specimens: int) -> bool:
    """Wilcoxon's test that the p-values, which are ranks among so many specimens, are below a half."""
    return bool(0.5 - p.mean() > SIGNIFICANT * np.sqrt((1 / len(p) + 1 / n_specimens) / 12))


def _candidates(known: Known, axis: np.ndarray | None, X: np.ndarray, n_numeric: int) -> Iterator[Shift]:
    training, scale = known.rows, known.conformity.scale[:n_numeric]
    means, origin = class_means(training.X, training.label), training.X.mean(axis=0)

    def scaled(X: np.ndarray) -> np.ndarray:
        return standardise(X[:, :n_numeric], np.zeros(1), scale, FARTHEST)

    offsets = scaled(training.X - means[training.label])[:: 1 + len(training.X) // (2 * MOST_ROWS)]
    covariance = fit_covariance(offsets)

    def whiten(X: np.ndarray) -> np.ndarray:
        return covariance.whiten(scaled(X))

    if axis is not None:
        instrument, label, near = fit_instrument(axis, means, X, whiten)
        if (
            instrument.gain > 0
        ):  # one end of the axis was not measured, and the classes' means stand in for it
            source, lost = axis - instrument.shift, np.zeros(X.shape[1], bool)
            lost[: len(axis)] = (source < axis.min()) | (source > axis.max())
            yield Shift(instrument, lost * (instrument.undo(X) - means[label])[near].mean(axis=0))
    variance = max(covariance.whiten(offsets).var(axis=0).mean(), 1e-12)
    label, weight = _aligned(whiten(X - origin), whiten(means - origin), variance)
    yield Shift(
        None, np.average(X - means[label], axis=0, weights=weight) * (np.arange(X.shape[1]) < n_numeric)
    )


def _aligned(batch: np.ndarray, centres: np.ndarray, variance: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's class and weight, under the offset that best lays the batch on Student t classes."""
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
        return logsumexp(joint, axis=1).sum(), joint.argmax(axis=1), pull.sum(axis=1)

    middle = np.median(batch, axis=0)
    starts = [0 * middle, batch.mean(axis=0), *(middle - centres[:MOST_STARTS])]  # if one class dominates
    return max(map(climb, starts), key=lambda climbed: climbed[0])[1:]
