"""An audit's figures."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._wording import percent, probability
from ..stats._projection import Projection
from ._discriminants import discriminants
from ._maps import choose, class_layers, layer, locate, map_figure
from ._profiles import Profile, Side, comparison, profile
from ._samples import Samples, at_most, class_codes, class_names
from ._style import BLUE, GREY, INK, Figure, axis, figure
from ._text import plotly_text

MOST_SUSPECTS = 1000
MOST_UNLABELLED = 200
MOST_FLIP_CLASSES = 15
LEAST_FLIP = 0.005  # a smaller share would print as 0%
LEAST_FULL_COLOUR = 0.2  # so that a trivial share never gets the darkest colour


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
        self._profiles: dict[int, Profile | None] = {}

    @cached_property
    def space(self) -> Projection:
        return discriminants(self.samples.X, np.where(self.flagged, -1, self.given))

    @cached_property
    def notable(self) -> np.ndarray:
        """Positions of the most suspect rows, worst first, then of some that have no label."""
        suspects = np.flatnonzero(self.flagged | self.disputed)
        proba = self.samples.rows["mislabel_proba"].to_numpy()[suspects]
        worst = suspects[np.lexsort((-proba, ~self.flagged[suspects]))[:MOST_SUSPECTS]]
        return np.concatenate([worst, at_most(MOST_UNLABELLED, np.flatnonzero(self.given < 0))])

    @cached_property
    def mapped(self) -> np.ndarray:
        return choose(self.given, self.notable, np.flatnonzero(self.samples.having("ok")))

    def map(self) -> Figure:
        hover = [_hover(record) for record in self.samples.records(self.mapped)]
        points = locate(self.samples, self.space, self.mapped, hover)
        flagged, disputed = self.flagged[self.mapped], self.disputed[self.mapped]
        size, width = (16, 1.6) if np.sum(flagged | disputed) < MOST_SUSPECTS / 5 else (10, 0.7)
        ring = {"size": size, "line": {"width": width}}
        traces = [
            *class_layers(points, self.given, self.names),
            *layer(points, self.given[self.mapped] < 0, "Unlabelled", color=INK, symbol="asterisk-open"),
            *layer(points, disputed, "Disputed", color=GREY, symbol="hexagon-open", **ring),
            *layer(points, flagged, "Flagged", color=INK, symbol="circle-open", **ring),
        ]
        return map_figure(points, traces)

    def explanation(self, position: int) -> Figure:
        """One row beside the unflagged rows of its given and suggested classes."""
        given, suggested = self.given[position], self.suggested[position]
        roles = {suggested: "suggested"} if given < 0 else {suggested: "suggested", given: "label"}
        sides = [
            Side(f"{plotly_text(self.names[k], 24)} ({role})", found, favoured=k == suggested)
            for k, role in reversed(roles.items())
            if (found := self._profile(k))
        ]
        return comparison(self.samples.features, sides, self.samples.X[position])

    def confusions(self) -> list[Confusion]:
        """Pairs of given and suggested class among the suspects, commonest first."""
        rows = (self.flagged | self.disputed) & (self.given != self.suggested)
        keys = self.given[rows] * len(self.names) + self.suggested[rows]
        pairs, members, totals = np.unique(keys, return_inverse=True, return_counts=True)
        flagged = np.bincount(members[self.flagged[rows]], minlength=len(pairs))
        given, suggested = np.divmod(pairs, len(self.names))
        return [
            Confusion(
                self.names[given[i]], self.names[suggested[i]], int(flagged[i]), int(totals[i] - flagged[i])
            )
            for i in np.lexsort((-totals, -flagged))
        ]

    def _profile(self, k: int) -> Profile | None:
        if k not in self._profiles:
            self._profiles[k] = profile(self.samples.X, (self.given == k) & ~self.flagged)
        return self._profiles[k]


def _hover(record: dict[str, Any]) -> str:
    lines = [f"<b>{plotly_text(record['name'], 60)}</b>"]
    if record["status"] != "unlabelled":
        lines.append(f"Label: {plotly_text(record['label'])}")
    if record["status"] != "ok":
        lines.append(f"Suggested: {plotly_text(record['suggested_label'])}")
    if record["status"] in ("flagged", "disputed"):
        lines.append(f"Chance it is wrong: {plotly_text(probability(record['mislabel_proba']))}")
    return "<br>".join(lines)


def wrong_shares(flip_matrix: np.ndarray) -> np.ndarray:
    return np.where(np.eye(len(flip_matrix), dtype=bool), 0.0, flip_matrix)


def flip_figure(classes: Sequence[object] | np.ndarray, flip_matrix: np.ndarray) -> Figure:
    """The wrong labels' part of the flip matrix, for the classes with the largest entries."""
    flips = wrong_shares(flip_matrix)
    worst = np.maximum(flips.max(axis=0), flips.max(axis=1))
    kept = np.sort(np.argsort(-worst, kind="stable")[:MOST_FLIP_CLASSES])
    flips, names = flips[np.ix_(kept, kept)], [plotly_text(classes[k], 20) for k in kept]
    heatmap = {
        "type": "heatmap",
        "z": [
            [None if i == j else float(share) for j, share in enumerate(row)] for i, row in enumerate(flips)
        ],
        "text": [[f"{share:.0%}" if share > LEAST_FLIP else "" for share in row] for row in flips],
        "hovertext": [
            [
                f"{plotly_text(percent(share))} of true {true}<br>labelled {given}"
                for given, share in zip(names, row, strict=True)
            ]
            for true, row in zip(names, flips, strict=True)
        ],
        "texttemplate": "%{text}",
        "hoverinfo": "text",
        "hoverongaps": False,
        "colorscale": [[0, "#f1f6fa"], [1, BLUE]],
        "zmin": 0,
        "zmax": max(LEAST_FULL_COLOUR, float(flips.max())),
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    ticks = {
        "tickvals": list(range(len(kept))),
        "ticktext": names,
        "showgrid": False,
        "ticks": "",
        "fixedrange": True,
    }
    x, y = axis("Labelled as", **ticks), axis("True class", autorange="reversed", **ticks)
    return figure([heatmap], 170 + 26 * len(kept), xaxis=x, yaxis=y)
