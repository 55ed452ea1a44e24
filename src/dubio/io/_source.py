"""What the readers hand on: a table, where each row came from, and the choices made on the way."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

import polars as pl

from .. import _limits
from .._errors import InputError
from .._wording import count, quote_path
from ..features._units import NO_UNITS, Units

LABEL_NAMES = ("label", "class")
TextColumns: TypeAlias = Collection[str | int]  # names, or numbers from 1

DESCRIPTION = re.compile(r"(readme|licen[cs]e|notice)\b.*|.*\.(md|json|ya?ml|crc|log)", re.IGNORECASE)
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "dubio-audit", "dubio-classify"}
_RESULTS = ("summary.json", "report.html")


class Table(NamedTuple):
    frame: pl.DataFrame
    source: pl.Series  # each row's line in the user's sheet, or its file's name
    notes: tuple[str, ...]  # every choice made for the user
    files: tuple[Path, ...]  # everything that was read
    label: str | None = None  # the column that the file itself marks as the label
    aside: tuple[str, ...] = ()  # the columns that it marks as no features
    sheet: str | None = None  # of a workbook
    units: Units = NO_UNITS  # of spectra
    encoding: str | None = None  # of text that was not Unicode
    image: str | None = None  # the column of paths, for a folder of pictures
    split: str | None = None  # the column that its subfolders such as train and test give
    names: pl.Series | None = None  # of the samples, if they headed the sheet's columns


class Caution(str):
    """A note that some of the file's data was changed, left out or open to another reading."""


def cautions(notes: Iterable[str]) -> tuple[str, ...]:
    return tuple(note for note in notes if isinstance(note, Caution))


def text_names(text_columns: TextColumns) -> set[str]:
    """The names, in lower case, of the columns that must stay text."""
    return {*LABEL_NAMES, *(column.strip().casefold() for column in text_columns if isinstance(column, str))}


def text_positions(names: Sequence[str], text_columns: TextColumns, *, labels: bool = True) -> set[int]:
    """Where those columns are. Digits are a column's number unless a column has them as its name."""
    wanted = text_names(text_columns) if labels else {str(c).strip().casefold() for c in text_columns}
    numbers = {int(c) for c in text_columns if str(c).isdecimal() and c not in names}
    return {i for i, name in enumerate(names) if name.casefold() in wanted or i + 1 in numbers}


def line_list(lines: Iterable[int], most: int = 5) -> str:
    """ "line 3", "lines 3 and 4" or "lines 3, 4, 5, 6, 7 and 2 more"."""
    parts = [str(line) for line in lines]
    if len(parts) == 1:
        return f"line {parts[0]}"
    if len(parts) > most:
        parts[most:] = [f"{len(parts) - most:,} more"]
    return f"lines {', '.join(parts[:-1])} and {parts[-1]}"


def check_width(n_columns: int) -> None:
    if n_columns > _limits.MAX_COLUMNS:
        raise InputError(
            f"It has {count(n_columns, 'column')}, and the limit is {_limits.MAX_COLUMNS:,}. "
            "Put one sample in each row, and bin or select the columns."
        )


def check_unpacked(n_bytes: int) -> None:
    if n_bytes > _limits.most_bytes():
        raise InputError(
            f"It unpacks to more than {_limits.size_limit()}. "
            "Use fewer rows or columns; a batch of any size can be a folder of Parquet files."
        )


def check_cells(n_cells: int) -> None:
    check_unpacked(8 * n_cells)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put the file's name to any fault met while reading it."""
    name = quote_path(path)
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{name} does not exist. Check the path.") from error
    except OSError as error:
        raise InputError(
            f"Cannot read {name}: {error.strerror or error}. Check the path and its permissions."
        ) from error
    except InputError as error:
        raise InputError(f"Cannot read {name}. {error}") from error


def signature(path: Path) -> bytes:
    """A file's first bytes, which tell its format more surely than its name."""
    if path.exists() and not path.is_file():  # a pipe would lose these bytes
        raise InputError("It is not an ordinary file. Save the data to a file, and give its path.")
    with path.open("rb") as stream:
        return stream.read(4)


def looks_like_model(path: Path) -> bool:
    """Whether this is a model and not a table, told so that a damaged model is refused as a model."""
    return path.is_file() and (path.suffix == ".dubio" or starts_as_model(path))


def starts_as_model(path: Path) -> bool:
    with path.open("rb") as file:  # a zip opens with its first entry's name
        return re.match(rb"(?s)PK.*(arrays/|dubio-model\.json)", file.read(64)) is not None


def list_files(folder: Path) -> list[Path]:
    """The files in and below a folder, by name, but for hidden ones, clutter and dubio's results."""
    files, seen = [], {folder.resolve()}

    def visit(directory: Path) -> None:
        for path in sorted(directory.iterdir()):
            if path.name.startswith((".", "~$")) or path.name.casefold() in _CLUTTER:
                continue
            if not path.is_dir():
                files.append(path)
            elif path.resolve() not in seen and not all((path / name).exists() for name in _RESULTS):
                seen.add(path.resolve())
                visit(path)

    with reading(folder):
        visit(folder)
    return files


def natural_order(path: Path) -> list[str]:
    """A key that sorts the numbers in a path by their value."""
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(32), name) for name in path.parts]
