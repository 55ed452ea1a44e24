"""From new components to new classes.

Components with no valley between them are one class. Across a valley there are no labels to say where
one class ends, so the known classes stand in: a class should be about as large and as long as they are.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.linalg import eigvalsh

from ._held_out import Assignment
from ._pool import Pool

FEWEST_ROWS = 5  # for a component to have a shape
SHALLOW = 0.4  # a valley whose floor has this share of the lower peak's density divides nothing
BY_CHANCE = 1.0  # standard errors
BANDWIDTH = 0.4  # standard deviations
CROSSING = 3.0  # ratio of variances by which each of two shapes must outreach the other
# Log odds that two groups across a valley are one class.
AT_BEST = 3.75
LEAST_CONTACT = 0.01
PER_LOG_SIZE = 2.5
MOST_SIZE = 3.0  # times a known class; a batch that is mostly new says nothing more by it
PER_LOG_LENGTH = 1.75


def group(pool: Pool, assigned: Assignment, novel: int) -> list[np.ndarray]:
    """The novel components, in groups that are each one class."""
    Z, label = pool.rows.X, pool.rows.label
    best = np.where(label < 0, assigned.log_blind.argmax(axis=1), -1)
    new = np.flatnonzero(assigned.owner == novel)
    if len(new) < 2:
        return list(new[:, None])
    shaped: dict[int, np.ndarray] = {
        component: Z[best == component]
        for component in new.tolist()
        if np.sum(best == component) >= FEWEST_ROWS
    }
    crossing = {(a, b) for a, b in combinations(shaped, 2) if _cross(shaped[a], shaped[b])}
    floor = {(a, b): valley_floor(shaped[a], shaped[b]) for a, b in combinations(shaped, 2)}

    in_known = np.bincount(assigned.owner[best[best >= 0]], minlength=novel + 1)[:novel]
    usual_size = max(np.median(in_known), 1)
    longest = max(_length(Z[label == known] * pool.space.spread) for known in range(novel))

    def pairs(A: np.ndarray, B: np.ndarray) -> set[tuple[int, int]]:
        return {(min(a, b), max(a, b)) for a in A.tolist() for b in B.tolist()}

    def without_valley(A: np.ndarray, B: np.ndarray) -> float:
        if pairs(A, B) & crossing:
            return -np.inf
        return max(floor.get(pair, 0) for pair in pairs(A, B)) - SHALLOW

    def across_valley(A: np.ndarray, B: np.ndarray) -> float:
        in_a, in_b = np.isin(best, A), np.isin(best, B)
        if pairs(A, B) & crossing or not (in_a.any() and in_b.any()):
            return -np.inf
        if (pool.rare[in_a].mean() > 0.5) != (pool.rare[in_b].mean() > 0.5):
            return -np.inf  # any class could take in so few rows and still be of the usual size
        neighbours = pool.graph.positions
        contact = max(in_b[neighbours[in_a]].mean(), in_a[neighbours[in_b]].mean())
        size = np.clip(np.sum(in_a | in_b) / usual_size, 1, MOST_SIZE)
        length = _length(Z[in_a | in_b] * pool.space.spread) / longest
        return (
            AT_BEST
            + np.log(contact + LEAST_CONTACT)
            - PER_LOG_SIZE * np.log(size)
            - PER_LOG_LENGTH * np.log(length)
        )

    return _merged(_merged(list(new[:, None]), without_valley), across_valley)


def valley_floor(A: np.ndarray, B: np.ndarray) -> float:
    """The lowest density between two sets of whitened rows, over that at the lower of their centres.

    It is measured along the direction that best tells them apart, where a valley is deepest. The density
    is a soft count of rows, and the floor is raised by what chance could have taken from it.
    """
    within = (len(A) * _covariance(A) + len(B) * _covariance(B)) / (len(A) + len(B))
    direction = np.linalg.solve(within, A.mean(axis=0) - B.mean(axis=0))
    a, b = A @ direction, B @ direction
    width = max(BANDWIDTH * np.sqrt((a.var() + b.var()) / 2), 1e-9)
    between = np.linspace(np.median(a), np.median(b), 21)
    density = np.exp(-(((between[:, None] - np.append(a, b)) / width) ** 2) / 2).sum(axis=1)
    lowest = density.min() + BY_CHANCE * np.sqrt(density.min())
    return float(lowest / max(min(density[0], density[-1]), 1e-300))


def _cross(A: np.ndarray, B: np.ndarray) -> bool:
    """Whether the two share a centre but lie in different directions, like the strokes of an X."""
    of_a, of_b, gap = _covariance(A), _covariance(B), A.mean(axis=0) - B.mean(axis=0)
    ratios = eigvalsh(of_a, of_b)
    concentric = gap @ np.linalg.solve((of_a + of_b) / 2, gap) < 1
    return bool(concentric and ratios[0] < 1 / CROSSING and ratios[-1] > CROSSING)


def _covariance(Z: np.ndarray) -> np.ndarray:
    """Shrunk towards that of the known classes, by one imagined row per axis."""
    (n, p), offsets = Z.shape, Z - Z.mean(axis=0)
    return (offsets.T @ offsets + p * np.eye(p)) / (n + p)


def _length(X: np.ndarray) -> float:
    """The standard deviation along the longest axis."""
    offsets = X - X.mean(axis=0)
    return max(float(np.sqrt(np.linalg.eigvalsh(offsets.T @ offsets / len(X))[-1])), 1e-9)


def _merged(groups: list[np.ndarray], score: Callable[[np.ndarray, np.ndarray], float]) -> list[np.ndarray]:
    """Join the best-scoring two groups for as long as their score is positive."""
    named = dict(enumerate(groups))
    scores = {(i, j): score(named[i], named[j]) for i, j in combinations(named, 2)}
    while scores and max(scores.values()) > 0:
        i, j = max(scores, key=scores.__getitem__)
        named[i] = np.append(named[i], named.pop(j))
        scores = {
            pair: score(named[pair[0]], named[pair[1]]) if i in pair else value
            for pair, value in scores.items()
            if j not in pair
        }
    return list(named.values())
