import pickle
import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from dubio import OpenSetClassifier
from dubio.stats import _batch

CENTRES = {"a": [0, 0, 0, 0], "b": [8, 0, 0, 0], "c": [0, 8, 0, 0], "x": [0, 0, 12, 0], "y": [8, 0, 0, -12]}
COLUMNS = ["length", "width", "depth", "mass"]


def blobs(seed, **sizes):
    labels = np.repeat(list(sizes), list(sizes.values()))
    centres = np.array([CENTRES[label] for label in labels])
    return centres + np.random.default_rng(seed).normal(size=centres.shape), labels


def fitted(X, y, groups=None, **settings):
    return OpenSetClassifier(random_state=0, **settings).fit(X, y, groups=groups)


TRAIN = blobs(0, a=150, b=150, c=150)
ORDINARY = blobs(1, a=100, b=100, c=100)[0]


@pytest.fixture(scope="module")
def model():
    return fitted(*TRAIN)


def test_tells_known_rows_new_classes_and_strays_apart():
    batch, truth = blobs(1, a=50, b=50, c=50, x=40, y=15)
    batch = pl.DataFrame(np.vstack([batch, [[-40, 5, 30, 0], [50, -60, 9, 0]]]), COLUMNS, orient="row")
    found = fitted(pl.DataFrame(TRAIN[0], COLUMNS, orient="row"), TRAIN[1], alpha=0.01).discover(batch)

    assert found.labels.tolist() == [*truth[:150], *["new-1"] * 40, *["new-2"] * 15, "stray", "stray"]
    assert_array_equal(found.is_novel, found.novelty_proba > 0.5)
    assert (found.verdict, found.n_new_classes) == ("new_classes", 2)
    large, small = found.new_classes
    assert (large.size, large.nearest_known, next(iter(large.features))) == (40, "a", "depth")
    assert (small.size, small.nearest_known) == (15, "b")
    assert small.features["mass"] == pytest.approx(-12, rel=0.2)
    assert large.evidence > small.evidence > 4.5
    assert set(truth[list(large.typical_rows)]) == {"x"}


def test_discover_changes_nothing_and_threads_and_chunks_do_not_change_it(model, monkeypatch):
    batch, before = blobs(2, a=1500, b=1500, x=300)[0], pickle.dumps(model)
    found = model.discover(batch)
    assert pickle.dumps(model) == before
    monkeypatch.setattr(_batch, "CHUNK_CELLS", 1)
    again = fitted(*TRAIN, n_jobs=3).discover(batch)
    assert_array_equal(again.labels, found.labels)
    assert_allclose(again.novelty_proba, found.novelty_proba, atol=1e-6)


@pytest.mark.parametrize(
    ("sizes", "labels", "verdict"),
    [
        ({"x": 1}, {"stray"}, "strays_only"),
        ({"b": 600}, {"b"}, "nothing_new"),
        ({"a": 400, "b": 5, "c": 5}, {"a", "b", "c"}, "nothing_new"),
        ({"x": 100}, {"new-1"}, "new_classes"),
        ({"x": 100, "y": 60}, {"new-1", "new-2"}, "new_classes"),
    ],
)
def test_any_batch(model, sizes, labels, verdict):
    found = model.discover(blobs(3, **sizes)[0])
    assert (set(found.labels), found.verdict) == (labels, verdict)


def test_a_lone_ordinary_row_is_a_stray_at_about_the_rate_alpha(model):
    verdicts = [model.discover(row[None]).verdict for row in ORDINARY[::5]]
    assert set(verdicts) <= {"nothing_new", "strays_only"}
    assert verdicts.count("strays_only") <= 7  # 3 are expected


def test_fifty_copies_are_no_less_novel_than_one(model):
    one, fifty = (model.discover(np.vstack([ORDINARY, np.tile([0, 0, 20, 0], (n, 1))])) for n in (1, 50))
    assert one.is_novel[-1]
    assert fifty.novelty_proba[300:].min() >= one.novelty_proba[-1] - 1e-9


@pytest.mark.parametrize(("tail", "most"), [(np.inf, 0.001), (3, 0.01)], ids=["Gaussian", "heavy tails"])
def test_the_rate_at_which_ordinary_rows_are_strays(tail, most):
    def sample(n, rng):
        label = np.arange(n) % 2
        stretch = 1 if np.isinf(tail) else np.sqrt(tail / rng.chisquare(tail, (n, 1)))
        return rng.normal(size=(n, 5)) * stretch + 6 * label[:, None], label

    rates = [
        fitted(*sample(300, rng), audit=False).discover(sample(4000, rng)[0]).is_novel.mean()
        for rng in map(np.random.default_rng, range(4))
    ]
    assert np.mean(rates) <= most


def shaped(kind, rng):
    along, rows = rng.random(240), rng.normal(size=(240, 4)) + CENTRES["x"]
    turn = {"arc": np.pi, "ring": 2 * np.pi}
    if kind in turn:
        rows[:, :2] += 5.5 * np.column_stack([np.cos(turn[kind] * along), np.sin(turn[kind] * along)])
    else:  # three strokes, like a square bracket
        stroke = np.arange(240) % 3
        rows[:, :2] *= np.array([[2.5, 1], [1, 2.5], [2.5, 1]])[stroke]
        rows[:, :2] += np.array([[0, 0], [4, 4], [0, 8]])[stroke]
    return rows


@pytest.mark.parametrize("kind", ["arc", "ring", "bracket"])
def test_a_new_class_of_any_shape_is_one_class(model, kind):
    batch = np.vstack([ORDINARY, shaped(kind, np.random.default_rng(0))])
    assert np.mean(model.discover(batch).labels[300:] == "new-1") > 0.99


def test_a_known_class_of_any_shape_is_not_new():
    rng = np.random.default_rng(0)
    model = fitted(np.vstack([TRAIN[0], shaped("ring", rng)]), [*TRAIN[1], *["ring"] * 240])
    assert model.discover(np.vstack([ORDINARY, shaped("ring", rng)])).verdict == "nothing_new"


def test_wrong_labels_do_not_hide_a_new_class():
    X, y = TRAIN[0], TRAIN[1].copy()
    y[:150:5] = "b"  # which would stretch b over the gap in which the new class lies
    between = np.random.default_rng(0).normal(size=(60, 4)) * 0.5 + [4, 0, 0, 3]
    model = fitted(X, y)
    assert "30 training labels" in model.notes_[0]
    assert np.mean(model.discover(np.vstack([ORDINARY, between])).labels[300:] == "new-1") > 0.95


def test_wide_rows_that_leave_the_subspace_are_novel():
    rng = np.random.default_rng(0)
    basis, elsewhere = rng.normal(size=(4, 600)), rng.normal(size=(2, 600))

    def spectra(X):
        return X @ basis + 0.3 * rng.normal(size=(len(X), 600))

    X, y = blobs(0, a=30, b=30)
    batch = spectra(blobs(1, b=30, a=51)[0])
    batch[60:80] += elsewhere[0]
    batch[80] += 3 * elsewhere[1]
    found = fitted(spectra(X), y).discover(batch)
    assert found.labels.tolist() == ["b"] * 30 + ["a"] * 30 + ["new-1"] * 20 + ["stray"]


@pytest.mark.parametrize("shift", [[0, 0, 2, 0], [3, 3, 3, 3], [0, 0, 0, 40]], ids=str)
def test_drift_is_not_discovery(model, shift):
    found = model.discover(ORDINARY + shift)
    assert (found.verdict, found.n_new_classes) == ("shifted", 0)
    assert found.labels.tolist() == ["a"] * 100 + ["b"] * 100 + ["c"] * 100


def test_replicates_count_once_as_evidence(model):
    rng = np.random.default_rng(0)
    odd = np.repeat(blobs(4, x=2)[0], 15, axis=0) + 0.3 * rng.normal(size=(30, 4))
    batch, groups = np.vstack([ORDINARY, odd]), np.append(np.arange(300), np.repeat([300, 301], 15))
    assert model.discover(batch).verdict == "new_classes"
    assert set(model.discover(batch, groups=groups).labels[300:]) == {"stray"}


@pytest.mark.parametrize("seed", [0, 2])
def test_replicates_of_few_wide_specimens_make_no_class(seed):
    """The batch's specimens vary in directions that training's never did, as any others would."""
    rng, y, groups = np.random.default_rng(seed), np.arange(120) % 2, np.repeat(np.arange(120), 4)
    specimens = rng.normal(size=(120, 60)) * rng.lognormal(0, 0.5, (120, 1)) + 3 * np.eye(2, 60)[y]
    X = specimens[groups] + 0.05 * rng.normal(size=(480, 60))
    model = fitted(X[:240], y[groups[:240]], groups[:240])
    assert model.discover(X[240:], groups=groups[240:]).n_new_classes == 0


def test_a_class_of_replicated_specimens_is_found(model):
    specimens, truth = blobs(6, a=30, b=30, x=10)
    groups = np.repeat(np.arange(70), 4)
    batch = specimens[groups] + 0.1 * np.random.default_rng(0).normal(size=(280, 4))
    assert_array_equal(model.discover(batch, groups=groups).labels == "new-1", truth[groups] == "x")


@pytest.mark.parametrize("seed", range(3))
def test_other_peoples_skin_is_no_new_class(data_dir, seed):
    table = pl.read_csv(data_dir / "raman_skin_sites.csv.gz")
    X, y = table.drop("label", "group").to_numpy(), table["label"].to_numpy()
    groups = np.unique(table["group"], return_inverse=True)[1]
    seen = np.random.default_rng(seed).permutation(20)[groups] < 10
    assert fitted(X[seen], y[seen], groups[seen]).discover(X[~seen], groups=groups[~seen]).n_new_classes == 0


def test_a_note_says_when_the_known_classes_are_hard_to_tell_apart(model):
    X = np.random.default_rng(0).normal(size=(300, 4))
    X[150:, 0] += 1
    bayes_error = np.mean((X[:, 0] > 0.5) != np.arange(300) // 150)
    (note,) = fitted(X, np.arange(300) // 150).notes_
    assert note.startswith("The known classes overlap")
    assert int(re.search(r"(\d+)%", note)[1]) == pytest.approx(100 * bayes_error, abs=5)
    assert model.notes_ == []


def test_a_class_of_one_row_in_a_thousand_is_found(model):
    batch, truth = blobs(5, a=20_000, x=50, b=15_000, c=15_000)
    assert_array_equal(model.discover(batch).labels == "new-1", truth == "x")


@pytest.mark.parametrize("seed", [0, 9])
def test_a_rare_class_is_not_lost_in_a_common_new_one(seed):
    """About six of its rows fall in the sample, too few for a class but enough for a component."""
    rng, centres = np.random.default_rng(seed), 6 / np.sqrt(2) * np.eye(5, 20)
    y, truth = np.arange(900) % 3, np.append(np.arange(30_000) % 4, [4] * 75)
    X, batch = (centres[codes] + rng.normal(size=(len(codes), 20)) for codes in (y, truth))
    found = fitted(X, y).discover(batch)
    assert found.n_new_classes == 2
    assert np.sum(found.labels[truth == 4] == "new-2") >= 55


def test_units_do_not_matter(model):
    batch, scale = blobs(1, a=50, b=50, x=30)[0], np.array([1e-6, 1, 1e3, 1e8])
    found = fitted(TRAIN[0] * scale + 7, TRAIN[1]).discover(batch * scale + 7)
    assert_array_equal(found.labels, model.discover(batch).labels)


def test_a_generated_name_gives_way_to_the_users():
    X, y = blobs(0, a=50, b=50)
    found = fitted(X, np.where(y == "a", "new-1", "stray")).discover(
        np.vstack([blobs(1, x=30)[0], [[99] * 4]])
    )
    assert found.labels.tolist() == ["_new-1"] * 30 + ["_stray"]


def test_passes_scikit_learn_checks():
    check_estimator(OpenSetClassifier(random_state=0, n_jobs=1), on_skip=None)


def test_works_in_a_pipeline_under_grid_search():
    pipeline = make_pipeline(StandardScaler(), OpenSetClassifier(random_state=0))
    assert (
        GridSearchCV(pipeline, {"standardscaler__with_std": [True, False]}, cv=2).fit(*TRAIN).best_score_
        > 0.99
    )
