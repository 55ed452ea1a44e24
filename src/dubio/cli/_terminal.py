"""What the commands print. Nothing here is read as markup, so a user's text stays text."""

import io
import sys
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from shutil import get_terminal_size
from typing import TYPE_CHECKING

import typer

from .._wording import count, printable, quote, quote_path
from ..report._verdict import headline, next_steps, percent

if TYPE_CHECKING:
    from ..jobs._outcome import Outcome

MOST_LISTED = 10
LONGEST_CELL = 28
WIDEST_LINE = 100


def is_interactive() -> bool:
    return sys.stderr.isatty()


def tolerate_any_text() -> None:
    """A label that the terminal's encoding lacks is spelled out, and does not end the run."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(text: str = "", *, bold: bool = False, bullet: str = "") -> None:
    """Print a paragraph, wrapped on a terminal and on one line otherwise."""
    text = bullet + printable(text)
    if sys.stdout.isatty():
        width = min(get_terminal_size().columns, WIDEST_LINE)
        text = textwrap.fill(
            text, width, subsequent_indent=" " * len(bullet), break_long_words=False, break_on_hyphens=False
        )
    typer.secho(text, bold=bold or None)


def complain(message: str) -> None:
    typer.echo(f"{typer.style('Error:', fg='red', bold=True)} {printable(message)}", err=True)


def show_notes(notes: Sequence[str]) -> None:
    if notes:
        say("Notes", bold=True)
        for note in notes:
            say(note, bullet="  - ")
        say()


def show_audit(outcome: "Outcome", out: Path) -> None:
    summary, rows = outcome
    show_notes(summary["notes"])
    suspects = rows.filter(rows["status"].is_in(["flagged", "disputed"]))
    worst = suspects.sort("mislabel_proba", descending=True, maintain_order=True).head(MOST_LISTED)
    if len(worst) and summary["verdict"] != "clean":
        name = "id" if "id" in rows.columns else "source"
        table = worst.select("row", name, "label", "suggested_label", "mislabel_proba", "status").rows()
        _show_table(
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
    _conclude(outcome, out, [] if summary["verdict"] == "cannot_tell" else [rate])


def show_classify(outcome: "Outcome", out: Path) -> None:
    summary = outcome.summary
    show_notes(summary["notes"])
    largest = sorted(summary["counts"].items(), key=lambda item: -item[1])
    shares = [(label, f"{n:,}", percent(n / summary["n_rows"])) for label, n in largest[:MOST_LISTED]]
    _show_table(["Class", "Rows", "Share"], shares, len(largest))
    details = [
        f"{new['name']}: {count(new['size'], 'row')}, nearest to {quote(new['nearest_known'])}. "
        f"Most typical rows: {', '.join(map(str, new['typical_rows']))}."
        for new in summary["new_classes"][:MOST_LISTED]
    ]
    if comparison := summary.get("comparison"):
        details.append(
            f"The result agrees with the batch's own labels on {percent(comparison['agreement'])} of "
            f"{count(comparison['n_compared'], 'row')}."
        )
    _conclude(outcome, out, details)


def show_destination(out: Path) -> None:
    say(f"Open {quote_path(out / 'report.html')} for the full report.")


def _conclude(outcome: "Outcome", out: Path, details: Iterable[str]) -> None:
    say(headline(outcome.summary), bold=True)
    for line in details:
        say(line)
    for step in next_steps(outcome.summary):
        say(step, bullet="  - ")
    show_destination(out)


def _show_table(header: Sequence[str], rows: Sequence[Sequence[object]], n_in_all: int) -> None:
    def cell(value: object) -> str:
        text = printable("" if value is None else str(value))
        return text if len(text) <= LONGEST_CELL else "…" + text[1 - LONGEST_CELL :]

    lines = [list(map(cell, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for index, line in enumerate(lines):
        typer.secho("  " + "  ".join(map(str.ljust, line, widths)).rstrip(), bold=index == 0 or None)
    if n_in_all > len(rows):
        say(f"and {n_in_all - len(rows):,} more", bullet="  ")
    say()
