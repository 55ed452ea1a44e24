"""Class labels as an audit's target: scored by the members, then judged by noise model, votes and re-checks.

The pipeline holds one line for each row: its `N_COORDINATES` leading components, then the members' scores.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..._runtime import Advance, no_progress
from ...stats._duplicates import row_hashes
from ...stats._groups import (
    count_codes,
    deal_folds,
    first_rows,
    groups_per_class,
    indicator,
    renumber,
    specimens,
)
from ...stats._projection import fit_scaling, principal_axes, with_fixed_signs
from .._rate import jeffreys_limit, sampling_key
from .._target import Cases, Fitted, HeldOut, Judged
from ._ensemble import N_LOGITS, Ensemble, blend_terms, fit_discriminants_only, fit_ensemble
from ._flips import Blend
from ._linear import Linear
from ._noise import LabelNoise, fit_label_noise
from ._rechecks import Rechecks, fit_rechecks, with_rechecks
from ._votes import Annotators, Panel, fit_panel, rate_annotators

ENGINE = "audit-5"  # change it whenever a saved `Classifier` should be fitted again
N_COORDINATES = 16
FARTHEST = 1e3  # standard deviations
MAX_FITTED_CELLS = 10_000_000  # rows × classes; past this, only the discriminants fit in memory
LINEAR_FOLDS = 5
MAX_SAMPLED = 6000  # specimens that the noise model is fitted to
MAX_CELLS, MAX_VOTED_CELLS = 600_000, 4_000_000  # those × classes; each annotator must be seen often enough
FEWEST_SPECIMENS = 3  # of a class that can be learnt
LEAST_PROBA = 1e-6  # of a user's model, whose zeros are not to be believed
COMMON_ERROR = 0.75  # the standard deviation of an error in log odds that all rows share through the blend

# (X, y, linked, rng) to a model whose ``proba(X)`` gives (n, k) class shares, and those shares held out.
FitOwn = Callable[[np.ndarray, np.ndarray, np.ndarray, np.random.Generator], tuple[Any, np.ndarray]]


@dataclass
class ClassTarget:
    k: int
    n_jobs: int | None = None
    advance: Advance = no_progress
    fit_own: FitOwn | None = None  # one more member
    builtin: bool = True  # whether dubio's own members take part
    given: bool = False  # whether the lines end with the user's pred_probs
    voted: bool = False  # whether there are votes
    variety: float = field(default=1.0, init=False)  # the share of the fitted rows that differ
    sizes: Any = field(default=0, init=False)  # (2, k) the fitted specimens and linked sets with each label

    def n_sampled(self) -> int:
        if self.voted:
            return max(MAX_VOTED_CELLS // self.k, MAX_SAMPLED)
        return int(np.clip(MAX_CELLS // self.k, MAX_SAMPLED // 6, MAX_SAMPLED))

    def fit_members(
        self, X: np.ndarray, rows: Cases, rng: np.random.Generator, like: Any = None
    ) -> tuple["ClassMembers", HeldOut]:
        k, y, linked = self.k, rows.truth.astype(np.intp), rows.linked
        first = first_rows(specimens(rows.y, linked))
        self.sizes += np.array([count_codes(rows.y[first], k), groups_per_class(rows.y, linked, k)])
        if not X.shape[1]:
            members = ClassMembers(k, Linear(np.zeros((N_COORDINATES, 0)), np.zeros(N_COORDINATES)))
            return members, members.lines(X)
        self.variety = min(len(np.unique(row_hashes(X))) / len(first), 1)
        own, shares = (None, None) if self.fit_own is None else self.fit_own(X, y, linked, rng)
        members = ClassMembers(k, _leading_components(X) if like is None else like.view, own)
        if not self.builtin:
            return members, members.lines(X, own=shares)
        is_first = like is None  # a second half follows the first, and needs nothing held out
        has_all = len(y) * k <= MAX_FITTED_CELLS if is_first else like.ensemble.nonlinear is not None
        if has_all:
            ensemble, scores = fit_ensemble(X, y, k, linked, rng, self.n_jobs, self.advance, trial=is_first)
            return members._replace(ensemble=ensemble), members.lines(X, scores, shares)
        fold = deal_folds(y, linked, LINEAR_FOLDS, rng)
        folds = range(fold.max() + 1) if is_first else ()
        fits = [fit_discriminants_only(X[fold != one], y[fold != one], k, rng) for one in folds]
        members = members._replace(ensemble=fit_discriminants_only(X, y, k, rng))
        return members, CrossFitted(members, fits, X, fold, shares)

    def fit_noise(self, scores: np.ndarray, cases: Cases, rng: np.random.Generator) -> "ClassNoise":
        k, y, points = self.k, cases.y.astype(np.intp), coordinates(scores)
        some = slice(None, None, max(len(y) // MAX_SAMPLED, 1))  # only the votes need more
        labels = self._label_noise(scores[some], cases.take(some), self.given)
        belief, features = labels.belief(terms_of(scores, k, self.given), y)
        panel = annotators = None
        if cases.votes is not None and cases.votes.nnz:
            panel, apart = fit_panel(belief, cases, features), belief.proba
            if panel is not None:
                belief, apart = panel.update(belief, cases, features)
            annotators = rate_annotators(cases, belief.proba, apart)
        rechecks = fit_rechecks(belief, cases, points)
        expected = with_rechecks(rechecks, belief, cases, points).proba * cases.weight
        counts = (indicator(y, k) @ expected.T).T + 1e-9 * np.eye(k)
        flip_matrix = counts / counts.sum(axis=1, keepdims=True)
        axes = _longest_axes(points[some], y[some], k)
        return ClassNoise(labels, self.given, axes, flip_matrix, panel, rechecks, annotators)

    def predictor(self, fitted: Fitted, noise: "ClassNoise") -> "Classifier | None":
        """None without features."""
        if fitted.members.ensemble is None:
            return None
        labels = noise.labels
        if self.given:  # new rows come without the user's probabilities
            some = np.arange(len(fitted.X))[:: 1 + len(fitted.X) // MAX_SAMPLED]
            labels = self._label_noise(fitted.held_out[some], fitted.rows.take(some), given=False)
        return Classifier(fitted.members.ensemble, labels.blend)

    def _label_noise(self, lines: np.ndarray, cases: Cases, given: bool) -> LabelNoise:
        learnt = (self.sizes[0] >= FEWEST_SPECIMENS) & (self.sizes[1] > 1)
        terms, y = terms_of(lines, self.k, given), cases.y.astype(np.intp)
        return fit_label_noise(terms, y, renumber(cases.linked), learnt, self.variety, self.n_jobs)


class ClassMembers(NamedTuple):
    k: int
    view: Linear  # to a row's leading components
    own: Any = None  # what a `FitOwn` gave
    ensemble: Ensemble | None = None

    def scores(self, X: np.ndarray) -> np.ndarray:
        scores = None if self.ensemble is None else self.ensemble.scores(X)
        return self.lines(X, scores, None if self.own is None else self.own.proba(X))

    def lines(
        self, X: np.ndarray, scores: np.ndarray | None = None, own: np.ndarray | None = None
    ) -> np.ndarray:
        """(n, d) from the ensemble's scores, which without one are logits of 0, and (n, k) other shares."""
        if scores is None:
            scores = np.zeros((N_LOGITS, self.k, len(X)), np.float32)
        parts = [np.clip(self.view.apply(X), -FARTHEST, FARTHEST), *scores]
        return np.vstack(parts if own is None else [*parts, own.T], dtype=np.float32).T


class CrossFitted(NamedTuple):
    """Held-out lines that are too many to hold."""

    whole: ClassMembers
    fits: list[Ensemble]  # without each fold
    X: np.ndarray
    fold: np.ndarray
    own: np.ndarray | None

    def __getitem__(self, rows: Any) -> Any:
        fold, X = self.fold[rows], self.X[rows]
        scores = np.empty((N_LOGITS, self.whole.k, len(X)), np.float32)
        for one, ensemble in enumerate(self.fits):
            scores[..., fold == one] = ensemble.scores(X[fold == one])
        return self.whole.lines(X, scores, None if self.own is None else self.own[rows])


class Classifier(NamedTuple):
    """Plain arrays that tell the true class of new rows."""

    ensemble: Ensemble
    blend: Blend
    lapse: float = 0.0  # the share of the probability that is spread evenly over the classes

    def proba(self, X: np.ndarray, own_shares: np.ndarray | None = None) -> np.ndarray:
        """(n, k) for rows that are few enough to hold with their scores."""
        scores = self.ensemble.scores(X)
        if own_shares is not None:
            scores = np.array([*scores, own_shares.T])
        proba = self.blend.proba(blend_terms(scores))
        return (1 - self.lapse) * proba.T + self.lapse / len(proba)


class ClassNoise(NamedTuple):
    labels: LabelNoise
    given: bool
    axes: Linear  # from the coordinates to a row's place along each label's longest axis
    flip_matrix: np.ndarray
    panel: Panel | None
    rechecks: Rechecks | None
    annotators: Annotators | None

    def judge(self, scores: np.ndarray, cases: Cases) -> tuple[Judged, np.ndarray]:
        y, points = cases.y.astype(np.intp), coordinates(scores)
        belief, features = self.labels.belief(terms_of(scores, len(self.flip_matrix), self.given), y)
        if self.panel is not None:
            belief = self.panel.update(belief, cases, features)[0]
        place = np.vecdot(points, self.axes.coefficients[y]) + self.axes.intercept[y]
        extra = {"sampling_key": sampling_key(belief.wrong(), place)}
        belief = with_rechecks(self.rechecks, belief, cases, points)
        extra["percent_sure"] = np.round(100 * belief.proba.max(axis=0)).astype(np.uint8)
        wrong, predicted = belief.wrong(), features.argmax(axis=0)
        judged = Judged(wrong, belief.disputed, belief.rival(), belief.proba.argmax(axis=0), predicted, extra)
        sizes, proved = cases.weight.astype(np.float64), np.minimum(belief.proved, wrong)
        doubt = proved * (1 - proved)
        sums = Sums(
            rows=sizes.sum(),
            squares=np.sum(sizes**2),
            possible=sizes @ belief.possible,
            proved=sizes @ proved,
            variance=sizes**2 @ doubt,
            doubt=sizes @ doubt,
            predicted=sizes @ belief.proba[predicted, np.arange(len(y))],
        )
        return judged, np.array(sums)

    def bounds(self, sums: np.ndarray) -> tuple[float, float]:
        """The bottom is what is proved, or 0 if under half a specimen. The top is Jeffreys' 95% limit."""
        total = Sums._make(sums)
        n, possible = total.rows**2 / total.squares, total.possible / total.rows
        low = (total.proved - 1.96 * np.hypot(total.variance**0.5, COMMON_ERROR * total.doubt)) / total.rows
        high = 1.0 if possible > 1 - 1e-9 else jeffreys_limit(possible, n, 0.95)
        return float(low if low * n >= 0.5 else 0), float(high)


class Sums(NamedTuple):
    """Over specimens, each weighted by its rows."""

    rows: float
    squares: float  # of the specimens' sizes
    possible: float
    proved: float
    variance: float  # of that, were the specimens independent
    doubt: float  # its derivative by a shift of all log odds
    predicted: float  # the rows whose true class is the predicted one


def coordinates(lines: np.ndarray) -> np.ndarray:
    return lines[:, :N_COORDINATES].astype(np.float64)


def terms_of(lines: np.ndarray, k: int, given: bool = False) -> np.ndarray:
    """(members, k, n). If ``given``, the last is the user's probabilities, which count as logits too."""
    scores = lines.T[N_COORDINATES:].reshape(-1, k, len(lines))
    terms = blend_terms(scores)
    return np.insert(terms, N_LOGITS, np.log(np.maximum(scores[-1], LEAST_PROBA)), axis=0) if given else terms


def _leading_components(X: np.ndarray) -> Linear:
    """Of the standardised columns. Re-checks are spread and carried in them."""
    some, axes = X[:: 1 + len(X) // 1000], np.zeros((N_COORDINATES, X.shape[1]))
    scaling, iterations = fit_scaling(some), 2 if min(some.shape) > 200 else None
    found = with_fixed_signs(principal_axes(scaling.apply(some), N_COORDINATES, iterations=iterations)[1])
    axes[: found.shape[1]] = found.T * scaling.factor
    return Linear(axes, -axes @ scaling.centre)


def _longest_axes(points: np.ndarray, y: np.ndarray, k: int) -> Linear:
    """Of each label's points, in standard deviations from their mean."""
    (n, d), add = points.shape, indicator(y, k)
    sizes = np.maximum(np.bincount(y, minlength=k), 1)[:, None]
    means = add @ points / sizes
    centred = points - means[y]
    scatter = add @ (centred[:, :, None] * centred[:, None]).reshape(n, -1) / sizes
    variances, axes = np.linalg.eigh(scatter.reshape(k, d, d))
    axes = with_fixed_signs(axes[..., -1].T).T / np.sqrt(np.maximum(variances[:, -1:], 1e-6))
    return Linear(axes, -np.vecdot(axes, means))
