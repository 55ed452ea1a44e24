"""A result's rows as classes: what each looks like, and which rows are alike. NaN is a missing value."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh

from ..features._training import Training
from ..stats._groups import class_means
from ..stats._neighbours import nearest_among
from ..stats._projection import Projection, principal_axes
from ._data import ReportData, at_most, measured
from ._style import BLUE, VERMILION

SPREAD = (0.1, 0.9)  # the captions call this the middle 80%
MOST_COLUMNS = 8  # that explain a row
MOST_ROWS, MOST_CELLS = 20_000, 20_000_000  # to learn from; more would change little and take longer
MOST_SEARCHED = 10_000  # rows among which neighbours are sought
FAR = 1e6  # keeps squared distances within single precision, in which the search is twice as quick
MOST_DIMENSIONS = 40
MOST_EMBEDDED, MOST_EMBEDDED_ROWS = 128, 3000
ROWS_PER_DIMENSION = 8  # with fewer, classes could be pulled apart on noise alone
SHRINKAGE = 0.003  # of the mean variance, added within classes so that no direction counts without limit
TAIL = 0.005  # share of rows at each end of a column that a gross error may have put there
TIE_BREAK = 1e-4  # weight of overall spread, which picks the direction that two classes leave open


@dataclass(frozen=True, eq=False)
class Profile:
    """A class, column by column, from its measured cells alone."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    sd: np.ndarray

    def band(self, columns: np.ndarray) -> np.ndarray:
        """(*columns.shape, 3) the mean, low and high."""
        return np.stack([self.mean[columns], self.low[columns], self.high[columns]], axis=-1)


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
    departs: bool  # whether the question is how it differs from the first, or else which it is

    def telling_columns(self, rows: np.ndarray, among: np.ndarray) -> np.ndarray:
        """(n, up to 8) where each row is much nearer either class than the other, or farthest from the first.

        A missing cell tells nothing, and comes last.
        """
        values = rows[:, among]
        score = np.zeros_like(values)
        if profiles := [side.profile for side in self.sides[: 1 if self.departs else 2]]:
            gaps = [np.abs(values - one.mean[among]) for one in profiles]
            lean = np.abs(gaps[0] - gaps[1]) if len(gaps) == 2 else gaps[0]
            spread = sum(one.sd[among] for one in profiles) + lean / 100  # a constant column has no spread
            np.divide(lean, spread, out=score, where=spread > 0)
        score[np.isnan(values)] = -1
        return among[np.argsort(-score, axis=1, kind="stable")[:, :MOST_COLUMNS]]


def between(*sides: Side | None, departs: bool = False) -> Contrast:
    return Contrast(tuple(filter(None, sides)), departs)


class Classes:
    """Rows, of which each is in one of the classes ``names`` or, coded -1, in none."""

    def __init__(self, data: ReportData | Training, names: Sequence[str], codes: np.ndarray) -> None:
        self.data, self.names, self.codes = data, names, codes
        self._profile = cache(lambda name: profile(data, self.members(name)))

    def name(self, code: int) -> str | None:
        return self.names[code] if code >= 0 else None

    def members(self, name: str) -> np.ndarray:
        """A mask of the rows that show what a class looks like."""
        return self.codes == self.names.index(name)

    def side(self, name: str | None, role: str = "", *, favoured: bool = False) -> Side | None:
        """None if there is no such class, or it has no rows."""
        if name is None or (found := self._profile(name)) is None:
            return None
        return Side(name, role, found, favoured)

    def runner_up(self, row: np.ndarray, own: str | None) -> Side | None:
        """The class but ``own`` whose mean is nearest."""
        names, means = self._centres
        order = np.linalg.norm(means - self.space.apply(row), axis=1).argsort() if names else ()
        return self.side(next((names[k] for k in order if names[k] != own), None), "next nearest")

    @cached_property
    def _centres(self) -> tuple[list[str], np.ndarray]:
        rows = affordable(self.data.X, np.flatnonzero(self.codes >= 0))
        codes, members = np.unique(self.codes[rows], return_inverse=True)
        means = class_means(self.space.apply(self.data.X[rows]), members) if len(rows) else np.empty(0)
        return [self.names[code] for code in codes], means

    @cached_property
    def space(self) -> Projection:
        """In which distance means unlikeness."""
        return discriminants(self.data.X, self.codes)


class ResultView(Classes, ABC):
    """What the page and the figures ask of a result, whichever job it came from."""

    data: ReportData
    job: str
    target = "label"  # the column that a reviewer decides

    @property
    def recorded(self) -> str:
        """The column that, with the group, makes a specimen."""
        return self.target if self.job == "audit" else "claimed"

    @abstractmethod
    def contrast(self, position: int) -> Contrast:
        """The classes that explain a row's result."""

    @abstractmethod
    def facts(self, record: dict[str, Any]) -> list[str]:
        """The lines of a row's tooltip."""

    def pool(self, positions: np.ndarray) -> np.ndarray:
        """As many of these rows as a search for neighbours can afford."""
        positions = positions[~self.data.unmeasured[positions]]  # such a row would be like any other
        return affordable(self.data.X, at_most(MOST_SEARCHED, positions))

    def neighbours(self, positions: np.ndarray, pool: np.ndarray, k: int) -> np.ndarray:
        """(len(positions), up to k) of the ``pool`` outside each row's own group, nearest first, or -1."""
        queries, candidates = (
            self._likeness.apply(self.data.X[rows]).clip(-FAR, FAR).astype(np.float32)
            for rows in (positions, pool)
        )
        found = nearest_among(queries, candidates, k, self.data.groups[positions], self.data.groups[pool])
        is_near = np.isfinite(found.distances) & ~self.data.unmeasured[positions, None]
        return np.where(is_near, pool[found.positions], -1)

    @cached_property
    def _likeness(self) -> Projection:
        """Texts and pictures that are neighbours should be alike in more than what separates the classes."""
        X = self.data.X
        if self.data.encoder.embedded != slice(0, X.shape[1]):
            return self.space
        rows = X[at_most(MOST_EMBEDDED_ROWS, np.arange(len(X)))].astype(np.float64)
        centre = rows.mean(axis=0)
        return Projection(centre, np.ones_like(centre), principal_axes(rows - centre, MOST_EMBEDDED)[1])


def affordable(X: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return at_most(min(MOST_ROWS, MOST_CELLS // max(X.shape[1], 1)), positions)


def profile(data: ReportData | Training, mask: np.ndarray) -> Profile | None:
    """Of the masked rows, or None if there are none."""
    rows = measured(data, affordable(data.X, np.flatnonzero(mask)))
    if not len(rows):
        return None
    n = np.sum(~np.isnan(rows), axis=0)
    ranks = np.outer(SPREAD, np.maximum(n - 1, 0)).round().astype(int)
    low, high = np.take_along_axis(np.sort(rows, axis=0), ranks, axis=0)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column with no measurement
        mean, sd = np.nanmean(rows, axis=0), np.nanstd(rows, axis=0)
    levels = slice(data.encoder.n_numeric, None)  # one that none of n rows has is rare, and not impossible
    sd[levels] = np.maximum(sd, 1 / np.sqrt(n + 2))[levels]
    return Profile(mean, low, high, sd)


def discriminants(X: np.ndarray, codes: np.ndarray) -> Projection:
    """Two or more of Fisher's discriminants, the best first, within the leading principal components.

    Classes have unit spread along them. Rows coded -1 are left out.
    """
    rows = affordable(X, np.flatnonzero((codes >= 0) | (codes < 0).all()))
    low, high = (np.quantile(X[rows], q, axis=0, method="nearest") for q in (TAIL, 1 - TAIL))
    tamed = np.clip(X[rows], low, high).astype(np.float64)
    centre = tamed.mean(axis=0)
    if not (high > low).any():
        return Projection(centre, np.ones_like(centre), np.eye(len(centre), 2))
    _, members, sizes = np.unique(codes[rows], return_inverse=True, return_counts=True)
    # In units of the spread within classes, a column that separates them leads the components.
    variance = (tamed - class_means(tamed, members)[members]).var(axis=0) + SHRINKAGE * tamed.var(axis=0)
    scale = np.where(high > low, np.sqrt(variance), np.inf)
    standard = (tamed - centre) / scale
    size = min(max(2, len(rows) // ROWS_PER_DIMENSION), MOST_DIMENSIONS, *standard.shape)
    components = principal_axes(standard, size, iterations=4)[1]
    scores, size = standard @ components, components.shape[1]

    means = class_means(scores, members)
    total, residuals = scores.T @ scores / len(rows), scores - means[members]
    within = residuals.T @ residuals / len(rows) + SHRINKAGE * np.trace(total) / size * np.eye(size)
    weights = np.sqrt(sizes) / np.sqrt(sizes).sum()  # a small class gets more of a say than its share
    between = (means.T * weights) @ means + TIE_BREAK * total @ total / np.trace(total)
    directions = components @ eigh(between, within)[1][:, ::-1]
    return Projection(centre, scale, np.pad(directions, [(0, 0), (0, max(0, 2 - size))]))
