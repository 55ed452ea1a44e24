"""A folder of Parquet files as a batch that is never in memory whole."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from .._errors import InputError
from .._wording import quote_path
from ..features._columns import as_columns
from ..features._encoder import Encoded, Encoder, Gaps
from ..features._labels import group_keys
from ..features._request import Request
from ..stats._batch import ArrayBatch, Chunk, Summary
from ._parquet_folder import parquet_files, partitions
from ._source import reading
from .tables._arrays import flatten, parquet_faults, scan
from .tables._missing_codes import blank_codes

PART_CELLS = 2**21  # 16 MB of float64: small beside memory, large beside the cost of opening a file


class Part(NamedTuple):
    """Consecutive rows of one file: what a thread or a worker reads at a time."""

    path: Path
    name: str  # of the file, as the results give it
    offset: int  # of the first row in the file
    length: int
    start: int  # of the first row in the batch
    constants: dict[str, str | None]  # the columns that the names of its folders give


# Yields work(task) for each task, such as a part, in order, wherever it chooses to run it.
Runner: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


class Loaded(NamedTuple):
    frame: pl.DataFrame
    encoded: Encoded
    gaps: Gaps
    batch: ArrayBatch


@dataclass(frozen=True)
class Loader:
    """All that a worker needs to turn a part into rows of the batch."""

    encoder: Encoder
    not_features: frozenset[str]
    group: str | None
    missing: tuple[str, ...] = ()  # the user's codes for a missing value

    def __call__(self, part: Part) -> Loaded:
        frame, _ = blank_codes(read_part(part), self.missing)
        with reading(part.path):
            if self.group is not None and self.group not in frame.columns:
                raise InputError(
                    f"It lacks the group column {self.group!r}, which the first file has. Add it."
                )
            features = frame[[name for name in frame.columns if name not in self.not_features]]
            encoded, gaps = self.encoder.encode(as_columns(features), run=Request(n_jobs=1))
        groups = None if self.group is None else group_keys(frame[self.group], part.length, part.start)
        batch = ArrayBatch(encoded.X, groups, n_jobs=1, start=part.start, missing=encoded.missing)
        return Loaded(frame, encoded, gaps, batch)


@dataclass(frozen=True)
class ParquetBatch:
    parts: tuple[Part, ...]
    load: Loader
    run: Runner

    @property
    def n_rows(self) -> int:
        return sum(part.length for part in self.parts)

    def map_reduce(
        self, work: Callable[[Chunk], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        return reduce(merge, self.run(partial(_summarise, self.load, work, merge), self.parts))


def split_into_parts(folders: Mapping[str, Path], n_features: int) -> tuple[Part, ...]:
    """Plan the reading from the files' footers alone. Several folders are told apart by their keys."""
    parts: list[Part] = []
    start, size = 0, max(1, PART_CELLS // n_features)
    for key, folder in folders.items():
        for path in parquet_files(folder) or [folder]:
            with reading(path), parquet_faults():
                n_rows = scan(path).select(pl.len()).collect().item()
            name = (f"{key}/" if len(folders) > 1 else "") + path.relative_to(folder).as_posix()
            constants = partitions(path, folder)
            parts += [
                Part(path.absolute(), name, offset, min(size, n_rows - offset), start + offset, constants)
                for offset in range(0, n_rows, size)
            ]
            start += n_rows
    if not parts:
        raise InputError(f"The files in {quote_path(folder)} have no rows. Write them again.")
    return tuple(parts)


def read_part(part: Part) -> pl.DataFrame:
    with reading(part.path), parquet_faults():
        return flatten(scan(part.path, part.constants).slice(part.offset, part.length).collect())


def _summarise(
    load: Loader, work: Callable[[Chunk], Summary], merge: Callable[[Summary, Summary], Summary], part: Part
) -> Summary:
    return load(part).batch.map_reduce(work, merge)
