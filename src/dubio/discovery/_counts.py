"""One pass that counts and describes the new classes and the strays, without keeping anything per row."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..stats._batch import Batch, Chunk
from ._assignment import KNOWN, Findings, assign, corrected
from ._conformity import Conformity, whitened
from ._stray_test import Suspects, count_suspects

N_TYPICAL = 5


class Tally(NamedTuple):
    """Of one new class."""

    size: int
    total: np.ndarray  # (p,) the sum of its rows
    typical: tuple[tuple[float, int], ...]  # minus the typicality, and the position, of the best rows


class ClassCounts(NamedTuple):
    suspects: Suspects
    classes: tuple[Tally, ...]


def count_classes(findings: Findings, conformity: Conformity, alpha: float, batch: Batch) -> ClassCounts:
    return batch.map_reduce(partial(_count, findings, conformity, alpha), _merged)


def _count(findings: Findings, conformity: Conformity, alpha: float, chunk: Chunk) -> ClassCounts:
    X = corrected(findings, chunk.X)
    assigned, rows = assign(findings, X), whitened(conformity, X, chunk.missing)
    suspects = count_suspects(conformity, rows.take((assigned.kind == KNOWN) | rows.sparse), alpha)

    def tally(kind: int) -> Tally:
        members = np.flatnonzero((assigned.kind == kind) & ~rows.sparse)
        best = members[np.argsort(-assigned.typicality[members], kind="stable")[:N_TYPICAL]]
        typical = tuple((-float(assigned.typicality[row]), chunk.start + int(row)) for row in best)
        return Tally(len(members), X[members].sum(axis=0, dtype=float), typical)

    return ClassCounts(suspects, tuple(map(tally, range(len(findings.evidence)))))


def _merged(first: ClassCounts, second: ClassCounts) -> ClassCounts:
    classes = (
        Tally(a.size + b.size, a.total + b.total, tuple(sorted(a.typical + b.typical)[:N_TYPICAL]))
        for a, b in zip(first.classes, second.classes, strict=True)
    )
    return ClassCounts(first.suspects.plus(second.suspects), tuple(classes))
