"""Claims, specimens, several files as one batch, and the steps of preprocessing."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dubio import OpenSetClassifier, load, save
from dubio.api import _rows


@pytest.fixture(scope="module")
def model(trees, tmp_path_factory):
    train, path = trees(ash=60, elm=60, oak=60), tmp_path_factory.mktemp("model") / "trees.dubio"
    save(OpenSetClassifier(random_state=0).fit(train.drop("label"), train["label"]), path)
    return path


@pytest.fixture
def plots(trees):
    """Three rows from each of 12 plots. The first is ash sold as oak, and the last claims no known class."""
    claims = ["oak"] * 3 + ["Ash "] * 15 + ["elm"] * 12 + [None] * 3 + ["<b>larch"] * 3
    return trees(1, ash=18, elm=18).with_columns(
        label=pl.Series(claims), plot=pl.format("p{}", pl.int_range(36) // 3)
    )


def test_a_batchs_labels_are_tested_as_claims(dubio, results, model, plots):
    plots.write_csv("batch.csv")
    run = dubio("classify", model, "batch.csv", "--group", "plot", "--alpha", 0.01)
    (rows, summary), groups = results("dubio-classify"), pl.read_csv("dubio-classify/groups.csv")
    assert rows["claimed"].to_list() == plots["label"].replace("Ash ", "ash").to_list()
    assert rows["conforms"].gather([0, 1, 2, *range(30, 36)]).to_list() == ["false"] * 3 + [None] * 6
    n_by_chance = (rows["conforms"][3:30] == "false").sum()
    assert n_by_chance <= 1
    assert rows["reason"][0].startswith("Unlike oak, most in girth (low)")
    assert rows["reason"][0].endswith("Fits ash.")
    assert groups["conforms"].to_list() == [False] + [True] * 9 + [None] * 2
    assert groups["label"].to_list() == ["ash"] * 6 + ["elm"] * 6
    assert (summary["alpha"], summary["groups"]["n_rejected"]) == (0.01, 1)
    assert summary["claims"]["classes"]["oak"] == {"n_tested": 3, "n_rejected": 3}
    page = Path("dubio-classify/report.html").read_text(encoding="utf-8")
    assert summary["validation"]["accuracy"] > 0.99  # one oak lies halfway to ash
    rejected = f"{3 + n_by_chance} of {rows['conforms'].count()} claims are rejected"
    for text in (rejected, "Held-out accuracy: ", "could not be tested"):
        assert text in run.out
        assert text in page
    assert "<b>larch" not in page


def test_streamed_folders_give_the_same_specimens(dubio, results, model, plots, monkeypatch):
    monkeypatch.setattr(_rows, "ROWS_PER_PASS", 10)
    plots.write_parquet("batch.parquet")
    for name, part in (("monday", plots[:10]), ("tuesday", plots[10:])):  # a plot is in both
        Path(name).mkdir()
        part.write_parquet(f"{name}/a.parquet")
    dubio("classify", model, "batch.parquet", "--group", "plot", "--out", "whole")
    run = dubio("classify", model, "monday", "tuesday", "--group", "plot", "--out", "parts")
    assert_frame_equal(pl.read_csv("parts/groups.csv"), pl.read_csv("whole/groups.csv"))
    assert pl.read_parquet("parts/rows")["source"][9:11].to_list() == [
        "monday/a.parquet",
        "tuesday/a.parquet",
    ]
    assert "The claim of 3 rows could not be tested" in run.out


def test_a_few_odd_rows_a_day_become_a_class(dubio, results, model, trees):
    days = [trees(day, ash=6, elm=6, yew=3).drop("label") for day in range(1, 6)]
    days[1] = days[1].select("leaf", "girth", "height", label=pl.lit("ash"))
    for day, table in enumerate(days):
        table.write_csv(f"day{day}.csv", separator=",;"[day % 2])
    dubio("classify", model, "day0.csv", "--out", "one")
    assert results("one")[1]["verdict"] == "strays_only"
    dubio("classify", model, *(f"day{day}.csv" for day in range(5)))
    rows, summary = results("dubio-classify")
    assert (rows["label"] == "new-1").to_list() == ([False] * 12 + [True] * 3) * 5
    assert rows.select("row", "source", "line", "claimed")[14:16].rows() == [
        ("15", "day0.csv", "16", None),
        ("16", "day1.csv", "2", "ash"),
    ]
    assert len(summary["inputs"]) == 6


def test_a_fault_in_one_of_several_files_names_it(dubio, model, plots):
    plots.write_csv("a.csv")
    plots.drop("girth").write_csv("b.csv")
    assert "'b.csv'" in dubio("classify", model, "a.csv", "b.csv", status=2).err
    assert "given twice" in dubio("classify", model, "a.csv", "./a.csv", status=2).err
    assert "between 0 and 1" in dubio("classify", model, "a.csv", "--alpha", 5, status=2).err
    assert "were audited" in dubio("classify", model, "a.csv", "--trust-labels", status=2).err


def test_steps_change_a_preset_and_are_recorded(dubio, results):
    rng, axis = np.random.default_rng(0), np.arange(1000, 1060, 2)
    X = np.sin(axis / np.repeat([[7], [9]], 20, axis=0)) + 0.05 * rng.normal(size=(40, 30))
    pl.DataFrame(X, [*map(str, axis)]).with_columns(label=np.repeat(["a", "b"], 20)).write_csv("nir.csv")
    steps = ["--preprocess", "nir", "--crop", 1010, 1050, "--derivative", 2, "--normalize", "none"]
    words = "cropped to 1010–1050, then smoothed over 11 points, then second derivative"
    assert f"{words}." in dubio("fit", "nir.csv", *steps, "--out", "nir.dubio").out
    assert load("nir.dubio").preprocess.crop == (1010, 1050)
    dubio("classify", "nir.dubio", "nir.csv", *steps)
    assert results("dubio-classify")[1]["preprocessing"] == {
        "crop": [1010, 1050],
        "despike": False,
        "baseline": None,
        "smooth": 11,
        "derivative": 2,
        "normalize": None,
    }
    assert words in Path("dubio-classify/report.html").read_text(encoding="utf-8")
    assert "odd number" in dubio("audit", "nir.csv", "--smooth", 4, status=2).err
