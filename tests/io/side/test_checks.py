"""A re-check reaches its own row with its own answer, or is refused."""

from hashlib import blake2b
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from dubio._errors import InputError
from dubio.io._overrides import Reading
from dubio.io._spreadsheets import write_workbook
from dubio.io.side._checks import read_checks, sheet_to_check
from dubio.io.side._fingerprints import fingerprints

RELEASED = Path(__file__).parents[2] / "released" / "1.1.0"
FOUND = {0: "oak", 13: "elm", 30: "ash"}


def found(data, *sources, **options):
    answers = read_checks(data, sources, **options)[0]
    return {row: answer for row, answer in enumerate(answers.to_list()) if answer is not None}


def filled(data, answers=FOUND):
    kind = data.roles.kind
    rows = pl.concat(data.identities()).with_columns(data.labels.alias(kind))[list(answers)]
    return sheet_to_check(data, rows).with_columns(pl.Series(f"checked_{kind}", answers.values()))


def test_a_sheet_gives_one_result_however_it_comes_back(dataset, table, saved):
    data = dataset(table, id="id")
    sheet = filled(data)
    plain, as_numbers = sheet.select("id", label="checked_label"), pl.col("id").cast(int)
    write_workbook(Path("ours.xlsx"), {"rows": table, "to-check": sheet}, ["ash", "elm", "oak"])
    for source in [
        sheet,
        Path("ours.xlsx"),
        saved(sheet.with_columns(as_numbers).reverse(), "1.xlsx"),
        saved(sheet.with_columns(as_numbers), "2.csv", separator=";", include_bom=True),
        saved(sheet.with_columns(pl.col("checked_label").str.to_uppercase() + " "), "3.csv", "utf-16"),
        saved(sheet.select("row", "checked_label"), "4.csv"),
        saved(plain, "5.csv"),
        saved(plain, "6.csv", include_header=False),
        saved(plain.select(Tree=as_numbers, Result="label"), "7.csv"),
        saved(plain.write_ndjson(), "8.jsonl"),
        dict(plain.rows()),
        pd.Series(dict(plain.rows())),
        np.array([FOUND.get(row) for row in range(36)]),
    ]:
        assert found(data, source) == FOUND, source


def test_ids_follow_their_rows_and_row_numbers_refuse_to(dataset, table):
    moved = pl.concat([table[:1].with_columns(id=pl.lit("new"), height=1.0), table])
    assert found(dataset(moved, id="id"), filled(dataset(table, id="id"))) == {1: "oak", 14: "elm", 31: "ash"}
    with pytest.raises(InputError, match="line 1 of checked, the fingerprint is not that of row 1"):
        found(dataset(moved.drop("id")), filled(dataset(table.drop("id"))))


def test_a_fingerprint_is_of_the_values_alone(dataset, table, saved):
    table = table.with_columns(note=pl.lit("two\nlines"), code=2**60 + pl.int_range(36) // 2)
    rows = np.arange(36)
    expected = fingerprints(dataset(table), rows)
    table.write_parquet("t.parquet")
    for data in [
        dataset(saved(table, "1.csv"), id="id", ignore=("girth",)),
        dataset(saved(table.write_csv().replace("\n", "\r\n"), "2.csv")),
        dataset(saved(table, "3.csv", separator=";", decimal_comma=True), ignore=("height",)),
        dataset(table[:, ::-1].with_columns(pl.col("height").cast(pl.Float32), label=pl.lit("yew"))),
        dataset(Path("t.parquet"), in_parts=True),
    ]:
        assert fingerprints(data, rows[::-1]).equals(expected.reverse())
    for name, change in [("height", 0.001), ("code", 1), ("note", "!")]:
        changed = fingerprints(dataset(table.with_columns(pl.col(name) + change)), rows)
        assert set(changed).isdisjoint(expected)


def test_a_fingerprint_is_the_same_for_a_column_that_is_ignored(dataset, saved):
    table = saved('label,price,share\nash,"$1,200.50",5%\nelm,$3.00,NA\noak,$4.10,<0.5\nash,$1,7.5%\n')
    used, ignored = (
        fingerprints(dataset(table, ignore=names), [0, 1, 2]) for names in ((), ("price", "share"))
    )
    assert used.equals(ignored)


def test_a_sheet_of_the_last_release_is_read_and_still_guards(dataset):
    sheet, trees = RELEASED / "trees-checked.csv", pl.read_csv(RELEASED / "trees.csv")
    expected = {
        row - 1: label for row, label in pl.read_csv(sheet).select("row", "checked_label").drop_nulls().rows()
    }
    assert found(dataset(RELEASED / "trees.csv"), sheet) == expected
    with pytest.raises(InputError, match="fingerprint"):
        found(dataset(trees.with_columns(pl.selectors.float() + 1)), sheet)


def test_the_last_releases_fingerprints_are_of_prices_as_text(dataset, saved):
    table = saved('label,price\nash,"$1,200.50"\nelm,$3.00\noak,$4.10\n', "t.csv")
    mark = "k" + blake2b(b"$3.00", digest_size=4).hexdigest()
    assert found(dataset(table), saved(f"row,checked_label,fingerprint\n2,oak,{mark}\n")) == {1: "oak"}


@pytest.mark.parametrize(
    "rewritten",
    [
        {"01": "1", "02": "2", "03": "3"},
        {"1-2": "02-Jan", "3-5": "05-Mar", "6-10": "10-Jun"},
        {"1-2": "01. Feb", "1-3": "01. Mrz", "6-10": "06. Okt"},
        {"1.50": "1,5", "2.50": "2,5", "1e3": "1,00E+03"},
        {"1:1": "01:01", "1:2": "01:02", "2:1": "02:01"},
        {"true": "WAHR", "false": "FALSCH", "open": "open"},
    ],
)
def test_classes_that_a_spreadsheet_rewrote_are_known_again(dataset, table, saved, rewritten):
    names = dict(zip(["ash", "elm", "oak"], rewritten, strict=True))
    data, expected = (
        dataset(table.with_columns(pl.col("label").replace(names))),
        {row: names[name] for row, name in FOUND.items()},
    )
    sheet = filled(data, expected).with_columns(pl.col("label", "checked_label").replace(rewritten))
    assert found(data, saved(sheet)) == expected


def test_classes_that_a_spreadsheet_merged_are_refused(dataset, table):
    data = dataset(table.with_columns(pl.col("label").replace({"ash": "01", "elm": "1"})))
    with pytest.raises(InputError, match=r"to-check\.xlsx"):
        found(data, filled(data, {0: "1"}).with_columns(label=pl.lit("1")))


def test_a_class_that_was_changed_in_an_unknown_way_is_no_correction(dataset, table):
    data = dataset(table)
    with pytest.raises(InputError, match="the label is 'Esche'"):
        found(data, filled(data, {0: "Esche"}).with_columns(pl.col("label").replace("ash", "Esche")))


def test_an_index_in_another_order_is_not_passed_over(dataset, table, saved):
    sheet = table.select("label").with_row_index("")
    assert found(dataset(table), saved(sheet)) == dict(enumerate(table["label"]))
    with pytest.raises(InputError, match="counts the rows in another order"):
        found(dataset(table), saved(sheet.reverse()))


def test_no_answer_decides_nothing(dataset, table, saved):
    sheet = saved("row,checked_label\n1,oak\n2,?\n3,NA\n4,-\n5,\n6,unsure\n7,9\n9,elm\n")
    assert found(dataset(table, Reading(missing=("9",))), sheet) == {0: "oak", 8: "elm"}
    assert found(
        dataset(table.with_columns(pl.col("label").replace("oak", "NA"))), saved("row,label\n1,NA\n")
    ) == {0: "NA"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,label\n001,ash\n999,ash\n", "line 3 of 'side.csv', there is no '999'"),
        ("row,label\n0,ash\n", "counted from 1 to 36"),
        ("row,label\n1,ash\n1,elm\n", "conflict: 'ash' on line 2"),
        ("row,label\n1,oaks\n", "line 2 .* is like 'oak'"),
        ("row,checked_label\n1,OK\n", "Write the class itself"),
        ("row,label,suggested_label\n1,ash,oak\n", "in a column checked_label"),
        ("row,label,checked_label\n1,elm,ash\n", "not a corrected copy"),
        ("tree,label\n001,ash\n002,ash\n0O3,ash\n", "there is no '0O3'"),
        ("colour,label\nred,ash\n", "which is which"),
    ],
)
def test_what_could_be_a_wrong_match_is_refused(dataset, table, saved, text, cause):
    with pytest.raises(InputError, match=cause):
        found(dataset(table, id="id"), saved(text))


def test_a_name_of_several_rows_needs_a_row_or_a_group(dataset, table, saved):
    twice = table.with_columns(id=pl.format("t{}", pl.int_range(36) // 2))
    with pytest.raises(InputError, match="'t1' names 2 rows"):
        found(dataset(twice, id="id"), saved("id,label\nt1,elm\n"))
    assert found(dataset(twice, id="id"), saved("id,row,label\nt1,4,elm\n")) == {3: "elm"}
    assert found(dataset(twice, group="id"), saved("id,label\nt1,elm\n")) == {2: "elm", 3: "elm"}


def test_a_tables_own_column_named_row_is_not_mistaken(dataset, table, saved):
    shuffled, sheet = table.with_row_index("row", 1).reverse(), saved("row,label\n1,elm\n")
    with pytest.raises(InputError, match="--id row"):
        found(dataset(shuffled), sheet)
    assert found(dataset(shuffled, id="row"), sheet) == {35: "elm"}


@pytest.mark.parametrize("id", [None, "id"])
def test_a_series_or_a_dict_goes_by_the_frames_index(dataset, table, id):
    order = np.random.default_rng(0).permutation(36)
    frame = pd.DataFrame(table.to_dict(as_series=False), index=100 + order)
    data, some = dataset(frame, id=id), {100 + order[row]: name for row, name in FOUND.items()}
    for source in (some, pd.Series(some), pd.Series(some).reindex(frame.index).sort_index()):
        assert found(data, source) == FOUND
    with pytest.raises(InputError, match="'7'"):
        found(data, some | {7: "ash"})


def test_the_tables_separator_and_encoding_reach_the_sheet(dataset, table, saved):
    table = table.with_columns(pl.col("label").replace({"ash": "ясень", "elm": "вяз"}))
    data = dataset(saved(table, "t.csv", "cp1251", separator="|"), Reading(separator="|", encoding="cp1251"))
    for text in ("row|label\n1|вяз\n", "row,label\n1,вяз\n"):
        assert found(data, saved(text, encoding="cp1251")) == found(data, saved(text)) == {0: "вяз"}


def test_values_are_rechecked_as_numbers(dataset, table, saved):
    data = dataset(table, target="height", kind="value")
    sheet = filled(data, {0: "1,5", 1: "-1", 2: "n/a", 3: "2.125", 4: "1 200"})
    assert found(data, saved(sheet, separator=";", decimal_comma=True)) == {0: 1.5, 1: -1, 3: 2.125, 4: 1200}
    for written, cause in [("<0.5", "plain"), ("high", "plain"), ("5%", "plain"), ("1,250", "--decimal")]:
        with pytest.raises(InputError, match=cause):
            found(data, filled(data, {0: written}))
    with pytest.raises(InputError, match="not a corrected copy"):
        found(dataset(table.with_columns(pl.col("height") * 10), target="height", kind="value"), sheet)


def test_tags_are_rechecked_as_sets(dataset, table, saved):
    data = dataset(table.with_columns(pl.col("label") + ";tall"), target="label", kind="tags")
    sheet = saved(filled(data, {0: "Tall; oak", 1: "(none)", 2: "?", 3: "hollow"}))
    lists = pl.DataFrame({"row": [1, 2, 3], "tags": [["tall", "oak"], [], None]})
    assert found(data, sheet, lists) == {0: ["oak", "tall"], 1: [], 3: ["hollow"]}
    with pytest.raises(InputError, match="is like 'tall'"):
        found(data, filled(data, {0: "oak;talll"}))
