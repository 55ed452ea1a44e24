"""What the user asked for: the keywords of `audit`, `fit` and `classify`, which are the commands' options."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from functools import wraps
from inspect import Parameter, signature
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

from .._errors import InputError
from .._wording import quote
from ..estimators._preprocessor import SpectraPreprocessor
from ..features._spectra import PRESETS, Steps
from ..io._column_roles import ColumnRoles
from ..io._overrides import Reading

Returned = TypeVar("Returned")

COLUMNS = ("label", "value", "tags", "id", "group", "split")
LISTS_OF_NAMES = ("ignore", "keep", "text", "image", "missing")
HOW_IT_RUNS = ("jobs", "scheduler", "verbose")
INSTEAD = {"out": "Save what it returns.", "strict": "Test the result's needs_action."}
# The options that only some of the jobs take.
OF_JOB = {
    "audit": ("value", "tags", "split", "votes", "pred_probs", "method", "scheduler"),
    "fit": ("alpha", "trust_labels"),
    "classify": ("alpha", "trust_labels", "controls", "batch_sheet", "method", "scheduler"),
}


@dataclass(frozen=True)
class Options:
    """docs/command-line.md gives their meanings. A file's place may be taken by a frame."""

    label: str | None = None
    value: str | None = None
    tags: str | None = None
    id: str | None = None
    group: str | None = None
    split: str | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    text_model: str | None = None
    image: tuple[str, ...] = ()
    image_model: str | None = None
    sheet: str | None = None
    batch_sheet: str | None = None
    labels: Any = None
    checked: tuple[Any, ...] = ()
    votes: Any = ()  # names of columns, or one file
    pred_probs: Any = None
    controls: Any = None
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    encoding: str | None = None
    missing: tuple[str, ...] = ()
    samples_in_columns: bool | None = None
    exact_labels: bool | None = None
    preprocess: str | SpectraPreprocessor | None = None
    crop: tuple[float, float] | None = None
    despike: bool | None = None
    baseline: float | None = None
    smooth: int | None = None
    derivative: int | None = None
    normalize: str | None = None
    alpha: float | None = None
    trust_labels: bool | None = None
    method: str = "auto"
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    verbose: bool = False

    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> "Options":
        """None leaves an option unset, and one that may be repeated takes a list or a single value."""
        given = {name: value for name, value in keywords.items() if value is not None}
        for name, value in given.items():
            if name in COLUMNS:
                given[name] = _column(name, value)
            elif name in LISTS_OF_NAMES:
                given[name] = tuple(
                    str(one) if name == "missing" else _column(name, one) for one in _listed(value)
                )
            elif name in ("labels", "pred_probs", "controls"):
                given[name] = as_path(value)
        given["checked"] = tuple(map(as_path, _listed(given.get("checked", ()))))
        given["votes"] = _votes(given.get("votes", ()))
        options = cls(**given)
        if sum(name is not None for name in (options.label, options.value, options.tags)) > 1:
            raise InputError("An audit has one target. Give only one of --label, --value and --tags.")
        if not isinstance(options.seed, Integral) or not 0 <= options.seed < 2**32:
            raise InputError(f"seed cannot be {options.seed!r}. Give a whole number from 0.")
        return options

    @property
    def votes_file(self) -> Any:
        return None if isinstance(self.votes, tuple) else self.votes

    @property
    def has_opinions(self) -> bool:
        """Whether votes or probabilities can stand in for features."""
        return not isinstance(self.votes, tuple) or bool(self.votes) or self.pred_probs is not None

    @property
    def side_files(self) -> list[Path]:
        given = (self.labels, *self.checked, self.votes_file, self.pred_probs, self.controls)
        return [one for one in given if isinstance(one, Path)]

    def roles(self) -> ColumnRoles:
        return ColumnRoles(
            target=self.label or self.value or self.tags,
            id=self.id,
            group=self.group,
            split=self.split,
            ignore=self.ignore,
            votes=self.votes if self.votes_file is None else (),
            text=self.text,
            image=self.image,
            kind="value" if self.value else "tags" if self.tags else "label",
        )

    def reading(self) -> Reading:
        layout = (
            self.separator,
            self.decimal,
            self.header,
            self.missing,
            self.samples_in_columns,
            self.encoding,
        )
        return Reading(self.sheet, self.roles().as_text, *layout).parsed()

    def preprocessing(self) -> str | SpectraPreprocessor | None:
        """A preset, single steps, or a preset with steps changed."""
        steps = {name: value for name in Steps._fields if (value := getattr(self, name)) is not None}
        if not steps:
            return self.preprocess
        if steps.get("normalize") == "none":
            steps["normalize"] = None
        if isinstance(self.preprocess, SpectraPreprocessor):
            return SpectraPreprocessor(**self.preprocess.get_params() | steps)
        preset = PRESETS[self.preprocess] if self.preprocess else Steps()
        return SpectraPreprocessor(**preset._replace(**steps)._asdict())

    def run_parameters(self) -> dict[str, Any]:
        """What every estimator takes."""
        return {"random_state": self.seed, "n_jobs": self.jobs, "verbose": self.verbose}

    def table_parameters(self, roles: ColumnRoles) -> dict[str, Any]:
        """What the estimators that take a whole table do."""
        return self.run_parameters() | {
            "preprocess": self.preprocessing(),
            "keep": list(self.keep) or None,
            "text": list(roles.text) or None,
            "text_model": self.text_model,
            "image": list(roles.image) or None,
            "image_model": self.image_model,
        }

    def settings(self) -> dict[str, Any]:
        """The options that were set and that bear on the result, as JSON can hold them."""
        chosen = {field.name: getattr(self, field.name) for field in fields(self)}
        chosen["votes"] = self.votes if self.votes_file is None else (self.votes_file,)
        plain = {name: _plain(value) for name, value in chosen.items() if name not in HOW_IT_RUNS}
        return {name: value for name, value in plain.items() if value not in (None, [])}


def takes_options(job: Callable[..., Returned]) -> Callable[..., Returned]:
    """Show a job's ``**keywords`` in its signature, and refuse any other."""
    others = {name for names in OF_JOB.values() for name in names} - set(OF_JOB[job.__name__])
    options = {field.name: field.default for field in fields(Options) if field.name not in others}

    @wraps(job)
    def checked(*arguments: Any, **keywords: Any) -> Returned:
        for name in keywords.keys() - options.keys() - set(own):
            close = get_close_matches(name, [*options], n=1)
            hint = INSTEAD.get(name) or (f"Did you mean {quote(close[0])}?" if close else "")
            raise TypeError(f"{job.__name__}() has no option {quote(name)}. {hint}".strip())
        return job(*arguments, **keywords)

    own = {name: one for name, one in signature(job).parameters.items() if one.kind != one.VAR_KEYWORD}
    added = (Parameter(name, Parameter.KEYWORD_ONLY, default=default) for name, default in options.items())
    vars(checked)["__signature__"] = signature(job).replace(parameters=[*own.values(), *added])
    return checked


def as_path(given: Any) -> Any:
    """A path as a Path, and anything else as it is."""
    return Path(given) if isinstance(given, str | os.PathLike) else given


def _listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple | set) else (value,)


def _column(option: str, value: Any) -> str:
    if not isinstance(value, str | Integral):
        raise InputError(
            f"{option} takes a column's name or number, not a {type(value).__name__}. "
            f"Make it a column of the table{', or give it as labels' * (option == 'label')}."
        )
    return str(value)


def _votes(value: Any) -> Any:
    first, *rest = _listed(value) or [None]
    if first is None:
        return ()
    if not rest and not isinstance(first, str | Integral):
        return as_path(first)
    return Path(first) if not rest and Path(str(first)).is_file() else tuple(map(str, _listed(value)))


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_plain(one) for one in value]
    if isinstance(value, os.PathLike):
        return Path(value).name
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:
        return value.item()
    return value if isinstance(value, str | int | float | None) else f"<{type(value).__name__}>"
