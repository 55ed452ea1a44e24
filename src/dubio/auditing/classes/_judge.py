"""Class labels judged by the noise model, then by the votes, then by the re-checks."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from ...stats._groups import indicator, renumber
from ...stats._projection import with_fixed_signs
from .._rechecks import sampling_key
from .._target import Cases, Judged
from ._belief import Belief, LabelNoise, fit_label_noise
from ._blend import blend_proba, blend_terms
from ._lines import coordinates, unpack
from ._panel import Annotators, Panel, fit_panel, rate_annotators
from ._rechecks import Rechecks, fit_rechecks

COMMON_ERROR = 0.75  # the standard deviation of an error in log odds that all rows share through the blend


class Sums(NamedTuple):
    """Over specimens, each weighted by its rows."""

    rows: float
    squares: float  # of the specimens' sizes
    possible: float
    proved: float
    variance: float  # of that, were the specimens independent
    doubt: float  # its derivative by a shift of all log odds
    predicted: float  # the rows whose true class is the predicted one


class ClassNoise(NamedTuple):
    labels: LabelNoise
    given: bool  # whether the scores end with the user's pred_probs
    spread: np.ndarray  # (k, d + 1) from coordinates to a row's place along its label's longest axis
    flip_matrix: np.ndarray
    panel: Panel | None = None
    rechecks: Rechecks | None = None
    annotators: Annotators | None = None

    def judge(self, scores: np.ndarray, cases: Cases) -> tuple[Judged, np.ndarray]:
        y, points = cases.y.astype(np.intp), coordinates(scores)
        belief, features = self.before_votes(scores, y)
        if self.panel is not None:
            belief = self.panel.update(belief, cases, features)[0]
        place = np.einsum("nd,nd->n", points, self.spread[y, :-1]) + self.spread[y, -1]
        extra = {"sampling_key": sampling_key(belief.wrong(y), place)}
        belief = self.with_rechecks(belief, cases, points)
        wrong, predicted = belief.wrong(y), features.argmax(axis=0)
        extra["percent_sure"] = np.round(100 * belief.proba.max(axis=0)).astype(np.uint8)
        sizes, proved = cases.weight.astype(np.float64), np.minimum(belief.proved, wrong)
        right, doubt = belief.proba[predicted, np.arange(len(y))], proved * (1 - proved)
        sums = [
            sizes @ each
            for each in (np.ones(len(y)), sizes, belief.possible, proved, sizes * doubt, doubt, right)
        ]
        probable = belief.proba.argmax(axis=0)
        return Judged(wrong, belief.disputed, belief.rival(y), probable, predicted, extra), np.array(sums)

    def before_votes(self, scores: np.ndarray, y: np.ndarray) -> tuple[Belief, np.ndarray]:
        """And (k, n) the classes' probabilities by the scores alone."""
        terms = blend_terms(unpack(scores, len(self.spread), given=self.given))
        features = blend_proba(self.labels.blend, terms)
        return self.labels.belief(terms, features, y), features

    def with_rechecks(self, belief: Belief, cases: Cases, points: np.ndarray) -> Belief:
        if self.rechecks is not None:
            belief = self.rechecks.update(belief, cases.y.astype(np.intp), points)
        return belief._replace(proba=_knowing(belief.proba, cases))

    def bounds(self, sums: np.ndarray) -> tuple[float, float]:
        """The bottom is what is proved, or 0 if under half a specimen. The top is Jeffreys' 95% limit."""
        total = Sums._make(sums)
        n, possible = total.rows**2 / total.squares, total.possible / total.rows
        low = (total.proved - 1.96 * np.hypot(total.variance**0.5, COMMON_ERROR * total.doubt)) / total.rows
        high = 1.0 if possible > 1 - 1e-9 else betaincinv(n * possible + 0.5, n * (1 - possible) + 0.5, 0.95)
        return float(low if low * n >= 0.5 else 0), float(high)


def fit_class_noise(
    scores: np.ndarray,
    cases: Cases,
    learnt: np.ndarray,
    variety: float,
    given: bool,
    most: int,
    n_jobs: int | None,
) -> ClassNoise:
    """The signs of each kind of error are read from about ``most`` specimens. The votes need them all."""
    k, y, points = len(learnt), cases.y.astype(np.intp), coordinates(scores)
    some = slice(None, None, max(len(y) // most, 1))
    terms = blend_terms(unpack(scores[some], k, given=given))
    labels = fit_label_noise(terms, y[some], renumber(cases.linked[some]), learnt, variety, n_jobs)
    noise = ClassNoise(labels, given, _spread(points[some], y[some], k), np.eye(k))
    belief, features = noise.before_votes(scores, y)
    truth = np.where(cases.checked, cases.truth.astype(np.intp), -1)
    if cases.votes is not None and cases.votes.nnz:
        panel, apart = fit_panel(belief, cases, features, truth), belief.proba
        if panel is not None:
            belief, apart = panel.update(belief, cases, features)
        annotators = rate_annotators(cases.votes, _knowing(belief.proba, cases).T, _knowing(apart, cases).T)
        noise = noise._replace(panel=panel, annotators=annotators)
    noise = noise._replace(rechecks=fit_rechecks(belief, y, points, np.where(cases.weight > 0, truth, -1)))
    expected = noise.with_rechecks(belief, cases, points).proba * cases.weight
    counts = (indicator(y, k) @ expected.T).T + 1e-9 * np.eye(k)
    return noise._replace(flip_matrix=counts / counts.sum(axis=1, keepdims=True))


def _knowing(proba: np.ndarray, cases: Cases) -> np.ndarray:
    return np.where(cases.checked, np.arange(len(proba))[:, None] == cases.truth, proba)


def _spread(points: np.ndarray, y: np.ndarray, k: int) -> np.ndarray:
    """In standard deviations from the label's mean."""
    (n, d), add = points.shape, indicator(y, k)
    sizes = np.maximum(np.bincount(y, minlength=k), 1)[:, None]
    centred = points - (means := add @ points / sizes)[y]
    scatter = add @ (centred[:, :, None] * centred[:, None]).reshape(n, -1) / sizes
    variances, axes = np.linalg.eigh(scatter.reshape(k, d, d))
    axes = with_fixed_signs(axes[..., -1].T).T / np.sqrt(np.maximum(variances[:, -1:], 1e-6))
    return np.column_stack([axes, -np.sum(axes * means, axis=1)])
