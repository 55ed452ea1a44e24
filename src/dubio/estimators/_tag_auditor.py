"""The audit of sets of tags, as a scikit-learn estimator."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.utils import ClassifierTags, Tags

from .._runtime import Advance, map_rows
from ..auditing._evidence import Evidence
from ..auditing._pipeline import Audit
from ..auditing.tags._target import ENGINE, TagPredictor, TagTarget, likeliest
from ..features._labels import Labels
from ..features._tags import join_tags, match_tags, read_tags
from ..features._training import Training
from ..stats._groups import filled, spans, where_rows
from ._base_auditor import BaseAuditor

COUNTED_AT_ONCE = 2**16  # rows
UNSURE_ABOVE = 0.3  # the interval's top, past which slips may be the least of the errors
ONLY_SLIPS = (
    "The features leave many rows' tags open, so the probabilities count only slips, and not plausible tags "
    "that are wrong. A round of re-checks corrects them for those."
)


class TagValidation(NamedTuple):
    """Held-out predictions from the features alone, against the recorded tags."""

    f1: float  # over all tags together
    n_rows: int
    per_tag: list[dict[str, Any]]  # tag, n_rows, precision, recall, n_wrong, n_missing


class TagCounts(NamedTuple):
    """(t,) rows of each kind."""

    recorded: np.ndarray
    predicted: np.ndarray
    both: np.ndarray
    wrong: np.ndarray
    missing: np.ndarray


class TagAuditor(BaseAuditor):
    """Find wrong and missing tags, and tag new rows.

    Each tag is judged by the features and by the row's other tags. docs/methods/values.md has the
    model. The parameters are those of `LabelAuditor`, but for ``estimator``. In ``fit``, ``y`` and
    ``checked`` are (n, t) indicators, lists of tags, or tags joined by ``;``, ``|`` or ``,``.

    Attributes
    ----------
    classes_ : (t,)
        The tags, which are the columns of every matrix.
    mislabel_proba_ : (n,)
        The probability that any of a row's tags is wrong or missing.
    tag_proba_ : (n, t)
        The probability that each tag truly applies.
    suggested_tags_, probable_tags_ : (n, t) indicators
        The likeliest repair of each disputed row; and the tags to train on, with only the flagged repaired.
    flagged_, disputed_, outliers_, duplicates_, noise_rate_, noise_rate_interval_, verdict_, groups_, notes_
        As in `LabelAuditor`.
    validation_
        ``f1`` of the held-out predictions over ``n_rows``, and ``per_tag``.
    """

    _engine, _state_type = ENGINE, TagPredictor
    _column, _summary_type = "tags", TagCounts

    def predict_proba(self, X: Any) -> np.ndarray:
        """(n, t) probability of each tag. Training rows are not held out."""
        rows = self._matrix(X)
        return map_rows(self._state.proba, rows, self.n_jobs)

    def predict(self, X: Any) -> np.ndarray:
        """(n, t) indicators. If nearly every training row had a tag, each row gets at least one.

        As in scikit-learn, a ``y`` that had one number for each row gives one number for each row.
        """
        proba = self.predict_proba(X)
        if self.classes_.dtype.kind == "f":
            return self.classes_[proba.argmax(axis=1)]
        return likeliest(proba, self._state.always_tagged).astype(int)

    def score(self, X: Any, y: Any) -> float:
        """The F1 of `predict` over all tags together, on the rows whose tags are given."""
        predicted = likeliest(self.predict_proba(X), self._state.always_tagged)
        truth = match_tags(y, len(predicted), self.classes_).codes
        predicted, truth = predicted[filled(truth)], truth[filled(truth)]
        return _f1(np.sum(predicted & truth[:, : len(self.classes_)]), predicted.sum() + truth.sum())

    @cached_property
    def tag_proba_(self) -> np.ndarray:
        return self._result.extra["tag_proba"].astype(np.float64)

    @cached_property
    def suggested_tags_(self) -> np.ndarray:
        return self._result.suggestions().astype(int)

    @cached_property
    def probable_tags_(self) -> np.ndarray:
        return self._result.probable.astype(int)

    @property
    def validation_(self) -> TagValidation:
        counts, n_rows = self._summary, np.count_nonzero(filled(self._result.y))
        per_tag = pl.DataFrame({"tag": self.classes_, **counts._asdict()}).select(
            "tag",
            n_rows="recorded",
            precision=(pl.col("both") / pl.col("predicted")).fill_nan(None),
            recall=(pl.col("both") / pl.col("recorded")).fill_nan(None),
            n_wrong="wrong",
            n_missing="missing",
        )
        f1 = _f1(counts.both.sum(), counts.predicted.sum() + counts.recorded.sum())
        return TagValidation(f1, int(n_rows), per_tag.to_dicts())

    def _read_labels(self, y: Any, n_rows: int) -> Labels:
        return read_tags(y, n_rows)

    def _read_checks(self, checked: Any, data: Training) -> tuple[Training, np.ndarray]:
        tags, truth, _ = match_tags(checked, len(data.y), data.classes)
        new = np.zeros((len(data.y), len(tags) - len(data.classes)), np.int8)
        new[~filled(data.y)] = -1
        return data._replace(y=np.hstack([data.y, new]), classes=tags), truth

    def _target(self, data: Training, evidence: Evidence, advance: Advance) -> TagTarget:
        return TagTarget(self.n_jobs, advance, len(data.classes))

    def _summarise(self, data: Training, found: Audit) -> tuple[TagCounts, list[str]]:
        result, counts = found.result, np.zeros((len(TagCounts._fields), len(data.classes)), int)
        assert result.predicted is not None
        for span in spans(len(data.y), COUNTED_AT_ONCE):
            known = filled(result.y[span])
            y, predicted, probable = (
                one[span][known] > 0 for one in (result.y, result.predicted, result.probable)
            )
            counts += np.sum([y, predicted, y & predicted, y & ~probable, probable & ~y], axis=1)
        is_unsure = result.noise_rate_interval[1] > UNSURE_ABOVE and not found.evidence.checked.any()
        return TagCounts(*counts), [ONLY_SLIPS] if is_unsure else []

    def _label_columns(self, rows: slice | np.ndarray) -> list[pl.Series]:
        y, suggested = self._result.y[rows], self._result.suggestions(rows)
        columns = {
            "tags": y,
            "suggested_tags": suggested,
            "probable_tags": self._result.probable[rows],
            "wrong_tags": where_rows(filled(y), y & ~suggested, y),
            "missing_tags": where_rows(filled(y), suggested & ~y, y),
        }
        return [join_tags(name, tags, self.classes_) for name, tags in columns.items()]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.classifier_tags = ClassifierTags(multi_label=True)
        return tags


def _f1(n_both: int, n_either: int) -> float:
    """``n_either`` counts the predicted and the recorded tags apart."""
    return float(2 * n_both / n_either) if n_either else 1.0
