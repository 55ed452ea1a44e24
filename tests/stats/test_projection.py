import numpy as np
import pytest
from numpy.testing import assert_allclose

from dubio.stats._projection import principal_axes


@pytest.mark.parametrize("iterations", [None, 8])
@pytest.mark.parametrize("shape", [(40, 9), (9, 40)])
def test_principal_axes_are_the_singular_vectors(shape, iterations):
    X = np.random.default_rng(0).normal(size=shape) * 0.7 ** np.arange(shape[1])
    _, lengths, rows = np.linalg.svd(X)
    squares, axes = principal_axes(X, 4, iterations=iterations)
    assert_allclose(squares, lengths[:4] ** 2)
    assert_allclose(np.abs(rows[:4] @ axes), np.eye(4), atol=1e-6)


@pytest.mark.parametrize("shape", [(12, 5), (5, 12)])
@pytest.mark.parametrize("rank", [0, 2])
def test_flat_directions_are_left_out_but_one_remains(shape, rank):
    rng = np.random.default_rng(0)
    axes = principal_axes(rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1])))[1]
    assert_allclose(axes.T @ axes, np.eye(max(rank, 1)), atol=1e-9)
