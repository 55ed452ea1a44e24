"""Rows that lie much nearer to each other than to any other. docs/methods/duplicates.md has the test.

Rows are compared within leaves: the whole of a short table, or runs of neighbours in a random tree.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._runtime import thread_map
from ._groups import spans

GAP = 1.5  # how many times as far as a set's own rows the next one must be
FALSE_DISCOVERY_RATE = 0.01
MOST_COPIES, FEWEST_SETS = 24, 8  # a set has at most so many rows, and at most an eighth of the table's
MOST_DISTANCES, LEAST_LEAF, N_TREES = 2**24, 64, 3  # of one tree; rows
BLOCK_DISTANCES = 2**19  # held at once
GROWTH_RANK = 6  # the dimension is measured out to so many other sets
MOST_AVERAGED = 2**22  # rows, from which a level's means are taken
MOST_STUDIED = 1024  # rows, from whose neighbours the spacing is estimated
FINE = 0.05  # a column is coarse if two rows have the same value more often than this


class Coarseness(NamedTuple):
    """Of the columns of the points."""

    rounding: (
        np.ndarray
    )  # (q,) the squared distance that rounding may hide, whether the user's or the sketch's
    shares: np.ndarray  # (q,) the chance that two rows have the same value
    spreads: np.ndarray  # (q,) standard deviations

    def chance(self, differences: np.ndarray) -> np.ndarray:
        """(m,) that two rows differ by no more than these (m, q), were the columns independent."""
        each = np.abs(differences) / (np.sqrt(np.pi) * self.spreads) + self.shares
        return each.clip(None, 1, out=each).prod(axis=1)


class Spacing(NamedTuple):
    """How rows that are not duplicates lie among each other."""

    typical: float  # the squared distance to the nearest
    dimension: float  # the number of rows within r grows as r to this power
    rounding: float

    def log_chance(self, near: np.ndarray) -> np.ndarray:
        """(m, k) of a gap after each of the first k neighbours, given (m, k + 1) rising squared distances."""
        inner, outer = near[:, :-1], np.minimum(near[:, 1:], self.typical)
        powers = np.arange(1, near.shape[1], dtype=np.float32) * self.dimension / 2
        return np.log((inner + self.rounding) / (outer + self.rounding)) * powers * (inner * GAP**2 <= outer)


def near_pairs(
    points: np.ndarray, rows: np.ndarray, columns: Coarseness, rng: np.random.Generator, n_jobs: int | None
) -> np.ndarray:
    """(2, m) links that join the sets of near duplicates among ``rows`` of the (n, q) integer points."""
    most = min(MOST_COPIES, max(len(rows) // FEWEST_SETS, 2))
    if len(rows) < most + 3:
        return np.zeros((2, 0), np.int32)
    size = min(len(rows), max(MOST_DISTANCES // len(rows), LEAST_LEAF))
    pairs, chance, spacings = np.zeros((2, 0), np.int32), np.zeros(0, np.float32), None
    for _ in range(1 if size == len(rows) else N_TREES):
        order = rows if size == len(rows) else _tree_order(points, rows, size, rng)
        spacings = spacings or _spacings(points, order, size, most, columns)
        search = partial(_gaps, points, most=most, spacings=spacings, columns=columns)
        found = [(pairs, chance), *thread_map(search, _leaves(order, size), n_jobs)]
        pairs, chance = map(np.hstack, zip(*found, strict=True))
        del order, found
        cutoff = _cutoff(pairs[0], chance, len(rows))
        if cutoff < 0 and size == LEAST_LEAF:
            break  # one tree shows most pairs, so a long table with none is spared the others
    return pairs[:, chance <= cutoff]


def _tree_order(points: np.ndarray, rows: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """The rows by their cell in a tree that halves each node at its mean, along a random direction."""
    keys, q = np.zeros(len(rows), np.int64), points.shape[1]
    for level in range(int(np.log2(2 * len(rows) / size))):
        pair, sign = rng.choice(q, 2, replace=q < 2), rng.choice([-1, 1]) if q > 1 else 1
        along = partial(_along, points[:, pair[0]], points[:, pair[1]], np.int32(sign))
        some = slice(None, None, 1 + len(rows) // min(32 << level, MOST_AVERAGED))
        sums, counts = (np.bincount(keys[some], weights, 1 << level) for weights in (along(rows[some]), None))
        means = sums / counts.clip(1)
        for span in spans(len(rows)):
            keys[span] = 2 * keys[span] + (along(rows[span]) > means.take(keys[span]))
    last = points[:, rng.integers(q)]
    for span in spans(len(rows)):  # within a cell by one coordinate, so that a leaf's end parts few pairs
        place = (keys[span] << 8) + (last[rows[span]] >> 8 * (last.itemsize - 1))
        keys[span] = place << 32 | rows[span]
    keys.sort()
    return keys.astype(np.int32)  # the low bits hold the row


def _along(one: np.ndarray, other: np.ndarray, sign: np.int32, rows: np.ndarray) -> np.ndarray:
    return one[rows] + sign * other[rows]


def _leaves(order: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """(leaves, size) rows at a time. The last leaf overlaps the one before."""
    whole = order[: len(order) // size * size].reshape(-1, size)
    yield from (whole[span] for span in spans(len(whole), max(BLOCK_DISTANCES // size**2, 1)))
    if len(order) % size:
        yield order[None, -size:]


def _squared(points: np.ndarray, leaves: np.ndarray, queries: slice = slice(None)) -> np.ndarray:
    """(leaves, queries, size) squared distances. A row's to itself is infinite."""
    Z = points.take(leaves, axis=0).astype(np.float32)
    Z -= np.full((1, Z.shape[1]), 1 / Z.shape[1], np.float32) @ Z  # centred, for precision
    norms, ones = np.einsum("lnq,lnq->ln", Z, Z)[..., None], np.ones_like(Z[..., :1])
    squared = np.dstack([-2 * Z, norms, ones])[:, queries] @ np.dstack([Z, ones, norms]).mT
    own = np.arange(leaves.shape[1])[queries]
    squared[:, np.arange(len(own)), own] = np.inf
    return squared


def _spacings(
    points: np.ndarray, order: np.ndarray, size: int, most: int, columns: Coarseness
) -> list[Spacing]:
    """In all columns, and in the fine ones alone, since what one category may hide would drown any gap."""
    whole = order[: len(order) // size * size].reshape(-1, size)
    sample, fine = points[whole[:: max(len(whole) // 32, 1)].ravel()], columns.shares < FINE
    spacings = [_spacing(sample, size, most, float(columns.rounding.sum()))]
    if fine.any() and not fine.all():
        spacings.append(_spacing(sample[:, fine], size, most, float(columns.rounding[fine].sum())))
    return spacings


def _spacing(points: np.ndarray, size: int, most: int, rounding: float) -> Spacing:
    leaves = np.arange(len(points)).reshape(-1, size)
    queries = slice(None, None, 1 + leaves.size // (MOST_STUDIED + 1))
    near = np.sort(_squared(points, leaves, queries).reshape(-1, size), axis=1).clip(0)
    ratios = (near[:, 1 : most + 1] + 1) / (near[:, :most] + 1)
    n_copies = np.where(ratios.max(axis=1) >= GAP**2, ratios.argmax(axis=1) + 1, 0)
    typical = np.median(near[np.arange(len(near)), n_copies])
    outer = min(GROWTH_RANK * int(np.median(n_copies) + 1), size - 1)
    inner = max(outer // 3, 1)
    growth = np.median(np.log((near[:, outer - 1] + rounding) / (near[:, inner - 1] + rounding))) / 2
    dimension = min(np.log(outer / inner) / max(growth, 1e-9), points.shape[1])
    return Spacing(float(typical), float(dimension), rounding)


def _gaps(
    points: np.ndarray, leaves: np.ndarray, most: int, spacings: list[Spacing], columns: Coarseness
) -> tuple[np.ndarray, np.ndarray]:
    """Each row that has a gap with the first of its set, and the chance of such a gap among distinct rows.

    Of a Poisson process, the kth neighbour lies within a share s of the volume to the next with chance s^k.
    """
    squared, typical = _squared(points, leaves), spacings[0].typical
    leaf, row = np.nonzero(squared.min(axis=2) * GAP**2 <= typical)
    squared = squared[leaf, row]
    near = np.sort(squared, axis=1)[:, : most + 1].clip(0)
    inner, outer = near[:, :-1], np.minimum(near[:, 1:], typical)
    log_chance = np.min([spacing.log_chance(near) for spacing in spacings], axis=0)
    best = np.arange(len(row)), log_chance.argmin(axis=1)
    radius = np.full(leaves.shape, -np.inf, np.float32)
    radius[leaf, row] = np.where(log_chance[best] < 0, (inner[best] + outer[best]) / 2, -np.inf)
    mutual = squared < np.minimum(radius[leaf, row, None], radius[leaf])
    pairs = np.stack([leaves[leaf, row], leaves[leaf, mutual.argmax(axis=1)]])
    differences = np.subtract(*points.take(pairs, axis=0), dtype=np.float32)
    by_columns = len(points) * columns.chance(differences)
    chance = np.maximum(np.exp(log_chance[best]), by_columns).astype(np.float32)
    found = mutual.any(axis=1) & (chance < FALSE_DISCOVERY_RATE)
    return pairs[:, found], chance[found]


def _cutoff(rows: np.ndarray, chance: np.ndarray, n_rows: int) -> float:
    """Benjamini and Hochberg's, over each row's least chance."""
    least = np.ones(rows.max(initial=0) + 1, np.float32)
    np.minimum.at(least, rows, chance)
    least = np.sort(least[least < 1])
    return float(least[least <= FALSE_DISCOVERY_RATE * np.arange(1, len(least) + 1) / n_rows].max(initial=-1))
