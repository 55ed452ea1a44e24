"""A table's rows in parts, and the same rows encoded as they are read."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import placed, quote
from ..stats._batch import Batch, Encoded, Summary, concatenate
from ._encoder import Encoder
from .blocks._block import NO_REQUEST, Request, Tally, merge_notes

# Yields work(task) for each task, in order, wherever it chooses to run it.
Runner: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
MOST_NOTES = 20  # about the parts of one table
ONE_THREAD = Request(n_jobs=1)  # for a part that is streamed, as the parts are shared out already


class Part(NamedTuple):
    """Consecutive rows: what a thread or a worker holds at a time."""

    rows: pl.DataFrame | Callable[[Sequence[str] | None], pl.DataFrame]  # or what reads the columns named
    length: int
    name: str = ""  # of its file, as the results give it
    folder: str = ""  # to which the paths in its cells are relative


class View(NamedTuple):
    """The columns of a part that are handed on."""

    only: tuple[str, ...] | None = None  # a part that lacks one of them has it blank
    without: frozenset[str] = frozenset()
    paths: tuple[str, ...] = ()  # these are made absolute

    def of(self, part: Part) -> pl.DataFrame:
        frame = part.rows if isinstance(part.rows, pl.DataFrame) else part.rows(self.only)
        blank = pl.repeat(None, part.length, dtype=pl.String, eager=True)
        names = frame.columns if self.only is None else self.only
        columns = [frame.get_column(name, default=blank.alias(name)) for name in names]
        return pl.DataFrame(
            [
                _under(part.folder, column) if column.name in self.paths else column
                for column in columns
                if column.name not in self.without
            ]
        )


@dataclass(frozen=True)
class Source:
    """Rows in parts. A frame or a file is one part, and a Parquet folder has many, here or on Dask."""

    parts: tuple[Part, ...]
    run: Runner = map
    view: View = View()  # noqa: RUF009

    @classmethod
    def of(cls, *frames: pl.DataFrame) -> "Source":
        return cls(tuple(Part(frame, len(frame)) for frame in frames))

    @cached_property
    def spans(self) -> list[slice]:
        """The rows of each part."""
        stops = np.cumsum([part.length for part in self.parts]).tolist()
        return [slice(start, stop) for start, stop in zip([0, *stops], stops, strict=False)]

    def __len__(self) -> int:
        return self.spans[-1].stop

    @property
    def in_memory(self) -> bool:
        return all(isinstance(part.rows, pl.DataFrame) for part in self.parts)

    def select(self, names: Iterable[str]) -> "Source":
        return replace(self, view=self.view._replace(only=tuple(dict.fromkeys(names))))

    def map(
        self, work: Callable[..., Summary], *given: Any, wanted: np.ndarray | None = None
    ) -> Iterator[Summary]:
        """``work(frame, start, *slices)`` for each part in order, under the terms of `Batch.map`."""
        tasks = (
            (part, span.start, *(None if one is None else one[span] for one in given))
            for part, span in zip(self.parts, self.spans, strict=True)
            if wanted is None or wanted[span].any()
        )
        return self.run(partial(_on_part, self.view, len(self.parts) > 1, work), tasks)

    def pieces(self, rows: np.ndarray) -> Iterator[pl.DataFrame]:
        """The rows at these increasing positions, from each part that has any, or else from the first."""
        cuts = np.split(rows, np.searchsorted(rows, [span.start for span in self.spans[1:]]))
        tasks = [
            (part, some - span.start)
            for part, span, some in zip(self.parts, self.spans, cuts, strict=True)
            if len(some)
        ]
        return self.run(partial(_on_part, self.view, False, _rows_of), tasks or [(self.parts[0], rows)])

    def take(self, rows: np.ndarray) -> pl.DataFrame:
        return pl.concat(self.pieces(rows), how="diagonal_relaxed", rechunk=True)


@dataclass(frozen=True)
class EncodedSource(Batch):
    """Rows that are never in memory together. Each pass reads and encodes them again."""

    source: Source
    encoder: Encoder
    groups: np.ndarray | None = None

    @property
    def n_rows(self) -> int:
        return len(self.source)

    def take(self, rows: np.ndarray) -> Encoded:
        encoded = concatenate([self.encoder.transform(frame) for frame in self.source.pieces(rows)])
        return encoded._replace(groups=None if self.groups is None else self.groups[rows])

    def map(
        self, work: Callable[..., Summary], *given: Any, wanted: np.ndarray | None = None
    ) -> Iterator[Summary]:
        on_part = partial(_on_chunks, self.encoder, work)
        for results in self.source.map(on_part, self.groups, *given, wanted=wanted):
            yield from results


def encode_source(
    source: Source, encoder: Encoder, groups: np.ndarray | None = None, request: Request = NO_REQUEST
) -> tuple[Batch, list[str]]:
    """The rows as a model sees them, and notes. Each part is encoded alone, so their layouts may differ."""
    kept, tallies, own_notes = [], tuple[str, ...](), []
    work = partial(_encode, encoder, request if source.in_memory else ONE_THREAD, source.in_memory)
    for part, (encoded, notes) in zip(source.parts, source.map(work), strict=True):
        kept.append(encoded)
        tallies = merge_notes([*tallies, *(note for note in notes if isinstance(note, Tally))])
        own_notes.append((part.name, [note for note in notes if not isinstance(note, Tally)]))
    notes = [*placed(own_notes)[:MOST_NOTES], *tallies]
    if not source.in_memory:
        return EncodedSource(source, encoder, groups), notes
    return concatenate(kept)._replace(groups=groups, n_jobs=request.n_jobs), notes


def _encode(encoder: Encoder, request: Request, keep: bool, frame: pl.DataFrame, _: int) -> tuple[Any, ...]:
    encoded = encoder.transform(frame, run=request)
    return encoded if keep else None, encoded.notes


def _under(folder: str, paths: pl.Series) -> pl.Series:
    joined = [None if not path else os.path.join(folder, path) for path in paths.cast(pl.String)]  # noqa: PTH118
    return pl.Series(paths.name, joined, pl.String)


def _on_part(view: View, name_it: bool, work: Callable[..., Summary], task: tuple[Any, ...]) -> Summary:
    part, *arguments = task
    frame = view.of(part)
    try:
        return work(frame, *arguments)
    except InputError as error:
        if name_it and part.name:
            raise InputError(f"In {quote(part.name, 200)}: {error}") from error
        raise


def _rows_of(frame: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    return frame if len(rows) == len(frame) or not frame.width else frame[rows]


def _on_chunks(
    encoder: Encoder,
    work: Callable[..., Summary],
    frame: pl.DataFrame,
    start: int,
    groups: np.ndarray | None,
    *given: np.ndarray,
) -> list[Summary]:
    encoded = encoder.transform(frame, run=ONE_THREAD)
    return list(encoded._replace(groups=groups, start=start).map(work, *given))
