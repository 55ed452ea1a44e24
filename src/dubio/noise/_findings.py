"""From held-out class scores to what the audit says about each row and about the whole set."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import softmax

Verdict: TypeAlias = Literal["clean", "errors_found", "cannot_tell"]


class Findings(NamedTuple):
    true_proba: np.ndarray  # (n, k) p(true class | other rows, this row's features and label)
    mislabel_proba: np.ndarray  # (n,) p(true class is not the recorded one); 0 for a blank label
    suggested: np.ndarray  # (n,) class codes
    flagged: np.ndarray  # (n,) more probably wrong than right
    disputed: np.ndarray  # (n,) flagged, or the features favour another class
    noise_rate: float
    noise_rate_interval: tuple[float, float]
    flip_matrix: np.ndarray  # (k, k) p(recorded = column | true = row)
    verdict: Verdict


def judge(proba: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Findings:
    """Audit the labels ``y`` (codes, -1 if blank) by (n, k) probabilities that never saw them."""
    n, k = proba.shape
    known = y >= 0
    rates = np.linspace(0, 0.45, 46)
    own = proba[np.arange(n), y][known]
    lik = own * (1 - rates[:, None]) + (1 - own) * rates[:, None] / max(k - 1, 1)
    weight = softmax(np.log(lik + 1e-300).sum(axis=1))
    rate = float(weight @ rates) * (k > 1)
    flips = np.where(np.eye(k, dtype=bool), 1 - rate, rate / max(k - 1, 1))
    joint = proba * np.where(known[:, None], flips.T[y], 1) + 1e-300
    joint /= joint.sum(axis=1, keepdims=True)
    wrong = np.where(known, 1 - joint[np.arange(n), y], 0)
    flagged = wrong > 0.5
    disputed = flagged | (known & (proba.argmax(axis=1) != y))
    low, high = rates[np.searchsorted(np.cumsum(weight), [0.025, 0.975])]
    suggested = np.where(disputed | ~known, proba.argmax(axis=1), y)
    verdict: Verdict = "errors_found" if flagged.any() else "clean"
    return Findings(
        joint, wrong, suggested, flagged, disputed, rate, (float(low), float(high)), flips, verdict
    )
