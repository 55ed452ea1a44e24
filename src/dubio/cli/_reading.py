"""The options that say how to read a table."""

from pathlib import Path
from typing import Annotated

import typer


def column(text: str) -> typer.models.OptionInfo:
    return typer.Option(help=text, metavar="COL", rich_help_panel="Columns, by name or by number from 1")


def reading(text: str, metavar: str | None = None) -> typer.models.OptionInfo:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Input")


def table_options(
    label: Annotated[str | None, column("The labels. By default, the column named label or class.")] = None,
    id: Annotated[str | None, column("The rows' names, repeated in the results.")] = None,
    group: Annotated[str | None, column("The specimen or patient, when rows are replicates.")] = None,
    ignore: Annotated[list[str] | None, column("Leave this column out. May be repeated.")] = None,
    keep: Annotated[
        list[str] | None, column("Use this column though it looks like an ID or the label. May be repeated.")
    ] = None,
    sheet: Annotated[str | None, reading("The sheet of a workbook.", "NAME")] = None,
    labels: Annotated[
        Path | None, reading("The labels of a .npy file or a folder of spectra.", "FILE")
    ] = None,
) -> None:
    """Only the signature is used."""
