"""Spectra as arrays, from instrument files or from a table."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from .._errors import InputError
from ..features._spectra import axis_value, detector_overlap, overlap_note
from ._overrides import Reading
from ._source import LABEL_NAMES, Caution, Table
from ._table import read_source, warn_of
from .instruments._formats import TEXT_SUFFIXES
from .instruments._spectra import gather


@dataclass(frozen=True, eq=False)
class Spectra:
    """Spectra on one axis.

    Attributes
    ----------
    axis : ndarray of shape (points,)
        Wavenumbers or wavelengths, in the order of the (first) file.
    values : ndarray of shape (n, points)
    names : tuple of str
        Each spectrum's file within the folder, with ``#1``, ``#2``, … if the file holds several.
        In a table, its name if it has one.
    labels : tuple of str or None
        Each spectrum's class (None where it has none), or None if there are no labels at all.
    notes : tuple of str
        The choices made in reading.
    """

    axis: np.ndarray
    values: np.ndarray
    names: tuple[str, ...]
    labels: tuple[str | None, ...] | None
    notes: tuple[str, ...]


def read_spectra(path: str | os.PathLike[str], *, labels: str | os.PathLike[str] | None = None) -> Spectra:
    """Read an instrument file, or every one in a folder.

    JCAMP-DX, OMNIC, PerkinElmer, Renishaw WDF and Bruker OPUS files need the ``instruments`` extra; SPC
    and text do not. Files on different axes are interpolated onto the range they share. A table of
    spectra, in its rows or its columns, is read too.

    Parameters
    ----------
    path : path
        A file or a folder. The subfolders of a folder are its classes.
    labels : path, optional
        A table with a column of file names and a column of labels, in place of subfolders.
    """
    path, labels = Path(path), None if labels is None else Path(labels)
    try:
        axis, values, about = gather(path, labels, Reading())
    except InputError:
        if not path.is_file() or (found := _from_table(path, labels)) is None:
            raise
        axis, values, about = found
    warn_of(about.notes)
    classes = next((tuple(column) for column in about.frame if column.name.casefold() in LABEL_NAMES), None)
    return Spectra(axis, values, tuple(about.source), classes, tuple(map(str, about.notes)))


def _from_table(path: Path, labels: Path | None) -> tuple[np.ndarray, np.ndarray, Table] | None:
    """The columns that are named by an axis, if the file is a table that has them."""
    try:
        table = read_source(path, labels=labels)
    except InputError:
        if path.suffix.lower() in TEXT_SUFFIXES:  # what it lacks as one spectrum says more
            return None
        raise
    points = [
        column for column in table.frame if column.dtype.is_numeric() and axis_value(column.name) is not None
    ]
    axis = np.array([axis_value(column.name) for column in points], dtype=np.float64)
    if (overlap := detector_overlap(axis)) is None:
        return None
    notes = (*table.notes, *([Caution(overlap_note(axis, overlap))] if overlap.any() else []))
    label = [table.frame[table.label].alias(LABEL_NAMES[0])] if table.label else []
    frame = table.frame.with_columns(label)
    names = next(
        (c for c in table.frame if c.dtype == pl.String and c.is_unique().all() and not c.has_nulls()), None
    )
    if names is None:
        names = pl.Series([f"{path.name}#{k + 1}" for k in range(frame.height)])
    values = pl.DataFrame(points).cast(pl.Float64).to_numpy()
    return axis[~overlap], values[:, ~overlap], Table(frame, names, notes, table.files)
