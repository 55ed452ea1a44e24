"""The one way the default engine sees a batch: a map-reduce over chunks of rows.

Arrays are served here. `dubio.io` serves a Parquet folder, streamed or on a Dask cluster.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from .._runtime import thread_map

Summary = TypeVar("Summary")
CHUNK_CELLS = 2**18  # 2 MB of float64, so that a chunk and its temporaries stay in cache


class Chunk(NamedTuple):
    X: np.ndarray  # (m, p) encoded rows, in the user's units
    start: int  # position of the first row in the whole batch
    groups: np.ndarray | None  # (m,) uint64 keys, equal for equal groups in any chunk
    missing: np.ndarray | None = None  # (m, p) the cells of X that were filled in, if there are any


class Batch(Protocol):
    @property
    def n_rows(self) -> int: ...

    def map_reduce(
        self, work: Callable[[Chunk], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        """Merge ``work(chunk)`` over all chunks, in row order.

        Both functions may run in another process, and more than once. So they must be pure and
        picklable, ``merge`` associative, and the result the same wherever the chunks are cut.
        """


def rows_per_chunk(n_features: int) -> int:
    return max(256, CHUNK_CELLS // n_features)


@dataclass(frozen=True)
class ArrayBatch:
    """A batch in memory, worked on by threads."""

    X: np.ndarray
    groups: np.ndarray | None = None
    n_jobs: int | None = None
    start: int = 0  # where these rows begin, when they are part of a larger batch
    missing: np.ndarray | None = None  # as in Chunk

    @property
    def n_rows(self) -> int:
        return len(self.X)

    def map_reduce(
        self, work: Callable[[Chunk], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        return reduce(merge, self._each(work))

    def map(self, work: Callable[[Chunk], Summary]) -> list[Summary]:
        return list(self._each(work))

    def _each(self, work: Callable[[Chunk], Summary]) -> Iterator[Summary]:
        size = rows_per_chunk(self.X.shape[1])

        def run(first: int) -> Summary:
            rows = slice(first, first + size)
            groups, missing = (None if part is None else part[rows] for part in (self.groups, self.missing))
            return work(Chunk(self.X[rows], self.start + first, groups, missing))

        n_jobs = self.n_jobs if self.n_rows > size else 1
        return thread_map(run, range(0, self.n_rows, size), n_jobs)
