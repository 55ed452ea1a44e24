"""All that is known of a table's rows besides their features, and which of them belong together."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy import sparse

from .._errors import InputError
from ..stats._batch import Batch, unmeasured_rows
from ..stats._duplicates import join_sets
from ..stats._groups import filled, shares_code, specimen_starts, strata_of, unequal_rows, where_rows
from ._target import Cases


@dataclass(frozen=True, eq=False)
class Evidence:
    """An entry for each row. Indexing it gives that of some rows, so `Batch.map` can hand it out."""

    y: np.ndarray  # as in Cases
    recorded: np.ndarray  # whether the table gave the label
    known: np.ndarray  # whether y is more than a placeholder, and there is something to judge it by
    checked: np.ndarray
    truth: np.ndarray
    specimen: np.ndarray  # the first of the rows that get one verdict with it
    linked: np.ndarray  # the first of the rows that are held out with it
    votes: sparse.csr_array | None = None
    scores: np.ndarray | None = None  # held out, from a model that cannot be asked about new rows

    def __getitem__(self, rows: slice | np.ndarray) -> "Evidence":
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{name: part[rows] for name, part in parts.items() if part is not None})

    def cases(self) -> Cases:
        """Each row as a specimen of its own."""
        weight = (self.recorded & self.known).astype(np.float32)
        return Cases(self.y, weight, self.linked, self.checked, self.truth, self.votes)

    def strata(self) -> np.ndarray:
        """(n,) as `strata_of`, and -1 where no label is known."""
        return np.where(self.known, strata_of(self.y).astype(np.int16), -1)

    def unmeasured(self) -> np.ndarray:
        """The positions of the labels that there is nothing to judge by."""
        return np.flatnonzero(self.recorded & ~self.known)

    def with_blanks(self) -> np.ndarray:
        """The labels as they were recorded."""
        if self.recorded.all():
            return self.y
        blank = np.array(np.nan if self.y.dtype.kind == "f" else -1, self.y.dtype)
        return where_rows(self.recorded, self.y, blank)


def evidence_of(
    y: np.ndarray, checked: np.ndarray | None = None, voted: np.ndarray | None = None
) -> Evidence:
    """From labels, re-checks and the votes' majority, each of which may have blanks. No rows are linked."""
    recorded = known = filled(y)
    for other in (checked, voted):
        if other is not None and not known.all():
            y = where_rows(known, y, other)
            known = filled(y)
    if not known.all():
        y = where_rows(known, y, y[known.argmax()])
    is_checked = np.broadcast_to(False, len(y)) if checked is None else filled(checked)
    truth = y if checked is None else where_rows(is_checked, checked, y)
    itself = np.arange(len(y), dtype=np.int32)
    return Evidence(y, recorded, known, is_checked, truth, specimen=itself, linked=itself)


def without_unmeasured(evidence: Evidence, rows: Batch) -> Evidence:
    """A row whose every cell was filled in teaches nothing, and is judged only by what else is said of it."""
    if evidence.votes is not None or evidence.scores is not None:
        return evidence
    blank = unmeasured_rows(rows)
    blank = blank[~evidence.checked[blank]]
    if not len(blank):
        return evidence
    known = evidence.known.copy()
    known[blank] = False
    if np.count_nonzero(known) < 2:
        raise InputError("The labelled rows have no measurements, so there is nothing to judge them by.")
    return replace(evidence, known=known)


def link(evidence: Evidence, groups: np.ndarray | None, duplicates: np.ndarray | None) -> Evidence:
    """A specimen is a group whose rows share a label, or else the duplicates that do, or else one row."""
    y, judged = evidence.y, evidence.recorded & evidence.known
    specimen = (
        evidence.specimen.copy() if groups is None else specimen_starts(y, np.where(judged, groups, -1))
    )
    if duplicates is not None:
        rows = np.flatnonzero((duplicates >= 0) & judged & ~shares_code(specimen))
        label = np.unique(y[rows], axis=0, return_inverse=True)[1]
        specimen[rows] = _first_of(rows, duplicates[rows].astype(np.int64) * len(y) + label)

    # A row stands alone if its re-check differs from the first of its specimen's.
    checked = np.flatnonzero(evidence.checked)
    first = _first_of(checked, specimen[checked])
    conflicting = checked[unequal_rows(evidence.truth[checked], evidence.truth[first])]
    specimen[conflicting] = conflicting

    linked = join_sets(groups, duplicates)
    if linked is None or not np.ptp(linked[evidence.known]):
        linked = evidence.linked  # one set vouches for nothing, yet its rows can train
    if np.array_equal(linked, specimen):
        specimen = linked  # spares a copy
    return replace(evidence, specimen=specimen, linked=linked)


def _first_of(rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each of the rows, the first that has its code."""
    _, first, dense = np.unique(codes, return_index=True, return_inverse=True)
    return rows[first[dense]]
