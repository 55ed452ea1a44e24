"""The classifiers whose held-out scores are the audit's evidence.

Scores are (members, k, n): classes come before rows, which makes sums over a few classes fast. The first
`N_LOGITS` members give log odds, up to a factor. The others give shares, which estimate p(label | x).
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._runtime import Advance, thread_map
from ...stats._groups import deal_folds, spans, specimens
from ...stats._neighbours import squared_distances
from ...stats._projection import Scaling, fit_scaling
from .._forest import MIN_LEAF, Forest, grow_pair, join
from .._kernels import (
    METRIC_COMPONENTS,
    choose_landmarks,
    kernel_ridge,
    leading_axes,
    local_metric,
    similarity,
)
from ._flips import SLIPS, fit_flips
from ._linear import (
    SHRINKAGES,
    Linear,
    NaiveBayes,
    class_sums,
    discriminants,
    fit_discriminants,
    fit_naive_bayes,
    n_folds,
)

N_LOGITS = len(SHRINKAGES) + 1
KERNELS = ((1, 1.0, 0.3), (2, 2.0, 0.5))  # the power and rate of `similarity`, and the ridge
FLOOR = 0.1  # added to a class share before its log is taken, since shares near zero are mostly noise
BLOCK_ROWS = 256  # scored at once by the nonlinear members, so that their temporaries stay in cache
# The nonlinear members take a hundred times longer to score a row than the linear ones, so they are
# dropped where enough specimens show that one kernel and a few pairs of trees add nothing.
ENOUGH_SPECIMENS, TRIAL_PAIRS = 3000, 4
LEAST_GAIN = 0.002  # nats per specimen


class Nonlinear(NamedTuple):
    """Kernel ridge regressions on the class indicators, and a forest."""

    projection: np.ndarray  # (p, d) from standardised columns to the kernels' space
    landmarks: np.ndarray  # (m, d)
    coefficients: np.ndarray  # (kernels, m, k)
    forest: Forest

    def shares(self, Z: np.ndarray) -> np.ndarray:
        k = self.coefficients.shape[2]
        shares = np.empty((len(KERNELS) + 1, len(Z), k))
        landmarks = self.landmarks.astype(np.float64)  # single precision would make a row depend on its block
        for block in spans(len(Z), BLOCK_ROWS):
            squared = squared_distances(Z[block] @ self.projection, landmarks)
            for index, (power, rate, _) in enumerate(KERNELS):
                shares[index, block] = similarity(squared, power, rate) @ self.coefficients[index]
            shares[-1, block] = self.forest.predict(Z[block], k)
        return shares.mT


class Ensemble(NamedTuple):
    """Fitted members, in the order of their scores."""

    scaling: Scaling
    discriminants: Linear
    bayes: NaiveBayes
    nonlinear: Nonlinear | None = None

    def scores(self, X: np.ndarray) -> np.ndarray:
        Z = self.scaling.apply(X)
        logits = [*self.discriminants.apply(Z), self.bayes.logits(Z)]
        return np.array(logits if self.nonlinear is None else [*logits, *self.nonlinear.shares(Z)])


def blend_terms(scores: np.ndarray) -> np.ndarray:
    """The scores on the scale on which they are blended: the logits, and the logs of the shares."""
    terms = scores.astype(np.float64, order="C")
    terms[N_LOGITS:] = np.log(np.maximum(scores[N_LOGITS:], 0) + FLOOR)
    return terms


def fit_ensemble(
    X: np.ndarray,
    y: np.ndarray,
    k: int,
    groups: np.ndarray,
    rng: np.random.Generator,
    n_jobs: int | None,
    advance: Advance,
    *,
    trial: bool = True,
) -> tuple[Ensemble, np.ndarray]:
    """Fit the members to rows of two groups or more, and score each row without its group's labels.

    With a ``trial``, the kernels and the forest are dropped where they add nothing.
    """

    def run(*tasks: Callable[[], Any]) -> Iterator[Any]:
        for result in thread_map(lambda task: task(), tasks, n_jobs):
            advance(1)
            yield result

    n_specimens = specimens(y, groups).max() + 1
    replicates = len(y) / n_specimens  # which add no information, so the smoothing grows with them
    scaling = fit_scaling(X)
    Z = scaling.apply(X)
    axes = leading_axes(Z, rng)
    points = Z @ axes
    folds = deal_folds(y, groups, n_folds(*points.shape), rng)
    bayes, by_bayes = fit_naive_bayes(Z, y, k, folds, replicates)

    def fit_linear() -> tuple[Ensemble, np.ndarray]:
        fit, held_out = fit_discriminants(points, y, k, folds)
        ensemble = Ensemble(scaling, Linear(fit.coefficients @ axes.T, fit.intercept), bayes)
        return ensemble, np.array([*held_out, by_bayes], np.float32)

    metric = local_metric(points[:, :METRIC_COMPONENTS], groups, rng)
    placed = (points[:, :METRIC_COMPONENTS] @ metric).astype(np.float32)
    landmarks = choose_landmarks(len(y), rng)
    squared = squared_distances(placed, placed[landmarks])
    targets = (y[:, None] == np.arange(k)).astype(np.float32)

    def fit_kernel(power: int, rate: float, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        return kernel_ridge(similarity(squared, power, rate), landmarks, targets, ridge * replicates, groups)

    columns = np.argsort(rng.normal(size=len(Z)) @ Z)  # an order that does not depend on the table's
    Z = Z[:, columns].astype(np.float32, order="C")
    n_pairs = np.clip(10**7 // len(y) ** 2, 20, 250)  # a small table can afford to quieten the seed
    grow = partial(grow_pair, Z, y, groups, min_leaf=round(MIN_LEAF + replicates - 1))
    growing = [partial(grow, seed) for seed in rng.integers(2**63, size=n_pairs)]
    rough, smooth = (partial(fit_kernel, *kernel) for kernel in KERNELS)

    (rough_fit, by_rough), (ensemble, logits), *pairs = run(rough, fit_linear, *growing[:TRIAL_PAIRS])
    if trial and n_specimens >= ENOUGH_SPECIMENS:
        rows = rng.permutation(len(y))[: round(ENOUGH_SPECIMENS * replicates)]
        terms = blend_terms(np.array([*logits, by_rough.T, join(pairs, k)[1].T])[..., rows])
        full, plain = run(*(partial(fit_flips, some, y[rows], SLIPS) for some in (terms, terms[:N_LOGITS])))
        if full.log_likelihood - plain.log_likelihood < LEAST_GAIN * len(rows):
            return ensemble, logits
    (smooth_fit, by_smooth), *more_pairs = run(smooth, *growing[TRIAL_PAIRS:])
    forest, by_forest = join(pairs + more_pairs, k)
    forest = forest._replace(column=np.append(columns, -1)[forest.column].astype(np.int32))
    projection = axes[:, :METRIC_COMPONENTS] @ metric
    fitted = Nonlinear(projection, placed[landmarks], np.array([rough_fit, smooth_fit]), forest)
    return ensemble._replace(nonlinear=fitted), np.array([*logits, by_rough.T, by_smooth.T, by_forest.T])


def fit_discriminants_only(X: np.ndarray, y: np.ndarray, k: int, rng: np.random.Generator) -> Ensemble:
    """With nothing held out."""
    scaling = fit_scaling(X)
    Z = scaling.apply(X)
    axes = leading_axes(Z, rng)
    fit = discriminants(*class_sums(Z @ axes, y, k))
    return Ensemble(scaling, Linear(fit.coefficients @ axes.T, fit.intercept), NaiveBayes.silent(k))
