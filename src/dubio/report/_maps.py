"""Rows as points on a plane."""

from textwrap import shorten
from typing import Any

import numpy as np

from ..stats._groups import count_codes
from ._data import at_most
from ._style import COLOURS, GREY, INK, RULE, Figure, Trace, axis, figure, plotly_text, shown
from ._view import ResultView

MOST_POINTS = 4000  # besides the notable rows; SVG draws so many at once, and needs no graphics card
LEAST_PER_CLASS = 30  # so that sampling hides no small class
# Six colours against seven shapes, so that 42 classes differ, and neighbours differ in both.
SYMBOLS = ("circle", "square", "diamond", "cross", "star", "pentagon", "hourglass")
MOST_IN_LEGEND = len(COLOURS) * len(SYMBOLS)
LONGEST_TEXT = 80
REACH = 0.5  # how far beyond the bulk of the points the map extends, in widths of that bulk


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
            self.titles = [plotly_text(name) for name in view.data.features.names]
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


def choose(codes: np.ndarray, notable: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """The ``notable`` positions, and a sample of the ``ordinary`` ones."""
    largest = np.argsort(-np.bincount(codes[ordinary] + 1), kind="stable")[: 2 * MOST_IN_LEGEND] - 1
    floors = [at_most(LEAST_PER_CLASS, ordinary[codes[ordinary] == k]) for k in largest]
    return np.unique(np.concatenate([notable, at_most(MOST_POINTS, ordinary), *floors]))


def within_reach(values: np.ndarray, bulk: np.ndarray) -> np.ndarray:
    """A point that would squash the rest is drawn at the edge."""
    low, high = np.quantile(bulk, [0.02, 0.98], axis=0, method="nearest")
    reach = np.where(high > low, REACH * (high - low), np.inf)
    return np.clip(values, low - reach, high + reach)
