import numpy as np
import polars as pl
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from dubio import OutlierNetClassifier
from dubio._errors import InputError
from dubio.papers.network._network import Hyper, forward, hessian_factor, log_proba, outlier_proba
from dubio.papers.network._training import descend


def toy(n, flip_rate, seed=0, n_features=2, spread=1.0):
    """The paper's three Gaussians: rows, recorded labels, true labels."""
    rng = np.random.default_rng(seed)
    truth, X = rng.integers(3, size=n), spread * rng.normal(size=(n, n_features))
    X[:, :2] += np.array([[0, 2], [-1.5, -1], [1.5, -1]])[truth]
    return X, (truth + rng.integers(1, 3, n) * (rng.random(n) < flip_rate)) % 3, truth


def network(**settings):
    return OutlierNetClassifier(**{"n_hidden": 3, "random_state": 0, **settings})


@parametrize_with_checks([network()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipeline_in_a_grid_search():
    X, y, truth = toy(150, 0.1)
    grid = {"outliernetclassifier__n_hidden": [1, 3]}
    search = GridSearchCV(make_pipeline(StandardScaler(), network()), grid, cv=3).fit(X, y)
    assert search.best_params_ == {"outliernetclassifier__n_hidden": 3}
    assert search.score(X, truth) > 0.85


def test_flips_are_found_and_do_less_harm_than_to_a_plain_network():
    X, y, truth = toy(300, 0.2, spread=0.6)
    robust, plain = network().fit(X, y), network(noise_rate=0).fit(X, y)
    assert robust.noise_rate_ == pytest.approx(np.mean(y != truth), abs=0.04)
    assert f1_score(y != truth, robust.mislabel_proba_ > 0.5) > 0.9
    assert robust.log_evidence_ > plain.log_evidence_
    assert plain.noise_rate_ == 0
    assert not plain.mislabel_proba_.any()
    test, _, answer = toy(1000, 0, seed=1, spread=0.6)
    assert log_loss(answer, robust.predict_proba(test)) < log_loss(answer, plain.predict_proba(test)) / 2


def test_clean_labels_give_no_noise():
    model = network().fit(*toy(300, 0)[:2])
    assert model.noise_rate_ < 0.01
    assert model.mislabel_proba_.max() < 0.5


def test_mislabel_proba_is_eq_21_at_a_fixed_rate():
    X, y, _ = toy(100, 0.1)
    model = network(noise_rate=0.2).fit(X, y)
    own, beta = model.predict_proba(X)[np.arange(100), y], 0.1
    assert model.noise_rate_ == pytest.approx(0.2)
    np.testing.assert_allclose(model.mislabel_proba_, beta * (1 - own) / (own * (1 - 3 * beta) + beta))


@pytest.mark.parametrize("n_features", [3, 40])
def test_units_frames_and_label_types_change_nothing(n_features):
    X, y, _ = toy(100, 0.1, spread=0.5)
    X = X @ np.random.default_rng(0).normal(size=(2, n_features))
    X[:, -1] = 0.1  # constant, with a mean that rounds
    names = np.array(["a", "b", "c"])
    frame = pl.DataFrame(X * np.logspace(-6, 6, n_features) + 1, orient="row")
    usual, other = network().fit(X, y), network().fit(frame, names[y])
    np.testing.assert_allclose(other.mislabel_proba_, usual.mislabel_proba_, atol=0.02)
    np.testing.assert_array_equal(other.predict(frame), names[usual.predict(X)])
    np.testing.assert_allclose(other._held_out_proba(frame, names[y]), usual._held_out_proba(X, y), atol=0.02)


@pytest.mark.parametrize("shape", [(10, 1), (40, 2000), (2, 30)])
@pytest.mark.parametrize("spread", [0, 1])
def test_data_with_nothing_to_learn_converges(shape, spread):
    X, y = spread * np.random.default_rng(0).normal(size=shape), np.arange(shape[0]) % 2
    model = network().fit(X, y)
    assert model.converged_
    assert np.isfinite([*model.mislabel_proba_, *model._held_out_proba(X, y).ravel()]).all()


@pytest.mark.parametrize("group_size", [1, 4])
def test_held_out_probabilities_are_near_real_refits(group_size):
    X, y, _ = toy(80, 0.1, n_features=5)
    groups = np.arange(80) // group_size
    model = network().fit(X, y)
    inputs, hyper = model._checked_inputs(X), Hyper(model.weight_decay_, model.noise_rate_ / 2)
    refitted = np.empty((80, 3))
    for group in np.unique(groups):
        net, kept = model._net, groups != group
        for _ in range(5):
            net, _ = descend(net, inputs[kept], y[kept], hyper, hessian_factor(net, inputs[kept], hyper))
        refitted[~kept] = np.exp(log_proba(forward(net, inputs[~kept]).logits))
    error = np.abs(model._held_out_proba(X, y, groups.astype(str)) - refitted).mean()
    assert error < 0.5 * np.abs(model.predict_proba(X) - refitted).mean()


def test_holding_out_undoes_memorised_labels():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=200)
    X = 1.2 * rng.normal(size=(3, 15))[truth] + rng.normal(size=(200, 15))
    y = np.where(np.arange(200) < 20, (truth + 1) % 3, truth)
    model = network(n_hidden=10).fit(X, y)
    held_out = outlier_proba(np.log(model._held_out_proba(X, y)), y, model.noise_rate_ / 2)
    assert f1_score(y != truth, held_out > 0.5) > f1_score(y != truth, model.mislabel_proba_ > 0.5) + 0.2


def test_running_out_of_cycles_warns():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = network(max_iter=1).fit(*toy(60, 0.1)[:2])
    assert not model.converged_


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_hidden": 1000}, "5,002 weights.*Lower n_hidden"),
        ({"n_hidden": 0}, "n_hidden cannot be 0"),
        ({"n_components": 2.5}, "n_components cannot be 2.5"),
        ({"max_iter": None}, "max_iter cannot be None"),
        ({"noise_rate": 0.7}, "below 0.667"),
        ({"noise_rate": "low"}, "noise_rate cannot be 'low'"),
    ],
)
def test_bad_settings_are_refused_with_the_remedy(settings, message):
    with pytest.raises(InputError, match=message):
        network(**settings).fit(*toy(30, 0)[:2])
