"""Members fitted to a table of any size, and each row's scores from members that never saw its group."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from .._runtime import Advance
from ..stats._groups import deal_folds, rank_within, renumber
from ..stats._neighbours import Neighbours
from ._blend import Scores
from ._members import Members, fit_members, linear_members, score_rows

HeldOut: TypeAlias = Callable[[np.ndarray], Scores]  # of the rows at these positions

MAX_FITTED_ROWS = 25_000  # past this, each half of the groups is scored by members fitted to the other
MAX_HALF_ROWS = 15_000
LEAST_PER_CLASS = 30  # rows of a rare class that a sample keeps
MAX_CELLS = 10_000_000  # rows × classes; past this, only the linear members fit in memory
LINEAR_FOLDS = 5


class Gathered(NamedTuple):
    members: Members
    held_out: HeldOut
    neighbours: Neighbours | None


def gather(
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    k: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    advance: Advance,
) -> Gathered:
    """Fit the members to the labels ``y``. ``groups`` are dense codes."""
    groups = _apart(groups)
    if min(len(y), MAX_FITTED_ROWS) * k > MAX_CELLS:
        fold = deal_folds(y, groups, LINEAR_FOLDS, rng)
        samples = (teaching_sample(np.flatnonzero(fold != one), y, rng) for one in range(fold.max() + 1))
        fitted = [linear_members(X[rows], y[rows], k, rng) for rows in samples]
        return Gathered(fitted[0], lambda rows: cross_scores(fitted, X[rows], fold[rows], k), None)
    if len(y) <= MAX_FITTED_ROWS:
        members, scores, near = fit_members(X, y, k, groups, rng, n_jobs, advance)
        return Gathered(members, scores.take, near)
    half = deal_folds(y, groups, 2, rng)
    samples = (teaching_sample(np.flatnonzero(half != one), y, rng) for one in (0, 1))
    first, second = ((X[rows], y[rows], groups[rows]) for rows in samples)
    fitted, neighbours = fit_halves(first, second, k, rng, n_jobs, advance)
    return Gathered(fitted[0], lambda rows: cross_scores(fitted, X[rows], half[rows], k), neighbours)


def teaching_sample(rows: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rows = rng.permutation(rows)
    return np.union1d(rows[:MAX_HALF_ROWS], rows[rank_within(y[rows]) < LEAST_PER_CLASS])


def fit_halves(
    first: tuple[np.ndarray, np.ndarray, np.ndarray],
    second: tuple[np.ndarray, np.ndarray, np.ndarray],
    k: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    advance: Advance,
) -> tuple[list[Members], Neighbours | None]:
    """Members of the same kinds for two samples, each of which is (X, y, groups)."""
    X, y, groups = first
    if len(y) * k > MAX_CELLS:
        return [linear_members(X, y, k, rng) for X, y, _ in (first, second)], None
    members, _, neighbours = fit_members(X, y, k, _apart(renumber(groups)), rng, n_jobs, advance)
    X, y, groups = second
    if members.forest is None:
        return [members, linear_members(X, y, k, rng)], neighbours
    other = fit_members(X, y, k, _apart(renumber(groups)), rng, n_jobs, advance, flexible=True)[0]
    return [members, other], neighbours


def cross_scores(fitted: list[Members], X: np.ndarray, fold: np.ndarray, k: int) -> Scores:
    """Each row's scores from the members that were fitted without its ``fold``."""
    parts = [score_rows(members, X[fold == one], k) for one, members in enumerate(fitted)]
    order = np.argsort(np.argsort(fold, kind="stable"))
    return Scores(*(np.concatenate(field, axis=2) for field in zip(*parts, strict=True))).take(order)


def _apart(groups: np.ndarray) -> np.ndarray:
    """One group vouches for nothing, yet its rows can train."""
    return groups if groups.any() else np.arange(len(groups))
