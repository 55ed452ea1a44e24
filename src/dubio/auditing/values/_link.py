"""The scale on which values are modelled, so that skewed ones have noise of about one size."""

from typing import NamedTuple

import numpy as np
from scipy.special import boxcox1p, inv_boxcox1p

from ...stats._scaling import fit_scaling


class Link(NamedTuple):
    """Box and Cox's power of 1 + |y| / knee, with the sign of y, less the centre and over the spread."""

    power: float  # 1 is linear, and 0 logarithmic
    knee: float
    centre: float = 0.0
    spread: float = 1.0
    low: float = -np.inf  # no z beyond these two is taught or predicted
    high: float = np.inf

    def apply(self, y: np.ndarray) -> np.ndarray:
        return (np.sign(y) * boxcox1p(np.abs(y) / self.knee, self.power) - self.centre) / self.spread

    def invert(self, z: np.ndarray) -> np.ndarray:
        z = z * self.spread + self.centre
        return np.sign(z) * self.knee * inv_boxcox1p(np.abs(z), self.power)

    def interval(self, z: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """(n, 2) from z - reach to z + reach, in the values' own unit."""
        return self.invert(np.column_stack([z - reach, z + reach]))

    def rounded(self, y: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Without the decimals that are lost in noise of that scale on z."""
        shift = 10 ** np.clip(np.ceil(-np.log10(scale / 30 / self.slope(y))), 0, 200)
        return np.round(y * shift) / shift

    def slope(self, y: np.ndarray) -> np.ndarray:
        return (1 + np.abs(y) / self.knee) ** (self.power - 1) / (self.knee * self.spread)

    def clip(self, z: np.ndarray) -> np.ndarray:
        return np.clip(z, self.low, self.high)


def candidate_links(y: np.ndarray) -> list[Link]:
    """The identity, a square root and a logarithm."""
    knee = float(np.quantile(np.abs(y[y != 0]), 0.02)) / 2 if y.any() else 1.0
    links = []
    for power in (1.0, 0.5, 0.0):
        low, high, centre, factor = (
            float(part[0]) for part in fit_scaling(Link(power, knee).apply(y)[:, None])
        )
        factor = factor or 1 / (abs(centre) or 1)
        links.append(Link(power, knee, centre, 1 / factor, (low - centre) * factor, (high - centre) * factor))
    return links
