"""The commands. They import late, so that ``dubio --help`` loads no numerical library."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._wording import quote_path
from ._parameters import AUDIT, CLASSIFY, FIT, with_options
from ._terminal import is_interactive, show

if TYPE_CHECKING:
    from ..api._result import Result

ACTION_NEEDED = 1

Out = Annotated[Path, typer.Option(metavar="DIR", help="Where to write the results.")]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with status 1 if the result calls for action.")]


def demo(out: Out = Path("dubio-demo")) -> None:
    """Spoil a real table on purpose, run both jobs, and score them against the truth."""
    from ..api._demo import run_demo

    show(run_demo(out, verbose=is_interactive()), _where_to_look(out))


@with_options(AUDIT)
def audit(
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA",
            help="A labelled table, or a folder of spectra, pictures or Parquet. Several are its splits.",
        ),
    ],
    out: Out = Path("dubio-audit"),
    strict: Strict = False,
    **options: Any,
) -> None:
    """Find the wrong labels, values or tags in a data set."""
    from ..api._audit import audit
    from ..io._results import check_destination

    check_destination(out, _inputs(data, options))
    _conclude(audit(*data, **options, verbose=is_interactive()), out, strict)


@with_options(FIT)
def fit(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Labelled data, or a saved model.")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    more: Annotated[
        list[Path] | None,
        typer.Argument(metavar="MORE", help="Labelled rows to add, of known or new classes."),
    ] = None,
    **options: Any,
) -> None:
    """Learn the known classes once and save them for classify, or add rows to a saved model."""
    from ..api._fit import fit
    from ..api._summary import model_summary
    from ..api._text import model_lines
    from ..io.models._file import check_model_path, save

    check_model_path(out, _inputs([data, *(more or ())], options))
    model = fit(data, *(more or ()), **options, verbose=is_interactive())
    save(model.set_params(n_jobs=None, verbose=False), out)
    saved = f"Saved as {quote_path(out)}. Give it to dubio classify in place of the training table."
    show(model_lines(model_summary(model)), saved)


@with_options(CLASSIFY)
def classify(
    train: Annotated[
        Path, typer.Argument(metavar="TRAIN", help="Labelled data, or a model saved by dubio fit.")
    ],
    batch: Annotated[
        list[Path],
        typer.Argument(
            metavar="BATCH",
            help="The rows to classify. Several files are one batch. A folder of Parquet files is streamed.",
        ),
    ],
    out: Out = Path("dubio-classify"),
    strict: Strict = False,
    **options: Any,
) -> None:
    """Classify a batch, and discover classes that training never showed."""
    from ..api._classify import classify
    from ..io._results import check_destination

    check_destination(out, _inputs([train, *batch], options))
    _conclude(classify(train, *batch, **options, verbose=is_interactive()), out, strict)


def _inputs(paths: list[Path], options: dict[str, Any]) -> list[Path]:
    from ..api._options import Options

    return [*paths, *Options.parse(options).side_files]


def _conclude(result: "Result", out: Path, strict: bool) -> None:
    from ..api._result import lines_of

    result.save(out)
    show(lines_of(result), _where_to_look(out))
    if strict and result.needs_action:
        raise typer.Exit(ACTION_NEEDED)


def _where_to_look(out: Path) -> str:
    return f"Open {quote_path(out / 'report.html')} for the full report."
