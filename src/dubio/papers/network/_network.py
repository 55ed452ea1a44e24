"""The outlier network's inputs, likelihood, gradient, Hessian and evidence.

Equation numbers are those of Sigurdsson, Larsen, Hansen, Philipsen and Wulf, "Outlier estimation
and detection: application to skin lesion classification". There are n rows, I inputs, H hidden
units, c classes, K = c - 1 outputs and W weights. ``X`` always ends in a column of ones, which
carries the hidden units' biases.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky

from ..._runtime import thread_map
from ...stats._groups import spans
from ...stats._projection import Projection, principal_axes, standardise, with_fixed_signs

CHUNK_CELLS = 2**21  # 16 MB for the widest temporary of a chunk of rows
ROUNDING = 1e-12  # a spread this far below the mean is rounding error


class Network(NamedTuple):
    hidden: np.ndarray  # (H, I + 1) weights of eq. 3, the bias last
    output: np.ndarray  # (K, H + 1) weights of eq. 4, the bias last

    @property
    def weights(self) -> np.ndarray:
        """All weights as one (W,) vector: the order of the gradient and the Hessian."""
        return np.concatenate([self.hidden.ravel(), self.output.ravel()])

    def moved(self, step: np.ndarray) -> "Network":
        """The network whose weights are these plus a (W,) step."""
        split = self.hidden.size
        return Network(
            self.hidden + step[:split].reshape(self.hidden.shape),
            self.output + step[split:].reshape(self.output.shape),
        )


class Hyper(NamedTuple):
    alpha: float  # weight decay, eq. 10
    beta: float  # probability of being recorded as one given wrong class, eq. 2; below 1 / c


class Activations(NamedTuple):
    units: np.ndarray  # (n, H + 1) eq. 3, then a column of ones
    logits: np.ndarray  # (n, K) eq. 4


def learn_inputs(X: np.ndarray, n_components: int | None) -> Projection:
    """Standardise. Of more columns than ``n_components``, keep so many components, of mean variance one."""
    mean, spread = X.mean(axis=0), X.std(axis=0)
    scale = np.where(spread > ROUNDING * np.abs(mean), spread, np.inf)
    if n_components is None or X.shape[1] <= n_components:
        return Projection(mean, scale, sparse.eye_array(X.shape[1], format="csr"))
    squares, axes = principal_axes(standardise(X, mean, scale), n_components)
    return Projection(mean, scale, with_fixed_signs(axes) / np.sqrt(squares.mean() / len(X) or np.inf))


def with_ones(X: np.ndarray) -> np.ndarray:
    return np.concatenate([X, np.ones((len(X), 1))], axis=1)


def forward(net: Network, X: np.ndarray) -> Activations:
    units = with_ones(np.tanh(X @ net.hidden.T))
    return Activations(units, units @ net.output.T)


def log_proba(logits: np.ndarray) -> np.ndarray:
    """(n, c) log probabilities of the true class, eqs. 5 and 6: the last class's logit is 0."""
    full = np.concatenate([logits, np.zeros((len(logits), 1))], axis=1)
    full -= full.max(axis=1, keepdims=True)
    return full - np.log(np.exp(full).sum(axis=1, keepdims=True))


def log_recorded(log_true: np.ndarray, beta: float, n_classes: int) -> np.ndarray:
    """Eq. 2 in logs, element by element: from being of a class to being recorded as it."""
    return np.logaddexp(np.log1p(-beta * n_classes) + log_true, np.log(beta)) if beta else log_true


def outlier_proba(log_true: np.ndarray, y: np.ndarray, beta: float) -> np.ndarray:
    """Eq. 21: the (n,) probabilities that the labels ``y`` are wrong."""
    if not beta:
        return np.zeros(len(y))
    own = log_true[np.arange(len(y)), y]
    return np.minimum(-beta * np.expm1(own) / np.exp(log_recorded(own, beta, log_true.shape[1])), 1.0)


def data_error(logits: np.ndarray, y: np.ndarray, beta: float) -> tuple[float, np.ndarray]:
    """The cross-entropy of eq. 9, and its (n, K) derivative by the logits."""
    rows, n_classes = np.arange(len(y)), logits.shape[1] + 1
    log_true = log_proba(logits)
    log_lik = log_recorded(log_true[rows, y], beta, n_classes)
    trust = (1 - beta * n_classes) * np.exp(log_true[rows, y] - log_lik)  # an outlier stops pulling
    residual = np.exp(log_true)
    residual[rows, y] -= 1
    return -log_lik.sum(), trust[:, None] * residual[:, :-1]


def cost(net: Network, X: np.ndarray, y: np.ndarray, hyper: Hyper) -> tuple[float, np.ndarray]:
    """S of eq. 12, and its (W,) gradient."""
    units, logits = forward(net, X)
    error, by_logit = data_error(logits, y, hyper.beta)
    by_unit = (by_logit @ net.output[:, :-1]) * (1 - units[:, :-1] ** 2)
    gradient, weights = Network(by_unit.T @ X, by_logit.T @ units).weights, net.weights
    return error + hyper.alpha * (weights @ weights) / 2, gradient + hyper.alpha * weights


def logit_information(logits: np.ndarray, beta: float) -> np.ndarray:
    """(n, K, K) Fisher information that a row's recorded label holds about its logits."""
    n_classes = logits.shape[1] + 1
    log_true = log_proba(logits)
    share = (1 - beta * n_classes) ** 2 * np.exp(2 * log_true - log_recorded(log_true, beta, n_classes))
    # Σₖ shareₖ (eₖ - p)(eₖ - p)ᵀ, multiplied out so that it costs K² and not K³.
    true, total, share = np.exp(log_true[:, :-1]), share.sum(axis=1, keepdims=True), share[:, :-1]
    half = true[:, :, None] * (total * true / 2 - share)[:, None, :]
    information = half + half.mT
    np.einsum("nkk->nk", information)[...] += share
    return information


def logit_slopes(net: Network, units: np.ndarray) -> np.ndarray:
    """(n, K, H) derivatives of the logits by the hidden units' summed inputs."""
    return net.output[:, :-1] * (1 - units[:, None, :-1] ** 2)


def information(net: Network, X: np.ndarray, beta: float, n_jobs: int | None = 1) -> np.ndarray:
    """(W, W) Fisher information of the rows, Σₙ Σₖ ∇pₙₖ ∇pₙₖᵀ / pₙₖ with p from eq. 2."""
    size = max(16, CHUNK_CELLS // max(*net.hidden.shape, *net.output.shape) ** 2)
    if len(X) > size:
        chunks = thread_map(lambda rows: information(net, X[rows], beta), spans(len(X), size), n_jobs)
        return np.asarray(sum(chunks))
    units, logits = forward(net, X)
    slopes, by_logits = logit_slopes(net, units), logit_information(logits, beta)
    mixed = by_logits @ slopes
    hidden = _kronecker_sum(slopes.mT @ mixed, X, X)
    cross = _kronecker_sum(mixed, units, X)
    output = _kronecker_sum(by_logits, units, units)
    return np.block([[hidden, cross.T], [cross, output]])


def _kronecker_sum(matrices: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Σₙ matricesₙ ⊗ leftₙ rightₙᵀ. Each block of the information is one, so it needs no Jacobian."""
    total = np.tensordot(matrices, np.einsum("ni,nj->nij", left, right), axes=(0, 0))
    return total.transpose(0, 2, 1, 3).reshape(matrices.shape[1] * left.shape[1], -1)


def hessian_factor(net: Network, X: np.ndarray, hyper: Hyper, n_jobs: int | None = 1) -> np.ndarray:
    """Lower Cholesky factor of A, the information plus αI.

    The flip likelihood is not convex in the logits, so its true curvature can be negative. Its
    Fisher information never is.
    """
    hessian = information(net, X, hyper.beta, n_jobs)
    np.einsum("ii->i", hessian)[...] += hyper.alpha
    return cholesky(hessian.T, lower=True, overwrite_a=True, check_finite=False)  # .T spares a copy


def log_evidence(net: Network, X: np.ndarray, y: np.ndarray, hyper: Hyper, factor: np.ndarray) -> float:
    """The logarithm of eq. 17, given the Cholesky factor of A."""
    weights = net.weights
    fit = -data_error(forward(net, X).logits, y, hyper.beta)[0]
    prior = -hyper.alpha * (weights @ weights) / 2
    occam = len(weights) * np.log(hyper.alpha) / 2 - np.log(factor.diagonal()).sum()
    return float(fit + prior + occam)
