import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from dubio.auditing.classes._calibration import LAPSES, _cross_fitted, learn_classifier
from dubio.auditing.classes._flips import fit_flips


def test_the_blend_tempers_an_overconfident_member_and_drops_a_useless_one():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(3, 4000))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=0)
    terms = np.array([5 * logits, rng.normal(size=logits.shape)])
    fit = fit_flips(terms, y, LAPSES)
    assert_allclose(fit.blend.proba(terms), softmax(logits, axis=0), atol=0.06)
    assert 3 * fit.slip < 0.02


@pytest.mark.parametrize("audited", [False, True])
def test_confidence_matches_accuracy_on_new_specimens(audited):
    """Each specimen is easy to recognise, and its class is not."""

    def draw(n_specimens, replicates):
        groups = np.repeat(np.arange(n_specimens), replicates)
        X = rng.normal(size=(n_specimens, 10))[groups] + 0.1 * rng.normal(size=(len(groups), 10))
        return X + 0.4 * (groups[:, None] % 2), groups % 2, groups

    rng, gaps = np.random.default_rng(0), []
    for _ in range(4):
        X, y, groups = draw(80, 4)
        learnt = learn_classifier(X, y, groups, 2, rng, audited=audited)
        batch, truth, _ = draw(2000, 1)
        proba = learnt.classifier.proba(batch)
        stated = np.array([proba.max(axis=1).mean(), np.mean(learnt.predicted == y)])
        gaps.append(stated - np.mean(proba.argmax(axis=1) == truth))
        assert audited or not learnt.wrong.any()
    assert_allclose(np.mean(gaps, axis=0), 0, atol=0.07)


def test_cross_fitting_gives_useless_members_the_accuracy_of_chance():
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    fitted, crossed = [], []
    for terms in rng.normal(size=(40, 5, 2, 30)):
        fitted.append(fit_flips(terms, y, LAPSES).blend.proba(terms).argmax(axis=0) == y)
        crossed.append(_cross_fitted(terms, y, np.arange(30), np.eye(2), rng) == y)
    assert np.mean(crossed) == pytest.approx(0.5, abs=0.05)
    assert np.mean(fitted) > 0.57
