"""A separate file of labels, matched to the samples by position or by file name."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import polars as pl

from ..._errors import InputError
from ..._wording import count, listing, quote
from ...features._columns import as_text
from .._overrides import NO_OVERRIDES, Overrides, Reading
from .._source import LABEL_NAMES, Caution, Table, TextColumns, reading, signature, text_names
from ._arrays import NUMPY_SIGNATURE, load_array
from ._column_types import as_written
from ._rows import read_sheet
from ._sheet import arrange, open_file

EVERY_COLUMN = range(1, 1000)


def labels_by_row(path: Path, n_rows: int, text_columns: TextColumns, overrides: Overrides) -> Table:
    """A column or table of labels with one row for each sample, in the samples' order."""
    with reading(path):
        if signature(path) == NUMPY_SIGNATURE:
            table = _from_numpy(path)
        else:
            table = _read(
                path, Reading(None, (*text_columns,), Overrides(encoding=overrides.encoding)), n_rows
            )
        if table.frame.height != n_rows:
            raise InputError(
                f"It has {count(table.frame.height, 'label')} for {count(n_rows, 'sample')}. "
                "Give one line to each sample, in the same order. If each column of the data is a sample, "
                "say so with --samples-in-columns."
            )
    return _as_labels(table, text_columns)


def labels_by_file(
    path: Path,
    files: Sequence[str],
    text_columns: TextColumns,
    overrides: Overrides = NO_OVERRIDES,
    *,
    or_in_order: bool = False,
) -> Table:
    """A table that names files, with one row for each of ``files``. ``source`` is null for one it omits."""
    matches, own = _matcher(files), Overrides(encoding=overrides.encoding)
    with reading(path):
        text = pl.DataFrame()
        if signature(path) != NUMPY_SIGNATURE:
            text = _read(path, Reading(None, EVERY_COLUMN, own)).frame.select(pl.selectors.string())
        if any(map(matches, text.columns)):
            text = _read(path, Reading(None, EVERY_COLUMN, own := replace(own, header=0))).frame
        n_found = {column.name: len({i for cell in column for i in matches(cell)[:1]}) for column in text}
        if not any(n_found.values()) and not or_in_order:
            raise InputError(
                f"None of its columns holds the names of files, such as {quote(files[0])}. Add one."
            )
    if not any(n_found.values()):
        return labels_by_row(path, len(files), text_columns, overrides)
    key = max(n_found, key=n_found.__getitem__)
    rows: list[int | None] = [None] * len(files)
    with reading(path):
        table = _read(path, Reading(None, (*text_columns, key, *text.columns * (text.width == 2)), own))
        for row, (name, line) in enumerate(zip(table.frame[key], table.source, strict=True)):
            if len(hits := matches(name)) > 1:
                raise InputError(
                    f"{quote(name)} (line {line}) could be {listing(files[i] for i in hits)}. "
                    "Write the file's whole path within the folder."
                )
            for i in hits:
                if rows[i] is not None:
                    raise InputError(f"It lists {quote(files[i])} again on line {line}. Keep one row.")
                rows[i] = row
    notes = table.notes
    if absent := [name for name in table.frame[key] if name and not matches(name)]:
        notes += (Caution(f"No sample was found for {listing(absent)}."),)
    if omitted := [file for file, row in zip(files, rows, strict=True) if row is None]:
        notes += (Caution(f"There is no row for {listing(omitted)}."),)
    order = pl.Series(rows, dtype=pl.UInt32)
    frame = table.frame.drop(key).select(pl.all().gather(order))
    return _as_labels(Table(frame, table.source.gather(order), notes, table.files), text_columns)


def _matcher(files: Sequence[str]) -> Callable[[str | None], list[int]]:
    """The files that a cell may name: by a path that ends in theirs or by name, with or without extension."""

    def key(name: object) -> str:
        return unicodedata.normalize("NFC", str(name)).replace("\\", "/").casefold()

    def matches(cell: str | None) -> list[int]:
        if cell is not None and cell in exact:
            return [exact[cell]]
        parts = key(cell or "").split("/")
        return next((known[tail] for i in range(len(parts)) if (tail := "/".join(parts[i:])) in known), [])

    known, exact = defaultdict(list), {file: i for i, file in enumerate(files)}
    for i, file in enumerate(map(PurePosixPath, files)):
        for spelling in set(map(key, (file, file.parent / file.stem, file.name, file.stem))):
            known[spelling].append(i)
    return matches


def _as_labels(table: Table, text_columns: TextColumns) -> Table:
    """A lone column is the label, unless the user knows it by its own name. Notes name the file."""
    frame, opening = table.frame, f"In {quote(table.files[0].name)}: "
    if frame.width == 1:
        known = frame.columns[0].casefold() in text_names(text_columns)
        frame = as_text(frame.to_series()).to_frame(frame.columns[0] if known else LABEL_NAMES[0])
    return table._replace(frame=frame, notes=tuple(type(note)(opening + note) for note in table.notes))


def _from_numpy(path: Path) -> Table:
    array = load_array(path)
    if array.shape[1:] not in ((), (1,)) or array.dtype.kind not in "biufUS":
        raise InputError(f"It holds {array.dtype} values in the shape {array.shape}. Save one label per row.")
    return Table(pl.DataFrame({LABEL_NAMES[0]: array.ravel().tolist()}), pl.Series(), (), (path,))


def _read(path: Path, how: Reading, n_rows: int | None = None) -> Table:
    """With ``n_rows`` it may be a bare list, in which a blank line is a sample without a label."""
    if isinstance(sheet := open_file(path, how, spaces=False), Table):
        return sheet
    if n_rows is None or any(any(row[1:]) for row in sheet.head) or not any(map(any, sheet.head)):
        return read_sheet(arrange(sheet, how), path, how)[0]
    labels = as_written(sheet.grid().cells.to_series())
    first, last = labels[0] or "", max(labels.is_not_null().arg_true(), default=0) + 1
    headed = first.casefold() in text_names(how.text_columns) or (last, (labels == first).sum()) == (
        n_rows + 1,
        1,
    )
    frame = labels[int(headed) : max(n_rows + headed, last)].to_frame(first if headed else LABEL_NAMES[0])
    return Table(
        frame, pl.Series(), (f"The first line, {quote(first)}, is read as a header.",) * headed, (path,)
    )
