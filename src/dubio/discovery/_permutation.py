"""The test of a proposed class: are its rows more isolated than any rows are by chance?

If nothing is new, then within a known class it is chance which rows are training's and which the batch's.
So that is drawn again, and each proposal is held against the most isolated rows of every draw. No
search could have picked better ones, so the test holds however the proposal was found.
"""

from collections.abc import Sequence

import numpy as np

from ..stats._groups import rank_within
from ._graph import isolation
from ._pool import Pool

LEVEL = 0.05  # the chance that a batch with nothing new is given a class
N_PERMUTATIONS = 299
FEWEST_ROWS = 6  # of a class
N_SIZES = 8  # at which the most isolated rows are compared


def class_p_values(pool: Pool, proposals: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """For each proposal's rows, the adjusted p-value of the step that accepted it or that ended the test.

    While the remaining proposals together pass, the strongest is accepted, and the j-th step has j times
    the level. Accepted rows are no known class's, so the rest are then tried in draws that leave them out.
    """
    p, remaining, in_batch = np.ones(len(proposals)), list(range(len(proposals))), pool.in_batch
    if not remaining:
        return p
    # Rows that shape the space lie closer together in it than others, so they cannot be drawn as well.
    order = rng.permutation(len(in_batch))
    free = in_batch.copy()
    free[order] |= rank_within(pool.label[order]) % 2 == 1
    P = pool.without_labels(free, rng)
    while remaining:
        draws = np.column_stack([in_batch, permuted(in_batch, free, pool.stratum, rng)])
        scores = (isolation(P, draws) * draws * free[:, None]).T
        most = max(np.sum(in_batch & free) // 2, FEWEST_ROWS)
        sizes = np.unique(np.geomspace(FEWEST_ROWS, most, N_SIZES).round().astype(int))
        sums = _top_sums(scores, sizes)
        mean, spread = sums.mean(axis=0), sums.std(axis=0) + 1e-9
        null = np.max((sums[1:] - mean) / spread, axis=1)

        strength = {j: np.max((_top_sums(scores[0, proposals[j]], sizes) - mean) / spread) for j in remaining}
        remaining.sort(key=strength.__getitem__)
        n_before = len(remaining)
        while remaining:
            rows = np.concatenate([proposals[j] for j in remaining])
            observed = np.max((_top_sums(scores[0, rows], sizes) - mean) / spread)
            step = 1 + len(proposals) - len(remaining)
            p[remaining] = (1 + np.sum(null >= observed)) / (1 + len(null)) / step
            if p[remaining[-1]] > LEVEL:
                break
            free[proposals[remaining.pop()]] = False
        if len(remaining) == n_before:
            break
    return p


def permuted(
    in_batch: np.ndarray, free: np.ndarray, stratum: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(n, N_PERMUTATIONS) the mask, shuffled among the ``free`` rows of each stratum."""
    draws = np.repeat(in_batch[:, None], N_PERMUTATIONS, axis=1)
    for rows in free & (stratum == np.unique(stratum)[:, None]):
        draws[rows] = rng.permuted(draws[rows], axis=0)
    return draws


def _top_sums(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Along the last axis, the sum of so many of the highest scores, or of all if there are fewer."""
    highest = np.sort(scores, axis=-1)[..., ::-1][..., : sizes[-1]]
    return np.cumsum(highest, axis=-1, dtype=float)[..., np.minimum(sizes, highest.shape[-1]) - 1]
