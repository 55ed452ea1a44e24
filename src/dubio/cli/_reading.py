"""The options that say how to read a table."""

from pathlib import Path
from typing import Annotated

import typer


def column(text: str) -> typer.models.OptionInfo:
    return typer.Option(help=text, metavar="COL", rich_help_panel="Columns, by name or by number from 1")


def reading(text: str, metavar: str | None = None) -> typer.models.OptionInfo:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Input")


def override(text: str, metavar: str | None = None, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="If a table is misread")


def table_options(
    label: Annotated[str | None, column("The labels. By default, the column named label or class.")] = None,
    id: Annotated[str | None, column("The rows' names, repeated in the results.")] = None,
    group: Annotated[str | None, column("The specimen or patient, when rows are replicates.")] = None,
    ignore: Annotated[list[str] | None, column("Leave this column out. May be repeated.")] = None,
    keep: Annotated[
        list[str] | None, column("Use this column though it looks like an ID or the label. May be repeated.")
    ] = None,
    text: Annotated[list[str] | None, column("Free text, to be embedded. May be repeated.")] = None,
    text_model: Annotated[
        str | None,
        reading("The ONNX model that embeds the text: its Hugging Face name, or a folder.", "NAME"),
    ] = None,
    sheet: Annotated[str | None, reading("The sheet of a workbook, or a MATLAB matrix.", "NAME")] = None,
    labels: Annotated[
        Path | None, reading("The labels of a .npy file or a folder of spectra.", "FILE")
    ] = None,
    separator: Annotated[str | None, override("One character, or tab, or space.", "CHAR")] = None,
    decimal: Annotated[str | None, override("The decimal mark: point or comma.", "MARK")] = None,
    header: Annotated[int | None, override("The header's line, from 1, or 0 for none.", "LINE")] = None,
    missing: Annotated[
        list[str] | None,
        override(
            "A code for a missing value, such as -999, or age=-1 in one column. May be repeated.", "CODE"
        ),
    ] = None,
    samples_in_columns: Annotated[
        bool | None, override("Which way the samples run.", None, "--samples-in-columns/--samples-in-rows")
    ] = None,
    exact_labels: Annotated[
        bool | None,
        override("Every spelling is a class of its own, as AA and Aa are.", None, "--exact-labels"),
    ] = None,
) -> None:
    """Only the signature is used."""
