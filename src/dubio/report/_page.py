"""report.html: one file that holds its own styles, scripts and data."""

import base64
import hashlib
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from .._wording import count, percent, percent_range, probability
from ._assets import page_script, page_style
from ._audit import AuditView
from ._classify import BatchView
from ._discriminants import affordable, embedding_space, neighbours
from ._evidence import pack_evidence
from ._preprocessing import describe_steps
from ._profiles import plain_columns
from ._samples import Samples, at_most
from ._store import Store
from ._table import Listing, by_priority, pack_table
from ._text import shown, spelled_out, with_options
from ._validation import accuracy_sentence
from ._verdict import Summary, headline, next_steps

MOST_DATA = 9_000_000  # characters: with Plotly's 5 MB, a page stays under 15 MB
N_NEIGHBOURS, MOST_SEARCHED = 5, 10_000


class Browser(NamedTuple):
    """The table of rows, beside the evidence on the chosen one and its review."""

    part: int  # in the store
    n_held: int
    n_searched: int | None  # rows among which neighbours were sought, if not all


def browser(
    view: AuditView | BatchView,
    listing: Listing,
    eligible: np.ndarray,
    review: dict[str, Any],
    summary: Summary,
    store: Store,
) -> Browser:
    """Neighbours are sought among the ``eligible`` rows of the page."""
    samples, evidence = view.samples, None
    wanted = by_priority(samples, listing)
    n_held, table = pack_table(samples, listing, wanted)
    held, review = wanted[:n_held], review | {"key": _fingerprint(samples, summary, review["job"])}
    store.add([table, review])  # so that the evidence gets the room that they leave
    pool = affordable(at_most(MOST_SEARCHED, held[eligible[held]]), samples.X.shape[1])
    if samples.X.shape[1]:
        n, evidence = pack_evidence(samples, held, view.contrast, store, MOST_DATA - store.size)
        place = np.full(len(samples.rows) + 1, -1, np.int32)
        place[held] = np.arange(n_held)
        is_text = samples.features.n_embedded == samples.X.shape[1]
        space = embedding_space(samples.X) if is_text else view.space
        nearest = neighbours(space, samples.X, held[:n], pool, samples.groups, N_NEIGHBOURS)
        evidence["neighbours"] = place[nearest]
    data = {"nRows": summary["n_rows"], "table": table, "evidence": evidence, "review": review}
    is_whole = len(pool) == eligible.sum() and n_held == summary["n_rows"]
    return Browser(store.add(data), n_held, None if is_whole else len(pool))


def _fingerprint(samples: Samples, summary: Summary, job: str) -> str:
    """Under which a browser keeps the decisions. Only another round on the same table shares it."""
    names = [name for name in ("row", "source", "id", "label") if name in samples.rows.columns]
    files = summary["inputs"][:1] if job == "audit" else summary["inputs"]
    text = "".join(file["sha256"] for file in files) + samples.rows.select(names).write_csv()
    return f"dubio-{job}-{hashlib.sha256(text.encode()).hexdigest()[:24]}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dubio.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: spelled_out(value) if type(value) is str else value,
    )
    environment.filters.update(
        with_options=with_options,
        shown=shown,
        percent=percent,
        probability=probability,
        counted=count,
        grouped="{:,.0f}".format,
    )
    environment.filters.update(
        accuracy_sentence=accuracy_sentence, describe_steps=describe_steps, percent_range=percent_range
    )
    return environment


def render(template: str, summary: Summary, samples: Samples, store: Store, **context: Any) -> str:
    plotly, script = get_plotlyjs(), page_script()
    hashes = [base64.b64encode(hashlib.sha256(one.encode()).digest()).decode() for one in (plotly, script)]
    page = _environment().get_template(template)
    return page.render(
        summary=summary,
        headline=headline(summary),
        next_steps=next_steps(summary),
        is_spectra=samples.features.axis is not None,
        has_columns=len(plain_columns(samples.features)) > 0,
        is_projected=samples.X.shape[1] != 2,
        is_sample=len(samples.rows) < summary["n_rows"],
        is_corrected=samples.uncorrected is not None,
        has_groups=samples.groups is not None,
        has_source="source" in samples.rows.columns,
        style=Markup(page_style()),
        data=Markup(store.to_json()),
        plotly=Markup(plotly),
        script=Markup(script),
        script_hashes=hashes,
        **context,
    )
