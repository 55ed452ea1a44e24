"""BRAND's mixture of known classes and a Dirichlet process, in which each class has several components."""

from typing import NamedTuple

import numpy as np

from ..stats._groups import class_means
from ..stats._mixture import Counts, Mixture, Prior, Statistics, log_joint, posterior, squared_distances
from ..stats._niw import NIW, moments
from ._grouping import clusters

MOST_AXES = 64  # a full covariance for each component costs the square of this
ROWS_PER_COMPONENT, MOST_COMPONENTS = 60, 6  # of one class
TAIL = 10.0  # degrees of freedom: real classes have heavier tails than a Gaussian
BLUR = 0.01  # of the mean variance, which stops a collapse onto tied values
MEAN_PRECISION = 0.01
N_FOLDS = 5


class Judged(NamedTuple):
    """What the mixture says of some rows."""

    log_odds: np.ndarray  # (n,) of novelty, tempered
    new: np.ndarray  # (n,) the likeliest new class, from 0
    known: np.ndarray  # (n,) the likeliest known class
    distance: np.ndarray  # (n,) Mahalanobis, from the likeliest new component
    typicality: np.ndarray  # (n,) log density under it


class ClassMixture(NamedTuple):
    mixture: Mixture
    classes: np.ndarray  # (k,) of the components, with the new classes after the known
    n_known: int

    def judge(self, Z: np.ndarray) -> Judged:
        mixture, new = self.mixture, self.classes >= self.n_known
        distances = squared_distances(mixture.mean, mixture.whitener, Z[:, :MOST_AXES])
        joint = log_joint(mixture, distances, TAIL)
        of_new, of_known = joint[:, new], joint[:, ~new]
        best = np.arange(len(Z)), of_new.argmax(axis=1)
        log_odds = _log_sum_exp(of_new) - _log_sum_exp(of_known)
        return Judged(
            2 * np.arcsinh(log_odds / 2),  # large odds rest on the tails, where the model is least right
            self.classes[new][best[1]] - self.n_known,
            self.classes[~new][of_known.argmax(axis=1)],
            np.sqrt(distances[:, new][best]),
            of_new[best],
        )


def components(Z: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(n,) codes that divide each class into compact parts."""
    component = np.full(len(Z), -1)
    for own in classes == np.unique(classes)[:, None]:
        k = min(own.sum() // ROWS_PER_COMPONENT + 1, MOST_COMPONENTS)
        component[own] = component.max() + 1 + clusters(Z[own], k)
    return component


def fit_mixture(
    Z: np.ndarray, label: np.ndarray, classes: np.ndarray, component: np.ndarray, weight: np.ndarray
) -> ClassMixture:
    """The posterior, given each row's class and component. The components share a prior covariance."""
    Z, n_known = Z[:, :MOST_AXES], int(label.max()) + 1
    (n, d), first = Z.shape, np.unique(component, return_index=True)[1]
    offsets = Z - class_means(Z, component)[component]
    pooled = offsets.T @ offsets / max(n - len(first), 1)
    pooled += BLUR * np.trace(pooled) / d * np.eye(d)
    k, dof = n_known + 1, 2.0 * d + 5
    niw = NIW(np.zeros((k, d)), np.full(k, MEAN_PRECISION), np.full(k, dof), np.tile(dof * pooled, (k, 1, 1)))
    prior = Prior(niw, shares=np.full(k, 0.5), concentration=np.ones(k))
    member = (component[:, None] == np.arange(len(first))) * weight[:, None]
    counts = Counts(np.minimum(classes[first], n_known), (label >= 0) @ member, (label < 0) @ member)
    statistics = Statistics(counts, moments(Z, member), 0.0)
    return ClassMixture(posterior(prior, statistics), classes[first], n_known)


def held_out(Z: np.ndarray, label: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> Judged:
    """Each row under a mixture that did not see it. A component fits its own rows far too well."""
    component, fold = components(Z, classes), np.empty(len(Z), int)
    fold[np.argsort(component + rng.random(len(Z)))] = np.arange(len(Z)) % N_FOLDS
    parts = [
        fit_mixture(Z, label, classes, component, 1.0 * (fold != held)).judge(Z[fold == held])
        for held in range(N_FOLDS)
    ]
    order = np.argsort(np.argsort(fold, kind="stable"))
    return Judged(*(np.concatenate(field)[order] for field in zip(*parts, strict=True)))


def _log_sum_exp(values: np.ndarray) -> np.ndarray:
    """Of each row, several times as fast as SciPy's."""
    top = values.max(axis=1)
    return top + np.log(np.exp(values - top[:, None]).sum(axis=1))
