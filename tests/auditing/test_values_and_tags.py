"""The maths of the audits of numbers and of tags, against oracles that share no code with it."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Ridge

from dubio.auditing._regressors import fit_ridge
from dubio.auditing._shares import possible_share, proved_share
from dubio.auditing.tags._conditionals import Conditionals, count_sets, fit_conditionals, terms_of
from dubio.auditing.tags._model import ratios_of
from dubio.auditing.values._model import candidate_links, log_t


@pytest.mark.parametrize("n_columns", [3, 40])
def test_ridge_leaves_out_each_linked_set_as_a_refit_would(n_columns):
    rng, linked = np.random.default_rng(0), np.r_[np.arange(12), np.repeat(np.arange(12, 16), 3)]
    X, weights = rng.normal(size=(24, n_columns)), rng.uniform(0.1, 1, 24)
    targets = X[:, :2] + 5 + rng.normal(size=(24, 2))
    _, held_out, penalty = fit_ridge(X, targets, weights, linked)
    for left in linked == np.arange(16)[:, None]:
        refit = Ridge(penalty * weights.sum()).fit(X[~left], targets[~left], weights[~left])
        assert_allclose(held_out[left], refit.predict(X[left]), atol=1e-5)


@pytest.mark.parametrize("link", candidate_links(np.geomspace(0.1, 50, 30)))
def test_a_link_has_its_inverse_and_slope(link):
    y = np.array([-7.0, -1e-3, 0.02, 3, 1e4])
    assert_allclose(link.invert(link.apply(y)), y)
    assert_allclose(link.slope(y), (link.apply(y * 1.00001) - link.apply(y)) / (y * 0.00001), rtol=1e-4)


def test_student_density():
    residuals = np.array([-1e8, -2, 0, 0.3])
    assert_allclose(log_t(residuals, 0.5, 4), stats.t.logpdf(residuals, 4, scale=0.5))


@pytest.mark.parametrize("rate", [0, 0.02, 0.2])
def test_the_proved_and_the_possible_share_hold_the_rate(rate):
    rng, limits = np.random.default_rng(0), []
    for _ in range(100):
        z = rng.normal(5 * (rng.random(500) < rate))  # so the log likelihood ratio is 5 z - 12.5
        limits.append([proved_share(5 * z - 12.5), possible_share(z, rng.normal(5, size=2000))])
    low, high = np.transpose(limits)
    assert np.mean((low <= rate) & (rate <= high)) >= 0.93
    assert np.median(low) >= rate / 5 and np.median(high) <= 1.5 * rate + 0.02


def test_ratios_match_a_sum_over_every_true_set():
    rng, every = np.random.default_rng(0), np.array([*product((0, 1), repeat=4)], np.int8)
    sets, scores = count_sets(every[rng.integers(16, size=30)], np.arange(30), rng), np.full((16, 4), 0.5)
    fields, couplings = rng.normal(size=4), np.triu(rng.normal(size=(4, 4)), 1)
    prior = np.exp(every @ fields + np.sum(every @ couplings * every, axis=1))
    couplings += couplings.T
    model = Conditionals(fields + sets.shares @ couplings, np.zeros(4), couplings, np.zeros(7))
    appeal, expected = sets.shares / sets.shares.sum() / 2 + 1 / 8, np.zeros((3, 16))
    for (i, recorded), (j, true) in product(enumerate(every), repeat=2):
        lost, gained = true > recorded, true < recorded
        if lost.sum() <= 1 and gained.sum() <= 1 and i != j:
            chance = 1 / true.sum() if lost.any() else 1
            chance *= appeal[gained][0] / appeal[true == 0].sum() if gained.any() else 1
            expected[lost.sum() + 2 * gained.sum() - 1, i] += chance * prior[j] / prior[i]
    assert_allclose(
        ratios_of(model, sets, scores, every, sets.key(every))[:3].sum(axis=2), expected, rtol=1e-4
    )


def test_couplings_are_recovered_from_an_ising_model():
    rng, every = np.random.default_rng(0), np.array([*product((0, 1), repeat=5)], np.int8)
    odds = np.exp(
        2.0 * every[:, 0] * every[:, 1] - 2.0 * every[:, 2] * every[:, 3] - every[:, 0] - every[:, 1]
    )
    y = every[rng.choice(32, 5000, p=odds / odds.sum())]
    sets = count_sets(y, np.arange(5000), rng)
    terms = terms_of(np.full(y.shape, 0.5), y, sets, sets.key(y))
    found = fit_conditionals(terms._replace(shared=0 * terms.shared), y, np.ones(5000), None).couplings
    expected = np.zeros((5, 5))
    expected[[0, 1], [1, 0]], expected[[2, 3], [3, 2]] = 2, -2
    assert_allclose(found, expected, atol=0.2)
