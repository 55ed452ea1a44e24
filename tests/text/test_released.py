"""A model of texts, numbers and categories that 1.1.0 saved, with the tiny text model that it used."""

from pathlib import Path

import numpy as np
import polars as pl

import dubio

FOLDER = Path(__file__).parent / "1.1.0"


def test_it_knows_its_text_model_and_encodes_rows_as_it_did():
    model = dubio.load(FOLDER / "tickets.dubio").set_params(text_model=FOLDER / "model")
    batch = pl.read_csv(FOLDER / "batch.csv")
    np.testing.assert_allclose(model._encode(batch).X, np.load(FOLDER / "encoded.npy"), atol=1e-6)
    assert model.predict(batch.drop_nulls()).tolist() == ["food", "sport", "sport", "money", "money"]
