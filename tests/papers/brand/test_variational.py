import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from dubio.papers.brand._model import BrandPrior
from dubio.papers.brand._niw import NIW
from dubio.papers.brand._variational import Rows, ascend, converge, search

CENTRES = np.array([[0, 0], [7, 0], [0, 9], [9, 9.0]])


def prior_on(known, novel, known_precision=40, novel_precision=0.05):
    k = len(known) + 1
    precisions = np.append(np.full(k - 1, float(known_precision)), novel_precision)
    beliefs = NIW(np.vstack([known, novel]), precisions, np.full(k, 9.0), np.tile(9 * np.eye(2), (k, 1, 1)))
    return BrandPrior(beliefs, np.full(k, 0.5), 1.0, None, 30)


def problem(seed):
    """Two known classes, and two novel clumps."""
    rng, truth = np.random.default_rng(seed), np.repeat(np.arange(4), [80, 80, 40, 40])
    rows = Rows(CENTRES[truth] + rng.normal(size=(240, 2)), np.ones(240))
    return prior_on(CENTRES[:2], CENTRES[0]), rows, truth, rng


def log_predictive(niw, seen, x):
    """The textbook Student t for one more row, under the first of the beliefs ``niw``."""
    (n, p), kappa = seen.shape, niw.mean_precision[0]
    mean = (kappa * niw.mean[0] + seen.sum(axis=0)) / (kappa + n)
    scale = niw.scale[0] + seen.T @ seen + kappa * np.outer(niw.mean[0], niw.mean[0])
    scale -= (kappa + n) * np.outer(mean, mean)
    dof = niw.dof[0] + n - p + 1
    return stats.multivariate_t(mean, scale * (kappa + n + 1) / ((kappa + n) * dof), dof).logpdf(x)


@pytest.mark.parametrize("seed", range(3))
def test_no_pass_lowers_the_bound(seed):
    prior, rows, _, rng = problem(seed)
    rows = Rows(rows.Z, rng.uniform(0.5, 1, 240), np.array([2]), np.array([17.0]))
    fit = ascend(prior, rows, np.array([0, 1, 2, 2, 2, 2]), rng.dirichlet(np.ones(6), 240), 1)
    bounds = [(fit := ascend(prior, rows, fit.owner, fit.responsibility, 1)).bound for _ in range(40)]
    assert np.diff(bounds).min() > -1e-6
    assert bounds[-1] > bounds[0] + 10


@pytest.mark.parametrize("n_novel", [1, 9])
def test_moves_add_merge_and_delete_their_way_to_the_truth(n_novel):
    prior, rows, truth, rng = problem(0)
    z = np.where(truth < 2, truth, 2 + rng.integers(n_novel, size=240))
    first = converge(prior, rows, np.minimum(np.arange(2 + n_novel), 2), np.eye(2 + n_novel)[z])
    fit = search(prior, rows, first)
    assert fit.bound >= first.bound
    occupied = fit.responsibility.sum(axis=0) > 0.01  # an empty component costs the bound nothing
    assert sorted(fit.owner[occupied]) == [0, 1, 2, 2]
    assert len(set(zip(truth, fit.log_responsibility.argmax(axis=1), strict=True))) == 4


@pytest.mark.parametrize(("gap", "slack"), [(30.0, 1e-4), (1.0, 3.0)], ids=["apart", "overlapping"])
def test_the_bound_is_below_the_enumerated_evidence_and_reaches_it_when_classes_are_apart(gap, slack):
    means, truth = np.array([[0, 0], [gap, 0]]), np.arange(6) % 2
    prior, X = (
        prior_on(means[:1], means[1], 1, 1),
        means[truth] + np.random.default_rng(0).normal(size=(6, 2)),
    )

    def log_joint(z):  # by the chain rule, with every novel row on the first stick
        return -np.log(z.sum() + 1) + sum(
            np.log((0.5 + np.sum(z[:i] == z[i])) / (1 + i))
            + log_predictive(prior.beliefs.take([z[i]]), X[:i][z[:i] == z[i]], X[i])
            for i in range(6)
        )

    evidence = logsumexp([log_joint(np.array(z)) for z in np.ndindex((2,) * 6)])
    fit = converge(prior, Rows(X, np.ones(6)), np.arange(2), np.eye(2)[truth])
    assert evidence - slack < fit.bound < evidence + 1e-9
