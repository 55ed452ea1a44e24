"""Columns that give the target away."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from dubio.features._columns import as_columns
from dubio.features._labels import encode_labels
from dubio.features._roles import learn_encoder
from dubio.features._tags import read_tags
from dubio.features._training import encode_training
from dubio.features._values import read_values
from dubio.features.blocks._block import Request

N = 240
RNG = np.random.default_rng(0)
CODES = RNG.permutation(N) % 3
LABELS = encode_labels(np.array(["kept", "lost", "refunded"])[CODES], N)
MEASURED = {"age": RNG.normal(size=N) + CODES, "size": RNG.normal(size=N), "mass": RNG.normal(size=N)}
AMOUNT = RNG.random(N) * 90 + 1


def learn(target, keep=None, **columns):
    frame = pl.DataFrame(columns | MEASURED, nan_to_null=True)
    encoder, encoded = learn_encoder(as_columns(frame), target, None, Request(keep=keep), None)
    return encoder, " ".join(encoded.notes)


@pytest.mark.parametrize(
    ("values", "evidence", "used"),
    [
        (CODES * 7, "tells the label in 100% of the rows", False),
        (np.where(CODES == 2, AMOUNT, np.nan), "filled in for 100% of the rows labelled 'refunded'", False),
        (
            np.where(CODES == 2, AMOUNT, 0),
            "other than 0 for 100% of the rows labelled 'refunded', and for 0%",
            True,
        ),
        (np.where(CODES == 2, np.nan, AMOUNT), "filled in for 0% of the rows labelled 'refunded'", True),
        (
            np.where((CODES == 2) & (AMOUNT > 45), AMOUNT, np.nan),
            "'refunded', and for 0% of the others",
            True,
        ),
        (np.where((CODES == 2) != (np.arange(N) < 20), AMOUNT, np.nan), "the rows labelled 'refunded'", True),
        (np.where((CODES == 2) & (AMOUNT > 15), ["cash", "card"] * (N // 2), "none"), "'none'", True),
        (CODES + AMOUNT / 100, "By itself it predicts the label of >99%", True),
        ([f"{k}{'abcde'[i % 5]}" for i, k in enumerate(CODES)], "By itself it predicts the label", True),
    ],
)
def test_a_column_that_tells_the_label_is_named_with_its_evidence(values, evidence, used):
    encoder, notes = learn(LABELS, extra=values)
    (found,) = encoder.giveaways
    assert (found.column, found.used, "extra" in encoder.features) == ("extra", used, used)
    assert evidence in found.evidence
    assert found.evidence in notes
    assert learn(LABELS, "extra", extra=values)[0].giveaways == (found._replace(used=True),)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_honest_measurements_are_not_named(load):
    X, y = load(return_X_y=True)
    assert learn_encoder(as_columns(X), encode_labels(y, len(y)), None, Request(), None)[0].giveaways == ()


@pytest.mark.parametrize("seed", range(5))
def test_gaps_and_zeros_at_random_are_not_named(seed):
    rng = np.random.default_rng(seed)
    shares, labels = rng.random(40), encode_labels(rng.random(N) < rng.uniform(0.5, 0.95), N)
    columns = {f"c{j}": np.where(rng.random(N) < shares[j], [0, np.nan][j % 2], AMOUNT) for j in range(40)}
    assert learn(labels, **columns)[0].giveaways == ()


def test_a_value_in_another_unit_is_left_out_and_a_close_one_is_named():
    close, loose = AMOUNT + RNG.normal(size=N), AMOUNT + 9 * RNG.normal(size=N)
    encoder, _ = learn(
        read_values(np.r_[np.nan, AMOUNT[1:]], N), unit=-np.log(AMOUNT), close=close, loose=loose
    )
    assert [(one.column, one.used) for one in encoder.giveaways] == [("unit", False), ("close", True)]
    assert f"{spearmanr(close[1:], AMOUNT[1:])[0]:.4f}" in encoder.giveaways[1].evidence


def test_a_column_that_marks_a_tag_is_left_out_only_if_it_is_named_for_it():
    tags = read_tags(pl.DataFrame({"urgent": AMOUNT > 60, "lost": CODES == 1}), N)
    encoder, _ = learn(tags, is_urgent=np.where(AMOUNT > 60, "yes", "no"), gone=(CODES == 1).astype(int))
    assert [(one.column, one.used) for one in encoder.giveaways] == [("is_urgent", False), ("gone", True)]
    assert "tagged 'lost'" in encoder.giveaways[1].evidence


def test_the_only_feature_is_never_left_out():
    encoder = encode_training(pl.DataFrame({"a": 2 * AMOUNT}), AMOUNT, read_labels=read_values).encoder
    assert (encoder.features, encoder.giveaways[0].used) == (("a",), True)
