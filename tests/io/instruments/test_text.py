"""One spectrum as two columns of text."""

import numpy as np
import pytest

from dubio import read_spectra, read_table
from dubio._errors import InputError

AXIS = np.arange(950.5, 1050.0, 2.5)
VALUES = np.random.default_rng(0).uniform(500, 1500, len(AXIS)).round(2)


def spelt(number, thousands, mark):
    return f"{number:_}".replace(".", mark).replace("_", thousands)


@pytest.mark.parametrize(
    ("line", "thousands", "mark"),
    [
        ("{},{},", "", "."),
        ("  {}   {}", "", ","),
        ("{}, {}", "", "."),
        ("{}\t{}", ",", "."),
        ("{};{}", ".", ","),
        ("{};{}", " ", ","),
        ("{} {}", "\xa0", ","),
        ('"{}","{}"', ",", "."),
        ("{1};{0}", "'", "."),
    ],
)
@pytest.mark.parametrize("header", ["", "Operator Bo\nPoints 40\n1024\n"])
def test_any_spelling_gives_the_same_spectrum(tmp_path, line, thousands, mark, header):
    points = zip(AXIS.tolist(), VALUES.tolist(), strict=True)
    lines = [line.format(*(spelt(number, thousands, mark) for number in point)) for point in points]
    (tmp_path / "a.txt").write_text(header + "\n".join(lines) + "\nEnd of data\n", encoding="utf-8")
    spectra = read_spectra(tmp_path / "a.txt")
    np.testing.assert_array_equal([spectra.axis, *spectra.values], [AXIS, VALUES])


@pytest.mark.parametrize("first", ["948,saturated", "948,", "NaN,12", "#DIV/0!,12"])
@pytest.mark.parametrize("read", [read_spectra, read_table])
def test_a_bad_first_point_is_no_header(tmp_path, first, read):
    points = "".join(f"{x},{y}\n" for x, y in zip(AXIS, VALUES, strict=True))
    (tmp_path / "a.txt").write_text(f"Run 7\n{first}\n{points}")
    with pytest.raises(InputError, match=r"Line 2, .* is not two numbers"):
        read(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("top", "first"), [("New Dataset,Sample 1\ncm-1,A\n", []), ("9.48e+002,#NaN\n", [None])]
)
@pytest.mark.filterwarnings("ignore:.*#NaN")
def test_a_lone_export_is_one_sample(tmp_path, top, first):
    (tmp_path / "a.csv").write_text(top + "".join(f"{x},{y}\n" for x, y in zip(AXIS, VALUES, strict=True)))
    assert read_table(tmp_path / "a.csv").rows() == [(*first, *VALUES)]


def test_wide_digits_are_no_header(tmp_path):
    (tmp_path / "a.txt").write_text("Run 7\n９４８,12\n950,13\n952,11\n", "utf-8")
    assert read_spectra(tmp_path / "a.txt").axis.tolist() == [948, 950, 952]


def test_a_bad_point_under_named_columns_is_a_gap(tmp_path):
    points = "".join(f"{x},{y}\n" for x, y in zip(AXIS, VALUES, strict=True))
    (tmp_path / "a.csv").write_text(f"Raman shift,Intensity\nn/a,12\n948,saturated\n{points}")
    with pytest.warns(UserWarning, match="'saturated' on line 3|on the axis: line 2") as caught:
        spectra = read_spectra(tmp_path / "a.csv")
    assert len(caught) == 2
    np.testing.assert_array_equal([spectra.axis, *spectra.values], [[948, *AXIS], [np.nan, *VALUES]])
