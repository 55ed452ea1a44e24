"""The report's figures, as Plotly figures for notebooks.

Each function takes a fitted estimator or its `Discovery`, and the data that produced it. Maps of
long tables show the notable rows and a random sample of the rest.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import plotly.graph_objects as go
import polars as pl
from sklearn.utils.validation import check_is_fitted, validate_data

from ._errors import InputError
from ._wording import count, listing, quote
from .estimators._base import TableEstimator
from .estimators._open_set import OpenSetClassifier
from .features._encoder import Encoder
from .features._missing import fit_imputer
from .features.blocks._number import Numbers
from .report._audit import VIEWS, LabelView
from .report._chains import chains_figure
from .report._classify import BatchView
from .report._column_figure import column_figure
from .report._data import ReportData
from .report._flips import flip_figure
from .report._profiles import plain_columns, telling_columns
from .report._spectrum_figure import spectrum_figure
from .stats._batch import Encoded

if TYPE_CHECKING:
    from . import BrandClassifier, Discovery, LabelAuditor

__all__ = ["audit_map", "chains", "discovery_map", "explain_row", "flip_matrix", "new_class"]


def audit_map(auditor: "LabelAuditor", X: Any, *, ids: Any = None) -> go.Figure:
    """The audited rows ``X`` on a plane, with suspects ringed. ``ids`` name them on hover.

    Of a `ValueAuditor`, it plots the predicted values against the recorded ones.
    """
    return go.Figure(_audit_view(auditor, X, ids).map(clean=auditor.verdict_ == "clean"))


def explain_row(auditor: "LabelAuditor", X: Any, position: int) -> go.Figure:
    """One audited row beside its given and suggested classes. ``position`` counts from 0."""
    view = _audit_view(auditor, X)
    if not 0 <= position < len(view.codes):
        raise InputError(f"There is no row at position {position}. Give 0 to {len(view.codes) - 1}.")
    features, contrast = view.data.features, view.contrast(position)
    rows = view.data.measured(np.array([position]))
    if features.axis is not None:
        return go.Figure(spectrum_figure(features.axis, contrast.sides, rows[0]))
    columns = telling_columns(contrast, rows, plain_columns(features))[0]
    if not len(columns):
        raise InputError("Texts and pictures have no columns to draw. The report shows similar ones.")
    return go.Figure(column_figure(features, contrast.sides, rows[0], columns))


def flip_matrix(auditor: "LabelAuditor") -> go.Figure:
    """The estimated share of each true class that carries each wrong label."""
    check_is_fitted(auditor)
    return go.Figure(flip_figure(auditor.to_frame(), list(map(str, auditor.classes_)), auditor.flip_matrix_))


def discovery_map(
    model: "OpenSetClassifier | BrandClassifier",
    discovery: "Discovery",
    batch: Any,
    *,
    by: Literal["class", "novelty"] = "class",
    ids: Any = None,
) -> go.Figure:
    """The batch on a plane, coloured by class or by the probability of being of no known class."""
    if by not in ("class", "novelty"):
        raise InputError(f"by is {quote(by)}. Give 'class' or 'novelty'.")
    view = _batch_view(model, discovery, batch, ids)
    return go.Figure(view.class_map() if by == "class" else view.novelty_map())


def new_class(
    model: "OpenSetClassifier | BrandClassifier", discovery: "Discovery", batch: Any, name: str
) -> go.Figure:
    """The new class called ``name``, beside the nearest known class."""
    found = {new["name"]: new for new in _new_classes(discovery)}
    if name not in found:
        raise InputError(f"No new class is called {quote(name)}. The batch has {listing(found) or 'none'}.")
    view = _batch_view(model, discovery, batch)
    features, (sides, marked) = view.data.features, view.new_class(found[name])
    if features.axis is not None:
        return go.Figure(spectrum_figure(features.axis, sides, None, list(marked)))
    if not len(marked):
        raise InputError(f"No measured column sets {quote(name)} apart. With text, see its words instead.")
    return go.Figure(column_figure(features, sides, None, marked))


def chains(discovery: "Discovery") -> go.Figure:
    """The Gibbs sampler's draws, one line per chain."""
    if not discovery.draws:
        raise InputError("This result has no chains. They come from BrandClassifier(inference='gibbs').")
    return go.Figure(chains_figure(discovery.draws))


def _new_classes(discovery: "Discovery") -> list[dict[str, Any]]:
    """As summary.json has them."""
    return [vars(new) | {"typical_rows": np.add(new.typical_rows, 1)} for new in discovery.new_classes]


def _audit_view(auditor: Any, X: Any, ids: Any = None) -> LabelView:
    data = _shown(auditor, auditor.to_frame(), X, ids)
    return next(view(data) for target, view in VIEWS.items() if target in data.rows.columns)


def _batch_view(model: Any, discovery: "Discovery", batch: Any, ids: Any = None) -> BatchView:
    data = _shown(model, discovery.to_frame(), batch, ids)
    if isinstance(model, OpenSetClassifier):
        facts = model._facts
        labels = pl.Series("label", [*data.classes, None]).gather(facts.y.astype(int))
        data = replace(data, training=ReportData(labels.to_frame(), facts.X, data.features, facts.missing))
    if undo := discovery._undo_shift:
        data = replace(data, X=undo(data.X))
    return BatchView(data, _new_classes(discovery))


def _shown(model: Any, rows: pl.DataFrame, X: Any, ids: Any = None) -> ReportData:
    if X is None:
        raise InputError("There are no measurements to draw. Give the rows' features as X.")
    encoded, features = _matrix_of(model, X)
    for what, values in [("The data has", encoded.X), ("ids has", ids)]:
        if values is not None and len(values) != len(rows):
            raise InputError(
                f"{what} {count(len(values), 'row')}, but the result has {len(rows):,}. "
                "Give the rows that produced the result, in the same order."
            )
    if ids is not None:
        rows = rows.with_columns(id=pl.Series([None if one is None else str(one) for one in ids]))
    classes = list(map(str, getattr(model, "classes_", ())))
    return ReportData(rows, encoded.X, features, encoded.missing, classes=classes)


def _matrix_of(model: Any, X: Any) -> tuple[Encoded, Encoder]:
    """Rows as the model sees them."""
    if isinstance(model, TableEstimator):
        return model._encode(X), model._facts.encoder
    check_is_fitted(model)
    matrix = validate_data(model, X, dtype=np.float64, reset=False)
    names = tuple(getattr(model, "feature_names_in_", [f"x{j}" for j in range(matrix.shape[1])]))
    return Encoded(matrix), Encoder(names, True, None, (Numbers(names, fit_imputer(matrix)),), {})
