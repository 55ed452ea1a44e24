"""The noise model: a label is wrong by a slip, by a pair or on a hard row. See docs/methods/audit.md.

For each kind there is the chance that the table has it, and the chance that it struck this row if so.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ._signs import Signs

# A proof begins to count at the first of each pair of values, and counts fully at the second.
NATS = (3.0, 5.0)  # that a kind gains
SURE_PAIR = (0.965, 0.985)  # a pair's chance of being present, since there are many to try
APART, FEW_NEAR = (2.2, 3.0), (0.1, 0.06)  # classes that cannot overlap: their gap, and the rows between
RECOGNISED = (0.1, 0.3)  # a label's recall, below which the scores may just be blind to its class


class Priors(NamedTuple):
    """Coefficients of logistic regressions on the signs. The first of each is its intercept."""

    slips: tuple[float, ...]
    pair: tuple[float, ...]
    pair_row: tuple[float, ...]
    hard: tuple[float, ...]
    hard_row: tuple[float, ...]


# As `python -m benchmarks priors` fits them.
PRIORS = Priors(
    slips=(-0.31, 0.28, -0.63),
    pair=(-4.11, 1.39, 0.89, 3.46, -10.56, 0.39),
    pair_row=(0.46,),
    hard=(2.09, 1.57, -11.67, -0.38),
    hard_row=(-0.46, 1.38, 1.16),
)


class Kind(NamedTuple):
    """Of each of n labels."""

    present: np.ndarray
    struck: np.ndarray  # given that it is present

    @property
    def proba(self) -> np.ndarray:
        return self.present * self.struck


def slips(signs: Signs, priors: Priors) -> Kind:
    present = _logistic(priors.slips, np.log1p(signs.slip_gain), np.log(signs.near))
    return Kind(present, expit(signs.slip_odds))


def pairs(signs: Signs, priors: Priors) -> Kind:
    of_pair = np.log1p(signs.sure), signs.asymmetry, np.log(signs.gap + 0.3)
    present = _logistic(priors.pair, *of_pair, signs.disagreement, np.log1p(signs.pair_gain))
    return Kind(present, expit(priors.pair_row[0] + signs.pair_odds))


def hard_rows(signs: Signs, priors: Priors, left: float | np.ndarray) -> Kind:
    """``left`` is the table's mean of `unexplained`. Overlap accounts for less of it if few rows are near."""
    present = _logistic(priors.hard, np.log(left / signs.near), signs.disagreement, np.log1p(signs.slip_gain))
    return Kind(present, _logistic(priors.hard_row, signs.doubt, signs.size))


def unexplained(signs: Signs, priors: Priors) -> np.ndarray:
    """(n,) the chance that a row disagrees, and neither through a slip nor through a pair."""
    slip, pair = slips(signs, priors), pairs(signs, priors)
    return signs.disagrees * (1 - np.maximum(by_any(slip, pair), proved(signs, slip, pair)))


def by_any(*kinds: Kind) -> np.ndarray:
    """The kinds are rival accounts of one disagreement, so their chances do not add up."""
    return np.max([kind.proba for kind in kinds], axis=0)


def wrong_label(signs: Signs, slip: Kind, pair: Kind, hard: Kind) -> np.ndarray:
    """(n,) p(the label is wrong). Only proof can flag a class that the scores do not recognise."""
    chance = by_any(slip, pair, hard)
    return np.maximum(proved(signs, slip, pair), chance * (1 + _ramp(signs.recall, RECOGNISED)) / 2)


def proved(signs: Signs, slip: Kind, pair: Kind) -> np.ndarray:
    """(n,) the chance of an error of a kind that the table itself shows. Hard rows can never be shown."""
    distinct = _ramp(signs.gap, APART) * _ramp(signs.near, FEW_NEAR)
    by_slips = np.maximum(distinct, _ramp(signs.slip_gain, NATS))
    by_pair = np.maximum(distinct, _ramp(signs.pair_gain, NATS) * _ramp(pair.present, SURE_PAIR))
    return np.maximum(by_slips * slip.struck, by_pair * pair.struck)


def _ramp(values: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)


def _logistic(coefficients: tuple[float, ...], *signs: np.ndarray) -> np.ndarray:
    return expit(coefficients[0] + sum(one * sign for one, sign in zip(coefficients[1:], signs, strict=True)))
