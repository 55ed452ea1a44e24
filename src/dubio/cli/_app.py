"""The ``dubio`` command. It imports late, so that ``dubio --help`` loads no numerical library."""

import os
import sys
from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import dubio

from .._errors import InputError
from .._wording import quote_path
from ..api._options import Options, options_of
from ._terminal import PrintingError, complain, show, tolerate_any_text

ACTION_NEEDED, BAD_INPUT = 1, 2
METHODS = {"audit": Literal["auto", "network"], "classify": Literal["auto", "brand"]}
TABLE = "A labelled table, or a folder of spectra, pictures or Parquet. Several are its splits."
TRAIN = "Labelled data, or a model saved by dubio fit."
MORE = "Labelled rows to add, of known or new classes."
BATCH = "The rows to classify. Several files are one batch. A folder of Parquet files is streamed."
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where to write the results.")]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with status 1 if the result calls for action.")]

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def main(arguments: list[str] | None = None) -> None:
    tolerate_any_text()
    try:
        return app(arguments, prog_name="dubio")
    except InputError as error:
        complain(str(error))
    except PrintingError as error:
        sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115  # or Python's last flush fails too
        complain(f"Cannot print to standard output: {error}. The new results were written all the same.")
    except MemoryError:
        complain(
            "There is not enough memory for this data. Use fewer rows, columns or classes; a batch of any "
            "size can be a folder of Parquet files."
        )
    except OSError as error:
        where = f" ({quote_path(error.filename)})" if error.filename else ""
        complain(
            f"{error.strerror or error}{where}. Check the path, its permissions and the free space. "
            "Earlier results are unchanged."
        )
    raise SystemExit(BAD_INPUT)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"dubio {dubio.__version__}")
        raise typer.Exit


@app.callback()
def _dubio(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Find wrong labels in a data set, and discover classes that training never showed."""


def _job(command: Callable[..., None]) -> None:
    """Add a command, with its job's `Options` in place of ``**options``."""
    *parameters, _ = signature(command).parameters.values()
    for option in options_of(command.__name__):
        if not (about := dict(option.metadata)):
            continue
        kind = METHODS[command.__name__] if option.name == "method" else about["kind"]
        shown = typer.Option(
            about.get("flags", "--" + option.name.replace("_", "-")),
            metavar=about["metavar"],
            help=about["help"] + (" May be repeated." if option.default == () else ""),
            rich_help_panel=about["panel"],
            min=about.get("min"),
            max=about.get("max"),
        )
        default, annotation = None if option.default == () else option.default, Annotated[kind | None, shown]
        parameters.append(
            Parameter(option.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )
    vars(command)["__signature__"] = signature(command).replace(parameters=parameters)
    command.__annotations__ = {one.name: one.annotation for one in parameters}
    app.command()(command)


@app.command()
def demo(out: Out = Path("dubio-demo")) -> None:
    """Spoil a real table on purpose, run both jobs, and score them against the truth."""
    from ..api._demo import run_demo

    show(run_demo(out, verbose=sys.stderr.isatty()), _where_to_look(out))


@_job
def audit(
    data: Annotated[list[Path], typer.Argument(metavar="DATA", help=TABLE)],
    out: Out = Path("dubio-audit"),
    strict: Strict = False,
    **options: Any,
) -> None:
    """Find the wrong labels, values or tags in a data set."""
    _run(dubio.audit, data, options, out, strict)


@_job
def fit(
    data: Annotated[Path, typer.Argument(metavar="DATA", help=TRAIN)],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    more: Annotated[list[Path] | None, typer.Argument(metavar="MORE", help=MORE)] = None,
    **options: Any,
) -> None:
    """Learn the known classes once and save them for classify, or add rows to a saved model."""
    from ..api._summary import model_summary
    from ..api._text import model_lines
    from ..io.models._file import check_model_path

    paths = [data, *(more or ())]
    check_model_path(out, Options.parse(options).paths(paths))
    model = dubio.fit(*paths, **options, verbose=sys.stderr.isatty())
    dubio.save(model.set_params(n_jobs=None, verbose=False), out)
    saved = f"Saved as {quote_path(out)}. Give it to dubio classify in place of the training table."
    show(model_lines(model_summary(model)), saved)


@_job
def classify(
    train: Annotated[Path, typer.Argument(metavar="TRAIN", help=TRAIN)],
    batch: Annotated[list[Path], typer.Argument(metavar="BATCH", help=BATCH)],
    out: Out = Path("dubio-classify"),
    strict: Strict = False,
    **options: Any,
) -> None:
    """Classify a batch, and discover classes that training never showed."""
    _run(dubio.classify, [train, *batch], options, out, strict)


def _run(
    job: Callable[..., Any], paths: list[Path], options: dict[str, Any], out: Path, strict: bool
) -> None:
    from ..api._result import lines_of
    from ..io._results import check_destination

    check_destination(out, Options.parse(options).paths(paths))
    result = job(*paths, **options, verbose=sys.stderr.isatty())
    result.save(out)
    show(lines_of(result), _where_to_look(out))
    if strict and result.needs_action:
        raise typer.Exit(ACTION_NEEDED)


def _where_to_look(out: Path) -> str:
    return f"Open {quote_path(out / 'report.html')} for the full report."
