"""The loop: a sheet goes out, comes back as people return it, and gives a corrected copy."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import dubio as library

WRONG = [3, 17, 34, 41]


@pytest.fixture
def table(trees):
    """45 trees with IDs and classes that Excel would shorten, of which four have the wrong label."""
    frame = trees(ash=15, elm=15, oak=15).with_columns(pl.col("label").replace({"ash": "01", "elm": "02"}))
    return frame.insert_column(0, pl.Series("id", [f"{i:04}" for i in range(1, 46)])).with_columns(
        truth="label", label=frame["label"].clone().scatter(WRONG, ["oak", "01", "02", "01"])
    )


@pytest.fixture
def sheet(dubio, table):
    """The first round's, filled in with the truth."""
    table.drop("truth").write_csv("t.csv")
    dubio("audit", "t.csv", "--out", "one")
    blank = pl.read_csv("one/to-check.csv", infer_schema=False)
    assert len(blank) == blank["checked_label"].null_count() == 30
    return blank.with_columns(checked_label=table["truth"].gather(blank["row"].cast(int) - 1))


def test_a_round_through_excel_corrects_only_what_was_rechecked(dubio, results, table, sheet):
    before = Path("t.csv").read_bytes()
    sheet.with_columns(pl.col("id", "label", "checked_label").str.strip_chars_start("0")).write_csv("s.csv")
    dubio("audit", "t.csv", "--checked", "s.csv", "--out", "two")
    rows, summary = results("two")
    assert (rows["status"] == "corrected").arg_true().to_list() == WRONG
    assert (summary["n_confirmed"], summary["n_corrected"], summary["n_classes"]) == (26, 4, 3)
    assert Path("t.csv").read_bytes() == before
    assert (
        Path("two/corrected.csv").read_text() == table.with_columns(label="truth").drop("truth").write_csv()
    )
    changes = pl.read_csv("two/changes.csv", infer_schema=False).select("id", "label", "checked_label")
    assert changes.equals(table[WRONG].select("id", "label", checked_label="truth"))
    assert not set(pl.read_csv("two/to-check.csv", infer_schema=False)["row"]) & set(sheet["row"])
    names = openpyxl.load_workbook("two/results.xlsx").sheetnames
    assert names == ["verdict", "rows", "to-check", "changes", "classes"]
    assert "not a corrected copy" in dubio("audit", "two/corrected.csv", "--checked", "s.csv", status=2).err


def test_rounds_add_up_and_a_workbook_filled_in_where_it_lies_is_kept(dubio, results, sheet):
    book = openpyxl.load_workbook("one/to-check.xlsx")
    for line, answer in enumerate(sheet["checked_label"][:15], 2):
        book.active.cell(line, sheet.get_column_index("checked_label") + 1, answer)
    book.save("one/to-check.xlsx")
    filled = Path("one/to-check.xlsx").read_bytes()
    sheet[10:].write_csv("more.csv")
    dubio("audit", "t.csv", "--checked", "one/to-check.xlsx", "--checked", "more.csv", "--out", "one")
    checks = results("one")[1]["checks"]
    assert (checks["n_checked"], checks["sheet"]) == (30, "to-check-2.csv")
    assert "which this run did not use" in dubio("audit", "t.csv", "--out", "one").out
    assert Path("one/to-check.xlsx").read_bytes() == filled


def test_a_new_class_is_taken_and_a_near_miss_only_if_insisted_on(dubio, table):
    frame, checked = table.drop("truth"), {"0001": "Chêne", "0002": "oaks", "0003": "?"}
    with pytest.raises(ValueError, match="is like 'oak'"):
        library.audit(frame, checked=checked)
    result = library.audit(frame, checked=checked, exact_labels=True)
    assert result.corrected()["label"][:3].to_list() == ["Chêne", "oaks", "01"]
    result.save("out")
    assert Path("out/changes.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_a_series_in_another_order_confirms_every_right_label(table):
    frame = pd.DataFrame(table.drop("id").to_dict(as_series=False)).sample(frac=1, random_state=0)
    checked = frame.pop("truth").sort_index()
    status = library.audit(frame, checked=checked).to_pandas()["status"]
    assert sorted(status.index[status != "confirmed"]) == WRONG
    auditor = library.LabelAuditor().fit(frame.drop(columns="label"), frame["label"], checked=checked[:20])
    assert sorted(frame.index[auditor.mislabel_proba_ == 1])[:2] == WRONG[:2]


def test_a_check_of_one_replicate_settles_its_specimen(table):
    noise = np.random.default_rng(0).normal(0, 0.1, 135)
    frame = table[np.repeat(np.arange(45), 3)].with_columns(pl.col("leaf") + noise).drop("truth")
    result = library.audit(frame, group="id", checked=pl.DataFrame({"row": [10, 15], "label": ["01", "01"]}))
    assert result.rows["status"][9:15].to_list() == ["corrected"] * 3 + ["confirmed"] * 3
    assert result.to_check["group"].is_unique().all()
    with pytest.raises(ValueError, match="conflict"):
        library.audit(frame, group="id", checked=pl.DataFrame({"row": [10, 11], "label": ["01", "02"]}))


@pytest.mark.parametrize(
    ("target", "found", "expected"),
    [("value", ["100,5", "{}", "?"], 100.5), ("tags", ["(none)", "{}", "?"], None)],
)
def test_values_and_tags_go_round_as_labels_do(table, tmp_path, target, found, expected):
    cells = 2 * pl.col("height") + pl.col("leaf").sin() if target == "value" else pl.col("truth") + ";tree"
    table.select("id", "height", "girth", y=cells).write_csv(path := tmp_path / "t.csv", float_precision=2)
    sheet = library.audit(path, **{target: "y"}).to_check[:3]
    answers = pl.Series(f"checked_{target}", [one.format(sheet[target][1]) for one in found])
    sheet.with_columns(answers).write_csv(tmp_path / "s.csv", separator=";", decimal_comma=True)
    result, rows = library.audit(path, **{target: "y"}, checked=tmp_path / "s.csv"), sheet["row"] - 1
    assert result.rows["status"][rows[:2]].to_list() == ["corrected", "confirmed"]
    result.save(tmp_path / "out")
    before, after = (pl.read_csv(one)["y"] for one in (path, tmp_path / "out" / "corrected.csv"))
    assert after.ne_missing(before).arg_true().to_list() == [rows[0]]
    assert (after[rows[0]] or None) == expected


def test_fit_and_classify_learn_from_rechecks(dubio, results, table, trees):
    table.with_columns(label=pl.col("truth").replace("oak", "tree")).drop("truth").write_csv("t.csv")
    table.filter(truth="oak").select("id", label="truth").write_csv("s.csv")
    trees(seed=1, oak=5).drop("label").write_csv("b.csv")
    dubio("classify", "t.csv", "b.csv", "--checked", "s.csv", "--out", "c")
    assert results("c")[0]["nearest_known"].to_list() == ["oak"] * 5


def test_added_and_named_rows_join_their_classes(table, trees):
    model, more = library.fit(table.drop("truth"), trust_labels=True), trees(seed=1, ash=3, yew=6)
    assert library.fit(model, more[:3].with_columns(label=1)).classes_.tolist() == ["01", "02", "oak"]
    with pytest.raises(ValueError, match="is like 'oak'"):
        library.fit(model, more.with_columns(label=pl.lit("oaks")))
    sheet = library.audit(more).to_check.select("row", "label", "fingerprint").filter(label="yew")
    assert library.fit(model, more, labels=sheet).classes_.tolist() == ["01", "02", "oak", "yew"]
    with pytest.raises(ValueError, match="fingerprint"):
        library.fit(model, more.reverse(), labels=sheet)
