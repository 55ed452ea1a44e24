"""`read_table` warns of every cell that it cannot take as it stands."""

import json

import openpyxl
import polars as pl
import pytest
import xlsxwriter

from dubio import read_table

NUMBERS = [k + 0.5 for k in range(400)]  # more rows than the layout is judged by


def write(path, cells):
    rows = [["label", "x"], *(["ab"[k % 2], cell] for k, cell in enumerate(cells))]
    if path.suffix == ".csv":
        path.write_text("".join(f"{label},{cell}\n" for label, cell in rows), "utf-8")
        return path
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(rows):
            sheet.write_row(i, 0, row)
            if str(row[1]).startswith("#"):
                sheet.write_formula(i, 1, "=A1", None, row[1])
    return path


@pytest.mark.parametrize("cell", ["oops", "#DIV/0!", "-inf", "1e999", "(1.85)", "2024-05-01", "<0.1", "10³"])
@pytest.mark.parametrize(("name", "row"), [("t.csv", 0), ("t.csv", 399), ("t.xlsx", 0)])
def test_a_cell_among_numbers(tmp_path, cell, name, row):
    cells = [*NUMBERS[:row], cell, *NUMBERS[row + 1 :]]
    with pytest.warns(UserWarning, match=f"'x' holds.* on line {row + 2},"):
        values = read_table(write(tmp_path / name, cells))["x"].to_list()
    assert values == [*NUMBERS[:row], 0.1 if cell == "<0.1" else None, *NUMBERS[row + 1 :]]


def test_an_error_among_words(tmp_path):
    with pytest.warns(UserWarning, match="'#REF!' on line 3"):
        assert read_table(write(tmp_path / "t.csv", ["u", "#REF!", "v"]))["x"].to_list() == ["u", None, "v"]


@pytest.mark.filterwarnings("error")
def test_the_usual_words_for_a_gap_need_no_warning(tmp_path):
    assert read_table(write(tmp_path / "t.csv", [1.5, "NA", "n/a", "NaN", "", 2.5]))["x"].null_count() == 4


def test_a_first_sample_without_numbers_is_never_lost_in_silence(tmp_path):
    rows = "".join(f"S{k},{'ab'[k % 2]},{k}.5,{k % 7}.25\n" for k in range(2, 30))
    (path := tmp_path / "t.csv").write_text(f"id,label,x,y\nS1,c,n.d.,n.d.\n{rows}")
    with pytest.warns(UserWarning, match="'n.d.' on line 2"):
        assert read_table(path).row(0) == ("S1", "c", None, None)
    path.write_text(f"id,label,x,y\nblank,,lost,lost\n{rows}")
    with pytest.warns(UserWarning, match="skipped: line 2"):
        assert len(read_table(path)) == 28


def test_a_formula_that_was_never_calculated(tmp_path):
    book = openpyxl.Workbook()
    for row in (["label", "x", "y"], ["a", 1.5, 3], ["b", 2.5, "=2*B3"]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.warns(UserWarning, match="formulas in 'C3' have no saved result"):
        assert read_table(tmp_path / "t.xlsx")["y"].to_list() == [3, None]


def test_infinity_in_typed_files(tmp_path):
    rows = [{"x": 1.5}, {"x": float("inf")}]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    pl.DataFrame(rows).write_parquet(tmp_path / "t.parquet")
    for path in tmp_path.iterdir():
        with pytest.warns(UserWarning, match="'inf' on line 2"):
            assert read_table(path)["x"].to_list() == [1.5, None]
