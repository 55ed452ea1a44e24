"""From a batch of any size to its `Findings`, in a few passes that each return a bounded summary."""

import numpy as np

from .._runtime import Advance, no_progress
from ..stats._batch import Batch
from ..stats._conformal import benjamini_hochberg, count_levels
from ..stats._sample import Sample, uniform_sample
from ._assignment import Findings, NewClasses, Searched
from ._class_mixture import components, fit_mixture
from ._conformity import Conformity, whitened
from ._counts import ClassCounts, count_classes
from ._drift import Drift, find_drift
from ._known import Known, most_rows
from ._permutation import FEWEST_ROWS, LEVEL
from ._pool import Pool, distinct, pool_with
from ._rare import in_clumps
from ._search import search
from ._stray_test import largest_p_values


def explore(
    known: Known,
    conformity: Conformity,
    axis: np.ndarray | None,
    batch: Batch,
    alpha: float,
    rng: np.random.Generator,
    advance: Advance = no_progress,
) -> tuple[Findings, ClassCounts]:
    """Find what the batch holds. ``axis`` is that of any spectrum, and ``advance`` is told of each pass."""
    sample = uniform_sample(batch, most_rows(known.X.shape[1], known.label.max() + 1), rng)
    sample = distinct(known, conformity, sample, rng)
    drift = find_drift(known, conformity, axis, sample)
    if drift is not None:
        sample = sample._replace(X=drift.undo(sample.X))
    advance(1)
    if len(sample.X) < FEWEST_ROWS:
        return Findings(drift), count_classes(Findings(drift), conformity, alpha, batch)
    findings, pool = _searched(known, conformity, drift, sample, len(sample.X), rng)
    counts = count_classes(findings, conformity, alpha, batch)
    advance(1)
    if len(sample.X) == batch.n_rows:
        return findings, counts

    # A class too rare to show in the sample fits badly, and the search is run again with it in view.
    worst = counts.worst_known.rows.join(counts.worst_new.rows)
    rare = worst.take(in_clumps(pool, conformity, worst) & ~np.isin(worst.groups, sample.groups))
    if len(rare.X) >= FEWEST_ROWS:
        sample = sample.join(distinct(known, conformity, rare, rng))
        again, _ = _searched(
            known, conformity, drift, sample.take(np.argsort(sample.position)), batch.n_rows, rng
        )
        if len(again.evidence) > len(findings.evidence):
            findings, counts = again, count_classes(again, conformity, alpha, batch)
            advance(1)
    return findings, counts


def _searched(
    known: Known,
    conformity: Conformity,
    drift: Drift | None,
    sample: Sample,
    n_tried: int,
    rng: np.random.Generator,
) -> tuple[Findings, Pool]:
    """``n_tried`` counts the rows from which any of the sample's were picked for fitting badly."""
    pool = pool_with(known, conformity, sample, rng)
    p = largest_p_values(conformity, whitened(conformity, sample.X, sample.missing), LEVEL)
    levels = count_levels(p, LEVEL)
    levels[-1] += n_tried - len(p)
    stray = np.append(np.zeros(len(known.X), bool), p <= benjamini_hochberg(levels, LEVEL)[0])
    new, novelty_proba, evidence, reach = search(pool, stray, rng)
    searched = Searched(pool.position, new[pool.in_batch], novelty_proba[pool.in_batch])
    if not evidence:
        return Findings(drift, searched), pool
    classes = np.where(new < 0, pool.stratum, pool.label.max() + 1 + new)
    mixture = fit_mixture(pool.Z, pool.label, classes, components(pool.Z, classes), np.ones(len(new)))
    return Findings(drift, searched, NewClasses(pool.space, mixture, reach), evidence), pool
