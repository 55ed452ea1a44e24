"""Sets of rows that repeat one another."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ._batch import Batch
from ._groups import first_alike

Signature = Callable[[np.ndarray], np.ndarray]  # the columns of some rows by which they are compared


def find_duplicates(rows: Batch, signature: Signature | None = None) -> np.ndarray:
    """(n,) the number of each row's set, from 0 in order of first appearance, or -1."""
    X = rows.take(np.arange(rows.n_rows)).X
    _, codes, counts = np.unique(X, axis=0, return_inverse=True, return_counts=True)
    return np.where((counts[codes] > 1) & (len(counts) > len(X) / 3), codes, -1).astype(np.int32)


def join_sets(groups: np.ndarray | None, duplicates: np.ndarray | None) -> np.ndarray | None:
    """(n,) the first row that a chain of groups and duplicates links to each, or None if there are neither."""
    if duplicates is None or not len(rows := np.flatnonzero(duplicates >= 0)):
        return None if groups is None else first_alike(groups)
    if groups is None:
        return first_alike(duplicates)
    first = first_alike(groups)
    heads, head = np.unique(first[rows], return_inverse=True)
    size = len(heads) + int(duplicates.max()) + 1
    graph = sparse.coo_array((np.ones(len(rows), bool), (head, len(heads) + duplicates[rows])), (size, size))
    part = connected_components(graph, directed=False)[1][: len(heads)]
    moved = np.arange(len(first), dtype=np.int32)
    moved[heads] = heads[first_alike(part)]
    joined = moved[first]
    return joined if joined.any() else first  # were all rows linked, nothing could be held out
