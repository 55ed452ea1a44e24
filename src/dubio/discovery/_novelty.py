"""From isolation to the probability of novelty, with the training rows as negative controls."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

LINE_PRECISION = 0.1  # of the normal prior on the intercept and the standardised slope
TYPICAL = -1.0  # the most that e can be at the median training row; else all rows might be novel alike
RATIO_PRECISION = 1.0  # of that on each class's log ratio of batch to training rows, around their mean


def novelty_log_odds(isolation: np.ndarray, in_batch: np.ndarray, stratum: np.ndarray) -> np.ndarray:
    """(n,) e, where a row's odds of being the batch's are w (1 + exp e) and e is linear in log isolation.

    Known rows come in the ratio w of their class wherever they lie, so any excess over it is novel.
    """
    x = np.log(isolation)
    design, k = (
        np.column_stack([(x - np.median(x[~in_batch])) / max(x.std(), 1e-9), np.ones(len(x))]),
        stratum.max() + 1,
    )
    precision = np.concatenate([[LINE_PRECISION] * 2, [0], [RATIO_PRECISION] * k])

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        e = design @ theta[:2]
        log_odds = theta[2] + theta[3:][stratum] + np.logaddexp(0, e)
        error = expit(log_odds) - in_batch
        value = np.sum(np.logaddexp(0, log_odds) - in_batch * log_odds) + precision @ theta**2 / 2
        gradient = np.concatenate([error * expit(e) @ design, [error.sum()], np.bincount(stratum, error, k)])
        return value, gradient + precision * theta

    start = np.append([2, TYPICAL, np.log(in_batch.sum() / np.sum(~in_batch))], np.zeros(k))
    bounds = [(0, None), (None, TYPICAL), *[(None, None)] * (k + 1)]
    return design @ minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x[:2]
