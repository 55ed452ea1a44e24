"""How a true class becomes a recorded label."""

from typing import NamedTuple

import numpy as np


class Flips(NamedTuple):
    """A class may be mistaken for a particular other one; then the label may be redrawn at random.

    With no pairs this is eq. 2 of the outlier-network paper, and ``random`` is its βc.
    """

    random: float  # chance that the label is redrawn from all k classes, the true one included
    source: np.ndarray  # (m,) the true class of each pair
    target: np.ndarray  # (m,) what it is mistaken for
    rates: np.ndarray  # (m,) how often

    def kept(self, k: int) -> np.ndarray:
        """(k,) the share of each class that no pair takes."""
        return 1.0 - np.bincount(self.source, self.rates, k)

    def columns(self, y: np.ndarray, k: int) -> np.ndarray:
        """(k, n) p(label y | true class). For y = 0..k-1 this is the flip matrix."""
        columns = np.full((k, len(y)), self.random / k)
        columns[y, np.arange(len(y))] += (1 - self.random) * self.kept(k)[y]
        pair, row = np.nonzero(self.target[:, None] == y)
        columns[self.source[pair], row] += (1 - self.random) * self.rates[pair]
        return columns

    def moves(self, y: np.ndarray) -> np.ndarray:
        """(m, n) the derivative of p(label y | the pair's source) by the pair's rate."""
        return (1 - self.random) * (1.0 * (self.target[:, None] == y) - (self.source[:, None] == y))

    def unmix(self, shares: np.ndarray) -> np.ndarray:
        """Undo the pairs in (..., k, n) shares of the recorded labels."""
        if not len(self.rates):
            return shares
        involved, (source, target) = np.unique([self.source, self.target], return_inverse=True)
        mixing = np.diag(self.kept(shares.shape[-2])[involved])
        mixing[target, source] = self.rates
        unmixed = shares.copy()
        unmixed[..., involved, :] = np.linalg.inv(mixing) @ shares[..., involved, :]
        return unmixed

    def select(self, pairs: np.ndarray) -> "Flips":
        return Flips(self.random, self.source[pairs], self.target[pairs], self.rates[pairs])


def uniform_flips(random: float) -> Flips:
    return Flips(random, np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))


NO_FLIPS = uniform_flips(0.0)
