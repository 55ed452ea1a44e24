"""Coordinate ascent on the mean-field bound of BRAND's evidence, which no pass can lower."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, digamma, gammaln, log_softmax, xlogy

from . import _niw
from ._model import BrandPrior

NEGLIGIBLE = 1e-10  # responsibilities below this count as zero, which makes the scatter sums sparse


class Rows(NamedTuple):
    """A batch, or the part of it that some components hold while the others stay as they are."""

    Z: np.ndarray  # (n, p)
    weight: np.ndarray  # (n,) the share of each row that is in play
    other_owner: np.ndarray = np.zeros(0, int)
    other_size: np.ndarray = np.zeros(0)


class MeanField(NamedTuple):
    owner: np.ndarray  # (k,) each component's known class, or for a novel one the number of those
    log_responsibility: np.ndarray  # (n, k)
    bound: float

    @property
    def responsibility(self) -> np.ndarray:
        return np.exp(self.log_responsibility)


def ascend(
    prior: BrandPrior, rows: Rows, owner: np.ndarray, responsibility: np.ndarray, n_passes: int
) -> MeanField:
    """Alternate between the parameters' posterior and the (n, k) responsibilities."""
    beliefs = _niw.concatenate([prior.known, prior.novel]).take(owner)
    owners = np.append(owner, rows.other_owner)
    for passes_left in range(n_passes, -1, -1):
        mass = np.where(responsibility < NEGLIGIBLE, 0, responsibility) * rows.weight[:, None]
        data = _niw.moments(rows.Z, mass)
        log_weights, allocation = _weights(prior, owners, np.append(data.size, rows.other_size))
        if passes_left:
            log_joint = (
                _niw.expected_log_density(_niw.update(beliefs, data), rows.Z) + log_weights[: len(owner)]
            )
            responsibility = np.exp(log_responsibility := log_softmax(log_joint, axis=1))
    bound = _niw.log_marginal(beliefs, data).sum() + allocation - xlogy(mass, responsibility).sum()
    return MeanField(owner, log_responsibility, float(bound))


def _weights(prior: BrandPrior, owner: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, float]:
    """Each component's expected log weight, and the log probability of an allocation with these sizes."""
    before = prior.dirichlet
    after = before + np.bincount(owner, size, len(before))
    log_weights = digamma(after[owner]) - digamma(after.sum())
    allocation = np.sum(gammaln(after) - gammaln(before)) - gammaln(after.sum()) + gammaln(before.sum())
    sticks = np.flatnonzero(owner == len(before) - 1)
    sticks = sticks[np.argsort(-size[sticks], kind="stable")]  # largest first gives the best bound
    taken, left = 1 + size[sticks], prior.concentration + size[sticks].sum() - np.cumsum(size[sticks])
    log_left = digamma(left) - digamma(taken + left)
    log_weights[sticks] += digamma(taken) - digamma(left) + np.cumsum(log_left)
    return log_weights, allocation + np.sum(betaln(taken, left) + np.log(prior.concentration))
