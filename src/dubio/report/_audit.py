"""An audit's rows as classes, which is how labels, values and tags are all drawn."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from .._wording import probability
from ..stats._projection import Projection
from ._data import ReportData, at_most, class_codes
from ._maps import Points, choose, within_reach
from ._style import BLUE, GREY, INK, Figure, Trace, number
from ._view import Contrast, ResultView, between, discriminants

MOST_RINGED = 1000
MOST_OTHERS = 200  # on the map: rows with no label, and again outliers
N_RANGES = 6  # of values, with as many rows in each
MOST_FLIPPED = 15  # classes in a flip matrix
LEAST_FLIP = 0.005  # a smaller share would print as 0%
LEAST_FULL_COLOUR = 0.2  # so that a trivial share never gets the darkest colour


def audit_view(data: ReportData) -> "LabelView":
    return next(view(data) for view in (LabelView, ValueView, TagView) if view.target in data.rows)


class LabelView(ResultView):
    """``codes`` are the labels that there is no cause to doubt."""

    job = "audit"

    def __init__(self, data: ReportData) -> None:
        names, self.given, self.suggested = self._as_classes(data)
        self.flagged, self.disputed, self.corrected = map(data.having, ("flagged", "disputed", "corrected"))
        self.outliers = data.where(pl.col("outlier"))
        trusted = np.where(self.corrected, self.suggested, self.given)
        super().__init__(data, names, np.where(self.flagged | self.outliers, -1, trusted))

    def _as_classes(self, data: ReportData) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The names, and the codes of what is recorded and of what is suggested."""
        given, suggested = data.rows["label"], data.rows["suggested_label"]
        names = list(dict.fromkeys([*data.classes, *map(str, suggested.drop_nulls().unique().sort())]))
        return names, class_codes(given, names), class_codes(suggested, names)

    def contrast(self, position: int) -> Contrast:
        """Its label, and the class suggested for it or else the next nearest."""
        given, suggested = self.name(self.given[position]), self.name(self.suggested[position])
        own, role = (suggested, "suggested") if given is None else (given, "label")
        if suggested not in (own, None):
            other = "re-checked" if self.corrected[position] else "suggested"
            return between(self.side(own, role), self.side(suggested, other, favoured=True))
        if self.outliers[position]:
            return between(self.side(own, role), departs=True)
        return between(self.runner_up(self.data.X[position], own), self.side(own, role, favoured=True))

    def facts(self, record: dict[str, Any]) -> list[str]:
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

    @cached_property
    def space(self) -> Projection:
        """In which each cluster of outliers stands apart, as a class does."""
        clusters = self.data.rows["outlier_cluster"].cast(pl.Int64) + len(self.names)
        return discriminants(self.data.X, clusters.fill_null(pl.Series(self.codes)).to_numpy())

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
        points = Points(self, self.mapped)
        classes = points.class_layers(self.given, self.flagged)
        blanks = points.layer(self.given < 0, "Unlabelled", color=INK, symbol="asterisk-open")
        return points.figure([*classes, blanks, *self._rings(points, clean)])

    def _rings(self, points: Points, clean: bool) -> list[Trace]:
        size, width = (16, 1.6) if len(self.suspects) < MOST_RINGED / 5 else (12, 0.7)
        ring = {"size": size, "line": {"width": width}}
        return [
            points.layer(self.outliers, "Outlier", color=INK, symbol="square-open", **ring),
            points.layer(self.corrected, "Corrected", color=BLUE, symbol="circle-open", **ring),
            points.layer(self.disputed & (not clean), "Disputed", color=GREY, symbol="diamond-open", **ring),
            points.layer(self.flagged, "Flagged", color=INK, symbol="circle-open", **ring),
        ]


class ValueView(LabelView):
    """A range of values stands for a class."""

    target = "value"

    def _as_classes(self, data: ReportData) -> tuple[list[str], np.ndarray, np.ndarray]:
        given = data.rows["value"].to_numpy()
        best = np.where(data.having("corrected"), data.rows["suggested_value"], data.rows["predicted"])
        edges = np.unique(np.nanquantile(given, np.arange(1, N_RANGES) / N_RANGES, method="nearest"))
        ends = list(map(number, edges))
        names = [f"under {ends[0]}", *map(" to ".join, pairwise(ends)), f"{ends[-1]} or more"]
        codes = [np.where(np.isnan(values), -1, np.digitize(values, edges)) for values in (given, best)]
        return names, codes[0], codes[1]

    def contrast(self, position: int) -> Contrast:
        """The rows whose values are near the recorded one, and those near the predicted one."""
        given, suggested = self.name(self.given[position]), self.name(self.suggested[position])
        if given == suggested:
            return between(self.side(given, "as recorded", favoured=True), departs=True)
        role = "as re-measured" if self.corrected[position] else "as predicted"
        return between(self.side(given, "as recorded"), self.side(suggested, role, favoured=True))

    @cached_property
    def mapped(self) -> np.ndarray:
        chosen = super().mapped
        return chosen[self.data.where(pl.col("value").is_finite() & pl.col("predicted").is_finite())[chosen]]

    def map(self, *, clean: bool = False) -> Figure:
        """Predicted against recorded."""
        recorded, y = self.data.rows[self.mapped, ["value", "predicted"]].cast(pl.Float64).to_numpy().T
        x, suspect = recorded.copy(), (self.flagged | self.corrected)[self.mapped]
        if suspect.any():  # one moved decimal point would squash the rest
            x[suspect] = within_reach(recorded[suspect], y)
        points = Points(self, self.mapped, np.column_stack([x, y]))
        points.titles = ["Recorded", "Predicted, held out"]
        dots = points.layer(self.given >= 0, "Sample", color=BLUE, opacity=0.6)
        low, high = y.min(initial=np.inf), y.max(initial=-np.inf)
        diagonal = {"type": "line", "x0": low, "y0": low, "x1": high, "y1": high}
        shapes = [diagonal | {"line": {"color": GREY, "width": 1}}] if len(y) else []
        off_scale = [
            {"x": x[k], "y": y[k], "text": number(recorded[k]), "showarrow": False, "yshift": 17}
            for k in np.flatnonzero(x != recorded)[:MOST_OTHERS]
        ]
        return points.figure([dots, *self._rings(points, clean)], shapes=shapes, annotations=off_scale)


class TagView(LabelView):
    """A row's first tag stands for its class, and a tag in question sets rows with it against the rest."""

    target = "tags"

    def _as_classes(self, data: ReportData) -> tuple[list[str], np.ndarray, np.ndarray]:
        first = data.rows.select(tags_of("tags").list.first(), tags_of("suggested_tags").list.first())
        given, suggested = (class_codes(column, data.classes) for column in first)
        return list(data.classes), given, suggested

    def members(self, name: str) -> np.ndarray:
        word, _, tag = name.partition(" ")
        has_it = tags_of("suggested_tags").list.contains(tag)
        return self.data.where(has_it if word == "with" else ~has_it)

    def contrast(self, position: int) -> Contrast:
        wrong, missing = (self.data.rows[name][int(position)] for name in ("wrong_tags", "missing_tags"))
        if not (tag := (wrong or missing or "").split(";")[0] or self.name(self.given[position])):
            return between()
        doubted, favoured = ("with", "without") if wrong else ("without", "with")
        return between(self.side(f"{doubted} {tag}"), self.side(f"{favoured} {tag}", favoured=True))


def tags_of(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.String).str.split(";")


def worst_flips(rows: pl.DataFrame, names: Sequence[str], flips: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The classes that should lose or gain the most rows, and their flip matrix with a diagonal of NaN.

    The matrix cannot say which those are: its entries are all alike until the data shows otherwise.
    """
    proba = rows["mislabel_proba"].fill_nan(0).fill_null(0).to_numpy()
    given, suggested = (class_codes(rows[column], names) for column in ("label", "suggested_label"))
    errors = np.bincount(given + 1, proba, len(names) + 1)
    errors += np.bincount(suggested + 1, proba * (suggested != given), len(names) + 1)
    kept = np.sort(np.argsort(-errors[1:], kind="stable")[:MOST_FLIPPED])
    return [names[k] for k in kept], np.where(np.eye(len(kept)), np.nan, flips[np.ix_(kept, kept)])
