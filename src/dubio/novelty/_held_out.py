"""Responsibilities under components that have not seen the row.

In many dimensions a component fits its own rows far better than their like, so it keeps whatever it
starts with. Leaving each row out removes that, and puts training rows and batch rows on one footing,
which is what counting them as evidence needs.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ._niw import moments
from ._variational import (
    Prior,
    Rows,
    Statistics,
    component_posterior,
    guess,
    normalised,
    posterior,
    squared_distances,
)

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


def reassign(prior: Prior, rows: Rows, assigned: Assignment, n_passes: int) -> Assignment:
    own = rows.label[:, None] == assigned.owner
    log_leak = np.where(rows.label >= 0, np.log(prior.leak), 0)[:, None]
    for _ in range(n_passes):
        log_joint, log_share, precision = _leave_one_out(prior, rows, assigned)
        responsibility = np.exp(normalised(log_joint + np.where(own, 0, log_share + log_leak)))
        responsibility[responsibility < NEGLIGIBLE] = 0
        assigned = Assignment(assigned.owner, responsibility, precision, log_joint + log_share)
    return assigned._replace(log_blind=normalised(assigned.log_blind))


def _leave_one_out(prior: Prior, rows: Rows, assigned: Assignment) -> tuple[np.ndarray, ...]:
    """Each row's log predictive density with its share of the class, the class's share, its weight."""
    statistics = statistics_of(rows, assigned)
    niw, mixture = component_posterior(prior, statistics), posterior(prior, statistics)
    p = rows.X.shape[1]
    mass = assigned.responsibility * rows.weight[:, None]
    pull = mass * assigned.precision

    # Sherman-Morrison: without the row, the mean recedes and the scale loses one outer product.
    distances = squared_distances(mixture.mean, mixture.whitener, rows.X) / niw.dof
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
    return log_density + mixture.log_within, mixture.log_share, precision
