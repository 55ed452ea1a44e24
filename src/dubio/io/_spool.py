"""The rows of a result, gathered a part at a time."""

import atexit
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import polars as pl


def gather(frames: Iterable[pl.DataFrame], *, lazily: bool) -> pl.DataFrame | pl.LazyFrame:
    """One frame of them all. A lazy one reads from a private temporary folder, which lasts until exit.

    A frame that is derived from it may outlive it, so the folder cannot go with it.
    """
    if not lazily:
        return pl.concat(frames, how="vertical_relaxed", rechunk=True)
    folder = Path(tempfile.mkdtemp(prefix="dubio-rows-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    paths = []
    for number, frame in enumerate(frames):
        paths.append(folder / f"{number}.parquet")
        frame.write_parquet(paths[-1], compression="lz4")
    return pl.scan_parquet(paths, glob=False, hive_partitioning=False)
