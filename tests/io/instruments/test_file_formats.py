"""Each format's own rules, on files that are written here from its specification."""

import struct

import numpy as np
import polars as pl
import pytest

from dubio import read_spectra, read_table
from dubio._errors import InputError
from dubio.features._training import encode_training
from dubio.io._formats import read_source

AXIS = np.arange(400.0, 560.0, 4.0)
VALUES = np.random.default_rng(0).integers(-999, 999, len(AXIS)) / 64


@pytest.fixture
def jcamp(tmp_path):
    pytest.importorskip("openreadout")

    def write(data, name="a.jdx", unit="ABSORBANCE", form="XYDATA=(X++(Y..Y))"):
        (tmp_path / name).write_text(
            f"##TITLE=t\n##JCAMP-DX=4.24\n##DATA TYPE=INFRARED SPECTRUM\n##XUNITS=1/CM\n##YUNITS={unit}\n"
            f"##XFACTOR=1\n##YFACTOR=0.5\n##FIRSTX=1\n##LASTX=6\n##NPOINTS=6\n##{form}\n{data}\n##END=\n"
        )
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "data",
    [
        "1 10 12 14\n4 14 11 20",
        "1 10,0 12,0 14,0\n4 14,0 11,0 20,0",
        "1 1.0E+01 1.2e1 14\n4 14 11 20",
        "1,10,12,14\n4,14,11,20",
        "1A0KT\n3A4%lR\n6B0",  # a line that ends in a difference is checked by the next
        "1A0KA4\n4A4lB0",  # and no other is
        "1 10 12 14 $$ a remark\n4 14 11 20",
    ],
)
def test_each_form_of_jcamp_data(jcamp, data):
    spectra = read_spectra(jcamp(data))
    assert (spectra.axis.tolist(), spectra.values.tolist()) == ([1, 2, 3, 4, 5, 6], [[5, 6, 7, 7, 5.5, 10]])


@pytest.mark.parametrize(("data", "cause"), [("1A0KT\n3A5%lR\n6B1", "Y check"), ("1 10 12 14", "points")])
def test_jcamp_must_pass_its_own_checks(jcamp, data, cause):
    with pytest.raises(InputError, match=cause):
        read_spectra(jcamp(data))


def test_a_header_line_is_not_compressed_data(jcamp):
    path = jcamp("1 10 12 14 14 11 20")
    path.write_text(path.read_text().replace("##XUNITS", "##ORIGIN=\nACD/Labs03221215362D\n##XUNITS"))
    assert read_spectra(path).values.tolist() == [[5, 6, 7, 7, 5.5, 10]]


def test_points_at_one_place_are_averaged(jcamp):
    spectra = read_spectra(jcamp("1,10 2,12 3,14\n3,18 5,11 6,20", form="XYPOINTS=(XY..XY)"))
    assert (spectra.axis.tolist(), spectra.values.tolist()) == ([1, 2, 3, 5, 6], [[5, 6, 8, 5.5, 10]])


def spc(old):
    integers = np.round(VALUES * 2.0 ** (32 - 5)).astype("<i4")
    subheader = struct.pack("<xb30x", 3)  # a lone spectrum is scaled by the main header's exponent
    if old:
        header = struct.pack("<BBhfff", 0, 0x4D, 5, len(AXIS), AXIS[0], AXIS[-1]).ljust(224, b"\0")
        return header + subheader + integers.view("<u2").reshape(-1, 2)[:, ::-1].tobytes()
    header = struct.pack("<BBxbIddI", 0, 0x4B, 5, len(AXIS), AXIS[0], AXIS[-1], 1).ljust(512, b"\0")
    return header + subheader + integers.tobytes()


@pytest.mark.parametrize("old", [False, True])
def test_spc(tmp_path, old):
    (tmp_path / "a.spc").write_bytes(spc(old))
    spectra = read_spectra(tmp_path / "a.spc")
    np.testing.assert_array_equal([spectra.axis, *spectra.values], [AXIS, VALUES])
    (tmp_path / "a.spc").write_bytes(spc(old)[:-8])
    with pytest.raises(InputError, match="damaged"):
        read_spectra(tmp_path / "a.spc")


def test_an_export_of_several_columns_is_one_spectrum(tmp_path):
    columns = {"Pixel": range(len(AXIS)), "Raman shift": AXIS, "Dark": VALUES[::-1], "Intensity": VALUES}
    pl.DataFrame(columns).write_csv(tmp_path / "a.csv", separator=";")
    np.testing.assert_array_equal(read_spectra(tmp_path / "a.csv").axis, AXIS)
    np.testing.assert_array_equal(read_table(tmp_path / "a.csv"), [VALUES])


@pytest.mark.parametrize("back", [8, 10])
def test_where_detectors_overlap_the_first_is_used(tmp_path, back):
    axis = np.r_[AXIS[:20], AXIS[19:-1] - back]
    kept = np.r_[:20, 23:40]
    np.savetxt(tmp_path / "a.txt", np.c_[axis, VALUES])
    with pytest.warns(UserWarning, match="steps back from 476"):
        np.testing.assert_array_equal(read_spectra(tmp_path / "a.txt").values, [VALUES[kept]])
    rows = np.outer([1, 2, 3, 4], VALUES)
    np.savetxt(tmp_path / "t.csv", rows, delimiter=",", header=",".join(map(str, axis)), comments="")
    data = encode_training(read_source(tmp_path / "t.csv").frame, [0, 1, 0, 1])
    np.testing.assert_array_equal([data.encoder.axis, *data.X], [axis[kept], *rows[:, kept]])


# Points, first x, last x and first y, as other readers give them.
PUBLIC = {
    "dupinc2.jdx": (3734, 400.172, 3999.792, 44.97),
    "fixinc2.jdx": (3601, 400, 4000, 0.3487),
    "jtpolys.jdx": (1844, 447.4843, 4002.284, 0.9816335),
    "BRUKER2.JCM": (3735, 4000.655, 400.1619, 0.04052734),
    "TESTSPEC.DX": (16384, 24038.5, 0, 2254931),
    "m_ordz.spc": (857, 698.2297, 4000.355, 0.02219367),
    "test_input.spc": (3839, 399.6442, 6367.872, 28821.09),
    "parafilm.spa": (1738, 3999.809, 649.9207, 100.4965),
    "spectra.sp": (3301, 4000, 700, 0.03723936),
    "MBdata.mat": (100, 1, 100, 0.001330732),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_files(data_dir, name):
    pytest.importorskip("openreadout")
    if not (path := data_dir.parent / "inputs" / "public" / name).exists():
        pytest.skip("the formats' public test files are not in inputs/public beside the data sets")
    spectra = read_spectra(path)
    found = (len(spectra.axis), *spectra.axis[[0, -1]], spectra.values[0, 0])
    assert found == pytest.approx(PUBLIC[name], rel=1e-6, abs=1e-6)
