"""Fitting what classify judges a batch by: from the training rows, and again beside a batch's controls."""

from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError
from .._wording import count, listing
from ..auditing.classes._calibration import learn_classifier
from ..discovery._conformity import FEWEST_SPECIMENS, LEAST_MEASURED, Conformity, learn_conformity, whitened
from ..discovery._known import Known, Predictor
from ..discovery._rows import Sample, sample_of
from ..discovery._shift import Shift, adjust_to
from ..features._encoder import Encoder
from ..features._labels import factorise, match_labels
from ..features._training import Training
from ..stats._batch import Encoded
from ..stats._duplicates import find_duplicates
from ..stats._groups import first_alike, renumber


class Reference(NamedTuple):
    """What a batch is judged by."""

    facts: Training
    classifier: Predictor
    known: Known  # with controls, they are its rows
    training: Sample  # of every class, as the batch was measured
    n_jobs: int | None
    shift: Shift | None = None  # of the controls, which has been undone in them


def conformity_of(
    rows: Sample, encoder: Encoder, rng: np.random.Generator, n_jobs: int | None
) -> tuple[Conformity, np.ndarray, int]:
    """As `learn_conformity`.

    A category that says little of the classes, such as the operator, is no sign of novelty. A blank text is
    hundreds of missing cells, but it leaves a row's other columns to judge by.
    """
    idle = [not one.informative for one in encoder.categories]
    idle = idle if encoder.n_numeric or not all(idle) else [False] * len(idle)
    levels = [len(one.levels) for one in encoder.categories]
    conformity, held_out, n_faulty = learn_conformity(rows, levels, idle, rng, n_jobs)
    if encoder.text is not None:
        least = conformity.least_measured - LEAST_MEASURED * encoder.text.means.size
        conformity = conformity._replace(least_measured=max(least, 1.0))
    return conformity, held_out, n_faulty


def with_controls(reference: Reference, encoded: Encoded, labels: Any, rng: np.random.Generator) -> Reference:
    """The classes as they are measured now."""
    encoder, k = reference.facts.encoder, len(reference.known.sizes)
    controls = _read_controls(reference, encoded, labels)
    shift, controls, rows = adjust_to(reference.known.rows, controls, encoder.n_numeric, rng)
    classifier = reference.classifier
    if k > 1:
        classifier = learn_classifier(
            rows.X, rows.label, rows.group, k, rng, audited=False, n_jobs=reference.n_jobs
        )[0]
    # A control may be one of training's specimens, so its p-value is not held out.
    conformity = conformity_of(rows, encoder, rng, reference.n_jobs)[0]
    known = Known(controls.take(controls.one_per_specimen(rng)), None, np.bincount(rows.label), conformity)
    return reference._replace(classifier=classifier, known=known, training=rows, shift=shift)


def _read_controls(reference: Reference, encoded: Encoded, labels: Any) -> Sample:
    """Those that have a label, and enough measurements."""
    X, classes = encoded.X, reference.facts.classes
    given = factorise(labels, len(X), "labels of the controls")
    code = match_labels(given.classes, classes)
    if np.any(code < 0):
        raise InputError(
            f"The controls must be of known classes, but training has no {listing(given.classes[code < 0])}. "
            f"Its classes are {listing(classes)}."
        )
    label = np.append(code, -1)[given.codes]
    usable = np.flatnonzero((label >= 0) & ~whitened(reference.known.conformity, X, encoded.missing).sparse)
    specimens = first_alike(
        find_duplicates(encoded, signature=reference.facts.encoder.signature, classes=label)
    )
    if (n := len(np.unique(specimens[usable]))) < FEWEST_SPECIMENS:
        raise InputError(
            f"It takes at least {FEWEST_SPECIMENS} controls to tell drift from the spread between "
            f"specimens, and {count(n, 'distinct one')} had a class and measurements. Add some."
        )
    return sample_of(encoded, usable, specimens)._replace(
        label=label[usable], group=renumber(specimens[usable])
    )
