"""The measurements behind each row's result, packed so that the page can draw thousands of them.

static/types.d.ts describes what is written.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._data import ReportData, measured
from ._figures import MOST_BINS, binned, fit_shape, reference_of, spectrum_figure
from ._store import Store
from ._style import first_few, shown
from ._view import MOST_COLUMNS, Contrast, ResultView, Side

MOST_ROWS = 10_000
LEAST_SIZE, MOST_SIZE = 500_000, 4_500_000  # characters
ROW_SIZE, COLUMN_SIZE, POINT_SIZE = 70, 60, 4 / 3  # of a row's own part of that
MOST_MISSING = 6  # named for one row
GAP, STEPS = -128, 127  # a residual is a signed byte


def pack_evidence(view: ResultView, wanted: np.ndarray, store: Store, room: int) -> dict[str, Any]:
    """Of as many of the ``wanted`` positions as there is room for."""
    data, points = view.data, view.data.encoder.axis
    width = min(len(data.plain_columns), MOST_COLUMNS)
    row_size = ROW_SIZE + COLUMN_SIZE * width * (1 if data.uncorrected is None else 1.2)
    row_size += 0 if points is None else POINT_SIZE * min(len(points), MOST_BINS)
    limit = store.size + min(max(room, LEAST_SIZE), MOST_SIZE)
    parts: dict[Contrast, int] = {}
    members, contrasts = defaultdict(list), []
    for k, position in enumerate(wanted[:MOST_ROWS]):
        if store.size + k * row_size > limit:
            break
        contrast = view.contrast(position)
        if contrast not in parts:
            parts[contrast] = store.add(_describe(points, contrast.sides))
        members[contrast].append(k)
        contrasts.append(parts[contrast])

    n, n_bins = len(contrasts), 0 if points is None else len(binned(points, points))
    columns, bands = np.zeros((n, width), np.int32), np.zeros((n, width, 2, 3), np.float32)
    fits, residuals = np.zeros((n, 3)), np.zeros((n, n_bins), np.int8)
    values, gaps = np.zeros((n, width)), [""] * n
    for contrast, rows in members.items():
        X = measured(data, wanted[rows])
        columns[rows] = contrast.telling_columns(X, data.plain_columns)
        values[rows] = np.take_along_axis(X, columns[rows], axis=1)
        bands[rows] = _bands(contrast.sides, columns[rows])
        if points is not None:
            fits[rows], residuals[rows] = _quantised(binned(points, X), reference_of(points, contrast.sides))
        for j in np.flatnonzero(np.isnan(X).any(axis=1)):
            gaps[rows[j]] = name_gaps(data, np.isnan(X[j]))
    strips = _strips(data, columns, bands) | {"values": values}
    if data.uncorrected is not None:
        strips["uncorrected"] = data.uncorrected[wanted[:n, None], columns].astype(np.float64)
    return {"contrasts": contrasts, "strips": strips, "fits": fits, "residuals": residuals, "missing": gaps}


def pack_classes(data: ReportData, sides: Sequence[Side], marked: np.ndarray) -> dict[str, Any]:
    """One class beside another, in the ``marked`` columns or bands."""
    points, columns = data.encoder.axis, marked[np.isin(marked, data.plain_columns)][None]
    figure = None if points is None else spectrum_figure(points, sides, None, list(marked))
    return {
        "sides": _sides(sides),
        "figure": figure,
        "strips": _strips(data, columns, _bands(sides, columns)),
    }


def _describe(points: np.ndarray | None, sides: Sequence[Side]) -> dict[str, Any]:
    """What all the rows of one contrast share. The page puts a row's own curves into the figure."""
    if points is None:
        return {"sides": _sides(sides), "figure": None}
    figure, reference = spectrum_figure(points, sides, points * np.nan), reference_of(points, sides)
    return {"sides": _sides(sides), "figure": figure, "reference": reference.astype(np.float32)}


def _sides(sides: Sequence[Side]) -> list[dict[str, Any]]:
    return [{"name": shown(side.name), "role": side.role, "favoured": side.favoured} for side in sides]


def _bands(sides: Sequence[Side], columns: np.ndarray) -> np.ndarray:
    """(..., 2, 3) each side's mean, low and high in these columns."""
    bands = np.full((*columns.shape, 2, 3), np.nan, np.float32)
    for k, side in enumerate(sides):
        bands[..., k, :] = side.profile.band(columns)
    return bands


def _strips(data: ReportData, columns: np.ndarray, bands: np.ndarray) -> dict[str, Any]:
    used, codes = np.unique(columns, return_inverse=True)
    return {
        "width": columns.shape[1],
        "names": [shown(data.encoder.names[j]) for j in used],
        "nNumeric": int(np.sum(used < data.encoder.n_numeric)),
        "columns": codes.astype(np.int32),
        "classes": bands,
    }


def _quantised(spectra: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each spectrum's offset, gain and step, and its residual in such steps, which are under a pixel."""
    line, residual = fit_shape(spectra, reference)
    step = np.nan_to_num(np.abs(residual)).max(axis=1, keepdims=True) / STEPS
    steps = np.rint(residual / np.where(step > 0, step, 1))
    return np.hstack([line, step]), np.nan_to_num(steps, nan=GAP)


def name_gaps(data: ReportData, gaps: np.ndarray) -> str:
    """The stretches of spectrum and the columns that a row lacks. A category is named once."""
    encoder, columns, names = data.encoder, data.plain_columns, []
    if encoder.axis is not None:
        order = np.argsort(encoder.axis)
        edges = np.flatnonzero(np.diff(gaps[order], prepend=False, append=False))
        for first, last in zip(order[edges[::2]], order[edges[1::2] - 1], strict=True):
            names.append(" to ".join(f"{encoder.axis[j]:g}" for j in dict.fromkeys([first, last])))
    names += dict.fromkeys(encoder.column_of(j) for j in columns[gaps[columns]])
    return first_few(names, MOST_MISSING, longest=100)
