"""From held-out class scores to the probability that each label is wrong."""

import numpy as np

from ._blend import Scores, blend_proba, blend_terms
from ._explanations import Explanation, Explanations
from ._findings import Judged
from ._interval import Totals, rate_interval, totals

MAX_EXPLAINED = 6000  # specimens; they fix the rate to within a few parts in a thousand
MAX_CELLS = 600_000  # specimens × classes held at once
WORST_CASE = 0.25  # the chance given to errors that pass for overlap, which no feature can show or rule out
UNPROVEN = 0.48  # the least share of its probability in the worst case that a label keeps; too little to flag
ALONE = 0.5  # the most that can be said against a label which no other group carries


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
