"""The prior that all components share, learnt from the components themselves (empirical Bayes)."""

import numpy as np

from ..stats._mixture import Prior, Statistics, component_posterior, log_evidence
from ..stats._niw import NIW

TAIL = 10.0  # real classes have heavier tails than a Gaussian, and outliers must not widen one
BLUR = 0.005  # of the within-class variance: enough to stop a collapse onto tied values
CONCENTRATION = 1.0
SHARE = 0.5  # Jeffreys' prior: a batch may hold the classes in any proportions
STRENGTHS = (0.3, 1.0, 3.0, 10.0)  # rows per axis that the common covariance may be worth
MOST_MEAN_PRECISION = 0.2  # components lie at least about two standard deviations apart per axis


def first_prior(n_classes: int, n_axes: int) -> Prior:
    """For whitened rows, before anything is known of their components."""
    return _prior(n_classes, np.eye(n_axes), 1.0, MOST_MEAN_PRECISION / 4)


def learnt_prior(prior: Prior, statistics: Statistics) -> Prior:
    """The common covariance, and the faith in it, that best explain these components.

    Much faith gives linear boundaries, which few rows can afford; little gives quadratic ones.
    """
    data = statistics.moments
    p = data.mean.shape[1]
    pooled = (data.scatter.sum(axis=0) + np.eye(p)) / (data.size.sum() + 1) + BLUR * np.eye(p)
    spread = np.einsum("ki,ik->", data.mean, np.linalg.solve(pooled, data.mean.T)) / data.mean.size
    mean_precision = 1 / max(spread, 1 / MOST_MEAN_PRECISION)

    def best_with(strength: float) -> Prior:
        candidate = _prior(prior.novel, pooled, strength, mean_precision)
        for _ in range(2):  # EM steps towards the harmonic mean of the components' covariances
            after = component_posterior(candidate, statistics)
            precision = np.mean(after.dof[:, None, None] * np.linalg.inv(after.scale), axis=0)
            candidate = _prior(prior.novel, np.linalg.inv(precision), strength, mean_precision)
        return candidate

    best = max(map(best_with, STRENGTHS), key=lambda candidate: log_evidence(candidate, statistics).sum())
    return prior._replace(niw=best.niw)


def _prior(n_classes: int, covariance: np.ndarray, strength: float, mean_precision: float) -> Prior:
    k, p = n_classes + 1, len(covariance)
    dof = p + 1 + strength * (p + 4)
    scale = np.broadcast_to(dof * covariance, (k, p, p))
    niw = NIW(np.zeros((k, p)), np.full(k, mean_precision), np.full(k, dof), scale)
    return Prior(niw, np.full(k, SHARE), np.full(k, CONCENTRATION), TAIL, BLUR)
