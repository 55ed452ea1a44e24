"""Frames and arrays as Python users hold them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from dubio.features._columns import as_columns
from dubio.features._training import encode_training

X = np.random.default_rng(0).normal(size=(12, 3))
Y = ["a", "b"] * 6


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"e": X.tolist()}),
        pd.DataFrame({"e": list(X)}),
        pl.DataFrame({"e": X.tolist()}),
        pl.DataFrame({"e": X}),
        pl.DataFrame({"e": X}).lazy(),
    ],
)
def test_a_column_of_vectors_is_spread_out(frame):
    training = encode_training(frame, Y)
    assert training.encoder.names == ("e_1", "e_2", "e_3")
    np.testing.assert_array_equal(training.X, X)


def test_masked_cells_are_missing():
    cells = as_columns(np.ma.masked_equal([[1, -999], [3, 4]], -999)).data
    np.testing.assert_array_equal(cells, [[1, np.nan], [3, 4]])


@pytest.mark.parametrize("index", [list("abcdefghijkl"), list(range(24, 0, -2))])
def test_an_index_of_ones_own_names_the_rows(index):
    assert encode_training(pd.DataFrame(X, index=index), Y).ids.to_list() == index
    assert encode_training(pd.DataFrame(X), Y).ids is None
