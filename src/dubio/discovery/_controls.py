"""Samples of known classes, measured as the batch was, show how the measurements have drifted."""

import numpy as np

from ..stats._groups import class_means, indicator
from ._comparable import FARTHEST
from ._sample import Sample
from ._shift import Shift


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
    rest, controls = (differences - shift.offset) * measured, controls._replace(X=shift.undo(controls.X))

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
