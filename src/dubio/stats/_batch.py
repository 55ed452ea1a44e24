"""The one way the default engines see encoded rows: a chunk at a time.

`Encoded` serves rows in memory, and `EncodedSource` those that are read in parts.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from .._runtime import thread_map

Summary = TypeVar("Summary")
CHUNK_CELLS = 2**18  # 2 MB of float64, so that a chunk and its temporaries stay in cache
CHUNK_LENGTHS = 256, 4096  # rows; the second shares a table of few columns evenly among the threads


class Batch(Protocol):
    @property
    def groups(self) -> np.ndarray | None:
        """(n,) dense codes."""

    @property
    def n_rows(self) -> int: ...

    def take(self, rows: np.ndarray) -> "Encoded":
        """The rows at these increasing positions, in memory."""

    def map(
        self, work: Callable[..., Summary], *given: Any, wanted: np.ndarray | None = None
    ) -> Iterator[Summary]:
        """``work(chunk, *slices)`` for each chunk in row order, with its slice of each ``given`` array.

        ``work`` may run in another process, and more than once. So it must be pure and picklable, and the
        caller's result the same wherever the chunks are cut. A chunk with no ``wanted`` row is skipped.
        """


class Encoded(NamedTuple):
    """Rows in memory: a `Batch` that threads work on, or one chunk of any batch."""

    X: np.ndarray  # (n, p) finite, in the user's units
    missing: np.ndarray | None = None  # (n, p) the cells that were filled in, if there are any
    notes: tuple[str, ...] = ()  # on how they were encoded
    groups: np.ndarray | None = None  # (n,) codes, as in the whole batch
    start: int = 0  # of a chunk: the position of its first row in the whole batch
    n_jobs: int | None = None

    @property
    def n_rows(self) -> int:
        return len(self.X)

    @property
    def mask(self) -> np.ndarray:
        """``missing``, even if no cell is."""
        return np.zeros(self.X.shape, bool) if self.missing is None else self.missing

    def take(self, rows: np.ndarray | slice) -> "Encoded":
        if isinstance(rows, np.ndarray) and len(rows) == self.n_rows:
            rows = slice(None)  # spares a copy
        missing, groups = (None if part is None else part[rows] for part in (self.missing, self.groups))
        return Encoded(self.X[rows], missing, groups=groups)

    def map(
        self, work: Callable[..., Summary], *given: Any, wanted: np.ndarray | None = None
    ) -> Iterator[Summary]:
        def run(rows: slice) -> Summary:
            chunk = self.take(rows)._replace(start=self.start + rows.start)
            return work(chunk, *(one[rows] for one in given))

        size = int(np.clip(CHUNK_CELLS // max(self.X.shape[1], 1), *CHUNK_LENGTHS))
        chunks = (slice(first, first + size) for first in range(0, self.n_rows, size))
        n_jobs = self.n_jobs if self.n_rows > size else 1
        return thread_map(run, (rows for rows in chunks if wanted is None or wanted[rows].any()), n_jobs)


def concatenate(parts: Sequence[Encoded], axis: int = 0) -> Encoded:
    """The parts' rows, or their columns, with their notes. A single part is not copied."""
    if len(parts) == 1:
        return parts[0]
    X = np.concatenate([part.X for part in parts], axis)
    is_complete = all(part.missing is None for part in parts)
    missing = None if is_complete else np.concatenate([part.mask for part in parts], axis)
    return Encoded(X, missing, tuple(note for part in parts for note in part.notes))


def unmeasured_rows(rows: Batch) -> np.ndarray:
    """The positions of those whose every cell was filled in."""
    return np.concatenate([*rows.map(_unmeasured)])


def _unmeasured(chunk: Encoded) -> np.ndarray:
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
