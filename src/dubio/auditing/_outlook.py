"""Which specimens to re-check next, and what that would buy."""

from typing import NamedTuple

import numpy as np

from ..stats._groups import rank_within
from ._findings import Cases, Findings
from ._rechecks import MOST_SAMPLED, Rechecked, error_proba, posterior

ROUND = 30  # specimens
MOST_CANDIDATES, CANDIDATES_EACH = 200_000, 100  # a sample of so many serves a short list as well as all
FLOOR, ROOT = 0.02, 0.5  # of a specimen's chance to be chosen


class Outlook(NamedTuple):
    n_checked: int  # specimens
    n_wrong: int
    n_used: int  # of the checks, those that spoke for other specimens too
    n_next: int  # specimens in the next round
    errors_next: float  # how many of those should prove wrong
    width_next: float  # of the interval after it


def choose(proba: np.ndarray, sizes: np.ndarray, groups: np.ndarray | None, n: int, seed: int) -> np.ndarray:
    """Which ``n`` specimens to check next, the most pressing first. A longer list extends a shorter one.

    It is a sequential Poisson sample. Chances that grow as the root of the probability narrow the interval
    most and find many errors, and evenly spread random numbers cover every level of suspicion.
    """
    if not len(proba):
        return np.zeros(0, np.intp)
    if len(proba) > MOST_CANDIDATES >= CANDIDATES_EACH * n:
        some = np.sort(np.random.default_rng(seed).choice(len(proba), MOST_CANDIDATES, replace=False))
        return some[choose(proba[some], sizes[some], None if groups is None else groups[some], n, seed)]
    spread, start = np.empty(len(proba)), np.random.default_rng(seed).random()
    spread[np.argsort(-proba, kind="stable")] = (start + np.arange(len(proba)) * (5**0.5 - 1) / 2) % 1
    order = np.argsort(spread / (sizes * (proba + FLOOR * proba.mean() + 1e-12) ** ROOT))
    if groups is not None:  # one whose labels differ holds several specimens, and the others come first
        order = order[np.argsort(rank_within(groups[order]), kind="stable")]
    return order[:n]


def outlook(
    found: Findings, cases: Cases, rechecked: Rechecked, chosen: np.ndarray, rng: np.random.Generator
) -> Outlook:
    """Of checking the ``chosen``. The width is by the best linear forecast from their outcomes."""
    n_used, of, draws, wrong = rechecked
    (low, high), sizes = found.noise_rate_interval, cases.weight
    so_far = int(np.sum(wrong[sizes > 0] >= 0)), int(np.sum(wrong[sizes > 0] == 1)), n_used
    if not len(chosen):
        return Outlook(*so_far, 0, 0.0, high - low)
    if draws is None:
        draws = posterior(of, np.full(len(wrong), -1, np.int8), sizes, high, rng)
    unchecked = np.flatnonzero((wrong < 0) & (sizes > 0))
    sample = rng.choice(unchecked, min(MOST_SAMPLED, len(unchecked)), replace=False)
    each, chances = error_proba(draws, of.take(sample)), error_proba(draws, of.take(chosen)).astype(float)
    weights = sizes[sample] / sizes[sample].sum()
    joint = np.cov(np.vstack([weights @ each, chances]))
    outcomes = joint[1:, 1:] + np.diag(np.mean(chances * (1 - chances), axis=1) + 1e-9)
    variance = joint[0, 0] - joint[0, 1:] @ np.linalg.solve(outcomes, joint[1:, 0])
    left = np.where(wrong < 0, sizes / sizes.sum(), 0)
    left[chosen] = 0
    variance = max(variance, 0) * left.sum() ** 2 + left @ left * np.mean(weights @ (each * (1 - each)))
    errors = found.rows.mislabel_proba[chosen].sum()
    return Outlook(*so_far, len(chosen), float(errors), float(min(3.92 * np.sqrt(variance), high - low)))
