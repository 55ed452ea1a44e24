"""From a batch of encoded rows to its result, in the user's terms."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from ..discovery._conformity import p_values_for, whitened
from ..discovery._explore import Explored, explore
from ..discovery._known import MOST_ROWS
from ..discovery._rows import KNOWN, STRAY, at_most, sample_of
from ..discovery._search import log_bayes_factor
from ..discovery._shift import Unshifted, find_shift
from ..features._encoder import Encoder
from ..stats._batch import Batch, Encoded
from ..stats._duplicates import find_duplicates, join_sets, seen_before
from ..stats._groups import class_means, count_codes, spans
from ._batch_result import BatchResult
from ._brand import BrandClassifier
from ._claims import Claims, reasons, too_many_fail
from ._classify_notes import NOT_CONVERGED, few_control_notes, shift_note, stray_notes
from ._discovery import N_TYPICAL, NewClass, telling_features, unused_name
from ._learning import Reference

MOST_EXPLAINED = 4000  # rows whose reasons are worked out at once


def examine_batch(
    reference: Reference, batch: Batch, claims: Claims | None, alpha: float, rng: np.random.Generator
) -> BatchResult:
    (facts, classifier, known, training, _, shift), notes = reference, []
    specimens, repeats = _specimens(reference, batch)
    if shift is None:
        sample = sample_of(batch, at_most(MOST_ROWS, batch.n_rows, rng), specimens)
        shift = find_shift(known, facts.encoder.axis, sample.take(sample.one_per_specimen(rng)), alpha)
        if shift is not None:
            notes.append(shift_note(shift, _moved(reference, shift.offset), facts.encoder.steps is not None))
    else:
        notes += few_control_notes(len(known.rows.X), alpha)
    batch = batch if shift is None else Unshifted(batch, shift)
    claimed = np.full(batch.n_rows, -1, np.int16) if claims is None else claims.tested()
    found = explore(known, classifier, training, batch, np.where(repeats, -1, specimens), claimed, alpha, rng)

    sizes = count_codes(
        np.maximum(found.rows.kind, -1), int(found.searched.kind.max(initial=-1).clip(-1)) + 1
    )
    order = np.argsort(-sizes, kind="stable")
    new_classes = tuple(
        _describe(reference, found, number, f"new-{rank}", int(sizes[number]))
        for rank, number in enumerate(order[: np.count_nonzero(sizes)], 1)
    )
    kind = np.append(np.argsort(order), [STRAY, KNOWN]).astype(np.int16)[found.rows.kind]
    result = BatchResult(
        facts.classes,
        found.rows._replace(kind=kind),
        new_classes,
        (*notes, *stray_notes(known.conformity, found)),
        repeats=repeats,
        adjust=None if shift is None else shift.undo,
        controls=_summarise_controls(reference),
        needs_controls=reference.shift is None and bool(np.mean(kind != KNOWN) > 0.5),
    )
    return _explained(result, reference, batch, specimens, claims, alpha)


def examine_by_brand(
    brand: BrandClassifier, reference: Reference, batch: Batch, claims: Claims | None, alpha: float
) -> BatchResult:
    """BRAND sorts the rows, and the conformal test judges their claims."""
    facts, conformity, n = reference.facts, reference.known.conformity, reference.facts.encoder.n_numeric
    if not n:
        raise InputError("--method brand needs numeric columns, and the training table has none. Add some.")
    specimens, repeats = _specimens(reference, batch)
    whole = batch.take(np.arange(batch.n_rows))
    X, groups, missing = whole.X, whole.groups, whole.missing
    brand.fit(facts.X[:, :n], facts.classes[facts.y])
    result, doubts = brand._examine(X[:, :n].astype(float), groups, facts.encoder.names[:n])
    claimed = np.full(len(X), -1) if claims is None else claims.tested()
    tested = np.where(claimed >= 0, claimed, result.rows.nearest_known)
    rows = result.rows._replace(p_value=p_values_for(conformity, whitened(conformity, X, missing), tested))
    notes = [NOT_CONVERGED] if doubts else []
    if facts.encoder.categories:
        notes.append("BRAND models numbers only, so the categories played no part in sorting the rows.")
    result = replace(result, rows=rows, notes=(*notes, *result.notes), repeats=repeats)
    return _explained(result, reference, batch, specimens, claims, alpha)


def _specimens(reference: Reference, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """(n,) codes, equal for replicates and duplicates, and whether each row repeats a training row."""
    facts, n_trained = reference.facts, len(reference.facts.X)
    sets = find_duplicates(Encoded(facts.X, missing=facts.missing), batch, signature=facts.encoder.signature)
    linked = join_sets(batch.groups, sets[n_trained:])
    return np.arange(batch.n_rows, dtype=np.int32) if linked is None else linked, seen_before(sets, n_trained)


def _explained(
    result: BatchResult,
    reference: Reference,
    batch: Batch,
    specimens: np.ndarray,
    claims: Claims | None,
    alpha: float,
) -> BatchResult:
    """With the claims judged, and a reason for each stray and each claim that fails."""
    rows, conformity = result.rows, reference.known.conformity
    claims = None if claims is None else claims.within_support(rows, conformity.n_specimens, alpha)
    claimed = np.full(batch.n_rows, -1, np.int16) if claims is None else claims.tested()
    wanted = np.flatnonzero((rows.kind == STRAY) | ((claimed >= 0) & ~rows.conforming(alpha)))
    said, names = [], [new.name for new in result.new_classes]
    for span in spans(len(wanted), MOST_EXPLAINED):
        chunk = batch.take(some := wanted[span])
        W = whitened(conformity, chunk.X, chunk.missing)
        texts = reasons(reference.facts, conformity, W, rows.take(some), claimed[some], names, alpha)
        said.append(pl.Series(texts, dtype=pl.String))
    return replace(
        result,
        notes=(*result.notes, *([] if claims is None else claims.notes())),
        alpha=alpha,
        claims=claims,
        false_claims=too_many_fail(rows, claimed, specimens, conformity.n_specimens, alpha),
        explained=np.append(wanted, batch.n_rows),
        reasons=pl.concat([*said, pl.Series([None], dtype=pl.String)], rechunk=True),
    )


def _describe(reference: Reference, found: Explored, number: int, name: str, size: int) -> NewClass:
    """From those of its rows that were searched."""
    assert found.new is not None
    training, searched, classes = reference.training, found.searched, reference.facts.classes
    kind = found.rows.kind[searched.position]
    members = searched.take(kind == number if np.any(kind == number) else searched.kind == number)
    host = int(np.bincount(found.rows.nearest_known[members.position]).argmax())
    best, novelty, _ = found.new.judge(training.X)
    inside = np.array([np.sum((best == number) & (novelty > 0.5)), len(members.kind)])
    hosted = (kind == KNOWN) & (found.rows.nearest_known[searched.position] == host)
    beside = np.array([np.sum((training.label == host) & (novelty <= 0.5)), hosted.sum()])
    if beside[1] == 0:  # with no known rows to give a ratio, the batch is held to be as large as training
        beside[1] = beside[0]
    own, usual = (
        np.ma.masked_array(*rows[:2]) for rows in (members.rows, training.take(training.label == host))
    )
    spread = _spreads(reference)
    gaps = (
        (own.mean(axis=0) - usual.mean(axis=0)) / spread / np.maximum((usual / spread).std(axis=0), 0.1)
    ).filled(0)
    gaps[own.count(axis=0) < len(own) / 4] = 0
    typical = np.argsort(found.new.judge(members.rows.X)[2], kind="stable")[:N_TYPICAL]
    return NewClass(
        unused_name(name, classes),
        size,
        log_bayes_factor(inside, beside),
        classes.tolist()[host],
        _telling(reference.facts.encoder, reference.facts.encoder.without_embeddings(gaps)),
        tuple(members.position[typical].tolist()),
    )


def _summarise_controls(reference: Reference) -> dict[str, Any] | None:
    """The key ``controls`` of summary.json."""
    if reference.shift is None:
        return None
    known, sizes = np.unique(reference.known.rows.label, return_counts=True)
    classes = {str(reference.facts.classes[k]): {"n": int(n)} for k, n in zip(known, sizes, strict=True)}
    return {
        "n_rows": int(sizes.sum()),
        "classes": classes,
        "features": _moved(reference, reference.shift.offset),
    }


def _moved(reference: Reference, offset: np.ndarray) -> dict[str, float]:
    """The largest parts of an offset, in standard deviations within the classes."""
    encoder = reference.facts.encoder
    parts, names = encoder.in_own_columns((offset / _spreads(reference))[None])
    return telling_features(names, parts[0], 0 if encoder.axis is None else len(encoder.axis))


def _telling(encoder: Encoder, gaps: np.ndarray) -> dict[str, float]:
    return telling_features(encoder.names, gaps, 0 if encoder.axis is None else len(encoder.axis))


def _spreads(reference: Reference) -> np.ndarray:
    """(p,) standard deviations within the classes, with the p-values' own scale where there is none."""
    X, label = reference.facts.X, reference.facts.y
    scale = reference.known.conformity.scale[: X.shape[1]]
    spread = ((X - class_means(X, label)[label]) / scale).std(axis=0)
    return np.where(spread > 1e-9, spread, 1) * scale
