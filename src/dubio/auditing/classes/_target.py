"""Class labels as an audit's target: the members, the flip model, the votes and the re-checks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._runtime import Advance, no_progress
from ...stats._groups import deal_folds, first_copies, groups_per_class, renumber, specimens
from .._target import Cases, Fitted, HeldOut, Judged
from . import _findings
from ._blend import Blend, Scores, blend_proba, blend_terms
from ._explanations import Explanations, consensus, explain, unexplained
from ._flips import Flips
from ._interval import Totals
from ._judgement import MAX_CELLS, MAX_EXPLAINED, flip_matrix, interval_of, weigh
from ._linear import SHRINKAGES
from ._members import Members, fit_members, linear_members, refit_members, score_rows
from ._rechecks import covariates, predict, with_rechecks
from ._votes import Annotators, ballots, with_votes

ENGINE = "audit-3"  # change it whenever a saved `Classifier` should be fitted again
RECORDED_SHARE = 0.3  # of a soft label, which keeps the members from only confirming their own mistakes
LEAST_PROBA = 1e-6  # of a user's model, whose zeros are not to be believed
MAX_FITTED_CELLS = 10_000_000  # rows × classes; past this, only the linear members fit in memory
LINEAR_FOLDS = 5
N_LOGITS = len(SHRINKAGES)

# (X, y, linked, rng) to a model whose ``proba(X)`` gives (n, k) class shares, and those shares held out.
FitOwn = Callable[[np.ndarray, np.ndarray, np.ndarray, np.random.Generator], tuple[Any, np.ndarray]]


def unpack(lines: np.ndarray, k: int, *, given: bool = False) -> Scores:
    """``given`` says that the last member is the user's probabilities, which count as logits too."""
    members = lines.T.reshape(-1, k, len(lines))
    logits, shares = members[:N_LOGITS], members[N_LOGITS:]
    if given:
        logits = np.concatenate([logits, np.log(np.maximum(shares[-1:], LEAST_PROBA))])
    return Scores(logits, shares)


class ClassMembers(NamedTuple):
    k: int
    builtin: Members | None
    own: Any  # what a `FitOwn` gave, or None

    def scores(self, X: np.ndarray) -> np.ndarray:
        scores = _silent(self.k, len(X)) if self.builtin is None else score_rows(self.builtin, X, self.k)
        return (scores if self.own is None else scores.with_shares(self.own.proba(X))).lines()


class CrossFitted(NamedTuple):
    """Held-out scores that are too many to hold."""

    members: list[Members]
    X: np.ndarray
    fold: np.ndarray
    own: np.ndarray | None

    def __getitem__(self, rows: Any) -> Any:
        k, fold = len(self.members[0].linear[0].intercept), self.fold[rows]
        scores = _silent(k, len(fold))
        for one, members in enumerate(self.members):
            scores.logits[..., fold == one] = score_rows(members, self.X[rows[fold == one]], k).logits
        return (scores if self.own is None else scores.with_shares(self.own[rows])).lines()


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


class FlipModel(NamedTuple):
    k: int
    given: bool
    explanations: Explanations
    alone: np.ndarray  # (k,) whether no two linked sets carry the label
    flip_matrix: np.ndarray
    interval: tuple[float, float] | None = None  # where the sample settles it
    draws: np.ndarray | None = None  # of the re-checks' model
    annotators: Annotators | None = None

    def findings(
        self, lines: np.ndarray, cases: Cases
    ) -> tuple[_findings.Findings, Totals, Annotators | None]:
        scores, y = unpack(lines, self.k, given=self.given), cases.y.astype(np.intp)
        judged, sums = weigh(self.explanations, scores, y, self.alone[y], cases.weight)
        if not cases.weight.any():
            sums = sums._replace(rows=0.0)
            if cases.votes is None or not cases.votes.nnz:
                return _findings.Findings(judged, 0.0, (0.0, 1.0), self.flip_matrix), sums, None
        plain = _findings.Cases(y, cases.linked, cases.weight)
        interval = self.interval or interval_of(self.explanations, sums)
        found = _findings.Findings(judged, plain.share(judged.mislabel_proba), interval, self.flip_matrix)
        if cases.votes is None or not cases.votes.nnz:
            return found, sums, None
        worst = self.explanations.worst_cases[0]  # which leaves it to the votes to tell errors from overlap
        proba = blend_proba(worst.blend, blend_terms(scores, worst.unmixed))
        found, annotators = with_votes(found, plain, ballots(cases.votes, self.k), proba, _truth(cases))
        return found, sums, annotators

    def judge(self, scores: np.ndarray, cases: Cases) -> tuple[Judged, np.ndarray]:
        (rows, *_), sums, _ = self.findings(scores, cases)
        y, truth = cases.y.astype(np.intp), _truth(cases)
        if self.draws is not None and cases.weight.any():
            of = covariates(rows, y)
            of = of._replace(pair=np.minimum(of.pair, self.draws.shape[1] - 8))
            wrong = np.where(truth >= 0, truth != y, -1)
            rows = rows._replace(mislabel_proba=predict(self.draws, of, wrong, cases.weight)[0])
        rows = rows.knowing(truth, y)
        judged = Judged(rows.mislabel_proba, rows.outvoted, rows.rival, rows.probable(y), rows.predicted, {})
        return judged, np.hstack(sums)

    def bounds(self, sums: np.ndarray) -> tuple[float, float]:
        return self.interval or interval_of(self.explanations, Totals(*sums[:3], *np.split(sums[3:], 3)))


@dataclass
class ClassTarget:
    k: int
    n_jobs: int | None = None
    advance: Advance = no_progress
    fit_own: FitOwn | None = None  # one more member
    builtin: bool = True  # whether dubio's own members take part
    given: bool = False  # whether the scores end with the user's pred_probs
    voted: bool = False  # whether there are votes
    variety: float = 1.0  # the share of the fitted rows that differ

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def n_sampled(self) -> int:
        return 2**31 if self.voted else int(np.clip(MAX_CELLS // self.k, MAX_EXPLAINED // 6, MAX_EXPLAINED))

    def fit_members(
        self, X: np.ndarray, rows: Cases, rng: np.random.Generator, like: Any = None
    ) -> tuple[ClassMembers, HeldOut]:
        k, y, linked = self.k, rows.truth.astype(np.intp), rows.linked
        if rows.votes is not None and rows.votes.nnz and X.shape[1]:
            y = np.where(rows.checked, y, ballots(rows.votes, k).likeliest(y, k))
        own, shares = (None, None) if self.fit_own is None else self.fit_own(X, y, linked, rng)
        builtin, scores = None, _silent(k, len(X))
        if X.shape[1] and self.builtin:
            self.variety = min(len(first_copies(X)) / (specimens(y, linked).max() + 1), 1)
            if len(y) * k > MAX_FITTED_CELLS if like is None else like.builtin.forest is None:
                fold = deal_folds(y, linked, LINEAR_FOLDS, rng)
                folds = range(fold.max() + 1 if like is None else 0)
                fits = [linear_members(X[fold != one], y[fold != one], k, rng) for one in folds]
                return ClassMembers(k, linear_members(X, y, k, rng), own), CrossFitted(fits, X, fold, shares)
            builtin, scores = fit_members(
                X, y, k, linked, rng, self.n_jobs, self.advance, flexible=like is not None
            )
        return ClassMembers(k, builtin, own), (
            scores if shares is None else scores.with_shares(shares)
        ).lines()

    def fit_noise(self, scores: np.ndarray, cases: Cases, rng: np.random.Generator) -> FlipModel:
        model, truth = self._explained(scores, cases, self.given, rng), _truth(cases)
        if cases.votes is None and truth.max() < 0:
            return model
        found, _, annotators = model.findings(scores, cases)
        plain = _findings.Cases(cases.y.astype(np.intp), cases.linked, cases.weight)
        found, rechecked = with_rechecks(found, plain, truth, rng)
        return model._replace(
            flip_matrix=_findings.expected_flips(found.rows, plain, self.k),
            interval=found.interval,
            draws=rechecked.draws,
            annotators=annotators,
        )

    def _explained(self, lines: np.ndarray, cases: Cases, given: bool, rng: np.random.Generator) -> FlipModel:
        k, y, linked = self.k, cases.y.astype(np.intp), renumber(cases.linked)
        alone = groups_per_class(y, linked, k) < 2
        sample = np.sort(rng.permutation(np.flatnonzero(~alone[y] & (cases.weight > 0)))[:MAX_EXPLAINED])
        scores = unpack(lines[sample if len(sample) else [0]], k, given=given)
        if len(np.unique(y[sample])) > 1 and any(part.any() for part in scores):
            explanations = explain(scores, y[sample], linked[sample], self.variety)
            return FlipModel(k, given, explanations, alone, flip_matrix(explanations, k))
        return FlipModel(k, given, unexplained(sum(map(len, scores)), k), alone, np.eye(k), (0.0, 1.0))

    def predictor(self, fitted: Fitted, noise: FlipModel, rng: np.random.Generator) -> Classifier | None:
        """None without features."""
        members, X, rows = fitted.members.builtin, fitted.X, fitted.rows
        if members is None:
            return None
        if self.given:
            some = np.arange(len(X))[:: 1 + len(X) // MAX_EXPLAINED]
            noise = self._explained(fitted.held_out[some], rows.take(some), False, rng)
        classifier = Classifier(members, *consensus(noise.explanations))
        if rows.votes is not None or rows.checked.any() or len(members.landmarks) < len(X):
            return classifier
        lines, y = fitted.held_out[np.arange(len(X))], rows.y.astype(np.intp)
        if not noise.findings(lines, rows)[0].flagged.any():
            return classifier
        targets = _steadied(classifier, unpack(lines, self.k), y, noise.flip_matrix)
        replicates = len(X) / (specimens(y, rows.linked).max() + 1)
        return classifier._replace(members=refit_members(members, X, targets, replicates, rng, self.n_jobs))


def _truth(cases: Cases) -> np.ndarray:
    return np.where(cases.checked, cases.truth.astype(np.intp), -1)


def _silent(k: int, n: int) -> Scores:
    """Members that say nothing."""
    return Scores(np.zeros((N_LOGITS, k, n), np.float32), np.zeros((0, k, n), np.float32))


def _steadied(classifier: Classifier, scores: Scores, y: np.ndarray, flip_matrix: np.ndarray) -> np.ndarray:
    """(n, k) mostly the label that each row would get on average, were it labelled again.

    That has the mean of the recorded labels and less noise, so the blend still suits members fitted to it.
    """
    joint = blend_proba(classifier.blend, blend_terms(scores, classifier.unmixed)) * flip_matrix[:, y]
    targets = (1 - RECORDED_SHARE) * (joint / joint.sum(axis=0)).T @ flip_matrix
    targets[np.arange(len(y)), y] += RECORDED_SHARE
    return targets
