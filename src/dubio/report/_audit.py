"""What an audit's page holds. Labels, values and tags are all drawn as classes."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from .._wording import probability
from ..stats._projection import Projection
from ._data import ReportData, Summary, at_most, class_codes, has_status, in_turn, measured
from ._figures import Points, binned, choose, within_reach
from ._store import Store
from ._style import BLUE, GREY, INK, Figure, Trace, cell_text, number
from ._table import MOST_URGENT, Listing, Subset, pack_browser
from ._verdict import AuditVerdict
from ._view import Contrast, ResultView, between, discriminants

STATUSES = ("flagged", "disputed", "unlabelled", "corrected", "confirmed", "ok")
IN_DOUBT = has_status("flagged", "disputed")
TO_CHECK = "To check next"
MOST_SETS, MOST_MEMBERS, MOST_COLUMNS, CURVE_POINTS = 100, 6, 5, 80  # of duplicates, side by side
MOST_RINGED = 1000
MOST_OTHERS = 200  # on the map: rows with no label, and again outliers
N_RANGES = 6  # of values, with as many rows in each
MOST_FLIPPED = 15  # classes in a flip matrix
LEAST_FLIP = 0.005  # a smaller share would print as 0%
LEAST_FULL_COLOUR = 0.2  # so that a trivial share never gets the darkest colour


def audit_page(data: ReportData, verdict: AuditVerdict, store: Store) -> dict[str, Any]:
    """The variables of audit.html."""
    view, summary = audit_view(data), verdict.summary
    has_map = view.target == "value" or (view.target == "label" and data.X.shape[1] > 0)
    flips = data.flip_matrix if verdict.name == "errors_found" else None
    sets = _duplicate_sets(data, view.target) if "duplicate_set" in data.rows else []
    clusters = [
        one | {"members": data.records(data.positions(_in_cluster(one))[:5])}
        for one in summary.get("outlier_clusters", [])
    ]
    tags = summary.get("validation", {}).get("per_tag", [])
    named = np.array([row["position"] for one in sets + clusters for row in one["members"]], int)
    return {
        "map": store.add(view.map(clean=verdict.is_spotless)) if has_map else None,
        "n_mapped": len(view.mapped),
        "sets": sets,
        "clusters": clusters,
        "confusions": _confusions(data) if view.target == "label" and not verdict.is_spotless else [],
        "tags": sorted(tags, key=lambda tag: -(tag["n_wrong"] + tag["n_missing"])),
        "flips": {} if flips is None else flip_table(data.rows, data.classes, flips),
        **pack_browser(view, _listing(view, verdict, named), summary, store),
    }


def _in_cluster(cluster: Summary) -> pl.Expr:
    return pl.col("outlier_cluster") == cluster["cluster"]


def _listing(view: "LabelView", verdict: AuditVerdict, named: np.ndarray) -> Listing:
    data, summary = view.data, verdict.summary
    is_asked, is_copy = pl.col("to_check").is_not_null(), pl.col("duplicate_set").is_not_null()
    clusters = {f"Cluster {one['cluster']}": one for one in summary.get("outlier_clusters", [])}
    subsets = [
        Subset("In doubt", IN_DOUBT, summary["n_flagged"] + summary["n_disputed"]),
        Subset(TO_CHECK, is_asked & verdict.wants_checks(), order="to_check"),
        *(Subset(name.capitalize(), has_status(name), summary.get(f"n_{name}")) for name in STATUSES),
        Subset("Outliers", pl.col("outlier"), summary.get("n_outliers"), by_row=True),
        *(Subset(name, _in_cluster(one), one["n_rows"], by_row=True) for name, one in clusters.items()),
        Subset("Duplicates", is_copy, by_row=True, order="duplicate_set"),
        Subset("Leaked", pl.col("leaked"), summary.get("n_leaked"), by_row=True),
    ]
    notable = [view.suspects, np.flatnonzero(view.outliers), data.positions(has_status("unlabelled"))]
    asked, checked, copies = map(data.positions, (is_asked, pl.col("checked").is_not_null(), is_copy))
    urgent = in_turn(asked, *(some[:MOST_URGENT] for some in notable), checked, copies[:MOST_URGENT])
    opens_on = _first_subset(verdict)
    first = in_turn(*notable, np.flatnonzero(view.corrected)) if opens_on else np.empty(0, int)
    return Listing(_with_opinions(data), subsets, opens_on, first, named, urgent)


def _first_subset(verdict: AuditVerdict) -> str | None:
    """A clean result opens on every row in the table's own order, since no work is owed."""
    if verdict.has_one_class:
        return "Outliers"
    if verdict.counts["n_flagged"]:
        return "In doubt"
    if verdict.wants_checks():
        return TO_CHECK
    return "In doubt" if verdict.counts["n_disputed"] and not verdict.is_spotless else None


def _with_opinions(data: ReportData) -> pl.DataFrame:
    """With the annotators' votes, and what the user's own model gives its best class and the label."""
    rows = data.rows
    if data.votes is not None:
        votes = data.votes.with_columns(pl.col("row").cast(rows["row"].dtype)).join(rows, "row", how="semi")
        tally = votes.group_by("row", "label").agg(n=pl.len(), names=pl.col("annotator").sort().head(5))
        ranked = tally.sort("n", "label", descending=[True, False]).group_by("row")
        said = ranked.agg(votes=pl.struct("label", "n", "names").head(4).struct.json_encode().str.join(","))
        rows = rows.join(said, "row", how="left", maintain_order="left")
    if (proba := data.pred_probs) is not None:
        given = class_codes(rows["label"], data.classes)
        rows = rows.with_columns(
            model_class=pl.Series(data.classes).gather(proba.argmax(axis=1)),
            model_proba=proba.max(axis=1),
            model_label_proba=np.where(given >= 0, proba[np.arange(len(given)), given], np.nan),
        )
    return rows


def _confusions(data: ReportData) -> list[dict[str, Any]]:
    """Pairs of given and suggested class among the suspects, commonest first. Specimens count once."""
    lines = data.rows if data.specimens is None else data.specimens
    suspects = lines.filter(IN_DOUBT).cast({"label": pl.String, "suggested_label": pl.String})
    pairs = suspects.filter(pl.col("label") != pl.col("suggested_label")).group_by("label", "suggested_label")
    counts = pairs.agg(n_flagged=has_status("flagged").sum(), n_disputed=has_status("disputed").sum())
    order = "n_flagged", "n_disputed", "label", "suggested_label"
    return counts.sort(order, descending=[True, True, False, False]).to_dicts()


def flip_table(rows: pl.DataFrame, names: Sequence[str], flips: np.ndarray) -> dict[str, list[Any]]:
    """Each class's cells, as text and depth of colour. Empty if all are trivial."""
    names, flips = worst_flips(rows, names, flips)
    if (flips := np.nan_to_num(flips)).max() <= LEAST_FLIP:
        return {}
    full = max(LEAST_FULL_COLOUR, flips.max())
    return {
        name: [(f"{100 * share:.0f}" if share > LEAST_FLIP else "", share / full) for share in row]
        for name, row in zip(names, flips, strict=True)
    }


def worst_flips(rows: pl.DataFrame, names: Sequence[str], flips: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The classes that should lose or gain the most rows, and their flip matrix with a diagonal of NaN.

    The matrix cannot say which those are: its entries are all alike until the data shows otherwise.
    """
    proba = rows["mislabel_proba"].fill_nan(0).fill_null(0).to_numpy()
    given, suggested = (class_codes(rows[column], names) for column in ("label", "suggested_label"))
    errors = np.bincount(given + 1, proba, len(names) + 1)
    errors += np.bincount(suggested + 1, proba * (suggested != given), len(names) + 1)
    kept = np.sort(np.argsort(-errors[1:], kind="stable")[:MOST_FLIPPED])
    return [names[k] for k in kept], np.where(np.eye(len(kept)), np.nan, flips[np.ix_(kept, kept)])


def disagree(target: str) -> pl.Expr:
    """Of a set, after re-checks. Two measurements of a value always differ, so one must be in doubt too."""
    best = pl.when(has_status("corrected")).then(f"suggested_{target}").otherwise(target)
    differ = best.drop_nulls().n_unique() > 1
    return differ & IN_DOUBT.any() if target == "value" else differ


def _duplicate_sets(data: ReportData, target: str) -> list[dict[str, Any]]:
    """Those whose labels disagree come first, and then those that span splits."""
    rows = data.rows.with_row_index("position").drop_nulls("duplicate_set")
    split = pl.col("split" if "split" in rows else "duplicate_set")
    # A member with a label or a split of its own must be among those on show.
    unlike_first = pl.col("position").sort_by(pl.struct(target, split).is_first_distinct().not_(), "position")
    sets = rows.group_by("duplicate_set").agg(
        n_rows=pl.len(),
        disagrees=disagree(target),
        spans=split.n_unique() > 1,
        positions=unlike_first.head(MOST_MEMBERS).sort(),
    )
    ranked = sets.filter(pl.col("n_rows") > 1).sort(~pl.col("disagrees"), ~pl.col("spans"), "duplicate_set")
    return [
        one | _side_by_side(data, np.array(one["positions"])) for one in ranked.head(MOST_SETS).to_dicts()
    ]


def _side_by_side(data: ReportData, positions: np.ndarray) -> dict[str, Any]:
    """The members, their cells in a few columns with those that differ first, and their spectra."""
    encoder, X, columns = data.encoder, measured(data, positions), data.plain_columns
    differs = np.ptp(data.X[positions], axis=0) > 0
    columns = columns[(columns < encoder.n_numeric) | (X[:, columns] == 1).any(axis=0)]
    columns = columns[np.argsort(~differs[columns], kind="stable")[:MOST_COLUMNS]]
    curves = []
    if encoder.axis is not None:
        y = binned(encoder.axis, data.X[positions], CURVE_POINTS)
        heights = 100 * (y.max() - y) / (np.ptp(y) or 1)
        x = np.linspace(0, 100, y.shape[1])
        curves = [" ".join(map("{:.0f},{:.0f}".format, 4 * x, curve)) for curve in heights]
    return {
        "members": data.records(positions),
        "is_exact": not differs.any(),
        "cells": {
            encoder.names[j]: [cell_text(cell, j < encoder.n_numeric) for cell in X[:, j]] for j in columns
        },
        "curves": curves,
    }


def audit_view(data: ReportData) -> "LabelView":
    return next(view(data) for view in (LabelView, ValueView, TagView) if view.target in data.rows)


class LabelView(ResultView):
    """``codes`` are the labels that there is no cause to doubt."""

    job = "audit"

    def __init__(self, data: ReportData) -> None:
        names, self.given, self.suggested = self._as_classes(data)
        self.flagged, self.disputed, self.corrected = map(data.having, ("flagged", "disputed", "corrected"))
        self.outliers = data.where(pl.col("outlier"))
        trusted = np.where(self.corrected, self.suggested, self.given)
        super().__init__(data, names, np.where(self.flagged | self.outliers, -1, trusted))

    def _as_classes(self, data: ReportData) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The names, and the codes of what is recorded and of what is suggested."""
        given, suggested = data.rows["label"], data.rows["suggested_label"]
        names = list(dict.fromkeys([*data.classes, *map(str, suggested.drop_nulls().unique().sort())]))
        return names, class_codes(given, names), class_codes(suggested, names)

    def contrast(self, position: int) -> Contrast:
        """Its label, and the class suggested for it or else the next nearest."""
        given, suggested = self.name(self.given[position]), self.name(self.suggested[position])
        own, role = (suggested, "suggested") if given is None else (given, "label")
        if suggested not in (own, None):
            other = "re-checked" if self.corrected[position] else "suggested"
            return between(self.side(own, role), self.side(suggested, other, favoured=True))
        if self.outliers[position]:
            return between(self.side(own, role), departs=True)
        return between(self.runner_up(self.data.X[position], own), self.side(own, role, favoured=True))

    def facts(self, record: dict[str, Any]) -> list[str]:
        given, suggested, status = record[self.target], record[f"suggested_{self.target}"], record["status"]
        facts = [] if given is None else [f"{self.target.capitalize()}: {given}"]
        if self.target == "value":
            facts.append(f"Predicted: {number(record['predicted'])}")
        if suggested not in (given, None):
            spoken = number(suggested) if self.target == "value" else suggested
            facts.append(f"{'Re-checked' if status == 'corrected' else 'Suggested'}: {spoken}")
        if status in ("flagged", "disputed"):
            facts.append(f"Chance it is wrong: {probability(record['mislabel_proba'])}")
        return facts

    @cached_property
    def space(self) -> Projection:
        """In which each cluster of outliers stands apart, as a class does."""
        clusters = self.data.rows["outlier_cluster"].cast(pl.Int64) + len(self.names)
        return discriminants(self.data.X, clusters.fill_null(pl.Series(self.codes)).to_numpy())

    @cached_property
    def suspects(self) -> np.ndarray:
        """Positions of the flagged rows and then the disputed ones, worst first."""
        worst = np.argsort(-self.data.rows["mislabel_proba"].to_numpy(), kind="stable")
        return np.append(worst[self.flagged[worst]], worst[self.disputed[worst]])

    @cached_property
    def mapped(self) -> np.ndarray:
        others = [at_most(MOST_OTHERS, np.flatnonzero(mask)) for mask in (self.given < 0, self.outliers)]
        ordinary = np.where(self.data.having("ok", "confirmed", "corrected"), self.given, -1)
        return choose(np.concatenate([self.suspects[:MOST_RINGED], *others]), ordinary)

    def map(self, *, clean: bool = False) -> Figure:
        """A ``clean`` result has no suspects to ring."""
        points = Points(self, self.mapped)
        classes = points.class_layers(self.given, self.flagged)
        blanks = points.layer(self.given < 0, "Unlabelled", color=INK, symbol="asterisk-open")
        return points.figure([*classes, blanks, *self._rings(points, clean)])

    def _rings(self, points: Points, clean: bool) -> list[Trace]:
        size, width = (16, 1.6) if len(self.suspects) < MOST_RINGED / 5 else (12, 0.7)
        ring = {"size": size, "line": {"width": width}}
        return [
            points.layer(self.outliers, "Outlier", color=INK, symbol="square-open", **ring),
            points.layer(self.corrected, "Corrected", color=BLUE, symbol="circle-open", **ring),
            points.layer(self.disputed & (not clean), "Disputed", color=GREY, symbol="diamond-open", **ring),
            points.layer(self.flagged, "Flagged", color=INK, symbol="circle-open", **ring),
        ]


class ValueView(LabelView):
    """A range of values stands for a class."""

    target = "value"

    def _as_classes(self, data: ReportData) -> tuple[list[str], np.ndarray, np.ndarray]:
        given = data.rows["value"].to_numpy()
        best = np.where(data.having("corrected"), data.rows["suggested_value"], data.rows["predicted"])
        edges = np.unique(np.nanquantile(given, np.arange(1, N_RANGES) / N_RANGES, method="nearest"))
        ends = list(map(number, edges))
        names = [f"under {ends[0]}", *map(" to ".join, pairwise(ends)), f"{ends[-1]} or more"]
        codes = [np.where(np.isnan(values), -1, np.digitize(values, edges)) for values in (given, best)]
        return names, codes[0], codes[1]

    def contrast(self, position: int) -> Contrast:
        """The rows whose values are near the recorded one, and those near the predicted one."""
        given, suggested = self.name(self.given[position]), self.name(self.suggested[position])
        if given == suggested:
            return between(self.side(given, "as recorded", favoured=True), departs=True)
        role = "as re-measured" if self.corrected[position] else "as predicted"
        return between(self.side(given, "as recorded"), self.side(suggested, role, favoured=True))

    @cached_property
    def mapped(self) -> np.ndarray:
        chosen = super().mapped
        return chosen[self.data.where(pl.col("value").is_finite() & pl.col("predicted").is_finite())[chosen]]

    def map(self, *, clean: bool = False) -> Figure:
        """Predicted against recorded."""
        recorded, y = self.data.rows[self.mapped, ["value", "predicted"]].cast(pl.Float64).to_numpy().T
        x, suspect = recorded.copy(), (self.flagged | self.corrected)[self.mapped]
        if suspect.any():  # one moved decimal point would squash the rest
            x[suspect] = within_reach(recorded[suspect], y)
        points = Points(self, self.mapped, np.column_stack([x, y]))
        points.titles = ["Recorded", "Predicted, held out"]
        dots = points.layer(self.given >= 0, "Sample", color=BLUE, opacity=0.6)
        low, high = y.min(initial=np.inf), y.max(initial=-np.inf)
        diagonal = {"type": "line", "x0": low, "y0": low, "x1": high, "y1": high}
        shapes = [diagonal | {"line": {"color": GREY, "width": 1}}] if len(y) else []
        off_scale = [
            {"x": x[k], "y": y[k], "text": number(recorded[k]), "showarrow": False, "yshift": 17}
            for k in np.flatnonzero(x != recorded)[:MOST_OTHERS]
        ]
        return points.figure([dots, *self._rings(points, clean)], shapes=shapes, annotations=off_scale)


class TagView(LabelView):
    """A row's first tag stands for its class, and a tag in question sets rows with it against the rest."""

    target = "tags"

    def _as_classes(self, data: ReportData) -> tuple[list[str], np.ndarray, np.ndarray]:
        first = data.rows.select(pl.col("tags", "suggested_tags").cast(pl.String).str.split(";").list.first())
        given, suggested = (class_codes(column, data.classes) for column in first)
        return list(data.classes), given, suggested

    def members(self, name: str) -> np.ndarray:
        word, _, tag = name.partition(" ")
        has_it = pl.col("suggested_tags").cast(pl.String).str.split(";").list.contains(tag)
        return self.data.where(has_it if word == "with" else ~has_it)

    def contrast(self, position: int) -> Contrast:
        wrong, missing = (self.data.rows[name][int(position)] for name in ("wrong_tags", "missing_tags"))
        if not (tag := (wrong or missing or "").split(";")[0] or self.name(self.given[position])):
            return between()
        doubted, favoured = ("with", "without") if wrong else ("without", "with")
        return between(self.side(f"{doubted} {tag}"), self.side(f"{favoured} {tag}", favoured=True))
