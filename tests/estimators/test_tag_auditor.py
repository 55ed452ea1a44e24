"""TagAuditor, through its public names."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import f1_score
from sklearn.utils.estimator_checks import check_estimator

import dubio
from dubio import TagAuditor
from dubio._errors import InputError
from dubio.auditing import _held_out

NAMES = np.array(["art", "law", "music", "sport"])


def table(n=300, seed=0):
    """Each tag shows in a column of its own. A tenth of the rows have one tag the wrong way."""
    rng = np.random.default_rng(seed)
    truth = (rng.random((n, 4)) < 0.4).astype(int)
    y, wrong = truth.copy(), np.arange(n) % 10 == 0
    y[wrong, rng.integers(4, size=wrong.sum())] ^= 1
    return 7 * truth + rng.normal(size=(n, 4)), y, truth, wrong


def audit(X, y, groups=None, **evidence):
    return TagAuditor(random_state=0, n_jobs=1).fit(X, y, groups, **evidence)


def lists(y):
    return [NAMES[row > 0].tolist() for row in y]


def joined(y, mark=";"):
    return [mark.join(tags) for tags in lists(y)]


X, Y, TRUTH, WRONG = table()


@pytest.fixture(scope="module")
def found():
    return audit(X, lists(Y))


def test_finds_wrong_and_missing_tags(found):
    assert_array_equal(found.flagged_, WRONG)
    assert_array_equal(found.probable_tags_, TRUTH)
    assert_array_equal(found.tag_proba_ > 0.5, TRUTH)
    rows = found.to_frame().filter(WRONG)
    assert rows["wrong_tags"].to_list() == joined((Y > TRUTH)[WRONG])
    assert rows["missing_tags"].to_list() == joined((Y < TRUTH)[WRONG])
    assert [tag["n_missing"] for tag in found.validation_.per_tag] == (Y < TRUTH).sum(axis=0).tolist()
    assert found.verdict_ == "errors_found"
    assert found.noise_rate_interval_[0] <= 0.1 <= found.noise_rate_interval_[1]


def test_right_tags_are_clean():
    found = audit(X, TRUTH)
    assert (found.verdict_, found.flagged_.sum()) == ("clean", 0)


def test_tags_new_rows(found):
    new, _, truth, _ = table(seed=1)
    expected = f1_score(truth, found.predict(new), average="micro")
    assert found.score(new, lists(truth)) == pytest.approx(expected) and expected > 0.99


def test_the_other_tags_are_evidence():
    rng = np.random.default_rng(0)
    y = np.repeat(rng.random((400, 2)) < 0.5, 2, axis=1)  # in pairs, of which the features say nothing
    wrong = np.arange(400) % 20 == 0
    y[wrong, rng.integers(4, size=20)] ^= True
    score = audit(rng.normal(size=(400, 3)), y).mislabel_proba_
    assert score[wrong].min() > score[~wrong].max()


def test_tags_that_nothing_predicts_cannot_be_judged():
    found = audit(np.random.default_rng(1).normal(size=X.shape), Y)
    assert (found.verdict_, found.flagged_.sum()) == ("cannot_tell", 0)


def test_errors_on_hard_rows_lie_in_the_interval_and_rechecks_show_their_rate():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    seen = X + 0.5 * rng.normal(size=X.shape) > 0  # as someone judged the features
    rate, found = (seen != (X > 0)).any(axis=1).mean(), audit(X, seen)
    assert found.noise_rate_interval_[1] >= rate > 0.4
    assert any("count only slips" in note for note in found.notes_)
    checked, sheet = np.full(X.shape, np.nan), found.check_next(60)
    checked[sheet] = X[sheet] > 0
    assert audit(X, seen, checked=checked).noise_rate_ == pytest.approx(rate, abs=0.12)


@pytest.mark.parametrize(
    "y",
    [
        Y.tolist(),
        sparse.csr_array(Y),
        pd.DataFrame(Y > 0, columns=NAMES),
        pl.Series(lists(Y)),
        [{*tags} for tags in lists(Y)],
        [np.flatnonzero(row) * 5 for row in Y],  # 5 sorts before 10
        pd.Series([" , ".join(tags[::-1]) or np.nan for tags in lists(Y)]),
        [cell.replace("|", ";,"[row % 2], 1) for row, cell in enumerate(joined(Y, "|"))],
        [str(tags) for tags in lists(Y)],
    ],
)
def test_every_way_to_give_tags_is_the_same(found, y):
    assert_allclose(audit(X, y).tag_proba_, found.tag_proba_, atol=1e-6)


def test_a_tag_may_hold_a_comma_and_be_spelt_two_ways():
    cells = [cell.replace("law", "law, civil") for cell in joined(Y)]
    found = audit(X, ["Art", *cells[1:]], checked=["law, civil", *[None] * 299])
    assert found.classes_.tolist() == ["art", "law, civil", "music", "sport"]
    assert found.to_frame()[0, "suggested_tags"] == "law, civil"


def test_rechecks_settle_rows_and_may_bring_a_tag():
    y = ["art", "art;law", "art", "art", *joined(Y)[4:]]
    found = audit(X, y, checked=["law|art", "law, Art", "(none)", "poetry", "?", *[None] * 295])
    rows = found.to_frame()
    assert rows["status"][:5].to_list() == ["corrected", "confirmed", "corrected", "corrected", "ok"]
    assert rows["suggested_tags"][:4].to_list() == ["art;law", "art;law", "", "poetry"]
    assert_array_equal(found.tag_proba_[3], [0, 0, 0, 0, 1])
    with pytest.raises(InputError, match="like 'sport'"):
        audit(X, lists(Y), checked=[["sprot"], *[None] * 299])


def test_a_row_of_nan_is_unlabelled_and_gets_tags():
    y = np.where(np.arange(300)[:, None] < 5, np.nan, Y)
    found = audit(X, y)
    assert found.to_frame()["status"][:5].to_list() == ["unlabelled"] * 5
    assert_array_equal(found.suggested_tags_[:5], TRUTH[:5])


@pytest.mark.parametrize("each", [2, 3, 5])
def test_replicates_do_not_vouch_for_a_tag(each):
    groups = np.repeat(np.arange(200), each)
    replicates = X[groups] + np.random.default_rng(0).normal(0, 0.2, (len(groups), 4))
    assert f1_score(WRONG[groups], audit(replicates, Y[groups], groups).flagged_) > 0.95


def test_a_long_table_is_judged_in_halves(monkeypatch):
    monkeypatch.setattr(_held_out, "MAX_FITTED_ROWS", 300)
    X, y, _, wrong = table(800)
    assert f1_score(wrong, audit(X, y).flagged_) > 0.97


@pytest.mark.parametrize("y", [np.ones((300, 1)), np.ones((300, 2)), np.eye(300, 3), TRUTH[:, :1]])
def test_tags_that_never_vary_or_are_rare_give_probabilities(y):
    found = audit(X, y)
    assert found.flagged_.sum() <= 3 and ((found.tag_proba_ >= 0) & (found.tag_proba_ <= 1)).all()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([[]] * 300, "No row has a tag"),
        ([None] * 300, "No row has a tag"),
        ([f"S{row}" for row in range(300)], "300 different tags"),
        (2 * Y, "only 0 and 1"),
        (Y[:5], "300 rows of data but 5"),
    ],
)
def test_says_what_is_wrong_with_the_tags(y, message):
    with pytest.raises(InputError, match=message):
        audit(X, y)


def test_a_class_audit_points_here():
    with pytest.raises(InputError, match=r"--tags .*--exact-labels"):
        dubio.LabelAuditor().fit(X, joined(Y))


def test_a_model_file_gives_the_same(found, tmp_path):
    dubio.save(found, tmp_path / "topics.dubio")
    loaded = dubio.load(tmp_path / "topics.dubio")
    assert loaded.to_frame().equals(found.to_frame()) and loaded.validation_ == found.validation_
    assert_array_equal(loaded.predict_proba(X), found.predict_proba(X))


def test_a_file_and_a_folder_of_lists_give_the_same(tmp_path):
    frame = pl.DataFrame(X).with_columns(topics=pl.Series(lists(Y)))
    frame.with_columns(pl.col("topics").list.join("|")).write_csv(tmp_path / "news.csv")
    (tmp_path / "parts").mkdir()
    for number, part in enumerate(frame.iter_slices(110)):
        part.write_parquet(tmp_path / "parts" / f"{number}.parquet")
    checked = pl.DataFrame({"row": [1], "checked_tags": [";".join(NAMES)]})
    results = [dubio.audit(tmp_path / one, tags="topics", checked=checked) for one in ("news.csv", "parts")]
    one, other = (result.rows.lazy().drop("source", strict=False).collect() for result in results)
    assert one.equals(other) and one[0, "status"] == "corrected"
    results[0].save(tmp_path / "out")
    assert pl.read_csv(tmp_path / "out" / "corrected.csv")[0, "topics"] == "|".join(NAMES)


def test_passes_scikit_learn_checks():
    check_estimator(TagAuditor(random_state=0, n_jobs=1), on_skip=None)
