"""All that the layers above may ask of a fitted estimator, beyond its public attributes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from ..features._encoder import Encoded, Features
from ..stats._batch import Batch
from ._audit_result import AuditResult
from ._auditor import LabelAuditor
from ._base import Facts, TableClassifier
from ._batch_result import BatchResult
from ._brand import BrandClassifier
from ._claims import Claims
from ._discovery import Discovery
from ._open_set import OpenSetClassifier


class Fitted(NamedTuple):
    facts: Facts
    audit: AuditResult | None  # of a LabelAuditor
    engine: str
    state: Any  # plain records and arrays, which that engine can fit again from the facts


def fitted(model: TableClassifier) -> Fitted:
    check_is_fitted(model, "_state")
    audit = model._result if isinstance(model, LabelAuditor) else None
    return Fitted(model._facts._replace(encoder=model._encoder()), audit, model._engine, model._state)


def restore(
    model: TableClassifier, facts: Facts, audit: AuditResult | None, cached: Callable[[str, type], Any]
) -> None:
    """Make ``model`` a fitted one. ``cached(engine, type)`` gives its state, or None if that is stale."""
    model._adopt(facts)
    if isinstance(model, LabelAuditor) and audit is not None:
        model._publish(audit)
    model._state = cached(model._engine, model._state_type)
    if model._state is None:
        model._refit()


def matrix_of(model: TableClassifier | BrandClassifier, X: Any) -> tuple[Encoded, Features]:
    """Rows as the model sees them."""
    if isinstance(model, TableClassifier):
        return model._encode(X), model._facts.encoder.describe()
    check_is_fitted(model)
    matrix = validate_data(model, X, dtype=np.float64, reset=False)
    names = getattr(model, "feature_names_in_", [f"x{j}" for j in range(matrix.shape[1])])
    return Encoded(matrix, ()), Features(tuple(names), len(names), None)


def shift_undoer(discovery: Discovery) -> Callable[[np.ndarray], np.ndarray] | None:
    """What was done to a shifted batch's encoded rows before they were classified."""
    return discovery._undo_shift


def examine(
    model: OpenSetClassifier,
    rows: Batch,
    claims: Claims | None = None,
    controls: tuple[Encoded, Any] | None = None,
    method: str = "default",
) -> BatchResult:
    """Look at a batch of encoded rows as a whole. With "brand" as the method, BRAND sorts them."""
    return model._examine(rows, claims, controls, method)
