"""Any supported file or folder as a table of samples."""

import os
import warnings
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from ..features._alignment import index_of
from ..features._columns import as_frame
from ..features._spectra import MIN_POINTS, axis_value
from ..features._units import NO_UNITS, Units, convert_axis, convert_values, unit_of_names
from ._overrides import DEFAULTS, Reading
from ._parquet_folder import open_parquet
from ._pictures import pictures_table
from ._source import Table, cautions, looks_like_model, reading
from .instruments._formats import binary_reader
from .instruments._spectra import points_frame, spectra_table
from .instruments._text import is_one_spectrum
from .side._labels import with_labels
from .tables._arrays import typed_table
from .tables._cells import blank_codes
from .tables._rows import read_sheet
from .tables._sheet import arrange, open_file, orient


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    labels: str | os.PathLike[str] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    missing: str | float | Sequence[str | float] = (),
    samples_in_columns: bool | None = None,
    encoding: str | None = None,
) -> pl.DataFrame:
    """Read a table as the command line does, with one row for each sample.

    A column named label or class stays text. Warnings name the cells that could not be taken as they stand,
    doubtful guesses, and rows that are left out below the header. A blank, NA and the like are just missing.

    Parameters
    ----------
    path : path
        CSV, TSV or space-separated text (gzipped or not), JSON Lines, ARFF, Orange's .tab, a workbook,
        Parquet, .npy, .mat, an instrument file, or a folder of instrument files, Parquet files or pictures.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1, or the name of a MATLAB file's matrix.
    labels : path, optional
        A file with one label for each row, or a table of labels beside IDs or the names of files.
    separator : str, optional
        One character, or "tab", or "space" for any run of white space.
    decimal : {".", ","}, optional
    header : int, optional
        The header's line, from 1, or 0 if there is none.
    missing : str, float or a list of them
        Codes for a missing value. "age=-1" is a code of one column.
    samples_in_columns : bool, optional
        Whether each column of the file is a sample.
    encoding : str, optional
        Such as "cp1250" or "gbk", for text that is not plainly Unicode.
    """
    how = Reading(sheet, (), separator, decimal, header, missing, samples_in_columns, encoding).parsed()
    table = read_source(path, how, labels)
    warn_of(table.notes)
    if table.image is not None:
        paths = [str(Path(path, name).absolute()) for name in table.source]
        return table.frame.with_columns(pl.Series(table.image, paths))
    return table.frame


def warn_of(notes: Iterable[str]) -> None:
    """Warn the caller of a public reader."""
    for note in cautions(notes):
        warnings.warn(note, stacklevel=3)


def read_source(
    path: str | os.PathLike[str],
    how: Reading = DEFAULTS,
    labels: Any = None,
    features: Collection[str] = (),
    units: Units = NO_UNITS,
) -> Table:
    """`read_table`, with each row's origin and the notes.

    ``text_columns`` stay as the file spells them. ``features`` and ``units`` are those of training.
    """
    path, labels = Path(path), Path(labels) if isinstance(labels, str | os.PathLike) else labels
    with reading(path):
        if path.is_dir() and (pictures := pictures_table(path, labels, how.text_columns, features)):
            return pictures
        table, names = _read_rows(path, how, features)
    if table is None:
        table = spectra_table(path, labels, how)
    elif labels is not None:
        table = with_labels(table, labels, how, names)
    with reading(path):
        return _finished(table, how, units)


def frame_table(frame: Any, how: Reading = DEFAULTS, labels: Any = None, units: Units = NO_UNITS) -> Table:
    """A pandas or polars frame, read as a Parquet file of it would be."""
    table = typed_table(as_frame(frame), (), how.text_columns)
    if labels is not None:
        table = with_labels(table, labels, how, index=index_of(frame))
    return _finished(table, how, units)


def _read_rows(path: Path, how: Reading, features: Collection[str]) -> tuple[Table | None, list[str]]:
    """The table, or None for instrument files, and the samples' names if they headed its columns."""
    if looks_like_model(path):
        raise InputError("It is a saved model, not a table. It can be the first argument of dubio classify.")
    is_spectra = not open_parquet(path) if path.is_dir() else binary_reader(path)
    if is_spectra:
        return None, []
    if isinstance(sheet := open_file(path, how), Table):
        return sheet, []
    if is_one_spectrum(arranged := arrange(sheet, how), path, how, features):
        return None, []
    table, _ = read_sheet(arranged := orient(arranged, how, features), path, how)
    names = table.frame.to_series()
    named = arranged.turned_at is not None and names.dtype == pl.String
    return table, names.to_list() if named and names.drop_nulls().n_unique() == len(names) else []


def _finished(table: Table, how: Reading, wanted: Units) -> Table:
    """With the user's codes blank, and any spectra in the units of training where both are known."""
    frame, notes = blank_codes(table.frame, how.missing)
    points = [c.name for c in frame if c.dtype.is_numeric() and axis_value(c.name) is not None]
    own = Units(table.units.axis or unit_of_names(points), table.units.values)
    units = Units(own.axis and (wanted.axis or own.axis), own.values and (wanted.values or own.values))
    if len(points) < MIN_POINTS:
        units = NO_UNITS
    elif units != own:
        axis = convert_axis(np.array([axis_value(name) for name in points]), own.axis, units.axis)
        values = convert_values(frame[points].to_numpy().astype(np.float64), own.values, units.values)
        frame = pl.DataFrame([*frame.drop(points), *points_frame(axis, values)])
        changes = " and ".join(
            f"from {old} to {new}" for old, new in zip(own, units, strict=True) if old != new
        )
        notes.append(f"The spectra are converted {changes}, as in training.")
    return table._replace(frame=frame, notes=(*table.notes, *notes), units=units)
