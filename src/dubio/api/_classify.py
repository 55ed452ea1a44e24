"""Classifying: fit or open a model, read the batch and any controls, examine it, and gather the result."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from ..estimators._discovery import BatchResult, judge_specimens
from ..estimators._open_set import OpenSetClassifier
from ..features._columns import spread_vectors
from ..features._encoder import Encoder, in_training_case
from ..features._labels import group_codes
from ..features._source import View, encode_source
from ..features._spectra import axis_value
from ..features._training import Training
from ..features.blocks._block import Request
from ..io._cluster import runner
from ..io._column_roles import find_column, require_column
from ..io._dataset import Dataset
from ..report._data import ReportData
from ..stats._batch import Batch, Encoded
from ._fit import fit_table, is_model, open_model
from ._options import Options, takes_options
from ._reading import as_tables, check_streamed, read_batch, read_labelled
from ._result import Result
from ._rows import SHOWN_EACH, by_specimen, result_rows, shown_positions, shown_rows
from ._summary import batch_findings, complete_summary
from ._training import warnings_as_notes

METHODS = ("auto", "brand")
COLUMNS = (
    "row source id label nearest_known known_proba novelty_proba status p_value reason claimed conforms "
    "group line text * image input"
)


@takes_options
def classify(train: Any, *batch: Any, **keywords: Any) -> Result:
    """Say what each row of a batch is: what it claims to be, another known class, a new class or a stray.

    Parameters
    ----------
    train : OpenSetClassifier, path, or pandas or polars frame
        A model or its file, or labelled data to fit one to.
    *batch : paths or frames
        Several are one batch. A folder of Parquet files is read in parts.
    **keywords
        The options of ``dubio classify``, as for `audit`.
    """
    options, tables = Options.parse(keywords), as_tables(batch, "batch")
    if options.method not in METHODS:
        raise InputError(f"method cannot be {options.method!r}. Give 'auto' or 'brand'.")
    with runner(options.scheduler, options.jobs) as run:  # first, so that a wrong address is known early
        model, training = _model(train, options)
        facts = model._facts
        asked = options if training is None else _for_batch(options, training)
        dataset = read_batch(tables, asked, facts.encoder, facts.origin, labels=asked.labels, run=run)
        _check(dataset, training, options)

        request = Request(n_jobs=options.jobs, verbose=options.verbose)
        groups = group_codes(dataset.groups, len(dataset))
        encoded, notes = encode_source(dataset.features, facts.encoder, groups, request)
        controls, control_notes = _controls(facts, asked, request)
        with warnings_as_notes(notes):
            found = model._examine(encoded, dataset.labels, controls, options.method)

        rows = result_rows(dataset, facts.encoder, found.frame, COLUMNS.split())
        specimens = None if groups is None else judge_specimens(*by_specimen(rows.lazy(), len(dataset)))
        if specimens is not None and specimens.is_empty():  # every group is blank
            specimens = None
        shown = replace(_shown(dataset, facts, encoded, found, rows), specimens=specimens)
    if training is not None:
        shown = replace(shown, side_files={"labels": [options.labels], "checked": [*options.checked]})

    notes = [
        *(f"Training: {note}" for note in model.notes_),
        *(f"Controls: {note}" for note in control_notes),
        *(f"Batch: {note}" for note in (*dataset.notes, *notes, *found.notes)),
    ]
    path = Path(train) if isinstance(train, str | os.PathLike) else None
    findings = batch_findings(found, model, rows.lazy(), shown)
    findings["training"] = {"name": path and os.fspath(train), "is_model": training is None}
    summary = complete_summary(findings, dataset, facts.encoder, notes, options, training or path)
    return Result(summary, rows, specimens, None, dataset, shown, options.paths([path, *tables]))


def _model(train: Any, options: Options) -> tuple[OpenSetClassifier, Dataset | None]:
    """And the training data, if that was given."""
    if not is_model(train):
        training = read_labelled(as_tables([train], "training data"), options, id_optional=True)
        return fit_table(training, options)
    model = open_model(train, options)
    if options.trust_labels and model.audit:
        raise InputError(
            "The saved model's labels were audited. Give --trust-labels to dubio fit, and fit again."
        )
    return model, None


def _for_batch(options: Options, training: Dataset) -> Options:
    """Without what described the training table. The model has its roles, by their columns' names."""
    id = None if find_column(training.columns, options.id or "") else options.id
    return replace(options, labels=None, label=None, group=None, id=id)


def _check(dataset: Dataset, training: Dataset | None, options: Options) -> None:
    check_streamed(dataset, options)
    if options.method == "brand" and not dataset.source.in_memory:
        raise InputError(
            "The Gibbs sampler needs the whole batch in memory, and a folder of Parquet files is streamed. "
            "Give one file, or leave out --method brand."
        )
    if options.id and training is not None and find_column(training.columns, options.id) is None:
        for one in dataset.inputs:
            require_column(one.columns, options.id, "--id", one.place)


def _controls(
    facts: Training, options: Options, request: Request
) -> tuple[tuple[Encoded, Any] | None, list[str]]:
    if options.controls is None:
        return None, []
    table, labels = options.controls if isinstance(options.controls, tuple) else (options.controls, None)
    tables = as_tables([table], "table of controls")
    options = replace(options, sheet=None, batch_sheet=None)
    controls = read_batch(tables, options, facts.encoder, facts.origin, labels=labels, labelled=True)
    groups = group_codes(controls.groups, len(controls))
    batch, notes = encode_source(controls.features, facts.encoder, groups, request)
    return (batch.take(np.arange(len(controls))), controls.labels), [*controls.notes, *notes]


def _shown(
    dataset: Dataset, facts: Training, encoded: Batch, found: BatchResult, rows: pl.DataFrame | pl.LazyFrame
) -> ReportData:
    """What the page is drawn from. That of a long batch has each kind of row that calls for a look."""
    lazy, typical = rows.lazy(), (np.array(new.typical_rows, np.int64) for new in found.new_classes)
    notable = [lazy.filter(status="new"), lazy.filter(status="stray").bottom_k(SHOWN_EACH, by="p_value")]
    if found.claims is not None:
        notable.append(lazy.filter(conforms=False).bottom_k(SHOWN_EACH, by="p_value"))
    positions = shown_positions(len(dataset), facts.encoder, [*typical, *notable])
    shown = shown_rows(dataset, facts.encoder, encoded, rows, positions)
    if found.adjust is not None:
        shown = replace(shown, X=found.adjust(shown.X), uncorrected=shown.X)
    anywhere = replace(dataset.source, view=View(paths=dataset.roles.image))  # named.csv may be moved
    originals = [_cells(frame, dataset, facts.encoder) for frame in anywhere.pieces(positions)]
    classes = [*map(str, facts.classes)]
    return replace(shown, classes=classes, training=facts, originals=originals, draws=found.draws)


def _cells(frame: pl.DataFrame, dataset: Dataset, encoder: Encoder) -> pl.DataFrame:
    """The ID, the group and the columns that the model reads: what a row needs to be added to it."""
    roles = dataset.roles
    own = [name for name in dict.fromkeys([roles.id, roles.group]) if name in frame.columns]
    features = spread_vectors(frame[[name for name in frame.columns if name not in roles.not_features]])
    if encoder.named:
        trained, used = in_training_case(tuple(features.columns), encoder.columns), set(encoder.features)
        features = features.select(
            features[name]
            for name, spelling in zip(features.columns, trained, strict=True)
            if spelling in used or (encoder.spectrum is not None and axis_value(name) is not None)
        )
    return pl.DataFrame([*(frame[name] for name in own), *features])
