"""Class labels as an audit's target: the members, and the noise model that reads their scores."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..._runtime import Advance, no_progress
from ...stats._duplicates import row_hashes
from ...stats._groups import count_codes, deal_folds, first_rows, groups_per_class, specimens
from ...stats._projection import principal_axes, with_fixed_signs
from ...stats._scaling import fit_scaling
from .._target import Cases, Fitted, HeldOut
from ._blend import Blend, Scores, blend_proba, blend_terms
from ._judge import ClassNoise, fit_class_noise
from ._linear import Linear
from ._lines import N_COORDINATES, pack, silent_scores
from ._members import Members, fit_members, linear_members, score_rows
from ._votes import ballots, fit_crowd

ENGINE = "audit-5"  # change it whenever a saved `Classifier` should be fitted again
MAX_FITTED_CELLS = 10_000_000  # rows × classes; past this, only the linear members fit in memory
MAX_CELLS, MAX_SAMPLED = (
    600_000,
    6000,
)  # specimens × classes, and specimens, that the noise model is fitted to
MAX_VOTED_CELLS = 4_000_000  # the same with votes, since each annotator must be seen often enough
LINEAR_FOLDS = 5
FEWEST_SPECIMENS = 3  # of a class that can be learnt

# (X, y, linked, rng) to a model whose ``proba(X)`` gives (n, k) class shares, and those shares held out.
FitOwn = Callable[[np.ndarray, np.ndarray, np.ndarray, np.random.Generator], tuple[Any, np.ndarray]]


class ClassMembers(NamedTuple):
    k: int
    builtin: Members | None
    own: Any  # what a `FitOwn` gave, or None
    view: Linear  # to a row's leading components

    def scores(self, X: np.ndarray) -> np.ndarray:
        scores = (
            silent_scores(self.k, len(X)) if self.builtin is None else score_rows(self.builtin, X, self.k)
        )
        return self.lines(X, scores, None if self.own is None else self.own.proba(X))

    def lines(self, X: np.ndarray, scores: Scores, own: np.ndarray | None) -> np.ndarray:
        points = X @ self.view.coefficients + self.view.intercept
        return pack(points, scores if own is None else scores.with_shares(own))


class CrossFitted(NamedTuple):
    """Held-out scores that are too many to hold."""

    whole: ClassMembers
    members: list[Members]
    X: np.ndarray
    fold: np.ndarray
    own: np.ndarray | None

    def __getitem__(self, rows: Any) -> Any:
        k, fold, X = self.whole.k, self.fold[rows], self.X[rows]
        scores = silent_scores(k, len(fold))
        for one, members in enumerate(self.members):
            scores.logits[..., fold == one] = score_rows(members, X[fold == one], k).logits
        return self.whole.lines(X, scores, None if self.own is None else self.own[rows])


class Classifier(NamedTuple):
    """Plain arrays that tell the true class of new rows."""

    members: Members
    blend: Blend

    def proba(self, X: np.ndarray, own_shares: np.ndarray | None = None) -> np.ndarray:
        """(n, k) for rows that are few enough to hold with their scores."""
        scores = score_rows(self.members, X, len(self.blend.bias))
        if own_shares is not None:
            scores = scores.with_shares(own_shares)
        return blend_proba(self.blend, blend_terms(scores)).T


@dataclass
class ClassTarget:
    k: int
    n_jobs: int | None = None
    advance: Advance = no_progress
    fit_own: FitOwn | None = None  # one more member
    builtin: bool = True  # whether dubio's own members take part
    given: bool = False  # whether the scores end with the user's pred_probs
    voted: bool = False  # whether there are votes
    variety: float = field(default=1.0, init=False)  # the share of the fitted rows that differ
    sizes: Any = field(default=0, init=False)  # (2, k) the fitted specimens and linked sets with each label

    def n_sampled(self) -> int:
        if self.voted:
            return max(MAX_VOTED_CELLS // self.k, MAX_SAMPLED)
        return int(np.clip(MAX_CELLS // self.k, MAX_SAMPLED // 6, MAX_SAMPLED))

    def fit_members(
        self, X: np.ndarray, rows: Cases, rng: np.random.Generator, like: Any = None
    ) -> tuple[ClassMembers, HeldOut]:
        k, y, linked = self.k, _taught(rows, self.k) if X.shape[1] else rows.y, rows.linked
        first = first_rows(specimens(rows.y, linked))
        self.sizes = self.sizes + np.array(
            [count_codes(rows.y[first], k), groups_per_class(rows.y, linked, k)]
        )
        own, shares = (None, None) if self.fit_own is None else self.fit_own(X, y, linked, rng)
        members, scores = (
            ClassMembers(k, None, own, _view(X) if like is None else like.view),
            silent_scores(k, len(X)),
        )
        if X.shape[1]:
            self.variety = min(len(np.unique(row_hashes(X))) / len(first), 1)
        if X.shape[1] and self.builtin:
            if len(y) * k > MAX_FITTED_CELLS if like is None else like.builtin.forest is None:
                fold = deal_folds(y, linked, LINEAR_FOLDS, rng)
                folds = range(fold.max() + 1 if like is None else 0)
                fits = [linear_members(X[fold != one], y[fold != one], k, rng) for one in folds]
                members = members._replace(builtin=linear_members(X, y, k, rng))
                return members, CrossFitted(members, fits, X, fold, shares)
            builtin, scores = fit_members(
                X, y, k, linked, rng, self.n_jobs, self.advance, flexible=like is not None
            )
            members = members._replace(builtin=builtin)
        return members, members.lines(X, scores, shares)

    def fit_noise(self, scores: np.ndarray, cases: Cases, rng: np.random.Generator) -> ClassNoise:
        return self._noise(scores, cases, self.given)

    def _noise(self, scores: np.ndarray, cases: Cases, given: bool) -> ClassNoise:
        learnt = (self.sizes[0] >= FEWEST_SPECIMENS) & (self.sizes[1] > 1)
        return fit_class_noise(scores, cases, learnt, self.variety, given, MAX_SAMPLED, self.n_jobs)

    def predictor(self, fitted: Fitted, noise: ClassNoise) -> Classifier | None:
        """None without features."""
        if fitted.members.builtin is None:
            return None
        if self.given:  # new rows come without the user's probabilities
            some = np.arange(len(fitted.X))[:: 1 + len(fitted.X) // MAX_SAMPLED]
            noise = self._noise(fitted.held_out[some], fitted.rows.take(some)._replace(votes=None), False)
        return Classifier(fitted.members.builtin, noise.labels.blend)


def _taught(rows: Cases, k: int) -> np.ndarray:
    """The labels that the members learn: a re-check, or else what several votes say, or else the label."""
    y = rows.truth.astype(np.intp)
    if rows.votes is None or not rows.votes.nnz:
        return y
    cast, even = ballots(rows.votes, k), np.full((len(y), k), 1 / k)
    belief = fit_crowd(cast, rows.votes.shape[1] // k, even, np.where(rows.checked, y, -1), rounds=4)[1]
    return np.where((np.bincount(cast.item, minlength=len(y)) > 1) & ~rows.checked, belief.argmax(axis=1), y)


def _view(X: np.ndarray) -> Linear:
    """The leading components of the standardised columns, in which re-checks are spread and carried."""
    axes, centre = np.zeros((X.shape[1], N_COORDINATES)), np.zeros(X.shape[1])
    if X.shape[1]:
        scaling = fit_scaling(some := X[:: 1 + len(X) // 1000])
        rough = 2 if min(some.shape) > 200 else None
        found = with_fixed_signs(principal_axes(scaling.apply(some), N_COORDINATES, iterations=rough)[1])
        axes[:, : found.shape[1]], centre = scaling.factor[:, None] * found, scaling.centre
    return Linear(axes, -centre @ axes)
