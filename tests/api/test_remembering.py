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


@pytest.mark.parametrize("knows_names", [True, False])
def test_a_row_that_comes_again_without_its_group_stays_in_its_specimen(saved, knows_names):
    model = dubio.load(saved)
    if not knows_names:
        model._facts = model._facts._replace(specimens=None)
    again = dubio.fit(model, visit(1)[1:].drop("who"))
    assert again.validation_.per_class["n_rows", "n_specimens"].rows() == [(60, 20), (60, 20)]
    assert not any("specimen of its own" in note for note in again.notes_)
    if knows_names:
        assert dubio.fit(again, visit(2)).validation_.per_class["n_specimens"].to_list() == [20, 20]


def test_a_label_that_is_named_comes_before_the_one_that_is_remembered(saved):
    batch = visit(2)[:6].with_columns(confirmed=pl.lit("ill"))
    assert set(dubio.classify(saved, batch, label="confirmed").rows["claimed"]) == {"ill"}
    assert dubio.fit(saved, batch, label="confirmed").validation_.per_class["n_rows"].to_list() == [66, 60]


def test_a_column_that_is_given_by_number_is_found_in_the_batch_by_name():
    train = visit(1).select("label", "tube", "who", "^column.*$")
    rows = dubio.classify(train, train[:6].drop("label"), label=1, id=2, group=3).rows
    assert rows["id", "group"].row(3) == ("1003", "Patient1")
    assert "claimed" not in rows.columns


def test_a_misspelt_role_is_noted_and_one_that_a_batch_lacks_is_not(saved):
    notes = dubio.classify(saved, visit(2)[:6].drop("label"), label="label", group="whom").notes
    assert [note for note in notes if "no effect" in note] == [
        "Batch: There is no column 'whom', so naming it had no effect."
    ]


def test_a_batch_keeps_a_note_that_training_has_too():
    train, batch = (visit(seed).drop("who", "tube") for seed in (1, 2))
    train[0, 0] = batch[0, 0] = None
    notes = dubio.classify(train, batch).notes
    assert [note.split(":")[0] for note in notes if "1 missing cell" in note] == ["Training", "Batch"]


def test_a_parquet_folder_takes_its_claims_from_a_table_of_labels(saved, tmp_path):
    batch = visit(2)
    batch.drop("label").write_parquet(tmp_path / "0.parquet")
    result = dubio.classify(saved, tmp_path, labels=batch["tube", "label"])
    assert result.rows["claimed", "group"].rows() == batch["label", "who"].rows()


def test_rows_without_a_group_are_not_lost_behind_one_specimen(saved):
    batch = visit(2)[:6].with_columns(who=pl.Series(["Patient0"] * 3 + [None] * 3))
    batch[5, 0] = 99
    said = str(dubio.classify(saved, batch))
    assert "of 6 claims" in said
    assert "3 rows have no group" in said
    lone = dubio.classify(saved, batch[5])
    assert lone.groups is None
    assert "Reject" in lone._repr_html_()
