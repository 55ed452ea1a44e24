"""The files that people really have, each with the table it must give or the message it must get."""

import datetime
import gzip
import os

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from dubio import _limits, read_table
from dubio._errors import InputError
from dubio.io._formats import read_source
from dubio.io._overrides import Reading

CLEAN = {"label": ["a", "b", "a"], "x": [1.5, 2.5, 3.5], "y": [4, 5, 7]}
ROWS = "a,1.5,4\nb,2.5,5\na,3.5,7\n"
BRACKETED = [cell for k in range(10, 20) for cell in (f"{k}.5", f"({k}.5)")]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_source(path, Reading(**options))

    return read


def columns(table):
    return table.frame.to_dict(as_series=False)


def notes(table):
    return "\n".join(table.notes)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
    return path


def test_a_clean_file_has_no_notes(read):
    table = read("label,x,y\n" + ROWS)
    assert (columns(table), table.source.to_list(), table.notes) == (CLEAN, [2, 3, 4], ())
    assert table.frame.dtypes == [pl.String, pl.Float64, pl.Int64]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Run 7, plate 2\n\nlabel,x,y\n" + ROWS, "above the table is skipped: line 1"),
        ("Operator:,Bo,\nRows:,3,\nlabel,x,y\n" + ROWS, "lines 1 and 2"),
        ('Sieve 5" wide\nlabel,x,y\n' + ROWS, "line 1"),
        ("Sample,Values,\nlabel,x,y\n" + ROWS, "line 1"),
        ("label,,\n,x,y\n" + ROWS, "take theirs from line 1"),
        ("label,x,y\n-,[mm],(g)\n" + ROWS, "units or types under the header are skipped: line 2"),
        ("label,x,y\nunit,mg/L,counts\n" + ROWS, "units"),
        ("label,x,y\n" + ROWS + "Total,7.5,16\n", "Line 5 ('Total') is left out"),
        ("label,x,y\n" + ROWS + "\nMean,2.5,5.3\nSD,1,1.5\n", "Line 7 ('SD')"),
        ("label,x,y\n" + ROWS + "Measured in May\n", "holds no measurements"),
        ("label,x,y\na,1.5,4\nlabel,x,y\nb,2.5,5\na,3.5,7\n", "header is repeated on line 3"),
        ("label\tx\ty\na\t1.5\t\t4\nb\t2.5\t5\na\t3.5\t7\n", "tabs"),
        ("# label x y\na 1,5 4\nb 2,5 5\na 3,5 7\n", "Commas in numbers"),
        ("# label,x,y\n" + ROWS, ""),
        ('label, "x", "y"\n"a", 1.5, 4\n"b", 2.5, 5\n"a", 3.5, 7\n', ""),
        (",,,\n,label,x,y\n,a,1.5,4\n,b,2.5,5\n,a,3.5,7\n,,,\n", ""),
        ("label,x,y\na,1.5,4,\nb,2.5,5,\na,3.5,7,\n", ""),
        ("label,x,y\r\r\na,1.5,4\r\r\n   \r\r\nb,2.5,5\r\r\na,3.5,7", ""),
        ("label,x,y\na,1.5,4\nb,2.5,5\na ,3.5,7\n", "outer spaces"),
    ],
)
def test_clutter_gives_the_clean_table(read, content, note):
    table = read(content)
    assert columns(table) == CLEAN
    assert note in notes(table)


def test_a_header_needs_no_known_name(read):
    table = read("Operator,Bo,Lab\nspecies,length,mass\ntext,mm,g\n\n" + ROWS.replace("a,", "oak,"))
    assert table.frame.columns == ["species", "length", "mass"]
    assert table.source.to_list() == [5, 6, 7]


@pytest.mark.parametrize("first", ["a,n/a,n/a", "a,,", "a,oops,4", "c,,", ",1.5,4"])
def test_a_first_row_with_gaps_is_not_taken_for_units(read, first):
    assert read(f"label,x,y\n{first}\n{ROWS}").frame.height == 4


@pytest.mark.parametrize("name", ["Total", "Average"])
def test_a_class_named_like_a_total_stays(read, name):
    assert read(f"label,x,y\n{name},1,2\n{ROWS}{name},3,4\n").frame.height == 5


def test_an_unnamed_row_of_totals_is_known_by_its_sums(read):
    table = read("label,x,y\n" + ROWS * 2 + ",15,32\n")
    assert table.frame.height == 6
    assert "Line 8 is left out" in notes(table)
    assert read("label,x,y\n" + ROWS * 2 + ",14,31\n").frame.height == 7


def test_the_seeds_file_has_no_header_and_stray_tabs(data_dir):
    frame = read_source(data_dir / "raw" / "seeds_dataset.txt", Reading(text_columns=[8])).frame
    assert frame.columns == [f"column_{j}" for j in range(1, 9)]
    assert frame["column_8"].to_list() == ["1"] * 70 + ["2"] * 70 + ["3"] * 70
    np.testing.assert_array_equal(frame[:, :7], np.loadtxt(data_dir / "raw" / "seeds_dataset.txt")[:, :7])


def test_a_stray_tab_far_down_is_closed_up(read):
    table = read("".join(f"{i}.5\t{i % 7}.25\tc\n" for i in range(400)) + "1.5\t\t2.5\tc\n")
    assert table.frame.row(-1) == (1.5, 2.5, "c")
    assert "Doubled tabs on line 401" in notes(table)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (ROWS, ["column_1", "column_2", "column_3"]),
        ("1,2,3\n2,1,3\n3,1,1\n0,1,2\n", ["column_1", "column_2", "column_3"]),
        ("a,NaN,NaN\n" + ROWS, ["column_1", "column_2", "column_3"]),
        (",x,label\n0,1.5,a\n1,2.5,b\n", ["unnamed_1", "x", "label"]),
        ('"x" "label"\n"1" 1.5 "a"\n"2" 2.5 "b"\n', ["unnamed_1", "x", "label"]),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.9,0.4\n", ["0", "1", "2"]),
        ("class,400,500\n1,0.5,0.1\n2,0.2,0.9\n", ["class", "400", "500"]),
        ("kind,400,500,600\n" + "a,0.1,0.2,0.3\nb,0.2,0.3,0.5\n" * 6, ["kind", "400", "500", "600"]),
        ('label,"Mass\n(g)"\na,1.5\nb,2.5\n', ["label", "Mass (g)"]),
        ('"label\n(by eye)",x\na,1.5\nb,2.5\n', ["label (by eye)", "x"]),
        ("colour,label\nred,a\nblue,b\n", ["colour", "label"]),
        ("Sample ID\tx\nrun 1\t1.5\nrun 2\t2.5\n", ["Sample ID", "x"]),
        ("tags,x\na;b,1.5\nc;d,2.5\n", ["tags", "x"]),
    ],
)
def test_column_names(read, content, expected):
    table = read(content)
    assert table.frame.columns == expected
    assert table.source[0] == (1 if expected[0] == "column_1" else 2)


@pytest.mark.parametrize("smooth", [False, True])
def test_a_row_of_wavenumbers_is_a_header_and_a_spectrum_is_not(read, smooth):
    values = np.random.default_rng(0).uniform(0, 9, (6, 12)).round(2)
    values = np.sort(values) if smooth else values
    header = [f"{1800.5 - 2 * j}".replace(".", ",") for j in range(12)]
    body = "\n".join(";".join(map(str, row)) for row in values).replace(".", ",")
    assert read(";".join(header) + "\n" + body).frame.columns == header
    np.testing.assert_array_equal(read(body).frame, values)


def test_labels_and_codes_keep_their_spelling(read):
    content = "Class,kind,lot,big,region\nNA,01,007,12345678901234567890,NA\n1.50,2,12,2,n/a\n,2,13,3,EU\n"
    assert columns(read(content, text_columns=["KIND"])) == {
        "Class": ["NA", "1.50", None],
        "kind": ["01", "2", "2"],
        "lot": ["007", "12", "13"],
        "big": ["12345678901234567890", "2", "3"],
        "region": ["NA", None, "EU"],
    }


@pytest.mark.parametrize(
    ("cells", "expected", "note"),
    [
        (
            ["1.5", "oops", "2.5"],
            [1.5, None, 2.5],
            "'x' holds numbers, but also 'oops' on line 3, read as missing",
        ),
        (["1.5", "<0.01", "2.5"], [1.5, 0.01, 2.5], "'<0.01' on line 3, read as the limit"),
        (["1.5", "inf", "2.5"], [1.5, None, 2.5], "'inf' on line 3"),
        (["1", "#N/A", "3"], [1, None, 3], ""),
        (["−1.5", "２.5", "1e-3"], [-1.5, 2.5, 0.001], ""),
        (["1.5", "2,5", "3.5"], [1.5, 2.5, 3.5], "Commas"),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7], "'2.000' are read as having a thousands separator"),
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7], "'2,000' are read as having a thousands separator"),
        (["1\u00a0234,5", "2 000", "7"], [1234.5, 2000, 7], ""),
        (["1,234", "0,5", "7"], [1.234, 0.5, 7], "Commas"),
        (["1,234", "2,345", "3,456"], [1.234, 2.345, 3.456], "'1,234' are read as having a decimal mark"),
        (["50%", "12,5 %", "0"], [0.5, 0.125, 0], "percentages"),
        (["50%", "12", "30"], [50, 12, 30], "percentages"),
        (["$1,234.56", "$12.00", "($3.50)"], [1234.56, 12, -3.5], ""),
        (["1.234,56 €", "12 €", "-3,50 €"], [1234.56, 12, -3.5], "Commas"),
        (["TRUE", "false", "NA"], [True, False, None], ""),
        (["<50", ">=50", "<50"], ["<50", ">=50", "<50"], ""),
        (
            ["1", "2", "3", "3+", "4+"],
            ["1", "2", "3", "3+", "4+"],
            "read as text, as it holds '3+' on line 5",
        ),
        (BRACKETED, BRACKETED, "read as text, as it holds '(10.5)' on line 3"),
        ([*map(str, range(10, 20)), *["n.d."] * 12], [*range(10, 20), *[None] * 12], "and 9 more"),
    ],
)
def test_cells(read, cells, expected, note):
    table = read("label;x\n" + "".join(f"a;{cell}\n" for cell in cells))
    assert table.frame["x"].to_list() == expected
    assert note in notes(table)


def test_other_columns_settle_the_decimal_mark(read):
    assert columns(read("x;n\n0,5;1.234\n1,5;987\n"))["n"] == [1234, 987]
    assert columns(read("x;n\n0.5;1.234\n1.5;987\n"))["n"] == [1.234, 987]


def test_a_column_to_be_ignored_is_never_at_fault(read):
    table = read("label;n\na;1.234\nb;987\n", text_columns=["n"])
    assert (columns(table)["n"], table.notes) == (["1.234", "987"], ())


def test_a_label_written_as_missing_is_blank(read):
    table = read("label,x\nNA,1.5\nn/a,2.5\n#N/A,3.5\n")
    assert columns(table)["label"] == ["NA", None, None]
    assert table.notes == ("Read as blank in 'label': '#N/A' and 'n/a'.",)


def test_a_short_row_is_named(read):
    table = read("label,x,y\n" + ROWS + "b,4.5")
    assert table.frame.row(-1) == ("b", 4.5, None)
    assert "fewer than 3 cells on line 5" in notes(table)
    assert read("label,x,y\n" + ROWS + "b,4.5,").notes == ()


@pytest.mark.parametrize("text", ["paid 637 twice\npaid 270 twice", "1 2\n3 4", "a" * 140_000], ids=len)
@pytest.mark.parametrize("named", [[], ["body"]])
def test_a_valid_file_of_texts(read, text, named):
    frame = pl.DataFrame({"kind": ["u", "v"] * 3, "body": [f"{k} {text} {k}" for k in range(6)]})
    assert read(frame.write_csv(), text_columns=named).frame.equals(frame)


@pytest.mark.parametrize("texts", [['"Great" film', '"Bad', 'a "b"'], ['"Bad', "c", 'so it is"']])
def test_quotes_in_tsv_may_be_just_text(read, texts):
    frame = pl.DataFrame({"label": list("aba"), "body": texts})
    for quoting in ("never", "necessary"):
        assert read(frame.write_csv(separator="\t", quote_style=quoting)).frame.equals(frame)


def test_a_quote_inside_a_cell_is_text(read):
    assert columns(read('label,x\n5" pipe,1.5\nb,2.5\n7" pipe,3.5\n'))["label"] == ['5" pipe', "b", '7" pipe']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n ,\n", "empty"),
        ("label,x\na,$1.50\nb,€2.50\n", "Use one currency"),
        ("label,x\n", "no rows of data"),
        ("label,x,x\n" + ROWS, "More than one column is named 'x'"),
        ("label;n\na;987\nb;1.234\n", "Line 3, column 'n': '1.234' is ambiguous"),
        ('label,n\na,"1,234"\nb,"2,345"\n', "'1,234' is ambiguous"),
        ("label,x,y\n" + ROWS + "b,4,5,6\n" + ROWS, "Line 5 has more cells"),
        ("id,label,x\ns1,a,1,5\ns2,b,2,5\ns3,a,3,5\n", "Line 2 has more cells"),
        ("label,x,y\n" + ROWS + '"b,4,5\n' + ROWS, "Line 5 has a cell that starts with a quote"),
        ("label,x,y\n" + ROWS + 'b,"', "Line 5 has a cell that starts with a quote"),
        ("label x y\na 1.5 4\nb 2.5\na 3.5 7\nb 1 2\n", "fewer than 3 cells on line 3"),
        (bytes(range(256)) * 4, "not text"),
        (gzip.compress(ROWS.encode() * 9, mtime=0)[:-12], "gzip file is damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"PAR1 and no more", "not readable as Parquet"),
        (b"\x93NUMPY\x01\x00", "cut short"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        read(content)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="not an ordinary file"):
        read_table(tmp_path / "pipe")


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv' does not exist"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_path_is_not_a_pattern(tmp_path, suffix):
    for name, x in (("run[1]", 1.5), ("run1", 2.5)):
        getattr(pl.DataFrame({"x": [x], "y": [x]}), f"write_{suffix}")(tmp_path / f"{name}.{suffix}")
    assert read_table(tmp_path / f"run[1].{suffix}")["x"].to_list() == [1.5]


def test_read_table_warns_of_what_it_could_not_take(tmp_path):
    (tmp_path / "t.csv").write_text("label,x\na,1.5\nb,oops\na,2.5\n")
    with pytest.warns(UserWarning, match="'oops' on line 3"):
        assert read_table(str(tmp_path / "t.csv"))["x"].to_list() == [1.5, None, 2.5]


def test_limits(tmp_path, monkeypatch):
    wide = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 9)))
    wide.write_csv(tmp_path / "t.csv")
    wide.write_parquet(tmp_path / "t.parquet")
    wide.write_excel(tmp_path / "t.xlsx")
    np.save(tmp_path / "t.npy", wide.to_numpy())
    (tmp_path / "t.gz").write_bytes(gzip.compress((tmp_path / "t.csv").read_bytes()))
    with monkeypatch.context() as patch:
        patch.setattr(_limits, "MAX_COLUMNS", 8)
        for suffix in ("csv", "parquet", "xlsx", "npy"):
            with pytest.raises(InputError, match="9 columns, and the limit is 8"):
                read_table(tmp_path / f"t.{suffix}")
    monkeypatch.setattr(_limits, "MAX_UNPACKED_BYTES", 10_000)
    for suffix in ("gz", "parquet", "xlsx"):
        with pytest.raises(InputError, match="unpacks to more than the limit"):
            read_table(tmp_path / f"t.{suffix}")


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "label")
        sheet.write("XFD20000", "oops")
    with pytest.raises(InputError, match="reaches to cell XFD20000"):
        read_table(tmp_path / "t.xlsx")


def test_the_cells_of_a_workbook(tmp_path):
    rows = [
        ["label", 400.125, "tiny", "typed", "lot", "day", "ok"],
        [1, 1.234, 1.234e-12, "1,5", "007", datetime.date(2024, 1, 2), True],
        ["NA", 2.345, 0.1234567890123456, 1.234, 12, datetime.date(2024, 1, 3), False],
        [2.5, 3.456, "=1/0", "2,345", 13, None, True],
    ]
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(rows):
            sheet.write_row(i, 0, row)
        sheet.write_formula(3, 2, "=1/0", None, "#DIV/0!")
    assert columns(read_source(tmp_path / "t.xlsx")) == {
        "label": ["1", "NA", "2.5"],
        "400.125": [1.234, 2.345, 3.456],
        "tiny": [1.234e-12, 0.1234567890123456, None],
        "typed": [1.5, 1.234, 2.345],
        "lot": ["007", "12", "13"],
        "day": ["2024-01-02", "2024-01-03", None],
        "ok": [True, False, True],
    }


def test_choosing_a_sheet(tmp_path):
    path = workbook(
        tmp_path / "t.xlsx",
        Blank=[],
        Notes=[["label", "the variety"], ["x", "its length"]],
        Train=[["label", "x"], ["a", 1.5]],
        Batch=[["x", "y"], [2.5, 1], [3.5, 2]],
    )
    table = read_source(path)
    assert columns(table) == {"label": ["a"], "x": [1.5]}
    assert "Sheet 'Train' is read, not 'Notes' and 'Batch'" in notes(table)
    assert all(read_table(path, sheet=sheet)["x"].to_list() == [2.5, 3.5] for sheet in ("batch", 4, "4"))
    with pytest.raises(InputError, match=r"no sheet 'Test'\. Choose from 'Blank', 'Notes'"):
        read_table(path, sheet="Test")
    with pytest.raises(InputError, match="empty"):
        read_table(path, sheet="Blank")


def test_parquet_with_vectors_and_typed_labels(tmp_path):
    frame = pl.DataFrame({"label": [1.0, None], "e": [[0.5, 1.5], [2.5, float("nan")]]})
    frame.write_parquet(tmp_path / "a.parquet")
    expected = {"label": ["1", None], "e_1": [0.5, 2.5], "e_2": [1.5, None]}
    assert columns(read_source(tmp_path / "a.parquet")) == expected
    frame.write_parquet(tmp_path / "b.parquet")
    assert columns(read_source(tmp_path)) == {name: values * 2 for name, values in expected.items()}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("NA\n01\nNA\n", {"label": ["NA", "01", "NA"]}),
        ("class 1\n\nclass 2\n\n\n", {"label": ["class 1", None, "class 2"]}),
        ("a\nb\n\n", {"label": ["a", "b", None]}),
        ("species\n1\n2\n1", {"label": ["1", "2", "1"]}),
        ("label,group\na,1\nb,1\na,2\n", {"label": ["a", "b", "a"], "group": [1, 1, 2]}),
        (np.array([3, 1, 3]), {"label": ["3", "1", "3"]}),
        (np.array([b"a", b"", b"b"]), {"label": ["a", None, "b"]}),
    ],
)
def test_embeddings_with_a_file_of_labels(tmp_path, content, expected):
    matrix = np.arange(6, dtype=np.float32).reshape(3, 2) / 7
    np.save(tmp_path / "x.npy", matrix)
    labels = tmp_path / ("y.txt" if isinstance(content, str) else "y.npy")
    labels.write_text(content) if isinstance(content, str) else np.save(labels, content)
    table = read_table(tmp_path / "x.npy", labels=labels)
    np.testing.assert_array_equal(table[:, :2].to_numpy(), matrix, strict=True)
    assert table[:, 2:].to_dict(as_series=False) == expected


def test_embeddings_that_cannot_be_used(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((3, 2)))
    for content, found in (("a\nb\n", 2), ("a\nb\na\nb\n", 4), ("label\na\nb\n", 2)):
        (tmp_path / "y.txt").write_text(content)
        with pytest.raises(InputError, match=f"{found} labels for 3 samples"):
            read_table(tmp_path / "x.npy", labels=tmp_path / "y.txt")
    for array, message in ((np.ones((2, 2, 2)), "2-D array"), (np.array([[{}]]), "Python objects")):
        np.save(tmp_path / "x.npy", array)
        with pytest.raises(InputError, match=message):
            read_table(tmp_path / "x.npy")
