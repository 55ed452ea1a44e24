"""From novel rows to proposed classes, by joining small pieces of their graph of nearest neighbours."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse.csgraph import connected_components

from ..stats._groups import class_radius, groups_per_class, indicator, renumber
from ..stats._neighbours import nearest, squared_distances
from ..stats._projection import principal_axes
from ._conformity import Conformity
from ._rows import Sample

N_NEIGHBOURS = 16
FEWEST_ROWS = 6  # of a class, and of the pieces that are joined
LEAST_CUT = 0.05  # the normalised cut at which two pieces join into a class of the usual size
LARGEST = 3.0  # times the usual size, past which a union needs no higher cut
NECK = 0.45  # a neck with this share of the edges that cross its two sides' middles divides nothing
LONGEST = 3.0  # times the radius of the known classes: rows that lie so far apart are no neighbours
AGREEMENT = 2 / 3  # the share of a row's edges that must stay in its class, or it is in none
VALLEY = 30.0  # the volume of the empty ball around a remote clump, over the clump's own
RIM = 1.5  # times its spread, where a remote class ends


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
    return keep_classes(code, large), clear


def remote_classes(
    suspects: Sample, stray: np.ndarray, training: Sample, others: np.ndarray, conformity: Conformity
) -> np.ndarray:
    """(m,) the class of each suspect that lies in a clump, clear of training and the ``others``, or -1.

    Such a class may be too small for the permutation test, or too rare to show in a sample. The tail of a
    known class is no clump: where it is dense, it hugs the rows that fit. A clump has the fewest rows of a
    class if they are ``stray``, and otherwise twice as many. Fewer may be among the others.
    """
    found, apart = np.full(len(stray), -1), np.zeros(len(stray), bool)
    W, rest = conformity.whiten(suspects.X).W, conformity.whiten(np.vstack([training.X, others])).W
    radius, ball = class_radius(rest[: len(training.X)], training.label), VALLEY ** (1 / W.shape[1])
    for size, rows in ((FEWEST_ROWS, np.flatnonzero(stray)), (2 * FEWEST_ROWS, np.arange(len(W)))):
        if len(rows) >= size:
            clumps = W[np.column_stack([rows, rows[nearest(W[rows], size - 1).positions]])]
            spread = np.sqrt(clumps.var(axis=1).sum(axis=1))
            squares = np.sort(squared_distances(clumps.mean(axis=1), rest), axis=1)
            gap = np.sqrt(squares[:, :FEWEST_ROWS].max(axis=1))
            apart[rows] |= gap > np.maximum(spread * ball, radius)
    found[apart] = propose_classes(W[apart], suspects.group[apart], len(W), radius)[0]

    def has_valley(members: np.ndarray) -> bool:
        """A long batch fills a tail with small clumps, but more rows lie around them than in them."""
        spread = np.sqrt(members.var(axis=0).sum())
        distance = np.linalg.norm(np.vstack([W, rest]) - members.mean(axis=0), axis=1)
        return bool(np.sum((distance > RIM * spread) & (distance < spread * ball)) < len(members))

    return keep_classes(
        found, np.array([has_valley(W[found == k]) for k in range(found.max(initial=-1) + 1)])
    )


def keep_classes(code: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """(n,) codes among the classes of the mask ``kept``, and -1 for a row of any other or of none."""
    return np.append(np.where(kept, np.cumsum(kept, dtype=int) - 1, -1), -1)[code]


def affinities(Z: np.ndarray, groups: np.ndarray | None = None, longest: float = np.inf) -> sparse.csr_array:
    """(n, n) symmetric weights between neighbours from different groups, and less than ``longest`` apart.

    They fall by a factor of e from the nearest neighbour to the middle one, so a far clump is cut off from
    the rest. They also fall with how many rows claim either end: in many dimensions a few central rows are
    everyone's neighbours.
    """
    positions, distances = nearest(Z.astype(np.float32), N_NEIGHBOURS, groups)
    n, k = positions.shape
    beyond = np.minimum(distances, np.finfo(np.float32).max)
    beyond -= beyond.min(axis=1, keepdims=True)
    weights = np.exp(-beyond / (beyond[:, [k // 2]] + 1e-9)) * (distances < longest)
    W = sparse.csr_array((weights.ravel(), positions.ravel(), k * np.arange(n + 1)), shape=(n, n))
    W = W + W.T + 1e-9 * sparse.eye_array(n)
    root = sparse.diags_array(1 / np.sqrt(W.sum(axis=1)))
    return sparse.csr_array(root @ W @ root)


def transitions(W: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(1 / W.sum(axis=1)) @ W, dtype=np.float32)


def clusters(Z: np.ndarray, k: int) -> np.ndarray:
    """(n,) codes of at most ``k`` compact clusters, by Ward's method, which has no random start."""
    return fcluster(ward(Z), k, "maxclust") - 1 if k > 1 else np.zeros(len(Z), dtype=int)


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
        edges = np.delete(np.delete(edges, b, 0), b, 1)
        code = np.where(code == b, a, code - (code > b))
    return code


def _bisection(W: sparse.csr_array, Z: np.ndarray, rows: np.ndarray) -> float:
    """The weight of the edges across the middle of these rows' longest axis, after Chameleon."""
    centred = Z[rows] - Z[rows].mean(axis=0)
    along = centred @ principal_axes(centred, 1)[1][:, 0]
    half = along > np.median(along)
    return float(W[rows[half]][:, rows[~half]].sum())
