"""The user's table with the re-checks, and nothing else, changed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from ..features._columns import as_text
from ..features._source import Source, View
from ..io._column_roles import find_column
from ..io._corrected import losses, write_corrected
from ..io._dataset import Dataset
from ..io._input import Input, is_parquet_table
from ..io._pictures import files_to_move
from ..io._results import checksums
from ..io._spreadsheets import write_csv, write_for_excel
from ._rows import gather

JOINS = ("; ", ";", " | ", "|", ", ", ",")  # of tags


@dataclass(frozen=True, eq=False)
class Corrections:
    dataset: Dataset
    rows: pl.LazyFrame  # of the result
    inputs: list[dict[str, str]]  # the checksums of the files as they were audited

    @property
    def changes(self) -> pl.DataFrame:
        """As in changes.csv."""
        kind, present = self.dataset.roles.kind, self.rows.collect_schema()
        origin = [name for name in ("row", "source", "id", "group") if name in present]
        checked = pl.col(f"suggested_{kind}").alias(f"checked_{kind}")
        return self.rows.filter(status="corrected").select(*origin, kind, checked).collect()

    def tables(self) -> list[Any]:
        """One for each input."""
        return [
            self._as_read(one, rows, new) if one.path else self._own_frame(one, rows, new)
            for one, rows, new in self._by_input()
        ]

    def write(self, folder: Path) -> list[str]:
        """A text file or a workbook is copied cell by cell. A folder's labels are listed. Returns notes."""
        if any(record not in self.inputs for record in checksums(self.dataset.files)):
            raise InputError("The table has changed since it was audited. Audit it again, and then save.")
        how, notes = self.dataset.reading, []
        for number, (one, rows, new) in enumerate(self._by_input(), 1):
            ending = f"-{number}" if len(self.dataset.inputs) > 1 else ""
            target = self._target_in(one)
            if one.table.image and one.table.label:  # the labels are a folder's subfolders
                write_for_excel(folder / f"to-move{ending}.csv", files_to_move(one.table.source, rows, new))
                continue
            if target and one.path and not one.is_streamed and one.table.source.dtype.is_integer():
                lines = dict(zip(one.table.source[rows], new, strict=True))
                if write_corrected(folder, one.path, how, target, lines, f"corrected{ending}"):
                    notes += losses(one.path)
                    continue
            table = self._as_read(one, rows, new, for_csv=True)
            if one.table.source.dtype == pl.String and not one.table.image:  # say which file has which label
                heading = "source_file" if "source" in table.columns else "source"
                table = table.select(one.table.source.alias(heading), pl.all())
            write_csv(folder / f"corrected{ending}.csv", table, decimals=None)
        return notes

    def _by_input(self) -> Iterator[tuple[Input, np.ndarray, pl.Series]]:
        """Each input, with the positions in it that change and their new labels."""
        changes, roles = self.changes, self.dataset.roles
        rows, new = changes["row"].to_numpy() - 1, changes[f"checked_{roles.kind}"]
        if roles.kind == "tags":  # joined as the table joins them
            cells = as_text(self.dataset.head[str(roles.target)])
            separator = next((mark for mark in JOINS if cells.str.contains(mark, literal=True).any()), ";")
            new = new.fill_null("").str.replace_all(";", separator, literal=True)
        first = 0
        for one in self.dataset.inputs:
            own = (first <= rows) & (rows < first + one.n_rows)
            yield one, rows[own] - first, new.filter(own)
            first += one.n_rows

    def _target_in(self, one: Input) -> str | None:
        """A later input may have that column in another case, or lack it."""
        target = self.dataset.roles.target
        return None if target is None else find_column(one.columns, target)

    def _as_read(self, one: Input, rows: np.ndarray, new: pl.Series, *, for_csv: bool = False) -> Any:
        """Where labels came in a file of their own, or from folders' names, a CSV file has those alone."""
        roles, target = self.dataset.roles, self._target_in(one)
        name = target or roles.target or "label"
        source = Source(one.parts) if one.is_streamed else Source.of(one.table.frame)
        if target is None:  # its labels are the votes' majority, or all blank
            own = self.rows.filter(input=one.name) if len(self.dataset.inputs) > 1 else self.rows
            labels = own.select(pl.col(roles.kind).alias(name)).collect()
            source = Source.of(source.take(np.arange(len(source))).with_columns(labels))
        are_apart = not one.table.source.dtype.is_integer() or len(one.table.files) > 1
        if for_csv and are_apart and not is_parquet_table(one.given):
            floats = {column.name for column in one.table.frame if column.dtype.is_float()}
            source = replace(source, view=View(without=frozenset(floats - {name})))
        return gather(source.map(partial(_changed, name, rows, new, for_csv)), lazily=one.is_streamed)

    def _own_frame(self, one: Input, rows: np.ndarray, new: pl.Series) -> Any:
        frame, target = one.given, self._target_in(one)
        is_polars = isinstance(frame, pl.DataFrame)
        if not one.is_own_frame:
            return type(frame)(self._as_read(one, rows, new).to_dict(as_series=False))
        name = next((name for name in frame.columns if str(name) == target), None)
        if name is None:  # the labels came from elsewhere
            labels = self._as_read(one, rows, new)[target or self.dataset.roles.target or "label"]
            labels = self.dataset.in_own_type(labels)
            if is_polars:
                return frame.with_columns(labels)
            return frame.assign(**{labels.name: labels.to_list()})
        cells = frame[name].to_list()
        if lists := [cell for cell in cells if isinstance(cell, list | tuple | set | frozenset | np.ndarray)]:
            values = _like_lists(new, lists)
        else:  # a class that the table has is the table's own object, such as a date
            own = dict(zip(one.table.frame[str(target)], cells, strict=True))
            values = list(map(own.get, new, self.dataset.in_own_type(new)))
        for row, value in zip(rows, values, strict=True):
            cells[row] = value
        return (_in_polars if is_polars else _in_pandas)(frame, name, cells, rows)


def _changed(
    name: str, rows: np.ndarray, new: pl.Series, for_csv: bool, frame: pl.DataFrame, start: int
) -> pl.DataFrame:
    here = (start <= rows) & (rows < start + len(frame))
    if name in frame.columns:
        column = frame[name].cast(pl.Float64) if frame[name].dtype.is_numeric() else as_text(frame[name])
        column = column.clone().scatter(rows[here] - start, new.filter(here).cast(column.dtype))
        frame = frame.with_columns(column)
    if for_csv:
        return pl.DataFrame([one if one.dtype.is_numeric() else as_text(one) for one in frame])
    return frame


def _like_lists(new: pl.Series, lists: list[Any]) -> list[Any]:
    """Joined tags as the table's own objects, in its own kind of container."""
    own = {str(tag): tag for tags in lists for tag in tags}
    container = np.array if isinstance(lists[0], np.ndarray) else type(lists[0])
    return [container([own.get(tag, tag) for tag in cell.split(";") if tag]) for cell in new]


def _in_polars(frame: pl.DataFrame, name: str, cells: list[Any], rows: np.ndarray) -> pl.DataFrame:
    """The column keeps its type if that can hold the cells of those rows."""
    dtype, values = frame[name].dtype, [cells[row] for row in rows]
    if isinstance(dtype, pl.Enum):
        dtype = pl.Enum([*dict.fromkeys([*dtype.categories, *values])])
    typed = pl.Series(name, cells, dtype, strict=False)
    fits = dtype.is_float() or typed[rows].to_list() == values
    return frame.with_columns(typed if fits else pl.Series(name, cells, strict=False))


def _in_pandas(frame: Any, name: Any, cells: list[Any], rows: np.ndarray) -> Any:
    """Likewise."""
    dtype, values, frame = frame[name].dtype, [cells[row] for row in rows], frame.copy()
    if dtype == "category":
        dtype = type(dtype)([*dict.fromkeys([*dtype.categories, *values])], dtype.ordered)
    frame[name] = type(frame[name])(cells, frame.index, object)
    with suppress(TypeError, ValueError):
        typed = frame[name].astype(dtype)
        fits = dtype.kind == "f" or typed.iloc[rows].tolist() == values
        frame[name] = typed if fits else frame[name].infer_objects()
    return frame
