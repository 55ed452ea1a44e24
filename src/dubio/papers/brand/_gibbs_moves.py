"""Metropolis-Hastings moves that shift whole groups of rows, which row-by-row sampling cannot.

Each shares out the rows of two components, a and b, with weights, means and covariances integrated out.
"""

import math

import numpy as np

from ._compiling import compiled
from ._gibbs_state import GibbsModel, GibbsState, add_row, log_allocation_prior, log_marginal

TO_KNOWN = 0.125  # share of splits aimed at a known class, which is seldom empty


@compiled
def swap(rng: np.random.Generator, model: GibbsModel, state: GibbsState, a: int, b: int) -> None:
    """Propose that two components exchange all their rows.

    Between sticks this mends their order. With a known class it frees one that has drifted onto
    a novel cluster, or returns its own rows to it.
    """
    z, sizes, sums, _ = state
    if a == b or sizes[a] + sizes[b] == 0:
        return
    log_ratio = log_prior_ratio(model.dirichlet, state, a, b, sizes[a] - sizes[b])
    if a < model.n_known or b < model.n_known:  # the sticks share one prior
        log_ratio += log_likelihood_ratio(model, sums, a, b, sums[b], sums[a])
    if math.log(rng.random()) < log_ratio:
        for row in range(len(z)):
            if z[row] == a or z[row] == b:
                z[row] = a + b - z[row]
        set_sums(state, a, b, sums[b], sums[a])


@compiled
def split_or_merge(rng: np.random.Generator, model: GibbsModel, state: GibbsState) -> None:
    """Pick two rows. Propose to split their component if they share one, and to merge theirs if not.

    This is Dahl's sequentially allocated move, over known classes and sticks alike. The first
    row stays put. A split sends the second to an empty component.
    """
    z, sizes, sums, _ = state
    first, second = random_below(rng, len(z)), random_below(rng, len(z))
    if first == second:
        return
    a, is_split = z[first], z[first] == z[second]
    b = draw_vacancy(rng, sizes, model.n_known) if is_split else z[second]
    if b < 0:
        return
    threshold = math.log(rng.random())
    log_choice = log_vacancy_chance(sizes, model.n_known, b)  # in this split, or in this merge's reverse
    apart, parts = z.copy(), np.zeros((2, sums.shape[1], sums.shape[2]))
    if is_split:
        threshold += log_choice + allocate_in_turn(rng, model, apart, first, second, b)
        for row in range(len(z)):
            if z[row] == a:
                add_row(parts, 1 if apart[row] == b else 0, model.rows, row, 1.0)
    else:
        threshold -= log_choice
        add_matrix(parts[0], sums[a])
        add_matrix(parts[0], sums[b])

    log_ratio = log_likelihood_ratio(model, sums, a, b, parts[0], parts[1])
    log_ratio += log_prior_ratio(model.dirichlet, state, a, b, parts[1, 0, 0] - sizes[b])
    if not is_split and log_ratio > threshold:  # the reverse split can only lower the ratio
        log_ratio += allocate_in_turn(rng, model, apart, first, second, b)
    if log_ratio > threshold:
        for row in range(len(z)):
            z[row] = a if z[row] == b else apart[row]
        set_sums(state, a, b, parts[0], parts[1])


@compiled
def allocate_in_turn(
    rng: np.random.Generator, model: GibbsModel, z: np.ndarray, first: int, second: int, b: int
) -> float:
    """Deal rows in random order to ``first``'s component or ``b``, by how well each predicts them so far.

    Writes the deal to ``z``, and returns its log probability. If the two rows are already apart,
    nothing is drawn: it is the probability of the deal that ``z`` holds.
    """
    a, is_split = z[first], z[first] == z[second]
    rows, width = model.rows, model.rows.shape[1]
    order, n_members = np.empty(len(z), np.int64), 2
    order[0], order[1] = first, second
    for row in range(len(z)):
        if (z[row] == a or z[row] == b) and row != first and row != second:
            place = 2 + random_below(rng, n_members - 1)
            order[n_members] = order[place]
            order[place] = row
            n_members += 1

    inverses = np.zeros((2, width, width))  # A⁻¹ of each side, kept up by Sherman-Morrison
    solved = np.empty((2, width))  # A⁻¹y
    size, precision, dof, log_det = np.zeros(2), np.zeros(2), np.zeros(2), np.zeros(2)
    leverage, log_growth, log_peak, score = np.zeros(2), np.zeros(2), np.zeros(2), np.zeros(2)
    for side in range(2):
        c = b if side else a
        add_matrix(inverses[side], model.inverses[c])
        precision[side], dof[side], log_det[side] = model.priors[c, 0, 0], model.dof[c], model.log_dets[c]

    log_probability, probability = 0.0, 1.0  # the second is folded into the first before it underflows
    for turn in range(n_members):
        row = order[turn]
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
        side = turn
        if turn >= 2:
            to_b = 1 / (1 + math.exp(score[0] - score[1]))
            side = int(rng.random() < to_b if is_split else z[row] == b)
            probability *= to_b if side else 1 - to_b
            if probability < 1e-100:
                log_probability, probability = log_probability + math.log(probability), 1.0
        z[row] = b if side else a
        add_row(inverses, side, solved, side, -1 / (1 + leverage[side]))
        log_det[side] += log_growth[side]
        size[side] += 1
        # The peak of size × Student t. Any score gives a valid move, so Stirling replaces the gammas.
        sharpness = (dof[side] + size[side] + 1 - width / 2) / (1 + 1 / (precision[side] + size[side]))
        log_peak[side] = math.log(size[side]) + ((width - 1) * math.log(sharpness) - log_det[side]) / 2
    return log_probability + math.log(probability)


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
def log_prior_ratio(dirichlet: np.ndarray, state: GibbsState, a: int, b: int, n_moved: float) -> float:
    """For moving so many rows from a to b."""
    after, concentration = state.sizes.copy(), state.concentration[0]
    after[a] -= n_moved
    after[b] += n_moved
    before = log_allocation_prior(state.sizes, dirichlet, concentration)
    return log_allocation_prior(after, dirichlet, concentration) - before


@compiled
def log_likelihood_ratio(
    model: GibbsModel, sums: np.ndarray, a: int, b: int, new_a: np.ndarray, new_b: np.ndarray
) -> float:
    before = log_marginal(model, a, sums[a]) + log_marginal(model, b, sums[b])
    return log_marginal(model, a, new_a) + log_marginal(model, b, new_b) - before


@compiled
def set_sums(state: GibbsState, a: int, b: int, new_a: np.ndarray, new_b: np.ndarray) -> None:
    """Cell by cell, so that the new sums may be each other's old ones."""
    state.sizes[a], state.sizes[b] = new_a[0, 0], new_b[0, 0]
    for i in range(len(new_a)):
        for j in range(len(new_a)):
            state.sums[a, i, j], state.sums[b, i, j] = new_a[i, j], new_b[i, j]


@compiled
def add_matrix(total: np.ndarray, term: np.ndarray) -> None:
    for i in range(len(term)):
        for j in range(len(term)):
            total[i, j] += term[i, j]


@compiled
def random_below(rng: np.random.Generator, n: int) -> int:
    return int(rng.random() * n)  # rng.integers would add seconds of compiling
