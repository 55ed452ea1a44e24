"""The audit of a number, as a scikit-learn regressor."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from .._runtime import Advance, map_rows
from ..auditing._evidence import Evidence
from ..auditing._pipeline import Audit
from ..auditing._result import FLAGGED, AuditResult
from ..auditing.values._model import Link
from ..auditing.values._slips import SLIPS, mark_swaps
from ..auditing.values._target import ENGINE, ValuePredictor, ValueTarget
from ..features._labels import Labels
from ..features._training import Training
from ..features._values import read_measured, read_values
from ._base_auditor import BaseAuditor
from ._settings import check_setting, is_between

ALPHA = 0.1  # of each audited row's interval
FEW_VALUES = 5


class ValueValidation(NamedTuple):
    """Held-out predictions against the values that stand: those not flagged, and re-measured ones."""

    rmse: float
    bias: float  # predicted less recorded
    r2: float | None  # None if the values are all alike
    n_rows: int


class ValueSummary(NamedTuple):
    validation: ValueValidation
    link: Link
    reach: float  # of a row's interval, in units of its scale


class ValueAuditor(RegressorMixin, BaseAuditor):
    """Find wrong values of a numeric target, and predict new rows as if there had been none.

    Each row is judged by regressors that never saw its value. docs/methods/values.md has the model.
    The parameters are those of `LabelAuditor`, but for ``estimator``. In ``fit``, ``checked`` holds second
    measurements, which confirm a value if they agree with it within the noise.

    Attributes
    ----------
    mislabel_proba_, flagged_, disputed_, outliers_, duplicates_, groups_
    noise_rate_, noise_rate_interval_, verdict_, notes_
        As in `LabelAuditor`.
    suggested_values_ : (n,)
        The likeliest value of a disputed or blank row, and otherwise the row's own.
    probable_values_ : (n,)
        The values to train on: as recorded unless flagged, blank or re-measured.
    validation_
        ``rmse``, ``bias`` and ``r2`` of the held-out predictions, over the ``n_rows`` whose values stand.
    """

    _engine, _state_type = ENGINE, ValuePredictor
    _column, _summary_type = "value", ValueSummary

    def predict(self, X: Any) -> np.ndarray:
        """(n,) the value of each row. Training rows are not held out."""
        rows = self._matrix(X)
        return map_rows(self._state.predict, rows, self.n_jobs)

    def predict_interval(self, X: Any, alpha: float = 0.1) -> np.ndarray:
        """(n, 2) conformal limits, which a right value passes in a share ``alpha`` of rows like training's.

        They are infinite if training had fewer than 1 / ``alpha`` - 1 specimens.
        """
        check_setting(
            "alpha", alpha, is_between(alpha, 0, 1), "a share between 0 and 1: 0.1 is a 90% interval"
        )
        rows = self._matrix(X)
        return map_rows(lambda some: self._state.interval(some, alpha), rows, self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of `predict` on the rows whose value is not blank."""
        predicted = self.predict(X)
        known = ~np.isnan(values := read_values(y, len(predicted)).codes)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(values[known], predicted[known], sample_weight=weights))

    @cached_property
    def suggested_values_(self) -> np.ndarray:
        return self._result.suggestions()

    @cached_property
    def probable_values_(self) -> np.ndarray:
        return self._result.probable.copy()

    @property
    def validation_(self) -> ValueValidation:
        return self._summary.validation

    def _read_labels(self, y: Any, n_rows: int) -> Labels:
        return read_values(y, n_rows)

    def _read_checks(self, checked: Any, data: Training) -> tuple[Training, np.ndarray]:
        return data, read_measured(checked, len(data.y))

    def _target(self, data: Training, evidence: Evidence, advance: Advance) -> ValueTarget:
        return ValueTarget(self.n_jobs, advance)

    def _summarise(self, data: Training, found: Audit) -> tuple[ValueSummary, list[str]]:
        model, notes = found.noise.model, []
        mark_swaps(found.result, model)
        if not model.blend.coefficients.any() and np.ptp(found.evidence.y):
            notes.append("The features do not predict the values, so only a wild one can be found.")
        if 1 < (n_values := len(np.unique(found.fitted.rows.y))) <= min(FEW_VALUES, len(data.y) // 10):
            notes.append(
                f"There are only {n_values} different values. If they name classes, audit them with --label "
                "(in Python, LabelAuditor)."
            )
        return ValueSummary(_validation(found.result), model.link, self._state.reach(ALPHA)), notes

    def _label_columns(self, rows: slice | np.ndarray) -> list[pl.Series]:
        result, link, reach = self._result, self._summary.link, self._summary.reach
        assert result.predicted is not None
        predicted, scale = result.predicted[rows], result.extra["scale"][rows].astype(np.float64)
        limits = link.interval(link.apply(predicted), reach * scale).T
        low, high = link.rounded(limits, scale) if np.isfinite(reach) else np.full_like(limits, np.nan)
        numbers = {
            "value": result.y[rows],
            "suggested_value": result.suggestions(rows),
            "probable_value": result.probable[rows],
            "predicted": predicted,
            "predicted_low": low,
            "predicted_high": high,
        }
        other = pl.Series(result.extra["swapped"][rows])
        slips = pl.Series([slip.name or None for slip in SLIPS]).gather(result.extra["slip"][rows])
        slip = pl.when(other >= 0).then(pl.format("swapped with row {}", other + 1)).otherwise(slips)
        slip = pl.when(pl.col("value").is_not_null()).then(slip)  # a blank was judged by a placeholder
        return pl.DataFrame(numbers, nan_to_null=True).with_columns(slip=slip).get_columns()


def _validation(result: AuditResult) -> ValueValidation:
    assert result.predicted is not None
    stand = (result.status != FLAGGED) & ~np.isnan(result.y)
    values = result.probable[stand]
    errors = result.predicted[stand] - values
    rmse = float(np.sqrt(np.mean(errors**2)))
    r2 = float(1 - rmse**2 / values.var()) if np.ptp(values) else None
    return ValueValidation(rmse, float(errors.mean()), r2, len(values))
