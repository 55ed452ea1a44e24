"""``dubio audit``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from .._wording import percent
from ..jobs._options import Options
from . import _parameters as shared
from ._terminal import MOST_LISTED, conclude, show_notes, show_table

if TYPE_CHECKING:
    from ..jobs._outcome import Outcome


@shared.with_options
def audit(
    options: Options,
    data: shared.Data,
    method: Annotated[
        Literal["auto", "network"], typer.Option(help="The default audit, or the published outlier network.")
    ] = "auto",
    out: shared.Out = Path("dubio-audit"),
) -> None:
    """Find the wrong labels in a labelled data set."""
    from ..jobs._audit import run_audit

    show_audit(run_audit(data, options, out), out)


def show_audit(outcome: "Outcome", out: Path) -> None:
    summary, rows = outcome
    show_notes(summary["notes"])
    suspects = rows.filter(rows["status"].is_in(["flagged", "disputed"]))
    worst = suspects.sort("mislabel_proba", descending=True, maintain_order=True).head(MOST_LISTED)
    if len(worst) and summary["verdict"] != "clean":
        name = "id" if "id" in rows.columns else "source"
        table = worst.select("row", name, "label", "suggested_label", "mislabel_proba", "status").rows()
        show_table(
            [
                "Row",
                name.replace("id", "ID").replace("source", "Source"),
                "Label",
                "Suggested",
                "Wrong",
                "Status",
            ],
            [(*cells, percent(proba), status) for *cells, proba, status in table],
            len(suspects),
        )
    low, high = map(percent, summary["noise_rate_interval"])
    rate = (
        f"Estimated share of wrong labels: {percent(summary['noise_rate'])} (95% interval {low} to {high})."
    )
    conclude(outcome.summary, out, [] if summary["verdict"] == "cannot_tell" else [rate])
