import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from dubio import OpenSetClassifier
from dubio.estimators._validation import Scored, explained_variance, share_interval, validation_of


@pytest.mark.parametrize("n_right", [0, 1, 31, 40])
def test_the_interval_is_clopper_pearsons_on_the_specimens(n_right):
    hit, exact = np.arange(40) < n_right, stats.binomtest(n_right, 40).proportion_ci()
    assert_allclose(share_interval(hit, np.arange(40)), exact, atol=1e-9)
    assert_allclose(share_interval(np.repeat(hit, 5), np.arange(200) // 5), exact, atol=0.005)


def test_the_interval_covers_with_unequal_replicates():
    rng, covered = np.random.default_rng(0), []
    for _ in range(500):
        groups = np.repeat(np.arange(40), rng.integers(1, 12, 40))
        low, high = share_interval(rng.random(len(groups)) < rng.beta(1.5, 0.5, 40)[groups], groups)
        covered.append(low <= 0.75 <= high)
    assert 0.93 <= np.mean(covered) <= 0.99


def test_sensitivity_and_specificity():
    scored = Scored(np.array([[8, 2, 0], [1, 3, 1], [0, 0, 5]]), (0.5, 0.9), np.array([5, 5, 1]), {})
    validation = validation_of(scored, np.array(["a", "b", "c"]))
    assert validation.accuracy == 0.8
    assert_allclose(
        validation.per_class.drop("label"), [[10, 5, 0.8, 0.9], [5, 5, 0.6, 13 / 15], [5, 1, 1, 14 / 15]]
    )


def test_a_column_matters_by_its_correlation_ratio_and_replicates_prove_nothing():
    y, X = np.arange(60) % 2, np.random.default_rng(0).normal(size=(60, 30))
    X[:, 0] += 2 * y
    groups, expected = np.arange(600) // 10, np.append(np.corrcoef(X[:, 0], y)[0, 1] ** 2, np.zeros(29))
    assert_allclose(explained_variance(X[groups], y[groups], groups), expected)


def test_specimens_are_held_out_whole():
    groups = np.arange(300) // 5
    rng, y = np.random.default_rng(1), groups % 2  # the labels mean nothing
    X = rng.normal(size=(60, 8))[groups] + 0.05 * rng.normal(size=(300, 8))
    validation = OpenSetClassifier(random_state=0).fit(X, y, groups).validation_
    assert validation.interval[0] < 0.5 < validation.interval[1]
    assert validation.per_class.select(pl.col("n_rows", "n_specimens")).rows() == [(150, 30)] * 2
    assert validation.features == {}
    assert OpenSetClassifier(random_state=0).fit(X, y).validation_.interval[0] < 0.5  # found as duplicates
