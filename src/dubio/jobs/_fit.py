"""The fit job: learn the known classes and save them."""

from pathlib import Path

from .._errors import InputError
from .._wording import quote_path
from ..estimators._open_set import OpenSetClassifier
from ..features._inputs import Training
from ..io._staging import check_writable, protect_inputs
from ..io.models._file import save
from ._options import Options
from ._outcome import warnings_as_notes
from ._samples import Samples, read_labelled


def run_fit(data: Path, options: Options, out: Path) -> tuple[list[str], int, list[str]]:
    """Returns the classes, the number of rows and the notes."""
    if out.is_dir():
        raise InputError(f"{quote_path(out)} is a folder. Give --out a file name, such as model.dubio.")
    check_writable(out)
    protect_inputs([out], filter(None, [data, options.labels]))
    samples = read_labelled(data, options)
    model = fit_model(samples, samples.encode(options), options)
    save(model.set_params(n_jobs=None, verbose=False), out)
    return model.classes_.tolist(), len(samples.table.frame), model.notes_


def fit_model(samples: Samples, data: Training, options: Options) -> OpenSetClassifier:
    """The notes on reading go into the model's, so that a saved model still tells of them."""
    model = OpenSetClassifier(preprocess=options.preprocess, keep=options.keep, **options.shared_parameters())
    notes = list(samples.table.notes)
    with warnings_as_notes(notes):
        model.fit(data, data.y)
    model.notes_ = [*notes, *model.notes_]
    return model
