"""Parquet files, alone or in folders as pandas, Spark and Dask write them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from .._errors import InputError
from .._limits import check_unpacked, check_width
from .._wording import listing, quote, quote_path
from ..features._encoder import in_training_case
from ._files import DESCRIPTION, list_files, natural_order, signature
from ._table import Caution

SUFFIXES = {".parquet", ".parq", ".pq"}
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
SAMPLE_ROWS = 100  # that show the size of a row, and the length of its vectors

_BOOKKEEPING = re.compile(r"(^|/)_[^=/]*(/|$)")  # such as _SUCCESS, _metadata and _temporary


class ParquetFiles(NamedTuple):
    """The files of one table."""

    root: Path
    lengths: dict[Path, int]  # each file's rows, with part 2 before part 10
    schema: pl.Schema  # every column of any file
    notes: tuple[str, ...]

    def scan(self, file: Path) -> pl.LazyFrame:
        """A file's rows in the table's schema."""
        rows = _scan(file, self.root, self.schema)
        if rows.collect_schema() == self.schema:
            return rows
        absent = [pl.lit(None).alias(name) for name in self.schema.keys() - rows.collect_schema().keys()]
        return rows.with_columns(absent).select(pl.selectors.by_name(*self.schema)).cast(self.schema)

    def collect(self) -> pl.DataFrame:
        with parquet_faults():
            rows = pl.concat(map(self.scan, self.lengths))
            row_bytes = sum(map(_cell_bytes, rows.head(SAMPLE_ROWS).collect()))
            check_unpacked(int(row_bytes * sum(self.lengths.values())))
            return rows.collect()


def open_parquet(path: Path) -> ParquetFiles | None:
    """From the files' footers. None unless the path is a Parquet file, or a folder mostly of them."""
    if (path / "_delta_log").is_dir():
        raise InputError("It is a Delta table, whose files may hold deleted rows. Write it as plain Parquet.")
    files = [path]
    if path.is_dir():
        files = [f for f in list_files(path) if not _BOOKKEEPING.search(f.relative_to(path).as_posix())]
    parts = {f for f in files if f.suffix.lower() in SUFFIXES or (f.is_file() and signature(f) == b"PAR1")}
    others = [file.name for file in files if file not in parts and not DESCRIPTION.fullmatch(file.name)]
    if len(parts) <= len(others) or not parts:
        return None
    lengths, schemas = {}, {}
    spellings: dict[str, None] = {}
    for file in sorted(parts, key=natural_order):
        with parquet_faults("It" if file == path else quote_path(file)):
            rows = _scan(file, path, spellings)
            spellings |= dict.fromkeys(rows.collect_schema())
            lengths[file] = rows.select(pl.len()).collect().item()
            if (key := str(rows.collect_schema())) not in schemas:
                schemas[key] = _settled(rows.head(SAMPLE_ROWS).collect())
    with parquet_faults():
        schema = pl.concat(schemas.values(), how="diagonal_relaxed").schema
    check_width(len(schema))
    notes = (Caution(f"Left out, as not Parquet: {listing(others, most=20)}."),) if others else ()
    return ParquetFiles(path, lengths, schema, notes)


@contextmanager
def parquet_faults(subject: str = "It") -> Iterator[None]:
    """Turn polars' complaints about a Parquet file into bad input."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        cause = quote(str(error).partition("\n")[0], longest=200)
        raise InputError(
            f"{subject} is not readable as Parquet ({cause}). Copy or write it again."
        ) from error


def _scan(file: Path, root: Path, spellings: Iterable[str]) -> pl.LazyFrame:
    """A file's rows, with the columns that subfolders such as label=oak give, in the other files' case."""
    rows = pl.scan_parquet(file.absolute(), glob=False, hive_partitioning=False)
    for folder in file.relative_to(root).parts[:-1]:
        name, sign, value = map(unquote, folder.partition("="))
        if name and sign and name not in rows.collect_schema():
            cell = pl.lit(None if value == NULL_PARTITION else value, pl.String)
            rows = rows.with_columns(cell.alias(name))
    own = tuple(rows.collect_schema())
    names = in_training_case(own, tuple(spellings))
    return rows if names == own else rows.rename(dict(zip(own, names, strict=True)))


def _settled(head: pl.DataFrame) -> pl.DataFrame:
    """No rows, in types that all parts can share: categories in no order, and vectors of a fixed length."""
    types: dict[str, pl.DataType] = {}
    for column in head.select(pl.selectors.enum() | pl.selectors.list(pl.selectors.float())):
        if not isinstance(column.dtype, pl.List):
            types[column.name] = pl.Categorical()
        elif len(lengths := column.list.len().drop_nulls().unique()) == 1:
            types[column.name] = pl.Array(column.dtype.inner, lengths[0])
    return head.clear().cast(pl.Schema(types))


def _cell_bytes(column: pl.Series) -> float:
    """Any number but a float32 becomes a float64 on its way to the matrix."""
    if isinstance(column.dtype, pl.List | pl.Array):
        return _cell_bytes(elements := column.explode()) * len(elements) / max(len(column), 1)
    if column.dtype == pl.String:
        return 16 + column.estimated_size() / max(len(column), 1)
    return 4 if column.dtype == pl.Float32 else 8
