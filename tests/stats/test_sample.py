import numpy as np

from dubio.stats._batch import ArrayBatch
from dubio.stats._sample import uniform_sample


def test_a_sample_keeps_each_rows_missing_cells():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 600))  # several chunks
    sample = uniform_sample(ArrayBatch(X, missing=X > 1), 100, rng)
    assert np.array_equal(sample.missing, X[sample.position] > 1)
    assert not uniform_sample(ArrayBatch(X), 100, rng).missing.any()
