"""What the auditors of classes, numbers and tags share."""

from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from .._errors import InputError
from .._runtime import Advance, blas_threads, no_progress, progress, seed_of
from ..auditing._evidence import Evidence, evidence_of, where_rows
from ..auditing._outliers import ALONE, NONE
from ..auditing._pipeline import Audit, audit
from ..auditing._rechecks import ROUND
from ..auditing._result import DISPUTED, FLAG_ABOVE, STATUSES, AuditResult
from ..auditing._target import Target
from ..features._alignment import aligned
from ..features._training import Training
from ..stats._groups import filled
from ._audit_frames import named, specimens_frame
from ._audit_notes import audit_notes
from ._base import TableEstimator


class BaseAuditor(TableEstimator):
    """A subclass reads its kind of label, gives the `Target` for it, and sums up what is particular to it."""

    _column: ClassVar[str]  # the labels' name in a frame
    _summary_type: ClassVar[Any]
    _result: AuditResult
    _summary: Any

    def _read_checks(self, checked: Any, data: Training) -> tuple[Training, np.ndarray]:
        """The data, with any classes that the re-checks add, and those as an array like its y."""
        raise NotImplementedError

    def _target(self, data: Training, evidence: Evidence, advance: Advance) -> Target:
        raise NotImplementedError

    def _summarise(self, data: Training, found: Audit) -> Any:
        """A record of `_summary_type`, which a model file holds beside the result."""
        raise NotImplementedError

    def _notes(self, data: Training, evidence: Evidence, found: Audit) -> list[str]:
        return []

    def _series(self, name: str, y: np.ndarray) -> pl.Series:
        """Labels as a column, with nulls for blanks."""
        raise NotImplementedError

    def _extra_columns(self, result: AuditResult, rows: slice | np.ndarray) -> list[pl.Series]:
        return []

    def fit(self, X: Any, y: Any = None, groups: Any = None, *, checked: Any = None) -> Self:
        """Audit the labels ``y``.

        Parameters
        ----------
        X : table
        y : (n,)
        groups : (n,)
            Rows that share one never vouch for each other. Nor do duplicates.
        checked : (n,)
            The label that a re-check gave, or a blank. It is certain, and holds for the row's specimen.
        """
        data, truth = self._training(X, y, groups), None
        if checked is not None:
            data, truth = self._read_checks(aligned(checked, "checked", X, y, partial=True), data)
        return self._audit(data, evidence_of(data.y, truth))

    def _audit(self, data: Training, evidence: Evidence) -> Self:
        seed = seed_of(self.random_state)
        with progress("Auditing the labels", None, self.verbose) as advance:
            found = self._found(data, evidence, seed, advance)
        taught = data.y
        if evidence.votes is not None or evidence.checked.any():
            taught = where_rows(evidence.known, found.result.probable, data.y)
        self._keep(data._replace(y=taught), seed)
        names, ids = data.group_names, None if data.ids is None else np.array(data.ids.to_list())
        self._publish(found.result._replace(group_names=names, ids=ids), self._summarise(data, found))
        self.notes_ = [*data.notes, *self._notes(data, evidence, found), *audit_notes(found)]
        return self

    def _found(self, data: Training, evidence: Evidence, seed: int, advance: Advance) -> Audit:
        """Run the audit, and keep what predicts new rows."""
        with blas_threads(1):
            target = self._target(data, evidence, advance)
            found = audit(target, data.rows, evidence, data.groups, data.duplicates(self.n_jobs), seed)
            self._state = self._predictor(target, found.fitted, found.noise, seed)
        return found

    def _predictor(self, target: Target, fitted: Any, noise: Any, seed: int) -> Any:
        return target.predictor(fitted, noise, np.random.default_rng(seed))

    def _refit(self) -> None:
        data, seed, self._state = self._facts, self._seed, None
        if data.encoder.features:
            self._found(data, evidence_of(data.y), seed, no_progress)

    def _publish(self, result: AuditResult, summary: Any) -> None:
        """Attributes with an entry for each row are worked out when they are first asked for."""
        for name in [*vars(self)]:
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)
        self._result, self._summary, self.verdict_ = result, summary, result.verdict
        self.noise_rate_, self.noise_rate_interval_ = result.noise_rate, result.noise_rate_interval

    def _suggested(self, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Like y: another label where the recorded one is disputed or blank, and otherwise that one."""
        result = self._result
        status = result.status[rows]
        changed = (result.mislabel_proba[rows] > FLAG_ABOVE) | (status == DISPUTED) | ~filled(result.y[rows])
        return where_rows(changed, result.suggested[rows], result.y[rows])

    @cached_property
    def mislabel_proba_(self) -> np.ndarray:
        return self._result.mislabel_proba.astype(np.float64)

    @cached_property
    def flagged_(self) -> np.ndarray:
        return self._result.flagged

    @cached_property
    def disputed_(self) -> np.ndarray:
        return self._result.disputed

    @cached_property
    def outliers_(self) -> np.ndarray:
        return self._result.outliers

    @cached_property
    def duplicates_(self) -> np.ndarray:
        found = self._result.duplicates
        return np.full(len(self._result.y), -1) if found is None else found.astype(np.intp)

    @property
    def groups_(self) -> pl.DataFrame | None:
        if self._result.groups is None:
            return None
        return specimens_frame(self.to_frame(), self._column).drop("row")

    def check_next(self, n: int = ROUND) -> np.ndarray:
        """The positions of ``n`` unchecked rows to re-check next, or of all that are left.

        They are chosen both to find errors and to narrow the interval, so some look right. With groups or
        duplicates they are one row of each of ``n`` specimens.
        """
        check_is_fitted(self)
        if not isinstance(n, Integral) or n < 0:
            raise InputError(f"n cannot be {n!r}. Give the number of rows that you can re-check, such as 30.")
        return self._result.check_next(int(n))

    def to_frame(self) -> pl.DataFrame:
        """One row per training row: the columns of rows.csv that do not come from a file."""
        check_is_fitted(self)
        return self._frame(slice(None))

    def _frame(self, rows: slice | np.ndarray) -> pl.DataFrame:
        """Those rows of `to_frame`."""
        result = self._result
        positions = np.arange(*rows.indices(len(result.y))) if isinstance(rows, slice) else rows
        cluster, duplicates = (
            np.full(len(positions), NONE, np.int32) if one is None else one[rows]
            for one in (result.cluster, result.duplicates)
        )
        names = [] if result.ids is None else [pl.Series("id", result.ids[rows])]
        if result.groups is not None:
            names.append(named("group", result.groups[rows], result.group_names))
        return pl.DataFrame(
            [
                pl.Series("row", positions + 1, pl.Int64),
                self._series(self._column, result.y[rows]),
                self._series(f"suggested_{self._column}", self._suggested(rows)),
                pl.Series("mislabel_proba", result.mislabel_proba[rows], pl.Float64),
                pl.Series("status", STATUSES).gather(result.status[rows]),
                *names,
                pl.Series("outlier", cluster != NONE),
                pl.Series("outlier_cluster", cluster, pl.Int16).set(pl.Series(cluster <= ALONE), None),
                pl.Series("duplicate_set", duplicates).set(pl.Series(duplicates < 0), None),
                *self._extra_columns(result, rows),
            ]
        )
