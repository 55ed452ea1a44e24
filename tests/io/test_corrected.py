"""The corrected copy differs from the user's file in the corrected cells alone."""

import datetime
import io
import json
import re
import zipfile

import openpyxl
import polars as pl
import pytest
import xlsxwriter

from dubio import audit, read_table
from dubio.io._corrected import write_corrected
from dubio.io._overrides import Reading
from dubio.io.tables._workbook import sheets_xml, with_sheets


@pytest.fixture
def correct(tmp_path):
    def correct(content, changes, column="label", **overrides):
        (path := tmp_path / "table").write_bytes(content if isinstance(content, bytes) else content.encode())
        name = write_corrected(tmp_path, path, Reading(**overrides), column, changes)
        return name and tmp_path / name

    return correct


@pytest.mark.parametrize(
    ("template", "line", "new", "written"),
    [
        ('Run 7\r\n\r\nlabel;x\r\n"a" ;1,50\r\n{};002,5\r\nTotal;4', 5, "b;c", '"b;c"'),
        ('sep=;\nx;label\n1,5;"two\nlines"\n2,5;{}\n', 4, 'the "best"', '"the ""best"""'),
        ('note,label,x\n"a,\n""b""",{},1.5\n5" pipe,c,2.5\n', 2, "c", "c"),
        ("x   label  y\n1.5  a      2\n2.5  {}    3\n", 3, "red oak", '"red oak"'),
        ("x\tlabel\ty\n1.5\t\t{}\t4\n2.5\tb\t5\n3.5\ta\t7\n", 2, "b", "b"),
        ("Run 7\nsample,s1,s2,s3,s4\nlabel,old,{},a,a\nx,1.5,2.5,3.5,4.5\n", 3, "a", "a"),
        ("\ufefflabel,x\n{},1.5\nb,2.5\n", 2, "=3+3", "'=3+3"),
        ('body\tlabel\tnote\n"Bad\t{}\t5" long\nfine\tb\tc\n', 2, "b", "b"),
        ("label,x\n{},1.5\n-ve,2.5\n", 2, "-ve", "-ve"),
    ],
)
def test_text_keeps_every_other_byte(correct, template, line, new, written):
    copy = correct(template.format("old"), {line: new})
    assert (copy.name, copy.read_bytes().decode()) == ("corrected.csv", template.format(written))


def test_a_number_takes_the_files_decimal_mark(correct):
    assert correct("y;x\n12;0,5\n13;1,5\n", {3: 1.25}, "y").read_text() == "y;x\n12;0,5\n1,25;1,5\n"


def test_a_short_row_gets_its_label(correct):
    copy = correct("x,y,label\n1,2,a\n3,4\n5,6,b\n", {3: "b"})
    assert copy.read_text() == "x,y,label\n1,2,a\n3,4,b\n5,6,b\n"


def test_text_that_was_not_unicode_becomes_utf8(correct):
    copy = correct("label,x\n白蜡,1\n榆树,2\n".encode("gbk"), {2: "橡树"}, encoding="gbk")
    assert copy.read_bytes() == "label,x\n橡树,1\n榆树,2\n".encode("utf-8-sig")


@pytest.mark.parametrize(
    ("old", "new", "expected"), [("a", "2", "2"), (1, "2", 2), (1, "02", "02"), (["a"], "b;c", ["b", "c"])]
)
def test_json_lines(correct, old, new, expected):
    first = json.dumps({"x": 1, "meta": {"kind": old}}, separators=(",", ":")) + "\r\n\r\n"
    copy = correct(first + first, {3: new}, "meta.kind")
    assert copy.name == "corrected.jsonl" and copy.read_bytes().startswith(first.encode())
    assert json.loads(copy.read_text().splitlines()[2]) == {"x": 1, "meta": {"kind": expected}}


def test_other_formats_and_absent_columns_get_no_copy(correct, tmp_path):
    pl.DataFrame({"label": ["a"]}).write_parquet(tmp_path / "a.parquet")
    assert correct((tmp_path / "a.parquet").read_bytes(), {1: "b"}) is None
    assert correct("x,y\n1.5,2\n", {2: "b"}) is None


@pytest.mark.parametrize(
    ("old", "new", "name"), [(b"<calcPr", b"<x", "corrected.xlsx"), (b"gray125", b"x", None)]
)
def test_a_workbook_from_another_program(correct, old, new, name):
    pl.DataFrame({"label": ["a", "b"], "x": [1.5, 2.5]}).write_excel(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(odd := io.BytesIO(), "w") as target:
        for member in source.namelist():
            target.writestr(member, source.read(member).replace(old, new))
    copy = correct(odd.getvalue(), {2: "b"})
    assert (copy and copy.name) == name


def test_a_workbook_keeps_formats_formulas_and_other_sheets(correct, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Notes").write_string("A1", "=1+1")
        sheet = book.add_worksheet("Data")
        zeros, clock = (book.add_format({"num_format": code}) for code in ("00000", "hh:mm"))
        sheet.write_row("B2", ["id", "label", "x", "at", "twice", "size"])
        for i in range(2, 6):
            sheet.write(i, 1, i, zeros)
            sheet.write(i, 3, i / 8)
            sheet.write(i, 4, datetime.time(8, i), clock)
            sheet.write_formula(i, 5, f"=2*D{i + 1}", None, i / 4)
            sheet.write_formula(i, 6, f'=IF(D{i + 1}<0.4,"low","high")', None, "low" if i < 4 else "high")
        sheet.merge_range("C3:C5", "oak")
        sheet.write("C6", 1)
    copy = correct((tmp_path / "a.xlsx").read_bytes(), {3: "=3+3", 6: "2"})

    before, after = read_table(tmp_path / "a.xlsx"), read_table(copy)
    assert after.equals(before.with_columns(label=pl.Series(["=3+3", "oak", "oak", "2"])))
    assert after["at"][0] == "08:02:00"
    notes, data = openpyxl.load_workbook(copy)
    assert [cell.data_type for cell in (notes["A1"], data["C3"], data["C6"])] == ["s", "s", "n"]
    assert (data["B3"].number_format, data["E3"].value, data["F3"].value) == (
        "00000",
        datetime.time(8, 2),
        "=2*D3",
    )


@pytest.mark.parametrize("has_box", [False, True])
def test_what_a_workbooks_copy_lacks_is_named(tmp_path, trees, has_box):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        trees(ash=8, elm=8).write_excel(book, sheet := book.add_worksheet())
        if has_box:
            sheet.insert_textbox("H2", "Seen")
    result = audit(tmp_path / "a.xlsx", checked=pl.DataFrame({"row": [1], "checked_label": ["elm"]}))
    result.save(tmp_path / "out")
    assert read_table(tmp_path / "out" / "corrected.xlsx")["label"][:2].to_list() == ["elm", "ash"]
    assert any("text boxes" in note for note in result.notes) == has_box


@pytest.mark.parametrize("formula", [False, True])
def test_a_merged_label_goes_only_to_the_labels_that_it_held_for(tmp_path, formula):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["label", "remark", "a", "b"])
    for k in range(8):
        sheet.append(["oak" if k < 3 else "ash", None, k + 0.5, k * k + 0.5])
    sheet["A2"].font = openpyxl.styles.Font(bold=True)
    sheet.merge_cells("A2:B4")
    book.save(path := tmp_path / "book.xlsx")
    if formula:
        data = path.read_bytes()
        cell = b'<c r="A2" s="1" t="str"><f>"oak"</f><v>oak</v></c>'
        xml = re.sub(rb'<c r="A2".*?</c>', cell, sheets_xml(data)["Sheet"])
        path.write_bytes(with_sheets(data, {"Sheet": xml}))
    copy = tmp_path / write_corrected(tmp_path, path, Reading(), "label", {3: "ash"})
    sheet = openpyxl.load_workbook(copy, data_only=True).active
    rows = list(sheet.iter_rows(min_row=2, max_row=4, max_col=2, values_only=True))
    assert rows == [("oak", None), ("ash", None), ("oak", None)]
    assert sheet["A4"].font.bold
