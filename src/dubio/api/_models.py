"""The default classifier as the options ask for it: new, or from a model file."""

from collections.abc import Iterable
from pathlib import Path

from .._errors import InputError
from .._wording import listing, quote_path
from ..estimators._internal import fitted
from ..estimators._open_set import OpenSetClassifier
from ..estimators._preprocessor import steps_for
from ..features._training import Training
from ..io.models._file import load
from ._options import Options
from ._outcome import warnings_as_notes
from ._preprocessing import chosen_preprocessing


def new_model(options: Options) -> OpenSetClassifier:
    model = OpenSetClassifier(
        audit=not options.trust_labels,
        preprocess=chosen_preprocessing(options),
        keep=options.keep,
        text=options.text or None,
        text_model=options.text_model,
        **options.shared_parameters(),
    )
    return model if options.alpha is None else model.set_params(alpha=options.alpha)


def fit_model(model: OpenSetClassifier, data: Training, notes: Iterable[str]) -> OpenSetClassifier:
    """The ``notes`` on reading go into the model's, so that a saved model still tells of them."""
    notes = list(notes)
    with warnings_as_notes(notes):
        model.fit(data, data.y)
    model.notes_ = [*notes, *model.notes_]
    return model


def load_model(path: Path, options: Options) -> OpenSetClassifier:
    model = load(path)
    if not isinstance(model, OpenSetClassifier):
        raise InputError(f"{quote_path(path)} holds an audit. Make a model for classify with dubio fit.")
    encoder, preprocess = fitted(model).facts.encoder, chosen_preprocessing(options)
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
    trained = {name.casefold() for name in encoder.text_columns}
    if (options.text_model and not trained) or any(
        not name.isdecimal() and name.casefold() not in trained for name in options.text
    ):
        raise InputError(
            "A saved model brings its own columns of text. Give --text to dubio fit, and fit again."
        )
    model.set_params(text_model=options.text_model or model.text_model)
    alpha = model.alpha if options.alpha is None else options.alpha
    return model.set_params(alpha=alpha, n_jobs=options.jobs, verbose=options.progress)
