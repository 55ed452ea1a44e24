"""From held-out class scores to the probability that each label is wrong."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from .._runtime import CHUNK_ROWS, Advance, thread_map
from ..stats._groups import first_rows, groups_per_class, rank_within, renumber, specimens
from ._blend import Scores, blend_proba, blend_terms
from ._explanations import Explanation, Explanations, explain, unexplained
from ._findings import Cases, Findings, Judged
from ._held_out import HeldOut
from ._interval import Totals, rate_interval, totals

MAX_EXPLAINED = 10_000  # specimens; they fix the rate to within a few parts in a thousand
MAX_CELLS = 600_000  # specimens × classes held at once
MAX_REPLICATES = 200  # rows whose scores are averaged for one specimen
WORST_CASE = 0.15  # the chance given to errors that pass for overlap, which no feature can show or rule out
ALONE = 0.5  # the most that can be said against a label which no other group carries


class Specimens(NamedTuple):
    """What gets one verdict: a group whose rows share a label, otherwise a single row."""

    of_row: np.ndarray  # (n,) codes in order of first appearance
    first: np.ndarray  # (m,) rows
    sizes: np.ndarray  # (m,)


def find_specimens(y: np.ndarray, groups: np.ndarray) -> Specimens:
    codes = specimens(y, groups)
    return Specimens(codes, first_rows(codes), np.bincount(codes))


def pooled(held_out: HeldOut, units: Specimens) -> HeldOut:
    """The mean scores of specimens, which must be asked for in rising order."""
    if len(units.first) == len(units.of_row):
        return held_out
    rows = np.flatnonzero(rank_within(units.of_row) < MAX_REPLICATES)
    rows = rows[np.argsort(units.of_row[rows], kind="stable")]
    owner = units.of_row[rows]

    def scores(wanted: np.ndarray) -> Scores:
        span = slice(*np.searchsorted(owner, [wanted[0], wanted[-1] + 1]))
        part = rows[span][np.isin(owner[span], wanted)]
        return held_out(part).pooled(renumber(units.of_row[part]))

    return scores


def fitting_sample(candidates: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.permutation(candidates)[: np.clip(MAX_CELLS // k, MAX_EXPLAINED // 10, MAX_EXPLAINED)])


def chunks(units: Specimens, k: int) -> list[np.ndarray]:
    """The specimens, in runs that are short enough to score at once."""
    rows = np.cumsum(np.minimum(units.sizes, MAX_REPLICATES)) // np.clip(MAX_CELLS // k, 1, CHUNK_ROWS)
    return np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows)) + 1)


def judge(
    scores: HeldOut,
    cases: Cases,
    units: Specimens,
    k: int,
    variety: float,
    rng: np.random.Generator,
    n_jobs: int | None,
    advance: Advance,
) -> tuple[Findings, Explanations]:
    """Judge specimens by their ``scores``."""
    label, groups, weight = cases
    alone = groups_per_class(label, groups, k)[label] < 2
    sample = fitting_sample(np.flatnonzero(~alone & (weight > 0)), k, rng)
    sampled = scores(sample if len(sample) else np.arange(1))
    comparable = len(np.unique(label[sample])) > 1 and any(part.any() for part in sampled)
    if comparable:
        explanations = explain(sampled, label[sample], groups[sample], variety)
    else:
        explanations = unexplained(sum(map(len, sampled)), k)

    def work(part: np.ndarray) -> tuple[Judged, Totals]:
        advance(1)
        return weigh(explanations, scores(part), label[part], alone[part], weight[part])

    parts, sums = zip(*thread_map(work, chunks(units, k), n_jobs), strict=True)
    judged = Judged(*map(np.concatenate, zip(*parts, strict=True)))
    interval = interval_of(explanations, reduce(Totals.plus, sums)) if comparable else (0.0, 1.0)
    return Findings(
        judged, cases.share(judged.mislabel_proba), interval, flip_matrix(explanations, k)
    ), explanations


def weigh(
    explanations: Explanations, scores: Scores, y: np.ndarray, alone: np.ndarray, sizes: np.ndarray
) -> tuple[Judged, Totals]:
    """Bayes' rule (eq. 21 of the paper) under each explanation, and the average over them."""
    k, own = scores.logits.shape[1], (y, np.arange(len(y)))
    terms: dict[int, np.ndarray] = {}

    def bayes(account: Explanation) -> tuple[np.ndarray, np.ndarray]:
        if id(account.unmixed) not in terms:
            terms[id(account.unmixed)] = blend_terms(scores, account.unmixed)
        proba = blend_proba(account.blend, terms[id(account.unmixed)])
        joint = proba * account.flips.columns(y, k)
        joint /= joint.sum(axis=0)
        joint[own] = 0
        return proba, joint

    prior, worst = bayes(explanations.worst_case)
    others = prior.copy()
    others[own] = 0
    doubt = np.log(others.sum(axis=0) + 1e-300) - np.log(prior[own])
    wrong, before, after = np.empty((len(explanations.weighed), len(y))), 0 * prior, WORST_CASE * worst
    for index, account in enumerate(explanations.weighed):
        proba, joint = bayes(account)
        wrong[index] = joint.sum(axis=0)
        before += account.probability * proba
        after += (1 - WORST_CASE) * account.probability * joint
    most = np.where(alone, ALONE, 1)
    wrong = np.minimum(wrong, most) * ~alone
    mislabel_proba, outvoted = np.minimum(after.sum(axis=0), most), before.max(axis=0) > before[own]
    after += 1e-9 * before  # decides where no flip is possible
    after[own] = 0
    judged = Judged(
        mislabel_proba=mislabel_proba,
        proven=np.array([account.probability for account in explanations.weighed]) @ wrong,
        doubt=doubt,
        rival=after.argmax(axis=0),
        rival_share=after.max(axis=0) / (after.sum(axis=0) + 1e-300),
        predicted=before.argmax(axis=0),
        outvoted=outvoted,
    )
    return judged, totals(wrong, judged.disputed | alone, sizes)


def interval_of(explanations: Explanations, sums: Totals) -> tuple[float, float]:
    weights, variances = np.transpose([(one.probability, one.variance) for one in explanations.weighed])
    return rate_interval(sums, weights, variances)


def flip_matrix(explanations: Explanations, k: int) -> np.ndarray:
    matrix = np.zeros((k, k))
    for account in explanations.weighed:
        matrix += account.probability * account.flips.columns(np.arange(k), k)
    return matrix
