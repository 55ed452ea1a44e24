import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dubio.discovery._graph import N_STEPS, SURVIVAL, affinities, isolation, transitions
from dubio.discovery._permutation import permuted


def test_isolation_is_the_share_of_simulated_walks_that_survive():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(60, 2))
    P, in_batch = transitions(affinities(Z)), Z[:, 0] + rng.normal(size=60) > -1
    steps, at, alive = (
        np.cumsum(P.toarray(), axis=1),
        np.full(20_000, Z[:, 0].argmax()),
        np.ones(20_000, bool),
    )
    for _ in range(N_STEPS):
        at = np.minimum(np.sum(steps[at] < rng.random((len(at), 1)), axis=1), 59)
        alive &= in_batch[at] | (rng.random(len(at)) < SURVIVAL)
    assert isolation(P, in_batch[:, None])[Z[:, 0].argmax(), 0] == pytest.approx(alive.mean(), abs=0.015)


def test_a_draw_keeps_each_stratums_counts_and_the_fixed_rows():
    rng = np.random.default_rng(0)
    in_batch, free, stratum = rng.random(90) < 0.5, rng.random(90) < 0.7, np.arange(90) % 3
    draws = permuted(in_batch, np.where(free, stratum, -1), rng)
    assert (draws[~free] == in_batch[~free, None]).all()
    for draw in draws.T:
        assert_array_equal(np.bincount(stratum, draw), np.bincount(stratum, in_batch))
    assert (draws[free] != in_batch[free, None]).any(axis=1).all()
