"""P-values of genuine rows are uniform or conservative, over fresh training sets."""

import numpy as np
import pytest
from scipy import stats

from dubio.discovery._conformity import ColumnLayout, learn_conformity
from dubio.discovery._rows import Sample
from dubio.stats._conformal import benjamini_hochberg

LEVELS = np.array([0.01, 0.05, 0.1, 0.25, 0.5, 0.75])
NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: rng.exponential(size=shape),
    "heavy": lambda rng, shape: rng.normal(size=shape) / np.sqrt(rng.chisquare(5, (shape[0], 1)) / 5),
    "clumped": lambda rng, shape: rng.normal(size=shape) + 5 * (rng.random((shape[0], 1)) < 0.3),
}


def draw(rng, sizes, n_columns=6, noise="normal", replicates=1, blank=0.0):
    """Overlapping classes of unequal spread, whose replicates are nearly alike."""
    label = np.repeat(np.arange(len(sizes)), sizes)
    X = NOISES[noise](rng, (len(label), n_columns)).cumsum(axis=1) * (1 + label[:, None]) + label[:, None]
    groups = np.repeat(np.arange(len(label)), replicates)
    X = X[groups] + 0.1 * rng.normal(size=(len(groups), n_columns))
    missing = rng.random(X.shape) < blank
    return Sample(np.where(missing, 0, X), missing, label[groups], groups)


def rejection_rates(sizes, grouped=True, **design):
    """(trials, levels), of the first class's new specimens."""
    rng, rates = np.random.default_rng(0), []
    for _ in range(15):
        rows = draw(rng, sizes, **design)
        rows = rows if grouped else rows._replace(group=np.arange(len(rows.X)))
        conformity = learn_conformity(rows, ColumnLayout(rows.X.shape[1]), rng, 1)[0]
        X, missing, label, _ = draw(rng, [300], **design)
        p = conformity.whiten(X, missing).p_values_for(label)
        rates.append(np.mean(p[:, None] <= LEVELS, axis=0))
    return np.array(rates)


@pytest.mark.parametrize(
    ("sizes", "design"),
    [
        *(([60], {"noise": noise}) for noise in NOISES),
        ([40, 40], {"noise": "skewed"}),
        ([25], {"n_columns": 80}),
        ([30], {"replicates": 5}),
        ([20, 20], {"replicates": 3, "n_columns": 30, "noise": "heavy"}),
    ],
    ids=str,
)
def test_genuine_rows_have_about_uniform_p_values(sizes, design):
    rates = rejection_rates(sizes, **design)
    error, step = 3 * stats.sem(rates), 1 / (sizes[0] + 1)
    assert np.all(rates.mean(axis=0) <= LEVELS + error)
    assert np.all(rates.mean(axis=0) >= 0.85 * LEVELS - step - error)


@pytest.mark.parametrize(("sizes", "design"), [([8], {}), ([6, 60], {}), ([40], {"blank": 0.1})], ids=str)
def test_few_specimens_and_blanks_are_conservative_at_the_levels_in_use(sizes, design):
    rates = rejection_rates(sizes, **design)[:, :4]
    assert np.all(rates.mean(axis=0) <= LEVELS[:4] + 3 * stats.sem(rates))


def test_replicates_taken_for_specimens_reject_far_too_many():
    assert rejection_rates([30], grouped=False, replicates=5).mean(axis=0)[1] > 0.3


def test_strays_keep_their_false_discovery_rate():
    rng, false_shares = np.random.default_rng(0), []
    for _ in range(20):
        conformity = learn_conformity(draw(rng, [100, 100], noise="skewed"), ColumnLayout(6), rng, 1)[0]
        batch = np.vstack([draw(rng, [10, 170], noise="skewed")[0], 1000 * rng.normal(size=(20, 6))])
        p = conformity.whiten(batch).p_values().max(axis=1)
        n_strays = np.sum(p <= benjamini_hochberg(p, 0.1))
        assert n_strays >= 20
        false_shares.append(1 - 20 / n_strays)
    assert 0.02 < np.mean(false_shares) <= 0.1 + 2 * stats.sem(false_shares)


def test_idle_categories_neither_hide_an_odd_number_nor_count_against_a_tiny_class():
    def rows(label, shift=0):
        numbers = rng.normal(size=(len(label), 5)) + 8 * label[:, None] + [shift, 0, 0, 0, 0]
        return np.hstack([numbers, *(np.eye(n)[rng.integers(n, size=len(label))] for n in levels)])

    def rejected(k, shift):
        claimed = np.full(200, k)
        return np.mean(conformity.whiten(rows(claimed, shift)).p_values_for(claimed) <= 0.05)

    rng, levels, label, rates = np.random.default_rng(0), [2, 3, 4], np.repeat([0, 1, 2], [60, 60, 2]), []
    for _ in range(4):
        X = rows(label)
        training = Sample(X, np.zeros(X.shape, bool), label, np.arange(len(X)))
        conformity = learn_conformity(training, ColumnLayout(X.shape[1] - 9, levels, [True] * 3), rng, 1)[0]
        rates.append([rejected(0, shift=5), rejected(2, shift=0)])
    odd, genuine = np.mean(rates, axis=0)
    assert odd > 0.8
    assert genuine < 0.05
