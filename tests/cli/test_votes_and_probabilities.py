"""Annotators' votes and the user's own model, from the command line."""

import numpy as np
import polars as pl
import pytest

NAMES = np.array(["ash", "elm", "oak"])
SKILL = {"ann": 0.95, "bo": 0.9, "cy": 0.85, "di": 0.45}


@pytest.fixture
def table(trees):
    rng, frame = np.random.default_rng(0), trees(ash=50, elm=50, oak=50)
    truth = np.searchsorted(NAMES, frame["label"])
    votes = {
        name: pl.Series(NAMES[np.where(rng.random(150) < skill, truth, (truth + 1) % 3)]).scatter(
            rng.choice(150, 30), None
        )
        for name, skill in SKILL.items()
    }
    return frame.with_columns(id=pl.format("t{}", pl.int_range(150)), truth="label", **votes)


def test_wide_and_long_votes_give_one_result(dubio, results, table):
    table.drop("truth", "label").write_csv("wide.csv")
    run = dubio("audit", "wide.csv", *(word for name in SKILL for word in ("--votes", name)), "--out", "wide")
    rows, summary = results("wide")
    assert (rows["suggested_label"] == table["truth"]).mean() > 0.98
    assert [one["accuracy"] for one in summary["annotators"]] == pytest.approx([*SKILL.values()], abs=0.08)
    assert "Commonest confusion" in run.out
    table.select("id", "height", "girth", "leaf").write_csv("t.csv")
    long = (
        table.drop("label")
        .with_row_index("row", 1)
        .unpivot([*SKILL], index=["row", "id"], variable_name="annotator", value_name="label")
    )
    for key in ("row", "id"):
        long.select(key, "annotator", "label").sample(fraction=1, shuffle=True, seed=0).write_csv("long.csv")
        dubio("audit", "t.csv", "--votes", "long.csv", "--out", key)
        assert results(key)[0]["suggested_label"].equals(rows["suggested_label"])


def test_votes_need_no_features_and_no_table(dubio, results, table):
    table.select("id", *SKILL).write_csv("wide.csv")
    dubio("audit", "wide.csv", *(word for name in SKILL for word in ("--votes", name)), "--out", "wide")
    assert (results("wide")[0]["suggested_label"] == table["truth"]).mean() > 0.93
    table.unpivot([*SKILL], index="id").write_csv("long.csv")
    dubio("audit", "long.csv", "--votes", "long.csv", "--out", "long")
    assert results("long")[0].drop("source").equals(results("wide")[0].drop("source"))


def test_votes_on_rows_that_are_not_there_are_refused(dubio, table):
    table.select("id", "height", "label").write_csv("t.csv")
    for key, value, cause in [("row", 0, "counted from 1"), ("id", "t999", "'t999'")]:
        pl.DataFrame({key: [value], "annotator": ["ann"], "label": ["ash"]}).write_csv("v.csv")
        assert cause in dubio("audit", "t.csv", "--votes", "v.csv", status=2).err


def test_undeclared_votes_are_set_aside(dubio, results, table):
    table.drop("truth").write_csv("t.csv")
    assert "--votes" in dubio("audit", "t.csv", "--out", "out").out
    assert results("out")[1]["features"] == ["height", "girth", "leaf"]


@pytest.mark.parametrize("names", [NAMES, np.array(["2", "10", "11"])])
def test_probabilities_come_as_an_array_or_a_table(dubio, results, names):
    rng, truth = np.random.default_rng(0), np.arange(150) % 3
    wrong, ids = np.arange(150) % 16 == 0, pl.Series("id", [f"t{i}" for i in range(150)])
    proba = np.exp(6 * np.eye(3)[truth] + rng.normal(size=(150, 3)))
    proba /= proba.sum(axis=1, keepdims=True)
    pl.DataFrame({"id": ids, "label": names[(truth + wrong) % 3]}).write_csv("t.csv")
    np.save("p.npy", proba)
    frame = pl.DataFrame(proba, schema=names.tolist(), orient="row")
    frame.write_csv("plain.csv")
    frame[:, ::-1].with_columns(ids)[::-1].write_csv("shuffled.csv", float_precision=3)
    for name in ("p.npy", "plain.csv", "shuffled.csv"):
        dubio("audit", "t.csv", "--pred-probs", name, "--out", "out")
        assert (results("out")[0]["status"] == "flagged").to_list() == wrong.tolist()
    np.save("p.npy", proba[1:])
    assert "149 rows" in dubio("audit", "t.csv", "--pred-probs", "p.npy", status=2).err


def test_an_ignored_column_that_predicts_the_label_earns_a_warning(dubio, trees):
    rng = np.random.default_rng(0)
    frame = trees(ash=40, elm=40, oak=40).with_columns(
        plate=np.arange(120) // 11, operator=rng.choice(["a", "b"], 120)
    )
    frame.write_csv("t.csv")
    out = dubio("audit", "t.csv", "--ignore", "plate", "--ignore", "operator").out
    assert "'plate' is not a feature, yet" in out
    assert "'operator'" not in out
