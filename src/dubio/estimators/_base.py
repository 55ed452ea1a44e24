"""What the two default estimators share: everything between a user's table and a matrix."""

from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._errors import InputError
from .._runtime import RandomState, seed_of
from ..features._encoder import Encoded, Encoder
from ..features._request import Request
from ..features._training import Training, encode_training
from ..stats._groups import stratified_sample
from ._preprocessor import steps_for

MOST_KEPT_ROWS, MOST_KEPT_CELLS = 25_000, 2**23  # no engine learns from much more
LEAST_KEPT_PER_CLASS = 15


class Predictor(Protocol):
    def proba(self, X: np.ndarray) -> np.ndarray:
        """(n, c) class probabilities of a chunk of encoded rows."""


class Facts(NamedTuple):
    """What the user gave, from which any engine can be fitted again."""

    encoder: Encoder
    classes: np.ndarray  # (c,)
    X: np.ndarray  # (m, p) the labelled rows, encoded, or a stratified sample of very many
    y: np.ndarray  # (m,) positions in classes
    groups: np.ndarray | None  # (m,) codes
    missing: np.ndarray | None  # (m, p) the cells of X that were filled in
    seed: int
    inherited: Predictor | None = None  # from an older model file, which lacks the rows to fit another
    recorded: np.ndarray | None = None  # (m,) as in `Training`

    def training(self) -> Training:
        return Training(
            self.X, self.y, self.classes, self.groups, self.encoder, (), self.missing, recorded=self.recorded
        )


class TableClassifier(ClassifierMixin, BaseEstimator):
    """A subclass fits `_state`, which a model file caches under the name `_engine`."""

    __metadata_request__fit: ClassVar = {"groups": True}
    _engine: ClassVar[str]
    _state_type: ClassVar[type]
    _state: Any

    preprocess: Any
    keep: Any
    text: Any
    text_model: Any
    image: Any
    image_model: Any
    n_jobs: int | None
    random_state: RandomState
    verbose: bool
    notes_: list[str]

    def _prepare(self, X: Any, y: Any, groups: Any) -> Training:
        """Encode, and keep the facts. The jobs need the matrix too, so they pass a `Training` as X."""
        data = X if isinstance(X, Training) else encode_training(X, y, groups, self._request())
        self._keep(data, seed_of(self.random_state))
        return data

    def _keep(self, data: Training, seed: int) -> None:
        most = min(MOST_KEPT_ROWS, MOST_KEPT_CELLS // max(data.X.shape[1], 1))
        kept = stratified_sample(data.y, most, LEAST_KEPT_PER_CLASS, np.random.default_rng(seed))
        groups, missing, recorded = (
            None if part is None else part[kept] for part in (data.groups, data.missing, data.recorded)
        )
        self._adopt(
            Facts(
                data.encoder, data.classes, data.X[kept], data.y[kept], groups, missing, seed, None, recorded
            )
        )

    def _request(self) -> Request:
        return Request(
            steps=None if self.preprocess is None else steps_for(self.preprocess),
            axis=getattr(self.preprocess, "axis", None),
            keep=self.keep,
            text=self.text,
            text_model=self.text_model,
            image=self.image,
            image_model=self.image_model,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _encoder(self) -> Encoder:
        """Once fitted, ``text_model`` may be set to another place that holds the same model."""
        return self._facts.encoder.moved_to(self._request())

    def _adopt(self, facts: Facts) -> None:
        self._facts, self.classes_, self.n_features_in_ = facts, facts.classes, len(facts.encoder.columns)
        if facts.encoder.named:
            self.feature_names_in_ = np.array(facts.encoder.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _encode(self, X: Any) -> Encoded:
        """Encode new rows as the training rows were, unless that has been done."""
        check_is_fitted(self, "_state")
        if not self._facts.encoder.features:
            raise InputError(
                "The fit had no features, so it cannot judge new rows. Fit again with some as X."
            )
        return (
            X
            if isinstance(X, Encoded)
            else self._encoder().transform(X, type(self).__name__, self._request())
        )

    def _refit(self) -> None:
        """Fit `_state` from the facts alone."""
        raise NotImplementedError

    def _proba(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def predict_proba(self, X: Any) -> np.ndarray:
        """(n, c) probability of each known class, for each row by itself. Training rows are not held out."""
        return self._proba(self._encode(X).X)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable known class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
