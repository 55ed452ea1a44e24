"""The figures: maps of the rows, spectra beside their classes, and the Gibbs sampler's chains."""

import math
from collections.abc import Callable, Mapping, Sequence
from textwrap import shorten
from typing import Any

import numpy as np

from ..stats._groups import count_codes, stratified_sample
from ._style import COLOURS, GREY, INK, RULE, Figure, Trace, axis, figure, plotly_text, shown, translucent
from ._view import ResultView, Side

MOST_POINTS = 4000  # besides the notable rows; SVG draws so many at once, and needs no graphics card
# Six colours against seven shapes, so that 42 classes differ, and neighbours differ in both.
SYMBOLS = ("circle", "square", "diamond", "cross", "star", "pentagon", "hourglass")
MOST_IN_LEGEND = len(COLOURS) * len(SYMBOLS)
LONGEST_TEXT = 80
REACH = 0.5  # how far beyond the bulk of the points the map extends, in widths of that bulk
MOST_BINS = 1200  # more than a figure has pixels across
MOST_DRAWS = 1000  # shown of each chain
DASHES = ("solid", "dot", "dash", "dashdot")


class Points:
    """The rows at ``positions``, of which layers are drawn. Masks and codes are of all the view's rows."""

    def __init__(self, view: ResultView, positions: np.ndarray, xy: np.ndarray | None = None) -> None:
        """Without ``xy``, two columns are their own map, and more are flattened."""
        self.view, self.positions = view, positions
        self.hover = np.array([self._tooltip(record) for record in view.data.records(positions)])
        self.titles = ["", ""]
        X = view.data.X[positions]
        if xy is not None:
            self.xy = xy
        elif X.shape[1] == 2:
            self.xy = X.astype(np.float64)
            self.titles = [plotly_text(name) for name in view.data.encoder.names]
        else:
            flat = view.space.apply(X)[:, :2]
            self.xy = within_reach(flat, flat).astype(np.float32)

    def _tooltip(self, record: dict[str, Any]) -> str:
        lines, missing = self.view.facts(record), self.view.data.missing
        if record.get("text"):
            lines.append(shorten(record["text"], LONGEST_TEXT, placeholder="…"))
        if missing is not None and missing[record["position"]].any():
            lines.append("Some values are missing, so its place is estimated.")
        name, *rest = (plotly_text(shown(line, LONGEST_TEXT)) for line in (record["name"], *lines))
        return "<br>".join([f"<b>{name}</b>", *rest])

    def layer(self, mask: np.ndarray, name: str, **marker: Any) -> Trace:
        """Each point carries its row's number, for clicks."""
        drawn = mask[self.positions]
        return {
            "type": "scatter",
            "mode": "markers",
            "name": plotly_text(name),
            "legendgroup": name,  # whole, for the page's own legend
            "x": self.xy[drawn, 0],
            "y": self.xy[drawn, 1],
            "customdata": self.view.data.rows["row"].gather(self.positions[drawn]).to_list(),
            "hovertext": self.hover[drawn].tolist(),
            "hoverinfo": "text",
            "marker": {"size": 8 if len(drawn) < MOST_POINTS / 4 else 5, **marker},
        }

    def class_layers(self, codes: np.ndarray, notable: np.ndarray, n_new: int = 0) -> list[Trace]:
        """One for each class that the legend has room for. The last ``n_new`` are outlined.

        Those come first, then the classes with most ``notable`` rows, then the largest.
        """
        names = self.view.names
        sizes, n_notable = (count_codes(codes[rows], len(names)) for rows in (self.positions, notable))
        is_new = np.arange(len(names)) >= len(names) - n_new
        named = np.sort(np.lexsort((-sizes, -n_notable, ~is_new, sizes == 0))[:MOST_IN_LEGEND])
        traces = [self.layer((codes >= 0) & ~np.isin(codes, named), "Other classes", color=GREY, opacity=0.4)]
        for rank, k in enumerate(named):
            style = {"line": {"color": INK, "width": 1}} if is_new[k] else {"opacity": 0.75}
            colour, symbol = COLOURS[rank % len(COLOURS)], SYMBOLS[rank % len(SYMBOLS)]
            traces.append(self.layer(codes == k, names[k], color=colour, symbol=symbol, **style))
        return traces

    def figure(self, layers: list[Trace], **layout: Any) -> Figure:
        """Empty layers are left out."""
        frame = {"showline": True, "mirror": True, "linecolor": RULE}
        x, y = (axis(one, showticklabels=bool(one), showgrid=bool(one), **frame) for one in self.titles)
        drawn = figure(
            [one for one in layers if len(one["x"])], 520, xaxis=x, yaxis=y, showlegend=True, **layout
        )
        drawn["layout"]["legend"]["itemsizing"] = "constant"
        return drawn


def choose(notable: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The ``notable`` positions, and a sample that hides no small class among the ``codes`` but -1."""
    return np.union1d(notable, stratified_sample(codes, MOST_POINTS, 1, np.random.default_rng(0)))


def within_reach(values: np.ndarray, bulk: np.ndarray) -> np.ndarray:
    """A point that would squash the rest is drawn at the edge."""
    low, high = np.quantile(bulk, [0.02, 0.98], axis=0, method="nearest")
    reach = np.where(high > low, REACH * (high - low), np.inf)
    return np.clip(values, low - reach, high + reach)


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


def binned(points: np.ndarray, values: np.ndarray, most: int = MOST_BINS) -> np.ndarray:
    """Along a rising axis, with neighbouring points averaged if there are too many to see."""
    values = values[..., np.argsort(points)].astype(np.float64)
    starts = np.arange(0, len(points), math.ceil(len(points) / most))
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
    traces, axes = [], {"xaxis": axis("Draw")}
    for panel, (key, chains) in enumerate(draws.items(), start=1):
        axes[f"yaxis{panel}"] = axis(quantity_name(key))
        step = math.ceil(chains.shape[1] / MOST_DRAWS)
        kind = {"type": "scatter", "mode": "lines", "opacity": 0.75, "dx": step, "yaxis": f"y{panel}"}
        for k, chain in enumerate(chains):
            legend = {"name": f"Chain {k + 1}", "legendgroup": f"Chain {k + 1}", "showlegend": panel == 1}
            line = {"color": COLOURS[k % len(COLOURS)], "width": 1, "dash": DASHES[k % len(DASHES)]}
            traces.append({"y": chain[::step].astype(np.float32), "line": line, **kind, **legend})
    return figure(traces, 80 + 150 * len(draws), grid={"rows": len(draws), "columns": 1}, **axes)


def diagnostics(draws: Mapping[str, np.ndarray]) -> list[tuple[str, float | None, float | None]]:
    """Each quantity's R-hat and effective sample size, or None where it has none."""
    from arviz_stats.base import array_stats  # slow to import, and needed only after a Gibbs run

    from ..papers.brand._gibbs import diagnostic

    return [
        (quantity_name(key), diagnostic(array_stats.rhat, chains), diagnostic(array_stats.ess, chains))
        for key, chains in draws.items()
    ]
