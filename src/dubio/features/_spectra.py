"""Spectra: recognising an axis, moving between axes, and the usual preprocessing.

Every step treats each spectrum alone, so nothing is learnt from the data and nothing can leak
from one row to another.
"""

import re
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage, sparse

from .._errors import InputError
from .._wording import count
from ..stats._groups import spans

MIN_POINTS = 10  # fewer columns named by numbers are more likely doses or time points
FIRST_WAVE = 100  # no instrument counts whole numbers from below this; column numbers do
MOST_JOINS, MOST_OVERLAP = 3, 0.25  # of an axis; more suggests several spectra end to end
MIN_NEIGHBOURS = 3  # a curve needs three points; on fewer, the steps that fit one have nothing to do

SPIKE_WINDOW = 5  # a running median this wide removes spikes of one or two points
SPIKE_SIGMAS = 8.0  # noise never reaches this, though it is stronger under a band
SPIKE_SHARPNESS = 4.0  # a band two points wide at half height stays below this
BASELINE_ASYMMETRY = 0.01  # the weight of a point above the baseline
MAX_STIFFNESS = 1e11  # past this the baseline's banded system loses its precision
CHUNK_CELLS = 2**20  # bounds the temporary arrays, and the wait for Ctrl-C

_AXIS_NAME = re.compile(
    r"""(?: (?P<minus>X\.) | X | (?:wl|wn|nm|wavelength|wavenumber)[ _]? )?  # R writes -5 as X.5
        (?P<number>[-+]?\d+(?:[.,]\d*)?(?:e[-+]?\d+)?)
        [ _.]* [(\[]? (?: nm | [uµμ]m | cm\^?[-.]1 | cm⁻¹ | 1/cm )? [)\]]?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_THOUSANDS = re.compile(r"(?<=\d)(?:[ '\xa0\u202f](?=\d{3}\b)|,(?=\d{3}\.\d)|\.(?=\d{3},\d))")


class Steps(NamedTuple):
    """What to do to each spectrum, in this order. `SpectraPreprocessor` describes the fields."""

    crop: tuple[float, float] | None = None
    despike: bool = False
    baseline: float | None = None
    smooth: int | None = None
    derivative: int = 0
    normalize: str | None = None


PRESETS = {
    "raman": Steps(despike=True, baseline=300.0, smooth=7, normalize="vector"),
    "nir": Steps(smooth=11, derivative=1, normalize="snv"),
}


def axis_value(name: object) -> float | None:
    """The wavenumber or wavelength in a column's name, such as "400,5", "X400.5" or "400 nm"."""
    match = _AXIS_NAME.fullmatch(_THOUSANDS.sub("", str(name).strip()))
    if match is None:
        return None
    value = float(match["number"].replace(",", "."))
    return -value if match["minus"] else value


def spectral_axis(names: Iterable[object]) -> np.ndarray | None:
    """The axis that these column names spell, in their order, or None if they are not one."""
    values = [axis_value(name) for name in names]
    if len(values) < MIN_POINTS or None in values:
        return None
    axis = np.array(values, dtype=np.float64)
    if not np.isfinite(axis).all():
        return None
    gaps = np.diff(axis)
    in_order = (gaps > 0).all() or (gaps < 0).all()
    column_numbers = (axis % 1 == 0).all() and abs(np.median(gaps)) == 1 and 0 <= axis.min() < FIRST_WAVE
    return axis if in_order and not column_numbers else None


def stated_axis(axis: ArrayLike | None, n_points: int) -> np.ndarray:
    """The user's axis, checked. Without one, the points count 0, 1, 2, …"""
    values = np.asarray(np.arange(n_points) if axis is None else axis, dtype=np.float64)
    if values.shape != (n_points,) or len(np.unique(values[np.isfinite(values)])) < max(n_points, 1):
        raise InputError(f"axis must hold {n_points:,} different finite numbers, one per numeric column.")
    return values


def detector_overlap(axis: np.ndarray) -> np.ndarray | None:
    """The points at which an axis goes back over its own range, as where a second detector takes over.

    None if it is not an axis that runs one way but for a few such joins.
    """
    if len(axis) < MIN_POINTS or not np.isfinite(axis).all():
        return None
    rising = axis if axis[-1] > axis[0] else -axis
    overlap = np.append(False, rising[1:] <= np.maximum.accumulate(rising)[:-1])
    n_joins = np.sum(np.diff(rising) <= 0)
    few = n_joins <= MOST_JOINS and len(axis) >= (n_joins + 1) * MIN_POINTS
    return overlap if few and not overlap[-1] and overlap.mean() <= MOST_OVERLAP else None


def joined_axis(names: Iterable[object]) -> tuple[np.ndarray, np.ndarray] | None:
    """As `spectral_axis`, but allowing for joins: every name's value, and their `detector_overlap`."""
    names = list(names)
    axis = np.array([axis_value(name) for name in names], dtype=np.float64)
    overlap = detector_overlap(axis)
    if overlap is None or spectral_axis(compress(names, ~overlap)) is None:
        return None
    return axis, overlap


def overlap_note(axis: np.ndarray, overlap: np.ndarray) -> str:
    first = overlap.argmax()
    return (
        f"The axis steps back from {axis[first - 1]:g} to {axis[first]:g}, as where two detectors join. "
        f"In the overlap the first detector's points are used, and {count(int(overlap.sum()), 'other')} "
        "left out."
    )


def resample(values: np.ndarray, axis: np.ndarray, onto: np.ndarray) -> np.ndarray:
    """Interpolate (n, points) spectra linearly from ``axis`` onto another, each in any order.

    Beyond the ends of ``axis`` a spectrum keeps its last value.
    """
    order = np.argsort(axis)
    position = np.interp(onto, axis[order], np.arange(len(axis)))
    below, above = np.floor(position).astype(int), np.ceil(position).astype(int)
    share = (position - below).astype(np.result_type(values, np.float32))
    return values[:, order[below]] * (1 - share) + values[:, order[above]] * share


def preprocess(values: np.ndarray, axis: np.ndarray, steps: Steps) -> np.ndarray:
    """Apply ``steps`` to finite (n, points) spectra. The axis may be uneven, and keeps its order."""
    kept = np.flatnonzero(in_crop(axis, steps.crop))
    rank = np.argsort(axis[kept])
    ascending = kept[rank]
    result = np.empty((len(values), len(kept)), dtype=np.result_type(values, np.float32))
    for rows in spans(len(values), max(1, CHUNK_CELLS // len(kept))):
        result[rows, rank] = _apply(values[rows, ascending].astype(np.float64), axis[ascending], steps)
    return result


def in_crop(axis: np.ndarray, crop: tuple[float, float] | None) -> np.ndarray:
    low, high = crop or (-np.inf, np.inf)
    inside = (low <= axis) & (axis <= high)
    if not inside.any():
        raise InputError(
            f"Cropping to {low:g}–{high:g} leaves nothing of spectra that run from {axis.min():g} "
            f"to {axis.max():g}. Give crop in the units of the axis."
        )
    return inside


def _apply(values: np.ndarray, axis: np.ndarray, steps: Steps) -> np.ndarray:
    if len(axis) >= MIN_NEIGHBOURS:
        if steps.baseline or steps.derivative or steps.normalize == "snv":
            # These ignore an offset. Without it a flat spectrum is exactly zero, and normalising
            # cannot blow its rounding errors up into a signal.
            values = values - values.min(axis=1, keepdims=True)
        if steps.despike:
            values = _despike(values)
        if steps.baseline:
            values = values - _baselines(values, axis, steps.baseline)
        if steps.smooth or steps.derivative:
            values = values @ _local_quadratic(axis, steps.smooth or MIN_NEIGHBOURS, steps.derivative).T
    if steps.normalize is None:
        return values
    if steps.normalize == "snv":
        values = values - values.mean(axis=1, keepdims=True)
        size = values.std(axis=1, keepdims=True)
    else:
        size = np.linalg.norm(values, axis=1, keepdims=True)
    return values / np.where(size > 0, size, 1.0)


def _despike(values: np.ndarray) -> np.ndarray:
    """Replace by the running median each point that towers over both the noise and its surroundings.

    A real band lifts its neighbours, and so the running median, with it. A cosmic ray does not.
    """
    median = ndimage.median_filter(values, size=(1, SPIKE_WINDOW), mode="mirror")
    relief = ndimage.morphological_gradient(median, size=(1, SPIKE_WINDOW + 2), mode="mirror")
    # For Gaussian noise, the median gap between neighbours is 0.954 standard deviations.
    noise = np.median(np.abs(np.diff(values, axis=1)), axis=1, keepdims=True) / 0.954
    spike = values - median > np.maximum(SPIKE_SIGMAS * noise, SPIKE_SHARPNESS * relief)
    return np.where(spike, median, values)


def _baselines(values: np.ndarray, axis: np.ndarray, width: float) -> np.ndarray:
    """Asymmetric least squares, as stiff as a smoother that halves a wave of length ``width``."""
    from pybaselines import Baseline  # imports numba, which is slow to load

    stiffness = min((width / np.median(np.diff(axis)) / (2 * np.pi)) ** 4, MAX_STIFFNESS)
    fitter = Baseline(axis, check_finite=False, assume_sorted=True)
    return np.array([fitter.asls(row, lam=stiffness, p=BASELINE_ASYMMETRY)[0] for row in values])


def _local_quadratic(axis: np.ndarray, window: int, derivative: int) -> sparse.csr_array:
    """The Savitzky-Golay filter of any ascending axis, as a (points, points) matrix.

    Row i gives the value or derivative at point i of the quadratic fitted to the window around it.
    """
    n = len(axis)
    window = min(window, n)
    columns = np.clip(np.arange(n) - window // 2, 0, n - window)[:, None] + np.arange(window)
    offsets = axis[columns] - axis[:, None]
    reach = np.abs(offsets).max(axis=1, keepdims=True)
    coefficients = np.linalg.pinv((offsets / reach)[:, :, None] ** np.arange(3))
    weights = coefficients[:, derivative] * max(derivative, 1) / reach**derivative
    return sparse.csr_array((weights.ravel(), columns.ravel(), np.arange(n + 1) * window), shape=(n, n))
