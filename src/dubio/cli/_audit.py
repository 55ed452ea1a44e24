"""``dubio audit``."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from . import _parameters as shared
from ._terminal import show_audit


def audit(
    data: shared.Data,
    label: shared.Label = None,
    id: shared.Id = None,
    group: shared.Group = None,
    ignore: shared.Ignore = None,
    keep: shared.Keep = None,
    sheet: shared.Sheet = None,
    labels: shared.Labels = None,
    preprocess: shared.Preprocess = None,
    method: Annotated[
        Literal["auto", "network"], typer.Option(help="The default audit, or the published outlier network.")
    ] = "auto",
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    out: shared.Out = Path("dubio-audit"),
) -> None:
    """Find the wrong labels in a labelled data set."""
    options = shared.options_from(locals())
    from ..jobs._audit import run_audit

    show_audit(run_audit(data, options, out), out)
