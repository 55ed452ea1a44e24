"""Tables as labs have them, through the command line."""

import io
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from dubio import _limits
from dubio.api._options import Options
from dubio.api._samples import batch_layout, read_labelled
from dubio.features._training import encode_training


@pytest.fixture
def train(dubio, trees):
    (table := trees(ash=20, elm=20, oak=20)).write_csv("train.csv")
    return table


def test_a_code_is_named_in_a_note_and_the_option_settles_it(dubio, train, trees, results):
    batch = trees(1, ash=6, elm=6).drop("label")
    batch[2, "girth"] = -999
    batch.write_csv("batch.csv")
    Path("parts").mkdir()
    batch.write_parquet("parts/a.parquet")
    assert "--missing -999" in dubio("classify", "train.csv", "batch.csv", "--out", "a").out
    assert results("a")[0]["status"][2] == "stray"
    dubio("classify", "train.csv", "batch.csv", "--missing", "-999", "--out", "b")
    assert results("b")[1]["verdict"] == "nothing_new"
    dubio("classify", "train.csv", "parts", "--missing", "girth=-999", "--out", "c")
    assert pl.read_parquet("c/rows")["status"].to_list() == results("b")[0]["status"].to_list()
    assert "Did you mean 'girth'" in dubio("audit", "train.csv", "--missing", "grith=-9", status=2).err


def test_exact_labels(dubio, train, results):
    train.with_columns(pl.col("label").replace({"ash": "AA", "elm": "Aa", "oak": "aa"})).write_csv("t.csv")
    assert "--exact-labels" in dubio("audit", "t.csv", status=2).err
    dubio("audit", "t.csv", "--exact-labels", "--out", "a")
    assert set(results("a")[0]["label"]) == {"AA", "Aa", "aa"}


def test_an_id_that_only_the_batch_has(dubio, train, trees, results):
    tubes = [f"T-{k}" for k in range(8)]
    trees(1, ash=8).with_columns(tube=pl.Series(tubes)).write_csv("batch.csv")
    for option in ([], ["--id", "tube"]):
        dubio("classify", "train.csv", "batch.csv", *option, "--out", "a")
        assert results("a")[0]["id"].to_list() == tubes
    assert "'tub'" in dubio("classify", "train.csv", "batch.csv", "--id", "tub", status=2).err


def test_a_folder_as_spark_leaves_it(dubio, train, trees):
    batch = trees(1, ash=12).drop("label").with_columns(__index_level_0__=pl.format("s{}", pl.int_range(12)))
    for folder in ("parts/label=ash", "parts/_temporary/0"):
        Path(folder).mkdir(parents=True)
        for k in range(12):
            batch[k].write_parquet(f"{folder}/part.{k}.parquet")
    Path("parts/_SUCCESS").touch()
    assert "own labels on 100%" in dubio("classify", "train.csv", "parts", "--out", "a").out
    assert pl.read_parquet("a/rows")["id"].to_list() == [f"s{k}" for k in range(12)]
    assert read_labelled(Path("parts"), Options()).labels.to_list() == ["ash"] * 12


def test_a_file_may_name_its_own_label_and_ids(tmp_path):
    rows = "".join(f"{k / 7}\t{k * k}\tT{k}\t{'ab'[k % 2]}\n" for k in range(8))
    (tmp_path / "t.tab").write_text("x\tcost\ttube\tkind\nc\tc\ts\td\n\tmeta\tmeta\tclass\n" + rows)
    samples = read_labelled(tmp_path / "t.tab", Options())
    assert (samples.layout.label, samples.layout.id, samples.features.columns) == ("kind", "tube", ["x"])


@pytest.mark.parametrize(
    ("label", "other", "values", "batch", "expected"),
    [
        ("Type", "type", np.arange(30) / 7, ["x", "type", "Type"], "Type"),
        ("Type", "type", np.arange(30) / 7, ["x", "Type"], "Type"),
        ("Type", "type", ["2024-03-01"] * 30, ["x", "type"], None),
        ("kind", "Class", np.arange(30) / 7, ["x", "class"], None),
        ("kind", "y", np.arange(30) / 7, ["x", "y", "KIND"], "KIND"),
    ],
)
def test_a_name_spelt_as_in_training_keeps_its_role(label, other, values, batch, expected):
    X = pl.DataFrame({"x": np.sin(np.arange(30)), other: values})
    encoder = encode_training(X, pl.Series(label, ["a", "b"] * 15)).encoder
    assert batch_layout(batch, Options(), encoder).label == expected


def test_numbers_at_the_ends_of_the_range_change_nothing(dubio, train, results):
    dubio("audit", "train.csv", "--out", "plain")
    odd = train.with_columns(a=pl.lit("-Inf"), b=pl.col("leaf") * 1e-200, c=pl.col("leaf") * 1e300)
    odd[3, "leaf"] = 1.79e308
    odd.write_csv("odd.csv")
    dubio("audit", "odd.csv", "--out", "odd")
    assert results("odd")[0]["status"].equals(results("plain")[0]["status"])
    assert list(results("odd")[1]["ignored_columns"]) == ["a", "c"]


def test_a_matrix_of_indicators_has_a_limit(dubio, monkeypatch):
    cells = np.random.default_rng(0).integers(20, size=(200, 4))
    table = pl.DataFrame(np.char.add("v", cells.astype(str)), schema=["label", *"abc"], orient="row")
    table.with_columns(pl.col("label") + "x").write_csv("t.csv")
    monkeypatch.setattr(_limits, "MAX_UNPACKED_BYTES", 200 * 60 * 8 - 1)
    assert "60 columns of indicators" in dubio("audit", "t.csv", status=2).err


def test_a_model_is_not_taken_for_a_workbook(dubio, train):
    dubio("fit", "train.csv", "--out", "model")
    assert "It is a saved model" in dubio("audit", "model", status=2).err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_failure_to_print_does_not_disown_the_results(dubio, train, results, monkeypatch):
    with Path("/dev/full").open("wb", buffering=0) as full:
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(full, "utf-8", write_through=True))
        assert "results were written" in dubio("audit", "train.csv", "--out", "a", status=2).err
    assert len(results("a")[0]) == 60
