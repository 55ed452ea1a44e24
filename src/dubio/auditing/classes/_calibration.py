"""Class probabilities that hold for a single row of a new specimen.

The audit's own describe the true class under its account of the errors, from all of a specimen's rows.
Here the blend is fitted again to held-out rows, and only the errors that the audit proved are excused.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ..._runtime import CHUNK_ROWS, Advance, blas_threads, no_progress
from ...stats._batch import Encoded
from ...stats._groups import deal_folds, group_numbers, groups_per_class, renumber, replicate_weights
from .._evidence import evidence_of, link
from .._held_out import hold_out
from .._pipeline import conclude, judge_rows
from ._flips import Blend, typical_leads
from ._target import Classifier, ClassTarget, terms_of

MOST_CELLS, FEWEST_ROWS = 300_000, 1000  # rows × classes, to which the blend is fitted
WEIGHT_SCALE = 6.0  # of the prior on a weight, in its member's typical lead of one class over the next
SET_ASIDE_ABOVE = 0.75  # under any verdict: a small table cannot prove one error, yet it widens its class
BIAS_SCALE = 0.5
LAPSES = (1e-6, 0.9)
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
    checked = np.flatnonzero(groups_per_class(y, groups, k)[y] > 1)  # the others' class is never seen
    sample = np.sort(rng.permutation(checked)[: max(MOST_CELLS // k, FEWEST_ROWS)])
    wrong, flips = np.zeros(len(y), bool), np.eye(k)
    target, rows = ClassTarget(k, n_jobs, advance), Encoded(X, n_jobs=n_jobs)
    sure = np.zeros(len(y), bool) if recorded is None or not audited else recorded >= -1
    evidence = evidence_of(y if recorded is None else np.where(sure, recorded, y), np.where(sure, y, -1))
    evidence = link(evidence, groups, None)
    with blas_threads(1):
        table, fitted = hold_out(target, rows, evidence, rng)
        members = fitted.members.ensemble

        def held_out(some: np.ndarray) -> np.ndarray:
            return terms_of(table.scorer.scores(X[some], table.place[some]), k)

        if audited:
            found, noise, sums = judge_rows(target, table, rng)
            result = conclude(evidence, found, noise.bounds(sums), 0)
            wrong = (result.mislabel_proba > SET_ASIDE_ABOVE) & ~sure
            if result.verdict == "errors_found":
                wrong = result.flagged & ~sure
                flips += (noise.flip_matrix - flips) * result.noise_rate_interval[0] / result.noise_rate
        if is_fitted := len(np.unique(y[sample])) > 1:
            terms, likelihood = held_out(sample), flips[:, y[sample]]
            weights = replicate_weights(groups[sample], y[sample])
            blend, lapse = fit_blend(terms, likelihood, weights)
        else:  # nothing could be held out, so the members count alike
            blend, lapse = (
                Blend(np.ones(len(held_out(np.arange(1)))), np.zeros(k)),
                1 / (len(y) + 1),
            )
        predicted = np.concatenate(
            [
                blend.proba(held_out(rows)).argmax(axis=0)
                for rows in np.split(np.arange(len(y)), range(CHUNK_ROWS, len(y), CHUNK_ROWS))
            ]
        )
        if is_fitted and len(np.unique(groups[sample])) < MANY_SPECIMENS:
            predicted[sample] = _cross_fitted(terms, likelihood, weights, y[sample], groups[sample], rng)
    return Learnt(Classifier(members, blend, lapse), predicted, wrong)


def fit_blend(terms: np.ndarray, likelihood: np.ndarray, weights: np.ndarray) -> tuple[Blend, float]:
    """The most probable blend and lapse.

    terms : (m, k, n) held out. likelihood : (k, n) p(recorded label | class). weights : (n,).
    """
    (m, k, _), leads = terms.shape, typical_leads(terms)
    scales, by_chance = np.repeat([WEIGHT_SCALE, BIAS_SCALE], [m, k]), likelihood.mean(axis=0)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        proba, lapse = Blend(values[:m] / leads, values[m:-1]).proba(terms), np.exp(values[-1])
        explained = np.sum(proba * likelihood, axis=0)
        total = (1 - lapse) * explained + lapse * by_chance
        pull = proba * (likelihood - explained) * ((1 - lapse) * weights / total)
        slopes = np.append(terms.reshape(m, -1) @ pull.ravel() / leads, pull.sum(axis=1))
        # One imagined specimen is a lapse, so that a few hundred without an error do not make it certain.
        prior = values[-1] - np.sum((values[:-1] / scales) ** 2) / 2
        by_lapse = lapse * (weights / total) @ (by_chance - explained) + 1
        return -(weights @ np.log(total) + prior), -np.append(slopes - values[:-1] / scales**2, by_lapse)

    start = np.concatenate([np.full(m, 3 / m), np.zeros(k), [np.log(0.02)]])
    bounds = [(0, None)] * m + [(None, None)] * k + [tuple(np.log(LAPSES))]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}).x
    return Blend(best[:m] / leads, best[m:-1]), float(np.exp(best[-1]))


def _cross_fitted(
    terms: np.ndarray,
    likelihood: np.ndarray,
    weights: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """(n,) each row's class by a blend that never saw its specimen.

    Each class keeps its whole weight, or a fold's blend would lean against the classes held out.
    """
    fold, predicted = deal_folds(y, renumber(groups), FOLDS, rng), np.empty_like(y)
    for held in fold == np.unique(fold)[:, None]:
        label, kept = y[~held], weights[~held]
        kept = kept * np.bincount(y, weights)[label] / np.bincount(label, kept)[label]
        blend, _ = fit_blend(terms[..., ~held], likelihood[:, ~held], kept)
        predicted[held] = blend.proba(terms[..., held]).argmax(axis=0)
    return predicted
