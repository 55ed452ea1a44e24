import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from dubio.discovery._graph import N_STEPS, SURVIVAL, affinities, isolation, transitions
from dubio.discovery._novelty import novelty_log_odds
from dubio.discovery._permutation import class_p_values, permuted
from dubio.discovery._pool import pool_of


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
    draws = permuted(in_batch, free, stratum, rng)
    assert (draws[~free] == in_batch[~free, None]).all()
    for draw in draws.T:
        assert_array_equal(np.bincount(stratum, draw), np.bincount(stratum, in_batch))
    assert (draws[free] != in_batch[free, None]).any(axis=1).all()


def p_of_the_most_isolated(seed, n_new):
    """The proposal is picked by the test's own score, which is the worst that a search could do."""
    rng = np.random.default_rng(seed)
    y = np.concatenate([np.arange(80) % 2, rng.random(80) < rng.random(), [2] * n_new]).astype(int)
    X, label = 3 * np.eye(3)[y] + rng.laplace(size=(len(y), 3)) / 2, np.where(np.arange(len(y)) < 80, y, -1)
    pool = pool_of(X, label, 3, np.arange(len(y)), np.arange(len(y) - 80), rng)
    score = isolation(pool.P, pool.in_batch[:, None])[:, 0] * pool.in_batch
    return class_p_values(pool, [np.argsort(-score)[:30]], rng)[0]


def test_p_values_hold_under_selection_and_any_class_shares():
    p = np.array([p_of_the_most_isolated(seed, 0) for seed in range(150)])
    for level in (0.05, 0.2, 0.5):
        assert np.mean(p <= level) <= level + 2.5 * np.sqrt(level * (1 - level) / len(p))


def test_a_real_class_passes():
    assert np.median([p_of_the_most_isolated(seed, 30) for seed in range(5)]) < 0.01


def test_the_novelty_odds_are_recovered_beside_any_class_ratios():
    rng = np.random.default_rng(0)
    x, stratum = rng.normal(size=40_000), rng.integers(3, size=40_000)
    truth = 3 * x - 2
    in_batch = rng.random(len(x)) < expit(np.array([-1, 0, 1])[stratum] + np.logaddexp(0, truth))
    assert_allclose(expit(novelty_log_odds(np.exp(x), in_batch, stratum)), expit(truth), atol=0.04)
