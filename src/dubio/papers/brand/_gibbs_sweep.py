"""The compiled sweep of the blocked Gibbs sampler (Ishwaran and James, 2001).

The Gaussians of empty sticks are integrated out, not drawn. A draw from a vague prior almost
never lands on a row, so this is what lets a stray open a stick, and it makes spare sticks free.
"""

import math

import numpy as np

from ._compiling import compiled
from ._gibbs_components import add_row, draw_gaussian, log_densities
from ._gibbs_moves import (
    State,
    Target,
    log_allocation_prior,
    log_marginal,
    random_below,
    split_or_merge,
    swap,
    update_concentration,
)

SMALLEST = 1e-300  # stands in for a weight that has underflowed to zero
NEGLIGIBLE = -37.0  # exp of less than this vanishes beside 1
SPLITS_OR_MERGES = 2  # proposals a sweep: together they cost about what the rest of it does
TRACED = ("novelty_share", "n_novel_components", "concentration", "log_joint")


@compiled
def draw_weights(rng: np.random.Generator, target: Target, state: State, weights: np.ndarray) -> float:
    """Set every component's weight: π for a known class, π₀ω for a stick. Returns π₀."""
    sizes, n_known = state.sizes, len(target.dirichlet) - 1
    beyond = float(len(state.z))
    total = 0.0
    for c in range(n_known):
        weights[c] = rng.standard_gamma(target.dirichlet[c] + sizes[c])
        total += weights[c]
        beyond -= sizes[c]
    left = rng.standard_gamma(target.dirichlet[n_known] + beyond)
    share = left / (total + left)
    for c in range(n_known, len(sizes) - 1):
        beyond -= sizes[c]
        taken, passed = rng.standard_gamma(1 + sizes[c]), rng.standard_gamma(state.concentration[0] + beyond)
        weights[c] = left * taken / (taken + passed)
        left *= passed / (taken + passed)
    weights[-1] = left
    return share  # the weights are left unnormalised, since only their ratios matter


@compiled
def draw_allocations(rng: np.random.Generator, target: Target, state: State, weights: np.ndarray) -> None:
    """Draw the Gaussians in use, then each row's component."""
    z, sizes, sums, _ = state
    rows, tiles, log_lone = target.rows, target.tiles, target.log_lone
    n_known, k = len(target.dirichlet) - 1, len(sizes)
    _, width, tile_rows = tiles.shape
    whiteners = np.zeros((k, width, width))
    log_peaks, odds = np.zeros(k), np.zeros(k)
    scores, work = np.empty((k, tile_rows)), np.empty((width, tile_rows))
    end = 0  # every component from here on is an empty stick
    for c in range(k):
        if c < n_known or sizes[c] > 0:
            log_peaks[c] = draw_gaussian(rng, target.priors[c], target.dof[c], sums[c], whiteners[c])
            log_peaks[c] += math.log(weights[c] + SMALLEST)
            end = c + 1
    spare = log_spare = -1.0  # weight of the empty sticks; negative when it must be summed again

    for row in range(len(z)):
        tile, place = row // tile_rows, row % tile_rows
        if place == 0:
            for c in range(end):
                if c < n_known or sizes[c] > 0:
                    log_densities(whiteners[c], log_peaks[c], tiles[tile], work, scores[c])
        old = z[row]
        sizes[old] -= 1
        if spare < 0 or (old >= n_known and sizes[old] == 0):
            spare = 0.0
            for c in range(n_known, k):
                spare += weights[c] if sizes[c] == 0 else 0.0
            log_spare = math.log(spare)

        own = scores[old, place] if old < n_known or sizes[old] > 0 else -math.inf
        rival = lone = log_spare + log_lone[row]
        for c in range(end):
            if c != old and (c < n_known or sizes[c] > 0) and scores[c, place] > rival:
                rival = scores[c, place]
        point = rng.random()
        if point * math.exp(own - rival) > (1 - point) * end:  # it stays even if every rival is the best one
            sizes[old] += 1
            continue

        top, total = own if own > rival else rival, 0.0
        for c in range(end):
            if c != old and (c < n_known or sizes[c] > 0) and scores[c, place] - top > NEGLIGIBLE:
                total += math.exp(scores[c, place] - top)
            odds[c] = total
        leaving = total + math.exp(lone - top)
        point *= leaving + math.exp(own - top)
        new = old
        if point < total:
            new = 0
            while odds[new] <= point:
                new += 1
        elif point <= leaving:
            point = rng.random() * spare
            for c in range(n_known, k):
                if sizes[c] == 0 and point >= 0:
                    new = c
                    point -= weights[c]

        z[row] = new
        sizes[new] += 1
        if new != old:
            add_row(sums, old, rows, row, -1.0)
            add_row(sums, new, rows, row, 1.0)
        if new >= n_known and sizes[new] == 1:  # the row has opened a stick, which later rows may join
            c = new
            log_peaks[c] = draw_gaussian(rng, target.priors[c], target.dof[c], sums[c], whiteners[c])
            log_peaks[c] += math.log(weights[c] + SMALLEST)
            log_densities(whiteners[c], log_peaks[c], tiles[tile], work, scores[c])
            end = c + 1 if c >= end else end
            spare = -1.0


@compiled
def run_sweeps(
    rng: np.random.Generator, target: Target, state: State, trace: np.ndarray, path: np.ndarray
) -> None:
    """Advance a chain. Each sweep fills a row of ``trace`` (`TRACED`) and one of ``path`` (its z)."""
    z, sizes, sums, concentration = state
    n_known, k = len(target.dirichlet) - 1, len(sizes)
    weights = np.zeros(k)
    for sweep in range(len(trace)):
        for _ in range(SPLITS_OR_MERGES):
            split_or_merge(rng, target, state)
        other = random_below(rng, 2 * n_known + 2)  # a known class, or one of the first and largest sticks
        if other < k:
            swap(rng, target, state, random_below(rng, n_known), other)
        for c in range(n_known, k - 1):
            if sizes[c] + sizes[c + 1] > 0:
                swap(rng, target, state, c, c + 1)
        if target.concentration_shape > 0:
            update_concentration(rng, target, state)
        trace[sweep, 0] = draw_weights(rng, target, state, weights)
        draw_allocations(rng, target, state, weights)

        trace[sweep, 1] = 0
        trace[sweep, 2] = concentration[0]
        trace[sweep, 3] = log_allocation_prior(sizes, target.dirichlet, concentration[0])
        for c in range(k):
            if sizes[c] > 0:
                trace[sweep, 1] += c >= n_known
                trace[sweep, 3] += log_marginal(target, c, sums[c])
        for row in range(len(z)):
            path[sweep, row] = z[row]
