"""Labels that come apart from their table, with any columns beside them."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import count, listing, quote, quote_path
from ...features._columns import as_text
from ...features._screening import named_like_id
from .._column_roles import ColumnRoles, find_column
from .._dataset import Dataset, join_inputs
from .._files import reading, signature
from .._formats import read_list
from .._input import whole_input
from .._overrides import Reading, blank_codes, text_names
from .._table import LABEL_NAMES, Caution, Table
from ..tables._typed import NUMPY_SIGNATURE, load_array
from ._attachment import FINGERPRINT, ROW, Attachment, read_attachment, side_reading
from ._matching import ENTRY, POSITION, Key, match_rows, possible_keys


def with_labels(table: Table, source: Any, how: Reading, given: Any = None, id: str | None = None) -> Table:
    """The ``table`` was read from what was ``given``. A row that the labels omit is blank."""
    dataset = _as_dataset(table, how, given, id)
    n, of_files = len(dataset), table.source.dtype == pl.String
    side, key = _read(dataset, source)
    if key is None and of_files:
        raise InputError(
            f"No column of the labels holds the names of files, such as {quote(table.source[0])}. Add one."
        )
    if key is None and side.index is None and not side.column(ROW) and len(side.frame) != n:
        raise InputError(
            f"{side.place} has {count(len(side.frame), 'label')} for {count(n, 'sample')}, where a blank "
            "line counts as one. Give one line to each sample, in the same order, or give both a column of "
            "IDs. If each column of the data is a sample, say so with --samples-in-columns."
        )
    frame, notes = _in_table_order(dataset, side, key)
    frame = frame.drop(filter(None, [key and key.name, side.column(ROW), side.column(FINGERPRINT)]))
    if frame.width == 1:  # the label, which the user may know by its own name
        is_known = frame.columns[0].casefold() in text_names(how.text_columns)
        frame = as_text(frame.to_series()).to_frame(None if is_known else LABEL_NAMES[0])
    frame = frame.drop(filter(None, [table.image, table.split]), strict=False)
    if both := [name for name in frame.columns if name in table.frame.columns]:
        raise InputError(
            f"Both the table and {side.place} have a column named {listing(both)}. "
            "Rename one, or leave out --labels."
        )
    frame, code_notes = blank_codes(frame, how.missing)
    files = (source,) if isinstance(source, Path) else ()
    opening = f"In {quote(source.name) if files else side.place}: "
    notes = [type(note)(opening + note) for note in (*side.notes, *notes, *code_notes)]
    columns = [*frame, *table.frame] if of_files and not table.image else [*table.frame, *frame]
    return table._replace(
        frame=pl.DataFrame(columns), notes=(*table.notes, *notes), files=table.files + files, label=None
    )


def _as_dataset(table: Table, how: Reading, given: Any, id: str | None) -> Dataset:
    """A file's spectra share its name, and the names above a turned sheet count as those of files."""
    if table.source.dtype == pl.String:
        table = table._replace(source=table.source.str.replace(r"#\d+$", ""))
    elif table.names is not None:
        table = table._replace(source=table.names)
    frame = table.frame if table.frame.width else table.source.to_frame()
    roles = ColumnRoles(id=id and find_column(frame.columns, id), image=tuple(filter(None, [table.image])))
    return join_inputs([whole_input(given, "", table._replace(frame=frame))], [roles], how, map)


def _read(dataset: Dataset, source: Any) -> tuple[Attachment, Key | None]:
    """The labels, and the key that names most of the table's samples. They may name others too."""
    how = side_reading(dataset)
    table = dataset.inputs[0].table
    if table.sheet is None and not any(file.suffix.lower() == ".mat" for file in table.files):
        how = how._replace(sheet=dataset.reading.sheet)  # for which the table has no use
    if isinstance(source, Path) and source.is_file() and (side := _bare_list(source, how, len(dataset))):
        return side, None
    names = [one.name for one in dataset.head if not one.dtype.is_float()]
    side = read_attachment(source, how, "labels", names)
    key = _best_key(dataset, side) if side.frame.width > 1 else None
    if key and isinstance(source, Path) and len(key.find(pl.Series([key.name]))):
        how = how._replace(header=0)  # its first line names a sample
        side = read_attachment(source, how, "labels")
        key = _best_key(dataset, side)
    if side.frame.width > (2 if key else 1):  # the other columns may hold numbers
        side = read_attachment(source, how, "labels", [key.name] if key else [], numbers=True)
    return side, key


def _best_key(dataset: Dataset, side: Attachment) -> Key | None:
    def n_named(key: Key) -> int:
        """A column that is plainly meant as a key counts even if it finds nothing, so that it is refused."""
        names, is_shared = side.text(key.name), side.column(key.own.name) == key.name
        numbers = names.cast(pl.Int64, strict=False)
        if not is_shared and 2 * names.n_unique() <= len(names) > 2:  # classes, which may look like IDs
            return 0
        if key.name.startswith("unnamed") and not numbers.has_nulls():  # pandas counts from 0, and R from 1
            return len(names) if names.sort().equals(key.own.sort()) else 0
        only_counts = not numbers.has_nulls() and numbers.is_sorted()
        is_meant = is_shared or (named_like_id(key.name) and names.is_unique().all() and not only_counts)
        return key.own[key.find(names)[POSITION]].n_unique() + int(is_meant)

    columns = [one.name for one in side.frame if not one.dtype.is_float() and one.name not in LABEL_NAMES]
    best, most = None, 0
    for key in possible_keys(dataset, columns):
        if most <= len(dataset) and (n := n_named(key)) > most:  # or else none can be better
            best, most = key, n
    return best and best._replace(replicates=best.files or 2 * best.own.is_duplicated().sum() >= len(dataset))


def _in_table_order(dataset: Dataset, side: Attachment, key: Key | None) -> tuple[pl.DataFrame, list[str]]:
    """A line for each row, blank where the labels have none, and notes on what has no match."""
    notes: list[str] = []
    if key:
        own, names = key.own, side.text(key.name)
        known = np.isin(np.arange(len(names)), key.find(names)[ENTRY])
        side = match_rows(dataset, side, [], known if known.any() else None, key)  # if none is, it says why
        if len(absent := names.filter(~known).drop_nulls()):
            notes.append(Caution(f"No sample was found for {listing(absent)}."))
    else:
        own = pl.int_range(1, len(dataset) + 1, eager=True)
        side = match_rows(dataset, side, [*filter(None, [side.column(ROW)])])
    if len(again := (~pl.Series(side.rows).is_first_distinct()).arg_true()):
        raise side.fault(again[0], f"{quote(own[int(side.rows[again[0]])])} is listed again. Keep one line.")
    entries = pl.repeat(None, len(own), dtype=pl.Int64, eager=True).scatter(side.rows, range(len(side.rows)))
    if len(omitted := own.filter(entries.is_null()).unique(maintain_order=True)):
        notes.append(Caution(f"There is no row for {listing(omitted)}."))
    return side.frame.select(pl.all().gather(entries)), notes


def _bare_list(path: Path, how: Reading, n_rows: int) -> Attachment | None:
    """A file of nothing but labels, in which a blank line is a sample without one."""
    with reading(path):
        is_array = signature(path) == NUMPY_SIGNATURE
        labels = _read_array(path) if is_array else read_list(path, how)
    if labels is None:
        return None
    name, notes = LABEL_NAMES[0], []
    if not is_array:
        first, last = labels[0] or "", max(labels.is_not_null().arg_true(), default=0) + 1
        is_one_more = last == n_rows + 1 and (labels == first).sum() == 1
        if is_one_more or first.casefold() in text_names(how.text_columns):
            notes.append(f"The first line, {quote(first)}, is read as a header.")
            name, labels, last = first, labels[1:], last - 1
        labels = labels[: max(n_rows, last)]
    lines = pl.int_range(1, len(labels) + 1, eager=True)
    return Attachment(labels.to_frame(name), lines, quote_path(path), notes=tuple(notes))


def _read_array(path: Path) -> pl.Series:
    array = load_array(path)
    if array.shape[1:] not in ((), (1,)) or array.dtype.kind not in "biufUS":
        raise InputError(f"It holds {array.dtype} values in the shape {array.shape}. Save one label per row.")
    return pl.Series(array.ravel().tolist())
