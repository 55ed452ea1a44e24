"""From a batch of encoded rows to its result, in the user's terms."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from ..discovery._assignment import Findings, assign, corrected
from ..discovery._conformity import Conformity, p_values_for, whitened
from ..discovery._decisions import KNOWN, STRAY, Decisions, decisions
from ..discovery._drift import Drift
from ..discovery._explore import explore
from ..discovery._known import Known
from ..discovery._space import column_scales
from ..discovery._stray_test import largest_p_values, stray_proba, stray_threshold
from ..features._encoder import Encoded, Encoder
from ..features._labels import match_labels
from ..stats._batch import ArrayBatch, Batch, Chunk
from ..stats._groups import class_means
from ._base import Facts, Predictor
from ._batch_result import BatchResult
from ._brand import BrandClassifier
from ._claims import Claims, reasons, too_many_fail
from ._discovery import NewClass, telling_features, unused_name
from ._drift_notes import drift_note
from ._p_value_notes import stray_notes

NOT_CONVERGED = (
    "BRAND's sampler has not converged, so another seed may give another answer. The classes are probably "
    "far from Gaussian: leave out --method brand."
)


class Learnt(NamedTuple):
    classes: np.ndarray
    encoder: Encoder
    classifier: Predictor
    conformity: Conformity
    known: Known


def examine_batch(
    learnt: Learnt,
    batch: Batch,
    claims: Claims | None,
    controls: tuple[Encoded, Any] | None,
    alpha: float,
    rng: np.random.Generator,
) -> BatchResult:
    classes, encoder, _, conformity, known = learnt
    scale = column_scales(known.X)[1]
    scale = np.where(np.isfinite(scale), scale, conformity.scaling.scale[: len(scale)])
    n_spectral, means = 0 if encoder.axis is None else len(encoder.axis), class_means(known.X, known.label)
    summary, moved = None, None
    if controls is not None:
        label = match_labels(controls[1], classes)
        gaps = (controls[0].X - means[label])[label >= 0]
        moved, whole = Drift(None, gaps.mean(axis=0), 0.0), batch.take(np.arange(batch.n_rows))
        batch = ArrayBatch(moved.undo(whole.X), whole.groups, missing=whole.missing)
        sizes = np.linalg.norm((known.X - means[known.label]) / scale, axis=1).mean()
        far = np.linalg.norm(gaps / scale, axis=1) / sizes
        label = label[label >= 0]
        summary = {
            "n_rows": len(label),
            "classes": {
                str(classes[k]): {"n": int(np.sum(label == k)), "distance": float(far[label == k].mean())}
                for k in np.unique(label)
            },
            "features": telling_features(encoder.names, moved.offset / scale, n_spectral),
        }
    findings, counts = explore(known, conformity, encoder.axis, batch, alpha, rng)
    threshold, _ = stray_threshold(counts.suspects, alpha)
    order = [n for n in np.argsort([-one.size for one in counts.classes]) if counts.classes[n].size]
    claimed = np.full(batch.n_rows, -1, np.int16) if claims is None else claims.tested()
    parts = batch.map(partial(_decide, learnt, findings, threshold, alpha), claimed)
    rows = Decisions(*map(np.concatenate, zip(*parts, strict=True)))
    kind, new_classes = rows.kind.copy(), []
    for rank, number in enumerate(order):
        rows.kind[kind == number] = rank
        tally, evidence = counts.classes[number], findings.evidence[number]
        nearest = np.ma.masked_array(known.X / scale, known.missing)[known.label == evidence.nearest]
        mean = tally.total / np.maximum(tally.n_measured, 1) / scale
        gaps = ((mean - nearest.mean(axis=0)) / np.maximum(nearest.std(axis=0), 0.01)).filled(0)
        gaps[tally.n_measured < tally.size / 4] = 0
        new_classes.append(
            NewClass(
                unused_name(f"new-{rank + 1}", classes),
                tally.size,
                evidence.nats,
                classes.tolist()[evidence.nearest],
                telling_features(encoder.names, encoder.without_embeddings(gaps), n_spectral),
                tuple(position for _, position in tally.typical),
            )
        )
    drift = findings.drift
    notes = [] if drift is None else [drift_note(drift, encoder, scale)]
    notes += stray_notes(conformity, counts.suspects, alpha, nothing_new=bool(np.all(rows.kind == KNOWN)))
    result = BatchResult(classes, rows, tuple(new_classes), tuple(notes), controls=summary)
    result = replace(result, adjust=None if drift is None else drift.undo)
    result = _with_claims(result, learnt, batch, claims, alpha)
    result = replace(result, needs_controls=controls is None and bool(np.mean(rows.kind != KNOWN) > 0.5))
    return result if moved is None else replace(result, adjust=moved.undo)


def examine_by_brand(
    brand: BrandClassifier,
    facts: Facts,
    learnt: Learnt,
    batch: Batch,
    claims: Claims | None,
    controls: tuple[Encoded, Any] | None,
    alpha: float,
) -> BatchResult:
    """BRAND sorts the rows, and the conformal test judges their claims."""
    n, conformity = learnt.encoder.n_numeric, learnt.conformity
    if not n:
        raise InputError("--method brand needs numeric columns, and the training table has none. Add some.")
    if controls is not None:
        raise InputError("BRAND cannot adjust to controls. Leave out --method brand, or --controls.")
    X, _, groups, missing = batch.take(np.arange(batch.n_rows))
    brand.fit(facts.X[:, :n], facts.classes[facts.y])
    result, doubts = brand._examine(X[:, :n].astype(float), groups, learnt.encoder.names[:n])
    claimed = np.full(len(X), -1) if claims is None else claims.tested()
    tested = np.where(claimed >= 0, claimed, result.rows.nearest_known)
    rows = result.rows._replace(p_value=p_values_for(conformity, whitened(conformity, X, missing), tested))
    notes = [NOT_CONVERGED] if doubts else []
    if learnt.encoder.categories:
        notes.append("BRAND models numbers only, so the categories played no part in sorting the rows.")
    return _with_claims(
        replace(result, rows=rows, notes=(*notes, *result.notes)), learnt, batch, claims, alpha
    )


def _decide(
    learnt: Learnt, findings: Findings, threshold: float, alpha: float, chunk: Chunk, claimed: np.ndarray
) -> Decisions:
    X = corrected(findings, chunk.X)
    assigned, proba = assign(findings, X, chunk.start), learnt.classifier.proba(X)
    rows = whitened(learnt.conformity, X, chunk.missing)
    p_value = p_values_for(learnt.conformity, rows, np.where(claimed >= 0, claimed, proba.argmax(axis=1)))
    best = largest_p_values(learnt.conformity, rows, alpha)
    stray = rows.sparse | ((assigned.kind == KNOWN) & (best <= threshold))
    novelty = np.maximum(assigned.novelty_proba, stray_proba(best, threshold))
    return decisions(np.where(stray, STRAY, assigned.kind), novelty, proba, p_value)


def _with_claims(
    result: BatchResult, learnt: Learnt, batch: Batch, claims: Claims | None, alpha: float
) -> BatchResult:
    rows, conformity = result.rows, learnt.conformity
    claimed = np.full(batch.n_rows, -1) if claims is None else claims.tested()
    explained = np.flatnonzero((rows.kind == STRAY) | ((claimed >= 0) & ~rows.conforming(alpha)))
    reason = pl.repeat(None, batch.n_rows, dtype=pl.String, eager=True)
    if len(explained):
        chunk, tested = batch.take(explained), np.where(claimed >= 0, claimed, rows.nearest_known)[explained]
        W = whitened(conformity, chunk.X if result.adjust is None else result.adjust(chunk.X), chunk.missing)
        said = reasons(conformity, learnt.classes, learnt.encoder, W, tested, alpha)
        reason = reason.scatter(explained, said.tolist())
    return replace(
        result,
        notes=(*result.notes, *([] if claims is None else claims.notes())),
        alpha=alpha,
        claims=claims,
        false_claims=too_many_fail(rows, claimed, conformity.n_specimens, alpha),
        reasons=reason,
        repeats=np.zeros(batch.n_rows, bool),
    )
