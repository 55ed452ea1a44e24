"""The flip matrix as a table for the page, and as a heat map for notebooks."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from .._wording import percent
from ._samples import class_codes
from ._style import BLUE, Figure, axis, figure
from ._text import plotly_names, plotly_text

MOST_CLASSES = 15
LEAST_FLIP = 0.005  # a smaller share would print as 0%
LEAST_FULL_COLOUR = 0.2  # so that a trivial share never gets the darkest colour


def wrong_shares(flip_matrix: np.ndarray) -> np.ndarray:
    return np.where(np.eye(len(flip_matrix), dtype=bool), 0.0, flip_matrix)


def most_affected(classes: Sequence[object] | np.ndarray, rows: pl.DataFrame) -> np.ndarray:
    """Positions of the classes that are expected to lose or gain the most rows, were the labels put right.

    The flip matrix cannot say: its entries are all alike until the data shows otherwise.
    """
    names, proba = list(map(str, classes)), rows["mislabel_proba"].fill_null(0).to_numpy()
    given, suggested = (class_codes(rows[column], names) for column in ("label", "suggested_label"))
    errors = np.bincount(given + 1, proba, len(names) + 1)
    errors += np.bincount(suggested + 1, proba * (suggested != given), len(names) + 1)
    return np.sort(np.argsort(-errors[1:], kind="stable")[:MOST_CLASSES])


def flip_table(
    classes: Sequence[object] | np.ndarray, flip_matrix: np.ndarray, rows: pl.DataFrame
) -> dict[str, list[tuple[str, float]]]:
    """Each of the most affected classes' cells, as text and depth of colour. Empty if all are trivial."""
    kept = most_affected(classes, rows)
    flips = wrong_shares(flip_matrix)[np.ix_(kept, kept)]
    if flips.max() <= LEAST_FLIP:
        return {}
    full = max(LEAST_FULL_COLOUR, flips.max())
    return {
        str(classes[k]): [(f"{100 * share:.0f}" if share > LEAST_FLIP else "", share / full) for share in row]
        for k, row in zip(kept, flips, strict=True)
    }


def flip_figure(
    classes: Sequence[object] | np.ndarray, flip_matrix: np.ndarray, rows: pl.DataFrame
) -> Figure:
    """The wrong labels' part of the flip matrix, for the classes most affected in these rows."""
    kept, short = most_affected(classes, rows), plotly_names(classes, 20)
    flips, names = wrong_shares(flip_matrix)[np.ix_(kept, kept)], [short[k] for k in kept]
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
