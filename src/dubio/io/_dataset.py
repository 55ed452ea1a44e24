"""The user's table, from one or several files or frames, with the roles of its columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import count, listing, placed, quote
from ..features._alignment import index_of
from ..features._columns import as_text, from_cells, row_ids
from ..features._encoder import Encoder, in_training_case
from ..features._labels import as_exact
from ..features._source import Part, Runner, Source, View
from ._column_roles import ColumnRoles
from ._input import HEAD_ROWS, Input
from ._overrides import Reading
from ._spreadsheets import unguarded

BLANKS = ("None", "nan", "<NA>")  # of pandas and polars, as text


@dataclass(frozen=True, eq=False)
class Dataset:
    inputs: tuple[Input, ...]
    roles: ColumnRoles
    source: Source  # of every column, with one spelling for those that have a role
    reading: Reading  # which side files follow too
    notes: tuple[str, ...] = ()
    names_files: bool = False  # whether a row's origin is its file, where it would be its number

    def __len__(self) -> int:
        return len(self.source)

    @property
    def columns(self) -> list[str]:
        return self.head.columns

    @cached_property
    def head(self) -> pl.DataFrame:
        """The first rows."""
        return self.take(np.arange(min(HEAD_ROWS, self.source.parts[0].length)))

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(file for one in self.inputs for file in one.table.files)

    @property
    def features(self) -> Source:
        return replace(self.source, view=View(without=self.roles.not_features, paths=self.roles.image))

    def take(self, rows: np.ndarray) -> pl.DataFrame:
        """The rows at these increasing positions."""
        return self.source.take(rows)

    def column(self, name: str) -> pl.Series:
        """As text. That of a table in parts is Categorical if its values repeat by role, to stay small."""
        roles = self.roles
        compact = not self.source.in_memory and name in (roles.target, roles.group, roles.split)
        pieces = self.source.select([name]).map(_as_text)
        return pl.concat(piece.cast(pl.Categorical) if compact else piece for piece in pieces)

    @property
    def labels(self) -> pl.Series | None:
        """The target. A value is as the table has it, which is mostly a number."""
        if (name := self.roles.target) is None:
            return None
        if self.roles.kind != "value":
            return self.column(name)
        return pl.concat(self.source.select([name]).map(_as_is), how="vertical_relaxed").to_series()

    @property
    def exact(self) -> bool:
        """Whether every spelling is a class of its own, as it is in a polars frame's Enum."""
        frame = self.inputs[0].given
        is_enum = isinstance(frame, pl.DataFrame) and frame.schema.get(self.roles.target or "") == pl.Enum
        return bool(self.reading.exact_labels) or is_enum

    def to_learn(self, *, typed: bool = False) -> pl.Series | None:
        """The `labels`, without the apostrophe that the page's named.csv has before a class such as +A."""
        labels = self.labels
        if labels is None or self.roles.kind != "label":
            return labels
        labels = unguarded(labels) if labels.dtype == pl.String else labels
        labels = self.in_own_type(labels) if typed else labels
        return as_exact(labels) if self.exact else labels

    def in_own_type(self, names: pl.Series) -> pl.Series:
        """Classes' ``names`` as the user's frame has them, if those are numbers or booleans and all fit."""
        frame, wanted = self.inputs[0].given, self.roles.target or next(iter(self.roles.votes), None)
        name = next((name for name in getattr(frame, "columns", ()) if str(name) == wanted), None)
        if name is None or self.roles.kind != "label":
            return names
        dtype = from_cells("", [cell for cell in frame[name].to_list() if str(cell) not in BLANKS]).dtype
        if dtype == pl.Boolean:
            own = names.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
        else:
            own = names.cast(dtype, strict=False) if dtype.is_numeric() else names
        return own if own.null_count() == names.null_count() else names

    @property
    def groups(self) -> pl.Series | None:
        return None if self.roles.group is None else self.column(self.roles.group)

    @property
    def ids(self) -> pl.Series | None:
        """The column of IDs, or else a pandas index that does more than count the rows."""
        return self._index_ids if self.roles.id is None else self.column(self.roles.id)

    @cached_property
    def index(self) -> Any:
        """The user's own, if every input is a pandas frame of these rows."""
        indexes: list[Any] = [index_of(one.given) if one.is_own_frame else None for one in self.inputs]
        return None if any(one is None for one in indexes) else indexes[0].append(indexes[1:])

    @cached_property
    def _index_ids(self) -> pl.Series | None:
        ids = [row_ids(one.given) for one in self.inputs]
        if self.index is None or all(one is None for one in ids):
            return None
        own = (
            pl.Series(one.given.index.to_list()) if at is None else at
            for one, at in zip(self.inputs, ids, strict=True)
        )
        return pl.concat(as_text(one).alias("id") for one in own)

    @property
    def origin(self) -> pl.Series:
        """The column ``source`` of the results."""
        return pl.concat(frame["source"] for frame in self._origins())

    def with_id(self, encoder: Encoder) -> "Dataset":
        """With the IDs that training came upon, if none were named."""
        return replace(self, roles=self.roles.with_id(encoder, self.columns))

    def identities(self) -> Iterator[pl.DataFrame]:
        """For each part, the columns of the results that lead back to the user's rows."""
        roles = self.roles
        titles = {"id": roles.id, "group": roles.group, "image": next(iter(roles.image), None)}
        named = {title: name for title, name in titles.items() if name is not None}
        nothing = [pl.DataFrame()] * len(self.source.parts)
        cells = self.source.select(named.values()).map(_as_is) if named else nothing
        for span, origin, frame in zip(self.source.spans, self._origins(), cells, strict=True):
            own = {title: as_text(frame[name]) for title, name in named.items()}
            if roles.id is None and self._index_ids is not None:
                own["id"] = self._index_ids[span]
            yield origin.with_columns(**own)

    def _origins(self) -> Iterator[pl.DataFrame]:
        """``row``, ``source`` and, with several inputs, ``input`` and the ``line`` within it."""
        spans, several = iter(self.source.spans), len(self.inputs) > 1
        has_lines = several and any(one.table.source.dtype.is_integer() for one in self.inputs)
        for one in self.inputs:
            first = 0
            for part in one.parts:
                span, lines = next(spans), pl.int_range(first + 1, first + part.length + 1, eager=True)
                source = lines if one.is_streamed else one.table.source
                first += part.length
                frame = pl.select(row=pl.int_range(span.start + 1, span.stop + 1), source=source)
                if has_lines and not self.names_files:
                    line = source.cast(pl.Int64) if source.dtype.is_integer() else pl.lit(None, pl.Int64)
                    frame = frame.with_columns(line=line)
                if several or self.names_files:
                    frame = frame.with_columns(source=_file_names(one, part, source))
                if several:
                    frame = frame.with_columns(input=pl.lit(one.name))
                yield frame


def join_inputs(
    inputs: Sequence[Input],
    roles: Sequence[ColumnRoles],
    how: Reading,
    run: Runner,
    notes: Sequence[str] = (),
) -> Dataset:
    """Each input has its own ``roles``. A role's column takes the name that it has in the first with one."""
    first: dict[str, Any] = {
        role: next(filter(None, (getattr(own, role) for own in roles)), None)
        for role in ("target", "id", "group", "split")
    }
    ignore = tuple(dict.fromkeys(name for own in roles for name in own.ignore))
    joint, parts = roles[0]._replace(**first, ignore=ignore), []
    for one, own in zip(inputs, roles, strict=True):
        names = {getattr(own, role): name for role, name in first.items() if getattr(own, role)}
        parts += [_renamed(part, names) for part in one.parts]
    source = Source(tuple(parts), run if any(one.is_streamed for one in inputs) else map)
    on_reading = placed((one.name, one.table.notes) for one in inputs)
    return Dataset(tuple(inputs), joint, source, how, (*on_reading, *notes))


def like_first(later: Input, first: Input, roles: ColumnRoles) -> Input:
    """A further file of one table, with the first's columns alone, in their spelling. It may lack labels."""
    wanted = first.columns
    given = tuple(later.columns)
    names = in_training_case(given, tuple(wanted))
    present, expected = set(names), {*wanted, *roles.ignore}
    optional = {roles.target, roles.id, first.table.split, *roles.ignore}
    if lacking := [name for name in wanted if name not in present and name not in optional]:
        raise InputError(
            f"{later.place} lacks {count(len(lacking), 'column')} that {first.place} has: "
            f"{listing(lacking)}. Files that are given together are one table. Add what is missing, or leave "
            "it out with --ignore."
        )
    if extra := [name for name in names if name not in expected]:
        note = f"Left out, since {quote(first.name)} has no such column: {listing(extra)}."
        later = later._replace(table=later.table._replace(notes=(*later.table.notes, note)))
    spelling = dict(zip(given, names, strict=True))
    if later.is_streamed:
        return later._replace(parts=tuple(_renamed(part, spelling) for part in later.parts))
    frame = later.table.frame.rename(spelling)
    return later._replace(parts=(later.parts[0]._replace(rows=frame[[n for n in wanted if n in present]]),))


def _renamed(part: Part, names: dict[str, Any]) -> Part:
    if not (changed := {old: new for old, new in names.items() if old != new}):
        return part
    read = partial(_read_renamed, part, changed)
    return part._replace(rows=read(None) if isinstance(part.rows, pl.DataFrame) else read)


def _read_renamed(part: Part, names: dict[str, str], only: Sequence[str] | None) -> pl.DataFrame:
    former = {new: old for old, new in names.items()}
    wanted = only and list({former.get(name, name) for name in only})
    frame = part.rows if isinstance(part.rows, pl.DataFrame) else part.rows(wanted)
    in_the_way = [new for new in former if new not in names]
    return frame.drop(in_the_way, strict=False).rename(names, strict=False)


def _file_names(one: Input, part: Part, source: pl.Series) -> pl.Series | pl.Expr:
    if source.dtype.is_integer():
        return pl.lit(part.name)
    is_folder = one.path is not None and one.path.is_dir()  # or else the spectra of one file
    return (f"{one.name}/" if is_folder else one.name.removesuffix(Path(one.name).name)) + source


def _as_is(frame: pl.DataFrame, _: int) -> pl.DataFrame:
    return frame


def _as_text(frame: pl.DataFrame, _: int) -> pl.Series:
    column = frame.to_series()
    return column if column.dtype == pl.String else as_text(column)
