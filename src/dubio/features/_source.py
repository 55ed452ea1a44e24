"""A table's rows in parts, and the same rows encoded as they are read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ..stats._batch import ArrayBatch, Batch, Chunk, Summary
from ._encoder import Encoder
from ._request import Request


class Source(ABC):
    """Rows in parts. A frame or a file is one part, and a Parquet folder has many, here or on Dask."""

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def whole(self) -> pl.DataFrame | None:
        """All the rows, if they are in memory."""

    @abstractmethod
    def take(self, rows: np.ndarray) -> pl.DataFrame:
        """The rows at these increasing positions."""

    @abstractmethod
    def map(self, work: Callable[..., Summary], *given: Any) -> Iterator[Summary]:
        """``work(frame, start, *slices)`` for each part in order, under the terms of `Batch.map`."""


@dataclass(frozen=True)
class EncodedSource(Batch):
    """Rows that are never in memory together. Each pass reads and encodes them again."""

    source: Source
    encoder: Encoder
    groups: np.ndarray | None = None  # as in Chunk

    @property
    def n_rows(self) -> int:
        return len(self.source)

    def take(self, rows: np.ndarray) -> Chunk:
        encoded = self.encoder.transform(self.source.take(rows))
        return Chunk(encoded.X, 0, None if self.groups is None else self.groups[rows], encoded.missing)

    def map(self, work: Callable[..., Summary], *given: np.ndarray) -> Iterator[Summary]:
        for results in self.source.map(partial(_on_part, self.encoder, work), self.groups, *given):
            yield from results


def _on_part(
    encoder: Encoder,
    work: Callable[..., Summary],
    frame: pl.DataFrame,
    start: int,
    groups: np.ndarray | None,
    *given: np.ndarray,
) -> list[Summary]:
    encoded = encoder.transform(frame, run=Request(n_jobs=1))
    return list(ArrayBatch(encoded.X, groups, 1, start, encoded.missing).map(work, *given))
