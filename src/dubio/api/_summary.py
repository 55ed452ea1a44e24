"""The parts of summary.json that the jobs share."""

import json
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..estimators._open_set import OpenSetClassifier
from ..features._encoder import Encoder
from ..io._dataset import Dataset
from ..io._results import checksums
from ._options import Options


def complete_summary(
    findings: dict[str, Any],
    dataset: Dataset,
    encoder: Encoder,
    ignored: dict[str, str],
    notes: Iterable[str],
    options: Options,
    files: Iterable[Path],
) -> dict[str, Any]:
    """The findings that apply, then what was chosen for the user and what is needed to repeat the run."""
    first = dataset.inputs[0]
    summary = {key: value for key, value in findings.items() if value is not None} | {
        "notes": list(dict.fromkeys(notes)),
        "table": {"name": first.name, "sheet": first.table.sheet},
        "features": encoder.features,
        "ignored_columns": ignored | encoder.ignored,
        "giveaways": [one._asdict() for one in encoder.giveaways],
        "preprocessing": _steps(encoder),
        **encoder.pretrained(),
        "settings": options.settings(),
        "inputs": checksums(dict.fromkeys(files)),
        "version": __version__,
    }
    return json.loads(json.dumps(summary, allow_nan=False, default=np.generic.item))  # as the file gives it


def model_summary(model: OpenSetClassifier) -> dict[str, Any]:
    """What there is to say of a fitted model, under the keys of a summary."""
    validation = model.validation_
    return {
        "classes": model.classes_.tolist(),
        "n_rows": len(model._facts.y) if validation is None else int(validation.confusion.sum()),
        "notes": model.notes_,
        "preprocessing": _steps(model._facts.encoder),
        "validation": summarise_validation(validation),
    }


def summarise_validation(validation: Any) -> dict[str, Any] | None:
    """None if there was none, or only one class to choose from."""
    if validation is None:
        return None
    fields = validation._asdict() if hasattr(validation, "_asdict") else dict(vars(validation))
    if "per_class" in fields:
        fields["per_class"] = [one | {"label": str(one["label"])} for one in fields["per_class"].to_dicts()]
    if (confusion := fields.get("confusion")) is not None:
        if len(confusion) < 2:
            return None
        names = [record["label"] for record in fields["per_class"]]
        fields["n_rows"] = int(confusion.sum())
        fields["confusion"] = {
            name: {names[j]: int(row[j]) for j in np.flatnonzero(row)}
            for name, row in zip(names, confusion, strict=True)
        }
    return {name: value for name, value in fields.items() if value is not None}


@contextmanager
def warnings_as_notes(notes: list[str]) -> Iterator[None]:
    """An estimator's warnings belong with the results, not in a terminal's scrollback."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    notes += [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)]


def _steps(encoder: Encoder) -> dict[str, Any] | None:
    return None if encoder.steps is None else encoder.steps._asdict()
