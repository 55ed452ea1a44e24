from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from dubio import LabelAuditor, OpenSetClassifier, save
from dubio.api._comparison import compare


@pytest.fixture
def tables(trees, dubio):
    train, batch = trees(ash=50, elm=50, oak=50), trees(1, ash=30, elm=20, oak=10, yew=40)
    train.write_csv("train.csv")
    batch.write_csv("batch.csv")
    return train, batch


@pytest.mark.parametrize("method", ["auto", "brand"])
def test_the_unseen_class_is_found_and_compared_with_the_batchs_labels(dubio, results, tables, method):
    run = dubio("classify", "train.csv", "batch.csv", "--method", method)
    rows, summary = results("dubio-classify")
    assert rows.columns[:7] == [
        "row",
        "source",
        "label",
        "nearest_known",
        "known_proba",
        "novelty_proba",
        "status",
    ]
    assert rows["label"].to_list() == tables[1]["label"].replace("yew", "new-1").to_list()
    assert (summary["verdict"], summary["n_new_classes"]) == ("new_classes", 1)
    assert summary["counts"] == {"ash": 30, "elm": 20, "oak": 10, "new-1": 40}
    assert summary["comparison"]["agreement"] == 1
    assert all(60 < row <= 100 for row in summary["new_classes"][0]["typical_rows"])
    assert "Found 1 new class, holding 40 of 100 rows" in run.out


def test_a_model_a_table_and_python_agree_whatever_the_batchs_labels_and_order(dubio, results, tables):
    train, batch = tables
    train.rename({"label": "species"}).write_csv("train.csv")
    batch.select("leaf", pl.lit(7).alias("species"), "girth", "height").write_csv("mislabelled.csv")
    dubio("classify", "train.csv", "batch.csv", "--label", "species", "--out", "direct")
    dubio("fit", "train.csv", "--label", "species", "--out", "models/trees")
    dubio("classify", "models/trees", "mislabelled.csv", "--out", "saved")
    assert results("direct")[0][:, :7].equals(results("saved")[0][:, :7])
    assert list(results("saved")[1]["comparison"]["table"]) == ["7"]
    found = OpenSetClassifier(random_state=0).fit(train.drop("label"), train["label"]).discover(batch)
    np.testing.assert_allclose(
        results("saved")[0]["novelty_proba"].cast(float), found.novelty_proba, atol=1e-6
    )


def test_the_id_and_group_apply_to_the_batch_only_if_it_has_them(dubio, results, tables):
    names = {"tag": pl.format("t{}", pl.int_range(pl.len())), "plot": pl.int_range(pl.len()) // 2}
    for name, table in zip(["train.csv", "tagged.csv"], tables, strict=True):
        table.with_columns(**names).write_csv(name)
    for batch in ("tagged", "batch"):
        dubio("classify", "train.csv", f"{batch}.csv", "--id", "tag", "--group", "plot", "--out", batch)
    assert results("tagged")[0]["id"][5] == "t5"
    assert "id" not in results("batch")[0].columns


def test_embeddings_with_a_file_of_labels(dubio, results, tables):
    for name, table in zip(["train.npy", "batch.npy"], tables, strict=True):
        np.save(name, table.drop("label").to_numpy())
    Path("labels.txt").write_text("\n".join(tables[0]["label"]))
    dubio("classify", "train.npy", "batch.npy", "--labels", "labels.txt")
    assert results("dubio-classify")[1]["counts"]["new-1"] == 40


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["classify", "train.csv", "narrow.csv"], "lacks 1 column that training used: 'girth'"),
        (["classify", "cut.zip", "batch.csv"], "cut short"),
        (["classify", "audit.zip", "batch.csv"], "holds an audit"),
        (["classify", "model.zip", "batch.csv", "--preprocess", "nir"], "its own columns and preprocessing"),
        (["classify", "model.zip", "batch.csv", "--ignore", "leaf"], "--ignore 'leaf' cannot apply"),
        (["fit", "train.csv", "--out", "train.csv"], "would change the input"),
        (["fit", "train.csv", "--out", "."], "is a folder"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(dubio, tables, arguments, message):
    train, batch = tables
    batch.drop("girth").write_csv("narrow.csv")
    name, kind = ("audit.zip", LabelAuditor) if "audit.zip" in arguments else ("model.zip", OpenSetClassifier)
    save(kind().fit(train.drop("label"), train["label"]), name)
    Path("cut.zip").write_bytes(Path(name).read_bytes()[:-500])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in dubio(*arguments, status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("method", ["auto", "brand"])
def test_the_third_wheat_variety_is_found(dubio, results, data_dir, method):
    files = [data_dir / "splits" / f"wheat1_{part}.csv" for part in ("train", "test")]
    dubio("classify", *files, "--method", method)
    summary = results("dubio-classify")[1]
    assert summary["n_new_classes"] == 1
    assert summary["comparison"]["table"]["3"]["new-1"] >= 63


def test_a_cluster_needs_a_parquet_folder(dubio, tables, cluster):
    run = dubio("classify", "train.csv", "batch.csv", "--scheduler", cluster.scheduler_address, status=2)
    assert "needs a folder of Parquet" in run.err


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["a", "b", "new-1", "stray"])), min_size=2))
def test_the_comparison_from_counts_equals_scikit_learns_from_rows(pairs):
    own, found = map(list, zip(*pairs, strict=True))
    status = [{"new-1": "new", "stray": "stray"}.get(label, "known") for label in found]
    result = compare(pl.LazyFrame({"claimed": own, "label": found, "status": status}), ["a", "b"])
    apart = [f"stray {row}" if label == "stray" else label for row, label in enumerate(found)]
    assert result["adjusted_rand_index"] == pytest.approx(adjusted_rand_score(own, apart))
    assert result["agreement"] == pytest.approx(
        np.mean([a == b or (a == "c" and len(b) > 1) for a, b in pairs])
    )


def test_the_comparison_keeps_apart_classes_that_differ_only_in_case():
    rows = pl.LazyFrame({"claimed": ["A", "a"], "label": ["A", "a"], "status": ["known"] * 2})
    result = compare(rows, ["A", "a"])
    assert (result["agreement"], result["table"]) == (1, {"A": {"A": 1}, "a": {"a": 1}})
