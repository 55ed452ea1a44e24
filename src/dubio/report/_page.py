"""report.html: one file that holds its own styles, scripts and data."""

import base64
import hashlib
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from .._wording import count
from ..estimators._discovery import NewClass
from ._audit import LEAST_FLIP, MOST_FLIP_CLASSES, AuditView, flip_figure, wrong_shares
from ._classify import BatchView, chains_figure, quantity_name
from ._discriminants import affordable, nearest
from ._samples import Labelled, Samples
from ._store import Store
from ._text import probability, shown, spelled_out
from ._verdict import Summary, headline, next_steps, percent

__all__ = ["Labelled", "Samples", "audit_page", "classify_page"]

MOST_DATA = 7_000_000  # characters: with Plotly's 5 MB and the tables, a page stays under 15 MB
MOST_CARDS = 20
N_NEIGHBOURS = 5


class Listing(NamedTuple):
    """The rows of the page's table."""

    records: list[dict[str, Any]]  # each with its position and the number of its explanation
    n_searched: int  # rows among which neighbours were sought


def audit_page(
    summary: Summary, samples: Samples, classes: Sequence[object] | np.ndarray, flip_matrix: np.ndarray
) -> str:
    """The report of an audit. ``summary`` is the contents of summary.json."""
    view, store = AuditView(samples), Store()
    figures = {"map": store.add(view.map())}
    if summary["verdict"] != "cannot_tell" and wrong_shares(flip_matrix).max() > LEAST_FLIP:
        figures["flips"] = store.add(flip_figure(classes, flip_matrix))
    return _render(
        "audit.html",
        summary,
        samples,
        store,
        figures=figures,
        listing=_listing(view, view.notable, view.given >= 0, store, _why_suspect),
        confusions=view.confusions(),
        n_mapped=len(view.mapped),
        n_unlabelled=int(np.sum(view.given < 0)),
        n_classes=len(classes),
        n_flip_classes=min(len(classes), MOST_FLIP_CLASSES),
    )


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
    return _render(
        "classify.html",
        summary,
        samples,
        store,
        figures=figures,
        cards=cards,
        kinds=kinds,
        listing=_listing(view, view.strays, np.ones(len(samples.X), bool), store, _why_stray),
        n_mapped=len(view.points.positions),
        diagnostics=_diagnostics(draws) if draws else [],
    )


def _listing(
    view: AuditView | BatchView,
    positions: np.ndarray,
    eligible: np.ndarray,
    store: Store,
    why: Callable[[dict[str, Any]], str],
) -> Listing:
    """As many of these rows as there is room to explain, with neighbours among the ``eligible``."""
    samples, records = view.samples, []
    pool = affordable(np.flatnonzero(eligible), samples.X.shape[1])
    neighbours = nearest(view.space, samples.X, positions, pool, samples.groups, N_NEIGHBOURS)
    for position, record, near in zip(positions, samples.records(positions), neighbours, strict=True):
        if store.size > MOST_DATA:
            break
        explanation = {
            "title": record["name"],
            "reason": why(record),
            "figure": view.explanation(position),
            "neighbours": [
                [other["name"], shown(other["label"]), other["status"]] for other in samples.records(near)
            ],
        }
        records.append({**record, "position": position, "explanation": store.add(explanation)})
    return Listing(records, len(pool))


def _why_suspect(record: dict[str, Any]) -> str:
    given, suggested = shown(record["label"]), shown(record["suggested_label"])
    if record["status"] == "unlabelled":
        return f"It has no label, and looks most like “{suggested}”."
    chance = f"The chance that its label is wrong is {probability(record['mislabel_proba'])}."
    if given == suggested:
        return f"Labelled “{given}”, and no one other class fits better. {chance}"
    return f"Labelled “{given}”, but it looks more like “{suggested}”. {chance}"


def _why_stray(record: dict[str, Any]) -> str:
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


def _render(template: str, summary: Summary, samples: Samples, store: Store, **context: Any) -> str:
    environment = Environment(
        loader=PackageLoader("dubio.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: spelled_out(value) if type(value) is str else value,
    )
    environment.filters.update(
        shown=shown, percent=percent, probability=probability, counted=count, grouped="{:,.0f}".format
    )
    static = files("dubio.report") / "static"
    scripts = [get_plotlyjs(), (static / "report.js").read_text(encoding="utf-8")]
    return environment.get_template(template).render(
        summary=summary,
        headline=headline(summary),
        next_steps=next_steps(summary),
        is_spectra=samples.features.axis is not None,
        is_projected=len(samples.features.names) != 2,
        has_groups=samples.groups is not None,
        has_source="source" in samples.rows.columns,
        style=Markup((static / "report.css").read_text(encoding="utf-8")),
        data=Markup(store.to_json()),
        scripts=[Markup(script) for script in scripts],
        script_hashes=[
            base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts
        ],
        **context,
    )
