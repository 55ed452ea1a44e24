"""The compiled sweep of the blocked Gibbs sampler (Ishwaran and James, 2001).

The Gaussians of empty sticks are integrated out, not drawn. A draw from a vague prior almost
never lands on a row, so this is what lets a stray open a stick, and it makes spare sticks free.
"""

import math

import numpy as np

from ._compiling import compiled
from ._gibbs_moves import random_below, split_or_merge, swap
from ._gibbs_state import GibbsModel, GibbsState, add_row, cholesky_of_sum, log_allocation_prior, log_marginal

SMALLEST = 1e-300  # stands in for a weight that has underflowed to zero
NEGLIGIBLE = -37.0  # exp of less than this vanishes beside 1
TRACED = ("novelty_share", "n_novel_components", "concentration", "log_joint")


@compiled
def run_sweeps(
    rng: np.random.Generator, model: GibbsModel, state: GibbsState, n_sweeps: int, n_proposals: int
) -> tuple[np.ndarray, np.ndarray]:
    """Advance a chain. Returns (n_sweeps, 4) of what is `TRACED`, and (n_sweeps, n) of its z."""
    z, sizes, sums, concentration = state
    n_known, k = model.n_known, len(sizes)
    trace, path = np.zeros((n_sweeps, len(TRACED))), np.empty((n_sweeps, len(z)), np.int32)
    for sweep in range(n_sweeps):
        for _ in range(n_proposals):
            split_or_merge(rng, model, state)
        other = random_below(rng, 2 * n_known + 2)  # a known class, or one of the first and largest sticks
        if other < k:
            swap(rng, model, state, random_below(rng, n_known), other)
        for c in range(n_known, k - 1):
            if sizes[c] + sizes[c + 1] > 0:
                swap(rng, model, state, c, c + 1)
        if len(model.concentration_prior):
            concentration[0] = draw_concentration(rng, model, sizes, concentration[0])
        weights, trace[sweep, 0] = draw_weights(rng, model, sizes, concentration[0])
        draw_allocations(rng, model, state, weights)

        trace[sweep, 2] = concentration[0]
        trace[sweep, 3] = log_allocation_prior(sizes, model.dirichlet, concentration[0])
        for c in range(k):
            if sizes[c] > 0:
                trace[sweep, 1] += c >= n_known
                trace[sweep, 3] += log_marginal(model, c, sums[c])
        for row in range(len(z)):
            path[sweep, row] = z[row]
    return trace, path


@compiled
def draw_concentration(rng: np.random.Generator, model: GibbsModel, sizes: np.ndarray, old: float) -> float:
    """A random-walk step on log γ."""
    step = rng.standard_normal()
    new = old * math.exp(step)
    log_ratio = model.concentration_prior[0] * step - model.concentration_prior[1] * (new - old)
    log_ratio += log_allocation_prior(sizes, model.dirichlet, new)
    log_ratio -= log_allocation_prior(sizes, model.dirichlet, old)
    return new if math.log(rng.random()) < log_ratio else old


@compiled
def draw_weights(
    rng: np.random.Generator, model: GibbsModel, sizes: np.ndarray, concentration: float
) -> tuple[np.ndarray, float]:
    """The (k,) weights up to a factor, π for a known class and π₀ω for a stick; and π₀."""
    weights, beyond, total = np.zeros(len(sizes)), float(len(model.rows)), 0.0
    for c in range(model.n_known):
        weights[c] = rng.standard_gamma(model.dirichlet[c] + sizes[c])
        total += weights[c]
        beyond -= sizes[c]
    novel = left = rng.standard_gamma(model.dirichlet[-1] + beyond)
    for c in range(model.n_known, len(sizes) - 1):
        beyond -= sizes[c]
        taken, passed = rng.standard_gamma(1 + sizes[c]), rng.standard_gamma(concentration + beyond)
        weights[c] = left * taken / (taken + passed)
        left *= passed / (taken + passed)
    weights[-1] = left
    return weights, novel / (total + novel)


@compiled
def draw_allocations(
    rng: np.random.Generator, model: GibbsModel, state: GibbsState, weights: np.ndarray
) -> None:
    """Draw the Gaussians in use, then each row's component."""
    z, sizes, sums, _ = state
    rows, tiles, log_lone, n_known = model.rows, model.tiles, model.log_lone, model.n_known
    k, width, tile_rows = len(sizes), tiles.shape[1], tiles.shape[2]
    whiteners, scores = np.zeros((k, width, width)), np.zeros((k, tile_rows))
    log_peaks, odds, in_use = np.zeros(k), np.zeros(k), np.zeros(k, np.bool_)
    end, novel = 0, SMALLEST  # past the last component in use, and the weight of all sticks
    for c in range(k):
        novel += weights[c] if c >= n_known else 0.0
        if c < n_known or sizes[c] > 0:
            log_peaks[c] = draw_gaussian(rng, model, c, sums[c], whiteners[c])
            in_use[c], end = True, c + 1
    log_novel = math.log(novel)

    for row in range(len(z)):
        tile, place = row // tile_rows, row % tile_rows
        if place == 0:
            for c in range(end):
                if in_use[c]:
                    score_tile(weights[c], log_peaks[c], whiteners[c], tiles[tile], scores[c])
        old = new = z[row]
        in_use[old] = old < n_known or sizes[old] > 1
        own = scores[old, place] if in_use[old] else -math.inf
        rival = log_novel + log_lone[row]  # all the empty sticks together score less
        for c in range(end):
            if c != old and in_use[c] and scores[c, place] > rival:
                rival = scores[c, place]
        point = rng.random()
        if point * math.exp(own - rival) > (1 - point) * end:  # it stays even if every rival is the best one
            continue

        top, total = own if own > rival else rival, 0.0
        lone = math.exp(log_lone[row] - top)
        for c in range(k):
            if not in_use[c]:
                total += weights[c] * lone
            elif c != old and scores[c, place] - top > NEGLIGIBLE:
                total += math.exp(scores[c, place] - top)
            odds[c] = total
        point *= total + math.exp(own - top)
        if point < total:
            new = 0
            while odds[new] <= point:
                new += 1
        if new != old:
            z[row] = new
            add_row(sums, old, rows, row, -1.0)
            add_row(sums, new, rows, row, 1.0)
            sizes[old], sizes[new] = sizes[old] - 1, sizes[new] + 1
        if not in_use[new]:  # the row has opened a stick, which later rows may join
            log_peaks[new] = draw_gaussian(rng, model, new, sums[new], whiteners[new])
            score_tile(weights[new], log_peaks[new], whiteners[new], tiles[tile], scores[new])
            in_use[new], end = True, max(end, new + 1)


@compiled
def draw_gaussian(
    rng: np.random.Generator, model: GibbsModel, component: int, sums: np.ndarray, whitener: np.ndarray
) -> float:
    """Draw (μ, Σ) from the posterior, as the ``whitener`` W with |Wy|² = (x - μ)ᵀ Σ⁻¹ (x - μ).

    W is a Bartlett factor over the Cholesky factor, and its first column draws the mean.
    Returns the Gaussian's log density at μ.
    """
    root = cholesky_of_sum(model.priors[component], sums)
    p, dof = len(root) - 1, model.dof[component] + sums[0, 0]
    log_peak = -p / 2 * math.log(2 * math.pi)
    for i in range(1, p + 1):
        for j in range(i):
            whitener[i, j] = rng.standard_normal()
        whitener[i, i] = math.sqrt(2 * rng.standard_gamma((dof - p + i) / 2))
        for j in range(i, -1, -1):  # back substitution
            value = whitener[i, j] = whitener[i, j] / root[j, j]
            for k in range(j):
                whitener[i, k] -= value * root[j, k]
        log_peak += math.log(whitener[i, i])
    return log_peak


@compiled
def score_tile(
    weight: float, log_peak: float, whitener: np.ndarray, tile: np.ndarray, out: np.ndarray
) -> None:
    """Set ``out`` (m,) to the log of weight × density, for each column of ``tile`` (p + 1, m)."""
    whitened = np.dot(whitener, tile)
    out.fill(log_peak + math.log(weight + SMALLEST))
    for i in range(1, len(whitened)):
        for row in range(len(out)):
            out[row] -= 0.5 * whitened[i, row] * whitened[i, row]
