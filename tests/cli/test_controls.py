"""Controls, false claims and BRAND's claims, from the command to the files and the page."""

from pathlib import Path

import polars as pl
import pytest

from dubio import BrandClassifier, fit, save


@pytest.fixture(scope="module")
def model(trees, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "trees.dubio"
    save(fit(trees(ash=40, elm=40, oak=40)), path)
    return path


def test_a_file_of_controls_adjusts_a_lot_and_the_page_says_how(dubio, results, model, trees):
    drift = pl.col("leaf") + 9
    trees(1, elm=20).with_columns(drift).write_csv("lot.csv")
    trees(2, ash=7, elm=7, oak=7).with_columns(drift).write_csv("controls.csv")
    alone = dubio("classify", model, "lot.csv", "--strict", "--out", "alone", status=1)
    assert results("alone")[1]["needs_controls"]
    assert "--controls" in alone.out

    dubio("classify", model, "lot.csv", "--controls", "controls.csv", "--strict")
    rows, summary = results("dubio-classify")
    assert (summary["verdict"], set(rows["label"])) == ("nothing_new", {"elm"})
    assert summary["controls"]["classes"] == {name: {"n": 7} for name in ("ash", "elm", "oak")}
    assert next(iter(summary["controls"]["features"].items())) == ("leaf", pytest.approx(9, rel=0.2))
    assert "What the controls adjusted" in Path("dubio-classify/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("method", ["auto", "brand"])
def test_false_claims_fail_a_strict_run(dubio, results, model, trees, method):
    trees(1, ash=10, elm=10).with_columns(label=pl.lit("ash")).write_csv("lot.csv")
    dubio("classify", model, "lot.csv", "--method", method, "--strict", status=1)
    rows, summary = results("dubio-classify")
    assert summary["verdict"] == "false_claims"
    assert rows["conforms"][10:].to_list() == ["false"] * 10
    assert rows["reason"][10:].str.ends_with("Fits elm.").sum() >= 8


def test_a_sampler_that_has_not_converged_is_no_all_clear(dubio, results, model, trees, monkeypatch):
    monkeypatch.setitem(BrandClassifier.__init__.__kwdefaults__, "n_draws", 3)
    trees(1, ash=10, elm=10).drop("label").write_csv("lot.csv")
    run = dubio("classify", model, "lot.csv", "--method", "brand")
    summary = results("dubio-classify")[1]
    assert (summary["verdict"], summary["converged"]) == ("cannot_tell", False)
    assert "without --method brand" in run.out
    assert "n_draws" not in run.out


def test_controls_may_be_a_folder(dubio, results, model, trees):
    trees(1, elm=5).write_csv("lot.csv")
    trees(2, ash=7, elm=7).write_parquet("controls/0.parquet", mkdir=True)
    dubio("classify", model, "lot.csv", "--controls", "controls")
    summary = results("dubio-classify")[1]
    assert summary["controls"]["n_rows"] == 14
    assert [one["name"] for one in summary["inputs"]] == ["trees.dubio", "lot.csv", "0.parquet"]


def test_the_replicates_of_a_control_count_once(dubio, results, model, trees):
    trees(1, elm=5).write_csv("lot.csv")
    trees(2, ash=10, elm=10).with_columns(tree=pl.int_range(20) // 5).write_csv("controls.csv")
    run = dubio("classify", model, "lot.csv", "--controls", "controls.csv", "--group", "tree")
    assert results("dubio-classify")[1]["controls"]["classes"] == {"ash": {"n": 2}, "elm": {"n": 2}}
    assert "Too few controls" in run.out
