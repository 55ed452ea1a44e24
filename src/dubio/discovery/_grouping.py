"""From novel rows to proposed classes, by joining small pieces for as long as they are well connected."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse.csgraph import connected_components

from ..stats._groups import groups_per_class, indicator, renumber
from ..stats._projection import principal_axes
from ._graph import affinities, transitions

FEWEST_ROWS = 6  # of a class, and of the pieces that are joined
LEAST_CUT = 0.05  # the normalised cut at which two pieces join into a class of the usual size
LARGEST = 3.0  # times the usual size, past which a union needs no higher cut
NECK = 0.45  # a neck with this share of the edges that cross its two sides' middles divides nothing
LONGEST = 3.0  # times the radius of the known classes: rows that lie so far apart are no neighbours
AGREEMENT = 2 / 3  # the share of a row's edges that must stay in its class, or it is in none


def clusters(Z: np.ndarray, k: int) -> np.ndarray:
    """(n,) codes of at most ``k`` compact clusters, by Ward's method, which has no random start."""
    return fcluster(ward(Z), k, "maxclust") - 1 if k > 1 else np.zeros(len(Z), dtype=int)


def propose_classes(
    Z: np.ndarray, group: np.ndarray, usual_size: float, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """(n,) each row's class, or -1 if that has too few specimens; and whether it is clearly of that class.

    No labels say where a new class ends, so it is expected to be about as large as the others.
    """
    if len(Z) < FEWEST_ROWS:
        return np.full(len(Z), -1), np.zeros(len(Z), bool)
    W = affinities(Z, longest=LONGEST * max(radius, 1))
    P = transitions(W)

    def cut_for_size(edges: np.ndarray, code: np.ndarray) -> np.ndarray:
        cut, size = edges / edges.sum(axis=1), np.bincount(code)
        return (cut + cut.T) / np.minimum((size + size[:, None]) / usual_size, LARGEST) / LEAST_CUT

    def neck(edges: np.ndarray, code: np.ndarray) -> np.ndarray:
        middle = np.array([_bisection(W, Z, np.flatnonzero(code == one)) for one in range(len(edges))])
        return 2 * edges / (middle + middle[:, None] + 1e-9) / NECK

    pieces = connected_components(W > 0)[1] * len(Z) + clusters(P @ (P @ Z), len(Z) // FEWEST_ROWS)
    code = _joined(W, _joined(W, renumber(pieces), cut_for_size), neck)
    clear = (indicator(code, code.max() + 1) @ P.T).toarray()[code, np.arange(len(Z))] >= AGREEMENT
    large = groups_per_class(code[clear], renumber(group[clear]), code.max() + 1) >= FEWEST_ROWS
    return np.where(large, np.cumsum(large) - 1, -1)[code], clear


def _joined(
    W: sparse.csr_array, code: np.ndarray, score: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """Join the best pair for as long as it passes 1. It is scored from the (k, k) edges and the codes."""
    members = indicator(code, code.max() + 1)
    edges = (members @ W @ members.T).toarray()
    while (scores := np.triu(score(edges, code), 1)).max() > 1:
        a, b = np.unravel_index(scores.argmax(), scores.shape)
        edges[a] += edges[b]
        edges[:, a] += edges[:, b]
        edges, code = np.delete(np.delete(edges, b, 0), b, 1), np.where(code == b, a, code - (code > b))
    return code


def _bisection(W: sparse.csr_array, Z: np.ndarray, rows: np.ndarray) -> float:
    """The weight of the edges across the middle of these rows' longest axis, after Chameleon."""
    centred = Z[rows] - Z[rows].mean(axis=0)
    along = centred @ principal_axes(centred, 1)[1][:, 0]
    half = along > np.median(along)
    return float(W[rows[half]][:, rows[~half]].sum())
