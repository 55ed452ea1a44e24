"""Any supported file or folder as a table of samples."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from ..features._columns import as_frame
from ..features._spectra import MIN_POINTS, axis_value
from ..features._units import NO_UNITS, Units, convert_axis, convert_values, unit_of_names
from ._files import looks_like_model, reading
from ._overrides import DEFAULTS, Reading, blank_codes
from ._parquet_folder import open_parquet
from ._pictures import pictures_table
from ._table import Table
from .instruments._formats import binary_reader
from .instruments._spectra import points_frame, spectra_table
from .instruments._text import is_one_spectrum
from .tables._arrays import typed_table
from .tables._rows import read_sheet
from .tables._sheet import open_file, orient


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
        table = _read_rows(path, how, features)
    table = table or spectra_table(path, labels, how)
    with reading(path):
        return _finished(table, how, units)


def frame_table(frame: Any, how: Reading = DEFAULTS, units: Units = NO_UNITS) -> Table:
    """A pandas or polars frame, read as a Parquet file of it would be."""
    return _finished(typed_table(as_frame(frame), (), how.text_columns), how, units)


def _read_rows(path: Path, how: Reading, features: Collection[str]) -> Table | None:
    """None for instrument files."""
    if looks_like_model(path):
        raise InputError("It is a saved model, not a table. It can be the first argument of dubio classify.")
    if not open_parquet(path) if path.is_dir() else binary_reader(path):
        return None
    if isinstance(sheet := open_file(path, how), Table):
        return sheet
    if is_one_spectrum(sheet, path, how, features):
        return None
    return read_sheet(orient(sheet, how, features), path, how)[0]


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
