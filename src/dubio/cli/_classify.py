"""``dubio classify``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from .._wording import count, percent, quote
from ..api._options import Options
from ..report._classify_verdict import specimens_sentence
from ..report._validation import accuracy_sentence
from . import _parameters as shared
from ._reading import reading
from ._terminal import MOST_LISTED, conclude, say, show_notes, show_table

if TYPE_CHECKING:
    from ..api._outcome import Outcome


@shared.with_options
def classify(
    options: Options,
    train: Annotated[
        Path, typer.Argument(metavar="TRAIN", help="Labelled data, or a model saved by dubio fit.")
    ],
    batch: Annotated[
        list[Path],
        typer.Argument(
            metavar="BATCH",
            help="The rows to classify. Several files are one batch. A folder of Parquet files is streamed.",
        ),
    ],
    checked: shared.Checked = None,
    alpha: shared.Alpha = None,
    trust_labels: shared.TrustLabels = None,
    batch_sheet: Annotated[str | None, reading("The batch's sheet, if not the same.", "NAME")] = None,
    method: Annotated[
        Literal["auto", "brand"], typer.Option(help="The default engine, or the published BRAND sampler.")
    ] = "auto",
    scheduler: shared.Scheduler = None,
    out: shared.Out = Path("dubio-classify"),
) -> None:
    """Classify a batch, and discover classes that training never showed."""
    from ..api._classify import run_classify

    show_classify(run_classify(train, batch, options, out), out)


def show_classify(outcome: "Outcome", out: Path) -> None:
    summary = outcome.summary
    show_notes(summary["notes"])
    largest = sorted(summary["counts"].items(), key=lambda item: -item[1])
    shares = [(label, f"{n:,}", percent(n / summary["n_rows"])) for label, n in largest[:MOST_LISTED]]
    show_table(["Class", "Rows", "Share"], shares, len(largest))
    _show_doubted(outcome)
    details = [
        f"{new['name']}: {count(new['size'], 'row')}, nearest to {quote(new['nearest_known'])}. "
        f"Most typical rows: {', '.join(map(str, new['typical_rows']))}."
        + (f" Telling words: {', '.join(new['words'])}." if new["words"] else "")
        + "".join(f" For example: {quote(text, 120)}" for text in new["typical_texts"][:1])
        for new in summary["new_classes"][:MOST_LISTED]
    ]
    if comparison := summary.get("comparison"):
        details.append(
            f"The result agrees with the batch's own labels on {percent(comparison['agreement'])} of "
            f"{count(comparison['n_compared'], 'row')}."
        )
    if groups := summary.get("groups"):
        details.append(specimens_sentence(groups))
    if validation := summary.get("validation"):
        details.append(accuracy_sentence(validation))
    conclude(outcome.summary, out, details)


def _show_doubted(outcome: "Outcome") -> None:
    """The clearest strays and rejected claims, each with its reason."""
    if "reason" not in outcome.rows.columns:
        return
    doubted = outcome.rows.drop_nulls("reason").sort("p_value", maintain_order=True)
    if len(doubted):
        say("Strays and rejected claims, clearest first", bold=True)
        for row in doubted.head(MOST_LISTED).to_dicts():
            name = f"Row {row['row']}" + (f" ({quote(row['id'])})" if row.get("id") else "")
            claim = f", said to be {quote(row['claimed'])}" if row.get("conforms") is False else ""
            p = "" if row["p_value"] is None else f", p = {row['p_value']:.2g}"
            say(f"{name}{claim}{p}: {row['reason']}", bullet="  - ")
        if len(doubted) > MOST_LISTED:
            say("The results have the rest.", bullet="  ")
        say()
