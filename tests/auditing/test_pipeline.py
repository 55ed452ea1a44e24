"""What every audit does, whatever its noise model: duplicates, statuses, and tables in parts."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

from dubio import LabelAuditor
from dubio.auditing import _held_out
from dubio.features import _training
from dubio.features._source import Part, Source


def table(n=150, gap=6.0, p=8):
    """Features, recorded labels and true ones. Every tenth label is wrong."""
    truth = np.arange(n) % 3
    X = gap * np.eye(3, p)[truth] + np.random.default_rng(0).normal(size=(n, p))
    return X, np.where(np.arange(n) % 10 == 0, (truth + 1 + np.arange(n) % 20 // 10) % 3, truth), truth


def audit(X, y, groups=None, **evidence):
    return LabelAuditor(random_state=0, n_jobs=1).fit(X, y, groups, **evidence)


@pytest.mark.parametrize("copied", ["all", "wrong"])
def test_near_copies_do_not_vouch_for_each_other(copied):
    X, y, truth = table()
    original = np.repeat(np.arange(150), 4 if copied == "all" else 1 + 3 * (y != truth))
    X = X[original] + 0.02 * np.random.default_rng(1).normal(size=(len(original), 8))
    found = audit(X, y[original])
    assert found.verdict_ == "errors_found"
    assert_array_equal(found.flagged_, (y != truth)[original])
    assert found.validation_.accuracy == pytest.approx(np.mean((y == truth)[original]), abs=0.01)
    assert_array_equal(found.duplicates_ >= 0, np.bincount(original)[original] > 1)
    assert_array_equal(found.to_frame()["duplicate_set"].fill_null(-1), found.duplicates_)


def test_each_label_of_a_conflicting_set_is_judged_for_itself():
    X, _, truth = table()
    found = audit(np.vstack([X, X[:8]]), np.r_[truth, (truth[:8] + 1) % 3])
    assert_array_equal(found.duplicates_[:8], found.duplicates_[150:])
    assert np.flatnonzero(found.flagged_).tolist() == [*range(150, 158)]


def test_a_row_with_no_measurements_is_neither_flagged_nor_vouched_for():
    X, _, truth = table(300)
    X[:30] = np.nan
    found = audit(X, truth)
    assert (found.disputed_.sum(), found.outliers_[:30].sum(), found.duplicates_.max()) == (0, 0, -1)
    assert_array_equal(found.probable_labels_, truth)
    assert (found.verdict_, found.noise_rate_interval_[1] >= 0.1) == ("cannot_tell", True)
    assert any("30 rows with no measurements" in note for note in found.notes_)


def test_each_status_has_its_own_range_of_probabilities():
    found = audit(*table(400, gap=2.5)[:2])
    status, proba = found.to_frame()["status"].to_numpy(), found.mislabel_proba_
    assert_array_equal(status == "flagged", proba > 0.5)
    assert_array_equal(status == "disputed", found.disputed_ & ~found.flagged_)
    assert proba[status == "disputed"].min() >= 0.1
    assert_array_equal(found.suggested_labels_ != found.to_frame()["label"].to_numpy(), found.disputed_)


def in_parts(frame):
    """Parts of uneven length that are read again on each pass, as files are."""
    cuts = [0, 1, 170, 171, 420, len(frame)]
    parts = [frame[start:stop] for start, stop in pairwise(cuts)]
    return Source(tuple(Part(lambda _, part=part: part, len(part)) for part in parts))


def long_case(kind):
    X, y, truth = table(600)
    rng, groups, evidence = np.random.default_rng(2), None, {}
    if kind == "integers":
        X = np.rint(X[:, :3] / 2).astype(int)
    elif kind == "sorted, with a class of ten":
        X[-10:, 3], y[-10:], truth[-10:] = X[-10:, 3] + 20, 3, 3
        X, y, truth = (part[np.argsort(y, kind="stable")] for part in (X, y, truth))
    elif kind == "copies and groups":
        X[540:], y[540:], truth[540:], groups = X[:60] + 0.001, y[:60], truth[:60], np.arange(600) % 300
    elif kind == "re-checks":
        evidence = {"checked": np.where(np.arange(600) % 23 == 0, truth, None)}
    elif kind == "votes":
        evidence = {
            "votes": np.where(rng.random((600, 3)) < 0.8, truth[:, None], rng.integers(3, size=(600, 3)))
        }
    elif kind == "probabilities":
        evidence = {"pred_probs": 0.6 * np.eye(3)[truth] + 0.4 * rng.dirichlet([1, 1, 1], 600)}
    frame = pl.DataFrame(X, orient="row")
    if kind == "categories":
        frame = frame[:, :3].select(
            pl.format("level {}", (pl.col(name) // 3).cast(int)) for name in frame.columns[:3]
        )
    return frame, y, truth, groups, evidence


@pytest.mark.parametrize(
    "kind",
    [
        "integers",
        "categories",
        "sorted, with a class of ten",
        "copies and groups",
        "re-checks",
        "votes",
        "probabilities",
    ],
)
def test_a_long_table_in_parts_gives_what_its_rows_give_in_memory(monkeypatch, kind):
    monkeypatch.setattr(_held_out, "MAX_FITTED_ROWS", 200)
    monkeypatch.setattr(_held_out, "MAX_HALF_ROWS", 200)
    monkeypatch.setattr(_training, "MOST_STUDIED", 300)
    frame, y, truth, groups, evidence = long_case(kind)
    whole, rows = (
        audit(frame, y, groups, **evidence),
        LabelAuditor()._training(in_parts(frame), y, groups),
    )
    parts = audit(rows, y, **evidence)
    assert_frame_equal(parts.to_frame(), whole.to_frame(), abs_tol=1e-4)
    assert_allclose(parts.noise_rate_interval_, whole.noise_rate_interval_, atol=1e-4)
    assert (parts.verdict_, sorted(parts.notes_)) == ("errors_found", sorted(whole.notes_))
    assert np.sum(parts.flagged_ != (y != truth)) <= 5
    assert not parts.flagged_[y == 3].any()
    assert np.sum(parts.duplicates_ >= 0) == pytest.approx(120 * (kind == "copies and groups"), rel=0.02)
