"""Classes too small for the permutation test, or too rare to show in a sample, that lie far from all else."""

import numpy as np

from ..stats._groups import class_radius
from ..stats._neighbours import nearest, squared_distances
from ._conformity import Conformity, whitened
from ._grouping import FEWEST_ROWS, propose_classes
from ._sample import Sample

VALLEY = 30.0  # the volume of the empty ball around a clump, over the clump's own
RIM = 1.5  # times its spread, where a class ends


def remote_classes(
    suspects: Sample, stray: np.ndarray, training: Sample, others: np.ndarray, conformity: Conformity
) -> np.ndarray:
    """(m,) the class of each suspect that lies in a clump, clear of training and the ``others``, or -1.

    The tail of a class is no clump: where it is dense, it hugs the rows that fit. A clump has the fewest rows
    of a class if they are ``stray``, and otherwise twice as many. Fewer may be among the others.
    """
    found, apart = np.full(len(stray), -1), np.zeros(len(stray), bool)
    W, rest = (whitened(conformity, X, None).W for X in (suspects.X, np.vstack([training.X, others])))
    radius = class_radius(rest[: len(training.X)], training.label)
    for size, rows in ((FEWEST_ROWS, np.flatnonzero(stray)), (2 * FEWEST_ROWS, np.arange(len(W)))):
        if len(rows) >= size:
            clumps = W[np.column_stack([rows, rows[nearest(W[rows], size - 1).positions]])]
            spread = np.sqrt(clumps.var(axis=1).sum(axis=1))
            squares = np.sort(squared_distances(clumps.mean(axis=1), rest), axis=1)
            gap = np.sqrt(squares[:, :FEWEST_ROWS].max(axis=1))
            apart[rows] |= gap > np.maximum(spread * VALLEY ** (1 / W.shape[1]), radius)
    found[apart] = propose_classes(W[apart], suspects.group[apart], len(W), radius)[0]
    everyone = np.vstack([W, rest])
    kept = np.array(
        [*(_has_valley(W[found == k], everyone) for k in range(found.max(initial=-1) + 1)), False]
    )
    return np.where(kept, np.cumsum(kept) - 1, -1)[found]


def _has_valley(members: np.ndarray, everyone: np.ndarray) -> bool:
    """A long batch fills a tail with small clumps, but more rows lie around them than in them."""
    spread = np.sqrt(members.var(axis=0).sum())
    distance = np.linalg.norm(everyone - members.mean(axis=0), axis=1)
    around = (distance > RIM * spread) & (distance < spread * VALLEY ** (1 / members.shape[1]))
    return bool(around.sum() < len(members))
