"""What a batch is compared with: learnt from the training rows, and again beside a batch's controls."""

from typing import NamedTuple

import numpy as np

from ..auditing.classes._calibration import learn_classifier
from ..auditing.classes._target import Classifier
from ..stats._groups import stratified_sample
from ._conformity import ColumnLayout, Conformity, learn_conformity
from ._rows import Sample
from ._shift import Shift, adjust_to

ENGINE = "discovery-5"  # change it whenever a saved `Known` should be fitted again
MOST_ROWS = 2500  # of training, and again of a batch; the search costs the square of their sum
MOST_CELLS = 2**24  # which lowers that number for very wide tables
ROWS_PER_CLASS = 30  # and these raise it for very many classes


class Known(NamedTuple):
    rows: Sample  # trusted and bounded in number; without controls, one for each specimen
    p_values: np.ndarray | None  # (n,) of each for its class, held out; None beside controls
    sizes: np.ndarray  # (c,) of the classes, as the classifier saw them
    conformity: Conformity
    controls: Sample | None = None  # one for each specimen, which may be one of training's
    shift: Shift | None = None  # what must be undone in the batch, as it has been in the controls

    @property
    def peers(self) -> Sample:
        """The rows with which a batch's are exchangeable, if nothing is new."""
        return self.rows if self.controls is None else self.controls

    def adjust(self, X: np.ndarray) -> np.ndarray:
        return X if self.shift is None else self.shift.undo(X)


def class_proba(classifier: Classifier | None, X: np.ndarray) -> np.ndarray:
    """(n, c) of encoded rows. One class has no classifier."""
    return np.ones((len(X), 1)) if classifier is None else classifier.proba(X)


def most_rows(n_features: int, n_classes: int) -> int:
    return max(int(np.clip(MOST_CELLS // n_features, 200, MOST_ROWS)), ROWS_PER_CLASS * n_classes)


def learn_known(
    rows: Sample, sizes: np.ndarray, layout: ColumnLayout, rng: np.random.Generator, n_jobs: int | None
) -> tuple[Known, int]:
    """Also the number of faulty rows."""
    conformity, held_out, n_faulty = learn_conformity(rows, layout, rng, n_jobs)
    most = most_rows(rows.X.shape[1], len(sizes))
    kept = rows.one_per_specimen(rng)
    kept = kept[stratified_sample(rows.label[kept], most, ROWS_PER_CLASS, rng)]
    return Known(rows.take(kept), held_out[kept], sizes, conformity), n_faulty


def with_controls(
    known: Known, controls: Sample, rng: np.random.Generator, n_jobs: int | None
) -> tuple[Known, Classifier | None]:
    """The classes as they are measured now, and their classifier."""
    layout = known.conformity.layout
    shift, controls, rows = adjust_to(known.rows, controls, layout.n_numeric, rng)
    classifier, k = None, len(known.sizes)
    if k > 1:
        classifier = learn_classifier(rows.X, rows.label, rows.group, k, rng, audited=False, n_jobs=n_jobs)[0]
    conformity = learn_conformity(rows, layout, rng, n_jobs)[0]
    controls = controls.take(controls.one_per_specimen(rng))
    return Known(rows, None, np.bincount(rows.label), conformity, controls, shift), classifier
