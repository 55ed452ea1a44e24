import tracemalloc

import numpy as np
import pytest
from scipy.special import softmax

from dubio import LabelAuditor
from dubio.auditing.classes._crowd import ballots, fit_crowd
from dubio.auditing.classes._votes import Votes, majority


def weigh_votes(votes, proba):
    n, k = proba.shape
    cast = ballots(votes.counts(n, k), k)
    return fit_crowd(cast, proba, np.full(n, -1)).log_odds(cast, proba)


def test_the_belief_is_close_to_bayes_rule_with_the_true_confusions():
    rng, n = np.random.default_rng(0), 3000
    confusions = rng.dirichlet(np.ones(3), (5, 3)) * 0.5 + np.eye(3) * 0.5
    prior = rng.dirichlet(np.ones(3), n)
    truth = np.sum(rng.random((n, 1)) > prior.cumsum(axis=1), axis=1)
    row, who = np.nonzero(rng.random((n, 5)) < 0.6)
    said = np.sum(rng.random((len(row), 1)) > confusions[who, truth[row]].cumsum(axis=1), axis=1)
    exact = prior.copy()
    np.multiply.at(exact, row, confusions[who, :, said])
    log_odds = weigh_votes(Votes(row, who, said), prior)
    assert np.abs(softmax(log_odds, axis=1) - exact / exact.sum(axis=1, keepdims=True)).mean() < 0.025


def test_a_tie_goes_to_the_annotator_who_agrees_with_others():
    votes = Votes(np.array([0, 0, 0, 1, 1]), np.array([0, 1, 2, 0, 2]), np.array([1, 1, 0, 2, 0]))
    assert majority(votes, 3, 3).tolist() == [1, 2, -1]


def test_memory_grows_with_the_votes_and_not_with_rows_times_annotators():
    rng, n = np.random.default_rng(0), 10_000
    votes = Votes(np.repeat(np.arange(n), 2), rng.permutation(2 * n) % 5000, rng.integers(3, size=2 * n))
    tracemalloc.start()
    weigh_votes(votes, np.full((n, 3), 1 / 3))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * 5000 / 4


@pytest.mark.parametrize("careless", range(3))
def test_one_careless_annotator_does_not_discredit_the_others(careless):
    rng, truth = np.random.default_rng(0), np.arange(120) % 3
    votes = np.where(rng.random((120, 3)) < 0.9, truth[:, None], rng.integers(3, size=(120, 3)))
    votes[:, careless] = rng.integers(3, size=120)
    found = LabelAuditor(random_state=0).fit(None, votes=votes)
    assert not any("chance" in note for note in found.notes_)
    assert found.annotators_["accuracy"].arg_min() == careless
