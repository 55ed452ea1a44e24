"""A batch's result in compact arrays, from which its verdict, its summary and any rows' frame follow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from ..discovery._rows import KNOWN, STRAY, Decisions
from ..stats._groups import count_codes
from ._claims import Claims
from ._discovery import Discovery, NewClass, Verdict, unused_name


@dataclass(frozen=True, eq=False)
class BatchResult:
    classes: np.ndarray
    rows: Decisions
    new_classes: tuple[NewClass, ...]  # largest first, as the rows number them
    notes: tuple[str, ...]
    alpha: float | None = None  # None if there are no p-values
    claims: Claims | None = None
    false_claims: bool = False  # whether more fail than alpha explains
    explained: np.ndarray | None = None  # the positions of the rows that have a reason, and then n
    reasons: pl.Series | None = None  # theirs, and then a null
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
        untested = self.claims is not None and self.claims.untested()
        return "cannot_tell" if untested or self.converged is False else "nothing_new"

    def frame(self, rows: slice | np.ndarray = slice(None)) -> pl.DataFrame:
        """Those columns of rows.csv that do not come from a file, for a span or for some positions."""
        some = self.rows.take(rows)
        positions = np.arange(*rows.indices(len(self.rows.kind))) if isinstance(rows, slice) else rows
        columns = {
            "row": positions.astype(np.int64) + 1,
            "label": pl.Series(self._names()).gather(self._labels(some)),
            "nearest_known": pl.Series(self.classes.tolist()).gather(some.nearest_known),
            "known_proba": some.known_proba.astype(float),
            "novelty_proba": some.novelty_proba.astype(float),
            "status": pl.Series(["stray", "known", "new"]).gather(np.minimum(some.kind, 0) - STRAY),
        }
        if self.explained is not None and self.reasons is not None:
            at = np.searchsorted(self.explained, positions)
            columns["p_value"] = pl.Series(some.p_value, nan_to_null=True)
            columns["reason"] = self.reasons.gather(np.where(self.explained[at] == positions, at, -1))
        if self.claims is not None:
            conforms = self._conforms(rows)
            columns["claimed"] = pl.Series([*self.claims.names, None]).gather(self.claims.codes[rows])
            columns["conforms"] = pl.Series(conforms.data).scatter(np.flatnonzero(conforms.mask), None)
        if self.repeats is not None:
            columns["repeats_training"] = self.repeats[rows]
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
            "claims": None if self.claims is None else self.claims.summary(self._conforms(slice(None)).data),
            "n_repeats": None if self.repeats is None else int(self.repeats.sum()),
            "needs_controls": self.needs_controls,
            "controls": self.controls,
            "converged": self.converged,
        }
        return {key: value for key, value in parts.items() if value is not None}

    def discovery(self, *columns: pl.Series) -> Discovery:
        """The public record, whose frame has these ``columns`` too."""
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
            conforms=None if self.claims is None else self._conforms(slice(None)),
            _frame=partial(self._frame_with, columns),
            _undo_shift=self.adjust,
        )

    def _frame_with(self, columns: tuple[pl.Series, ...]) -> pl.DataFrame:
        last = pl.selectors.by_name("repeats_training", require_all=False)
        return self.frame().with_columns(columns).select(~last, last)

    def _names(self) -> list[str]:
        stray = unused_name("stray", self.classes)
        return [*map(str, self.classes), stray, *(new.name for new in self.new_classes)]

    def _labels(self, rows: Decisions) -> np.ndarray:
        """Positions in `_names`."""
        novel = len(self.classes) + 1 + np.maximum(rows.kind, -1)
        return np.where(rows.kind == KNOWN, rows.nearest_known, novel)

    def _conforms(self, rows: slice | np.ndarray) -> np.ma.MaskedArray:
        assert self.claims is not None and self.alpha is not None
        return np.ma.masked_array(self.rows.take(rows).conforming(self.alpha), self.claims.tested(rows) < 0)
