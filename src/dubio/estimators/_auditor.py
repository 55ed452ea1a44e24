"""The default audit, as a scikit-learn estimator."""

from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._runtime import RandomState, generator, progress
from ..audit._audit import audit, class_proba
from ..audit._findings import Findings
from ..features._inputs import Training, prepare_batch, prepare_training
from ._audit_notes import replicate_notes, small_class_notes
from ._own_model import fit_own, held_out_shares, own_shares


class LabelAuditor(ClassifierMixin, BaseEstimator):
    """Find wrong labels, and classify new rows as if there had been none.

    Each row is judged by classifiers that never saw its label, under a model of how labels go wrong.
    docs/methods/audit.md derives the method.

    Parameters
    ----------
    preprocess : "raman", "nir", SpectraPreprocessor or None
        How to prepare rows that are spectra.
    estimator : scikit-learn classifier or None
        Adds its cross-validated scores to the evidence. It is given a numeric matrix, with missing
        cells filled in and categories as indicators.
    keep : list of str or None
        Columns to use although they look like IDs or copies of the label.
    n_jobs : int or None
        Threads; None means one per core. The answer does not depend on it.
    random_state : int, RandomState or None
    verbose : bool
        Show progress on stderr.

    Attributes
    ----------
    classes_ : (c,) in the labels' own type
    mislabel_proba_ : (n,)
        The probability that each label is wrong; 0 where it is blank.
    flagged_ : (n,) bool
        More probably wrong than right.
    disputed_ : (n,) bool
        Flagged, or the features favour another class, whether through error or overlap.
    suggested_labels_ : (n,)
        The most probable other class for a disputed row, the most probable class for a blank one,
        and otherwise the row's own label.
    noise_rate_, noise_rate_interval_ : float, and a pair of them
        The expected share of wrong labels among the labelled rows, and its 95% interval.
    flip_matrix_ : (c, c)
        Entry i, j is the probability that a row of true class i is recorded as j.
    verdict_ : "clean", "errors_found" or "cannot_tell"
    notes_ : list of str
        What was decided about the data, and what limits the audit.
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        *,
        preprocess: Any = None,
        estimator: Any = None,
        keep: Any = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.preprocess = preprocess
        self.estimator = estimator
        self.keep = keep
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Audit the labels ``y``. Rows that share one of the ``groups`` never vouch for each other."""
        data = prepare_training(self, X, y, groups)
        self._encoder, self._recorded, self.classes_ = data.encoder, data.y, data.classes
        known = data.y >= 0
        found, notes = self._audit(data, generator(self.random_state))

        def for_all_rows(values: np.ndarray) -> np.ndarray:
            spread = np.zeros(len(known), values.dtype)
            spread[known] = values
            return spread

        suggested = for_all_rows(found.suggested)
        if not known.all():
            suggested[~known] = self._proba(data.X[~known]).argmax(axis=1)
        self.suggested_labels_ = data.classes[suggested]
        self.mislabel_proba_ = for_all_rows(found.mislabel_proba)
        self.flagged_, self.disputed_ = for_all_rows(found.flagged), for_all_rows(found.disputed)
        self.noise_rate_, self.noise_rate_interval_ = found.noise_rate, found.noise_rate_interval
        self.flip_matrix_, self.verdict_ = found.flip_matrix, found.verdict
        labelled_groups = None if data.groups is None else data.groups[known]
        small = small_class_notes(found, data.y[known], data.classes, labelled_groups)
        self.notes_ = [*data.notes, *small, *notes]
        return self

    def _audit(self, data: Training, rng: np.random.Generator) -> tuple[Findings, list[str]]:
        """Fit what `_proba` needs, and judge the labelled rows."""
        k, shares = len(data.classes), None
        with progress("Auditing the labels", None, self.verbose) as advance:
            if self.estimator is not None:
                X, y, groups = data.labelled()
                self._own = fit_own(self.estimator, X, y, rng)
                shares = held_out_shares(self.estimator, X, y, k, groups, rng)
            result = audit(*data.labelled(), k, rng, own_shares=shares, n_jobs=self.n_jobs, advance=advance)
        self._model = result.classifier
        return result.findings, replicate_notes(result.neighbours) if data.groups is None else []

    def _proba(self, X: np.ndarray) -> np.ndarray:
        shares = None if self.estimator is None else own_shares(self._own, X, len(self.classes_))
        return class_proba(self._model, X, shares, self.n_jobs)

    def predict_proba(self, X: Any) -> np.ndarray:
        """(n, c) probabilities of the true class. For training rows these are not held out."""
        return self._proba(prepare_batch(self, X).X)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable true class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def to_frame(self) -> pl.DataFrame:
        """One row per training row: the columns of rows.csv that do not come from a file."""
        check_is_fitted(self)
        blank = self._recorded < 0
        classes = pl.Series(self.classes_.tolist())
        status = np.select([blank, self.flagged_, self.disputed_], [3, 2, 1])
        return pl.DataFrame(
            {
                "row": np.arange(1, len(blank) + 1),
                "label": classes.gather(self._recorded).scatter(np.flatnonzero(blank), None),
                "suggested_label": pl.Series(self.suggested_labels_.tolist()),
                "mislabel_proba": self.mislabel_proba_,
                "status": pl.Series(["ok", "disputed", "flagged", "unlabelled"]).gather(status),
            }
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
