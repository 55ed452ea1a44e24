"""``dubio audit``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from .._wording import percent, percent_range, probability
from ..api._options import Options
from ..report._audit_verdict import outlier_sentence, rate_sentence
from ..report._validation import accuracy_sentence
from . import _parameters as shared
from ._terminal import LONGEST_CELL, MOST_LISTED, conclude, show_notes, show_table

if TYPE_CHECKING:
    import polars as pl

    from ..api._outcome import Outcome


@shared.with_options
def audit(
    options: Options,
    data: shared.Data,
    checked: shared.Checked = None,
    votes: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL|FILE",
            help="An annotator's column, repeated for each. Or a file of row or id, annotator and label.",
        ),
    ] = None,
    pred_probs: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Your own model's out-of-sample probabilities, a column for each class."
        ),
    ] = None,
    method: Annotated[
        Literal["auto", "network"], typer.Option(help="The default audit, or the published outlier network.")
    ] = "auto",
    scheduler: shared.Scheduler = None,
    out: shared.Out = Path("dubio-audit"),
) -> None:
    """Find the wrong labels in a labelled data set."""
    from ..api._audit import run_audit

    show_audit(run_audit(data, options, out), out)


def show_audit(outcome: "Outcome", out: Path) -> None:
    summary, rows, groups = outcome
    show_notes(summary["notes"])
    if annotators := summary.get("annotators"):
        _show_annotators(annotators)
    if summary["verdict"] != "clean" or summary["n_outliers"]:
        counts = summary.get("groups", summary)
        _show_suspects(rows if groups is None else groups, summary["verdict"] == "clean", counts)
    details = [rate_sentence(summary) if summary["n_classes"] > 1 else None, outlier_sentence(summary)]
    if validation := summary.get("validation"):
        details.append(accuracy_sentence(validation))
    conclude(summary, out, filter(None, details))


def _show_suspects(lines: "pl.DataFrame", only_outliers: bool, counts: dict[str, Any]) -> None:
    """``lines`` are those of rows.csv or of groups.csv."""
    open_ = lines.filter(~lines["status"].is_in(["confirmed", "corrected", "unlabelled"]))
    suspects = open_.filter(open_["outlier"] | ((open_["status"] != "ok") & (not only_outliers)))
    worst = suspects.sort("mislabel_proba", descending=True, maintain_order=True).head(MOST_LISTED)
    if "row" not in lines:
        names = {"group": "Specimen", "n_rows": "Rows"}
    else:
        names = {"row": "Row"} | ({"id": "ID"} if "id" in lines else {"source": "Source"})
    if "text" in lines:
        names = {name: title for name, title in names.items() if name != "source"} | {"text": "Text"}
        worst = worst.with_columns(worst["text"].str.replace(rf"(?s)^(.{{{LONGEST_CELL - 1}}})..+", "$1…"))
    table = [
        [
            *(line[name] for name in names),
            line["label"],
            "(no class)" if line["outlier"] else line["suggested_label"],
            probability(line["mislabel_proba"]),
            "outlier" if line["status"] == "ok" else line["status"],
        ]
        for line in worst.to_dicts()
    ]
    if table:
        n_in_all = max(len(suspects), 0 if only_outliers else counts["n_flagged"] + counts["n_disputed"])
        show_table([*names.values(), "Label", "Suggested", "Wrong", "Status"], table, n_in_all)


def _show_annotators(annotators: list[dict[str, Any]]) -> None:
    """The least accurate first, by the top of their intervals."""
    table = [
        [
            one["annotator"],
            f"{one['n_votes']:,}",
            percent(one["accuracy"]),
            percent_range(one["accuracy_low"], one["accuracy_high"]),
            "" if one["confused_class"] is None else f"{one['confused_class']} as {one['confused_with']}",
        ]
        for one in sorted(annotators, key=lambda one: one["accuracy_high"])[:MOST_LISTED]
    ]
    show_table(
        ["Annotator", "Votes", "Accuracy", "95% interval", "Commonest confusion"], table, len(annotators)
    )
