"""From a labelled `Dataset` to the encoded rows that an estimator is fitted to."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..estimators._base import TableEstimator
from ..estimators._preprocessor import SpectraPreprocessor, steps_for
from ..features._giveaways import confounding_notes
from ..features._screening import looks_like_id
from ..features._spectra import Steps
from ..features._training import TableOrigin, Training
from ..io._column_roles import ColumnRoles
from ..io._dataset import Dataset
from ._options import Options


def training_rows(
    model: TableEstimator, dataset: Dataset, labels: Any, options: Options, votes: Any = None
) -> tuple[Training, Dataset]:
    """The rows with the roles that a later batch inherits, and the dataset with any IDs that were found."""
    evidence = {} if votes is None else {"votes": votes}
    training = model._training(
        dataset.features, labels, dataset.groups, optional=options.has_opinions, **evidence
    )
    dataset = dataset.with_id(training.encoder)
    roles, notes = dataset.roles, training.notes
    if roles.kind == "label":
        conditions = (dataset.column(name) for name in roles.ignore if not looks_like_id(dataset.head[name]))
        notes += (*confounding_notes(conditions, training.y, training.classes, training.groups),)
    origin = TableOrigin(roles.id, roles.group, roles.ignore, dataset.inputs[0].table.units)
    return training._replace(notes=notes, origin=origin), dataset


def parameters(options: Options, roles: ColumnRoles) -> dict[str, Any]:
    """Of an estimator that takes a whole table."""
    return {
        "preprocess": preprocessing(options),
        "keep": list(options.keep) or None,
        "text": list(roles.text) or None,
        "text_model": options.text_model,
        "image": list(roles.image) or None,
        "image_model": options.image_model,
        "n_jobs": options.jobs,
        "random_state": options.seed,
        "verbose": options.verbose,
    }


def preprocessing(options: Options) -> str | SpectraPreprocessor | None:
    """A preset, single steps, or a preset with steps changed."""
    given = options.preprocess
    changed = {name: value for name in Steps._fields if (value := getattr(options, name)) is not None}
    if not changed:
        return given
    if changed.get("normalize") == "none":
        changed["normalize"] = None
    steps = steps_for(given) if given else Steps()
    return SpectraPreprocessor(**steps._asdict() | changed, axis=getattr(given, "axis", None))


@contextmanager
def warnings_as_notes(notes: list[str]) -> Iterator[None]:
    """An estimator's warnings belong with the results, not in a terminal's scrollback."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    notes += [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)]
