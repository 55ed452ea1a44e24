"""All that is known of a table's rows besides their features, and which of them belong together."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy import sparse

from .._errors import InputError
from ..stats._batch import Batch, unmeasured_rows
from ..stats._duplicates import join_sets
from ..stats._groups import filled, first_alike, shares_code, spans, strata_of, unequal_rows, where_rows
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
        if other is not None and (adds := filled(other) & ~known).any():
            y, known = where_rows(adds, other, y), known | adds
    if not known.all():
        y = where_rows(known, y, y[known.argmax()])
    sure = np.broadcast_to(False, len(y)) if checked is None else filled(checked)
    own = np.arange(len(y), dtype=np.int32)
    return Evidence(
        y, recorded, known, sure, y if checked is None else where_rows(sure, checked, y), own, own
    )


def without_unmeasured(evidence: Evidence, rows: Batch) -> Evidence:
    """A row whose every cell was filled in teaches nothing, and is judged only by what else is said of it."""
    if evidence.votes is not None or evidence.scores is not None:
        return evidence
    blank = unmeasured_rows(rows)
    if not len(blank := blank[~evidence.checked[blank]]):
        return evidence
    known = evidence.known.copy()
    known[blank] = False
    if np.count_nonzero(known) < 2:
        raise InputError("The labelled rows have no measurements, so there is nothing to judge them by.")
    return replace(evidence, known=known)


def link(evidence: Evidence, groups: np.ndarray | None, duplicates: np.ndarray | None) -> Evidence:
    """A specimen is a group whose rows share a label, or else the duplicates that do, or else one row."""
    y, specimen, judged = evidence.y, evidence.specimen, evidence.recorded & evidence.known
    if groups is not None:
        specimen = _pure_groups(y, np.where(judged, groups, -1))
    if duplicates is not None and len(rows := np.flatnonzero((duplicates >= 0) & judged)):
        rows = rows[~shares_code(specimen)[rows]]
        cell = duplicates[rows].astype(np.int64) * len(y) + np.unique(y[rows], axis=0, return_inverse=True)[1]
        specimen = specimen.copy()
        specimen[rows] = rows[first_alike(np.unique(cell, return_inverse=True)[1])]
    if evidence.checked.any():
        specimen = _without_conflicts(specimen, evidence)
    linked = join_sets(groups, duplicates)
    if linked is None or not linked[evidence.known].any() or not np.ptp(linked[evidence.known]):
        linked = evidence.linked  # one set vouches for nothing, yet its rows can train
    return replace(
        evidence, specimen=specimen, linked=specimen if np.array_equal(linked, specimen) else linked
    )


def _pure_groups(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    first, mixed = first_alike(groups), np.zeros(len(y), bool)
    for span in spans(len(y)):
        mixed[first[span][unequal_rows(y[span], y[first[span]])]] = True
    for span in spans(len(y)):
        np.copyto(first[span], np.arange(span.start, span.stop, dtype=np.int32), where=mixed[first[span]])
    return first


def _without_conflicts(specimen: np.ndarray, evidence: Evidence) -> np.ndarray:
    """A row stands alone if its re-check differs from the first of its specimen's."""
    rows = np.flatnonzero(evidence.checked)
    first = rows[first_alike(np.unique(specimen[rows], return_inverse=True)[1])]
    if len(rows := rows[unequal_rows(evidence.truth[rows], evidence.truth[first])]):
        specimen = specimen.copy()
        specimen[rows] = rows
    return specimen
