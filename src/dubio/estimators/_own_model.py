"""The user's own classifier as one more member, held out by cross-validation."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._errors import InputError
from ..stats._groups import deal_folds

N_FOLDS = 5


class OwnModel(NamedTuple):
    model: Any
    present: np.ndarray  # the classes that it saw
    n_classes: int

    def proba(self, X: np.ndarray) -> np.ndarray:
        shares = np.zeros((len(X), self.n_classes))
        if hasattr(self.model, "predict_proba"):
            shares[:, self.present] = self.model.predict_proba(X)
        else:
            margins = self.model.decision_function(X)
            margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
            shares[:, self.present] = softmax(margins, axis=1)
        return shares


def fit_own(
    estimator: Any, k: int, X: np.ndarray, y: np.ndarray, linked: np.ndarray, rng: np.random.Generator
) -> tuple[OwnModel, np.ndarray]:
    """A fit to all the rows, and each row's class shares from one that saw no row linked to it."""
    folds, shares = deal_folds(y, linked, N_FOLDS, rng), np.empty((len(y), k))
    for held in folds == np.unique(folds)[:, None]:
        shares[held] = _fit(estimator, k, X[~held], y[~held], linked[~held], rng).proba(X[held])
    return _fit(estimator, k, X, y, linked, rng), shares


def _fit(
    estimator: Any, k: int, X: np.ndarray, y: np.ndarray, linked: np.ndarray, rng: np.random.Generator
) -> OwnModel:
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
    splits_by_group = get_routing_for_object(getattr(model, "cv", None)).consumes("split", ["groups"])
    groups = {"groups": linked} if splits_by_group or has_fit_parameter(model, "groups") else {}
    return OwnModel(model.fit(X, dense, **groups), present, k)
