"""What the commands print. Nothing here is read as markup, so a user's text stays text."""

import io
import sys
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from shutil import get_terminal_size

import typer

from .._wording import abbreviations, printable, quote_path
from ..report._verdict import Summary, headline, next_steps

MOST_LISTED = 10
LONGEST_CELL = 28
WIDEST_LINE = 100


class PrintingError(Exception):
    """Standard output failed. A command prints only once its files are written."""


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
    _print(text, bold)


def _print(line: str, bold: bool) -> None:
    try:
        typer.secho(line, bold=bold or None)
    except BrokenPipeError:
        raise  # the reader has seen enough, and Typer ends quietly
    except OSError as error:
        raise PrintingError(error.strerror) from error


def complain(message: str) -> None:
    typer.echo(f"{typer.style('Error:', fg='red', bold=True)} {printable(message)}", err=True)


def show_notes(notes: Sequence[str]) -> None:
    if notes:
        say("Notes", bold=True)
        for note in notes:
            say(note, bullet="  - ")
        say()


def show_destination(out: Path) -> None:
    say(f"Open {quote_path(out / 'report.html')} for the full report.")


def conclude(summary: Summary, out: Path, details: Iterable[str]) -> None:
    say(headline(summary), bold=True)
    for line in details:
        say(line)
    for step in next_steps(summary):
        say(step, bullet="  - ")
    show_destination(out)


def show_table(header: Sequence[str], rows: Sequence[Sequence[object]], n_in_all: int) -> None:
    whole = [[printable("" if cell is None else str(cell)) for cell in row] for row in (header, *rows)]
    short = abbreviations((cell for row in whole for cell in row), LONGEST_CELL)
    lines = [[short[cell] for cell in row] for row in whole]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for index, line in enumerate(lines):
        _print("  " + "  ".join(map(str.ljust, line, widths)).rstrip(), index == 0)
    if n_in_all > len(rows):
        say(f"and {n_in_all - len(rows):,} more", bullet="  ")
    say()
