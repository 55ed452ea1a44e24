"""The audit of a matrix: held-out evidence, then the flip model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._runtime import Advance, blas_threads, no_progress
from ..stats._groups import deal_folds, group_numbers, rank_within, renumber, specimens
from ..stats._neighbours import Neighbours
from ._blend import Blend, Scores, blend_proba, blend_terms
from ._explanations import Explanation
from ._findings import Findings, HeldOut, judge
from ._flips import NO_FLIPS, Flips
from ._members import Members, fit_members, refit_members, score_rows

ENGINE = "audit-1"  # change it whenever a saved `Classifier` should be fitted again
MAX_FITTED_ROWS = 25_000  # past this, each half of the groups is scored by members fitted to the other
MAX_HALF_ROWS = 15_000
LEAST_PER_CLASS = 30  # rows of a rare class that a sample keeps
RECORDED_SHARE = 0.3  # of a soft label, which keeps the members from only confirming their own mistakes


class Classifier(NamedTuple):
    """Plain arrays that tell the true class of new rows."""

    members: Members
    blend: Blend
    unmixed: Flips

    def proba(self, X: np.ndarray, own_shares: np.ndarray | None = None) -> np.ndarray:
        """(n, k) for rows that are few enough to hold with their scores."""
        scores = score_rows(self.members, X, len(self.blend.bias))
        if own_shares is not None:
            scores = scores.with_shares(own_shares)
        return blend_proba(self.blend, blend_terms(scores, self.unmixed)).T


class Audit(NamedTuple):
    findings: Findings
    classifier: Classifier
    neighbours: Neighbours
    members: Members  # as fitted to the recorded labels
    held_out: HeldOut


def audit(
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    n_classes: int,
    rng: np.random.Generator,
    *,
    own_shares: np.ndarray | None = None,
    n_jobs: int | None = None,
    advance: Advance = no_progress,
) -> Audit:
    """Audit the codes ``y`` of the rows of ``X``, none of which is blank.

    ``own_shares`` are the (n, k) held-out probabilities of one more member, the user's.
    """
    groups = group_numbers(groups, len(y))
    apart = groups if groups.any() else np.arange(len(y))  # one group vouches for nothing, yet can train
    with blas_threads(1):
        members, held_out, neighbours = gather(X, y, groups, n_classes, rng, n_jobs, advance)

        def evidence(rows: np.ndarray) -> Scores:
            advance(1)
            return held_out(rows) if own_shares is None else held_out(rows).with_shares(own_shares[rows])

        findings, explanations = judge(evidence, y, n_classes, groups, rng, n_jobs)
        classifier = Classifier(members, *_consensus(explanations))
        if len(members.landmarks) == len(y) and findings.flagged.any():
            targets = _steadied(classifier, evidence(np.arange(len(y))), y, findings.flip_matrix)
            replicates = len(y) / (specimens(y, apart).max() + 1)
            classifier = classifier._replace(
                members=refit_members(members, X, targets, replicates, rng, n_jobs)
            )
    return Audit(findings, classifier, neighbours, members, held_out)


def gather(
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    k: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    advance: Advance,
) -> tuple[Members, HeldOut, Neighbours]:
    """Fit the members to the recorded labels. ``groups`` are dense codes."""
    fit = _fit_whole if len(y) <= MAX_FITTED_ROWS else _fit_halves
    return fit(X, y, k, groups if groups.any() else np.arange(len(y)), rng, n_jobs, advance)


def _fit_whole(
    X: np.ndarray,
    y: np.ndarray,
    k: int,
    groups: np.ndarray,
    rng: np.random.Generator,
    n_jobs: int | None,
    advance: Advance,
) -> tuple[Members, HeldOut, Neighbours]:
    members, scores, neighbours = fit_members(X, y, k, groups, rng, n_jobs, advance)
    return members, scores.take, neighbours


def _fit_halves(
    X: np.ndarray,
    y: np.ndarray,
    k: int,
    groups: np.ndarray,
    rng: np.random.Generator,
    n_jobs: int | None,
    advance: Advance,
) -> tuple[Members, HeldOut, Neighbours]:
    half = deal_folds(y, groups, 2, rng)

    def fit(rows: np.ndarray, flexible: bool | None) -> tuple[Members, Scores, Neighbours]:
        rows = rng.permutation(rows)
        rows = np.union1d(rows[:MAX_HALF_ROWS], rows[rank_within(y[rows]) < LEAST_PER_CLASS])
        within = renumber(groups[rows])
        within = within if within.any() else np.arange(len(rows))
        return fit_members(X[rows], y[rows], k, within, rng, n_jobs, advance, flexible=flexible)

    first, template, neighbours = fit(np.flatnonzero(half == 0), None)
    second = fit(np.flatnonzero(half == 1), first.forest is not None)[0]

    def held_out(rows: np.ndarray) -> Scores:
        scores = Scores(*(np.empty((len(part), k, len(rows))) for part in template))
        for members, unseen in ((first, half[rows] == 1), (second, half[rows] == 0)):
            scores.logits[..., unseen], scores.shares[..., unseen] = score_rows(members, X[rows[unseen]], k)
        return scores

    return first, held_out, neighbours


def _consensus(explanations: Sequence[Explanation]) -> tuple[Blend, Flips]:
    """One blend for new rows: the mean of those that agree with the best informed one about the pairs."""
    if len(explanations) == 1:  # nothing could be held out, so the members count alike
        weights, bias = explanations[0].blend
        return Blend(np.ones_like(weights), bias), NO_FLIPS
    unmixed = max(explanations[1:], key=lambda account: account.probability).unmixed
    alike = [account for account in explanations[1:] if account.unmixed is unmixed]
    probability = [account.probability + 1e-300 for account in alike]
    fields = zip(*(account.blend for account in alike), strict=True)
    return Blend(*(np.average(field, axis=0, weights=probability) for field in fields)), unmixed


def _steadied(classifier: Classifier, scores: Scores, y: np.ndarray, flip_matrix: np.ndarray) -> np.ndarray:
    """(n, k) mostly the label that each row would get on average, were it labelled again.

    That has the mean of the recorded labels and less noise, so the blend still suits members fitted to it.
    """
    joint = blend_proba(classifier.blend, blend_terms(scores, classifier.unmixed)) * flip_matrix[:, y]
    targets = (1 - RECORDED_SHARE) * (joint / joint.sum(axis=0)).T @ flip_matrix
    targets[np.arange(len(y)), y] += RECORDED_SHARE
    return targets
