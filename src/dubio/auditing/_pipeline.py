"""The audit, for any kind of label and a table of any length. Only a few numbers for each row are held.

1. `link` finds the rows that get one verdict (a specimen), and those that must not vouch for each other.
2. `hold_out` fits the target's members, so that each row has scores that never saw its label.
3. `judge_rows` fits the target's noise model to those scores, and asks it about each specimen.
4. `conclude` gives each row a status, and the table a rate of errors and a verdict.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..stats._batch import Batch
from ..stats._groups import is_first, random_subset, spans, where_rows
from ._evidence import Evidence, link, without_unmeasured
from ._held_out import HeldOutTable, hold_out
from ._outliers import find_outliers
from ._rate import rate_interval
from ._result import CONFIRMED, CORRECTED, DISPUTED, FLAG_ABOVE, FLAGGED, OK, UNLABELLED, AuditResult
from ._target import Cases, Fitted, Judged, NoiseModel, Target

DISPUTE_FROM = 0.1  # the least probability of a label that is called disputed
CLEAN_BELOW = 0.05  # the rate that the interval must rule out for a verdict of clean

Part = tuple[np.ndarray, Judged, np.ndarray]  # some rows' positions, and what a noise model says of them


class Audit(NamedTuple):
    """The result, and all that it rests on."""

    result: AuditResult
    evidence: Evidence
    fitted: Fitted
    noise: Any  # the target's `NoiseModel`
    sums: np.ndarray  # of the noise model's, over the whole table
    predictor: Any


def audit(
    target: Target,
    rows: Batch,
    evidence: Evidence,
    groups: np.ndarray | None,
    duplicates: np.ndarray | None,
    seed: int,
) -> Audit:
    """``groups`` and ``duplicates`` are codes of the rows."""
    rng = np.random.default_rng(seed)
    evidence = link(without_unmeasured(evidence, rows), groups, duplicates)
    table, fitted = hold_out(target, rows, evidence, rng)
    judged, noise, sums = judge_rows(target, table, rng)
    del table  # it holds a number for every row
    cluster = None
    if fitted.X.shape[1]:
        cluster = find_outliers(rows, fitted, evidence.strata(), evidence.linked, judged.disputed, rng)
    result = conclude(evidence, judged, noise.bounds(sums), seed)
    result = result._replace(cluster=cluster, duplicates=duplicates, groups=groups)
    return Audit(result, evidence, fitted, noise, sums, target.predictor(fitted, noise))


def judge_rows(
    target: Target, table: HeldOutTable, rng: np.random.Generator
) -> tuple[Judged, Any, np.ndarray]:
    """Each row's judgement, the noise model, and its sums over the table."""
    evidence = table.evidence
    sample = random_subset(is_first(evidence.specimen) & evidence.known, target.n_sampled(), rng)
    scores, cases = table.pooled(np.union1d(sample, evidence.specimen[evidence.checked]))
    noise = target.fit_noise(scores, cases, rng)
    parts = table.map_specimens(partial(_judge, noise), n_scores=scores.shape[1])
    judged, sums = _gather(parts, evidence.specimen)
    return judged, noise, sums


def conclude(evidence: Evidence, judged: Judged, bounds: tuple[float, float], seed: int) -> AuditResult:
    """``bounds`` are the noise model's, on the rate. It writes to ``judged``."""
    proba, probable = judged.mislabel_proba, judged.probable
    blank, unmeasured = ~evidence.recorded, evidence.unmeasured()
    probable[~evidence.known] = judged.predicted[~evidence.known]
    judged.suggested[blank] = probable[blank]
    proba[blank] = proba[unmeasured] = 0

    flagged = proba > FLAG_ABOVE
    status = np.full(len(proba), OK, np.int8)
    status[judged.disputed & (proba >= DISPUTE_FROM)] = DISPUTED
    status[flagged] = FLAGGED
    status[blank] = UNLABELLED
    status[evidence.checked] = np.where((flagged | blank)[evidence.checked], CORRECTED, CONFIRMED)

    # A label with no measurements stands, as likely to be wrong as any. All such labels could be.
    n_recorded = np.count_nonzero(evidence.recorded)
    rate = float(proba.sum(dtype=np.float64) / (n_recorded - len(unmeasured) or 1))
    proba[unmeasured] = min(rate, 0.5)
    probable[unmeasured] = evidence.y[unmeasured]
    unseen = len(unmeasured) / n_recorded
    bounds = (1 - unseen) * bounds[0], (1 - unseen) * bounds[1] + unseen

    result = AuditResult(
        y=evidence.with_blanks(),
        status=status,
        mislabel_proba=proba,
        suggested=judged.suggested,
        probable=probable,
        noise_rate=rate,
        noise_rate_interval=bounds,
        verdict="cannot_tell",
        seed=seed,
        extra=judged.extra,
        predicted=judged.predicted,
        specimen=None if is_first(evidence.specimen).all() else evidence.specimen,
    )
    low, high = rate_interval(result.specimens(), bounds)
    result = result._replace(noise_rate_interval=(min(low, rate), max(high, rate)))
    if low > 0 and flagged.any():
        return result._replace(verdict="errors_found")
    return result._replace(verdict="clean") if max(high, rate) < CLEAN_BELOW else result


def _judge(noise: NoiseModel, positions: np.ndarray, scores: np.ndarray, cases: Cases) -> Part:
    """With labels in the type of the recorded ones, and a re-check as the last word."""
    judged, sums = noise.judge(scores, cases)
    flagged = judged.mislabel_proba > FLAG_ABOVE
    judged = judged._replace(
        mislabel_proba=judged.mislabel_proba.astype(np.float32),
        disputed=flagged | (judged.disputed & ~cases.checked),
        suggested=where_rows(cases.checked & flagged, cases.truth, judged.suggested).astype(cases.y.dtype),
        probable=where_rows(cases.checked, cases.truth, judged.probable).astype(cases.y.dtype),
        predicted=judged.predicted.astype(cases.y.dtype),
    )
    return positions, judged, sums


def _gather(parts: Iterator[Part], specimen: np.ndarray) -> tuple[Judged, np.ndarray]:
    """Every row's judgement from that of its specimen's first row, and the total of the parts' sums."""
    columns: dict[str, np.ndarray] = {}
    all_sums = []
    for positions, judged, sums in parts:
        all_sums.append(sums)
        fields = judged._asdict()
        extra = fields.pop("extra")
        for name, values in (fields | extra).items():
            if name not in columns:
                columns[name] = np.empty((len(specimen), *values.shape[1:]), values.dtype)
            columns[name][positions] = values
    for column in columns.values():
        for span in spans(len(specimen)):
            column[span] = column[specimen[span]]
    extra = {name: columns.pop(name) for name in extra}
    return Judged(**columns, extra=extra), np.sum(all_sums, axis=0)
