"""A classified batch's figures."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from .._wording import probability
from ..estimators._discovery import NewClass
from ..stats._projection import Projection
from ._discriminants import Centres, discriminants
from ._maps import Points, choose, class_layers, layer, locate, map_figure
from ._profiles import Contrast, Profile, Side, profile
from ._samples import Labelled, Samples, class_codes, class_names
from ._style import INK, Figure
from ._text import plotly_names, plotly_text

MOST_MAPPED_STRAYS = 1000


class BatchView:
    """The rows of a classified batch, and what its figures share."""

    def __init__(
        self, samples: Samples, new_classes: Sequence[NewClass], training: Labelled | None = None
    ) -> None:
        """Without ``training``, the batch's own rows show what the known classes look like."""
        self.samples, self.new_classes, rows = samples, new_classes, samples.rows
        known = class_names(rows["label"].filter(samples.having("known")))
        self.names = known + [new.name for new in new_classes]
        self.codes = class_codes(rows["label"], self.names)  # -1 for a stray
        self.training = training or Labelled(
            samples.X, class_codes(rows["label"], known), np.array(known), samples.missing
        )
        self.known = [str(name) for name in self.training.classes]
        self.rejected = samples.where("conforms", False)
        self._nearest = class_codes(rows["nearest_known"], self.known)
        self._claimed = class_codes(rows.get_column("claimed", default=rows["nearest_known"]), self.known)
        self._profile, self._contrast = cache(self._new_profile), cache(self._new_contrast)

    @cached_property
    def space(self) -> Projection:
        return discriminants(self.samples.X, self.codes)

    @cached_property
    def strays(self) -> np.ndarray:
        """Their positions, the clearest first."""
        return self._clearest(self.codes < 0)

    @cached_property
    def doubted(self) -> np.ndarray:
        """Positions of the strays, and then of the other rejected claims."""
        return np.append(self.strays, self._clearest(self.rejected & (self.codes >= 0)))

    def _clearest(self, mask: np.ndarray) -> np.ndarray:
        rows = self.samples.rows.filter(mask)
        p_value = rows["p_value"].fill_null(0) if "p_value" in rows.columns else -rows["novelty_proba"]
        return np.flatnonzero(mask)[np.argsort(p_value.to_numpy(), kind="stable")]

    def typical(self, new: NewClass) -> np.ndarray:
        """Positions among the samples of a new class's typical rows, most typical first."""
        numbers, wanted = self.samples.rows["row"].to_numpy(), np.array(new.typical_rows, dtype=np.int64) + 1
        held = np.flatnonzero(np.isin(numbers, wanted))
        return held[np.nonzero(wanted[:, None] == numbers[held])[1]]

    @cached_property
    def points(self) -> Points:
        notable = np.concatenate([self.strays[:MOST_MAPPED_STRAYS], *map(self.typical, self.new_classes)])
        positions = choose(self.codes, notable, np.flatnonzero(self.codes >= 0))
        short = dict(zip(self.names, plotly_names(self.names, 48), strict=True))

        def hover(record: dict[str, Any]) -> list[str]:
            chance = plotly_text(probability(record["novelty_proba"]))
            return [short.get(record["label"], "Stray"), f"No known class: {chance}"]

        return locate(self.samples, self.space, positions, hover)

    def class_map(self) -> Figure:
        points = self.points
        strays = layer(points, self.codes[points.positions] < 0, "Stray", color=INK, symbol="x", size=9)
        return map_figure(
            points, class_layers(points, self.codes, self.names, n_new=len(self.new_classes)) + strays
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

    def new_class(self, new: NewClass) -> tuple[tuple[Side, ...], np.ndarray]:
        """The nearest known class and the new one, and its telling columns that both have measured."""
        roles = (str(new.nearest_known), "nearest known", False), (new.name, "", True)
        sides, names = self._contrast(roles, False).sides, self.samples.features.names
        marked = np.array([names.index(name) for name in new.features if name in names], int)
        for side in sides:
            marked = marked[~np.isnan(side.profile.mean[marked])]
        return sides, marked

    def contrast(self, position: int) -> Contrast:
        """The class that a row was tested against and the one that it was given, or else the next nearest."""
        code, nearest = self.codes[position], self._nearest[position]
        if self.rejected[position] or code < 0:
            tested = self._claimed[position] if self._claimed[position] >= 0 else nearest
            is_claim = "claimed" in self.samples.rows.columns and self._claimed[position] >= 0
            roles = [(self._known_name(tested), "claimed" if is_claim else "nearest known", False)]
            if code >= 0 and self.names[code] != roles[0][0]:
                roles.append((self.names[code], "its class", True))
            elif nearest != tested:
                roles.append((self._known_name(nearest), "nearest known", True))
            return self._contrast(tuple(roles), True)
        if self.names[code] in self._new_names:
            rival = self._known_name(nearest), "nearest known", False
        else:
            other = self._centres.runner_up(self.samples.X[position], nearest)
            rival = self._known_name(other), "next nearest", False
        return self._contrast((rival, (self.names[code], "its class", True)), False)

    def _known_name(self, k: int) -> str | None:
        return self.known[k] if k >= 0 else None

    @cached_property
    def _new_names(self) -> set[str]:
        return {new.name for new in self.new_classes}

    @cached_property
    def _centres(self) -> Centres:
        X, codes = self.training[:2]
        return Centres(discriminants(X, codes), X, codes)

    def _new_contrast(self, roles: tuple[tuple[str | None, str, bool], ...], departs: bool) -> Contrast:
        sides = (
            Side(name, role, found, favoured)
            for name, role, favoured in roles
            if name is not None and (found := self._profile(name))
        )
        return Contrast(tuple(sides), departs)

    def _new_profile(self, name: str) -> Profile | None:
        samples, n_numeric = self.samples, self.samples.features.n_numeric
        if name in self._new_names:
            return profile(samples.X, samples.missing, self.codes == self.names.index(name), n_numeric)
        X, codes, _, missing = self.training
        return profile(X, missing, codes == self.known.index(name), n_numeric) if name in self.known else None
