"""Whether every known class has moved the same way, as after a change of instrument."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from ..stats._groups import class_means, replicate_weights
from ..stats._sample import Sample, at_most
from ._known import Known
from ._subspace import project_whole

MOST_ROWS = 600
MOST_STARTS = 8
N_STEPS = 12
TAIL = 10.0
SMALLEST = 0.5  # standard deviations; a lesser shift harms nothing
SIGNIFICANT = 3.0  # standard errors
FEWEST_ROWS = 3  # of a class, for it to bear witness
LEAST_SHARE = 0.1  # of its share in training, likewise
FITTING = 0.5  # share of the batch that the known classes must account for, once moved
AGREEMENT = 0.35  # how far a class may stray from the common shift, as a share of that shift
RIGIDITY = 0.2  # and as a share of its distance from the next class
TRAILING = 0.65  # share of the shift by which the rearmost rows must have moved too


class Drift(NamedTuple):
    offset: np.ndarray  # (p,) in the user's units
    distance: float  # in standard deviations of the known classes


def find_drift(known: Known, sample: Sample) -> Drift | None:
    """The common shift of the batch's classes, if there is one.

    A new class also draws the batch's mean aside, but it neither moves every class nor empties the
    places where they were.
    """
    if known.label.max() == 0 or len(sample.X) < 2 * FEWEST_ROWS:
        return None
    sample = at_most(MOST_ROWS, sample)
    space = known.stray_model.space
    training, batch = project_whole(space, known.X), project_whole(space, sample.X)
    centres = class_means(training, known.component)
    before = training - centres[known.component]
    within, off = known.stray_model.limits
    radius = np.hypot(within, off / np.median(space.spread))

    component, shift = _aligned(batch, centres, known, np.mean(np.sum(before**2, axis=1)), len(space.spread))
    after = batch - centres[component]
    fits = np.linalg.norm(after - shift, axis=1) < max(radius, np.linalg.norm(before, axis=1).max())
    if fits.mean() < FITTING:
        return None
    label = known.owner[component[fits]]
    weight = replicate_weights(sample.groups[fits], label)
    if not _moved_together(known, training, before, after[fits], label, weight):
        return None
    offsets = sample.X[fits] - class_means(known.X, known.component)[component[fits]]
    return Drift(offsets.mean(axis=0), float(np.linalg.norm(after[fits].mean(axis=0))))


def _aligned(
    batch: np.ndarray, centres: np.ndarray, known: Known, squared_radius: float, d: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's component, and the shift, that best lay the batch on the components' centres."""
    variance = max(squared_radius / d, 1.0)
    size = np.bincount(known.component)
    squares = np.sum(batch**2, axis=1)[:, None] - 2 * batch @ centres.T + np.sum(centres**2, axis=1)

    def climb(shift: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        share = size / size.sum()
        for _ in range(N_STEPS):
            moved = squares - 2 * (batch @ shift)[:, None] + 2 * centres @ shift + shift @ shift
            stretch = 1 + np.maximum(moved, 0) / (variance * TAIL)
            joint = np.log(share) - (TAIL + d) / 2 * np.log(stretch)
            total = logsumexp(joint, axis=1, keepdims=True)
            responsibility = np.exp(joint - total)
            share = (responsibility.sum(axis=0) + 1 / len(size)) / (len(batch) + 1)
            pull = responsibility / stretch
            shift = (pull.sum(axis=1) @ batch - pull.sum(axis=0) @ centres) / pull.sum()
        return total.sum(), joint.argmax(axis=1), shift

    middle = np.median(batch, axis=0)
    starts = [0 * middle, batch.mean(axis=0) - size @ centres / size.sum()]
    starts += [middle - centre for centre in centres[np.argsort(-size)[:MOST_STARTS]]]  # one class dominates
    return max(map(climb, starts), key=lambda climbed: climbed[0])[1:]


def _moved_together(
    known: Known,
    training: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
) -> bool:
    """``before`` and ``after`` are the offsets of training and batch rows from their components."""
    n_training = np.bincount(known.label, replicate_weights(known.group, known.label))
    n_batch = np.bincount(label, weight, len(n_training))
    witnesses = np.flatnonzero(
        (n_batch >= FEWEST_ROWS) & (n_batch / n_batch.sum() >= LEAST_SHARE * n_training / n_training.sum())
    )
    if len(witnesses) < (2 if len(n_training) <= 4 else 3):
        return False

    shift = after.mean(axis=0)
    covariance = (after - shift) @ (after - shift).T / len(after)  # has the spectrum of the covariance

    def beyond_chance(gap: np.ndarray, n_rows: np.ndarray, n_others: np.ndarray) -> np.ndarray:
        """The length of a difference of means, less what sampling could have given it."""
        by_chance = np.trace(covariance) + SIGNIFICANT * np.sqrt(2) * np.linalg.norm(covariance)
        return np.sqrt(np.maximum(np.sum(gap**2, axis=-1) - by_chance * (1 / n_rows + 1 / n_others), 0))

    distance = np.linalg.norm(shift)
    if beyond_chance(shift, n_batch.sum(), n_training[witnesses].sum()) < SMALLEST:
        return False
    moves = class_means(after, label)[witnesses]
    centres = class_means(training, known.label)[witnesses]
    next_class = np.array(
        [np.partition(np.linalg.norm(centres - centre, axis=1), 1)[1] for centre in centres]
    )
    dissent = beyond_chance(moves - shift, n_batch[witnesses], n_training[witnesses])
    rear = np.quantile(after @ shift, 0.1) - np.quantile(before @ shift, 0.1)
    return bool(
        np.all(dissent <= np.minimum(AGREEMENT * distance, RIGIDITY * next_class))
        and np.all(moves @ shift >= distance**2 / 2)
        and rear >= TRAILING * distance**2
    )
