"""What the blocks of texts and of pictures share: a pretrained model, its cache, and blank cells."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._runtime import progress
from ..._wording import count, listing, quote
from ...stats._batch import Encoded
from .._columns import Columns, as_text
from ..pretrained._cache import Embedding, EmbeddingCache
from ..pretrained._model import ModelSource, source_of
from ._block import Cells, Request, Tally, merge_notes


class Vectors(NamedTuple):
    """Of one column."""

    X: np.ndarray  # (n, d) float32; d is 0 if no cell was embedded
    found: np.ndarray  # (n,) whether the cell was embedded
    cut: np.ndarray  # (n,) as in Embedding
    notes: list[str]


@dataclass(frozen=True, eq=False)
class EmbeddedColumns(ABC):
    columns: tuple[str, ...]
    source: ModelSource
    fingerprint: str
    means: np.ndarray  # (len(columns), d) of the training embeddings, which stand in for a missing cell

    @abstractmethod
    def embed(self, cells: pl.Series, run: Request) -> Vectors:
        """Its notes tell of the cells that are not blank, and yet were not embedded."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{column}[{j}]" for column in self.columns for j in range(self.means.shape[1]))

    def moved_to(self, model: Any) -> Self:
        """With its model sought under another name, if one is given."""
        is_same = model is None or (source := source_of(model)).name == self.source.name
        return self if is_same else replace(self, source=source)

    def encode(self, columns: Columns, run: Request) -> Encoded:
        cells = cells_of(columns, self.columns)
        return self._filled(cells, [self.embed(column, run) for column in cells])

    def is_sound(self) -> bool:
        return self.means.size > 0 and self.means.shape[:-1] == (len(self.columns),)

    def with_means(self, cells: list[pl.Series], run: Request) -> tuple[Self, Encoded]:
        """The block as training's cells complete it, and those cells encoded."""
        embedded = [self.embed(column, run) for column in cells]
        for column, one in zip(cells, embedded, strict=True):
            if not one.found.any():
                raise InputError(" ".join([f"No cell of {quote(column.name)} can be read.", *one.notes]))
        means = [one.X.sum(axis=0, dtype=np.float64) / one.found.sum() for one in embedded]
        block = replace(self, means=np.array(means, np.float32))
        return block, block._filled(cells, embedded)  # noqa: SLF001

    def _filled(self, cells: list[pl.Series], embedded: list[Vectors]) -> Encoded:
        X, notes = np.empty((len(cells[0]), *self.means.shape), np.float32), []
        for j, (column, one) in enumerate(zip(cells, embedded, strict=True)):
            X[:, j] = np.where(one.found[:, None], one.X, self.means[j]) if one.X.size else self.means[j]
            notes += [*one.notes, *[Tally(_blank, column.name, column.null_count())] * column.has_nulls()]
        absent = ~np.column_stack([one.found for one in embedded])
        missing = np.repeat(absent, self.means.shape[1], axis=1) if absent.any() else None
        return Encoded(X.reshape(len(X), -1), missing, merge_notes(notes))


def cells_of(columns: Columns, names: tuple[str, ...]) -> list[pl.Series]:
    series = [columns[name] for name in names]
    if odd := [one.name for one in series if one.dtype.is_nested() or one.dtype in (pl.Object, pl.Binary)]:
        raise InputError(f"The cells of {listing(odd)} are not text. Give each row one string.")
    return [as_text(column) for column in series]


def training_cells(columns: Columns, names: tuple[str, ...], noun: str) -> list[pl.Series]:
    cells = cells_of(columns, names)
    if empty := [column.name for column in cells if not column.count()]:
        raise InputError(
            f"Every {noun} in {listing(empty)} is blank. Name the column that holds the {noun}s."
        )
    return cells


def embed_once(
    cells: pl.Series,
    cache: EmbeddingCache,
    key_of: Callable[[str], bytes],
    compute: Callable[[list[str]], Iterator[dict[int, Embedding]]],
    per_round: int,
    verbose: bool,
) -> Vectors:
    """Each cell's embedding, from the cache if it is there.

    ``compute`` yields batches, by position, and skips a cell that it cannot embed. A round is cached at
    once, so its size bounds both memory and what an interruption loses.
    """
    distinct = cells.drop_nulls().unique().sort()
    order = distinct.str.len_bytes().arg_sort().to_list()  # so that a round has few lengths, and full batches
    X, (found, cut) = np.zeros((len(distinct) + 1, 0), np.float32), np.zeros((2, len(distinct) + 1), bool)
    with progress(f"Embedding {quote(cells.name)}", len(distinct), verbose) as advance:
        for first in range(0, len(order), per_round):
            rows = order[first : first + per_round]
            values = distinct.gather(rows).to_list()
            keys = [key_of(value) for value in values]
            known, new = cache.read(keys), dict[bytes, Embedding]()
            wanted = {key: value for key, value in zip(keys, values, strict=True) if key not in known}
            pending = list(wanted)
            for batch in compute(list(wanted.values())) if wanted else ():
                new |= {pending[position]: embedding for position, embedding in batch.items()}
                advance(len(batch))
            cache.write(new)
            advance(len(rows) - len(new))
            for row, key in zip(rows, keys, strict=True):
                if embedding := known.get(key) or new.get(key):
                    X = X if X.size else np.zeros((len(X), len(embedding.vector)), np.float32)
                    (X[row], cut[row]), found[row] = embedding, True
    at = np.where(cells.is_null(), len(distinct), distinct.search_sorted(cells.fill_null("")))
    return Vectors(X[at], found[at], cut[at], cache.notes)


def _blank(cells: Cells) -> str:
    return (
        f"In {quote(cells.subject)}, {count(cells.n_cells, 'blank cell')} counted as missing. Such a row can "
        "be judged only by its other columns."
    )
