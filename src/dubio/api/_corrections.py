"""The user's table with the re-checks, and nothing else, changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from ..features._columns import as_frame, as_text
from ..features._source import Source
from ..io._corrected import write_corrected
from ..io._dataset import Dataset
from ..io._input import Input
from ..io._pictures import files_to_move
from ..io._results import checksums
from ..io._spool import gather
from ..io._spreadsheets import write_csv, write_for_excel

TAG_SEPARATORS = ";|,"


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
            self._as_read(one, *change) if one.path else self._own_frame(one.given, *change)
            for one, *change in self._by_input()
        ]

    def write(self, folder: Path) -> None:
        """A text file or a workbook is copied cell by cell. A folder's labels are listed."""
        if any(record not in self.inputs for record in checksums(self.dataset.files)):
            raise InputError("The table has changed since it was audited. Audit it again, and then save.")
        target = self.dataset.roles.target
        for number, (one, rows, new) in enumerate(self._by_input(), 1):
            stem = f"corrected-{number}" if self.dataset.inputs[1:] else "corrected"
            if one.table.image and one.table.label:  # the labels are a folder's subfolders
                moves = files_to_move(one.table.source, rows, new)
                write_for_excel(folder / f"{stem.replace('corrected', 'to-move')}.csv", moves)
                continue
            if target and one.path and not one.is_streamed and one.table.source.dtype.is_integer():
                lines = dict(zip(one.table.source[rows], new, strict=True))
                if write_corrected(folder, one.path, self.dataset.reading, target, lines, stem):
                    continue
            table = self._as_read(one, rows, new, for_csv=True)
            write_csv(folder / f"{stem}.csv", table, decimals=None)

    def _by_input(self) -> Iterator[tuple[Input, np.ndarray, pl.Series]]:
        """Each input, with the positions in it that change and their new labels."""
        changes, first = self.changes, 0
        rows, new = changes["row"].to_numpy() - 1, changes[changes.columns[-1]]
        if self.dataset.roles.kind == "tags":
            new = new.fill_null("").str.replace_all(";", self._tag_separator(), literal=True)
        for one in self.dataset.inputs:
            stop = first + sum(part.length for part in one.parts)
            own = (first <= rows) & (rows < stop)
            yield one, rows[own] - first, new.filter(own)
            first = stop

    def _tag_separator(self) -> str:
        cells = as_text(self.dataset.head[str(self.dataset.roles.target)])
        return next((mark for mark in TAG_SEPARATORS if cells.str.contains(mark, literal=True).any()), ";")

    def _as_read(self, one: Input, rows: np.ndarray, new: pl.Series, *, for_csv: bool = False) -> Any:
        """Where labels came in a file of their own, or from folders' names, a CSV file has those alone."""
        name = self.dataset.roles.target or "label"
        source = Source(one.parts) if one.is_streamed else Source.of(one.table.frame)
        if self.dataset.roles.target is None:  # the labels are the votes' majority
            source = Source.of(
                source.take(np.arange(len(source))).with_columns(self.rows.select(name).collect())
            )
        labels_alone = not one.table.source.dtype.is_integer() or (
            len(one.table.files) > 1 and one.path.is_file()
        )  # type: ignore[union-attr]
        if for_csv and labels_alone:
            kept = (
                column.name
                for column in one.table.frame
                if not column.dtype.is_float() or column.name == name
            )
            source = replace(source, view=source.view._replace(only=tuple(kept)))
        return gather(source.map(partial(_changed, name, rows, new, for_csv)), lazily=one.is_streamed)

    def _own_frame(self, frame: Any, rows: np.ndarray, new: pl.Series) -> Any:
        if isinstance(frame, pl.LazyFrame):
            return self._own_frame(frame.collect(), rows, new).lazy()
        target = self.dataset.roles.target
        name = next((name for name in frame.columns if str(name) == target), None)
        if name is None:  # the labels came from elsewhere
            labels = self._as_read(self.dataset.inputs[0], rows, new)[target or "label"]
            if isinstance(frame, pl.DataFrame):
                return frame.with_columns(labels)
            return frame.assign(**{labels.name: labels.to_list()})
        own = as_frame(frame[[name]]).to_series()
        if own.dtype.is_nested() or _holds_lists(frame[name]):
            values = [[tag for tag in cell.split(";") if tag] for cell in new]
        elif self.dataset.roles.kind == "label":
            values = in_own_type(self.dataset, new).to_list()
        else:
            values = new.to_list()
        if isinstance(frame, pl.DataFrame):
            return frame.with_columns(_polars_column(frame[name], rows, values))
        return _with_pandas_column(frame, name, rows, values)


def in_own_type(dataset: Dataset, names: pl.Series) -> pl.Series:
    """Classes' ``names`` as the user's frames have them, if those are numbers or truth values and all fit."""
    columns = [
        one.given.lazy().select(name).collect()[name]
        if isinstance(one.given, pl.LazyFrame)
        else one.given[name]
        for one in dataset.inputs
        if one.path is None
        for name in (one.given.collect_schema() if isinstance(one.given, pl.LazyFrame) else one.given.columns)
        if str(name) == dataset.roles.target
    ]
    if not columns or isinstance(first := next((v for v in columns[0] if _is_filled(v)), ""), str):
        return names
    if isinstance(first, bool | np.bool_):
        own = names.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    else:
        own = names.cast(pl.Int64 if isinstance(first, int | np.integer) else pl.Float64, strict=False)
    return own if own.null_count() == names.null_count() else names


def _is_filled(value: Any) -> bool:
    return isinstance(value, str | int | np.integer | np.bool_) or (
        isinstance(value, float | np.floating) and value == value
    )


def _holds_lists(column: Any) -> bool:
    return any(isinstance(cell, list | tuple | set | np.ndarray) for cell in column[:1000])


def _changed(
    name: str, rows: np.ndarray, new: pl.Series, for_csv: bool, frame: pl.DataFrame, start: int
) -> pl.DataFrame:
    here = (start <= rows) & (rows < start + len(frame))
    if name in frame.columns:
        column = frame[name].cast(pl.Float64) if frame[name].dtype.is_numeric() else as_text(frame[name])
        frame = frame.with_columns(
            column.clone().scatter(rows[here] - start, new.filter(here).cast(column.dtype))
        )
    return (
        pl.DataFrame([one if one.dtype.is_numeric() else as_text(one) for one in frame]) if for_csv else frame
    )


def _polars_column(column: pl.Series, rows: np.ndarray, values: list[Any]) -> pl.Series:
    """It keeps its type if that can hold the values."""
    cells, dtype = column.to_list(), column.dtype
    for row, value in zip(rows, values, strict=True):
        cells[row] = value
    if isinstance(dtype, pl.Enum):
        dtype = pl.Enum([*dict.fromkeys([*dtype.categories, *values])])
    changed = pl.Series(column.name, cells, dtype, strict=False)
    if changed[rows].to_list() == values or dtype.is_float():
        return changed
    return pl.Series(column.name, cells, strict=False)


def _with_pandas_column(frame: Any, name: Any, rows: np.ndarray, values: list[Any]) -> Any:
    """Likewise."""
    column, frame = frame[name], frame.copy()
    cells = column.to_numpy(dtype=object, copy=True)
    for row, value in zip(rows, values, strict=True):
        cells[row] = value
    if column.dtype == "category":
        column = column.cat.add_categories(
            [one for one in dict.fromkeys(values) if one not in column.cat.categories]
        )
    frame[name] = cells
    try:
        typed = frame[name].astype(column.dtype)
    except (TypeError, ValueError):
        return frame
    fits = column.dtype.kind == "f" or typed.iloc[rows].tolist() == values
    frame[name] = typed if fits else frame[name].infer_objects()
    return frame
