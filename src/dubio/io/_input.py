"""One file, folder or frame that the user gave, as rows in parts."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from .._errors import InputError
from .._wording import quote_path
from ..features._source import Part
from ..features._units import NO_UNITS, Units
from ._files import reading
from ._formats import frame_table, read_source
from ._overrides import Reading
from ._parquet_folder import ParquetFiles, open_parquet, parquet_faults
from ._table import Table

PART_CELLS = 2**21  # 16 MB of float64: small beside memory, large beside the cost of opening a file
MOST_ROWS_WHOLE = 50_000  # a longer folder is read in parts
MOST_CELLS_WHOLE = 2**25  # and so is a longer file, if it is larger than this too
HEAD_ROWS = 1000
EMBEDDING_WIDTH = 384  # about what a column of texts or pictures adds to a row


class Input(NamedTuple):
    given: Any  # a Path, or a pandas or polars frame
    name: str  # as the results give it
    table: Table  # of a table that is read in parts, its first rows
    parts: tuple[Part, ...]

    @property
    def path(self) -> Path | None:
        return self.given if isinstance(self.given, Path) else None

    @property
    def place(self) -> str:
        """Its name in a message."""
        return self.name if self.path is None else quote_path(self.path)

    @property
    def columns(self) -> list[str]:
        return self.table.frame.columns

    @property
    def n_rows(self) -> int:
        return sum(part.length for part in self.parts)

    @property
    def is_own_frame(self) -> bool:
        """Whether its rows are those of a frame that was given. One of votes may have several for each."""
        return hasattr(self.given, "columns") and len(self.given) == self.n_rows

    @property
    def is_streamed(self) -> bool:
        return not isinstance(self.parts[0].rows, pl.DataFrame)


def input_names(given: Sequence[Any]) -> list[str]:
    """Each file by its name or, where two share one, by its path. Frames are numbered."""
    paths = [one for one in given if isinstance(one, Path)]
    for number, path in enumerate(paths):
        if path.resolve() in map(Path.resolve, paths[:number]):
            raise InputError(f"{quote_path(path)} is given twice. Give each file once.")
    names = {path: path.absolute().name for path in paths}
    if len(set(names.values())) < len(paths):
        names = {path: path.as_posix() for path in paths}
    frame = "frame {}" if len(given) > 1 else "the frame"
    return [names[one] if isinstance(one, Path) else frame.format(n) for n, one in enumerate(given, 1)]


def is_parquet_table(given: Any) -> bool:
    return _parquet(given) is not None


def is_long(given: Any) -> bool:
    """Whether it is Parquet that is better read in parts."""
    if (files := _parquet(given)) is None:
        return False
    n_rows = sum(files.lengths.values())
    return n_rows > MOST_ROWS_WHOLE and (
        given.is_dir() or n_rows * _head(files, Reading()).frame.width > MOST_CELLS_WHOLE
    )


def read_whole(
    given: Any,
    name: str,
    how: Reading,
    labels: Any = None,
    features: Collection[str] = (),
    units: Units = NO_UNITS,
) -> Input:
    """``features`` and ``units`` are those that a batch should have."""
    is_path = isinstance(given, Path)
    table = read_source(given, how, labels, features, units) if is_path else frame_table(given, how, units)
    if hasattr(given, "iloc"):  # the user may go on to sort their own in place
        given = given.copy(deep=False)
    return whole_input(given, name, table)


def whole_input(given: Any, name: str, table: Table) -> Input:
    return Input(given, name, table, (Part(table.frame, len(table.frame), name, _folder(given)),))


def read_in_parts(path: Path, name: str, how: Reading, n_embedded: int, with_others: bool = False) -> Input:
    """Plan the reading from the files' footers. ``with_others``, a part's name has its folder's too."""
    files = _parquet(home := path.absolute())  # a worker's folder is not ours
    assert files is not None
    if not sum(files.lengths.values()):
        raise InputError(f"The files in {quote_path(path)} have no rows. Write them again.")
    head = _head(files, how)._replace(files=tuple(files.lengths))
    size = max(1, PART_CELLS // (head.frame.width + EMBEDDING_WIDTH * n_embedded))
    folder, prefix, parts = _folder(path), f"{name}/" if with_others else "", []
    for file, n_rows in files.lengths.items():
        title = prefix + file.relative_to(home).as_posix() if path.is_dir() else file.name
        for offset in range(0, n_rows, size):
            length = min(size, n_rows - offset)
            parts.append(Part(partial(_read_part, files, file, how, offset, length), length, title, folder))
    return Input(path, name, head, tuple(parts))


def _parquet(given: Any) -> ParquetFiles | None:
    if not isinstance(given, Path):
        return None
    with reading(given):
        return open_parquet(given)


def _folder(given: Any) -> str:
    if not isinstance(given, Path):
        return str(Path.cwd())
    path = given.absolute()
    return str(path if path.is_dir() and not is_parquet_table(path) else path.parent)


def _head(files: ParquetFiles, how: Reading) -> Table:
    file = next(file for file, n_rows in files.lengths.items() if n_rows)
    return _read_table(files, file, how, files.scan(file).head(HEAD_ROWS))


def _read_part(
    files: ParquetFiles, file: Path, how: Reading, offset: int, length: int, only: Sequence[str] | None
) -> pl.DataFrame:
    rows = files.scan(file).slice(offset, length)
    by_number = any(str(name).isdecimal() for name in (*how.text_columns, *how.missing))
    if only and set(only) <= set(files.schema) and not by_number:
        rows = rows.select(only)
    return _read_table(files, file, how, rows).frame


def _read_table(files: ParquetFiles, file: Path, how: Reading, rows: pl.LazyFrame) -> Table:
    with reading(file), parquet_faults():
        return frame_table(rows.collect(), how)
