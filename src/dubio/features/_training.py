"""From the table and labels that a user passes to what the maths needs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from ..stats._batch import Batch, Encoded
from ..stats._duplicates import find_duplicates, join_sets
from ..stats._groups import compact, filled, random_rows, renumber, strata_of
from ._columns import Columns, as_columns, row_ids
from ._encoder import Encoder
from ._labels import Labels, are_classes, blanks_apart, encode_labels, factorise
from ._roles import learn_encoder
from ._source import Source, encode_source
from ._units import NO_UNITS, Units
from .blocks._block import NO_REQUEST, Request, Tally, merge_notes

UNCHECKED = -2
MOST_STUDIED, LEAST_PER_CLASS = 100_000, 30  # rows


class TableOrigin(NamedTuple):
    """A later batch is read in the same way, unless its options say otherwise."""

    id: str | None = None  # the names of columns, never their values
    group: str | None = None
    ignore: tuple[str, ...] = ()
    units: Units = NO_UNITS


class Training(NamedTuple):
    rows: Batch
    y: np.ndarray  # (n,) positions in classes or numbers, or (n, t) indicators of tags; see `filled`
    classes: np.ndarray  # (c,) in the labels' own type
    groups: np.ndarray | None  # (n,) positions in group_names; each blank has a code of its own past them
    encoder: Encoder
    notes: tuple[str, ...] = ()
    ids: pl.Series | None = None  # (n,) a pandas frame's own index
    group_names: np.ndarray | None = None
    recorded: np.ndarray | None = None  # (n,) where y is from a re-check, the label before it; else UNCHECKED
    origin: TableOrigin = TableOrigin()
    specimens: np.ndarray | None = None  # (n,) salted hashes of the groups' names, which a model keeps
    salt: int | None = None

    @property
    def X(self) -> np.ndarray:
        """(n, p) of rows that are in memory."""
        assert isinstance(self.rows, Encoded)
        return self.rows.X

    @property
    def missing(self) -> np.ndarray | None:
        assert isinstance(self.rows, Encoded)
        return self.rows.missing

    def take(self, rows: np.ndarray) -> "Training":
        """The rows at these increasing positions, in memory."""
        names = "y", "groups", "ids", "recorded", "specimens"
        parts = {name: part[rows] for name in names if (part := getattr(self, name)) is not None}
        return self._replace(rows=self.rows.take(rows), **parts)

    def duplicates(self, n_jobs: int | None = 1) -> np.ndarray | None:
        """(n,) as `find_duplicates` gives them, or None if there are none."""
        if not self.encoder.features:
            return None
        classes = self.y if are_classes(self.y) else None
        found = find_duplicates(self.rows, signature=self.encoder.signature, classes=classes, n_jobs=n_jobs)
        return None if found.max() < 0 else found

    def linked(self) -> np.ndarray | None:
        """(n,) dense codes of the groups joined by any duplicates, or None if each row stands alone."""
        first = join_sets(self.groups, self.duplicates())
        return None if first is None else renumber(first)


def encode_training(
    X: Any,
    y: Any,
    groups: Any = None,
    request: Request = NO_REQUEST,
    read_labels: Callable[[Any, int], Labels] = encode_labels,
) -> Training:
    """Learn an encoder from a labelled table or `Source`, and apply it. Optional features may be None."""
    table = X if isinstance(X, Source) else _columns(X, y, request)
    labels = read_labels(y, len(table))
    if np.count_nonzero(filled(labels.codes)) == 1:
        raise InputError("Only 1 sample has a label, and it cannot be compared with any other. Add more.")
    if labels.codes.dtype.kind == "i":
        labels = labels._replace(codes=compact(labels.codes, len(labels.classes)))
    names = None
    if groups is not None:
        named = factorise(groups, len(table), "groups")
        names, groups = named.classes, blanks_apart(named.codes)

    studied = _studied(labels.codes)
    encoder, sample = learn_encoder(
        _columns(table.take(studied), studied, request),
        labels._replace(codes=labels.codes[studied]),
        None if groups is None else renumber(groups[studied]),
        request,
        str(y.name) if getattr(y, "name", None) else None,
    )
    rows: Batch = sample
    notes = sample.notes
    if len(studied) < len(table):  # the counts in the notes are then those of all the rows
        rows, of_all = _encode_all(table, encoder, request)
        notes = merge_notes([*(note for note in notes if not isinstance(note, Tally)), *of_all])
    notes = (*labels.notes, *notes)
    return Training(rows, labels.codes, labels.classes, groups, encoder, notes, row_ids(X), names)


def _columns(X: Any, y: Any, request: Request) -> Columns:
    if request.optional and (X is None or (isinstance(X, pl.DataFrame) and not X.width)):
        return Columns(np.empty((len(y), 0)), (), named=False)
    return as_columns(X)


def _studied(y: np.ndarray) -> np.ndarray:
    """The rows from which the encoder is learnt."""
    if len(y) <= MOST_STUDIED:
        return np.arange(len(y))
    return random_rows(strata_of(y) + 1, MOST_STUDIED, LEAST_PER_CLASS, np.random.default_rng(0))


def _encode_all(table: Source | Columns, encoder: Encoder, request: Request) -> tuple[Batch, Sequence[str]]:
    if not encoder.features:
        return Encoded(np.empty((len(table), 0))), ()
    if isinstance(table, Source):
        return encode_source(table, encoder, None, request)
    encoded = encoder.transform(table, run=request)
    return encoded, encoded.notes
