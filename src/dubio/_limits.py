"""Sizes past which input is refused: far above real use, and below what would hang or abort a run."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from ._errors import InputError
from ._wording import count

MAX_COLUMNS = 100_000
MAX_CLASSES = 5_000
MAX_UNPACKED_BYTES = 4 * 2**30
COPIES = 8  # of a table that a run may need room for: its text, its cells, the matrix and the engines' own


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"It has {count(n_columns, 'column')}, and the limit is {MAX_COLUMNS:,}. "
            "Put one sample in each row, and bin or select the columns."
        )


def check_unpacked(n_bytes: int) -> None:
    if n_bytes > most_bytes():
        raise InputError(
            f"It unpacks to more than {size_limit()}. "
            "Use fewer rows or columns; a batch of any size can be a folder of Parquet files."
        )


def check_cells(n_cells: int) -> None:
    check_unpacked(8 * n_cells)


def most_bytes() -> int:
    """The largest table, unpacked file or matrix of indicators."""
    return min(MAX_UNPACKED_BYTES, _memory() // COPIES)


def size_limit() -> str:
    """`most_bytes`, for a message."""
    reason = "" if most_bytes() == MAX_UNPACKED_BYTES else ", an eighth of the memory"
    return f"the limit of {most_bytes() / 2**30:.2g} GiB{reason}"


@cache
def _memory() -> int:
    """The machine's memory, or the cap on this process or its container."""
    caps = [COPIES * MAX_UNPACKED_BYTES]
    if sys.platform != "win32":
        import resource

        caps.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        caps += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
        with suppress(OSError, ValueError):
            caps.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(cap for cap in caps if cap > 0)
