"""Spectral axes and preprocessing, against closed forms and SciPy."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter
from sklearn.utils.estimator_checks import parametrize_with_checks

from dubio import SpectraPreprocessor
from dubio._errors import InputError
from dubio.estimators._preprocessor import steps_for
from dubio.features._spectra import Steps, preprocess, resample, spectral_axis

AXIS = np.arange(400.0, 1800.0, 2.0)


def band(centre, width):
    """A Gaussian of height 1 and that full width at half height."""
    return 0.5 ** ((2 * (AXIS - centre) / width) ** 2)


def noisy_spectra(n=3, seed=0):
    clean = 100 * band(1003, 8) + 60 * band(1450, 30)
    return clean + np.random.default_rng(seed).normal(size=(n, len(AXIS)))


@parametrize_with_checks([SpectraPreprocessor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", ["{}", "X{}", "{} nm", "{}cm-1", "{} (1/cm)", "wl_{}", "X{}.nm"])
@pytest.mark.parametrize("mark", [".", ","])
def test_axis_names(form, mark):
    axis = AXIS[20:0:-1] + 0.5
    names = [form.format(str(x).replace(".", mark)) for x in axis]
    np.testing.assert_array_equal(spectral_axis(names), axis)


@pytest.mark.parametrize(("thousands", "mark"), [(",", "."), (".", ","), ("\xa0", ",")])
def test_an_axis_with_thousands_separators(thousands, mark):
    names = [f"{x:_}".replace(".", mark).replace("_", thousands) for x in AXIS]
    np.testing.assert_array_equal(spectral_axis(names), AXIS)


@pytest.mark.parametrize("other", [AXIS + 300, AXIS[::-1]])
def test_the_preprocessor_refuses_another_axis(other):
    X = noisy_spectra()
    for fitted in (
        SpectraPreprocessor(baseline=None).fit(pd.DataFrame(X, columns=AXIS)),
        SpectraPreprocessor(baseline=None, axis=AXIS).fit(X),
    ):
        with pytest.raises(InputError, match=f"Column 1 of these spectra is at {other[0]:g}"):
            fitted.transform(pd.DataFrame(X, columns=other))
        for same in (pd.DataFrame(X, columns=AXIS), pd.DataFrame(X)):
            np.testing.assert_allclose(fitted.transform(same), fitted.transform(X))


def test_r_writes_a_minus_as_a_point():
    assert spectral_axis(["X.4.5", "X.2", *(f"X{x}.5" for x in range(10))])[:3].tolist() == [-4.5, -2, 0.5]


@pytest.mark.parametrize(
    "names",
    [
        range(384),
        [f"X{j}" for j in range(1, 50) if j != 7],
        [f"gene{j}" for j in range(400, 450)],
        [400, 500, 600],
        [*range(400, 420), "age"],
        [7157, 672, 1956, 675, 2064, 5290, 4609, 3845, 5728, 1029],
    ],
)
def test_other_names_are_no_axis(names):
    assert spectral_axis(names) is None


@given(seed=st.integers(0, 1000))
def test_resample_is_linear_interpolation_in_any_order(seed):
    rng = np.random.default_rng(seed)
    axis, onto, values = rng.uniform(0, 9, 15), rng.uniform(-1, 10, 20), rng.normal(size=(2, 15))
    order = np.argsort(axis)
    expected = [np.interp(onto, axis[order], row[order]) for row in values]
    np.testing.assert_allclose(resample(values, axis, onto), expected, atol=1e-9)


def test_resample_keeps_a_gap_to_itself():
    values = np.array([[1.0, np.nan, 3.0]])
    np.testing.assert_array_equal(resample(values, AXIS[:3], AXIS[:3]), values)


@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_the_filter_is_savitzky_golay_on_an_even_axis(derivative):
    values = noisy_spectra()
    result = preprocess(values, AXIS, Steps(smooth=9, derivative=derivative))
    np.testing.assert_allclose(result, savgol_filter(values, 9, 2, deriv=derivative, delta=2.0), atol=1e-9)


def test_derivatives_are_exact_for_a_parabola_on_an_uneven_descending_axis():
    axis = np.cumsum(np.random.default_rng(0).uniform(0.5, 3, 40))[::-1]
    for derivative, expected in enumerate([3 * axis**2 + axis, 6 * axis + 1, np.full(40, 6.0)]):
        result = preprocess((3 * axis**2 + axis)[None], axis, Steps(smooth=7, derivative=derivative))
        np.testing.assert_allclose(result[0], expected, rtol=1e-8)


def test_spikes_go_and_narrow_bands_stay():
    clean = noisy_spectra() + 5000 * band(700, 5) + 5000 * band(801, 5)
    spiked, where = clean.copy(), ([0, 1, 1, 2, 2], [0, 100, 101, 525, 699])
    spiked[where] += 400
    result = preprocess(spiked, AXIS, Steps(despike=True))
    assert np.abs(result - clean).max() < 5
    np.testing.assert_array_equal(np.nonzero(result != spiked), where)


@pytest.mark.parametrize("every", [1, 2])
def test_fluorescence_goes_and_bands_stay_at_any_sampling(every):
    bands = 100 * band(1004, 8) + 60 * band(1450, 30)
    glow = 1000 * np.exp(-AXIS / 1500) + 40 * band(900, 900)
    result = preprocess((bands + glow)[None, ::every], AXIS[::every], Steps(baseline=300.0))
    assert np.abs(result[0] - bands[::every]).max() < 0.01 * glow.max()


@pytest.mark.parametrize("preset", ["raman", "nir"])
def test_presets_ignore_gain_offset_direction_and_other_rows(preset):
    values, steps = noisy_spectra(), steps_for(preset)
    expected = preprocess(values, AXIS, steps)
    result = preprocess(1e-4 * values[:1, ::-1] + 7, AXIS[::-1], steps)
    np.testing.assert_allclose(result[:, ::-1], expected[:1], atol=1e-6)
    np.testing.assert_array_equal(SpectraPreprocessor(axis=AXIS[::-1]).fit(values).axis_, AXIS[::-1])
    assert not preprocess(np.full((1, len(AXIS)), 0.1), AXIS, steps).any()


def test_normalising():
    assert preprocess(np.array([[3.0, 0, 4]]), AXIS[:3], Steps(normalize="vector")).tolist() == [
        [0.6, 0, 0.8]
    ]
    snv = preprocess(np.array([[1.0, 5, 1, 5]]), AXIS[:4], Steps(normalize="snv"))
    assert snv.tolist() == [[-1, 1, -1, 1]]


@pytest.mark.parametrize("library", [pl, pd])
def test_a_frame_gives_the_axis(library):
    values = noisy_spectra()
    frame = library.DataFrame({f"{x:g}": column for x, column in zip(AXIS, values.T, strict=True)})
    preprocessor = SpectraPreprocessor(crop=(1000, 900))
    expected = SpectraPreprocessor(crop=[900, 1000], axis=AXIS).fit_transform(values)
    np.testing.assert_array_equal(preprocessor.fit_transform(frame), expected)
    assert preprocessor.axis_.tolist() == list(range(900, 1001, 2))
    assert preprocessor.get_feature_names_out().tolist() == list(map(str, range(900, 1001, 2)))


def test_steps_are_plain_values_and_the_defaults_are_the_raman_preset():
    assert steps_for(SpectraPreprocessor()) == steps_for("raman")
    steps = steps_for(SpectraPreprocessor(crop=np.array([5, 9]), smooth=np.int64(5), baseline=False))
    assert json.loads(json.dumps(steps)) == [[5, 9], True, None, 5, 0, "vector"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crop": 400}, "crop cannot be 400. Give a pair"),
        ({"crop": (1, 2), "axis": AXIS}, "leaves nothing of spectra that run from 400 to 1798"),
        ({"baseline": True}, "baseline cannot be True. Give a width"),
        ({"smooth": 4}, "smooth cannot be 4. Give an odd number"),
        ({"derivative": 3}, "derivative cannot be 3. Give 0, 1 or 2"),
        ({"normalize": "max"}, "normalize cannot be 'max'"),
        ({"axis": AXIS[1:]}, "axis must hold 700 different"),
        ({"axis": np.ones(700)}, "axis must hold 700 different"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        SpectraPreprocessor(**options).fit(noisy_spectra())


def test_an_unknown_preset():
    with pytest.raises(InputError, match="Use 'raman', 'nir'"):
        steps_for("ftir")
