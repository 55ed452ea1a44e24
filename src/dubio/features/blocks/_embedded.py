"""What the blocks of texts and of pictures share: a pretrained model, its cache, and blank cells."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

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

Embedder: TypeAlias = Callable[[list[str]], Iterator[dict[str, Embedding]]]  # yields batches, by cell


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

    @abstractmethod
    def cache_key(self, cell: str) -> bytes: ...

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{column}[{j}]" for column in self.columns for j in range(self.means.shape[1]))

    def moved_to(self, model: Any) -> Self:
        """With its model sought under another name, if one is given."""
        if model is None or source_of(model).name == self.source.name:
            return self
        return replace(self, source=source_of(model))

    def encode(self, columns: Columns, run: Request) -> Encoded:
        cells = cells_of(columns, self.columns)
        return self._filled(cells, [self.embed(column, run) for column in cells], [])

    def is_sound(self) -> bool:
        return self.means.size > 0 and self.means.shape[:-1] == (len(self.columns),)

    def with_means(self, cells: list[pl.Series], run: Request, noun: str) -> tuple[Self, Encoded]:
        """The block as training's cells complete it, and those cells encoded."""
        embedded = [self.embed(column, run) for column in cells]
        for column, one in zip(cells, embedded, strict=True):
            if not one.found.any():
                raise InputError(" ".join([f"No cell of {quote(column.name)} can be read.", *one.notes]))
        means = [one.X.sum(axis=0, dtype=np.float64) / one.found.sum() for one in embedded]
        block = replace(self, means=np.array(means, np.float32))
        note = f"Read as {noun}, and embedded by {quote(self.source.name, 200)}: {listing(self.columns)}."
        return block, block._filled(cells, embedded, [note])  # noqa: SLF001

    def embed_once(self, cells: pl.Series, compute: Embedder, per_round: int, verbose: bool) -> Vectors:
        """Each cell's embedding, from the cache if it is there. ``compute`` skips those that it cannot embed.

        A round is cached at once, so its size bounds both memory and what an interruption loses.
        """
        cache = EmbeddingCache(self.fingerprint)
        X = np.zeros((len(cells), 0), np.float32)  # widened when the first embedding shows its length
        found, cut = np.zeros(len(cells), bool), np.zeros(len(cells), bool)
        distinct = cells.to_frame("cell").with_row_index().drop_nulls().group_by("cell").agg("index")
        distinct = distinct.sort(pl.col("cell").str.len_bytes(), "cell")  # like lengths make full batches
        with progress(f"Embedding {quote(cells.name)}", len(distinct), verbose) as advance:
            for part in distinct.iter_slices(per_round):
                keys = {cell: self.cache_key(cell) for cell in part["cell"]}
                known = cache.read(keys.values())
                wanted = {key: cell for cell, key in keys.items() if key not in known}
                new: dict[bytes, Embedding] = {}
                for batch in compute(list(wanted.values())) if wanted else ():
                    new |= {keys[cell]: embedding for cell, embedding in batch.items()}
                    advance(len(batch))
                cache.write(new)
                advance(len(part) - len(new))
                for cell, rows in part.iter_rows():
                    if embedding := known.get(keys[cell]) or new.get(keys[cell]):
                        X = X if X.size else np.zeros((len(X), len(embedding.vector)), np.float32)
                        X[rows], cut[rows], found[rows] = embedding.vector, embedding.cut, True
        return Vectors(X, found, cut, cache.notes)

    def _filled(self, cells: list[pl.Series], embedded: list[Vectors], notes: list[str]) -> Encoded:
        X = np.empty((len(cells[0]), *self.means.shape), np.float32)
        for j, (column, one) in enumerate(zip(cells, embedded, strict=True)):
            X[:, j] = np.where(one.found[:, None], one.X, self.means[j]) if one.X.size else self.means[j]
            notes += one.notes
            if column.has_nulls():
                notes.append(Tally(_blank, column.name, column.null_count()))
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


def _blank(cells: Cells) -> str:
    return (
        f"In {quote(cells.subject)}, {count(cells.n_cells, 'blank cell')} counted as missing. Such a row can "
        "be judged only by its other columns."
    )
