"""Training rows and a sample of the batch, side by side and treated alike."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..features._missing import fill_gaps, fit_imputer
from ..stats._groups import class_means, first_copies, renumber
from ..stats._sample import Sample, at_most
from ._conformity import Conformity, nearest_mean, whitened
from ._graph import affinities, spread_labels, transitions
from ._known import Known, one_per_specimen
from ._space import Space, fit_space

PER_TRAINING_ROW, FEWEST_ROWS = 4, 400  # of the batch; beyond that they add next to no evidence
JITTER = 0.01  # standard deviations, so that chance and not the order of the rows breaks ties


class Pool(NamedTuple):
    """The training rows come first."""

    X: np.ndarray  # (n, p) encoded, with columns of zeros for those that no row has
    n_numeric: int
    space: Space
    Z: np.ndarray  # (n, d)
    label: np.ndarray  # (n,) -1 for the batch
    stratum: np.ndarray  # (n,) the label or, were nothing new, a batch row's likeliest class
    group: np.ndarray  # (n,)
    P: sparse.csr_array  # (n, n) of a random walk among neighbours
    position: np.ndarray  # of the batch's rows

    @property
    def in_batch(self) -> np.ndarray:
        return self.label < 0

    def without_labels(self, rows: np.ndarray, rng: np.random.Generator) -> sparse.csr_array:
        """The walk that there would be, were these training rows the batch's."""
        return _embedded(self.X, np.where(rows, -1, self.label), self.n_numeric, self.group, rng)[2]


def class_radius(Z: np.ndarray, label: np.ndarray) -> float:
    """The root mean square distance of the training rows from their classes' means."""
    Z, label = Z[label >= 0], label[label >= 0]
    return float(np.linalg.norm(Z - class_means(Z, label)[label]) / np.sqrt(len(Z)))


def distinct(known: Known, conformity: Conformity, sample: Sample, rng: np.random.Generator) -> Sample:
    """The rows that count as separate observations, and no more than the training rows can weigh."""
    sample = sample if known.discrete else sample.take(first_copies(sample.X))
    rows = whitened(conformity, sample.X, sample.missing)
    sample, rows = sample.take(~rows.sparse), rows.take(~rows.sparse)
    sample = sample.take(one_per_specimen(sample.groups, nearest_mean(conformity, rows), rng))
    return at_most(max(PER_TRAINING_ROW * len(known.X), FEWEST_ROWS), sample)


def pool_with(known: Known, conformity: Conformity, sample: Sample, rng: np.random.Generator) -> Pool:
    X, label = np.vstack([known.X, sample.X]), np.append(known.label, np.full(len(sample.X), -1))
    missing = np.vstack([known.missing, sample.missing])
    if missing.any():
        guess = np.append(known.label, nearest_mean(conformity, whitened(conformity, sample.X, None)))
        missing = shared_gaps(missing, label < 0, guess, rng)
        gappy = np.where(missing.all(axis=0), 0, np.where(missing, np.nan, X))
        X = fill_gaps(fit_imputer(gappy), gappy)
    group = np.append(known.group, len(known.X) + renumber(sample.groups))
    return pool_of(X, label, X.shape[1] - sum(conformity.levels), group, sample.position, rng)


def pool_of(
    X: np.ndarray,
    label: np.ndarray,
    n_numeric: int,
    group: np.ndarray,
    position: np.ndarray,
    rng: np.random.Generator,
) -> Pool:
    space, Z, P = _embedded(X, label, n_numeric, group, rng)
    return Pool(X, n_numeric, space, Z, label, spread_labels(P, label), group, P, position)


def _embedded(
    X: np.ndarray, label: np.ndarray, n_numeric: int, group: np.ndarray, rng: np.random.Generator
) -> tuple[Space, np.ndarray, sparse.csr_array]:
    space = fit_space(X, label, n_numeric)
    Z = space.apply(X)
    Z += JITTER * rng.normal(size=Z.shape)
    return space, Z, transitions(affinities(Z, group))


def shared_gaps(
    missing: np.ndarray, in_batch: np.ndarray, label: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each row's gaps, and those of a random row of its class on the other side.

    Filled-in cells lie on a sheet of their own. With the same gaps, training and batch are as often on it.
    """
    shared = missing.copy()
    for known in np.unique(label[in_batch]):
        training, batch = (np.flatnonzero((label == known) & side) for side in (~in_batch, in_batch))
        shared[training] |= missing[rng.choice(batch, len(training))]
        shared[batch] |= missing[rng.choice(training, len(batch))]
    return shared
