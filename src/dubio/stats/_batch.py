"""The one way the default engines see encoded rows: a chunk at a time.

Arrays are served here. `EncodedSource` serves rows that are read in parts.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from .._runtime import thread_map

Summary = TypeVar("Summary")
CHUNK_CELLS = 2**18  # 2 MB of float64, so that a chunk and its temporaries stay in cache
CHUNK_LENGTHS = 256, 4096  # rows; the second shares a table of few columns evenly among the threads


class Chunk(NamedTuple):
    X: np.ndarray  # (m, p) encoded rows, in the user's units
    start: int  # position of the first row in the whole batch
    groups: np.ndarray | None  # (m,) uint64 keys, equal for equal groups in any chunk
    missing: np.ndarray | None = None  # (m, p) the cells of X that were filled in, if there are any


class Batch(Protocol):
    @property
    def groups(self) -> np.ndarray | None:
        """(n,) dense codes."""

    @property
    def n_rows(self) -> int: ...

    def take(self, rows: np.ndarray) -> Chunk:
        """The rows at these increasing positions, as one chunk."""

    def map(
        self, work: Callable[..., Summary], *given: Any, wanted: np.ndarray | None = None
    ) -> Iterator[Summary]:
        """``work(chunk, *slices)`` for each chunk in row order, with its slice of each ``given`` array.

        ``work`` may run in another process, and more than once. So it must be pure and picklable, and the
        caller's result the same wherever the chunks are cut. A chunk with no ``wanted`` row is skipped.
        """


def unmeasured_rows(rows: Batch) -> np.ndarray:
    """The positions of those whose every cell was filled in."""
    return np.concatenate([*rows.map(_unmeasured)])


def _unmeasured(chunk: Chunk) -> np.ndarray:
    return chunk.start + np.flatnonzero([] if chunk.missing is None else chunk.missing.all(axis=1))


def end_to_end(parts: Iterable[Sequence[np.ndarray]], n_rows: int) -> list[np.ndarray]:
    """Each of the parts' arrays concatenated, without holding the parts as well."""
    whole: list[np.ndarray] = []
    start = 0
    for part in parts:
        whole = whole or [np.empty((n_rows, *some.shape[1:]), some.dtype) for some in part]
        for array, some in zip(whole, part, strict=True):
            array[start : start + len(some)] = some
        start += len(part[0])
    return whole


def rows_per_chunk(n_features: int) -> int:
    return int(np.clip(CHUNK_CELLS // max(n_features, 1), *CHUNK_LENGTHS))


@dataclass(frozen=True)
class ArrayBatch(Batch):
    """A batch in memory, worked on by threads."""

    X: np.ndarray
    groups: np.ndarray | None = None
    n_jobs: int | None = None
    start: int = 0  # where these rows begin, when they are part of a larger batch
    missing: np.ndarray | None = None  # as in Chunk

    @property
    def n_rows(self) -> int:
        return len(self.X)

    def take(self, rows: np.ndarray) -> Chunk:
        return self._chunk(slice(None) if len(rows) == self.n_rows else rows, 0)

    def map(
        self, work: Callable[..., Summary], *given: Any, wanted: np.ndarray | None = None
    ) -> Iterator[Summary]:
        size = rows_per_chunk(self.X.shape[1])

        def run(first: int) -> Summary:
            rows = slice(first, first + size)
            return work(self._chunk(rows, self.start + first), *(one[rows] for one in given))

        n_jobs = self.n_jobs if self.n_rows > size else 1
        firsts = range(0, self.n_rows, size)
        return thread_map(
            run, (at for at in firsts if wanted is None or wanted[at : at + size].any()), n_jobs
        )

    def _chunk(self, rows: slice | np.ndarray, start: int) -> Chunk:
        groups, missing = (None if part is None else part[rows] for part in (self.groups, self.missing))
        return Chunk(self.X[rows], start, groups, missing)
