"""A batch as a whole, in the user's terms, from which any of its chunks can then be labelled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from .._runtime import Advance, no_progress
from ..discovery._assignment import KNOWN, Findings, assign, corrected
from ..discovery._conformity import Conformity, p_values_for, whitened
from ..discovery._counts import Tally
from ..discovery._explore import explore
from ..discovery._known import Known
from ..discovery._space import column_scales
from ..discovery._stray_test import best_fit, stray_proba, stray_threshold
from ..features._encoder import Encoder
from ..stats._batch import ArrayBatch, Batch, Chunk
from ._base import Predictor
from ._claims import Claims, reasons
from ._discovery import Discovery, NewClass, Verdict, telling_features, unused_name
from ._drift_notes import drift_note
from ._p_value_notes import few_specimen_notes, stray_notes

NARROWEST = 0.01  # of the spread over all classes, for a feature that is constant within one
LEAST_MEASURED = 0.25  # of a new class's rows, for a feature to describe it
STRAY = KNOWN - 1


class Learnt(NamedTuple):
    """What judges a single row."""

    classes: np.ndarray
    encoder: Encoder
    classifier: Predictor
    conformity: Conformity


class Labelled(NamedTuple):
    """Rows as plain arrays, which are cheap to join."""

    kind: np.ndarray  # the number of a new class, KNOWN or STRAY
    novelty_proba: np.ndarray
    nearest_known: np.ndarray
    known_proba: np.ndarray
    p_value: np.ndarray
    explained: np.ndarray  # a mask of the strays and the rejected claims
    reasons: np.ndarray  # of those rows alone


@dataclass(frozen=True, eq=False)
class BatchResult:
    """Of bounded size however many rows the batch has, and picklable."""

    verdict: Verdict
    new_classes: tuple[NewClass, ...]  # largest first
    notes: tuple[str, ...]
    findings: Findings
    names: tuple[str, ...]  # of the findings' classes, in their order
    learnt: Learnt
    alpha: float
    threshold: float  # a row in no new class is a stray if none of its p-values is higher

    @property
    def undo_shift(self) -> Callable[[np.ndarray], np.ndarray] | None:
        return partial(corrected, self.findings) if self.verdict == "shifted" else None

    def label(self, chunk: Chunk, claimed: np.ndarray) -> Labelled:
        """``claimed`` holds positions in the classes, or -1."""
        classes, encoder, classifier, conformity = self.learnt
        X = corrected(self.findings, chunk.X)
        assigned, proba = assign(self.findings, X, chunk.start), classifier.proba(X)
        rows, nearest = whitened(conformity, X, chunk.missing), proba.argmax(axis=1)
        tested = np.where(claimed >= 0, claimed, nearest)
        p_value = p_values_for(conformity, rows, tested)
        p_nearest, others = p_value.copy(), np.flatnonzero(tested != nearest)
        p_nearest[others] = p_values_for(conformity, rows.take(others), nearest[others])
        best = best_fit(conformity, rows, p_nearest, assigned.kind == KNOWN, self.alpha)
        stray = rows.sparse | ((assigned.kind == KNOWN) & (best <= self.threshold))
        explained = stray | ((claimed >= 0) & (p_value <= self.alpha))
        return Labelled(
            kind=np.where(stray, STRAY, assigned.kind),
            novelty_proba=np.maximum(assigned.novelty_proba, stray_proba(best, self.threshold)),
            nearest_known=nearest,
            known_proba=proba.max(axis=1),
            p_value=p_value,
            explained=explained,
            reasons=reasons(
                conformity, classes, encoder, rows.take(explained), tested[explained], self.alpha
            ),
        )

    def discovery(self, batch: ArrayBatch, claims: Claims | None, groups: pl.Series | None) -> Discovery:
        """Of the whole batch, or of any run of its rows."""
        classes, claimed = self.learnt.classes, np.full(batch.n_rows, -1) if claims is None else claims.codes
        parts = batch.map(
            lambda chunk: self.label(chunk, claimed[chunk.start - batch.start :][: len(chunk.X)])
        )
        rows = Labelled(*map(np.concatenate, zip(*parts, strict=True)))
        reason = pl.repeat(None, batch.n_rows, dtype=pl.String, eager=True).alias("reason")
        if len(rows.reasons):
            reason = reason.scatter(np.flatnonzero(rows.explained), rows.reasons.tolist())
        columns, conforms = [pl.Series("p_value", rows.p_value, nan_to_null=True), reason], None
        if claims is not None:
            conforms = np.ma.masked_array(rows.p_value > self.alpha, claimed < 0)
            columns += [
                claims.names,
                pl.Series("conforms", conforms.data).scatter(np.flatnonzero(claimed < 0), None),
            ]
        names = np.array([*map(str, classes), unused_name("stray", classes), "", *self.names])
        is_novel = rows.kind != KNOWN
        return Discovery(
            labels=names[np.where(is_novel, len(classes) - STRAY + rows.kind, rows.nearest_known)],
            is_novel=is_novel,
            novelty_proba=rows.novelty_proba,
            nearest_known=classes[rows.nearest_known],
            known_proba=rows.known_proba,
            verdict=self.verdict,
            new_classes=self.new_classes,
            notes=self.notes,
            p_value=rows.p_value,
            conforms=conforms,
            _columns=(*columns, *([] if groups is None else [groups])),
            _undo_shift=self.undo_shift,
        )


def examine_batch(
    learnt: Learnt,
    known: Known,
    batch: Batch,
    alpha: float,
    rng: np.random.Generator,
    advance: Advance = no_progress,
) -> BatchResult:
    classes, encoder, _, conformity = learnt
    features, n_spectral = encoder.names, 0 if encoder.axis is None else len(encoder.axis)
    findings, counts = explore(known, conformity, encoder.axis, batch, alpha, rng, advance)
    threshold, n_strays = stray_threshold(counts.suspects, alpha)

    scale = column_scales(known.X)[1]
    scale = np.where(np.isfinite(scale), scale, conformity.scaling.scale[: len(scale)])

    def describe(name: str, number: int, tally: Tally) -> NewClass:
        evidence = findings.evidence[number]
        nearest = np.ma.masked_array(known.X / scale, known.missing)[known.label == evidence.nearest]
        mean = tally.total / np.maximum(tally.n_measured, 1) / scale
        gaps = ((mean - nearest.mean(axis=0)) / np.maximum(nearest.std(axis=0), NARROWEST)).filled(0)
        gaps[tally.n_measured < LEAST_MEASURED * tally.size] = 0
        return NewClass(
            name=name,
            size=tally.size,
            evidence=evidence.nats,
            nearest_known=classes.tolist()[evidence.nearest],
            features=telling_features(features, encoder.without_embeddings(gaps), n_spectral),
            typical_rows=tuple(position for _, position in tally.typical),
        )

    order = sorted(range(len(counts.classes)), key=lambda number: -counts.classes[number].size)
    names = tuple(unused_name(f"new-{order.index(number) + 1}", classes) for number in range(len(order)))
    new_classes = tuple(describe(names[n], n, counts.classes[n]) for n in order if counts.classes[n].size)
    verdict: Verdict = "new_classes" if new_classes else "strays_only" if n_strays else "nothing_new"
    notes: tuple[str, ...] = ()
    if findings.drift is not None:
        verdict, notes = "shifted", (drift_note(findings.drift, encoder, scale),)
    notes += (
        *few_specimen_notes(conformity, classes, alpha),
        *stray_notes(conformity, counts.suspects, alpha, nothing_new=verdict == "nothing_new"),
    )
    return BatchResult(verdict, new_classes, notes, findings, names, learnt, alpha, threshold)
