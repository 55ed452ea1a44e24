"""What a user of scikit-learn expects of the default estimators."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.utils.estimator_checks import check_estimator

from dubio import LabelAuditor, OpenSetClassifier

Y = np.arange(60) % 3
FRAME = pd.DataFrame(6 * np.eye(3)[Y] + np.random.default_rng(0).normal(size=(60, 3)), columns=[*"abc"])


@pytest.fixture(scope="module", params=[LabelAuditor, OpenSetClassifier])
def model(request):
    return request.param(random_state=0).fit(FRAME, Y)


def test_passes_scikit_learn_checks():
    check_estimator(LabelAuditor(random_state=0, n_jobs=1), on_skip=None)


def test_columns_are_matched_by_name_and_an_array_is_warned_of(model):
    assert_array_equal(model.predict(FRAME[[*"cba"]]), Y)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(FRAME.to_numpy()[:, ::-1])


@pytest.mark.parametrize("cell", ["n.d.", np.nan])
def test_a_column_that_is_wholly_filled_in_is_warned_of(model, cell):
    with pytest.warns(UserWarning) as caught:
        model.predict(FRAME.assign(b=cell))
    assert any("No row has a value for 'b'" in str(one.message) for one in caught)


def test_a_row_with_no_measurements_is_warned_of_and_one_gap_is_not(model):
    holed = FRAME.copy()
    holed.iloc[0, 1] = np.nan
    assert model.predict(holed)[0] == Y[0]
    holed.iloc[0] = np.nan
    with pytest.warns(UserWarning, match="1 row with no measurements"):
        model.predict(holed)


def test_score_leaves_out_blank_labels(model):
    assert model.score(FRAME, [None] * 10 + [*(Y[10:20] + 1) % 3, *Y[20:]]) == 0.8


def test_set_params_changes_nothing_until_the_next_fit():
    for before, after in [(None, LogisticRegression()), (LogisticRegression(), None)]:
        model = LabelAuditor(estimator=before, random_state=0).fit(FRAME, Y)
        proba = model.predict_proba(FRAME)
        assert_array_equal(model.set_params(estimator=after).predict_proba(FRAME), proba)


def test_the_users_estimator_gets_the_groups():
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=GroupKFold(2))
    model = LabelAuditor(estimator=search, random_state=0).fit(FRAME, Y, groups=np.arange(60) // 2)
    assert_array_equal(model.predict(FRAME), Y)


def test_a_sparse_matrix_is_the_same_as_a_dense_one():
    X = FRAME.to_numpy().clip(0)
    dense, packed = (LabelAuditor(random_state=0).fit(one, Y) for one in (X, sparse.csr_array(X)))
    assert_allclose(packed.predict_proba(sparse.csr_matrix(X)), dense.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("X", [np.ones((36, 3)), FRAME[:36]], ids=["constant", "varied"])
def test_one_class_gets_an_answer(X):
    model = LabelAuditor(random_state=0).fit(X, ["a"] * 36)
    assert (model.verdict_, model.flagged_.sum(), set(model.predict(X))) == ("cannot_tell", 0, {"a"})
