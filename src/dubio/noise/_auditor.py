"""The default audit, as a scikit-learn estimator."""

from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .._runtime import RandomState, generator
from ..features._inputs import prepare_batch, prepare_training
from ._audit import audit, class_proba


class LabelAuditor(ClassifierMixin, BaseEstimator):
    """Find wrong labels, and classify new rows as if there had been none."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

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
        data = prepare_training(self, X, y, groups)
        rng = generator(self.random_state)
        result = audit(data.X, data.y, len(data.classes), data.groups, rng, n_jobs=self.n_jobs)
        found = result.findings
        self._encoder, self._model, self._recorded = data.encoder, result.classifier, data.y
        self.classes_ = data.classes
        self.mislabel_proba_ = found.mislabel_proba
        self.flagged_, self.disputed_ = found.flagged, found.disputed
        self.suggested_labels_ = data.classes[found.suggested]
        self.noise_rate_, self.noise_rate_interval_ = found.noise_rate, found.noise_rate_interval
        self.flip_matrix_ = found.flip_matrix
        self.verdict_ = found.verdict
        self.notes_ = [*data.notes, *result.notes]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        encoded = prepare_batch(self, X)
        return class_proba(self._model, encoded.X)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def to_frame(self) -> pl.DataFrame:
        check_is_fitted(self)
        blank = self._recorded < 0
        classes = pl.Series(self.classes_.tolist())
        status = np.select(
            [blank, self.flagged_, self.disputed_], ["unlabelled", "flagged", "disputed"], "ok"
        )
        return pl.DataFrame(
            {
                "row": np.arange(1, len(blank) + 1),
                "label": classes.gather(self._recorded).scatter(np.flatnonzero(blank), None),
                "suggested_label": pl.Series(self.suggested_labels_.tolist()),
                "mislabel_proba": self.mislabel_proba_,
                "status": status,
            }
        )
