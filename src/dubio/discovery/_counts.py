"""One pass that counts and describes the new classes, without keeping anything per row."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..stats._batch import Batch, Chunk
from ._assignment import STRAY, Findings, assign, corrected

N_TYPICAL = 5


class Tally(NamedTuple):
    """Of one new class."""

    size: int
    total: np.ndarray  # (p,) the sum of its rows
    typical: tuple[tuple[float, int], ...]  # minus the typicality, and the position, of the best rows


class ClassCounts(NamedTuple):
    n_strays: int
    classes: tuple[Tally, ...]


def count_classes(findings: Findings, batch: Batch) -> ClassCounts:
    return batch.map_reduce(partial(_count, findings), _merged)


def _count(findings: Findings, chunk: Chunk) -> ClassCounts:
    X = corrected(findings, chunk.X)
    assigned = assign(findings, X)

    def tally(kind: int) -> Tally:
        members = np.flatnonzero(assigned.kind == kind)
        best = members[np.argsort(-assigned.typicality[members], kind="stable")[:N_TYPICAL]]
        typical = tuple((-float(assigned.typicality[row]), chunk.start + int(row)) for row in best)
        return Tally(len(members), X[members].sum(axis=0, dtype=float), typical)

    return ClassCounts(int(np.sum(assigned.kind == STRAY)), tuple(map(tally, range(len(findings.evidence)))))


def _merged(first: ClassCounts, second: ClassCounts) -> ClassCounts:
    classes = (
        Tally(a.size + b.size, a.total + b.total, tuple(sorted(a.typical + b.typical)[:N_TYPICAL]))
        for a, b in zip(first.classes, second.classes, strict=True)
    )
    return ClassCounts(first.n_strays + second.n_strays, tuple(classes))
