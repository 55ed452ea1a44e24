"""Write a table in any supported dialect, and read it back equal."""

import csv
import gzip
import io
import unicodedata
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from dubio._errors import InputError
from dubio.io._formats import read_source
from dubio.io._overrides import Reading

CLASSES = ["Kama", "NA", "01", "1.50", "Bœuf é", "a, b", "x;y", 'the "best"', "None", "Total", "two\nlines"]
SITES = ["Köln", "Le Mans", "NA", "5 µm", "north|east", "it's"]
NAMES = ["area", "Länge (mm)", "mass, dry", "pH", "Na", "m/z 44", "x1", "Fe %", "T [°C]", "n"]


@st.composite
def tables(draw):
    """A label, an optional ID and category, and numeric columns with gaps, in any order."""
    n = draw(st.integers(4, 12))

    def column(values):
        return draw(st.lists(values, min_size=n, max_size=n))

    classes = draw(st.lists(st.sampled_from(CLASSES), min_size=2, max_size=2, unique=True))
    columns = [pl.Series("label", [classes[i % 2] for i in range(n)])]
    if draw(st.booleans()):
        columns.append(pl.Series("id", [f"{i + 7:03d}" for i in range(n)]))
    if draw(st.booleans()):
        columns.append(pl.Series("site", column(st.sampled_from(SITES))))
    spectral = draw(st.booleans())
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True))
    decimals = st.floats(-1e6, 1e6) | st.integers(-(10**7), 10**7).map(lambda i: i / 1000)
    for position, name in enumerate(names):
        whole = position > 0 and draw(st.booleans())
        values = column(st.integers(-5000, 5000) if whole else decimals)
        if position == 0:
            values[1] = 0.25  # settles the decimal mark, which 1.234 alone would not
        else:
            for row in draw(st.sets(st.integers(0, n - 1), max_size=2)):
                values[row] = None
        columns.append(pl.Series(name, values))
    columns = draw(st.permutations(columns))
    if spectral:
        rng = np.random.default_rng(draw(st.integers(0, 99)))
        columns += [pl.Series(f"{400.5 + 2 * j}", rng.normal(500, 90, n).round(2)) for j in range(12)]
    return pl.DataFrame(columns)


class Clutter(NamedTuple):
    """What people put around a table."""

    title: bool
    units: bool
    blank_row: bool
    totals: bool
    missing: str


clutter = st.builds(Clutter, missing=st.sampled_from(["", "n/a", "NA", "#DIV/0!", "NaN", "-"]))


def sheet_rows(frame, extras):
    """The rows of the sheet, and the line of each sample."""
    numeric = [dtype.is_numeric() for dtype in frame.dtypes]
    rows = [["Harvest 2024"], []] if extras.title else []
    rows.append(frame.columns)
    if extras.units:
        rows.append(["mm" if is_numeric else "" for is_numeric in numeric])
    lines = []
    for i, row in enumerate(frame.rows()):
        if extras.blank_row and i == 2:
            rows.append([])
        rows.append([extras.missing if cell is None else cell for cell in row])
        lines.append(len(rows))
    if extras.totals and "Total" not in frame["label"]:
        rows.append([c.sum() if c.dtype.is_numeric() else "Total" * (c.name == "label") for c in frame])
    return rows, lines


@settings(max_examples=80)
@given(
    frame=tables(),
    extras=clutter,
    marks=st.sampled_from(
        [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", "."), (",", ",")]
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    sep_line=st.booleans(),
    trailing=st.booleans(),
    packed=st.booleans(),
)
def test_delimited_text(
    tmp_path_factory, frame, extras, marks, encoding, newline, quoting, sep_line, trailing, packed
):
    separator, mark = marks
    rows, lines = sheet_rows(frame, extras)
    text = [f"sep={separator}"] if sep_line else []
    for row in rows:
        cells = [repr(cell).replace(".", mark) if isinstance(cell, float) else cell for cell in row]
        csv.writer(buffer := io.StringIO(), delimiter=separator, quoting=quoting).writerow(
            cells + [""] * trailing
        )
        text.append(buffer.getvalue().removesuffix("\r\n"))
    data = (newline.join(text) + newline).encode(encoding)
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_bytes(gzip.compress(data) if packed else data)

    table = read_source(path, Reading(encoding="cp1252"))  # Bœuf alone could be Polish; Unicode is unaffected
    assert_frame_equal(table.frame, frame, check_exact=True)
    assert table.source.to_list() == [line + sep_line for line in lines]


@given(frame=tables(), gaps=st.lists(st.sampled_from([" ", "   ", " \t"]), min_size=1), indent=st.booleans())
def test_text_separated_by_spaces(tmp_path_factory, frame, gaps, indent):
    frame = frame.with_columns(pl.col("label").str.replace("\n", " "))

    def spelled(cell):
        if isinstance(cell, str):
            return '"' + cell.replace('"', '""') + '"'
        return "NA" if cell is None else repr(cell)

    rows = [frame.columns, *frame.rows()]
    text = [" " * indent + gaps[i % len(gaps)].join(map(spelled, row)) for i, row in enumerate(rows)]
    path = tmp_path_factory.getbasetemp() / "table.txt"
    path.write_text("\n".join(text), encoding="utf-8")
    assert_frame_equal(read_source(path).frame, frame, check_exact=True)


@given(frame=tables(), extras=clutter, top=st.integers(0, 2), left=st.integers(0, 2))
def test_workbook(tmp_path_factory, frame, extras, top, left):
    rows, lines = sheet_rows(frame, extras)
    path = tmp_path_factory.getbasetemp() / "table.xlsx"
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(rows):
            sheet.write_row(top + i, left, row)

    table = read_source(path)
    # A workbook has 16 digits, and does not tell 2.0 from 2.
    assert_frame_equal(table.frame, frame, check_dtypes=False, rel_tol=1e-15, abs_tol=1e-300)
    assert table.source.to_list() == [top + line for line in lines]


@given(frame=tables())
def test_parquet(tmp_path_factory, frame):
    path = tmp_path_factory.getbasetemp() / "table.parquet"
    frame.write_parquet(path)
    assert_frame_equal(read_source(path).frame, frame, check_exact=True)


@given(label=st.text(st.characters(categories=["L", "S", "N", "P"]), min_size=1, max_size=6))
def test_any_utf8_label_comes_back(tmp_path_factory, label):
    path = tmp_path_factory.getbasetemp() / "label.csv"
    pl.DataFrame({"label": [label, "b", label], "x": [1.5, 2.5, 0.5]}).write_csv(path)
    assert read_source(path).frame["label"][0] == unicodedata.normalize("NFC", label)


SCRAPS = [*',,;\t \n\n\n\r"#%<', "label", "a", "1", "2.5", "1,234", "007", "NA", "Total", "sep=;", "é", "\0"]


@settings(max_examples=150)
@given(scraps=st.lists(st.sampled_from(SCRAPS), max_size=40))
def test_any_text_gives_a_table_or_a_message(tmp_path_factory, scraps):
    path = tmp_path_factory.getbasetemp() / "scraps.csv"
    path.write_bytes("".join(scraps).encode())
    try:
        table = read_source(path)
    except InputError as error:
        assert "scraps.csv" in str(error)
    else:
        assert len(table.source) == table.frame.height > 0


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_rows_past_the_first_few_hundred_are_read_alike(tmp_path, separator):
    rng = np.random.default_rng(0)
    x = rng.normal(size=900).round(4).tolist()
    rows = [["label", "x", "k"], *([f"c{i % 3}", x[i], i] for i in range(900))]
    rows[801][1], rows[851][2] = "oops", 0.5
    path = tmp_path / "long.txt"
    path.write_text("\n".join(separator.join(map(str, row)) for row in rows))

    table = read_source(path)
    assert table.frame["x"].to_list() == [*x[:800], None, *x[801:]]
    assert table.frame["k"][849:852].to_list() == [849, 0.5, 851]
    assert "'oops' on line 802" in table.notes[-1]


def test_spaces_around_quoted_cells(tmp_path):
    (tmp_path / "a.csv").write_text('"label" , "x" \n"a "" , b" , 1.5\n"c" , "2.5" \n')
    assert read_source(tmp_path / "a.csv").frame.rows() == [('a " , b', 1.5), ("c", 2.5)]
