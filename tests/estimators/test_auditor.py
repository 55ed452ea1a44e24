"""The audit as users meet it, starting with the cases that trouble other tools."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_wine
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from dubio import LabelAuditor
from dubio._errors import InputError


def audit(X, y, groups=None, **settings):
    return LabelAuditor(random_state=0, **settings).fit(X, y, groups=groups)


def blobs(n=300, k=3, p=4, gap=8.0, seed=0):
    truth = np.arange(n) % k
    return gap / np.sqrt(2) * np.eye(k, p)[truth] + np.random.default_rng(seed).normal(size=(n, p)), truth


def flipped(truth, rate, seed=0):
    rng, k = np.random.default_rng([seed, 1]), truth.max() + 1
    return np.where(rng.random(len(truth)) < rate, (truth + rng.integers(1, k, len(truth))) % k, truth)


X, TRUTH = blobs()
Y = flipped(TRUTH, 0.1)
WRONG = Y != TRUTH


def test_wrong_labels_are_flagged_counted_and_put_right():
    found = audit(X, Y)
    assert found.verdict_ == "errors_found"
    assert_array_equal(found.flagged_, WRONG)
    assert_array_equal(found.suggested_labels_, TRUTH)
    low, high = found.noise_rate_interval_
    assert low <= WRONG.mean() <= high < WRONG.mean() + 0.05
    assert_allclose(found.flip_matrix_.sum(axis=1), 1)
    assert np.mean(found.predict(blobs(seed=1)[0]) == TRUTH) > 0.99
    assert found.to_frame()["status"].to_list() == np.where(WRONG, "flagged", "ok").tolist()


def test_clean_labels_get_a_clean_verdict():
    found = audit(X, TRUTH)
    assert (found.verdict_, found.flagged_.sum(), found.notes_) == ("clean", 0, [])


def test_the_flip_matrix_shows_a_one_way_confusion():
    X, truth = blobs(900, gap=5)
    y = np.where((truth == 2) & (np.random.default_rng(0).random(900) < 0.3), 0, truth)
    found = audit(X, y)
    assert_allclose(found.flip_matrix_, [[1, 0, 0], [0, 1, 0], [0.3, 0, 0.7]], atol=0.06)
    assert f1_score(y != truth, found.flagged_) > 0.95


def test_probabilities_are_close_to_those_of_bayes_rule():
    X, truth = blobs(3000, gap=3)
    y = flipped(truth, 0.2)
    density = np.exp(-np.sum((X[:, None] - 3 / np.sqrt(2) * np.eye(3, 4)) ** 2, axis=2) / 2)
    joint = density * np.where(y[:, None] == np.arange(3), 0.8, 0.1)
    exact = 1 - joint[np.arange(3000), y] / joint.sum(axis=1)
    assert np.abs(audit(X, y).mislabel_proba_ - exact).mean() < 0.03


@pytest.mark.parametrize("names", [["oak", "ash", "elm"], [40, -3, 7], [True, False, False]])
def test_the_same_labels_come_back(names):
    names = np.array(names)
    found = audit(X, names[Y])
    assert_array_equal(found.suggested_labels_, names[TRUTH])
    assert found.suggested_labels_.dtype == found.predict(X).dtype == names.dtype


def test_a_blank_label_gets_a_suggestion():
    names = np.array(["oak", "ash", "elm"], dtype=object)
    y = names[TRUTH]
    y[:3] = None, "", np.nan
    rows = audit(X, y).to_frame()[:4]
    assert rows["status"].to_list() == ["unlabelled"] * 3 + ["ok"]
    assert rows["suggested_label"].to_list() == ["oak", "ash", "elm", "oak"]


@pytest.mark.parametrize("size", [1, 2, 4])
def test_a_tiny_class_is_named_with_the_one_it_resembles(size):
    y = np.array(["oak", "ash", "elm", "yew"])[TRUTH]
    y[np.flatnonzero(y == "elm")[:size]] = "yew"
    (note,) = audit(X, y).notes_
    assert note.index("yew") < note.index("resembles") < note.index("elm")


def test_a_hundred_small_classes():
    rng = np.random.default_rng(0)
    truth = np.arange(1200) % 100
    y = flipped(truth, 0.1)
    found = audit(2 * rng.normal(size=(100, 16))[truth] + rng.normal(size=(1200, 16)), y)
    assert f1_score(y != truth, found.flagged_) > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_a_small_class_that_overlaps_a_large_one_is_not_explained_away(seed):
    y = (np.arange(1000) < 50).astype(int)
    X = np.random.default_rng(seed).normal(size=(1000, 4)) + y[:, None] * [1.5, 0, 0, 0]
    found = audit(X, y)
    assert found.verdict_ == "cannot_tell"
    assert found.flagged_.mean() < 0.025
    assert found.flagged_[:50].mean() < 1 / 3


def test_a_tissue_that_the_spectra_hardly_set_apart_is_not_explained_away(data_dir):
    table = pd.read_csv(data_dir / "raman_mouse_colon.csv.gz")
    y, groups = table.pop("label"), table.pop("group")
    found = LabelAuditor(random_state=0).fit(table, y, groups=groups)
    assert found.flagged_.mean() < 0.05
    assert found.flagged_[y == "carcinoma"].mean() < 0.5


@pytest.mark.parametrize(("n", "k", "p"), [(300, 2, 5), (300, 5, 50), (60, 3, 500)])
def test_pure_noise_cannot_tell(n, k, p):
    found = audit(*blobs(n, k, p, gap=0))
    assert (found.verdict_, found.flagged_.sum()) == ("cannot_tell", 0)


def test_the_odd_one_of_twenty_identical_rows_is_flagged():
    found = audit(np.vstack([X, np.tile(X[0], (20, 1))]), np.concatenate([TRUTH, [1], [0] * 19]))
    assert np.flatnonzero(found.flagged_).tolist() == [300]


def test_forty_rows_of_two_thousand_columns():
    rng, truth = np.random.default_rng(0), np.arange(40) % 2
    X = 0.5 * rng.normal(size=(2, 2000))[truth] + rng.normal(size=(40, 2000))
    found = audit(X, np.where(np.arange(40) < 2, 1 - truth, truth))
    assert np.flatnonzero(found.flagged_).tolist() == [0, 1]


@pytest.mark.parametrize(
    "spoilt",
    [
        np.column_stack([X, np.ones(300), X, np.zeros(300)]),
        (X + 1e4).astype(np.float32),
        X * [1e-12, 1e12, 1, -1],
    ],
    ids=["constant and copied columns", "float32 near 1e4", "extreme units"],
)
def test_awkward_columns_change_nothing(spoilt):
    assert_array_equal(audit(spoilt, Y).flagged_, WRONG)


def test_missing_cells_are_counted_and_hide_nothing():
    holed = np.column_stack([X, blobs(seed=1)[0]])
    holed.flat[::23] = np.nan
    found = audit(holed, Y)
    assert any("105" in note and "missing" in note for note in found.notes_)
    assert f1_score(WRONG, found.flagged_) > 0.95


def test_order_units_and_threads_leave_the_flags_of_a_real_table():
    X, truth = load_wine(return_X_y=True)
    y, order = flipped(truth, 0.1), np.random.default_rng(0).permutation(len(X))
    proba = audit(X, y, n_jobs=1).mislabel_proba_
    assert_allclose(audit(X, y, n_jobs=3).mislabel_proba_, proba, atol=1e-6)
    other = audit(X[order] * np.geomspace(0.01, 100, 13) + 5, y[order])
    clear = np.abs(proba[order] - 0.5) > 0.2
    assert_array_equal(other.flagged_[clear], proba[order][clear] > 0.5)


def replicated(n_each=6):
    groups = np.repeat(np.arange(120), n_each)
    X, truth = blobs(120, p=8)
    noise = 0.05 * np.random.default_rng(2).normal(size=(len(groups), 8))
    return X[groups] + noise, flipped(truth, 0.1)[groups], truth[groups], groups


def test_replicates_do_not_vouch_for_each_other_and_share_a_verdict():
    X, y, truth, groups = replicated()
    found = audit(X, y, groups)
    assert_array_equal(found.flagged_, y != truth)
    assert np.ptp(found.mislabel_proba_.reshape(120, 6), axis=1).max() == 0
    assert found.notes_ == []


def test_a_group_may_hold_several_classes():
    assert_array_equal(audit(X, Y, np.arange(300) // 20).flagged_, WRONG)


def test_groups_reach_fit_through_a_grid_search():
    X, y, _, groups = replicated(2)
    pipeline = make_pipeline(StandardScaler(), LabelAuditor(random_state=0))
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, {"standardscaler__with_std": [True, False]}, cv=GroupKFold(2))
        proba = search.fit(X, y, groups=groups).best_estimator_[-1].mislabel_proba_
    assert_array_equal(proba[::2], proba[1::2])


class Parity(ClassifierMixin, BaseEstimator):
    """Knows what no smooth model can learn: the class is the parity of the first column."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.eye(2)[np.round(X[:, 0]).astype(int) % 2]


def test_the_users_own_model_adds_its_evidence():
    rng = np.random.default_rng(0)
    whole = rng.integers(10**6, size=300)
    X, y = np.column_stack([whole + 0.1, rng.normal(size=300)]), flipped(whole % 2, 0.1)
    assert audit(X, y).verdict_ == "cannot_tell"
    found = audit(X, y, estimator=Parity())
    assert_array_equal(found.flagged_, y != whole % 2)
    assert_array_equal(found.predict(X), whole % 2)


def test_the_users_model_may_give_margins_but_must_give_scores():
    assert_array_equal(audit(X, Y, estimator=LinearSVC()).flagged_, WRONG)
    with pytest.raises(InputError, match="predict_proba"):
        audit(X, Y, estimator=StandardScaler())


def test_categories_are_evidence():
    frame = pd.DataFrame({"colour": np.array(["red", "green", "blue"])[TRUTH], "noise": X[:, 3]})
    assert_array_equal(audit(frame, Y, keep=["colour"]).flagged_, WRONG)
