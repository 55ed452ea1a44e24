"""The keywords of `audit`, `fit` and `classify`, which are also the commands' options.

The command line is built from this module, so it imports no numerical library.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from difflib import get_close_matches
from functools import partial, wraps
from inspect import Parameter, signature
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, TypeVar

from .._errors import InputError
from .._wording import quote

Returned = TypeVar("Returned")
COLUMNS, INPUT = "Columns, by name or by number from 1", "Input"
MISREAD, SPECTRA = "If a table is misread", "Spectra, in this order"
HOW_IT_RUNS = ("jobs", "scheduler", "verbose")
INSTEAD = {"out": "Save what it returns.", "strict": "Test the result's needs_action."}


def option(kind: Any, metavar: str | None, help: str, panel: str | None = None, **more: Any) -> Any:
    """A field whose type on the command line is ``kind``.

    ``more`` may hold a ``default``, the ``jobs`` that alone take it, its ``flags``, a ``min`` and a ``max``.
    """
    default = more.pop("default", () if kind in (list[str], list[Path]) else None)
    return field(
        default=default, metadata={"kind": kind, "metavar": metavar, "help": help, "panel": panel, **more}
    )


column = partial(option, str, "COL", panel=COLUMNS)
columns = partial(option, list[str], "COL", panel=COLUMNS)
file = partial(option, Path, "FILE")
flag = partial(option, bool, None)


@dataclass(frozen=True)
class Options:
    """A file's place may be taken by a frame."""

    label: str | None = column("The labels. By default, the column named label or class.")
    value: str | None = column("Numeric values to audit, in place of --label.", jobs="audit")
    tags: str | None = column("Tags to audit, joined by ; or , or |, in place of --label.", jobs="audit")
    id: str | None = column("The rows' names, repeated in the results.")
    group: str | None = column("The specimen or patient, when rows are replicates.")
    split: str | None = column("Which rows are for training and which for testing.", jobs="audit")
    ignore: tuple[str, ...] = columns("Leave this column out.")
    keep: tuple[str, ...] = columns("Use it though it looks like an ID or the label, or is beside spectra.")
    text: tuple[str, ...] = columns("Free text, to be embedded.")
    text_model: str | None = option(str, "NAME", "What embeds text: a Hugging Face name or a folder.", INPUT)
    image: tuple[str, ...] = columns("Paths to pictures, relative to the table.")
    image_model: str | None = option(str, "NAME", "What embeds pictures, likewise.", INPUT)
    sheet: str | None = option(str, "NAME", "The sheet of a workbook, or a MATLAB matrix.", INPUT)
    batch_sheet: str | None = option(str, "NAME", "The batch's sheet, if another.", INPUT, jobs="classify")
    labels: Any = file("The labels of a .npy file, or of a folder of spectra or pictures.", INPUT)
    checked: tuple[Any, ...] = option(list[Path], "FILE", "A filled-in to-check sheet, or IDs and labels.")
    votes: Any = option(
        list[str],
        "COL|FILE",
        "An annotator's column, or a file of row or id, annotator and label.",
        jobs="audit",
    )
    pred_probs: Any = file("Your model's out-of-sample probabilities, a column for each class.", jobs="audit")
    controls: Any = file("Labelled samples of known classes, measured as the batch was.", jobs="classify")

    separator: str | None = option(str, "CHAR", "One character, or tab, or space.", MISREAD)
    decimal: str | None = option(str, "MARK", "The decimal mark: point or comma.", MISREAD)
    header: int | None = option(int, "LINE", "The header's line, from 1, or 0 for none.", MISREAD)
    encoding: str | None = option(str, "NAME", "The text's encoding, such as cp1250 or gbk.", MISREAD)
    missing: tuple[str, ...] = option(
        list[str], "CODE", "A code for a missing value, such as -999, or age=-1 in one column.", MISREAD
    )
    samples_in_columns: bool | None = flag(
        "Which way the samples run.", MISREAD, flags="--samples-in-columns/--samples-in-rows"
    )
    exact_labels: bool | None = flag("Every spelling is a class of its own, as AA and Aa are.", MISREAD)

    preprocess: Any = option(Literal["raman", "nir"], None, "A preset, which those below change.", SPECTRA)
    crop: Any = option(tuple[float, float], "LOW HIGH", "Keep this part of the axis.", SPECTRA)
    despike: bool | None = flag("Remove cosmic spikes.", SPECTRA, flags="--despike/--no-despike")
    baseline: float | None = option(
        float, "WIDTH", "Subtract humps broader than this, in the axis's units. 0 for none.", SPECTRA
    )
    smooth: int | None = option(int, "POINTS", "An odd Savitzky-Golay window. 0 for none.", SPECTRA)
    derivative: int | None = option(int, "ORDER", "The derivative of that fit: 0, 1 or 2.", SPECTRA)
    normalize: str | None = option(
        Literal["vector", "snv", "none"], None, "Unit length, or the standard normal variate.", SPECTRA
    )

    alpha: float | None = option(
        float, "P", "The error rate among strays and claims: 0.05, or the model's.", jobs="fit classify"
    )
    trust_labels: bool | None = flag("Keep every training label, with no audit.", jobs="fit classify")
    method: str = option(
        str, None, "The default engine, or the published method.", default="auto", jobs="audit classify"
    )
    seed: int = option(int, "N", "The same seed gives the same result.", default=0, min=0, max=2**32 - 1)
    jobs: int | None = option(int, "N", "Threads. By default, one per core.", min=1)
    scheduler: str | None = option(
        str, "ADDRESS", "Work on a Parquet folder with this Dask cluster.", jobs="audit classify"
    )
    verbose: bool = False

    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> "Options":
        """None leaves an option unset, and one that may be repeated takes a list or a single value."""
        given = [one for one in fields(cls) if keywords.get(one.name) is not None]
        options = cls(**{one.name: _parsed(one, keywords[one.name]) for one in given})
        if sum(name is not None for name in (options.label, options.value, options.tags)) > 1:
            raise InputError("An audit has one target. Give only one of --label, --value and --tags.")
        if not isinstance(options.seed, Integral) or not 0 <= options.seed < 2**32:
            raise InputError(f"seed cannot be {options.seed!r}. Give a whole number from 0.")
        return options

    @property
    def votes_file(self) -> Any:
        """None if the votes are a tuple of columns' names."""
        return None if isinstance(self.votes, tuple) else self.votes

    @property
    def has_votes(self) -> bool:
        return self.votes_file is not None or bool(self.votes)

    @property
    def has_opinions(self) -> bool:
        """Whether votes or probabilities can stand in for features."""
        return self.has_votes or self.pred_probs is not None

    def paths(self, tables: Iterable[Any] = ()) -> list[Path]:
        """The files and folders among those tables and the side files, which no result may replace."""
        given = (*tables, self.labels, *self.checked, self.votes_file, self.pred_probs, self.controls)
        return [one for one in given if isinstance(one, Path)]

    def settings(self) -> dict[str, Any]:
        """The options that were set and that bear on the result, as JSON can hold them."""
        chosen = vars(self) | {"votes": _listed(self.votes)}
        plain = {name: _plain(value) for name, value in chosen.items() if name not in HOW_IT_RUNS}
        return {name: value for name, value in plain.items() if value not in (None, [])}


def options_of(job: str) -> list[Field]:
    return [one for one in fields(Options) if job in one.metadata.get("jobs", job)]


def takes_options(job: Callable[..., Returned]) -> Callable[..., Returned]:
    """Show a job's ``**keywords`` in its signature, and refuse any other."""
    *own, _ = signature(job).parameters.values()
    added = [
        Parameter(one.name, Parameter.KEYWORD_ONLY, default=one.default) for one in options_of(job.__name__)
    ]
    shown = signature(job).replace(parameters=[*own, *added])

    @wraps(job)
    def checked(*arguments: Any, **keywords: Any) -> Returned:
        for name in keywords.keys() - shown.parameters.keys():
            close = get_close_matches(name, [one.name for one in added], n=1)
            hint = INSTEAD.get(name) or (f"Did you mean {quote(close[0])}?" if close else "")
            raise TypeError(f"{job.__name__}() has no option {quote(name)}. {hint}".strip())
        return job(*arguments, **keywords)

    vars(checked)["__signature__"] = shown
    return checked


def as_path(given: Any) -> Any:
    """A path as a Path, and anything else as it is."""
    return Path(given) if isinstance(given, str | os.PathLike) else given


def _parsed(option: Field, value: Any) -> Any:
    def one(value: Any) -> Any:
        match option.metadata.get("metavar"):
            case "FILE":
                return as_path(value)
            case "CODE":
                return str(value)
            case "COL" if not isinstance(value, str | Integral):
                remedy = ", or give it as labels" if option.name == "label" else ""
                raise InputError(
                    f"{option.name} takes a column's name or number, not a {type(value).__name__}. "
                    f"Make it a column of the table{remedy}."
                )
            case "COL":
                return str(value)
        return value

    if option.name == "votes":
        return _votes(_listed(value))
    return tuple(map(one, _listed(value))) if option.default == () else one(value)


def _listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple | set) else (value,)


def _votes(given: tuple[Any, ...]) -> Any:
    """One file or frame, or else the names of columns."""
    given = tuple(one for one in given if one is not None)
    if len(given) == 1 and (not isinstance(given[0], str | Integral) or Path(str(given[0])).is_file()):
        return as_path(given[0])
    return tuple(map(str, given))


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_plain(one) for one in value]
    if isinstance(value, os.PathLike):
        return Path(value).name
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:
        return value.item()
    return value if isinstance(value, str | int | float | None) else f"<{type(value).__name__}>"
