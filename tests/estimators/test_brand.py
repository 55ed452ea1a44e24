import os
import pickle
import subprocess
import sys
import warnings

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from dubio import BrandClassifier
from dubio._errors import InputError

CENTRES = {"a": [0, 0, 0], "b": [8, 0, 0], "big": [0, 12, 0], "small": [8, 0, -12]}
both_inferences = pytest.mark.parametrize("inference", ["gibbs", "variational"])


def brand(**settings):
    return BrandClassifier(**{"n_chains": 2, "n_warmup": 200, "n_draws": 400, "random_state": 0} | settings)


def blobs(seed, **sizes):
    labels = np.repeat(list(sizes), list(sizes.values()))
    centres = np.array([CENTRES[label] for label in labels])
    return centres + np.random.default_rng(seed).normal(size=centres.shape), labels


TRAIN = blobs(0, a=100, b=100)
BATCH, TRUTH = blobs(1, a=40, b=40, big=30, small=15)


@both_inferences
def test_tells_known_rows_new_classes_and_strays_apart(inference):
    columns = ["length", "width", "depth"]
    batch = pl.DataFrame(np.vstack([BATCH, [[-40, 5, 30], [50, -60, 9]]]), columns, orient="row")
    found = (
        brand(inference=inference)
        .fit(pl.DataFrame(TRAIN[0], columns, orient="row"), TRAIN[1])
        .discover(batch)
    )

    assert found.labels.tolist() == ["a"] * 40 + ["b"] * 40 + ["new-1"] * 30 + ["new-2"] * 15 + ["stray"] * 2
    assert_array_equal(found.is_novel, np.arange(127) >= 80)
    assert (found.verdict, found.notes) == ("new_classes", ())
    big, small = found.new_classes
    assert (big.size, big.nearest_known, next(iter(big.features))) == (30, "a", "width")
    assert (small.size, small.nearest_known) == (15, "b")
    assert small.features["depth"] == pytest.approx(-12, rel=0.25)
    assert set(TRUTH[list(big.typical_rows)]) == {"big"}


@both_inferences
@pytest.mark.parametrize(
    ("batch", "labels", "verdict"),
    [
        (blobs(2, a=60, b=60)[0], {"a", "b"}, "nothing_new"),
        (blobs(2, b=60)[0], {"b"}, "nothing_new"),
        (blobs(2, big=60)[0], {"new-1"}, "new_classes"),
        ([[0.0, 0, 0]], {"a"}, "nothing_new"),
        ([[0.0, 30, 0]], {"stray"}, "strays_only"),
        ([[0.0, 30, 0]] * 50, {"new-1"}, "new_classes"),
        ([[0, 0, 0], [1e300, 0, 0], [0, -1e12, 1e12]], {"a", "stray"}, "strays_only"),
    ],
)
def test_any_batch(inference, batch, labels, verdict):
    found = brand(inference=inference).fit(*TRAIN).discover(batch)
    assert (set(found.labels), found.verdict) == (labels, verdict)


def test_wrong_training_labels_do_not_hide_a_class_between_the_known_ones():
    X, y = TRAIN
    swapped = np.where(np.arange(200) % 6 == 0, y[::-1], y)
    stretch = np.array([2.5, 1, 1])
    between = blobs(3, a=40)[0] + [10, 0, 0]
    found = brand().fit(X * stretch, swapped).discover(np.vstack([BATCH[:80] * stretch, between]))
    assert np.mean(found.labels == np.repeat(["a", "b", "new-1"], 40)) > 0.95


def test_answer_depends_on_neither_threads_nor_units_and_the_model_is_unchanged():
    model = brand(n_jobs=1).fit(*TRAIN)
    before = pickle.dumps(model)
    found = model.discover(BATCH)
    assert pickle.dumps(model) == before
    units = np.array([1e-8, 1, 1e8])
    other = brand(n_jobs=2).fit(TRAIN[0] * units, TRAIN[1]).discover(BATCH * units)
    assert found.draws["novelty_share"].shape == (2, 400)
    assert_allclose(found.draws["novelty_share"], other.draws["novelty_share"])
    assert_array_equal(found.labels, other.labels)


def test_generated_names_avoid_the_users_and_labels_keep_their_type():
    X, y = TRAIN
    batch = np.vstack([BATCH[:110], [[90, 90, 90]]])
    found = brand().fit(X, np.where(y == "a", "new-1", "stray")).discover(batch)
    assert set(found.labels) == {"new-1", "stray", "_new-1", "_stray"}
    found = brand().fit(X, np.where(y == "a", 7, 30)).discover(batch)
    assert found.nearest_known[:80].tolist() == [7] * 40 + [30] * 40


def test_one_replicated_specimen_is_not_a_class():
    model = brand().fit(*TRAIN)
    alone = model.discover(BATCH)
    grouped = model.discover(BATCH, groups=np.where(TRUTH == "small", -1, np.arange(125) // 2))
    assert set(grouped.labels[TRUTH == "small"]) == {"stray"}
    assert grouped.new_classes[0].evidence == pytest.approx(alone.new_classes[0].evidence / 2)
    assert "replicates" in grouped.notes[0]


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [({"max_novel_components": 1}, "max_novel_components"), ({"n_draws": 5}, "n_draws")],
)
def test_doubts_are_both_warned_of_and_noted(settings, remedy):
    with pytest.warns(ConvergenceWarning, match=f"Raise {remedy}") as caught:
        found = brand(**settings).fit(*TRAIN).discover(BATCH)
    assert found.notes == tuple(str(warning.message) for warning in caught)


def test_concentration_is_reported_when_sampled():
    draws = brand(concentration_prior=(2, 1)).fit(*TRAIN).discover(BATCH).draws
    assert draws["concentration"].std() > 0.1
    assert np.median(draws["n_novel_components"]) == 2


def test_wide_data_is_reduced_with_a_note():
    rng = np.random.default_rng(0)
    bands = np.sin(np.outer([1, 2, 3], np.linspace(0, 6, 600)))

    def spectra(X):
        return X @ bands + rng.normal(size=(len(X), 600)) / 10

    X, y = blobs(0, a=30, b=30)
    found = brand(inference="variational").fit(spectra(X), y).discover(spectra(BATCH))
    assert adjusted_rand_score(TRUTH, found.labels) > 0.95
    assert "600 columns" in found.notes[0]


def test_a_new_class_is_found_in_twenty_dimensions():
    rng = np.random.default_rng(0)
    truth = np.arange(400) % 3
    X = rng.normal(size=(400, 20)) + 6 * np.eye(20)[truth]
    train = (np.arange(400) < 200) & (truth < 2)
    found = brand().fit(X[train], truth[train]).discover(X[200:])
    assert np.mean(found.labels == np.array(["0", "1", "new-1"])[truth[200:]]) > 0.98


def test_redundant_columns_and_a_class_of_one_row():
    def pad(X):
        return np.column_stack([X, np.ones(len(X)), X[:, 0] + X[:, 1]])

    X, y = blobs(0, a=100, b=100, small=1)
    found = brand(n_draws=2000).fit(pad(X), y).discover(pad(BATCH))
    assert_array_equal(found.labels, np.where(TRUTH == "big", "new-1", TRUTH))
    assert "3 directions" in found.notes[-1]


@pytest.mark.parametrize(
    "settings",
    [
        {"support_fraction": 0.1},
        {"mean_precision": 0},
        {"degrees_of_freedom": 4},
        {"novelty_degrees_of_freedom": 2},
        {"concentration": -1},
        {"concentration_prior": 3},
        {"concentration_prior": (2, 1), "inference": "variational"},
        {"n_chains": 0},
        {"n_draws": 1.5},
        {"max_novel_components": 10**6},
        {"inference": "exact"},
        {"partition_loss": "rand"},
    ],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InputError, match=f"^{next(iter(settings))} "):
        brand(**settings).fit(*TRAIN)


def test_constant_training_rows_are_refused():
    with pytest.raises(InputError, match="No column varies"):
        brand().fit(np.ones((10, 2)), [0, 1] * 5)


def test_passes_scikit_learn_checks():
    check_estimator(brand(), on_skip=None)


def test_works_in_a_pipeline_under_grid_search():
    grid = {"brandclassifier__support_fraction": [0.75, 0.95]}
    search = GridSearchCV(make_pipeline(StandardScaler(), brand()), grid, cv=2).fit(*TRAIN)
    assert_array_equal(search.predict(BATCH[:80]), TRUTH[:80])


def test_numba_is_imported_only_to_sample_and_needs_no_cache():
    pytest.importorskip("numba", minversion="0.62", reason="an older numba cannot be denied a cache")
    script = """
import sys
import numpy as np
from dubio import BrandClassifier
X = np.random.default_rng(0).normal(size=(30, 2))
BrandClassifier(inference="variational").fit(X, X[:, 0] > 0).discover(X)
assert "numba" not in sys.modules
from dubio.papers.brand._gibbs_state import cholesky_of_sum
assert cholesky_of_sum(np.eye(1), 3 * np.eye(1)) == 2
assert cholesky_of_sum.stats.cache_path is None
"""
    no_cache = {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}  # which finds no folder for a file
    subprocess.run([sys.executable, "-c", script], env=os.environ | no_cache, check=True)


@pytest.mark.parametrize("name", ["wheat1", "wheat2", "wheat3", "wheat4", "wheat5", "sim1", "sim2", "sim3"])
def test_gibbs_and_variational_agree_with_each_other_and_the_truth(data_dir, name):
    train, test = (pl.read_csv(data_dir / "splits" / f"{name}_{part}.csv") for part in ("train", "test"))
    model = BrandClassifier(random_state=0).fit(train.drop("label"), train["label"])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        sampled = model.discover(test.drop("label"))
    approximated = model.set_params(inference="variational").discover(test.drop("label"))
    assert np.mean(sampled.labels == approximated.labels) > 0.97
    assert np.abs(sampled.novelty_proba - approximated.novelty_proba).mean() < 0.03
    least_ari, n_new = (0.78, 1) if name.startswith("wheat") else (0.94, 4)
    assert adjusted_rand_score(test["label"], sampled.labels) > least_ari
    assert sampled.n_new_classes == approximated.n_new_classes == n_new
