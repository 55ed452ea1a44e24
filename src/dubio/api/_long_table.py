"""A labelled Parquet table that is too long for memory, and the passes that read it a part at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._limits import MAX_CLASSES
from .._wording import quote
from ..features._columns import as_text
from ..features._labels import factorise, group_keys
from ..io._parquet_batch import Loader, Part, Runner, read_part, split_into_parts
from ..io._parquet_folder import parquet_files
from ..io._source import Table, reading
from ..io.tables._arrays import is_parquet, typed_table
from ..io.tables._missing_codes import blank_codes
from ..stats._groups import renumber
from ._options import Options
from ._samples import Samples, with_layout

MOST_ROWS_IN_MEMORY = 50_000  # of a folder
MOST_CELLS_IN_MEMORY = 2**25  # of one file, if it has more rows than that too
HEAD_ROWS = 1000
FINE_COLUMNS = (3, 8)  # the fewest that tell a copied row from a chance match, and the most that are used


class Keys(NamedTuple):
    """Of every row."""

    names: np.ndarray  # the labels as they are spelt
    codes: np.ndarray  # positions in those, or -1
    groups: np.ndarray  # in order of first appearance; without --group, copies of a row share one


@dataclass(frozen=True)
class LongTable:
    path: Path
    parts: tuple[Part, ...]
    head: Samples
    options: Options
    run: Runner

    @property
    def n_rows(self) -> int:
        return self.parts[-1].start + self.parts[-1].length

    def keys(self) -> Keys:
        label, group, features = self.head.layout.label, self.head.layout.group, self.head.features
        fine = [one.name for one in features if one.dtype.is_float() and 4 * one.n_unique() > len(one)]
        fine = fine[: FINE_COLUMNS[1]] if len(fine) >= FINE_COLUMNS[0] else []
        work, numbers = partial(_keys, self.options.missing, str(label), group, fine), dict[str, int]()
        codes, keys = np.empty(self.n_rows, np.int16), np.empty(self.n_rows, np.uint64)
        for part, (names, own, some) in zip(self.parts, self.run(work, self.parts), strict=True):
            recode = [numbers.setdefault(name, len(numbers)) for name in names.tolist()]
            if len(numbers) > 2 * MAX_CLASSES:
                raise InputError(
                    f"The column {quote(label)} has more than {MAX_CLASSES:,} different labels. "
                    "Choose the column that holds the classes."
                )
            codes[_span(part)], keys[_span(part)] = np.array([*recode, -1])[own], some
        all_differ = np.diff(np.sort(keys)).all()
        return Keys(
            np.array(list(numbers), str), codes, np.arange(self.n_rows) if all_differ else renumber(keys)
        )

    def rows(self, positions: np.ndarray) -> Samples:
        """Those rows, which must be in order. Their ``source`` is their number in the whole table."""
        cuts = np.searchsorted(positions, [part.start for part in self.parts[1:]])
        tasks = [
            (part, some - part.start)
            for part, some in zip(self.parts, np.split(positions, cuts), strict=True)
            if len(some)
        ]
        frame = pl.concat(self.run(_rows, tasks), how="diagonal_relaxed", rechunk=True)
        table = _typed(frame, self.path, self.options)._replace(source=pl.Series("source", positions + 1))
        return self.head._replace(table=table)

    def columns(self, names: list[str]) -> Iterator[tuple[slice, pl.DataFrame]]:
        """Those columns as text, a part at a time."""
        work = partial(_text_columns, self.options.missing, names)
        frames = self.run(work, self.parts) if names else (pl.DataFrame() for _ in self.parts)
        return zip(map(_span, self.parts), frames, strict=True)


@dataclass(frozen=True)
class EncodedParts:
    table: LongTable
    load: Loader

    def map(
        self, work: Callable[..., Any], given: Callable[[slice], tuple[Any, ...] | None]
    ) -> Iterator[Any]:
        tasks = ((part, extra) for part in self.table.parts if (extra := given(_span(part))) is not None)
        return self.table.run(partial(_on_encoded, self.load, work), tasks)


def long_table(path: Path, options: Options, run: Runner) -> LongTable | None:
    """None for a table that is not Parquet, that fits in memory with ease, or that the options need whole."""
    with reading(path):
        streams = bool(parquet_files(path)) if path.is_dir() else is_parquet(path)
    whole = options.votes or options.pred_probs or options.labels or options.text or options.method != "auto"
    if options.scheduler and (whole or not streams):
        raise InputError(
            "--scheduler audits Parquet files that hold their own labels, by the default method and without "
            "--votes, --pred-probs or --text. Leave it out, or write the table as such files."
        )
    if whole or not streams:
        return None
    first = split_into_parts({"": path}, 1)
    head = read_part(first[0]._replace(length=min(HEAD_ROWS, first[0].length)))
    parts = split_into_parts({"": path}, head.width)
    n_rows = sum(part.length for part in parts)
    if n_rows <= MOST_ROWS_IN_MEMORY or (path.is_file() and n_rows * head.width <= MOST_CELLS_IN_MEMORY):
        list(run(len, [()]))  # a cluster that could not do the work says so, whatever the table's size
        return None
    return LongTable(path, parts, with_layout(_typed(head, path, options), path, options), options, run)


def _span(part: Part) -> slice:
    return slice(part.start, part.start + part.length)


def _typed(frame: pl.DataFrame, path: Path, options: Options) -> Table:
    table = typed_table(frame, parquet_files(path) or [path], options.reading().text_columns)
    frame, notes = blank_codes(table.frame, options.missing)
    return table._replace(frame=frame, notes=(*table.notes, *notes))


def _text_columns(missing: tuple[str, ...], names: list[str], part: Part) -> pl.DataFrame:
    return _as_text(read_part(part), missing, names, part)


def _as_text(frame: pl.DataFrame, missing: tuple[str, ...], names: list[str], part: Part) -> pl.DataFrame:
    with reading(part.path):
        if lacking := [name for name in names if name not in frame.columns]:
            raise InputError(f"It lacks the column {quote(lacking[0])}, which the first file has. Add it.")
    return blank_codes(pl.DataFrame([as_text(frame[name]) for name in names]), missing)[0]


def _keys(
    missing: tuple[str, ...], label: str, group: str | None, fine: list[str], part: Part
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    frame = read_part(part)
    text = _as_text(frame, missing, [label, *filter(None, [group])], part)
    names, codes, _ = factorise(text[label], part.length, "labels")
    keys = group_keys(text[group], part.length, part.start) if group else None
    if keys is None:
        keys = np.arange(part.start, part.start + part.length, dtype=np.uint64)
        if fine and all(name in frame.columns and frame[name].dtype.is_float() for name in fine):
            cells = frame[fine].cast(pl.Float64).to_numpy()
            odd = np.random.default_rng(0).integers(2**63, size=len(fine), dtype=np.uint64) * 2 + 1
            bits = cells.view(np.uint64) if cells.flags.c_contiguous else cells.T.view(np.uint64).T
            mixed = (bits ^ (bits >> np.uint64(29))) @ odd
            keys = np.where(np.isfinite(cells).all(axis=1) & (np.ptp(cells, axis=1) > 0), mixed, keys)
    return names, codes.astype(np.int32), keys


def _rows(task: tuple[Part, np.ndarray]) -> pl.DataFrame:
    return read_part(task[0])[task[1]]


def _on_encoded(load: Loader, work: Callable[..., Any], task: tuple[Part, tuple[Any, ...]]) -> Any:
    return work(load(task[0]).encoded.X, *task[1])
