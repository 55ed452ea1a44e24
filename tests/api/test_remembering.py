"""A model remembers the roles of its table's columns, and its specimens."""

import zipfile

import numpy as np
import polars as pl
import pytest

import dubio


def visit(seed):
    """Three rows of each of 40 patients, who differ from each other far more than their diagnoses do."""
    own, rng = np.random.default_rng(0).normal(size=(40, 5)), np.random.default_rng(seed)
    patient = np.arange(120) // 3
    return pl.DataFrame(own[patient] + 0.3 * rng.normal(size=(120, 5)), orient="row").with_columns(
        label=np.array(["ill", "well"])[patient % 2],
        who=pl.format("Patient{}", pl.Series(patient)),
        tube=pl.Series(1000 * seed + np.arange(120)),
    )


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "lab.dubio"
    dubio.save(dubio.fit(visit(1), id="tube", group="who"), path)
    return path


def test_a_batch_keeps_its_ids_and_groups(saved):
    result = dubio.classify(saved, visit(2).drop("label"))
    assert result.rows["id"].to_list() == [str(2000 + n) for n in range(120)]
    assert result.groups["n_rows"].to_list() == [3] * 40


def test_a_specimen_that_comes_again_counts_once(saved):
    validation = dubio.fit(saved, visit(2)).validation_
    assert validation.per_class["n_rows", "n_specimens"].rows() == [(120, 20), (120, 20)]
    assert validation.accuracy < 0.75
    others = dubio.fit(saved, visit(2)[:30].with_columns(who=pl.col("who") + "b"))
    assert others.validation_.per_class["n_specimens"].sum() > 40


def test_the_file_holds_no_ids_and_no_names(saved):
    with zipfile.ZipFile(saved) as archive:
        contents = b"".join(map(archive.read, archive.namelist()))
    for encoding in ("utf-8", "utf-32-le"):
        assert "Patient".encode(encoding) not in contents
    assert b'"1119"' not in contents
