"""Between a fitted estimator and the records of the model format."""

import os
from collections.abc import Callable
from numbers import Integral
from typing import Any, cast

import numpy as np

from ...estimators._audit_result import AuditResult
from ...estimators._auditor import LabelAuditor
from ...estimators._base import Facts, TableClassifier
from ...estimators._internal import fitted, restore
from ...estimators._open_set import OpenSetClassifier
from ...estimators._preprocessor import SpectraPreprocessor
from ._classifier_1 import Classifier1
from ._records import converted
from ._schema import Audit, Model, Rows, Settings

ESTIMATORS = {kind.__name__: kind for kind in (LabelAuditor, OpenSetClassifier)}


def to_schema(estimator: TableClassifier) -> Model:
    facts, audit, _, _ = fitted(estimator)
    axis, keep, seed = getattr(estimator.preprocess, "axis", None), estimator.keep, estimator.random_state
    return Model(
        estimator="LabelAuditor" if audit else "OpenSetClassifier",
        settings=Settings(
            preset=estimator.preprocess if isinstance(estimator.preprocess, str) else None,
            axis=None if axis is None else np.asarray(axis, np.float64),
            keep=None if keep is None else [keep] if isinstance(keep, str) else [*map(str, keep)],
            n_jobs=estimator.n_jobs,
            random_state=int(seed) if isinstance(seed, Integral) else None,
            verbose=bool(estimator.verbose),
            alpha=float(getattr(estimator, "alpha", 0.05)),
            audit=bool(getattr(estimator, "audit", True)),
            text=None if estimator.text is None else list(facts.encoder.text_columns),
            text_model=None if estimator.text_model is None else os.fspath(estimator.text_model),
        ),
        encoder=facts.encoder,
        classes=facts.classes,
        notes=estimator.notes_,
        rows=Rows(facts.X, facts.y, facts.groups, facts.missing, facts.recorded),
        seed=facts.seed,
        audit=converted(audit, Audit | None),
        classifier_1=cast(Classifier1 | None, facts.inherited),
    )


def to_estimator(model: Model, cached: Callable[[str, type], Any]) -> TableClassifier:
    settings, steps = model.settings._asdict(), model.encoder.steps
    preprocess, axis = settings.pop("preset"), settings.pop("axis")
    if preprocess is None and steps is not None:
        preprocess = SpectraPreprocessor(**steps._asdict(), axis=axis)
    if model.estimator == "LabelAuditor":
        del settings["alpha"], settings["audit"]
    estimator = ESTIMATORS[model.estimator](preprocess=preprocess, **settings)
    encoder = model.encoder
    facts = Facts(
        encoder, model.classes, *model.rows[:4], model.seed, model.classifier_1, model.rows.recorded
    )
    restore(estimator, facts, converted(model.audit, AuditResult | None), cached)
    estimator.notes_ = model.notes
    return estimator
