"""What an audit's page holds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ._audit import LEAST_FLIP, LEAST_FULL_COLOUR, LabelView, audit_view, tags_of, worst_flips
from ._data import ReportData, Summary, class_codes, has_status, in_turn
from ._figures import binned
from ._store import Store
from ._style import cell_text
from ._table import MOST_URGENT, Listing, Subset, pack_browser
from ._verdict import AuditVerdict

STATUSES = ("flagged", "disputed", "unlabelled", "corrected", "confirmed", "ok")
IN_DOUBT = has_status("flagged", "disputed")
TO_CHECK = "To check next"
MOST_SETS, MOST_MEMBERS, MOST_COLUMNS, CURVE_POINTS = 100, 6, 5, 80  # of duplicates, side by side


def audit_page(data: ReportData, verdict: AuditVerdict, store: Store) -> dict[str, Any]:
    """The variables of audit.html."""
    view, summary = audit_view(data), verdict.summary
    has_map = view.target == "value" or (view.target == "label" and data.X.shape[1] > 0)
    flips = data.flip_matrix if verdict.name == "errors_found" else None
    sets = _duplicate_sets(data, view.target) if "duplicate_set" in data.rows else []
    clusters = [
        one | {"members": data.records(np.flatnonzero(data.where(_in_cluster(one)))[:5])}
        for one in summary.get("outlier_clusters", [])
    ]
    named = np.array([row["position"] for one in sets + clusters for row in one["members"]], int)
    return {
        "map": store.add(view.map(clean=verdict.is_spotless)) if has_map else None,
        "n_mapped": len(view.mapped),
        "sets": sets,
        "clusters": clusters,
        "confusions": _confusions(data) if view.target == "label" and not verdict.is_spotless else [],
        "tags": _tag_counts(data.rows) if view.target == "tags" else [],
        "flips": {} if flips is None else flip_table(data.rows, data.classes, flips),
        **pack_browser(view, _listing(view, verdict, named), summary, store),
    }


def _in_cluster(cluster: Summary) -> pl.Expr:
    return pl.col("outlier_cluster") == cluster["cluster"]


def _listing(view: LabelView, verdict: AuditVerdict, named: np.ndarray) -> Listing:
    data, summary = view.data, verdict.summary
    subsets = [Subset("In doubt", IN_DOUBT, summary["n_flagged"] + summary["n_disputed"], of_specimens=True)]
    if verdict.wants_checks():
        subsets.append(
            Subset(TO_CHECK, pl.col("to_check").is_not_null(), of_specimens=True, order="to_check")
        )
    for name in STATUSES:
        subsets.append(
            Subset(name.capitalize(), has_status(name), summary.get(f"n_{name}"), of_specimens=True)
        )
    subsets.append(Subset("Outliers", pl.col("outlier"), summary.get("n_outliers")))
    for one in summary.get("outlier_clusters", []):
        subsets.append(Subset(f"Cluster {one['cluster']}", _in_cluster(one), one["n_rows"]))
    subsets.append(Subset("Duplicates", pl.col("duplicate_set").is_not_null(), order="duplicate_set"))
    subsets.append(Subset("Leaked", pl.col("leaked"), summary.get("n_leaked")))

    notable = [view.suspects, np.flatnonzero(view.outliers), np.flatnonzero(data.having("unlabelled"))]
    to_check, checked, copies = (
        np.flatnonzero(data.where(pl.col(name).is_not_null()))
        for name in ("to_check", "checked", "duplicate_set")
    )
    urgent = in_turn(to_check, *(some[:MOST_URGENT] for some in notable), checked, copies[:MOST_URGENT])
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


def _tag_counts(rows: pl.DataFrame) -> list[dict[str, Any]]:
    """How many rows have each tag, and how many probably have it wrongly or lack it. The worst first."""
    columns = "tags", "wrong_tags", "missing_tags"
    uses = pl.concat(rows.select(tag=tags_of(name), use=pl.lit(name)).explode("tag") for name in columns)
    counts = uses.filter(pl.col("tag") != "").group_by("tag")
    table = counts.agg((pl.col("use") == name).sum().alias(name) for name in columns)
    n_errors = pl.col("wrong_tags") + pl.col("missing_tags")
    return table.sort(n_errors, "tag", descending=[True, False]).to_dicts()


def disagree(target: str) -> pl.Expr:
    """Of a set, after re-checks. Two measurements of a value always differ, so one must be in doubt too."""
    best = pl.when(has_status("corrected")).then(f"suggested_{target}").otherwise(target)
    differ = best.drop_nulls().n_unique() > 1
    return differ & has_status("flagged", "disputed").any() if target == "value" else differ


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
    features, X, columns = data.features, data.measured(positions), data.plain_columns
    differs = np.ptp(data.X[positions], axis=0) > 0
    columns = columns[(columns < features.n_numeric) | (X[:, columns] == 1).any(axis=0)]
    columns = columns[np.argsort(~differs[columns], kind="stable")[:MOST_COLUMNS]]
    curves = []
    if features.axis is not None:
        y = binned(features.axis, data.X[positions], CURVE_POINTS)
        heights = 100 * (y.max() - y) / (np.ptp(y) or 1)
        x = np.linspace(0, 100, y.shape[1])
        curves = [" ".join(map("{:.0f},{:.0f}".format, 4 * x, curve)) for curve in heights]
    return {
        "members": data.records(positions),
        "is_exact": not differs.any(),
        "cells": {
            features.names[j]: [cell_text(cell, j < features.n_numeric) for cell in X[:, j]] for j in columns
        },
        "curves": curves,
    }
