"""The public readers: a table as a frame, and spectra as arrays."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from .._errors import InputError
from ..features._spectra import detector_overlap, overlap_note
from ._formats import read_source, spectral_points
from ._overrides import DEFAULTS, Reading
from ._table import LABEL_NAMES, Caution, Table, cautions
from .instruments._spectra import TEXT_SUFFIXES, gather_spectra
from .side._labels import with_labels


@dataclass(frozen=True, eq=False)
class Spectra:
    """Spectra on one axis.

    Attributes
    ----------
    axis : ndarray of shape (points,)
        Wavenumbers or wavelengths, in the order of the file, or of a typical one.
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
    doubtful guesses, and rows that are left out though they may be samples. NA and the like are just missing.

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
    table = _labelled(read_source(Path(path), how, labels and Path(labels)), labels, how)
    _warn_of(table.notes)
    if table.image is not None:
        paths = [str(Path(path, name).absolute()) for name in table.source]
        return table.frame.with_columns(pl.Series(table.image, paths))
    return table.frame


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
        axis, values, about = gather_spectra(path, labels, DEFAULTS)
    except InputError:
        if not path.is_file() or (found := _from_table(path, labels)) is None:
            raise
        axis, values, about = found
    else:
        about = _labelled(about, labels, DEFAULTS)
    _warn_of(about.notes)
    classes = next((tuple(column) for column in about.frame if column.name.casefold() in LABEL_NAMES), None)
    return Spectra(axis, values, tuple(about.source), classes, tuple(map(str, about.notes)))


def _labelled(table: Table, labels: str | os.PathLike[str] | None, how: Reading) -> Table:
    return table if labels is None else with_labels(table, Path(labels), how)


def _warn_of(notes: Iterable[str]) -> None:
    """Warn the caller of a public reader."""
    for note in cautions(notes):
        warnings.warn(note, stacklevel=3)


def _from_table(path: Path, labels: Path | None) -> tuple[np.ndarray, np.ndarray, Table] | None:
    """The columns that are named by an axis, if the file is a table that has them."""
    try:
        table = read_source(path)
    except InputError:
        if path.suffix.lower() in TEXT_SUFFIXES:  # what it lacks as one spectrum says more
            return None
        raise
    table = _labelled(table, labels, DEFAULTS)
    points, axis = spectral_points(table.frame)
    if (overlap := detector_overlap(axis)) is None:
        return None
    if overlap.any():
        table = table._replace(notes=(*table.notes, Caution(overlap_note(axis, overlap))))
    frame = table.frame.with_columns(table.frame[table.label].alias(LABEL_NAMES[0]) if table.label else [])
    unique = (c for c in table.frame if c.dtype == pl.String and c.is_unique().all() and not c.has_nulls())
    names = next(unique, pl.Series([f"{path.name}#{k + 1}" for k in range(frame.height)]))
    values = frame[points].cast(pl.Float64).to_numpy()
    return axis[~overlap], values[:, ~overlap], Table(frame, names, table.notes)
