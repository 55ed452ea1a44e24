"""All that the layers above may ask of a fitted estimator, beyond its public attributes."""

from collections.abc import Callable
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted, validate_data

from ..auditing._result import AuditResult
from ..features._encoder import Features
from ..features._training import UNCHECKED, Training
from ..stats._batch import Batch, Encoded
from ._audit_frames import named
from ._audit_frames import specimens_frame as specimens_frame
from ._auditor import LabelAuditor
from ._base import Facts, TableEstimator
from ._base import specimen_hashes as specimen_hashes
from ._base_auditor import BaseAuditor
from ._batch_result import BatchResult
from ._brand import BrandClassifier
from ._claims import Claims
from ._discovery import Discovery
from ._evidence import gather_evidence, with_checks
from ._open_set import OpenSetClassifier, OpenSetState


class Stored(NamedTuple):
    """What a model file holds of an estimator."""

    facts: Facts
    audit: AuditResult | None  # of an auditor
    summary: Any  # of an auditor: a record of its `_summary_type`
    engine: str
    state_type: Any
    state: Any  # plain records and arrays, which that engine can fit again from the facts


def fitted(model: TableEstimator) -> Stored:
    check_is_fitted(model, "_state")
    audit, summary = (model._result, model._summary) if isinstance(model, BaseAuditor) else (None, None)
    facts = model._facts._replace(encoder=model._encoder())
    return Stored(facts, audit, summary, model._engine, model._state_type, model._state)


def summary_type(kind: type[TableEstimator]) -> Any:
    return kind._summary_type if issubclass(kind, BaseAuditor) else NoneType


def restore(
    model: TableEstimator,
    facts: Facts,
    audit: AuditResult | None,
    summary: Any,
    cached: Callable[[str, Any], Any],
    classifier: Any,
) -> None:
    """Make ``model`` a fitted one.

    ``cached(engine, type)`` gives the state, or None if that is stale. A ``classifier`` takes the place of
    the one that the facts would give.
    """
    model._adopt(facts)
    if isinstance(model, BaseAuditor) and audit is not None:
        model._publish(audit, summary)
    model._state = cached(model._engine, model._state_type)
    if model._state is None and len(facts.y):
        model._refit()
    if classifier is not None and isinstance(model, OpenSetClassifier):
        model._state = (model._state or OpenSetState(None))._replace(classifier=classifier, scored=None)
    elif classifier is not None:
        model._state = classifier


def prepare(
    model: TableEstimator, X: Any, y: Any, groups: Any = None, *, votes: Any = None, optional: bool = False
) -> Training:
    """A table or `Source` as the model would encode it. ``fit`` takes that as X, and then ignores y.

    Without ``y``, the labels are the majority of the ``votes``. With ``optional``, X may have no features.
    """
    if votes is not None and isinstance(model, LabelAuditor):
        return model._training(X, y, groups, votes=votes, optional=True)
    return model._training(X, y, groups, optional=optional)


def with_rechecks(training: Training, checked: Any) -> Training:
    """For a classifier: the re-checked classes as the labels, which remember what was recorded."""
    data, truth = with_checks(training, checked)
    y = np.where(truth >= 0, truth, data.y)
    present = np.setdiff1d(y, -1)  # a class may have lost all its rows
    code = np.full(len(data.classes) + 1, -1)
    code[present] = np.arange(len(present))
    recorded = np.where(truth >= 0, code[data.y], UNCHECKED)
    return data._replace(y=code[y], classes=data.classes[present], recorded=recorded)


def opinions(
    training: Training, votes: Any, pred_probs: Any, checked: Any = None
) -> tuple[pl.DataFrame | None, np.ndarray | None]:
    """The votes as ``row`` (from 1), ``annotator`` and ``label``, and (n, c) probabilities, as audited."""
    _, evidence, cast = gather_evidence(training, checked, votes, pred_probs)
    if cast is None:
        return None, evidence.scores
    who, said = (
        named(name, one.codes, one.classes)
        for name, one in (("annotator", cast.annotators), ("label", cast.labels))
    )
    frame = pl.DataFrame([pl.Series("row", cast.row + 1), who.cast(pl.String), said.cast(pl.String)])
    return frame, evidence.scores


def audit_rows(model: BaseAuditor, rows: slice | np.ndarray) -> pl.DataFrame:
    """Those rows of ``to_frame()``, without making the others."""
    return model._frame(rows)


def matrix_of(model: TableEstimator | BrandClassifier, X: Any) -> tuple[Encoded, Features]:
    """Rows as the model sees them."""
    if isinstance(model, TableEstimator):
        return model._encode(X), model._facts.encoder.describe()
    check_is_fitted(model)
    matrix = validate_data(model, X, dtype=np.float64, reset=False)
    names = getattr(model, "feature_names_in_", [f"x{j}" for j in range(matrix.shape[1])])
    return Encoded(matrix), Features(tuple(names), len(names), None)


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
