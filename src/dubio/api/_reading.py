"""The tables that the arguments name, read as the options say."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from .._errors import InputError
from .._wording import quote
from ..features._encoder import Encoder
from ..features._source import Runner
from ..features._training import TableOrigin
from ..features._units import Units
from ..io._column_roles import (
    ColumnRoles,
    batch_roles,
    find_column,
    no_labels,
    require_column,
    training_roles,
)
from ..io._dataset import Dataset, join_inputs, like_first
from ..io._input import Input, input_names, is_long, is_parquet_table, read_in_parts, read_whole, whole_input
from ..io._overrides import Reading, split_code
from ..io.side._labels import with_labels
from ..io.side._votes import is_same, items_of
from ._options import Options, as_path


def as_tables(arguments: Sequence[Any], what: str) -> list[Any]:
    """Paths as Paths, and frames in memory."""
    if not arguments:
        raise InputError(f"There is no {what}. Give a path, or a pandas or polars frame.")
    tables = [one.collect() if isinstance(one, pl.LazyFrame) else as_path(one) for one in arguments]
    for one in tables:
        if not isinstance(one, Path | pl.DataFrame) and not hasattr(one, "itertuples"):
            raise InputError(
                f"The {what} cannot be a {type(one).__name__}. Give a path, or a pandas or polars frame in "
                "which label= names a column. The estimators, such as LabelAuditor, take arrays."
            )
        if not isinstance(one, Path) and not len(one):
            raise InputError(f"The {what} is a frame with no rows. Give one that has some.")
    return tables


def read_labelled(
    tables: Sequence[Any], options: Options, run: Runner = map, *, id_optional: bool = False
) -> Dataset:
    """One table, in which every column that the options name must exist.

    With ``id_optional`` the ID may be absent, as when only the batch has one.
    """
    how, wanted = reading_of(options), wanted_roles(options)
    inputs: list[Input] = []
    for given, name in _named(tables, options.labels):
        if options.labels is None and (is_parquet_table(given) if options.scheduler else is_long(given)):
            inputs.append(read_in_parts(given, name, how, len(wanted.text + wanted.image), len(tables) > 1))
        else:
            units = inputs[0].table.units if inputs else Units()
            inputs.append(_read_whole(given, name, how, options.labels, wanted.id, (), units))
    first, *later = inputs
    if id_optional and wanted.id and find_column(first.columns, wanted.id) is None:
        wanted = wanted._replace(id=None)
    roles, notes = training_roles(first.table, wanted, options.keep, first.place)
    if roles.target is None and not options.has_votes:
        raise no_labels(first.table, first.place)
    for column, _ in map(split_code, options.missing):
        if column is not None:
            require_column(first.columns, column, "--missing", first.place)
    inputs = [first, *(like_first(one, first, roles) for one in later)]
    return join_inputs(inputs, [roles] * len(inputs), how, run, notes)


def read_audited(tables: Sequence[Any], options: Options, run: Runner) -> Dataset:
    """A long file of votes may be its own table, whose rows are then the items that were voted on."""
    if len(tables) > 1 or not is_same(table := tables[0], options.votes_file):
        return read_labelled(tables, options, run)
    how, (name,) = reading_of(options), input_names(tables)
    items, id = items_of(table, how, label=options.label, keep=(*options.keep, *options.text, *options.image))
    roles, notes = training_roles(
        items, wanted_roles(options)._replace(target=None, id=id), options.keep, name
    )
    return join_inputs([whole_input(table, name, items)], [roles], how, run, notes)


def read_batch(
    tables: Sequence[Any],
    options: Options,
    encoder: Encoder,
    origin: TableOrigin,
    *,
    labels: Any = None,
    labelled: bool = False,
    run: Runner | None = None,
) -> Dataset:
    """Rows for a model, whose roles apply unless the options name others. Each file has its own layout.

    With ``run``, folders of Parquet files that need no ``labels`` are read in parts.
    """
    wanted = ColumnRoles(
        options.label,
        options.id or origin.id,
        options.group or origin.group,
        ignore=(*options.ignore, *origin.ignore),
    )
    embedded = (*encoder.text_columns, *encoder.image_columns)
    as_text = (*wanted.as_text, *encoder.ignored, *embedded, *filter(None, [encoder.label_name]))
    how = reading_of(options)._replace(sheet=options.batch_sheet or options.sheet, text_columns=as_text)
    features = encoder.features if encoder.named else ()
    may_stream = run is not None and labels is None
    streamed = may_stream and all(is_parquet_table(one) and one.is_dir() for one in tables)
    inputs = [
        read_in_parts(given, name, how, len(embedded), len(tables) > 1)
        if streamed
        else _read_whole(given, name, how, labels, wanted.id, features, origin.units)
        for given, name in _named(tables, labels)
    ]
    roles = [batch_roles(one.table, wanted, encoder) for one in inputs]
    for one, own in zip(inputs, roles, strict=True):
        if labelled and own.target is None:
            raise InputError(f"{one.place} has no labels. Add a column of them, or name it with --label.")
    # A batch may lack a column that training had. Any other name that it lacks is probably misspelt.
    known = [encoder.label_name, origin.id, origin.group, *(name for one in inputs for name in one.columns)]
    asked = filter(None, (options.label, options.id, options.group))
    unknown = [name for name in asked if find_column([*filter(None, known)], name) is None]
    notes = [f"There is no column {quote(name)}, so naming it had no effect." for name in unknown]
    return replace(join_inputs(inputs, roles, how, run or map, notes), names_files=streamed)


def check_streamed(dataset: Dataset, options: Options) -> None:
    if options.scheduler and dataset.source.in_memory:
        raise InputError(
            "--scheduler needs a folder of Parquet files that hold their own labels, and "
            f"{dataset.inputs[0].place} is not one. Leave out --scheduler, or write such a folder."
        )


def _named(tables: Sequence[Any], labels: Any) -> Iterable[tuple[Any, str]]:
    if labels is not None and len(tables) > 1:
        raise InputError("--labels goes with one file or folder. Give each file a label column instead.")
    return zip(tables, input_names(tables), strict=True)


def _read_whole(
    given: Any, name: str, how: Reading, labels: Any, id: str | None, features: Sequence[str], units: Units
) -> Input:
    one = read_whole(given, name, how, labels, features, units)
    if labels is None:
        return one
    return whole_input(given, name, with_labels(one.table, labels, how, given, id))


def wanted_roles(options: Options) -> ColumnRoles:
    kind: Any = next((kind for kind in ("value", "tags") if getattr(options, kind)), "label")
    return ColumnRoles(
        target=getattr(options, kind),
        id=options.id,
        group=options.group,
        split=options.split,
        ignore=options.ignore,
        votes=options.votes if options.votes_file is None else (),
        text=options.text,
        image=options.image,
        kind=kind,
    )


def reading_of(options: Options) -> Reading:
    shared = {name: value for name, value in vars(options).items() if name in Reading._fields}
    return Reading(**shared, text_columns=wanted_roles(options).as_text).parsed()
