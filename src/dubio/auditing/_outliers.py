"""Rows that resemble no class. docs/methods/audit.md has the rule.

A row's remoteness is its distance to the trusted rows, against their own. A failed measurement is very
remote. A kind that has no name is less so, and shows again in that its rows' labels are disputed.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..stats._batch import Batch, Encoded
from ..stats._groups import groups_per_class, renumber, stratified_sample
from ..stats._neighbours import Neighbours, nearest, nearest_among, squared_distances
from ..stats._projection import Scaling, fit_scaling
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
WIDER_FENCE = 1.0  # times its width; clipped as the metric saw it, one wild cell would mask itself
RARE = 0.1  # an indicator of a smaller share is left out, or every row of a rare level would be remote
OWN_SHARE = 1 / 3  # of the dispute around a row
LIMIT = (0.4, 3.5)  # on remoteness × dispute: a + b √(share of all rows that are disputed)
LEAST_CLUSTER, MOST_CLUSTERED = 3, 2000  # groups, and rows
NONE, ALONE = -1, 0  # what a row has in place of a cluster's number


def find_outliers(
    rows: Batch,
    fitted: Fitted,
    y: np.ndarray,
    linked: np.ndarray,
    disputed: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """(n,) `NONE`, or for an outlier `ALONE` or the number of its cluster. No row with a y of -1 is one."""
    found, at = np.full(len(y), NONE, np.int16), fitted.positions
    pool = Located(fitted.X, y[at].astype(np.intp), linked[at], disputed[at]).sample(MOST_POOLED, rng)
    if test := _fit_test(pool, len(y), rng):
        odd, points = map(np.concatenate, zip(*rows.map(test.outliers, y, linked, disputed), strict=True))
        least = max(LEAST_CLUSTER, int(np.sqrt(len(y)) / 40))  # chance makes larger ones in a long table
        found[odd] = _clusters(Located(points, y[odd], linked[odd], disputed[odd]), test.trusted, least)
    return found


class Located(NamedTuple):
    points: np.ndarray  # (m, d)
    y: np.ndarray
    groups: np.ndarray
    disputed: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Located":
        return Located._make(field[rows] for field in self)

    def sample(self, most: int, rng: np.random.Generator) -> "Located":
        """It keeps the classes' shares, so that an unnamed kind stays a small part of each."""
        some = rng.choice(len(self.y), min(most, len(self.y)), replace=False)
        return self.take(np.union1d(some, stratified_sample(self.y, 0, 2, rng)))

    def nearest_to(self, queries: "Located", k: int) -> Neighbours:
        return nearest_among(queries.points, self.points, k, queries.groups, self.groups)


class Coordinates(NamedTuple):
    scaling: Scaling
    axes: np.ndarray  # (p, d)
    metric: np.ndarray  # (d, d)

    def place(self, rows: Located) -> Located:
        """At their leading components, and the length of what those leave out."""
        Z = self.scaling.apply(rows.points)
        leading = Z @ self.axes
        rest = np.sqrt(np.maximum(np.vecdot(Z, Z) - np.vecdot(leading, leading), 0))
        rest *= np.linalg.norm(self.metric, axis=0).max()
        return rows._replace(points=np.column_stack([leading @ self.metric, rest]).astype(np.float32))


class OutlierTest(NamedTuple):
    coordinates: Coordinates
    trusted: Located
    usual: np.ndarray  # (trusted,) the log distance that is usual in each one's class
    spread: float  # of the log distances about that
    floor: float  # added to every distance, since coarse values coincide
    remote: float  # as `REMOTE`
    limit: float  # as `LIMIT`
    crowds: list[tuple[Located, int]]  # rows among which the dispute is counted, and in how many neighbours
    covered: np.ndarray  # the classes that have enough trusted rows for their own to be measured against

    def outliers(
        self, chunk: Encoded, y: np.ndarray, groups: np.ndarray, disputed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the outliers, and their points."""
        rows = self.coordinates.place(Located(chunk.X, y, groups, disputed))
        near = self.trusted.nearest_to(rows, 1)
        remoteness = (np.log(near.distances + self.floor) - self.usual[near.positions])[:, 0] / self.spread
        odd = remoteness > self.limit
        for crowd, k in self.crowds:
            around = crowd.disputed[crowd.nearest_to(rows.take(odd), k).positions].mean(axis=1)
            odd[odd] = remoteness[odd] * (OWN_SHARE * disputed[odd] + (1 - OWN_SHARE) * around) > self.limit
        odd |= remoteness > self.remote
        odd &= (disputed | np.isin(y, self.covered)) & (y >= 0)
        return chunk.start + np.flatnonzero(odd), rows.points[odd]


def _fit_test(pool: Located, n_tested: int, rng: np.random.Generator) -> OutlierTest | None:
    """None if too few of the pool's rows can be trusted."""
    n_references = np.clip(max(MOST_DISTANCES // n_tested, PER_CLASS * pool.y.max()), *REFERENCES)
    rows = pool.sample(int(n_references), rng)
    if len(np.unique(rows.groups)) < FEWEST_GROUPS:
        return None
    coordinates = _fit_coordinates(rows.points, rows.groups, rng)
    rows = coordinates.place(rows)
    distances = np.sqrt(squared_distances(rows.points, rows.points))
    distances[rows.groups[:, None] == rows.groups] = np.inf
    floor = FLOOR * float(distances.min(axis=1).mean()) + 1e-6

    is_trusted = _is_trusted(rows, distances, floor)
    trusted = rows.take(is_trusted)
    covered = np.flatnonzero(groups_per_class(trusted.y, trusted.groups, rows.y.max() + 1) > 1)
    if len(np.unique(trusted.groups)) < FEWEST_GROUPS // 2:
        return None
    if np.isin(rows.y[~rows.disputed], covered).mean() < LEAST_COVERED:
        return None

    logs = np.log(distances[np.ix_(is_trusted, is_trusted)].min(axis=1) + floor)
    excess, crowds = _excess(logs, trusted.y), [(rows, CROWD)]
    if len(pool.y) > WIDER_CROWD / CROWD * len(rows.y):  # among few references a crowd is disputed by chance
        crowds.append((coordinates.place(pool), WIDER_CROWD))
    remote = REMOTE if np.ptp(rows.y) else REMOTE_IN_ONE_CLASS
    limit = LIMIT[0] + LIMIT[1] * np.sqrt(rows.disputed.mean())
    return OutlierTest(
        coordinates, trusted, logs - excess, _spread(excess), floor, remote, limit, crowds, covered
    )


def _fit_coordinates(X: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> Coordinates:
    scaling = fit_scaling(X)
    n_least, n_most = np.sum(X.min(axis=0) == X, axis=0), np.sum(X.max(axis=0) == X, axis=0)
    is_rare = (n_least + n_most == len(X)) & (np.minimum(n_least, n_most) < RARE * len(X))
    if scaling.factor[~is_rare].any():
        scaling = scaling._replace(factor=np.where(is_rare, 0, scaling.factor))
    Z = scaling.apply(X)
    axes = leading_axes(Z, rng)[:, :METRIC_COMPONENTS]
    margin = WIDER_FENCE * (scaling.high - scaling.low)
    scaling = scaling._replace(low=scaling.low - margin, high=scaling.high + margin)
    return Coordinates(scaling, axes, local_metric(Z @ axes, groups, rng))


def _is_trusted(rows: Located, distances: np.ndarray, floor: float) -> np.ndarray:
    """Whether neither a row nor its crowd is disputed, and enough of its class lies close by."""
    crowd, reach = np.argpartition(distances, CROWD, axis=1)[:, :CROWD], np.empty(len(distances))
    for label in np.unique(rows.y):
        members = np.flatnonzero(rows.y == label)
        rank = int(LARGEST_KIND * len(members))
        reach[members] = np.partition(distances[np.ix_(members, members)], rank, axis=1)[:, rank]
    excess = _excess(np.log(reach + floor), rows.y)
    return ~rows.disputed & ~rows.disputed[crowd].any(axis=1) & (excess <= TRIM * _spread(excess))


def _excess(logs: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each log distance less the median of its class, or 0 where there was no other group to measure to."""
    excess, measured = np.zeros(len(y)), np.isfinite(logs)
    for label in np.unique(y[measured]):
        rows = measured & (y == label)
        excess[rows] = logs[rows] - np.median(logs[rows])
    return excess


def _spread(excess: np.ndarray) -> float:
    """A standard deviation, from the upper side alone."""
    return float(np.quantile(excess, 0.9) / 1.28) + 0.02


def _clusters(odd: Located, trusted: Located, least: int) -> np.ndarray:
    """Number from 1, the largest first, the outliers that are nearer each other than to any class."""
    if len(np.unique(odd.groups)) < least:
        return np.full(len(odd.y), ALONE)
    step, reach = 1 + len(odd.y) // MOST_CLUSTERED, trusted.nearest_to(odd, 1).distances
    some, within = odd.take(slice(None, None, step)), reach[::step]
    near = nearest(some.points, CROWD, some.groups)
    one, rank = np.nonzero(near.distances < np.minimum(within, within[near.positions, 0]))
    links = sparse.coo_array((np.ones(len(one)), (one, near.positions[one, rank])), (len(within),) * 2)
    n_parts, part = connected_components(links, directed=False)
    sizes = groups_per_class(part, renumber(some.groups), n_parts)
    numbers = np.where(sizes >= least, 1 + np.argsort(np.argsort(-sizes, kind="stable")), ALONE)
    mate = some.nearest_to(odd._replace(groups=np.full(len(reach), -1)), 1)  # which may be the row itself
    return np.where(mate.distances <= reach, numbers[part[mate.positions]], ALONE)[:, 0]
