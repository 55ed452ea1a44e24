"""Training rows and a sample of the batch, side by side and treated alike."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..features._missing import fill_gaps, fit_imputer
from ..stats._groups import class_means, rank_within
from ._conformity import best_p_values, p_values_for, whitened
from ._graph import affinities, transitions
from ._known import Known
from ._sample import Sample
from ._space import discriminants, principal_space

JITTER = 0.001  # standard deviations, so that chance and not the order of the rows breaks ties
EM_STEPS = 50
PLAIN = 0.25  # a p-value above which no other class need be tried


class Pooled(NamedTuple):
    rows: Sample  # the batch's come last, labelled with their strata
    in_batch: np.ndarray  # (n,)
    surprise: np.ndarray  # (n,) 1 - log of the share of its stratum whose p-value is as low
    Z: np.ndarray  # (n, d) whitened within training's classes
    walk: sparse.csr_array  # (n, n) among neighbours in Z
    blind_walk: sparse.csr_array  # (n, n) in a space that does not know which rows are the batch's


def likeliest_classes(proba: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(n,) the likeliest class of each row of a batch, if nothing is new.

    ``proba`` (n, c) holds for classes of these ``sizes``. The batch's own shares are estimated by EM
    (Saerens, Latinne and Decaestecker).
    """
    likelihood, shares = proba / np.maximum(sizes, 1) + 1e-300, sizes.astype(float)
    for _ in range(EM_STEPS):
        shares = shares * (likelihood.T @ (1 / (likelihood @ shares))) + 1e-3
    return np.argmax(likelihood * shares, axis=1)


def pool_of(known: Known, sample: Sample, rng: np.random.Generator) -> Pooled:
    rows, conformity = known.rows.join(sample), known.conformity
    in_batch = np.arange(len(rows.X)) >= len(known.rows.X)
    if rows.missing.any():
        rows = rows._replace(X=_filled_alike(rows, in_batch, rng))
    A = principal_space(rows.X, conformity).apply(rows.X)
    A += JITTER * rng.normal(size=A.shape)
    Z = A @ discriminants(A, np.where(in_batch, -1, rows.label))
    # Whitening within the strata shrinks the direction of a large new class, which the plain axes keep.
    blind = np.hstack([part / np.linalg.norm(part) for part in (A, A @ discriminants(A, rows.label))])
    walks = (transitions(affinities(points, rows.group)) for points in (Z, blind * np.sqrt(len(A))))
    return Pooled(rows, in_batch, _surprise(known, sample, rng), Z, *walks)


def _surprise(known: Known, sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """A row of the batch has its largest p-value, or a wrong stratum would make it surprising."""
    label = np.append(known.rows.label, sample.label)
    if known.p_values is None:
        return np.ones(len(label), np.float32)
    rows = whitened(known.conformity, sample.X, sample.missing)
    p = best_p_values(known.conformity, rows, p_values_for(known.conformity, rows, sample.label), PLAIN)
    order = np.lexsort((rng.random(len(label)), np.append(known.p_values, p).round(12)))
    rank = rank_within(label[order])[np.argsort(order)]
    return 1 - np.log((1 + rank) / np.bincount(label)[label], dtype=np.float32)


def _filled_alike(rows: Sample, in_batch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gaps filled from the row's class, once it has taken on those of a random row on the other side.

    Filled-in cells lie on a sheet of their own. With the same gaps, training and batch are as often on it.
    """
    missing = rows.missing.copy()
    for known in np.unique(rows.label[in_batch]):
        training, batch = (np.flatnonzero((rows.label == known) & side) for side in (~in_batch, in_batch))
        missing[training] |= rows.missing[rng.choice(batch, len(training))]
        missing[batch] |= rows.missing[rng.choice(training, len(batch))]
    means = class_means(rows.X[~in_batch], rows.label[~in_batch])[rows.label]
    offsets = np.where(missing.all(axis=0), 0, np.where(missing, np.nan, rows.X - means))
    return np.where(missing, means + fill_gaps(fit_imputer(offsets), offsets), rows.X)
