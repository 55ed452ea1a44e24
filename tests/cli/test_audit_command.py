import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from dubio import LabelAuditor

WRONG = {4: "oak", 47: "ash", 66: "oak", 101: "elm"}


@pytest.fixture
def spoilt(trees, dubio):
    table = trees(ash=40, elm=40, oak=40)
    table = table.with_columns(table["label"].scatter(list(WRONG), list(WRONG.values())))
    table.write_csv("trees.csv")
    return table


def flagged(rows):
    return [int(row) - 1 for row in rows.filter(status="flagged")["row"]]


@pytest.mark.parametrize("method", ["auto", "network"])
def test_the_wrong_labels_are_flagged_and_put_right(dubio, results, spoilt, method):
    run = dubio("audit", "trees.csv", "--method", method)
    rows, summary = results("dubio-audit")
    assert rows.columns[:6] == ["row", "source", "label", "suggested_label", "mislabel_proba", "status"]
    assert flagged(rows) == list(WRONG)
    assert rows["suggested_label"].to_list() == ["ash"] * 40 + ["elm"] * 40 + ["oak"] * 40
    assert rows["source"].to_list() == [str(line) for line in range(2, 122)]
    assert (summary["verdict"], summary["n_rows"], summary["n_flagged"]) == ("errors_found", 120, 4)
    assert summary["noise_rate_interval"][0] < 4 / 120 < summary["noise_rate_interval"][1]
    assert summary["settings"] == {"method": method, "seed": 0}
    assert "4 of 120 rows are probably labelled wrongly" in run.out
    assert "4 of 120 rows" in Path("dubio-audit/report.html").read_text(encoding="utf-8")


def test_python_gives_the_same_answer(dubio, results, spoilt):
    dubio("audit", "trees.csv", "--seed", 3)
    auditor = LabelAuditor(random_state=3).fit(spoilt.drop("label"), spoilt["label"])
    np.testing.assert_allclose(
        results("dubio-audit")[0]["mislabel_proba"].cast(float), auditor.mislabel_proba_, atol=1e-6
    )


@pytest.mark.parametrize("method", ["auto", "network"])
def test_a_cluttered_sheet_gives_the_same_flags_and_says_what_was_left_out(dubio, results, spoilt, method):
    spoilt.select(
        pl.format("00{}", pl.int_range(pl.len())).alias("tube"),
        pl.col("label").replace_strict({"ash": 1, "elm": 2, "oak": 3}).alias("code"),
        (pl.int_range(pl.len()) // 2).alias("specimen"),
        pl.lit("2024-05-01").alias("taken"),
        pl.exclude("label"),
        spoilt["label"].clone().scatter([0, 1], [" ASH", None]).alias("species"),
        price=pl.lit(1.5),
    ).write_csv("cluttered.csv")
    run = dubio("audit", "cluttered.csv", "--label", "Species", "--ignore", "price", "--method", method)
    rows, summary = results("dubio-audit")
    assert flagged(rows) == list(WRONG)
    assert rows["id"][7] == "007"
    assert rows.select("label", "suggested_label", "status").rows()[:2] == [
        ("ash", "ash", "ok"),
        (None, "ash", "unlabelled"),
    ]
    assert summary["features"] == ["height", "girth", "leaf"]
    assert set(summary["ignored_columns"]) == {"tube", "code", "specimen", "taken", "price"}
    assert "--group" in run.out


def test_a_users_text_is_neither_markup_nor_a_formula(dubio, results, spoilt):
    names = {"ash": "[bold red]ash[/]", "elm": "=1+1", "oak": "\x1b[2Joak"}
    spoilt.with_columns(pl.col("label").replace(names)).write_csv("odd.csv")
    run = dubio("audit", "odd.csv")
    assert "[bold red]ash[/]" in run.out
    assert "\\x1b[2Joak" in run.out
    assert "\x1b" not in run.out
    assert results("dubio-audit")[0]["label"][50] == "'=1+1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "does not exist"),
        (["trees.csv", "--label", "lable"], "Did you mean 'label'?"),
        (["trees.csv", "--label", "height"], "--value"),
        (["trees.csv", "--group", "label"], "is the label"),
        (["trees.csv", "--out", "trees.csv"], "is a file"),
        (["trees.csv", "--preprocess", "raman"], "Preprocessing is for spectra"),
        (["trees.csv", "--method", "magic"], "magic"),
        (["nameless.csv"], "Likely columns: 'species'."),
        (["rows.csv", "--out", "."], "would change the input"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(dubio, spoilt, arguments, message):
    spoilt.rename({"label": "species"}).write_csv("nameless.csv")
    spoilt.write_csv("rows.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in dubio("audit", *arguments, status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_wheat_seeds_read_alike_with_and_without_a_header(dubio, results, data_dir):
    dubio("audit", data_dir / "wheat_seeds.csv", "--out", "named")
    dubio("audit", data_dir / "raw" / "seeds_dataset.txt", "--label", 8, "--out", "raw")
    (named, _), (raw, summary) = results("named"), results("raw")
    assert (summary["n_rows"], len(summary["features"])) == (210, 7)
    assert flagged(named) == flagged(raw)
    assert len(flagged(raw)) <= 2


def modules_after(*arguments):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import dubio.__main__"
    run = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    return set(run.stdout.splitlines()[-1].split())


def test_help_imports_no_numerical_library():
    assert not modules_after("--help") & {"numpy", "scipy", "sklearn", "polars", "numba"}


def test_the_demo_scores_itself_and_needs_no_compiler(tmp_path):
    assert "numba" not in modules_after("demo", "--out", tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "of the 18 wrong labels" in page
    assert "Found 1 new class" in page
    assert {path.parent.name for path in tmp_path.glob("*/report.html")} == {
        "wine-audit",
        "wine-rechecked",
        "wine-classify",
    }


def test_the_demo_replaces_only_what_it_wrote(dubio):
    Path("dubio-demo").mkdir()
    Path("dubio-demo/wine-batch.csv").write_text("mine")
    assert "wine-batch.csv" in dubio("demo", status=2).err
    assert Path("dubio-demo/wine-batch.csv").read_text() == "mine"


def test_strict_fails_on_what_calls_for_action_and_still_writes_the_results(dubio, trees, spoilt):
    clean = trees(1, ash=100, elm=100, oak=100)
    clean.write_csv("clean.csv")
    clean[::10].write_csv("leaked.csv")
    trees(2, ash=10, elm=10).drop("label").write_csv("usual.csv")
    trees(2, ash=10, yew=20).drop("label").write_csv("new.csv")
    for number, (line, status) in enumerate(
        [
            ("audit clean.csv", 0),
            ("audit trees.csv", 1),
            ("audit clean.csv leaked.csv", 1),
            ("classify clean.csv usual.csv", 0),
            ("classify clean.csv new.csv", 1),
        ]
    ):
        dubio(*line.split(), "--strict", "--out", number, status=status)
        assert Path(str(number), "summary.json").exists()
