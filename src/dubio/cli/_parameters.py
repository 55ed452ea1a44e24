"""The options that several commands share."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..jobs._options import Options
from ._terminal import is_interactive


def _column(text: str) -> typer.models.OptionInfo:
    return typer.Option(help=text, metavar="COL", rich_help_panel="Columns, by name or by number from 1")


def reading(text: str, metavar: str | None = None) -> typer.models.OptionInfo:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Input")


Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="A labelled table (CSV, xlsx, Parquet, .npy) or a folder of instrument files."
    ),
]
Label = Annotated[str | None, _column("The labels. By default, the column named label or class.")]
Id = Annotated[str | None, _column("The rows' names, repeated in the results.")]
Group = Annotated[str | None, _column("The specimen or patient, when rows are replicates.")]
Ignore = Annotated[list[str] | None, _column("Leave this column out. May be repeated.")]
Keep = Annotated[
    list[str] | None, _column("Use this column though it looks like an ID or the label. May be repeated.")
]
Sheet = Annotated[str | None, reading("The sheet of a workbook.", "NAME")]
Labels = Annotated[Path | None, reading("The labels of a .npy file or a folder of spectra.", "FILE")]
Preprocess = Annotated[Literal["raman", "nir"] | None, reading("Clean up spectra with this preset.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")
]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Threads. By default, one per core.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where to write the results.")]


def options_from(parameters: dict[str, object]) -> Options:
    """Collect a command's parameters, as ``locals()`` gives them."""
    chosen = {
        field.name: tuple(value) if isinstance(value, list) else value
        for field in fields(Options)
        if (value := parameters.get(field.name)) is not None
    }
    return Options(**chosen, progress=is_interactive())  # type: ignore[arg-type]
