"""What the auditors of classes, numbers and tags share."""

from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from .._runtime import Advance, blas_threads, no_progress, progress, seed_of
from .._wording import count
from ..auditing._evidence import Evidence, evidence_of
from ..auditing._outliers import ALONE, NONE
from ..auditing._pipeline import Audit, audit
from ..auditing._rate import ROUND, choose
from ..auditing._result import FLAG_ABOVE, STATUSES, AuditResult
from ..auditing._target import Target
from ..features._alignment import aligned
from ..features._training import Training
from ..stats._groups import where_rows
from ._base import TableEstimator
from ._settings import check_setting


class BaseAuditor(TableEstimator):
    """A subclass reads its kind of label, gives the `Target` for it, and sums up what is particular to it."""

    _column: ClassVar[str]  # the labels' name in a frame
    _summary_type: ClassVar[Any]
    _result: AuditResult
    _summary: Any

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
        data = self._training(X, y, groups)
        if checked is not None:
            data, checked = self._read_checks(aligned(checked, "checked", X, y, partial=True), data)
        return self._fit(data, evidence_of(data.y, checked))

    def _fit(self, data: Training, evidence: Evidence) -> Self:
        seed = seed_of(self.random_state)
        with progress("Auditing the labels", None, self.verbose) as advance:
            found = self._audit(data, evidence, seed, advance)
        self._state = found.predictor
        taught = data.y
        if evidence.votes is not None or evidence.checked.any():  # a later refit has only the labels to go by
            taught = where_rows(evidence.known, found.result.probable, data.y)
        self._keep(data._replace(y=taught), seed)
        summary, notes = self._summarise(data, found)
        ids = None if data.ids is None else np.array(data.ids.to_list())
        self._publish(found.result._replace(group_names=data.group_names, ids=ids), summary)
        self.notes_ = [*data.notes, *notes, *_general_notes(found)]
        return self

    def _audit(self, data: Training, evidence: Evidence, seed: int, advance: Advance) -> Audit:
        target = self._target(data, evidence, advance)
        with blas_threads(1):
            return audit(target, data.rows, evidence, data.groups, data.duplicates(self.n_jobs), seed)

    def _refit(self) -> None:
        facts = self._facts
        if facts.encoder.features:
            self._state = self._audit(facts, evidence_of(facts.y), self._seed, no_progress).predictor

    def _publish(self, result: AuditResult, summary: Any) -> None:
        """Attributes with an entry for each row are worked out when they are first asked for."""
        for name in [*vars(self)]:
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)
        self._result, self._summary = result, summary
        self.verdict_ = result.verdict
        self.noise_rate_, self.noise_rate_interval_ = result.noise_rate, result.noise_rate_interval

    def _read_checks(self, checked: Any, data: Training) -> tuple[Training, np.ndarray]:
        """The data, with any classes that the re-checks add, and those as an array like its y."""
        raise NotImplementedError

    def _target(self, data: Training, evidence: Evidence, advance: Advance) -> Target:
        raise NotImplementedError

    def _summarise(self, data: Training, found: Audit) -> tuple[Any, list[str]]:
        """A record of `_summary_type`, which a model file holds beside the result, and notes."""
        raise NotImplementedError

    def _label_columns(self, rows: slice | np.ndarray) -> list[pl.Series]:
        """The recorded labels, the suggested ones, and then any columns that only this kind has."""
        raise NotImplementedError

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
        is_count = isinstance(n, Integral) and n >= 0
        check_setting("n", n, is_count, "the number of rows that you can re-check, such as 30")
        specimens = self._result.specimens(int(n))
        return specimens.first[choose(specimens, int(n), self._result.seed)]

    def to_frame(self) -> pl.DataFrame:
        """One row per training row: the columns of rows.csv that do not come from a file."""
        check_is_fitted(self)
        return self._frame(slice(None))

    def _frame(self, rows: slice | np.ndarray) -> pl.DataFrame:
        """Those rows of `to_frame`."""
        result = self._result
        positions = np.arange(*rows.indices(len(result.y))) if isinstance(rows, slice) else rows
        none = np.full(len(positions), NONE, np.int32)
        cluster = none if result.cluster is None else result.cluster[rows]
        duplicates = none if result.duplicates is None else result.duplicates[rows]
        recorded, suggested, *others = self._label_columns(rows)
        names = [] if result.ids is None else [pl.Series("id", result.ids[rows])]
        if result.groups is not None:
            names.append(named("group", result.groups[rows], result.group_names))
        return pl.DataFrame(
            [
                pl.Series("row", positions + 1, pl.Int64),
                recorded,
                suggested,
                pl.Series("mislabel_proba", result.mislabel_proba[rows], pl.Float64),
                pl.Series("status", STATUSES).gather(result.status[rows]),
                *names,
                pl.Series("outlier", cluster != NONE),
                pl.Series("outlier_cluster", cluster, pl.Int16).set(pl.Series(cluster <= ALONE), None),
                pl.Series("duplicate_set", duplicates).set(pl.Series(duplicates < 0), None),
                *others,
            ]
        )


def _general_notes(found: Audit) -> list[str]:
    notes = []
    if n_unmeasured := len(found.evidence.unmeasured()):
        notes.append(
            f"Could not check the label of {count(n_unmeasured, 'row')} with no measurements. "
            "The top of the interval counts any such label as wrong."
        )
    changed = found.result.flagged[found.evidence.checked & found.evidence.recorded]
    if len(changed) and changed.all():
        notes.append(
            "Every re-check changed a label, as in a list of corrections. Those were applied, but they say "
            "nothing of the other rows. Add the re-checks that confirmed a label too."
        )
    return notes


def named(name: str, codes: np.ndarray, names: np.ndarray | None) -> pl.Series:
    """Null where a code is not among the names. Where those were not kept, the codes from 1."""
    if names is None:
        return pl.Series(name, codes + 1)
    inside = (codes >= 0) & (codes < len(names))
    used, codes = np.unique(codes[inside], return_inverse=True)
    positions = pl.repeat(None, len(inside), dtype=pl.UInt32, eager=True)
    positions.scatter(np.flatnonzero(inside), codes)
    return pl.Series(name, names[np.append(used, 0)].tolist() if len(names) else [None]).gather(positions)


def specimens_frame(rows: pl.DataFrame | pl.LazyFrame, label: str) -> pl.DataFrame:
    """A line for each group, or for each of its labels if they differ, with its first ``row``."""
    status, proba = pl.col("status").cast(pl.String), pl.col("mislabel_proba")
    suggested = f"suggested_{label}"
    agreed = (
        pl.when(status.n_unique() == 1)
        .then(status.first())
        .when(pl.col(label).is_null().all())
        .then(pl.lit("unlabelled"))
        .when(proba.mean() > FLAG_ABOVE)
        .then(pl.lit("flagged"))
        .when((status != "ok").mean() > 0.5)
        .then(pl.lit("disputed"))
        .otherwise(pl.lit("ok"))
    )
    alone = pl.when(pl.col("group").is_null()).then("row").alias("alone")
    specimens = (
        rows.lazy()
        .group_by("group", alone, label, maintain_order=True)
        .agg(
            pl.col("row").min(),
            pl.col(suggested).filter(status != "ok").mode().min(),
            n_rows=pl.len().cast(pl.Int64),
            mislabel_proba=proba.mean(),
            status=agreed,
            outlier=pl.col("outlier").mean() > 0.5,
        )
    )
    shown = pl.when(status == "ok").then(label).otherwise(suggested).alias(suggested)
    return specimens.select(
        "group", "n_rows", label, shown, "mislabel_proba", "status", "outlier", "row"
    ).collect()
