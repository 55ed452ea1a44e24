"""From a batch of any size to a decision on each row: search a sample, label every row, test for strays."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..stats._batch import Batch, end_to_end
from ..stats._conformal import benjamini_hochberg
from ._conformity import whitened
from ._decisions import KNOWN, Decisions, with_strays
from ._findings import NewClasses, Searched, decide, findings_of
from ._grouping import FEWEST_ROWS
from ._known import Known, Predictor, most_rows
from ._pool import likeliest_classes, pool_of
from ._remote import remote_classes
from ._sample import Sample, at_most, sample_of
from ._search import search

PER_REFERENCE_ROW, LEAST_SAMPLED = 4, 400  # rows of the batch; more add next to no evidence
MOST_SUSPECTS = 600


class Explored(NamedTuple):
    rows: Decisions
    threshold: float  # the p-value up to which a row is a stray
    searched: Searched
    new: NewClasses | None


def explore(
    known: Known,
    classifier: Predictor,
    training: Sample,
    batch: Batch,
    specimens: np.ndarray,
    claimed: np.ndarray,
    alpha: float,
    rng: np.random.Generator,
) -> Explored:
    """``specimens`` (n,) is equal for rows that count once, and -1 for those that repeat a training row.

    ``claimed`` (n,) is the class against which to test each row, or -1 for the likeliest.
    """
    conformity = known.conformity

    def distinct(position: np.ndarray) -> Searched:
        """One row of each specimen that can be judged, labelled with its stratum."""
        rows = sample_of(batch, position, specimens)
        proba = classifier.proba(rows.X)
        kept = rows._replace(label=proba.argmax(axis=1)).one_per_specimen(rng)
        kept = kept[
            (specimens[position] >= 0)[kept] & ~whitened(conformity, rows.X, rows.missing).sparse[kept]
        ]
        rows = rows.take(kept)._replace(label=likeliest_classes(proba[kept], known.sizes))
        return Searched(rows, position[kept], np.full(len(kept), KNOWN), np.zeros(len(kept)))

    def label(searched: Searched) -> tuple[Decisions, np.ndarray, NewClasses | None]:
        findings = findings_of(training, searched, conformity)
        parts = batch.map(partial(decide, findings, classifier, conformity, alpha), claimed)
        *rows, fit = end_to_end(((*some, fit) for some, fit in parts), batch.n_rows)
        return Decisions(*rows), fit, findings.new

    searched = distinct(at_most(most_rows(training.X.shape[1], len(known.sizes)), batch.n_rows, rng))
    most = max(PER_REFERENCE_ROW * len(known.rows.X), LEAST_SAMPLED)
    searched = searched.take(at_most(most, len(searched.kind), rng))
    searched = searched.take(np.isin(searched.rows.label, known.rows.label))  # controls may lack a class
    if len(searched.kind) >= FEWEST_ROWS:
        pool = pool_of(known, searched.rows, rng)
        kind, proba = search(pool, rng)
        searched = searched._replace(kind=kind[pool.in_batch], novelty_proba=proba[pool.in_batch])
    rows, fit, new = label(searched)

    unfit = np.flatnonzero(fit <= alpha)
    if len(unfit) >= FEWEST_ROWS:
        suspects = distinct(np.sort(unfit[np.argsort(fit[unfit], kind="stable")[:MOST_SUSPECTS]]))
        others = searched.rows.X[fit[searched.position] > alpha]
        kind = remote_classes(
            suspects.rows,
            fit[suspects.position] <= benjamini_hochberg(fit, alpha),
            training,
            others,
            conformity,
        )
        if np.any(kind >= 0):
            first = max(searched.kind.max(initial=-1), -1) + 1
            remote = suspects._replace(kind=first + kind, novelty_proba=np.ones(len(kind))).take(kind >= 0)
            del rows, fit
            rows, fit, new = label(searched := searched.join(remote))
    threshold = benjamini_hochberg(fit, alpha)
    return Explored(with_strays(rows, fit, threshold), threshold, searched, new)
