"""Which slip of the hand, if any, explains a wrong value far better than chance does."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...stats._groups import is_first
from .._result import FLAGGED, AuditResult
from ._model import ValueModel, log_t

SURE = 0.85  # the posterior from which a slip is named
SWAP_ODDS, NEXT_TO = 0.5, 0.5  # that a wrong value was swapped; and the share of swaps between neighbours
MOST_PAIRED = 2000  # wrong values; among more, some pair would fit by chance


class Slip(NamedTuple):
    """recorded = factor × true + offset"""

    name: str
    odds: float  # before the value is seen, against any other error
    factor: float
    offset: float = 0.0


def _shifts(power: int, cause: str) -> list[Slip]:
    there = Slip(f"{10**power:,} times too large: {cause}", 0.2 / power, 10.0**power)
    return [there, Slip(f"{10**power:,} times too small: {cause}", 0.2 / power, 10.0**-power)]


def _units(small: str, large: str, factor: float, offset: float = 0.0) -> list[Slip]:
    """The same value is a larger number in the ``small`` unit."""
    there = Slip(f"another unit, as {small} for {large}", 0.01, factor, offset)
    return [there, Slip(f"another unit, as {large} for {small}", 0.01, 1 / factor, -offset / factor)]


SLIPS = (
    Slip("", 1.0, 1.0),  # any other error
    *_shifts(1, "a moved decimal point"),
    *(slip for power in range(2, 7) for slip in _shifts(power, "a moved decimal point or another unit")),
    Slip("the wrong sign", 0.03, -1.0),
    *_units("pounds", "kilograms", 2.20462),
    *_units("centimetres", "inches", 2.54),
    *_units("feet", "metres", 3.28084),
    *_units("kilometres", "miles", 1.60934),
    *_units("minutes", "hours", 60.0),
    *_units("°F", "°C", 1.8, 32.0),
    *_units("kelvin", "°C", 1.0, 273.15),
)
_ODDS, _FACTORS, _OFFSETS = np.array([slip[1:] for slip in SLIPS]).T[..., None]


def name_slips(
    model: ValueModel, y: np.ndarray, mean: np.ndarray, scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For wrong values, their positions in `SLIPS` and what each would then have been."""
    meant = (y - _OFFSETS) / _FACTORS
    log_density = model.log_slipped(y, meant, _FACTORS, mean, scale)
    log_density[0] = model.log_wrong(model.link.apply(y))
    posterior = softmax(log_density + np.log(_ODDS), axis=0)
    slip = np.where(posterior.max(axis=0) > SURE, posterior.argmax(axis=0), 0)
    return slip, meant[slip, np.arange(len(y))]


def mark_swaps(result: AuditResult, model: ValueModel) -> None:
    """Write to ``result`` the row that each changed values with, or -1, and suggest that row's value."""
    assert result.predicted is not None
    swapped = result.extra["swapped"] = np.full(len(result.y), -1, np.int32)
    specimen = np.arange(len(result.y), dtype=np.int32) if result.specimen is None else result.specimen
    first = specimen[is_first(specimen)]
    place = np.flatnonzero((result.flagged & (result.extra["slip"] == 0))[first])
    if not 1 < len(place) <= MOST_PAIRED:
        return
    wrong = first[place]
    best = np.where(result.status[wrong] == FLAGGED, result.predicted[wrong], result.probable[wrong])
    z, mean = model.link.apply(result.y[wrong]), model.link.apply(best)[:, None]
    scale = result.extra["scale"][wrong, None]
    fits = log_t(z - mean, scale, model.degrees) - model.log_wrong(z)  # of value j in row i
    prior = SWAP_ODDS * ((1 - NEXT_TO) / len(place) + NEXT_TO * (np.abs(place - place[:, None]) == 1))
    odds = prior * np.exp(fits + fits.T) * (1 - np.eye(len(place)))
    posterior = odds / (1 + odds.sum(axis=0) + odds.sum(axis=1, keepdims=True) - odds)
    swapped[wrong] = np.where(posterior.max(axis=1) > SURE, wrong[posterior.argmax(axis=1)], -1)
    swapped[:] = swapped[specimen]
    rows = (swapped >= 0) & (result.status == FLAGGED)
    result.suggested[rows] = result.probable[rows] = result.y[swapped[rows]]
