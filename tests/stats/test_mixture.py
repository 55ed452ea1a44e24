import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

from dubio.stats import _mixture_moves
from dubio.stats._mixture import Prior, Rows, ascend, log_joint, posterior, squared_distances, statistics_of
from dubio.stats._niw import NIW

CENTRES = np.array([[0, 0], [7, 0], [0, 9], [9, 9]])


def first_prior(n_known, p):
    k, dof = n_known + 1, 2.0 * p + 5
    niw = NIW(np.zeros((k, p)), np.full(k, 0.05), np.full(k, dof), np.tile(dof * np.eye(p), (k, 1, 1)))
    return Prior(niw, np.full(k, 0.5), np.ones(k))


def problem(seed):
    """Two known classes of one Gaussian each, and two novel clumps."""
    rng, prior = np.random.default_rng(seed), first_prior(2, 2)
    truth = np.repeat(np.arange(4), [80, 80, 40, 40])
    rows = Rows(CENTRES[truth] + rng.normal(size=(240, 2)), rng.uniform(0.5, 1, 240))
    niw = prior.niw._replace(mean=1.0 * CENTRES[[0, 1, 0]], mean_precision=np.array([40, 40, 0.05]))
    return prior._replace(niw=niw, concentration=np.array([0, 0, 1.0])), rows, truth, rng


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
    fit = ascend(
        prior, rows, statistics_of(rows, np.array([0, 1, 2, 2, 2, 2]), rng.dirichlet(np.ones(6), 240)), 1
    )
    bounds = [(fit := ascend(prior, rows, fit.statistics, 1)).bound for _ in range(40)]
    assert np.diff(bounds).min() > -1e-6
    assert bounds[-1] > bounds[0] + 10


@pytest.mark.parametrize("n_novel", [1, 9])
def test_moves_add_merge_and_delete_their_way_to_the_truth_and_never_lower_the_bound(n_novel):
    prior, rows, truth, rng = problem(0)
    z = np.where(truth < 2, truth, 2 + rng.integers(n_novel, size=240))
    first = _mixture_moves.start(prior, rows, np.minimum(np.arange(2 + n_novel), 2), np.eye(2 + n_novel)[z])
    fits = [first, *_mixture_moves.search(prior, rows, first, rng)]
    assert np.diff([fit.bound for fit in fits]).min() > -1e-6
    occupied = fits[-1].responsibility.sum(axis=0) > 0.01  # an empty component costs the bound nothing
    assert sorted(fits[-1].owner[occupied]) == [0, 1, 2, 2]
    assert len(set(zip(truth, fits[-1].log_responsibility.argmax(axis=1), strict=True))) == 4


@pytest.mark.parametrize(("gap", "slack"), [(30.0, 1e-4), (1.0, 3.0)], ids=["apart", "overlapping"])
def test_the_bound_is_below_the_enumerated_evidence_and_reaches_it_when_classes_are_apart(gap, slack):
    first = first_prior(1, 2)
    niw = first.niw._replace(mean=np.array([[0, 0], [gap, 0]]), mean_precision=np.ones(2))
    prior = first._replace(niw=niw, concentration=np.zeros(2))
    truth = np.arange(6) % 2
    X = niw.mean[truth] + np.random.default_rng(0).normal(size=(6, 2))

    def log_joint(z):  # by the chain rule, a row at a time
        return sum(
            np.log((0.5 + np.sum(z[:i] == z[i])) / (1 + i))
            + log_predictive(niw.take([z[i]]), X[:i][z[:i] == z[i]], X[i])
            for i in range(6)
        )

    evidence = logsumexp([log_joint(np.array(z)) for z in np.ndindex((2,) * 6)])
    fit = _mixture_moves.start(prior, Rows(X, np.ones(6)), np.arange(2), np.eye(2)[truth])
    assert evidence - slack < fit.bound < evidence + 1e-9


def test_heavy_tails_are_students_up_to_a_constant():
    prior, rows, truth, _ = problem(0)
    mixture = posterior(prior, statistics_of(rows, np.array([0, 1, 2, 2]), np.eye(4)[truth]))
    mixture = mixture._replace(doubt=np.zeros(4))
    ours = log_joint(mixture, squared_distances(mixture.mean, mixture.whitener, rows.X), 7.0)
    for column, mean, whitener in zip(ours.T, mixture.mean, mixture.whitener, strict=True):
        gap = column - stats.multivariate_t(mean, np.linalg.inv(whitener.T @ whitener), 7).logpdf(rows.X)
        assert_allclose(gap, gap[0])
