import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from dubio.papers.brand import _niw as niw


def random_prior(rng, p):
    root = rng.normal(size=(p, p + 2))
    return niw.centred_on(rng.normal(size=(1, p)), (root @ root.T)[None], rng.uniform(0.1, 3), p + 2.5)


def unweighted(X):
    return niw.moments(X, np.ones((len(X), 1)))


@given(seed=st.integers(0, 999), p=st.integers(1, 4), n=st.integers(0, 6))
def test_marginal_and_update_obey_bayes_rule_at_any_parameter(seed, p, n):
    rng = np.random.default_rng(seed)
    prior, X = random_prior(rng, p), rng.normal(size=(n, p))
    mean, covariance = rng.normal(size=p), np.eye(p) + 0.3

    def log_density(belief):
        of_mean = stats.multivariate_normal(belief.mean[0], covariance / belief.mean_precision[0])
        return of_mean.logpdf(mean) + stats.invwishart(belief.dof[0], belief.scale[0]).logpdf(covariance)

    likelihood = sum(stats.multivariate_normal(mean, covariance).logpdf(row) for row in X)
    expected = likelihood + log_density(prior) - log_density(niw.update(prior, unweighted(X)))
    assert_allclose(niw.log_marginal(prior, unweighted(X)), expected, atol=1e-8)


def test_predictive_is_the_marginal_of_one_row():
    rng = np.random.default_rng(0)
    priors, X = niw.concatenate([random_prior(rng, 3), random_prior(rng, 3)]), rng.normal(size=(5, 3))
    expected = [niw.log_marginal(priors, unweighted(row[None])) for row in X]
    assert_allclose(niw.log_predictive(priors, X), expected)


@given(cut=st.integers(0, 20))
def test_pooled_moments_are_those_of_all_rows_even_far_from_the_origin(cut):
    rng = np.random.default_rng(0)
    X, weights = 1e7 + rng.normal(size=(20, 2)), rng.random((20, 1))
    pooled = niw.pool(niw.moments(X[:cut], weights[:cut]), niw.moments(X[cut:], weights[cut:]))
    expected = np.cov(X.T, aweights=weights[:, 0], ddof=0)
    assert_allclose(pooled.scatter[0] / pooled.size, expected, atol=1e-7)
