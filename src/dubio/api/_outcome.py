"""What both jobs hand back, and the part of summary.json that they share."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from .. import __version__
from ..features._encoder import Encoder
from ..io._results import checksums
from ._options import Options


class Outcome(NamedTuple):
    summary: dict[str, Any]  # as in summary.json
    rows: pl.DataFrame  # as in rows.csv; only a sample of a streamed batch
    groups: pl.DataFrame | None = None  # as in an audit's groups.csv


def provenance(
    encoder: Encoder, ignored: dict[str, str], notes: Iterable[str], options: Options, files: Iterable[Path]
) -> dict[str, Any]:
    """What was used, what was chosen for the user, and what is needed to repeat the run."""
    return {
        "notes": list(dict.fromkeys(notes)),
        "features": list(encoder.features),
        "ignored_columns": ignored | encoder.ignored,
        "preprocessing": None if encoder.steps is None else encoder.steps._asdict(),
        **_text_model(encoder),
        "settings": options.settings(),
        "inputs": checksums(dict.fromkeys(files)),
        "version": __version__,
    }


def _text_model(encoder: Encoder) -> dict[str, Any]:
    if (text := encoder.text) is None:
        return {}
    return {
        "text_model": {
            "name": text.source.name,
            "revision": text.source.revision,
            "fingerprint": text.fingerprint,
        }
    }


@contextmanager
def warnings_as_notes(notes: list[str]) -> Iterator[None]:
    """An estimator's warnings belong with the results, not in a terminal's scrollback."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    notes += [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)]
