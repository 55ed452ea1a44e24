import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from dubio.stats._conformal import benjamini_hochberg, calibrate, conformal_p, count_levels, fit_tail, top_up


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
    assert_allclose(conformal_p(calibration, fit_tail([calibration]), scores), expected)


@given(st.lists(st.just(0.0) | st.floats(1e-100, 1e6), min_size=1, max_size=30))
def test_p_values_fall_from_one_as_the_score_rises(held_out):
    calibration = singles(np.array(held_out))
    p = conformal_p(calibration, fit_tail([calibration]), np.append(0, np.geomspace(1e-6, 1e12, 300)))
    assert p[0] == pytest.approx(1)
    assert np.all(np.diff(p) <= 1e-12)
    assert p[-1] >= 0


@pytest.mark.parametrize("law", [stats.chi(5), stats.expon(), stats.lognorm(0.5)])
def test_extrapolated_p_values_keep_their_level(law):
    rng, rates = np.random.default_rng(0), []
    scores = np.geomspace(law.median(), 100 * law.median(), 500)
    for _ in range(60):
        calibration = singles(law.rvs(40, random_state=rng))
        p = conformal_p(calibration, fit_tail([calibration]), scores)
        rates.append(law.sf(scores[p <= 0.005][0]))
    assert 0.0005 < np.mean(rates) < 0.005 + 2 * stats.sem(rates)


def test_a_small_population_borrows_the_shape_of_the_scores_but_not_their_size():
    rng = np.random.default_rng(0)
    small, large = (
        singles(10 * stats.chi.rvs(9, size=20, random_state=rng)),
        singles(rng.chisquare(9, 500) ** 0.5),
    )
    topped_up, unchanged = top_up([small, large], 100)
    assert unchanged is large
    assert topped_up.n_specimens == 100
    assert topped_up.quantile(0.9) == pytest.approx(10 * stats.chi.ppf(0.9, 9), rel=0.15)


@pytest.mark.parametrize("n_odd", [0, 1, 10, 300])
def test_benjamini_hochberg_from_parts_lies_within_one_bin_of_scipys(n_odd):
    rng = np.random.default_rng(n_odd)
    p = rng.permutation(np.append(rng.random(1000), rng.beta(0.2, 2000, n_odd)))
    counts = sum(count_levels(part, 0.05) for part in np.array_split(p, 7))
    assert_array_equal(counts, count_levels(p, 0.05))
    threshold, n_rejected = benjamini_hochberg(counts, 0.05)
    adjusted = stats.false_discovery_control(p)
    assert np.sum(adjusted <= 0.05 / 1.006) <= n_rejected <= np.sum(adjusted <= 0.05)
    assert n_rejected == np.sum(p <= threshold) >= 0.8 * n_odd
