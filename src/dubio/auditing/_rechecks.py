"""Which specimens to re-check next, and what re-checks say of the share of wrong labels."""

from typing import NamedTuple

import numpy as np

from ..stats._groups import rank_within

ROUND = 30  # specimens
FLOOR, ROOT = 0.02, 0.5  # of a specimen's chance to be chosen


class Specimens(NamedTuple):
    """An entry for each that has a recorded label."""

    first: np.ndarray  # its first row
    proba: np.ndarray  # that its label is wrong
    weight: np.ndarray  # how many rows it stands for
    groups: np.ndarray | None
    wrong: np.ndarray  # 1 or 0 if it was re-checked, otherwise -1


class Outlook(NamedTuple):
    n_checked: int  # specimens
    n_wrong: int
    n_used: int  # of the checks, those that spoke for other specimens too
    n_next: int  # specimens in the next round
    errors_next: float  # how many of those should prove wrong
    width_next: float  # of the interval after it


def rate_interval(specimens: Specimens, bounds: tuple[float, float]) -> tuple[float, float]:
    """The noise model's bounds, within what the re-checks have settled."""
    share = specimens.weight / specimens.weight.sum()
    least, most = share @ (specimens.wrong == 1), share @ (specimens.wrong != 0)
    low, high = np.clip(bounds, least, min(most, 1))
    return float(low), float(high)


def choose(specimens: Specimens, n: int, seed: int) -> np.ndarray:
    """Which ``n`` specimens to check next, the most pressing first. A longer list extends a shorter one.

    It is a sequential Poisson sample. Chances that grow as the root of the probability narrow the interval
    most and find many errors, and evenly spread random numbers cover every level of suspicion.
    """
    if not len(unchecked := np.flatnonzero(specimens.wrong < 0)):
        return unchecked
    proba, sizes = specimens.proba[unchecked], specimens.weight[unchecked]
    spread, start = np.empty(len(proba)), np.random.default_rng(seed).random()
    spread[np.argsort(-proba, kind="stable")] = (start + np.arange(len(proba)) * (5**0.5 - 1) / 2) % 1
    order = unchecked[np.argsort(spread / (sizes * (proba + FLOOR * proba.mean() + 1e-12) ** ROOT))]
    if specimens.groups is not None:  # one whose labels differ holds several specimens; the others come first
        order = order[np.argsort(rank_within(specimens.groups[order]), kind="stable")]
    return order[:n]


def outlook(specimens: Specimens, interval: tuple[float, float], seed: int) -> Outlook:
    """Of the next round. The width is that of the present interval and a simple random sample together."""
    (low, high), chosen = interval, choose(specimens, ROUND, seed)
    n_checked, n_wrong = int(np.sum(specimens.wrong >= 0)), int(np.sum(specimens.wrong == 1))
    rate, width = (low + high) / 2, high - low
    width /= np.sqrt(1 + len(chosen) * width**2 / (3.92**2 * rate * (1 - rate) + 1e-12))
    n_used, errors = n_checked * (n_wrong < n_checked), float(specimens.proba[chosen].sum())
    return Outlook(n_checked, n_wrong, n_used, len(chosen), errors, float(width))
