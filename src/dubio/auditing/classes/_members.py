"""The classifiers whose held-out scores are the audit's evidence."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..._runtime import Advance, thread_map
from ...stats._groups import deal_folds, specimens
from ...stats._neighbours import squared_distances
from ...stats._scaling import Scaling, fit_scaling
from .._forest import Forest, forest_shares, grow_pair, join, n_pairs
from .._kernels import (
    KERNELS,
    KernelRidge,
    choose_landmarks,
    fit_kernel,
    similarity,
)
from .._metric import (
    METRIC_COMPONENTS,
    leading_axes,
    local_metric,
    sample_neighbours,
)
from ._blend import Scores, blend_terms
from ._flips import SLIPS, fit_flips
from ._linear import SHRINKAGES, Linear, class_sums, discriminants, fit_linear, n_folds
from ._naive_bayes import NaiveBayes, fit_naive_bayes, silent

N_LOGITS = len(SHRINKAGES) + 1
BLOCK_ROWS = 256  # scored at once by the flexible members, so that their temporaries stay in cache
# The flexible members take a hundred times longer to score a row than the linear ones, so they are
# dropped where enough specimens show that one kernel and a few pairs of trees add nothing.
ENOUGH_SPECIMENS, TRIAL_PAIRS = 3000, 4
LEAST_GAIN = 0.002  # nats per specimen


class Members(NamedTuple):
    """Fitted members, in the order of their scores."""

    scaling: Scaling
    linear: tuple[Linear, ...]
    bayes: NaiveBayes
    projection: np.ndarray  # (p, d) from standardised columns to the kernels' space
    landmarks: np.ndarray  # (m, d)
    kernels: tuple[KernelRidge, ...]
    forest: Forest | None  # None, with no kernels either, where the linear members suffice


def fit_members(
    X: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    groups: np.ndarray,
    rng: np.random.Generator,
    n_jobs: int | None,
    advance: Advance,
    *,
    flexible: bool = False,
) -> tuple[Members, Scores]:
    """Fit the members to rows of two groups or more, and score each row without its group's labels.

    ``flexible`` insists on the kernels and the forest, which are otherwise dropped where they add nothing.
    """
    scaling = fit_scaling(X)
    Z = scaling.apply(X)
    axes = leading_axes(Z, rng)
    points = Z @ axes
    folds = deal_folds(y, groups, n_folds(*points.shape), rng)
    linear = partial(fit_linear, points, y, n_classes, folds)
    points = points[:, :METRIC_COMPONENTS]
    sample, neighbours = sample_neighbours(points, groups, rng)
    metric = local_metric(points, sample, neighbours)
    points = (points @ metric).astype(np.float32)
    landmarks = choose_landmarks(len(y), rng)
    squared = squared_distances(points, points[landmarks])
    targets = (y[:, None] == np.arange(n_classes)).astype(np.float32)
    n_specimens = specimens(y, groups).max() + 1
    replicates = len(y) / n_specimens  # which add no information, so the smoothing grows with them
    bayes, bayes_logits = fit_naive_bayes(Z, y, n_classes, folds, replicates)
    columns = np.argsort(rng.normal(size=len(Z)) @ Z)  # an order that does not depend on the table's
    Z = Z[:, columns].astype(np.float32, order="C")
    smooth = [partial(fit_kernel, one, replicates, squared, landmarks, targets, groups) for one in KERNELS]
    seeds = rng.integers(2**63, size=n_pairs(len(y)))
    grow = [partial(grow_pair, Z, y, n_classes, groups, replicates, seed) for seed in seeds]

    def run(*tasks: Callable[[], Any]) -> Iterator[Any]:
        for result in thread_map(lambda task: task(), tasks, n_jobs):
            advance(1)
            yield result

    kernel, (fits, logits), *pairs = run(smooth[0], linear, *grow[:TRIAL_PAIRS])
    plain = _plain(scaling, axes, fits, bayes)
    logits = np.concatenate([logits, bayes_logits[None]], dtype=np.float32).mT
    if not flexible and n_specimens >= ENOUGH_SPECIMENS:
        rows = rng.permutation(len(y))[: round(ENOUGH_SPECIMENS * replicates)]
        trial = Scores(logits, np.stack([kernel[1], join([*chain(*pairs)], n_classes)[1]]).mT)
        without = trial._replace(shares=trial.shares[:0])
        better, worse = run(*(partial(_fitness, one.take(rows), y[rows]) for one in (trial, without)))
        if better - worse < LEAST_GAIN:
            return plain, without
    done = [kernel, *run(*smooth[1:], *grow[TRIAL_PAIRS:])]
    kernels, shares = zip(*done[: len(KERNELS)], strict=True)
    forest, votes = join([*chain(*pairs, *done[len(KERNELS) :])], n_classes)
    forest = forest._replace(column=np.append(columns, -1)[forest.column].astype(np.int32))
    projection = axes[:, :METRIC_COMPONENTS] @ metric
    members = Members(scaling, plain.linear, bayes, projection, points[landmarks], kernels, forest)
    return members, Scores(logits, np.stack([*shares, votes]).mT)


def linear_members(X: np.ndarray, y: np.ndarray, n_classes: int, rng: np.random.Generator) -> Members:
    """The discriminants alone, with nothing held out."""
    scaling = fit_scaling(X)
    Z = scaling.apply(X)
    axes = leading_axes(Z, rng)
    return _plain(scaling, axes, discriminants(class_sums(Z @ axes, y, n_classes)), silent(n_classes))


def _plain(scaling: Scaling, axes: np.ndarray, fits: list[Linear], bayes: NaiveBayes) -> Members:
    linear = tuple(Linear(axes @ fit.coefficients, fit.intercept) for fit in fits)
    return Members(scaling, linear, bayes, np.zeros((len(axes), 0)), np.zeros((0, 0)), (), None)


def _fitness(scores: Scores, y: np.ndarray) -> float:
    """The mean log likelihood of the labels under the best blend."""
    return fit_flips(blend_terms(scores), y, SLIPS).log_likelihood / len(y)


def score_rows(members: Members, X: np.ndarray, n_classes: int) -> Scores:
    Z = members.scaling.apply(X)
    linear = (fit.coefficients.T @ Z.T + fit.intercept[:, None] for fit in members.linear)
    logits = np.array([*linear, members.bayes.logits(Z).T])
    if members.forest is None:
        return Scores(logits, np.zeros((0, n_classes, len(X))))
    shares = np.empty((len(members.kernels) + 1, len(X), n_classes))
    landmarks = members.landmarks.astype(np.float64)  # single precision would make a row depend on its block
    for first in range(0, len(X), BLOCK_ROWS):
        block = slice(first, first + BLOCK_ROWS)
        squared = squared_distances(Z[block] @ members.projection, landmarks)
        for index, fit in enumerate(members.kernels):
            shares[index, block] = similarity(squared, fit.power, fit.rate) @ fit.coefficients
        shares[-1, block] = forest_shares(members.forest, Z[block], n_classes)
    return Scores(logits, shares.mT)
