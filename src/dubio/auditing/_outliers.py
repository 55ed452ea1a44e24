"""Rows that resemble no class. docs/methods/audit.md has the rule.

A row's remoteness is its distance to the trusted rows, against their own. A failed measurement is very
remote. A kind that has no name is less so, and shows again in that its rows' labels are disputed.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..stats._batch import Batch, Encoded
from ..stats._groups import groups_per_class, stratified_sample
from ..stats._neighbours import Neighbours, nearest, nearest_among, squared_distances
from ..stats._scaling import Scaling, fit_scaling
from ._kernels import METRIC_COMPONENTS, leading_axes, local_metric
from ._target import Fitted

REFERENCES, MOST_DISTANCES = (300, 1500), 100_000_000
PER_CLASS = 8  # references, within those limits
LEAST_COVERED = 0.75  # the share of the undisputed whose class has two that are trusted
MOST_POOLED = 10_000
FEWEST_GROUPS = 12
CROWD, WIDER_CROWD = 3, 10  # the neighbours whose labels are looked at
LARGEST_KIND = 0.05  # the share of a class that an unnamed kind may be, and not vouch for itself
TRIM = 5.0  # spreads past which a row is too far from its class to be trusted
REMOTE = 7.0  # spreads of the log distance, past which a row needs nothing else against it
REMOTE_IN_ONE_CLASS = 3.5  # where no label can be disputed
FLOOR = 0.5  # of the mean distance to a neighbour, added to each before its log is taken
OWN_SHARE = 1 / 3  # of the dispute around a row
LIMIT = (0.4, 3.5)  # on remoteness × dispute: a + b √(share of all rows that are disputed)
LEAST_CLUSTER, MOST_CLUSTERED = 3, 2000  # groups, and rows
NONE, ALONE = -1, 0  # what a row has in place of a cluster's number


class Coordinates(NamedTuple):
    scaling: Scaling
    axes: np.ndarray  # (p, d)
    metric: np.ndarray  # (d, d)

    def points(self, X: np.ndarray) -> np.ndarray:
        """The leading components, and the length of what they leave out."""
        Z = self.scaling.apply(X)
        leading = Z @ self.axes
        rest = np.einsum("np,np->n", Z, Z) - np.einsum("nd,nd->n", leading, leading)
        rest = np.linalg.norm(self.metric, axis=0).max() * np.sqrt(np.maximum(rest, 0))
        return np.column_stack([leading @ self.metric, rest]).astype(np.float32)


class Located(NamedTuple):
    points: np.ndarray  # (m, d)
    groups: np.ndarray
    disputed: np.ndarray

    def take(self, rows: np.ndarray) -> "Located":
        return Located(*(field[rows] for field in self))

    def near(self, others: "Located", k: int) -> Neighbours:
        return nearest_among(others.points, self.points, k, others.groups, self.groups)


class OutlierTest(NamedTuple):
    coordinates: Coordinates
    references: Located
    trusted: Located  # some of those
    more: Located | None  # of a long table, among whose few references a crowd can be disputed by chance
    usual: np.ndarray  # (trusted,) the log distance that is usual in each one's class
    spread: float  # of the log distances about that
    floor: float  # added to every distance, since coarse values coincide
    remote: float
    covered: np.ndarray  # the classes that have enough trusted rows for their own to be measured against

    def outliers(
        self, chunk: Encoded, y: np.ndarray, groups: np.ndarray, disputed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the outliers, and their points."""
        rows = Located(self.coordinates.points(chunk.X), groups, disputed)
        near = self.trusted.near(rows, 1)
        remoteness = (
            np.log(near.distances[:, 0] + self.floor) - self.usual[near.positions[:, 0]]
        ) / self.spread
        limit = LIMIT[0] + LIMIT[1] * np.sqrt(self.references.disputed.mean())
        odd = remoteness > limit
        for among, k in (self.references, CROWD), (self.more, WIDER_CROWD):
            if among is not None:
                crowd = among.disputed[among.near(rows.take(odd), k).positions].mean(axis=1)
                odd[odd] = remoteness[odd] * (OWN_SHARE * disputed[odd] + (1 - OWN_SHARE) * crowd) > limit
        odd |= remoteness > self.remote
        odd &= (disputed | np.isin(y, self.covered)) & (y >= 0)
        return chunk.start + np.flatnonzero(odd), rows.points[odd]

    def clusters(self, points: np.ndarray, groups: np.ndarray, least: int) -> np.ndarray:
        """Number from 1, the largest first, the outliers that are nearer each other than to any class."""
        numbers, some = np.full(len(points), ALONE), slice(None, None, 1 + len(points) // MOST_CLUSTERED)
        if len(np.unique(groups)) < least:
            return numbers
        reach = self.trusted.near(Located(points, groups, numbers), 1).distances
        near = nearest(points[some], CROWD, groups[some])
        one, rank = np.nonzero(near.distances < np.minimum(reach[some], reach[some][near.positions, 0]))
        links = sparse.coo_array(
            (np.ones(len(one)), (one, near.positions[one, rank])), (len(points[some]),) * 2
        )
        part = connected_components(links, directed=False)[1]
        sizes = np.bincount(np.unique(np.column_stack([part, groups[some]]), axis=0)[:, 0])
        ranks = np.where(sizes >= least, 1 + np.argsort(np.argsort(-sizes, kind="stable")), ALONE)
        mate = nearest_among(points, points[some], 1, np.full(len(points), -1), np.zeros(len(part), int))
        return np.where(mate.distances[:, 0] <= reach[:, 0], ranks[part[mate.positions[:, 0]]], ALONE)


def find_outliers(
    rows: Batch,
    fitted: Fitted,
    y: np.ndarray,
    linked: np.ndarray,
    disputed: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """(n,) `NONE`, or for an outlier `ALONE` or the number of its cluster. No row with a y of -1 is one."""
    found, some = np.full(len(y), NONE, np.int16), pool_rows(y[fitted.positions], rng)
    at = fitted.positions[some]
    if test := fit_outlier_test(fitted.X[some], y[at].astype(np.intp), disputed[at], linked[at], len(y), rng):
        odd, points = map(np.concatenate, zip(*rows.map(test.outliers, y, linked, disputed), strict=True))
        least = max(LEAST_CLUSTER, int(np.sqrt(len(y)) / 40))  # chance makes larger ones in a long table
        found[odd] = test.clusters(points, linked[odd], least)
    return found


def pool_rows(y: np.ndarray, rng: np.random.Generator, most: int = MOST_POOLED) -> np.ndarray:
    """A sample that keeps the classes' shares, so that an unnamed kind stays a small part of each."""
    some = rng.choice(len(y), min(most, len(y)), replace=False)
    return np.union1d(some, stratified_sample(y[:50_000], 0, 2, rng))


def fit_outlier_test(
    X: np.ndarray,
    y: np.ndarray,
    disputed: np.ndarray,
    groups: np.ndarray,
    n_tested: int,
    rng: np.random.Generator,
) -> OutlierTest | None:
    """From `pool_rows`. None if too few of them can be trusted."""
    pool, rows = (
        (X, groups, disputed),
        pool_rows(y, rng, int(np.clip(max(MOST_DISTANCES // n_tested, PER_CLASS * y.max()), *REFERENCES))),
    )
    X, y, disputed, groups = X[rows], y[rows], disputed[rows], groups[rows]
    if len(np.unique(groups)) < FEWEST_GROUPS:
        return None
    scaling = fit_scaling(X)
    Z = scaling.apply(X)
    axes = leading_axes(Z, rng)[:, :METRIC_COMPONENTS]
    leading = Z @ axes
    coordinates = Coordinates(scaling, axes, local_metric(leading, groups, rng))
    points = coordinates.points(X)
    distances = np.sqrt(squared_distances(points, points))
    distances[groups[:, None] == groups] = np.inf
    floor = FLOOR * float(distances.min(axis=1).mean()) + 1e-6
    crowd = np.argpartition(distances, CROWD, axis=1)[:, :CROWD]
    reach = np.full(len(y), np.inf)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        rank = int(LARGEST_KIND * len(rows))
        reach[rows] = np.partition(distances[np.ix_(rows, rows)], rank, axis=1)[:, rank]
    reach = _excess(reach, floor, y)
    trusted = ~disputed & ~disputed[crowd].any(axis=1) & (reach <= TRIM * _spread(reach))
    covered = np.flatnonzero(groups_per_class(y[trusted], groups[trusted], y.max() + 1) > 1)
    if (
        len(np.unique(groups[trusted])) < FEWEST_GROUPS // 2
        or np.isin(y[~disputed], covered).mean() < LEAST_COVERED
    ):
        return None
    own = distances[np.ix_(trusted, trusted)].min(axis=1)
    excess, references = _excess(own, floor, y[trusted]), Located(points, groups, disputed)
    more = (
        Located(coordinates.points(pool[0]), *pool[1:])
        if len(pool[0]) > WIDER_CROWD / CROWD * len(y)
        else None
    )
    usual, remote = np.log(own + floor) - excess, REMOTE if np.ptp(y) else REMOTE_IN_ONE_CLASS
    return OutlierTest(
        coordinates,
        references,
        references.take(trusted),
        more,
        usual,
        _spread(excess),
        floor,
        remote,
        covered,
    )


def _excess(distances: np.ndarray, floor: float, y: np.ndarray) -> np.ndarray:
    """Each log distance less the median of its class, or 0 where there was no other group to measure to."""
    excess, measured = np.zeros(len(y)), np.isfinite(distances)
    for label in np.unique(y[measured]):
        rows = measured & (y == label)
        logs = np.log(distances[rows] + floor)
        excess[rows] = logs - np.median(logs)
    return excess


def _spread(excess: np.ndarray) -> float:
    """A standard deviation, from the upper side alone."""
    return float(np.quantile(excess, 0.9) / 1.28) + 0.02
