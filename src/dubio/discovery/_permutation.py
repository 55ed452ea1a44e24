"""The test of a proposed class: are its rows more isolated than any rows are by chance?

If nothing is new, then within a known class it is chance which rows are training's and which the batch's.
So that is drawn again, and the proposals are held against the most isolated and surprising rows of every
draw. No search could have picked better ones, so the test holds however the proposals were found.
"""

import numpy as np
from scipy import sparse

from ._grouping import FEWEST_ROWS, keep_classes
from ._pool import Pooled

N_STEPS = 6  # of a walk
SURVIVAL = 0.25  # of a walk, each time it meets a training row
LEVELS = (0.005, 0.025)  # about the chance that a batch with nothing new is given a class
SPECIMENS_PER_ALARM = 4000  # which sets it between those, since small lots are tested far more often
N_PERMUTATIONS = 299
N_SIZES = 8  # at which the most isolated rows are compared


def isolation(P: sparse.csr_array, in_batch: np.ndarray) -> np.ndarray:
    """(n, m) the chance that a walk from each row survives, for m choices of which rows are the batch's."""
    passes = np.where(in_batch, np.float32(1), np.float32(SURVIVAL))
    survival = P @ passes
    for _ in range(N_STEPS - 1):
        survival = P @ (passes * survival)
    return survival


def level_of(pool: Pooled) -> float:
    return float(np.clip(pool.in_batch.sum() / SPECIMENS_PER_ALARM, *LEVELS))


def passing(pool: Pooled, proposal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask of the proposed classes that pass. ``proposal`` (n,) numbers them, with -1 for other rows.

    While the remaining proposals together pass, the strongest is accepted, and the j-th step has j times
    the level. Accepted rows are no known class's, so the rest are then tried in draws that leave them out.
    """
    accepted = np.zeros(proposal.max() + 1, bool)
    while not accepted.all():
        strongest, p = _test_remaining(pool, proposal, accepted, rng)
        step = accepted.sum() + 1 + np.arange(len(p))
        accepted[strongest] = np.logical_and.accumulate(p <= level_of(pool) * step)
        if not accepted[strongest[0]]:
            break
    return accepted


def _test_remaining(
    pool: Pooled, proposal: np.ndarray, accepted: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Those proposals, strongest first, and the p-value of each together with all the weaker ones."""
    free = keep_classes(proposal, accepted) < 0
    draws = permuted(pool.in_batch, np.where(free, pool.rows.label, -1), rng)
    survival = isolation(pool.blind_walk, draws)
    excess = (survival - survival.mean(axis=1, keepdims=True)).clip(0)
    scores = np.where(draws & free[:, None], excess, 0).T * pool.surprise
    most = max(np.sum(pool.in_batch & free) // 2, FEWEST_ROWS)
    sizes = np.unique(np.geomspace(FEWEST_ROWS, most, N_SIZES).round().astype(int))
    sums = _top_sums(scores, sizes)

    def statistic(some: np.ndarray) -> np.ndarray:
        return np.max((some - sums.mean(axis=0)) / (sums.std(axis=0) + 1e-9), axis=1)

    remaining = np.flatnonzero(~accepted)
    alone = statistic(_top_sums(scores[0] * (proposal == remaining[:, None]), sizes))
    strongest = remaining[np.argsort(-alone)]
    with_weaker = np.cumsum(proposal == strongest[::-1, None], axis=0)[::-1]
    observed = statistic(_top_sums(scores[0] * with_weaker, sizes))
    n_as_high = np.sum(statistic(sums[1:]) >= observed[:, None] - 1e-4, axis=1)
    return strongest, (1 + n_as_high) / len(sums)


def permuted(in_batch: np.ndarray, stratum: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(n, 1 + N_PERMUTATIONS) the mask as it is, and then shuffled within each stratum but -1."""
    draws = np.repeat(in_batch[:, None], 1 + N_PERMUTATIONS, axis=1)
    for rows in stratum == np.unique(stratum[stratum >= 0])[:, None]:
        draws[rows, 1:] = rng.permuted(draws[rows, 1:], axis=0)
    return draws


def _top_sums(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(m, sizes) of each row of scores, the sum of so many of the highest."""
    highest = np.sort(scores, axis=1)[:, ::-1][:, : sizes[-1]]
    return np.cumsum(highest, axis=1, dtype=float)[:, sizes - 1]
