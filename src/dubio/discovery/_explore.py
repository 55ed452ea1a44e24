"""From a batch of any size to its `Findings`, in a few passes that each return a bounded summary."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._runtime import Advance, no_progress
from ..stats._batch import Batch, Chunk
from ..stats._groups import class_means
from ..stats._mixture import Mixture, Prior, Statistics, combine, posterior, summarise, unlabelled
from ..stats._sample import Sample, at_most, rows_of, uniform_sample
from ._assignment import Findings, Hints
from ._drift import find_drift
from ._held_out import statistics_of
from ._known import Known, most_rows
from ._pool import Pool, pool_with
from ._rare import SUSPECT_RATE, UNLIKELY_RATE, find_clumps
from ._search import Outcome, search
from ._strays import StrayModel, distances, limits, remoteness
from ._subspace import Projected, Subspace, project, project_whole

N_FULL_PASSES = 2  # the sample has done the climbing; these put right the shares and rare classes
IN_SAMPLE = 1.25  # limits measured on the rows that were fitted are too tight by about this factor
NOT_RARE = 20  # sampled rows in a new component
HINT_PAIRS = 2**25  # of a row and a landmark: what a batch may spend on looking up its hints
FEWEST_LANDMARKS = 64


class Step(NamedTuple):
    """All that a chunk needs for one variational pass."""

    offset: np.ndarray
    space: Subspace
    prior: Prior
    mixture: Mixture


def explore(known: Known, batch: Batch, rng: np.random.Generator, advance: Advance = no_progress) -> Findings:
    """Find what the batch holds. ``advance`` is told of each pass over it."""
    size = most_rows(known.X.shape[1])
    sample = uniform_sample(batch, size, rng)
    advance(1)
    drift = find_drift(known, sample)
    offset = np.zeros(known.X.shape[1]) if drift is None else drift.offset
    sample = sample._replace(X=sample.X - offset)
    pool = pool_with(known, sample, rng)
    outcome = search(pool, rng, only_remote=drift is not None)

    if batch.n_rows > size:
        clumps = _rare_rows(known, batch, offset, pool, outcome)
        advance(1)
        if len(clumps.X):
            pool = pool_with(known, sample, rng, clumps)
            outcome = search(pool, rng, only_remote=drift is not None)

    mixture = _fitted(pool, outcome)
    reach = IN_SAMPLE * limits(_distances(pool, mixture))
    if outcome.classes and (batch.n_rows > size or pool.thinned):
        training = pool.rows.take(pool.rows.label >= 0)
        for _ in range(N_FULL_PASSES):
            step = Step(offset, pool.space, outcome.prior, mixture)
            statistics = batch.map_reduce(partial(_statistics, step), combine)
            statistics = combine(statistics, summarise(outcome.prior, mixture, training)[0])
            mixture = posterior(outcome.prior, statistics)
            advance(1)

    membership = np.zeros((len(mixture.owner), len(outcome.classes)))
    for number, found in enumerate(outcome.classes):
        membership[found.components, number] = 1
    evidence = tuple(found.evidence for found in outcome.classes)
    hints = _hints(pool, outcome, batch.n_rows, rng)
    return Findings(drift, known.stray_model, pool.space, mixture, reach, membership, evidence, hints)


def _fitted(pool: Pool, outcome: Outcome) -> Mixture:
    return posterior(outcome.prior, statistics_of(pool.rows, outcome.assigned))


def _distances(pool: Pool, mixture: Mixture) -> np.ndarray:
    return distances(Projected(pool.rows.X, pool.off), mixture.mean, mixture.whitener)


def _statistics(step: Step, chunk: Chunk) -> Statistics:
    rows = unlabelled(project(step.space, chunk.X - step.offset).Z)
    return summarise(step.prior, step.mixture, rows)[0]


def _rare_rows(known: Known, batch: Batch, offset: np.ndarray, pool: Pool, outcome: Outcome) -> Sample:
    """One pass: clumps among the rows that neither the known classes nor the new ones account for."""
    mixture = _fitted(pool, outcome)
    measured, training = _distances(pool, mixture), pool.rows.label >= 0
    # A rare class may have left a small component in the sample, which must not hide it now.
    counts = statistics_of(pool.rows, outcome.assigned).counts
    real = (np.arange(len(mixture.owner)) < len(known.owner)) | (counts.labelled >= 2)
    real |= (mixture.owner == outcome.prior.novel) & (counts.unlabelled >= NOT_RARE)
    suspect, unlikely = (
        StrayModel(pool.space, mixture.mean[real], mixture.whitener[real], limits(measured[training], rate))
        for rate in (SUSPECT_RATE, UNLIKELY_RATE)
    )
    size = most_rows(len(offset))
    suspects = batch.map_reduce(partial(_suspects, suspect, offset, size), partial(_merged, size))
    whole = project_whole(pool.space, known.X)
    return find_clumps(suspects, unlikely, whole - class_means(whole, known.component)[known.component])


def _suspects(stray_model: StrayModel, offset: np.ndarray, size: int, chunk: Chunk) -> Sample:
    chunk = chunk._replace(X=chunk.X - offset)
    return at_most(size, rows_of(chunk, np.flatnonzero(remoteness(stray_model, chunk.X) > 1)))


def _merged(size: int, a: Sample, b: Sample) -> Sample:
    return at_most(size, a.join(b))


def _hints(pool: Pool, outcome: Outcome, n_rows: int, rng: np.random.Generator) -> Hints:
    in_batch = np.flatnonzero(pool.rows.label < 0)
    landmarks = rng.permutation(in_batch)[: max(HINT_PAIRS // n_rows, FEWEST_LANDMARKS)]
    is_new = outcome.assigned.owner == outcome.prior.novel
    member = np.exp(outcome.assigned.log_blind[:, is_new]).sum(axis=1) * (pool.rows.label < 0)
    neighbours = pool.graph.positions[landmarks]
    n_members, n_training = member[neighbours].sum(axis=1), np.sum(pool.rows.label[neighbours] >= 0, axis=1)
    nearness = len(landmarks) / max(len(in_batch), 1)  # where landmarks are few, a row's own may be far off
    new_share = nearness * n_members / (n_members + n_training + 0.5)
    return Hints(pool.damped[landmarks], outcome.share[landmarks], new_share)
