"""The default audit, as a scikit-learn estimator."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from .._errors import InputError
from .._runtime import Advance, RandomState, blas_threads, map_rows, no_progress, progress, seed_of
from ..auditing._audit import ENGINE, NOTHING, Audit, Classifier, audit
from ..auditing._outliers import NONE, find_outliers
from ..auditing._outlook import ROUND, outlook
from ..features._training import Training, encode_training
from ._audit_notes import check_notes, replicate_notes, small_class_notes
from ._audit_result import AuditResult, annotators_frame, specimens_frame
from ._base import TableClassifier
from ._evidence import Evidence, gather_evidence
from ._own_model import fit_own, held_out_shares, own_shares
from ._pred_probs import pred_probs_notes
from ._validation import Validation, score_predictions, validation_of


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
    text : str, list of str or None
        Columns of free text, which are embedded (docs/text.md). A list of strings as X needs none.
    text_model : str, path or None
        The embedding model's name on the Hugging Face Hub, or its folder.
    image, image_model
        Likewise, for columns of paths to pictures (docs/pictures.md).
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
    probable_labels_ : (n,)
        Each row's most probable true class, given all the evidence.
    outliers_ : (n,) bool
        Rows that resemble no class, so that relabelling would not help.
    noise_rate_ : float
        The expected share of wrong labels among the labelled rows.
    noise_rate_interval_ : a pair of floats
        Its bottom is what the evidence proves. Its top includes errors that would look like overlap.
    flip_matrix_ : (c, c)
        Entry i, j is the probability that a row of true class i is recorded as j.
    verdict_ : str
        "errors_found" if overlap cannot explain the flags, "clean" if the interval's top is under 5%, and
        otherwise "cannot_tell".
    groups_ : polars frame, or None without groups
        ``group, n_rows, label, suggested_label, mislabel_proba, status, outlier``. A group whose labels
        differ has a line for each.
    annotators_ : polars frame, or None without votes
        ``annotator, n_votes, accuracy``, its 95% interval ``accuracy_low, accuracy_high``, and the commonest
        confusion: rows of ``confused_class`` called ``confused_with``.
    validation_ : or None with neither features nor ``pred_probs``
        Held out by specimen, against the recorded labels: ``accuracy``, its ``interval``, ``confusion``,
        ``per_class`` and the ``features`` that differ most by class.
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
        text: Any = None,
        text_model: Any = None,
        image: Any = None,
        image_model: Any = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.preprocess = preprocess
        self.estimator = estimator
        self.keep = keep
        self.text = text
        self.text_model = text_model
        self.image = image
        self.image_model = image_model
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        checked: Any = None,
        votes: Any = None,
        pred_probs: Any = None,
    ) -> Self:
        """Audit the labels ``y``.

        Parameters
        ----------
        X : table, or None with ``votes`` or ``pred_probs``
        y : (n,), or None for the majority of the ``votes``
        groups : (n,)
            Rows that share one never vouch for each other.
        checked : (n,)
            The label that a re-check gave, or a blank. It is certain, and holds for the row's specimen.
        votes : table
            A column for each annotator, blank where there is no vote. Or one line for each vote, with just
            the columns ``row`` (a position from 0), ``annotator`` and ``label``.
        pred_probs : (n, c)
            Out-of-sample probabilities, in the order of ``classes_`` or in columns named after them.
        """

        def encoded(y: Any) -> Training:
            optional = votes is not None or pred_probs is not None
            return (
                X
                if isinstance(X, Training)
                else encode_training(X, y, groups, self._request()._replace(optional=optional))
            )

        if X is None and votes is None and pred_probs is None:
            raise InputError("X is None. Give the features, or else votes or pred_probs.")
        sized = next((part for part in (y, X) if hasattr(part, "__len__")), None)
        evidence = gather_evidence(
            encoded, y, None if sized is None else len(sized), checked, votes, pred_probs
        )
        data, seed, rows = evidence.data, seed_of(self.random_state), evidence.judged()
        part, rng = evidence.only(rows), np.random.default_rng(seed)
        with progress("Auditing the labels", None, self.verbose) as advance, blas_threads(1):
            found = self._audit(part, rng, advance)
            result = self._result_of(evidence, rows, found, self._outliers(part.data, found, rng))
            chosen = found.specimen[np.searchsorted(rows, result.check_next(ROUND, seed))]
            result = result._replace(
                outlook=outlook(found.by_specimen, found.cases, found.rechecked, chosen, rng)
            )
        taught = np.full(len(data.y), -1)
        taught[rows] = (
            found.label if checked is None and votes is None else found.findings.rows.probable(found.label)
        )
        self._keep(data._replace(y=taught), seed)
        self._publish(self._with_guesses(result, evidence))
        self.notes_ = [*data.notes, *self._notes(part, found), *check_notes(result.outlook)]
        return self

    def _audit(self, evidence: Evidence, rng: np.random.Generator, advance: Advance = no_progress) -> Audit:
        """Fit what `_proba` needs, and judge the rows."""
        (X, y, classes, groups, *_), outside = evidence.data, evidence.outside
        if self.estimator is not None:
            if not X.shape[1]:
                raise InputError("estimator has no features to learn from. Pass X, or leave it out.")
            rows = y >= 0
            self._own, shares = (
                fit_own(self.estimator, X[rows], y[rows], rng),
                np.empty((len(y), len(classes))),
            )
            shares[rows] = held_out_shares(
                self.estimator, X[rows], y[rows], len(classes), None if groups is None else groups[rows], rng
            )
            if not rows.all():
                shares[~rows] = own_shares(self._own, X[~rows], len(classes))
            outside = outside._replace(own_shares=shares)
        found = audit(
            X if X.shape[1] else None,
            y,
            groups,
            len(classes),
            rng,
            outside,
            n_jobs=self.n_jobs,
            advance=advance,
        )
        self._state = found.classifier
        return found

    def _outliers(self, data: Training, found: Audit, rng: np.random.Generator) -> np.ndarray:
        rows, stand_in, _, linked, _ = found.distinct
        if not data.X.shape[1]:
            return np.full(len(data.y), NONE)
        judged, label = found.findings.rows.take(rows), found.label[rows]
        return find_outliers(data.X[rows], label, judged.disputed, linked, rng, self.n_jobs)[stand_in]

    @staticmethod
    def _result_of(evidence: Evidence, rows: np.ndarray, found: Audit, cluster: np.ndarray) -> AuditResult:
        data, findings, judged = evidence.data, found.findings, found.findings.rows
        labelled = data.y[rows] >= 0

        def for_all(values: np.ndarray, otherwise: float) -> np.ndarray:
            spread = np.full(len(data.y), otherwise, np.int32 if values.dtype == np.int64 else values.dtype)
            spread[rows] = values
            return spread

        probable, names = judged.probable(found.label), data.group_names
        unsettled = labelled & (found.rechecked.wrong[found.specimen] < 0)
        predicts = data.X.shape[1] or evidence.outside.pred_probs is not None
        return AuditResult(
            labels=data.y,
            suggested=for_all(np.where(labelled, judged.suggested(found.label), probable), -1),
            mislabel_proba=for_all(judged.mislabel_proba * labelled, 0),
            flagged=for_all(judged.flagged & labelled, False),
            disputed=for_all(judged.disputed & labelled, False),
            noise_rate=findings.noise_rate,
            noise_rate_interval=findings.noise_rate_interval,
            flip_matrix=findings.flip_matrix,
            verdict=findings.verdict,
            probable=for_all(probable, -1),
            cluster=for_all(cluster, NONE),
            checked=evidence.outside.checked,
            open_specimen=for_all(np.where(unsettled, found.specimen, -1), -1),
            groups=data.groups,
            group_names=None if names is None else _storable([name for name in names if name is not None]),
            ids=None if data.ids is None else _storable(data.ids.to_list()),
            annotator_names=evidence.annotators,
            annotators=found.annotators,
            scored=score_predictions(data, judged.predicted[labelled]) if predicts else None,
        )

    def _with_guesses(self, result: AuditResult, evidence: Evidence) -> AuditResult:
        """The most probable class of the rows that have no label, re-check or vote."""
        blank, pred_probs = result.suggested < 0, evidence.outside.pred_probs
        if blank.any() and result.probable is not None:
            if evidence.data.X.shape[1]:
                guess = self._proba(evidence.data.X[blank]).argmax(axis=1)
            else:
                guess = (
                    np.bincount(result.probable[~blank]).argmax()
                    if pred_probs is None
                    else pred_probs[blank].argmax(axis=1)
                )
            result.suggested[blank] = result.probable[blank] = guess
        return result

    @staticmethod
    def _notes(evidence: Evidence, found: Audit) -> list[str]:
        data, outside = evidence.data, evidence.outside
        notes = small_class_notes(found.findings, found.label, data.classes, data.groups)
        if data.groups is None:
            notes += replicate_notes(found.neighbours)
        if outside.pred_probs is not None:
            for note in pred_probs_notes(
                outside.pred_probs, found.label, found.held_out if data.X.shape[1] else None
            ):
                warnings.warn(note, stacklevel=3)
                notes.append(note)
        return notes

    def _publish(self, result: AuditResult) -> None:
        self._result, self.suggested_labels_ = result, self.classes_[result.suggested]
        self.mislabel_proba_, self.outliers_ = result.mislabel_proba, result.outliers
        self.flagged_, self.disputed_ = result.flagged, result.disputed
        self.noise_rate_, self.noise_rate_interval_ = result.noise_rate, result.noise_rate_interval
        self.flip_matrix_, self.verdict_ = result.flip_matrix, result.verdict
        probable = np.where(result.flagged | (result.labels < 0), result.suggested, result.labels)
        self.probable_labels_ = self.classes_[probable if result.probable is None else result.probable]

    def _refit(self) -> None:
        self._state = None
        if self._facts.inherited is None and self._facts.encoder.features:
            self._audit(Evidence(self._facts.training(), NOTHING), np.random.default_rng(self._facts.seed))

    def _proba(self, X: np.ndarray) -> np.ndarray:
        def with_own(rows: np.ndarray) -> np.ndarray:
            return self._state.proba(rows, own_shares(self._own, rows, self._state.blend.bias.size))

        if self.estimator is not None:
            return map_rows(with_own, X, 1)
        return map_rows((self._facts.inherited or self._state).proba, X, self.n_jobs)

    @property
    def groups_(self) -> pl.DataFrame | None:
        return None if self._result.groups is None else specimens_frame(self.to_frame())

    @property
    def annotators_(self) -> pl.DataFrame | None:
        names, annotators = self._result.annotator_names, self._result.annotators
        return (
            None
            if names is None or annotators is None
            else annotators_frame(names, annotators, self.classes_)
        )

    @property
    def validation_(self) -> Validation | None:
        return validation_of(self._result.scored, self.classes_)

    def check_next(self, n: int = ROUND) -> np.ndarray:
        """The positions of ``n`` unchecked rows to re-check next, or of all that are left.

        They are chosen both to find errors and to narrow the interval, so some look right. With groups
        they are one row of each of ``n`` specimens.
        """
        check_is_fitted(self)
        if not isinstance(n, Integral) or n < 0:
            raise InputError(f"n cannot be {n!r}. Give the number of rows that you can re-check, such as 30.")
        return self._result.check_next(n, self._facts.seed)

    def to_frame(self) -> pl.DataFrame:
        """One row per training row: the columns of rows.csv that do not come from a file."""
        check_is_fitted(self)
        return self._result.to_frame(self.classes_)


def _storable(names: list[Any]) -> np.ndarray:
    """A model file holds no objects, so such names as dates become text."""
    array = np.array(names)
    return array.astype(str) if array.dtype == object else array
