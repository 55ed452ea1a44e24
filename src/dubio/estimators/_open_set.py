"""The default classifier: an audit, then robust class models, then discovery."""

from dataclasses import replace
from operator import add
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._errors import InputError
from .._runtime import RandomState, blas_threads, generator, progress
from .._wording import count
from ..audit._audit import audit, class_proba
from ..discovery._known import learn_known
from ..features._inputs import group_keys, prepare_batch, prepare_training
from ..stats._batch import ArrayBatch, Batch
from ._batch_result import Labelled, OpenSetModel, Survey, survey
from ._discovery import Discovery

MUCH_OVERLAP = 0.2  # share of the trusted training rows that the features give to another class


class OpenSetClassifier(ClassifierMixin, BaseEstimator):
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

    __metadata_request__fit: ClassVar = {"groups": True}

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
        data = prepare_training(self, X, y, groups)
        rng = generator(self.random_state)
        with progress("Learning the known classes", None, self.verbose) as advance:
            audited = audit(*data.labelled(), len(data.classes), rng, n_jobs=self.n_jobs, advance=advance)
            wrong = np.zeros(len(data.y), dtype=bool)
            wrong[data.y >= 0] = audited.findings.flagged
            wrong &= np.isin(data.y, data.y[~wrong])  # a class that would have no rows left keeps them
            known, n_outliers = None, 0
            if data.encoder.n_numeric:
                numeric, trusted = data.X[:, : data.encoder.n_numeric], np.where(wrong, -1, data.y)
                with blas_threads(1):
                    known, n_outliers = learn_known(numeric, trusted, data.groups, rng, self.n_jobs)

        self._encoder = data.encoder
        self._model = OpenSetModel(audited.classifier, known, int(rng.integers(2**31)))
        self.classes_ = data.classes
        self.notes_ = list(data.notes)
        if wrong.any():
            self.notes_.append(
                f"Set aside {count(wrong.sum(), 'training label')} of {np.sum(data.y >= 0):,} as probably "
                "wrong. An audit of the training data lists them."
            )
        if n_outliers:
            self.notes_.append(f"Set aside {count(n_outliers, 'training row')} far from all the others.")
        if (overlap := audited.findings.disputed[~wrong[data.y >= 0]].mean()) > MUCH_OVERLAP:
            self.notes_.append(
                f"The known classes overlap: the measurements favour another class for {overlap:.0%} of the "
                "training rows. Expect about that share of a batch to be given the wrong known class."
            )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(n, c) probability of each known class, for each row by itself."""
        encoded = prepare_batch(self, X)
        return class_proba(self._model.classifier, encoded.X, n_jobs=self.n_jobs)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable known class of each row. `discover` also says which rows are of none."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def discover(self, batch: Any, *, groups: Any = None) -> Discovery:
        """Say of each row whether it is of a known class, of a new class, or a stray.

        Rows that share one of the ``groups`` are replicates, and count once as evidence for a class.
        """
        X, notes = prepare_batch(self, batch)
        rows = ArrayBatch(X, group_keys(groups, len(X)), self.n_jobs)
        whole = self._survey(rows)
        parts = rows.map_reduce(lambda chunk: [whole.label(chunk)], add)
        found = whole.discovery(Labelled(*map(np.concatenate, zip(*parts, strict=True))))
        return replace(found, notes=(*notes, *found.notes))

    def _survey(self, batch: Batch) -> Survey:
        """Look at a batch of encoded rows as a whole, in bounded memory."""
        check_is_fitted(self)
        classifier, known, seed = self._model
        if known is None:
            raise InputError(
                "New classes are sought in numeric columns, and the training data has only categories. "
                "Add a measured column, or use predict, which needs none."
            )
        axis = self._encoder.axis
        with progress("Looking for new classes", None, self.verbose) as advance, blas_threads(1):
            return survey(
                classifier,
                known,
                self.classes_,
                self._encoder.names,
                0 if axis is None else len(axis),
                batch,
                np.random.default_rng(seed),
                advance,
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
