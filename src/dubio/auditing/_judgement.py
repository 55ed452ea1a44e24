"""From held-out class scores to the probability that each label is wrong."""

from functools import partial, reduce
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from .._runtime import CHUNK_ROWS, Advance, thread_map
from ..stats._groups import first_rows, groups_per_class, rank_within, renumber, specimens
from ._blend import Scores, blend_proba, blend_terms
from ._explanations import Explanation, Explanations, explain, unexplained
from ._findings import Cases, Findings, Judged
from ._held_out import HeldOut
from ._interval import Totals, rate_interval, totals

MAX_EXPLAINED = 6000  # specimens; they fix the rate to within a few parts in a thousand
MAX_CELLS = 600_000  # specimens × classes held at once
MAX_REPLICATES = 200  # rows whose scores are averaged for one specimen
WORST_CASE = 0.25  # the chance given to errors that pass for overlap, which no feature can show or rule out
UNPROVEN = 0.48  # the least share of its probability in the worst case that a label keeps; too little to flag
ALONE = 0.5  # the most that can be said against a label which no other group carries


class Specimens(NamedTuple):
    """What gets one verdict: a group whose rows share a label, otherwise a single row."""

    of_row: np.ndarray  # (n,) codes in order of first appearance
    first: np.ndarray  # (m,) rows
    sizes: np.ndarray  # (m,)


def find_specimens(y: np.ndarray, groups: np.ndarray) -> Specimens:
    if groups.max() + 1 == len(y):  # each row is its own
        each = np.arange(len(y))
        return Specimens(each, each, np.broadcast_to(1, len(y)))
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
    return np.sort(rng.permutation(candidates)[: np.clip(MAX_CELLS // k, MAX_EXPLAINED // 6, MAX_EXPLAINED)])


def chunks(units: Specimens, k: int) -> list[slice]:
    """The specimens, in runs that are short enough to score at once."""
    rows = np.cumsum(np.minimum(units.sizes, MAX_REPLICATES)) // np.clip(MAX_CELLS // k, 1, CHUNK_ROWS)
    return [slice(*ends) for ends in pairwise([0, *np.flatnonzero(np.diff(rows)) + 1, len(rows)])]


def judge(
    scores: HeldOut,
    cases: Cases,
    units: Specimens,
    k: int,
    variety: float,
    rng: np.random.Generator,
    n_jobs: int | None,
    advance: Advance,
    at_once: int | None = None,
) -> tuple[Findings, Explanations]:
    """Judge specimens by their ``scores``. Where asking for those is slow, ask for so many ``at_once``."""
    label, groups, weight = cases
    alone = groups_per_class(label, groups, k)[label] < 2
    sample = fitting_sample(np.flatnonzero(~alone & (weight > 0)), k, rng)
    sampled = scores(sample if len(sample) else np.arange(1))
    comparable = len(np.unique(label[sample])) > 1 and any(part.any() for part in sampled)
    if comparable:
        explanations = explain(sampled, label[sample], groups[sample], variety)
    else:
        explanations = unexplained(sum(map(len, sampled)), k)
    judged, sums = Judged.empty(len(label)), list[Totals]()

    def work(held: Scores | None, first: int, part: slice) -> Totals:
        own = scores(np.r_[part]) if held is None else held.take(slice(part.start - first, part.stop - first))
        found, total = weigh(explanations, own, label[part], alone[part], weight[part])
        for field, values in zip(judged, found, strict=True):
            field[part] = values
        advance(1)
        return total

    for _, run in groupby(chunks(units, k), lambda part: part.start // (at_once or len(label))):
        parts = list(run)
        first = parts[0].start
        held = scores(np.arange(first, parts[-1].stop)) if at_once else None
        sums += thread_map(partial(work, held, first), parts, n_jobs)
    interval = interval_of(explanations, reduce(Totals.plus, sums)) if comparable else (0.0, 1.0)
    rate = cases.share(judged.mislabel_proba)
    return Findings(judged, rate, interval, flip_matrix(explanations, k)), explanations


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

    def mean(accounts: list[Explanation]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The classes' probabilities without the label and with it, and each account's chance of an error."""
        (before, after), wrong = np.zeros((2, k, len(y))), np.empty((len(accounts), len(y)))
        for index, account in enumerate(accounts):
            proba, joint = bayes(account)
            wrong[index] = joint.sum(axis=0)
            before += account.probability * proba
            after += account.probability * joint
        return before, after, wrong

    (before, proven, wrong), (prior, worst, _) = mean(explanations.weighed), mean(explanations.worst_cases)
    after, most = (1 - WORST_CASE) * proven + WORST_CASE * worst, np.where(alone, ALONE, 1)
    mislabel_proba = np.minimum(np.maximum(after.sum(axis=0), UNPROVEN * worst.sum(axis=0)), most)
    wrong = np.minimum(wrong, most) * ~alone
    outvoted, for_label = before[own] + prior[own] < 1 - 1e-9, prior[own]
    prior[own] = 0
    after += 1e-9 * before  # decides where no flip is possible
    after[own] = 0
    judged = Judged(
        mislabel_proba=mislabel_proba,
        proven=np.array([account.probability for account in explanations.weighed]) @ wrong,
        doubt=np.log(prior.sum(axis=0) + 1e-300) - np.log(for_label),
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
