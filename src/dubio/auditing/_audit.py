"""The audit of a matrix: held-out scores, the flip model, then the votes and the re-checks."""

from typing import NamedTuple

import numpy as np

from .._runtime import Advance, blas_threads, no_progress
from ..stats._groups import group_numbers
from ..stats._neighbours import Neighbours
from ._blend import Blend, Scores, blend_proba, blend_terms
from ._copies import Distinct, all_rows, distinct_rows
from ._explanations import consensus
from ._findings import Cases, Findings, expected_flips
from ._flips import Flips
from ._held_out import HeldOut, gather
from ._judgement import chunks, find_specimens, judge, pooled
from ._members import Members, refit_members, score_rows
from ._rechecks import Rechecked, with_rechecks
from ._votes import Annotators, Votes, ballots, majority, vote_keys, with_votes

ENGINE = "audit-2"  # change it whenever a saved `Classifier` should be fitted again
RECORDED_SHARE = 0.3  # of a soft label, which keeps the members from only confirming their own mistakes
LEAST_PROBA = 1e-6  # of a user's model, whose zeros are not to be believed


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


class Outside(NamedTuple):
    """Evidence besides the features."""

    checked: np.ndarray | None = None  # (n,) the class that a re-check gave the row's specimen, or -1
    votes: Votes | None = None
    pred_probs: np.ndarray | None = None  # (n, k) held out, from a model that cannot be asked about new rows
    own_shares: np.ndarray | None = None  # (n, k) held out, from one that can


NOTHING = Outside()


class Audit(NamedTuple):
    findings: Findings  # of every row
    classifier: Classifier | None  # None without features
    members: Members | None  # before they were refitted to steadier labels
    held_out: HeldOut
    neighbours: Neighbours | None
    distinct: Distinct
    specimen: np.ndarray  # (n,) codes, in an order that the values decide; copies share theirs
    label: np.ndarray  # (n,) that was judged: the recorded one, or for a blank its re-check or majority
    annotators: Annotators | None
    cases: Cases
    by_specimen: Findings
    rechecked: Rechecked


def audit(
    X: np.ndarray | None,
    y: np.ndarray,
    groups: np.ndarray | None,
    k: int,
    rng: np.random.Generator,
    outside: Outside = NOTHING,
    *,
    n_jobs: int | None = None,
    advance: Advance = no_progress,
) -> Audit:
    """Audit the codes ``y`` of the rows of ``X``. One may be -1 only where a check or a vote stands in."""
    checked = np.full(len(y), -1) if outside.checked is None else outside.checked
    voted = np.full(len(y), -1) if outside.votes is None else majority(outside.votes, len(y), k)
    label = np.where(y >= 0, y, np.where(checked >= 0, checked, voted))
    keys = label if outside.votes is None else vote_keys(outside.votes, label)
    distinct = all_rows(len(y), groups) if X is None else distinct_rows(X, keys, groups)
    rows, X = distinct.rows, None if X is None else X[distinct.rows]
    units = find_specimens(label[rows], group_numbers(distinct.groups, len(rows)))
    specimen, m = units.of_row[distinct.stand_in], len(units.first)
    truth = np.full(m, -1)
    np.maximum.at(truth, specimen, checked)
    cases = Cases(label[rows][units.first], distinct.linked[units.first], np.bincount(specimen, y >= 0, m))
    cast = None if outside.votes is None else ballots(outside.votes, specimen, rows)
    taught = np.where(truth >= 0, truth, cases.label if cast is None else cast.likeliest(cases.label, k))

    with blas_threads(1):
        members, held_out, neighbours = None, _no_scores(k), None
        if X is not None:
            members, held_out, neighbours = gather(
                X, taught[units.of_row], distinct.linked, k, rng, n_jobs, advance
            )
        for_new_rows = _with_member(held_out, outside.own_shares, rows, as_logits=False)
        scores = pooled(_with_member(for_new_rows, outside.pred_probs, rows, as_logits=True), units)
        found, explanations = judge(scores, cases, units, k, distinct.variety, rng, n_jobs, advance)
        blend, unmixed = consensus(explanations)
        annotators = None
        if cast is not None:
            worst = explanations.worst_cases[0]  # which leaves it to the votes to tell errors from overlap
            parts = (
                blend_proba(worst.blend, blend_terms(scores(np.r_[part]), worst.unmixed))
                for part in chunks(units, k)
            )
            found, annotators = with_votes(found, cases, cast, np.hstack([*parts]), truth)
        found, rechecked = with_rechecks(found, cases, truth, rng)
        if cast is not None or truth.max() >= 0:
            found = found._replace(flip_matrix=expected_flips(found.rows, cases, k))

        classifier = None
        if X is not None and members is not None:
            if outside.pred_probs is not None:
                own = pooled(for_new_rows, units)
                blend, unmixed = consensus(
                    judge(own, cases, units, k, distinct.variety, rng, n_jobs, advance)[1]
                )
            classifier = Classifier(members, blend, unmixed)
            as_recorded = cast is None and truth.max() < 0
            if as_recorded and len(members.landmarks) == len(rows) and found.flagged.any():
                targets = _steadied(
                    classifier, for_new_rows(np.arange(len(rows))), y[rows], found.flip_matrix
                )
                steadier = refit_members(members, X, targets, len(rows) / m, rng, n_jobs)
                classifier = classifier._replace(members=steadier)

    def of_rows(positions: np.ndarray) -> Scores:
        return held_out(distinct.stand_in[positions])

    by_row = found._replace(rows=found.rows.take(specimen).knowing(checked, label))
    fits = classifier, members, of_rows, neighbours
    return Audit(by_row, *fits, distinct, specimen, label, annotators, cases, found, rechecked)


def _no_scores(k: int) -> HeldOut:
    """One member that says nothing."""
    return lambda rows: Scores(np.zeros((1, k, len(rows))), np.zeros((0, k, len(rows))))


def _with_member(
    held_out: HeldOut, proba: np.ndarray | None, order: np.ndarray, *, as_logits: bool
) -> HeldOut:
    def scores(rows: np.ndarray) -> Scores:
        assert proba is not None
        own = proba[order[rows]]
        logits, shares = held_out(rows).with_shares(own)
        if as_logits:
            logits = np.concatenate([logits, np.log(np.maximum(own.T[None], LEAST_PROBA))])
        return Scores(logits, shares)

    return held_out if proba is None else scores


def _steadied(classifier: Classifier, scores: Scores, y: np.ndarray, flip_matrix: np.ndarray) -> np.ndarray:
    """(n, k) mostly the label that each row would get on average, were it labelled again.

    That has the mean of the recorded labels and less noise, so the blend still suits members fitted to it.
    """
    joint = blend_proba(classifier.blend, blend_terms(scores, classifier.unmixed)) * flip_matrix[:, y]
    targets = (1 - RECORDED_SHARE) * (joint / joint.sum(axis=0)).T @ flip_matrix
    targets[np.arange(len(y)), y] += RECORDED_SHARE
    return targets
