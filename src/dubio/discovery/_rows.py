"""The two records of rows: a sample that is held in memory, and the decision on each row of a batch."""

from typing import NamedTuple

import numpy as np

from ..stats._batch import Batch
from ..stats._groups import first_rows, renumber

KNOWN, STRAY = -1, -2


class Sample(NamedTuple):
    X: np.ndarray  # (n, p) encoded
    missing: np.ndarray  # (n, p) the cells of X that were filled in
    label: np.ndarray  # (n,) the class, or for a row of the batch the likeliest one
    group: np.ndarray  # (n,) equal for rows of one specimen

    def take(self, rows: np.ndarray | slice) -> "Sample":
        return Sample(*(field[rows] for field in self))

    def join(self, other: "Sample") -> "Sample":
        """The two share no specimen."""
        joined = Sample(*map(np.concatenate, zip(self, other, strict=True)))
        return joined._replace(group=np.append(renumber(self.group), len(self.X) + renumber(other.group)))

    def one_per_specimen(self, rng: np.random.Generator) -> np.ndarray:
        """Positions of one random row for each group and label. Replicates are no further evidence."""
        order = rng.permutation(len(self.X))
        cells = renumber(self.group) * (self.label.max(initial=0) + 1) + self.label
        return np.sort(order[first_rows(cells[order])])


def sample_of(batch: Batch, rows: np.ndarray, groups: np.ndarray, labels: np.ndarray | None = None) -> Sample:
    """The rows at these increasing positions. ``groups`` and any ``labels`` are of the whole batch."""
    some = batch.take(rows)
    label = np.zeros(len(rows), np.intp) if labels is None else labels[rows]
    return Sample(some.X.astype(float), some.mask, label, groups[rows])


def at_most(size: int, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """The positions of so many rows at random, or of them all, in order."""
    return np.sort(rng.choice(n_rows, min(size, n_rows), replace=False))


class Decisions(NamedTuple):
    """A row's status, claim and reason all follow from these (n,) arrays, which take 20 bytes a row."""

    kind: np.ndarray  # the number of a new class, KNOWN or STRAY
    novelty_proba: np.ndarray  # above a half for all but KNOWN
    nearest_known: np.ndarray
    known_proba: np.ndarray
    p_value: np.ndarray  # against the claimed class, or else the nearest; NaN if there is none

    def take(self, rows: slice | np.ndarray) -> "Decisions":
        return Decisions(*(field[rows] for field in self))

    def conforming(self, alpha: float) -> np.ndarray:
        """Whether each row could be of the class that it was tested against. A novel row cannot."""
        return (self.kind == KNOWN) & (self.p_value > alpha)


def decisions(kind: np.ndarray, novelty: np.ndarray, proba: np.ndarray, p_value: np.ndarray) -> Decisions:
    """``proba`` (n, c) is of the known classes."""
    nearest, known_proba = proba.argmax(axis=1).astype(np.int16), proba.max(axis=1).astype(np.float32)
    return Decisions(kind.astype(np.int16), novelty.astype(np.float32), nearest, known_proba, p_value)
