"""Tables as labs have them, through the command line."""

import datetime
import io
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from dubio import _limits, audit
from dubio.features._training import encode_training
from dubio.io._column_roles import ColumnRoles, batch_roles
from dubio.io._formats import frame_table


@pytest.fixture
def train(dubio, trees):
    (table := trees(ash=20, elm=20, oak=20)).write_csv("train.csv")
    return table


@pytest.mark.parametrize(("code", "option"), [(-9999, []), (-50, ["--missing", "leaf=-50"])])
def test_a_code_in_a_batch_is_a_gap_and_no_class(dubio, train, trees, results, code, option):
    batch = trees(1, ash=21, elm=21)
    batch.drop("label").with_columns(leaf=batch["leaf"].scatter(range(0, 42, 7), code)).write_csv("b.csv")
    Path("parts").mkdir()
    pl.read_csv("b.csv").write_parquet("parts/a.parquet")
    for name in ("b.csv", "parts"):
        assert (
            "Filled in 6 missing cells" in dubio("classify", "train.csv", name, *option, "--out", name[0]).out
        )
    assert results("b")[1]["verdict"] == "nothing_new"
    assert set(results("b")[0]["status"]) == set(pl.read_parquet("p/rows")["status"]) == {"known"}


def test_a_code_needs_a_real_column(dubio, train):
    assert "Did you mean 'girth'" in dubio("audit", "train.csv", "--missing", "grith=-9", status=2).err


@pytest.mark.parametrize(("ash", "elm", "n_unlabelled"), [("0", "2", 12), ("1", "1", 0)])
def test_minus_one_is_no_label_unless_it_is_one_of_two(train, ash, elm, n_unlabelled):
    labels = train["label"].replace({"ash": ash, "elm": elm, "oak": "1"}).scatter(range(0, 60, 5), "-1")
    assert len(audit(train.with_columns(labels)).rows.filter(status="unlabelled")) == n_unlabelled


def test_prices_are_a_feature_in_a_file_and_in_a_frame(dubio, train):
    table = train.select("label", price=pl.Series([f"${2000 + 150 * x:,.2f}" for x in train["girth"]]))
    table.write_csv("t.csv")
    for result in map(audit, ("t.csv", table)):
        assert result.summary["ignored_columns"] == {}


def test_one_encoding_serves_a_table_and_its_sheet(dubio, train):
    table = train.with_columns(pl.col("label").replace({"ash": "白蜡", "elm": "榆树", "oak": "橡树"}))
    table.with_columns(table["label"].scatter(0, "橡树")).write_csv(text := io.StringIO())
    Path("t.csv").write_bytes(text.getvalue().encode("gbk"))
    Path("c.csv").write_bytes("row,checked_label\n1,白蜡\n2,白蜡\n".encode("gbk"))
    dubio("audit", "t.csv", "--checked", "c.csv", "--encoding", "gbk", "--out", "a")
    assert pl.read_csv("a/corrected.csv").equals(table)


def test_a_parquet_folder_is_corrected_and_its_text_stays_text(dubio, train):
    table = train.with_columns(took=datetime.timedelta(hours=1), raw=pl.lit(b"\xff"), remark=pl.lit("=1+1"))
    Path("parts").mkdir()
    table[:30].write_parquet("parts/0")
    table[30:].write_parquet("parts/1")
    Path("c.csv").write_text("row,checked_label\n1,ash\n41,=3+3\n")
    dubio("audit", "parts", "--checked", "c.csv", "--out", "a")
    copy = pl.read_csv("a/corrected.csv")
    assert copy[train.columns].equals(train.with_columns(train["label"].scatter(40, "'=3+3")))
    assert set(copy["remark"]) == {"'=1+1"}


def test_claims_are_tested_though_the_first_part_has_none(dubio, train, trees):
    Path("parts").mkdir()
    trees(1, ash=5).drop("label").write_parquet("parts/0.parquet")
    trees(2, elm=5).with_columns(label=pl.lit("oak")).write_parquet("parts/1.parquet")
    dubio("classify", "train.csv", "parts", "--out", "a")
    assert pl.read_parquet("a/rows")["conforms"].to_list() == [None] * 5 + [False] * 5


def test_a_model_converts_a_batch_to_its_units(dubio, results):
    rng, axis = np.random.default_rng(0), np.arange(4000.0, 6000.0, 50.0)
    for k in range(34):
        absorbance = 0.2 + np.exp(-(((axis - 4600 - 600 * (k % 2)) / 200) ** 2)) + rng.normal(0, 0.01, 40)
        folder = Path("train", "ab"[k % 2]) if k < 30 else Path("batch")
        folder.mkdir(parents=True, exist_ok=True)
        columns = np.c_[axis, absorbance] if k < 30 else np.c_[1e7 / axis, 100 * 10**-absorbance]
        header = "cm-1,Absorbance" if k < 30 else "nm,%T"
        np.savetxt(folder / f"{k}.csv", columns, delimiter=",", header=header, comments="")
    dubio("fit", "train", "--out", "model")
    dubio("classify", "model", "batch", "--out", "a")
    rows, summary = results("a")
    assert (summary["verdict"], rows["nearest_known"].to_list()) == ("nothing_new", list("abab"))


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
    dubio("classify", "train.csv", "parts", "--out", "a")
    assert pl.read_parquet("a/rows")["id", "label"].rows() == [(f"s{k}", "ash") for k in range(12)]


def test_a_file_may_name_its_own_label_and_ids(tmp_path):
    rows = "".join(f"{k / 7}\t{k % 5}\tT{k}\t{'ab'[k % 2]}\n" for k in range(12))
    (tmp_path / "t.tab").write_text("x\tcost\ttube\tkind\nc\tc\ts\td\n\tmeta\tmeta\tclass\n" + rows)
    result = audit(tmp_path / "t.tab")
    assert result.rows.select("id", "label").row(1) == ("T1", "b")
    assert result.summary["features"] == ["x"]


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
    assert (
        batch_roles(frame_table(pl.DataFrame(dict.fromkeys(batch, 1))), ColumnRoles(), encoder).target
        == expected
    )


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
