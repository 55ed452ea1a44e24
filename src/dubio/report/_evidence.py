"""The measurements behind each row's result, packed so that the page can draw thousands of them.

static/types.d.ts describes what is written.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..features._encoder import Encoder
from ._profiles import MOST_COLUMNS, Contrast, Side, missing_names, plain_columns, telling_columns
from ._spectrum_figure import MOST_POINTS, binned, fit_shape, reference_of, spectrum_figure
from ._store import Store
from ._style import shown
from ._view import ResultView

MOST_ROWS = 10_000
LEAST_SIZE, MOST_SIZE = 500_000, 4_500_000  # characters
ROW_SIZE, COLUMN_SIZE, POINT_SIZE = 70, 60, 4 / 3  # of a row's own part of that
MOST_MISSING = 6  # named for one row
GAP, STEPS = -128, 127  # a residual is a signed byte


def pack_evidence(
    view: ResultView, wanted: np.ndarray, store: Store, room: int
) -> tuple[int, dict[str, Any]]:
    """How many of the ``wanted`` positions there is room for, and their evidence."""
    data, features = view.data, view.data.features
    plain, start = plain_columns(features), store.size
    points, width = features.axis, min(len(plain), MOST_COLUMNS)
    row_size = ROW_SIZE + COLUMN_SIZE * width * (1 + (data.uncorrected is not None) / 5)
    row_size += 0 if points is None else POINT_SIZE * min(len(points), MOST_POINTS)
    described: dict[int, tuple[Contrast, int]] = {}
    members, numbers, room = defaultdict(list), list[int](), min(max(room, LEAST_SIZE), MOST_SIZE)
    for n, position in enumerate(wanted[:MOST_ROWS]):
        if store.size - start + n * row_size > room:
            break
        contrast = view.contrast(position)
        if id(contrast) not in described:
            described[id(contrast)] = contrast, store.add(_describe(features, contrast))
        members[id(contrast)].append(n)
        numbers.append(described[id(contrast)][1])

    n, n_bins = len(numbers), 0 if points is None else len(binned(points, points))
    columns, classes = np.zeros((n, width), np.int32), np.zeros((n, width, 2, 3), np.float32)
    fits, residuals = np.zeros((n, 3)), np.zeros((n, n_bins), np.int8)
    values, gaps = np.zeros((n, width)), [""] * n
    for key, rows in members.items():
        contrast, X = described[key][0], data.measured(wanted[rows])
        columns[rows] = telling = telling_columns(contrast, X, plain)
        values[rows], classes[rows] = np.take_along_axis(X, telling, 1), _ranges(contrast.sides, telling)
        if points is not None:
            fits[rows], residuals[rows] = _quantised(binned(points, X), reference_of(points, contrast.sides))
        for k in np.flatnonzero(np.isnan(X).any(axis=1)):
            gaps[rows[k]] = _some(missing_names(features, X[k]))
    strips = _strips(features, columns, classes) | {"values": values}
    if data.uncorrected is not None:
        strips["uncorrected"] = data.uncorrected[wanted[:n, None], columns].astype(np.float64)
    return n, {"contrasts": numbers, "strips": strips, "fits": fits, "residuals": residuals, "missing": gaps}


def pack_classes(features: Encoder, sides: Sequence[Side], marked: np.ndarray) -> dict[str, Any]:
    """One class beside another, in the ``marked`` columns or bands."""
    columns = marked[np.isin(marked, plain_columns(features))][None]
    return {
        "sides": _sides(sides),
        "figure": None
        if features.axis is None
        else spectrum_figure(features.axis, sides, None, list(marked)),
        "strips": _strips(features, columns, _ranges(sides, columns)),
    }


def _describe(features: Encoder, contrast: Contrast) -> dict[str, Any]:
    """What all the rows of one contrast share. The page puts a row's own curves into the figure."""
    shared: dict[str, Any] = {"sides": _sides(contrast.sides), "figure": None}
    if (points := features.axis) is not None:
        shared["figure"] = spectrum_figure(points, contrast.sides, points * np.nan)
        shared["reference"] = reference_of(points, contrast.sides).astype(np.float32)
    return shared


def _sides(sides: Sequence[Side]) -> list[dict[str, Any]]:
    return [{"name": shown(side.name), "role": side.role, "favoured": bool(side.favoured)} for side in sides]


def _ranges(sides: Sequence[Side], columns: np.ndarray) -> np.ndarray:
    """(..., 2, 3) each side's mean, low and high in these columns."""
    ranges = np.full((*columns.shape, 2, 3), np.nan, np.float32)
    for k, side in enumerate(sides):
        ranges[..., k, :] = np.stack([values[columns] for values in side.profile[:3]], axis=-1)
    return ranges


def _strips(features: Encoder, columns: np.ndarray, classes: np.ndarray) -> dict[str, Any]:
    used, codes = np.unique(columns, return_inverse=True)
    return {
        "width": columns.shape[1],
        "names": [shown(features.names[j]) for j in used],
        "nNumeric": int(np.sum(used < features.n_numeric)),
        "columns": codes.astype(np.int32),
        "classes": classes,
    }


def _quantised(spectra: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each spectrum's offset, gain and step, and its residual in such steps, which are under a pixel."""
    offset, gain, residual = fit_shape(spectra, reference)
    step = np.nan_to_num(np.abs(residual)).max(axis=1, keepdims=True) / STEPS
    steps = np.rint(residual / np.where(step > 0, step, 1))
    return np.hstack([offset, gain, step]), np.nan_to_num(steps, nan=GAP)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_MISSING:,} more" if len(names) > MOST_MISSING else ""
    return ", ".join(shown(name, 100) for name in names[:MOST_MISSING]) + more
