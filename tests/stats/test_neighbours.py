import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from dubio.stats._neighbours import nearest


@pytest.mark.parametrize("k", [1, 8, 20, 69])
@pytest.mark.parametrize("n_groups", [2, 70])
def test_neighbours_are_those_of_a_full_sort_outside_the_group(k, n_groups):
    X, groups = 1e6 + np.random.default_rng(0).normal(size=(70, 4)), np.arange(70) % n_groups
    distances = np.where(groups[:, None] == groups, np.inf, cdist(X, X))
    found = nearest(X, k, groups)
    assert_allclose(found.distances, np.sort(distances, axis=1)[:, :k], rtol=1e-6)
    assert_allclose(np.take_along_axis(distances, found.positions, 1), found.distances, rtol=1e-6)


def test_many_rows_are_searched_in_blocks_without_losing_a_neighbour():
    X = np.random.default_rng(0).normal(size=(1003, 3))
    assert_allclose(nearest(X, 12).distances, np.sort(cdist(X, X), axis=1)[:, 1:13], rtol=1e-6)
