"""Curves: a spectrum or a class beside other classes, and the Gibbs sampler's chains."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ._style import COLOURS, GREY, INK, Figure, Trace, axis, figure, plotly_text, translucent
from ._view import Side

MOST_POINTS = 1200  # more than a figure has pixels across
MOST_DRAWS = 1000  # shown of each chain
DASHES = ("solid", "dot", "dash", "dashdot")


def spectrum_figure(
    points: np.ndarray, sides: Sequence[Side], row: np.ndarray | None, marked: Sequence[int] = ()
) -> Figure:
    """The spectra, and below them their differences from the first class, which can be hard to see.

    A missing stretch is a gap in the curve.
    """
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
        lower = panel("y2", lambda values: fit_shape(values, reference)[1], shaded=False)
    return figure(
        upper + lower,
        420,
        xaxis=axis(title, anchor="y2"),
        yaxis=axis("Intensity", domain=[0.46, 1]),
        yaxis2=axis("Difference" if row is None else "Difference in shape", domain=[0, 0.4]),
        shapes=shapes,
    )


def binned(points: np.ndarray, values: np.ndarray, most: int = MOST_POINTS) -> np.ndarray:
    """Along a rising axis, with neighbouring points averaged if there are too many to see."""
    values = values[..., np.argsort(points)].astype(np.float64)
    starts = np.arange(0, len(points), -(-len(points) // most))
    total = np.add.reduceat(np.nan_to_num(values), starts, axis=-1)
    n = np.add.reduceat(1 - np.isnan(values), starts, axis=-1)
    return np.divide(total, n, out=np.full_like(total, np.nan), where=n > 0)


def reference_of(points: np.ndarray, sides: Sequence[Side]) -> np.ndarray:
    """The first class's binned mean, bridged where it has no measurement. Zeros if there is none."""
    x = binned(points, points)
    mean = binned(points, sides[0].profile.mean) if sides else x * np.nan
    seen = ~np.isnan(mean)
    return np.interp(x, x[seen], mean[seen]) if seen.any() else np.zeros_like(x)


def fit_shape(spectra: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each spectrum as offset + gain * reference + residual, by least squares over its measured points.

    Returns (..., 2) the offset and gain, which dwarf the rest, and the residual.
    """
    seen = ~np.isnan(spectra)
    n = np.maximum(seen.sum(axis=-1, keepdims=True), 1)
    level, base = (np.where(seen, one, 0).sum(axis=-1, keepdims=True) / n for one in (spectra, reference))
    shape = np.where(seen, reference - base, 0)
    cross, size = (np.nansum(shape * one, axis=-1, keepdims=True) for one in (spectra - level, shape))
    gain = np.divide(cross, size, out=np.zeros_like(cross), where=size > 0)
    offset = level - gain * base
    return np.hstack([offset, gain]), spectra - offset - gain * reference


def quantity_name(key: str) -> str:
    return key.removeprefix("n_").replace("_", " ").capitalize()


def chains_figure(draws: Mapping[str, np.ndarray]) -> Figure:
    """Each sampled quantity against the draw's number, one line per chain."""
    traces, layout = [], {}
    for panel, (key, chains) in enumerate(draws.items(), start=1):
        suffix, top = panel if panel > 1 else "", 1 - (panel - 1) / len(draws)
        step = -(-chains.shape[1] // MOST_DRAWS)
        layout[f"yaxis{suffix}"] = axis(quantity_name(key), domain=[max(0, top - 0.88 / len(draws)), top])
        layout["xaxis"] = axis("Draw", anchor=f"y{suffix}")
        kind = {"type": "scatter", "mode": "lines", "opacity": 0.75, "dx": step, "yaxis": f"y{suffix}"}
        for k, chain in enumerate(chains):
            legend = {"name": f"Chain {k + 1}", "legendgroup": f"Chain {k + 1}", "showlegend": panel == 1}
            line = {"color": COLOURS[k % len(COLOURS)], "width": 1, "dash": DASHES[k % len(DASHES)]}
            traces.append({"y": chain[::step].astype(np.float32), "line": line, **kind, **legend})
    return figure(traces, 80 + 150 * len(draws), **layout)


def diagnostics(draws: Mapping[str, np.ndarray]) -> list[tuple[str, float | None, float | None]]:
    """Each quantity's R-hat and effective sample size, or None where it has none."""
    from arviz_stats.base import array_stats  # slow to import, and needed only after a Gibbs run

    def measure(statistic: Callable[[np.ndarray], Any], chains: np.ndarray) -> float | None:
        if len(chains) == 1:  # then its two halves must agree
            chains = chains[0, chains.size % 2 :].reshape(2, -1)
        chains = chains.round(6)  # both statistics use ranks, which would magnify rounding error
        with np.errstate(all="ignore"):
            value = float(statistic(chains)) if chains.size and np.ptp(chains) else np.nan
        return None if np.isnan(value) else value

    return [
        (quantity_name(key), measure(array_stats.rhat, chains), measure(array_stats.ess, chains))
        for key, chains in draws.items()
    ]
