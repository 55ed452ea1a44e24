"""The noise model: a label is wrong by a slip, by a pair or on a hard row. See docs/methods/audit.md.

For each kind there is the chance that the table has it, and the chance that it struck this row if so.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ._signs import Signs

# Between these chances of being present, a kind comes to count as proved. There are many pairs to try.
SLIP_PROOF, PAIR_PROOF = (0.72, 0.82), (0.965, 0.985)


class Priors(NamedTuple):
    """Coefficients of logistic regressions on the signs. The first of each is its intercept."""

    slips: tuple[float, ...]
    pair: tuple[float, ...]
    pair_row: tuple[float, ...]
    hard: tuple[float, ...]
    hard_row: tuple[float, ...]


# As `python -m benchmarks priors` fits them.
PRIORS = Priors(
    slips=(-1.41, 0.98, -0.86),
    pair=(-5.34, 1.45, 1.08, 4.12, -9.39, 0.35),
    pair_row=(0.51,),
    hard=(2.51, 1.73, -13.88),
    hard_row=(-0.68, 1.34, 1.59),
)


class Kind(NamedTuple):
    """Of each of n labels."""

    present: np.ndarray
    struck: np.ndarray  # given that it is present

    @property
    def proba(self) -> np.ndarray:
        return self.present * self.struck

    def proved(self, between: tuple[float, float]) -> np.ndarray:
        return np.interp(self.present, between, (0, 1)) * self.struck


def slips(signs: Signs, priors: Priors) -> Kind:
    return Kind(_logistic(priors.slips, signs.slip_gain, np.log(signs.near)), expit(signs.slip_odds))


def pairs(signs: Signs, priors: Priors) -> Kind:
    present = _logistic(
        priors.pair, signs.sure, signs.asymmetry, signs.gap, signs.disagreement, signs.pair_gain
    )
    return Kind(present, expit(priors.pair_row[0] + signs.pair_odds))


def hard_rows(signs: Signs, priors: Priors, left: float | np.ndarray) -> Kind:
    """``left`` is the table's mean of `unexplained`. Overlap accounts for less of it if few rows are near."""
    present = _logistic(priors.hard, np.log(left / signs.near), signs.disagreement)
    return Kind(present, _logistic(priors.hard_row, signs.doubt, signs.size))


def unexplained(signs: Signs, priors: Priors) -> np.ndarray:
    """(n,) the chance that a row disagrees, and neither through a slip nor through a pair."""
    return signs.disagrees * (1 - by_any(slips(signs, priors), pairs(signs, priors)))


def by_any(*kinds: Kind) -> np.ndarray:
    """The kinds are rival accounts of one disagreement, so their chances do not add up."""
    return np.max([kind.proba for kind in kinds], axis=0)


def _logistic(coefficients: tuple[float, ...], *signs: np.ndarray) -> np.ndarray:
    return expit(coefficients[0] + sum(one * sign for one, sign in zip(coefficients[1:], signs, strict=True)))
