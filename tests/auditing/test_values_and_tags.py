"""The maths of the audits of numbers and of tags, against oracles that share no code with it."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logit, softmax
from sklearn.linear_model import Ridge

from dubio.auditing._rate import possible_share, proved_share
from dubio.auditing._regressors import fit_ridge
from dubio.auditing._target import Cases
from dubio.auditing.tags._conditionals import fit_conditionals
from dubio.auditing.tags._target import ratios_of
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
    prior, shares, bits = rng.random(16), rng.random(4), np.array([8, 4, 2, 1])
    row, tag = np.nonzero(every)
    flips = prior[np.arange(16)[:, None] ^ bits] / prior[:, None]
    moves = prior[(row ^ bits[tag])[:, None] | bits] / prior[row, None]
    appeal, expected = shares / shares.sum() / 2 + 1 / 8, np.zeros((3, 16))
    for (i, recorded), (j, true) in product(enumerate(every), repeat=2):
        lost, gained = true > recorded, true < recorded
        if lost.sum() <= 1 and gained.sum() <= 1 and i != j:
            chance = 1 / true.sum() if lost.any() else 1
            chance *= appeal[gained][0] / appeal[true == 0].sum() if gained.any() else 1
            expected[lost.sum() + 2 * gained.sum() - 1, i] += chance * prior[j] / prior[i]
    assert_allclose(ratios_of(every, flips, moves, shares)[:3].sum(axis=2), expected, rtol=1e-4)


def fitted_odds(scores, y):
    n, scores = len(y), scores.astype(np.float32)
    cases = Cases(y, np.ones(n), np.arange(n), np.zeros(n, bool), y)
    return fit_conditionals(scores, cases, np.ones(n), 1e-3, np.random.default_rng(0)).odds(scores, cases)


def test_the_odds_of_each_tag_are_recovered_from_an_ising_model():
    rng, every = np.random.default_rng(0), np.array([*product((0, 1), repeat=5)], np.int8)
    energy = 2.0 * every[:, 0] * every[:, 1] - 2.0 * every[:, 2] * every[:, 3] - every[:, 0] - every[:, 1]
    drawn = rng.choice(32, 5000, p=softmax(energy))
    flips, _ = fitted_odds(np.full((5000, 5), 0.5), every[drawn])
    expected = energy[drawn[:, None] ^ np.array([16, 8, 4, 2, 1])] - energy[drawn, None]
    assert np.abs(np.log(flips) - expected).mean() < 0.1


def test_the_odds_of_a_move_are_recovered_where_each_row_has_one_tag():
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.1, 0.9, (1500, 6))
    logits = 2 * logit(scores)
    tag = np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
    _, moves = fitted_odds(scores, np.eye(6, dtype=np.int8)[tag])
    assert_allclose(np.log(moves), logits - logits[np.arange(1500), tag, None], rtol=0.15, atol=0.3)
