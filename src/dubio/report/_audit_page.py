"""The page of an audit."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._wording import probability
from ._audit import AuditView
from ._audit_verdict import outlier_sentence, rate_sentence, wants_checks
from ._flips import flip_table
from ._opinions import Opinions
from ._page import browser, render
from ._samples import Samples, in_turn
from ._store import Store
from ._table import Heading, Listing, Subset
from ._text import shown
from ._verdict import Summary

HEADINGS = (
    Heading("Label", "label"),
    Heading("Suggested", "suggested_label"),
    Heading("Chance wrong", "mislabel_proba", probability),
    Heading("Status", "status"),
)
STATUSES = ("flagged", "disputed", "unlabelled", "corrected", "confirmed", "ok")
MOST_URGENT = 1000  # outliers, and again rows with no label


def audit_page(
    summary: Summary,
    samples: Samples,
    classes: Sequence[object] | np.ndarray,
    flip_matrix: np.ndarray,
    to_check: Sequence[int] | np.ndarray = (),
    opinions: Opinions | None = None,
) -> str:
    """``summary`` is as in summary.json, and ``to_check`` the whole table's positions in to-check.csv."""
    view, store, figures = AuditView(samples), Store(), {}
    clean = summary["verdict"] == "clean"
    if samples.X.shape[1]:
        figures["map"] = store.add(view.map(clean=clean))
    names = list(map(str, classes))
    codes, opinions = {name: k for k, name in enumerate(names)}, opinions or Opinions()

    def why(record: dict[str, Any]) -> list[str]:
        label = -1 if record["label"] is None else codes[str(record["label"])]
        return _why(record) + opinions.sentences(record["row"] - 1, label, names)

    is_next = np.isin(samples.rows["row"].to_numpy() - 1, to_check) & wants_checks(summary)
    listing, review = _listing(view, summary, is_next, why), {"job": "audit", "classes": names}
    return render(
        "audit.html",
        summary,
        samples,
        store,
        figures=figures,
        table=browser(view, listing, view.given >= 0, review, summary, store),
        has_work=listing.subsets[0].mask.any(),
        has_next=is_next.any(),
        counts=summary.get("groups", summary),
        unit="specimen" if "groups" in summary else "row",
        rate=rate_sentence(summary) if len(names) > 1 else None,
        outliers=outlier_sentence(summary),
        clusters=[
            one
            | {
                "members": samples.records(
                    np.flatnonzero(samples.where("outlier_cluster", one["cluster"]))[:5]
                )
            }
            for one in summary.get("outlier_clusters", [])
        ],
        confusions=[] if clean else view.confusions(),
        n_mapped=len(view.mapped),
        n_classes=len(classes),
        flips=flip_table(classes, flip_matrix, samples.rows) if summary["verdict"] == "errors_found" else {},
    )


def _listing(
    view: AuditView, summary: Summary, is_next: np.ndarray, why: Callable[[dict[str, Any]], list[str]]
) -> Listing:
    """A clean result opens on every row in the table's own order, since no work is owed."""
    samples, everyone = view.samples, np.arange(len(view.given))
    outliers, blanks = np.flatnonzero(view.outliers), np.flatnonzero(view.given < 0)
    counts = {status: summary.get(f"n_{status}") for status in STATUSES[:-1]}
    subsets = [Subset(status.capitalize(), samples.having(status), n) for status, n in counts.items()]
    subsets.append(Subset("Ok", samples.having("ok"), summary["n_rows"] - sum(filter(None, counts.values()))))
    odd = [Subset("Outliers", view.outliers, summary.get("n_outliers"))]
    odd += [
        Subset(f"Cluster {one['cluster']}", samples.where("outlier_cluster", one["cluster"]), one["n_rows"])
        for one in summary.get("outlier_clusters", [])
    ]
    if summary["verdict"] == "clean":
        first, subsets = everyone[:0], [Subset("In doubt", everyone < 0), *subsets, *odd]
    elif summary.get("n_classes") == 1:
        first, subsets = outliers, odd + subsets
    else:
        first = in_turn(
            view.suspects, outliers, view.worst_first(is_next), blanks, np.flatnonzero(view.corrected)
        )
        doubted = view.flagged | view.disputed | view.outliers
        n_doubted = max(doubted.sum(), summary["n_flagged"] + summary["n_disputed"])
        subsets = [Subset("In doubt", doubted, n_doubted), *subsets, *odd]
    settles = _settles(samples)
    if is_next.any():
        owners = everyone if samples.groups is None else np.where(settles, -1 - samples.groups, everyone)
        subsets.insert(0, Subset("To check next", np.isin(owners, owners[is_next])))
    urgent = in_turn(
        np.flatnonzero(is_next), *(some[:MOST_URGENT] for some in (view.suspects, outliers, blanks))
    )
    headings = (HEADINGS[0], HEADINGS[-1]) if summary.get("n_classes") == 1 else HEADINGS
    return Listing(headings, subsets, first, urgent, why, "label", settles)


def _settles(samples: Samples) -> np.ndarray:
    """As the audit takes a re-check: a group with several labels goes row by row, and so does a blank."""
    if samples.specimens is None:
        return np.zeros(len(samples.rows), bool)
    groups = samples.specimens.drop_nulls(["group", "label"])["group"]
    whole = samples.rows["group"].is_in(groups.filter(groups.is_unique()).implode())
    return (whole & samples.rows["label"].is_not_null()).fill_null(False).to_numpy()


def _why(record: dict[str, Any]) -> list[str]:
    given, suggested, status = shown(record["label"]), shown(record["suggested_label"]), record["status"]
    outlier = ["It resembles no class, so another label would not help."] if record.get("outlier") else []
    if record.get("outlier_cluster") is not None:
        outlier.append(f"It is like the other rows of cluster {record['outlier_cluster']}.")
    if status == "unlabelled":
        return [f"It has no label, and looks most like “{suggested}”.", *outlier]
    if status == "confirmed":
        return [f"A re-check confirmed its label, “{given}”.", *outlier]
    if status == "corrected":
        was = "It has no label" if record["label"] is None else f"Labelled “{given}”"
        return [f"{was}, and a re-check found it to be “{suggested}”.", *outlier]
    chance = f"The chance that its label is wrong is {probability(record['mislabel_proba'])}."
    if outlier:
        nearest = [] if given == suggested else [f"Of the classes, it is nearest to “{suggested}”.", chance]
        return [f"Labelled “{given}”.", *outlier, *nearest]
    if given != suggested:
        finding = f"Labelled “{given}”, but the evidence favours “{suggested}”."
    elif status == "ok":
        finding = f"Labelled “{given}”, and the evidence favours no other class."
    else:
        finding = f"Labelled “{given}”, and no one other class fits better."
    return [finding, chance]
