"""Probabilities reach their own rows and classes."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from dubio._errors import InputError
from dubio.io.side._probabilities import read_pred_probs

PROBA = np.random.default_rng(0).dirichlet([1, 1, 1], 36)


def read(data, source, classes):
    found = read_pred_probs(data, source)
    return found if isinstance(found, np.ndarray) else found[classes].to_numpy()


@pytest.mark.parametrize("classes", [["ash", "elm", "oak"], ["2", "10", "11"], ["0", "1", "2"]])
def test_every_layout_gives_the_same_probabilities(dataset, table, saved, classes):
    data = dataset(table.with_columns(label=np.repeat(classes, 12)), id="id")
    frame = pl.DataFrame(PROBA, classes, orient="row")
    np.save("p.npy", PROBA)
    for source in [
        PROBA,
        Path("p.npy"),
        pd.DataFrame(PROBA),
        pd.DataFrame(PROBA, table["id"].to_list(), classes)[::-1],
        saved(frame, "1.csv"),
        saved(frame, "2.csv", include_header=False),
        saved(pd.DataFrame(PROBA).to_csv(), "3.csv"),
        saved(frame[:, ::-1].with_columns(table["id"], fold=1, entropy=0.4).reverse(), "4.csv"),
        saved(frame.with_row_index("row", 1).reverse(), "5.csv", separator=";", decimal_comma=True),
        saved(frame[:, ::-1].select(pl.all().name.prefix("proba_")), "6.xlsx"),
    ]:
        assert read(data, source, classes) == pytest.approx(PROBA), source


def test_a_class_that_the_table_lacks_is_kept(dataset, table, saved):
    source = saved(pl.DataFrame(PROBA[:24], ["ash", "yew", "elm"], orient="row"))
    assert read(dataset(table[:24]), source, ["ash", "yew", "elm"]) == pytest.approx(PROBA[:24])


def test_each_row_needs_one_line(dataset, table):
    frame = pl.DataFrame(PROBA, ["ash", "elm", "oak"], orient="row")
    for source, cause in [
        (frame[1:], "35 rows and the table has 36"),
        (frame.with_columns(table["id"])[1:], "0 lines for row 1"),
        (frame.with_columns(row=1), "36 lines for row 1"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(dataset(table), source, frame.columns)
