"""The members for numbers and for tags: ridge regressions and a forest, each fitted to all targets at once.

A ridge regression leaves out each linked set in closed form. Its intercept is part of the hat matrix, or the
mean would carry a row's own target into its prediction.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from .._runtime import thread_map
from ..stats._neighbours import squared_distances
from ..stats._projection import Scaling, fit_scaling
from ._forest import Forest, grow_pair, join
from ._kernels import leading_axes, left_out, similarity

PENALTIES = np.logspace(-9, 1, 14)  # as shares of the features' total sum of squares
TUNING_ROWS = 1500  # choose the penalty; with many targets, a quarter of them do
N_LANDMARKS = 200, 800  # at least and at most
KERNEL_COMPONENTS = 64
WHITENING = 300  # components with so many times the linear penalty's variance are whitened
TREE_COMPONENTS = 20
TREE_PAIRS = 12
ROWS_PER_COLUMN = 8  # with fewer, weights for the columns would fit the noise, so the components get them


class Ridge(NamedTuple):
    coefficients: np.ndarray  # (d, k)
    intercept: np.ndarray  # (k,)

    def predict(self, features: np.ndarray) -> np.ndarray:
        return features @ self.coefficients + self.intercept


class KernelFit(NamedTuple):
    """A weighted sum of exp(-distance^power) over the landmarks."""

    projection: np.ndarray  # (p, d) from standardised columns to where distances are taken
    landmarks: np.ndarray  # (m, d)
    power: int
    ridge: Ridge

    def predict(self, Z: np.ndarray) -> np.ndarray:
        squared = squared_distances(Z @ self.projection, self.landmarks)
        return self.ridge.predict(similarity(squared, self.power, 1.0))


class Regressors(NamedTuple):
    scaling: Scaling
    linear: Ridge
    kernels: tuple[KernelFit, ...]
    tree_axes: np.ndarray  # (p, q) components that the trees split on, besides the columns
    forest: Forest

    def predict(self, X: np.ndarray) -> np.ndarray:
        """(n, members, k)"""
        Z = self.scaling.apply(X)
        trees = self.forest.predict(np.hstack([Z @ self.tree_axes, Z]), len(self.linear.intercept))
        *smooth, by_use, rough = (fit.predict(Z) for fit in self.kernels)
        return np.stack([self.linear.predict(Z), *smooth, trees, by_use, rough], axis=1)

    def scores(self, X: np.ndarray) -> np.ndarray:
        """(n, members + 1) the predictions of a single target, and the remoteness."""
        return np.column_stack([self.predict(X)[..., 0], self.remoteness(X)])

    def remoteness(self, X: np.ndarray) -> np.ndarray:
        """(n,) grows with the linear member's leverage."""
        return np.log(0.01 + np.sum((self.scaling.apply(X) @ self.kernels[0].projection) ** 2, axis=1))


class Design(NamedTuple):
    """The rows, before any target is seen."""

    scaling: Scaling
    Z: np.ndarray  # (n, p) standardised
    axes: np.ndarray  # (p, d) principal
    points: np.ndarray  # (n, d)
    linked: np.ndarray  # (n,) dense codes


def design_of(X: np.ndarray, linked: np.ndarray, rng: np.random.Generator) -> Design:
    scaling = fit_scaling(X)
    Z = scaling.apply(X)
    axes = leading_axes(Z, rng)
    return Design(scaling, Z, axes, Z @ axes, linked)


def fit_ridge(
    features: np.ndarray, targets: np.ndarray, weights: np.ndarray, linked: np.ndarray
) -> tuple[Ridge, np.ndarray, float]:
    """A fit to (n, k) targets with positive weights, its held-out predictions, and its penalty per row."""
    share = weights / weights.sum()
    centre, mean, root = share @ features, share @ targets, np.sqrt(share)[:, None]
    centred, aims = (features - centre) * root, (targets - mean) * root
    variances, vectors = np.linalg.eigh(centred.T @ centred)
    points = np.hstack([root, centred @ vectors])
    moments, variances = points.T @ aims, np.maximum(variances, 0)

    penalties = PENALTIES * (variances.sum() + 1e-12)
    inverses = np.column_stack([np.ones(len(penalties)), 1 / (variances + penalties[:, None])])

    def errors(inverse: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(penalties, rows, k) held out, times the root of each row's share."""
        some = points[rows]
        residuals = aims[rows] - some @ (moments * inverse[..., None])
        shared = np.bincount(linked)[linked[rows]] > 1
        residuals /= 1 - (inverse @ some.T**2 * ~shared)[..., None]
        if shared.any():
            for one, left in zip(inverse, residuals, strict=True):
                left[shared] = left_out(some[shared] * np.sqrt(one), left[shared], linked[rows][shared])
        return residuals

    tuning = np.flatnonzero(linked % (1 + len(linked) * min(targets.shape[1], 4) // TUNING_ROWS) == 0)
    best = np.argmin(np.sum(errors(inverses, tuning) ** 2, axis=(1, 2)))
    coefficients = vectors @ (moments * inverses[best, :, None])[1:]
    held_out = targets - errors(inverses[[best]], np.arange(len(linked)))[0] / root
    return Ridge(coefficients, mean - centre @ coefficients), held_out, penalties[best]


def fit_blend(members: np.ndarray, z: np.ndarray, weights: np.ndarray) -> Ridge:
    """Least squares of (n,) targets on (n, members) predictions, with no coefficient below 0."""
    share = weights / weights.sum()
    centre, mean, root = share @ members, share @ z, np.sqrt(share)
    padded = np.vstack([(members - centre) * root[:, None], 1e-4 * np.eye(len(centre))])  # of full rank
    coefficients = nnls(padded, np.append((z - mean) * root, np.zeros(len(centre))))[0]
    return Ridge(coefficients, np.array(mean - centre @ coefficients))


def fit_regressors(
    design: Design,
    targets: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
    n_jobs: int | None,
    reweight: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
) -> tuple[Regressors, np.ndarray]:
    """The members, and their (n, members, k) predictions with each row's linked set left out.

    ``reweight(predictions, weights)`` gives the rows' weights for the next member, from the members so far.
    Tags have none. Their own noise hides small gains, so they also do without one kernel and half the trees.
    """
    Z, axes, points, linked = design.Z, design.axes, design.points, design.linked
    landmarks = rng.permutation(len(Z))[: np.clip(len(Z) // 8, *N_LANDMARKS)]
    linear, by_linear, penalty = fit_ridge(points, targets, weights, linked)
    linear = linear._replace(coefficients=axes @ linear.coefficients)
    kernels, held_out = [], [by_linear]

    def add(predictions: np.ndarray) -> None:
        nonlocal weights
        held_out.append(predictions)
        if reweight:
            weights = reweight(np.stack(held_out, axis=1), weights)

    def add_kernel(projection: np.ndarray, power: int, rate: float) -> None:
        """On Nyström's features, where ``rate`` is the exponent at the root mean square distance."""
        projection = projection * rate ** (1 / power) / (np.sqrt(2 * (Z @ projection).var(axis=0).sum()) or 1)
        placed = Z @ projection
        cross = similarity(squared_distances(placed, placed[landmarks]), power, 1.0)
        factor = np.linalg.cholesky(cross[landmarks] + 1e-8 * np.eye(len(landmarks)))
        features = solve_triangular(factor, cross.T, lower=True).T
        ridge, predictions, _ = fit_ridge(features, targets, weights, linked)
        ridge = ridge._replace(coefficients=solve_triangular(factor.T, ridge.coefficients))
        kernels.append(KernelFit(projection, placed[landmarks], power, ridge))
        add(predictions)

    whitened = (axes / np.sqrt(points.var(axis=0) + WHITENING * penalty))[:, :KERNEL_COMPONENTS]
    if reweight:
        add_kernel(whitened, 2, 0.1)

    is_narrow = Z.shape[1] <= max(TREE_COMPONENTS, len(Z) // ROWS_PER_COLUMN)
    tree_axes = axes[:, : 0 if is_narrow else TREE_COMPONENTS]
    columns = np.hstack([Z @ tree_axes, Z], dtype=np.float32)
    grow = partial(grow_pair, columns, targets, linked, weights=weights)
    seeds = rng.integers(2**63, size=TREE_PAIRS if reweight else TREE_PAIRS // 2)
    pairs = list(thread_map(grow, seeds, n_jobs))
    uses = [tree.importances for pair in pairs for tree in pair]
    forest, by_trees = join(pairs, targets.shape[1])
    add(by_trees)

    directions = np.eye(Z.shape[1]) if is_narrow else tree_axes / np.sqrt((Z @ tree_axes).var(axis=0) + 1e-12)
    add_kernel(directions * np.sqrt(sum(uses))[: directions.shape[1]], 2, 0.5)
    add_kernel(whitened, 1, 0.5)
    return Regressors(design.scaling, linear, tuple(kernels), tree_axes, forest), np.stack(held_out, axis=1)
