"""A result's rows: the findings beside the user's own names for them, and those that the page shows."""

import atexit
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ..features._encoder import Encoder
from ..io._dataset import Dataset
from ..io.side._fingerprints import fingerprints
from ..report._data import ReportData
from ..stats._batch import Batch

# A longer table is shown as a random sample, with so many rows of each kind that calls for a look.
MOST_SHOWN_WHOLE, SAMPLED_ROWS, SAMPLED_CELLS, SHOWN_EACH = 50_000, 20_000, 2**22, 1000
ROWS_PER_PASS = 2**21  # whose specimens are gathered at once


def result_rows(
    dataset: Dataset, encoder: Encoder, findings: Callable[[slice], pl.DataFrame], order: Sequence[str]
) -> pl.DataFrame | pl.LazyFrame:
    """``order`` names the columns, of which any may be absent. Its "*" stands for the findings' others."""

    def parts() -> Iterator[pl.DataFrame]:
        spans = dataset.source.spans
        texts = (
            dataset.features.map(partial(_texts, encoder)) if encoder.text_columns else [None] * len(spans)
        )
        for span, names, text in zip(spans, dataset.identities(), texts, strict=True):
            found = findings(span).drop(names.columns, strict=False)
            frame = names.hstack([*found, *([] if text is None else [text])])
            others = [name for name in found.columns if name not in order]
            wanted = (one for name in order for one in (others if name == "*" else [name]))
            yield frame.select(name for name in wanted if name in frame.columns)

    return gather(parts(), lazily=not dataset.source.in_memory)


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


def by_specimen(rows: pl.LazyFrame, n_rows: int) -> list[pl.LazyFrame]:
    """Shares of the rows that split no group, and that are small enough to hold."""
    n = n_rows // ROWS_PER_PASS + 1
    return [rows.filter(pl.col("group").hash() % n == share) for share in range(n)] if n > 1 else [rows]


def shown_positions(
    n_rows: int, encoder: Encoder, notable: Iterable[pl.LazyFrame | np.ndarray]
) -> np.ndarray:
    """``notable`` holds positions that must be shown, and rows whose first few should be."""
    if n_rows <= MOST_SHOWN_WHOLE:
        return np.arange(n_rows)
    size = min(n_rows, SAMPLED_ROWS, SAMPLED_CELLS // max(len(encoder.names), 1))
    chosen = [np.random.default_rng(0).choice(n_rows, size, replace=False)]
    for some in notable:
        if isinstance(some, pl.LazyFrame):
            some = some.head(SHOWN_EACH).select("row").collect(engine="streaming")["row"].to_numpy() - 1
        chosen.append(some)
    return np.unique(np.concatenate(chosen)).astype(np.int64)


def shown_rows(
    dataset: Dataset, encoder: Encoder, batch: Batch, rows: pl.DataFrame | pl.LazyFrame, positions: np.ndarray
) -> ReportData:
    shown = rows_at(rows, positions).with_columns(fingerprints(dataset, positions))
    if dataset.roles.image:
        paths = dataset.features.select(dataset.roles.image[:1]).take(positions)
        shown = shown.with_columns(image=paths.to_series())
    chunk = batch.take(positions)
    return ReportData(shown, chunk.X, encoder, chunk.missing)


def rows_at(rows: pl.DataFrame | pl.LazyFrame, positions: np.ndarray) -> pl.DataFrame:
    if isinstance(rows, pl.LazyFrame):
        rows = rows.filter(pl.col("row").is_in(pl.Series(positions + 1).implode())).collect(
            engine="streaming"
        )
        positions = np.searchsorted(rows["row"], positions + 1)
    return rows if np.array_equal(positions, np.arange(len(rows))) else rows[positions]


def _texts(encoder: Encoder, frame: pl.DataFrame, _: int) -> pl.Series | None:
    return encoder.texts(frame)
