"""A row or a class, column by column, as a Plotly figure. The page draws the same with strips.js."""

from collections.abc import Sequence

import numpy as np

from ..features._encoder import Encoder
from ._profiles import Side
from ._style import INK, Figure, Trace, axis, cell_text, figure, plotly_text, translucent


def column_figure(
    features: Encoder, sides: Sequence[Side], row: np.ndarray | None, columns: np.ndarray
) -> Figure:
    """One line per column, each on a scale of its own, under a heading that gives the values."""
    drawn = [values for side in sides for values in side.profile[:3]] + ([] if row is None else [row])
    if len(sides) == 1:  # leave room around a lone class, or an ordinary value would sit at the edge
        _, low, high, _ = sides[0].profile
        drawn += [2 * low - high, 2 * high - low]
    ends, lines = np.array([values[columns] for values in drawn]), np.arange(len(columns))
    least = np.fmin.reduce(ends)
    width = np.fmax.reduce(ends) - least

    def scaled(values: np.ndarray) -> np.ndarray:
        middle = 0.5 + 0 * values[columns]
        return np.divide(values[columns] - least, width, out=middle, where=width > 0).round(3)

    def spoken(value: float, j: int) -> str:
        return cell_text(value, j < features.n_numeric)

    def marks(name: str, values: np.ndarray, offset: float, hover: list[str], **marker: object) -> Trace:
        place = {"x": scaled(values), "y": lines + offset}
        kind = {"type": "scatter", "mode": "markers", "hoverinfo": "text"}
        return {"name": plotly_text(name), "marker": marker, "hovertext": hover, **place, **kind}

    gap, traces = 0.1 * (len(sides) - 1), []
    for side in sides:
        mean, low, high, _ = side.profile
        hover = [
            f"Mean {spoken(mean[j], j)}<br>Middle 80%: {spoken(low[j], j)} to {spoken(high[j], j)}"
            for j in columns
        ]
        offset, symbol = (gap, "circle") if side.favoured else (-gap, "square")
        bar = {
            "array": scaled(high) - scaled(mean),
            "arrayminus": scaled(mean) - scaled(low),
            "color": translucent(side.colour, 0.35),
            "thickness": 8,
            "width": 0,
        }
        traces.append(
            marks(side.legend, mean, offset, hover, color=side.colour, symbol=symbol, size=8)
            | {"error_x": bar}
        )
    if row is None:
        values = [" against ".join(spoken(side.profile.mean[j], j) for side in sides[::-1]) for j in columns]
    else:
        values, outline = [spoken(row[j], j) for j in columns], {"color": "white", "width": 1}
        traces.append(
            marks("This row", row, 0, values, color=INK, symbol="diamond-tall", size=15, line=outline)
        )

    place = {"x": 0, "xref": "paper", "xanchor": "left", "yshift": 20, "showarrow": False}
    names = [plotly_text(features.names[j], 200) for j in columns]
    headings = [
        {"text": f"{name}: <b>{value}</b>", "y": line, **place}
        for line, (name, value) in enumerate(zip(names, values, strict=True))
    ]
    return figure(
        traces,
        50 + 48 * len(columns),
        xaxis=axis(visible=False, range=[-0.02, 1.02], fixedrange=True),
        yaxis=axis(
            range=[len(columns) - 0.7, -0.7], tickvals=lines.tolist(), showticklabels=False, fixedrange=True
        ),
        annotations=headings,
        showlegend=True,
    )
