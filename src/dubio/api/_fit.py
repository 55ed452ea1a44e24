"""The fit job: learn the known classes and save them, or add rows to a saved model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import InputError
from .._wording import quote_path
from ..estimators._internal import fitted
from ..estimators._open_set import OpenSetClassifier
from ..features._training import Training
from ..io._staging import check_writable, protect_inputs
from ..io.models._file import looks_like_model, save
from ._corrections import rechecked_training
from ._extension import extendable, extended
from ._models import fit_model, load_model, new_model
from ._options import Options
from ._pool import read_pool
from ._samples import read_labelled, require_column
from ._validation import summarise_validation


def run_fit(data: Path, more: Sequence[Path], options: Options, out: Path) -> dict[str, Any]:
    """Returns what there is to say of the model, under the keys of a summary."""
    if out.is_dir():
        raise InputError(f"{quote_path(out)} is a folder. Give --out a file name, such as model.dubio.")
    check_writable(out)
    protect_inputs([out], [data, *more, *options.other_inputs])
    if looks_like_model(data):
        model, training, notes = _with_more(data, more, options)
    elif more:
        raise InputError(
            f"Rows are added to a saved model, and {quote_path(data)} is not one. Fit it alone first, and "
            "then give that model and the other files."
        )
    else:
        samples = read_labelled(data, options)
        model, training, notes = (
            new_model(options),
            rechecked_training(samples, options),
            list(samples.table.notes),
        )
    fit_model(model, training, notes)
    save(model.set_params(n_jobs=None, verbose=False), out)
    steps = training.encoder.steps
    return {
        "classes": model.classes_.tolist(),
        "n_rows": int(np.sum(training.y >= 0)),
        "notes": model.notes_,
        "preprocessing": None if steps is None else steps._asdict(),
        **summarise_validation(model.validation_),
    }


def _with_more(
    path: Path, more: Sequence[Path], options: Options
) -> tuple[OpenSetClassifier, Training, list[str]]:
    if not more:
        raise InputError(
            f"{quote_path(path)} is a model already. Name after it a file of labelled rows to add to it."
        )
    model = load_model(path, options)
    facts, notes = extendable(fitted(model).facts, path)
    pool = read_pool(more, options, facts.encoder, options.labels, guarded=True)
    for file, (table, layout) in zip(more, pool.parts.values(), strict=True):
        if layout.label is None:
            raise InputError(
                f"{quote_path(file)} has no labels. Add a column of them, or name it with --label."
            )
        if options.group:
            require_column(table.frame.columns, options.group, "--group", file)
    model.set_params(audit=model.audit and not options.trust_labels, random_state=options.seed)
    return model, extended(facts, pool, exact_labels=bool(options.exact_labels)), notes
