"""The options that several commands share."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from ..api._options import Options
from ._preprocessing import preprocessing_options
from ._reading import table_options
from ._terminal import is_interactive

Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="A labelled table (CSV, xlsx, Parquet, .npy) or a folder of instrument files."
    ),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where to write the results.")]
Alpha = Annotated[
    float | None,
    typer.Option(
        metavar="P", help="The error rate allowed among strays and claims. By default 0.05, or the model's."
    ),
]
Checked = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE",
        help="Re-checked labels: a filled-in to-check.csv, or IDs and labels. May be repeated.",
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on a Parquet folder with this Dask cluster.")
]
TrustLabels = Annotated[
    bool | None, typer.Option("--trust-labels", help="Keep every training label, with no audit.")
]


def _run_options(
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")
    ] = 0,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Threads. By default, one per core.")
    ] = None,
) -> None:
    """Only the signature is used."""


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared options to a command. It gets them, with its own, as ``options``."""
    own = signature(command).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        chosen = {
            field.name: tuple(value) if isinstance(value, list) else value
            for field in fields(Options)
            if (value := given.get(field.name)) is not None
        }
        given["options"] = Options(**chosen, progress=is_interactive())  # type: ignore[arg-type]
        command(**{name: given[name] for name in own})

    parameters = dict(own)
    for shared in (table_options, preprocessing_options, _run_options):
        parameters |= signature(shared).parameters
    del parameters["options"]
    run.__annotations__ = {name: one.annotation for name, one in parameters.items()}
    vars(run)["__signature__"] = Signature(
        [one.replace(kind=Parameter.KEYWORD_ONLY) for one in parameters.values()]
    )
    return run
