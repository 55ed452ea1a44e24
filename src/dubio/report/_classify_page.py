"""The page of a classified batch."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._wording import probability
from ..estimators._discovery import NewClass
from ._classify import BatchView, chains_figure, quantity_name
from ._classify_verdict import specimens_sentence
from ._page import list_rows, render
from ._samples import Labelled, Samples
from ._store import Store
from ._text import shown
from ._verdict import Summary

MOST_CARDS = 20


def classify_page(
    summary: Summary,
    samples: Samples,
    new_classes: Sequence[NewClass],
    draws: Mapping[str, np.ndarray] | None = None,
    training: Labelled | None = None,
) -> str:
    """The report of a classified batch. Counts come from ``summary``, since ``samples`` may be a sample."""
    view, store = BatchView(samples, new_classes, training), Store()
    figures = {"classes": store.add(view.class_map()), "novelty": store.add(view.novelty_map())}
    if draws:
        figures["chains"] = store.add(chains_figure(draws))
    cards = [
        {"new": new, "figure": store.add(view.new_class(new)), "typical": samples.records(view.typical(new))}
        for new in new_classes[:MOST_CARDS]
    ]
    kinds = {new.name: "new" for new in new_classes}
    kinds |= {record["label"]: "stray" for record in samples.records(view.strays[:1])}
    return render(
        "classify.html",
        summary,
        samples,
        store,
        figures=figures,
        cards=cards,
        kinds=kinds,
        listing=list_rows(view, view.doubted, np.ones(len(samples.X), bool), store, _why),
        specimens=summary.get("groups") and specimens_sentence(summary["groups"]),
        n_mapped=len(view.points.positions),
        diagnostics=_diagnostics(draws) if draws else [],
    )


def _why(record: dict[str, Any]) -> str:
    if record.get("reason"):
        return shown(record["reason"], 1000)
    return (
        f"The nearest known class is “{shown(record['nearest_known'])}”. "
        f"The chance that it is of no known class is {probability(record['novelty_proba'])}."
    )


def _diagnostics(draws: Mapping[str, np.ndarray]) -> list[tuple[str, float | None, float | None]]:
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
