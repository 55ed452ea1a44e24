"""What a classified batch's page holds."""

import shlex
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from ..stats._groups import rank_within
from ._chains import chains_figure, diagnostics
from ._classify import BatchView
from ._classify_verdict import is_one_sample
from ._data import ReportData, Summary, at_most, has_status, in_turn
from ._evidence import pack_classes
from ._store import Store
from ._table import Listing, Subset, pack_browser

MOST_DRAWN = 20  # new classes; the rest get their facts alone
MOST_URGENT = 1000
MOST_DOUBTFUL, CONTACT_SHEET = 8, 24  # rows on a card
BATCH_OPTIONS = ("method", "controls", "batch_sheet")  # which fit does not take


def classify_page(data: ReportData, summary: Summary, store: Store) -> dict[str, Any]:
    """The variables of classify.html."""
    view = BatchView(data, summary["new_classes"])
    cards = [_card(view, new, store if k < MOST_DRAWN else None) for k, new in enumerate(view.new_classes)]
    named = [row["position"] for card in cards for row in card["typical"] + card["doubtful"]]
    page = {
        "map": store.add(view.class_map()),
        "novelty_map": store.add(view.novelty_map()),
        "n_mapped": len(view.points.positions),
        "cards": cards,
        "fit_command": _fit_command(summary),
        "drift": store.add(pack_classes(data.features, *view.drift()))
        if data.uncorrected is not None
        else None,
        "kinds": dict(data.rows.select("label", "status").unique().iter_rows()),
        "chains": data.draws and store.add(chains_figure(data.draws)),
        "diagnostics": diagnostics(data.draws) if data.draws else [],
    }
    return page | pack_browser(view, _listing(view, summary, np.array(named, int)), summary, store)


def _fit_command(summary: Summary) -> tuple[str, str] | None:
    """What stands before and after the named rows' file, or None if training came from Python."""
    training = summary.get("training", {})
    if not (name := training.get("name")):
        return None
    if training["is_model"]:
        out = PurePath(name)
        return shlex.join(["dubio", "fit", name]), shlex.join(["--out", str(out.with_stem(f"{out.stem}-2"))])
    options: list[str] = []
    for key, value in summary["settings"].items():
        option = f"--{key.replace('_', '-')}"
        if key in BATCH_OPTIONS or (key, value) == ("seed", 0):
            continue
        if isinstance(value, bool):
            options += [option] * value
        elif key == "crop":
            options += [option, *map(str, value)]
        else:
            options += [
                word for one in (value if isinstance(value, list) else [value]) for word in (option, str(one))
            ]
    return shlex.join(["dubio", "fit", name]), shlex.join([*options, "--out", "model.dubio"])


def _card(view: BatchView, new: Summary, store: Store | None) -> dict[str, Any]:
    data, (sides, marked) = view.data, view.new_class(new)
    members, typical, names = view.members(new["name"])[1], view.typical(new), data.features.names
    doubtful = np.flatnonzero(members & view.doubtful)
    if store and "image" in data.rows.columns:
        others = at_most(CONTACT_SHEET, np.flatnonzero(members & ~view.doubtful))
        typical = in_turn(typical, others)[:CONTACT_SHEET]
    return {
        "new": new,
        "differences": {names[j]: new["features"][names[j]] for j in marked},
        "comparison": store.add(pack_classes(data.features, sides, marked)) if store and sides else None,
        "typical": data.records(typical),
        "doubtful": data.records(doubtful[:MOST_DOUBTFUL]),
        "n_doubtful": len(doubtful),
    }


def _listing(view: BatchView, summary: Summary, named: np.ndarray) -> Listing:
    data, claims = view.data, summary.get("claims")
    subsets = [Subset("Strays", has_status("stray"), summary["n_stray"], of_specimens=True)]
    if claims:
        rejected, untested = (
            ~pl.col("conforms"),
            pl.col("claimed").is_not_null() & pl.col("conforms").is_null(),
        )
        n_doubted = max(summary["n_stray"], claims["n_rejected"])
        subsets = [
            Subset("In doubt", has_status("stray") | rejected | untested, n_doubted, of_specimens=True),
            *subsets,
            Subset("Rejected claims", rejected, claims["n_rejected"], of_specimens=True),
            Subset("Untested claims", untested, claims.get("n_untested"), of_specimens=True),
        ]
    for new in view.new_classes:
        members = pl.col("label") == new["name"]
        subsets.append(Subset(new["name"], members, new["size"]))
        subsets.append(Subset(f"Doubtful in {new['name']}", members & pl.col("doubtful")))
    n_known = summary["n_rows"] - summary["n_new"] - summary["n_stray"]
    subsets.append(Subset("Known classes", has_status("known"), n_known, of_specimens=True))
    subsets.append(Subset("Repeats of training", pl.col("repeats_training"), summary.get("n_repeats")))

    doubted = in_turn(view.clearest(view.codes < 0), view.clearest(view.rejected))
    novel = np.flatnonzero(data.having("new"))
    novel = novel[np.argsort(rank_within(view.codes[novel]), kind="stable")]  # so that no class lacks room
    urgent = in_turn(doubted[:MOST_URGENT], novel[: 5 * MOST_URGENT])
    opens_on = "All" if is_one_sample(summary) else subsets[0].title
    return Listing("claimed", subsets, opens_on, doubted, named, urgent, novel, view.doubtful)
