"""report.html: one file that holds its own styles, scripts and data."""

import base64
import hashlib
from collections.abc import Callable
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from .._wording import count, percent, probability
from ._audit import AuditView
from ._classify import BatchView
from ._discriminants import affordable, neighbours
from ._preprocessing import describe_steps
from ._samples import Samples
from ._store import Store
from ._text import shown, spelled_out
from ._validation import accuracy_sentence
from ._verdict import Summary, headline, next_steps

MOST_DATA = 7_000_000  # characters: with Plotly's 5 MB and the tables, a page stays under 15 MB
N_NEIGHBOURS = 5


class Listing(NamedTuple):
    """The rows of the page's table."""

    records: list[dict[str, Any]]  # each with its position and the number of its explanation
    n_searched: int  # rows among which neighbours were sought


def list_rows(
    view: AuditView | BatchView,
    positions: np.ndarray,
    eligible: np.ndarray,
    store: Store,
    why: Callable[[dict[str, Any]], str],
) -> Listing:
    """As many of these rows as there is room to explain, with neighbours among the ``eligible``."""
    samples, records = view.samples, []
    pool = affordable(np.flatnonzero(eligible), samples.X.shape[1])
    nearest = neighbours(view.space, samples.X, positions, pool, samples.groups, N_NEIGHBOURS)
    for position, record, near in zip(positions, samples.records(positions), nearest, strict=True):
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


def render(template: str, summary: Summary, samples: Samples, store: Store, **context: Any) -> str:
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
    environment.filters.update(accuracy_sentence=accuracy_sentence, describe_steps=describe_steps)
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
