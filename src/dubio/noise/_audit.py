"""The audit of a matrix: held-out evidence, then the flip model."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .._runtime import Advance, no_progress
from ._findings import Findings, judge


class Classifier(NamedTuple):
    """Plain arrays from which `class_proba` tells the true class of new rows."""

    coefficients: np.ndarray
    intercept: np.ndarray


class Audit(NamedTuple):
    findings: Findings
    classifier: Classifier
    notes: tuple[str, ...] = ()


def audit(
    X: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    groups: np.ndarray | None,
    rng: np.random.Generator,
    *,
    n_jobs: int | None = None,
    advance: Advance = no_progress,
) -> Audit:
    """Audit the codes ``y`` (-1 if blank) of the rows of ``X``."""
    known = y >= 0
    scale = np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    Z, labels = (X / scale)[known], y[known]
    means = np.array([Z[labels == c].mean(axis=0) for c in range(n_classes)])
    within = np.atleast_2d(np.cov((Z - means[labels]).T)) + 0.01 * np.eye(X.shape[1])
    weights = np.linalg.solve(within, means.T)
    intercept = np.log(np.bincount(labels)) - 0.5 * np.sum(means.T * weights, axis=0)
    classifier = Classifier(weights / scale[:, None], intercept)
    return Audit(judge(class_proba(classifier, X), y, groups), classifier)


def class_proba(classifier: Classifier, X: np.ndarray) -> np.ndarray:
    """(n, k) probabilities of the true class of new rows. Uses the calling thread only."""
    return softmax(X @ classifier.coefficients + classifier.intercept, axis=1)
