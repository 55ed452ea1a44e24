"""Compiled arithmetic for one Gaussian component of the sampler.

A row x is stored as y = (1, x), and a normal-inverse-Wishart as the one matrix

    A = [[λ, λmᵀ], [λm, Ψ + λmmᵀ]].

Observing a row then adds yyᵀ to A, and the Cholesky factor of A holds √λ, √λ m and the factor
of Ψ. The code is written as scalar loops, which numba compiles several times sooner than array
expressions.
"""

import math

import numpy as np

from ._compiling import compiled


@compiled
def add_row(sums: np.ndarray, component: int, rows: np.ndarray, row: int, sign: float) -> None:
    """Add ``sign`` × yyᵀ to a component's sums."""
    for i in range(rows.shape[1]):
        factor = sign * rows[row, i]
        for j in range(rows.shape[1]):
            sums[component, i, j] += factor * rows[row, j]


@compiled
def cholesky_of_sum(prior: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """The posterior's factor. Only its lower triangle is set."""
    root = np.empty(prior.shape)
    for i in range(len(prior)):
        for j in range(i + 1):
            rest = prior[i, j] + sums[i, j]
            for k in range(j):
                rest -= root[i, k] * root[j, k]
            if j < i:
                root[i, j] = rest / root[j, j]
            else:  # a pivot below the rounding error of its own entry is noise
                floor = 1e-15 * (prior[i, i] + abs(sums[i, i]))
                root[i, i] = math.sqrt(rest if rest > floor else floor)
    return root


@compiled
def divide_by_root(lower: np.ndarray, root: np.ndarray) -> None:
    """Overwrite the lower-triangular ``lower`` with lower × root⁻¹."""
    for i in range(len(root)):
        for j in range(i, -1, -1):
            value = lower[i, j] / root[j, j]
            lower[i, j] = value
            for k in range(j):
                lower[i, k] -= value * root[j, k]


@compiled
def log_normaliser(prior: np.ndarray, dof: float, sums: np.ndarray) -> float:
    """The posterior's log normaliser. Less the prior's, it is the rows' log marginal likelihood."""
    root = cholesky_of_sum(prior, sums)
    p, size = len(root) - 1, sums[0, 0]
    total = -p * (math.log(root[0, 0]) + size / 2 * math.log(math.pi))
    for j in range(p):
        total += math.lgamma((dof + size - j) / 2) - (dof + size) * math.log(root[j + 1, j + 1])
    return total


@compiled
def draw_gaussian(
    rng: np.random.Generator, prior: np.ndarray, dof: float, sums: np.ndarray, whitener: np.ndarray
) -> float:
    """Draw (μ, Σ) from the posterior, as the ``whitener`` W with |Wy|² = (x - μ)ᵀ Σ⁻¹ (x - μ).

    W is a Bartlett factor over the Cholesky factor, and its first column draws the mean.
    Returns the Gaussian's log density at μ.
    """
    p = len(prior) - 1
    for i in range(1, p + 1):
        for j in range(i):
            whitener[i, j] = rng.standard_normal()
        whitener[i, i] = math.sqrt(2 * rng.standard_gamma((dof + sums[0, 0] - p + i) / 2))
    divide_by_root(whitener, cholesky_of_sum(prior, sums))
    log_peak = -p / 2 * math.log(2 * math.pi)
    for i in range(1, p + 1):
        log_peak += math.log(whitener[i, i])
    return log_peak


@compiled
def log_densities(
    whitener: np.ndarray, log_peak: float, tile: np.ndarray, work: np.ndarray, out: np.ndarray
) -> None:
    """Set ``out`` (m,) to the log density of each column of ``tile`` (p + 1, m)."""
    np.dot(whitener, tile, work)
    for row in range(len(out)):
        out[row] = log_peak
    for i in range(1, len(work)):
        for row in range(len(out)):
            out[row] -= 0.5 * work[i, row] * work[i, row]
