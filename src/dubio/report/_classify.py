"""A classified batch's rows as classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from .._wording import probability
from ._data import ReportData, at_most, class_codes
from ._discriminants import discriminants
from ._maps import Points, choose, class_layers, layer, locate, map_figure
from ._profiles import Contrast, Side, plain_columns, profile, telling_columns
from ._style import INK, Figure
from ._view import Centres, ResultView, Role

MOST_MAPPED_STRAYS = 1000
SURELY_NOVEL, N_VOTERS, MOST_EXAMINED = 0.9, 3, 20_000


class BatchView(ResultView):
    """``codes`` count the known classes and then the new ones. A stray has none."""

    def __init__(self, data: ReportData, new_classes: Sequence[Mapping[str, Any]]) -> None:
        """Without training rows, the batch's own show what the known classes look like."""
        names, rows = [*data.classes, *(new["name"] for new in new_classes)], data.rows
        super().__init__(data, names, class_codes(rows["label"], names))
        self.new_classes, self.training = new_classes, data.training or data
        self.rejected = data.where(~pl.col("conforms"))
        self._known = class_codes(self.training.rows["label"], data.classes)
        self._nearest = class_codes(rows["nearest_known"], data.classes)
        self._claimed = class_codes(rows.get_column("claimed", default=rows["nearest_known"]), data.classes)

    def members(self, name: str) -> tuple[ReportData, np.ndarray]:
        code = self.names.index(name)
        if code < len(self.data.classes):
            return self.training, self._known == code
        return self.data, self.codes == code

    def contrast(self, position: int) -> Contrast:
        """The class that a row was tested against and the one that it was given, or else the next nearest."""
        code, nearest, claimed = self.codes[position], self._nearest[position], self._claimed[position]
        own = Role(self.name(code), "its class", True)
        if self.rejected[position]:
            other = own if code >= 0 else Role(self.name(nearest), "nearest known", True)
            tested = Role(self.name(claimed), "claimed")
            return self.between(*([tested] if other.name == tested.name else [tested, other]), departs=True)
        if not 0 <= code < len(self.data.classes):
            return self.between(Role(self.name(nearest), "nearest known"), own, departs=code < 0)
        rival = self._centres.runner_up(self.data.X[position], code)
        return self.between(Role(self.name(rival), "next nearest"), own)

    @cached_property
    def _centres(self) -> Centres:
        return Centres(discriminants(self.training.X, self._known), self.training.X, self._known)

    def clearest(self, mask: np.ndarray) -> np.ndarray:
        rows = self.data.rows.filter(mask)
        p_value = rows["p_value"].fill_null(0) if "p_value" in rows.columns else -rows["novelty_proba"]
        return np.flatnonzero(mask)[np.argsort(p_value.to_numpy(), kind="stable")]

    def typical(self, new: Mapping[str, Any]) -> np.ndarray:
        """Positions of a new class's typical rows, most typical first."""
        numbers, wanted = self.data.rows["row"].to_numpy(), np.array(new["typical_rows"], dtype=np.int64)
        held = np.flatnonzero(np.isin(numbers, wanted))
        return held[np.nonzero(wanted[:, None] == numbers[held])[1]]

    @cached_property
    def doubtful(self) -> np.ndarray:
        """A mask of the new classes' rows that may well be known, or that lie among other classes."""
        is_new = self.data.having("new")
        doubtful = is_new & self.data.where(pl.col("novelty_proba") < SURELY_NOVEL)
        if len(rows := at_most(MOST_EXAMINED, np.flatnonzero(is_new))):
            nearest = self.neighbours(rows, self.pool(np.arange(len(is_new))), N_VOTERS)
            n_outside = np.sum((nearest >= 0) & (self.codes[nearest] != self.codes[rows, None]), axis=1)
            doubtful[rows] |= n_outside > N_VOTERS / 2
        doubtful[np.concatenate([np.empty(0, int), *map(self.typical, self.new_classes)])] = False
        return doubtful

    def new_class(self, new: Mapping[str, Any]) -> tuple[tuple[Side, ...], np.ndarray]:
        """The nearest known class and the new one, and its telling columns that both have measured."""
        roles = Role(str(new["nearest_known"]), "nearest known"), Role(new["name"], "", True)
        sides, names = self.between(*roles).sides, self.data.features.names
        marked = np.array([names.index(name) for name in new["features"] if name in names], int)
        for side in sides:
            marked = marked[~np.isnan(side.profile.mean[marked])]
        return sides, marked

    def drift(self) -> tuple[tuple[Side, ...], np.ndarray]:
        """The batch as it was measured and as it was judged, and the columns that moved most."""
        data, everyone = self.data, np.ones(len(self.codes), bool)
        assert data.uncorrected is not None
        before, after = profile(replace(data, X=data.uncorrected), everyone), profile(data, everyone)
        assert before and after
        sides = Side("The batch", "as measured", before, False), Side("The batch", "adjusted", after, True)
        return sides, telling_columns(Contrast(sides), after.mean[None], plain_columns(data.features))[0]

    @cached_property
    def points(self) -> Points:
        strays = self.clearest(self.codes < 0)[:MOST_MAPPED_STRAYS]
        notable = np.concatenate([strays, *map(self.typical, self.new_classes)])
        return locate(
            self.data,
            self.space,
            choose(self.codes, notable, np.flatnonzero(self.codes >= 0)),
            lambda record: [str(record["label"]), f"No known class: {probability(record['novelty_proba'])}"],
        )

    def class_map(self) -> Figure:
        points = self.points
        strays = layer(points, self.codes[points.positions] < 0, "Stray", color=INK, symbol="x", size=9)
        classes = class_layers(points, self.codes, self.names, n_new=len(self.new_classes))
        return map_figure(points, classes + strays)

    def novelty_map(self) -> Figure:
        points, traces = self.points, []
        proba = self.data.rows["novelty_proba"].to_numpy()[points.positions].astype(np.float32)
        kinds = [("known", "Known class", "circle"), ("new", "New class", "diamond"), ("stray", "Stray", "x")]
        for status, name, symbol in kinds:
            mask, outline = self.data.having(status)[points.positions], {"color": INK, "width": 0.5}
            traces += layer(
                points, mask, name, color=proba[mask], coloraxis="coloraxis", symbol=symbol, line=outline
            )
        drawn, title = map_figure(points, traces), {"text": "Chance of no known class", "side": "right"}
        bar = {"title": title, "tickformat": ".0%", "thickness": 12}
        drawn["layout"]["coloraxis"] = {"colorscale": "Cividis", "cmin": 0, "cmax": 1, "colorbar": bar}
        return drawn
