"""Run BRAND's Gibbs chains and sum them up. Importing this module imports numba."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from ..._errors import InputError
from ..._runtime import Advance, blas_threads, n_threads, thread_map
from ..._wording import count
from ._compiling import first_call
from ._gibbs_state import GibbsModel, make_model, make_state
from ._gibbs_sweep import TRACED, run_sweeps
from ._model import MOST_STARTING_CLUSTERS, BrandPrior, Posterior, starting_allocation
from ._niw import log_predictive, update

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


class Chain:
    """A chain's position, and what is kept of its draws."""

    def __init__(self, rng: np.random.Generator, Z: np.ndarray, prior: BrandPrior) -> None:
        """Each chain starts somewhere else, so that R-hat can tell when one is stuck."""
        n_clusters = 1 + int(rng.integers(MOST_STARTING_CLUSTERS))
        self.rng = rng
        self.z = starting_allocation(Z, prior, rng.uniform(0, 0.5), n_clusters, rng)
        self.concentration = np.array([float(prior.concentration)])
        self.log_joint = -np.inf  # after the latest sweep
        self.tally = np.zeros((len(Z), prior.n_known + 1), np.int64)
        self.traces: list[np.ndarray] = []
        self.partitions: list[np.ndarray] = []
        self.n_full = 0  # draws that used the last stick

    def run(self, model: GibbsModel, sweeps: range, thinning: int) -> None:
        """Advance through ``sweeps``, which are numbered below 0 during warm-up."""
        trace, path = run_sweeps(self.rng, model, make_state(model, self.z, self.concentration), len(sweeps))
        if sweeps:
            self.log_joint = trace[-1, TRACED.index("log_joint")]
        if sweeps.stop > 0:
            n, width = self.tally.shape
            cells = np.minimum(path, width - 1) + width * np.arange(n)
            self.tally += np.bincount(cells.ravel(), minlength=n * width).reshape(n, width)
            self.traces.append(trace)
            self.partitions.append(path[-sweeps.start % thinning :: thinning].copy())
            self.n_full += int(np.sum(path.max(axis=1) == len(model.dof) - 1))


def sample(
    Z: np.ndarray,
    prior: BrandPrior,
    schedule: Schedule,
    rng: np.random.Generator,
    n_jobs: int | None,
    advance: Advance,
) -> Posterior:
    """Sample the posterior for the batch ``Z`` (n, p). ``advance`` is told of every sweep."""
    block_size, model = _sweeps_per_block(Z, prior), make_model(Z, prior)
    chains = [Chain(child, Z, prior) for child in rng.spawn(schedule.n_chains)]
    threads, n_total = min(n_threads(n_jobs), len(chains)), schedule.n_chains * schedule.n_draws
    thinning = math.ceil(n_total / KEPT_PARTITIONS)
    first_call(lambda: chains[0].run(model, range(0), thinning))

    def run(sweeps: range) -> None:
        for first in range(0, len(sweeps), block_size):
            block = sweeps[first : first + block_size]
            for _ in thread_map(
                partial(Chain.run, model=model, sweeps=block, thinning=thinning), chains, threads
            ):
                advance(len(block))

    with blas_threads(1):
        _warm_up(Z, prior, chains, schedule.n_warmup, lambda n_sweeps: run(range(-n_sweeps, 0)))
    run(range(schedule.n_draws))

    traces = np.array([np.concatenate(chain.traces) for chain in chains])
    draws = {name: traces[:, :, column] for column, name in enumerate(TRACED)}
    if prior.concentration_prior is None:
        del draws["concentration"]
    doubts = mixing_doubts(draws)
    if (full_share := sum(chain.n_full for chain in chains) / n_total) > FULL_LIMIT:
        doubts.append(
            f"The last of the {count(prior.n_sticks, 'novel component')} was in use in {full_share:.0%} of "
            "the draws, so distinct groups may have been forced together. Raise max_novel_components."
        )
    shares = np.sum([chain.tally for chain in chains], axis=0) / n_total
    partitions = np.concatenate([kept for chain in chains for kept in chain.partitions])
    return Posterior(shares, partitions, draws, tuple(doubts))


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


def _warm_up(
    Z: np.ndarray, prior: BrandPrior, chains: list[Chain], n_sweeps: int, run: Callable[[int], None]
) -> None:
    """Let the chains settle, try large moves and keep those that lead uphill, then let them settle again.

    In many dimensions a split pays only once its halves have settled, which no single
    Metropolis-Hastings step can wait for. These moves do not keep the posterior.
    """
    n_trials = int(TRIAL_SHARE * n_sweeps) // TRIAL_SWEEPS
    plain = n_sweeps - n_trials * TRIAL_SWEEPS
    run(plain // 4)
    for _ in range(n_trials):
        before = [(chain.z, chain.log_joint) for chain in chains]
        for chain in chains:
            chain.z = _perturbed(Z, chain.z, prior, chain.rng)
        run(TRIAL_SWEEPS)
        for chain, (z, log_joint) in zip(chains, before, strict=True):
            if chain.log_joint < log_joint:
                chain.z, chain.log_joint = z, log_joint
    run(plain - plain // 4)


def _perturbed(Z: np.ndarray, z: np.ndarray, prior: BrandPrior, rng: np.random.Generator) -> np.ndarray:
    """A copy of ``z`` in which a component has lost some rows to an empty stick, or all to others."""
    z, used = z.copy(), np.unique(z)
    vacant = np.setdiff1d(prior.n_known + np.arange(prior.n_sticks), used)

    def scores(rows: np.ndarray, components: np.ndarray) -> np.ndarray:
        beliefs = prior.beliefs.take(np.minimum(components, prior.n_known))
        return log_predictive(update(beliefs, Z, z[:, None] == components), Z[rows])

    kind = rng.choice(["cut", "peel", "dissolve"], p=[0.4, 0.4, 0.2])
    component = rng.choice(used if kind == "dissolve" else z)
    rows = np.flatnonzero(z == component)
    if kind == "dissolve":
        heirs = np.setdiff1d(np.union1d(used, np.arange(prior.n_known)), component)
        if len(heirs):
            z[rows] = heirs[scores(rows, heirs).argmax(axis=1)]
    elif len(vacant):
        if kind == "cut":  # across a random direction, which leans to the component's longest
            residuals = Z[rows] - Z[rows].mean(axis=0)
            rank = residuals @ (residuals.T @ (residuals @ residuals[rng.integers(len(rows))]))
        else:  # the outer rows from the core
            rank = scores(rows, np.array([component]))[:, 0]
        z[rows[np.argsort(rank)[: int(rng.uniform(0.15, 0.6) * len(rows))]]] = vacant[0]
    return z
