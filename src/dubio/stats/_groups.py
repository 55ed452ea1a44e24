"""Bookkeeping for rows that come in groups: folds, samples and specimens.

Groups are dense integer codes, one per row. Without replicates every row is its own group.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

BLOCK = 2**20  # entries of a long array whose temporaries are held at once


def spans(n: int, size: int = BLOCK) -> list[slice]:
    return [slice(first, min(first + size, n)) for first in range(0, n, size)]


def compact(codes: np.ndarray, n_codes: int) -> np.ndarray:
    """Codes from -1, in the smallest type that holds them."""
    return codes.astype(np.min_scalar_type(-n_codes - 1), copy=False)


def count_codes(codes: np.ndarray, n_codes: int) -> np.ndarray:
    """How often each code but -1 occurs. Unlike ``np.bincount`` it makes no wide copy of them all."""
    counts = np.zeros(n_codes + 1, np.int32)
    for span in spans(len(codes)):
        np.add.at(counts, codes[span], np.int32(1))
    return counts[:-1]


def first_alike(codes: np.ndarray) -> np.ndarray:
    """(n,) the first row that has each row's code, or for a code of -1 the row itself."""
    own = np.arange(len(codes), dtype=np.int32)
    first = np.full(int(codes.max(initial=0)) + 2, len(codes), np.int32)
    for span in spans(len(codes)):
        np.minimum.at(first, codes[span], own[span])
        np.copyto(own[span], first[codes[span]], where=codes[span] >= 0)
    return own


def is_first(first: np.ndarray) -> np.ndarray:
    """(n,) whether each row is the first of its set, given that first row."""
    return np.concatenate([first[span] == np.arange(span.start, span.stop) for span in spans(len(first))])


def shares_code(first: np.ndarray) -> np.ndarray:
    """(n,) whether each row's set has other rows, given its first row."""
    shared = ~is_first(first)
    for span in spans(len(first)):
        shared[first[span][shared[span]]] = True
    return shared


def random_rows(label: np.ndarray, most: int, least: int, rng: np.random.Generator) -> np.ndarray:
    """About ``most`` of the rows whose label is not -1, in order. A rare label keeps about ``least``."""
    sizes = count_codes(label, int(label.max()) + 1)
    chance = np.append(np.maximum(most / max(sizes.sum(), 1), least / np.maximum(sizes, 1)), 0)
    return np.concatenate(
        [
            span.start + np.flatnonzero(rng.random(len(label[span])) < chance[label[span]])
            for span in spans(len(label))
        ]
    )


def random_subset(mask: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """About ``most`` of the rows that a mask holds, in order."""
    return random_rows(mask.view(np.int8) - 1, most, 0, rng)


def indicator(codes: np.ndarray, n_codes: int) -> sparse.csr_array:
    """The (n_codes, n) matrix that sums rows by their code."""
    n = len(codes)
    return sparse.csr_array((np.ones(n, np.float32), (codes, np.arange(n))), shape=(n_codes, n))


def group_numbers(groups: np.ndarray | None, n: int) -> np.ndarray:
    """Dense codes for ``n`` rows, each of which is a group of its own if there are no ``groups``."""
    return np.arange(n) if groups is None else renumber(groups)


def renumber(codes: np.ndarray) -> np.ndarray:
    """Dense codes, in order of first appearance."""
    _, first, dense = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[dense]


def first_rows(codes: np.ndarray) -> np.ndarray:
    """Where each code first occurs, in the order of the codes."""
    return np.unique(codes, return_index=True)[1]


def rank_within(codes: np.ndarray) -> np.ndarray:
    """How many earlier entries have the same code."""
    order = np.argsort(codes, kind="stable")
    rank = np.empty(len(codes), np.intp)
    rank[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return rank


def deal_folds(y: np.ndarray, groups: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Groups stay whole, and each class is spread over as many folds as it can be."""
    label = np.empty(groups.max() + 1)
    label[groups] = y
    place = np.argsort(np.argsort(label + rng.random(len(label))))
    return place[groups] % n_folds


def blocks(groups: np.ndarray) -> Iterator[np.ndarray]:
    """For each group size, a (groups, size) array of row numbers, for batched linear algebra."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    for size in np.unique(sizes):
        yield order[sizes == size].reshape(-1, size)


def specimen_starts(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(n,) the first row of what gets one verdict: a group whose rows share a label, or else a single row."""
    first, mixed = first_alike(groups), np.zeros(len(y), bool)
    for span in spans(len(y)):
        mixed[first[span][unequal_rows(y[span], y[first[span]])]] = True
    for span in spans(len(y)):
        np.copyto(first[span], np.arange(span.start, span.stop, dtype=np.int32), where=mixed[first[span]])
    return first


def specimens(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The same as dense codes."""
    return renumber(specimen_starts(y, groups))


def groups_per_class(y: np.ndarray, groups: np.ndarray, n_classes: int) -> np.ndarray:
    """In how many groups each label but -1 occurs."""
    label = np.full(int(groups.max(initial=0)) + 1, -1, y.dtype)
    for span in spans(len(y)):
        np.maximum.at(label, groups[span], y[span])
    others = [np.zeros(0, np.int64)]  # the pairs of a group and any label but its greatest
    for span in spans(len(y)):
        rows = (y[span] != label[groups[span]]) & (y[span] >= 0)
        others.append(np.unique(groups[span][rows].astype(np.int64) * n_classes + y[span][rows]))
    pairs = np.unique(np.concatenate(others))
    return count_codes(label, n_classes) + np.bincount(pairs % n_classes, minlength=n_classes)


def replicate_weights(groups: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(n,) weights under which the rows that share a group and a class count as one."""
    _, cell, size = np.unique(
        np.column_stack([groups, classes]), axis=0, return_inverse=True, return_counts=True
    )
    return 1 / size[cell]


def class_means(X: np.ndarray, label: np.ndarray) -> np.ndarray:
    return indicator(label, label.max() + 1) @ X / np.maximum(np.bincount(label), 1)[:, None]


def class_radius(X: np.ndarray, label: np.ndarray) -> float:
    """The root mean square distance of the rows from their classes' means."""
    return float(np.linalg.norm(X - class_means(X, label)[label]) / np.sqrt(len(X)))


def stratified_sample(label: np.ndarray, most: int, least: int, rng: np.random.Generator) -> np.ndarray:
    """About ``most`` of the rows whose label is not -1, in order. A class keeps ``least`` or all."""
    labelled = rng.permutation(np.flatnonzero(label >= 0))
    rank = rank_within(label[labelled])
    per_class = max(np.searchsorted(np.cumsum(np.bincount(rank)), most, side="right"), least)
    return np.sort(labelled[rank < per_class])


def filled(y: np.ndarray) -> np.ndarray:
    """(n,) which labels are not blank. A blank is NaN among numbers, and -1 among codes or rows of them."""
    return ~np.isnan(y) if y.dtype.kind == "f" else (y if y.ndim == 1 else y[:, 0]) >= 0


def is_zero_usual(values: np.ndarray) -> bool:
    """Whether 0 is the commonest value, over a tenth of them, and the others reach down to it.

    Those of counts and amounts do. A 0 far below a band of measurements more probably marks a gap.
    """
    others = np.abs(values[values != 0])
    if len(values) - len(others) < max(np.unique_counts(values).counts.max(), len(values) // 10 + 2):
        return False
    low = np.quantile(others, 0.05, method="lower") if len(others) else 1
    return bool(low == 1 or low <= others.std())


def strata_of(y: np.ndarray) -> np.ndarray:
    """(n,) each row's class, or 0 for any other kind of label. A blank is -1."""
    return y if y.ndim == 1 and y.dtype.kind == "i" else filled(y).view(np.int8) - np.int8(1)


def where_rows(mask: np.ndarray, chosen: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """``np.where`` for labels of any shape."""
    return np.where(mask.reshape(-1, *[1] * (chosen.ndim - 1)), chosen, otherwise)


def unequal_rows(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (one != other).any(axis=tuple(range(1, one.ndim)))
