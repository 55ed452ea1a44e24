"""Folders of Parquet files, as pandas, Spark and Dask write them."""

from pathlib import Path
from urllib.parse import unquote

from .._errors import InputError
from .._wording import quote_path
from ._source import list_files, natural_order

SUFFIXES = {".parquet", ".parq", ".pq"}
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def parquet_files(path: Path) -> list[Path]:
    """The files of a folder that holds only Parquet, with part 2 before part 10. Empty for any other path."""
    if not path.is_dir():
        return []
    if (path / "_delta_log").is_dir():
        raise InputError(
            f"{quote_path(path)} is a Delta table, whose files may hold deleted rows. "
            "Write it as plain Parquet."
        )
    files = [file for file in list_files(path) if not any(map(_is_scaffolding, file.relative_to(path).parts))]
    return sorted(files, key=natural_order) if all(file.suffix.lower() in SUFFIXES for file in files) else []


def partitions(file: Path, folder: Path) -> dict[str, str | None]:
    """The columns that subfolders such as label=oak give to each row of a file."""
    pairs = (name.partition("=") for name in file.relative_to(folder).parts[:-1])
    return {
        unquote(key): None if value == NULL_PARTITION else unquote(value)
        for key, sign, value in pairs
        if key and sign
    }


def _is_scaffolding(name: str) -> bool:
    """Such as _SUCCESS, _metadata and _temporary."""
    return name.startswith("_") and "=" not in name
