"""A model of the known classes: fitted to a table, opened from a file, or extended by more rows."""

import copy
from pathlib import Path
from typing import Any

from .._errors import InputError
from .._wording import listing, quote_path
from ..estimators._evidence import with_rechecks
from ..estimators._open_set import OpenSetClassifier
from ..estimators._preprocessor import steps_for
from ..features._encoder import Encoder
from ..features._training import Training
from ..io._dataset import Dataset
from ..io._files import looks_like_model
from ..io.models._file import load
from ..io.side._checks import read_checks
from ._extension import extended
from ._options import Options, as_path, takes_options
from ._reading import as_tables, read_labelled
from ._training import parameters, preprocessing, training_rows, warnings_as_notes


@takes_options
def fit(data: Any, *more: Any, **keywords: Any) -> OpenSetClassifier:
    """Learn the known classes once, for `classify` and `save`. Or add rows to a model, in a copy of it.

    Parameters
    ----------
    data : path, or pandas or polars frame, or OpenSetClassifier
        Labelled data, or a model or its file.
    *more : paths or frames
        Further labelled rows, of known or new classes.
    **keywords
        The options of ``dubio fit``, as for `audit`.
    """
    options = Options.parse(keywords)
    if not is_model(data):
        return fit_table(read_labelled(as_tables([data, *more], "training data"), options), options)[0]
    if not more:
        name = quote_path(as_path(data)) if isinstance(as_path(data), Path) else "That"
        raise InputError(f"{name} is a model already. Name after it the labelled rows to add to it.")
    model = open_model(data, options)
    model.set_params(audit=model.audit and not options.trust_labels, random_state=options.seed)
    return _fitted(model, extended(model._facts, as_tables(more, "rows to add"), options), [])


def is_model(given: Any) -> bool:
    given = as_path(given)
    return looks_like_model(given) if isinstance(given, Path) else hasattr(given, "get_params")


def fit_table(dataset: Dataset, options: Options) -> tuple[OpenSetClassifier, Dataset]:
    """Re-checks take the place of the recorded labels. Also the dataset, with any IDs that came to light."""
    model = OpenSetClassifier(audit=not options.trust_labels, **parameters(options, dataset.roles))
    if options.alpha is not None:
        model.set_params(alpha=options.alpha)
    training, dataset = training_rows(model, dataset, dataset.to_learn(typed=True), options)
    checked, notes = read_checks(dataset, options.checked)
    if checked is not None:
        training = with_rechecks(training, checked)
    return _fitted(model, training, [*dataset.notes, *notes]), dataset


def open_model(given: Any, options: Options) -> OpenSetClassifier:
    """A model of its own, under those options that need no new fit. Any other is refused."""
    given = as_path(given)
    model = load(given) if isinstance(given, Path) else copy.copy(given)
    if not isinstance(model, OpenSetClassifier):
        found = (
            f"{quote_path(given)} holds an audit"
            if isinstance(given, Path)
            else f"That is a {type(model).__name__}"
        )
        raise InputError(f"{found}. Make a model for classify with dubio fit.")
    if needs_fit := _need_a_fit(options, model._encoder()):
        raise InputError(
            f"A saved model brings its own columns and preprocessing, so {needs_fit[0]} cannot apply. "
            "Leave it out here, or give it to dubio fit with the training table."
        )
    settings = {name: getattr(options, name) for name in ("alpha", "text_model", "image_model", "verbose")}
    settings["n_jobs"] = options.jobs
    model.set_params(**{name: value for name, value in settings.items() if value is not None})
    model._facts = model._facts._replace(encoder=model._encoder())
    return model


def _need_a_fit(options: Options, encoder: Encoder) -> list[str]:
    """The options that ask for something else than the model has."""

    def differ(named: tuple[str, ...], place: str | None, trained: tuple[str, ...]) -> bool:
        names = {name.casefold() for name in named if not name.isdecimal()}
        return bool(names - {*map(str.casefold, trained)} or (place and not trained))

    preprocess = preprocessing(options)
    used = [name for name in options.ignore if name in encoder.features]
    conflicts = {
        "--keep": options.keep,
        "--checked": options.checked,
        f"--ignore {listing(used)}": used,
        "--preprocess or a step of it": preprocess is not None and steps_for(preprocess) != encoder.steps,
        "--text": differ(options.text, options.text_model, encoder.text_columns),
        "--image": differ(options.image, options.image_model, encoder.image_columns),
    }
    return [name for name, conflict in conflicts.items() if conflict]


def _fitted(model: OpenSetClassifier, training: Training, notes: list[str]) -> OpenSetClassifier:
    """The ``notes`` on reading go into the model's, so that a saved model still tells of them."""
    with warnings_as_notes(notes):
        model.fit(training, training.y)
    model.notes_ = [*notes, *model.notes_]
    return model
