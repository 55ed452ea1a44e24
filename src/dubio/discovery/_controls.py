"""Samples of known classes, measured as the batch was, show how the measurements have drifted."""

import numpy as np

from ..stats._groups import class_means
from ._sample import Sample
from ._shift import Shift


def adjust_to(
    training: Sample, controls: Sample, n_numeric: int, rng: np.random.Generator
) -> tuple[Shift, Sample, Sample]:
    """The controls' mean difference from their classes, the controls without it, and rows to learn from.

    Those are the controls, and each training row plus what is left of one control's difference. It joins that
    control's specimen, so a held-out fit has not seen its scatter, just as no fit has seen the batch's.
    """
    measured = ~controls.missing & (np.arange(training.X.shape[1]) < n_numeric)
    differences = (controls.X - class_means(training.X, training.label)[controls.label]) * measured
    shift = Shift(None, differences.sum(axis=0) / np.maximum(measured.sum(axis=0), 1))
    scatter, controls = (differences - shift.offset) * measured, controls._replace(X=shift.undo(controls.X))
    place = np.argsort(np.argsort(training.label + rng.random(len(training.X))))
    lender = rng.permutation(len(controls.X))[place % len(controls.X)]
    blurred = training._replace(X=training.X + scatter[lender], group=controls.group[lender])
    return shift, controls, Sample(*map(np.concatenate, zip(blurred, controls, strict=True)))
