"""Mean-field inference for known classes plus a Dirichlet process of novelty.

Every class is a stick-breaking mixture of components, and novelty is one more class, the last,
which has no labelled rows. BRAND is the case of one Gaussian per known class.

A pass over unlabelled rows (`summarise`) gives statistics. They fix both the posterior (`posterior`)
and the bound on the log evidence (`bound`), which no pass can lower.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, digamma, gammaln, xlogy

from ._niw import NIW, Moments, moments, update

NEGLIGIBLE = 1e-10  # responsibilities below this count as zero, which makes the scatter sums sparse
BLOCK_CELLS = 2**17  # whitened values held at once while measuring distances: 1 MB, within cache


class Prior(NamedTuple):
    """Each array has one entry per known class, and then one for novelty."""

    niw: NIW  # of each of the class's components
    shares: np.ndarray  # Dirichlet parameters of the classes' shares of the unlabelled rows
    concentration: np.ndarray  # of the class's stick-breaking; 0 holds it to one component

    @property
    def novel(self) -> int:
        """The class number of novelty."""
        return len(self.shares) - 1


class Rows(NamedTuple):
    X: np.ndarray  # (n, p)
    weight: np.ndarray  # (n,) how many observations the row counts as


class Counts(NamedTuple):
    owner: np.ndarray  # (k,) the class of each component
    labelled: np.ndarray  # (k,) expected rows that carry the owner's label
    unlabelled: np.ndarray  # (k,) expected other rows

    def take(self, components: np.ndarray) -> "Counts":
        return Counts(*(field[components] for field in self))


class Statistics(NamedTuple):
    counts: Counts
    moments: Moments
    entropy: float  # the terms of the bound that belong to single rows


class Mixture(NamedTuple):
    """What the posterior says that a row's responsibilities depend on."""

    owner: np.ndarray  # (k,)
    mean: np.ndarray  # (k, p)
    whitener: np.ndarray  # (k, p, p)  W such that WᵀW is the expected precision
    doubt: np.ndarray  # (k,) what the uncertain mean adds to a squared distance
    log_peak: np.ndarray  # (k,) expected log Gaussian density at distance zero
    log_within: np.ndarray  # (k,) expected log share of the owner's rows
    log_share: np.ndarray  # (k,) expected log share of the owner among unlabelled rows


class MixtureFit(NamedTuple):
    """The state after a pass over rows that are in memory."""

    statistics: Statistics
    log_responsibility: np.ndarray  # (n, k)
    bound: float

    @property
    def owner(self) -> np.ndarray:
        return self.statistics.counts.owner

    @property
    def responsibility(self) -> np.ndarray:
        return np.exp(self.log_responsibility)


def component_posterior(prior: Prior, statistics: Statistics) -> NIW:
    return update(prior.niw.take(statistics.counts.owner), statistics.moments)


def posterior(prior: Prior, statistics: Statistics, others: Counts | None = None) -> Mixture:
    """The best posterior for these statistics. ``others`` are components left out of them."""
    niw = component_posterior(prior, statistics)
    k, p = niw.mean.shape
    root = np.linalg.cholesky(niw.scale)
    whitener = np.linalg.inv(root) * np.sqrt(niw.dof)[:, None, None]
    doubt = p / niw.mean_precision
    log_peak = (digamma((niw.dof[:, None] - np.arange(p)) / 2).sum(axis=1) - p * np.log(np.pi)) / 2
    log_peak -= np.log(np.einsum("kii->ki", root)).sum(axis=1)

    counts = _joined(statistics.counts, others)
    order, taken, left = _sticks(prior, counts)
    breaks = prior.concentration[counts.owner[order]] > 0
    total = digamma(taken + left)
    log_left = np.where(breaks, digamma(left) - total, 0)
    log_before = np.cumsum(log_left) - log_left
    log_before -= log_before[np.searchsorted(counts.owner[order], counts.owner[order])]
    log_within = np.empty(len(order))
    log_within[order] = np.where(breaks, digamma(taken) - total, 0) + log_before
    shares = _shares(prior, counts)
    log_share = digamma(shares[counts.owner[:k]]) - digamma(shares.sum())
    return Mixture(counts.owner[:k], niw.mean, whitener, doubt, log_peak, log_within[:k], log_share)


def bound(prior: Prior, statistics: Statistics, others: Counts | None = None) -> float:
    """The lower bound on the log evidence, at the best posterior for these statistics."""
    counts = _joined(statistics.counts, others)
    order, taken, left = _sticks(prior, counts)
    concentration = prior.concentration[counts.owner[order]]
    breaks = concentration > 0
    sticks = np.sum(betaln(taken[breaks], left[breaks]) + np.log(concentration[breaks]))
    shares = _log_beta(_shares(prior, counts)) - _log_beta(prior.shares)
    return float(log_evidence(prior, statistics).sum() + sticks + shares + statistics.entropy)


def log_evidence(prior: Prior, statistics: Statistics) -> np.ndarray:
    """(k,) each component's term of the bound: its rows' density, its parameters integrated out."""
    before, after = prior.niw.take(statistics.counts.owner), component_posterior(prior, statistics)
    p = before.mean.shape[1]

    def log_normaliser(niw: NIW) -> np.ndarray:  # without the factors that cancel, as this runs often
        gammas = gammaln((niw.dof[:, None] - np.arange(p)) / 2).sum(axis=1)
        return gammas - (niw.dof * np.linalg.slogdet(niw.scale)[1] + p * np.log(niw.mean_precision)) / 2

    return log_normaliser(after) - log_normaliser(before) - (after.dof - before.dof) * p / 2 * np.log(np.pi)


def _joined(counts: Counts, others: Counts | None) -> Counts:
    return counts if others is None else Counts(*map(np.concatenate, zip(counts, others, strict=True)))


def _sticks(prior: Prior, counts: Counts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order of the breaks and their two Beta parameters. Largest first gives the best bound."""
    size = counts.labelled + counts.unlabelled
    order = np.lexsort((-size, counts.owner))
    owner, so_far = counts.owner[order], np.cumsum(size[order])
    later = so_far[np.searchsorted(owner, owner, side="right") - 1] - so_far
    return order, 1 + size[order], prior.concentration[owner] + later


def _shares(prior: Prior, counts: Counts) -> np.ndarray:
    return prior.shares + np.bincount(counts.owner, counts.unlabelled, len(prior.shares))


def _log_beta(parameters: np.ndarray) -> float:
    return gammaln(parameters).sum() - gammaln(parameters.sum())


def squared_distances(mean: np.ndarray, whitener: np.ndarray, X: np.ndarray) -> np.ndarray:
    """(n, k) squared Mahalanobis distance of each row from each component."""
    k, p = mean.shape
    stacked, offset = whitener.reshape(k * p, p).T, np.einsum("kij,kj->ki", whitener, mean).ravel()
    distances = np.empty((len(X), k))
    step = max(32, BLOCK_CELLS // max(k * p, 1))
    for first in range(0, len(X), step):
        whitened = X[first : first + step] @ stacked
        whitened -= offset
        whitened = whitened.reshape(len(whitened), k, p)
        np.einsum("nki,nki->nk", whitened, whitened, out=distances[first : first + step])
    return distances


def log_joint(mixture: Mixture, distances: np.ndarray, tail: float = np.inf) -> np.ndarray:
    """(n, k) expected log of each component's share times its density at these `squared_distances`.

    With a finite ``tail`` the components are Student t with so many degrees of freedom, up to a constant.
    """
    distances, p = distances + mixture.doubt, mixture.mean.shape[1]
    fall = distances / 2 if np.isinf(tail) else (tail + p) / 2 * np.log1p(distances / tail)
    return mixture.log_peak + mixture.log_within + mixture.log_share - fall


def normalised(log_weights: np.ndarray) -> np.ndarray:
    """Log-softmax of each row."""
    shifted = log_weights - log_weights.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def summarise(mixture: Mixture, rows: Rows) -> tuple[Statistics, np.ndarray]:
    """One pass: the statistics of the rows, and their (n, k) log responsibilities."""
    distances = squared_distances(mixture.mean, mixture.whitener, rows.X)
    log_responsibility = normalised(log_joint(mixture, distances))
    return statistics_of(rows, mixture.owner, np.exp(log_responsibility)), log_responsibility


def statistics_of(rows: Rows, owner: np.ndarray, responsibility: np.ndarray) -> Statistics:
    """Of unlabelled rows, given any (n, k) responsibilities."""
    mass = np.where(responsibility < NEGLIGIBLE, 0, responsibility) * rows.weight[:, None]
    counts = Counts(owner, np.zeros(len(owner)), mass.sum(axis=0))
    return Statistics(counts, moments(rows.X, mass), -float(xlogy(mass, responsibility).sum()))


def ascend(
    prior: Prior, rows: Rows, statistics: Statistics, n_passes: int, others: Counts | None = None
) -> MixtureFit:
    """Alternate between the posterior and the statistics, ``n_passes`` times and at least once."""
    for _ in range(max(n_passes, 1)):
        statistics, log_responsibility = summarise(posterior(prior, statistics, others), rows)
    return MixtureFit(statistics, log_responsibility, bound(prior, statistics, others))
