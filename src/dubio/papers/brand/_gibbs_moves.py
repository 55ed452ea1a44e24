"""Metropolis-Hastings moves that shift whole groups of rows, which row-by-row sampling cannot.

They act on the allocation alone, with weights, means and covariances integrated out.
"""

import math
from typing import NamedTuple

import numpy as np

from ._compiling import compiled
from ._gibbs_components import add_row, cholesky_of_sum, divide_by_root, log_normaliser

TO_KNOWN = 0.125  # share of splits aimed at a known class, which is seldom empty


class Target(NamedTuple):
    """The posterior to sample. Of its k components, the g known classes come first, then the sticks."""

    rows: np.ndarray  # (n, p + 1) each row after a leading 1
    tiles: np.ndarray  # (t, p + 1, m) the same, transposed in cache-sized pieces, padded with zeros
    log_lone: np.ndarray  # (n,) log density of each row as the only one on a stick
    priors: np.ndarray  # (k, p + 1, p + 1) see `_gibbs_components`
    dof: np.ndarray  # (k,)
    log_normalisers: np.ndarray  # (k,) of the priors
    dirichlet: np.ndarray  # (g + 1,) the known classes' parameters, then the novelty's
    concentration_shape: float  # of γ's Gamma prior; 0 holds γ fixed
    concentration_rate: float


class State(NamedTuple):
    """One chain's position, changed in place."""

    z: np.ndarray  # (n,) each row's component
    sizes: np.ndarray  # (k,) as floats
    sums: np.ndarray  # (k, p + 1, p + 1) Σ yyᵀ over each component's rows
    concentration: np.ndarray  # (1,) γ


@compiled
def log_allocation_prior(sizes: np.ndarray, dirichlet: np.ndarray, concentration: float) -> float:
    """log p(z | γ) up to a constant: a Dirichlet-multinomial, then a beta-binomial for each stick."""
    n_known = len(dirichlet) - 1
    total = beyond = 0.0
    for c in range(n_known):
        total += math.lgamma(dirichlet[c] + sizes[c])
    for c in range(len(sizes) - 1, n_known - 1, -1):
        if c < len(sizes) - 1 and sizes[c] + beyond > 0:  # the last stick takes all that is left
            total += math.log(concentration) + math.lgamma(1 + sizes[c]) + math.lgamma(concentration + beyond)
            total -= math.lgamma(1 + concentration + sizes[c] + beyond)
        beyond += sizes[c]
    return total + math.lgamma(dirichlet[n_known] + beyond)


@compiled
def log_marginal(target: Target, component: int, sums: np.ndarray) -> float:
    """Log likelihood of the rows behind ``sums``, were they the component's."""
    if sums[0, 0] == 0:
        return 0.0
    posterior = log_normaliser(target.priors[component], target.dof[component], sums)
    return posterior - target.log_normalisers[component]


@compiled
def random_below(rng: np.random.Generator, n: int) -> int:
    return int(rng.random() * n)  # rng.integers would add seconds of compiling


@compiled
def update_concentration(rng: np.random.Generator, target: Target, state: State) -> None:
    """A random-walk step on log γ."""
    old = state.concentration[0]
    step = rng.standard_normal()
    new = old * math.exp(step)
    log_ratio = target.concentration_shape * step - target.concentration_rate * (new - old)
    log_ratio += log_allocation_prior(state.sizes, target.dirichlet, new)
    log_ratio -= log_allocation_prior(state.sizes, target.dirichlet, old)
    if math.log(rng.random()) < log_ratio:
        state.concentration[0] = new


@compiled
def swap(rng: np.random.Generator, target: Target, state: State, a: int, b: int) -> None:
    """Propose that two components exchange all their rows.

    Between sticks this mends their order. With a known class it frees one that has drifted onto
    a novel cluster, or returns its own rows to it.
    """
    z, sizes, sums, concentration = state
    if a == b or sizes[a] + sizes[b] == 0:
        return
    log_ratio = -log_allocation_prior(sizes, target.dirichlet, concentration[0])
    sizes[a], sizes[b] = sizes[b], sizes[a]
    log_ratio += log_allocation_prior(sizes, target.dirichlet, concentration[0])
    n_known = len(target.dirichlet) - 1
    if a < n_known or b < n_known:
        log_ratio += log_marginal(target, a, sums[b]) + log_marginal(target, b, sums[a])
        log_ratio -= log_marginal(target, a, sums[a]) + log_marginal(target, b, sums[b])
    if math.log(rng.random()) >= log_ratio:
        sizes[a], sizes[b] = sizes[b], sizes[a]
        return
    for row in range(len(z)):
        z[row] = b if z[row] == a else a if z[row] == b else z[row]
    for i in range(sums.shape[1]):
        for j in range(sums.shape[1]):
            sums[a, i, j], sums[b, i, j] = sums[b, i, j], sums[a, i, j]


@compiled
def draw_vacancy(rng: np.random.Generator, sizes: np.ndarray, n_known: int) -> int:
    """An empty component, or -1. Early sticks are favoured, as they are by the prior."""
    if rng.random() < TO_KNOWN:
        c = random_below(rng, n_known)
        return c if sizes[c] == 0 else -1
    for c in range(n_known, len(sizes)):
        if sizes[c] == 0 and rng.random() < 0.5:
            return c
    return -1


@compiled
def log_vacancy_chance(sizes: np.ndarray, n_known: int, component: int) -> float:
    """Log probability that `draw_vacancy` gives ``component`` when that is empty."""
    if component < n_known:
        return math.log(TO_KNOWN / n_known)
    coins = 1
    for c in range(n_known, component):
        coins += sizes[c] == 0
    return math.log(1 - TO_KNOWN) - coins * math.log(2)


@compiled
def split_or_merge(rng: np.random.Generator, target: Target, state: State) -> None:
    """Pick two rows. Propose to split their component if they share one, and to merge theirs if not.

    This is Dahl's sequentially allocated move, over known classes and sticks alike. The first
    row stays put. A split sends the second to an empty component.
    """
    z, sizes, sums, concentration = state
    first, second = random_below(rng, len(z)), random_below(rng, len(z))
    if first == second:
        return
    a, b = z[first], z[second]
    is_split = a == b
    n_known = len(target.dirichlet) - 1
    if is_split:
        b = draw_vacancy(rng, sizes, n_known)
        if b < 0:
            return
    log_choice = log_vacancy_chance(sizes, n_known, b)  # in this split, or in the one that undoes this merge

    width = sums.shape[1]
    proposed = np.zeros((2, width, width))  # sums of a and b
    members = np.empty(int(sizes[a] + sizes[b]), np.int64)
    leaves = np.empty(len(members), np.bool_)  # whether each member is in b when they are apart
    threshold = math.log(rng.random())
    if is_split:
        threshold += log_choice + allocate_in_turn(rng, target, z, first, second, b, members, leaves)
        for member in range(len(members)):
            add_row(proposed, 1 if leaves[member] else 0, target.rows, members[member], 1.0)
    else:
        threshold -= log_choice
        for i in range(width):
            for j in range(width):
                proposed[0, i, j] = sums[a, i, j] + sums[b, i, j]

    log_ratio = log_marginal(target, a, proposed[0]) + log_marginal(target, b, proposed[1])
    log_ratio -= log_marginal(target, a, sums[a]) + log_marginal(target, b, sums[b])
    log_ratio -= log_allocation_prior(sizes, target.dirichlet, concentration[0])
    sizes[a], sizes[b] = proposed[0, 0, 0], proposed[1, 0, 0]
    log_ratio += log_allocation_prior(sizes, target.dirichlet, concentration[0])
    sizes[a], sizes[b] = sums[a, 0, 0], sums[b, 0, 0]
    if not is_split and log_ratio > threshold:  # the reverse split can only lower the ratio
        log_ratio += allocate_in_turn(rng, target, z, first, second, b, members, leaves)
    if log_ratio > threshold:
        for member in range(len(members)):
            z[members[member]] = b if is_split and leaves[member] else a
        sizes[a], sizes[b] = proposed[0, 0, 0], proposed[1, 0, 0]
        for i in range(width):
            for j in range(width):
                sums[a, i, j], sums[b, i, j] = proposed[0, i, j], proposed[1, i, j]


@compiled
def allocate_in_turn(
    rng: np.random.Generator,
    target: Target,
    z: np.ndarray,
    first: int,
    second: int,
    b: int,
    members: np.ndarray,
    leaves: np.ndarray,
) -> float:
    """Deal rows in random order to ``first``'s component or ``b``, by how well each predicts them so far.

    Fills ``members`` and ``leaves``, and returns the log probability of the deal. If the two
    rows are already apart, nothing is drawn: it is the probability of the deal that ``z`` holds.
    """
    a, rows, width = z[first], target.rows, target.rows.shape[1]
    members[0], members[1] = first, second
    dealt = 2
    for row in range(len(z)):
        if (z[row] == a or z[row] == b) and row != first and row != second:
            place = 2 + random_below(rng, dealt - 1)
            members[dealt] = members[place]
            members[place] = row
            dealt += 1

    inverses = np.zeros((2, width, width))  # A⁻¹ of each side, kept up by Sherman-Morrison
    solved = np.empty((2, width))  # A⁻¹y
    size, precision, dof = np.zeros(2), np.zeros(2), np.zeros(2)
    log_det, leverage, log_growth = np.zeros(2), np.zeros(2), np.zeros(2)
    log_peak, score = np.zeros(2), np.zeros(2)
    for side in range(2):
        component = b if side else a
        root = cholesky_of_sum(target.priors[component], inverses[side])
        inverse_root = np.zeros((width, width))
        for i in range(width):
            inverse_root[i, i] = 1.0
            log_det[side] += 2 * math.log(root[i, i]) if i else 0.0
        divide_by_root(inverse_root, root)
        for i in range(width):
            add_row(inverses, side, inverse_root, i, 1.0)
        precision[side], dof[side] = target.priors[component, 0, 0], target.dof[component]

    log_probability, probability = 0.0, 1.0  # the second is folded into the first before it underflows
    for member in range(len(members)):
        row = members[member]
        for side in range(2):
            total = 0.0
            for i in range(width):
                value = 0.0
                for j in range(width):
                    value += inverses[side, i, j] * rows[row, j]
                solved[side, i] = value
                total += value * rows[row, i]
            leverage[side] = total if total > 0 else 0.0
            log_growth[side] = math.log((1 + leverage[side]) / (1 + 1 / (precision[side] + size[side])))
            score[side] = log_peak[side] - (dof[side] + size[side] + 1) / 2 * log_growth[side]
        side = member
        if member >= 2:
            to_b = 1 / (1 + math.exp(score[0] - score[1]))
            side = 1 if (rng.random() < to_b if z[second] == a else z[row] == b) else 0
            probability *= to_b if side else 1 - to_b
            if probability < 1e-100:
                log_probability, probability = log_probability + math.log(probability), 1.0
        leaves[member] = side == 1
        add_row(inverses, side, solved, side, -1 / (1 + leverage[side]))
        log_det[side] += log_growth[side]
        size[side] += 1
        # The peak of size × Student t. Any score gives a valid move, so Stirling replaces the gammas.
        sharpness = (dof[side] + size[side] + 1 - width / 2) / (1 + 1 / (precision[side] + size[side]))
        log_peak[side] = math.log(size[side]) + ((width - 1) * math.log(sharpness) - log_det[side]) / 2
    return log_probability + math.log(probability)
