"""The evidence that some components are a class of their own: the training rows that are not there."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, logsumexp

from ..stats._mixture import Rows, normalised
from ._held_out import Assignment

# Training rows reach into a new class's region where it overlaps a known one. Their odds against
# batch rows there, over the same odds in the known class, are one of these with equal chance.
OVERLAPS = np.array([0.003, 0.01, 0.03, 0.1, 0.25])
CORES = (1, 10, 100)
REMOTE = float(np.log(1000))  # nats for lying where not one ordinary row in a thousand does
FEW_TRAINING_ROWS = 1.5


class Evidence(NamedTuple):
    nats: float
    size: float  # batch rows, replicates counting as one
    nearest: int  # the known class that would otherwise hold most of them
    remote: bool  # whether distance alone sets the rows apart


def log_bayes_factor(inside: tuple[float, float], beside: tuple[float, float]) -> float:
    """For a region as a new class against as part of the known class beside it.

    Each pair counts training rows and batch rows. Were the region part of that class, both would
    have one ratio, which is left free because a batch may hold the classes in any proportions.
    """
    (training, batch), (training_beside, batch_beside) = inside, np.add(beside, 0.5)
    odds = OVERLAPS * training_beside / batch_beside
    apart = logsumexp(training * np.log(odds) - (training + batch) * np.log1p(odds), b=1 / len(odds))
    together = betaln(training_beside + training, batch_beside + batch) - betaln(
        training_beside, batch_beside
    )
    return float(apart - together)


def weigh(
    rows: Rows, assigned: Assignment, components: np.ndarray, novel: int, remote: np.ndarray
) -> Evidence:
    """The evidence for these components together. ``remote`` marks the rows far from all training."""
    in_batch = rows.label < 0
    blind = np.exp(assigned.log_blind) * rows.weight[:, None]
    inside = blind[:, components].sum(axis=1)
    known = np.flatnonzero(assigned.owner != novel)
    members = np.flatnonzero(in_batch & (inside > 0.01 * rows.weight))
    next_best = np.exp(normalised(assigned.log_blind[np.ix_(members, known)]))
    inherited = np.bincount(assigned.owner[known], inside[members] @ next_best, novel + 1)
    beside = blind @ (inherited / max(inherited.max(), 1e-9))[assigned.owner]

    training, batch = inside[~in_batch].sum(), inside[in_batch].sum()
    sure = inside / rows.weight
    cores = [inside / (sure + (1 - sure) * odds) for odds in CORES]
    outside = (beside[~in_batch].sum(), beside[in_batch].sum())
    factors = [log_bayes_factor((core[~in_batch].sum(), core[in_batch].sum()), outside) for core in cores]
    nats = float(logsumexp(factors, b=1 / len(CORES)))
    is_remote = bool(inside @ remote > batch / 2 and training < FEW_TRAINING_ROWS)
    return Evidence(nats + REMOTE * is_remote, batch, int(inherited.argmax()), is_remote)
