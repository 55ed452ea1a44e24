"""Sets of rows that repeat one another, exactly or nearly. docs/methods/duplicates.md has the method."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import pdtrc

from ._batch import Batch, Encoded, end_to_end
from ._groups import count_codes, first_alike, spans
from ._near_duplicates import FINE, MOST_COPIES, Coarseness, near_pairs
from ._projection import Scaling, fit_scaling

Signature = Callable[[np.ndarray], np.ndarray]  # the columns of some rows by which they are compared
MOST_SAMPLED, MOST_PAIRED = 4096, 500  # rows, from which the columns are studied; and all their pairs
SKETCH_BYTES, SKETCH_WIDTHS = 2**28, (12, 96)  # of all rows together; columns, for a long table
MOST_COMPARED = 256  # columns
FEWEST_PAIRS, BEYOND_REPEATS = 20, 1.2  # that agree on a run of columns; and as a multiple of the repeats
COMMON = 0.05  # a share of the table past which equal rows are a common value, and no copies
ROOT_MARGIN = 1.2  # about the root of a count, whose standard deviation is a half
MOST_FLATTENED = 20.0  # how many times less a column may count because of its far values
BY_CHANCE, LEVEL = 0.25, 0.05  # the share of the exact repeats that chance may explain; that of the test
FEWEST_FINE = 6  # measured cells of a row with gaps; fewer come near by chance, and the estimates follow


class Sketcher(NamedTuple):
    """Gives each row a hash, and a few small integers that keep its distances to the others."""

    signature: Signature
    scaling: Scaling
    axes: np.ndarray | None  # (p, q) random and orthonormal
    dtype: type
    unit: float  # of a standard deviation
    fine: np.ndarray  # (p,) whether each column is
    least_measured: float = 1  # cells

    def sketch(self, chunk: Encoded) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Also whether it can be a near duplicate. One with too few measurements has a hash of 0."""
        X = self.signature(chunk.X)
        hashes, Z, most = row_hashes(X), self.scaling.apply(X), np.iinfo(self.dtype).max
        n_fine = self.fine.sum()
        if chunk.missing is not None:
            hashes[_n_measured(chunk, self.signature) < self.least_measured] = 0
            n_fine = np.sum(self.signature(~chunk.missing) & self.fine, axis=1)
        comparable = (hashes != 0) & (n_fine >= min(FEWEST_FINE, self.fine.sum()))
        Z = Z if self.axes is None else Z @ self.axes
        Z *= self.unit
        return hashes, np.rint(Z.clip(-most, most, out=Z), out=Z).astype(self.dtype), comparable


def find_duplicates(
    *tables: Batch,
    signature: Signature = np.asarray,
    classes: np.ndarray | None = None,
    n_jobs: int | None = 1,
) -> np.ndarray:
    """(n,) for the tables end to end, the number of each row's set in order of first appearance, or -1.

    Given each row's class, or -1, a tight class is not taken for a set of near duplicates.
    """
    n, rng = sum(rows.n_rows for rows in tables), np.random.default_rng(0)
    chunks = [_some(rows, MOST_SAMPLED / n, rng) for rows in tables]
    sample = rng.permutation(np.vstack([signature(chunk.X) for chunk in chunks]))
    if not sample.shape[1]:
        return np.full(n, -1, np.int32)
    shares = _equal_shares(sample)
    sketcher, coarseness = _sketcher(sample, shares, n, signature, rng)
    usual = np.median(np.concatenate([_n_measured(chunk, signature) for chunk in chunks]))
    sketcher = sketcher._replace(least_measured=max(usual / 2, 1))
    hashes, points, distinct = end_to_end((part for rows in tables for part in rows.map(sketcher.sketch)), n)
    exact = _exact_pairs(hashes)
    del hashes
    distinct[exact[0]] = False
    near = near_pairs(points, np.arange(n, dtype=np.int32)[distinct], coarseness, rng, n_jobs)
    del points, distinct
    if classes is not None:
        near = _without_classes(near, classes)
    _, of_set, n_repeats = np.unique(exact[1], return_inverse=True, return_counts=True)
    counted = n_repeats[of_set] < max(MOST_COPIES, COMMON * n)
    if exact.size and not _too_even(n_repeats, n) and not _too_many(exact.shape[1], n, sample, shares):
        counted &= np.isin(exact[1], near)  # chance explains the others
    rows, number = _components(np.hstack([exact[:, counted], near]))
    sets = np.full(n, -1, np.int32)
    sets[rows] = number
    return sets


def seen_before(sets: np.ndarray, n_earlier: int) -> np.ndarray:
    """Whether each row past the first ``n_earlier`` repeats one of those."""
    later = sets[n_earlier:]
    return (later >= 0) & (later <= sets[:n_earlier].max(initial=-1))


def row_hashes(X: np.ndarray) -> np.ndarray:
    """(n,) uint64, equal for rows of equal numbers."""
    cells = np.add(X, 0.0, dtype=np.float64).view(np.uint64)  # the sum turns -0 into 0
    factors = np.random.default_rng(0).integers(2**64, size=(2, X.shape[1]), dtype=np.uint64) | 1
    cells ^= cells >> 32
    cells *= factors[0]
    cells ^= cells >> 29
    return (cells @ factors[1]) | 1


def _some(rows: Batch, share: float, rng: np.random.Generator) -> Encoded:
    size = min(rows.n_rows, int(share * rows.n_rows) + 1)
    return rows.take(np.sort(rng.choice(rows.n_rows, size, replace=False)))


def _n_measured(chunk: Encoded, signature: Signature) -> np.ndarray:
    return signature(~chunk.mask).sum(axis=1)


def _equal_shares(sample: np.ndarray) -> np.ndarray:
    """(p,) the chance that two rows have the same value, which is never taken to be 0."""
    values, rank = np.sort(sample.T, axis=1), np.arange(1, len(sample))
    earlier = rank - np.maximum.accumulate(np.where(values[:, 1:] != values[:, :-1], rank, 0), axis=1)
    return (earlier.sum(axis=1) + 1) / (rank.sum() + 1)


def _sketcher(
    sample: np.ndarray, shares: np.ndarray, n: int, signature: Signature, rng: np.random.Generator
) -> tuple[Sketcher, Coarseness]:
    scaling, p = fit_scaling(sample), sample.shape[1]
    Z = scaling.apply(sample)
    # A rare indicator is many standard deviations from its other value, and would outweigh all the rest.
    steps = np.diff(np.sort(Z, axis=0), axis=0)
    least_step = steps.min(axis=0, where=steps > 0, initial=np.inf)
    spread = 2 / np.where(np.isfinite(least_step), least_step, 2).clip(2) * (scaling.factor > 0)
    # So would the faint noise of a column that is constant but for a few values, which were clipped.
    unclipped = np.clip((sample - scaling.centre) * scaling.factor, -1e9, 1e9)
    spread /= unclipped.std(axis=0).clip(1, MOST_FLATTENED)
    q = p if n <= MOST_SAMPLED else min(p, int(np.clip(SKETCH_BYTES // n, *SKETCH_WIDTHS)))
    axes = None if q == p else np.linalg.qr(rng.normal(size=(p, q)))[0]
    dtype, unit = (np.int16, 1000.0) if 2 * n * q <= SKETCH_BYTES else (np.int8, 25.0)
    # Rounding to m equally common values hides 2 / m² of a column's variance.
    hidden, own = 2 * (unit * spread * shares) ** 2, max(1 / 6, 1e-6 * unit**2)
    scaling = scaling._replace(factor=scaling.factor * spread)
    sketcher = Sketcher(signature, scaling, axes, dtype, unit, fine=shares < FINE)
    if axes is None:
        return sketcher, Coarseness(hidden + own, shares, unit * np.where(spread > 0, spread, 1))
    rounding = np.full(q, hidden.mean() + own)
    return sketcher, Coarseness(rounding, np.zeros(q), unit * np.sqrt(spread**2 @ axes**2))


def _exact_pairs(hashes: np.ndarray) -> np.ndarray:
    """(2, m) each row that repeats an earlier one, and the first such."""
    repeated, bucket = np.zeros(0, np.uint64), hashes.view(np.uint8)[3::8] // 64
    for one in range(4):  # a quarter at a time, to spare memory
        ordered = np.sort(hashes[bucket == one])
        repeated = np.union1d(repeated, ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)])
    first, pairs = np.full(len(repeated), len(hashes), np.int32), [np.zeros((2, 0), np.int32)]
    for span in spans(len(hashes) if len(repeated) else 0):
        place = np.searchsorted(repeated[:-1], hashes[span])
        rows = np.flatnonzero(repeated[place] == hashes[span])
        place, rows = place[rows], (span.start + rows).astype(np.int32)
        np.minimum.at(first, place, rows)
        pairs.append(np.stack([rows, first[place]])[:, rows != first[place]])
    return np.hstack(pairs)


def _too_even(n_repeats: np.ndarray, n: int) -> bool:
    """Whether too many rows occur just k times, as in a table that was pasted twice.

    Chance gives a mixture of Poisson counts, in which the log of k! times the number of such rows is convex.
    """
    numbers = np.bincount(n_repeats[n_repeats <= MOST_COPIES], minlength=MOST_COPIES + 1)
    numbers[0] = n - n_repeats.sum() - len(n_repeats)
    roots, k = np.sqrt(numbers), np.arange(2, MOST_COPIES + 1)
    least = (roots[1:-1] - ROOT_MARGIN).clip(0) ** 2 * np.sqrt(k / (k + 1))
    return bool(np.any(least > (roots[:-2] + ROOT_MARGIN) * (roots[2:] + ROOT_MARGIN)))


def _too_many(n_repeats: int, n: int, sample: np.ndarray, shares: np.ndarray) -> bool:
    """Whether chance explains few of the repeats. Of columns that are in the same order, one counts."""
    some = sample[:MOST_PAIRED, np.sort(np.argsort(shares, kind="stable")[:MOST_COMPARED])]
    unlike = np.unique(some.argsort(axis=0, kind="stable"), axis=1, return_index=True)[1]
    expected = n**2 / 2 * _chance_of_repeat(some[:, np.sort(unlike)])
    return bool(expected <= BY_CHANCE * n_repeats and pdtrc(n_repeats - 1, expected) < LEVEL)


def _chance_of_repeat(sample: np.ndarray) -> float:
    """That two independent rows are equal, as a product over runs of columns.

    A run ends before the pairs that agree throughout it become few, or are little else than the repeats.
    """
    n, counts = len(sample), np.unique(row_hashes(sample), return_counts=True)[1]
    fewest = BEYOND_REPEATS * (counts @ (counts - 1)) + 2 * FEWEST_PAIRS + n
    agree, shares = np.ones((n, n), bool), [1.0]
    for column in sample.T:
        equal = column[:, None] == column
        agree = agree & equal
        if np.count_nonzero(agree) < fewest:
            agree = equal
            shares.append(1.0)
        shares[-1] = (np.count_nonzero(agree) - n + 2) / (n * (n - 1) + 2)
    return float(np.prod(shares))


def _components(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that occur in the pairs, in order, and the number of each one's set."""
    place = np.zeros(pairs.max(initial=0) + 1, np.int32)
    place[pairs] = 1
    rows = np.flatnonzero(place)
    place[rows] = np.arange(len(rows))
    graph = sparse.coo_array((np.ones(pairs.shape[1], bool), tuple(place[pairs])), (len(rows),) * 2)
    return rows, connected_components(graph, directed=False)[1]


def _without_classes(pairs: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Without the sets that hold most of a class, and are mostly of it."""
    rows, number = _components(pairs)
    k, labelled = int(classes.max()) + 1, classes[rows] >= 0
    cells, counts = np.unique((number.astype(np.int64) * k + classes[rows])[labelled], return_counts=True)
    least = np.maximum(count_codes(classes, k)[cells % k], np.bincount(number)[cells // k]) / 2
    is_class = np.isin(number, (cells // k)[counts > np.maximum(least, 2)])
    return pairs[:, ~np.isin(pairs[0], rows[is_class])]


def join_sets(groups: np.ndarray | None, duplicates: np.ndarray | None) -> np.ndarray | None:
    """(n,) the first row that a chain of groups and duplicates links to each. None without either."""
    if duplicates is None or not len(rows := np.flatnonzero(duplicates >= 0)):
        return None if groups is None else first_alike(groups)
    if groups is None:
        return first_alike(duplicates)
    first = first_alike(groups)
    heads, part = _components(np.stack([first[rows], first[first_alike(duplicates)[rows]]]))
    moved = np.arange(len(first), dtype=np.int32)
    moved[heads] = heads[first_alike(part)]
    joined = moved[first]
    return joined if joined.any() else first  # were all rows linked, nothing could be held out
