"""The audit of a table whose features are never in memory whole. A few numbers for each row are."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._runtime import CHUNK_ROWS, Advance, blas_threads
from ..stats._groups import deal_folds, indicator
from ..stats._neighbours import Neighbours
from ._blend import Scores
from ._findings import Cases, Findings, expected_flips
from ._held_out import cross_scores, fit_halves, teaching_sample
from ._judgement import Specimens, find_specimens, judge
from ._members import Members
from ._outliers import NONE, OutlierTest, fit_outlier_test, pool_rows
from ._rechecks import Rechecked, with_rechecks

MOST_SCORES = 2**22  # specimens × classes whose scores are held at once


class Parts(Protocol):
    def map(
        self, work: Callable[..., Any], given: Callable[[slice], tuple[Any, ...] | None]
    ) -> Iterator[Any]:
        """``work(X, *given(rows))`` for each run of rows in order, but for those that are given None.

        ``work`` may run in another process and more than once, so it must be pure and picklable.
        """


class Teaching(NamedTuple):
    """The rows that the members are fitted to."""

    half: np.ndarray  # (n,) 0 or 1; each row is scored by the members of the other
    samples: list[np.ndarray]  # for each half, rows of the other


class PartsAudit(NamedTuple):
    findings: Findings  # of the specimens
    specimen: np.ndarray  # (n,)
    first: np.ndarray  # (m,) rows
    cases: Cases
    rechecked: Rechecked
    truth: np.ndarray  # (m,) re-checked classes, or -1
    cluster: np.ndarray  # (n,) as `find_outliers` gives it
    neighbours: Neighbours | None


def plan_teaching(y: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> Teaching:
    half = deal_folds(y, groups if groups.any() else np.arange(len(y)), 2, rng).astype(np.int8)
    return Teaching(
        half, [teaching_sample(np.flatnonzero((half != one) & (y >= 0)), y, rng) for one in (0, 1)]
    )


def audit_in_parts(
    parts: Parts,
    rows_at: Callable[[np.ndarray], np.ndarray],
    teaching: Teaching,
    y: np.ndarray,
    groups: np.ndarray,
    checked: tuple[np.ndarray, np.ndarray],
    k: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    advance: Advance,
) -> PartsAudit:
    """``rows_at`` gives the features of the teaching rows. ``checked`` holds positions, and their classes."""
    units = _specimens(y, groups)
    own = len(units.first) == len(y)
    label, truth = y if own else y[units.first], np.full(len(units.first), -1, np.int16)
    truth[units.of_row[checked[0]]] = checked[1]
    weight = (units.sizes * (label >= 0)).astype(np.float32)
    cases = Cases(
        np.maximum(np.where(label < 0, truth, label), 0), groups if own else groups[units.first], weight
    )

    def taught(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        known = truth[units.of_row[rows]]
        return rows_at(rows), np.where(known >= 0, known, y[rows]).astype(np.intp), groups[rows]

    with blas_threads(1):
        first, second = map(taught, teaching.samples)
        fitted, neighbours = fit_halves(first, second, k, rng, n_jobs, advance)
        del first, second
        scores = partial(_pooled_scores, parts, fitted, k, teaching.half, units)
        found, _ = judge(scores, cases, units, k, 1.0, rng, n_jobs, advance, MOST_SCORES // k)
        found, rechecked = with_rechecks(found, cases, truth, rng)
        if len(checked[0]):
            found = found._replace(flip_matrix=expected_flips(found.rows, cases, k))
        disputed = (found.rows.disputed & (weight > 0))[units.of_row]
        rows = np.union1d(*teaching.samples)
        rows = rows[pool_rows(y[rows], rng)]
        (X, label, linked), cluster = taught(rows), np.full(len(y), NONE, np.int16)
        test = fit_outlier_test(X, label, disputed[rows], linked, len(y), rng)
        if test is not None:
            tested = parts.map(partial(_outliers, test), lambda part: (y[part], groups[part], disputed[part]))
            odd, points = map(np.concatenate, zip(*tested, strict=True))
            cluster[odd] = test.clusters(points, groups[odd])
    return PartsAudit(found, units.of_row, units.first, cases, rechecked, truth, cluster, neighbours)


def _specimens(y: np.ndarray, groups: np.ndarray) -> Specimens:
    """A row with no label is one by itself, and does not split its group."""
    if y.min() >= 0 or groups.max() + 1 == len(y):
        return find_specimens(y, groups)
    return find_specimens(y, np.where(y < 0, groups.max() + np.cumsum(y < 0), groups))


def _pooled_scores(
    parts: Parts, fitted: list[Members], k: int, half: np.ndarray, units: Specimens, wanted: np.ndarray
) -> Scores:
    """One pass, over the parts that hold rows of the ``wanted`` specimens."""
    place = np.full(len(units.first), -1, np.int32)
    place[wanted] = np.arange(len(wanted))

    def given(part: slice) -> tuple[np.ndarray, np.ndarray] | None:
        places = place[units.of_row[part]]
        return (places, half[part]) if places.max() >= 0 else None

    total = None
    for places, sums in parts.map(partial(_score_sums, fitted, k), given):
        total = total or Scores(*(np.zeros((len(field), k, len(wanted)), np.float32) for field in sums))
        at = slice(places[0], places[-1] + 1) if places[-1] - places[0] + 1 == len(places) else places
        for field, more in zip(total, sums, strict=True):
            field[..., at] += more
    assert total is not None
    for field in total:
        field /= units.sizes[wanted]
    return total


def _score_sums(
    fitted: list[Members], k: int, X: np.ndarray, places: np.ndarray, half: np.ndarray
) -> tuple[np.ndarray, Scores]:
    """The places that occur, and the sum of the scores of each one's rows."""
    rows = np.flatnonzero(places >= 0)
    chunks = (cross_scores(fitted, X[some], half[some], k) for some in _chunks(rows))
    fields = [np.concatenate(field, axis=2, dtype=np.float32) for field in zip(*chunks, strict=True)]
    present, codes = np.unique(places[rows], return_inverse=True)
    add = indicator(codes, len(present)).T
    return present, Scores(
        *((f.reshape(-1, len(rows)) @ add).reshape(len(f), k, len(present)) for f in fields)
    )


def _outliers(test: OutlierTest, X: np.ndarray, *of_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    tested = (test.outliers(X[some], *(one[some] for one in of_rows)) for some in _chunks(np.arange(len(X))))
    odd, points = map(np.concatenate, zip(*tested, strict=True))
    return odd, points


def _chunks(rows: np.ndarray) -> Iterable[np.ndarray]:
    return np.split(rows, range(CHUNK_ROWS, len(rows), CHUNK_ROWS))
