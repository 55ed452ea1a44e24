"""The first argument of classify, made ready for a batch: by either method, or from a model file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import count
from ..estimators._brand import BrandClassifier
from ..estimators._discovery import Discovery
from ..estimators._internal import fitted
from ..estimators._open_set import OpenSetClassifier
from ..features._encoder import Encoded, Encoder
from ..features._training import Training
from ..io.models._file import looks_like_model
from ..report._samples import Labelled
from ._corrections import rechecked_training
from ._models import fit_model, load_model, new_model
from ._options import Options
from ._samples import ID_OPTION, read_labelled, require_column


class Trained(NamedTuple):
    model: OpenSetClassifier | BrandClassifier
    encoder: Encoder
    notes: tuple[str, ...]
    ignored: dict[str, str]  # the columns that the options set aside
    files: tuple[Path, ...]
    rows: Labelled
    is_saved: bool = False

    @property
    def classes(self) -> np.ndarray:
        return self.model.classes_

    def check_id(self, names: list[str], options: Options, batch: Path) -> None:
        """The batch must have the column of --id if the training table lacks it."""
        if options.id and not self.is_saved and ID_OPTION not in self.ignored.values():
            require_column(names, options.id, "--id", batch)

    def discover(self, batch: Encoded, groups: pl.Series | None, claimed: pl.Series | None) -> Discovery:
        """Of rows that are already encoded."""
        if isinstance(self.model, OpenSetClassifier):
            return self.model.discover(batch._replace(notes=()), groups=groups, claimed=claimed)
        return self.model.discover(_numeric_frame(batch.X, self.encoder), groups=groups)


def train_or_load(train: Path, options: Options) -> Trained:
    if looks_like_model(train):
        saved = _load(train, options)
        facts = fitted(saved).facts
        rows = Labelled(facts.X, facts.y, facts.classes, facts.missing)
        return Trained(saved, facts.encoder, tuple(saved.notes_), {}, (train,), rows, is_saved=True)
    samples = read_labelled(train, options, id_optional=True)
    data = rechecked_training(samples, options)
    model: OpenSetClassifier | BrandClassifier
    if options.method == "brand":
        model, notes = _fit_brand(data, options)
        notes = [*samples.table.notes, *notes]
    else:
        model = fit_model(new_model(options), data, samples.table.notes)
        notes = model.notes_
    rows = Labelled(data.X, data.y, data.classes, data.missing)
    ignored, files = samples.layout.reasons(), (*samples.table.files, *options.checked)
    return Trained(model, data.encoder, tuple(notes), ignored, files, rows)


def _load(path: Path, options: Options) -> OpenSetClassifier:
    if options.method == "brand":
        raise InputError("--method brand learns from the training table. Give that in place of the model.")
    model = load_model(path, options)
    if options.trust_labels and model.audit:
        raise InputError(
            "The saved model's labels were audited. Give --trust-labels to dubio fit, and fit again."
        )
    return model


def _fit_brand(data: Training, options: Options) -> tuple[BrandClassifier, list[str]]:
    if not data.encoder.n_numeric:
        raise InputError("--method brand needs numeric columns, and the training table has none. Add some.")
    if options.alpha is not None:
        raise InputError("--method brand gives no p-values. Leave out --alpha, or --method brand.")
    labelled, notes = data.y >= 0, list(data.notes)
    if data.encoder.categories:
        notes.append("BRAND models numbers only, so the categories played no part.")
    if not labelled.all():
        notes.append(f"Left out {count(int(np.sum(~labelled)), 'row')} with a blank label.")
    model = BrandClassifier(**options.shared_parameters())
    return model.fit(_numeric_frame(data.X[labelled], data.encoder), data.classes[data.y[labelled]]), notes


def _numeric_frame(X: np.ndarray, encoder: Encoder) -> pl.DataFrame:
    n = encoder.n_numeric
    return pl.DataFrame(X[:, :n], schema=encoder.names[:n], orient="row")
