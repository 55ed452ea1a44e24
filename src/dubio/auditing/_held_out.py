"""Members fitted to a table of any length, which score each row without a label that is linked to it."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .._runtime import CHUNK_ROWS, map_rows
from ..stats._batch import Batch, Encoded
from ..stats._groups import (
    count_codes,
    indicator,
    is_first,
    random_rows,
    rank_within,
    renumber,
    shares_code,
    spans,
    strata_of,
)
from ._evidence import Evidence
from ._target import Cases, Fitted, HeldOut, Members, Target

MAX_FITTED_ROWS = 25_000  # past this, each half of the linked sets is scored by members fitted to the other
MAX_HALF_ROWS = 15_000
LEAST_PER_STRATUM = 30  # rows of a rare class that a sample keeps

MOST_SCORES = 2**24  # held at once, while the rows of specimens are added up

RowWork = Callable[[np.ndarray, np.ndarray, Evidence], Any]  # on some rows' positions, scores and evidence
SpecimenWork = Callable[[np.ndarray, np.ndarray, Cases], Any]  # on their first rows, mean scores and labels


def hold_out(
    target: Target, rows: Batch, evidence: Evidence, rng: np.random.Generator
) -> tuple["HeldOutTable", Fitted]:
    """Fit the members to all the labelled rows, or to a sample of each half of many. Also the first fit."""

    def fit(X: np.ndarray, positions: np.ndarray, like: Members | None = None) -> Fitted:
        order = np.lexsort((strata_of(evidence.y[positions]), _sort_keys(X)))
        X, positions = X[order], positions[order]
        cases = evidence[positions].cases()
        linked = renumber(cases.linked)
        cases = cases._replace(linked=linked if linked.any() else np.arange(len(X)))
        members, held_out = target.fit_members(X, cases, rng, like)
        return Fitted(members, X, cases, held_out, positions)

    if np.count_nonzero(evidence.known) <= MAX_FITTED_ROWS:
        positions = np.flatnonzero(evidence.known)
        fitted = fit(rows.take(positions).X, positions)
        place = np.full(rows.n_rows, -1, np.int32)
        place[fitted.positions] = np.arange(len(positions))
        return HeldOutTable(rows, evidence, Scorer(fitted.held_out, fitted.members), place), fitted
    strata = evidence.strata()
    place = _deal_halves(strata, evidence.linked)
    samples = [
        random_rows(np.where(place != half, strata, -1), MAX_HALF_ROWS, LEAST_PER_STRATUM, rng)
        for half in (0, -1)
    ]
    both = np.union1d(*samples)
    X = rows.take(both).X
    first = fit(X[np.searchsorted(both, samples[0])], samples[0])
    second = fit(X[np.searchsorted(both, samples[1])], samples[1], first.members)
    return HeldOutTable(rows, evidence, Scorer(None, second.members, first.members), place), first


class Scorer(NamedTuple):
    """The part of a `HeldOutTable` that is sent to wherever its rows are read.

    A row whose place is -1 was never seen by ``members``. Any other place is its line in ``held_out``, or in
    a long table means that the ``others`` never saw it.
    """

    held_out: HeldOut | None
    members: Members
    others: Any = None

    def scores(self, X: np.ndarray, place: np.ndarray) -> np.ndarray:
        """(n, d) for one row or more."""
        unseen = place < 0
        if unseen.all():
            return self.members.scores(X)
        rest = self.others.scores(X[~unseen]) if self.held_out is None else self.held_out[place[~unseen]]
        if not unseen.any():
            return rest
        scores = np.empty((len(X), rest.shape[1]), np.float32, order="F")
        scores[~unseen], scores[unseen] = rest, self.members.scores(X[unseen])
        return scores

    def apply(
        self, work: RowWork, chunk: Encoded, evidence: Evidence, place: np.ndarray, wanted: np.ndarray
    ) -> list:
        """``work`` on a few wanted rows at a time. The members' scores are followed by any of the user's."""
        rows, found = np.flatnonzero(wanted), []
        for span in spans(len(rows), CHUNK_ROWS):
            some = rows[span]
            scores = self.scores(chunk.X[some], place[some])
            if evidence.scores is not None:
                scores = np.hstack([scores, evidence.scores[some]], dtype=np.float32)
            found.append(work(chunk.start + some, scores, evidence[some]))
        return found


class HeldOutTable(NamedTuple):
    """A table whose scores are worked out as its rows are read."""

    rows: Batch
    evidence: Evidence
    scorer: Scorer
    place: np.ndarray  # (n,) as in `Scorer`

    def map_specimens(self, work: SpecimenWork, n_scores: int) -> Iterator[Any]:
        """``work`` on every specimen: one of a single row where it is read, and any other once pooled."""
        shared = shares_code(self.evidence.specimen)
        yield from self._map_rows(partial(_as_specimens, work), ~shared)
        first = np.flatnonzero(shared & is_first(self.evidence.specimen))
        for span in spans(len(first), MOST_SCORES // max(n_scores, 1)):
            scores, cases = self.pooled(first[span])
            for some in spans(len(scores), CHUNK_ROWS):
                yield work(first[span][some], scores[some], cases.take(some))

    def pooled(self, first: np.ndarray) -> tuple[np.ndarray, Cases]:
        """The mean scores of the specimens that begin at these rows, and what is known of them."""
        evidence = self.evidence
        wanted = np.zeros(self.rows.n_rows, bool)
        wanted[first] = True
        for span in spans(len(wanted)):
            wanted[span] = wanted[evidence.specimen[span]]

        def line_of(rows: np.ndarray) -> np.ndarray:
            return np.searchsorted(first, evidence.specimen[rows])

        total, sizes = None, np.zeros(len(first), np.float32)
        for present, counts, sums in self._map_rows(_sum_by_specimen, wanted):
            if total is None:  # in double precision, so it is the same wherever the parts are cut
                total = np.zeros((len(first), sums.shape[1]))
            total[line_of(present)] += sums
            sizes[line_of(present)] += counts
        assert total is not None
        total /= sizes[:, None]

        cases, checked = evidence[first].cases(), np.flatnonzero(evidence.checked & wanted)
        cases.checked[line_of(checked)] = True
        cases.truth[line_of(checked)] = evidence.truth[checked]
        if evidence.votes is not None:
            rows = np.flatnonzero(wanted)
            cases = cases._replace(votes=indicator(line_of(rows), len(first)) @ evidence.votes[rows])
        return total.astype(np.float32), cases._replace(weight=cases.weight * sizes)

    def _map_rows(self, work: RowWork, wanted: np.ndarray) -> Iterator[Any]:
        on_chunk = partial(self.scorer.apply, work)
        return chain.from_iterable(self.rows.map(on_chunk, self.evidence, self.place, wanted, wanted=wanted))


def _as_specimens(work: SpecimenWork, rows: np.ndarray, scores: np.ndarray, evidence: Evidence) -> Any:
    return work(rows, scores, evidence.cases())


def _sum_by_specimen(_: np.ndarray, scores: np.ndarray, evidence: Evidence) -> tuple[np.ndarray, ...]:
    """The specimens that occur, how many rows each has, and the sum of their scores."""
    present, codes, counts = np.unique(evidence.specimen, return_inverse=True, return_counts=True)
    return present, counts, indicator(codes, len(present)) @ scores.astype(np.float64)


def _deal_halves(strata: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """(n,) 0 or -1. Linked sets stay whole, and those of each stratum go to the halves in turn."""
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
    return -half


def _sort_keys(X: np.ndarray) -> np.ndarray:
    """(n,) an order that depends neither on the table's, nor on the order or units of its columns."""
    least = X.min(axis=0).astype(np.float64)
    width = X.max(axis=0) - least
    width[width == 0] = np.inf
    weights = np.sin(100 * (X.mean(axis=0, dtype=np.float64) - least) / width) + 2
    return map_rows(lambda rows: (rows - least) @ (weights / width), X, 1)
