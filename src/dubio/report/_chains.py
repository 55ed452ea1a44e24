"""Whether the Gibbs sampler settled."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._style import COLOURS, Figure, axis, figure

MOST_DRAWS = 1000  # shown of each chain
DASHES = ("solid", "dot", "dash", "dashdot")


def quantity_name(key: str) -> str:
    return key.removeprefix("n_").replace("_", " ").capitalize()


def chains_figure(draws: Mapping[str, np.ndarray]) -> Figure:
    """Each sampled quantity against the draw's number, one line per chain."""
    traces, layout = [], {}
    for panel, (key, chains) in enumerate(draws.items(), start=1):
        suffix, top = panel if panel > 1 else "", 1 - (panel - 1) / len(draws)
        step = -(-chains.shape[1] // MOST_DRAWS)
        layout[f"yaxis{suffix}"] = axis(quantity_name(key), domain=[max(0, top - 0.88 / len(draws)), top])
        layout["xaxis"] = axis("Draw", anchor=f"y{suffix}")
        kind = {"type": "scatter", "mode": "lines", "opacity": 0.75, "dx": step, "yaxis": f"y{suffix}"}
        for k, chain in enumerate(chains):
            legend = {"name": f"Chain {k + 1}", "legendgroup": f"Chain {k + 1}", "showlegend": panel == 1}
            line = {"color": COLOURS[k % len(COLOURS)], "width": 1, "dash": DASHES[k % len(DASHES)]}
            traces.append({"y": chain[::step].astype(np.float32), "line": line, **kind, **legend})
    return figure(traces, 80 + 150 * len(draws), **layout)


def diagnostics(draws: Mapping[str, np.ndarray]) -> list[tuple[str, float | None, float | None]]:
    """Each quantity's R-hat and effective sample size, or None where it has none."""
    from arviz_stats.base import array_stats  # slow to import, and needed only after a Gibbs run

    def measure(statistic: Callable[[np.ndarray], Any], chains: np.ndarray) -> float | None:
        if len(chains) == 1:  # then its two halves must agree
            chains = chains[0, chains.size % 2 :].reshape(2, -1)
        chains = chains.round(6)  # both statistics use ranks, which would magnify rounding error
        with np.errstate(all="ignore"):
            value = float(statistic(chains)) if chains.size and np.ptp(chains) else np.nan
        return None if np.isnan(value) else value

    return [
        (quantity_name(key), measure(array_stats.rhat, chains), measure(array_stats.ess, chains))
        for key, chains in draws.items()
    ]
