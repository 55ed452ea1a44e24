"""The default audit, as a scikit-learn estimator."""

from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from .._runtime import RandomState, map_rows, progress
from ..audit._audit import ENGINE, Classifier, audit
from ..audit._findings import Findings
from ..features._inputs import Training
from ._audit_notes import replicate_notes, small_class_notes
from ._base import TableClassifier
from ._own_model import fit_own, held_out_shares, own_shares


class AuditResult(NamedTuple):
    """What an audit said of every row, blank labels included. Labels are positions in ``classes_``."""

    labels: np.ndarray
    suggested: np.ndarray
    mislabel_proba: np.ndarray
    flagged: np.ndarray
    disputed: np.ndarray
    noise_rate: float
    noise_rate_interval: tuple[float, float]
    flip_matrix: np.ndarray
    verdict: str


class LabelAuditor(TableClassifier):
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

    _engine, _state_type = ENGINE, Classifier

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
        data = self._prepare(X, y, groups)
        known = data.y >= 0
        found, notes = self._audit(data, np.random.default_rng(self._facts.seed))

        def for_all_rows(values: np.ndarray) -> np.ndarray:
            spread = np.zeros(len(known), values.dtype)
            spread[known] = values
            return spread

        suggested = for_all_rows(found.suggested)
        if not known.all():
            suggested[~known] = self._proba(data.X[~known]).argmax(axis=1)
        by_row = map(for_all_rows, (found.mislabel_proba, found.flagged, found.disputed))
        overall = found.noise_rate, found.noise_rate_interval, found.flip_matrix, found.verdict
        self._publish(AuditResult._make([data.y, suggested, *by_row, *overall]))
        labelled_groups = None if data.groups is None else data.groups[known]
        small = small_class_notes(found, data.y[known], data.classes, labelled_groups)
        self.notes_ = [*data.notes, *small, *notes]
        return self

    def _publish(self, result: AuditResult) -> None:
        self._result, self.suggested_labels_ = result, self.classes_[result.suggested]
        self.mislabel_proba_, self.flagged_, self.disputed_ = (
            result.mislabel_proba,
            result.flagged,
            result.disputed,
        )
        self.noise_rate_, self.noise_rate_interval_ = result.noise_rate, result.noise_rate_interval
        self.flip_matrix_, self.verdict_ = result.flip_matrix, result.verdict

    def _refit(self) -> None:
        self._state = None
        if self._facts.inherited is None:
            self._audit(self._facts.training(), np.random.default_rng(self._facts.seed))

    def _audit(self, data: Training, rng: np.random.Generator) -> tuple[Findings, list[str]]:
        """Fit what `_proba` needs, and judge the labelled rows."""
        k, shares = len(data.classes), None
        with progress("Auditing the labels", None, self.verbose) as advance:
            if self.estimator is not None:
                X, y, groups = data.labelled()
                self._own = fit_own(self.estimator, X, y, rng)
                shares = held_out_shares(self.estimator, X, y, k, groups, rng)
            result = audit(*data.labelled(), k, rng, own_shares=shares, n_jobs=self.n_jobs, advance=advance)
        self._state = result.classifier
        return result.findings, replicate_notes(result.neighbours) if data.groups is None else []

    def _proba(self, X: np.ndarray) -> np.ndarray:
        def with_own(rows: np.ndarray) -> np.ndarray:
            return self._state.proba(rows, own_shares(self._own, rows, len(self.classes_)))

        if self.estimator is not None:
            return map_rows(with_own, X, 1)
        return map_rows((self._facts.inherited or self._state).proba, X, self.n_jobs)

    def to_frame(self) -> pl.DataFrame:
        """One row per training row: the columns of rows.csv that do not come from a file."""
        check_is_fitted(self)
        blank = self._result.labels < 0
        classes = pl.Series(self.classes_.tolist())
        status = np.select([blank, self.flagged_, self.disputed_], [3, 2, 1])
        return pl.DataFrame(
            {
                "row": np.arange(1, len(blank) + 1),
                "label": classes.gather(self._result.labels).scatter(np.flatnonzero(blank), None),
                "suggested_label": pl.Series(self.suggested_labels_.tolist()),
                "mislabel_proba": self.mislabel_proba_,
                "status": pl.Series(["ok", "disputed", "flagged", "unlabelled"]).gather(status),
            }
        )
