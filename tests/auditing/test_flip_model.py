"""The noise model's parts, against simulations whose truth is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from dubio.auditing.classes._flips import OVERLAP, PAIRS, SLIPS, fit_flips
from dubio.auditing.classes._noise import fit_label_noise
from dubio.auditing.classes._signs import separations

SLIPPED = 0.85 * np.eye(4) + 0.15 / 4
PAIRED = np.array([[0.7, 0.2, 0.1, 0], [0, 1, 0, 0], [0, 0, 0.7, 0.3], [0, 0, 0, 1]])


def simulated(flips, n=10_000):
    """The first member knows the true log odds, and the second is noise."""
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(2, 4, n))
    terms[0] = 4 * (terms[0] + 4 * np.eye(4)[:, rng.integers(4, size=n)])
    recorded = softmax(terms[0].T, axis=1) @ flips
    return terms, np.sum(rng.random((n, 1)) > recorded.cumsum(axis=1), axis=1)


@pytest.mark.parametrize(("kinds", "flips"), [(OVERLAP, np.eye(4)), (SLIPS, SLIPPED), (PAIRS, PAIRED)])
def test_a_fit_finds_the_simulated_rates_and_states_their_likelihood(kinds, flips):
    terms, y = simulated(flips)
    fit = fit_flips(terms, y, kinds)
    found = np.eye(4) + fit.slip + fit.pairs
    found /= found.sum(axis=1, keepdims=True)
    assert_allclose(found, flips, atol=0.025)
    assert_allclose(fit.blend.weights, [1, 0], atol=0.3)
    recorded = softmax(np.einsum("m,mkn->nk", fit.blend.weights, terms) + fit.blend.bias, axis=1) @ found
    assert fit.log_likelihood == pytest.approx(np.log(recorded[np.arange(len(y)), y]).sum(), abs=0.01)


@pytest.mark.parametrize("flips", [np.eye(4), SLIPPED, PAIRED], ids=["none", "slips", "pairs"])
def test_the_belief_is_close_to_bayes_rule_without_being_told_the_kind_of_error(flips):
    terms, y = simulated(flips, 3000)
    noise = fit_label_noise(terms, y, np.arange(len(y)), np.ones(4, bool), 1)
    belief = noise.belief(terms, y)[0]
    joint = softmax(terms[0], axis=0) * flips[:, y]
    assert_allclose(belief.proba.sum(axis=0), 1)
    assert np.abs(belief.proba - joint / joint.sum(axis=0)).sum(axis=0).mean() / 2 < 0.02


def test_the_gap_is_in_standard_deviations_and_that_of_a_halved_normal_where_there_is_none():
    rng = np.random.default_rng(0)
    for shift, expected in [(0, np.sqrt(2 / (np.pi - 2))), (4, 4)]:
        odds = rng.normal(size=20_000) + shift * rng.choice([-1, 1], 20_000)
        logits = np.array([odds, 0 * odds])
        assert separations(logits, logits.argmax(axis=0))[0, 1] == pytest.approx(expected, rel=0.02)
