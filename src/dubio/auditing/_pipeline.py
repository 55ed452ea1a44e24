"""The audit, for any kind of label and a table of any length. Only a few numbers for each row are held."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._runtime import CHUNK_ROWS, blas_threads
from ..stats._batch import Batch, Encoded
from ..stats._groups import indicator, random_rows, spans
from ._evidence import Evidence, link, shares_code, where_rows, without_unmeasured
from ._held_out import Scorer, hold_out, known_strata
from ._outliers import Pool, find_outliers
from ._rechecks import outlook, rate_interval, sampling_key
from ._result import (
    CONFIRMED,
    CORRECTED,
    DISPUTE_FROM,
    DISPUTED,
    FLAG_ABOVE,
    FLAGGED,
    UNLABELLED,
    AuditResult,
    verdict,
)
from ._target import Cases, Fitted, Judged, NoiseModel, Target

MOST_SCORES = 2**24  # held at once, while the rows of specimens are added up


class Audit(NamedTuple):
    """The result, and the models behind it."""

    result: AuditResult
    linked: np.ndarray  # as in Evidence
    fitted: Fitted
    noise: Any
    sums: np.ndarray  # of the noise model's, over the whole table
    n_unmeasured: int = 0  # labels with nothing to judge them by


def audit(
    target: Target,
    rows: Batch,
    evidence: Evidence,
    groups: np.ndarray | None,
    duplicates: np.ndarray | None,
    seed: int,
) -> Audit:
    rng, evidence = np.random.default_rng(seed), link(without_unmeasured(evidence, rows), groups, duplicates)
    with blas_threads(1):
        scorer, fitted, place = hold_out(target, rows, evidence, rng)
        judged, noise, sums = judge_rows(target, rows, evidence, scorer, place, rng)
        del place
        cluster = None
        if fitted.X.shape[1]:
            pool, strata = Pool(fitted.X, fitted.positions), known_strata(target, evidence)
            cluster = find_outliers(rows, pool, strata, evidence.linked, judged.disputed, rng)
            del strata
    result = conclude(evidence, judged, noise.bounds(sums), seed, groups)
    result = result._replace(cluster=cluster, duplicates=duplicates)
    return Audit(
        result, evidence.linked, fitted, noise, sums, int(np.sum(evidence.recorded & ~evidence.known))
    )


def judge_rows(
    target: Target,
    rows: Batch,
    evidence: Evidence,
    scorer: Scorer,
    place: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Judged, Any, np.ndarray]:
    """Fit the noise model to a sample of the specimens, and give each row its specimen's judgement."""
    waiting = np.concatenate([evidence.specimen[span] == np.r_[span] for span in spans(rows.n_rows)])
    sample = random_rows((waiting & evidence.known).view(np.int8) - 1, target.n_sampled(), 0, rng)
    sample = np.union1d(sample, evidence.specimen[evidence.checked])
    scores, cases = _pooled(rows, evidence, scorer, place, sample)
    noise, at_once = target.fit_noise(scores, cases, rng), MOST_SCORES // max(scores.shape[1], 1)
    found, total = _judge(noise, scores, cases)
    waiting[sample] = False

    def others() -> Iterator[tuple[np.ndarray, Judged, np.ndarray]]:
        """A specimen of one row is judged where it is read. The rows of any other may lie far apart."""
        shared = shares_code(evidence.specimen)
        alone = waiting & ~shared
        for parts in rows.map(partial(_judge_alone, scorer, noise), evidence, place, alone, wanted=alone):
            yield from parts
        first = np.flatnonzero(waiting & shared)
        for span in spans(len(first), at_once):
            scores, cases = _pooled(rows, evidence, scorer, place, first[span])
            for part in spans(len(scores), CHUNK_ROWS):
                yield first[span][part], *_judge(noise, scores[part], cases.take(part))

    whole = [np.empty((rows.n_rows, *part.shape[1:]), part.dtype) for part in _arrays(found)]
    for array, values in zip(whole, _arrays(found), strict=True):
        array[sample] = values
    for positions, part, sums in others():
        total = total + sums
        for array, values in zip(whole, _arrays(part), strict=True):
            array[positions] = values
    for array in whole:
        for span in spans(rows.n_rows):
            array[span] = array[evidence.specimen[span]]
    n_plain = len(whole) - len(found.extra)
    return (
        Judged._make([*whole[:n_plain], dict(zip(found.extra, whole[n_plain:], strict=True))]),
        noise,
        total,
    )


def conclude(
    evidence: Evidence,
    judged: Judged,
    bounds: tuple[float, float],
    seed: int,
    groups: np.ndarray | None = None,
) -> AuditResult:
    """Each row's status, and the verdict. It writes to ``judged``."""
    proba, disputed, suggested, probable, predicted, extra = judged
    blank, unmeasured = ~evidence.recorded, np.flatnonzero(evidence.recorded & ~evidence.known)
    probable[~evidence.known] = predicted[~evidence.known]
    suggested[blank], proba[~evidence.known | blank] = probable[blank], 0
    n_recorded, flagged = np.count_nonzero(evidence.recorded), proba > FLAG_ABOVE
    rate = float(proba.sum(dtype=np.float64) / (n_recorded - len(unmeasured) or 1))
    status = (disputed & (proba >= DISPUTE_FROM)) * np.int8(DISPUTED)
    proba[unmeasured], probable[unmeasured] = min(rate, 0.5), evidence.y[unmeasured]
    unseen = len(unmeasured) / n_recorded  # any of those labels could be wrong
    bounds = (1 - unseen) * bounds[0], (1 - unseen) * bounds[1] + unseen
    status[flagged], status[blank] = FLAGGED, UNLABELLED
    status[evidence.checked] = np.where((flagged | blank)[evidence.checked], CORRECTED, CONFIRMED)
    y = evidence.y
    if blank.any():
        y = where_rows(evidence.recorded, y, np.array(np.nan if y.dtype.kind == "f" else -1, y.dtype))
    specimen = evidence.specimen if shares_code(evidence.specimen).any() else None
    result = AuditResult(
        y,
        status,
        proba,
        suggested,
        probable,
        rate,
        bounds,
        "",
        seed,
        predicted,
        extra,
        specimen=specimen,
        groups=groups,
    )
    specimens = result.specimens()
    low, high = rate_interval(specimens, bounds)
    interval = min(low, rate), max(high, rate)
    return result._replace(
        noise_rate_interval=interval,
        verdict=verdict(interval, bool(result.flagged.any())),
        outlook=outlook(specimens, interval, seed),
    )


def _arrays(judged: Judged) -> list[np.ndarray]:
    return [*judged[:-1], *judged.extra.values()]


def _judge(noise: NoiseModel, scores: np.ndarray, cases: Cases) -> tuple[Judged, np.ndarray]:
    """With labels in the type of the recorded ones, and a re-check as the last word."""
    judged, sums = noise.judge(scores, cases)
    if "sampling_key" not in judged.extra:
        unchecked = cases._replace(checked=np.zeros(len(scores), bool), truth=cases.y)
        before = noise.judge(scores, unchecked)[0] if cases.checked.any() else judged
        judged.extra["sampling_key"] = sampling_key(before.mislabel_proba)
    flagged, kind = judged.mislabel_proba > FLAG_ABOVE, cases.y.dtype
    return judged._replace(
        mislabel_proba=judged.mislabel_proba.astype(np.float32),
        disputed=flagged | (judged.disputed & ~cases.checked),
        suggested=where_rows(cases.checked & flagged, cases.truth, judged.suggested).astype(kind),
        probable=where_rows(cases.checked, cases.truth, judged.probable).astype(kind),
        predicted=judged.predicted.astype(kind),
    ), sums


def _scored(
    scorer: Scorer, chunk: Encoded, evidence: Evidence, place: np.ndarray, wanted: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some of the ``wanted`` rows at a time, with the members' scores and then any that the user gave."""
    rows = np.flatnonzero(wanted)
    for span in spans(len(rows), CHUNK_ROWS):
        scores = scorer.scores(chunk.X[some := rows[span]], place[some])
        if evidence.scores is not None:
            scores = np.hstack([scores, evidence.scores[some]], dtype=np.float32)
        yield some, scores


def _judge_alone(
    scorer: Scorer,
    noise: NoiseModel,
    chunk: Encoded,
    evidence: Evidence,
    place: np.ndarray,
    wanted: np.ndarray,
) -> list[tuple[np.ndarray, Judged, np.ndarray]]:
    return [
        (chunk.start + some, *_judge(noise, scores, evidence[some].cases()))
        for some, scores in _scored(scorer, chunk, evidence, place, wanted)
    ]


def _pooled(
    rows: Batch, evidence: Evidence, scorer: Scorer, place: np.ndarray, first: np.ndarray
) -> tuple[np.ndarray, Cases]:
    """The mean scores of the specimens that begin at these rows, and what is known of them."""
    wanted = np.zeros(rows.n_rows, bool)
    wanted[first] = True
    for span in spans(rows.n_rows):
        wanted[span] = wanted[evidence.specimen[span]]
    total, sizes = None, np.zeros(len(first))
    cases, votes = evidence[first].cases(), None
    for parts in rows.map(partial(_score_sums, scorer), evidence, place, wanted, wanted=wanted):
        for present, counts, sums in parts:
            at = np.searchsorted(first, present)
            total = np.zeros((len(first), sums.shape[1])) if total is None else total
            total[at] += sums  # in double precision, so it is the same wherever the parts are cut
            sizes[at] += counts
    assert total is not None
    total /= sizes[:, None]
    weight = cases.weight * sizes.astype(np.float32)
    if evidence.votes is not None:
        members = np.flatnonzero(wanted)
        votes = (
            indicator(np.searchsorted(first, evidence.specimen[members]), len(first))
            @ evidence.votes[members]
        )
    checked, truth = cases.checked.copy(), cases.truth.copy()
    sure = np.flatnonzero(evidence.checked & wanted)
    at = np.searchsorted(first, evidence.specimen[sure])
    checked[at], truth[at] = True, evidence.truth[sure]
    return total.astype(np.float32), Cases(cases.y, weight, cases.linked, checked, truth, votes)


def _score_sums(
    scorer: Scorer, chunk: Encoded, evidence: Evidence, place: np.ndarray, wanted: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The specimens that occur, how many rows each has, and the sum of their scores."""
    found = []
    for some, scores in _scored(scorer, chunk, evidence, place, wanted):
        present, codes, counts = np.unique(evidence.specimen[some], return_inverse=True, return_counts=True)
        found.append((present, counts, indicator(codes, len(present)) @ scores.astype(np.float64)))
    return found
