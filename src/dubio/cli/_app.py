"""The ``dubio`` command."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from .. import __version__
from .._errors import InputError
from .._wording import quote_path
from ._commands import audit, classify, demo, fit
from ._terminal import PrintingError, complain, tolerate_any_text

BAD_INPUT = 2

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (demo, audit, fit, classify):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"dubio {__version__}")
        raise typer.Exit


@app.callback()
def _dubio(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Find wrong labels in a data set, and discover classes that training never showed."""


def main(arguments: list[str] | None = None) -> None:
    tolerate_any_text()
    try:
        app(arguments, prog_name="dubio")
    except InputError as error:
        complain(str(error))
        raise SystemExit(BAD_INPUT) from None
    except PrintingError as error:
        sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115  # or Python's last flush fails too
        complain(f"Cannot print to standard output: {error}. The new results were written all the same.")
        raise SystemExit(BAD_INPUT) from None
    except MemoryError:
        complain(
            "There is not enough memory for this data. Use fewer rows, columns or classes; a batch of any "
            "size can be a folder of Parquet files."
        )
        raise SystemExit(BAD_INPUT) from None
    except OSError as error:
        where = f" ({quote_path(error.filename)})" if error.filename else ""
        complain(
            f"{error.strerror or error}{where}. Check the path, its permissions and the free space. "
            "Earlier results are unchanged."
        )
        raise SystemExit(BAD_INPUT) from None
