"""The default audit, as a scikit-learn estimator."""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from .._errors import InputError
from .._runtime import Advance, map_rows
from .._wording import count, listing, quote
from ..auditing._evidence import Evidence
from ..auditing._pipeline import Audit
from ..auditing.classes._target import ENGINE, Classifier, ClassTarget, Sums, terms_of
from ..auditing.classes._votes import Annotators
from ..features._alignment import aligned
from ..features._training import Training
from ..stats._groups import count_codes, groups_per_class
from ._base import TableClassifier
from ._base_auditor import BaseAuditor, named
from ._evidence import gather_evidence, majority_labels, pred_probs_notes
from ._outlier_net import OutlierNetClassifier
from ._own_model import OwnModel, fit_own
from ._validation import Scored, Validation, score_predictions, validation_of, with_true_accuracy

SMALL_CLASS = 4  # rows
MOST_NAMED = 10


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
        self._fit(data, evidence)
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

    def _proba(self, X: np.ndarray) -> np.ndarray:
        if self._own is None:
            return map_rows(self._state.proba, X, self.n_jobs)
        return map_rows(lambda rows: self._state.proba(rows, self._own.proba(rows)), X, 1)

    def _summarise(self, data: Training, found: Audit) -> tuple[ClassSummary, list[str]]:
        result, noise, scored = found.result, found.noise, None
        self._own = found.fitted.members.own
        if result.predicted is not None and (data.encoder.features or noise.given):
            linked = data._replace(groups=found.evidence.linked)
            scored = score_predictions(linked, result.predicted[data.y >= 0])
            sums = Sums._make(found.sums)
            scored = with_true_accuracy(scored, sums.predicted / sums.rows, result)
        notes = [*_small_class_notes(data, found), *_opinion_notes(data, found)]
        return ClassSummary(noise.flip_matrix, scored, annotators=noise.annotators), notes

    def _label_columns(self, rows: slice | np.ndarray) -> list[pl.Series]:
        result = self._result
        return [
            named("label", result.y[rows], self.classes_),
            named("suggested_label", result.suggestions(rows), self.classes_),
            named("probable_label", result.probable[rows], self.classes_),
            pl.Series("training_weight", result.extra["percent_sure"][rows] / 100),
        ]

    @cached_property
    def suggested_labels_(self) -> np.ndarray:
        return self.classes_[self._result.suggestions()]

    @cached_property
    def probable_labels_(self) -> np.ndarray:
        return self.classes_[self._result.probable]

    @cached_property
    def training_weights_(self) -> np.ndarray:
        return self._result.extra["percent_sure"] / 100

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
                "confused_class": named("", annotators.true_class, self.classes_),
                "confused_with": named("", annotators.mistaken_for, self.classes_),
            }
        )


class NetworkAuditor(LabelAuditor):
    """What ``--method network`` runs: the same noise model, with the outlier network as its only member."""

    def _target(self, data: Training, evidence: Evidence, advance: Advance) -> ClassTarget:
        if evidence.votes is not None or evidence.scores is not None:
            raise InputError(
                "--method network learns from features alone. Leave it out to use votes or probabilities."
            )
        k = len(data.classes)

        def fit(X: np.ndarray, y: np.ndarray, linked: np.ndarray, _: object) -> tuple[OwnModel, np.ndarray]:
            net = OutlierNetClassifier(random_state=self.random_state, n_jobs=self.n_jobs).fit(X, y)
            shares = np.zeros((len(y), k))
            shares[:, net.classes_] = net._held_out_proba(X, y, linked)
            return OwnModel(net, net.classes_, k), shares

        return replace(super()._target(data, evidence, advance), fit_own=fit, builtin=False)

    def _proba(self, X: np.ndarray) -> np.ndarray:
        return self._own.proba(X)


def _small_class_notes(data: Training, found: Audit) -> list[str]:
    y, classes, rival = data.y, data.classes, found.result.suggested
    sizes = count_codes(y, len(classes))
    small = np.flatnonzero((sizes > 0) & (sizes <= SMALL_CLASS) & (len(classes) > 1))
    notes = [
        f"Class {quote(classes[code])} has only {count(sizes[code], 'row')}, too few to check well. It most "
        f"resembles {quote(classes[np.bincount(rival[y == code]).argmax()])}."
        for code in small[:MOST_NAMED]
    ]
    if len(small) > MOST_NAMED:
        rest = classes[small[MOST_NAMED:]]
        notes.append(f"Other classes have {SMALL_CLASS} rows or fewer too: {listing(rest)}.")
    if data.groups is not None:
        alone = (groups_per_class(y, found.evidence.linked, len(classes)) == 1) & (sizes > SMALL_CLASS)
        if alone.any():
            notes.append(
                f"All rows labelled {listing(classes[alone])} come from one group each, so no other group "
                "can vouch for those labels and they were not checked."
            )
    return notes


def _opinion_notes(data: Training, found: Audit) -> list[str]:
    """Of votes and probabilities that may not be what the user takes them for."""
    notes, evidence, fitted = [], found.evidence, found.fitted
    if evidence.votes is not None and evidence.votes.nnz and found.noise.panel is None:
        notes.append(
            "The votes agree with the labels, or with each other, no better than by chance, so they were "
            "not used. Check that they belong to these rows."
        )
    if evidence.scores is not None:
        members = (lambda some: terms_of(fitted.held_out[some], len(data.classes))) if fitted.X.size else None
        given, y = evidence.scores[fitted.positions], fitted.rows.y.astype(np.intp)
        for note in pred_probs_notes(given, y, members):
            warnings.warn(note, stacklevel=5)
            notes.append(note)
    return notes
