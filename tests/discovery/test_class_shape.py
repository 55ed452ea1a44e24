"""The low-rank distances against dense linear algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from dubio.discovery._class_shape import fit_covariance, fit_shape


@pytest.fixture(params=[(40, 5), (8, 20)], ids=["long", "wide"])
def case(request):
    """The shared covariance, a class's shape, its rows, a rival's mean, a batch and the dense precision."""
    rng, (n, p) = np.random.default_rng(0), request.param
    pooled, own, batch = (rng.normal(size=(size, p)) @ rng.normal(size=(p, p)) for size in (n, n, 6))
    shared, rival = fit_covariance(pooled, 0.5), rng.normal(size=(1, p))
    shape = fit_shape(shared.whiten(own), np.zeros((n, p), bool), shared.whiten(rival))
    covariance = np.eye(p) + 0.5 * pooled.T @ pooled / n + np.cov(own.T, bias=True)
    return shared, shape, own, rival[0], batch, np.linalg.inv(covariance)


def test_the_distance_is_mahalanobis_from_the_mean_plus_from_the_nearest_member(case):
    shared, shape, own, _, batch, precision = case
    apart = cdist(batch, np.vstack([own.mean(axis=0), own]), "mahalanobis", VI=precision)
    found = shape.distances(shape.offsets(shared, shared.whiten(batch), np.zeros(batch.shape, bool)))
    assert_allclose(found, apart[:, 0] + apart[:, 1:].min(axis=1), rtol=1e-6)


def test_the_lean_is_the_linear_discriminant(case):
    shared, shape, own, rival, batch, precision = case
    gap = rival - own.mean(axis=0)
    expected = (batch - own.mean(axis=0)) @ precision @ gap / np.sqrt(gap @ precision @ gap)
    assert_allclose(
        shape.leans(shape.offsets(shared, shared.whiten(batch), np.zeros(batch.shape, bool))),
        expected,
        rtol=1e-6,
    )


def test_missing_cells_are_integrated_out(case):
    shared, shape, own, _, batch, precision = case
    missing = np.random.default_rng(1).random(batch.shape) < 0.3
    offsets = shape.offsets(shared, shared.whiten(np.where(missing, 99, batch)), missing)
    expected = [
        x[seen] @ np.linalg.solve(np.linalg.inv(precision)[np.ix_(seen, seen)], x[seen])
        for x, seen in zip(batch - own.mean(axis=0), ~missing, strict=True)
    ]
    assert_allclose(np.sum(shape.covariance.whiten(offsets) ** 2, axis=1), expected, rtol=1e-6)
