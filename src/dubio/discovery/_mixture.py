"""Each class, known or new, as a mixture of Student t components that share a prior covariance."""

from typing import NamedTuple

import numpy as np

from ..stats._groups import class_means, first_rows
from ._grouping import clusters

MOST_AXES = 64  # a full covariance for each component costs the square of this
ROWS_PER_COMPONENT, MOST_COMPONENTS = 60, 6  # of one class
TAIL = 10.0  # degrees of freedom: real classes have heavier tails than a Gaussian
BLUR = 0.01  # of the mean variance, which stops a collapse onto tied values


class ClassMixture(NamedTuple):
    mean: np.ndarray  # (k, d)
    whitener: np.ndarray  # (k, d, d) of each component's scatter, the prior's included
    size: np.ndarray  # (k,) rows
    weight: np.ndarray  # (k,) of each of those rows in the batch
    new: np.ndarray  # (k,) the number of the component's class among the new ones, or -1

    def log_joint(self, Z: np.ndarray, own: np.ndarray | int = 0) -> np.ndarray:
        """(k, n) up to a constant. Where ``own`` is set, the row is left out of its component."""
        Z = Z[:, :MOST_AXES].astype(np.float32)
        squares = np.empty((len(self.mean), len(Z)))  # in units of each component's scatter
        for k in range(len(self.mean)):
            offsets = (Z - self.mean[k].astype(np.float32)) @ self.whitener[k].astype(np.float32)
            squares[k] = np.einsum("nd,nd->n", offsets, offsets)
        d, size = self.mean.shape[1], self.size[:, None]
        others = np.maximum(size - own, 1e-9)
        left = np.maximum(1 - own * squares * size / others, 1e-9)  # Sherman and Morrison
        precision = (others + _prior_rows(d)) / (1 + 1 / others)
        squares = squares * (size / others) ** 2 / left * precision
        log_height = np.log(np.einsum("kdd->kd", self.whitener)).sum(axis=1)[:, None]
        log_height = log_height + (d * np.log(precision) - np.log(left)) / 2
        return np.log(self.weight[:, None] * others) + log_height - (TAIL + d) / 2 * np.log1p(squares / TAIL)

    def log_odds(self, log_joint: np.ndarray) -> np.ndarray:
        """(n,) of novelty. Large odds rest on the tails, where the model is least right, and are tempered."""
        joint = np.exp(log_joint - log_joint.max(axis=0))
        novel, known = (np.log(side @ joint + 1e-300) for side in (self.new >= 0, self.new < 0))
        return 2 * np.arcsinh((novel - known) / 2)


def fit_mixture(
    Z: np.ndarray, label: np.ndarray, new: np.ndarray, in_batch: np.ndarray
) -> tuple[ClassMixture, np.ndarray]:
    """Also the (k, n) held-out `log_joint`. The classes are those of `known_or_new`."""
    Z, classes = Z[:, :MOST_AXES], known_or_new(label, new)
    n, d = Z.shape
    component = np.full(n, -1)
    for code in np.unique(classes):
        own = classes == code
        k = min(own.sum() // ROWS_PER_COMPONENT + 1, MOST_COMPONENTS)
        component[own] = component.max() + 1 + clusters(Z[own], k)
    mean, first = class_means(Z, component), first_rows(component)
    offsets = Z - mean[component]
    members = component == np.arange(len(mean))[:, None]
    prior = offsets.T @ offsets / max(n - len(mean), 1)
    prior += (BLUR * np.trace(prior) / d + 1e-12) * np.eye(d)
    scatter = np.array([offsets[own].T @ offsets[own] for own in members]) + _prior_rows(d) * prior
    whitener = np.linalg.inv(np.linalg.cholesky(scatter)).transpose(0, 2, 1)
    weight = (np.bincount(classes, in_batch) + 0.5)[classes[first]] / np.bincount(classes)[classes[first]]
    mixture = ClassMixture(mean, whitener, members.sum(axis=1), weight, new[first])
    return mixture, mixture.log_joint(Z, members)


def known_or_new(label: np.ndarray, new: np.ndarray) -> np.ndarray:
    """(n,) one code for each row's ``new`` class or, where that is -1, its label."""
    return np.where(new < 0, label, label.max() + 1 + new)


def _prior_rows(d: int) -> int:
    return 2 * d + 5
