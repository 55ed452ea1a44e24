"""What a page is drawn from, besides the summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..features._encoder import Features


@dataclass(frozen=True, eq=False)
class ReportData:
    """All the rows of a result or, of a long table, a sample that includes the notable ones.

    ``rows`` has the columns of rows.csv, with ``image`` as a path that can be opened, and then
    ``fingerprint``. An audit adds ``checked`` (the re-check that was applied, as text) and
    ``to_check`` (the row's place in to-check.csv, or null).
    """

    rows: pl.DataFrame
    X: np.ndarray  # (len(rows), p) as they were judged, so with any shift undone; p may be 0
    features: Features
    missing: np.ndarray | None = None  # the cells of X that were filled in
    specimens: pl.DataFrame | None = None  # as in groups.csv
    classes: Sequence[str] = ()  # the known classes, or the tags
    # Of an audit:
    flip_matrix: np.ndarray | None = None
    votes: pl.DataFrame | None = None  # row (as in rows.csv), and annotator and label as text
    pred_probs: np.ndarray | None = None  # (len(rows), len(classes))
    # Of a batch:
    training: "ReportData | None" = None  # whose rows need only a label
    uncorrected: np.ndarray | None = None  # X before a shift was undone
    originals: Sequence[pl.DataFrame] = ()  # the rows' cells as given, a frame for each file, in order
    label_name: str = "label"  # what the model calls its column of labels
    draws: Mapping[str, np.ndarray] | None = None  # the Gibbs sampler's
