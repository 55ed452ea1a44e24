"""The scale on which values are modelled, so that skewed ones have noise of about one size."""

from typing import NamedTuple

import numpy as np

from .._metric import fit_scaling


class Link(NamedTuple):
    """z = (asinh(y / knee) - centre) / spread: linear in y below the knee, and logarithmic above it."""

    knee: float  # infinite where z is linear in y
    centre: float = 0.0
    spread: float = 1.0
    low: float = -np.inf  # no z beyond these two is taught or predicted
    high: float = np.inf

    def apply(self, y: np.ndarray) -> np.ndarray:
        return ((y if np.isinf(self.knee) else np.arcsinh(y / self.knee)) - self.centre) / self.spread

    def invert(self, z: np.ndarray) -> np.ndarray:
        z = z * self.spread + self.centre
        with np.errstate(over="ignore"):
            return z if np.isinf(self.knee) else self.knee * np.sinh(z)

    def interval(self, z: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """(n, 2) from z - reach to z + reach, in the values' own unit."""
        return self.invert(np.column_stack([z - reach, z + reach]))

    def rounded(self, y: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Without the decimals that are lost in noise of that scale on z."""
        shift = 10 ** np.clip(np.ceil(-np.log10(scale / 30 / self.slope(y))), 0, 200)
        return np.round(y * shift) / shift

    def slope(self, y: np.ndarray) -> np.ndarray:
        return 1 / (self.spread * (np.ones_like(y) if np.isinf(self.knee) else np.hypot(y, self.knee)))

    def clip(self, z: np.ndarray) -> np.ndarray:
        return np.clip(z, self.low, self.high)


def candidate_links(y: np.ndarray) -> list[Link]:
    """The identity, one like a square root, and one like a logarithm."""
    sizes = np.abs(y[y != 0])
    knees = [np.inf, *(np.quantile(sizes, [0.5, 0.02]) / [1, 2] if len(sizes) else [])]
    links = []
    for knee in knees:
        low, high, centre, factor = (float(part[0]) for part in fit_scaling(Link(knee).apply(y)[:, None]))
        factor = factor or 1 / (abs(centre) or 1)
        links.append(Link(knee, centre, 1 / factor, (low - centre) * factor, (high - centre) * factor))
    return links
