"""An audit's rows as classes, which is how labels, values and tags are all drawn."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from .._wording import probability
from ..stats._projection import Projection
from ._data import ReportData, at_most, class_codes
from ._discriminants import discriminants
from ._maps import Points, choose, class_layers, hover_texts, layer, locate, map_figure, within_reach
from ._profiles import Contrast
from ._style import BLUE, GREY, INK, Figure, Trace, number
from ._view import Centres, ResultView, Role

MOST_RINGED = 1000
MOST_OTHERS = 200  # on the map: rows with no label, and again outliers
N_RANGES = 6  # of values, with as many rows in each


class LabelView(ResultView):
    """``codes`` are the labels that there is no cause to doubt."""

    target = "label"

    def __init__(self, data: ReportData) -> None:
        names, self.given, self.suggested = self._as_classes(data)
        self.flagged, self.disputed, self.corrected = map(data.having, ("flagged", "disputed", "corrected"))
        self.outliers = data.where(pl.col("outlier"))
        trusted = np.where(self.corrected, self.suggested, np.where(self.flagged, -1, self.given))
        super().__init__(data, names, np.where(self.outliers, -1, trusted))

    def _as_classes(self, data: ReportData) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The names, and the codes of what is recorded and of what is suggested."""
        given, suggested = data.rows["label"], data.rows["suggested_label"]
        names = list(dict.fromkeys([*data.classes, *map(str, suggested.drop_nulls().unique().sort())]))
        return names, class_codes(given, names), class_codes(suggested, names)

    def members(self, name: str) -> tuple[ReportData, np.ndarray]:
        return self.data, self.codes == self.names.index(name)

    def contrast(self, position: int) -> Contrast:
        """Its label, and the class suggested for it or else the next nearest."""
        given, suggested = self.given[position], self.suggested[position]
        own = Role(self.name(given), "label") if given >= 0 else Role(self.name(suggested), "suggested")
        if given >= 0 and suggested not in (given, -1):
            role = "re-checked" if self.corrected[position] else "suggested"
            return self.between(own, Role(self.name(suggested), role, True))
        if self.outliers[position]:
            return self.between(own, departs=True)
        rival = self._centres.runner_up(self.data.X[position], suggested if given < 0 else given)
        return self.between(Role(self.name(rival), "next nearest"), own._replace(favoured=True))

    @cached_property
    def _centres(self) -> Centres:
        return Centres(self.space, self.data.X, self.codes)

    @cached_property
    def space(self) -> Projection:
        """In which each cluster of outliers stands apart, as a class does."""
        codes, clusters = self.codes, self.data.rows["outlier_cluster"]
        apart = len(self.names) + clusters.fill_null(0).cast(pl.Int64).to_numpy()
        return discriminants(self.data.X, np.where(clusters.is_null(), codes, apart))

    @cached_property
    def suspects(self) -> np.ndarray:
        """Positions of the flagged rows and then the disputed ones, worst first."""
        worst = np.argsort(-self.data.rows["mislabel_proba"].to_numpy(), kind="stable")
        return np.append(worst[self.flagged[worst]], worst[self.disputed[worst]])

    @cached_property
    def mapped(self) -> np.ndarray:
        others = [at_most(MOST_OTHERS, np.flatnonzero(mask)) for mask in (self.given < 0, self.outliers)]
        ordinary = np.flatnonzero(self.data.having("ok", "confirmed", "corrected"))
        return choose(self.given, np.concatenate([self.suspects[:MOST_RINGED], *others]), ordinary)

    def map(self, *, clean: bool = False) -> Figure:
        """A ``clean`` result has no suspects to ring."""
        points = locate(self.data, self.space, self.mapped, self._facts)
        blanks = layer(points, self.given[self.mapped] < 0, "Unlabelled", color=INK, symbol="asterisk-open")
        classes = class_layers(points, self.given, self.names, notable=self.flagged)
        return map_figure(points, classes + blanks + self._rings(points, clean))

    def _rings(self, points: Points, clean: bool) -> list[Trace]:
        size, width = (16, 1.6) if len(self.suspects) < MOST_RINGED / 5 else (12, 0.7)
        kinds = [
            ("Outlier", self.outliers, INK, "square-open"),
            ("Corrected", self.corrected, BLUE, "circle-open"),
            ("Disputed", self.disputed & (not clean), GREY, "diamond-open"),
            ("Flagged", self.flagged, INK, "circle-open"),
        ]
        ring = {"size": size, "line": {"width": width}}
        return [
            trace
            for name, mask, colour, symbol in kinds
            for trace in layer(points, mask[points.positions], name, color=colour, symbol=symbol, **ring)
        ]

    def _facts(self, record: dict[str, Any]) -> list[str]:
        given, suggested, status = record[self.target], record[f"suggested_{self.target}"], record["status"]
        facts = [] if given is None else [f"{self.target.capitalize()}: {given}"]
        if self.target == "value":
            facts.append(f"Predicted: {number(record['predicted'])}")
        if suggested not in (given, None):
            spoken = number(suggested) if self.target == "value" else suggested
            facts.append(f"{'Re-checked' if status == 'corrected' else 'Suggested'}: {spoken}")
        if status in ("flagged", "disputed"):
            facts.append(f"Chance it is wrong: {probability(record['mislabel_proba'])}")
        return facts


class ValueView(LabelView):
    """A range of values stands for a class."""

    target = "value"

    def _as_classes(self, data: ReportData) -> tuple[list[str], np.ndarray, np.ndarray]:
        given, predicted = (data.rows[name].to_numpy() for name in ("value", "predicted"))
        best = np.where(data.having("corrected"), data.rows["suggested_value"].to_numpy(), predicted)
        edges = np.unique(np.nanquantile(given, np.arange(1, N_RANGES) / N_RANGES, method="nearest"))
        ends = list(map(number, edges))
        names = [
            f"under {ends[0]}",
            *(f"{low} to {high}" for low, high in pairwise(ends)),
            f"{ends[-1]} or more",
        ]
        codes = [np.where(np.isnan(values), -1, np.digitize(values, edges)) for values in (given, best)]
        return names, codes[0], codes[1]

    def contrast(self, position: int) -> Contrast:
        """The rows whose values are near the recorded one, and those near the predicted one."""
        given, suggested = self.name(self.given[position]), self.name(self.suggested[position])
        if given == suggested:
            return self.between(Role(given, "as recorded", True), departs=True)
        role = "as re-measured" if self.corrected[position] else "as predicted"
        return self.between(Role(given, "as recorded"), Role(suggested, role, True))

    @cached_property
    def mapped(self) -> np.ndarray:
        chosen = super().mapped
        return chosen[self.data.where(pl.col("value").is_finite() & pl.col("predicted").is_finite())[chosen]]

    def map(self, *, clean: bool = False) -> Figure:
        """Predicted against recorded."""
        rows, hover = self.data.rows[self.mapped], hover_texts(self.data, self.mapped, self._facts)
        xy = rows.select("value", "predicted").to_numpy().astype(np.float64)
        recorded, suspect = xy[:, 0].copy(), (self.flagged | self.corrected)[self.mapped]
        if suspect.any():  # one moved decimal point would squash the rest
            xy[suspect, 0] = within_reach(recorded[suspect], xy[:, 1])
        points = Points(self.mapped, rows["row"].to_numpy(), xy, hover, ("Recorded", "Predicted, held out"))
        dots = layer(points, np.ones(len(xy), bool), "Sample", color=BLUE, opacity=0.6)
        drawn = map_figure(points, dots + self._rings(points, clean))
        low, high = xy[:, 1].min(initial=np.inf), xy[:, 1].max(initial=-np.inf)
        diagonal = {"type": "line", "x0": low, "y0": low, "x1": high, "y1": high}
        drawn["layout"]["shapes"] = [diagonal | {"line": {"color": GREY, "width": 1}}] if len(xy) else []
        drawn["layout"]["annotations"] = [
            {"x": xy[k, 0], "y": xy[k, 1], "text": number(recorded[k]), "showarrow": False, "yshift": 17}
            for k in np.flatnonzero(xy[:, 0] != recorded)[:MOST_OTHERS]
        ]
        return drawn


class TagView(LabelView):
    """A row's first tag stands for its class, and a tag in question sets rows with it against the rest."""

    target = "tags"

    def _as_classes(self, data: ReportData) -> tuple[list[str], np.ndarray, np.ndarray]:
        first = data.rows.select(tags_of("tags").list.first(), tags_of("suggested_tags").list.first())
        given, suggested = (class_codes(column, data.classes) for column in first)
        return list(data.classes), given, suggested

    def members(self, name: str) -> tuple[ReportData, np.ndarray]:
        word, _, tag = name.partition(" ")
        has_it = tags_of("suggested_tags").list.contains(tag)
        return self.data, self.data.where(has_it if word == "with" else ~has_it)

    def contrast(self, position: int) -> Contrast:
        wrong, missing = (
            self.data.rows[int(position), name] or "" for name in ("wrong_tags", "missing_tags")
        )
        if not (tag := (wrong or missing).split(";")[0] or self.name(self.given[position])):
            return self.between()
        sides = ("with", "without") if wrong else ("without", "with")
        return self.between(Role(f"{sides[0]} {tag}", ""), Role(f"{sides[1]} {tag}", "", True))


def tags_of(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.String).str.split(";")


VIEWS = {view.target: view for view in (LabelView, ValueView, TagView)}
