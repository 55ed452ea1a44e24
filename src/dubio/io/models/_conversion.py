"""Between a fitted estimator and the records of the model format."""

import os
from collections.abc import Callable
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np

from ...auditing._result import AuditResult
from ...estimators._auditor import LabelAuditor
from ...estimators._base import TableEstimator
from ...estimators._open_set import OpenSetClassifier, OpenSetState
from ...estimators._preprocessor import SpectraPreprocessor
from ...estimators._tag_auditor import TagAuditor
from ...estimators._value_auditor import ValueAuditor
from ...features._training import Training
from ...stats._batch import Encoded
from ._classifier_1 import Classifier1
from ._records import converted
from ._schema import Settings, StoredAudit, StoredModel, StoredRows

ESTIMATORS: dict[str, Any] = {
    kind.__name__: kind for kind in (LabelAuditor, ValueAuditor, TagAuditor, OpenSetClassifier)
}


def to_schema(estimator: TableEstimator) -> StoredModel:
    encoder, facts, state = estimator._encoder(), estimator._facts, estimator._state
    axis, keep, seed = getattr(estimator.preprocess, "axis", None), estimator.keep, estimator.random_state
    classifier = getattr(state, "classifier", state)
    return StoredModel(
        estimator=type(estimator).__name__,  # type: ignore[arg-type]
        settings=Settings(
            preset=estimator.preprocess if isinstance(estimator.preprocess, str) else None,
            axis=None if axis is None else np.asarray(axis, np.float64),
            keep=None if keep is None else [keep] if isinstance(keep, str) else [*map(str, keep)],
            n_jobs=estimator.n_jobs,
            random_state=int(seed) if isinstance(seed, Integral) else None,
            verbose=bool(estimator.verbose),
            alpha=float(getattr(estimator, "alpha", 0.05)),
            audit=bool(getattr(estimator, "audit", True)),
            text=None if estimator.text is None else list(encoder.text_columns),
            text_model=None if estimator.text_model is None else os.fspath(estimator.text_model),
            image=None if estimator.image is None else list(encoder.image_columns),
            image_model=None if estimator.image_model is None else os.fspath(estimator.image_model),
        ),
        encoder=encoder,
        classes=facts.classes,
        notes=estimator.notes_,
        rows=StoredRows(facts.X, facts.y, *(getattr(facts, name) for name in StoredRows._fields[2:])),
        seed=estimator._seed,
        audit=converted(getattr(estimator, "_result", None), StoredAudit | None),
        summary=getattr(estimator, "_summary", None),
        classifier_1=classifier if isinstance(classifier, Classifier1) else None,
        origin=facts.origin,
    )


def to_estimator(model: StoredModel, cached: Callable[[TableEstimator], Any]) -> TableEstimator:
    kind, settings, steps = ESTIMATORS[model.estimator], model.settings, model.encoder.steps
    preprocess: Any = settings.preset
    if preprocess is None and steps is not None:
        preprocess = SpectraPreprocessor(**steps._asdict(), axis=settings.axis)
    arguments = {
        name: value for name, value in settings._asdict().items() if name in signature(kind).parameters
    }
    estimator, rows = kind(preprocess=preprocess, **arguments), model.rows._asdict()
    batch = Encoded(rows.pop("values"), missing=rows.pop("missing"))
    facts = Training(
        batch, rows.pop("labels"), model.classes, encoder=model.encoder, origin=model.origin, **rows
    )
    estimator._adopt(facts, model.seed)
    if model.audit is not None:
        estimator._publish(converted(model.audit, AuditResult), model.summary)
    estimator._state = cached(estimator)
    if estimator._state is None and len(facts.y):
        estimator._refit()
    if model.classifier_1 is not None and model.audit is None:
        state: Any = estimator._state or OpenSetState(None)
        estimator._state = state._replace(classifier=model.classifier_1, scored=None)
    elif model.classifier_1 is not None:
        estimator._state = model.classifier_1
    estimator.notes_ = model.notes
    return estimator
