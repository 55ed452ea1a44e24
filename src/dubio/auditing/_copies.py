"""The rows that count, in an order of their own, so that neither a table's order nor its repeats matter."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._runtime import map_rows
from ..stats._groups import first_rows, rank_within, renumber

BY_CHANCE = 1e-3  # the expected number of a row's twins above which they may be different samples
MOST_COUNTED = 5000  # rows from which the frequency of each value is taken


class Distinct(NamedTuple):
    rows: np.ndarray  # (m,) those that count, in an order that their values decide
    stand_in: np.ndarray  # (n,) each row's position among those, or that of its copy
    groups: np.ndarray | None  # (m,) dense codes of the user's groups
    linked: np.ndarray  # (m,) dense codes that also join the groups which share a copied row
    variety: float  # the share of those rows that differ; under 1 where coarse values coincide


def all_rows(n: int, groups: np.ndarray | None) -> Distinct:
    """Where there are no values to compare."""
    codes = None if groups is None else renumber(groups)
    return Distinct(np.arange(n), np.arange(n), codes, np.arange(n) if codes is None else codes, 1.0)


def distinct_rows(X: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> Distinct:
    """Rows with the same values, group and entry in ``labels`` count once, unless chance could match them."""
    n, pattern = len(X), patterns(X)
    first, repeats = first_rows(pattern), np.bincount(pattern)
    if len(first) == n:
        rows = np.lexsort((labels, _sort_keys(X)))
        codes = None if groups is None else renumber(groups[rows])
        return Distinct(rows, np.argsort(rows), codes, np.arange(n) if codes is None else codes, 1.0)

    copied, different = repeats > 1, X[first]
    copied[copied] = _expected_twins(different[copied], different) < BY_CHANCE
    cell = renumber(pattern * (labels.max() + 1) + labels)
    cell = cell if groups is None else renumber(groups * n + cell)
    sizes = np.bincount(cell)
    counted = np.where(copied[pattern], 1, sizes[cell] // np.gcd.reduce(sizes))  # a table pasted twice
    rank = rank_within(cell)
    rows = np.flatnonzero(rank < counted)
    rows = rows[np.lexsort((labels[rows], _sort_keys(different)[pattern[rows]]))]
    twin = renumber(cell * n + rank % counted)
    stand_in = np.argsort(twin[rows])[twin]

    codes = None if groups is None else renumber(groups[rows])
    own = np.arange(len(rows)) if codes is None else codes
    tied = np.flatnonzero(copied[pattern[rows]])
    edges = own[tied], own[stand_in[first[pattern[rows[tied]]]]]
    graph = sparse.coo_array((np.ones(len(tied)), edges), shape=(own.max() + 1,) * 2)
    linked = renumber(connected_components(graph, directed=False)[1][own])
    return Distinct(
        rows,
        stand_in,
        codes,
        linked,
        float(np.mean(copied[pattern[rows]] | (rank_within(pattern[rows]) == 0))),
    )


def patterns(X: np.ndarray) -> np.ndarray:
    """(n,) dense codes, equal for rows whose values are all equal."""
    _, codes, counts = np.unique(X.sum(axis=1, dtype=np.float64), return_inverse=True, return_counts=True)
    alike = np.flatnonzero(counts[codes] > 1)
    cells = np.ascontiguousarray(X[alike] + 0.0)  # which turns -0 into 0
    as_bytes = cells.view(np.dtype((np.void, cells.itemsize * X.shape[1]))).ravel()
    codes[alike] = len(X) + np.unique(as_bytes, return_inverse=True)[1]
    return np.unique(codes, return_inverse=True)[1]


def _expected_twins(rows: np.ndarray, different: np.ndarray) -> np.ndarray:
    """How many others would match each of ``rows``, were the columns shuffled independently."""
    columns = np.sort(different[:: 1 + len(different) // MOST_COUNTED].T, axis=1)
    log_chance = np.zeros(len(rows))
    for column, values in zip(columns, rows.T, strict=True):
        equal = np.searchsorted(column, values, side="right") - np.searchsorted(column, values)
        log_chance += np.log(np.maximum(equal - 1, 1e-9) / max(len(column) - 1, 1))
    return len(different) * np.exp(log_chance)


def _sort_keys(X: np.ndarray) -> np.ndarray:
    """(n,) a sum over the columns that depends on neither their order nor their units."""
    least = X.min(axis=0).astype(np.float64)
    width = X.max(axis=0) - least
    width[width == 0] = np.inf
    weights = np.sin(100 * (X.mean(axis=0, dtype=np.float64) - least) / width) + 2
    return map_rows(lambda rows: (rows - least) @ (weights / width), X, 1)
