"""Spectra in different units are converted to one, or refused."""

import numpy as np
import pytest

from dubio import read_spectra
from dubio._errors import InputError
from dubio.features._units import Units, convert_values
from dubio.io._formats import read_source

WAVENUMBERS = np.arange(4000.0, 6000.0, 50.0)
ABSORBANCE = 0.2 + np.sin(WAVENUMBERS / 300) ** 2
FORMS = {
    "Wavenumber (cm-1),Absorbance": (WAVENUMBERS, ABSORBANCE),
    "Wavenumber (cm-1),Transmittance": (WAVENUMBERS, 10**-ABSORBANCE),
    "cm-1,A": (WAVENUMBERS, ABSORBANCE),
    "cm-1,%T": (WAVENUMBERS, 100 * 10**-ABSORBANCE),
    "Wavelength (nm),Abs": (1e7 / WAVENUMBERS, ABSORBANCE),
    "Wavelength (µm),%R": (1e4 / WAVENUMBERS, 100 * 10**-ABSORBANCE),
}
USUAL = next(iter(FORMS))


def write(path, heading, form=None):
    columns = np.transpose(FORMS[form or heading])
    np.savetxt(path, columns, delimiter=",", header=heading, comments="", encoding="utf-8")
    return path


@pytest.mark.parametrize("heading", FORMS)
def test_a_batch_takes_the_units_of_training(tmp_path, heading):
    training = read_source(write(tmp_path / "a.csv", USUAL))
    batch = read_source(write(tmp_path / "b.csv", heading), units=training.units)
    np.testing.assert_allclose(np.array(batch.frame.columns, float), WAVENUMBERS, rtol=1e-6)
    np.testing.assert_allclose(batch.frame, [ABSORBANCE])


@pytest.mark.filterwarnings("ignore:.*interpolated")
def test_a_folder_takes_its_commonest_units(tmp_path):
    for k, heading in enumerate([USUAL, *FORMS]):
        write(tmp_path / f"{k}.csv", heading)
    with pytest.warns(UserWarning, match="Converted from"):
        spectra = read_spectra(tmp_path)
    expected = np.interp(spectra.axis, WAVENUMBERS, ABSORBANCE)
    assert len(spectra.axis) >= len(WAVENUMBERS) - 2
    np.testing.assert_allclose(spectra.values, np.tile(expected, (1 + len(FORMS), 1)))


@pytest.mark.parametrize(("name", "unit"), [("Counts", "absorbance"), ("Reflectance", "transmittance")])
def test_what_cannot_be_converted_is_refused(tmp_path, name, unit):
    with pytest.raises(InputError, match=rf"a\.csv.*cannot be converted to {unit}"):
        read_source(write(tmp_path / "a.csv", f"cm-1,{name}", USUAL), units=Units("1/cm", unit))


def test_kubelka_munk():
    reflectance, expected = np.array([0.5, 0.2]), np.array([0.25, 1.6])  # (1 - R)² / 2R
    np.testing.assert_allclose(convert_values(reflectance, "reflectance", "Kubelka-Munk"), expected)
    np.testing.assert_allclose(convert_values(expected, "Kubelka-Munk", "log(1/R)"), -np.log10(reflectance))
