"""The report's figures, as Plotly figures for notebooks.

Each function takes a fitted estimator or its `Discovery`, and the data that produced it. Maps of
long tables show the notable rows and a random sample of the rest.
"""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import plotly.graph_objects as go
import polars as pl
from sklearn.utils.validation import check_is_fitted

from ._errors import InputError
from ._wording import count, listing, quote
from .estimators._internal import fitted, matrix_of, shift_undoer
from .estimators._open_set import OpenSetClassifier
from .report._audit import AuditView
from .report._chains import chains_figure
from .report._classify import BatchView
from .report._column_figure import column_figure
from .report._flips import flip_figure
from .report._profiles import plain_columns, telling_columns
from .report._samples import Labelled, Samples, measured
from .report._spectrum_figure import spectrum_figure

if TYPE_CHECKING:
    from . import BrandClassifier, Discovery, LabelAuditor

__all__ = ["audit_map", "chains", "discovery_map", "explain_row", "flip_matrix", "new_class"]


def audit_map(auditor: "LabelAuditor", X: Any, *, ids: Any = None) -> go.Figure:
    """The audited rows ``X`` on a plane, by label, with suspects ringed. ``ids`` name them on hover."""
    return go.Figure(
        AuditView(_samples(auditor, auditor.to_frame(), X, ids)).map(clean=auditor.verdict_ == "clean")
    )


def explain_row(auditor: "LabelAuditor", X: Any, position: int) -> go.Figure:
    """One audited row beside its given and suggested classes. ``position`` counts from 0."""
    samples = _samples(auditor, auditor.to_frame(), X)
    if not 0 <= position < len(samples.X):
        raise InputError(f"There is no row at position {position}. Give 0 to {len(samples.X) - 1}.")
    features, contrast = samples.features, AuditView(samples).contrast(position)
    rows = measured(samples.X, samples.missing, np.array([position]))
    if features.axis is not None:
        return go.Figure(spectrum_figure(features.axis, contrast.sides, rows[0]))
    columns = telling_columns(contrast, rows, plain_columns(features))[0]
    if not len(columns):
        raise InputError(
            "The data is only text, which has no columns to draw. The report shows similar texts."
        )
    return go.Figure(column_figure(features, contrast.sides, rows[0], columns))


def flip_matrix(auditor: "LabelAuditor") -> go.Figure:
    """The estimated share of each true class that carries each wrong label."""
    check_is_fitted(auditor)
    return go.Figure(flip_figure(auditor.classes_, auditor.flip_matrix_, auditor.to_frame()))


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
    found = {new.name: new for new in discovery.new_classes}
    if name not in found:
        raise InputError(f"No new class is called {quote(name)}. The batch has {listing(found) or 'none'}.")
    view = _batch_view(model, discovery, batch)
    features, (sides, marked) = view.samples.features, view.new_class(found[name])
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


def _batch_view(model: Any, discovery: "Discovery", batch: Any, ids: Any = None) -> BatchView:
    samples, training = _samples(model, discovery.to_frame(), batch, ids), None
    if isinstance(model, OpenSetClassifier):
        facts = fitted(model).facts
        training = Labelled(facts.X, facts.y, facts.classes, facts.missing)
    return BatchView(samples.corrected(shift_undoer(discovery)), discovery.new_classes, training)


def _samples(model: Any, rows: pl.DataFrame, X: Any, ids: Any = None) -> Samples:
    if X is None:
        raise InputError("There are no measurements to draw. Give the rows' features as X.")
    (matrix, _, missing), features = matrix_of(model, X)
    for what, values in [("The data has", matrix), ("ids has", ids)]:
        if values is not None and len(values) != len(rows):
            raise InputError(
                f"{what} {count(len(values), 'row')}, but the result has {len(rows):,}. "
                "Give the rows that produced the result, in the same order."
            )
    if ids is not None:
        rows = rows.with_columns(id=pl.Series([None if one is None else str(one) for one in ids]))
    return Samples(rows, matrix, features, missing=missing)
