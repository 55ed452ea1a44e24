"""A row, or a class, beside the classes it is compared with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ._samples import Features
from ._space import affordable
from ._style import BLUE, INK, VERMILION, Figure, Trace, axis, figure, translucent
from ._text import number, plotly_text

SPREAD = (0.1, 0.9)  # the captions call this the middle 80%
MOST_COLUMNS = 8
MOST_POINTS = 1200  # of a spectrum: more than a figure has pixels across


class Profile(NamedTuple):
    """What a class looks like, column by column."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    sd: np.ndarray


class Side(NamedTuple):
    """One class in a comparison."""

    legend: str  # Plotly text
    profile: Profile
    favoured: bool  # the class that the result points to, as against the one it departs from

    @property
    def colour(self) -> str:
        return BLUE if self.favoured else VERMILION


def profile(X: np.ndarray, mask: np.ndarray) -> Profile | None:
    """Of the masked rows, or None if there are none."""
    rows = X[affordable(np.flatnonzero(mask), X.shape[1])].astype(np.float64)
    if not len(rows):
        return None
    low, high = np.quantile(rows, SPREAD, axis=0)
    return Profile(rows.mean(axis=0), low, high, rows.std(axis=0))


def comparison(
    features: Features, sides: Sequence[Side], row: np.ndarray | None = None, marked: Sequence[str] = ()
) -> Figure:
    """Spectra as curves, other data as its most telling columns: ``marked``, if they are known."""
    columns = [features.names.index(name) for name in marked if name in features.names][:MOST_COLUMNS]
    if features.axis is not None:
        return _spectra(features.axis, sides, row, columns)
    return _columns(features, sides, row, columns or telling_columns(sides, row))


def telling_columns(sides: Sequence[Side], row: np.ndarray | None) -> list[int]:
    """Where the row is much nearer either class than the other, or farthest from the only one."""
    profiles = [side.profile for side in sides]
    if not profiles:
        return list(range(0 if row is None else min(len(row), MOST_COLUMNS)))
    values = profiles[-1].mean if row is None else row
    gaps = [np.abs(values - one.mean) for one in profiles]
    lean = np.abs(gaps[0] - gaps[1]) if len(gaps) == 2 else gaps[0]
    spread = sum(one.sd for one in profiles) + lean / 100  # a constant column must not divide by zero
    score = np.divide(lean, spread, out=np.zeros_like(lean), where=spread > 0)
    return np.argsort(-score, kind="stable")[:MOST_COLUMNS].tolist()


def _columns(features: Features, sides: Sequence[Side], row: np.ndarray | None, columns: list[int]) -> Figure:
    """One line per column, each on a scale of its own."""
    drawn = [values for side in sides for values in side.profile[:3]] + ([] if row is None else [row])
    ends = np.array([values[columns] for values in drawn])
    least, width = ends.min(axis=0), np.ptp(ends, axis=0)

    def scaled(values: np.ndarray) -> np.ndarray:
        return np.divide(
            values[columns] - least, width, out=np.full(len(columns), 0.5), where=width > 0
        ).round(3)

    lines, traces = np.arange(len(columns)), []
    for side in sides:
        mean, low, high, _ = side.profile
        bar = {
            "array": (scaled(high) - scaled(mean)).tolist(),
            "arrayminus": (scaled(mean) - scaled(low)).tolist(),
        }
        traces.append(
            {
                "name": side.legend,
                "x": scaled(mean).tolist(),
                "y": (lines + (0.16 if side.favoured else -0.16)).tolist(),
                "marker": {
                    "color": side.colour,
                    "symbol": "circle" if side.favoured else "square",
                    "size": 8,
                },
                "error_x": {**bar, "color": translucent(side.colour, 0.35), "thickness": 8, "width": 0},
                "hovertext": [
                    f"Mean {number(mean[j])}<br>Middle 80%: {number(low[j])} to {number(high[j])}"
                    if j < features.n_numeric
                    else f"True of {mean[j]:.0%}"
                    for j in columns
                ],
            }
        )
    y_axis = axis(range=[len(columns) - 0.5, -0.5], tickvals=lines.tolist(), fixedrange=True)
    layout = {"yaxis": y_axis | {"ticktext": [plotly_text(features.names[j], 26) for j in columns]}}
    if row is not None:
        values = [number(row[j]) if j < features.n_numeric else "yes" if row[j] else "no" for j in columns]
        marker = {"color": INK, "symbol": "diamond-tall", "size": 13, "line": {"color": "white", "width": 1}}
        own = {"x": scaled(row).tolist(), "y": lines.tolist(), "hovertext": values, "yaxis": "y2"}
        traces.append({"name": "This row", "marker": marker, **own})
        layout["yaxis2"] = y_axis | {
            "ticktext": values,
            "overlaying": "y",
            "side": "right",
            "showgrid": False,
        }
    traces = [{"type": "scatter", "mode": "markers", "hoverinfo": "text", **trace} for trace in traces]
    x_axis = axis(visible=False, range=[-0.05, 1.05], fixedrange=True)
    return figure(traces, 70 + 34 * len(columns), xaxis=x_axis, showlegend=True, **layout)


def _spectra(points: np.ndarray, sides: Sequence[Side], row: np.ndarray | None, marked: list[int]) -> Figure:
    """The spectra, and below them their differences from the first class, which can be hard to see."""
    order = np.argsort(points)
    starts = np.arange(0, len(order), -(-len(order) // MOST_POINTS))
    widths = np.diff(starts, append=len(order))

    def binned(values: np.ndarray) -> np.ndarray:
        return (np.add.reduceat(values[order], starts) / widths).astype(np.float32)

    def panel(y_axis: str, baseline: np.ndarray | float) -> list[Trace]:
        def curve(values: np.ndarray, name: str, **style: object) -> Trace:
            place = {"x": binned(points), "y": binned(values - baseline), "yaxis": y_axis}
            legend = {"name": name, "legendgroup": name, "showlegend": y_axis == "y"}
            return {"type": "scatter", "mode": "lines", "hoverinfo": "x+y", **place, **legend, **style}

        band, traces = {"line": {"width": 0}, "showlegend": False, "hoverinfo": "skip"}, []
        for side in sides:
            line = {"color": side.colour, "width": 1.5, "dash": "solid" if side.favoured else "4px,2px"}
            fill = translucent(side.colour, 0.16)
            traces += [
                curve(side.profile.low, side.legend, **band),
                curve(side.profile.high, side.legend, **band, fill="tonexty", fillcolor=fill),
                curve(side.profile.mean, side.legend, line=line),
            ]
        return traces if row is None else [*traces, curve(row, "This row", line={"color": INK, "width": 1})]

    line = {
        "type": "line",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": INK, "width": 1, "dash": "dot"},
    }
    shapes = [
        line | {"x0": float(points[j]), "x1": float(points[j]), "opacity": 0.4}
        for j in marked
        if j < len(points)
    ]
    title = "Wavenumber or wavelength"
    if len(sides) + (row is not None) < 2:
        return figure(
            panel("y", 0.0), 300, xaxis=axis(title), yaxis=axis("Intensity"), shapes=shapes, showlegend=True
        )
    return figure(
        panel("y", 0.0) + panel("y2", sides[0].profile.mean),
        420,
        xaxis=axis(title, anchor="y2"),
        yaxis=axis("Intensity", domain=[0.44, 1]),
        yaxis2=axis("Difference", domain=[0, 0.38]),
        shapes=shapes,
    )
