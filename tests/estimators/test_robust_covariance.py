import itertools
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

from dubio import RobustCovariance


def fit(X, fraction=0.75):
    return RobustCovariance(support_fraction=fraction, random_state=0).fit(X)


def log_det(rows):
    return np.linalg.slogdet(np.cov(rows.T))[1]


@pytest.mark.parametrize("seed", range(5))
def test_finds_the_subset_that_exhaustive_search_does(seed):
    X = np.random.default_rng(seed).standard_t(3, size=(12, 2))
    best = min(itertools.combinations(range(12), 9), key=lambda rows: log_det(X[list(rows)]))
    assert tuple(np.flatnonzero(fit(X).raw_support_)) == best


def test_finds_the_subsets_of_robustbase(data_dir):
    seeds = pl.read_csv(data_dir / "wheat_seeds.csv").drop("label").to_numpy()
    for reference in json.loads((data_dir / "splits" / "mcd_reference.json").read_text())["fits"]:
        X = seeds[70 * (reference["variety"] - 1) :][:70]
        support = fit(X, (reference["h"] + 0.5) / 70).raw_support_
        assert np.flatnonzero(support).tolist() == reference["best_rows"]


def test_subset_size_is_the_floor_despite_rounding():
    X = np.random.default_rng(0).normal(size=(100, 2))
    assert [fit(X, fraction).raw_support_.sum() for fraction in (0.57, 0.759, 1)] == [57, 75, 100]


@pytest.mark.parametrize("fraction", [0.5, 0.75, 1.0])
def test_is_consistent_at_the_gaussian(fraction):
    covariance = np.array([[2.0, 0.8], [0.8, 1.0]])
    X = np.random.default_rng(0).multivariate_normal([3, -1], covariance, size=40_000)
    found = fit(X, fraction)
    assert_allclose(found.covariance_, covariance, rtol=0.04)
    assert found.support_.mean() == pytest.approx(0.975, abs=0.004)


@pytest.mark.parametrize(("n", "p"), [(60, 3), (2000, 40), (40, 300)])
@pytest.mark.parametrize("shift", [8, 1e12, 1e300])
def test_a_fifth_of_outliers_is_left_out_however_far(n, p, shift):
    X = np.random.default_rng(0).normal(size=(n, p))
    X[: n // 5] += shift
    found = fit(X)
    assert not found.support_[: n // 5].any()
    assert found.support_[n // 5 :].mean() > 0.9
    distances = found.mahalanobis(X)
    assert distances[: n // 5].min() > distances[n // 5 :].max()


def test_mahalanobis_is_the_squared_distance():
    X = np.random.default_rng(0).normal(size=(50, 3)) * [1, 10, 100]
    found = fit(X)
    gaps = X - found.location_
    assert_allclose(found.mahalanobis(X), np.sum(gaps @ np.linalg.inv(found.covariance_) * gaps, axis=1))


AWKWARD = {
    "plain": lambda X: X,
    "constant column": lambda X: np.column_stack([X, np.full(len(X), 0.1)]),
    "copied column": lambda X: np.column_stack([X, X[:, 0] - 2 * X[:, 1]]),
    "mostly tied column": lambda X: np.column_stack([X, np.arange(len(X)) % 10 == 0]),
    "mostly tied rows": lambda X: np.where(np.arange(len(X))[:, None] < 34, 1.5, X),
    "identical rows": lambda X: np.ones_like(X),
    "wide": lambda X: X.reshape(8, -1),
    "one row": lambda X: X[:1],
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_is_positive_definite_and_independent_of_units(kind):
    X = AWKWARD[kind](np.random.default_rng(0).normal(size=(40, 4)))
    units = np.logspace(-9, 9, X.shape[1])
    found, rescaled = fit(X), fit(X * units)
    assert np.linalg.cond(found.covariance_) < 1e4
    assert_array_equal(found.support_, rescaled.support_)
    assert_allclose(rescaled.covariance_ / np.outer(units, units), found.covariance_, atol=1e-8)
    assert_allclose(rescaled.mahalanobis(X * units), found.mahalanobis(X), atol=1e-6)


def test_a_redundant_column_changes_no_distance():
    X = np.random.default_rng(0).normal(size=(200, 4))
    padded = AWKWARD["constant column"](AWKWARD["copied column"](X))
    assert_allclose(fit(padded).mahalanobis(padded), fit(X).mahalanobis(X), rtol=0.15, atol=0.1)


@given(seed=st.integers(0, 999), n=st.integers(1, 30), p=st.integers(1, 8), levels=st.integers(1, 4))
def test_any_small_table_of_ties_gives_finite_distances(seed, n, p, levels):
    X = np.random.default_rng(seed).integers(levels, size=(n, p))
    assert np.isfinite(fit(X, 0.5).mahalanobis(X + 1)).all()


@pytest.mark.parametrize("fraction", [0.2, 1.5, "most", float("nan")])
def test_a_bad_fraction_is_refused(fraction):
    with pytest.raises(ValueError, match=r"from 0\.5 to 1"):
        fit(np.eye(3), fraction)


def test_passes_scikit_learn_checks():
    check_estimator(RobustCovariance(), on_skip=None)
