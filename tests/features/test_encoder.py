import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from dubio import SpectraPreprocessor
from dubio.estimators._preprocessor import steps_for
from dubio.features._missing import Imputer, fill_gaps, fit_imputer
from dubio.features._training import encode_training
from dubio.features.blocks._block import Request, merge_notes

RNG = np.random.default_rng(0)
Y = np.arange(60) % 3
TABLE = {
    "mass": RNG.normal(size=60).tolist(),
    "soil": RNG.choice(["clay", "Sand ", "sand"], 60).tolist(),
    "count": RNG.integers(9, size=60).tolist(),
    "wet": (RNG.random(60) < 0.5).tolist(),
}
AXIS = np.linspace(400, 1800, 141)


def spectra(axis, n=60):
    heights = np.random.default_rng(1).random((n, 3))
    bands = np.exp(-(((axis - np.array([[500], [1000], [1500]])) / 150) ** 2))
    return pl.DataFrame(heights @ bands, schema=[f"{x:g}" for x in axis], orient="row")


def test_pandas_and_polars_give_the_same_matrix():
    ours, theirs = (encode_training(frame(TABLE), Y) for frame in (pl.DataFrame, pd.DataFrame))
    names = ("mass", "count", "soil = clay", "soil = sand", "wet = false", "wet = true")
    assert ours.encoder.names == theirs.encoder.names == names
    assert ours.encoder.n_numeric == 2
    assert_array_equal(ours.X, theirs.X)
    assert_array_equal(ours.X[:, 2], np.array(TABLE["soil"]) == "clay")


def test_a_clean_array_is_not_copied():
    X = RNG.normal(size=(60, 4)).astype(np.float32)
    assert encode_training(X, Y).X is X


@given(st.permutations(list(TABLE)))
def test_a_batch_is_matched_by_name_in_any_order(order):
    training = encode_training(pl.DataFrame(TABLE), Y)
    batch = training.encoder.transform(pl.DataFrame(TABLE).select(*order, operator=1))
    assert_array_equal(batch.X, training.X)
    assert "'operator'" in batch.notes[0]


def test_a_missing_or_doubled_column_is_named():
    encoder = encode_training(pl.DataFrame(TABLE), Y).encoder
    with pytest.raises(ValueError, match="lacks 1 column that training used: 'count'"):
        encoder.transform(pl.DataFrame(TABLE).drop("count"))
    with pytest.raises(ValueError, match="More than one column is named 'mass'"):
        encoder.transform(pd.DataFrame(TABLE)[[*TABLE, "mass"]])


def test_a_batchs_names_may_differ_in_case_where_that_is_unambiguous():
    table = pl.DataFrame(TABLE)
    encoder = encode_training(table, Y).encoder
    assert_array_equal(encoder.transform(table.rename(str.upper)).X, encoder.transform(table).X)
    with pytest.raises(ValueError, match="lacks 1 column that training used: 'mass'"):
        encoder.transform(table.rename({"mass": "Mass"}).with_columns(MASS=1.0))


@pytest.mark.parametrize(("y", "expected"), [(Y, [0, 1]), (np.array(TABLE["soil"]) == "clay", [0, 0])])
def test_an_unseen_category_looks_ordinary_unless_its_column_tells_the_classes_apart(y, expected):
    encoder = encode_training(pl.DataFrame(TABLE), y, None, Request(keep="soil")).encoder
    batch = encoder.transform(pl.DataFrame(TABLE).head(1).with_columns(soil=pl.lit("peat")))
    assert batch.X[0, 2:4].tolist() == expected
    assert "'peat'" in batch.notes[0]


def test_a_slight_association_in_a_long_table_makes_no_column_informative():
    rng, y = np.random.default_rng(0), np.arange(5000) % 2
    table = pl.DataFrame({"operator": np.where(rng.random(5000) < 0.45 + 0.1 * y, "Ann", "Bo")})
    assert not encode_training(table, y).encoder.categories[0].informative


def test_a_stray_word_leaves_a_column_numeric_and_its_cell_is_named():
    frame = pd.DataFrame(TABLE).astype({"mass": object})
    frame.loc[6, "mass"] = "<0.01"
    training = encode_training(frame, Y)
    assert_allclose(np.delete(training.X[:, 0], 6), np.delete(TABLE["mass"], 6))
    assert any("'mass'" in note and "'<0.01'" in note for note in training.notes)
    assert any("1 missing cell in 1 row" in note for note in training.notes)


@given(st.integers(0, 1000))
def test_a_gap_gets_the_conditional_mean_of_the_dense_gaussian(seed):
    rng = np.random.default_rng(seed)
    imputer = Imputer(rng.normal(size=6), rng.random(6) + 0.5, rng.normal(size=(6, 2)), 0.3)
    row, gap = rng.normal(size=6), rng.random(6) < 0.4
    cov = (imputer.loadings @ imputer.loadings.T + 0.3 * np.eye(6)) * np.outer(imputer.scale, imputer.scale)
    expected = row.copy()
    shift = np.linalg.solve(cov[~gap][:, ~gap], (row - imputer.mean)[~gap])
    expected[gap] = imputer.mean[gap] + cov[gap][:, ~gap] @ shift
    assert_allclose(fill_gaps(imputer, np.where(gap, np.nan, row)[None])[0], expected, atol=1e-9)


def test_gaps_are_filled_along_the_correlations_in_any_units():
    X = RNG.normal(size=(300, 2)) @ RNG.normal(size=(2, 8)) + 0.05 * RNG.normal(size=(300, 8))
    gappy = np.where(RNG.random(X.shape) < 0.1, np.nan, X)
    filled, units = fill_gaps(fit_imputer(gappy), gappy), 10.0 ** np.arange(-4, 4)
    gaps = np.isnan(gappy)
    assert np.std((filled - X)[gaps]) < 0.2 * np.std(X[gaps])
    assert_allclose(fill_gaps(fit_imputer(gappy * units), gappy * units) / units, filled, atol=1e-8)


@pytest.mark.parametrize("axis", [np.linspace(1830, 390, 400), np.linspace(603, 1800, 400)])
def test_a_batch_on_another_axis_is_interpolated(axis):
    training = encode_training(spectra(AXIS), Y)
    batch = training.encoder.transform(spectra(axis))
    assert_allclose(batch.X, training.X, atol=0.01)
    assert len(batch.notes) == 1
    assert "interpolated" in batch.notes[0]


def test_too_little_overlap_is_an_error():
    with pytest.raises(ValueError, match="overlap only 22%"):
        encode_training(spectra(AXIS), Y).encoder.transform(spectra(np.linspace(1500, 3000, 151)))


def test_preprocessing_touches_the_spectrum_and_no_other_column():
    steps = SpectraPreprocessor(crop=(600, 1200))
    frame = spectra(AXIS).select(pl.Series("age", TABLE["mass"]), pl.all())
    training = encode_training(frame, Y, None, Request(steps_for(steps), keep="age"))
    assert_allclose(training.X[:, :-1], steps.fit_transform(spectra(AXIS)))
    assert_array_equal(training.X[:, -1], TABLE["mass"])
    assert training.encoder.names == (*steps.get_feature_names_out(), "age")


def test_preprocessing_a_narrow_table_is_refused():
    with pytest.raises(ValueError, match="Preprocessing is for spectra"):
        encode_training(pl.DataFrame(TABLE), Y, None, Request(steps_for("raman")))


def test_a_table_of_categories_alone_is_encoded():
    training = encode_training(pl.DataFrame(TABLE).select("soil", "wet"), Y)
    assert training.X.shape == (60, 4)
    assert training.encoder.n_numeric == 0


def test_the_cells_that_were_not_measured_are_marked():
    """An unseen value is a finding only in a column that tells the classes apart."""
    columns = {"a": np.arange(60) / 7, "site": np.where(Y == 0, "x", "y"), "operator": list("pq") * 30}
    encoder = encode_training(pl.DataFrame(columns), Y).encoder
    assert encoder.transform(pl.DataFrame(columns)).missing is None
    batch = pl.DataFrame({"a": [None, 0.5, 0.5], "site": ["x", None, "new"], "operator": ["p", "q", "new"]})
    assert encoder.transform(batch).missing.tolist() == [[1, 0, 0, 0, 0], [0, 1, 1, 0, 0], [0, 0, 0, 1, 1]]


@given(st.lists(st.integers(1, 59), min_size=1, max_size=3, unique=True))
def test_rows_and_notes_are_the_same_wherever_a_table_is_cut(cuts):
    rng, table = np.random.default_rng(cuts), pl.DataFrame(TABLE)
    encoder = encode_training(table, Y).encoder
    batch = table.with_columns(
        table["mass"].clone().scatter(rng.permutation(60)[:9], None),
        table["soil"].clone().scatter(rng.permutation(60)[:3], ["peat", "loam", "peat"]),
    )
    whole, ends = encoder.transform(batch), [0, *sorted(cuts), 60]
    parts = [pickle.loads(pickle.dumps(encoder.transform(batch[a:b]))) for a, b in pairwise(ends)]
    assert_allclose(np.vstack([part.X for part in parts]), whole.X, atol=1e-12)
    assert sorted(merge_notes(note for part in parts for note in part.notes)) == sorted(whole.notes)
    assert whole.notes[0].startswith("Filled in 9 missing cells in 9 rows")


def test_beside_spectra_other_columns_are_used_only_when_kept():
    frame = spectra(AXIS).with_columns(fat=pl.Series(TABLE["mass"]), soil=pl.Series(TABLE["soil"]))
    training = encode_training(frame, Y)
    assert list(training.encoder.ignored) == ["fat", "soil"]
    assert any("beside spectra" in note and "--keep" in note for note in training.notes)
    assert_array_equal(training.encoder.transform(spectra(AXIS)).X, spectra(AXIS).to_numpy())
    kept = encode_training(frame, Y, None, Request(keep=["soil"])).encoder
    assert kept.names[len(AXIS) :] == ("soil = clay", "soil = sand")
