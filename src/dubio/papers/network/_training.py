"""Training the outlier network: the weights, then α and β, in turn until all three stand still."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize_scalar

from ..._runtime import Advance, no_progress
from ._network import Hyper, Network, cost, hessian_factor, log_evidence

# Zero weights are a saddle that strong decay never leaves, and at β = 0 the first fit bends to
# every wrong label. So training starts with weak decay and some doubt of the labels.
FIRST_ALPHA = 0.3
FIRST_NOISE_RATE = 0.1
ALPHA_RANGE = (1e-4, 1e4)  # keeps A well conditioned; at the top the network is a constant
FEWEST_EFFECTIVE = 0.05  # weights; below this nothing was learnt, and eq. 20 tends to 0 / 0
MOST_BETA = 0.95  # as a share of 1 / c, where labels say nothing and past which classes invert

ALPHA_TOLERANCE = 0.01  # relative
NOISE_RATE_TOLERANCE = 1e-3
COST_TOLERANCE = 1e-4  # nats that a further step is expected to gain

STEPS_PER_HESSIAN = 20  # a step costs a small fraction of a Hessian
HESSIANS_PER_CYCLE = 3  # more is wasted while α and β still move
SUFFICIENT_DECREASE = 1e-4  # Armijo's constant, at its usual value
STEP_SIZES = 0.5 ** np.arange(30)

Secant = tuple[np.ndarray, np.ndarray]  # a step, and the change in the gradient along it


class TrainedNetwork(NamedTuple):
    net: Network
    hyper: Hyper
    log_evidence: float
    n_cycles: int
    converged: bool


def random_network(rng: np.random.Generator, n_inputs: int, n_hidden: int, n_classes: int) -> Network:
    """Weights small enough that no unit starts saturated on standardised inputs."""
    return Network(
        rng.normal(size=(n_hidden, n_inputs + 1)) / (2 * np.sqrt(n_inputs + 1)),
        rng.normal(size=(n_classes - 1, n_hidden + 1)) / (2 * np.sqrt(n_hidden + 1)),
    )


def _newton_step(factor: np.ndarray, gradient: np.ndarray, secants: list[Secant]) -> np.ndarray:
    """-A⁻¹g of eq. 13, with A corrected by the BFGS formula for each step since it was built."""
    if not secants:
        return -dtrsv(factor, dtrsv(factor, gradient, lower=True), lower=True, trans=True)
    step, change = secants[-1]
    curvature = step @ change
    along = step @ gradient / curvature
    rest = _newton_step(factor, gradient - along * change, secants[:-1])
    return rest - (along + change @ rest / curvature) * step


def descend(
    net: Network, X: np.ndarray, y: np.ndarray, hyper: Hyper, factor: np.ndarray
) -> tuple[Network, bool]:
    """Gauss-Newton steps with a line search that share one Hessian, and whether they reached a minimum."""
    value, gradient = cost(net, X, y, hyper)
    secants: list[Secant] = []
    for _ in range(STEPS_PER_HESSIAN):
        step = _newton_step(factor, gradient, secants)
        slope = gradient @ step
        if -slope / 2 < COST_TOLERANCE:
            return net, True
        for size in STEP_SIZES:
            trial = net.moved(size * step)
            trial_value, trial_gradient = cost(trial, X, y, hyper)
            if trial_value <= value + SUFFICIENT_DECREASE * size * slope:
                break
        else:
            break
        change = trial_gradient - gradient
        if step @ change > 0:
            secants.append((size * step, change))
        net, value, gradient = trial, trial_value, trial_gradient
    return net, False


def next_alpha(net: Network, alpha: float, factor: np.ndarray) -> float:
    """Eq. 20: the effective number of weights over their sum of squares."""
    weights, inverse = net.weights, dtrtri(factor, lower=True)[0]
    n_effective = len(weights) - alpha * np.einsum("ij,ij->", inverse, inverse)
    least, most = ALPHA_RANGE
    if n_effective < FEWEST_EFFECTIVE or n_effective >= most * (weights @ weights):
        return most
    return max(n_effective / (weights @ weights), least)


def next_beta(net: Network, X: np.ndarray, y: np.ndarray, hyper: Hyper, n_jobs: int | None = 1) -> float:
    """Minimise eq. 19 by Brent's method, downhill from the present β, with the weights held fixed.

    The search is over an angle, β = most × sin², which needs no bounds and turns an optimum at
    β = 0 into a smooth one that the method's parabolas find at once.
    """
    most = MOST_BETA / (len(net.output) + 1)

    def beta(angle: float) -> float:
        return float(most * np.sin(angle) ** 2)

    def loss(angle: float) -> float:
        trial = Hyper(hyper.alpha, beta(angle))
        return -log_evidence(net, X, y, trial, hessian_factor(net, X, trial, n_jobs))

    start = np.pi + np.arcsin(np.sqrt(hyper.beta / most))  # away from 0, as the tolerance is relative
    bracket, tolerance = (start, start + 0.03), NOISE_RATE_TOLERANCE / np.pi
    return beta(minimize_scalar(loss, bracket=bracket, method="brent", tol=tolerance).x)


def train(
    net: Network,
    X: np.ndarray,
    y: np.ndarray,
    noise_rate: float | None,
    max_cycles: int,
    n_jobs: int | None = 1,
    advance: Advance = no_progress,
) -> TrainedNetwork:
    """Maximise the evidence, starting from ``net``. A ``noise_rate`` of None is estimated."""
    n_others = len(net.output)
    hyper = Hyper(FIRST_ALPHA, (FIRST_NOISE_RATE if noise_rate is None else noise_rate) / n_others)
    factor = hessian_factor(net, X, hyper, n_jobs)
    for cycle in range(1, max_cycles + 1):
        for _ in range(HESSIANS_PER_CYCLE):
            net, at_minimum = descend(net, X, y, hyper, factor)
            factor = hessian_factor(net, X, hyper, n_jobs)
            if at_minimum:
                break
        alpha = next_alpha(net, hyper.alpha, factor)
        beta = next_beta(net, X, y, hyper, n_jobs) if noise_rate is None else hyper.beta
        converged = bool(
            at_minimum
            and abs(np.log(alpha / hyper.alpha)) < ALPHA_TOLERANCE
            and abs(beta - hyper.beta) * n_others < NOISE_RATE_TOLERANCE
        )
        advance(1)
        if converged or cycle == max_cycles:
            break
        hyper = Hyper(float(alpha), beta)
    return TrainedNetwork(net, hyper, log_evidence(net, X, y, hyper, factor), cycle, converged)
