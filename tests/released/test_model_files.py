"""Files that a release saved still open whole. They were written by that release, and are never made anew."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

from dubio import load, save

FOLDER = Path(__file__).parent / "1.0.0"
# "spectra" has a preset, a category, missing cells, groups, a blank label and one-way errors.
STEMS = sorted(path.stem for path in FOLDER.glob("*.dubio"))


@pytest.fixture(params=["as released", "saved again"])
def opened(request, tmp_path):
    def open_model(stem):
        model = load(FOLDER / f"{stem}.dubio")
        if request.param == "saved again":
            save(model, tmp_path / "again.dubio")
            model = load(tmp_path / "again.dubio")
        return model, pl.read_parquet(FOLDER / f"{stem.split('-')[0]}-batch.parquet")

    return open_model


@pytest.mark.parametrize("stem", STEMS)
def test_it_predicts_as_it_did(opened, stem):
    model, batch = opened(stem)
    assert type(model).__name__ == stem.split("-")[1]
    assert_allclose(model.predict_proba(batch), np.load(FOLDER / f"{stem}-proba.npy"), atol=1e-4)


@pytest.mark.parametrize("stem", ["plain-LabelAuditor", "spectra-LabelAuditor"])
def test_an_audit_keeps_its_results(opened, stem):
    model, rows = opened(stem)[0], pl.read_parquet(FOLDER / f"{stem}-rows.parquet")
    assert_frame_equal(model.to_frame()[rows.columns], rows, check_exact=True)
    for name, value in json.loads((FOLDER / f"{stem}.json").read_text(encoding="utf-8")).items():
        assert_array_equal(getattr(model, name), value)


@pytest.mark.parametrize("stem", ["plain-OpenSetClassifier", "spectra-OpenSetClassifier"])
def test_a_classifier_discovers_the_class_that_it_did(opened, stem):
    (model, batch), before = opened(stem), pl.read_parquet(FOLDER / f"{stem}-rows.parquet")
    found = model.discover(batch)
    assert found.n_new_classes == 1
    assert np.mean(found.labels == before["label"].to_numpy()) >= 0.95
