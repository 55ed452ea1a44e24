"""Files that a release saved still open whole. They were written by that release, and are never made anew."""

import io
import json
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

import dubio

FOLDER = Path(__file__).parent
# "spectra" has a preset, a category, missing cells, groups, a blank label and one-way errors.
# "categories" holds no rows. "embedded" has text and pictures, so it predicts only with their models.


def models(pattern):
    paths = sorted(FOLDER.glob(f"*/{pattern}.dubio"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}-{path.stem}")


def beside(path, ending):
    return path.with_name(path.stem + ending)


def batch_of(path):
    return pl.read_parquet(path.with_name(f"{path.stem.split('-')[0]}-batch.parquet"))


@cache
def opened(path):
    """Once for each file, as opening an old one fits it again. No test changes the model."""
    return dubio.load(path)


@pytest.fixture(params=["as released", "saved again"])
def model(request, path, tmp_path):
    if request.param == "as released":
        return opened(path)
    dubio.save(opened(path), tmp_path / "again.dubio")
    return dubio.load(tmp_path / "again.dubio")


def stored_facts(path):
    """Each value in the file by its place, but for the cache and the release's name."""

    def leaves(node, place):
        if isinstance(node, dict) and set(node) == {"array"}:
            yield place, np.load(io.BytesIO(archive.read(node["array"])))
        elif isinstance(node, dict | list):
            for key, child in node.items() if isinstance(node, dict) else enumerate(node):
                yield from leaves(child, f"{place}/{key}")
        else:
            yield place, node

    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read("dubio-model.json"))
        del manifest["cache"], manifest["written_by"]
        return dict(leaves(manifest, ""))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("2.0.0/*.dubio")), ids=lambda path: path.stem)
def test_format_3_keeps_every_fact_in_its_place(path, tmp_path):
    dubio.save(opened(path), tmp_path / "again.dubio")
    now = stored_facts(tmp_path / "again.dubio")
    for place, value in stored_facts(path).items():
        assert_array_equal(now[place], value, place)


@models("[cps]*-[LO]*")
def test_it_predicts_as_it_did(model, path):
    assert type(model).__name__ == path.stem.split("-")[1]
    now, before = model.predict_proba(batch_of(path)), np.load(beside(path, "-proba.npy"))
    if path.parent.name == "1.0.0":  # its classifier is frozen, where later ones are fitted again
        assert_allclose(now, before, atol=1e-4)
    known = pl.read_parquet(beside(path, "-rows.parquet")) if "categories" not in path.name else None
    is_batch = known is not None and "novelty_proba" in known  # rows of an unseen class have no right answer
    familiar = known["status"] == "known" if is_batch else before.max(axis=1) > 2 / 3
    assert np.mean((now.argmax(axis=1) == before.argmax(axis=1))[familiar]) >= 0.9


@models("*Auditor")
def test_an_audit_keeps_its_results(model, path):
    rows = pl.read_parquet(beside(path, "-rows.parquet"))
    assert_frame_equal(model.to_frame()[rows.columns], rows, check_exact=True, check_dtypes=False)
    for name, value in json.loads(beside(path, ".json").read_text(encoding="utf-8")).items():
        assert_array_equal(getattr(model, name), value, name)
    assert len(set(model.check_next(5))) == 5


@pytest.mark.parametrize("path", [FOLDER / one / "plain-LabelAuditor.dubio" for one in ("1.1.0", "2.0.0")])
def test_an_audit_keeps_its_specimens_annotators_and_validation(model, path):
    frames = {
        "groups": model.groups_,
        "annotators": model.annotators_,
        "validation": model.validation_.per_class,
    }
    for name, frame in frames.items():
        before = pl.read_parquet(beside(path, f"-{name}.parquet"))
        assert_frame_equal(frame[before.columns], before, check_dtypes=False)


@models("[ps]*-OpenSetClassifier")
def test_a_classifier_discovers_the_class_that_it_did(model, path):
    found, before = model.discover(batch_of(path)), pl.read_parquet(beside(path, "-rows.parquet"))
    assert found.n_new_classes == 1
    assert np.mean(found.labels == before["label"].to_numpy()) >= 0.9


@models("[ps]*-OpenSetClassifier")
def test_a_classifier_learns_the_class_that_it_discovers(path):
    batch = batch_of(path)
    new = dubio.classify(opened(path), batch).rows["status"] == "new"
    model = dubio.fit(path, batch.filter(new).with_columns(kind=pl.lit("named")), label="kind")
    assert np.mean(model.predict(batch)[new.to_numpy()] == "named") > 0.9
    assert np.mean(model.predict(batch)[~new.to_numpy()] == "named") < 0.1


@models("categories-*")
def test_a_file_without_rows_says_what_it_cannot_do(model, path):
    with pytest.raises(ValueError, match="holds no rows"):
        model.discover(batch_of(path))
    with pytest.raises(ValueError, match="holds no rows"):
        dubio.fit(model, batch_of(path).with_columns(label=pl.lit("a")))


def test_a_sheet_that_was_filled_in_for_a_release_still_applies():
    sheet = FOLDER / "1.1.0" / "trees-checked.csv"
    rows, lines = dubio.audit(FOLDER / "1.1.0" / "trees.csv", checked=sheet).rows, pl.read_csv(sheet)
    lines = lines.drop_nulls("checked_label")
    assert rows["suggested_label"].gather(lines["row"] - 1).to_list() == lines["checked_label"].to_list()
    assert (rows["status"] == "corrected").sum() == (lines["label"] != lines["checked_label"]).sum() > 0
