"""What a classified batch's page holds."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from .._wording import probability
from ..features._training import TableOrigin
from ..stats._groups import rank_within
from ._data import ReportData, Summary, at_most, class_codes, has_status, in_turn
from ._evidence import pack_classes
from ._figures import Points, chains_figure, choose, diagnostics
from ._store import Store
from ._style import INK, Figure
from ._table import MOST_URGENT, Listing, Subset, pack_browser
from ._verdict import BatchVerdict
from ._view import Classes, Contrast, ResultView, Side, between

MOST_MAPPED_STRAYS = 1000
SURELY_NOVEL, N_VOTERS, MOST_EXAMINED = 0.9, 3, 20_000
MOST_DRAWN = 20  # new classes; the rest get their facts alone
MOST_DOUBTFUL, CONTACT_SHEET = 8, 24  # rows on a card
BATCH_OPTIONS = ("method", "controls", "batch_sheet")  # which fit does not take
OF_ONE_FILE = ("labels", "separator", "decimal", "header", "encoding", "samples_in_columns")  # not named.csv
OPPOSITES = {"despike": ["--no-despike"], "samples_in_columns": ["--samples-in-rows"]}


def classify_page(data: ReportData, verdict: BatchVerdict, store: Store) -> dict[str, Any]:
    """The variables of classify.html."""
    view = BatchView(data, verdict.summary["new_classes"])
    cards = [_card(view, new, store, is_drawn=k < MOST_DRAWN) for k, new in enumerate(view.new_classes)]
    named = np.array([row["position"] for card in cards for row in card["typical"] + card["doubtful"]], int)
    return {
        "map": store.add(view.class_map()),
        "novelty_map": store.add(view.novelty_map()),
        "n_mapped": len(view.points.positions),
        "cards": cards,
        "fit_command": _fit_command(data, verdict.summary),
        "drift": None if data.uncorrected is None else store.add(_drift(data, data.uncorrected)),
        "kinds": dict(data.rows.select("label", "status").unique().iter_rows()),
        "chains": data.draws and store.add(chains_figure(data.draws)),
        "diagnostics": data.draws and diagnostics(data.draws),
        **pack_browser(view, _listing(view, verdict, named), verdict.summary, store),
    }


def _card(view: "BatchView", new: Summary, store: Store, *, is_drawn: bool) -> dict[str, Any]:
    data, members, typical = view.data, view.members(new["name"]), view.typical(new)
    sides, marked = view.new_class(new)
    doubtful = np.flatnonzero(members & view.doubtful)
    if is_drawn and "image" in data.rows:
        others = at_most(CONTACT_SHEET, np.flatnonzero(members & ~view.doubtful))
        typical = in_turn(typical, others)[:CONTACT_SHEET]
    return {
        "new": new,
        "differences": {data.encoder.names[j]: new["features"][data.encoder.names[j]] for j in marked},
        "comparison": store.add(pack_classes(data, sides, marked)) if is_drawn and sides else None,
        "typical": data.records(typical),
        "doubtful": data.records(doubtful[:MOST_DOUBTFUL]),
        "n_doubtful": len(doubtful),
    }


def _drift(data: ReportData, uncorrected: np.ndarray) -> dict[str, Any]:
    """The batch as it was measured and as it was judged, in the columns that moved most."""
    name, codes = "The batch", np.zeros(len(data.X), int)
    before = Classes(replace(data, X=uncorrected), [name], codes).side(name, "as measured")
    contrast = between(before, Classes(data, [name], codes).side(name, "adjusted", favoured=True))
    moved = contrast.telling_columns(contrast.sides[1].profile.mean[None], data.plain_columns)[0]
    return pack_classes(data, contrast.sides, moved)


def _fit_command(data: ReportData, summary: Summary) -> tuple[str, str] | None:
    """What stands before and after the named rows' file, or None if training came from Python."""
    name, settings = summary.get("training", {}).get("name"), dict(summary["settings"])
    files = {option: given for option, given in data.side_files.items() if option in settings}
    if not name or not all(isinstance(one, PurePath) for given in files.values() for one in given):
        return None
    settings |= files  # the summary has their names without their folders
    start = shlex.join(["dubio", "fit", name])
    origin = TableOrigin() if data.training is None else data.training.origin
    if summary["training"]["is_model"]:
        ending = ["--group", settings["group"]] if "group" in settings and "groups" in summary else []
        for key in sorted(settings.keys() & {"text_model", "image_model"}):  # which say where it has moved
            ending += [f"--{key.replace('_', '-')}", settings[key]]
        out = PurePath(name).with_stem(f"{PurePath(name).stem}-2")
        return start, shlex.join([*ending, "--out", str(out)])
    if origin.id is None:  # it was the batch's alone
        settings.pop("id", None)
    words: list[object] = []
    for key, value in settings.items():
        option = f"--{key.replace('_', '-')}"
        if key in BATCH_OPTIONS or (key, value) == ("seed", 0):
            continue
        if isinstance(value, bool):
            words += [option] if value else OPPOSITES.get(key, [])
        elif key == "crop":
            words += [option, *value]
        else:
            for one in value if isinstance(value, list) else [value]:
                words += [option, one]
    options = shlex.join([*map(str, words), "--out", "model.dubio"])
    needed = {*data.encoder.columns, origin.group} - {None}
    if settings.keys().isdisjoint(OF_ONE_FILE) and all(needed <= {*one.columns} for one in data.originals):
        return start, options
    # The named rows make no one table with training's, but a model reads them as it read the batch.
    return f"{start} {options} && dubio fit model.dubio", "--out model-2.dubio"


def _listing(view: "BatchView", verdict: BatchVerdict, named: np.ndarray) -> Listing:
    summary, claims = verdict.summary, verdict.summary.get("claims", {})
    stray, rejected = has_status("stray"), ~pl.col("conforms")
    untested = pl.col("claimed").is_not_null() & pl.col("conforms").is_null()
    subsets = [
        Subset("In doubt", stray | rejected | untested, max(summary["n_stray"], claims.get("n_rejected", 0))),
        Subset("Strays", stray, summary["n_stray"]),
        Subset("Rejected claims", rejected, claims.get("n_rejected")),
        Subset("Untested claims", untested, claims.get("n_untested")),
    ]
    for new in view.new_classes:
        members = pl.col("label") == new["name"]
        subsets.append(Subset(new["name"], members, new["size"], by_row=True))
        subsets.append(Subset(f"Doubtful in {new['name']}", members & pl.col("doubtful"), by_row=True))
    n_known = summary["n_rows"] - summary["n_new"] - summary["n_stray"]
    subsets.append(Subset("Known classes", has_status("known"), n_known))
    repeats = pl.col("repeats_training")
    subsets.append(Subset("Repeats of training", repeats, summary.get("n_repeats"), by_row=True))

    doubted = in_turn(view.clearest(view.codes < 0), view.clearest(view.rejected))
    novel = view.data.positions(has_status("new"))
    novel = novel[np.argsort(rank_within(view.codes[novel]), kind="stable")]  # so that no class lacks room
    urgent = in_turn(doubted[:MOST_URGENT], novel[: 5 * MOST_URGENT])
    opens_on = "In doubt" if claims else "Strays"
    rows = view.data.rows.with_columns(doubtful=view.doubtful)
    return Listing(rows, subsets, "All" if verdict.is_one_sample else opens_on, doubted, named, urgent, novel)


class BatchView(ResultView):
    """``codes`` count the known classes and then the new ones. A stray has none."""

    job = "classify"

    def __init__(self, data: ReportData, new_classes: Sequence[Summary]) -> None:
        names = [*data.classes, *(new["name"] for new in new_classes)]
        super().__init__(data, names, class_codes(data.rows["label"], names))
        if data.training is None:  # the batch's own rows then show what the known classes look like
            self.known = Classes(data, data.classes, class_codes(data.rows["label"], data.classes))
        else:
            self.known = Classes(data.training, data.classes, data.training.y)
        self.new_classes = new_classes
        self.rejected = data.where(~pl.col("conforms"))
        self._nearest = class_codes(data.rows["nearest_known"], data.classes)
        self._claimed = class_codes(data.rows["claimed"], data.classes) if "claimed" in data.rows else None

    def contrast(self, position: int) -> Contrast:
        """The class that a row was tested against and the one that it was given, or else the next nearest."""
        given, nearest = self.name(self.codes[position]), self.name(self._nearest[position])
        is_known = 0 <= self.codes[position] < len(self.known.names)
        own = (self.known if is_known else self).side(given, "its class", favoured=True)
        if self._claimed is not None and self.rejected[position]:
            claimed = self.name(self._claimed[position])
            other = own or self.known.side(nearest, "nearest known", favoured=True)
            is_another = other is not None and other.name != claimed
            return between(self.known.side(claimed, "claimed"), other if is_another else None, departs=True)
        if is_known:
            return between(self.known.runner_up(self.data.X[position], given), own)
        return between(self.known.side(nearest, "nearest known"), own, departs=given is None)

    def facts(self, record: dict[str, Any]) -> list[str]:
        return [str(record["label"]), f"No known class: {probability(record['novelty_proba'])}"]

    def clearest(self, mask: np.ndarray) -> np.ndarray:
        rows = self.data.rows.filter(mask)
        p_value = rows["p_value"].fill_null(0) if "p_value" in rows else -rows["novelty_proba"]
        return np.flatnonzero(mask)[np.argsort(p_value.to_numpy(), kind="stable")]

    def typical(self, *classes: Summary) -> np.ndarray:
        """Positions of these new classes' typical rows, most typical first."""
        found = (self.data.rows["row"].index_of(row) for new in classes for row in new["typical_rows"])
        return np.array([position for position in found if position is not None], int)

    @cached_property
    def doubtful(self) -> np.ndarray:
        """A mask of the new classes' rows that may well be known, or that lie among other classes."""
        is_new = self.data.having("new")
        doubtful = is_new & self.data.where(pl.col("novelty_proba") < SURELY_NOVEL)
        if len(rows := at_most(MOST_EXAMINED, np.flatnonzero(is_new))):
            nearest = self.neighbours(rows, self.pool(np.arange(len(is_new))), N_VOTERS)
            n_outside = np.sum((nearest >= 0) & (self.codes[nearest] != self.codes[rows, None]), axis=1)
            doubtful[rows] |= n_outside > N_VOTERS / 2
        doubtful[self.typical(*self.new_classes)] = False
        return doubtful

    def new_class(self, new: Summary) -> tuple[tuple[Side, ...], np.ndarray]:
        """The nearest known class and the new one, and its telling columns that both have measured."""
        nearest = self.known.side(str(new["nearest_known"]), "nearest known")
        sides, names = between(nearest, self.side(new["name"], favoured=True)).sides, self.data.encoder.names
        marked = np.array([names.index(name) for name in new["features"] if name in names], int)
        for side in sides:
            marked = marked[~np.isnan(side.profile.mean[marked])]
        return sides, marked

    @cached_property
    def points(self) -> Points:
        strays = self.clearest(self.codes < 0)[:MOST_MAPPED_STRAYS]
        return Points(self, choose(np.append(strays, self.typical(*self.new_classes)), self.codes))

    def class_map(self) -> Figure:
        classes = self.points.class_layers(self.codes, self.codes < 0, n_new=len(self.new_classes))
        strays = self.points.layer(self.codes < 0, "Stray", color=INK, symbol="x", size=9)
        return self.points.figure([*classes, strays])

    def novelty_map(self) -> Figure:
        proba, drawn = self.data.rows["novelty_proba"].to_numpy().astype(np.float32), self.points.positions
        kinds = [("known", "Known class", "circle"), ("new", "New class", "diamond"), ("stray", "Stray", "x")]
        layers = []
        for status, name, symbol in kinds:
            mask = self.data.having(status)
            marker = {"color": proba[drawn[mask[drawn]]], "coloraxis": "coloraxis", "symbol": symbol}
            layers.append(self.points.layer(mask, name, **marker, line={"color": INK, "width": 0.5}))
        title = {"text": "Chance of no known class", "side": "right"}
        bar = {"title": title, "tickformat": ".0%", "thickness": 12}
        colours = {"colorscale": "Cividis", "cmin": 0, "cmax": 1, "colorbar": bar}
        return self.points.figure(layers, coloraxis=colours)
