"""What the readers hand on: a table, where each row came from, and the choices made on the way."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import polars as pl

from .._wording import listing
from ..features._units import NO_UNITS, Units

LABEL_NAMES = ("label", "class")


class Table(NamedTuple):
    frame: pl.DataFrame
    source: pl.Series  # each row's line in the user's sheet, or its file's name
    notes: tuple[str, ...] = ()  # every choice made for the user
    files: tuple[Path, ...] = ()  # everything that was read
    label: str | None = None  # the column that the file itself marks as the label
    aside: tuple[str, ...] = ()  # the columns that it marks as no features
    sheet: str | None = None  # of a workbook
    units: Units = NO_UNITS  # of spectra
    encoding: str | None = None  # of text that was not Unicode
    image: str | None = None  # the column of paths, for a folder of pictures
    split: str | None = None  # the column that its subfolders such as train and test give
    names: pl.Series | None = None  # of the samples, if they headed the sheet's columns
    positions: Mapping[str, int] = {}  # of its columns in the sheet, from 0


class Caution(str):
    """A note that some of the file's data was changed, left out or open to another reading."""


def cautions(notes: Iterable[str]) -> tuple[str, ...]:
    return tuple(note for note in notes if isinstance(note, Caution))


def subfolder_labels(subfolders: list[str | None], notes: list[str]) -> pl.DataFrame:
    """The label's column, if any file lies in a subfolder."""
    if not (classes := dict.fromkeys(filter(None, subfolders))):
        return pl.DataFrame()
    notes.append(f"The labels are the names of the subfolders: {listing(classes)}.")
    return pl.DataFrame({LABEL_NAMES[0]: subfolders})
