"""The few coordinates in which classes are modelled, whatever the table's width and units."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..stats._groups import class_means
from ..stats._projection import Projection, principal_axes, standardise

MOST_AXES = 30  # a full covariance per component costs the square of this
ROWS_PER_AXIS = 4
MOST_SEARCHED = 150  # principal axes searched for directions in which the batch is wider
MOST_ADDED = 4
EXACT_UP_TO = 600  # rows or columns; past this a randomised SVD is quicker
FLAT = 1e-5  # an axis this much shorter than the longest is rounding error
FARTHEST = 1e6  # standard deviations; clipping there keeps every square finite
THINNEST = 1e-3  # share of its total variance that an axis is taken to have within a class
DAMPING = 0.1  # of the mean variance; added to each axis's, so that noise does not choose neighbours


@dataclass(frozen=True, eq=False)
class Subspace(Projection):
    """The axes are orthonormal in standardised units."""

    spread: np.ndarray  # (d,) within the known classes, in which the axes are uncorrelated


class Projected(NamedTuple):
    Z: np.ndarray  # (n, d) whitened coordinates
    off: np.ndarray  # (n,) distance from the subspace, in standardised units


def project(space: Subspace, X: np.ndarray) -> Projected:
    standard = standardise(X, space.centre, space.scale, FARTHEST)
    along = standard @ space.axes
    if space.axes.shape[0] == space.axes.shape[1]:
        return Projected(along / space.spread, np.zeros(len(X)))
    whole = np.einsum("ij,ij->i", standard, standard)
    off = whole - np.einsum("ij,ij->i", along, along)
    return Projected(along / space.spread, np.sqrt(np.where(off > FLAT**2 * whole, off, 0)))


def project_whole(space: Subspace, X: np.ndarray) -> np.ndarray:
    """(n, d + p) whitened coordinates, then what they leave out, in the units of a typical axis."""
    standard = standardise(X, space.centre, space.scale, FARTHEST)
    along = standard @ space.axes
    if space.axes.shape[0] == space.axes.shape[1]:
        return along / space.spread
    return np.hstack([along / space.spread, (standard - along @ space.axes.T) / np.median(space.spread)])


def damped(space: Subspace, Z: np.ndarray) -> np.ndarray:
    """Coordinates for finding neighbours, in which the thinnest axes count for less."""
    variance = space.spread**2
    return Z * np.sqrt(variance / (variance + DAMPING * variance.mean()))


def column_scales(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and spread. A constant column borrows the widest spread, for want of its own."""
    size = np.abs(X).max(axis=0).astype(float)
    size[size == 0] = 1
    unit = X / size  # so that no square overflows or vanishes
    spread = unit.std(axis=0)
    scale = np.where(spread > 1e-12, spread * size, 0)
    return unit.mean(axis=0) * size, np.where(scale > 0, scale, scale.max() or 1.0)


def fit_space(X: np.ndarray, label: np.ndarray, weight: np.ndarray | float = 1.0) -> Subspace:
    """Principal axes of all the rows, whitened within the classes of those whose label is not -1.

    ``weight`` makes replicates count as one, in judging where the other rows are wider than chance allows.
    """
    centre, scale = column_scales(X)
    standard = standardise(X, centre, scale, FARTHEST)
    known = label >= 0
    n_axes = min(MOST_AXES, max(len(X) // ROWS_PER_AXIS, 3))
    counts = np.sum(weight * known), np.sum(weight * ~known)
    n_searched = 0 if known.all() else min(MOST_SEARCHED, int(counts[0] // ROWS_PER_AXIS))
    iterations = 3 if min(X.shape) > EXACT_UP_TO else None
    principal = principal_axes(standard, max(n_axes, n_searched), iterations=iterations)[1]
    axes, minor = principal[:, :n_axes], principal[:, n_axes:]
    if minor.shape[1]:
        axes = np.hstack([axes, minor @ _wider_in_batch(standard @ minor, known, *counts)])

    along = standard @ axes
    total = np.maximum(along.var(axis=0), FLAT**2)
    offsets = (along[known] - class_means(along[known], label[known])[label[known]]) / np.sqrt(total)
    # A few imagined rows with the total spread stand in where the classes' own rows are too few.
    n_free = known.sum() - len(np.unique(label[known]))
    within = (offsets.T @ offsets + np.eye(len(total)) / (1 + n_free)) / (1 + n_free)
    variance, directions = np.linalg.eigh(within)
    root = directions * np.sqrt(np.maximum(variance, THINNEST)) * np.sqrt(total)[:, None]
    rotation, spread, _ = np.linalg.svd(root)
    return Subspace(centre, scale, axes @ rotation, spread)


def _wider_in_batch(along: np.ndarray, known: np.ndarray, n_training: float, n_batch: float) -> np.ndarray:
    """(m, j) orthonormal directions in which the batch varies far more than chance allows."""
    m = along.shape[1]
    offsets = (along - along[known].mean(axis=0)) / along.std(axis=0)
    training, batch = (part.T @ part / len(part) for part in (offsets[known], offsets[~known]))
    root = np.linalg.inv(np.linalg.cholesky(training + THINNEST * np.eye(m)))
    ratio, directions = np.linalg.eigh(root @ batch @ root.T)
    # Marchenko-Pastur: the most that sampling widens the batch, over the most it narrows training.
    by_chance = ((1 + np.sqrt(m / n_batch)) / (1 - np.sqrt(m / n_training))) ** 2
    wider = np.flatnonzero(ratio > by_chance)[-MOST_ADDED:]
    return np.linalg.qr(root.T @ directions[:, wider] / along.std(axis=0)[:, None])[0]
