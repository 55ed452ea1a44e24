"""Class probabilities that hold for a single row of a new specimen.

The audit's own describe the true class under its account of the errors, from all of a specimen's rows.
Here the blend is fitted again to held-out rows, and only the errors that the audit proved are excused.
"""

from typing import NamedTuple

import numpy as np

from ..._runtime import CHUNK_ROWS, Advance, blas_threads, no_progress
from ...stats._batch import Encoded
from ...stats._groups import deal_folds, group_numbers, groups_per_class, renumber, replicate_weights, spans
from .._evidence import evidence_of, link
from .._held_out import HeldOutTable, hold_out
from .._pipeline import conclude, judge_rows
from ._flips import Blend, FlipPrior, fit_flips
from ._target import Classifier, ClassTarget, terms_of

MOST_CELLS, FEWEST_ROWS = 300_000, 1000  # rows × classes, to which the blend is fitted
SET_ASIDE_ABOVE = 0.75  # under any verdict: a small table cannot prove one error, yet it widens its class
LAPSES = FlipPrior(slip_power=1)  # one imagined specimen slips, so that a few hundred do not make it certain
FOLDS, MANY_SPECIMENS = 10, 500  # fitted to fewer, the blend flatters its own rows, so it is cross-fitted


class Learnt(NamedTuple):
    classifier: Classifier
    predicted: np.ndarray  # (n,) each row's class, by members and a blend that never saw its specimen
    wrong: np.ndarray  # (n,) the labels to set aside


def learn_classifier(
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    k: int,
    rng: np.random.Generator,
    *,
    audited: bool,
    recorded: np.ndarray | None = None,
    n_jobs: int | None = None,
    advance: Advance = no_progress,
) -> Learnt:
    """Of two classes or more. The labels are trusted unless an audit is asked for.

    Where a re-check gave ``y``, ``recorded`` has the label before it or -1. Elsewhere it is below that.
    """
    groups = group_numbers(groups, len(y))
    testable = np.flatnonzero(groups_per_class(y, groups, k)[y] > 1)  # the others' class is never seen
    sample = np.sort(rng.permutation(testable)[: max(MOST_CELLS // k, FEWEST_ROWS)])
    evidence = evidence_of(y)
    if audited and recorded is not None:
        evidence = evidence_of(np.where(recorded >= -1, recorded, y), np.where(recorded >= -1, y, -1))
    target = ClassTarget(k, n_jobs, advance)
    with blas_threads(1):
        table, fitted = hold_out(target, Encoded(X, n_jobs=n_jobs), link(evidence, groups, None), rng)
        wrong, flips = _proved_errors(target, table, rng) if audited else (np.zeros(len(y), bool), np.eye(k))

        def held_out(rows: np.ndarray | slice) -> np.ndarray:
            return terms_of(table.scorer.scores(X[rows], table.place[rows]), k)

        is_testable = len(np.unique(y[sample])) > 1
        if is_testable:
            terms, weights = held_out(sample), replicate_weights(groups[sample], y[sample])
            fit = fit_flips(terms, y[sample], LAPSES, weights=weights, known=flips)
            blend, slips = fit.blend, k * fit.slip
        else:  # the members count alike
            blend, slips = Blend(np.ones(len(held_out(slice(1)))), np.zeros(k)), 1 / len(y)
        chunks = map(held_out, spans(len(y), CHUNK_ROWS))
        predicted = np.concatenate([blend.proba(chunk).argmax(axis=0) for chunk in chunks])
        if is_testable and len(np.unique(groups[sample])) < MANY_SPECIMENS:
            predicted[sample] = _cross_fitted(terms, y[sample], groups[sample], flips, rng)
    return Learnt(Classifier(fitted.members.ensemble, blend, slips / (1 + slips)), predicted, wrong)


def _proved_errors(
    target: ClassTarget, table: HeldOutTable, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The labels to set aside, and the (k, k) flips that the audit proves."""
    judged, noise, sums = judge_rows(target, table, rng)
    result = conclude(table.evidence, judged, noise.bounds(sums), 0)
    unchecked, no_flips = ~table.evidence.checked, np.eye(target.k)
    if result.verdict != "errors_found":
        return unchecked & (result.mislabel_proba > SET_ASIDE_ABOVE), no_flips
    proved = result.noise_rate_interval[0] / result.noise_rate
    return unchecked & result.flagged, proved * noise.flip_matrix + (1 - proved) * no_flips


def _cross_fitted(
    terms: np.ndarray, y: np.ndarray, groups: np.ndarray, flips: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(n,) each row's class by a blend that never saw its specimen.

    Each class keeps its whole weight, or a fold's blend would lean against the classes held out.
    """
    weights, predicted = replicate_weights(groups, y), np.empty_like(y)
    fold = deal_folds(y, renumber(groups), FOLDS, rng)
    for held in fold == np.unique(fold)[:, None]:
        label, kept = y[~held], weights[~held]
        kept = kept * np.bincount(y, weights)[label] / np.bincount(label, kept)[label]
        blend = fit_flips(terms[..., ~held], label, LAPSES, weights=kept, known=flips).blend
        predicted[held] = blend.proba(terms[..., held]).argmax(axis=0)
    return predicted
