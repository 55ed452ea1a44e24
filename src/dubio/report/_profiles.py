"""What classes look like, and the columns that tell most about a row beside them. NaN is a missing value."""

import warnings
from typing import NamedTuple

import numpy as np

from ..features._encoder import Encoder
from ._data import ReportData
from ._discriminants import affordable
from ._style import BLUE, VERMILION

SPREAD = (0.1, 0.9)  # the captions call this the middle 80%
MOST_COLUMNS = 8


class Profile(NamedTuple):
    """A class, column by column, from its measured cells alone."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    sd: np.ndarray


class Side(NamedTuple):
    """One class in a comparison."""

    name: str
    role: str
    profile: Profile
    favoured: bool  # the class that the result points to, as against the one it departs from

    @property
    def legend(self) -> str:
        return f"{self.name} ({self.role})" if self.role else self.name

    @property
    def colour(self) -> str:
        return BLUE if self.favoured else VERMILION


class Contrast(NamedTuple):
    """The classes that a row is set beside: none, one or two."""

    sides: tuple[Side, ...]
    departs: bool = False  # whether the question is how it differs from the first, or else which it is


def profile(data: ReportData, mask: np.ndarray) -> Profile | None:
    """Of the masked rows, or None if there are none."""
    rows, n_numeric = (
        data.measured(affordable(np.flatnonzero(mask), data.X.shape[1])),
        data.features.n_numeric,
    )
    if not len(rows):
        return None
    n, ordered = np.sum(~np.isnan(rows), axis=0), np.sort(rows, axis=0)
    ranks = np.outer(SPREAD, np.maximum(n - 1, 0)).round().astype(int)
    low, high = np.take_along_axis(ordered, ranks, axis=0)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column with no measurement
        mean, sd = np.nanmean(rows, axis=0), np.nanstd(rows, axis=0)
    # A level that none of n rows has is rare, and not impossible.
    sd[n_numeric:] = np.maximum(sd, 1 / np.sqrt(n + 2))[n_numeric:]
    return Profile(mean, low, high, sd)


def plain_columns(features: Encoder) -> np.ndarray:
    """Those that mean something one by one, unlike the points of a spectrum or an embedding."""
    columns = np.delete(np.arange(len(features.names)), features.embedded)
    return columns[0 if features.axis is None else len(features.axis) :]


def telling_columns(contrast: Contrast, rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """(n, up to 8) where each row is much nearer either class than the other, or farthest from the first.

    A missing cell tells nothing, and comes last.
    """
    profiles = [side.profile for side in contrast.sides[: 1 if contrast.departs else 2]]
    values = rows[:, among]
    score = np.zeros_like(values)
    if profiles:
        gaps = [np.abs(values - one.mean[among]) for one in profiles]
        lean = np.abs(gaps[0] - gaps[1]) if len(gaps) == 2 else gaps[0]
        spread = sum(one.sd[among] for one in profiles) + lean / 100  # a constant column has no spread
        np.divide(lean, spread, out=score, where=spread > 0)
    score[np.isnan(values)] = -1
    return among[np.argsort(-score, axis=1, kind="stable")[:, :MOST_COLUMNS]]


def missing_names(features: Encoder, row: np.ndarray) -> list[str]:
    """The columns and the stretches of spectrum that a row lacks. A category is named once."""
    gaps, names = np.isnan(row), []
    if features.axis is not None:
        order = np.argsort(features.axis)
        edges = np.flatnonzero(np.diff(gaps[order], prepend=False, append=False))
        for first, last in zip(order[edges[::2]], order[edges[1::2] - 1], strict=True):
            names.append(" to ".join(f"{features.axis[j]:g}" for j in dict.fromkeys([first, last])))
    columns = plain_columns(features)
    names += [features.column_of(j) for j in columns[gaps[columns]]]
    return list(dict.fromkeys(names))
