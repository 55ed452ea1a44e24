"""Run BRAND's Gibbs chains and sum them up. Importing this module imports numba."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from ..._errors import InputError
from ..._runtime import Advance, thread_map
from ..._wording import count
from ...stats._groups import spans
from ._compiling import first_call
from ._gibbs_state import GibbsModel, make_model, make_state
from ._gibbs_sweep import TRACED, run_sweeps
from ._model import MOST_STARTING_CLUSTERS, BrandPrior, Posterior, starting_allocation

BLOCK_WORK = 2e9  # multiply-adds between returns to Python, where Ctrl-C is seen: a few tenths of a second
MOST_SWEEP_WORK = 1e10  # a sweep cannot be interrupted, and one this large takes up to a second
KEPT_PARTITIONS = 200  # over all chains: enough for an expected loss, however long they run
SPLITS_OR_MERGES = 2  # proposals a sweep: together they cost about what the rest of it does
WARMUP_SPLITS_OR_MERGES = 4  # more, so that a chain finds the clusters before its draws are kept
RHAT_LIMIT = 1.05
FEWEST_DRAWS = 100  # below this R-hat itself is noise
FULL_LIMIT = 0.01  # share of draws that may use the last stick


class Schedule(NamedTuple):
    n_chains: int
    n_warmup: int
    n_draws: int


class Chain:
    """A chain's position, and what is kept of its draws."""

    def __init__(self, model: GibbsModel, prior: BrandPrior, thinning: int, rng: np.random.Generator) -> None:
        """Each chain starts somewhere else, so that R-hat can tell when one is stuck."""
        self.model, self.thinning, self.rng = model, thinning, rng
        n_clusters = 1 + int(rng.integers(MOST_STARTING_CLUSTERS))
        self.z = starting_allocation(model.rows[:, 1:], prior, rng.uniform(0, 0.5), n_clusters, rng)
        self.concentration = np.array([float(prior.concentration)])
        self.tally = np.zeros((len(self.z), prior.n_known + 1), np.int64)
        self.traces: list[np.ndarray] = []
        self.partitions: list[np.ndarray] = []
        self.n_full = 0  # draws that used the last stick

    def run(self, sweeps: range) -> None:
        """Advance through ``sweeps``, which are numbered below 0 during warm-up."""
        state = make_state(self.model, self.z, self.concentration)
        is_kept = sweeps.stop > 0
        n_proposals = SPLITS_OR_MERGES if is_kept else WARMUP_SPLITS_OR_MERGES
        trace, path = run_sweeps(self.rng, self.model, state, len(sweeps), n_proposals)
        if is_kept:
            n, width = self.tally.shape
            cells = np.minimum(path, width - 1) + width * np.arange(n)
            self.tally += np.bincount(cells.ravel(), minlength=n * width).reshape(n, width)
            self.traces.append(trace)
            self.partitions.append(path[-sweeps.start % self.thinning :: self.thinning].copy())
            self.n_full += int(np.sum(path.max(axis=1) == len(state.sizes) - 1))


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
    n_total = schedule.n_chains * schedule.n_draws
    thinning = math.ceil(n_total / KEPT_PARTITIONS)
    chains = [Chain(model, prior, thinning, child) for child in rng.spawn(schedule.n_chains)]
    first_call(lambda: chains[0].run(range(0)))
    for stage in (range(-schedule.n_warmup, 0), range(schedule.n_draws)):
        for block in spans(len(stage), block_size):
            for _ in thread_map(partial(Chain.run, sweeps=stage[block]), chains, n_jobs):
                advance(len(stage[block]))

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
    worst = max(diagnostic(array_stats.rhat, draws[name]) or 1 for name in ("novelty_share", "log_joint"))
    if worst <= RHAT_LIMIT:
        return []
    return [
        f"The sampler has not converged (R-hat is {worst:.3g}, and should be under {RHAT_LIMIT}), so "
        "another seed may give another answer. Raise n_warmup and n_draws. If that does not help, the "
        "classes are probably far from Gaussian: use the default method, OpenSetClassifier."
    ]


def diagnostic(statistic: Callable[[np.ndarray], Any], chains: np.ndarray) -> float | None:
    """R-hat or the effective sample size of (chains, draws), or None if they have none."""
    if len(chains) == 1:  # then its two halves must agree
        chains = chains[0, chains.size % 2 :].reshape(2, -1)
    chains = chains.round(6)  # both statistics use ranks, which would magnify rounding error
    with np.errstate(all="ignore"):
        value = float(statistic(chains)) if chains.size and np.ptp(chains) else np.nan
    return None if np.isnan(value) else value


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
