"""Classifying a folder of Parquet files, a part at a time, on threads or on a cluster."""

from collections import Counter
from dataclasses import dataclass
from functools import reduce
from operator import add
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from .._runtime import progress
from .._wording import quote
from ..estimators._batch_result import BatchResult
from ..estimators._claims import read_claims, untested_notes
from ..estimators._internal import examine
from ..estimators._open_set import OpenSetClassifier
from ..estimators._specimens import as_column, judge_specimens
from ..estimators._texts import in_words, with_texts
from ..features._encoder import Gaps
from ..features._labels import group_codes, match_labels
from ..io._parquet_batch import Loader, ParquetBatch, Part, Runner, read_part, split_into_parts
from ..io._parquet_folder import parquet_files
from ..io._results import PART_PATTERN, rows_folder, write_part
from ..report._samples import Samples as Shown
from ._claims import ClaimCounts, count_claims
from ._comparison import Tally, tally
from ._found import Found, count_rows
from ._options import Options
from ._originals import original_cells
from ._samples import Layout, batch_layout, text_column, with_origin
from ._trained import Trained

SHOWN_ROWS, SHOWN_CELLS = 20_000, 2**22  # the report's sample is no larger than either
SHOWN_DOUBTED = 500  # strays, and again rejected claims
ROWS_PER_PASS = 2**21  # whose specimens are judged at once
MOST_NOTES = 10


class Digest(NamedTuple):
    """What some parts leave behind once their rows are written. Its size does not grow with theirs."""

    counts: Counter[tuple[str, str]]
    pairs: Tally
    claims: ClaimCounts
    gaps: Gaps
    notes: dict[str, str]  # note: the first file that it was made about
    rows: pl.DataFrame  # for the report
    X: np.ndarray
    missing: np.ndarray
    originals: pl.DataFrame
    chosen: np.ndarray  # which of those rows are shown whether or not they are in doubt

    def merge(self, later: "Digest") -> "Digest":
        rows, chosen = (
            pl.concat([self.rows, later.rows], how="diagonal"),
            np.append(self.chosen, later.chosen),
        )
        kept = chosen | _most_doubted(rows)
        notes = self.notes | {note: name for note, name in later.notes.items() if note not in self.notes}
        return Digest(
            self.counts + later.counts,
            self.pairs + later.pairs,
            self.claims + later.claims,
            Gaps(*map(add, self.gaps, later.gaps)),
            dict(list(notes.items())[:MOST_NOTES]),
            rows.filter(kept),
            np.vstack([self.X, later.X])[kept],
            np.vstack([self.missing, later.missing])[kept],
            pl.concat([self.originals, later.originals], how="diagonal_relaxed").filter(kept),
            chosen[kept],
        )


@dataclass(frozen=True)
class Writer:
    """The last pass, as it is sent to each worker: label a part, write it, and digest it."""

    load: Loader
    result: BatchResult
    layout: Layout
    folder: Path
    stride: int  # between the rows of the report's sample

    def __call__(self, part: Part) -> Digest:
        frame, (X, notes, missing), gaps, batch = self.load(part)
        ids, labels = (
            text_column(frame, column)
            if column in frame.columns
            else pl.repeat(None, len(X), dtype=pl.String, eager=True)
            for column in (self.layout.id, self.layout.label)
        )
        claims = read_claims(labels, self.result.learnt.classes, len(X)) if self.layout.label else None
        groups = text_column(frame, self.layout.group)
        found = self.result.discovery(
            batch, claims, None if groups is None else as_column("group", groups, len(X))
        )
        rows = found.to_frame().with_columns(pl.col("row") + part.start)
        rows = with_origin(rows, pl.repeat(part.name, len(X), eager=True), ids if self.layout.id else None)
        rows = with_texts(rows, self.load.encoder, frame.drop(self.layout.not_features, strict=False))
        write_part(self.folder, part.start, rows)
        positions = part.start + np.arange(part.length)
        typical = [row for new in self.result.new_classes for row in new.typical_rows]
        chosen = np.isin(positions, typical)
        chosen |= np.random.default_rng(part.start).random(part.length) < 1 / self.stride
        kept = chosen | _most_doubted(rows)
        return Digest(
            count_rows(rows),
            tally(labels, rows),
            count_claims(rows),
            gaps,
            dict.fromkeys(notes, part.name),
            rows.filter(kept),
            X[kept],
            np.zeros((kept.sum(), X.shape[1]), bool) if missing is None else missing[kept],
            original_cells(frame, self.layout, self.load.encoder).filter(kept),
            chosen[kept],
        )


def classify_folders(
    trained: Trained, folders: dict[str, Path], options: Options, run: Runner, draft: Path
) -> Found:
    """Write rows/ into the draft results, and return the rest."""
    assert isinstance(trained.model, OpenSetClassifier)
    encoder = trained.encoder
    parts = split_into_parts(folders, len(encoder.columns) + encoder.describe().n_embedded)
    names = read_part(parts[0]._replace(length=1)).columns
    trained.check_id(names, options, parts[0].path)
    layout = batch_layout(names, options, encoder)
    batch = ParquetBatch(parts, Loader(encoder, layout.not_features, layout.group, options.missing), run)
    result = examine(trained.model, batch)
    n_shown = min(SHOWN_ROWS, SHOWN_CELLS // len(encoder.names))
    with rows_folder(draft) as folder, progress("Writing the rows", len(parts), options.progress) as advance:
        writer = Writer(batch.load, result, layout, folder, max(1, batch.n_rows // n_shown))

        def merge(earlier: Digest, later: Digest) -> Digest:
            advance(1)
            return earlier.merge(later)

        digest = reduce(merge, run(writer, parts))
    notes = [f"First seen in {quote(name)}: {note}" for note, name in digest.notes.items()]
    groups = group_codes(digest.rows.get_column("group", default=None), len(digest.rows))
    shown = Shown(digest.rows, digest.X, encoder.describe(), groups, digest.missing)
    return Found(
        verdict=result.verdict,
        new_classes=in_words(result.new_classes, digest.rows, encoder),
        counts=digest.counts,
        pairs=digest.pairs,
        claims=digest.claims,
        groups=None if layout.group is None else _specimens(folder, batch.n_rows),
        notes=(*notes, *digest.gaps.notes(), *_untested(digest.pairs, trained.classes), *result.notes),
        files=tuple(file for source in folders.values() for file in parquet_files(source)),
        shown=shown.corrected(result.undo_shift),
        originals=[digest.originals],
    )


def _most_doubted(rows: pl.DataFrame) -> np.ndarray:
    """A mask of the strays, and of the rejected claims, with the lowest p-values."""
    stray, p_value = pl.col("status") == "stray", pl.col("p_value").fill_null(0)
    rejected = pl.col("reason").is_not_null() & ~stray
    ranks = [pl.when(kind).then(p_value).rank("ordinal") for kind in (stray, rejected)]
    return rows.select((pl.coalesce(ranks) <= SHOWN_DOUBTED).fill_null(False)).to_series().to_numpy()


def _untested(pairs: Tally, classes: np.ndarray) -> list[str]:
    unknown: Counter[str] = Counter()
    for ((given, _, _), n), code in zip(
        pairs.items(), match_labels([key[0] for key in pairs], classes), strict=True
    ):
        unknown[given] += n if code < 0 else 0
    return untested_notes(+unknown)


def _specimens(folder: Path, n_rows: int) -> pl.DataFrame:
    """A specimen's rows may be in any parts, so each pass over the written rows takes a share of them."""
    rows, n_passes = (
        pl.scan_parquet(sorted(folder.glob(PART_PATTERN)), glob=False, hive_partitioning=False),
        n_rows // ROWS_PER_PASS + 1,
    )
    return judge_specimens(*(rows.filter(pl.col("group").hash() % n_passes == n) for n in range(n_passes)))
