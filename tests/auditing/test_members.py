"""Each held-out shortcut against the refit that it stands for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from dubio import LabelAuditor
from dubio._runtime import no_progress
from dubio.auditing import _forest, _kernels
from dubio.auditing.classes import _ensemble, _linear, _target

RNG = np.random.default_rng(0)
Y = np.arange(90) % 3
X = RNG.normal(size=(90, 4)) + 2 * np.eye(3, 4)[Y]
TARGETS = np.eye(3)[Y]
GRAM = rbf_kernel(X, gamma=0.2) + 1
all_groupings = pytest.mark.parametrize(
    "groups",
    [np.arange(90), np.unique(RNG.integers(25, size=90), return_inverse=True)[1], np.arange(90) // 30],
    ids=["none", "uneven", "large"],
)


def refitted(gram, groups):
    held_out = np.empty_like(TARGETS)
    for out in groups == np.unique(groups)[:, None]:
        model = KernelRidge(alpha=0.3, kernel="precomputed").fit(gram[~out][:, ~out], TARGETS[~out])
        held_out[out] = model.predict(gram[out][:, ~out])
    return held_out


@all_groupings
def test_exact_ridge_equals_refitting_without_each_group(groups):
    coefficients, held_out = _kernels.kernel_ridge(GRAM.copy(), np.arange(90), TARGETS, 0.3, groups)
    assert_allclose(coefficients, np.linalg.solve(GRAM + 0.3 * np.eye(90), TARGETS), atol=1e-9)
    assert_allclose(held_out, refitted(GRAM, groups), atol=1e-9)


@all_groupings
def test_landmark_ridge_equals_refitting_under_the_nystrom_kernel(groups):
    landmarks = np.arange(0, 90, 5)
    cross = GRAM[:, landmarks]
    nystrom = cross @ np.linalg.solve(cross[landmarks] + _kernels.JITTER * np.eye(18), cross.T)
    coefficients, held_out = _kernels.kernel_ridge(cross.copy(), landmarks, TARGETS, 0.3, groups)
    fitted = nystrom @ np.linalg.solve(nystrom + 0.3 * np.eye(90), TARGETS)
    assert_allclose(cross @ coefficients, fitted, atol=1e-7)
    assert_allclose(held_out, refitted(nystrom, groups), atol=1e-7)


def test_the_least_shrunk_discriminant_is_scikit_learns_on_the_other_folds():
    folds = np.arange(90) // 18
    logits = _linear.fit_discriminants(X, Y, 3, folds)[1][0].T
    for out in folds == np.arange(5)[:, None]:
        peer = LinearDiscriminantAnalysis(solver="lsqr").fit(X[~out], Y[~out])
        assert_allclose(softmax(logits[out], axis=1), peer.predict_proba(X[out]), atol=1e-3)


def test_the_flattened_forest_votes_as_scikit_learns_trees_do(monkeypatch):
    grown, fit = [], _forest.ExtraTreeClassifier.fit
    monkeypatch.setattr(
        _forest.ExtraTreeClassifier, "fit", lambda *args, **kw: grown.append(fit(*args, **kw)) or grown[-1]
    )
    Z = X.astype(np.float32)
    pairs = [_forest.grow_pair(Z, Y, np.arange(90), seed) for seed in range(3)]
    forest, held_out = _forest.join(pairs, 3)
    votes = np.array([model.predict_proba(Z) for model in grown])
    unseen = np.array([np.isin(np.arange(90), tree.rows) for pair in pairs for tree in pair])
    assert_allclose(forest.predict(Z, 3), votes.mean(axis=0), atol=1e-6)
    assert_allclose(held_out, np.sum(votes * unseen[..., None], axis=0) / 3, atol=1e-6)


def test_no_member_sees_the_labels_of_a_rows_own_group():
    """Labels that are random but shared by near-copies can only be predicted by cheating."""
    groups = np.repeat(np.arange(300), 3)
    rows, y = RNG.normal(size=(300, 10))[groups] + 0.01 * RNG.normal(size=(900, 10)), groups % 2

    def accuracy(groups):
        scores = _ensemble.fit_ensemble(rows, y, 2, groups, np.random.default_rng(0), 1, no_progress)[1]
        return np.mean(scores.argmax(axis=1) == y, axis=1)

    assert accuracy(groups).max() < 0.5 + 3 * 0.5 / np.sqrt(300)
    assert accuracy(np.arange(900)).max() > 0.95


def test_too_many_classes_for_all_the_members_are_still_held_out(monkeypatch):
    monkeypatch.setattr(_target, "MAX_FITTED_CELLS", 1)
    rng, truth = np.random.default_rng(0), np.arange(600) % 30
    rows, wrong = 4 * rng.normal(size=(30, 10))[truth] + rng.normal(size=(600, 10)), np.arange(600) < 20
    found = LabelAuditor(random_state=0).fit(rows, (truth + wrong) % 30)
    assert np.sum(found.flagged_ != wrong) <= 1
    assert found.score(rows, truth) > 0.99
