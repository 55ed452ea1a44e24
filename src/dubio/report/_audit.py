"""An audit's figures."""

from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._wording import probability
from ..stats._projection import Projection
from ._discriminants import Centres, discriminants
from ._maps import choose, class_layers, layer, locate, map_figure
from ._profiles import Contrast, Profile, Side, profile
from ._samples import Samples, at_most, class_codes, class_names
from ._style import BLUE, GREY, INK, Figure
from ._text import plotly_names, plotly_text

MOST_RINGED = 1000
MOST_OTHERS = 200  # on the map: rows with no label, and again outliers


class Confusion(NamedTuple):
    given: str
    suggested: str
    n_flagged: int
    n_disputed: int


class AuditView:
    """The rows of an audit, and what its figures share."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        labels = samples.rows["label"], samples.rows["suggested_label"]
        self.names = class_names(*labels)
        self.given, self.suggested = (class_codes(column, self.names) for column in labels)
        self.flagged, self.disputed = samples.having("flagged"), samples.having("disputed")
        self.outliers, self.corrected = samples.where("outlier", True), samples.having("corrected")
        self.trusted = np.where(self.corrected, self.suggested, np.where(self.flagged, -1, self.given))
        self.trusted[self.outliers] = -1
        self._profile, self._contrast = cache(self._new_profile), cache(self._new_contrast)

    @cached_property
    def space(self) -> Projection:
        """In which each cluster of outliers stands apart, as a class does."""
        codes, clusters = self.trusted, self.samples.rows.get_column("outlier_cluster", default=None)
        if clusters is not None:
            codes = np.where(clusters.is_null(), codes, len(self.names) + clusters.fill_null(0).to_numpy())
        return discriminants(self.samples.X, codes)

    @cached_property
    def suspects(self) -> np.ndarray:
        """Positions of the flagged rows and then the disputed ones, worst first."""
        return np.append(self.worst_first(self.flagged), self.worst_first(self.disputed))

    def worst_first(self, mask: np.ndarray) -> np.ndarray:
        proba = self.samples.rows["mislabel_proba"].to_numpy()[mask]
        return np.flatnonzero(mask)[np.argsort(-proba, kind="stable")]

    @cached_property
    def mapped(self) -> np.ndarray:
        others = [at_most(MOST_OTHERS, np.flatnonzero(mask)) for mask in (self.given < 0, self.outliers)]
        notable = np.concatenate([self.suspects[:MOST_RINGED], *others])
        return choose(
            self.given, notable, np.flatnonzero(self.samples.having("ok", "confirmed", "corrected"))
        )

    def map(self, *, clean: bool = False) -> Figure:
        """A ``clean`` result has no suspects to ring."""
        short = dict(zip(self.names, plotly_names(self.names, 48), strict=True))
        points = locate(self.samples, self.space, self.mapped, lambda record: _hover(record, short))
        flagged, disputed = self.flagged[self.mapped], self.disputed[self.mapped] & (not clean)
        size, width = (16, 1.6) if np.sum(flagged | disputed) < MOST_RINGED / 5 else (10, 0.7)
        ring = {"size": size, "line": {"width": width}}
        traces = [
            *class_layers(points, self.given, self.names, notable=self.flagged),
            *layer(points, self.given[self.mapped] < 0, "Unlabelled", color=INK, symbol="asterisk-open"),
            *layer(points, self.outliers[self.mapped], "Outlier", color=INK, symbol="square-open", **ring),
            *layer(
                points, self.corrected[self.mapped], "Corrected", color=BLUE, symbol="circle-open", **ring
            ),
            *layer(points, disputed, "Disputed", color=GREY, symbol="hexagon-open", **ring),
            *layer(points, flagged, "Flagged", color=INK, symbol="circle-open", **ring),
        ]
        return map_figure(points, traces)

    def contrast(self, position: int) -> Contrast:
        """The trusted rows of a row's label, and of the class suggested for it or else the next nearest."""
        given, suggested = self.given[position], self.suggested[position]
        if self.outliers[position]:
            own = (given, "label") if given >= 0 else (suggested, "suggested")
            return self._contrast(((*own, False),), True)
        if given >= 0 and suggested not in (given, -1):
            role = "re-checked" if self.corrected[position] else "suggested"
            return self._contrast(((given, "label", False), (suggested, role, True)), False)
        own = (given, "label") if given >= 0 else (suggested, "suggested")
        rival = self._centres.runner_up(self.samples.X[position], own[0])
        return self._contrast(((rival, "next nearest", False), (*own, True)), False)

    def confusions(self) -> list[Confusion]:
        """Pairs of given and suggested class among the suspects, commonest first. Specimens count once."""
        lines = self.samples.rows if self.samples.specimens is None else self.samples.specimens
        flagged, disputed = (pl.col("status") == status for status in ("flagged", "disputed"))
        suspects = lines.filter(flagged | disputed, pl.col("label") != pl.col("suggested_label"))
        pairs = suspects.group_by("label", "suggested_label").agg(n=flagged.sum(), m=disputed.sum())
        order = pairs.sort("n", "m", "label", "suggested_label", descending=[True, True, False, False])
        return [Confusion(str(given), str(suggested), n, m) for given, suggested, n, m in order.iter_rows()]

    @cached_property
    def _centres(self) -> Centres:
        return Centres(self.space, self.samples.X, self.trusted)

    def _new_contrast(self, roles: tuple[tuple[int, str, bool], ...], departs: bool) -> Contrast:
        sides = (
            Side(self.names[k], role, found, favoured)
            for k, role, favoured in roles
            if k >= 0 and (found := self._profile(k))
        )
        return Contrast(tuple(sides), departs)

    def _new_profile(self, k: int) -> Profile | None:
        samples = self.samples
        return profile(samples.X, samples.missing, self.trusted == k, samples.features.n_numeric)


def _hover(record: dict[str, Any], short: dict[str, str]) -> list[str]:
    label, suggested, lines = record["label"], record["suggested_label"], []
    if label is not None:
        lines.append(f"Label: {short[str(label)]}")
    if suggested not in (label, None):
        lines.append(
            f"{'Re-checked' if record['status'] == 'corrected' else 'Suggested'}: {short[str(suggested)]}"
        )
    if record["status"] in ("flagged", "disputed"):
        lines.append(f"Chance it is wrong: {plotly_text(probability(record['mislabel_proba']))}")
    return lines
