"""``dubio fit``."""

from pathlib import Path
from typing import Annotated

import typer

from .._wording import count, listing, quote_path
from ..api._options import Options
from ..report._preprocessing import describe_steps
from . import _parameters as shared
from ._terminal import say, show_notes
from ._validation import show_validation


@shared.with_options
def fit(
    options: Options,
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="Labelled data, or a saved model to which MORE is added.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    more: Annotated[
        list[Path] | None,
        typer.Argument(metavar="MORE", help="Labelled rows, of known or new classes, for that model."),
    ] = None,
    checked: shared.Checked = None,
    alpha: shared.Alpha = None,
    trust_labels: shared.TrustLabels = None,
) -> None:
    """Learn the known classes once and save them for classify, or add rows to a saved model."""
    from ..api._fit import run_fit

    summary = run_fit(data, more or [], options, out)
    classes, n_rows = summary["classes"], summary["n_rows"]
    show_notes(summary["notes"])
    if validation := summary.get("validation"):
        show_validation(validation)
    if steps := summary["preprocessing"]:
        say(f"Preprocessing: {describe_steps(steps)}.")
    say(
        f"Learnt {count(len(classes), 'class', 'classes')} from {count(n_rows, 'row')}: {listing(classes)}.",
        bold=True,
    )
    say(f"Saved as {quote_path(out)}. Give it to dubio classify in place of the training table.")
