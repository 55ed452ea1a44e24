"""P-values, claims and the verdicts on specimens."""

import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dubio import OpenSetClassifier, load, save
from dubio._errors import InputError

CENTRES = {"ash": [0, 0, 0, 0], "elm": [20, 0, 0, 0], "oak": [0, 20, 0, 0]}


def table(rows):
    return pl.DataFrame(np.array(rows, float), ["height", "girth", "leaf", "bark"], orient="row")


def draw(seed, **sizes):
    y = np.repeat(list(sizes), list(sizes.values()))
    return table(np.random.default_rng(seed).normal([CENTRES[name] for name in y])), y


@pytest.fixture(scope="module")
def model():
    return OpenSetClassifier(random_state=0).fit(*draw(0, ash=80, elm=80, oak=80))


def test_a_row_is_judged_alone_and_alike_after_saving(model, tmp_path):
    batch, _ = draw(1, ash=5, oak=5)
    p = model.p_values(batch)
    assert_allclose(np.vstack([model.p_values(batch[row]) for row in range(10)]), p)
    save(model, tmp_path / "trees.dubio")
    loaded = load(tmp_path / "trees.dubio")
    assert_allclose(loaded.p_values(batch), p, rtol=1e-4)
    assert_array_equal(loaded.validation_.confusion, model.validation_.confusion)


def test_one_class_and_one_row():
    model = OpenSetClassifier(random_state=0).fit(*draw(0, ash=40))
    assert model.discover(table([CENTRES["ash"]])).verdict == "nothing_new"
    assert model.discover(table([CENTRES["elm"]])).verdict == "strays_only"
    assert not any("Too few" in note for note in model.notes_)


@pytest.mark.parametrize(("alpha", "needed"), [(0.05, 19), (0.01, 99)])
def test_a_note_counts_specimens_against_the_level(alpha, needed):
    model = OpenSetClassifier(alpha=alpha, random_state=0).fit(*draw(0, ash=60), np.arange(60) // 5)
    assert f"needs {needed} of a class: 'ash' (12 specimens)" in " ".join(model.notes_)


def test_nothing_new_says_how_far_a_missed_row_could_lie(model):
    found = model.discover(draw(1, ash=20, elm=20)[0])
    assert found.verdict == "nothing_new"
    assert 1.5 < float(re.search(r"could have been missed.* ([\d.]+) times", " ".join(found.notes))[1]) < 4


def test_a_rejected_claim_is_told_why(model):
    batch = table([[0, 0, 0, 0], [0, 0, -9, 0], [20, 0, 0, 0], [6, 0, 0, 0], [np.nan] * 4])
    found = model.discover(batch, claimed="ash")
    rows = found.to_frame()
    assert rows["conforms"].to_list() == [True, False, False, False, False]
    assert rows["status"].to_list() == ["known", "stray", "known", "stray", "stray"]
    assert_allclose(found.p_value, model.p_values(batch)[:, 0])
    genuine, odd, swapped, blend, blank = rows["reason"]
    assert genuine is None
    assert odd == "Unlike ash, most in leaf (low). Fits no known class."
    assert swapped == "Unlike ash, most in height (high). Fits elm."
    assert 27 <= int(re.search(r"Lies (\d+)% of the way towards elm", blend)[1]) <= 33
    assert blank == "Too few measurements to judge."


def test_claims_change_no_label_and_must_match_the_rows(model):
    batch, y = draw(1, ash=10, elm=10)
    assert_array_equal(model.discover(batch, claimed=y[::-1]).labels, model.discover(batch).labels)
    with pytest.raises(InputError, match="20 rows of data but 2 claims"):
        model.discover(batch, claimed=["ash", "elm"])


def test_a_specimen_follows_most_of_its_rows(model):
    ash, elm = CENTRES["ash"], CENTRES["elm"]
    batch = table([ash, ash, elm, ash, elm, elm, elm, elm])
    groups = model.discover(batch, groups=list("zzzaaamm"), claimed=["ash"] * 7 + ["elm"]).groups
    assert groups.select("group", "claimed", "label", "n_rows", "n_agreeing", "conforms").rows() == [
        ("z", "ash", "ash", 3, 2, True),
        ("a", "ash", "elm", 3, 2, False),
        ("m", "ash", "elm", 1, 1, False),
        ("m", "elm", "elm", 1, 1, True),
    ]
    assert (groups["p_value"] > model.alpha).to_list() == groups["conforms"].to_list()
