import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from dubio.papers.brand import _niw as niw


def random_prior(rng, p, k=1):
    roots = rng.normal(size=(k, p, p + 2))
    return niw.NIW(rng.normal(size=(k, p)), rng.uniform(0.1, 3, k), np.full(k, p + 2.5), roots @ roots.mT)


def posterior(prior, X):
    return niw.update(prior, X, np.ones((len(X), len(prior.dof))))


def log_marginal(prior, X):
    return niw.log_normaliser(posterior(prior, X)) - niw.log_normaliser(prior)


@given(seed=st.integers(0, 999), p=st.integers(1, 4), n=st.integers(0, 6))
def test_marginal_and_update_obey_bayes_rule_at_any_parameter(seed, p, n):
    rng = np.random.default_rng(seed)
    prior, X = random_prior(rng, p), rng.normal(size=(n, p))
    mean, covariance = rng.normal(size=p), np.eye(p) + 0.3

    def log_density(belief):
        of_mean = stats.multivariate_normal(belief.mean[0], covariance / belief.mean_precision[0])
        return of_mean.logpdf(mean) + stats.invwishart(belief.dof[0], belief.scale[0]).logpdf(covariance)

    likelihood = sum(stats.multivariate_normal(mean, covariance).logpdf(row) for row in X)
    expected = likelihood + log_density(prior) - log_density(posterior(prior, X))
    assert_allclose(log_marginal(prior, X), expected, atol=1e-8)


def test_predictive_is_the_marginal_of_one_row():
    rng = np.random.default_rng(0)
    priors, X = random_prior(rng, 3, k=2), rng.normal(size=(5, 3))
    expected = [log_marginal(priors, row[None]) for row in X]
    assert_allclose(niw.log_predictive(priors, X), expected)


@given(cut=st.integers(0, 20))
def test_two_updates_give_the_moments_of_all_rows_even_far_from_the_origin(cut):
    rng = np.random.default_rng(0)
    X, weights = 1e7 + rng.normal(size=(20, 2)), rng.random((20, 1))
    vague = niw.NIW(np.zeros((1, 2)), np.array([1e-30]), np.zeros(1), np.zeros((1, 2, 2)))
    pooled = niw.update(niw.update(vague, X[:cut], weights[:cut]), X[cut:], weights[cut:])
    expected = np.cov(X.T, aweights=weights[:, 0], ddof=0)
    assert_allclose(pooled.scale[0] / pooled.dof, expected, atol=1e-7)
