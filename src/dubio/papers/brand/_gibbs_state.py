"""The sampler's data and position, and the compiled terms of their joint density.

A row x is stored as y = (1, x), and a normal-inverse-Wishart as the one matrix

    A = [[λ, λmᵀ], [λm, Ψ + λmmᵀ]].

Observing a row then adds yyᵀ to A, and the Cholesky factor of A holds √λ, √λ m and the factor of Ψ.
The sampler is written as scalar loops, which numba compiles several times sooner than array expressions.
"""

import math
from typing import NamedTuple

import numpy as np

from ._compiling import compiled
from ._model import BrandPrior
from ._niw import log_normaliser, log_predictive

TILE_ROWS = 256  # a tile and its whitened copy fit the level-2 cache


class GibbsModel(NamedTuple):
    """The batch and its prior. Of the k components, the g known classes come first, then the sticks."""

    rows: np.ndarray  # (n, p + 1) y
    tiles: np.ndarray  # (t, p + 1, m) the same, transposed in cache-sized pieces, padded with zeros
    log_lone: np.ndarray  # (n,) log density of each row as the only one on a stick
    priors: np.ndarray  # (k, p + 1, p + 1) A
    inverses: np.ndarray  # (k, p + 1, p + 1) A⁻¹
    log_dets: np.ndarray  # (k,) of Ψ
    dof: np.ndarray  # (k,)
    log_normalisers: np.ndarray  # (k,)
    n_known: int
    dirichlet: np.ndarray  # (g + 1,)
    concentration_prior: np.ndarray  # (2,) shape and rate, or empty if γ is fixed


class GibbsState(NamedTuple):
    """One chain's position, changed in place."""

    z: np.ndarray  # (n,) each row's component
    sizes: np.ndarray  # (k,) as floats
    sums: np.ndarray  # (k, p + 1, p + 1) Σ yyᵀ over each component's rows
    concentration: np.ndarray  # (1,) γ


def make_model(Z: np.ndarray, prior: BrandPrior) -> GibbsModel:
    n, p = Z.shape
    rows = np.ascontiguousarray(np.insert(Z, 0, 1, axis=1))
    n_tiles = math.ceil(n / TILE_ROWS)
    padded = np.pad(rows, [(0, -n % n_tiles), (0, 0)])
    beliefs, owner = prior.beliefs, np.minimum(np.arange(prior.n_known + prior.n_sticks), prior.n_known)
    means = np.insert(beliefs.mean, 0, 1, axis=1)
    matrices = np.einsum("k,ki,kj->kij", beliefs.mean_precision, means, means, order="C")
    matrices[:, 1:, 1:] += beliefs.scale
    gamma_prior = () if prior.concentration_prior is None else prior.concentration_prior
    return GibbsModel(
        rows=rows,
        tiles=np.ascontiguousarray(padded.reshape(n_tiles, -1, p + 1).mT),
        log_lone=log_predictive(beliefs.take([-1]), Z).ravel(),
        priors=matrices[owner],
        inverses=np.linalg.pinv(matrices)[owner],
        log_dets=np.linalg.slogdet(beliefs.scale)[1][owner],
        dof=beliefs.dof[owner],
        log_normalisers=log_normaliser(beliefs)[owner],
        n_known=prior.n_known,
        dirichlet=prior.dirichlet,
        concentration_prior=np.array(gamma_prior, float),
    )


def make_state(model: GibbsModel, z: np.ndarray, concentration: np.ndarray) -> GibbsState:
    """A state that shares ``z`` and ``concentration``, with sums free of accumulated rounding."""
    sums = np.zeros_like(model.priors)
    for component in np.unique(z):
        rows = model.rows[z == component]
        sums[component] = rows.T @ rows
    return GibbsState(z, sums[:, 0, 0].copy(), sums, concentration)


@compiled
def add_row(sums: np.ndarray, component: int, rows: np.ndarray, row: int, weight: float) -> None:
    """Add ``weight`` × yyᵀ to a component's sums."""
    for i in range(rows.shape[1]):
        factor = weight * rows[row, i]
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
def log_marginal(model: GibbsModel, component: int, sums: np.ndarray) -> float:
    """Log likelihood of the rows behind ``sums``, were they the component's. See `log_normaliser`."""
    if sums[0, 0] == 0:
        return 0.0
    root = cholesky_of_sum(model.priors[component], sums)
    p, dof = len(root) - 1, model.dof[component] + sums[0, 0]
    total = -p * (math.log(root[0, 0]) + dof / 2 * math.log(math.pi))
    for j in range(p):
        total += math.lgamma((dof - j) / 2) - dof * math.log(root[j + 1, j + 1])
    return total - model.log_normalisers[component]


@compiled
def log_allocation_prior(sizes: np.ndarray, dirichlet: np.ndarray, concentration: float) -> float:
    """log p(z | γ) up to a constant: a Dirichlet-multinomial, then a beta-binomial for each stick."""
    n_known = len(dirichlet) - 1
    total, beyond = 0.0, sizes[-1]  # the last stick takes all that is left
    for c in range(n_known):
        total += math.lgamma(dirichlet[c] + sizes[c])
    for c in range(len(sizes) - 2, n_known - 1, -1):
        if sizes[c] + beyond > 0:
            total += math.log(concentration) + math.lgamma(1 + sizes[c]) + math.lgamma(concentration + beyond)
            total -= math.lgamma(1 + concentration + sizes[c] + beyond)
        beyond += sizes[c]
    return total + math.lgamma(dirichlet[n_known] + beyond)
