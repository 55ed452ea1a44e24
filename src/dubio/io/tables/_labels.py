"""A separate file of labels, matched to the samples by position or by file name."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import polars as pl

from ..._errors import InputError
from ..._wording import count, listing, quote
from ...features._columns import as_text
from .._source import LABEL_NAMES, Caution, Table, TextColumns, reading, signature, text_names
from ._arrays import NUMPY_SIGNATURE, PARQUET_SIGNATURE, load_array, read_parquet
from ._layout import Layout, find_layout
from ._sheet import Sheet, open_sheet, read_sheet


class NoNamesError(InputError):
    """A table of labels names none of the samples."""


def labels_by_name(path: Path, names: Sequence[str], text_columns: TextColumns) -> Table:
    """For samples that have names: by those if the table has them, and otherwise in order."""
    if all(names) and len(set(names)) == len(names):
        try:
            with reading(path):
                is_sheet = signature(path) not in (NUMPY_SIGNATURE, PARQUET_SIGNATURE)
            if is_sheet:
                return labels_by_file(path, names, text_columns)
        except InputError as error:
            if not isinstance(error.__cause__, NoNamesError):
                raise
    return labels_by_row(path, len(names), text_columns)


def labels_by_row(path: Path, n_rows: int, text_columns: TextColumns) -> Table:
    """A column or table of labels with one row for each sample, in the samples' order."""
    with reading(path):
        if signature(path) == NUMPY_SIGNATURE:
            table = _from_numpy(path)
        elif signature(path) == PARQUET_SIGNATURE:
            table = read_parquet([path], text_columns)
        else:
            sheet, _ = open_sheet(path, None, text_columns, spaces=False)
            table = _from_sheet(sheet, path, n_rows, text_columns)
        if table.frame.height != n_rows:
            raise InputError(
                f"It has {count(table.frame.height, 'label')} for {count(n_rows, 'sample')}. "
                "Give one line to each sample, in the same order. If each column of the data is a sample, "
                "say so with --samples-in-columns."
            )
    return table._replace(frame=_name_label(table.frame, text_columns))


def labels_by_file(path: Path, files: Sequence[str], text_columns: TextColumns) -> Table:
    """A table that names files, with one row for each of ``files``. ``source`` is null for one it omits.

    A file may be named by its path in the folder or by its name, with or without the extension.
    """
    known, exact = defaultdict(list), {file: i for i, file in enumerate(files)}
    for i, file in enumerate(map(PurePosixPath, files)):
        for spelling in {_key(str(name)) for name in (file, file.parent / file.stem, file.name, file.stem)}:
            known[spelling].append(i)

    def matches(cell: str | None) -> list[int]:
        if cell is not None and cell in exact:
            return [exact[cell]]
        parts = _key(cell or "").split("/")
        return next((known[key] for i in range(len(parts)) if (key := "/".join(parts[i:])) in known), [])

    with reading(path):
        sheet, _ = open_sheet(path, None, text_columns, spaces=False)
        layout = find_layout(sheet.head, text_names(text_columns))
        if layout.header is not None and any(map(matches, sheet.head[layout.header])):
            layout = layout._replace(header=None, start=layout.header)
        verbatim = read_sheet(sheet, path, range(1, layout.n_cells + 2), layout)[0].frame
        key = max(verbatim, key=lambda column: len({i for cell in column for i in matches(cell)[:1]})).name
        table, _ = read_sheet(sheet, path, [*text_columns, key, *_sole_other(verbatim.columns, key)], layout)
        found = [matches(cell) for cell in table.frame[key]]
        rows = _rows_of_files(table, key, found, files)
    frame = _name_label(table.frame.drop(key), text_columns)
    notes = tuple(dict.fromkeys(table.notes))
    if absent := [name for name, hits in zip(table.frame[key], found, strict=True) if name and not hits]:
        notes += (Caution(f"No spectrum was found for {listing(absent)}."),)
    if omitted := [file for file, row in zip(files, rows, strict=True) if row is None]:
        notes += (Caution(f"There is no row for {listing(omitted)}."),)
    return Table(frame.select(pl.all().gather(rows)), table.source.gather(rows), notes, table.files)


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").casefold()


def _sole_other(names: list[str], key: str) -> list[str]:
    return [name for name in names if name != key] if len(names) == 2 else []


def _rows_of_files(table: Table, key: str, found: list[list[int]], files: Sequence[str]) -> pl.Series:
    names = table.frame[key]
    if not any(found):
        raise NoNamesError(
            f"None of its columns holds the names of files, such as {quote(files[0])}. Add one."
        )
    rows: list[int | None] = [None] * len(files)
    for row, hits in enumerate(found):
        if len(hits) > 1:
            raise InputError(
                f"{quote(names[row])} (line {table.source[row]}) could be {listing(files[i] for i in hits)}. "
                "Write the file's whole path within the folder."
            )
        for i in hits:
            if rows[i] is not None:
                raise InputError(
                    f"It lists {quote(files[i])} again on line {table.source[row]}. Keep one row."
                )
            rows[i] = row
    return pl.Series(rows, dtype=pl.UInt32)


def _name_label(frame: pl.DataFrame, text_columns: TextColumns) -> pl.DataFrame:
    """A lone column is the label, unless the user knows it by its own name."""
    if frame.width != 1:
        return frame
    column = as_text(frame.to_series())
    return column.to_frame(
        column.name if column.name.casefold() in text_names(text_columns) else LABEL_NAMES[0]
    )


def _from_numpy(path: Path) -> Table:
    array = load_array(path)
    if array.shape[1:] not in ((), (1,)) or array.dtype.kind not in "biufUS":
        raise InputError(f"It holds {array.dtype} values in the shape {array.shape}. Save one label per row.")
    values = [v.decode(errors="replace") if isinstance(v, bytes) else v for v in array.ravel().tolist()]
    return Table(pl.DataFrame({LABEL_NAMES[0]: values}), pl.Series(range(1, len(values) + 1)), (), (path,))


def _from_sheet(sheet: Sheet, path: Path, n_rows: int, text_columns: TextColumns) -> Table:
    if any(any(row[1:]) for row in sheet.head) or not any(map(any, sheet.head)):
        return read_sheet(sheet, path, text_columns, find_layout(sheet.head, text_names(text_columns)))[0]
    # In a bare list a blank line is a sample without a label, and only the count reveals a header.
    table, _ = read_sheet(sheet, path, [1], Layout(None, 0, 1, frozenset()))
    labels, lines = table.frame.to_series(), table.source
    first = labels[0] or ""
    headed = first.casefold() in text_names(text_columns) or (
        lines[-1] == n_rows + 1 and (labels == first).sum() == 1
    )
    n_lines = sheet.body(Layout(None, 0, 1, frozenset()), None, {0}).cells.height
    height = min(max(n_rows + headed, lines[-1]), n_lines)
    column = pl.repeat(None, height, dtype=pl.String, eager=True).scatter(lines - 1, labels)[int(headed) :]
    notes = (f"The first line, {quote(first)}, is read as a header.",) if headed else ()
    frame = column.to_frame(first if headed else LABEL_NAMES[0])
    return Table(frame, pl.int_range(1 + headed, height + 1, eager=True), notes, (path,))
