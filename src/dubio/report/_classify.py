"""A classified batch's figures."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from .._wording import probability
from ..estimators._discovery import NewClass
from ..stats._projection import Projection
from ._discriminants import discriminants
from ._maps import Points, choose, class_layers, layer, locate, map_figure
from ._profiles import Profile, Side, comparison, profile
from ._samples import Labelled, Samples, class_codes, class_names
from ._style import COLOURS, INK, Figure, axis, figure
from ._text import plotly_text

MOST_STRAYS = 1000
MOST_DRAWS = 1000  # shown of each chain
DASHES = ("solid", "dot", "dash", "dashdot")


class BatchView:
    """The rows of a classified batch, and what its figures share."""

    def __init__(
        self, samples: Samples, new_classes: Sequence[NewClass], training: Labelled | None = None
    ) -> None:
        self.samples, self.new_classes, self.training = samples, new_classes, training
        labels = samples.rows["label"]
        self.names = class_names(labels.filter(samples.having("known"))) + [new.name for new in new_classes]
        self.codes = class_codes(labels, self.names)  # -1 for a stray
        self._known: dict[str, Profile | None] = {}

    @cached_property
    def space(self) -> Projection:
        return discriminants(self.samples.X, self.codes)

    @cached_property
    def strays(self) -> np.ndarray:
        """Positions of the strays, most surely novel first."""
        strays = np.flatnonzero(self.samples.having("stray"))
        proba = self.samples.rows["novelty_proba"].to_numpy()[strays]
        return strays[np.argsort(-proba, kind="stable")[:MOST_STRAYS]]

    @cached_property
    def doubted(self) -> np.ndarray:
        """Positions of the strays, and then of the other rejected claims, lowest p-value first."""
        rows = self.samples.rows
        if "conforms" not in rows.columns:
            return self.strays
        rejected = np.flatnonzero(
            rows["conforms"].eq_missing(False).to_numpy() & ~self.samples.having("stray")
        )
        order = np.argsort(rows["p_value"].to_numpy()[rejected], kind="stable")
        return np.append(self.strays, rejected[order[:MOST_STRAYS]])

    def typical(self, new: NewClass) -> np.ndarray:
        """Positions among the samples of a new class's typical rows, most typical first."""
        numbers, wanted = self.samples.rows["row"].to_numpy(), np.array(new.typical_rows, dtype=np.int64) + 1
        held = np.flatnonzero(np.isin(numbers, wanted))
        return held[np.nonzero(wanted[:, None] == numbers[held])[1]]

    @cached_property
    def points(self) -> Points:
        notable = np.concatenate([self.strays, *map(self.typical, self.new_classes)])
        positions = choose(self.codes, notable, np.flatnonzero(self.codes >= 0))
        hover = [_hover(record) for record in self.samples.records(positions)]
        return locate(self.samples, self.space, positions, hover)

    def class_map(self) -> Figure:
        points = self.points
        strays = layer(points, self.codes[points.positions] < 0, "Stray", color=INK, symbol="x", size=9)
        return map_figure(
            points, class_layers(points, self.codes, self.names, len(self.new_classes)) + strays
        )

    def novelty_map(self) -> Figure:
        points, traces = self.points, []
        proba = self.samples.rows["novelty_proba"].to_numpy()[points.positions].astype(np.float32)
        kinds = [("known", "Known class", "circle"), ("new", "New class", "diamond"), ("stray", "Stray", "x")]
        for status, name, symbol in kinds:
            mask, outline = self.samples.having(status)[points.positions], {"color": INK, "width": 0.5}
            traces += layer(
                points, mask, name, color=proba[mask], coloraxis="coloraxis", symbol=symbol, line=outline
            )
        drawn = map_figure(points, traces)
        bar = {
            "title": {"text": "Chance of no known class", "side": "right"},
            "tickformat": ".0%",
            "thickness": 12,
        }
        drawn["layout"]["coloraxis"] = {"colorscale": "Cividis", "cmin": 0, "cmax": 1, "colorbar": bar}
        return drawn

    def new_class(self, new: NewClass) -> Figure:
        """A new class beside the known class that it is nearest to."""
        sides = self._known_class(new.nearest_known)
        if own := profile(self.samples.X, self.codes == self.names.index(new.name)):
            sides.append(Side(plotly_text(new.name), own, favoured=True))
        return (
            comparison(self.samples.features, sides, marked=list(new.features)) if sides else figure([], 10)
        )

    def explanation(self, position: int) -> Figure:
        """One row beside the known class that it is nearest to, and any other that it is said to be."""
        row = self.samples.rows.row(int(position), named=True)
        sides = self._known_class(row["nearest_known"])
        if row.get("conforms") is not None and row["claimed"] != str(row["nearest_known"]):
            sides = self._known_class(row["claimed"], "claimed") + [
                side._replace(favoured=True) for side in sides
            ]
        return comparison(self.samples.features, sides, self.samples.X[position])

    def _known_class(self, label: object, role: str = "nearest known") -> list[Side]:
        """As training shows it or, failing that, as the batch does. Neither may hold a row of it."""
        name = str(label)
        if name not in self._known:
            X, labels = self.training or (self.samples.X, self.samples.rows["label"])
            self._known[name] = profile(X, class_codes(_series(labels), [name]) == 0)
        found = self._known[name]
        return [Side(f"{plotly_text(name, 24)} ({role})", found, favoured=False)] if found else []


def _series(labels: Any) -> pl.Series:
    return labels if isinstance(labels, pl.Series) else pl.Series(np.asarray(labels).tolist())


def _hover(record: dict[str, Any]) -> str:
    name, label = plotly_text(record["name"], 60), plotly_text(record["label"])
    return f"<b>{name}</b><br>{label}<br>No known class: {plotly_text(probability(record['novelty_proba']))}"


def quantity_name(key: str) -> str:
    return key.removeprefix("n_").replace("_", " ").capitalize()


def chains_figure(draws: Mapping[str, np.ndarray]) -> Figure:
    """Each sampled quantity against the draw's number, one line per chain."""
    traces, layout = [], {}
    for panel, (key, chains) in enumerate(draws.items(), start=1):
        suffix, top, step = (
            panel if panel > 1 else "",
            1 - (panel - 1) / len(draws),
            -(-chains.shape[1] // MOST_DRAWS),
        )
        layout[f"yaxis{suffix}"] = axis(
            plotly_text(quantity_name(key)), domain=[max(0, top - 0.88 / len(draws)), top]
        )
        layout["xaxis"] = axis("Draw", anchor=f"y{suffix}")
        for k, chain in enumerate(chains):
            name = f"Chain {k + 1}"
            traces.append(
                {
                    "type": "scatter",
                    "mode": "lines",
                    "y": chain[::step].astype(np.float32),
                    "dx": step,
                    "yaxis": f"y{suffix}",
                    "name": name,
                    "legendgroup": name,
                    "showlegend": panel == 1,
                    "opacity": 0.75,
                    "line": {"color": COLOURS[k % len(COLOURS)], "width": 1, "dash": DASHES[k % len(DASHES)]},
                }
            )
    return figure(traces, 80 + 150 * len(draws), **layout)
