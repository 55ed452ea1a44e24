"""A spectrum or a class beside the classes it is compared with. A missing stretch is a gap in the curve."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ._profiles import Side
from ._style import GREY, INK, Figure, Trace, axis, figure, plotly_text, translucent

MOST_POINTS = 1200  # more than a figure has pixels across


class ShapeFit(NamedTuple):
    """Each spectrum as offset + gain * reference + residual. The first two dwarf the rest."""

    offset: np.ndarray
    gain: np.ndarray
    residual: np.ndarray


def fit_shape(spectra: np.ndarray, reference: np.ndarray) -> ShapeFit:
    """By least squares over the measured points, along the last axis."""
    seen = ~np.isnan(spectra)
    n = np.maximum(seen.sum(axis=-1, keepdims=True), 1)
    level, base = (np.where(seen, one, 0).sum(axis=-1, keepdims=True) / n for one in (spectra, reference))
    shape = np.where(seen, reference - base, 0)
    cross, size = (np.nansum(shape * one, axis=-1, keepdims=True) for one in (spectra - level, shape))
    gain = np.divide(cross, size, out=np.zeros_like(cross), where=size > 0)
    offset = level - gain * base
    return ShapeFit(offset, gain, spectra - offset - gain * reference)


def binned(points: np.ndarray, values: np.ndarray, most: int = MOST_POINTS) -> np.ndarray:
    """Along a rising axis, with neighbouring points averaged if there are too many to see."""
    values = values[..., np.argsort(points)].astype(np.float64)
    starts = np.arange(0, len(points), -(-len(points) // most))
    total, n = (
        np.add.reduceat(one, starts, axis=-1) for one in (np.nan_to_num(values), 1 - np.isnan(values))
    )
    return np.divide(total, n, out=np.full_like(total, np.nan), where=n > 0)


def reference_of(points: np.ndarray, sides: Sequence[Side]) -> np.ndarray:
    """The first class's binned mean, bridged where it has no measurement. Zeros if there is none."""
    x = binned(points, points)
    mean = binned(points, sides[0].profile.mean) if sides else x * np.nan
    seen = ~np.isnan(mean)
    return np.interp(x, x[seen], mean[seen]) if seen.any() else np.zeros_like(x)


def spectrum_figure(
    points: np.ndarray, sides: Sequence[Side], row: np.ndarray | None, marked: Sequence[int] = ()
) -> Figure:
    """The spectra, and below them their differences from the first class, which can be hard to see."""
    x = binned(points, points).astype(np.float32)

    def panel(y_axis: str, view: Callable[[np.ndarray], np.ndarray], *, shaded: bool) -> list[Trace]:
        def curve(values: np.ndarray, name: str, **style: object) -> Trace:
            y = view(binned(points, values)).astype(np.float32)
            kind = {"type": "scatter", "mode": "lines", "hoverinfo": "x+y"}
            legend = {"name": plotly_text(name), "legendgroup": name, "showlegend": y_axis == "y"}
            return {"x": x, "y": y, "yaxis": y_axis, **kind, **legend, **style}

        edge, traces = {"line": {"width": 0}, "showlegend": False, "hoverinfo": "skip"}, []
        for side in sides:
            if shaded:
                fill = {"fill": "tonexty", "fillcolor": translucent(side.colour, 0.16)}
                traces.append(curve(side.profile.low, side.legend, **edge))
                traces.append(curve(side.profile.high, side.legend, **edge, **fill))
            line = {"color": side.colour, "width": 1.6, "dash": "solid" if side.favoured else "4px,2px"}
            traces.append(curve(side.profile.mean, side.legend, line=line))
        own = {"line": {"color": INK, "width": 0.9}, "meta": "row", "hoverinfo": "x"}
        return traces if row is None else [*traces, curve(row, "This row", **own)]

    dotted = {"color": GREY, "width": 1, "dash": "dot"}
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": dotted}
    shapes = [line | {"x0": float(points[j]), "x1": float(points[j])} for j in marked if j < len(points)]
    title, upper = "Wavenumber or wavelength", panel("y", np.asarray, shaded=True)
    if len(sides) + (row is not None) < 2:
        return figure(upper, 300, xaxis=axis(title), yaxis=axis("Intensity"), shapes=shapes, showlegend=True)
    reference = reference_of(points, sides)
    if row is None:
        lower = panel("y2", lambda values: values - reference, shaded=True)
    else:
        lower = panel("y2", lambda values: fit_shape(values, reference).residual, shaded=False)
    return figure(
        upper + lower,
        420,
        xaxis=axis(title, anchor="y2"),
        yaxis=axis("Intensity", domain=[0.46, 1]),
        yaxis2=axis("Difference" if row is None else "Difference in shape", domain=[0, 0.4]),
        shapes=shapes,
    )
