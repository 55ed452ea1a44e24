"""The sample of re-checks, and the interval that holds by its design."""

import numpy as np
import pytest
from scipy import stats

import dubio
from dubio.auditing._rate import Specimens, choose, rate_interval, sampling_key

N = 600
PROBA = np.where(np.arange(N) < 30, 0.8, 0.005)


def specimens(proba=PROBA, place=0.0):
    return Specimens(
        np.arange(N), proba, np.ones(N), None, np.full(N, -1), sampling_key(proba, place), np.arange(N) % 3
    )


def test_a_longer_sheet_extends_a_shorter_one_and_holds_no_specimen_twice():
    whole = choose(specimens(), N, 0)
    assert sorted(whole) == list(range(N))
    assert choose(specimens(), 30, 0).tolist() == whole[:30].tolist()


@pytest.mark.parametrize("seed", range(5))
def test_the_first_ten_lines_hold_suspects_and_unsuspected_rows_of_every_label(seed):
    chosen = choose(specimens(), 10, seed)
    assert 2 <= np.sum(chosen < 30) <= 5
    assert set(chosen[chosen >= 30] % 3) == {0, 1, 2}


def test_the_specimens_of_a_stratum_are_equally_likely_to_be_chosen():
    counts = np.bincount(np.hstack([choose(specimens(), 30, seed) for seed in range(400)]), minlength=N)
    assert stats.chisquare(counts[30:]).pvalue > 0.001


@pytest.mark.parametrize("n_checks", [10, 30])
@pytest.mark.parametrize("hidden", [0, 0.13, 0.3])
def test_the_interval_covers_errors_that_the_model_never_suspected(hidden, n_checks):
    rng, covered = np.random.default_rng(0), []
    for seed in range(100):
        place = rng.normal(size=N)
        wrong = (rng.random(N) < PROBA) | ((np.arange(N) % 3 == 0) & (stats.norm.cdf(place) < 3 * hidden))
        table = specimens(place=place)
        chosen = choose(table, n_checks, seed)
        table.wrong[chosen] = wrong[chosen]
        low, high = rate_interval(table, (0.02, 0.07))
        covered.append(low <= wrong.mean() <= high)
    assert np.mean(covered) >= (0.9 if n_checks == 30 else 0.8)


@pytest.mark.parametrize("n_each", [10, 16])
def test_the_forecast_interval_is_no_wider_than_the_share_that_stays_unchecked(trees, n_each):
    result = dubio.audit(trees(ash=n_each, elm=n_each))
    assert result.summary["checks"]["width_next"] <= max(0, 1 - 30 / (2 * n_each))
    assert ("settle every" in str(result)) == (n_each == 10)
