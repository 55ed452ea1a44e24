"""From the table and labels that a user passes to what the maths needs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from ..stats._batch import Batch, Encoded
from ..stats._duplicates import find_duplicates, join_sets
from ..stats._groups import compact, filled, random_rows, renumber, strata_of
from ._columns import Columns, as_columns, row_ids
from ._encoder import Encoder
from ._inputs import learn_encoder
from ._labels import Labels, encode_labels, factorise
from ._request import NO_REQUEST, Request
from ._source import Source, encode_source
from ._units import NO_UNITS, Units

UNCHECKED = -2
MOST_STUDIED, LEAST_PER_CLASS = 100_000, 30  # rows from which the encoder is learnt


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
        classes = self.y if self.y.ndim == 1 and self.y.dtype.kind == "i" else None
        found = find_duplicates(self.rows, signature=self.encoder.signature, classes=classes, n_jobs=n_jobs)
        return None if found.max() < 0 else found

    def linked(self) -> np.ndarray | None:
        """(n,) dense codes of the groups joined by any duplicates, or None if each row stands alone."""
        first = join_sets(self.groups, self.duplicates())
        return None if first is None else renumber(first)

    def labelled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """X, y and groups without the rows whose label is blank."""
        rows = slice(None) if self.y.min() >= 0 else self.y >= 0
        return self.X[rows], self.y[rows], None if self.groups is None else self.groups[rows]


def encode_training(
    X: Any,
    y: Any,
    groups: Any = None,
    request: Request = NO_REQUEST,
    read_labels: Callable[[Any, int], Labels] = encode_labels,
) -> Training:
    """Learn an encoder from a labelled table or `Source`, and apply it. Optional features may be None."""
    if isinstance(X, Source) and X.whole is not None:
        X = X.whole if X.whole.width else None
    table = X if isinstance(X, Source) else _columns(X, y, request)
    n_rows = len(table) if isinstance(table, Source) else len(table.data)
    labels = read_labels(y, n_rows)
    if np.count_nonzero(filled(labels.codes)) == 1:
        raise InputError("Only 1 sample has a label, and it cannot be compared with any other. Add more.")
    if labels.codes.dtype.kind == "i":
        labels = labels._replace(codes=compact(labels.codes, len(labels.classes)))
    names, codes = (None, None) if groups is None else _group_codes(groups, n_rows)

    studied, part = np.arange(min(n_rows, MOST_STUDIED)), table
    if n_rows > MOST_STUDIED:
        studied = random_rows(
            strata_of(labels.codes) + 1, MOST_STUDIED, LEAST_PER_CLASS, np.random.default_rng(0)
        )
    if isinstance(table, Source):
        frame = table.take(studied)
        part = _columns(frame if frame.width else None, studied, request)
    elif n_rows > MOST_STUDIED:
        part = table._replace(data=table.data[studied])
    assert isinstance(part, Columns)
    encoder, encoded = learn_encoder(
        part,
        _as_target(labels._replace(codes=labels.codes[studied])),
        None if codes is None else np.unique(codes[studied], return_inverse=True)[1],
        request,
        str(y.name) if getattr(y, "name", None) else None,
    )
    notes: tuple[str, ...] = encoded.notes
    rows: Batch = encoded._replace(n_jobs=request.n_jobs)
    if len(studied) < n_rows:
        rows, more = _encode_all(table, encoder, request)
        of_sample = encoder.transform(part.data, run=request).notes if encoder.features else ()
        notes = tuple(dict.fromkeys([*(note for note in notes if note not in of_sample), *more]))
    ids = None if isinstance(table, Source) else row_ids(X)
    return Training(rows, labels.codes, labels.classes, codes, encoder, (*labels.notes, *notes), ids, names)


def _columns(X: Any, y: Any, request: Request) -> Columns:
    return Columns(np.empty((len(y), 0)), (), False) if X is None and request.optional else as_columns(X)


def _group_codes(groups: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    names, codes, _ = factorise(groups, n_rows, "groups")
    blank = codes < 0
    codes[blank] = len(names) + np.arange(np.count_nonzero(blank))
    return names, codes.astype(np.int32, copy=False)


def _as_target(labels: Labels) -> Any:
    """As `learn_encoder` takes each kind."""
    y = labels.codes
    if y.ndim == 2:
        tags = pl.DataFrame(y, schema=[*map(str, labels.classes)], orient="row")
        return tags.select(pl.when(pl.all() >= 0).then(pl.all() > 0))
    return y if y.dtype.kind == "f" else labels._replace(codes=y.astype(np.intp))


def _encode_all(table: Source | Columns, encoder: Encoder, request: Request) -> tuple[Batch, Any]:
    if not encoder.features:
        return Encoded(np.empty((len(table if isinstance(table, Source) else table.data), 0))), ()
    if isinstance(table, Source):
        return encode_source(table, encoder, None, request)
    encoded = encoder.transform(table.data, run=request)
    return encoded._replace(n_jobs=request.n_jobs), encoded.notes
