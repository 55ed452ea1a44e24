"""Bounded samples of a batch, which are the same wherever its chunks are cut."""

from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from ._batch import Batch, Chunk


class Sample(NamedTuple):
    X: np.ndarray  # (m, p)
    position: np.ndarray  # (m,) in the batch
    groups: np.ndarray  # (m,) keys; without groups, each row has its own
    missing: np.ndarray  # (m, p) the cells of X that were filled in

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(*(field[rows] for field in self))

    def join(self, *others: "Sample") -> "Sample":
        return Sample(*map(np.concatenate, zip(self, *others, strict=True)))


def rows_of(chunk: Chunk, rows: np.ndarray) -> Sample:
    position = chunk.start + rows
    groups = position.astype(np.uint64) if chunk.groups is None else chunk.groups[rows]
    X = chunk.X[rows].astype(float)
    missing = np.zeros(X.shape, bool) if chunk.missing is None else chunk.missing[rows]
    return Sample(X, position, groups, missing)


def uniform_sample(batch: Batch, size: int, rng: np.random.Generator) -> Sample:
    """One pass: ``size`` rows at random, or all of them, in order."""
    positions = np.sort(rng.choice(batch.n_rows, min(size, batch.n_rows), replace=False))
    first, *others = batch.map_reduce(partial(_rows_at, positions), add)
    return first.join(*others)


def _rows_at(positions: np.ndarray, chunk: Chunk) -> tuple[Sample, ...]:
    first, last = np.searchsorted(positions, [chunk.start, chunk.start + len(chunk.X)])
    return (rows_of(chunk, positions[first:last] - chunk.start),) if last > first else ()


def at_most(size: int, sample: Sample) -> Sample:
    """A random ``size`` of the rows, chosen by their positions alone, so that it can be done in parts."""
    if len(sample.X) <= size:
        return sample
    key = sample.position.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):  # SplitMix64
        key = (key ^ (key >> np.uint64(shift))) * np.uint64(factor)
    return sample.take(np.sort(np.argpartition(key, size)[:size]))
