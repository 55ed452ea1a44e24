import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.metrics import adjusted_rand_score

from dubio.papers.brand._clusters import best_partition


def binder(a, b):
    return np.sum((a[:, None] == a) != (b[:, None] == b))


def variation_of_information(a, b):
    first, second, both = (entropy(np.bincount(labels)) for labels in (a, b, 100 * a + b))
    return 2 * both - first - second


LOSSES = {"binder": binder, "vi": variation_of_information}


def noisy_draws(rng, truth, n_draws, noise):
    """Each draw renames the clusters, as a sampler does."""
    k = truth.max() + 1
    draws = np.where(
        rng.random((n_draws, len(truth))) < noise, rng.integers(k, size=(n_draws, len(truth))), truth
    )
    return np.array([rng.permutation(k)[draw] for draw in draws], dtype=np.int16)


@pytest.mark.parametrize("loss", LOSSES)
@settings(max_examples=10)
@given(seed=st.integers(0, 999))
def test_no_moved_row_or_merged_pair_lowers_the_expected_loss(loss, seed):
    rng = np.random.default_rng(seed)
    draws = noisy_draws(rng, rng.integers(3, size=5), 4, 0.5)
    best = best_partition(draws, loss)

    def expected(labels):
        return np.mean([LOSSES[loss](labels, draw) for draw in draws])

    clusters = range(best.max() + 2)
    moved = [np.where(np.arange(5) == row, c, best) for row, c in itertools.product(range(5), clusters)]
    merged = [np.where(best == a, b, best) for a, b in itertools.combinations(clusters, 2)]
    assert expected(best) <= min(map(expected, [*moved, *merged, *draws])) + 1e-9


@pytest.mark.parametrize("loss", LOSSES)
def test_recovers_a_partition_that_no_draw_holds(loss):
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=200)
    assert adjusted_rand_score(truth, best_partition(noisy_draws(rng, truth, 50, 0.1), loss)) == 1


def test_memory_does_not_grow_as_rows_squared():
    rng = np.random.default_rng(0)
    draws = noisy_draws(rng, rng.integers(3, size=30_000), 20, 0.001)
    tracemalloc.start()
    best_partition(draws, "binder")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6  # a byte for each pair would be 900e6
