"""A model of the known classes: fitted to a table, opened from a file, or extended by more rows."""

import copy
from pathlib import Path
from typing import Any

from .._errors import InputError
from .._wording import listing, quote_path
from ..estimators._evidence import with_rechecks
from ..estimators._open_set import OpenSetClassifier
from ..estimators._preprocessor import steps_for
from ..features._training import Training
from ..io._dataset import Dataset
from ..io._files import looks_like_model
from ..io.models._file import load
from ..io.side._checks import read_checks
from ._extension import extended
from ._options import Options, as_path, takes_options
from ._reading import as_tables, read_labelled
from ._result import summarise_validation
from ._training import is_exact, parameters, preprocessing, training_rows, warnings_as_notes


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
    return _fitted(
        model,
        extended(model._facts._replace(encoder=model._encoder()), as_tables(more, "rows to add"), options),
        [],
    )


def is_model(given: Any) -> bool:
    given = as_path(given)
    return looks_like_model(given) if isinstance(given, Path) else hasattr(given, "get_params")


def fit_table(dataset: Dataset, options: Options) -> tuple[OpenSetClassifier, Dataset]:
    """Re-checks take the place of the recorded labels. Also the dataset, with any IDs that came to light."""
    model = OpenSetClassifier(audit=not options.trust_labels, **parameters(options, dataset.roles))
    if options.alpha is not None:
        model.set_params(alpha=options.alpha)
    labels = dataset.in_own_type(dataset.column(str(dataset.roles.target)))
    training, dataset = training_rows(model, dataset, labels, options)
    checked, notes = read_checks(
        dataset, options.checked, dataset.reading, target="label", exact=is_exact(dataset, options)
    )
    if checked is not None:
        training = with_rechecks(training, checked)
    return _fitted(model, training, [*dataset.notes, *notes]), dataset


def open_model(given: Any, options: Options) -> OpenSetClassifier:
    """A model of its own, under those options that need no new fit. Any other is refused."""
    given = as_path(given)
    model = load(given) if isinstance(given, Path) else copy.copy(given)
    if not isinstance(model, OpenSetClassifier):
        name = (
            f"{quote_path(given)} holds an audit"
            if isinstance(given, Path)
            else f"That is a {type(model).__name__}"
        )
        raise InputError(f"{name}. Make a model for classify with dubio fit.")
    encoder, preprocess = model._encoder(), preprocessing(options)
    if options.keep or (preprocess is not None and steps_for(preprocess) != encoder.steps):
        raise InputError(
            "A saved model brings its own columns and preprocessing. Leave out --keep, --preprocess and its "
            "steps here, or fit again from the training data."
        )
    if options.checked:
        raise InputError(
            "--checked is matched to the training table. Give it to dubio fit with that table, and fit again."
        )
    if used := [name for name in options.ignore if name in encoder.features]:
        raise InputError(f"The saved model uses {listing(used)}. Give --ignore to dubio fit, and fit again.")
    for kind in ("text", "image"):
        trained = {name.casefold() for name in getattr(encoder, f"{kind}_columns")}
        named = {name.casefold() for name in getattr(options, kind) if not name.isdecimal()}
        place = getattr(options, f"{kind}_model")
        if named - trained or (place and not trained):
            raise InputError(
                f"A saved model brings its own columns. Give --{kind} to dubio fit, and fit again."
            )
        if place:
            model.set_params(**{f"{kind}_model": place})
    alpha = model.alpha if options.alpha is None else options.alpha
    return model.set_params(alpha=alpha, n_jobs=options.jobs or model.n_jobs, verbose=options.verbose)


def _fitted(model: OpenSetClassifier, training: Training, notes: list[str]) -> OpenSetClassifier:
    """The ``notes`` on reading go into the model's, so that a saved model still tells of them."""
    with warnings_as_notes(notes):
        model.fit(training, training.y)
    model.notes_ = [*notes, *model.notes_]
    return model


def model_summary(model: OpenSetClassifier) -> dict[str, Any]:
    """What there is to say of a fitted model, under the keys of a summary."""
    validation, steps = model.validation_, model._facts.encoder.steps
    return {
        "classes": model.classes_.tolist(),
        "n_rows": len(model._facts.y) if validation is None else int(validation.confusion.sum()),
        "notes": model.notes_,
        "preprocessing": steps and steps._asdict(),
        "validation": summarise_validation(validation),
    }
