"""``dubio fit``."""

from pathlib import Path
from typing import Annotated

import typer

from .._wording import count, listing, quote_path
from ..jobs._options import Options
from . import _parameters as shared
from ._terminal import say, show_notes


@shared.with_options
def fit(
    options: Options,
    data: shared.Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
) -> None:
    """Learn the known classes once, and save them for classify."""
    from ..jobs._fit import run_fit

    classes, n_rows, notes = run_fit(data, options, out)
    show_notes(notes)
    say(
        f"Learnt {count(len(classes), 'class', 'classes')} from {count(n_rows, 'row')}: {listing(classes)}.",
        bold=True,
    )
    say(f"Saved as {quote_path(out)}. Give it to dubio classify in place of the training table.")
