"""The network's maths against versions written straight from the paper's equations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dubio.papers.network import _held_out, _network
from dubio.papers.network._held_out import held_out_logits
from dubio.papers.network._network import (
    Hyper,
    cost,
    data_error,
    forward,
    hessian_factor,
    information,
    learn_inputs,
    log_evidence,
    log_proba,
    logit_information,
    outlier_proba,
    with_ones,
)
from dubio.papers.network._training import MOST_BETA, descend, next_alpha, next_beta, random_network, train


def problem(seed, n_inputs=2, n_hidden=3, n_classes=3, noise=0.3, n=12):
    rng = np.random.default_rng(seed)
    net = random_network(rng, n_inputs, n_hidden, n_classes)
    net = net.moved(rng.normal(size=len(net.weights)))
    X, y = with_ones(rng.normal(size=(n, n_inputs))), rng.integers(n_classes, size=n)
    return net, X, y, Hyper(0.7, noise / n_classes)


problems = st.builds(
    problem,
    seed=st.integers(0, 999),
    n_inputs=st.integers(1, 3),
    n_hidden=st.integers(1, 4),
    n_classes=st.integers(2, 5),
    noise=st.sampled_from([0.0, 0.01, 0.5]),
)


def naive_logits(net, weights, X):
    hidden, output = np.split(weights, [net.hidden.size])
    hidden, output = hidden.reshape(net.hidden.shape), output.reshape(net.output.shape)
    return np.array([output[:, :-1] @ np.tanh(hidden @ x) + output[:, -1] for x in X])


def naive_recorded(net, weights, X, beta):
    """Eq. 1, of which the code uses the rearrangement in eq. 2."""
    odds = np.exp(naive_logits(net, weights, X))
    true = np.c_[odds, np.ones(len(X))] / (1 + odds.sum(axis=1, keepdims=True))
    return true * (1 - beta * odds.shape[1]) + beta * (1 - true)


def naive_cost(net, weights, X, y, hyper):
    own = naive_recorded(net, weights, X, hyper.beta)[np.arange(len(y)), y]
    return -np.log(own).sum() + hyper.alpha * (weights**2).sum() / 2


def derivative(function, at):
    """By a complex step, which is exact to rounding. The weights are the last axis."""
    return np.stack([function(at + 1e-30j * unit).imag / 1e-30 for unit in np.eye(len(at))], axis=-1)


def naive_hessian(net, X, hyper):
    recorded = naive_recorded(net, net.weights, X, hyper.beta)
    slopes = derivative(lambda w: naive_recorded(net, w, X, hyper.beta), net.weights)
    return hyper.alpha * np.eye(len(net.weights)) + np.einsum("nkv,nkw,nk->vw", slopes, slopes, 1 / recorded)


def naive_log_evidence(net, X, y, hyper):
    n_weights = len(net.weights)
    peak = np.exp(-naive_cost(net, net.weights, X, y, hyper))
    volume = (2 * np.pi) ** (n_weights / 2) / np.sqrt(np.linalg.det(naive_hessian(net, X, hyper)))
    return np.log(peak * volume / (2 * np.pi / hyper.alpha) ** (n_weights / 2))


@given(problems)
def test_cost_and_gradient(case):
    net, X, y, hyper = case
    value, gradient = cost(net, X, y, hyper)
    assert value == pytest.approx(naive_cost(net, net.weights, X, y, hyper))
    expected = derivative(lambda w: naive_cost(net, w, X, y, hyper), net.weights)
    np.testing.assert_allclose(gradient, expected, atol=1e-9)


@given(problems)
def test_hessian_and_evidence(case):
    net, X, y, hyper = case
    factor = hessian_factor(net, X, hyper)
    np.testing.assert_allclose(factor @ factor.T, naive_hessian(net, X, hyper), atol=1e-9)
    assert log_evidence(net, X, y, hyper, factor) == pytest.approx(naive_log_evidence(net, X, y, hyper))


def test_chunks_and_threads_leave_the_hessian_alone(monkeypatch):
    net, X, _, hyper = problem(0, n=70)
    whole = information(net, X, hyper.beta)
    monkeypatch.setattr(_network, "CHUNK_CELLS", 1)
    np.testing.assert_allclose(information(net, X, hyper.beta), whole, atol=1e-10)
    np.testing.assert_array_equal(information(net, X, hyper.beta, 3), information(net, X, hyper.beta, 1))


@given(problems)
def test_outlier_probability_is_bayes_rule(case):
    net, X, y, (_, beta) = case
    log_true = log_proba(forward(net, X).logits)
    n_classes = log_true.shape[1]
    flip = np.where(np.eye(n_classes), 1 - beta * (n_classes - 1), beta)
    joint = np.exp(log_true) * flip[:, y].T
    right = joint[np.arange(len(y)), y] / joint.sum(axis=1)
    np.testing.assert_allclose(outlier_proba(log_true, y, beta), 1 - right, atol=1e-12)


@pytest.mark.parametrize("beta", [0.0, 0.1])
def test_confident_logits_stay_finite(beta):
    logits, y = np.array([[2000.0, -2000.0], [-2000.0, -2000.0]]), np.array([1, 0])
    results = [*data_error(logits, y, beta), logit_information(logits, beta)]
    assert all(np.isfinite(result).all() for result in results)
    np.testing.assert_allclose(outlier_proba(log_proba(logits), y, beta), beta > 0)


@given(problems)
def test_descent_lowers_the_cost_until_the_gradient_vanishes(case):
    net, X, y, hyper = case
    for _ in range(20):
        before = cost(net, X, y, hyper)[0]
        net, at_minimum = descend(net, X, y, hyper, hessian_factor(net, X, hyper))
        assert cost(net, X, y, hyper)[0] <= before
    assert at_minimum
    assert np.abs(cost(net, X, y, hyper)[1]).max() < 0.1


@pytest.fixture(scope="module")
def trained():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=90)
    X = with_ones(2 * np.eye(3)[y, :2] + rng.normal(size=(90, 2)) / 2)
    y[:12] = (y[:12] + 1) % 3
    return train(random_network(rng, 2, 2, 3), X, y, None, 100), X, y


def test_training_ends_where_the_evidence_is_highest_in_alpha_and_beta(trained):
    (net, hyper, evidence, _, converged), X, y = trained
    assert converged
    assert evidence == pytest.approx(naive_log_evidence(net, X, y, hyper))
    for scale in (0.9, 1.1):
        for other in (Hyper(hyper.alpha * scale, hyper.beta), Hyper(hyper.alpha, hyper.beta * scale)):
            assert naive_log_evidence(net, X, y, other) < evidence


def test_alpha_update_is_eq_20():
    net, X, _, hyper = problem(1)
    effective = len(net.weights) - hyper.alpha * np.trace(np.linalg.inv(naive_hessian(net, X, hyper)))
    found = next_alpha(net, hyper.alpha, hessian_factor(net, X, hyper))
    assert found == pytest.approx(effective / (net.weights**2).sum())


@pytest.mark.parametrize("start", [0.0, 0.05, 0.3])
def test_beta_search_finds_the_best_of_a_grid(trained, start):
    (net, (alpha, _), *_), X, y = trained
    grid = [Hyper(alpha, beta) for beta in np.linspace(0, MOST_BETA / 3, 200)]
    best = max(grid, key=lambda hyper: log_evidence(net, X, y, hyper, hessian_factor(net, X, hyper)))
    assert next_beta(net, X, y, Hyper(alpha, start)) == pytest.approx(best.beta, abs=0.002)


@pytest.mark.parametrize("cells", [1, _held_out.CHUNK_CELLS])
def test_held_out_logits_are_one_newton_step_without_the_group(trained, monkeypatch, cells):
    (net, hyper, *_), X, y = trained
    monkeypatch.setattr(_held_out, "CHUNK_CELLS", cells)
    sizes = [1, 1, 1, 3, 3, 5, 6, 20, 20, 30]  # both sides of 12 weights / 2 outputs
    groups = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    found = held_out_logits(net, X, y, hyper, groups)
    for group in range(len(sizes)):
        out = groups == group
        pull = derivative(
            lambda w, out=out: naive_cost(net, w, X[out], y[out], Hyper(0, hyper.beta)), net.weights
        )
        step = np.linalg.solve(naive_hessian(net, X[~out], hyper), pull)
        moved = naive_logits(net, net.weights + 1e-30j * step, X[out])
        np.testing.assert_allclose(found[out], moved.real + moved.imag / 1e-30, atol=1e-8)


@pytest.mark.parametrize("shape", [(60, 12), (12, 60)])
def test_wide_inputs_are_principal_components(shape):
    X = np.random.default_rng(0).normal(size=shape) * np.logspace(-3, 3, shape[1])
    left, singular, _ = np.linalg.svd((X - X.mean(axis=0)) / X.std(axis=0), full_matrices=False)
    expected = left[:, :4] * singular[:4]
    found = learn_inputs(X, 4).apply(X)
    np.testing.assert_allclose(np.abs(found), np.abs(expected) / np.sqrt(np.mean(expected**2)), atol=1e-8)
