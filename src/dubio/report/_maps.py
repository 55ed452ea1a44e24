"""Rows as points on a plane."""

from collections.abc import Callable, Sequence
from textwrap import shorten
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..stats._projection import Projection
from ._data import ReportData, at_most
from ._style import COLOURS, GREY, INK, RULE, Figure, Trace, axis, figure, plotly_text, shown

MOST_POINTS = 4000  # besides the notable rows; SVG draws so many at once, and needs no graphics card
LEAST_PER_CLASS = 30  # so that sampling hides no small class
# Six colours against seven shapes, so that 42 classes differ, and neighbours differ in both.
SYMBOLS = ("circle", "square", "diamond", "cross", "star", "pentagon", "hourglass")
MOST_IN_LEGEND = len(COLOURS) * len(SYMBOLS)
LONGEST_TEXT = 80
REACH = 0.5  # how far beyond the bulk of the points the map extends, in widths of that bulk

Facts: TypeAlias = Callable[[dict[str, Any]], list[str]]  # the lines of a row's tooltip


class Points(NamedTuple):
    positions: np.ndarray  # (m,) among the shown rows
    numbers: np.ndarray  # (m,) as in rows.csv
    xy: np.ndarray  # (m, 2)
    hover: np.ndarray  # (m,) Plotly text
    titles: tuple[str, str]


def choose(codes: np.ndarray, notable: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """The ``notable`` positions, and a sample of the ``ordinary`` ones."""
    largest = np.argsort(-np.bincount(codes[ordinary] + 1), kind="stable")[: 2 * MOST_IN_LEGEND] - 1
    floors = [at_most(LEAST_PER_CLASS, ordinary[codes[ordinary] == k]) for k in largest]
    return np.unique(np.concatenate([notable, at_most(MOST_POINTS, ordinary), *floors]))


def locate(data: ReportData, space: Projection, positions: np.ndarray, facts: Facts) -> Points:
    """Two columns are their own map. A point that would squash the rest is drawn at the edge."""
    X, numbers, hover = data.X[positions], data.rows["row"].to_numpy(), hover_texts(data, positions, facts)
    if X.shape[1] == 2:
        x, y = map(plotly_text, data.features.names)
        return Points(positions, numbers[positions], X.astype(np.float64), hover, (x, y))
    xy = space.apply(X)[:, :2]
    return Points(positions, numbers[positions], within_reach(xy, xy).astype(np.float32), hover, ("", ""))


def within_reach(values: np.ndarray, bulk: np.ndarray) -> np.ndarray:
    low, high = np.quantile(bulk, [0.02, 0.98], axis=0, method="nearest")
    reach = np.where(high > low, REACH * (high - low), np.inf)
    return np.clip(values, low - reach, high + reach)


def hover_texts(data: ReportData, positions: np.ndarray, facts: Facts) -> np.ndarray:
    def hover(record: dict[str, Any]) -> str:
        lines = facts(record)
        if record.get("text"):
            lines.append(shorten(record["text"], LONGEST_TEXT, placeholder="…"))
        if data.missing is not None and data.missing[record["position"]].any():
            lines.append("Some values are missing, so its place is estimated.")
        name, *rest = (plotly_text(shown(line, LONGEST_TEXT)) for line in (record["name"], *lines))
        return "<br>".join([f"<b>{name}</b>", *rest])

    return np.array(list(map(hover, data.records(positions))))


def layer(points: Points, mask: np.ndarray, name: str, **marker: Any) -> list[Trace]:
    """A trace of the masked points, if there are any. Each carries its row's number, for clicks."""
    trace = {
        "type": "scatter",
        "mode": "markers",
        "name": plotly_text(name),
        "legendgroup": name,  # whole, for the page's own legend
        "x": points.xy[mask, 0],
        "y": points.xy[mask, 1],
        "customdata": points.numbers[mask].tolist(),
        "hovertext": points.hover[mask].tolist(),
        "hoverinfo": "text",
        "marker": {"size": 8 if len(mask) < MOST_POINTS / 4 else 5, **marker},
    }
    return [trace] if mask.any() else []


def class_layers(
    points: Points, codes: np.ndarray, names: Sequence[str], n_new: int = 0, notable: np.ndarray | None = None
) -> list[Trace]:
    """One layer for each class that the legend has room for. The last ``n_new`` are outlined.

    Those come first, then the classes with most ``notable`` rows, then the largest.
    """
    n_notable = np.bincount(codes[:0] if notable is None else codes[notable & (codes >= 0)], None, len(names))
    codes, is_new = codes[points.positions], np.arange(len(names)) >= len(names) - n_new
    sizes = np.bincount(codes[codes >= 0], minlength=len(names))
    named = np.sort(np.lexsort((-sizes, -n_notable, ~is_new, sizes == 0))[:MOST_IN_LEGEND])
    traces = layer(points, (codes >= 0) & ~np.isin(codes, named), "Other classes", color=GREY, opacity=0.4)
    for rank, k in enumerate(named):
        style = {"line": {"color": INK, "width": 1}} if is_new[k] else {"opacity": 0.75}
        colour, symbol = COLOURS[rank % len(COLOURS)], SYMBOLS[rank % len(SYMBOLS)]
        traces += layer(points, codes == k, names[k], color=colour, symbol=symbol, **style)
    return traces


def map_figure(points: Points, traces: list[Trace]) -> Figure:
    frame = {"showline": True, "mirror": True, "linecolor": RULE}
    x, y = (axis(title, showticklabels=bool(title), showgrid=bool(title), **frame) for title in points.titles)
    drawn = figure(traces, 520, xaxis=x, yaxis=y, showlegend=True)
    drawn["layout"]["legend"]["itemsizing"] = "constant"
    return drawn
