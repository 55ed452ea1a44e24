"""The page of a classified batch."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from .._wording import probability
from ..estimators._discovery import NewClass
from ._chains import chains_figure, diagnostics
from ._classify import BatchView
from ._classify_verdict import specimens_sentence
from ._evidence import pack_classes
from ._originals import Originals, pack_originals
from ._page import browser, render
from ._samples import Labelled, Samples, in_turn
from ._store import Store
from ._table import Heading, Listing, Subset
from ._text import p_value, shown
from ._verdict import Summary

MOST_DRAWN = 20  # new classes; the rest get their facts alone
MOST_URGENT = 1000


def classify_page(
    summary: Summary,
    samples: Samples,
    new_classes: Sequence[NewClass],
    draws: Mapping[str, np.ndarray] | None = None,
    training: Labelled | None = None,
    originals: Originals | None = None,
) -> str:
    """The report of a classified batch. Counts come from ``summary``, since ``samples`` may be a sample."""
    view, store = BatchView(samples, new_classes, training), Store()
    figures = {"classes": store.add(view.class_map()), "novelty": store.add(view.novelty_map())}
    if draws:
        figures["chains"] = store.add(chains_figure(draws))
    listing, n_rows = _listing(view, summary), len(samples.rows)
    review: dict[str, Any] = {"job": "classify", "classes": view.known, "originals": []}
    if originals:
        wanted = in_turn(_new_in_turn(view), listing.urgent, np.arange(n_rows))
        review["originals"] = pack_originals(originals, samples.rows["row"].to_numpy(), wanted)
    kinds = {new.name: "new" for new in new_classes}
    kinds |= {record["label"]: "stray" for record in samples.records(view.strays[:1])}
    return render(
        "classify.html",
        summary,
        samples,
        store,
        figures=figures,
        cards=[_card(view, new, store if k < MOST_DRAWN else None) for k, new in enumerate(new_classes)],
        kinds=kinds,
        table=browser(view, listing, np.ones(n_rows, bool), review, summary, store),
        has_work=len(view.doubted) > 0,
        specimens=summary.get("groups") and specimens_sentence(summary["groups"]),
        n_mapped=len(view.points.positions),
        diagnostics=diagnostics(draws) if draws else [],
    )


def _card(view: BatchView, new: NewClass, store: Store | None) -> dict[str, Any]:
    features, (sides, marked) = view.samples.features, view.new_class(new)
    return {
        "new": new,
        "differences": {features.names[j]: new.features[features.names[j]] for j in marked},
        "comparison": store.add(pack_classes(features, sides, marked)) if store and sides else None,
        "typical": view.samples.records(view.typical(new)),
    }


def _new_in_turn(view: BatchView) -> np.ndarray:
    """The typical rows, and then a row of each new class at a time, so that none lacks room on the page."""
    new = np.flatnonzero(view.samples.having("new"))
    turn = pl.DataFrame({"code": view.codes[new]}).select(pl.int_range(pl.len()).over("code")).to_series()
    return in_turn(*map(view.typical, view.new_classes), new[np.argsort(turn.to_numpy(), kind="stable")])


def _listing(view: BatchView, summary: Summary) -> Listing:
    samples, claims = view.samples, summary.get("claims")
    headings = [
        Heading("Claimed", "claimed"),
        Heading("Class", "label"),
        Heading("p-value", "p_value", p_value),
        Heading("Chance novel", "novelty_proba", probability),
        Heading("Status", "status"),
    ]
    hidden = "novelty_proba" if claims else "claimed"
    headings = [one for one in headings if one.field in samples.rows.columns and one.field != hidden]
    strays = Subset("Strays", view.codes < 0, summary["n_stray"])
    subsets = [strays]
    if claims:
        rejected = Subset("Rejected claims", view.rejected, claims["n_rejected"])
        n_doubted = max(len(view.doubted), summary["n_stray"], claims["n_rejected"])
        subsets = [Subset("In doubt", strays.mask | rejected.mask, n_doubted), strays, rejected]
    subsets += [Subset(new.name, samples.where("label", new.name), new.size) for new in view.new_classes]
    n_known = summary["n_rows"] - summary["n_new"] - summary["n_stray"]
    subsets.append(Subset("Known classes", samples.having("known"), n_known))
    urgent = in_turn(view.doubted[:MOST_URGENT], _new_in_turn(view)[: 5 * MOST_URGENT])
    why = partial(_why, summary.get("alpha"), len(view.known))
    return Listing(headings, subsets, view.doubted, urgent, why, "claimed", np.ones(len(view.codes), bool))


def _why(alpha: float | None, n_known: int, record: dict[str, Any]) -> list[str]:
    nearest, p = shown(record["nearest_known"]), record.get("p_value")
    novel = f"The chance that it is of no known class is {probability(record['novelty_proba'])}."
    if record["status"] == "known":
        sure = f"Among the known classes, the chance of that one is {probability(record['known_proba'])}."
        sentences = (
            [f"It is most like “{nearest}”.", sure] if n_known > 1 else [f"It is taken for “{nearest}”."]
        )
    elif record["status"] == "new":
        sentences = [f"It lies with the rows of {record['label']}, where training has next to none.", novel]
    elif record.get("reason"):
        sentences = ["It is a stray."]
    else:
        sentences = [f"It is a stray, and the nearest known class is “{nearest}”.", novel]
    if record.get("conforms") is not None:
        outcome = "stands" if record["conforms"] else "is rejected"
        sentences.append(f"The claim that it is “{shown(record['claimed'])}” {outcome}.")
    elif record.get("claimed") is not None:
        sentences.append(f"Training has no class “{shown(record['claimed'])}”, so that claim was not tested.")
    if p is not None:
        against = "the claimed class" if record.get("conforms") is not None else "the nearest known class"
        sentences.append(f"Its p-value against {against} is {p_value(p)}.")
        if alpha and p <= alpha and record["status"] == "known" and not record.get("reason"):
            sentences.append("That is low, but not enough to make it a stray in this batch.")
    return sentences + ([shown(record["reason"], 1000)] if record.get("reason") else [])
