"""What an audit said of every row, and the tables that show it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ..auditing._findings import FLAG_ABOVE
from ..auditing._outliers import ALONE, NONE
from ..auditing._outlook import Outlook, choose
from ..auditing._votes import Annotators
from ..stats._groups import first_rows
from ._validation import Scored

STATUSES = ("ok", "disputed", "flagged", "unlabelled", "confirmed", "corrected")


class AuditResult(NamedTuple):
    """Of every row, blank labels included. Labels are positions in ``classes_``, and -1 is none.

    A file of dubio 1.0.0 lacks the fields that have defaults.
    """

    labels: np.ndarray
    suggested: np.ndarray
    mislabel_proba: np.ndarray
    flagged: np.ndarray
    disputed: np.ndarray
    noise_rate: float
    noise_rate_interval: tuple[float, float]
    flip_matrix: np.ndarray
    verdict: str
    probable: np.ndarray | None = None
    cluster: np.ndarray | None = None  # as `find_outliers` gives it
    checked: np.ndarray | None = None
    open_specimen: np.ndarray | None = None  # a code, or -1 where a re-check would tell nothing
    groups: np.ndarray | None = None  # positions in group_names; a blank group lies past them
    group_names: np.ndarray | None = None
    ids: np.ndarray | None = None
    annotator_names: np.ndarray | None = None
    annotators: Annotators | None = None
    scored: Scored | None = None
    outlook: Outlook | None = None

    @property
    def outliers(self) -> np.ndarray:
        return np.zeros(len(self.labels), bool) if self.cluster is None else self.cluster != NONE

    def to_frame(self, classes: np.ndarray) -> pl.DataFrame:
        names = [] if self.ids is None else [pl.Series("id", self.ids)]
        if self.groups is not None and self.group_names is not None:
            names.append(_named("group", self.groups, self.group_names))
        later = (
            np.full(len(self.labels), -1, np.int16) if one is None else one
            for one in (self.checked, self.cluster)
        )
        return rows_frame(ByRow._make([*self[:5], *later]), classes, *names)

    def check_next(self, n: int, seed: int) -> np.ndarray:
        """The first row of each of ``n`` specimens."""
        specimen = self.open_specimen
        if specimen is None:
            specimen = np.where(self.labels >= 0, np.arange(len(self.labels)), -1)
        rows = np.flatnonzero(specimen >= 0)
        first, sizes = rows[first_rows(specimen[rows])], np.bincount(specimen[rows])
        groups = None if self.groups is None else self.groups[first]
        return first[choose(self.mislabel_proba[first], sizes[sizes > 0], groups, n, seed)]


def _named(name: str, codes: np.ndarray, names: np.ndarray) -> pl.Series:
    """Null where a code is not among the names."""
    inside = (codes >= 0) & (codes < len(names))
    return pl.Series(name, names.tolist()).gather(pl.Series(codes).scatter(np.flatnonzero(~inside), None))


class ByRow(NamedTuple):
    """As in `AuditResult`."""

    labels: np.ndarray
    suggested: np.ndarray
    mislabel_proba: np.ndarray
    flagged: np.ndarray
    disputed: np.ndarray
    checked: np.ndarray
    cluster: np.ndarray


def rows_frame(rows: ByRow, classes: np.ndarray, *names: pl.Series) -> pl.DataFrame:
    """``names`` are the columns id and group, if there are any."""
    labels, suggested, proba, flagged, disputed, checked, cluster = rows
    cases = [(checked >= 0) & (checked != labels), checked >= 0, labels < 0, flagged, disputed]
    return pl.DataFrame(
        [
            pl.Series("row", np.arange(1, len(labels) + 1)),
            _named("label", labels, classes),
            _named("suggested_label", suggested, classes),
            pl.Series("mislabel_proba", proba),
            pl.Series("status", STATUSES).gather(np.select(cases, [5, 4, 3, 2, 1])),
            *names,
            pl.Series("outlier", cluster != NONE),
            pl.Series("outlier_cluster", cluster).scatter(np.flatnonzero(cluster <= ALONE), None),
        ]
    )


def specimens_frame(rows: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    """A line for each group, or for each of its labels if they differ, from the columns of rows.csv."""
    status, proba = pl.col("status"), pl.col("mislabel_proba")
    agreed = (
        pl.when(status.n_unique() == 1)
        .then(status.first())
        .when(pl.col("label").is_null().all())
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
        .group_by("group", alone, "label", maintain_order=True)
        .agg(
            n_rows=pl.len().cast(pl.Int64),
            suggested_label=pl.col("suggested_label").filter(status != "ok").mode().min(),
            mislabel_proba=proba.mean(),
            status=agreed,
            outlier=pl.col("outlier").mean() > 0.5,
        )
    )
    suggested = pl.when(status == "ok").then("label").otherwise("suggested_label").alias("suggested_label")
    return specimens.select(
        "group", "n_rows", "label", suggested, "mislabel_proba", "status", "outlier"
    ).collect()


def annotators_frame(names: np.ndarray, annotators: Annotators, classes: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "annotator": names.tolist(),
            "n_votes": annotators.n_votes,
            "accuracy": annotators.accuracy,
            "accuracy_low": annotators.low,
            "accuracy_high": annotators.high,
            "confused_class": _named("", annotators.true_class, classes),
            "confused_with": _named("", annotators.mistaken_for, classes),
        }
    )
