"""Other layouts and formats of one small table, and the options that override the reader."""

import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from scipy.io import arff, savemat

from dubio import read_spectra, read_table
from dubio._errors import InputError
from dubio.io._formats import read_source

LABELS = ["oak", "elm", "oak", "elm", "oak", "elm"]
X = np.random.default_rng(0).normal(5, size=(6, 3)).round(2)
TABLE = pl.DataFrame(X, schema=["a", "b", "c"], orient="row").with_columns(label=pl.Series(LABELS))
AXIS = np.arange(900, 1300, 10)
SPECTRA = np.random.default_rng(1).random((6, len(AXIS))).round(4)


@pytest.fixture
def file(tmp_path):
    def write(content, name="t.csv"):
        if not isinstance(content, str | bytes):
            content = "".join(",".join(map(str, row)) + "\n" for row in content)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("a:b\n1,5:2\n3,5:4\n", {"separator": ":", "decimal": ","}, [(1.5, 2), (3.5, 4)]),
        ("a;b\n1.234;2\n12;4\n", {"decimal": ","}, [(1234, 2), (12, 4)]),
        ("a;b\n1.234;2\n12;4\n", {"decimal": "."}, [(1.234, 2), (12, 4)]),
        ("3,1\n4,2\n5,9\n", {"header": 1}, [(4, 2), (5, 9)]),
        ("x,y\nu,v\n", {"header": 0}, [("x", "y"), ("u", "v")]),
        ("p,q\na,b\n1,2\n3,4\n", {"header": 2}, [(1, 2), (3, 4)]),
        (
            "a;b\n-999,0;LOD\n1,5;2\n2,5;lod\n",
            {"missing": [-999, "LOD"]},
            [(None, None), (1.5, 2), (2.5, None)],
        ),
        ("a,b\n-1,-1\n2,3\n", {"missing": "b=-1"}, [(-1, None), (2, 3)]),
        ("n,u,v\na,1,2\nb,3,4\n", {"samples_in_columns": True}, [("u", 1, 3), ("v", 2, 4)]),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_an_option_settles_it(file, content, options, rows):
    assert read_table(file(content), **options).rows() == rows


@pytest.mark.parametrize("options", [{"separator": "ab"}, {"decimal": ";"}, {"header": -1}, {"header": 9}])
def test_an_impossible_option_is_refused(file, options):
    with pytest.raises(InputError):
        read_table(file("a,b\n1,2\n"), **options)


@pytest.mark.parametrize(
    "rows",
    [
        [["oak", "rough"], ["elm", "smooth"], ["oak", "smooth"], ["elm", "rough"]] * 4,
        [
            ["oak", "n.d.", "trace", 1.5, 2.5],
            *([name, *row, 1.25] for name, row in zip(LABELS, X, strict=True)),
        ],
    ],
)
def test_a_first_row_like_the_others_is_a_sample(file, rows):
    assert read_source(file(rows)).frame.height == len(rows)


@pytest.mark.parametrize(
    "content",
    [
        "a\tb\tkind\nc\tstring\td\n\tmeta\tclass\n1.5\tu\toak\n?\tv\telm\n",
        "Wood 2024\n\na\tb\tkind\nc\ts\toak elm\n\tm\tc\n1.5\tu\toak\n?\tv\telm\n",
        "a\tb\tkind\n\ncontinuous\tstring\tdiscrete\n\n\tmeta\tclass\n\n1.5\tu\toak\n?\tv\telm\n",
    ],
)
def test_orange(file, content):
    table = read_source(file(content, "t.tab"))
    assert (table.label, table.aside) == ("kind", ("b",))
    assert table.frame.rows() == [(1.5, "u", "oak"), (None, "v", "elm")]


def test_arff_agrees_with_scipy(file):
    header = (
        "% a remark\n@RELATION wood\n@attribute a REAL\n@attribute 'b c' numeric\n@attribute kind {oak,elm}\n"
    )
    path = file(header + "@data\n1.5,?,oak\n% another\n2.5,4,elm\n", "t.arff")
    table, expected = read_source(path), arff.loadarff(path)[0]
    assert (table.label, table.source.to_list()) == ("kind", [7, 9])
    np.testing.assert_array_equal(table.frame["b c"], expected["b c"])
    assert table.frame["kind"].to_list() == expected["kind"].astype(str).tolist()
    sparse = file(header + "@data\n{0 1.5}\n{1 4, 2 elm}\n", "t.arff")
    assert read_table(sparse).rows() == [(1.5, 0, "oak"), (0, 4, "elm")]


@pytest.mark.parametrize("matrix", [X, X.T])
@pytest.mark.parametrize("labels", [LABELS, np.array(LABELS, dtype=object)])
def test_matlab(tmp_path, matrix, labels):
    savemat(tmp_path / "t.mat", {"X": matrix, "label": labels, "names": ["a", "b", "c"], "T": np.eye(2)})
    assert read_table(tmp_path / "t.mat").equals(TABLE)
    savemat(tmp_path / "t.mat", {"A": X, "B": 2 * X})
    with pytest.raises(InputError, match="--sheet"):
        read_table(tmp_path / "t.mat")
    np.testing.assert_array_equal(read_table(tmp_path / "t.mat", sheet="B"), 2 * X)


def test_samples_in_columns_are_turned(file):
    names = [f"S{k}" for k in range(6)]
    turned = file(
        [["Sample", *names], ["label", *LABELS], *([n, *c] for n, c in zip("abc", X.T, strict=True))]
    )
    assert read_table(turned)[TABLE.columns].equals(TABLE)
    spectra = file([["Wavelength (nm)", *names], [], *np.c_[AXIS, SPECTRA.T], ["End of export"]])
    assert read_table(spectra).shape == (6, 1 + len(AXIS))
    labels = file([["sample", "label"], *reversed(list(zip(names, LABELS, strict=True)))], "l.csv")
    found = read_spectra(spectra, labels=labels)
    assert (found.axis.tolist(), found.names, found.labels) == (AXIS.tolist(), (*names,), (*LABELS,))
    np.testing.assert_array_equal(found.values, SPECTRA)


def test_spectra_in_columns_may_each_repeat_the_axis(file):
    header = ["Wavelength (nm)", "Abs"] * 2
    with pytest.warns(UserWarning, match="repeated"):
        spectra = read_spectra(file([header, *np.c_[AXIS, SPECTRA[0], AXIS, SPECTRA[1]]]))
    np.testing.assert_array_equal(spectra.values, SPECTRA[:2])
    with pytest.raises(InputError, match="axes of their own"):
        read_table(file([header, *np.c_[AXIS, SPECTRA[0], AXIS + 3, SPECTRA[1]]]))


def test_a_workbook_with_merged_labels_a_new_error_and_a_far_blank_cell(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 1, ["label", "a", "b", "c"])
        sheet.merge_range(1, 1, 3, 1, "oak")
        sheet.merge_range(4, 1, 6, 1, "elm")
        for i, row in enumerate(X):
            sheet.write_row(i + 1, 2, row)
        sheet.write_formula(2, 2, "=A1", None, "#REF!")
        sheet.write_blank(1_000_000, 16_000, None, book.add_format({"bg_color": "red"}))
    with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#REF!", b"#SPILL!"))
    with pytest.warns(UserWarning, match="'#SPILL!' on line 3"):
        frame = read_table(tmp_path / "b.xlsx")
    assert frame["label"].to_list() == ["oak"] * 3 + ["elm"] * 3
    assert frame["a"].to_list() == [X[0, 0], None, *X[2:, 0]]
