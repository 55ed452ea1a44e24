from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from dubio.features import _roles as roles
from dubio.features._screening import CONSTANT, WITH_UNITS
from dubio.features._training import encode_training
from dubio.features.blocks._block import Request

N = 90
RNG = np.random.default_rng(0)
CODES = np.repeat([0, 1, 2], N // 3)
Y = np.array(["ash", "elm", "oak"])[CODES]
MEASURED = {"height": RNG.normal(size=N) + CODES, "girth": RNG.normal(size=N)}
DAYS = [date(2024, 1, 1) + timedelta(days=int(i)) for i in RNG.integers(5, size=N)]


def encode(name, values, **options):
    return encode_training(pl.DataFrame({name: values, **MEASURED}), Y, None, Request(**options))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("variety", CODES * 10, roles.LABEL_COPY),
        ("variety", CODES.astype(float), roles.LABEL_COPY),
        (
            "variety",
            np.where(np.arange(N) % 20 == 0, "z", np.array(["x", "y", "z"])[CODES]),
            roles.LABEL_COPY,
        ),
        ("variety", np.array([0.12, 0.77, 0.4])[CODES], roles.LABEL_COPY),
        ("old label", RNG.permutation(Y), roles.VOTES),
        ("Ann", ["unsure", None, "ELM", *Y[3:]], roles.VOTES),
        ("is_oak", Y == "oak", roles.LABEL_COPY),
        ("t", 1_710_000_000 + np.arange(N) * 7919 % 10**5, roles.DATE),
        ("t", 1_710_000_000_000 + np.arange(N) * 7919 % 10**5, roles.DATE),
        ("timestamp", 1.7e9 + np.arange(N) / 7, roles.DATE),
        ("run", 20240301 + np.arange(N) % 28, roles.DATE),
        ("run", 20240301120000 + np.arange(N) % 28, roles.DATE),
        ("date", 45_000.5 + np.arange(N) % 28, roles.DATE),
        ("ratio", ["inf", "-Inf"] * (N // 2), roles.EMPTY),
        ("Patient ID", np.arange(N) // 5, roles.GROUP),
        ("subjectNo", [f"s{i // 5}" for i in range(N)], roles.GROUP),
        ("sample", [f"s{i}" for i in range(N)], roles.ID),
        ("lot", np.arange(N) + 1001, roles.ID),
        ("lot", RNG.permutation(N), roles.ID),
        ("lot", np.arange(N) % 30, roles.ID),
        ("lot", np.cumsum(RNG.integers(1, 9, N)), roles.ID),
        ("lot", [f"{i:03}" for i in RNG.permutation(999)[:N]], roles.ID),
        ("tube_id", RNG.integers(10**6, size=N), roles.ID),
        ("id_client", np.arange(N) ** 3 % 9973, roles.ID),
        ("weight", [f"{60 + i / 10} kg" for i in range(N)], WITH_UNITS),
        ("tube", [f"{i}b" for i in range(N)], roles.ID),
        ("Unnamed: 0", RNG.integers(10**6, size=N), roles.ID),
        ("remark", [f"looked a bit odd, take {i}" for i in range(N)], roles.FREE_TEXT),
        ("taken", DAYS, roles.DATE),
        ("taken", [day.strftime("%d.%m.%Y") for day in DAYS], roles.DATE),
        ("taken", [f"{day}T10:00:00" for day in DAYS], roles.DATE),
        ("spare", [None] * N, roles.EMPTY),
        ("site", ["Kew"] * N, CONSTANT),
    ],
)
def test_a_column_that_is_no_measurement_is_left_out_and_named(name, values, reason):
    training = encode(name, values)
    assert training.encoder.ignored == {name: reason}
    assert training.encoder.names == ("height", "girth")
    assert any(name in note and reason in note for note in training.notes)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient_age", RNG.integers(20, 80, N)),
        ("area", RNG.integers(20_000, 90_000, N) + 50_000 * CODES),
        ("refractive index", 1.5 + RNG.random(N) / 100),
        ("rings", CODES + RNG.integers(2, size=N)),
        ("cell number", RNG.integers(10**5, size=N)),
        ("peak", np.random.default_rng(1).integers(10**9, 2 * 10**9, N)),
        ("retention time", 3 + np.arange(N) / 7),
        ("feathers", (CODES == 0).astype(int)),
        ("acid", RNG.integers(10**5, size=N)),
    ],
)
def test_a_measurement_is_kept_whatever_it_is_called(name, values):
    assert encode(name, values).encoder.names == (name, "height", "girth")


def test_a_rare_class_does_not_make_a_rare_flag_look_like_the_label():
    y, flag = np.arange(1000) < 30, np.arange(1000) >= 980
    frame = pl.DataFrame({"flag": flag.astype(int), "size": RNG.normal(size=1000)})
    assert encode_training(frame, y).encoder.ignored == {}


def test_an_honest_category_that_mostly_agrees_with_the_label_stays_with_a_note():
    training = encode("bark", np.array(["x", "y", "z"])[(CODES + (np.arange(N) % 15 == 0)) % 3])
    assert training.encoder.ignored == {}
    assert any("follows the label closely: 'bark'" in note for note in training.notes)


@pytest.mark.parametrize("marked", [(0, 1, 2), (1, 2)])
def test_a_set_of_indicators_of_the_label_is_left_out(marked):
    flags = {f"k{k}": (k == CODES).astype(int) for k in marked}
    training = encode_training(pl.DataFrame(flags | MEASURED), Y)
    assert training.encoder.ignored == dict.fromkeys(flags, roles.LABEL_COPY)


def test_annotators_of_numbered_classes_are_left_out_and_other_small_numbers_stay():
    slips = np.arange(N) % 6 == 0
    frame = pl.DataFrame({"Bo": (CODES + slips) % 3, "knots": np.arange(N) % 3, **MEASURED})
    training = encode_training(frame, CODES)
    assert training.encoder.ignored == {"Bo": roles.VOTES}
    assert "--votes" in training.notes[0]
    answers = np.array(["no", "yes"])
    frame = pl.DataFrame({"fever": answers[(CODES + slips) % 2], "rater 2": answers[CODES % 2], **MEASURED})
    assert encode_training(frame, answers[CODES % 2]).encoder.ignored == {"rater 2": roles.VOTES}


def test_keep_overrules_a_suspicion_and_a_misspelt_name_is_an_error():
    assert "variety" in encode("variety", CODES, keep=["variety"]).encoder.names
    with pytest.raises(ValueError, match="no feature column 'varity'"):
        encode("variety", CODES, keep=["varity"])


def test_a_group_like_column_suggests_the_group_option():
    assert "--group" in encode("specimen", np.arange(N) // 3).notes[0]


def test_an_array_is_screened_like_a_frame():
    X = np.column_stack([np.arange(N), CODES, *MEASURED.values()])
    assert encode_training(X, Y).encoder.ignored == {"x0": roles.ID, "x1": roles.LABEL_COPY}


def test_a_table_with_nothing_usable_is_refused_with_the_reasons():
    with pytest.raises(ValueError, match="'lot': it looks like an ID"):
        encode_training(pd.DataFrame({"lot": np.arange(N)}), Y)


@pytest.mark.parametrize(
    "form", ["%Y-%m", "%m/%Y", "%YQ1", "Q1 %Y", "%Y-W%W", "%B %d, %Y", "%b %Y", "%a, %d %b %Y", "%d%b%Y"]
)
def test_months_quarters_and_dates_in_words_are_dates(form):
    assert encode("taken", [day.strftime(form) for day in DAYS]).encoder.ignored == {"taken": roles.DATE}


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ([True, False], [1, 0]),
        (["Yes", "No"], [True, False]),
        (["01234", "90210"], [1234, 90210]),
        (["007", "000"], ["7.0", "0"]),
    ],
)
def test_a_batch_may_spell_a_category_as_another_export_does(trained, given):
    encoder = encode("kind", trained * (N // 2)).encoder
    same, other = (
        encoder.transform(pl.DataFrame({"kind": cells, "height": 0.0, "girth": 0.0}))
        for cells in (trained, given)
    )
    np.testing.assert_array_equal(other.X, same.X)
    assert not other.notes
