"""Run BRAND's Gibbs chains and sum them up. Importing this module imports numba."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from ..._errors import InputError
from ..._runtime import Advance, blas_threads, n_threads, thread_map
from ..._wording import count
from . import _niw
from ._compiling import first_call
from ._gibbs_components import log_normaliser
from ._gibbs_moves import State, Target
from ._gibbs_sweep import TRACED, run_sweeps
from ._gibbs_warm_up import perturbed
from ._model import MOST_STARTING_CLUSTERS, BrandPrior, Posterior, starting_allocation

TILE_ROWS = 256  # a tile and its whitened copy fit the level-2 cache
BLOCK_WORK = 2e9  # multiply-adds between returns to Python, where Ctrl-C is seen: a few tenths of a second
MOST_SWEEP_WORK = 1e10  # a sweep cannot be interrupted, and one this large takes up to a second
KEPT_PARTITIONS = 200  # over all chains: enough for an expected loss, however long they run
TRIAL_SHARE = 0.75  # of the warm-up that goes to trying large moves
TRIAL_SWEEPS = 15  # for the halves of a split to settle
RHAT_LIMIT = 1.05
FEWEST_DRAWS = 100  # below this R-hat itself is noise
FULL_LIMIT = 0.01  # share of draws that may use the last stick


class Schedule(NamedTuple):
    n_chains: int
    n_warmup: int
    n_draws: int


@dataclass
class Chain:
    rng: np.random.Generator
    z: np.ndarray
    concentration: np.ndarray
    tally: np.ndarray  # (n, g + 1)
    traces: list[np.ndarray] = field(default_factory=list)
    partitions: list[np.ndarray] = field(default_factory=list)
    log_joint: float = -np.inf  # after the latest sweep
    n_full: int = 0  # draws that used the last stick


def sample(
    Z: np.ndarray,
    prior: BrandPrior,
    schedule: Schedule,
    rng: np.random.Generator,
    n_jobs: int | None,
    advance: Advance,
) -> Posterior:
    """Sample the posterior for the batch ``Z`` (n, p). ``advance`` is told of every sweep."""
    block = _sweeps_per_block(Z, prior)
    target = first_call(partial(make_target, Z, prior))
    chains = [_start(child, Z, prior) for child in rng.spawn(schedule.n_chains)]
    threads = min(n_threads(n_jobs), len(chains))
    thinning = -(-schedule.n_chains * schedule.n_draws // KEPT_PARTITIONS)
    first_call(partial(_run_block, target, range(0), thinning, chains[0]))

    def run(sweeps: range) -> None:
        for first in range(0, len(sweeps), block):
            part = sweeps[first : first + block]
            for _ in thread_map(partial(_run_block, target, part, thinning), chains, threads):
                advance(len(part))

    with blas_threads(1):
        _warm_up(Z, prior, chains, schedule.n_warmup, lambda n_sweeps: run(range(-n_sweeps, 0)))
    run(range(schedule.n_draws))

    n_total = schedule.n_chains * schedule.n_draws
    traces = np.array([np.concatenate(chain.traces) for chain in chains])
    draws = {name: traces[:, :, column] for column, name in enumerate(TRACED)}
    if prior.concentration_prior is None:
        del draws["concentration"]
    full_share = sum(chain.n_full for chain in chains) / n_total
    return Posterior(
        shares=np.sum([chain.tally for chain in chains], axis=0) / n_total,
        partitions=np.concatenate([kept for chain in chains for kept in chain.partitions]),
        draws=draws,
        doubts=(*mixing_doubts(draws), *_truncation_doubts(full_share, prior.n_sticks)),
    )


def make_target(Z: np.ndarray, prior: BrandPrior) -> Target:
    n, p = Z.shape
    rows = np.ascontiguousarray(np.column_stack([np.ones(n), Z]))
    n_tiles = -(-n // TILE_ROWS)
    padded = np.pad(rows, [(0, -n % n_tiles), (0, 0)])
    beliefs = _niw.concatenate([prior.known, prior.novel.take([0] * prior.n_sticks)])
    means = np.column_stack([np.ones(len(beliefs.dof)), beliefs.mean])
    matrices = beliefs.mean_precision[:, None, None] * means[:, :, None] * means[:, None, :]
    matrices[:, 1:, 1:] += beliefs.scale
    matrices = np.ascontiguousarray(matrices)
    nothing = np.zeros((p + 1, p + 1))
    shape, rate = prior.concentration_prior or (0, 0)
    return Target(
        rows=rows,
        tiles=np.ascontiguousarray(padded.reshape(n_tiles, -1, p + 1).mT),
        log_lone=_niw.log_predictive(prior.novel, Z).ravel(),
        priors=matrices,
        dof=beliefs.dof,
        log_normalisers=np.array(
            [log_normaliser(*pair, nothing) for pair in zip(matrices, beliefs.dof, strict=True)]
        ),
        dirichlet=prior.dirichlet,
        concentration_shape=float(shape),
        concentration_rate=float(rate),
    )


def make_state(target: Target, z: np.ndarray, concentration: np.ndarray) -> State:
    """A state that shares ``z`` and ``concentration``, with sums free of accumulated rounding."""
    sums = np.zeros_like(target.priors)
    for component in np.unique(z):
        rows = target.rows[z == component]
        sums[component] = rows.T @ rows
    return State(z, sums[:, 0, 0].copy(), sums, concentration)


def mixing_doubts(draws: dict[str, np.ndarray]) -> list[str]:
    """Rank-normalised split R-hat, of the two quantities that do not depend on the sticks' order."""
    n_draws = draws["novelty_share"].shape[1]
    if n_draws < FEWEST_DRAWS:
        return [
            f"With {count(n_draws, 'draw')} a chain it cannot be told whether the sampler has converged. "
            f"Raise n_draws to {FEWEST_DRAWS} at the very least."
        ]
    traces = [draws["novelty_share"], draws["log_joint"]]
    if len(traces[0]) == 1:  # R-hat needs two chains, so a lone one is compared with itself
        traces = [trace[0, n_draws % 2 :].reshape(2, -1) for trace in traces]
    with np.errstate(invalid="ignore", divide="ignore"):  # a trace that never moves has no R-hat
        worst = np.fmax.reduce([float(array_stats.rhat(trace.round(6))) for trace in traces])
    if not worst > RHAT_LIMIT:
        return []
    return [
        f"The sampler has not converged (R-hat is {worst:.3g}, and should be under {RHAT_LIMIT}), so "
        "another seed may give another answer. Raise n_warmup and n_draws. If that does not help, the "
        "classes are probably far from Gaussian: use the default method, OpenSetClassifier."
    ]


def _truncation_doubts(full_share: float, n_sticks: int) -> list[str]:
    if full_share <= FULL_LIMIT:
        return []
    return [
        f"The last of the {count(n_sticks, 'novel component')} was in use in {full_share:.0%} of the draws, "
        "so distinct groups may have been forced together. Raise max_novel_components."
    ]


def _sweeps_per_block(Z: np.ndarray, prior: BrandPrior) -> int:
    """Set by the problem's size and not by a clock, so that a seed always gives the same chain."""
    n, p = Z.shape
    overhead = 100  # an exponential and a few branches, in multiply-adds
    work = (n + 10 * p + 10) * (len(prior.dirichlet) + prior.n_sticks) * (p * p + overhead)
    if work > MOST_SWEEP_WORK:
        raise InputError(
            f"Gibbs sampling is too slow for {count(n, 'row')}. "
            'Use inference="variational", or the default method, OpenSetClassifier.'
        )
    return max(1, int(BLOCK_WORK / work))


def _start(rng: np.random.Generator, Z: np.ndarray, prior: BrandPrior) -> Chain:
    """Each chain starts somewhere else, so that R-hat can tell when one is stuck."""
    n_clusters = 1 + int(rng.integers(MOST_STARTING_CLUSTERS))
    z = starting_allocation(Z, prior, rng.uniform(0, 0.5), n_clusters, rng)
    tally = np.zeros((len(Z), len(prior.dirichlet)), dtype=np.int64)
    return Chain(rng, z, np.array([float(prior.concentration)]), tally)


def _warm_up(
    Z: np.ndarray, prior: BrandPrior, chains: list[Chain], n_sweeps: int, run: Callable[[int], None]
) -> None:
    """Let the chains settle, try large moves and keep those that lead uphill, then let them settle again."""
    n_trials = int(TRIAL_SHARE * n_sweeps) // TRIAL_SWEEPS
    plain = n_sweeps - n_trials * TRIAL_SWEEPS
    run(plain // 4)
    for _ in range(n_trials):
        before = [(chain.z, chain.log_joint) for chain in chains]
        for chain in chains:
            chain.z = perturbed(Z, chain.z, prior, chain.rng)
        run(TRIAL_SWEEPS)
        for chain, (z, log_joint) in zip(chains, before, strict=True):
            if chain.log_joint < log_joint:
                chain.z, chain.log_joint = z, log_joint
    run(plain - plain // 4)


def _run_block(target: Target, sweeps: range, thinning: int, chain: Chain) -> None:
    """Advance ``chain`` through ``sweeps``, which are numbered below 0 during warm-up."""
    n, width = chain.tally.shape
    trace, path = np.empty((len(sweeps), len(TRACED))), np.empty((len(sweeps), n), dtype=np.int32)
    run_sweeps(chain.rng, target, make_state(target, chain.z, chain.concentration), trace, path)
    if not sweeps:
        return
    chain.log_joint = trace[-1, TRACED.index("log_joint")]
    if sweeps.start >= 0:
        cells = np.minimum(path, width - 1) + width * np.arange(n)
        chain.tally += np.bincount(cells.ravel(), minlength=n * width).reshape(n, width)
        chain.traces.append(trace)
        chain.partitions.append(path[-sweeps.start % thinning :: thinning].copy())
        chain.n_full += int(np.sum(path.max(axis=1) == len(target.dof) - 1))
