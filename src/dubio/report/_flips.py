"""The flip matrix as a table for the page, and as a heat map for notebooks."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ._data import class_codes
from ._style import BLUE, Figure, axis, figure, plotly_text

MOST_CLASSES = 15
LEAST_FLIP = 0.005  # a smaller share would print as 0%
LEAST_FULL_COLOUR = 0.2  # so that a trivial share never gets the darkest colour


def most_affected(
    rows: pl.DataFrame, names: Sequence[str], flips: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """The classes that should lose or gain the most rows, and their flip matrix with a diagonal of NaN.

    The matrix cannot say which those are: its entries are all alike until the data shows otherwise.
    """
    proba = rows["mislabel_proba"].fill_nan(0).fill_null(0).to_numpy()
    given, suggested = (class_codes(rows[column], names) for column in ("label", "suggested_label"))
    errors = np.bincount(given + 1, proba, len(names) + 1)
    errors += np.bincount(suggested + 1, proba * (suggested != given), len(names) + 1)
    kept = np.sort(np.argsort(-errors[1:], kind="stable")[:MOST_CLASSES])
    return [names[k] for k in kept], np.where(np.eye(len(kept)), np.nan, flips[np.ix_(kept, kept)])


def flip_table(
    rows: pl.DataFrame, names: Sequence[str], flips: np.ndarray
) -> dict[str, list[tuple[str, float]]]:
    """Each class's cells, as text and depth of colour. Empty if all are trivial."""
    names, flips = most_affected(rows, names, flips)
    if (flips := np.nan_to_num(flips)).max() <= LEAST_FLIP:
        return {}
    full = max(LEAST_FULL_COLOUR, flips.max())
    return {
        name: [(f"{100 * share:.0f}" if share > LEAST_FLIP else "", share / full) for share in row]
        for name, row in zip(names, flips, strict=True)
    }


def flip_figure(rows: pl.DataFrame, names: Sequence[str], flips: np.ndarray) -> Figure:
    names, flips = most_affected(rows, names, flips)
    heatmap = {
        "type": "heatmap",
        "z": flips.tolist(),
        "text": [[f"{share:.0%}" if share > LEAST_FLIP else "" for share in row] for row in flips],
        "texttemplate": "%{text}",
        "hovertemplate": "%{z:.1%} of true %{y}<br>labelled %{x}<extra></extra>",
        "hoverongaps": False,
        "colorscale": [[0, "#f1f6fa"], [1, BLUE]],
        "zmin": 0,
        "zmax": float(np.nanmax(flips, initial=LEAST_FULL_COLOUR)),
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    heatmap["x"] = heatmap["y"] = [plotly_text(name, 200) for name in names]
    ticks = {"type": "category", "dtick": 1, "showgrid": False, "fixedrange": True}
    x, y = axis("Labelled as", **ticks), axis("True class", autorange="reversed", **ticks)
    return figure([heatmap], 170 + 26 * len(names), xaxis=x, yaxis=y)
