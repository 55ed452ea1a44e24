"""The noise model: a label is wrong by a slip, by a pair or on a hard row. See docs/methods/audit.md.

For each kind there is the chance that the table has it, and the chance that it struck this row if so.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ._signs import Signs

PROOF = (0.8, 0.95)  # between these chances, a kind's errors begin to count and come to count fully as proved


class Priors(NamedTuple):
    """Coefficients of logistic regressions on the signs. The first of each is its intercept."""

    slips: tuple[float, ...]  # log(1 + nats gained by slips), log gap
    pair: tuple[float, ...]  # log(1 + sure confusions), their asymmetry, log gap, disagreement
    pair_row: tuple[float, ...]
    hard: tuple[float, ...]  # log(unexplained / near), disagreement, the label's size
    hard_row: tuple[float, ...]  # doubt


# As `python -m benchmarks priors` fits them.
PRIORS = Priors(
    slips=(-1.77, 0.86, 1.93),
    pair=(-2.41, 1.49, 0.79, 2.09, -14.6),
    pair_row=(0.81,),
    hard=(2.75, 3.01, -19.3, 0.87),
    hard_row=(-0.39, 1.65),
)


class Kind(NamedTuple):
    """Of each of n labels."""

    present: np.ndarray
    struck: np.ndarray  # given that it is present

    @property
    def proba(self) -> np.ndarray:
        return self.present * self.struck

    @property
    def proved(self) -> np.ndarray:
        return np.interp(self.present, PROOF, (0, 1)) * self.proba


def slips(signs: Signs, priors: Priors) -> Kind:
    return Kind(expit(np.array(priors.slips) @ signs.slip), expit(signs.slip_odds))


def pairs(signs: Signs, priors: Priors) -> Kind:
    return Kind(expit(np.array(priors.pair) @ signs.pair), expit(priors.pair_row[0] + signs.pair_odds))


def unexplained(signs: Signs, priors: Priors) -> np.ndarray:
    """(n,) the chance that a row disagrees, and neither through a slip nor through a pair."""
    return signs.disagrees * (1 - slips(signs, priors).proba) * (1 - pairs(signs, priors).proba)


def hard_rows(signs: Signs, priors: Priors, left: float | np.ndarray) -> Kind:
    """``left`` is the table's mean of `unexplained`. Overlap accounts for less of it if few rows are near."""
    (level, excess, disagreement, size), (start, slope) = priors.hard, priors.hard_row
    odds = level + excess * np.log(left / signs.near) + disagreement * signs.disagreement + size * signs.size
    return Kind(expit(odds), expit(start + slope * signs.doubt))


def either(*proba: np.ndarray) -> np.ndarray:
    return 1 - np.prod([1 - one for one in proba], axis=0)
