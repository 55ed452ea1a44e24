"""What the network would have said of a row had it never seen that row's label.

Leaving rows out takes their gradient from the optimum's balance and their information from the
Hessian. One Newton step then approximates the refit, with the logits linear in the weights.
"""

import numpy as np
from scipy.linalg import solve, solve_triangular

from ..._runtime import thread_map
from ...stats._groups import blocks, spans
from ._network import (
    CHUNK_CELLS,
    Hyper,
    Network,
    cost,
    data_error,
    forward,
    hessian_factor,
    information,
    logit_information,
    logit_slopes,
)


def held_out_logits(
    net: Network, X: np.ndarray, y: np.ndarray, hyper: Hyper, groups: np.ndarray, n_jobs: int | None = 1
) -> np.ndarray:
    """(n, K) logits of the training rows, each without the labels of its group (integer codes)."""
    factor = hessian_factor(net, X, hyper, n_jobs)
    hessian = factor @ factor.T
    n_outputs, n_weights = len(net.output), len(factor)

    def leave_out(members: np.ndarray) -> np.ndarray:
        size, rows = members.shape[1], members.ravel()
        if size * n_outputs <= n_weights:
            return _without_small_groups(net, X[rows], y[rows], hyper.beta, factor, size)
        return np.vstack([_without_large_group(net, X[one], y[one], hyper.beta, hessian) for one in members])

    most_rows = CHUNK_CELLS // (n_outputs * n_weights)
    batches = [
        one[span] for one in blocks(groups) for span in spans(len(one), most_rows // one.shape[1] or 1)
    ]
    logits = np.empty((len(X), n_outputs))
    for members, result in zip(batches, thread_map(leave_out, batches, n_jobs), strict=True):
        logits[members.ravel()] = result
    return logits


def _without_small_groups(
    net: Network, X: np.ndarray, y: np.ndarray, beta: float, factor: np.ndarray, size: int
) -> np.ndarray:
    """Logits of consecutive groups of ``size`` rows, by Woodbury's identity: z + C (I - FC)⁻¹ r.

    C is the posterior covariance of a group's logits, F their information and r their gradient.
    """
    units, logits = forward(net, X)
    n_groups, n_outputs, n_weights = len(X) // size, len(net.output), len(factor)
    n_logits = size * n_outputs
    flat = _jacobian(net, X, units).reshape(-1, n_weights)
    whitened = solve_triangular(factor, flat.T, lower=True, check_finite=False).T
    whitened = whitened.reshape(n_groups, n_logits, n_weights)
    covariance = whitened @ whitened.mT
    leverage = logit_information(logits, beta) @ covariance.reshape(len(X), n_outputs, n_logits)
    gradient = data_error(logits, y, beta)[1].reshape(n_groups, n_logits, 1)
    shift = covariance @ np.linalg.solve(np.eye(n_logits) - leverage.reshape(covariance.shape), gradient)
    return logits + shift.reshape(logits.shape)


def _without_large_group(
    net: Network, X: np.ndarray, y: np.ndarray, beta: float, hessian: np.ndarray
) -> np.ndarray:
    """The same step, solved among the weights, for one group that has more logits than those."""
    gradient = cost(net, X, y, Hyper(0.0, beta))[1]
    step = net.moved(-net.weights).moved(solve(hessian - information(net, X, beta), gradient, assume_a="pos"))
    units, logits = forward(net, X)
    through_hidden = ((1 - units[:, :-1] ** 2) * (X @ step.hidden.T)) @ net.output[:, :-1].T
    return logits + through_hidden + units @ step.output.T


def _jacobian(net: Network, X: np.ndarray, units: np.ndarray) -> np.ndarray:
    """(n, K, W) derivatives of the logits by the weights."""
    n_outputs = len(net.output)
    by_hidden = logit_slopes(net, units)[..., None] * X[:, None, None, :]
    by_output = np.eye(n_outputs)[..., None] * units[:, None, None, :]
    return np.concatenate([part.reshape(len(X), n_outputs, -1) for part in (by_hidden, by_output)], axis=2)
