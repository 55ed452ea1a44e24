"""The default classifier: an audit, then robust class models, then discovery."""

from dataclasses import replace
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np

from .._errors import InputError
from .._runtime import RandomState, blas_threads, map_rows, progress
from .._wording import count
from ..audit._audit import ENGINE as AUDIT_ENGINE
from ..audit._audit import Classifier, audit
from ..discovery._known import ENGINE, Known, learn_known
from ..features._inputs import Training
from ..features._labels import group_keys
from ..stats._batch import ArrayBatch, Batch
from ._base import TableClassifier
from ._batch_result import BatchResult, Labelled, examine_batch
from ._discovery import Discovery

MUCH_OVERLAP = 0.2  # share of the trusted training rows that the features give to another class


class OpenSetState(NamedTuple):
    classifier: Classifier | None  # of the known classes, from every column; None if one was inherited
    known: Known | None  # from the numeric columns, if there are any
    seed: int  # so that a batch always gets the same answer


class OpenSetClassifier(TableClassifier):
    """Classify a batch, and find in it the classes that training never showed.

    ``fit`` audits the labels, sets the wrong ones aside and learns each class as a mixture.
    ``discover`` calls a group of rows a new class when the training set has too few rows there for
    any known class to account for it. docs/methods/discovery.md derives the method.

    Parameters
    ----------
    preprocess : "raman", "nir", SpectraPreprocessor or None
        How to prepare rows that are spectra.
    keep : list of str or None
        Columns to use although they look like IDs or copies of the label.
    n_jobs : int or None
        Threads; None means one per core. The answer does not depend on it.
    random_state : int, RandomState or None
        Settles every random choice of ``fit``, and of ``discover`` after it.
    verbose : bool
        Show progress on stderr.

    Attributes
    ----------
    classes_ : (c,) in the labels' own type
    notes_ : list of str
        What was decided about the training data, such as how many labels were set aside.
    """

    _engine, _state_type = f"{AUDIT_ENGINE} {ENGINE}", OpenSetState

    def __init__(
        self,
        *,
        preprocess: Any = None,
        keep: Any = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.preprocess = preprocess
        self.keep = keep
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn the known classes. Rows that share one of the ``groups`` are replicates."""
        data = self._prepare(X, y, groups)
        self.notes_ = [*data.notes, *self._learn(data)]
        return self

    def _refit(self) -> None:
        self._learn(self._facts.training())

    def _learn(self, data: Training) -> list[str]:
        """Fit the state, and return the notes on it."""
        rng, classifier, known, notes = np.random.default_rng(self._facts.seed), None, None, []
        wrong, overlap, n_outliers = np.zeros(len(data.y), dtype=bool), 0.0, 0
        with progress("Learning the known classes", None, self.verbose) as advance:
            if self._facts.inherited is None:
                audited = audit(*data.labelled(), len(data.classes), rng, n_jobs=self.n_jobs, advance=advance)
                classifier, wrong[data.y >= 0] = audited.classifier, audited.findings.flagged
                wrong &= np.isin(data.y, data.y[~wrong])  # a class that would have no rows left keeps them
                overlap = audited.findings.disputed[~wrong[data.y >= 0]].mean()
            if data.encoder.n_numeric:
                numeric, trusted = data.X[:, : data.encoder.n_numeric], np.where(wrong, -1, data.y)
                with blas_threads(1):
                    known, n_outliers = learn_known(numeric, trusted, data.groups, rng, self.n_jobs)
        self._state = OpenSetState(classifier, known, int(rng.integers(2**31)))
        if wrong.any():
            notes.append(
                f"Set aside {count(wrong.sum(), 'training label')} of {np.sum(data.y >= 0):,} as probably "
                "wrong. An audit of the training data lists them."
            )
        if n_outliers:
            notes.append(f"Set aside {count(n_outliers, 'training row')} far from all the others.")
        if overlap > MUCH_OVERLAP:
            notes.append(
                f"The known classes overlap: the measurements favour another class for {overlap:.0%} of the "
                "training rows. Expect about that share of a batch to be given the wrong known class."
            )
        return notes

    def _proba(self, X: np.ndarray) -> np.ndarray:
        return map_rows((self._facts.inherited or self._state.classifier).proba, X, self.n_jobs)

    def discover(self, batch: Any, *, groups: Any = None) -> Discovery:
        """Say of each row whether it is of a known class, of a new class, or a stray.

        Rows that share one of the ``groups`` are replicates, and count once as evidence for a class.
        """
        X, notes, missing = self._encode(batch)
        rows = ArrayBatch(X, group_keys(groups, len(X)), self.n_jobs, missing=missing)
        whole = self._examine(rows)
        parts = rows.map_reduce(lambda chunk: [whole.label(chunk)], add)
        found = whole.discovery(Labelled(*map(np.concatenate, zip(*parts, strict=True))))
        return replace(found, notes=(*notes, *found.notes))

    def _examine(self, batch: Batch) -> BatchResult:
        """Look at a batch of encoded rows as a whole, in bounded memory."""
        classifier, known, seed = self._state
        if known is None:
            raise InputError(
                "New classes are sought in numeric columns, and the training data has only categories. "
                "Add a measured column, or use predict, which needs none."
            )
        axis = self._facts.encoder.axis
        with progress("Looking for new classes", None, self.verbose) as advance, blas_threads(1):
            return examine_batch(
                self._facts.inherited or classifier,
                known,
                self.classes_,
                self._facts.encoder.names,
                0 if axis is None else len(axis),
                batch,
                np.random.default_rng(seed),
                advance,
            )
