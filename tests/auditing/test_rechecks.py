from itertools import product

import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from dubio.auditing._outlook import choose
from dubio.auditing._rechecks import KNOTS, N_SHARED, Covariates, error_proba, posterior, predict


def covariates(m, rng):
    doubt = rng.normal(-2, 3, m).clip(-9, 9).astype(np.float32)
    return Covariates(np.exp(doubt - 4), doubt, rng.integers(1, 3, m))


def prior_draws(n, rng):
    return rng.normal(size=(n, N_SHARED + len(KNOTS) + 2))


def test_the_posterior_equals_enumeration_of_every_state_of_a_tiny_problem():
    rng = np.random.default_rng(0)
    of, wrong = covariates(8, rng), np.array([1, 0, 1, 0, -1, -1, -1, -1])
    chances = error_proba(prior_draws(100_000, rng), of).astype(float)
    states = np.array([[*wrong[:4], *rest] for rest in product([0, 1], repeat=4)])
    weights = np.array(
        [np.prod(np.where(state[:, None], chances, 1 - chances), axis=0).mean() for state in states]
    )
    runs = [predict(posterior(of, wrong, np.ones(8), 1, rng), of, wrong, np.ones(8))[0] for _ in range(4)]
    assert_allclose(np.mean(runs, axis=0), weights @ states / weights.sum(), atol=0.025)
    assert np.abs(chances.mean(axis=1) - weights @ states / weights.sum())[4:].max() > 0.05


def test_the_interval_covers_the_rate_in_95_percent_of_simulations():
    rng, covered, sizes = np.random.default_rng(1), [], np.ones(400)
    for seed in range(60):
        of = covariates(400, rng)
        is_wrong = rng.random(400) < error_proba(prior_draws(1, rng), of)[:, 0]
        wrong, chosen = np.full(400, -1), choose(1 / (1 + np.exp(-of.doubt)), sizes, None, 30, seed)
        wrong[chosen] = is_wrong[chosen]
        low, high = predict(posterior(of, wrong, sizes, 1, rng), of, wrong, sizes)[1]
        covered.append(low - 1e-9 <= is_wrong.mean() <= high)
    assert stats.binomtest(sum(covered), 60, 0.95, alternative="less").pvalue > 0.01


def test_the_choice_favours_suspects_without_ignoring_the_rest():
    proba = np.where(np.arange(1000) < 50, 0.8, 0.02)
    chosen = choose(proba, np.ones(1000), None, 30, 0)
    assert 5 <= np.sum(chosen < 50) <= 10  # a quarter, by the roots of the probabilities
    assert choose(proba, np.ones(1000), None, 60, 0)[:30].tolist() == chosen.tolist()
