"""What classifying a batch gives, whether it was in memory or streamed."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from ..estimators._discovery import NewClass, Verdict
from ..report._samples import Samples as Shown
from ._claims import ClaimCounts
from ._comparison import Tally


class Found(NamedTuple):
    verdict: Verdict
    new_classes: tuple[NewClass, ...]
    counts: Counter[tuple[str, str]]  # (label, status): rows
    pairs: Tally
    claims: ClaimCounts
    groups: pl.DataFrame | None  # as in groups.csv
    notes: tuple[str, ...]
    files: tuple[Path, ...]
    shown: Shown  # every row, or a sample of a streamed batch
    originals: list[pl.DataFrame]  # the cells of those rows, file by file
    draws: dict[str, np.ndarray] | None = None


def count_rows(rows: pl.DataFrame) -> Counter[tuple[str, str]]:
    cells = rows.group_by("label", "status").len().iter_rows()
    return Counter({(label, status): n for label, status, n in cells})
