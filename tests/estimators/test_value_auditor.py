"""ValueAuditor, through its public names."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes
from sklearn.metrics import f1_score
from sklearn.utils.estimator_checks import check_estimator

import dubio
from dubio import ValueAuditor
from dubio._errors import InputError
from dubio.auditing import _held_out


def table(n=200, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n, 4))
    return X, 30 + 5 * X[:, 0] + 2 * X[:, 1] ** 2 + noise * rng.normal(size=n)


def spoilt(truth):
    """Every tenth value is moved by a good part of the range."""
    wrong = np.arange(len(truth)) % 10 == 0
    return truth + wrong * np.where(truth > np.median(truth), -9, 9), wrong


def audit(X, y, groups=None, **evidence):
    return ValueAuditor(random_state=0, n_jobs=1).fit(X, y, groups, **evidence)


X, TRUTH = table()
Y, WRONG = spoilt(TRUTH)


@pytest.fixture(scope="module")
def found():
    return audit(X, Y)


def test_finds_wrong_values_and_suggests_the_right_ones(found):
    assert_array_equal(found.flagged_, WRONG)
    assert_allclose(found.suggested_values_[WRONG], TRUTH[WRONG], atol=1.5)
    assert_array_equal(found.probable_values_[~WRONG], Y[~WRONG])
    assert found.verdict_ == "errors_found"
    assert found.noise_rate_interval_[0] <= 0.1 <= found.noise_rate_interval_[1]
    errors = (found.to_frame()["predicted"].to_numpy() - Y)[~WRONG]
    expected = np.sqrt(np.mean(errors**2)), errors.mean(), 1 - np.mean(errors**2) / Y[~WRONG].var(), 180
    assert_allclose(found.validation_, expected)


def test_right_values_are_clean():
    found = audit(X, TRUTH)
    assert (found.verdict_, found.flagged_.sum()) == ("clean", 0)


def test_intervals_hold_in_quiet_and_in_noisy_rows():
    def skewed(n, seed):
        X, y = table(n, seed, noise=0.8)
        return X, np.exp(y / 6)

    (X, y), (new, truth) = skewed(500, 1), skewed(2000, 2)
    y[::12] = np.random.default_rng(0).choice(y, len(y[::12]))
    low, high = audit(X, y).predict_interval(new, alpha=0.1).T
    covered, is_large = (low <= truth) & (truth <= high), new[:, 0] > 0
    assert 0.85 < covered[is_large].mean() < 0.96 and 0.85 < covered[~is_large].mean() < 0.96
    assert np.median((high - low)[is_large]) > 2 * np.median((high - low)[~is_large])


def test_too_few_rows_promise_no_interval():
    found = audit(X[:6], TRUTH[:6])
    assert np.isinf(found.predict_interval(X[6:9])).all()
    assert found.to_frame()["predicted_low"].is_null().all()
    with pytest.raises(InputError, match="alpha cannot be 90"):
        found.predict_interval(X, alpha=90)


def test_names_slips_and_undoes_them():
    truth = TRUTH.round(2)
    y, low, high = truth.copy(), *truth.argsort()[[20, -20]]
    y[:3], y[[low, high]] = [y[0] * 10, y[1] / 1000, y[2] * 1.8 + 32], y[[high, low]]
    rows = audit(X, y).to_frame()
    assert rows["slip"].count() == 5
    assert rows["slip"].gather([0, 1, 2, low, high]).to_list() == [
        "10 times too large: a moved decimal point",
        "1,000 times too small: a moved decimal point or another unit",
        "another unit, as °F for °C",
        f"swapped with row {high + 1}",
        f"swapped with row {low + 1}",
    ]
    assert_allclose(rows["probable_value"], truth, atol=1e-3)
    assert "10 times too large" in str(dubio.audit(pl.DataFrame(X).with_columns(fat=y), value="fat"))


def test_a_moved_point_is_sure_where_the_features_say_little():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    y[3] *= 10
    found = audit(X, y)
    assert found.mislabel_proba_[3] > 0.99 and found.flagged_.mean() < 0.01
    assert (found.verdict_, found.suggested_values_[3]) == ("errors_found", pytest.approx(y[3] / 10))


def test_a_second_measurement_confirms_within_the_noise():
    checked = np.where(np.arange(200) < 30, TRUTH + np.random.default_rng(1).normal(0, 0.2, 200), np.nan)
    found = audit(X, Y, checked=checked)
    assert (
        found.to_frame()["status"][:30].to_list() == np.where(WRONG, "corrected", "confirmed")[:30].tolist()
    )
    assert_array_equal(found.suggested_values_[:30], np.where(WRONG, checked, Y)[:30])
    with pytest.raises(InputError, match="'about 3' in place of a number"):
        audit(X, Y, checked=["about 3", *[None] * 199])


@pytest.mark.parametrize("named", [True, False])
def test_replicates_do_not_vouch_for_a_value(named):
    groups = np.repeat(np.arange(100), 3)
    replicates = X[groups] + np.random.default_rng(0).normal(0, 0.003, (300, 4))
    assert_array_equal(audit(replicates, Y[groups], groups if named else None).flagged_, WRONG[groups])


def test_more_columns_than_rows_do_not_leak_a_value():
    rng = np.random.default_rng(0)
    found = audit(rng.normal(size=(40, 300)), rng.normal(size=40))
    assert found.validation_.r2 < 0.1 and not found.flagged_.any()
    assert found.verdict_ == "cannot_tell"
    assert any("do not predict" in note for note in found.notes_)


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_the_unit_does_not_matter(found, unit):
    assert_allclose(audit(X, Y * unit).mislabel_proba_, found.mislabel_proba_, atol=0.02)


def test_a_long_table_is_judged_in_halves(monkeypatch):
    monkeypatch.setattr(_held_out, "MAX_FITTED_ROWS", 300)
    X, truth = table(800)
    y, wrong = spoilt(truth)
    assert f1_score(wrong, audit(X, y).flagged_) > 0.98


def test_blanks_words_and_codes_are_predicted_and_not_audited():
    cells = [f"{value:.2f}".replace(".", ",") for value in TRUTH]
    cells[:5] = [None, "", "n.d.", "-999", f"<{cells[4]}"]
    found = audit(X, pd.Series(cells, name="fat"))
    assert found.to_frame()["status"][:5].to_list() == [*["unlabelled"] * 4, "ok"]
    assert_allclose(found.suggested_values_, TRUTH, atol=1.5)
    assert all(any(cell in note for note in found.notes_) for cell in cells[2:5])
    assert found.score(X, cells) > 0.99


@pytest.mark.parametrize("value", [0.0, 3e-9])
def test_a_constant_has_nothing_wrong(value):
    found = audit(X, np.full(200, value))
    assert not found.flagged_.any() and found.validation_.r2 is None and found.verdict_ == "cannot_tell"
    assert_allclose(found.predict(X[:3]), value, atol=1e-15)


def test_values_that_are_mostly_zero_keep_the_others():
    found = audit(X, np.maximum(TRUTH - 38, 0))
    assert found.flagged_.mean() < 0.01


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([np.inf, *Y[1:]], "row 1 is inf"),
        (np.full(200, np.nan), "Every value is blank"),
        (["oak", "ash"] * 100, "use --label"),
        (Y[:50], "200 rows of data but 50 values"),
    ],
)
def test_says_what_is_wrong_with_the_values(y, message):
    with pytest.raises(InputError, match=message):
        audit(X, y)


def test_a_class_audit_points_here():
    with pytest.raises(InputError, match="--value"):
        dubio.LabelAuditor().fit(X, Y.round(1))


def test_a_model_file_gives_the_same(found, tmp_path):
    dubio.save(found, tmp_path / "fat.dubio")
    loaded = dubio.load(tmp_path / "fat.dubio")
    assert loaded.to_frame().equals(found.to_frame()) and loaded.validation_ == found.validation_
    assert_array_equal(loaded.predict_interval(X), found.predict_interval(X))


def test_a_file_and_a_folder_give_the_same_with_small_values_intact(tmp_path):
    frame = pl.DataFrame(X).with_columns(lead=pl.Series([float(f"{value:.1f}e-9") for value in Y]))
    frame.write_csv(tmp_path / "soil.csv")
    (tmp_path / "parts").mkdir()
    for number, part in enumerate(frame.iter_slices(70)):
        part.write_parquet(tmp_path / "parts" / f"{number}.parquet")
    checked = pl.DataFrame({"row": [1, 2], "checked_value": [TRUTH[0] * 1e-9, (TRUTH[1] + 0.1) * 1e-9]})
    results = [dubio.audit(tmp_path / one, value="lead", checked=checked) for one in ("soil.csv", "parts")]
    one, other = (result.rows.lazy().drop("source", strict=False).collect() for result in results)
    assert one.equals(other) and one["status"][:2].to_list() == ["corrected", "confirmed"]
    results[0].save(tmp_path / "out")
    assert_array_equal(pl.read_csv(tmp_path / "out" / "rows.csv")["value"], frame["lead"])
    corrected = pl.read_csv(tmp_path / "out" / "corrected.csv")["lead"]
    assert_allclose(corrected, [TRUTH[0] * 1e-9, *frame["lead"][1:]])


def test_passes_scikit_learn_checks():
    check_estimator(ValueAuditor(random_state=0, n_jobs=1), on_skip=None)


@pytest.mark.parametrize("kind", ["counts", "amounts"])
def test_a_common_zero_is_no_error(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    amounts = (rng.random(300) < 0.6) * np.exp(3 + X[:, 0] + rng.normal(0, 0.3, 300))
    y = amounts if kind == "amounts" else rng.poisson(np.exp(X[:, 0] - 1))
    auditor = ValueAuditor(random_state=0).fit(X, y)
    assert auditor.noise_rate_interval_[0] == 0
    assert auditor.flagged_.sum() <= 1
    assert any("0 is the commonest value" in note for note in auditor.notes_)


def test_wrong_amounts_are_found_among_many_zeros():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    y = (rng.random(300) < 0.6) * np.exp(3 + X[:, 0] + rng.normal(0, 0.3, 300))
    wrong = np.flatnonzero(y)[:6]
    y[wrong] *= 100
    assert np.flatnonzero(ValueAuditor(random_state=0).fit(X, y).flagged_).tolist() == wrong.tolist()


def test_zeros_far_below_the_measurements_are_flagged_however_common():
    rng = np.random.default_rng(0)
    X, gaps = rng.normal(size=(300, 4)), np.arange(300) % 6 == 0
    y = np.where(gaps, 0, 12 + 1.3 * X[:, 0] + rng.normal(0, 0.3, 300))
    flagged = ValueAuditor(random_state=0).fit(X, y).flagged_
    assert flagged[gaps].all() and flagged[~gaps].mean() < 0.02
