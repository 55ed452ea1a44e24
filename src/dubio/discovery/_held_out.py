"""Responsibilities under components that have not seen the row.

In many dimensions a component fits its own rows far better than their like, so it keeps whatever it
starts with. Leaving each row out removes that, and puts training rows and batch rows on one footing,
which is what counting them as evidence needs. A row's replicates leave with it, or they would hold
its place.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ..stats._mixture import (
    Mixture,
    Prior,
    Rows,
    Statistics,
    component_posterior,
    guess,
    normalised,
    posterior,
    squared_distances,
)
from ..stats._niw import moments

NEGLIGIBLE = 1e-4  # there is no bound to protect here, so the sums can be sparser than the engine's


class Assignment(NamedTuple):
    owner: np.ndarray  # (k,)
    responsibility: np.ndarray  # (n, k) given the row's label, if it has one
    precision: np.ndarray  # (n, k) the row's Student t weight in the component
    log_blind: np.ndarray  # (n, k) log responsibility, were the row one of the batch

    def take(self, components: np.ndarray) -> "Assignment":
        return Assignment(
            self.owner[components],
            self.responsibility[:, components],
            self.precision[:, components],
            normalised(self.log_blind[:, components]),
        )


def assignment(owner: np.ndarray, responsibility: np.ndarray) -> Assignment:
    """A rough start for `reassign`."""
    return Assignment(owner, responsibility, np.ones_like(responsibility), np.zeros_like(responsibility))


def statistics_of(rows: Rows, assigned: Assignment) -> Statistics:
    """Statistics for a posterior. They carry no entropy, so they give no bound."""
    mass = assigned.responsibility * rows.weight[:, None]
    counts = guess(rows._replace(X=rows.X[:, :0]), assigned.owner, assigned.responsibility).counts
    return Statistics(counts, moments(rows.X, mass * assigned.precision), 0.0)


def reassign(
    prior: Prior, rows: Rows, fold: np.ndarray | None, assigned: Assignment, n_passes: int
) -> Assignment:
    """Rows of one ``fold`` are left out together; without folds, each row by itself."""
    own = rows.label[:, None] == assigned.owner
    log_leak = np.where(rows.label >= 0, np.log(prior.leak), 0)[:, None]
    for _ in range(n_passes):
        statistics = statistics_of(rows, assigned)
        mixture = posterior(prior, statistics)
        if fold is None:
            mass = assigned.responsibility * rows.weight[:, None]
            pull = mass * assigned.precision
            log_density, precision = _predictive(prior, statistics, mixture, rows.X, mass, pull)
        else:
            log_density, precision = _leave_folds_out(prior, rows, fold, assigned)
        log_joint, log_share = log_density + mixture.log_within, mixture.log_share
        responsibility = np.exp(normalised(log_joint + np.where(own, 0, log_share + log_leak)))
        responsibility[responsibility < NEGLIGIBLE] = 0
        assigned = Assignment(assigned.owner, responsibility, precision, log_joint + log_share)
    return assigned._replace(log_blind=normalised(assigned.log_blind))


def _leave_folds_out(
    prior: Prior, rows: Rows, fold: np.ndarray, assigned: Assignment
) -> tuple[np.ndarray, np.ndarray]:
    log_density, precision = np.empty((2, *assigned.responsibility.shape))
    for held in fold == np.unique(fold)[:, None]:
        others = statistics_of(rows._replace(weight=rows.weight * ~held), assigned)
        mixture = posterior(prior, others)
        log_density[held], precision[held] = _predictive(prior, others, mixture, rows.X[held], 0.0, 0.0)
    return log_density, precision


def _predictive(
    prior: Prior,
    statistics: Statistics,
    mixture: Mixture,
    X: np.ndarray,
    mass: np.ndarray | float,
    pull: np.ndarray | float,
) -> tuple[np.ndarray, np.ndarray]:
    """(n, k) each row's log density and Student t weight, once its own part in the statistics is removed.

    ``mixture`` is the statistics' posterior. ``mass`` is the row's part in a component's count, and
    ``pull`` its part in the mean and scatter.
    """
    niw = component_posterior(prior, statistics)
    p = X.shape[1]

    # Sherman-Morrison: without the row, the mean recedes and the scale loses one outer product.
    distances = squared_distances(mixture.mean, mixture.whitener, X) / niw.dof
    mean_precision = niw.mean_precision - pull
    recession = niw.mean_precision / mean_precision
    volume = np.maximum(1 - pull * recession * distances, 1e-9)
    inflation = (1 + 1 / mean_precision) / (niw.dof - mass - p + 1)
    distances *= recession**2 / (volume * inflation)

    tail = 1 / (1 / prior.tail + 1 / (niw.dof - p + 1))  # the component's, thickened by its uncertainty
    constant = gammaln((tail + p) / 2) - gammaln(tail / 2) - p / 2 * np.log(np.pi * tail)
    log_volume = np.linalg.slogdet(niw.scale)[1] + np.log(volume) + p * np.log(inflation)
    log_density = constant - log_volume / 2 - (tail + p) / 2 * np.log1p(distances / tail)
    precision = (1 + p / prior.tail) / (1 + distances / prior.tail)
    return log_density, precision
