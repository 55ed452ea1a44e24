"""A conformal test of one row against each known class. docs/methods/p-values.md gives the method."""

from typing import NamedTuple

import numpy as np

from .._runtime import thread_map
from ..stats._conformal import TIE, Calibration, calibrate, conformal_p
from ..stats._groups import class_means, deal_folds, groups_per_class, rank_within, renumber
from ..stats._projection import standardise
from ._class_shape import FARTHEST, Covariance, Shape, fit_covariance, fit_ridges, fit_shape, fit_units
from ._rows import Sample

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


class ColumnLayout(NamedTuple):
    """The columns of an encoded row: the numbers, and then each category's indicators."""

    n_numeric: int
    levels: tuple[int, ...] = ()  # how many indicators each category has
    idle: tuple[bool, ...] = ()  # whether each category is to play no part
    n_optional: int = 0  # numbers that a row can lack, and still be judged

    def expand(self, X: np.ndarray, missing: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows and their mask with one more indicator for each category: that none of its own is on.

        Also (n,) the number of measurements in each row, of which a category is one.
        """
        starts = np.cumsum([self.n_numeric, *self.levels])[:-1]
        blank = missing[:, starts]
        other = np.where(blank, 0, 1 - np.add.reduceat(X, starts, axis=1, dtype=float))
        n_measured = np.sum(~missing[:, : self.n_numeric], axis=1) + np.sum(~blank, axis=1)
        return np.hstack([X, other]), np.hstack([missing, blank]), n_measured

    def unused(self) -> np.ndarray:
        """(p + categories,) which of the expanded columns are an idle category's."""
        return np.concatenate([np.zeros(self.n_numeric), np.repeat(self.idle, self.levels), self.idle]) > 0


class LeanScale(NamedTuple):
    """Turns a lean towards another class into the distance that is as unusual.

    A far row leans far by chance, so the lean is first taken relative to the row's distance.
    """

    typical: np.ndarray  # (c,) median distances
    line: tuple[float, float] | None  # intercept and slope, from the relative lean to log(distance / typical)

    def apply(self, lean: np.ndarray, distance: np.ndarray, label: np.ndarray | int) -> np.ndarray:
        if self.line is None:
            return np.zeros(len(lean))
        intercept, slope = self.line
        typical = self.typical[label] + TIE
        most = np.log(MOST_LEAN * np.maximum(distance / typical, 1))
        return typical * np.exp(np.minimum(intercept + slope * _relative(lean, distance, typical), most))


class Conformity(NamedTuple):
    layout: ColumnLayout
    centre: np.ndarray  # (p + categories,)
    scale: np.ndarray  # likewise; infinite for a column that plays no part
    shared: Covariance
    shapes: tuple[Shape, ...]  # (c,)
    lean_scale: LeanScale
    calibrations: tuple[Calibration, ...]  # (c,)
    n_specimens: np.ndarray  # (c,) each class's own
    least_measured: float  # columns that a row needs to be judged

    def whiten(self, X: np.ndarray, missing: np.ndarray | None = None) -> "Whitened":
        X, missing, n_measured = self.layout.expand(
            X, np.zeros(X.shape, bool) if missing is None else missing
        )
        W = self.shared.whiten(standardise(X, self.centre, self.scale, FARTHEST))
        return Whitened(self, W, missing, n_measured < self.least_measured)

    def reach(self, level: float) -> float:
        """How many times as far as its typical member a row must lie from a typical class, for p ≤ level."""
        factors = np.geomspace(1, 1e6, 600)
        passed = [np.sum(conformal_p(one, factors * one.median) > level) for one in self.calibrations]
        return float(np.append(factors, np.inf)[int(np.median(passed))])


class Whitened(NamedTuple):
    """Rows that are ready to be tested against any class."""

    test: Conformity
    W: np.ndarray  # (n, p + categories)
    missing: np.ndarray  # likewise
    sparse: np.ndarray  # (n,) too few measurements to judge, so that the p-values are NaN

    def take(self, rows: np.ndarray) -> "Whitened":
        return Whitened(self.test, self.W[rows], self.missing[rows], self.sparse[rows])

    def p_value(self, k: int) -> np.ndarray:
        """(n,) of each row against class k."""
        shape, offsets = self.test.shapes[k], self._offsets(k)
        distance = shape.distances(offsets)
        scores = np.maximum(distance, self.test.lean_scale.apply(shape.leans(offsets), distance, k))
        return np.where(self.sparse, np.nan, conformal_p(self.test.calibrations[k], scores))

    def p_values(self) -> np.ndarray:
        """(n, c) of each row against each class."""
        return np.column_stack([self.p_value(k) for k in range(len(self.test.shapes))])

    def p_values_for(self, label: np.ndarray) -> np.ndarray:
        """(n,) of each row against the one class that ``label`` gives it."""
        p = np.empty(len(label))
        for k in np.unique(label):
            own = np.flatnonzero(label == k)
            p[own] = self.take(own).p_value(k)
        return p

    def best_p_values(self, tested: np.ndarray, alpha: float) -> np.ndarray:
        """(n,) each row's largest p-value, which is valid for "it is of some known class".

        ``tested`` holds its p-value for one class. Above alpha that clears the row, and is kept to save work.
        """
        best, doubtful = tested.copy(), np.flatnonzero(tested <= alpha)
        if len(doubtful) and len(self.test.shapes) > 1:
            best[doubtful] = np.maximum(best[doubtful], self.take(doubtful).p_values().max(axis=1))
        return best

    def deviations(self, k: int) -> np.ndarray:
        """(n, p + categories) each column's signed part in a row's distance from class k.

        The further columns stand for a value that its category has no indicator for.
        """
        shape = self.test.shapes[k]
        return np.where(shape.measured & ~self.missing, shape.covariance.whiten(self._offsets(k)), 0)

    def blends(self, k: int, level: float) -> tuple[np.ndarray, np.ndarray]:
        """(n,) the class towards which each row leans from class k, and what share of the way.

        The class is -1 unless the lean alone gives p ≤ level, and the row would be near enough without it.
        """
        shape, calibration = self.test.shapes[k], self.test.calibrations[k]
        if not len(shape.rivals):
            return np.full(len(self.W), -1), np.zeros(len(self.W))
        offsets = self._offsets(k)
        lean, best = shape.leans(offsets), (offsets @ shape.towards).argmax(axis=1)
        gaps = np.array([self.test.shapes[other].mean - shape.mean for other in shape.rivals])
        share = lean / np.diag(gaps @ shape.towards)[best]
        of_lean = conformal_p(calibration, self.test.lean_scale.apply(lean, shape.distances(offsets), k))
        of_rest = conformal_p(calibration, shape.distances(offsets - share[:, None] * gaps[best]))
        return np.where((of_lean <= level) & (of_rest > level), shape.rivals[best], -1), share

    def _offsets(self, k: int) -> np.ndarray:
        return self.test.shapes[k].offsets(self.test.shared, self.W, self.missing & ~self.sparse[:, None])


def learn_conformity(
    given: Sample, layout: ColumnLayout, rng: np.random.Generator, n_jobs: int | None
) -> tuple[Conformity, np.ndarray, int]:
    """Also each row's held-out p-value, and the number of faulty rows. Each class must have a row."""
    order = rng.permutation(len(given.X))
    used = order[rank_within(given.label[order]) < _most_rows(given.X)]
    X, missing, n_measured = layout.expand(given.X[used], given.missing[used])
    rows = Sample(X, missing, given.label[used], renumber(given.group[used]))
    least_measured = max(LEAST_MEASURED * (float(np.median(n_measured)) - layout.n_optional), 1.0)
    n_classes = rows.label.max() + 1
    n_specimens = groups_per_class(rows.label, rows.group, n_classes)
    if n_specimens.max() < FEWEST_SPECIMENS:  # replicates are then all there is to learn from
        rows = rows._replace(group=np.arange(len(rows.X)))

    ridges, distance, lean = _cross_validate(rows, layout, rng, n_jobs)
    if (faulty := _faulty(distance, rows.label)).any():
        rows, used = rows.take(~faulty), used[~faulty]
        ridges, distance, lean = _cross_validate(rows, layout, rng, n_jobs)
    lean_scale = _fit_lean_scale(distance, lean, rows.label)
    scores = np.maximum(distance, lean_scale.apply(lean, distance, rows.label))

    own: dict[int, Calibration] = {}
    held_out = np.zeros(len(order))
    for k in np.flatnonzero(groups_per_class(rows.label, rows.group, n_classes) >= FEWEST_SPECIMENS).tolist():
        if (scored := (rows.label == k) & ~np.isnan(scores)).any():
            own[k] = calibrate(scores[scored], rows.group[scored])
            held_out[used[scored]] = conformal_p(own[k], scores[scored])
    centre, scale, shared, fitted = _fit(rows, ridges, np.arange(n_classes))
    shapes, calibrations = zip(*(_borrowed(k, fitted, own) for k in range(n_classes)), strict=True)
    test = Conformity(
        layout, centre, scale, shared, shapes, lean_scale, calibrations, n_specimens, least_measured
    )
    rest = np.setdiff1d(order, used)
    held_out[rest] = test.whiten(given.X[rest], given.missing[rest]).p_values_for(given.label[rest])
    return test, np.nan_to_num(held_out), int(faulty.sum())


def _most_rows(X: np.ndarray) -> int:
    return MOST_PER_COVARIANCE if X.shape[1] <= WIDE else WIDE


def _fit(
    rows: Sample, ridges: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Covariance, list[Shape]]:
    """The columns' centre and scale, the shared covariance, and the shapes of those ``classes``."""
    centre, scale = fit_units(rows, ridges)
    Z = standardise(rows.X, centre, scale, FARTHEST)
    n_classes = rows.label.max() + 1
    shared = Covariance(np.zeros((Z.shape[1], 0)), np.zeros(0))
    if n_classes > 1:
        first = slice(_most_rows(Z))
        shared = fit_covariance(Z[first] - class_means(Z, rows.label)[rows.label[first]], SHARED_WEIGHT)
    W, shapes = shared.whiten(Z), []
    most_axes = int(np.clip(AXIS_CELLS // (n_classes * Z.shape[1]), FEWEST_AXES, MOST_AXES))
    means = np.where(np.bincount(rows.label)[:, None] > 0, class_means(W, rows.label), np.nan)
    for k in classes:
        others = np.where(np.arange(n_classes)[:, None] == k, np.nan, means)
        shapes.append(fit_shape(W[rows.label == k], rows.missing[rows.label == k], others, most_axes))
    return centre, scale, shared, shapes


def _cross_validate(
    rows: Sample, layout: ColumnLayout, rng: np.random.Generator, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ridges, and (n,) distances and leans by fits that lack the specimen; NaN if they lack its class.

    A row with gaps counts as if they were like its other cells, so that complete rows are not judged
    by shorter distances.
    """
    n, p = rows.X.shape
    ridges = np.where(layout.unused(), np.inf, fit_ridges(rows, layout.n_numeric))
    n_folds = int(np.clip(FOLD_WORK / (n * p * min(n, p)), FEWEST_FOLDS, MOST_FOLDS))
    fold = deal_folds(rows.label, renumber(rows.group), n_folds, rng)
    distance, lean = np.full((2, n), np.nan)

    def score(held: np.ndarray) -> None:
        classes = np.intersect1d(rows.label[held], rows.label[~held])
        centre, scale, shared, shapes = _fit(rows.take(~held), ridges, classes)
        for k, shape in zip(classes, shapes, strict=True):
            own = held & (rows.label == k)
            missing = rows.missing[own]
            share = np.maximum(np.sum(~missing & shape.measured, axis=1), 1) / max(shape.measured.sum(), 1)
            W = shared.whiten(standardise(rows.X[own], centre, scale, FARTHEST))
            offsets = shape.offsets(shared, W, missing)
            distance[own] = shape.distances(offsets) / np.sqrt(share)
            lean[own] = shape.leans(offsets) / np.sqrt(share)

    if fold.any():
        list(thread_map(score, fold == np.unique(fold)[:, None], n_jobs))
    return ridges, distance, lean


def _faulty(scores: np.ndarray, label: np.ndarray) -> np.ndarray:
    limits = np.full(label.max() + 1, np.inf)
    for k in np.unique(label[~np.isnan(scores)]):
        limits[k] = FAULTY * np.nanquantile(scores[label == k], 0.9, method="lower") or np.inf
    return scores > limits[label]


def _fit_lean_scale(distance: np.ndarray, lean: np.ndarray, label: np.ndarray) -> LeanScale:
    """One line for all classes, through the `MATCHED` quantiles."""
    typical, scored = np.zeros(label.max() + 1), np.isfinite(lean)
    for k in np.unique(label[scored]):
        typical[k] = np.median(distance[scored & (label == k)])
    scored &= typical[label] > 0
    if not scored.any():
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


def _borrowed(k: int, shapes: list[Shape], calibrations: dict[int, Calibration]) -> tuple[Shape, Calibration]:
    """A class's own shape and calibration or, lacking the specimens, the nearest class's that has them."""
    own = shapes[k]
    if k in calibrations or not calibrations:
        return own, calibrations.get(k, _NO_CALIBRATION)
    nearest = min(calibrations, key=lambda other: np.sum((shapes[other].mean - own.mean) ** 2))
    lender, measured = shapes[nearest], own.measured & shapes[nearest].measured
    shape = Shape(own.mean, lender.covariance, lender.members, measured, own.rivals[:0], own.towards[:, :0])
    lent = calibrations[nearest]
    return shape, lent._replace(scores=np.sqrt(2) * lent.scores)  # its mean is about as uncertain as a row
