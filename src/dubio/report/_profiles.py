"""A row, or a class, beside the classes it is compared with."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..features._encoder import Features
from ._discriminants import affordable
from ._style import BLUE, GREY, INK, VERMILION, Figure, Trace, axis, figure, translucent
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
    """One line per column, each on a scale of its own, under a heading that gives the values."""
    drawn = [values for side in sides for values in side.profile[:3]] + ([] if row is None else [row])
    if len(sides) == 1:  # leave room around a lone class, or an ordinary value would sit at the edge
        _, low, high, _ = sides[0].profile
        drawn += [2 * low - high, 2 * high - low]
    ends = np.array([values[columns] for values in drawn])
    least, width, lines = ends.min(axis=0), np.ptp(ends, axis=0), np.arange(len(columns))

    def scaled(values: np.ndarray) -> np.ndarray:
        middle = np.full(len(columns), 0.5)
        return np.divide(values[columns] - least, width, out=middle, where=width > 0).round(3)

    def spoken(value: float, j: int) -> str:
        if j < features.n_numeric:
            return number(value)
        return "yes" if value == 1 else "no" if value == 0 else f"{value:.0%} yes"

    def marks(name: str, values: np.ndarray, offset: float, hover: list[str], **marker: object) -> Trace:
        place = {"x": scaled(values).tolist(), "y": (lines + offset).tolist()}
        kind = {"type": "scatter", "mode": "markers", "hoverinfo": "text"}
        return {"name": name, "marker": marker, "hovertext": hover, **place, **kind}

    gap, traces = 0.1 * (len(sides) - 1), []
    for side in sides:
        mean, low, high, _ = side.profile
        hover = [
            f"Mean {spoken(mean[j], j)}<br>Middle 80%: {spoken(low[j], j)} to {spoken(high[j], j)}"
            for j in columns
        ]
        offset, symbol = (gap, "circle") if side.favoured else (-gap, "square")
        bar = {
            "array": (scaled(high) - scaled(mean)).round(3).tolist(),
            "arrayminus": (scaled(mean) - scaled(low)).round(3).tolist(),
            "color": translucent(side.colour, 0.35),
            "thickness": 8,
            "width": 0,
        }
        traces.append(
            marks(side.legend, mean, offset, hover, color=side.colour, symbol=symbol, size=8)
            | {"error_x": bar}
        )
    if row is None:
        values = [" against ".join(spoken(side.profile.mean[j], j) for side in sides[::-1]) for j in columns]
    else:
        values, outline = [spoken(row[j], j) for j in columns], {"color": "white", "width": 1}
        traces.append(
            marks("This row", row, 0, values, color=INK, symbol="diamond-tall", size=15, line=outline)
        )

    place = {"x": 0, "xref": "paper", "xanchor": "left", "yshift": 20, "showarrow": False}
    headings = [
        {"text": f"{plotly_text(features.names[j])}: <b>{value}</b>", "y": line, **place}
        for line, (j, value) in enumerate(zip(columns, values, strict=True))
    ]
    return figure(
        traces,
        50 + 48 * len(columns),
        xaxis=axis(visible=False, range=[-0.02, 1.02], fixedrange=True),
        yaxis=axis(
            range=[len(columns) - 0.7, -0.7], tickvals=lines.tolist(), showticklabels=False, fixedrange=True
        ),
        annotations=headings,
        showlegend=True,
    )


def _spectra(points: np.ndarray, sides: Sequence[Side], row: np.ndarray | None, marked: list[int]) -> Figure:
    """The spectra, and below them their differences from the first class, which can be hard to see."""
    order = np.argsort(points)
    starts = np.arange(0, len(order), -(-len(order) // MOST_POINTS))
    widths = np.diff(starts, append=len(order))

    def binned(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values[order].astype(np.float64), starts) / widths

    def panel(y_axis: str, view: Callable[[np.ndarray], np.ndarray], *, shaded: bool) -> list[Trace]:
        def curve(values: np.ndarray, name: str, **style: object) -> Trace:
            x, y = binned(points).astype(np.float32), view(binned(values)).astype(np.float32)
            kind = {"type": "scatter", "mode": "lines", "hoverinfo": "x+y"}
            legend = {"name": name, "legendgroup": name, "showlegend": y_axis == "y"}
            return {"x": x, "y": y, "yaxis": y_axis, **kind, **legend, **style}

        edge, traces = {"line": {"width": 0}, "showlegend": False, "hoverinfo": "skip"}, []
        for side in sides:
            if shaded:
                fill = {"fill": "tonexty", "fillcolor": translucent(side.colour, 0.16)}
                traces.append(curve(side.profile.low, side.legend, **edge))
                traces.append(curve(side.profile.high, side.legend, **edge, **fill))
            line = {"color": side.colour, "width": 1.6, "dash": "solid" if side.favoured else "4px,2px"}
            traces.append(curve(side.profile.mean, side.legend, line=line))
        return traces if row is None else [*traces, curve(row, "This row", line={"color": INK, "width": 0.9})]

    line = {
        "type": "line",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": GREY, "width": 1, "dash": "dot"},
    }
    shapes = [line | {"x0": float(points[j]), "x1": float(points[j])} for j in marked if j < len(points)]
    title, upper = "Wavenumber or wavelength", panel("y", np.asarray, shaded=True)
    if len(sides) + (row is not None) < 2:
        return figure(upper, 300, xaxis=axis(title), yaxis=axis("Intensity"), shapes=shapes, showlegend=True)
    reference = binned(sides[0].profile.mean)
    if row is None:
        lower = panel("y2", lambda values: values - reference, shaded=True)
    else:
        lower = panel("y2", lambda values: shape_difference(values, reference), shaded=False)
    return figure(
        upper + lower,
        420,
        xaxis=axis(title, anchor="y2"),
        yaxis=axis("Intensity", domain=[0.46, 1]),
        yaxis2=axis("Difference" if row is None else "Difference in shape", domain=[0, 0.4]),
        shapes=shapes,
    )


def shape_difference(spectrum: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """What no offset and scaling of the reference explains. In one spectrum those two dwarf the rest."""
    spectrum, reference = spectrum - spectrum.mean(), reference - reference.mean()
    return spectrum - reference * (reference @ spectrum / (reference @ reference) if reference.any() else 0)
