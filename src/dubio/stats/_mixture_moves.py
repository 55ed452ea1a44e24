"""Moves that add, merge and delete the components of a variational fit.

A move is tried on the few components that it touches and on their rows alone, which is cheap. It is
kept only if the bound over all rows then rises, so the bound never falls.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from ._mixture import MixtureFit, Prior, Rows, ascend, normalised, statistics_of

INVOLVED = 0.02  # a row takes part in a move if the components touched hold this much of it
NEIGHBOURLY = 0.05  # a component takes part if it holds, or would inherit, this share of the rows
FEWEST_TO_SPLIT = 8  # rows; fewer cannot pay for a second component
STRIDE = 3  # passes between two looks at the bound
MOST_STRIDES = 8
WORTHWHILE = 0.1  # nats; smaller gains are not worth a further pass


class Move(NamedTuple):
    """Replace some components by others, which share out the same rows."""

    old: np.ndarray  # (j,) components to replace
    owner: np.ndarray  # (m,) classes of their replacements
    responsibility: np.ndarray  # (n, m) to start from; only the ratios within a row matter


class Trial(NamedTuple):
    gain: float  # in the bound, as far as the rows involved can tell
    owner: np.ndarray  # of all components after the move, the replacements last
    responsibility: np.ndarray


Proposer: TypeAlias = Callable[[MixtureFit, int], Iterable[Move]]  # moves worth trying on one component


def converge(prior: Prior, rows: Rows, fit: MixtureFit, most_strides: int = MOST_STRIDES) -> MixtureFit:
    for _ in range(most_strides):
        before, fit = fit.bound, ascend(prior, rows, fit.statistics, STRIDE)
        if fit.bound - before < WORTHWHILE * len(fit.owner):
            break
    return fit


def start(prior: Prior, rows: Rows, owner: np.ndarray, responsibility: np.ndarray) -> MixtureFit:
    """A fit from (n, k) rough responsibilities. Every known class needs a component."""
    return converge(prior, rows, ascend(prior, rows, statistics_of(rows, owner, responsibility), 1))


def attempt(prior: Prior, rows: Rows, fit: MixtureFit, move: Move) -> Trial:
    """Refine a move on its own rows, until it converges or can no longer catch up."""
    responsibility = fit.responsibility
    kept = np.setdiff1d(np.arange(len(fit.owner)), move.old)
    others = fit.statistics.counts.take(kept)
    held = responsibility[:, move.old].sum(axis=1)
    involved = np.flatnonzero(held > INVOLVED)
    local = Rows(rows.X[involved], (rows.weight * held)[involved])

    def begin(owner: np.ndarray, shares: np.ndarray) -> MixtureFit:
        shares = shares[involved] / np.maximum(shares[involved].sum(axis=1, keepdims=True), 1e-300)
        return ascend(prior, local, statistics_of(local, owner, shares), STRIDE, others)

    to_beat = begin(fit.owner[move.old], responsibility[:, move.old]).bound
    trial = begin(move.owner, move.responsibility)
    for strides_left in range(MOST_STRIDES, 0, -1):
        before, trial = trial.bound, ascend(prior, local, trial.statistics, STRIDE, others)
        rise = trial.bound - before
        if rise < WORTHWHILE or trial.bound + rise * strides_left < to_beat:
            break
    replaced = np.zeros((len(held), len(move.owner)))
    replaced[involved] = trial.responsibility * held[involved, None]
    owner = np.concatenate([fit.owner[kept], move.owner])
    return Trial(trial.bound - to_beat, owner, np.hstack([responsibility[:, kept], replaced]))


def carry_out(prior: Prior, rows: Rows, trial: Trial) -> MixtureFit:
    return ascend(prior, rows, statistics_of(rows, trial.owner, trial.responsibility), STRIDE)


def improve(
    prior: Prior, rows: Rows, fit: MixtureFit, moves: Iterable[Move]
) -> tuple[MixtureFit, Move | None]:
    """Make the first of the moves that raises the bound, if any does."""
    for move in moves:
        trial = attempt(prior, rows, fit, move)
        if trial.gain > WORTHWHILE:
            moved = carry_out(prior, rows, trial)
            if moved.bound > fit.bound:
                return moved, move
    return fit, None


def sweep(
    prior: Prior, rows: Rows, fit: MixtureFit, propose: Proposer, most_moves: int
) -> Iterator[MixtureFit]:
    """Offer moves to each component, and again to those that a move made. Yields each better fit."""
    component = 0
    while component < len(fit.owner) and most_moves:
        fit, move = improve(prior, rows, fit, propose(fit, component))
        if move is None:
            component += 1
        else:  # the replacements went to the end of the queue
            component -= int(np.sum(move.old < component))
            most_moves -= 1
            yield fit


def search(
    prior: Prior, rows: Rows, fit: MixtureFit, rng: np.random.Generator, most_moves: int = 30
) -> Iterator[MixtureFit]:
    """Add, merge and delete components while that pays. Yields fits whose bounds never fall."""

    def grow(fit: MixtureFit, component: int) -> Iterator[Move]:
        yield from splits(prior, rows, fit, component, rng)
        yield from births(prior, rows, fit, component)

    def prune(fit: MixtureFit, component: int) -> Iterator[Move]:
        return removals(rows, fit, component, prior.novel)

    for propose in (grow, prune, grow, prune):
        for fit in sweep(prior, rows, fit, propose, most_moves):  # noqa: B020
            yield fit
        fit = converge(prior, rows, fit)
        yield fit


def addition(rows: Rows, fit: MixtureFit, members: np.ndarray, owner: int) -> Move:
    """A new component of class ``owner``, which starts with the rows in the mask ``members``."""
    responsibility = fit.responsibility
    old = _main_holders(rows.weight[members] @ responsibility[members])
    shares = np.column_stack([responsibility[:, old] * ~members[:, None], members])
    return Move(old, np.append(fit.owner[old], owner), shares)


def births(prior: Prior, rows: Rows, fit: MixtureFit, component: int) -> Iterator[Move]:
    """Novel components from a component's outermost rows: one clump, or all of them."""
    members, Z = _standardised(prior, rows, fit, component)
    if len(members) < 2:
        return
    outer = np.argsort(-np.sum(Z**2, axis=1))[: max(2, len(members) // 5)]
    anchor = Z[outer[min(2, len(outer) - 1)]]  # not the very farthest, which may be alone
    nearby = np.argsort(np.sum((Z - anchor) ** 2, axis=1))
    for chosen in (nearby[: min(FEWEST_TO_SPLIT, len(outer))], nearby[: len(members) // 2], outer):
        yield addition(rows, fit, np.isin(np.arange(len(rows.X)), members[chosen]), prior.novel)


def splits(
    prior: Prior, rows: Rows, fit: MixtureFit, component: int, rng: np.random.Generator
) -> Iterator[Move]:
    """A component cut in two of its own class: across its length, or as two that cross."""
    owner = fit.owner[component]
    members, Z = _standardised(prior, rows, fit, component)
    if prior.concentration[owner] == 0 or len(members) < FEWEST_TO_SPLIT:
        return
    along = Z @ np.linalg.eigh(Z.T @ Z)[1][:, -1]
    halves = [along > 0]
    if owner == prior.novel:
        length = np.linalg.norm(Z, axis=1) + 1e-300
        alignment = np.abs(Z @ Z[rng.choice(len(Z), p=length**2 / np.sum(length**2))]) / length
        halves.append(alignment > np.median(alignment))
    held = fit.responsibility[:, component]
    for half in halves:
        second = np.isin(np.arange(len(held)), members[half])
        yield Move(np.array([component]), np.array([owner, owner]), np.column_stack([~second, second]) * 1.0)


def removals(rows: Rows, fit: MixtureFit, component: int, novel: int) -> Iterator[Move]:
    """A component deleted, or merged with its closest of the same class. A known class keeps one."""
    siblings = np.flatnonzero((fit.owner == fit.owner[component]) & (np.arange(len(fit.owner)) != component))
    if len(siblings) or fit.owner[component] == novel:
        yield deletion(rows, fit, np.array([component]))
    if len(siblings):
        responsibility = fit.responsibility
        inherited = responsibility[:, component] @ np.exp(normalised(fit.log_responsibility[:, siblings]))
        pair = np.array([component, siblings[inherited.argmax()]])
        yield Move(pair, fit.owner[pair[:1]], responsibility[:, pair].sum(axis=1, keepdims=True))


def deletion(rows: Rows, fit: MixtureFit, components: np.ndarray) -> Move:
    """The components' rows go to those that fit them next best."""
    rest, inherited = inheritance(rows, fit, components)
    heirs = rest[_main_holders(inherited)]
    shares = np.exp(normalised(fit.log_responsibility[:, heirs]))
    return Move(np.concatenate([components, heirs]), fit.owner[heirs], shares)


def inheritance(rows: Rows, fit: MixtureFit, components: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The other components, and how many rows each would take over from these."""
    rest = np.setdiff1d(np.arange(len(fit.owner)), components)
    held = rows.weight * np.exp(fit.log_responsibility[:, components]).sum(axis=1)
    return rest, held @ np.exp(normalised(fit.log_responsibility[:, rest]))


def _main_holders(held: np.ndarray) -> np.ndarray:
    return np.flatnonzero(held >= min(NEIGHBOURLY * held.sum(), held.max()))


def _standardised(prior: Prior, rows: Rows, fit: MixtureFit, component: int) -> tuple[np.ndarray, np.ndarray]:
    """A component's rows, and their offsets from its mean in the units of its prior's scale."""
    members = np.flatnonzero(fit.log_responsibility.argmax(axis=1) == component)
    root = np.linalg.cholesky(prior.niw.scale[fit.owner[component]])
    offsets = rows.X[members] - fit.statistics.moments.mean[component]
    return members, np.linalg.solve(root, offsets.T).T
