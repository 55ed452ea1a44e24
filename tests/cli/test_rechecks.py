"""The loop: a sheet goes out, comes back as people return it, and gives a corrected copy."""

from pathlib import Path

import fastexcel
import numpy as np
import polars as pl
import pytest

import dubio as library

WRONG = [3, 47, 88, 101]


@pytest.fixture
def table(trees):
    """120 trees with IDs that Excel would shorten, of which four have the wrong label."""
    frame = trees(ash=40, elm=40, oak=40).insert_column(
        0, pl.Series("id", [f"{i:04}" for i in range(1, 121)])
    )
    return frame.with_columns(
        truth="label", label=frame["label"].clone().scatter(WRONG, ["oak", "ash", "elm", "ash"])
    )


@pytest.fixture
def sheet(dubio, table):
    """The first round's, filled in with the truth."""
    table.drop("truth").write_csv("t.csv")
    dubio("audit", "t.csv", "--out", "one")
    blank = pl.read_csv("one/to-check.csv", infer_schema=False)
    assert len(blank) == blank["checked_label"].null_count() == 30
    return blank.with_columns(checked_label=table["truth"].gather(blank["row"].cast(int) - 1))


def audit_with(dubio, results, sheet, name="s.csv", status=0, **options):
    sheet.write_excel(name) if name.endswith("xlsx") else sheet.write_csv(name, **options)
    run = dubio("audit", "t.csv", "--checked", name, "--out", "two", status=status)
    return run.err if status else results("two")


def test_a_round_corrects_only_what_was_rechecked(dubio, results, table, sheet):
    before = Path("t.csv").read_bytes()
    rows, summary = audit_with(dubio, results, sheet)
    assert (rows["status"] == "corrected").arg_true().to_list() == WRONG
    assert (summary["n_confirmed"], summary["n_corrected"], summary["n_flagged"]) == (26, 4, 0)
    assert summary["noise_rate_interval"][0] == pytest.approx(4 / 120)
    assert Path("t.csv").read_bytes() == before
    assert (
        Path("two/corrected.csv").read_text() == table.with_columns(label="truth").drop("truth").write_csv()
    )
    changes = pl.read_csv("two/changes.csv", infer_schema=False)
    assert changes.select("id", "label", "checked_label").equals(
        table[WRONG].select("id", "label", checked_label="truth")
    )
    assert not set(pl.read_csv("two/to-check.csv", infer_schema=False)["row"]) & set(sheet["row"])
    assert fastexcel.read_excel("two/results.xlsx").sheet_names == ["rows", "to-check", "changes"]


def test_the_sheet_gives_one_result_however_it_comes_back(dubio, results, sheet):
    expected = audit_with(dubio, results, sheet)[0]
    plain = sheet.select("id", label="checked_label")
    through_excel = sheet.with_columns(pl.col("row", "source", "id").cast(int)).sort("checked_label")
    for returned, options in [
        (through_excel, {"name": "s.xlsx"}),
        (through_excel, {"separator": ";", "include_bom": True, "line_terminator": "\r\n"}),
        (sheet.with_columns(pl.col("checked_label").str.to_uppercase() + " "), {}),
        (plain, {}),
        (plain, {"include_header": False}),
        (plain.select(Tree=pl.col("id").cast(int), Result="label"), {}),
        (sheet.select("row", "checked_label"), {}),
    ]:
        assert audit_with(dubio, results, returned, **options)[0].equals(expected), (
            returned.columns,
            options,
        )


def test_rounds_add_up_and_a_sheet_filled_in_where_it_lies_is_kept(dubio, results, sheet):
    sheet.with_columns(sheet["checked_label"].clone().scatter(range(15, 30), None)).write_csv(
        "one/to-check.csv"
    )
    filled = Path("one/to-check.csv").read_bytes()
    assert "which this run did not use" in dubio("audit", "t.csv", "--out", "one").out
    sheet[10:].write_csv("more.csv")
    dubio("audit", "t.csv", "--checked", "one/to-check.csv", "--checked", "more.csv", "--out", "one")
    checks = results("one")[1]["checks"]
    assert (checks["n_checked"], checks["sheet"]) == (30, "to-check-2.csv")
    assert Path("one/to-check.csv").read_bytes() == filled


def test_what_could_be_a_wrong_match_is_refused(dubio, results, table, sheet):
    def first(**cells):
        return sheet.with_columns(sheet[name].clone().scatter(0, cell) for name, cell in cells.items())

    other = "ash" if sheet["checked_label"][0] != "ash" else "elm"
    for returned, cause in [
        (first(id="9999"), "there is no '9999'"),
        (pl.concat([sheet, first(checked_label=other)[:1]]), "conflict"),
        (first(checked_label="oakk"), "is like 'oak'"),
        (first(row="121").drop("id"), "no row '121'"),
        (sheet.drop("checked_label"), "no column checked_label"),
    ]:
        assert cause in audit_with(dubio, results, returned, status=2)
    table.with_columns(label="truth").drop("truth").write_csv("t.csv")
    assert "not a corrected copy" in audit_with(dubio, results, sheet, status=2)
    table.with_columns(pl.col("girth", "height").shift(1)).drop("truth").write_csv("t.csv")
    assert "has changed" in audit_with(dubio, results, sheet, status=2)


def test_a_recheck_may_name_a_new_class(dubio, results, sheet):
    rows, summary = audit_with(
        dubio, results, pl.DataFrame({"id": ["0001", "0002"], "label": ["Chêne", "ash"]})
    )
    assert rows.select("suggested_label", "status")[:2].rows() == [
        ("Chêne", "corrected"),
        ("ash", "confirmed"),
    ]
    assert Path("two/changes.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert (
        fastexcel.read_excel("two/results.xlsx").load_sheet("rows").to_polars()["suggested_label"][0]
        == "Chêne"
    )
    assert summary["n_classes"] == 4


def test_the_copy_keeps_titles_decimal_commas_and_line_ends(dubio, table):
    text = "Trees of the north wood\r\n\r\n" + table.drop("truth").write_csv(
        separator=";", decimal_comma=True, float_precision=5, line_terminator="\r\n"
    )
    Path("t.csv").write_bytes(text.encode())
    Path("s.csv").write_text("id,label\n0004,ash\n")
    dubio("audit", "t.csv", "--checked", "s.csv", "--out", "two")
    lines = text.split("\r\n")
    lines[6] = lines[6].replace("oak", "ash")
    assert Path("two/corrected.csv").read_bytes() == "\r\n".join(lines).encode()


def test_a_check_of_one_replicate_settles_its_specimen(dubio, results, table):
    rng = np.random.default_rng(0)
    replicates = table[np.repeat(np.arange(120), 3)].with_columns(pl.col("leaf") + rng.normal(0, 0.1, 360))
    replicates.drop("truth").rename({"id": "tree"}).write_csv("t.csv")
    assert "4 of 120 specimens" in dubio("audit", "t.csv", "--group", "tree", "--out", "one").out
    assert pl.read_csv("one/to-check.csv")["group"].n_unique() == 30
    Path("s.csv").write_text("tree,label\n0004,ash\n0005,ash\n")
    dubio("audit", "t.csv", "--group", "tree", "--checked", "s.csv", "--out", "two")
    assert results("two")[0]["status"][9:15].to_list() == ["corrected"] * 3 + ["confirmed"] * 3
    groups = pl.read_csv("two/groups.csv", infer_schema=False)
    assert groups.row(3)[:6] == ("0004", "3", "oak", "ash", "1.000000", "corrected")
    Path("s.csv").write_text("row,checked_label\n10,ash\n11,elm\n")
    assert "conflict" in dubio("audit", "t.csv", "--group", "tree", "--checked", "s.csv", status=2).err


def test_fit_and_classify_learn_from_rechecks(dubio, results, table, trees):
    table.with_columns(pl.col("label").replace("oak", "tree")).drop("truth").write_csv("t.csv")
    table.filter(label="oak").select("id", label="truth").write_csv("s.csv")
    dubio("fit", "t.csv", "--checked", "s.csv", "--out", "m.dubio")
    assert library.load("m.dubio").classes_.tolist() == ["ash", "elm", "oak"]
    trees(seed=1, oak=5).drop("label").write_csv("b.csv")
    dubio("classify", "t.csv", "b.csv", "--checked", "s.csv", "--out", "c")
    assert results("c")[0]["nearest_known"].to_list() == ["oak"] * 5
    assert "dubio fit" in dubio("classify", "m.dubio", "b.csv", "--checked", "s.csv", status=2).err


def test_a_users_own_file_of_a_results_name_is_never_replaced(dubio, sheet):
    Path("mine").mkdir()
    Path("mine/results.xlsx").write_text("mine")
    for _ in range(2):
        dubio("audit", "t.csv", "--out", "mine")
    assert Path("mine/results.xlsx").read_text() == "mine"
    assert sorted(path.name for path in Path("mine").glob("*.xlsx")) == ["results-2.xlsx", "results.xlsx"]
