import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from dubio.stats._conformal import benjamini_hochberg, calibrate, conformal_p


def singles(scores):
    return calibrate(scores, np.arange(len(scores)))


def test_a_p_value_is_the_rank_among_specimens_whose_rows_share_one_weight():
    rng = np.random.default_rng(0)
    specimens = np.repeat(np.arange(30), rng.integers(1, 6, 30))
    held_out = rng.integers(1, 40, len(specimens)).astype(float)  # with ties
    calibration, scores = calibrate(held_out, specimens), np.arange(0, 34, 0.5)
    expected = [
        (1 + sum(np.mean(held_out[specimens == one] >= score) for one in range(30))) / 31 for score in scores
    ]
    assert_allclose(conformal_p(calibration, scores), expected)


@given(st.lists(st.just(0.0) | st.floats(1e-100, 1e6), min_size=1, max_size=30))
def test_p_values_fall_from_one_as_the_score_rises(held_out):
    calibration = singles(np.array(held_out))
    p = conformal_p(calibration, np.append(0, np.geomspace(1e-6, 1e12, 300)))
    assert p[0] == pytest.approx(1)
    assert np.all(np.diff(p) <= 1e-12)
    assert p[-1] >= 0


@pytest.mark.parametrize("law", [stats.chi(5), stats.expon(), stats.lognorm(0.5), stats.t(3, 5)])
def test_extrapolated_p_values_keep_their_level(law):
    rng, rates = np.random.default_rng(0), []
    scores = np.geomspace(law.median(), 1000 * law.median(), 500)
    for _ in range(60):
        calibration = singles(law.rvs(40, random_state=rng))
        p = conformal_p(calibration, scores)
        rates.append(law.sf(scores[p <= 0.005][0]))
    assert np.mean(rates) < 0.005 + 2 * stats.sem(rates)


@pytest.mark.parametrize("n_odd", [0, 1, 10, 300])
def test_benjamini_hochberg_rejects_what_scipys_does(n_odd):
    rng = np.random.default_rng(n_odd)
    p = rng.permutation(np.append(rng.random(1000), rng.beta(0.2, 2000, n_odd)))
    assert_array_equal(p <= benjamini_hochberg(p, 0.05), stats.false_discovery_control(p) <= 0.05)


def test_no_tail_is_so_heavy_that_extrapolation_rejects_more_than_one_specimen_in_the_calibration():
    rng, law = np.random.default_rng(0), stats.pareto(0.5)
    scores = np.geomspace(1, 1e15, 500)
    rates = [
        law.sf(scores[conformal_p(singles(law.rvs(40, random_state=rng)), scores) <= 0.005][0])
        for _ in range(100)
    ]
    assert 0.005 < np.mean(rates) < 1 / 41
