"""The default classifier: an audit, then robust class models, then discovery."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from .._errors import InputError
from .._runtime import blas_threads, map_rows, progress
from ..auditing.classes._calibration import learn_classifier
from ..auditing.classes._target import ENGINE as AUDIT_ENGINE
from ..auditing.classes._target import Classifier
from ..discovery._conformity import ColumnLayout
from ..discovery._known import ENGINE, ROWS_PER_CLASS, Known, class_proba, learn_known, with_controls
from ..discovery._rows import sample_of
from ..features._alignment import aligned
from ..features._encoder import Encoder
from ..features._labels import group_codes
from ..features._training import Training
from ..stats._batch import Batch, Encoded
from ..stats._groups import group_numbers, stratified_sample
from ._base import TableClassifier
from ._brand import BrandClassifier
from ._claims import read_claims
from ._classify_notes import NEEDS_CONTROLS, few_specimen_notes, training_notes
from ._discovery import BatchResult, Discovery
from ._examine import Examination, read_controls
from ._new_classes import in_words
from ._settings import check_setting, is_between
from ._validation import Scored, Validation, score_predictions, validation_of

MOST_ROWS = 20_000  # from which the p-values are learnt


class OpenSetState(NamedTuple):
    classifier: Classifier | None  # None for one class
    scored: Scored | None = None  # None if a model file came with no rows
    known: Known | None = None  # likewise
    seed: int = 0  # so that a batch always gets the same answer


@dataclass(kw_only=True, eq=False, repr=False)
class OpenSetClassifier(TableClassifier):
    """Classify a batch, and find in it the classes that training never showed.

    ``fit`` audits the labels, sets aside any that it shows to be wrong, and learns the classes, of which
    one is enough. ``p_values`` tests single rows against each (docs/methods/p-values.md).
    ``discover`` calls a group of rows a new class when the training set has too few rows there for
    any known class to account for it. docs/methods/discovery.md derives the method.

    Parameters
    ----------
    alpha : float, default 0.05
        The false discovery rate among a batch's strays, so at most one ordinary batch in twenty has
        any. It is also the level at which a claim is rejected. 5% is the custom in class modelling,
        and the lowest round level that twenty specimens can support without extrapolation.
    audit : bool, default True
        False trusts the training labels.
    preprocess : "raman", "nir", SpectraPreprocessor or None
        How to prepare rows that are spectra.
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
        Settles every random choice of ``fit``, and of ``discover`` after it.
    verbose : bool
        Show progress on stderr.

    Attributes
    ----------
    classes_ : (c,) in the labels' own type
    validation_ : or None, from a model file of dubio 1.0.0
        How the classifier does on held-out specimens, against all the recorded labels: ``accuracy``, its
        95% ``interval``, ``confusion``, ``per_class`` and the ``features`` that differ most by class.
    notes_ : list of str
        What was decided about the training data, such as how many labels were set aside.
    """

    _engine, _state_type = f"{AUDIT_ENGINE} {ENGINE}", OpenSetState

    alpha: float = 0.05
    audit: bool = True

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn the known classes. Rows that share one of the ``groups`` are replicates."""
        self._check_settings()
        data = self._prepare(X, y, groups)
        self.notes_ = [*data.notes, *self._learn(data)]
        return self

    @property
    def validation_(self) -> Validation | None:
        return validation_of(self._state.scored, self.classes_)

    def _check_settings(self) -> None:
        check_setting(
            "alpha", self.alpha, is_between(self.alpha, 0, 1), "a rate between 0 and 1, such as 0.05"
        )
        check_setting("audit", self.audit, self.audit in (True, False), "True, or False to trust the labels")

    def _refit(self) -> None:
        self._learn(self._facts)

    def _learn(self, data: Training) -> list[str]:
        """Fit the state, and return the notes on it."""
        labelled = data.y >= 0
        if not labelled.any():
            self._state = OpenSetState(None)
            return []
        rng = np.random.default_rng(self._seed)
        data = data._replace(groups=data.linked())
        classifier, predicted, wrong = None, data.y[labelled], np.zeros(len(data.y), bool)  # as for one class
        with progress("Learning the known classes", None, self.verbose) as advance, blas_threads(1):
            if len(data.classes) > 1:
                taught = data.take(np.flatnonzero(labelled))
                classifier, predicted, wrong[labelled] = learn_classifier(
                    taught.X,
                    taught.y,
                    taught.groups,
                    len(data.classes),
                    rng.spawn(1)[0],
                    audited=self.audit,
                    recorded=taught.recorded,
                    n_jobs=self.n_jobs,
                    advance=advance,
                )
            wrong &= np.isin(data.y, data.y[~wrong])  # a class that would have no rows left keeps them
            trusted = stratified_sample(np.where(wrong, -1, data.y), MOST_ROWS, ROWS_PER_CLASS, rng)
            rows = sample_of(data.rows, trusted, group_numbers(data.groups, len(data.y)), data.y)
            sizes = np.bincount(data.y[labelled])
            known, n_faulty = learn_known(rows, sizes, _layout(data.encoder), rng, self.n_jobs)
        scored = score_predictions(data, predicted)
        self._state = OpenSetState(classifier, scored, known, int(rng.integers(2**31)))
        notes = training_notes(wrong[labelled], predicted != data.y[labelled], n_faulty)
        return notes + few_specimen_notes(known.conformity, data.classes, self.alpha)

    def _proba(self, X: np.ndarray) -> np.ndarray:
        return map_rows(partial(class_proba, self._state.classifier), X, self.n_jobs)

    def _known(self) -> Known:
        if self._state.known is None:
            raise InputError(
                "This model was saved by dubio 1.0.0 from only categories, and holds no rows to compare "
                "with. Fit it again, or use predict, which needs none."
            )
        return self._state.known

    def p_values(self, X: Any) -> np.ndarray:
        """(n, c) were the row a new specimen of that class, the chance of being at least this unlike it.

        Each row is judged alone. One with under half the usual measurements gets NaN.
        """
        rows = self._encode(X)._replace(n_jobs=self.n_jobs)
        conformity = self._known().conformity
        return np.vstack([*rows.map(lambda chunk: conformity.whiten(chunk.X, chunk.missing).p_values())])

    def discover(
        self, batch: Any, *, groups: Any = None, claimed: Any = None, controls: Any = None
    ) -> Discovery:
        """Say of each row whether it is of a known class, of a new class, or a stray.

        Rows that share one of the ``groups`` are replicates, and count once as evidence for a class.
        ``claimed`` gives the class that each row is said to be, or a blank, and each claim is tested.
        ``controls=(X, y)`` are samples of known classes that were measured as the batch was. They adjust
        for another instrument or day.
        """
        groups, claimed = aligned(groups, "groups", batch), aligned(claimed, "claimed", batch, partial=True)
        rows = self._encode(batch)
        if controls is not None:
            if not (isinstance(controls, tuple | list) and len(controls) == 2):
                raise InputError("controls must be a pair. Give the samples and their classes, as (X, y).")
            controls = self._encode(controls[0]), aligned(controls[1], "The controls' y", controls[0])
        rows = rows._replace(groups=group_codes(groups, rows.n_rows), n_jobs=self.n_jobs)
        result = self._examine(rows, claimed, controls)
        new_classes, encoder = result.new_classes, self._facts.encoder
        if new_classes and encoder.text_columns and not isinstance(batch, Encoded):
            new_classes = in_words(new_classes, result.frame().with_columns(encoder.texts(batch)), encoder)
        notes = (*rows.notes, *result.notes, *([NEEDS_CONTROLS] if result.needs_controls else []))
        return replace(result, new_classes=new_classes, notes=notes).discovery(groups)

    def _examine(
        self, batch: Batch, claimed: Any, controls: tuple[Encoded, Any] | None, method: str = "auto"
    ) -> BatchResult:
        """`discover` for encoded rows, which may be streamed. With the method "brand", BRAND sorts them."""
        claims = None if claimed is None else read_claims(claimed, self.classes_, batch.n_rows)
        self._check_settings()
        facts, known, classifier = self._facts, self._known(), self._state.classifier
        rng, alpha = np.random.default_rng(self._state.seed), float(self.alpha)
        if method == "brand":
            if controls is not None:
                raise InputError("BRAND cannot adjust to controls. Leave out --method brand, or --controls.")
            brand = BrandClassifier(n_jobs=self.n_jobs, random_state=self._state.seed, verbose=self.verbose)
            return Examination(facts, known, batch, claims, alpha).by_brand(brand)
        few = few_specimen_notes(known.conformity, self.classes_, alpha)  # alpha may have changed since fit
        with progress("Looking for new classes", None, self.verbose), blas_threads(1):
            if controls is not None:
                sample = read_controls(facts, known, *controls)
                known, classifier = with_controls(known, sample, rng, self.n_jobs)
            result = Examination(facts, known, batch, claims, alpha).by_search(classifier, rng)
        return replace(result, notes=(*result.notes, *(note for note in few if note not in self.notes_)))


def _layout(encoder: Encoder) -> ColumnLayout:
    """A category that says little of the classes, such as the operator, is no sign of novelty.

    A blank text is hundreds of missing cells, but it leaves a row's other columns to judge by.
    """
    has_better = encoder.n_numeric > 0 or any(one.informative for one in encoder.categories)
    return ColumnLayout(
        encoder.n_numeric,
        levels=tuple(len(one.levels) for one in encoder.categories),
        idle=tuple(has_better and not one.informative for one in encoder.categories),
        n_optional=0 if encoder.text is None else encoder.text.means.size,
    )
