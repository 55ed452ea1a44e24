"""The workflow from Python: frames in, a `Result` out."""

import inspect
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.main import get_command

import dubio
from dubio.cli._app import app, main

WRONG = {4: "oak", 47: "ash", 66: "elm"}


@pytest.fixture(scope="module")
def spoilt(trees):
    table = trees(ash=30, elm=30, oak=30)
    return table.with_columns(table["label"].clone().scatter(list(WRONG), list(WRONG.values())))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_pandas(table, index=None):
    return pd.DataFrame(table.to_dict(as_series=False), index=index)


@pytest.mark.parametrize("job", ["audit", "fit", "classify"])
def test_every_option_of_a_command_is_a_keyword(job):
    options = {one.name for one in get_command(app).commands[job].params if one.opts[0].startswith("--")}
    assert options - {"out", "strict"} <= set(inspect.signature(getattr(dubio, job)).parameters)


@pytest.mark.parametrize("job", ["audit", "classify"])
def test_a_file_a_frame_and_the_command_give_the_same(job, spoilt, trees, tmp_path, capsys):
    tables = {"train.csv": spoilt} | ({"batch.csv": trees(1, ash=10, yew=15)} if job == "classify" else {})
    for name, table in tables.items():
        table.write_csv(name)
    result = getattr(dubio, job)(*tables)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(tables)
    for frames in (tables.values(), map(as_pandas, tables.values())):
        assert_frame_equal(getattr(dubio, job)(*frames).rows.drop("source"), result.rows.drop("source"))

    result.save("python")
    with pytest.raises(SystemExit, match="0"):
        main([job, *tables, "--out", "command"])
    assert capsys.readouterr().out.startswith(str(result))
    assert json.loads((tmp_path / "python" / "summary.json").read_bytes()) == result.summary
    assert {path.name for path in tmp_path.glob("python/*")} == {
        path.name for path in tmp_path.glob("command/*")
    }
    assert (tmp_path / "python" / "rows.csv").read_bytes() == (tmp_path / "command" / "rows.csv").read_bytes()


def test_a_pandas_frame_keeps_its_index_and_its_types(spoilt):
    codes = {"ash": 10, "elm": 2, "oak": 3}
    frame = as_pandas(spoilt, [f"tree {n}" for n in range(90)]).sample(frac=1, random_state=0)
    frame["label"] = frame["label"].map(codes)
    before = frame.copy()
    result = dubio.audit(frame, checked=pd.Series({"tree 4": 10, "tree 5": 10}))
    rows = result.to_pandas()
    assert rows.index.equals(frame.index)
    assert rows["label"].equals(frame["label"])
    assert sorted(rows.index[rows["status"] == "flagged"]) == ["tree 47", "tree 66"]
    assert rows.loc[["tree 4", "tree 5"], "status"].tolist() == ["corrected", "confirmed"]
    pd.testing.assert_frame_equal(frame, before)
    before.loc["tree 4", "label"] = 10
    pd.testing.assert_frame_equal(result.corrected(), before)
    assert dubio.fit(frame).classes_.tolist() == [2, 3, 10]
    first = dubio.fit(frame[frame["label"] < 10])
    assert dubio.fit(first, frame[frame["label"] == 10]).classes_.tolist() == [2, 3, 10]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["oak", "elm", "ash"])])
def test_the_sheet_to_check_comes_back_as_a_frame(spoilt, dtype):
    table, truth = spoilt.cast({"label": dtype}), pl.Series(np.repeat(["ash", "elm", "oak"], 30))
    sheet = dubio.audit(table).to_check
    result = dubio.audit(table, checked=sheet.with_columns(checked_label=truth.gather(sheet["row"] - 1)))
    assert_frame_equal(result.corrected(), table.with_columns(label=truth.cast(dtype)))


def test_a_notebook_shows_the_report_in_a_frame_of_its_own(spoilt):
    page = dubio.audit(spoilt.with_columns(pl.col("label").replace("ash", '"><b>')))._repr_html_()
    assert page.startswith("<iframe")
    assert "3 of 90 rows" in page
    assert page.count("<") == 2


def test_classify_leaves_the_model_as_it_was(spoilt, trees):
    model = dubio.fit(spoilt)
    result = dubio.classify(model, trees(1, ash=10), trees(2, elm=10), alpha=0.01)
    assert (model.alpha, result.summary["alpha"]) == (0.05, 0.01)
    assert result.rows["label"].to_list() == ["ash"] * 10 + ["elm"] * 10
    with pytest.raises(ValueError, match="Only an audit"):
        result.corrected()


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"lable": "label"}, TypeError, "Did you mean 'label'"),
        ({"strict": True}, TypeError, "needs_action"),
        ({"alpha": 0.1}, TypeError, "has no option 'alpha'"),
        ({"label": ["a", "b"]}, ValueError, "a column's name or number"),
        ({"label": "label", "value": "leaf"}, ValueError, "one target"),
        ({"method": "brand"}, ValueError, "'auto' or 'network'"),
        ({"seed": -1}, ValueError, "seed cannot be"),
        ({"split": "leaf", "scheduler": None, "ignore": "absent"}, ValueError, "'absent'"),
    ],
)
def test_bad_options_are_named(spoilt, keywords, error, message):
    with pytest.raises(error, match=message):
        dubio.audit(spoilt, **keywords)


def test_an_empty_frame_is_named(spoilt):
    with pytest.raises(ValueError, match="The table is a frame with no rows"):
        dubio.audit(spoilt[:0])


def test_an_array_is_sent_to_the_estimators():
    with pytest.raises(ValueError, match="LabelAuditor"):
        dubio.audit(np.ones((9, 2)))
