"""Printing. Nothing here is read as markup, so a user's text stays text."""

import io
import sys
from collections.abc import Iterable
from shutil import get_terminal_size
from typing import TYPE_CHECKING

import typer

from .._wording import printable

if TYPE_CHECKING:
    from ..api._text import Line

WIDEST_LINE = 100


class PrintingError(Exception):
    """Standard output failed. A command prints only once its files are written."""


def tolerate_any_text() -> None:
    """A label that the terminal's encoding lacks is spelled out, and does not end the run."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def show(lines: Iterable["Line"], last: str) -> None:
    """Each paragraph is wrapped on a terminal, and on one line otherwise."""
    width = min(get_terminal_size().columns, WIDEST_LINE) if sys.stdout.isatty() else None
    try:
        for line in lines:
            typer.secho(line.fitted(width), bold=line.bold or None)
        typer.echo(last)
    except BrokenPipeError:
        raise  # the reader has seen enough, and Typer ends quietly
    except OSError as error:
        raise PrintingError(error.strerror) from error


def complain(message: str) -> None:
    lines = "\n".join(map(printable, message.split("\n")))
    typer.echo(f"{typer.style('Error:', fg='red', bold=True)} {lines}", err=True)
