"""The default audit, as a scikit-learn estimator."""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from .._errors import InputError
from .._runtime import Advance, map_rows
from ..auditing._evidence import Evidence
from ..auditing._pipeline import Audit
from ..auditing._result import AuditResult
from ..auditing._target import Target
from ..auditing.classes._judge import Sums
from ..auditing.classes._lines import unpack
from ..auditing.classes._panel import Annotators
from ..auditing.classes._target import ENGINE, Classifier, ClassTarget
from ..features._alignment import aligned
from ..features._training import Training
from ._audit_frames import named
from ._audit_notes import small_class_notes
from ._base import TableClassifier
from ._base_auditor import BaseAuditor
from ._evidence import gather_evidence, majority_labels
from ._own_model import fit_own
from ._pred_probs import pred_probs_notes
from ._validation import Scored, Validation, score_predictions, validation_of, with_true_accuracy


class ClassSummary(NamedTuple):
    flip_matrix: np.ndarray
    scored: Scored | None = None
    annotator_names: np.ndarray | None = None
    annotators: Annotators | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class LabelAuditor(TableClassifier, BaseAuditor):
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
        In doubt: the flagged rows, and those whose status is "disputed".
    suggested_labels_ : (n,)
        The most probable other class for a disputed row, the most probable class for a blank one,
        and otherwise the row's own label.
    probable_labels_ : (n,)
        Each row's most probable true class, given all the evidence.
    training_weights_ : (n,)
        The probability of that class. Train on ``probable_labels_`` with these as the ``sample_weight``.
    outliers_ : (n,) bool
        Rows that resemble no class.
    duplicates_ : (n,)
        The number of each row's set of exact or near duplicates, or -1. A set is held out together.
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
        ``per_class`` and the ``features`` that differ most by class. ``true_accuracy`` and
        ``true_interval`` are against the probable true labels.
    notes_ : list of str
        What was decided about the data, and what limits the audit.
    """

    _engine, _state_type = ENGINE, Classifier | None
    _column, _summary_type = "label", ClassSummary
    _own: Any = field(default=None, init=False)  # the user's estimator, fitted

    estimator: Any = None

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
        if X is None and votes is None and pred_probs is None:
            raise InputError("X is None. Give the features, or else votes or pred_probs.")
        data = self._training(X, y, groups, votes=votes, optional=votes is not None or pred_probs is not None)
        data, evidence, cast = gather_evidence(
            data,
            aligned(checked, "checked", X, y, data.y, partial=True),
            aligned(votes, "votes", X, y, data.y, partial=True),
            aligned(pred_probs, "pred_probs", X, y),
        )
        self._audit(data, evidence)
        self._summary = self._summary._replace(annotator_names=cast and cast.annotators.classes)
        return self

    def _training(
        self, X: Any, y: Any, groups: Any, *, votes: Any = None, optional: bool = False
    ) -> Training:
        if y is None and votes is not None and not isinstance(X, Training):
            n_rows = None if X is None else X.shape[0] if hasattr(X, "shape") else len(X)
            y = majority_labels(aligned(votes, "votes", X, partial=True), n_rows)
        return super()._training(X, y, groups, optional=optional)

    def _target(self, data: Training, evidence: Evidence, advance: Advance) -> ClassTarget:
        given, voted = evidence.scores is not None, evidence.votes is not None
        target = ClassTarget(len(data.classes), self.n_jobs, advance, given=given, voted=voted)
        if self.estimator is None:
            return target
        if not data.encoder.features:
            raise InputError("estimator has no features to learn from. Pass X, or leave it out.")
        return replace(target, fit_own=partial(fit_own, self.estimator, len(data.classes)))

    def _predictor(self, target: Target, fitted: Any, noise: Any, seed: int) -> Any:
        self._own = fitted.members.own
        return super()._predictor(target, fitted, noise, seed)

    def _proba(self, X: np.ndarray) -> np.ndarray:
        if self._own is None:
            return map_rows(self._state.proba, X, self.n_jobs)
        return map_rows(lambda rows: self._state.proba(rows, self._own.proba(rows)), X, 1)

    def _summarise(self, data: Training, found: Audit) -> ClassSummary:
        scored, predicted = None, found.result.predicted
        if predicted is not None and (data.encoder.features or found.noise.given):
            scored = score_predictions(data._replace(groups=found.linked), predicted[data.y >= 0])
            sums = Sums._make(found.sums)
            scored = with_true_accuracy(scored, sums.predicted / sums.rows, found.result)
        return ClassSummary(found.noise.flip_matrix, scored, None, found.noise.annotators)

    def _notes(self, data: Training, evidence: Evidence, found: Audit) -> list[str]:
        notes = small_class_notes(data, found.result.suggested, found.linked)
        if evidence.votes is not None and evidence.votes.nnz and found.noise.panel is None:
            notes.append(
                "The votes agree with the labels, or with each other, no better than by chance, so they were "
                "not used. Check that they belong to these rows."
            )
        if evidence.scores is not None:
            _, X, rows, held_out, positions = found.fitted
            members = (lambda some: unpack(held_out[some], len(data.classes))) if X.shape[1] else None
            for note in pred_probs_notes(evidence.scores[positions], rows.y.astype(np.intp), members):
                warnings.warn(note, stacklevel=4)
                notes.append(note)
        return notes

    def _series(self, name: str, y: np.ndarray) -> pl.Series:
        return named(name, y, self.classes_)

    def _extra_columns(self, result: AuditResult, rows: slice | np.ndarray) -> list[pl.Series]:
        weights = pl.Series("training_weight", _weights(result, rows))
        return [self._series("probable_label", result.probable[rows]), weights]

    @cached_property
    def suggested_labels_(self) -> np.ndarray:
        return self.classes_[self._suggested()]

    @cached_property
    def probable_labels_(self) -> np.ndarray:
        return self.classes_[self._result.probable]

    @cached_property
    def training_weights_(self) -> np.ndarray:
        return _weights(self._result, slice(None))

    @property
    def flip_matrix_(self) -> np.ndarray:
        return self._summary.flip_matrix

    @property
    def validation_(self) -> Validation | None:
        return validation_of(self._summary.scored, self.classes_)

    @property
    def annotators_(self) -> pl.DataFrame | None:
        names, annotators = self._summary.annotator_names, self._summary.annotators
        if names is None or annotators is None:
            return None
        return pl.DataFrame(
            {
                "annotator": names.tolist(),
                "n_votes": annotators.n_votes,
                "accuracy": annotators.accuracy,
                "accuracy_low": annotators.low,
                "accuracy_high": annotators.high,
                "confused_class": self._series("", annotators.true_class),
                "confused_with": self._series("", annotators.mistaken_for),
            }
        )


def _weights(result: AuditResult, rows: slice | np.ndarray) -> np.ndarray:
    return result.extra["percent_sure"][rows] / 100
