"""What a page is drawn from, besides the summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from ..features._encoder import Encoder
from ..features._labels import group_codes
from ..features._training import Training
from ..stats._groups import group_numbers

Summary: TypeAlias = Mapping[str, Any]  # as in summary.json


@dataclass(frozen=True, eq=False)
class ReportData:
    """All the rows of a result or, of a long table, a sample that includes the notable ones.

    ``rows`` has the columns of rows.csv, with ``image`` as a path that can be opened, and then
    ``fingerprint``. An audit adds ``checked`` (the re-check that was applied, as text) and
    ``to_check`` (the row's place in to-check.csv, or null).
    """

    rows: pl.DataFrame
    X: np.ndarray  # (len(rows), p) as they were judged, so with any shift undone; p may be 0
    encoder: Encoder
    missing: np.ndarray | None = None  # the cells of X that were filled in
    specimens: pl.DataFrame | None = None  # as in groups.csv
    classes: Sequence[str] = ()  # the known classes, or the tags
    # Of an audit:
    flip_matrix: np.ndarray | None = None
    votes: pl.DataFrame | None = None  # row (as in rows.csv), and annotator and label as text
    pred_probs: np.ndarray | None = None  # (len(rows), len(classes))
    # Of a batch:
    training: Training | None = None  # which shows what the known classes look like
    uncorrected: np.ndarray | None = None  # X before a shift was undone
    originals: Sequence[pl.DataFrame] = ()  # the rows' cells as given, a frame for each file, in order
    side_files: Mapping[str, list[Any]] = field(default_factory=dict)  # training's paths or frames, by option
    draws: Mapping[str, np.ndarray] | None = None  # the Gibbs sampler's

    def where(self, condition: pl.Expr) -> np.ndarray:
        return passing(self.rows, condition)

    def positions(self, condition: pl.Expr) -> np.ndarray:
        return np.flatnonzero(self.where(condition))

    def having(self, *statuses: str) -> np.ndarray:
        return self.where(has_status(*statuses))

    def records(self, positions: np.ndarray) -> list[dict[str, Any]]:
        """These rows, each with its ``position`` and the ``name`` that its owner knows it by."""
        return [
            record | {"position": int(position), "name": str(record.get("id") or f"Row {record['row']}")}
            for position, record in zip(positions, self.rows[positions].to_dicts(), strict=True)
        ]

    @cached_property
    def plain_columns(self) -> np.ndarray:
        """Those that mean something one by one, unlike the points of a spectrum or an embedding."""
        columns = np.delete(np.arange(len(self.encoder.names)), self.encoder.embedded)
        return columns[0 if self.encoder.axis is None else len(self.encoder.axis) :]

    @cached_property
    def unmeasured(self) -> np.ndarray:
        """The rows whose every cell was filled in, as those of a damaged picture or a blank text are."""
        return np.zeros(len(self.rows), bool) if self.missing is None else np.all(self.missing, axis=1)

    @cached_property
    def groups(self) -> np.ndarray:
        """A code for each row. One without a group stands alone."""
        n = len(self.rows)
        return group_numbers(group_codes(self.rows.get_column("group", default=None), n), n)


def has_status(*statuses: str) -> pl.Expr:
    return pl.col("status").cast(pl.String).is_in(statuses)


def passing(frame: pl.DataFrame, condition: pl.Expr, otherwise: np.ndarray | None = None) -> np.ndarray:
    """A mask of the lines. If the frame lacks one of the condition's columns, ``otherwise``, or none."""
    if not set(condition.meta.root_names()) <= set(frame.columns):
        return np.zeros(len(frame), bool) if otherwise is None else otherwise
    return frame.select(condition.fill_null(False)).to_series().to_numpy()


def measured(data: ReportData | Training, positions: np.ndarray) -> np.ndarray:
    """These rows of ``X``, with NaN for the cells that were filled in."""
    rows = data.X[positions].astype(np.float64)
    return rows if data.missing is None else np.where(data.missing[positions], np.nan, rows)


def class_codes(labels: pl.Series, names: Sequence[str]) -> np.ndarray:
    """Each label's position in ``names``, or -1 for a blank or any other."""
    position, present = {name: k for k, name in enumerate(names)}, labels.drop_nulls().unique()
    if present.is_empty():
        return np.full(len(labels), -1)
    codes = [position.get(str(label), -1) for label in present]
    return labels.replace_strict(present, codes, default=-1, return_dtype=pl.Int64).to_numpy()


def at_most(n: int, positions: np.ndarray) -> np.ndarray:
    """A random ``n`` of the positions, in their order, and the same ones on every run."""
    if len(positions) <= n:
        return positions
    return positions[np.sort(np.random.default_rng(0).choice(len(positions), n, replace=False))]


def in_turn(*positions: np.ndarray) -> np.ndarray:
    """One array after another, without repeats."""
    joined = np.concatenate(positions).astype(np.int64)
    return joined[np.sort(np.unique(joined, return_index=True)[1])]
