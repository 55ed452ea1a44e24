"""What an audit's page holds."""

from typing import Any

import numpy as np
import polars as pl

from ._audit import VIEWS, LabelView, tags_of
from ._audit_verdict import has_one_class, is_spotless, wants_checks
from ._data import ReportData, Summary, has_status, in_turn
from ._duplicates import duplicate_sets
from ._flips import flip_table
from ._store import Store
from ._table import Listing, Subset, pack_browser

STATUSES = ("flagged", "disputed", "unlabelled", "corrected", "confirmed")
TO_CHECK = "To check next"
MOST_URGENT = 1000  # suspects, and again outliers, rows with no label, and duplicates


def audit_page(data: ReportData, summary: Summary, store: Store) -> dict[str, Any]:
    """The variables of audit.html."""
    view, rows = VIEWS[summary.get("target", "label")](data), data.rows
    clean, sets = is_spotless(summary), duplicate_sets(data, view.target)
    has_map = view.target == "value" or (view.target == "label" and data.X.shape[1] > 0)
    flips = data.flip_matrix if summary["verdict"] == "errors_found" else None
    page: dict[str, Any] = {
        "map": store.add(view.map(clean=clean)) if has_map else None,
        "n_mapped": len(view.mapped) if has_map else 0,
        "sets": sets,
        "clusters": [
            one | {"members": data.records(np.flatnonzero(data.where(_in_cluster(one)))[:5])}
            for one in summary.get("outlier_clusters", [])
        ],
        "confusions": _confusions(data) if view.target == "label" and not clean else [],
        "tags": _tag_counts(rows) if view.target == "tags" else [],
        "flips": {} if flips is None else flip_table(rows, data.classes, flips),
    }
    pictured = [row["position"] for one in [*sets, *page["clusters"]] for row in one["members"]]
    return page | pack_browser(view, _listing(view, summary, np.array(pictured, int)), summary, store)


def _in_cluster(cluster: Summary) -> pl.Expr:
    return pl.col("outlier_cluster") == cluster["cluster"]


def _listing(view: LabelView, summary: Summary, named: np.ndarray) -> Listing:
    """A clean result opens on every row in the table's own order, since no work is owed."""
    data, counts = view.data, summary.get("groups", summary)
    subsets = [
        Subset(status.capitalize(), has_status(status), summary.get(f"n_{status}"), of_specimens=True)
        for status in (*STATUSES, "ok")
    ]
    outliers = Subset("Outliers", pl.col("outlier"), summary.get("n_outliers"))
    subsets += [
        outliers,
        *(
            Subset(f"Cluster {one['cluster']}", _in_cluster(one), one["n_rows"])
            for one in summary.get("outlier_clusters", [])
        ),
        Subset("Duplicates", pl.col("duplicate_set").is_not_null(), order="duplicate_set"),
        Subset("Leaked", pl.col("leaked"), summary.get("n_leaked")),
    ]
    n_doubted = summary["n_flagged"] + summary["n_disputed"]
    subsets.insert(0, Subset("In doubt", has_status("flagged", "disputed"), n_doubted, of_specimens=True))
    opens_on = "In doubt" if counts["n_flagged"] + counts["n_disputed"] else None
    if has_one_class(summary):
        opens_on = "Outliers"
    elif is_spotless(summary):
        opens_on = None
    elif wants_checks(summary):
        subsets.insert(1, Subset(TO_CHECK, pl.col("to_check").is_not_null(), None, True, "to_check"))
        opens_on = opens_on if counts["n_flagged"] else TO_CHECK

    odd, blanks = np.flatnonzero(view.outliers), np.flatnonzero(data.having("unlabelled"))
    first = in_turn(view.suspects, odd, blanks, np.flatnonzero(view.corrected)) if opens_on else odd[:0]
    to_check, checked, copies = (
        np.flatnonzero(data.where(pl.col(name).is_not_null()))
        for name in ("to_check", "checked", "duplicate_set")
    )
    urgent = in_turn(to_check, *(some[:MOST_URGENT] for some in (view.suspects, odd, blanks)))
    urgent = in_turn(urgent, checked, copies[:MOST_URGENT])
    return Listing(view.target, subsets, opens_on, first, named, urgent)


def _confusions(data: ReportData) -> list[dict[str, Any]]:
    """Pairs of given and suggested class among the suspects, commonest first. Specimens count once."""
    lines = data.rows if data.specimens is None else data.specimens
    pair = pl.col("label", "suggested_label").cast(pl.String)
    suspects = lines.filter(has_status("flagged", "disputed")).with_columns(pair)
    pairs = suspects.filter(pl.col("label") != pl.col("suggested_label")).group_by(pair)
    counts = pairs.agg(n_flagged=has_status("flagged").sum(), n_disputed=has_status("disputed").sum())
    order = "n_flagged", "n_disputed", "label", "suggested_label"
    return counts.sort(order, descending=[True, True, False, False]).to_dicts()


def _tag_counts(rows: pl.DataFrame) -> list[dict[str, Any]]:
    """How many rows have each tag, and how many probably have it wrongly or lack it. The worst first."""
    columns = "tags", "wrong_tags", "missing_tags"
    uses = pl.concat(rows.select(tag=tags_of(name), use=pl.lit(name)).explode("tag") for name in columns)
    counts = uses.filter(pl.col("tag") != "").group_by("tag")
    table = counts.agg((pl.col("use") == name).sum().alias(name) for name in columns)
    return table.sort(
        pl.col("wrong_tags") + pl.col("missing_tags"), "tag", descending=[True, False]
    ).to_dicts()
