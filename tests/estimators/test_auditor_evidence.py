"""The audit's statements: its interval, its outliers, and what re-checks, votes and probabilities add."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.svm import SVC

import dubio
from dubio._errors import InputError


def audit(X, y, groups=None, **evidence):
    return dubio.LabelAuditor(random_state=0).fit(X, y, groups, **evidence)


def blobs(n=300, k=3, gap=8.0, seed=0):
    truth = np.arange(n) % k
    return gap / np.sqrt(2) * np.eye(k, 5)[truth] + np.random.default_rng(seed).normal(size=(n, 5)), truth


def hard_errors(seed, n=400):
    """People who err only near the boundary."""
    X, truth = blobs(n, 2, 2.5, seed)
    near = np.abs(X[:, 0] - X[:, 1]) < 1.5
    return X, np.where(near & (np.random.default_rng([seed, 1]).random(n) < 0.4), 1 - truth, truth), truth


X, TRUTH = blobs()
WRONG = np.arange(300) % 14 == 0
Y = (TRUTH + WRONG) % 3


def test_the_interval_covers_errors_that_pass_for_overlap():
    for seed in range(6):
        X, y, truth = hard_errors(seed)
        found = audit(X, y)
        assert found.noise_rate_interval_[0] <= np.mean(y != truth) <= found.noise_rate_interval_[1]
        assert found.verdict_ != "clean"


def test_overlap_among_few_specimens_with_many_replicates_accuses_no_one():
    for seed in range(6):
        X, y = blobs(40, 2, 1.5, seed)
        noise = 0.1 * np.random.default_rng(seed).normal(size=(400, 5))
        found = audit(np.repeat(X, 10, axis=0) + noise, np.repeat(y, 10), np.arange(400) // 10)
        assert (found.verdict_, found.noise_rate_interval_[0]) == ("cannot_tell", 0)


def test_order_changes_nothing_and_repeats_add_no_evidence():
    X, truth = load_wine(return_X_y=True)
    y, rng = (truth + (np.arange(178) % 12 == 0)) % 3, np.random.default_rng(0)
    once, order = audit(X, y), rng.permutation(178)
    shuffled = audit(X[order][:, rng.permutation(13)], y[order])
    assert_allclose(shuffled.mislabel_proba_, once.mislabel_proba_[order], atol=1e-3)
    assert_array_equal(order[shuffled.check_next(10)], once.check_next(10))
    twice = audit(X[np.tile(order, 2)], y[np.tile(order, 2)])
    assert_array_equal(twice.flagged_[178:], once.flagged_[order])
    assert_allclose(twice.mislabel_proba_[178:], once.mislabel_proba_[order], atol=0.1)  # as another seed
    assert twice.noise_rate_interval_ == pytest.approx(once.noise_rate_interval_, abs=0.02)


def test_a_mistyped_label_does_not_silence_the_audit():
    y = np.array(["oak", "ash", "elm"], object)[Y]
    y[1] = "ash."
    found, plain = audit(X, y), audit(X, Y)
    assert found.verdict_ == "errors_found"
    assert_array_equal(np.delete(found.flagged_, 1), np.delete(WRONG, 1))
    assert found.noise_rate_interval_ == pytest.approx(plain.noise_rate_interval_, abs=0.01)
    assert (found.disputed_[1], found.suggested_labels_[1]) == (True, "ash")


def test_one_plain_error_is_proved():
    y = np.where(np.arange(300) == 7, 0, TRUTH)
    found = audit(X, y)
    assert (found.verdict_, np.flatnonzero(found.flagged_).tolist()) == ("errors_found", [7])


def test_each_status_means_one_thing():
    X, y, _ = hard_errors(0)
    found = audit(X, np.where(np.arange(400) % 9 == 0, 1 - y, y))
    status, proba = found.to_frame()["status"].to_numpy(), found.mislabel_proba_
    assert set(status) == {"ok", "disputed", "flagged"}
    assert_array_equal(status == "flagged", found.flagged_)
    assert_array_equal(status == "flagged", proba > 0.5)
    assert_array_equal(status != "ok", found.disputed_)
    assert_array_equal(status != "ok", found.suggested_labels_ != found.to_frame()["label"].to_numpy())
    assert proba[found.disputed_].min() >= 0.1


def test_the_accuracy_against_true_labels_shows_what_the_recorded_ones_hide():
    X, truth = blobs(600, gap=4)
    y = np.where((truth == 0) & (np.arange(600) % 5 < 2), 1, truth)
    found, (new, new_truth) = audit(X, y), blobs(3000, gap=4, seed=1)
    scores, actual = found.validation_, found.score(new, new_truth)
    assert scores.interval[1] < scores.true_interval[0] <= actual <= scores.true_interval[1]
    assert scores.true_accuracy == pytest.approx(actual, abs=0.03)
    right = found.probable_labels_ == truth
    assert found.training_weights_.mean() == pytest.approx(right.mean(), abs=0.03)
    own = LogisticRegression().fit(X, found.probable_labels_, sample_weight=found.training_weights_)
    assert own.score(new, new_truth) > LogisticRegression().fit(X, y).score(new, new_truth) + 0.03


def test_an_unnamed_kind_is_a_cluster_of_outliers_and_a_failed_measurement_is_alone():
    rng = np.random.default_rng(1)
    strangers = np.vstack([rng.normal(size=(10, 5)) + 8 * np.eye(5)[3], [0, 0, 0, 0, -60]])
    rows = audit(np.vstack([X, strangers]), np.append(TRUTH, np.arange(11) % 3)).to_frame()
    assert rows["outlier"].arg_true().to_list() == list(range(300, 311))
    assert rows["outlier_cluster"][300:].to_list() == [1] * 10 + [None]


@pytest.mark.parametrize("value", [80, 1e12])
@pytest.mark.parametrize("seed", range(3))
def test_one_wild_cell_of_a_short_table_does_not_mask_itself(seed, value):
    X, truth = blobs(60, 3, seed=seed)
    X[7, 1] = value
    assert np.flatnonzero(audit(X, truth).outliers_).tolist() == [7]


@pytest.mark.parametrize("n_levels", [20, 70])
def test_the_rare_levels_of_a_category_are_no_outliers(n_levels):
    indicators = np.eye(n_levels)[np.random.default_rng(0).integers(n_levels, size=len(X))]
    assert audit(np.hstack([X, indicators]), Y).outliers_.sum() <= 3


def test_chance_makes_no_cluster_of_outliers_in_a_long_table():
    X, truth = blobs(60_000, 4)
    y = (truth + (np.random.default_rng(1).random(60_000) < 0.1)) % 4
    X[:600] = np.random.default_rng(2).normal(size=(600, 5)) + 8 * np.eye(5)[4]
    rows = audit(X, y).to_frame()
    assert (rows["outlier_cluster"][:600] == 1).sum() > 550
    assert rows["outlier"][600:].mean() < 0.001
    assert rows["outlier_cluster"].max() == 1


def test_classes_too_small_to_be_measured_against_are_no_outliers():
    rng, truth = np.random.default_rng(0), np.arange(600) % 150
    X = 6 * rng.normal(size=(150, 5))[truth] + rng.normal(size=(600, 5))
    assert audit(X, truth).outliers_.mean() < 0.02


def test_one_class_has_outliers_and_no_verdict():
    found = audit(np.vstack([X[::3], np.full(5, 15)]), ["oak"] * 101)
    assert (found.verdict_, found.noise_rate_interval_) == ("cannot_tell", (0, 1))
    assert np.flatnonzero(found.outliers_).tolist() == [100]


def test_each_specimen_gets_a_line_and_an_index_becomes_the_id():
    frame = pd.DataFrame(
        np.repeat(X, 2, axis=0) + 0.01 * blobs(600, seed=3)[0], index=[f"s{i}" for i in range(600)]
    )
    found = audit(frame, np.repeat(Y, 2), np.arange(600) // 2 + 1000)
    assert found.groups_.row(0)[:4] == (1000, 2, 1, 0)
    assert (found.groups_["status"] != "ok").to_list() == WRONG.tolist()
    assert found.to_frame()["id"].to_list() == frame.index.tolist()
    assert found.validation_.accuracy == pytest.approx(1 - WRONG.mean())


def test_a_model_that_scores_pairs_of_classes_can_join():
    X, truth = blobs(200, 4)
    y = (truth + WRONG[:200]) % 4
    found = dubio.LabelAuditor(estimator=SVC(decision_function_shape="ovo"), random_state=0).fit(X, y)
    assert_array_equal(found.flagged_, y != truth)


def rechecked(X, y, truth, rounds=2):
    found, done = audit(X, y), np.zeros(len(y), bool)
    for _ in range(rounds):
        rows = found.check_next(30)
        assert not done[rows].any()
        done[rows] = True
        found = audit(X, y, checked=np.where(done, truth, np.nan))
    return found, done


def test_rechecks_tell_overlap_from_errors():
    X, y, truth = hard_errors(0)
    assert audit(X, truth).verdict_ == "cannot_tell"
    assert rechecked(X, truth, truth)[0].verdict_ == "clean"
    found, done = rechecked(X, y, truth)
    assert found.verdict_ == "errors_found"
    assert found.noise_rate_ == pytest.approx(np.mean(y != truth), abs=0.05)
    assert_array_equal(found.mislabel_proba_[done], (y != truth)[done])
    assert_array_equal(found.probable_labels_[done], truth[done])


@pytest.mark.parametrize("n_checks", [10, 30])
@pytest.mark.parametrize("seed", range(3))
def test_rechecks_show_a_kind_that_is_always_misnamed_and_carry_to_its_other_rows(seed, n_checks):
    X, truth = blobs(400, 5, seed=seed)
    y = np.where(truth == 4, 0, truth)
    asked = np.isin(np.arange(400), audit(X, y).check_next(n_checks))
    found = audit(X, y, checked=np.where(asked, truth, None))
    assert found.verdict_ == "errors_found"
    assert found.noise_rate_interval_[0] <= 0.2 <= found.noise_rate_interval_[1]
    if n_checks == 30:
        assert np.mean(found.probable_labels_ == truth) > 0.98


def test_one_correction_does_not_flag_the_cluster_that_it_lies_in():
    X, kind = blobs(300, 4)
    y, checked = kind % 3, np.full(300, None)
    checked[1], checked[3] = 1, 7
    assert np.flatnonzero(audit(X, y, checked=checked).flagged_).tolist() == [3]


def test_checking_only_the_top_suspects_does_not_distort_the_rate():
    X, y, truth = hard_errors(1)
    top = np.argsort(np.argsort(-audit(X, y).mislabel_proba_)) < 30
    for chosen in (top, y != truth):
        low, high = audit(X, y, checked=np.where(chosen, truth, None)).noise_rate_interval_
        assert low <= np.mean(y != truth) <= high < 0.45


def test_a_few_checks_that_find_nothing_accuse_no_one():
    X, truth = blobs(1500, 2, 2.0)
    found = audit(X, truth, checked=np.where(np.arange(1500) < 2, truth, None))
    assert (found.verdict_, found.noise_rate_interval_[0]) == ("cannot_tell", 0)
    assert found.flagged_.sum() <= audit(X, truth).flagged_.sum() < 0.03 * 1500


def test_checking_every_row_leaves_no_doubt():
    found = audit(X, Y, checked=TRUTH)
    assert found.noise_rate_interval_ == pytest.approx((WRONG.mean(), WRONG.mean()))
    assert len(found.check_next(5)) == 0


@pytest.mark.parametrize(
    ("classes", "name", "is_typo"),
    [
        (["Kama", "Rosa", "Canadian"], "Canadain", True),
        (["cat", "dog", "fox"], "cta", True),
        (["cultivar A", "cultivar B", "cultivar C"], "cultivar D", False),
        (["type 1", "normal", "other"], "type 2", False),
    ],
)
def test_a_typo_is_told_from_a_new_class(classes, name, is_typo):
    y, checked = np.array(classes)[TRUTH], [name] + [None] * 299
    if is_typo:
        with pytest.raises(InputError, match="spelling"):
            audit(X, y, checked=checked)
        checked = pl.Series(checked, dtype=pl.Enum([name]))
    assert audit(X, y, checked=checked).suggested_labels_[0] == name


def crowd(truth, skills=(0.9, 0.8, 0.7, 0.6, 0.4), seed=0):
    rng, n = np.random.default_rng(seed), len(truth)
    said = [np.where(rng.random(n) < skill, truth, (truth + rng.integers(1, 3, n)) % 3) for skill in skills]
    return pd.DataFrame(np.where(rng.random((n, len(skills))) < 0.3, np.nan, np.transpose(said)))


def test_votes_beat_their_majority_and_features_and_checks_add_to_them():
    X, truth = blobs(600, gap=2.5)
    votes = crowd(truth)
    alone, both = audit(None, None, votes=votes), audit(X, None, votes=votes)
    counts = np.sum(votes.to_numpy()[:, :, None] == np.arange(3), axis=1)
    right = [
        np.mean(labels == truth)
        for labels in (counts.argmax(axis=1), alone.probable_labels_, both.probable_labels_)
    ]
    assert right[0] < right[1] < right[2] - 0.03
    stated = both.annotators_
    actual = (votes.eq(truth, axis=0).sum() / votes.count()).to_numpy()
    assert stated["annotator"].to_list() == [0, 1, 2, 3, 4]
    assert np.all(
        (stated["accuracy_low"].to_numpy() <= actual) & (actual <= stated["accuracy_high"].to_numpy())
    )
    checked = audit(X, None, votes=votes, checked=np.where(np.arange(600) < 60, truth, None))
    assert_array_equal(checked.probable_labels_[:60], truth[:60])
    with pytest.raises(InputError, match="no features"):
        alone.predict(X)


def test_one_annotator_alone_proves_nothing():
    assert audit(None, None, votes=pd.DataFrame({"only": Y})).noise_rate_interval_ == (0, 1)
    assert audit(None, None, votes=pd.DataFrame({"one": Y, "other": Y})).verdict_ == "clean"


@pytest.mark.parametrize("names", [["only"], ["source", "other"]])
def test_an_annotator_who_equals_the_label_does_not_silence_the_features(names):
    other = np.where(np.arange(300) % 3 == 0, crowd(TRUTH, [0.8])[0], np.nan)
    found = audit(X, Y, votes=pd.DataFrame(dict(zip(names, [Y, other], strict=False))))
    assert found.verdict_ == "errors_found"
    assert f1_score(WRONG, found.flagged_) > 0.9


def test_useless_features_take_nothing_from_the_votes():
    votes, noise = crowd(TRUTH), blobs(gap=0)[0]
    alone, both = (np.mean(audit(one, None, votes=votes).probable_labels_ == TRUTH) for one in (None, noise))
    assert both >= alone - 0.01


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["votes", "pred_probs"])
@pytest.mark.filterwarnings("ignore:pred_probs predicts")
def test_evidence_at_chance_proves_and_disputes_nothing(kind, seed):
    rng = np.random.default_rng(seed)
    given = {
        "votes": pd.DataFrame(rng.integers(3, size=(300, 3))),
        "pred_probs": rng.dirichlet([0.2] * 3, 300),
    }
    found = audit(None, TRUTH, **{kind: given[kind]})
    assert (found.verdict_, found.noise_rate_interval_, found.disputed_.sum()) == ("cannot_tell", (0, 1), 0)


def test_long_votes_equal_wide_ones():
    votes = crowd(TRUTH)
    long = (
        votes.rename_axis("row").reset_index().melt("row", var_name="annotator", value_name="label").dropna()
    )
    assert_allclose(
        audit(None, Y, votes=long).mislabel_proba_, audit(None, Y, votes=votes).mislabel_proba_, atol=1e-5
    )


def test_probabilities_stand_in_for_features():
    proba = np.exp(5 * np.eye(3)[TRUTH] + np.random.default_rng(0).normal(size=(300, 3)))
    proba /= proba.sum(axis=1, keepdims=True)
    assert f1_score(WRONG, audit(None, Y, pred_probs=proba).flagged_) > 0.95
    for spoilt, cause in [
        (proba * 2, "sum to 1"),
        (proba[1:], "shape"),
        (proba[:, [1, 2, 0]], "another order"),
    ]:
        with pytest.raises(InputError, match=cause):
            audit(None, Y, pred_probs=spoilt)


@pytest.mark.parametrize("features", [X, None])
def test_probabilities_that_saw_the_labels_earn_a_warning(features):
    proba = RandomForestClassifier(30, random_state=0).fit(X, Y).predict_proba(X)
    with pytest.warns(UserWarning, match="in-sample"):
        audit(features, Y, pred_probs=proba)


def test_a_model_file_keeps_all_that_the_audit_found(tmp_path):
    found = audit(
        X,
        Y,
        pd.date_range("2020", periods=300),
        votes=crowd(TRUTH),
        checked=np.where(np.arange(300) < 20, TRUTH, None),
    )
    dubio.save(found, tmp_path / "m.dubio")
    again = dubio.load(tmp_path / "m.dubio")
    for table in (lambda one: one.to_frame(), lambda one: one.groups_, lambda one: one.annotators_):
        assert table(again).equals(table(found))
    assert_array_equal(again.check_next(40), found.check_next(40))
    assert_array_equal(again.probable_labels_, found.probable_labels_)
    assert again.validation_.accuracy == found.validation_.accuracy
