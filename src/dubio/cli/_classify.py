"""``dubio classify``."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from . import _parameters as shared
from ._terminal import show_classify


def classify(
    train: Annotated[
        Path, typer.Argument(metavar="TRAIN", help="Labelled data, or a model saved by dubio fit.")
    ],
    batch: Annotated[
        Path,
        typer.Argument(metavar="BATCH", help="The rows to classify. A folder of Parquet files is streamed."),
    ],
    label: shared.Label = None,
    id: shared.Id = None,
    group: shared.Group = None,
    ignore: shared.Ignore = None,
    keep: shared.Keep = None,
    sheet: shared.Sheet = None,
    batch_sheet: Annotated[str | None, shared.reading("The batch's sheet, if not the same.", "NAME")] = None,
    labels: shared.Labels = None,
    preprocess: shared.Preprocess = None,
    method: Annotated[
        Literal["auto", "brand"], typer.Option(help="The default engine, or the published BRAND sampler.")
    ] = "auto",
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on a Parquet folder with this Dask cluster.")
    ] = None,
    out: shared.Out = Path("dubio-classify"),
) -> None:
    """Classify a batch, and discover classes that training never showed."""
    options = shared.options_from(locals())
    from ..jobs._classify import run_classify

    show_classify(run_classify(train, batch, options, out), out)
