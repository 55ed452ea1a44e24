"""Any supported file or folder as a table of samples."""

import os
import re
import warnings
from pathlib import Path

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import listing, quote
from ..features._spectra import spectral_axis
from ._source import Caution, Table, TextColumns, reading, signature, text_names, text_positions
from .instruments._formats import binary_reader, two_columns
from .instruments._spectra import list_files, spectra_table
from .tables._arrays import NUMPY_SIGNATURE, PARQUET_SIGNATURE, read_numpy, read_parquet
from .tables._delimited import Delimited
from .tables._labels import labels_by_row
from .tables._layout import find_layout
from .tables._sheet import open_sheet, read_sheet

MIN_SPECTRUM_POINTS = 32  # different intensities; a column of class codes has fewer
MAX_SPECTRUM_BYTES = 2**23  # two columns of text this long would pass the limit on columns
_AXIS_WORD = re.compile(r"wave|shift|raman|axis|\bnm\b|cm\W{0,2}1|1/cm|cm⁻¹", re.IGNORECASE)


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    labels: str | os.PathLike[str] | None = None,
) -> pl.DataFrame:
    """Read a table as the command line does, with one row for each sample.

    A column named label or class stays text. A warning names any cell or row that could not be
    taken as it stands.

    Parameters
    ----------
    path : path
        CSV, TSV or space-separated text (gzipped or not), a workbook, Parquet, .npy, an instrument
        file, or a folder of instrument or Parquet files.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1.
    labels : path, optional
        A file with one label for each row or, for instrument files, a table of file names and labels.
    """
    table = read_source(path, sheet=sheet, labels=labels)
    for note in table.notes:
        if isinstance(note, Caution):
            warnings.warn(note, stacklevel=2)
    return table.frame


def read_source(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    labels: str | os.PathLike[str] | None = None,
    text_columns: TextColumns = (),
) -> Table:
    """`read_table`, with each row's origin and the notes. ``text_columns`` stay as the file spells them."""
    path, labels = Path(path), None if labels is None else Path(labels)
    table = _read_rows(path, sheet, text_columns)
    if table is None:
        return spectra_table(path, labels, text_columns)
    if labels is None:
        return table
    extra = labels_by_row(labels, table.frame.height, [c for c in text_columns if isinstance(c, str)])
    if shared := [name for name in extra.frame.columns if name in table.frame.columns]:
        raise InputError(
            f"Both {quote(path.name)} and {quote(labels.name)} have a column named {listing(shared)}. "
            "Rename one, or leave out --labels."
        )
    notes = (*table.notes, *(type(note)(f"In {quote(labels.name)}: {note}") for note in extra.notes))
    return Table(table.frame.hstack(extra.frame), table.source, notes, table.files + extra.files)


def parquet_files(path: Path) -> list[Path]:
    """The files of a folder that holds only Parquet, in name order. Empty for any other path."""
    if not path.is_dir():
        return []
    files = [file for file in list_files(path) if not file.name.startswith("_")]  # Spark's _SUCCESS
    return files if all(file.suffix.lower() == ".parquet" for file in files) else []


def _read_rows(path: Path, sheet: str | int | None, text_columns: TextColumns) -> Table | None:
    """The table at ``path``, or None if it is instrument files that are there."""
    if path.is_dir():
        if not (files := parquet_files(path)):
            return None
        with reading(path):
            return read_parquet(files, text_columns)
    with reading(path):
        start = signature(path)
        if start == PARQUET_SIGNATURE or path.suffix.lower() == ".parquet":
            return read_parquet([path], text_columns)
        if start == NUMPY_SIGNATURE:
            return read_numpy(path, text_columns)
        if binary_reader(path):
            return None
        rows = open_sheet(path, sheet, text_columns)
        if isinstance(rows, Delimited) and _is_one_spectrum(rows, text_columns):
            return None
        return read_sheet(rows, path, text_columns)


def _is_one_spectrum(rows: Delimited, text_columns: TextColumns) -> bool:
    """Whether two columns of text are an axis and its intensities, not two measurements of many samples."""
    if len(rows.data) > MAX_SPECTRUM_BYTES or not rows.head or sum(map(bool, rows.head[-1])) > 2:
        return False
    layout = find_layout(rows.head, text_names(text_columns))
    names = ["column_1", "column_2"] if layout.header is None else rows.head[layout.header]
    if len(layout.numeric) != 2 or text_positions(names, text_columns):
        return False
    if layout.header == 0 and not _AXIS_WORD.search(names[0]):
        return False
    try:
        scan = two_columns(rows.data)
    except InputError:
        return False
    return len(np.unique(scan.values)) >= MIN_SPECTRUM_POINTS and spectral_axis(scan.axis) is not None
