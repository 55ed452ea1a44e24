"""The report's figures, as Plotly figures for notebooks.

Each function takes a fitted estimator or its `Discovery`, and the data that produced it. Maps of
long tables show the notable rows and a random sample of the rest.
"""

from collections.abc import Sequence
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
from .report._audit import LEAST_FLIP, LEAST_FULL_COLOUR, audit_view, worst_flips
from .report._classify import BatchView
from .report._data import ReportData, measured
from .report._figures import chains_figure, spectrum_figure
from .report._style import BLUE, INK, axis, cell_text, figure, plotly_text, translucent
from .report._view import Side
from .stats._batch import Encoded

if TYPE_CHECKING:
    from . import BrandClassifier, Discovery, LabelAuditor

__all__ = ["audit_map", "chains", "discovery_map", "explain_row", "flip_matrix", "new_class"]


def audit_map(auditor: "LabelAuditor", X: Any, *, ids: Any = None) -> go.Figure:
    """The audited rows ``X`` on a plane, with suspects ringed. ``ids`` name them on hover.

    Of a `ValueAuditor`, it plots the predicted values against the recorded ones.
    """
    view = audit_view(_shown(auditor, _rows_of(auditor), X, ids))
    return go.Figure(view.map(clean=auditor.verdict_ == "clean"))


def explain_row(auditor: "LabelAuditor", X: Any, position: int) -> go.Figure:
    """One audited row beside its given and suggested classes. ``position`` counts from 0."""
    data = _shown(auditor, _rows_of(auditor), X)
    if not 0 <= position < len(data.X):
        raise InputError(f"There is no row at position {position}. Give 0 to {len(data.X) - 1}.")
    contrast, rows = audit_view(data).contrast(position), measured(data, np.array([position]))
    if data.encoder.axis is not None:
        return go.Figure(spectrum_figure(data.encoder.axis, contrast.sides, rows[0]))
    if not len(data.plain_columns):
        raise InputError("Texts and pictures have no columns to draw. The report shows similar ones.")
    columns = contrast.telling_columns(rows, data.plain_columns)[0]
    return _column_figure(data.encoder, contrast.sides, columns, rows[0, columns])


def flip_matrix(auditor: "LabelAuditor") -> go.Figure:
    """The estimated share of each true class that carries each wrong label."""
    rows = _rows_of(auditor)
    if "label" not in rows:
        raise InputError("Only classes have a flip matrix. For values or tags, see audit_map.")
    names, flips = worst_flips(rows, list(map(str, auditor.classes_)), auditor.flip_matrix_)
    names = [plotly_text(name, 200) for name in names]
    heatmap = go.Heatmap(
        x=names, y=names, z=flips.tolist(), xgap=2, ygap=2, showscale=False, hoverongaps=False
    )
    heatmap.update(
        text=[[f"{share:.0%}" if share > LEAST_FLIP else "" for share in row] for row in flips],
        texttemplate="%{text}",
        hovertemplate="%{z:.1%} of true %{y}<br>labelled %{x}<extra></extra>",
        colorscale=["#f1f6fa", BLUE],
        zmin=0,
        zmax=np.nanmax(flips, initial=LEAST_FULL_COLOUR),
    )
    ticks = {"type": "category", "dtick": 1, "showgrid": False, "fixedrange": True}
    x, y = axis("Labelled as", **ticks), axis("True class", autorange="reversed", **ticks)
    return go.Figure(figure([heatmap], 170 + 26 * len(names), xaxis=x, yaxis=y))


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
    sides, marked = view.new_class(found[name])
    if (points := view.data.encoder.axis) is not None:
        return go.Figure(spectrum_figure(points, sides, None, list(marked)))
    if not len(marked):
        raise InputError(f"No measured column sets {quote(name)} apart. With text, see its words instead.")
    return _column_figure(view.data.encoder, sides, marked)


def chains(discovery: "Discovery") -> go.Figure:
    """The Gibbs sampler's draws, one line per chain."""
    if not discovery.draws:
        raise InputError("This result has no chains. They come from BrandClassifier(inference='gibbs').")
    return go.Figure(chains_figure(discovery.draws))


def _rows_of(found: Any) -> pl.DataFrame:
    if not hasattr(found, "to_frame"):
        raise InputError(
            f"This plot needs a fitted auditor, or what discover returned, and not a {type(found).__name__}. "
            "A Result shows its figures in its report."
        )
    return found.to_frame()


def _new_classes(discovery: "Discovery") -> list[dict[str, Any]]:
    """As summary.json has them."""
    return [vars(new) | {"typical_rows": np.add(new.typical_rows, 1)} for new in discovery.new_classes]


def _batch_view(model: Any, discovery: "Discovery", batch: Any, ids: Any = None) -> BatchView:
    data = _shown(model, _rows_of(discovery), batch, ids)
    if isinstance(model, OpenSetClassifier):
        data = replace(data, training=model._facts)
    if undo := discovery._undo_shift:
        data = replace(data, X=undo(data.X))
    return BatchView(data, _new_classes(discovery))


def _shown(model: Any, rows: pl.DataFrame, X: Any, ids: Any = None) -> ReportData:
    if X is None:
        raise InputError("There are no measurements to draw. Give the rows' features as X.")
    encoded, encoder = _matrix_of(model, X)
    for what, values in [("The data has", encoded.X), ("ids has", ids)]:
        if values is not None and len(values) != len(rows):
            raise InputError(
                f"{what} {count(len(values), 'row')}, but the result has {len(rows):,}. "
                "Give the rows that produced the result, in the same order."
            )
    if ids is not None:
        rows = rows.with_columns(id=pl.Series([None if one is None else str(one) for one in ids]))
    classes = list(map(str, getattr(model, "classes_", ())))
    return ReportData(rows, encoded.X, encoder, encoded.missing, classes=classes)


def _matrix_of(model: Any, X: Any) -> tuple[Encoded, Encoder]:
    """Rows as the model sees them."""
    if isinstance(model, TableEstimator):
        return model._encode(X), model._facts.encoder
    check_is_fitted(model)
    matrix = validate_data(model, X, dtype=np.float64, reset=False)
    names = tuple(getattr(model, "feature_names_in_", [f"x{j}" for j in range(matrix.shape[1])]))
    return Encoded(matrix), Encoder(names, True, None, (Numbers(names, fit_imputer(matrix)),), {})


def _column_figure(
    encoder: Encoder, sides: Sequence[Side], columns: np.ndarray, row: np.ndarray | None = None
) -> go.Figure:
    """One line per column, each on a scale of its own, under a heading that gives the values."""
    bands = [side.profile.band(columns).T for side in sides]
    ends = bands if row is None else [*bands, row]
    if len(sides) == 1:  # leave room around a lone class, or an ordinary value would sit at the edge
        _, low, high = bands[0]
        ends = [*ends, 2 * low - high, 2 * high - low]
    least, most = np.fmin.reduce(np.vstack(ends)), np.fmax.reduce(np.vstack(ends))

    def scaled(values: np.ndarray) -> np.ndarray:
        return np.divide(values - least, most - least, out=0.5 + 0 * values, where=most > least)

    def spoken(values: np.ndarray) -> list[str]:
        return list(map(cell_text, values, columns < encoder.n_numeric))

    lines = np.arange(len(columns))
    x = axis(visible=False, range=[-0.02, 1.02], fixedrange=True)
    y = axis(range=[len(lines) - 0.7, -0.7], tickvals=lines.tolist(), showticklabels=False, fixedrange=True)
    drawn = go.Figure(figure([], 50 + 48 * len(lines), xaxis=x, yaxis=y, showlegend=True))
    for side, band in zip(sides, bands, strict=True):
        mean, low, high = scaled(band)
        offset = 0.1 * (len(sides) - 1)
        bar = {"color": translucent(side.colour, 0.35), "thickness": 8, "width": 0}
        drawn.add_scatter(
            name=plotly_text(side.legend),
            x=mean,
            y=lines + offset if side.favoured else lines - offset,
            error_x=bar | {"array": high - mean, "arrayminus": mean - low},
            marker={"color": side.colour, "symbol": "circle" if side.favoured else "square", "size": 8},
            hovertext=list(map("Mean {}<br>Middle 80%: {} to {}".format, *map(spoken, band))),
        )
    if row is None:
        values = [
            " against ".join(means) for means in zip(*(spoken(one[0]) for one in bands[::-1]), strict=True)
        ]
    else:
        values = spoken(row)
        marker = {"color": INK, "symbol": "diamond-tall", "size": 15, "line": {"color": "white", "width": 1}}
        drawn.add_scatter(name="This row", x=scaled(row), y=lines, marker=marker, hovertext=values)
    for line, j in enumerate(columns):
        heading = f"{plotly_text(encoder.names[j], 200)}: <b>{values[line]}</b>"
        drawn.add_annotation(
            text=heading, x=0, xref="paper", xanchor="left", y=line, yshift=20, showarrow=False
        )
    return drawn.update_traces(mode="markers", hoverinfo="text")
