"""``dubio fit``."""

from pathlib import Path
from typing import Annotated

import typer

from .._wording import count, listing, quote_path
from . import _parameters as shared
from ._terminal import say, show_notes


def fit(
    data: shared.Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    label: shared.Label = None,
    id: shared.Id = None,
    group: shared.Group = None,
    ignore: shared.Ignore = None,
    keep: shared.Keep = None,
    sheet: shared.Sheet = None,
    labels: shared.Labels = None,
    preprocess: shared.Preprocess = None,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
) -> None:
    """Learn the known classes once, and save them for classify."""
    options = shared.options_from(locals())
    from ..jobs._fit import run_fit

    classes, n_rows, notes = run_fit(data, options, out)
    show_notes(notes)
    say(
        f"Learnt {count(len(classes), 'class', 'classes')} from {count(n_rows, 'row')}: {listing(classes)}.",
        bold=True,
    )
    say(f"Saved as {quote_path(out)}. Give it to dubio classify in place of the training table.")
