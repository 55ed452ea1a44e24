"""From held-out class scores to what the audit says about each row and about the whole set."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import ndtr

from .._runtime import CHUNK_ROWS, thread_map
from ..stats._groups import groups_per_class, rank_within, renumber, specimens
from ._blend import Scores, blend_proba, blend_terms
from ._explanations import Explanation, explain, uninformed

Verdict: TypeAlias = Literal["clean", "errors_found", "cannot_tell"]
HeldOut: TypeAlias = Callable[[np.ndarray], Scores]  # of these rows, by members that never saw their groups

MAX_EXPLAINED = 10_000  # specimens; they fix the rate to within a few parts in a thousand
MAX_EXPLAINED_CELLS = 600_000  # specimens × classes
MAX_REPLICATES = 200  # rows whose scores are averaged for one specimen
UNCHECKED = 0.5  # the most that can be said against a label which no other group carries
COMMON_ERROR = 0.75  # the standard deviation of an error in log odds that all rows share through the blend
CLEAN_BELOW = 0.05  # the rate that the interval must rule out for a verdict of clean
DOUBTFUL_ABOVE = 0.25  # share of disputed rows at which errors could hide among them
FOUND_SHARE = 0.2  # of the expected errors that must be flagged, for a verdict of errors_found


class Findings(NamedTuple):
    mislabel_proba: np.ndarray  # (n,) p(true class is not the recorded one)
    suggested: np.ndarray  # (n,) class codes: the recorded one, unless the row is disputed
    flagged: np.ndarray  # (n,) more probably wrong than right
    disputed: np.ndarray  # (n,) flagged, or the features favour another class
    rival: np.ndarray  # (n,) the most probable class besides the recorded one
    predicted: np.ndarray  # (n,) the class that the features favour, held out from the row's specimen
    noise_rate: float
    noise_rate_interval: tuple[float, float]
    flip_matrix: np.ndarray  # (k, k) p(recorded = column | true = row)
    verdict: Verdict


class Judged(NamedTuple):
    """Of m specimens."""

    wrong: np.ndarray  # (explanations, m) p(the label is wrong), under each explanation
    rival: np.ndarray  # (m,)
    outvoted: np.ndarray  # (m,) whether the features alone favour another class
    predicted: np.ndarray  # (m,)


def judge(
    held_out: HeldOut, y: np.ndarray, k: int, groups: np.ndarray, rng: np.random.Generator, n_jobs: int | None
) -> tuple[Findings, list[Explanation]]:
    """Audit the labels ``y``, none of them blank. Also gives the explanations, the uninformed one first."""
    unit = specimens(y, groups)
    label = y[np.unique(unit, return_index=True)[1]]
    rows = np.flatnonzero(rank_within(unit) < MAX_REPLICATES)
    rows = rows[np.argsort(unit[rows], kind="stable")]

    def pooled(rows: np.ndarray) -> Scores:
        return held_out(rows).pooled(renumber(unit[rows]))

    checked = groups_per_class(y, groups, k)[label] > 1
    most = np.clip(MAX_EXPLAINED_CELLS // k, MAX_EXPLAINED // 10, MAX_EXPLAINED)
    sample = np.sort(rng.permutation(np.flatnonzero(checked))[:most])
    if len(np.unique(label[sample])) > 1:
        explanations = explain(pooled(rows[np.isin(unit[rows], sample)]), label[sample])
    else:
        explanations = [uninformed(sum(map(len, held_out(rows[:1]))), k)]

    cuts = np.unique(np.searchsorted(unit[rows], unit[rows[CHUNK_ROWS::CHUNK_ROWS]]))
    parts = thread_map(
        lambda part: _weigh(explanations, pooled(part), label[np.unique(unit[part])]),
        np.split(rows, cuts[cuts > 0]),
        n_jobs,
    )
    judged = Judged(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))
    np.minimum(judged.wrong, UNCHECKED, out=judged.wrong, where=~checked)
    return _conclude(explanations, judged, unit, y, k), explanations


def _weigh(explanations: Sequence[Explanation], scores: Scores, y: np.ndarray) -> Judged:
    """Bayes' rule (eq. 21 of the paper) under each explanation."""
    k, own = scores.logits.shape[1], (y, np.arange(len(y)))
    wrong = np.empty((len(explanations), len(y)), np.float32)
    before, after = np.zeros((2, k, len(y)))
    unmixed = None
    for index, account in enumerate(explanations):
        if account.unmixed is not unmixed:
            unmixed, terms = account.unmixed, blend_terms(scores, account.unmixed)
        proba = blend_proba(account.blend, terms)
        joint = proba * account.flips.columns(y, k)
        joint /= joint.sum(axis=0)
        joint[own] = 0
        wrong[index] = joint.sum(axis=0)
        if account.blend.weights.any():  # the uninformed account favours no class, however probable it is
            before += (account.probability + 1e-9) * proba
            after += (account.probability + 1e-9) * joint
    outvoted = before.max(axis=0) > before[own]
    after += 1e-9 * before  # decides where no flip is possible
    after[own] = -1
    return Judged(wrong, after.argmax(axis=0), outvoted, before.argmax(axis=0))


def _conclude(
    explanations: Sequence[Explanation], judged: Judged, unit: np.ndarray, y: np.ndarray, k: int
) -> Findings:
    probability = np.array([account.probability for account in explanations])
    proba = np.clip(probability @ judged.wrong, 0, 1)[unit]
    flagged, rival = proba > 0.5 + 1e-9, judged.rival[unit]
    disputed = flagged | judged.outvoted[unit]

    # Under each explanation the share of wrong rows is a sum of coin flips, and so nearly normal.
    share = np.bincount(unit) / len(unit)
    means = judged.wrong @ share
    doubt = judged.wrong * (1 - judged.wrong)
    variances = doubt @ share**2 + (COMMON_ERROR * doubt @ share) ** 2 + [e.variance for e in explanations]
    low, high = _central_interval(probability, means, np.sqrt(np.maximum(variances, 1e-18)))
    rate = float(proba.mean())
    interval = min(low, rate), max(high, rate)
    return Findings(
        mislabel_proba=proba,
        suggested=np.where(disputed, rival, y),
        flagged=flagged,
        disputed=disputed,
        rival=rival,
        predicted=judged.predicted[unit],
        noise_rate=rate,
        noise_rate_interval=interval,
        flip_matrix=np.sum([e.probability * e.flips.columns(np.arange(k), k) for e in explanations], axis=0),
        verdict=_verdict(interval, rate, flagged.mean(), disputed.mean()),
    )


def _central_interval(weights: np.ndarray, means: np.ndarray, spreads: np.ndarray) -> tuple[float, float]:
    """The central 95% of a mixture of normals, within 0 and 1."""
    grid = np.linspace(0, 1, 4001) ** 2
    below = ndtr((grid[:, None] - means) / spreads) @ weights
    low, high = np.minimum(np.searchsorted(below, [0.025, 0.975]), len(grid) - 1)
    return float(grid[max(low - 1, 0)]), float(grid[high])


def _verdict(interval: tuple[float, float], rate: float, flagged: float, disputed: float) -> Verdict:
    low, high = interval
    if flagged > 0 and (high < CLEAN_BELOW or (low > 0 and flagged >= FOUND_SHARE * rate)):
        return "errors_found"
    return "clean" if high < CLEAN_BELOW and disputed < DOUBTFUL_ABOVE else "cannot_tell"
