import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import comb, softmax

from dubio.auditing._blend import Blend, Scores
from dubio.auditing._flips import Flips, uniform_flips
from dubio.auditing._interval import central_interval
from dubio.auditing._likelihood import equal_blend, evaluate, maximise, pose, slopes
from dubio.auditing._pairs import log_count_prior

PAIRED = Flips(0.15, np.array([0, 0, 2]), np.array([1, 2, 3]), np.array([0.2, 0.1, 0.3]))
PAIR_MATRIX = np.array([[0.7, 0.2, 0.1, 0], [0, 1, 0, 0], [0, 0, 0.7, 0.3], [0, 0, 0, 1]])
FLIP_MATRIX = PAIR_MATRIX @ (0.85 * np.eye(4) + 0.15 / 4)


def simulated(n, seed=0):
    """The first member knows the true log odds, and the second is noise."""
    rng = np.random.default_rng(seed)
    logits = 4 * rng.normal(size=(2, 4, n))
    recorded = softmax(logits[0].T, axis=1) @ FLIP_MATRIX
    y = np.sum(rng.random((n, 1)) > recorded.cumsum(axis=1), axis=1)
    return pose(Scores(logits, np.zeros((0, 4, n))), y)


def posterior_at(problem, values):
    flips = PAIRED._replace(random=values[6], rates=values[7:])
    return evaluate(problem, Blend(values[:2], values[2:6]), flips)


def test_flips_are_the_pairs_followed_by_a_random_redraw():
    assert_allclose(PAIRED.columns(np.arange(4), 4), FLIP_MATRIX)


def test_without_pairs_the_flips_are_equation_2():
    beta, proba = 0.05, np.array([0.5, 0.3, 0.2])
    assert_allclose(proba @ uniform_flips(3 * beta).columns(np.arange(3), 3), proba * (1 - 3 * beta) + beta)


def test_unmixing_undoes_the_pairs():
    proba = np.random.default_rng(0).dirichlet(np.ones(4), 10)
    assert_allclose(PAIRED.unmix((proba @ PAIR_MATRIX).T), proba.T, atol=1e-12)


def test_the_gradient_equals_finite_differences():
    problem, values = simulated(50), np.array([0.7, 0.2, 0.1, -0.3, 0, 0.2, 0.15, 0.2, 0.1, 0.3])
    numeric = optimize.approx_fprime(values, lambda at: posterior_at(problem, at).log_posterior, 1e-7)
    assert_allclose(slopes(problem, posterior_at(problem, values))[0], numeric, rtol=1e-4, atol=1e-4)


def test_the_climb_finds_scipys_optimum_and_the_simulated_rates():
    problem = simulated(10_000)
    fit, _ = maximise(problem, equal_blend(problem), PAIRED._replace(random=0.4, rates=np.full(3, 0.05)))
    peer = optimize.minimize(
        lambda at: -posterior_at(problem, at).log_posterior,
        [1, 0, 0, 0, 0, 0, 0.15, 0.2, 0.1, 0.3],
        bounds=[(0, 5)] * 2 + [(-2, 2)] * 4 + [(0.01, 0.45)] * 4,
    )
    assert fit.log_posterior == pytest.approx(-peer.fun, abs=0.1)
    assert_allclose(fit.flips.columns(np.arange(4), 4), FLIP_MATRIX, atol=0.03)
    assert_allclose(fit.blend.weights, [1, 0], atol=0.1)


def test_the_prior_over_sets_of_pairs_sums_to_its_telescoping_series():
    m = np.arange(13)
    assert comb(12, m) @ np.exp(log_count_prior(m, 4)) == pytest.approx(1 - 1 / 14)


def test_the_interval_holds_the_central_95_percent_of_its_mixture():
    weights, means, spreads = np.array([0.3, 0.7]), np.array([0.1, 0.2]), np.array([0.01, 0.03])
    below = [
        weights @ stats.norm.cdf(end, means, spreads) for end in central_interval(weights, means, spreads)
    ]
    assert_allclose(below, [0.025, 0.975], atol=0.002)
