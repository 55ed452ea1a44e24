"""Any supported file or folder as a table of samples, by way of the reader for its format."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from ..features._columns import as_frame
from ..features._pixels import SUFFIXES as PICTURE_SUFFIXES
from ..features._spectra import MIN_POINTS, axis_value
from ..features._units import NO_UNITS, Units, unit_of_names
from ._files import looks_like_model, reading, signature
from ._overrides import DEFAULTS, Reading, blank_codes
from ._parquet_folder import open_parquet
from ._pictures import pictures_table
from ._spreadsheets import unguarded
from ._table import Caution, Table
from .instruments._binary import binary_reader
from .instruments._spectra import gather_spectra
from .instruments._text import is_one_spectrum
from .tables._column_types import as_written
from .tables._decoding import WESTERN, read_text
from .tables._delimited import text_sheet
from .tables._samples import read_sheet
from .tables._sheet import Sheet
from .tables._typed import JSON_START, NUMPY_SIGNATURE, read_json_lines, read_matlab, read_numpy, typed_table
from .tables._workbook import SIGNATURES, read_workbook


def read_source(
    path: Path,
    how: Reading = DEFAULTS,
    labels: Any = None,
    features: Collection[str] = (),
    units: Units = NO_UNITS,
) -> Table:
    """``features`` and ``units`` are those of training.

    Where there are ``labels`` to be joined to it, a folder's subfolders give none.
    """
    with reading(path):
        if path.is_dir() and (pictures := pictures_table(path, labels, features)):
            return pictures
        table = _read_samples(path, how, features)
    if table is None:
        axis, values, table = gather_spectra(path, labels, how)
        table = table._replace(frame=_with_spectra(table.frame, axis, values))
    with reading(path):
        return _finished(table._replace(files=table.files or (path,)), how, units)


def frame_table(frame: Any, how: Reading = DEFAULTS, units: Units = NO_UNITS) -> Table:
    """A pandas or polars frame, read as a Parquet file of it would be."""
    return _finished(typed_table(as_frame(frame), how.text_columns), how, units)


def read_rows(path: Path, how: Reading) -> Table:
    """Never turned, and never taken for a spectrum."""
    opened = open_file(path, how)
    return opened if isinstance(opened, Table) else read_sheet(opened)


def read_list(path: Path, how: Reading) -> pl.Series | None:
    """Each line of a file that has one column, with null for a blank one."""
    unheaded = Reading(sheet=how.sheet, text_columns=how.text_columns, header=0, encoding=how.encoding)
    sheet = open_file(path, unheaded, spaces=False)
    if isinstance(sheet, Table) or any(any(row[1:]) for row in sheet.head) or not any(map(any, sheet.head)):
        return None
    return as_written(pl.Series([row[0] if row else "" for row in sheet.rows()]))


def open_file(path: Path, how: Reading, *, spaces: bool = True) -> Table | Sheet:
    """As its first bytes say. A format that carries its own types is a table at once."""
    if parquet := open_parquet(path):
        table = typed_table(parquet.collect(), how.text_columns)
        return table._replace(notes=parquet.notes + table.notes, files=tuple(parquet.lengths))
    if (start := signature(path)) == NUMPY_SIGNATURE:
        return read_numpy(path, how)
    if start == b"MATL" and path.suffix.lower() == ".mat":
        return read_matlab(path, how)
    if start in SIGNATURES:
        return read_workbook(path, how)
    data, encoding = read_text(path, how.encoding)
    if JSON_START.match(data) or (data and {".jsonl", ".ndjson"}.intersection(path.suffixes)):
        return read_json_lines(data, how)
    sheet = text_sheet(data, how, spaces=spaces)
    if not how.encoding and not encoding.startswith("utf"):
        note = f"The text is read as {encoding}. If its letters look wrong, name another with --encoding."
        sheet.notes = (note if encoding == WESTERN else Caution(note), *sheet.notes)
        sheet.encoding = encoding
    return sheet


def spectral_points(frame: pl.DataFrame) -> tuple[list[str], np.ndarray]:
    """The numeric columns that are named by a place on an axis, and those places."""
    places = {name: axis_value(name) for name, dtype in frame.schema.items() if dtype.is_numeric()}
    names = [name for name in places if places[name] is not None]
    return names, np.array([places[name] for name in names], np.float64)


def _read_samples(path: Path, how: Reading, features: Collection[str]) -> Table | None:
    """None for instrument files."""
    if looks_like_model(path):
        raise InputError("It is a saved model, not a table. It can be the first argument of dubio classify.")
    if path.is_file() and path.suffix.lower() in PICTURE_SUFFIXES:
        raise InputError("It is one picture. Give the folder that holds it, or a table of pictures' paths.")
    is_instruments = open_parquet(path) is None if path.is_dir() else binary_reader(path) is not None
    if is_instruments:
        return None
    if isinstance(sheet := open_file(path, how), Table):
        return sheet
    return None if is_one_spectrum(sheet, features) else _unguarded(read_sheet(sheet.oriented(features)))


def _unguarded(table: Table) -> Table:
    """Without the apostrophe that the page's named.csv has before a name or a cell such as +ve."""
    frame = table.frame.with_columns(map(unguarded, table.frame.select(pl.selectors.string())))
    taken = set(frame.columns)
    plain = zip(frame.columns, unguarded(pl.Series(frame.columns, dtype=pl.String)), strict=True)
    names = {old: new for old, new in plain if new not in taken}
    positions = {names.get(name, name): position for name, position in table.positions.items()}
    return table._replace(frame=frame.rename(names), positions=positions)


def _finished(table: Table, how: Reading, wanted: Units) -> Table:
    """With the user's codes blank, and any spectra in the units of training where both are known."""
    frame, notes = blank_codes(table.frame, how.missing)
    points, axis = spectral_points(frame)
    own = Units(table.units.axis or unit_of_names(points), table.units.values)
    units = Units(own.axis and (wanted.axis or own.axis), own.values and (wanted.values or own.values))
    if len(points) < MIN_POINTS:
        units = NO_UNITS
    elif units != own:
        values = frame[points].to_numpy().astype(np.float64)
        frame = _with_spectra(frame.drop(points), *own.convert(axis, values, units))
        notes.append(f"The spectra are converted {own.changes(units)}, as in training.")
    return table._replace(frame=frame, notes=(*table.notes, *notes), units=units)


def _with_spectra(frame: pl.DataFrame, axis: np.ndarray, values: np.ndarray) -> pl.DataFrame:
    # Seven digits are all that an instrument's float32 axis has; take more only to tell points apart.
    names = [f"{x:.7g}" for x in axis]
    if len(set(names)) < len(names):
        names = [repr(x) for x in axis.tolist()]
    points = pl.DataFrame(dict(zip(names, np.ascontiguousarray(values.T), strict=True)), nan_to_null=True)
    return pl.DataFrame([*frame, *points])
