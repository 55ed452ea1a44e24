"""Planted copies are found, and ordinary tables have none."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs

from dubio.features._missing import fill_gaps, fit_imputer
from dubio.stats import _duplicates, _near_duplicates
from dubio.stats._batch import Encoded
from dubio.stats._duplicates import find_duplicates, join_sets, seen_before


def sets_of(X, **settings):
    return find_duplicates(Encoded(np.asarray(X, float), n_jobs=1), **settings)


def numbered(original):
    """The right answer, given which original each row is a copy of."""
    numbers, counts = {}, np.bincount(original)
    return [numbers.setdefault(one, len(numbers)) if counts[one] > 1 else -1 for one in original]


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("p", [8, 300])
def test_replicates_are_numbered_in_order_whatever_the_units(p, noise):
    rng = np.random.default_rng(0)
    original = rng.permutation(np.repeat(np.arange(150), rng.integers(1, 6, 150)))
    X = rng.normal(size=(150, p))[original] + noise * rng.normal(size=(len(original), p))
    assert_array_equal(sets_of(X * np.geomspace(1e-6, 1e6, p) + 7), numbered(original))


def test_replicates_are_found_beside_columns_that_only_one_specimen_varies_in():
    rng, original = np.random.default_rng(0), np.repeat(np.arange(150), 3)
    X = np.c_[rng.normal(size=(150, 8)), np.eye(150, 4)]
    assert_array_equal(
        sets_of(X[original] + 0.02 * X.std(axis=0) * rng.normal(size=(450, 12))), numbered(original)
    )


@pytest.mark.parametrize("levels", [2, 5, 20])
def test_near_copies_are_found_beside_a_category(levels):
    rng, original = np.random.default_rng(0), np.r_[:300, :30]
    measured = rng.normal(size=(300, 8))[original] + 0.02 * rng.normal(size=(330, 8))
    indicators = np.eye(levels)[rng.integers(levels, size=300)][original]
    assert_array_equal(sets_of(np.c_[measured, indicators]), numbered(original))


def test_rows_are_not_made_near_copies_by_the_estimates_in_their_gaps():
    rng = np.random.default_rng(0)
    X, missing = rng.normal(size=(2000, 6)), rng.random((2000, 6)) < 0.35
    X = fill_gaps(fit_imputer(np.where(missing, np.nan, X)), np.where(missing, np.nan, X))
    assert find_duplicates(Encoded(X, missing, n_jobs=1)).max() == -1


def test_exact_and_near_copies_of_a_row_are_one_set():
    X = np.random.default_rng(0).normal(size=(40, 10))
    assert_array_equal(
        sets_of(np.vstack([X, X[3], X[3] + 0.01, X[3] + 0.01])), numbered([*range(40), 3, 3, 3])
    )


@pytest.mark.parametrize(("levels", "p"), [(2, 30), (4, 16), (10, 8)])
def test_exact_copies_are_found_among_integers_that_would_not_repeat_by_chance(levels, p):
    original = np.r_[:500, :40]
    X = np.random.default_rng(0).integers(levels, size=(500, p))[original]
    assert_array_equal(sets_of(X), numbered(original))


@pytest.mark.parametrize("original", [np.r_[:400, :400], np.r_[:400, :100], np.r_[:400, :40, :40]])
def test_copies_on_a_full_grid_are_found_by_their_counts(original):
    grid = np.random.default_rng(0).permutation(np.indices((5, 5, 4, 4)).reshape(4, -1).T)
    assert_array_equal(sets_of(grid[original]), numbered(original))


def test_chance_repeats_are_seldom_taken_for_copies():
    rng = np.random.default_rng(0)
    tables = (rng.integers(k, size=(n, p)) for n in (40, 150, 300) for k in (2, 3, 4, 6) for p in range(1, 7))
    assert sum(sets_of(X).max() >= 0 for X in tables) <= 2


ORDINARY = {
    "coarse integers": lambda rng: rng.integers(4, size=(1000, 5)),
    "two fine integers, each twice": lambda rng: np.tile(rng.integers(100, size=(1000, 2)), 2),
    "skewed counts": lambda rng: rng.zipf(2, size=(1000, 8)),
    "one number among indicators": lambda rng: np.c_[rng.integers(2, size=(800, 12)), rng.normal(size=800)],
    "one column": lambda rng: rng.normal(size=(500, 1)),
    "a plane": lambda rng: rng.normal(size=(500, 2)) @ rng.normal(size=(2, 20)),
    "heavy tails": lambda rng: np.exp(2 * rng.normal(size=(1000, 4))),
    "a far class of ten": lambda rng: rng.normal(size=(300, 6)) + 50 * (np.arange(300) < 10)[:, None],
    "a common value": lambda rng: rng.normal(size=(500, 6)) * (np.arange(500) % 5 > 0)[:, None],
    "indicators of skewed categories": lambda rng: np.hstack(
        np.eye(5)[rng.zipf(1.7, (6, 1000)).clip(0, 5) - 1]
    ),
    "an age beside categories": lambda rng: np.c_[
        rng.integers(18, 70, 1000), np.hstack(np.eye(8)[rng.zipf(1.7, (4, 1000)).clip(0, 8) - 1])
    ],
    "answers that share a cause": lambda rng: (
        1.5 * rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 16)) > 0
    ),
    "constant": lambda rng: np.ones((36, 3)),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_table_has_no_sets(name):
    assert sets_of(ORDINARY[name](np.random.default_rng(0))).max() == -1


def test_few_tables_of_distinct_rows_have_any_set():
    rng = np.random.default_rng(0)
    found = [sets_of(rng.normal(size=(n, p))).max() >= 0 for n in range(2, 102, 2) for p in (1, 2, 3, 6)]
    assert np.mean(found) <= 0.03


def test_tight_classes_are_told_from_replicates_by_their_labels():
    X, y = make_blobs(300, 10, centers=30, cluster_std=0.1, random_state=0)
    assert_array_equal(sets_of(X, classes=y), -1)
    assert_array_equal(sets_of(X, classes=y % 3), numbered(y))


def test_rows_that_were_filled_in_repeat_nothing():
    X, missing = np.random.default_rng(0).normal(size=(50, 8)), np.zeros((50, 8), bool)
    X[:5], missing[:5] = 0, True
    assert find_duplicates(Encoded(X, missing=missing)).max() == -1


def test_a_long_table_is_searched_by_trees_over_coarse_sketches(monkeypatch):
    monkeypatch.setattr(_near_duplicates, "MOST_DISTANCES", 1)
    monkeypatch.setattr(_duplicates, "SKETCH_BYTES", 1)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 30))
    X = np.vstack([X, X[:300] + 0.02 * rng.normal(size=(300, 30))])
    sets = sets_of(X)
    assert np.mean((sets[:300] >= 0) & (sets[:300] == sets[10_000:])) > 0.95
    assert np.sum(sets[300:10_000] >= 0) <= 10
    assert_array_equal(sets_of(X.copy(order="F")), sets)


def test_a_batch_is_searched_together_with_its_training_rows():
    X = np.random.default_rng(0).normal(size=(100, 10))
    sets = find_duplicates(Encoded(X[:80]), Encoded(np.vstack([X[80:], X[99], X[5] + 0.01, X[6]])))
    assert np.flatnonzero(seen_before(sets, 80)).tolist() == [21, 22]
    assert sets[99] == sets[100] >= 0


def test_groups_and_sets_are_joined_through_chains():
    groups, sets = np.array([0, 0, 1, 1, 2, 3, 4]), np.array([-1, 0, 0, 1, 1, -1, -1])
    assert join_sets(groups, sets).tolist() == [0, 0, 0, 0, 0, 5, 6]
    assert join_sets(None, sets).tolist() == [0, 1, 1, 3, 3, 5, 6]
