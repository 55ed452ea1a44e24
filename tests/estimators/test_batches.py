"""Discovery on batches as they come: overlapping classes, gaps, categories and another instrument."""

import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score, f1_score

from dubio import OpenSetClassifier


def fitted(X, y):
    return OpenSetClassifier(audit=False, random_state=0).fit(X, y)


def crescents(rng, *sizes):
    """Bent, skewed and heavy-tailed classes, each of which runs into the next."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    along, X = rng.normal(size=len(y)), rng.standard_t(4, (len(y), 5)) * 0.5
    X[:, 0] += along
    X[:, 1] += 0.4 * along**2
    X[:, 2] += rng.exponential(0.5, len(y))
    return X + 2 * np.eye(5)[y], y


@pytest.fixture(scope="module")
def model():
    return fitted(*crescents(np.random.default_rng(0), 120, 120, 120))


def alarms(model, batches):
    return sum(model.discover(batch).verdict in ("new_classes", "shifted") for batch in batches)


def test_overlapping_classes_in_any_shares_raise_no_alarm(model):
    rng = np.random.default_rng(1)
    shares = rng.dirichlet(np.full(3, 0.5), 20)
    assert alarms(model, (crescents(rng, *rng.multinomial(300, share))[0] for share in shares)) <= 1


def test_a_column_that_is_often_blank_raises_no_alarm(model):
    rng = np.random.default_rng(2)
    batches = [crescents(rng, 100, 100, 100)[0] for _ in range(10)]
    for column, batch in enumerate(batches):
        batch[rng.random(300) < 0.6, column % 5] = np.nan
    assert alarms(model, batches) <= 1


def test_a_new_class_is_not_described_by_cells_that_were_filled_in(model):
    X, y = crescents(np.random.default_rng(5), 100, 100, 100, 100)
    X[y == 3, 3] += 4
    X[y == 3, 0] = np.nan
    (new,) = model.discover(X).new_classes
    assert list(new.features)[:1] == ["x3"]
    assert "x0" not in new.features


def test_a_class_that_is_rare_in_training_and_floods_the_batch_seldom_raises_an_alarm():
    raised = [
        alarms(fitted(*crescents(rng, 120, 120, 8)), [crescents(rng, 100, 100, 150)[0]])
        for rng in map(np.random.default_rng, range(8))
    ]
    assert sum(raised) <= 1


def test_a_new_class_that_overlaps_is_found_and_its_probabilities_are_calibrated(model):
    rng = np.random.default_rng(3)
    batches = [crescents(rng, 100, 100, 100, 100) for _ in range(4)]
    found = [model.discover(X) for X, _ in batches]
    assert [one.n_new_classes for one in found] == [1] * 4
    proba = np.concatenate([one.novelty_proba for one in found])
    novel = np.concatenate([y == 3 for _, y in batches])
    assert f1_score(novel, proba > 0.5) > 0.8
    assert np.abs(np.bincount(np.digitize(proba, [0.1, 0.5, 0.9]), proba - novel)).sum() < 0.05 * len(proba)


def test_dozens_of_new_classes_are_found_in_many_dimensions():
    rng = np.random.default_rng(0)
    centres, y, truth = rng.normal(size=(54, 100)), np.arange(600) % 30, np.arange(1080) % 54
    X, batch = (centres[codes] + rng.normal(size=(len(codes), 100)) for codes in (y, truth))
    found = fitted(X, y).discover(batch)
    assert found.n_new_classes == 24
    assert adjusted_rand_score(truth, found.labels) > 0.98


def test_two_small_far_groups_in_a_long_batch_are_two_classes(model):
    X = crescents(np.random.default_rng(6), 300, 300, 300)[0]
    X[:9, 3] += 15
    X[9:16, 4] -= 15
    labels = model.discover(X).labels
    assert labels[:16].tolist() == ["new-1"] * 9 + ["new-2"] * 7
    assert np.char.startswith(labels[16:], "new").sum() <= 2  # from the far tails


def test_scattered_strays_make_no_class(model):
    X = crescents(np.random.default_rng(7), 100, 100, 100)[0]
    X[:10] += 15 * np.vstack([np.eye(5), -np.eye(5)])
    found = model.discover(X)
    assert (found.verdict, set(found.labels[:10])) == ("strays_only", {"stray"})


def test_the_heavy_tails_of_a_long_batch_make_no_class():
    rng = np.random.default_rng(2)

    def rows(n):
        return rng.normal(size=(n, 2)) * np.sqrt(3 / rng.chisquare(3, (n, 1))) + np.outer(
            np.arange(n) % 3, [9, 0]
        )

    assert fitted(rows(600), np.arange(600) % 3).discover(rows(40_000)).n_new_classes == 0


def test_copies_of_training_rows_are_no_further_evidence(model):
    X, y = crescents(np.random.default_rng(0), 120, 120, 120)
    batch = crescents(np.random.default_rng(4), 60, 60, 60, 60)[0]
    twice = fitted(np.vstack([X, X]), np.tile(y, 2)).discover(batch)
    assert np.mean(twice.is_novel == model.discover(batch).is_novel) > 0.95


def test_categories_alone_show_a_new_class():
    rng = np.random.default_rng(0)
    usual = np.array([[0, 0, 0, 0, 0, 0], [1, 1, 1, 1, 1, 1], [2, 2, 2, 2, 2, 2], [0, 1, 2, 0, 1, 2]])

    def table(y):
        codes = np.where(rng.random((len(y), 6)) < 0.1, rng.integers(3, size=(len(y), 6)), usual[y])
        return pl.DataFrame(np.array(["red", "green", "blue"])[codes])

    y, truth = np.arange(240) % 3, np.arange(200) % 4
    model = fitted(table(y), y)
    assert model.discover(table(y)).n_new_classes == 0
    assert f1_score(truth == 3, model.discover(table(truth)).labels == "new-1") > 0.9


@pytest.mark.parametrize("unit", [1, 1000])
def test_a_change_in_a_constant_column_is_a_stray_whatever_the_unit_of_another(unit):
    rng = np.random.default_rng(0)
    y, truth = np.arange(90) % 3, np.arange(45) % 3
    X, batch = ((6 * np.eye(4)[c] + rng.normal(size=(len(c), 4))) * [unit, 1, 1, 0] + 20 for c in (y, truth))
    batch[:3, 3] = 45
    assert np.flatnonzero(fitted(X, y).discover(batch).labels == "stray").tolist() == [0, 1, 2]


AXIS = np.arange(1000.0, 1300, 2)
BANDS = np.array([1040, 1090, 1150, 1210, 1260])
HEIGHTS = np.array([[4, 2, 3, 1, 2], [4, 3, 3, 1, 2], [4, 2, 3, 2, 2], [4, 2, 3, 1, 3.5]])


def spectra(rng, y, shift=0.0, gain=1.0, offset=0.0):
    bands = np.exp(-(((AXIS + shift - BANDS[:, None]) / 12) ** 2) / 2)
    X = (HEIGHTS[y] + 0.1 * rng.normal(size=(len(y), 5))) @ bands + 0.005 * rng.normal(size=(len(y), 150))
    return pl.DataFrame(gain * X + offset, [f"{point:g}" for point in AXIS], orient="row")


@pytest.fixture(scope="module")
def spectrometer():
    y = np.arange(120) % 3
    return fitted(spectra(np.random.default_rng(0), y), y)


@pytest.mark.parametrize("n_classes", [3, 4], ids=["nothing new", "a new class on top"])
@pytest.mark.parametrize("change", [(1.5, 1, 0), (-3, 1.1, 0.2), (0, 1, 0.3)], ids=str)
def test_a_second_instrument_is_measured_and_corrected(spectrometer, change, n_classes):
    truth = np.arange(120) % n_classes
    found = spectrometer.discover(spectra(np.random.default_rng(1), truth, *change))
    assert found.verdict == "shifted"
    assert np.mean(found.labels == np.array(["0", "1", "2", "new-1"])[truth]) > 0.97
    said = [float(number) for number in re.findall(r"-?\d+\.?\d*(?:e-\d+)?", found.notes[0])[:3]]
    assert said == pytest.approx([abs(change[0]), *change[1:]], abs=0.03)


@pytest.mark.parametrize("sizes", [(40, 40, 40, 0), (100, 0, 0, 0), (10, 10, 10, 90), (0, 0, 0, 60)], ids=str)
def test_the_same_instrument_is_never_shifted(spectrometer, sizes):
    found = spectrometer.discover(spectra(np.random.default_rng(2), np.repeat(range(4), sizes)))
    assert found.verdict == ("new_classes" if sizes[3] else "nothing_new")


def test_a_shift_in_one_column_names_no_other(model):
    batch = crescents(np.random.default_rng(1), 80, 80, 80)[0] + [0, 0, 0, 0, 4]
    found = model.discover(batch)
    assert found.verdict == "shifted"
    assert any("most in 'x4'. " in note for note in found.notes)
