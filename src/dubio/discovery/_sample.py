"""Rows that are held in memory with all that is known of them, whether training's or a batch's."""

from typing import NamedTuple

import numpy as np

from ..stats._batch import Batch
from ..stats._groups import first_rows, renumber


class Sample(NamedTuple):
    X: np.ndarray  # (n, p) encoded
    missing: np.ndarray  # (n, p) the cells of X that were filled in
    label: np.ndarray  # (n,) the class, or for a row of the batch the likeliest one
    group: np.ndarray  # (n,) equal for rows of one specimen

    def take(self, rows: np.ndarray | slice) -> "Sample":
        return Sample(*(field[rows] for field in self))

    def join(self, other: "Sample") -> "Sample":
        """The two share no specimen."""
        own = renumber(self.group)
        first, second = self._replace(group=own), other._replace(group=len(own) + renumber(other.group))
        return Sample(*map(np.concatenate, zip(first, second, strict=True)))

    def one_per_specimen(self, rng: np.random.Generator) -> np.ndarray:
        """Positions of one random row for each group and label. Replicates are no further evidence."""
        order = rng.permutation(len(self.X))
        cells = renumber(self.group) * (self.label.max(initial=0) + 1) + self.label
        return np.sort(order[first_rows(cells[order])])


def sample_of(batch: Batch, rows: np.ndarray, specimens: np.ndarray) -> Sample:
    """The rows at these increasing positions, all labelled 0. ``specimens`` is of the whole batch."""
    some = batch.take(rows)
    return Sample(some.X.astype(float), some.mask, np.zeros(len(rows), np.intp), specimens[rows])


def at_most(size: int, rows: np.ndarray | int, rng: np.random.Generator) -> np.ndarray:
    """So many of the rows at random, or all of them, in order."""
    n = rows if isinstance(rows, int) else len(rows)
    return np.sort(rng.choice(rows, min(size, n), replace=False))
