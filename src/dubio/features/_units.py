"""The units of a spectrum's two axes: reading their names, and converting between them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._errors import InputError

# As files spell them. Others, such as counts and arbitrary units, say nothing.
AXIS_UNITS = {
    "1/cm": r"cm\W{0,2}1|1/cm|cm⁻¹|wavenumber|raman.?shift",
    "nm": r"(?<![a-z])nm(?![a-z])|nanomet",
    "µm": r"(?<![a-z])[uµμ]m(?![a-z])|micro(met|n)",
}
VALUE_UNITS = {
    "absorbance": r"\babs(orb|\b)|[,;\t]A\s*$",
    "log(1/R)": r"log[\W_]*(1\W*r|inv|reflect)",
    "transmittance": r"transmi|%\s*t\b",
    "reflectance": r"reflect|%\s*r\b",
    "Kubelka-Munk": "kubelka",
    "counts": r"single.(channel|beam)|\bcounts\b",
}
RATIOS = ("transmittance", "reflectance")  # either is a fraction, or with " (%)" a percentage
PERCENT = " (%)"
LARGEST_FRACTION = 2  # files call percentages transmittance too, so only the size tells
NANOMETRES = {"nm": 1.0, "µm": 1e3}


class Units(NamedTuple):
    """None where a file does not say."""

    axis: str | None = None
    values: str | None = None

    def convert(self, axis: np.ndarray, values: np.ndarray, to: "Units") -> tuple[np.ndarray, np.ndarray]:
        return convert_axis(axis, self.axis, to.axis), convert_values(values, self.values, to.values)

    def changes(self, to: "Units") -> str:
        """What `convert` does, such as "from nm to 1/cm"."""
        pairs = zip(self, to, strict=True)
        return " and ".join(f"from {old} to {new}" for old, new in pairs if old and old != new)


NO_UNITS = Units()


def named_unit(words: str, units: dict[str, str]) -> str | None:
    return next((unit for unit in units if re.search(units[unit], words, re.IGNORECASE)), None)


def unit_of_names(names: Iterable[str]) -> str | None:
    """The axis's unit in column names such as "400 nm". The first name tells."""
    return named_unit(next(iter(names), ""), AXIS_UNITS)


def read_units(axis_words: str, value_words: str, values: np.ndarray) -> Units:
    unit = named_unit(value_words, VALUE_UNITS)
    if unit in RATIOS and np.mean(values > LARGEST_FRACTION) > 0.1:
        unit += PERCENT
    return Units(named_unit(axis_words, AXIS_UNITS), unit)


def convert_axis(axis: np.ndarray, unit: str | None, target: str | None) -> np.ndarray:
    if unit is None or target is None or unit == target:
        return axis
    if axis.min() <= 0:
        raise InputError(
            f"An axis in {unit} that reaches 0 cannot be put in {target}. Export it in {target}."
        )
    nanometres = axis * NANOMETRES[unit] if unit in NANOMETRES else 1e7 / axis
    return nanometres / NANOMETRES[target] if target in NANOMETRES else 1e7 / nanometres


def convert_values(values: np.ndarray, unit: str | None, target: str | None) -> np.ndarray:
    """By way of the fraction of light that is left. A point with no value in the new unit is NaN."""
    if unit is None or target is None or unit == target:
        return values
    kinds = {unit.removesuffix(PERCENT), target.removesuffix(PERCENT)}
    if "counts" in kinds or ("transmittance" in kinds and kinds - {"transmittance", "absorbance"}):
        raise InputError(f"Spectra in {unit} cannot be converted to {target}. Export them all in one unit.")
    with np.errstate(all="ignore"):
        if unit == "Kubelka-Munk":
            left = 1 + values - np.sqrt(values**2 + 2 * values)
        elif unit.startswith(RATIOS):
            left = values / (100 if PERCENT in unit else 1)
        else:
            left = 10.0**-values
        if target == "Kubelka-Munk":
            values = (1 - left) ** 2 / (2 * left)
        elif target.startswith(RATIOS):
            values = left * (100 if PERCENT in target else 1)
        else:
            values = -np.log10(left)
    return np.where(np.isfinite(values), values, np.nan)
