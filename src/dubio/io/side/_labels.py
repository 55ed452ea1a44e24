"""Labels that come apart from their table, with any columns beside them.

They are joined to it as it is read, before its columns have roles: by a column that both have, by the names
of files, by a row's number, by a pandas index or, failing those, by position.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import count, listing, quote
from ...features._alignment import entry_of_each_row
from ...features._columns import as_text
from .._overrides import Reading
from .._source import LABEL_NAMES, Caution, Table, reading, signature, text_names
from ..tables._arrays import NUMPY_SIGNATURE, load_array
from ..tables._read import read_list
from ._attachment import FINGERPRINT, ROW, Attachment, column_named, read_attachment, side_reading
from ._names import ENTRY, POSITION, find_names


def with_labels(
    table: Table, source: Any, how: Reading, names: Sequence[str] = (), index: Any = None
) -> Table:
    """``names`` are the samples', if they headed its columns, and ``index`` is that of a pandas frame."""
    how, n = side_reading(how, table), len(table.frame)
    own = [one.name for one in table.frame if not one.dtype.is_float()]
    side = _bare_list(source, how, n) or read_attachment(source, how, "labels", own, numbers=True)
    if side.frame.width > 1 and (keys := _shared_columns(side, table.frame[own])):
        extra = _by_name(side, *max(keys.items(), key=lambda pair: pair[1].n_unique()))
    elif names and side.frame.width > 1 and (named := _naming_files(source, how, names)):
        extra = _by_name(*named, pl.Series(names), files=True)
    elif row := side.column(ROW):
        extra = _by_name(side, row, pl.int_range(1, n + 1, eager=True).cast(pl.String), strict=True)
    else:
        extra = _in_order(side, n, index)
    labels = _as_labels(extra, source, how)
    if both := [name for name in labels.frame.columns if name in table.frame.columns]:
        raise InputError(
            f"Both the table and {side.place} have a column named {listing(both)}. "
            "Rename one, or leave out --labels."
        )
    frame, notes = table.frame.hstack(labels.frame), table.notes + labels.notes
    return table._replace(frame=frame, notes=notes, files=table.files + labels.files, label=None)


def labels_of_files(source: Any, files: Sequence[str], how: Reading) -> Table:
    """With one row for each of the ``files``, which is blank for one that the source omits."""
    if (named := _naming_files(source, side_reading(how), files)) is None:
        raise InputError(
            f"No column of the labels holds the names of files, such as {quote(files[0])}. Add one."
        )
    return _as_labels(_by_name(*named, pl.Series(files), files=True), source, how)


def _shared_columns(side: Attachment, table: pl.DataFrame) -> dict[str, pl.Series]:
    """The table's, by the labels' names. Two that pandas wrote without a name may count different things."""
    names = {name: column_named(table.columns, name) for name in side.frame.columns}
    shared = {name: as_text(table[own]) for name, own in names.items() if own and own not in LABEL_NAMES}
    return {
        name: own
        for name, own in shared.items()
        if not name.startswith("unnamed") or own.equals(side.text(name)) or own.str.contains(r"\D").any()
    }


def _naming_files(source: Any, how: Reading, files: Sequence[str]) -> tuple[Attachment, str] | None:
    """The source, and the column that names most of the files."""
    own = pl.Series(files)
    side = read_attachment(source, how, "labels")
    if isinstance(source, Path) and len(find_names(pl.Series(side.frame.columns), own, files=True)):
        how = how._replace(header=0)  # its first line names a file
        side = read_attachment(source, how, "labels")
    columns = side.frame.select(~pl.selectors.float()).columns
    n_named = {name: find_names(side.text(name), own, files=True)[POSITION].n_unique() for name in columns}
    if not any(n_named.values()):
        return None
    key = max(n_named, key=n_named.__getitem__)
    return read_attachment(source, how, "labels", [key], numbers=True) if side.frame.width > 2 else side, key


def _by_name(
    side: Attachment, key: str, own: pl.Series, *, files: bool = False, strict: bool = False
) -> Attachment:
    """An entry for each of the table's rows. The labels may name other samples too, unless ``strict``."""
    names = side.text(key)
    if names.equals(own, check_names=False):
        return side._replace(frame=side.frame.drop(key))
    found = find_names(names, own, files=files)
    several = found.filter(pl.col(ENTRY).is_duplicated())
    if len(several) and (files or own.is_duplicated().sum() < len(own) / 2):  # or else they are replicates
        entry = several[ENTRY][0]
        rows = own[several.filter(pl.col(ENTRY) == entry)[POSITION]]
        raise side.fault(
            entry,
            f"{quote(names[entry])} could be {listing(rows)}. Write the file's whole path within the folder."
            if files
            else f"{quote(names[entry])} names {count(len(rows), 'row')}. Give each row an ID of its own.",
        )
    if len(again := found.filter(~pl.col(POSITION).is_first_distinct())):
        raise side.fault(again[ENTRY][0], f"{quote(own[again[POSITION][0]])} is listed again. Keep one line.")
    entries = pl.repeat(None, len(own), dtype=pl.Int64, eager=True).scatter(found[POSITION], found[ENTRY])
    absent = names[np.setdiff1d(np.arange(len(names)), found[ENTRY])].drop_nulls()
    if found.is_empty() or (strict and len(absent)):
        raise InputError(
            f"{side.place} has {listing(absent, 3)} in its column {quote(key)}, and the table has "
            f"{listing(own.drop_nulls(), 3)}. Check that the labels are of this table."
        )
    notes = [Caution(f"No sample was found for {listing(absent)}.")] * bool(len(absent))
    if entries.has_nulls():
        notes.append(Caution(f"There is no row for {listing(own.filter(entries.is_null()))}."))
    return side._replace(frame=_gathered(side.frame.drop(key), entries), notes=(*side.notes, *notes))


def _gathered(frame: pl.DataFrame, entries: pl.Series) -> pl.DataFrame:
    return frame.select(pl.all().gather(entries))  # a null gives a blank row


def _in_order(side: Attachment, n_rows: int, index: Any) -> Attachment:
    if side.index is not None and (index is not None or isinstance(side.index, list)):
        entries = entry_of_each_row(side.index, index, n_rows, side.place, partial=True)
        if entries is not None:
            return side._replace(frame=_gathered(side.frame, pl.Series(entries).replace(-1, None)))
    if len(side.frame) != n_rows:
        raise InputError(
            f"{side.place} has {count(len(side.frame), 'label')} for {count(n_rows, 'sample')}. Give one "
            "line to each sample, in the same order, or give both a column of IDs. If each column of the "
            "data is a sample, say so with --samples-in-columns."
        )
    return side


def _as_labels(side: Attachment, source: Any, how: Reading) -> Table:
    """A lone column is the label, unless the user knows it by its own name. Notes name the file."""
    frame = side.frame.drop(filter(None, map(side.column, (ROW, FINGERPRINT))))
    files = (source,) if isinstance(source, Path) else ()
    if frame.width == 1:
        is_known = frame.columns[0].casefold() in text_names(how.text_columns)
        frame = as_text(frame.to_series()).to_frame(None if is_known else LABEL_NAMES[0])
    opening = f"In {quote(source.name) if files else side.place}: "
    return Table(frame, pl.Series(), tuple(type(note)(opening + note) for note in side.notes), files)


def _bare_list(source: Any, how: Reading, n_rows: int) -> Attachment | None:
    """A file of nothing but labels, in which a blank line is a sample without one."""
    if not isinstance(source, Path) or not source.is_file():
        return None
    with reading(source):
        if signature(source) == NUMPY_SIGNATURE:
            array = load_array(source)
            if array.shape[1:] not in ((), (1,)) or array.dtype.kind not in "biufUS":
                raise InputError(
                    f"It holds {array.dtype} values in the shape {array.shape}. Save one label per row."
                )
            return Attachment.of(pl.DataFrame({LABEL_NAMES[0]: array.ravel().tolist()}), source)
        if (labels := read_list(source, how)) is None:
            return None
    first, last = labels[0] or "", max(labels.is_not_null().arg_true(), default=0) + 1
    is_one_more = last == n_rows + 1 and (labels == first).sum() == 1
    if not is_one_more and first.casefold() not in text_names(how.text_columns):
        return Attachment.of(labels[: max(n_rows, last)].to_frame(LABEL_NAMES[0]), source)
    note = f"The first line, {quote(first)}, is read as a header."
    return Attachment.of(labels[1 : max(n_rows + 1, last)].to_frame(first), source)._replace(notes=(note,))
