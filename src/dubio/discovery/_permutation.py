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
    accepted, n_before = np.zeros(proposal.max() + 1, bool), -1
    while n_before < accepted.sum() < len(accepted):
        n_before = accepted.sum()
        free = keep_classes(proposal, accepted) < 0
        draws = permuted(pool.in_batch, np.where(free, pool.rows.label, -1), rng)
        scores = isolation(pool.blind_walk, draws)
        excess = (scores - scores.mean(axis=1, keepdims=True)).clip(0)
        scores = (excess * (draws & free[:, None])).T * pool.surprise
        most = max(np.sum(pool.in_batch & free) // 2, FEWEST_ROWS)
        sizes = np.unique(np.geomspace(FEWEST_ROWS, most, N_SIZES).round().astype(int))
        sums = _top_sums(scores, sizes)
        mean, spread = sums.mean(axis=0), sums.std(axis=0) + 1e-9

        remaining = np.flatnonzero(~accepted)
        alone = _top_sums(scores[0] * (proposal == remaining[:, None]), sizes)
        remaining = remaining[np.argsort(-np.max((alone - mean) / spread, axis=1))]
        left = np.cumsum(proposal == remaining[::-1, None], axis=0)[::-1]
        observed = np.max((_top_sums(scores[0] * left, sizes) - mean) / spread, axis=1)
        null = np.max((sums[1:] - mean) / spread, axis=1)
        p = (1 + np.sum(null >= observed[:, None] - 1e-4, axis=1)) / (1 + len(null))
        levels = level_of(pool) * (n_before + 1 + np.arange(len(p)))
        accepted[remaining] = np.logical_and.accumulate(p <= levels)
    return accepted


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
