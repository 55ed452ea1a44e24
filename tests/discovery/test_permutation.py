import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import integrate, stats

from dubio.discovery import _permutation
from dubio.discovery._conformity import ColumnLayout, learn_conformity
from dubio.discovery._grouping import affinities, transitions
from dubio.discovery._known import Known
from dubio.discovery._permutation import N_STEPS, SURVIVAL, isolation, passing, permuted
from dubio.discovery._pool import Pooled, pool_of
from dubio.discovery._rows import Sample
from dubio.discovery._search import log_bayes_factor, novelty_proba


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


def sample(rng, y):
    X = 3 * np.eye(3)[y] + rng.laplace(size=(len(y), 3)) / 2
    return Sample(X, np.zeros(X.shape, bool), y % 2, np.arange(len(y)))


def the_most_isolated_pass(seed, n_new):
    """The proposal is picked by the test's own score, which is the worst that a search could do."""
    rng = np.random.default_rng(seed)
    training = sample(rng, np.arange(80) % 2)
    conformity, p_values, _ = learn_conformity(training, ColumnLayout(3), rng, 1)
    batch = sample(rng, np.append(rng.random(80) < rng.random(), [2] * n_new).astype(int))
    pool = pool_of(Known(training, p_values, np.array([40, 40]), conformity), batch, rng)
    score = isolation(pool.blind_walk, pool.in_batch[:, None])[:, 0] * pool.in_batch
    return passing(pool, np.where(score >= np.sort(score)[-40], 0, -1), rng)[0]


def test_the_level_holds_under_selection_and_any_class_shares(monkeypatch):
    monkeypatch.setattr(_permutation, "LEVELS", (0.2, 0.2))
    n_passed = sum(the_most_isolated_pass(seed, 0) for seed in range(40))
    assert 0 < n_passed <= stats.binom.ppf(0.99, 40, 0.2)


def test_a_real_class_passes():
    assert sum(the_most_isolated_pass(seed, 30) for seed in range(5)) >= 4


def test_the_probability_of_novelty_is_bayes_rule_beside_any_class_shares():
    rng, sizes = np.random.default_rng(0), [8000, 8000, 12_000, 2000, 6000]
    label, part = np.repeat([0, 1, 0, 1, 1], sizes), np.repeat([0, 0, 1, 1, 2], sizes)
    score = rng.normal(size=len(part)) + 3 * (part == 2)
    pool = Pooled(Sample(None, None, label, None), part > 0, None, None, None, None)
    novel, known = 6000 * stats.norm.pdf(score, 3), 14_000 * stats.norm.pdf(score)
    assert np.abs(novelty_proba(score, pool) - novel / (novel + known))[part > 0].mean() < 0.02


@pytest.mark.parametrize("inside", [(0, 12), (3, 20), (10, 6)])
def test_the_bayes_factor_equals_quadrature(inside):
    def evidence(training, batch):
        def density(share):
            return share**training * (1 - share) ** batch * stats.beta.pdf(share, 0.5, 0.5)

        return np.log(integrate.quad(density, 0, 1, epsabs=0)[0])

    expected = evidence(*inside) + evidence(20, 15) - evidence(inside[0] + 20, inside[1] + 15)
    assert log_bayes_factor(np.array(inside), np.array([20, 15])) == pytest.approx(expected, abs=1e-4)
