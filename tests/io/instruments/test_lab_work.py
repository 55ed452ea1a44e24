"""Folders of spectra, with the files that a laboratory keeps beside them."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import dubio

AXIS = np.arange(400, 1800, 20.0)
NAMES = [f"{('oak', 'ash')[k % 2]}/s{k}.txt" for k in range(24)]


def spectrum(k):
    noise = np.random.default_rng(k).normal(0, 0.02, len(AXIS))
    return np.c_[AXIS, np.exp(-(((AXIS - (600, 1100)[k % 2]) / 40) ** 2)) + noise]


@pytest.fixture
def woods(tmp_path):
    for k, name in enumerate(NAMES):
        (path := tmp_path / "woods" / name).parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, spectrum(k))
    return tmp_path / "woods"


def test_one_coarse_file_does_not_set_the_axis(woods):
    np.savetxt(woods / "ash" / "a.txt", spectrum(1)[::3])
    with pytest.warns(UserWarning, match="70 points of 'ash/s1.txt'"):
        assert dubio.read_spectra(woods).axis.tolist() == AXIS.tolist()


def test_a_model_of_spectra_takes_one_with_any_header_or_few_levels(woods, tmp_path):
    np.savetxt(tmp_path / "a.txt", spectrum(100), header="Wellenzahl Signal", comments="")
    np.savetxt(tmp_path / "b.txt", spectrum(101).round(1))
    result = dubio.classify(woods, tmp_path / "a.txt", tmp_path / "b.txt")
    assert result.rows["nearest_known"].to_list() == ["oak", "ash"]


def test_the_keys_of_rechecks_may_name_files(woods):
    answers = {name: name[:3] for name in NAMES} | {"oak/s0.txt": "ash"}
    for checked in (pd.Series(answers), {"s0": "ash"}):
        rows = dubio.audit(woods, checked=checked).rows
        assert rows.filter(status="corrected")["source"].to_list() == ["oak/s0.txt"]


def test_spectra_without_labels_are_told_how_to_get_them(woods):
    with pytest.raises(ValueError, match=r"The spectra in .* have no labels. Put each class in a subfolder"):
        dubio.audit(woods / "oak")


def test_sheet_chooses_among_the_labels_of_a_folder(woods, tmp_path):
    book = openpyxl.Workbook()
    for title in ("first", "second"):
        sheet = book.create_sheet(title)
        for row in [("file", "label"), *((name, title) for name in NAMES)]:
            sheet.append(row)
    book.save(path := tmp_path / "labels.xlsx")
    assert set(dubio.read_table(woods, labels=path, sheet="second")["label"]) == {"second"}


def test_the_corrected_labels_of_a_folder_name_its_files(woods, tmp_path):
    dubio.audit(woods, checked={"s0": "ash"}).save(tmp_path / "out")
    spectra = dubio.read_spectra(woods, labels=tmp_path / "out" / "corrected.csv")
    expected = {name: name[:3] for name in NAMES} | {"oak/s0.txt": "ash"}
    assert dict(zip(spectra.names, spectra.labels, strict=True)) == expected


def test_a_batch_need_cover_only_what_cropping_keeps(woods, tmp_path):
    np.savetxt(path := tmp_path / "part.txt", spectrum(100)[4:33])
    result = dubio.classify(woods, path, crop=(500, 1000))
    assert result.rows["nearest_known"].to_list() == ["oak"]
    assert not any("estimated" in note for note in result.notes)


def test_a_workbook_may_hold_one_spectrum(tmp_path):
    pd.DataFrame(spectrum(0), columns=["Wavelength", "A"]).to_excel(tmp_path / "one.xlsx", index=False)
    np.testing.assert_allclose(dubio.read_spectra(tmp_path / "one.xlsx").values, [spectrum(0)[:, 1]])
