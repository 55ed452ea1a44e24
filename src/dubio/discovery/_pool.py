"""Training rows and a sample of the batch, treated alike, in coordinates that suit any width and units."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..features._missing import fill_gaps, fit_imputer
from ..stats._groups import class_means, rank_within
from ..stats._projection import Scaling, fit_scaling, principal_axes
from ._conformity import Conformity
from ._grouping import affinities, transitions
from ._known import Known
from ._rows import Sample

JITTER = 0.001  # standard deviations, so that chance and not the order of the rows breaks ties
PLAIN = 0.25  # a p-value above which no other class need be tried
FEWEST_AXES, MOST_AXES = 30, 150
ROWS_PER_AXIS, LEAST_ROWS_PER_AXIS = 16, 4  # past the fewest axes, and up to them
EXACT_UP_TO = 600  # rows or columns; past this a randomised SVD is quicker
RIDGE = 0.2  # of the mean variance within classes, so that noise in thin axes does not choose neighbours
LEAST_BETWEEN = 0.05  # share of an axis's variance that is taken to lie between classes


class Pooled(NamedTuple):
    rows: Sample  # the batch's come last, labelled with their strata
    in_batch: np.ndarray  # (n,)
    surprise: np.ndarray  # (n,) 1 - log of the share of its stratum whose p-value is as low
    Z: np.ndarray  # (n, d) whitened within training's classes
    walk: sparse.csr_array  # (n, n) among neighbours in Z
    blind_walk: sparse.csr_array  # (n, n) in a space that does not know which rows are the batch's


def pool_of(known: Known, sample: Sample, rng: np.random.Generator) -> Pooled:
    rows = known.peers.join(sample)
    in_batch = np.arange(len(rows.X)) >= len(known.peers.X)
    if rows.missing.any():
        rows = rows._replace(X=_filled_alike(rows, in_batch, rng))
    scaling, axes = principal_space(rows.X, known.conformity)
    A = scaling.apply(rows.X) @ axes
    A += JITTER * rng.normal(size=A.shape)
    Z = A @ discriminants(A, np.where(in_batch, -1, rows.label))
    # Whitening within the strata shrinks the direction of a large new class, which the plain axes keep.
    blind = np.hstack([part / np.linalg.norm(part) for part in (A, A @ discriminants(A, rows.label))])
    walk, blind_walk = (transitions(affinities(one, rows.group)) for one in (Z, blind * np.sqrt(len(A))))
    return Pooled(rows, in_batch, _surprise(known, sample, rng), Z, walk, blind_walk)


def principal_space(X: np.ndarray, conformity: Conformity) -> tuple[Scaling, np.ndarray]:
    """The scaling of the columns that ``conformity`` uses, and their (p, d) principal axes.

    An indicator is scaled as if its level were in half of the rows, however rare it is.
    """
    scaling, p = fit_scaling(X), X.shape[1]
    factor = np.where(np.arange(p) < conformity.layout.n_numeric, scaling.factor, 2.0)
    scaling = scaling._replace(factor=factor * np.isfinite(conformity.scale[:p]))
    fewest = np.clip(len(X) // LEAST_ROWS_PER_AXIS, 3, FEWEST_AXES)
    n_axes = int(np.clip(len(X) // ROWS_PER_AXIS, fewest, MOST_AXES))
    iterations = 3 if min(X.shape) > EXACT_UP_TO else None
    return scaling, principal_axes(scaling.apply(X), n_axes, iterations=iterations)[1]


def discriminants(A: np.ndarray, label: np.ndarray) -> np.ndarray:
    """(d, d) directions that whiten centred rows within their classes, of which -1 is none.

    Each is weighted by the share of its variance, over all the rows, that those classes leave unexplained.
    """
    known = label >= 0
    offsets = A[known] - class_means(A[known], label[known])[label[known]]
    total = A.T @ A / len(A) + 1e-12 * np.eye(A.shape[1])
    within = offsets.T @ offsets / len(offsets) + total / len(offsets) ** 2  # a class may have one row
    variance, directions = np.linalg.eigh(within)
    whitener = directions / np.sqrt(np.maximum(variance, 0) + RIDGE * variance.mean())
    variance, directions = np.linalg.eigh(whitener.T @ total @ whitener)
    whitener = whitener @ directions[:, ::-1]
    between = 1 - np.einsum("ij,ij->j", whitener, within @ whitener) / variance[::-1]
    return whitener * np.sqrt(np.clip(between, LEAST_BETWEEN, 1))


def _surprise(known: Known, sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """A row of the batch has its largest p-value, or a wrong stratum would make it surprising."""
    label = np.append(known.peers.label, sample.label)
    if known.p_values is None:
        return np.ones(len(label), np.float32)
    rows = known.conformity.whiten(sample.X, sample.missing)
    p = rows.best_p_values(rows.p_values_for(sample.label), PLAIN)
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
