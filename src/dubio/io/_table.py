"""Any supported file or folder as a table of samples."""

import os
import warnings
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import polars as pl

from .._errors import InputError
from .._wording import listing, quote
from ._overrides import NO_OVERRIDES, Overrides
from ._parquet_folder import parquet_files
from ._source import Caution, Table, TextColumns, reading, signature
from .instruments._formats import binary_reader
from .instruments._spectra import spectra_table
from .instruments._text import is_one_spectrum
from .models._file import looks_like_model
from .tables._arrays import NUMPY_SIGNATURE, is_parquet, read_numpy, read_parquet
from .tables._labels import labels_by_name, labels_by_row
from .tables._matlab import is_matlab, read_matlab
from .tables._missing_codes import blank_codes
from .tables._samples import SheetSource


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
) -> pl.DataFrame:
    """Read a table as the command line does, with one row for each sample.

    A column named label or class stays text. A warning names any cell or row that could not be
    taken as it stands.

    Parameters
    ----------
    path : path
        CSV, TSV or space-separated text (gzipped or not), ARFF, Orange's .tab, a workbook, Parquet,
        .npy, .mat, an instrument file, or a folder of instrument or Parquet files.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1, or the name of a MATLAB file's matrix.
    labels : path, optional
        A file with one label for each row or, for instrument files, a table of file names and labels.
    separator : str, optional
        One character, or "tab", or "space" for any run of white space.
    decimal : {".", ","}, optional
    header : int, optional
        The header's line, from 1, or 0 if there is none.
    missing : str, float or a list of them
        Codes for a missing value. "age=-1" is a code of one column.
    samples_in_columns : bool, optional
        Whether each column of the file is a sample.
    """
    overrides = Overrides.parse(separator, decimal, header, missing, samples_in_columns)
    table = read_source(path, sheet=sheet, labels=labels, overrides=overrides)
    warn_of(table.notes)
    return table.frame


def warn_of(notes: Iterable[str]) -> None:
    """Warn the caller of a public reader."""
    for note in notes:
        if isinstance(note, Caution):
            warnings.warn(note, stacklevel=3)


def read_source(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    labels: str | os.PathLike[str] | None = None,
    text_columns: TextColumns = (),
    overrides: Overrides = NO_OVERRIDES,
    features: Collection[str] = (),
) -> Table:
    """`read_table`, with each row's origin and the notes.

    ``text_columns`` stay as the file spells them. ``features`` are the names that a batch should have.
    """
    path, labels = Path(path), None if labels is None else Path(labels)
    table, names = _read_rows(SheetSource(path, sheet, text_columns, overrides, features))
    if table is None:
        table = spectra_table(path, labels, text_columns)
    elif labels is not None:
        table = _with_labels(table, path, labels, names, [c for c in text_columns if isinstance(c, str)])
    frame, notes = blank_codes(table.frame, overrides.missing)
    return table._replace(frame=frame, notes=(*table.notes, *notes))


def _read_rows(source: SheetSource) -> tuple[Table | None, list[str] | None]:
    """The table, or None for instrument files, and the samples' names if they headed its columns."""
    path, sheet, text_columns, overrides, _ = source
    if path.is_dir():
        if not (files := parquet_files(path)):
            return None, None
        with reading(path):
            return read_parquet(files, text_columns, path), None
    with reading(path):
        if looks_like_model(path):
            raise InputError(
                "It is a saved model, not a table. It can be the first argument of dubio classify."
            )
        if is_parquet(path):
            return read_parquet([path], text_columns), None
        if signature(path) == NUMPY_SIGNATURE:
            return read_numpy(path, text_columns, overrides.samples_in_columns), None
        if is_matlab(path):
            return read_matlab(path, sheet, text_columns, overrides.samples_in_columns), None
        if binary_reader(path):
            return None, None
        arranged = source.open()
        if overrides.samples_in_columns is None and is_one_spectrum(source, arranged.sheet, arranged.layout):
            return None, None
        arranged = source.orient(arranged)
        table, _ = source.read(arranged)
    first = table.frame.to_series()
    named = arranged.transposed and first.dtype == pl.String
    return table, first.fill_null("").to_list() if named else None


def _with_labels(
    table: Table, path: Path, labels: Path, names: list[str] | None, text_columns: TextColumns
) -> Table:
    if names is None:
        extra = labels_by_row(labels, table.frame.height, text_columns)
    else:
        extra = labels_by_name(labels, names, text_columns)
    if shared := [name for name in extra.frame.columns if name in table.frame.columns]:
        raise InputError(
            f"Both {quote(path.name)} and {quote(labels.name)} have a column named {listing(shared)}. "
            "Rename one, or leave out --labels."
        )
    notes = (*table.notes, *(type(note)(f"In {quote(labels.name)}: {note}") for note in extra.notes))
    return Table(
        table.frame.hstack(extra.frame), table.source, notes, table.files + extra.files, aside=table.aside
    )
