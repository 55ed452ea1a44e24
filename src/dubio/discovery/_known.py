"""What is learnt of the known classes: a bounded set of trusted rows, and their components."""

from typing import NamedTuple

import numpy as np

from .._runtime import thread_map
from ..stats._groups import first_copies, replicate_weights, stratified_sample
from ..stats._mixture import Prior, Rows, ascend, guess, posterior
from ..stats._mixture_moves import removals, splits, start, sweep
from ..stats._neighbours import nearest
from ._class_prior import first_prior, learnt_prior
from ._neighbours import clusters
from ._strays import StrayModel, distances, limits
from ._subspace import Subspace, damped, fit_space, project

ENGINE = "discovery-1"  # change it whenever a saved `Known` should be fitted again
MOST_ROWS = 2500  # of training, and again of a batch; the search costs the square of their sum
MOST_CELLS = 2**24  # which lowers that number for very wide tables
LEAST_PER_CLASS = 15  # kept even past MOST_ROWS
ROWS_PER_COMPONENT = 60  # to start from; moves then merge and split
MOST_COMPONENTS = 6  # per class, to start from
MOST_MOVES = 6
N_FOLDS = 5
WILD = 10.0  # times a column's central range: a cell so far from its class's median is a slip
LONELY = 5.0  # times the distance within which nine rows in ten have three neighbours
DISCRETE = 0.1  # past this share of repeated rows, repeats are how the data is, not copies


class Known(NamedTuple):
    X: np.ndarray  # (n, p) the trusted rows, in the user's units
    label: np.ndarray  # (n,)
    group: np.ndarray  # (n,) codes; rows that share one are replicates
    component: np.ndarray  # (n,) numbered through all classes
    discrete: bool  # whether identical rows are separate observations
    stray_model: StrayModel  # from training alone, so that being remote does not depend on the batch

    @property
    def owner(self) -> np.ndarray:
        """(k,) the class of each component."""
        return self.label[np.unique(self.component, return_index=True)[1]]


def most_rows(n_features: int) -> int:
    return int(np.clip(MOST_CELLS // n_features, 200, MOST_ROWS))


def learn_known(
    X: np.ndarray, label: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator, n_jobs: int | None
) -> tuple[Known, int]:
    """Model the rows whose label is not -1, of which each class has one. Also counts the outliers."""
    chosen = stratified_sample(label, most_rows(X.shape[1]), LEAST_PER_CLASS, rng)
    distinct = first_copies(np.column_stack([X[chosen], label[chosen]]))
    discrete = len(distinct) < (1 - DISCRETE) * len(chosen)
    chosen = chosen if discrete else chosen[distinct]
    outlier = _outliers(X[chosen].astype(float), label[chosen])
    chosen = chosen[~outlier]
    X, label = X[chosen].astype(float), label[chosen]
    group = np.arange(len(X)) if groups is None else np.unique(groups[chosen], return_inverse=True)[1]

    space = fit_space(X, label)
    rows = Rows(project(space, X).Z, label, replicate_weights(group, label))
    component = _components(space, rows, rng)
    held_out = _held_out_distances(rows._replace(X=X), component, group, rng, n_jobs)
    stray_model = StrayModel(space, *_shapes(rows, component), limits(held_out))
    return Known(X, label, group, component, discrete, stray_model), int(outlier.sum())


def _outliers(X: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Rows with a wild cell, or with no neighbours. No class loses half its rows."""

    def sparing(outlier: np.ndarray) -> np.ndarray:
        return outlier & (np.bincount(label, outlier) < np.bincount(label) / 2)[label]

    medians = np.array([np.median(X[label == known], axis=0) for known in range(label.max() + 1)])
    low, high = np.quantile(X, [0.1, 0.9], axis=0, method="nearest")
    outlier = sparing(np.any((np.abs(X - medians[label]) > WILD * (high - low)) & (high > low), axis=1))
    if np.sum(~outlier) > 3:
        space = fit_space(X[~outlier], label[~outlier])
        reach = nearest(damped(space, project(space, X).Z), k=3).distances[:, -1]
        outlier |= reach > LONELY * (np.quantile(reach, 0.9) or np.inf)
    return sparing(outlier)


def _components(space: Subspace, rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """(n,) each row's component. A class has as many as the bound asks for."""
    members = [np.flatnonzero(rows.label == known) for known in range(rows.label.max() + 1)]

    def numbered(codes: list[np.ndarray]) -> np.ndarray:
        component = np.full(len(rows.X), -1)
        for within, code in zip(members, codes, strict=True):
            component[within] = component.max() + 1 + np.unique(code, return_inverse=True)[1]
        return component

    sizes = [
        min(int(rows.weight[within].sum()) // ROWS_PER_COMPONENT + 1, MOST_COMPONENTS) for within in members
    ]
    rough = [clusters(damped(space, rows.X[within]), k) for within, k in zip(members, sizes, strict=True)]
    prior = _prior(rows, numbered(rough))

    def refined(known: int) -> np.ndarray:
        own, code = rows.take(members[known]), rough[known]
        fit = start(prior, own, np.full(code.max() + 1, known), np.eye(code.max() + 1)[code])
        for propose in (
            lambda fit, component: removals(own, fit, component, prior.novel),
            lambda fit, component: splits(prior, own, fit, component, rng),
        ):
            *_, fit = fit, *sweep(prior, own, fit, propose, MOST_MOVES)
        return fit.log_responsibility.argmax(axis=1)

    return numbered([refined(known) for known in range(len(members))])


def _prior(rows: Rows, component: np.ndarray) -> Prior:
    _, first, code = np.unique(component, return_index=True, return_inverse=True)
    prior = first_prior(rows.label.max() + 1, rows.X.shape[1])
    return learnt_prior(prior, guess(rows, rows.label[first], np.eye(len(first))[code]))


def _shapes(rows: Rows, component: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and whitener of each component that has rows."""
    _, first, code = np.unique(component, return_index=True, return_inverse=True)
    prior = _prior(rows, component)
    fit = ascend(prior, rows, guess(rows, rows.label[first], np.eye(len(first))[code]), 2)
    mixture = posterior(prior, fit.statistics)
    return mixture.mean, mixture.whitener


def _held_out_distances(
    rows: Rows, component: np.ndarray, group: np.ndarray, rng: np.random.Generator, n_jobs: int | None
) -> np.ndarray:
    """(m, 2) distances of raw rows from a subspace and components that saw none of their group."""

    def measured(held: np.ndarray) -> np.ndarray:
        seen = rows.take(~held)
        unseen = rows.X[held & np.isin(rows.label, seen.label)]  # a row of a missing class is novel
        if not len(unseen):
            return np.empty((0, 2))
        space = fit_space(seen.X, seen.label)
        shapes = _shapes(seen._replace(X=project(space, seen.X).Z), component[~held])
        return distances(project(space, unseen), *shapes)

    for units in (group, np.arange(len(group))):  # single rows, where a class is one group
        fold = rng.permutation(units.max() + 1)[units] % N_FOLDS
        held_out = np.vstack(list(thread_map(measured, fold == np.arange(N_FOLDS)[:, None], n_jobs)))
        if 2 * len(held_out) >= len(group):
            break
    return held_out if len(held_out) else np.zeros((1, 2))
