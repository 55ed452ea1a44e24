"""Annotators' votes and the user's own model, from the command line."""

import numpy as np
import polars as pl
import pytest

import dubio as library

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
    long = table.drop("label").unpivot([*SKILL], index="id", variable_name="annotator", value_name="label")
    long.select("id", "annotator", "label").sample(fraction=1, shuffle=True, seed=0).write_csv("long.csv")
    assert library.audit("t.csv", votes="long.csv").rows["suggested_label"].equals(rows["suggested_label"])


def test_votes_need_no_features_and_no_table(dubio, results, table):
    table.select("id", *SKILL).write_csv("wide.csv")
    dubio("audit", "wide.csv", *(word for name in SKILL for word in ("--votes", name)), "--out", "wide")
    assert (results("wide")[0]["suggested_label"] == table["truth"]).mean() > 0.93
    table.unpivot([*SKILL], index="id").write_csv("long.csv")
    dubio("audit", "long.csv", "--votes", "long.csv", "--out", "long")
    assert results("long")[0].drop("source").equals(results("wide")[0].drop("source"))


@pytest.mark.parametrize(
    ("names", "code", "options"),
    [(NAMES, "NA", {}), (NAMES, "pass", {"missing": "pass"}), (["0", "1", "1"], "-1", {})],
)
def test_a_code_for_no_vote_is_a_blank(table, names, code, options):
    votes = table.select(pl.col(*SKILL).replace(NAMES, names))
    blank, coded = (library.audit(one, votes=[*SKILL], **options) for one in (votes, votes.fill_null(code)))
    assert coded.rows.equals(blank.rows)


def test_minus_one_is_a_class_where_annotators_agree_on_it(table):
    votes = table.select(pl.col(*SKILL).replace(NAMES, ["-1", "0", "1"]))
    assert library.audit(votes, votes=[*SKILL]).summary["n_classes"] == 3


def test_votes_are_spelt_as_labels_are(table):
    votes = table.select(pl.col(*SKILL).replace("elm", "ASH"))
    assert library.audit(votes, votes=[*SKILL], exact_labels=True).summary["n_classes"] == 3
    slip = table.select(*SKILL).with_columns(table["ann"].clone().scatter(0, "ASH"))
    assert set(library.audit(slip, votes=[*SKILL]).rows["label"].drop_nulls()) == set(NAMES)


def test_a_vote_that_nearly_names_a_class_is_asked_about(table):
    frame = table.select("label", *SKILL).with_columns(table["ann"].clone().scatter(0, "oaks"))
    with pytest.raises(ValueError, match="A vote gives 'oaks'"):
        library.audit(frame, votes=[*SKILL])
    assert library.audit(frame, votes=[*SKILL], exact_labels=True).summary["n_classes"] == 4


@pytest.mark.parametrize("has_label", [False, True])
def test_a_lone_annotator_or_a_copy_of_the_label_hides_no_error(table, has_label):
    wrong = np.arange(150) % 12 == 5
    labels = NAMES[(np.searchsorted(NAMES, table["truth"]) + wrong) % 3]
    frame = table.select("height", "girth", "leaf", ann=pl.Series(labels))
    result = library.audit(frame.with_columns(label="ann") if has_label else frame, votes="ann")
    assert (result.rows["status"] == "flagged").to_list() == wrong.tolist()
    assert all(one["accuracy"] < 0.97 for one in result.summary["annotators"] or [])


def test_undeclared_votes_are_set_aside(dubio, results, table):
    table.drop("truth").write_csv("t.csv")
    assert "--votes" in dubio("audit", "t.csv", "--out", "out").out
    assert results("out")[1]["features"] == ["height", "girth", "leaf"]


@pytest.fixture
def proba():
    scores = np.exp(6 * np.eye(3)[np.arange(150) % 3] + np.random.default_rng(0).normal(size=(150, 3)))
    return scores / scores.sum(axis=1, keepdims=True)


def test_probabilities_go_by_row_and_may_name_another_class(dubio, results, proba):
    wrong = np.arange(150) % 16 == 0
    pl.DataFrame({"label": NAMES[(np.arange(150) + wrong) % 3]}).write_csv("t.csv")
    frame = pl.DataFrame(0.9 * proba, schema=NAMES.tolist(), orient="row").with_columns(yew=0.1)
    frame[:, ::-1].with_row_index("row", 1).reverse().write_csv("p.csv", float_precision=3)
    dubio("audit", "t.csv", "--pred-probs", "p.csv", "--out", "out")
    assert (results("out")[0]["status"] == "flagged").to_list() == wrong.tolist()


def test_probabilities_of_other_rows_prove_nothing(proba):
    frame = pl.DataFrame({"label": NAMES[np.arange(150) % 3]})
    result = library.audit(frame, pred_probs=np.random.default_rng(0).permutation(proba))
    assert (result.verdict, result.summary["n_flagged"]) == ("cannot_tell", 0)


def test_columns_in_another_order_are_refused_with_the_order_that_is_taken(proba):
    frame = pl.DataFrame({"label": np.array(["2", "10", "11"])[np.arange(30) % 3]})
    assert library.audit(frame, pred_probs=proba[:30]).summary["n_flagged"] == 0
    with pytest.raises(ValueError, match="in the order '2', '10' and '11'"):
        library.audit(frame, pred_probs=proba[:30, [1, 2, 0]])


def test_an_ignored_column_that_predicts_the_label_earns_a_warning(dubio, trees):
    rng = np.random.default_rng(0)
    frame = trees(ash=40, elm=40, oak=40).with_columns(
        plate=np.arange(120) // 11, operator=rng.choice(["a", "b"], 120)
    )
    frame.write_csv("t.csv")
    out = dubio("audit", "t.csv", "--ignore", "plate", "--ignore", "operator").out
    assert "'plate' is not a feature, yet" in out
    assert "'operator'" not in out
