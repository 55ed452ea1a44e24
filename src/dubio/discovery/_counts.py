"""One pass that counts and describes the new classes and the strays, without keeping anything per row."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..stats._batch import Batch, Chunk
from ..stats._conformal import count_levels
from ..stats._sample import Sample, rows_of
from ._assignment import KNOWN, Findings, assign, corrected
from ._conformity import Conformity, whitened
from ._stray_test import Suspects, largest_p_values

N_TYPICAL = 5
N_LEAST_FITTING = 300


class Tally(NamedTuple):
    """Of one new class."""

    size: int
    total: np.ndarray  # (p,) the sum of its measured cells
    n_measured: np.ndarray  # (p,)
    typical: tuple[tuple[float, int], ...]  # minus the typicality, and the position, of the best rows


class LeastFitting(NamedTuple):
    rows: Sample
    fit: np.ndarray  # ascending

    def plus(self, other: "LeastFitting") -> "LeastFitting":
        fit = np.append(self.fit, other.fit)
        return LeastFitting(self.rows.join(other.rows).take(_lowest(fit)), fit[_lowest(fit)])


class ClassCounts(NamedTuple):
    suspects: Suspects
    worst_known: LeastFitting  # by p-value
    worst_new: LeastFitting  # by typicality
    classes: tuple[Tally, ...]


def count_classes(findings: Findings, conformity: Conformity, alpha: float, batch: Batch) -> ClassCounts:
    return batch.map_reduce(partial(_count, findings, conformity, alpha), _merged)


def _count(findings: Findings, conformity: Conformity, alpha: float, chunk: Chunk) -> ClassCounts:
    X = corrected(findings, chunk.X)
    assigned, rows = assign(findings, X, chunk.start), whitened(conformity, X, chunk.missing)
    others = np.flatnonzero((assigned.kind == KNOWN) & ~rows.sparse)
    p = largest_p_values(conformity, rows.take(others), alpha)
    suspects = Suspects(count_levels(p, alpha), int(rows.sparse.sum()))
    new = np.flatnonzero((assigned.kind != KNOWN) & ~rows.sparse)

    def worst(among: np.ndarray, fit: np.ndarray) -> LeastFitting:
        return LeastFitting(rows_of(chunk._replace(X=X), among[_lowest(fit)]), fit[_lowest(fit)])

    def tally(kind: int) -> Tally:
        members = np.flatnonzero((assigned.kind == kind) & ~rows.sparse)
        best = members[np.argsort(-assigned.typicality[members], kind="stable")[:N_TYPICAL]]
        typical = tuple((-float(assigned.typicality[row]), chunk.start + int(row)) for row in best)
        measured = np.ones(X[members].shape, bool) if chunk.missing is None else ~chunk.missing[members]
        return Tally(
            len(members), X[members].sum(axis=0, dtype=float, where=measured), measured.sum(axis=0), typical
        )

    classes = tuple(map(tally, range(len(findings.evidence))))
    return ClassCounts(
        suspects, worst(others[p <= alpha], p[p <= alpha]), worst(new, assigned.typicality[new]), classes
    )


def _lowest(fit: np.ndarray) -> np.ndarray:
    return np.argsort(fit, kind="stable")[:N_LEAST_FITTING]


def _merged(first: ClassCounts, second: ClassCounts) -> ClassCounts:
    classes = (
        Tally(
            a.size + b.size,
            a.total + b.total,
            a.n_measured + b.n_measured,
            tuple(sorted(a.typical + b.typical)[:N_TYPICAL]),
        )
        for a, b in zip(first.classes, second.classes, strict=True)
    )
    return ClassCounts(
        first.suspects.plus(second.suspects),
        first.worst_known.plus(second.worst_known),
        first.worst_new.plus(second.worst_new),
        tuple(classes),
    )
