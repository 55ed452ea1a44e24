"""The share of wrong labels: limits from the scores, what re-checks add, and which to re-check next.

The checks are a stratified sample. The strata are levels of suspicion that no check has moved, and within
one every row is as likely to be chosen. So the interval holds whatever the noise model believes.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from ..stats._groups import rank_within

THRESHOLDS = np.array([0.1, 0.25, 0.5, 0.75])  # quantiles of the planted errors' scores
BOTTOM_RISK, TOP_RISK = 0.025, 0.01  # at each threshold; Markov's inequality leaves the bottom much slack

ROUND = 30  # specimens
LEVELS = np.array([0.02, 0.1, 0.3, 0.6])  # the probabilities of an error between the strata
UNSUSPECTED = 2  # so many of them hold the labels that the noise model takes to be right
PLACES = 50  # within each
TYPICAL = np.array([0.005, 0.05, 0.2, 0.45, 0.85])  # probability in each
SUSPECTS = 1 / 3  # of the checks go by that probability, and the rest evenly
FEWEST_CHECKS = 2  # that can speak for a stratum
GOLDEN = (5**0.5 - 1) / 2  # any run of its multiples is spread evenly between whole numbers


def proved_share(log_ratio: np.ndarray) -> float:
    """A lower limit, from each label's held-out log likelihood ratio of being wrong against being right.

    A right label's ratio has a mean of 1, so by Markov's inequality at most 1 / r of them reach r.
    """
    n, falling = len(log_ratio), np.sort(log_ratio[log_ratio > 0])[::-1]
    rank = np.arange(1, len(falling) + 1)
    return float(np.max(betaincinv(rank, n - rank + 1, BOTTOM_RISK) - np.exp(-falling), initial=0))


def possible_share(recorded: np.ndarray, planted: np.ndarray) -> float:
    """An upper limit, from how suspect the recorded labels look, and the same rows with errors planted.

    If a share ε is wrong, at least ε times as many recorded labels as planted errors pass any threshold.
    """
    thresholds = np.quantile(planted, THRESHOLDS, method="lower")
    passed, power = (np.sum(part[:, None] >= thresholds, axis=0) for part in (recorded, planted))
    upper = jeffreys_limit(passed / len(recorded), len(recorded), 1 - TOP_RISK)
    return float(min(1, np.min(upper * len(planted) / power)))


def jeffreys_limit(share: np.ndarray | float, n: float, level: float) -> np.ndarray:
    """That quantile of a share that was seen in ``n`` trials."""
    return betaincinv(n * share + 0.5, n * (1 - share) + 0.5, level)


class Specimens(NamedTuple):
    """An entry for each that has a recorded label."""

    first: np.ndarray  # its first row
    proba: np.ndarray  # that its label is wrong
    weight: np.ndarray  # how many rows it stands for
    groups: np.ndarray | None
    wrong: np.ndarray  # 1 or 0 if it was re-checked, otherwise -1
    key: np.ndarray  # as `sampling_key` gives it
    label: np.ndarray  # a code of its class, if it has one

    @property
    def stratum(self) -> np.ndarray:
        return self.key // PLACES


def sampling_key(proba: np.ndarray, place: np.ndarray | float = 0.0) -> np.ndarray:
    """One byte: the stratum, by probabilities that knew of no re-check, and a standardised place in it."""
    within = np.clip(np.round(PLACES * (0.5 + place / 6)), 0, PLACES - 1)
    return (PLACES * np.searchsorted(LEVELS, proba, side="right") + within).astype(np.uint8)


def choose(specimens: Specimens, n: int, seed: int) -> np.ndarray:
    """Which ``n`` specimens to check next. A longer list extends a shorter one, and any start is a sample.

    The specimens are laid end to end, by stratum, label and place, and hit by an evenly spread sequence.
    """
    order = np.lexsort((specimens.proba, specimens.key, specimens.label, specimens.stratum))
    done = specimens.wrong >= 0
    typical = TYPICAL[specimens.stratum]
    intensity = 1 - SUSPECTS + SUSPECTS * typical / np.average(typical, weights=specimens.weight)
    ends = np.cumsum((specimens.weight * intensity)[order])
    steps = np.count_nonzero(done) + np.arange(4 * len(order))
    points = (np.random.default_rng(seed).random() + steps * GOLDEN) % 1
    hit = order[np.searchsorted(ends, ends[-1] * points)]
    turn = len(steps) + np.arange(len(order))
    np.minimum.at(turn, hit, np.arange(len(steps)))
    order = np.argsort(turn)
    order = order[~done[order]]
    if specimens.groups is not None and len(order):  # one whose labels differ holds several specimens
        order = order[np.argsort(rank_within(specimens.groups[order]), kind="stable")]
    return order[:n]


def rate_interval(specimens: Specimens, bounds: tuple[float, float]) -> tuple[float, float]:
    """What the re-checks show, within those of the noise model's ``bounds`` that they have not refuted."""
    share, wrong = specimens.weight / specimens.weight.sum(), specimens.wrong
    low, high = bounds
    least, most = share @ (wrong == 1), 1 - share @ (wrong == 0)
    unforeseen = (wrong == 1) & (specimens.stratum < UNSUSPECTED)
    if np.any(wrong == 0):
        bottom, top = _sampled_interval(specimens)
        low = max(low, bottom) if low < top else bottom
        high = top if unforeseen.any() or bottom > high else min(high, top)
    else:  # corrections alone were chosen by their outcome, and say nothing of the rest
        high += share @ unforeseen
    low, high = np.clip((low, high), least, max(least, most))
    return float(low), float(high)


def _sampled_interval(specimens: Specimens) -> tuple[float, float]:
    """Jeffreys' limits, on the size of a simple random sample that is as precise (Korn and Graubard).

    They leave out 5% in all, which goes wholly to the top if no error was found.
    """
    share, wrong = specimens.weight / specimens.weight.sum(), specimens.wrong
    rest = np.bincount(specimens.stratum, share * (wrong < 0), len(TYPICAL))
    checks = np.bincount(specimens.stratum, wrong >= 0, len(TYPICAL))
    errors = np.bincount(specimens.stratum, wrong == 1, len(TYPICAL))
    for level in range(len(LEVELS)):  # a stratum with too few checks joins the next more suspect one
        if checks[level] < FEWEST_CHECKS and rest[level] * checks.sum() < FEWEST_CHECKS * 2:
            for values in (rest, checks, errors):
                values[level : level + 2] = 0, values[level : level + 2].sum()
    known, sampled = share @ (wrong == 1), (checks >= FEWEST_CHECKS) & (rest > 0)
    unknown = rest[~sampled].sum()
    if not sampled.any():
        return known, known + unknown
    size, checks, errors = rest[sampled].sum(), checks[sampled], errors[sampled]
    weights, smoothed = rest[sampled] / size, (errors + 0.5) / (checks + 1)
    rate, typical = weights @ (errors / checks), weights @ smoothed
    n = typical * (1 - typical) / (weights**2 @ (smoothed * (1 - smoothed) / checks))
    low = jeffreys_limit(rate, n, 0.025) if rate else 0
    high = jeffreys_limit(rate, n, 0.975 if rate else 0.95)
    return known + size * low, known + size * high + unknown


def outlook(specimens: Specimens, interval: tuple[float, float], seed: int) -> dict[str, float]:
    """The checks so far and the next round, in specimens, as summary.json has them."""
    chosen = choose(specimens, ROUND, seed)
    n_checked, n_wrong = int(np.sum(specimens.wrong >= 0)), int(np.sum(specimens.wrong == 1))
    rate, width = np.mean(interval), np.ptp(interval)
    gain = len(chosen) * width**2 / (3.92**2 * rate * (1 - rate) + 1e-12)  # from a simple random sample
    left = specimens.wrong < 0  # after that round, the interval can span only these
    left[chosen] = False
    return {
        "n_checked": n_checked,
        "n_wrong": n_wrong,
        "n_used": n_checked if n_wrong < n_checked else 0,  # that spoke for other specimens too
        "n_next": len(chosen),
        "errors_next": float(specimens.proba[chosen].sum()),
        "width_next": float(min(width / np.sqrt(1 + gain), np.average(left, weights=specimens.weight))),
    }
