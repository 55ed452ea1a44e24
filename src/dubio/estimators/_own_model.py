"""The user's own classifier as one more member, held out by cross-validation."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from .._errors import InputError
from ..stats._groups import deal_folds, renumber

N_FOLDS = 5


def fit_own(estimator: Any, X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Any:
    """A fitted copy. Where the user left its seed open, the auditor's settles it."""
    if not any(hasattr(estimator, method) for method in ("predict_proba", "decision_function")):
        raise InputError(
            f"estimator is a {type(estimator).__name__}, which gives no class scores. Pass a scikit-learn "
            "classifier that has predict_proba or decision_function."
        )
    model = clone(estimator) if np.ptp(y) else DummyClassifier()
    seeds = [
        name for name, value in model.get_params().items() if name.endswith("random_state") and value is None
    ]
    model.set_params(**dict.fromkeys(seeds, int(rng.integers(2**31))))
    shapes = [name for name in model.get_params() if name.endswith("decision_function_shape")]
    model.set_params(**dict.fromkeys(shapes, "ovr"))  # a score for each class, not for each pair
    present, dense = np.unique(y, return_inverse=True)  # some classifiers refuse codes with gaps
    return model.fit(X, dense), present


def own_shares(fitted: Any, X: np.ndarray, n_classes: int) -> np.ndarray:
    """(n, k) class probabilities from what `fit_own` returned."""
    model, present = fitted
    shares = np.zeros((len(X), n_classes))
    if hasattr(model, "predict_proba"):
        shares[:, present] = model.predict_proba(X)
    else:
        margins = model.decision_function(X)
        shares[:, present] = softmax(
            np.column_stack([-margins, margins]) if margins.ndim == 1 else margins, axis=1
        )
    return shares


def held_out_shares(
    estimator: Any,
    X: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    groups: np.ndarray | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """`own_shares` of each row, from a fit that saw none of its group."""
    groups = renumber(groups) if groups is not None and np.ptp(groups) else np.arange(len(y))
    folds = deal_folds(y, groups, N_FOLDS, rng)
    shares = np.empty((len(y), n_classes))
    for held in folds == np.unique(folds)[:, None]:
        shares[held] = own_shares(fit_own(estimator, X[~held], y[~held], rng), X[held], n_classes)
    return shares
