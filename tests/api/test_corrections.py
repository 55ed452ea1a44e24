"""Re-checks reach the rows that they name, and come back in the user's own tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import dubio


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame(trees):
    """Ashes, elms and oaks in turn, of which the first is called an oak."""
    table = pd.DataFrame(trees(ash=20, elm=20, oak=20).to_dict(as_series=False))
    table = table.iloc[np.arange(60).reshape(3, 20).T.ravel()].reset_index(drop=True)
    table.loc[0, "label"] = "oak"
    return table.assign(id=[f"T{n}" for n in range(60)])


def corrected_rows(result):
    return result.rows.filter(status="corrected")["row"].to_list()


@pytest.mark.parametrize("as_files", [True, False])
@pytest.mark.parametrize("name", ["Label", None], ids=["in another case", "absent"])
def test_a_later_table_gets_its_corrections_wherever_its_labels_are(frame, name, as_files):
    later = frame[40:].rename(columns={"label": name}) if name else frame[40:].drop(columns="label")
    tables = {"train.csv": frame[:40], "test.csv": later}
    for path, table in tables.items():
        table.to_csv(path, index=False)
    result = dubio.audit(*(tables if as_files else tables.values()), checked={"T0": "ash", "T40": "oak"})
    result.save("out")
    for first, second in (result.corrected(), map(pd.read_csv, sorted(Path("out").glob("corrected*")))):
        assert first["label"].to_list()[0] == "ash"
        assert second[name or "label"].to_list()[0] == "oak"
        assert pd.isna(second[name or "label"].to_list()[1:]).sum() == (0 if name else 19)
    assert "Take corrected-1.csv and corrected-2.csv: your tables" in str(result)


def test_a_copy_that_is_numbered_twice_is_replaced_by_the_next_run(frame):
    result = dubio.audit(frame[:40], frame[40:], checked={"T0": "ash"})
    result.save("out")
    Path("out/corrected-1.csv").write_text("mine")
    result.save("out")
    result.save("out")
    assert {path.stem for path in Path("out").glob("corrected-1*")} == {"corrected-1", "corrected-1-2"}
    assert Path("out/corrected-1.csv").read_text() == "mine"


def test_each_table_gets_its_own_votes_majority_in_their_type(frame):
    codes = frame.pop("label").map({"ash": 1, "elm": 2, "oak": 3})
    voted = frame.assign(ann=codes, bo=codes)
    result = dubio.audit(voted[:40], voted[40:], votes=["ann", "bo"], checked={"T0": 1})
    assert_frame_equal(pd.concat(result.corrected()), voted.assign(label=[1, 2, 3] * 20))


def test_a_long_frame_of_votes_gives_a_row_for_each_item(frame):
    votes = pd.concat([frame[["id", "label"]].assign(annotator=name) for name in ("ann", "bo")])
    result = dubio.audit(votes, votes=votes, checked={"T0": "ash"})
    assert result.to_pandas()["id"].tolist() == frame["id"].tolist()
    assert_frame_equal(result.corrected(), frame[["id"]].assign(label=["ash", "elm", "oak"] * 20))


@pytest.mark.parametrize(
    "index",
    [pd.RangeIndex(60, name="row")[::-1], pd.Index([f"x{n}" for n in range(60)])],
    ids=["row", "text"],
)
def test_a_series_goes_by_the_tables_own_index(frame, index):
    checked = pd.Series(["ash", "elm"], index[:2])
    assert corrected_rows(dubio.audit(frame.set_index(index), checked=checked)) == [1]


def test_sorting_a_frame_afterwards_moves_no_correction(frame):
    result = dubio.audit(frame, checked={"T0": "ash"})
    expected = frame.assign(label=["ash", "elm", "oak"] * 20)
    frame.sort_values("height", inplace=True, ignore_index=True)
    assert_frame_equal(result.corrected(), expected)


def test_classes_that_are_dates_are_confirmed_and_stay_dates(frame):
    days = dict(zip(["ash", "elm", "oak"], pd.date_range("2020", periods=3), strict=True))
    frame["label"] = frame["label"].map(days)
    result = dubio.audit(frame, checked={"T0": days["ash"], "T1": days["elm"]})
    assert corrected_rows(result) == [1]
    assert_frame_equal(result.corrected(), frame.assign(label=[*days.values()] * 20))


@pytest.mark.parametrize("join", [list, set, tuple, lambda tags: ", ".join(map(str, tags))])
def test_corrected_tags_are_like_the_others(frame, join):
    tags = {"ash": [1, 2], "elm": [2], "oak": [3]}
    frame["label"] = [join(tags[name]) for name in frame["label"]]
    result = dubio.audit(frame, tags="label", checked={"T0": "1;2"})
    assert result.corrected()["label"].tolist() == [join(one) for one in tags.values()] * 20


def test_a_blank_value_has_no_slip():
    x = np.linspace(0, 1, 100)
    fat = (20 + 9 * x + np.random.default_rng(0).normal(0, 0.2, 100)).round(1)
    fat[:2] = 10 * fat[0], np.nan
    slips = dubio.ValueAuditor(random_state=0).fit(x[:, None], fat).to_frame()["slip"]
    assert slips[:2].to_list() == ["10 times too large: a moved decimal point", None]


def test_probabilities_may_be_lists(frame):
    proba = np.tile(0.1 + 0.7 * np.eye(3), (20, 1))
    as_lists, as_array = (dubio.audit(frame, pred_probs=one).rows for one in (proba.tolist(), proba))
    assert as_lists.equals(as_array)


def test_rows_without_a_group_are_not_counted_as_groups(frame):
    frame["tree"] = [f"{name} {n // 6}" if n else None for n, name in enumerate(frame["label"])]
    assert "The 30 groups are judged as 31 specimens" in str(dubio.audit(frame, group="tree"))
