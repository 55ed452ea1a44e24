"""From isolation to the probability of novelty, with the training rows as negative controls."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

LINE, LINE_PRECISION = (3.0, -3.0), 0.5  # the normal prior on the standardised slope and the intercept
TYPICAL = -1.0  # the most that e can be at the median training row; else all rows might be novel alike
RATIO_SCALE = (
    0.1  # of the Cauchy prior on each class's log ratio: most classes keep their shares, but not all
)


def novelty_log_odds(isolation: np.ndarray, in_batch: np.ndarray, stratum: np.ndarray) -> np.ndarray:
    """(n,) e, where a row's odds of being the batch's are w (1 + exp e) and e is linear in log isolation.

    Known rows come in the ratio w of their class wherever they lie, so any excess over it is novel.
    """
    x = np.log(isolation)
    design, k = (
        np.column_stack([(x - np.median(x[~in_batch])) / max(x.std(), 1e-9), np.ones(len(x))]),
        stratum.max() + 1,
    )

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        e = design @ theta[:2]
        log_odds = theta[2] + theta[3:][stratum] + np.logaddexp(0, e)
        error = expit(log_odds) - in_batch
        line, ratios = theta[:2] - LINE, theta[3:] / RATIO_SCALE
        value = np.sum(np.logaddexp(0, log_odds) - in_batch * log_odds)
        value += LINE_PRECISION * line @ line / 2 + np.log1p(ratios**2).sum()
        of_line = error * expit(e) @ design + LINE_PRECISION * line
        of_ratios = np.bincount(stratum, error, k) + 2 * ratios / (1 + ratios**2) / RATIO_SCALE
        return value, np.concatenate([of_line, [error.sum()], of_ratios])

    start = np.append([*LINE, np.log(in_batch.sum() / np.sum(~in_batch))], np.zeros(k))
    bounds = [(0, None), (None, TYPICAL), *[(None, None)] * (k + 1)]
    return design @ minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x[:2]
