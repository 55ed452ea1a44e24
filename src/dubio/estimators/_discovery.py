"""A batch's result: in compact arrays, as ``discover`` returns it, and for each specimen."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from ..discovery._rows import KNOWN, STRAY, Decisions
from ..features._labels import factorise
from ..stats._groups import count_codes
from ._claims import Claims
from ._new_classes import NewClass, unused_name

Verdict: TypeAlias = Literal[
    "shifted", "new_classes", "false_claims", "strays_only", "cannot_tell", "nothing_new"
]
SPECIMEN_COLUMNS = "group n_rows label n_agreeing nearest_known novelty_proba status p_value claimed conforms"


@dataclass(frozen=True, eq=False)
class Discovery:
    """What a batch holds, row by row and as a whole.

    Attributes
    ----------
    labels : (n,) strings
        The known class, ``new-1``, ``new-2``, … (largest first), or ``stray``. A generated name
        that a user's class already has gains a leading underscore.
    is_novel, novelty_proba : (n,)
        Whether, and how probably, the row is of no known class.
    nearest_known, known_proba : (n,)
        The most probable known class, in the labels' own type, and its probability among the
        known ones.
    new_classes : tuple of NewClass
    verdict : str
        The first that applies of "shifted", "new_classes", "false_claims", "strays_only", "cannot_tell"
        (a claim could not be tested, or the sampler has not converged) and "nothing_new".
    notes : tuple of str
    draws : dict of (chains, draws) arrays, or None
        From the Gibbs sampler only.
    p_value : (n,) or None
        Against the claimed class, or else the nearest known one. NaN for a row with too few
        measurements. `BrandClassifier` gives none.
    conforms : (n,) masked booleans, or None without claims
        Whether the row is of a known class, with that p-value above ``alpha``. Masked where the claim
        is blank or no known class.
    groups : polars frame, or None without groups
        One verdict for each specimen: the columns of groups.csv.
    """

    labels: np.ndarray = field(repr=False)
    is_novel: np.ndarray = field(repr=False)
    novelty_proba: np.ndarray = field(repr=False)
    nearest_known: np.ndarray = field(repr=False)
    known_proba: np.ndarray = field(repr=False)
    verdict: Verdict
    new_classes: tuple[NewClass, ...]
    notes: tuple[str, ...] = ()
    draws: dict[str, np.ndarray] | None = field(default=None, repr=False)
    p_value: np.ndarray | None = field(default=None, repr=False)
    conforms: np.ndarray | None = field(default=None, repr=False)
    _frame: Callable[[], pl.DataFrame] = field(default=pl.DataFrame, repr=False)
    _undo_shift: Callable[[np.ndarray], np.ndarray] | None = field(default=None, repr=False)

    @cached_property
    def groups(self) -> pl.DataFrame | None:
        """One verdict for each specimen, if the batch had groups."""
        rows = self.to_frame()
        return judge_specimens(rows.lazy()) if "group" in rows.columns else None

    @property
    def n_new_classes(self) -> int:
        """How many new classes the evidence supports, strays apart."""
        return len(self.new_classes)

    def to_frame(self) -> pl.DataFrame:
        """One row per row of the batch: the columns of rows.csv that do not come from a file."""
        return self._frame()


@dataclass(frozen=True, eq=False)
class BatchResult:
    """Small enough to hold for any batch. The verdict, the summary and any rows' frame follow from it."""

    classes: np.ndarray
    rows: Decisions
    new_classes: tuple[NewClass, ...]  # largest first, as the rows number them
    notes: tuple[str, ...]
    alpha: float | None = None  # None if there are no p-values
    claims: Claims | None = None
    false_claims: bool = False  # whether more fail than alpha explains
    reasons: pl.DataFrame | None = None  # ``row`` and ``reason``, of those that have one
    groups: pl.Series | None = None
    repeats: np.ndarray | None = None  # (n,) whether the row repeats a training row
    adjust: Callable[[np.ndarray], np.ndarray] | None = None  # moves encoded rows onto training's instrument
    controls: dict[str, Any] | None = None  # as in summary.json
    needs_controls: bool = False
    converged: bool | None = None  # of BRAND
    draws: dict[str, np.ndarray] | None = None

    @cached_property
    def verdict(self) -> Verdict:
        if self.adjust is not None and self.controls is None:
            return "shifted"
        if self.new_classes:
            return "new_classes"
        if self.false_claims:
            return "false_claims"
        if np.any(self.rows.kind == STRAY):
            return "strays_only"
        untested = self.claims is not None and self.claims.n_untested
        return "cannot_tell" if untested or self.converged is False else "nothing_new"

    def frame(self, span: slice = slice(None)) -> pl.DataFrame:
        """Those columns of rows.csv that do not come from a file."""
        some = self.rows.take(span)
        row = pl.Series(np.arange(*span.indices(len(self.rows.kind)), dtype=np.int64) + 1)
        columns = {
            "row": row,
            "label": pl.Series(self._names()).gather(self._labels(some)),
            "nearest_known": pl.Series(self.classes.tolist()).gather(some.nearest_known),
            "known_proba": some.known_proba.astype(float),
            "novelty_proba": some.novelty_proba.astype(float),
            "status": pl.Series(["stray", "known", "new"]).gather(np.minimum(some.kind, 0) - STRAY),
        }
        if self.reasons is not None:
            said = self.reasons.filter(pl.col("row").is_between(row.min(), row.max()))
            columns["p_value"] = pl.Series(some.p_value, nan_to_null=True)
            columns["reason"] = row.to_frame("row").join(said, "row", "left", maintain_order="left")["reason"]
        if self.claims is not None:
            conforms = self._conforms(span)
            columns["claimed"] = pl.Series([*self.claims.names, None]).gather(self.claims.codes[span])
            columns["conforms"] = pl.Series(conforms.data).scatter(np.flatnonzero(conforms.mask), None)
        if self.groups is not None:
            columns["group"] = self.groups[span]
        if self.repeats is not None:
            columns["repeats_training"] = self.repeats[span]
        return pl.DataFrame(columns)

    def summary(self) -> dict[str, Any]:
        """Its part of summary.json."""
        names = self._names()
        counts = dict(zip(names, count_codes(self._labels(self.rows), len(names)).tolist(), strict=True))
        stray = names[len(self.classes)]
        n_stray = counts.pop(stray)
        parts = {
            "verdict": self.verdict,
            "n_rows": len(self.rows.kind),
            "n_new_classes": len(self.new_classes),
            "n_new": sum(new.size for new in self.new_classes),
            "n_stray": n_stray,
            "counts": counts | ({stray: n_stray} if n_stray else {}),
            "alpha": self.alpha,
            "claims": None if self.claims is None else self.claims.summary(self._conforms().data),
            "n_repeats": None if self.repeats is None else int(self.repeats.sum()),
            "needs_controls": self.needs_controls,
            "controls": self.controls,
            "converged": self.converged,
        }
        return {key: value for key, value in parts.items() if value is not None}

    def discovery(self, groups: Any) -> Discovery:
        """The public record, given the user's names for the rows' groups, if there are any."""
        named = self
        if groups is not None:
            given = factorise(groups, len(self.rows.kind), "groups")
            names = pl.Series(
                [*given.classes.tolist(), None], dtype=None if len(given.classes) else pl.String
            )
            named = replace(self, groups=names.gather(given.codes))
        return Discovery(
            labels=np.array(self._names())[self._labels(self.rows)],
            is_novel=self.rows.kind != KNOWN,
            novelty_proba=self.rows.novelty_proba.astype(float),
            nearest_known=self.classes[self.rows.nearest_known],
            known_proba=self.rows.known_proba.astype(float),
            verdict=self.verdict,
            new_classes=self.new_classes,
            notes=self.notes,
            draws=self.draws,
            p_value=None if self.alpha is None else self.rows.p_value,
            conforms=None if self.claims is None else self._conforms(),
            _frame=named.frame,
            _undo_shift=self.adjust,
        )

    def _names(self) -> list[str]:
        stray = unused_name("stray", self.classes)
        return [*map(str, self.classes), stray, *(new.name for new in self.new_classes)]

    def _labels(self, rows: Decisions) -> np.ndarray:
        """Positions in `_names`."""
        novel = len(self.classes) + 1 + np.maximum(rows.kind, -1)
        return np.where(rows.kind == KNOWN, rows.nearest_known, novel)

    def _conforms(self, span: slice = slice(None)) -> np.ma.MaskedArray:
        assert self.claims is not None and self.alpha is not None
        return np.ma.masked_array(self.rows.take(span).conforming(self.alpha), self.claims.tested[span] < 0)


def judge_specimens(*shares: pl.LazyFrame) -> pl.DataFrame:
    """From the columns of rows.csv, in ``shares`` that split no group.

    The label is a specimen's commonest, and the p-value its upper median. So a specimen conforms
    unless most of its rows do not. A group that makes several claims is a specimen for each.
    """
    specimens = pl.concat(_judged(rows).collect() for rows in shares).sort("first")
    return specimens.select(name for name in SPECIMEN_COLUMNS.split() if name in specimens.columns)


def _judged(rows: pl.LazyFrame) -> pl.LazyFrame:
    columns, p_value = rows.collect_schema().names(), pl.col("p_value")
    keys, rows = [name for name in ("group", "claimed") if name in columns], rows.drop_nulls("group")
    votes = rows.group_by(*keys, "label", "status").agg(
        pl.col("nearest_known").mode().min(), n_agreeing=pl.len(), weight=pl.col("known_proba").sum()
    )
    winners = votes.sort("n_agreeing", "weight", "label").group_by(keys).last()
    measures = {
        "n_rows": pl.len(),
        "first": pl.col("row").min(),
        "novelty_proba": pl.col("novelty_proba").median(),
    }
    if "p_value" in columns:
        measures["p_value"] = p_value.quantile(0.5, "higher")
    if "conforms" in columns:
        passed, claims = pl.col("conforms").sum(), pl.col("conforms").count()
        measures["conforms"] = pl.when(claims > 0).then((passed > 0) & (2 * passed >= p_value.count()))
    return rows.group_by(keys).agg(**measures).join(winners, keys, nulls_equal=True)
