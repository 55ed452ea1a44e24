"""The commands' options. Each is handed to the public function as the keyword of the same name."""

from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

COLUMNS, INPUT = "Columns, by name or by number from 1", "Input"
MISREAD, SPECTRA = "If a table is misread", "Spectra, in this order"


def option(
    kind: Any, metavar: str | None, text: str, panel: str | None = None, *names: str, **more: Any
) -> Any:
    """The annotation of an option that is unset by default."""
    return Annotated[
        kind | None, typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **more)
    ]


def column(text: str, kind: Any = str) -> Any:
    return option(kind, "COL", text, COLUMNS)


def columns(text: str) -> Any:
    return column(f"{text} May be repeated.", list[str])


SHARED = {
    "label": column("The labels. By default, the column named label or class."),
    "id": column("The rows' names, repeated in the results."),
    "group": column("The specimen or patient, when rows are replicates."),
    "ignore": columns("Leave this column out."),
    "keep": columns("Use this column though it looks like an ID or the label, or stands beside spectra."),
    "text": columns("Free text, to be embedded."),
    "image": columns("Paths to pictures, relative to the table."),
    "text_model": option(
        str, "NAME", "The model that embeds text: its Hugging Face name, or a folder.", INPUT
    ),
    "image_model": option(str, "NAME", "The model that embeds pictures, likewise.", INPUT),
    "sheet": option(str, "NAME", "The sheet of a workbook, or a MATLAB matrix.", INPUT),
    "labels": option(
        Path, "FILE", "The labels of a .npy file, or of a folder of spectra or pictures.", INPUT
    ),
    "checked": option(
        list[Path], "FILE", "Re-checks: a filled-in to-check sheet, or IDs and labels. May be repeated."
    ),
    "separator": option(str, "CHAR", "One character, or tab, or space.", MISREAD),
    "decimal": option(str, "MARK", "The decimal mark: point or comma.", MISREAD),
    "header": option(int, "LINE", "The header's line, from 1, or 0 for none.", MISREAD),
    "encoding": option(str, "NAME", "The text's encoding, such as cp1250 or gbk.", MISREAD),
    "missing": option(
        list[str],
        "CODE",
        "A code for a missing value, such as -999, or age=-1 in one column. May be repeated.",
        MISREAD,
    ),
    "samples_in_columns": option(
        bool, None, "Which way the samples run.", MISREAD, "--samples-in-columns/--samples-in-rows"
    ),
    "exact_labels": option(
        bool, None, "Every spelling is a class of its own, as AA and Aa are.", MISREAD, "--exact-labels"
    ),
    "preprocess": option(
        Literal["raman", "nir"], None, "A preset, which the options below can change.", SPECTRA
    ),
    "crop": option(tuple[float, float], "LOW HIGH", "Keep this part of the axis.", SPECTRA),
    "despike": option(bool, None, "Remove cosmic spikes.", SPECTRA, "--despike/--no-despike"),
    "baseline": option(
        float, "WIDTH", "Subtract humps broader than this, in the axis's units. 0 for none.", SPECTRA
    ),
    "smooth": option(int, "POINTS", "An odd Savitzky-Golay window. 0 for none.", SPECTRA),
    "derivative": option(int, "ORDER", "The derivative of that fit: 0, 1 or 2.", SPECTRA),
    "normalize": option(
        Literal["vector", "snv", "none"], None, "Unit length, or the standard normal variate.", SPECTRA
    ),
    "seed": option(int, "N", "The same seed gives the same result. 0 by default.", min=0, max=2**32 - 1),
    "jobs": option(int, "N", "Threads. By default, one per core.", min=1),
}
SCHEDULER = option(str, "ADDRESS", "Work on a Parquet folder with this Dask cluster.")
AUDIT = {
    "value": column("Numeric values to audit, in place of --label."),
    "tags": column("Tags to audit, joined by ; or , or |, in place of --label."),
    "split": column("Which rows are for training and which for testing, to find leakage."),
    "votes": option(
        list[str],
        "COL|FILE",
        "An annotator's column, repeated for each. Or a file of row or id, annotator and label.",
    ),
    "pred_probs": option(
        Path, "FILE", "Your own model's out-of-sample probabilities, a column for each class."
    ),
    "method": option(
        Literal["auto", "network"], None, "The default audit, or the published outlier network."
    ),
    "scheduler": SCHEDULER,
}
FIT = {
    "alpha": option(
        float, "P", "The error rate allowed among strays and claims. By default 0.05, or the model's."
    ),
    "trust_labels": option(bool, None, "Keep every training label, with no audit.", None, "--trust-labels"),
}
CLASSIFY = FIT | {
    "controls": option(Path, "FILE", "Labelled samples of known classes, measured as the batch was."),
    "batch_sheet": option(str, "NAME", "The batch's sheet, if not the same.", INPUT),
    "method": option(Literal["auto", "brand"], None, "The default engine, or the published BRAND sampler."),
    "scheduler": SCHEDULER,
}


def with_options(own: dict[str, Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Show Typer those options and the shared ones in place of a command's ``**options``."""

    def add(command: Callable[..., None]) -> Callable[..., None]:
        *named, _ = signature(command).parameters.values()
        added = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in (own | SHARED).items()
        ]
        vars(command)["__signature__"] = signature(command).replace(parameters=[*named, *added])
        command.__annotations__ = {one.name: one.annotation for one in (*named, *added)}
        return command

    return add
