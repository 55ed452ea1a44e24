"""What the page and the figures ask of a result, whichever job it came from."""

from abc import ABC, abstractmethod
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ..stats._groups import class_means
from ..stats._neighbours import nearest_among, squared_distances
from ..stats._projection import Projection
from ._data import ReportData, at_most
from ._discriminants import affordable, discriminants, embedding_space
from ._profiles import Contrast, Profile, Side, profile

MOST_SEARCHED = 10_000  # rows among which neighbours are sought
FAR = 1e6  # keeps squared distances within single precision, in which the search is twice as quick


class Role(NamedTuple):
    """The part that a class has in a row's result. See `Side`."""

    name: str | None
    role: str
    favoured: bool = False


class ResultView(ABC):
    """A result's rows, of which each is in one of the classes ``names`` or, coded -1, in none."""

    def __init__(self, data: ReportData, names: list[str], codes: np.ndarray) -> None:
        self.data, self.names, self.codes = data, names, codes
        self._profile, self.between = cache(self._new_profile), cache(self._new_contrast)

    @abstractmethod
    def contrast(self, position: int) -> Contrast:
        """The classes that explain a row's result."""

    @abstractmethod
    def members(self, name: str) -> tuple[ReportData, np.ndarray]:
        """The rows that show what a class looks like, as a mask."""

    @cached_property
    def space(self) -> Projection:
        return discriminants(self.data.X, self.codes)

    def name(self, code: int) -> str | None:
        return self.names[code] if code >= 0 else None

    def pool(self, positions: np.ndarray) -> np.ndarray:
        """As many of these rows as a search for neighbours can afford."""
        if self.data.missing is not None:  # a row with no measurement would be like any other
            positions = positions[~self.data.missing[positions].all(axis=1)]
        return affordable(at_most(MOST_SEARCHED, positions), self.data.X.shape[1])

    def neighbours(self, positions: np.ndarray, pool: np.ndarray, k: int) -> np.ndarray:
        """(len(positions), up to k) of the ``pool`` outside each row's own group, nearest first, or -1."""
        X, groups = self.data.X, self.data.groups
        points = [
            self._likeness.apply(X[one]).clip(-FAR, FAR).astype(np.float32) for one in (positions, pool)
        ]
        found = nearest_among(points[0], points[1], k, groups[positions], groups[pool])
        return np.where(np.isfinite(found.distances), pool[found.positions], -1)

    @cached_property
    def _likeness(self) -> Projection:
        X = self.data.X
        return embedding_space(X) if self.data.features.embedded == slice(0, X.shape[1]) else self.space

    def _new_contrast(self, *roles: Role, departs: bool = False) -> Contrast:
        sides = (
            Side(name, role, found, favoured)
            for name, role, favoured in roles
            if name is not None and (found := self._profile(name))
        )
        return Contrast(tuple(sides), departs)

    def _new_profile(self, name: str) -> Profile | None:
        return profile(*self.members(name))


class Centres:
    """The classes' means, which say what a row would be if it were not of its own class."""

    def __init__(self, space: Projection, X: np.ndarray, codes: np.ndarray) -> None:
        rows = affordable(np.flatnonzero(codes >= 0), X.shape[1])
        self._space, (self._codes, members) = space, np.unique(codes[rows], return_inverse=True)
        self._means = class_means(space.apply(X[rows]), members) if len(rows) else np.empty(0)

    def runner_up(self, row: np.ndarray, own: int) -> int:
        """The nearest class but ``own``, or -1 if there is none."""
        others = np.flatnonzero(self._codes != own)
        if not len(others):
            return -1
        distances = squared_distances(self._space.apply(row[None]), self._means[others])
        return int(self._codes[others[distances.argmin()]])
