"""Members fitted to a table of any length, which score each row without a label that is linked to it."""

from typing import NamedTuple

import numpy as np

from .._runtime import map_rows
from ..stats._batch import Batch
from ..stats._groups import count_codes, random_rows, rank_within, renumber, spans
from ._evidence import Evidence
from ._target import Fitted, HeldOut, Members, Target

MAX_FITTED_ROWS = 25_000  # past this, each half of the linked sets is scored by members fitted to the other
MAX_HALF_ROWS = 15_000
LEAST_PER_STRATUM = 30  # rows of a rare class that a sample keeps


class Scorer(NamedTuple):
    """A row's place is its line in ``held_out`` or -1, or if there are two sets of members its half."""

    members: tuple[Members, ...]
    held_out: HeldOut | None

    def scores(self, X: np.ndarray, place: np.ndarray) -> np.ndarray:
        """(n, d) for one row or more."""
        second = place < 0 if self.held_out is not None else place == 1
        parts = []
        if not second.all():
            parts.append(
                self.members[0].scores(X[~second]) if self.held_out is None else self.held_out[place[~second]]
            )
        if second.any():
            parts.append(self.members[-1].scores(X[second]))
        if len(parts) == 1:
            return parts[0]
        scores = np.empty((parts[0].shape[1], len(X)), np.float32).T
        scores[~second], scores[second] = parts
        return scores


def hold_out(
    target: Target, rows: Batch, evidence: Evidence, rng: np.random.Generator
) -> tuple[Scorer, Fitted, np.ndarray]:
    """The scorer, the first of its fits, and each row's place."""

    def fit(X: np.ndarray, positions: np.ndarray, like: Members | None = None) -> Fitted:
        order = np.lexsort((target.strata(evidence.y[positions]), _sort_keys(X)))
        X, positions = X[order], positions[order]
        cases = evidence[positions].cases()
        linked = renumber(cases.linked)
        cases = cases._replace(linked=linked if linked.any() else np.arange(len(X)))
        members, held_out = target.fit_members(X, cases, rng, like)
        return Fitted(members, X, cases, held_out, positions)

    if np.count_nonzero(evidence.known) <= MAX_FITTED_ROWS:
        positions, place = np.flatnonzero(evidence.known), np.full(rows.n_rows, -1, np.int32)
        fitted = fit(rows.take(positions).X, positions)
        place[fitted.positions] = np.arange(len(positions))
        return Scorer((fitted.members,), fitted.held_out), fitted, place
    strata = known_strata(target, evidence)
    half = _deal_halves(strata, evidence.linked)
    samples = [
        random_rows(np.where(half != one, strata, -1), MAX_HALF_ROWS, LEAST_PER_STRATUM, rng)
        for one in (0, 1)
    ]
    both = np.union1d(*samples)
    X = rows.take(both).X
    first = fit(X[np.searchsorted(both, samples[0])], samples[0])
    second = fit(X[np.searchsorted(both, samples[1])], samples[1], first.members)
    return Scorer((first.members, second.members), None), first, half


def known_strata(target: Target, evidence: Evidence) -> np.ndarray:
    """(n,) -1 where there is no label."""
    strata = target.strata(evidence.y).astype(np.int16)
    strata[~evidence.known] = -1
    return strata


def _deal_halves(strata: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """(n,) 0 or 1. Linked sets stay whole, and those of each stratum go to the halves in turn."""
    of_set = np.full(len(strata), -1, np.int16)
    for span in spans(len(strata)):
        np.maximum.at(of_set, linked[span], strata[span])
    sizes = count_codes(of_set, int(of_set.max()) + 1)
    dealt, half = np.cumsum(sizes) - sizes, np.zeros(len(strata), np.int8)
    for span in spans(len(strata)):
        first = span.start + np.flatnonzero(of_set[span] >= 0)
        half[first] = (dealt[of_set[first]] + rank_within(of_set[first])) % 2
        dealt += np.bincount(of_set[first], minlength=len(sizes))
        half[span] = half[linked[span]]
    return half


def _sort_keys(X: np.ndarray) -> np.ndarray:
    """(n,) an order that depends neither on the table's, nor on the order or units of its columns."""
    least = X.min(axis=0).astype(np.float64)
    width = X.max(axis=0) - least
    width[width == 0] = np.inf
    weights = np.sin(100 * (X.mean(axis=0, dtype=np.float64) - least) / width) + 2
    return map_rows(lambda rows: (rows - least) @ (weights / width), X, 1)
