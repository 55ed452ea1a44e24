"""A conformal test of one row against each known class. docs/methods/p-values.md gives the method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._runtime import thread_map
from ..stats._conformal import TIE, Calibration, calibrate, conformal_p
from ..stats._groups import class_means, deal_folds, groups_per_class, rank_within, renumber
from ..stats._neighbours import squared_distances
from ..stats._projection import standardise
from ._class_shape import Covariance, Shape, distances, fit_covariance, fit_shape, leans, offsets_from
from ._comparable import FARTHEST, fit_ridges, fit_units, n_measured, with_other_levels
from ._sample import Sample

MOST_PER_COVARIANCE, WIDE = 2000, 600  # rows; only WIDE of them where there are more columns than that
AXIS_CELLS, FEWEST_AXES = 2**21, 10  # the axes of all classes together, which a model file holds
MOST_AXES = 100  # of one class; along the rest it varies as all classes do
FEWEST_FOLDS, MOST_FOLDS, FOLD_WORK = 5, 20, 2e9  # as many as so many multiplications allow
SHARED_WEIGHT = 0.5  # of the covariance within all classes, beside a class's own
FEWEST_SPECIMENS = 3  # a class with fewer is taken to be spread as the nearest other class is
FAULTY = 30.0  # times the distance within which nine members in ten lie: a typo or a code, and no specimen
MATCHED = (0.5, 0.95)  # the quantiles at which a lean is as unusual as a distance
MOST_LEAN = 4.0  # times a row's own distance, or one odd specimen would hide every stray
LEAST_MEASURED = 0.5  # of the columns that a typical training row has

_NO_CALIBRATION = Calibration(np.array([FARTHEST**2]), np.zeros(1))  # under which every p-value is 1


class LeanScale(NamedTuple):
    """Turns a lean towards another class into the distance that is as unusual.

    A far row leans far by chance, so the lean is first taken relative to the row's distance.
    """

    typical: np.ndarray  # (c,) median distances
    line: tuple[float, float] | None  # intercept and slope, from the relative lean to log(distance / typical)

    def apply(self, lean: np.ndarray, distance: np.ndarray, label: np.ndarray | int) -> np.ndarray:
        if self.line is None:
            return np.zeros(len(lean))
        (intercept, slope), typical = self.line, self.typical[label] + TIE
        most = np.log(MOST_LEAN * np.maximum(distance / typical, 1))
        return typical * np.exp(np.minimum(intercept + slope * _relative(lean, distance, typical), most))


class Conformity(NamedTuple):
    levels: tuple[int, ...]  # how many indicators each category has; they are the last columns
    centre: np.ndarray  # (p + categories,)
    scale: np.ndarray  # likewise; infinite for a column that plays no part
    shared: Covariance
    shapes: tuple[Shape, ...]  # (c,)
    lean_scale: LeanScale
    calibrations: tuple[Calibration, ...]  # (c,)
    n_specimens: np.ndarray  # (c,) each class's own
    least_measured: float  # columns that a row needs to be judged


class Whitened(NamedTuple):
    """Rows as every class's test starts from them."""

    W: np.ndarray  # (n, p + categories)
    missing: np.ndarray | None
    sparse: np.ndarray  # (n,) too few measurements to judge

    def take(self, rows: np.ndarray) -> "Whitened":
        return Whitened(self.W[rows], None if self.missing is None else self.missing[rows], self.sparse[rows])


def learn_conformity(
    rows: Sample,
    levels: Sequence[int],
    idle: Sequence[bool],
    rng: np.random.Generator,
    n_jobs: int | None = None,
) -> tuple[Conformity, np.ndarray, int]:
    """Also each row's held-out p-value, and the number of faulty rows.

    Each class must have a row. The categories that are ``idle`` play no part.
    """
    given, order = rows, rng.permutation(len(rows.X))
    rows = rows.take(used := order[rank_within(rows.label[order]) < _most_rows(rows.X)])
    least = max(LEAST_MEASURED * float(np.median(n_measured(rows.missing, levels))), 1)
    n_numeric, n_classes = rows.X.shape[1] - sum(levels), rows.label.max() + 1
    unused = np.concatenate([np.zeros(n_numeric), np.repeat(idle, levels), idle]) > 0
    X, missing = with_other_levels(rows.X, rows.missing, levels)
    rows = Sample(X, missing, rows.label, renumber(rows.group))
    n_specimens = groups_per_class(rows.label, rows.group, n_classes)
    if n_specimens.max() < FEWEST_SPECIMENS:  # replicates are then all there is to learn from
        rows = rows._replace(group=np.arange(len(rows.X)))

    ridges = np.where(unused, np.inf, fit_ridges(rows, n_numeric))
    distance, lean = _held_out(rows, ridges, rng, n_jobs)
    if (faulty := _faulty(distance, rows.label)).any():
        rows, used = rows.take(~faulty), used[~faulty]
        ridges = np.where(unused, np.inf, fit_ridges(rows, n_numeric))
        distance, lean = _held_out(rows, ridges, rng, n_jobs)
    lean_scale = _fit_lean_scale(distance, lean, rows.label)
    scores = np.maximum(distance, lean_scale.apply(lean, distance, rows.label))

    (centre, scale), shared, shapes = _fit(rows, ridges, np.arange(n_classes))
    own = {
        int(k): calibrate(scores[scored], rows.group[scored])
        for k in np.flatnonzero(groups_per_class(rows.label, rows.group, n_classes) >= FEWEST_SPECIMENS)
        if (scored := (rows.label == k) & ~np.isnan(scores)).any()
    }
    lent, calibrations = zip(*(_borrowed(k, shapes, own) for k in range(n_classes)), strict=True)
    conformity = Conformity(
        tuple(levels), centre, scale, shared, lent, lean_scale, calibrations, n_specimens, least
    )
    held_out, rest = np.zeros(len(order)), np.setdiff1d(order, used)
    for k, calibration in own.items():
        held_out[used[rows.label == k]] = conformal_p(calibration, scores[rows.label == k])
    X, missing, label, _ = given.take(rest)
    held_out[rest] = p_values_for(conformity, whitened(conformity, X, missing), label)
    return conformity, np.nan_to_num(held_out), int(faulty.sum())


def whitened(conformity: Conformity, X: np.ndarray, missing: np.ndarray | None) -> Whitened:
    levels, sparse = conformity.levels, np.zeros(len(X), bool)
    if missing is not None:
        sparse = n_measured(missing, levels) < conformity.least_measured
    X, missing = with_other_levels(X, missing, levels)
    Z = standardise(X, conformity.centre, conformity.scale, FARTHEST)
    return Whitened(conformity.shared.whiten(Z), missing, sparse)


def p_values(conformity: Conformity, rows: Whitened) -> np.ndarray:
    """(n, c) of each row against each class; NaN for a row with too few measurements."""
    return np.column_stack([_p_value(conformity, rows, k) for k in range(len(conformity.shapes))])


def p_values_for(conformity: Conformity, rows: Whitened, label: np.ndarray) -> np.ndarray:
    """(n,) of each row against the one class that ``label`` gives it."""
    p = np.empty(len(label))
    for k in np.unique(label):
        own = np.flatnonzero(label == k)
        p[own] = _p_value(conformity, rows.take(own), k)
    return p


def best_p_values(conformity: Conformity, rows: Whitened, tested: np.ndarray, alpha: float) -> np.ndarray:
    """(n,) each row's largest p-value, which is valid for "it is of some known class".

    ``tested`` holds its p-value for one class. Above alpha that clears the row, and is kept to save work.
    """
    best, doubtful = tested.copy(), np.flatnonzero(tested <= alpha)
    if len(doubtful) and len(conformity.shapes) > 1:
        best[doubtful] = np.maximum(best[doubtful], p_values(conformity, rows.take(doubtful)).max(axis=1))
    return best


def nearest_mean(conformity: Conformity, rows: Whitened) -> np.ndarray:
    """(n,) a quick guess at each row's class."""
    return squared_distances(rows.W, np.array([shape.mean for shape in conformity.shapes])).argmin(axis=1)


def deviations(conformity: Conformity, rows: Whitened, label: np.ndarray) -> np.ndarray:
    """(n, p + categories) each column's signed part in a row's distance from the class ``label``.

    The further columns stand for a value that its category has no indicator for.
    """
    found = np.empty(rows.W.shape)
    for k in np.unique(label):
        shape, own = conformity.shapes[k], rows.take(label == k)
        offsets = offsets_from(shape, conformity.shared, own.W, own.missing)
        found[label == k] = shape.covariance.whiten(offsets) * shape.measured
    return found if rows.missing is None else np.where(rows.missing, 0, found)


def blends(
    conformity: Conformity, rows: Whitened, label: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """(n,) the class towards which each row leans from its ``label``, and what share of the way.

    The class is -1 unless the lean alone gives p ≤ level, and the row would be near enough without it.
    """
    rival, share = np.full(len(label), -1), np.zeros(len(label))
    for k in np.unique(label):
        shape, own = conformity.shapes[k], np.flatnonzero(label == k)
        if not len(shape.rivals):
            continue
        W, missing, _ = rows.take(own)
        offsets = offsets_from(shape, conformity.shared, W, missing)
        lean, best = leans(shape, offsets), (offsets @ shape.towards).argmax(axis=1)
        gaps = np.array([conformity.shapes[other].mean - shape.mean for other in shape.rivals])
        share[own] = lean / np.diag(gaps @ shape.towards)[best]
        leant, rest = (
            conformal_p(conformity.calibrations[k], scores)
            for scores in (
                conformity.lean_scale.apply(lean, distances(shape, offsets), k),
                distances(shape, offsets - share[own, None] * gaps[best]),
            )
        )
        rival[own] = np.where((leant <= level) & (rest > level), shape.rivals[best], -1)
    return rival, share


def reach(conformity: Conformity, level: float) -> float:
    """How many times as far as its typical member a row must lie from the typical class, for p ≤ level."""
    factors = np.geomspace(1, 1e6, 600)
    passed = [np.sum(conformal_p(one, factors * one.median) > level) for one in conformity.calibrations]
    return float(np.append(factors, np.inf)[int(np.median(passed))])


def _p_value(conformity: Conformity, rows: Whitened, k: int) -> np.ndarray:
    shape = conformity.shapes[k]
    missing = None if rows.missing is None else rows.missing & ~rows.sparse[:, None]
    offsets = offsets_from(shape, conformity.shared, rows.W, missing)
    distance = distances(shape, offsets)
    scores = np.maximum(distance, conformity.lean_scale.apply(leans(shape, offsets), distance, k))
    return np.where(rows.sparse, np.nan, conformal_p(conformity.calibrations[k], scores))


def _most_rows(X: np.ndarray) -> int:
    return MOST_PER_COVARIANCE if X.shape[1] <= WIDE else WIDE


def _fit(
    rows: Sample, ridges: np.ndarray, classes: np.ndarray
) -> tuple[tuple[np.ndarray, np.ndarray], Covariance, list[Shape]]:
    units, n_classes = fit_units(rows, ridges), rows.label.max() + 1
    Z = standardise(rows.X, *units, FARTHEST)
    shared = Covariance(np.zeros((Z.shape[1], 0)), np.zeros(0))
    if n_classes > 1:
        first = slice(_most_rows(Z))
        shared = fit_covariance(Z[first] - class_means(Z, rows.label)[rows.label[first]], SHARED_WEIGHT)
    W = shared.whiten(Z)
    most_axes = int(np.clip(AXIS_CELLS // (n_classes * Z.shape[1]), FEWEST_AXES, MOST_AXES))
    means = np.where(np.bincount(rows.label)[:, None] > 0, class_means(W, rows.label), np.nan)

    def shape(k: int) -> Shape:
        others = np.where(np.arange(n_classes)[:, None] == k, np.nan, means)
        return fit_shape(W[rows.label == k], rows.missing[rows.label == k], others, most_axes)

    return units, shared, [shape(k) for k in classes]


def _held_out(rows: Sample, ridges: np.ndarray, rng: np.random.Generator, n_jobs: int | None) -> np.ndarray:
    """(2, n) each row's distance and lean, in a fit that never saw its specimen; NaN if that lacks the class.

    A row with gaps counts as if they were like its other cells, so that complete rows are not judged
    by shorter distances.
    """
    sizes, p = np.bincount(rows.label), rows.X.shape[1]
    work = sizes.sum() * p * min(sizes.sum(), p)
    n_folds = int(np.clip(FOLD_WORK / work, FEWEST_FOLDS, MOST_FOLDS))
    fold = deal_folds(rows.label, renumber(rows.group), n_folds, rng)
    scores = np.full((2, len(fold)), np.nan)

    def score(held: np.ndarray) -> None:
        classes = np.intersect1d(rows.label[held], rows.label[~held])
        units, shared, shapes = _fit(rows.take(~held), ridges, classes)
        for k, shape in zip(classes, shapes, strict=True):
            own = held & (rows.label == k)
            W, missing = shared.whiten(standardise(rows.X[own], *units, FARTHEST)), rows.missing[own]
            share = np.maximum(np.sum(~missing & shape.measured, axis=1), 1) / max(shape.measured.sum(), 1)
            offsets = offsets_from(shape, shared, W, missing)
            scores[:, own] = np.array([distances(shape, offsets), leans(shape, offsets)]) / np.sqrt(share)

    if fold.any():
        list(thread_map(score, fold == np.unique(fold)[:, None], n_jobs))
    return scores


def _fit_lean_scale(distance: np.ndarray, lean: np.ndarray, label: np.ndarray) -> LeanScale:
    """One line for all classes, through the `MATCHED` quantiles."""
    typical, scored = np.zeros(label.max() + 1), np.isfinite(lean)
    for k in np.unique(label[scored]):
        typical[k] = np.median(distance[scored & (label == k)])
    if not (scored := scored & (typical[label] > 0)).any():
        return LeanScale(typical, None)
    distance, lean, unit = distance[scored], lean[scored], typical[label[scored]]
    far = np.log(np.quantile(distance / unit, MATCHED))
    leant = np.quantile(_relative(lean, distance, unit), MATCHED)
    if min(np.ptp(far), np.ptp(leant)) <= TIE:
        return LeanScale(typical, None)
    slope = float(np.ptp(far) / np.ptp(leant))
    return LeanScale(typical, (float(far[0] - slope * leant[0]), slope))


def _relative(lean: np.ndarray, distance: np.ndarray, typical: np.ndarray) -> np.ndarray:
    return lean / np.sqrt(typical * np.maximum(distance, typical))


def _faulty(scores: np.ndarray, label: np.ndarray) -> np.ndarray:
    limits = np.full(label.max() + 1, np.inf)
    for k in np.unique(label[~np.isnan(scores)]):
        limits[k] = FAULTY * np.nanquantile(scores[label == k], 0.9, method="lower") or np.inf
    return scores > limits[label]


def _borrowed(
    k: int, shapes: Sequence[Shape], calibrations: dict[int, Calibration]
) -> tuple[Shape, Calibration]:
    """A class's own shape and calibration or, lacking the specimens, the nearest class's that has them."""
    if k in calibrations or not calibrations:
        return shapes[k], calibrations.get(k, _NO_CALIBRATION)
    lender = min(calibrations, key=lambda other: np.sum((shapes[other].mean - shapes[k].mean) ** 2))
    scores, weights = calibrations[lender]
    shape = shapes[lender]._replace(
        mean=shapes[k].mean,
        measured=shapes[k].measured & shapes[lender].measured,
        rivals=shapes[k].rivals[:0],
        towards=shapes[k].towards[:, :0],
    )
    return shape, Calibration(np.sqrt(2) * scores, weights)  # its mean is about as uncertain as a row
