"""BRAND's posterior by the mean-field approximation, with moves that add and remove novel components.

A move is tried on the few components that it touches and on their rows alone, which is cheap. It is kept only
if the bound over all rows then rises.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, digamma, gammaln, log_softmax, softmax, xlogy

from ..._runtime import blas_threads
from ._model import MOST_STARTING_CLUSTERS, BrandPrior, Posterior, starting_allocation
from ._niw import expected_log_density, log_normaliser, update

# Novel shares to start from. Rows seldom leave a known class for a novel one that began too small.
STARTING_SHARES = (0.0, 0.3, 0.6, 0.8)
INVOLVED = 0.02  # a row takes part in a move if the components touched hold this much of it
NEIGHBOURLY = 0.05  # a component takes part if it holds, or would inherit, this share of the rows
FEWEST_TO_SPLIT = 8  # rows; fewer cannot pay for a second component
STRIDE, MOST_STRIDES = 3, 8  # passes between two looks at the bound
MOST_MOVES = 30  # in one round
WORTHWHILE = 0.1  # nats; smaller gains are not worth a further pass
NEGLIGIBLE = 1e-10  # responsibilities below this count as zero, which makes the scatter sums sparse


class Rows(NamedTuple):
    """A batch, or the part of it that some components hold while the others stay as they are."""

    Z: np.ndarray  # (n, p)
    weight: np.ndarray  # (n,) the share of each row that is in play
    other_owner: np.ndarray = np.zeros(0, int)  # of the components that stay
    other_size: np.ndarray = np.zeros(0)


class MeanField(NamedTuple):
    owner: np.ndarray  # (k,) each component's known class, or for a novel one the number of those
    log_responsibility: np.ndarray  # (n, k)
    bound: float

    @property
    def responsibility(self) -> np.ndarray:
        return np.exp(self.log_responsibility)


class Move(NamedTuple):
    """Replace some components by others, which share out the same rows."""

    old: np.ndarray  # (j,) components to replace
    owner: np.ndarray  # (m,) of their replacements
    shares: np.ndarray  # (n, m) to start from; only the ratios within a row matter


def approximate(Z: np.ndarray, prior: BrandPrior, rng: np.random.Generator) -> Posterior:
    """Climb the bound for the batch ``Z`` (n, p). Each row goes to its likeliest component."""
    n_known, rows = prior.n_known, Rows(Z, np.ones(len(Z)))

    def start(share: float, n_clusters: int) -> MeanField:
        z = starting_allocation(Z, prior, share, n_clusters, rng)
        components = np.union1d(np.arange(n_known), z)
        responsibility = (z[:, None] == components).astype(float)
        return converge(prior, rows, np.minimum(components, n_known), responsibility)

    with blas_threads(1):
        starts = [start(0, MOST_STARTING_CLUSTERS), *(start(share, 1) for share in STARTING_SHARES)]
        fit = search(prior, rows, max(starts, key=lambda fit: fit.bound))
    shares = fit.responsibility @ np.eye(n_known + 1)[fit.owner]
    return Posterior(shares.clip(0, 1), fit.log_responsibility.argmax(axis=1)[None])


def ascend(
    prior: BrandPrior, rows: Rows, owner: np.ndarray, responsibility: np.ndarray, n_passes: int = STRIDE
) -> MeanField:
    """Alternate between the parameters' posterior and the (n, k) responsibilities. The bound never falls."""
    beliefs, owners = prior.beliefs.take(owner), np.append(owner, rows.other_owner)
    for passes_left in range(n_passes, -1, -1):
        mass = np.where(responsibility < NEGLIGIBLE, 0, responsibility) * rows.weight[:, None]
        posterior = update(beliefs, rows.Z, mass)
        log_weights, allocation = _weights(prior, owners, np.append(mass.sum(axis=0), rows.other_size))
        if passes_left:
            log_joint = expected_log_density(posterior, rows.Z) + log_weights[: len(owner)]
            log_responsibility = log_softmax(log_joint, axis=1)
            responsibility = np.exp(log_responsibility)
    likelihood = np.sum(log_normaliser(posterior) - log_normaliser(beliefs))
    return MeanField(owner, log_responsibility, likelihood + allocation - xlogy(mass, responsibility).sum())


def _weights(prior: BrandPrior, owner: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, float]:
    """Each component's expected log weight, and the log probability of an allocation with these sizes."""
    before = prior.dirichlet
    after = before + np.bincount(owner, size, len(before))
    log_weights = digamma(after[owner]) - digamma(after.sum())
    allocation = np.sum(gammaln(after) - gammaln(before)) - gammaln(after.sum()) + gammaln(before.sum())
    sticks = np.flatnonzero(owner == prior.n_known)
    sticks = sticks[np.argsort(-size[sticks], kind="stable")]  # largest first gives the best bound
    taken, left = 1 + size[sticks], prior.concentration + size[sticks].sum() - np.cumsum(size[sticks])
    log_left = digamma(left) - digamma(taken + left)
    log_weights[sticks] += digamma(taken) - digamma(left) + np.cumsum(log_left)
    return log_weights, allocation + np.sum(betaln(taken, left) + np.log(prior.concentration))


def converge(
    prior: BrandPrior, rows: Rows, owner: np.ndarray, responsibility: np.ndarray, to_beat: float = -np.inf
) -> MeanField:
    """Ascend until the bound settles, or can no longer catch up."""
    fit = ascend(prior, rows, owner, responsibility)
    for strides_left in range(MOST_STRIDES, 0, -1):
        before, fit = fit, ascend(prior, rows, owner, fit.responsibility)
        rise = fit.bound - before.bound
        if rise < WORTHWHILE or fit.bound + rise * strides_left < to_beat:
            break
    return fit


def search(prior: BrandPrior, rows: Rows, fit: MeanField) -> MeanField:
    """Grow and prune, twice. Each component is offered moves, and so are those that a move made."""
    for grow in (True, False) * 2:
        component = n_moves = 0
        while component < len(fit.owner) and n_moves < MOST_MOVES:
            moves = _additions(prior, rows.Z, fit, component) if grow else _removal(prior, fit, component)
            for move in moves:
                moved = _attempt(prior, rows, fit, move)
                if moved.bound > fit.bound:
                    fit, n_moves = moved, n_moves + 1
                    component -= int(np.sum(move.old < component))  # the replacements went to the end
                    break
            else:
                component += 1
        fit = converge(prior, rows, fit.owner, fit.responsibility)
    return fit


def _attempt(prior: BrandPrior, rows: Rows, fit: MeanField, move: Move) -> MeanField:
    """The fit after the move, or as it was if the rows involved show no gain."""
    responsibility, kept = fit.responsibility, np.setdiff1d(np.arange(len(fit.owner)), move.old)
    held = responsibility[:, move.old].sum(axis=1)
    some = np.flatnonzero(held > INVOLVED)
    local = Rows(rows.Z[some], held[some], fit.owner[kept], responsibility[:, kept].sum(axis=0))
    now = responsibility[np.ix_(some, move.old)] / held[some, None]
    to_beat = ascend(prior, local, fit.owner[move.old], now).bound
    shares = move.shares[some] / np.maximum(move.shares[some].sum(axis=1, keepdims=True), 1e-300)
    trial = converge(prior, local, move.owner, shares, to_beat)
    if trial.bound <= to_beat + WORTHWHILE:
        return fit
    replaced = np.zeros((len(held), len(move.owner)))
    replaced[some] = trial.responsibility * held[some, None]
    owner = np.append(fit.owner[kept], move.owner)
    return ascend(prior, rows, owner, np.hstack([responsibility[:, kept], replaced]))


def _additions(prior: BrandPrior, Z: np.ndarray, fit: MeanField, component: int) -> Iterator[Move]:
    """A novel component from some of this one's rows: a half, a clump of its outermost, or all of those."""
    members = np.flatnonzero(fit.log_responsibility.argmax(axis=1) == component)
    if len(members) < 2:
        return
    novel, owner = prior.n_known, fit.owner[component]
    root = np.linalg.cholesky(prior.beliefs.scale[owner])
    offsets = np.linalg.solve(root, (Z[members] - Z[members].mean(axis=0)).T).T
    outer = np.argsort(-np.sum(offsets**2, axis=1))[: max(2, len(members) // 5)]
    anchor = offsets[outer[min(2, len(outer) - 1)]]  # not the very farthest, which may be alone
    nearby = np.argsort(np.sum((offsets - anchor) ** 2, axis=1))
    subsets = [nearby[: min(FEWEST_TO_SPLIT, len(outer))], nearby[: len(members) // 2], outer]
    if owner == novel and len(members) >= FEWEST_TO_SPLIT:  # first cut it across its length
        subsets.insert(0, offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1] > 0)
    responsibility = fit.responsibility
    for subset in subsets:
        taken = np.isin(np.arange(len(Z)), members[subset])
        if taken.any():
            old = _main_holders(taken @ responsibility)
            shares = np.column_stack([responsibility[:, old] * ~taken[:, None], taken])
            yield Move(old, np.append(fit.owner[old], novel), shares)


def _removal(prior: BrandPrior, fit: MeanField, component: int) -> Iterator[Move]:
    """A novel component's rows go to those that fit them next best, which may merge it into one."""
    if fit.owner[component] == prior.n_known:
        rest = np.delete(np.arange(len(fit.owner)), component)
        inherited = fit.responsibility[:, component] @ softmax(fit.log_responsibility[:, rest], axis=1)
        heirs = rest[_main_holders(inherited)]
        shares = softmax(fit.log_responsibility[:, heirs], axis=1)
        yield Move(np.append(component, heirs), fit.owner[heirs], shares)


def _main_holders(held: np.ndarray) -> np.ndarray:
    return np.flatnonzero(held >= min(NEIGHBOURLY * held.sum(), held.max()))
