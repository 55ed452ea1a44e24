"""A lab's daily work: lots of one product, controls, false claims, and rows that come twice."""

from copy import copy

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dubio
from dubio import OpenSetClassifier
from dubio._errors import InputError

CENTRES = {"a": [0, 0, 0, 0], "b": [10, 0, 0, 0], "c": [20, 0, 0, 0], "x": [10, 0, 25, 0]}
COLUMNS = ["length", "width", "depth", "mass"]


def draw(seed, **sizes):
    y = np.repeat(list(sizes), list(sizes.values()))
    return np.random.default_rng(seed).normal([CENTRES[name] for name in y]), y


def frame(X, y):
    return pl.DataFrame(X, COLUMNS, orient="row").with_columns(label=y)


def fitted(X, y):
    return OpenSetClassifier(audit=False, random_state=0).fit(X, y)


TRAIN = draw(0, a=60, b=60, c=60)
DRIFTS = {
    "offset": lambda X: X + np.array([10, 3, 0, -8]),  # which lays each class on the next
    "gain": lambda X: X * [2, 1.2, 1, 0.8],
    "one class moves": lambda X: X + np.outer(X[:, 0] > 15, [-10, 8, 0, 0]),
}


@pytest.fixture(scope="module")
def model():
    return fitted(*TRAIN)


def test_lots_of_one_product_raise_no_alarm(model):
    lots = [(name, model.discover(draw(seed, **{name: 20})[0])) for seed, name in enumerate("abc" * 8, 1)]
    assert sum(found.verdict in ("new_classes", "shifted") for _, found in lots) <= 1
    assert all(set(found.nearest_known) == {name} for name, found in lots)


def test_one_land_type_of_landsat_is_that_type(data_dir):
    train, test = (pl.read_csv(next(data_dir.glob(f"landsat_{part}.csv*"))) for part in ("train", "test"))
    model = fitted(train[::3].drop("label"), train[::3]["label"])
    for (name,), lot in test.group_by("label"):
        found, predicted = model.discover(lot.drop("label")), model.predict(lot.drop("label"))
        assert found.verdict in ("nothing_new", "strays_only")
        assert np.mean(found.labels == name) >= np.mean(predicted == name) - 0.01


def test_a_class_of_ten_rows_is_found(model):
    found = []
    for seed in range(1, 9):
        X = draw(seed, a=70, b=60, c=60)[0]
        X[:10, 3] += 6
        found.append(np.sum(model.discover(X).labels[:10] == "new-1") >= 8)
    assert sum(found) >= 7


def test_a_new_operator_is_no_new_class():
    X, y = draw(1, a=20, b=20, c=20)
    train = frame(*TRAIN).with_columns(operator=np.resize(["ann", "bo"], 180))
    found = fitted(train.drop("label"), train["label"]).discover(
        frame(X, y).drop("label").with_columns(operator=np.resize(["ann", "cy"], 60))
    )
    assert found.labels.tolist() == y.tolist()


@pytest.mark.parametrize("drift", DRIFTS.values(), ids=DRIFTS)
def test_controls_undo_drift_and_leave_foreign_rows(model, drift):
    (X, y), (controls, known) = draw(1, a=10, b=10, c=10, x=8), draw(2, a=7, b=7, c=7)
    found = model.discover(drift(X), controls=(drift(controls), known), claimed=np.where(y == "x", "b", y))
    assert found.labels.tolist() == [*y[:30], *["new-1"] * 8]
    assert found.conforms[:30].mean() >= 0.9
    assert not found.conforms[30:].any()
    wrong = model.discover(drift(X[:30]), controls=(drift(controls), known), claimed=np.roll(y[:30], 10))
    assert (wrong.verdict, wrong.conforms.sum()) == ("false_claims", 0)


def test_controls_of_some_classes_serve_for_all(model):
    (X, y), (controls, known), drift = draw(1, b=10, c=10), draw(2, a=10, b=10), DRIFTS["offset"]
    assert model.discover(drift(X), controls=(drift(controls), known)).labels.tolist() == y.tolist()


def test_an_unfamiliar_lot_asks_for_controls(model):
    lot = draw(1, a=20)[0] + [0, 12, 0, 0]
    assert "drift and novelty cannot be told apart" in " ".join(model.discover(lot).notes)
    assert "--controls" in str(dubio.classify(model, pl.DataFrame(lot, orient="row")))
    assert "controls" not in " ".join(model.discover(draw(1, a=20, x=8)[0]).notes)


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        (draw(2, a=5, x=5), "training has no 'x'"),
        (draw(2, a=2), "at least 3 controls"),
        (draw(2, a=9)[0], "must be a pair"),
    ],
)
def test_controls_that_cannot_serve_are_refused(model, controls, message):
    with pytest.raises(InputError, match=message):
        model.discover(draw(1, a=5)[0], controls=controls)


@pytest.mark.parametrize(
    ("claims", "verdict"),
    [
        (["a"] * 20, "nothing_new"),
        (["a"] * 19 + ["c"], "false_claims"),
        (["b"] * 20, "false_claims"),
        (["a"] * 19 + ["larch"], "cannot_tell"),
    ],
)
def test_the_verdict_follows_the_claims(model, claims, verdict):
    assert model.discover(draw(1, a=20)[0], claimed=claims).verdict == verdict


def test_a_level_that_the_specimens_cannot_support_clears_no_far_claim(model):
    strict = copy(model).set_params(alpha=1e-5)
    found = strict.discover(np.array([CENTRES["a"], [0, 7, 0, 0]]), claimed="a")
    assert (found.verdict, found.conforms.tolist()) == ("cannot_tell", [True, None])
    assert "supports a level of 0.016" in " ".join(found.notes)


@settings(max_examples=12)
@given(seed=st.integers(0, 999), n_new=st.sampled_from([0, 3, 30]), distance=st.floats(2, 8))
def test_status_claim_and_reason_tell_one_story(model, seed, n_new, distance):
    X, y = draw(seed + 1, a=40, b=20)
    X[:n_new, 1] += distance
    rows = model.discover(X, claimed=np.roll(y, 5)).to_frame()
    is_known, reason = rows["status"] == "known", rows["reason"].fill_null("")
    assert (is_known == (rows["novelty_proba"] <= 0.5)).all()
    assert (rows["conforms"] == (is_known & (rows["p_value"] > 0.05))).all()
    assert (rows["conforms"] == (reason == "")).all()
    assert (reason.str.contains("no known class|no one new") == (rows["status"] == "stray")).all()
    assert (reason.str.contains("One of the new class") == (rows["status"] == "new")).all()


def test_unnamed_copies_are_held_out_together():
    def with_copies(X, y, n):
        return X.repeat(n, axis=0) + 0.01 * rng.normal(size=(n * len(X), 4)), y.repeat(n)

    rng = np.random.default_rng(0)
    model = fitted(*with_copies(*TRAIN, 4))
    assert np.mean(model.p_values(draw(1, a=1000)[0])[:, 0] <= 0.05) < 0.1
    found = model.discover(with_copies(*draw(1, a=20, b=20, x=2), 4)[0])
    assert found.labels[-8:].tolist() == ["stray"] * 8  # two specimens are too few for a class


def test_rows_that_repeat_training_are_named(model):
    X = np.vstack([draw(1, a=30, b=30)[0], TRAIN[0][::18]])
    result = dubio.classify(model, pl.DataFrame(X, orient="row"))
    assert result.rows["repeats_training"].to_list() == [False] * 60 + [True] * 10
    assert result.summary["n_repeats"] == 10
    assert "10 rows repeat a training row" in str(result)
