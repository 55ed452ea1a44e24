"""From novel rows to proposed classes, by joining small pieces for as long as they are well connected."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse.csgraph import connected_components

from ..stats._groups import indicator, renumber
from ..stats._projection import principal_axes
from ._graph import affinities, transitions

ROWS_PER_PIECE = 10
SURE_CUT = 0.25  # pieces with so high a normalised cut are joined first, whatever their size
LEAST_CUT, IMAGINED_CUT = 0.04, 0.005  # to join into a class of the usual size; and added to every cut
RELATIVE_SIZES = (0.25, 3.0)  # a union's size counts only within these multiples of the usual
NARROW = 0.4  # a neck with this share of the edges that cross its two sides' middles divides nothing

Score = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # of (k, k) cuts, (k, k) sizes, and codes


def clusters(Z: np.ndarray, k: int) -> np.ndarray:
    """(n,) codes of at most ``k`` compact clusters, by Ward's method, which has no random start."""
    return fcluster(ward(Z), k, "maxclust") - 1 if k > 1 else np.zeros(len(Z), dtype=int)


def group(Z: np.ndarray, usual_size: float, longest: float) -> np.ndarray:
    """(n,) codes. No labels say where a new class ends, so it is expected to be about as large as others."""
    W = affinities(Z, longest=longest)
    P = transitions(W)

    def joined(code: np.ndarray, score: Score) -> np.ndarray:
        """Join the best pair for as long as its score passes 1."""
        members = indicator(code, code.max() + 1)
        edges, size = (members @ W @ members.T).toarray(), np.bincount(code)
        while len(size) > 1:
            cut = edges / edges.sum(axis=1)
            scores = np.triu(score(cut + cut.T, size + size[:, None], code), 1)
            if scores.max() <= 1:
                break
            a, b = np.unravel_index(scores.argmax(), scores.shape)
            edges[a] += edges[b]
            edges[:, a] += edges[:, b]
            code = np.where(code == b, a, code - (code > b))
            edges, size = np.delete(np.delete(edges, b, 0), b, 1), np.bincount(code)
        return code

    def for_its_size(cut: np.ndarray, size: np.ndarray, code: np.ndarray) -> np.ndarray:
        return (cut + IMAGINED_CUT) / np.clip(size / usual_size, *RELATIVE_SIZES) / LEAST_CUT

    def without_neck(cut: np.ndarray, size: np.ndarray, code: np.ndarray) -> np.ndarray:
        members = indicator(code, len(cut))
        middle = np.array([_bisection(W, Z, np.flatnonzero(code == one)) for one in range(len(cut))])
        return 2 * (members @ W @ members.T).toarray() / (middle + middle[:, None] + 1e-9) / NARROW

    island = connected_components(W > 0)[1]
    pieces = renumber(island * len(Z) + clusters(P @ (P @ Z), len(Z) // ROWS_PER_PIECE))
    code = joined(pieces, lambda cut, *_: cut / SURE_CUT)
    return joined(joined(code, for_its_size), without_neck)


def _bisection(W: sparse.csr_array, Z: np.ndarray, rows: np.ndarray) -> float:
    """The weight of the edges across the middle of these rows' longest axis, after Chameleon."""
    centred = Z[rows] - Z[rows].mean(axis=0)
    along = centred @ principal_axes(centred, 1)[1][:, 0]
    half = along > np.median(along)
    return float(W[rows[half]][:, rows[~half]].sum())
