"""Instrument files, alone and by the folder."""

import csv
import shutil
import struct
import sys

import numpy as np
import pytest

from dubio import read_spectra, read_table
from dubio._errors import InputError
from dubio.features._spectra import spectral_axis
from dubio.io._formats import read_source
from dubio.io._overrides import Reading
from dubio.io.side._labels import with_labels

AXIS = np.arange(400.0, 480.0, 2.0)


def write_spectrum(path, slope=1.0, axis=AXIS):
    """A straight line, which interpolation reproduces exactly."""
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.column_stack([axis, slope * axis]), fmt="%.10g", delimiter="\t")
    return path


@pytest.fixture
def folder(tmp_path):
    for slope, name in enumerate(["NA/001.txt", "NA/002.txt", "oil/day 1/003.csv"], start=1):
        write_spectrum(tmp_path / "spectra" / name, slope)
    return tmp_path / "spectra"


@pytest.fixture
def instruments(data_dir):
    pytest.importorskip("openreadout")
    return data_dir / "raw" / "instruments"


def test_every_real_file_matches_its_record(instruments, capfd, caplog):
    records = list(csv.DictReader((instruments / "expected.csv").read_text().splitlines()))
    assert len(records) == len(list(instruments.iterdir())) - 1
    for record in records:
        spectra = read_spectra(instruments / record["file"])
        assert spectra.values.shape == (int(record["n_spectra"]), int(record["n_points"])), record
        expected = [float(record[field]) for field in ("first_x", "last_x", "first_y")]
        assert [*spectra.axis[[0, -1]], spectra.values[0, 0]] == pytest.approx(expected, rel=1e-6), record
        frame = read_table(instruments / record["file"])
        np.testing.assert_array_equal(frame, spectra.values)
        np.testing.assert_allclose(spectral_axis(frame.columns), spectra.axis, rtol=1e-6)
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


def test_one_measurement_in_two_formats_agrees(instruments):
    binary, text = (read_spectra(instruments / f"renishaw_calcite.{suffix}") for suffix in ("wdf", "txt"))
    np.testing.assert_allclose(binary.values, text.values, rtol=1e-6)
    np.testing.assert_allclose(binary.axis, text.axis, atol=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "renishaw_map.wdf",
        "nir_multi.spc",
        "bruker_small.0",
        "polystyrene_difdup.jdx",
        "tannic_acid_raman.jdx",
    ],
)
@pytest.mark.parametrize("padded", [False, True])
def test_a_file_cut_short_is_named(instruments, tmp_path, name, padded):
    data = (instruments / name).read_bytes()
    (tmp_path / name).write_bytes(data[:1500] + bytes(100 * padded))
    with pytest.raises(InputError, match=name):
        read_spectra(tmp_path)


@pytest.mark.parametrize(
    ("kind", "compact", "unit"),
    [
        (4, 4, "absorbance"),
        (19, 0, "absorbance"),
        (5, 0, "transmittance"),
        (15, 0, "log(1/R)"),
        (0, 0, "counts"),
    ],
)
def test_an_opus_file_gives_its_finished_spectrum(instruments, tmp_path, kind, compact, unit):
    data = bytearray((instruments / "bruker_ftir.0").read_bytes())
    start, _, n_blocks = struct.unpack_from("<3i", data, 12)
    codes = np.frombuffer(data, "<u4", 3 * n_blocks, start)[::3]
    is_absorbance = codes >> 10 & 127 == 4
    codes[is_absorbance] = codes[is_absorbance] ^ ((4 ^ kind) << 10 | compact << 19) if kind else 0
    (tmp_path / "a.0").write_bytes(data)
    assert read_source(tmp_path / "a.0").units == ("1/cm", unit)


def test_each_spectrum_of_a_map_is_a_row(instruments, tmp_path):
    (tmp_path / "rock").mkdir()
    shutil.copy(instruments / "renishaw_map.wdf", tmp_path / "rock" / "m.wdf")
    spectra = read_spectra(tmp_path)
    assert spectra.names == tuple(f"rock/m.wdf#{k}" for k in range(1, 10))
    assert spectra.labels == ("rock",) * 9


def test_subfolders_are_labels(folder):
    (folder / ".DS_Store").write_bytes(b"\0")
    spectra = read_spectra(folder)
    assert spectra.names == ("NA/001.txt", "NA/002.txt", "oil/day 1/003.csv")
    assert spectra.labels == ("NA", "NA", "oil")
    np.testing.assert_array_equal(spectra.values, np.outer([1, 2, 3], AXIS))

    table = read_source(folder)
    assert table.frame.columns[:3] == ["label", "400", "402"]
    assert tuple(table.source) == spectra.names
    assert table.files == tuple(folder / name for name in spectra.names)


def test_a_flat_folder_or_one_file_has_no_labels(folder):
    assert read_spectra(folder / "NA").labels is None
    assert read_table(folder / "NA").shape == (2, len(AXIS))
    assert read_table(folder / "NA" / "002.txt").row(0) == tuple(2 * AXIS)


@pytest.mark.parametrize("header", ["x,y\n", "wavelength,label\n"])
def test_a_sorted_table_of_two_columns_is_not_a_spectrum(tmp_path, header):
    (tmp_path / "t.csv").write_text(header + "".join(f"{x},{x / 3}\n" for x in AXIS))
    assert read_table(tmp_path / "t.csv").shape == (len(AXIS), 2)


@pytest.mark.parametrize(
    "content",
    [
        "file,label\n003.csv,02\n001.txt,01\n002.txt,01\n",
        "kind;scan\n01;001\n02;003\n01;002\n",
        "C:\\data\\NA\\001.TXT\t01\nNA\\002.txt\t01\noil/day 1/003\t02\n",
    ],
)
def test_a_table_of_file_names(folder, content):
    (folder / "labels.csv").write_text(content)
    assert read_spectra(folder, labels=folder / "labels.csv").labels == ("01", "01", "02")


def labelled(folder, labels, named):
    how = Reading(text_columns=[named])
    return with_labels(read_source(folder, how, labels), labels, how)


def test_other_columns_come_along_and_gaps_are_named(folder, tmp_path):
    (tmp_path / "l.csv").write_text("file,class,patient,age\n001,a,7,31\n003,b,8,45\n004,b,9,50\n")
    table = labelled(folder, tmp_path / "l.csv", "patient")
    assert table.frame[:, :3].rows() == [("a", "7", 31), (None, None, None), ("b", "8", 45)]
    assert table.notes == (
        "In 'l.csv': No sample was found for '004'.",
        "In 'l.csv': There is no row for 'NA/002.txt'.",
    )


def test_a_table_takes_the_place_of_subfolders(folder, tmp_path):
    (tmp_path / "l.csv").write_text("file,site\n001,p\n002,p\n003,q\n")
    table = labelled(folder, tmp_path / "l.csv", "site")
    assert table.frame.columns[:2] == ["site", "400"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,label\nx.txt,a\ny.txt,b\n", "No column of the labels holds the names of files"),
        ("file,label\n002,a\n002.txt,b\n", "line 3 .* 'NA/002.txt' is listed again"),
        ("file,label\n001,a\n", "could be 'NA/001.txt' and 'oil/001.txt'"),
    ],
)
def test_a_table_that_does_not_fit_the_folder(folder, tmp_path, content, message):
    write_spectrum(folder / "oil" / "001.txt")
    (tmp_path / "l.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_spectra(folder, labels=tmp_path / "l.csv")


def test_differing_axes_meet_on_their_overlap(folder):
    write_spectrum(folder / "oil" / "reversed.txt", 4, (AXIS + 10.5)[::-1])
    with pytest.warns(UserWarning, match="interpolated .* from 412 to 478"):
        spectra = read_spectra(folder)
    np.testing.assert_allclose(spectra.values, np.outer([1, 2, 3, 4], AXIS[6:]))


def test_too_little_overlap_names_the_odd_file(folder):
    write_spectrum(folder / "oil" / "odd.txt", axis=AXIS + 60)
    with pytest.raises(InputError, match=r"overlap too little: 'oil/odd\.txt' covers 460 to 538"):
        read_spectra(folder)


def test_no_file_is_skipped_in_silence(folder):
    (folder / "photo.png").write_bytes(b"\x89PNG" + bytes(99))
    (folder / "README.txt").write_text("Measured in May")
    with pytest.warns(UserWarning, match="Left out.*'README.txt' and 'photo.png'"):
        assert len(read_spectra(folder).names) == 3
    (folder / "NA" / "empty.txt").touch()
    path = folder / "NA" / "002.txt"
    path.write_text(path.read_text().replace("420\t840", "420\tsaturated"))
    with pytest.raises(InputError, match=r"(?s)002\.txt'\. Line 11, '420\\tsaturated'.*empty\.txt"):
        read_spectra(folder)


def test_an_empty_folder(tmp_path):
    with pytest.raises(InputError, match="holds no spectra"):
        read_table(tmp_path)


def test_a_missing_extra_gives_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openreadout", None)
    (tmp_path / "a.spa").write_bytes(bytes(600))
    with pytest.raises(InputError, match=r"pip install '\.\[instruments\]'$"):
        read_spectra(tmp_path)
