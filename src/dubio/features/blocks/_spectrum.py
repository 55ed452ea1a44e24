"""Columns that are the points of a spectrum: brought onto training's axis, and preprocessed."""

from dataclasses import dataclass
from itertools import compress
from typing import Literal, Self

import numpy as np

from ..._errors import InputError
from ..._wording import count
from ...stats._batch import Encoded
from .._columns import Columns
from .._missing import Imputer, fill_gaps, fit_imputer
from .._spectra import (
    MIN_POINTS,
    Steps,
    axis_value,
    in_crop,
    preprocess,
    resample,
    spectral_axis,
    stated_axis,
)
from .._units import convert_axis, unit_of_names
from ._block import Request
from ._number import gaps_in, read_numbers

LEAST_OVERLAP = 0.6  # of the training axis; below this, a batch's spectra would be largely guessed


@dataclass(frozen=True, eq=False)
class Spectrum:
    """It also reads any numbers that are kept beside the spectrum, so that each fills the other's gaps."""

    columns: tuple[str, ...]  # the points, then those numbers
    input_axis: np.ndarray  # as measured
    imputer: Imputer
    steps: Steps | None
    kind: Literal["spectrum"] = "spectrum"

    @classmethod
    def learn(
        cls, columns: Columns, names: tuple[str, ...], y: np.ndarray | None, request: Request
    ) -> tuple[Self, Encoded]:
        """Where the names spell no axis, every column is a point."""
        points = [name for name in names if axis_value(name) is not None]
        axis = spectral_axis(points) if request.axis is None else None
        if axis is None:
            if request.axis is None and len(names) < MIN_POINTS:
                raise InputError(
                    "Preprocessing is for spectra, and this table has only "
                    f"{count(len(names), 'numeric column')}. Leave out the preprocess option."
                )
            axis = stated_axis(request.axis, len(names))
        block = cls(names, axis, fit_imputer(read_numbers(columns, names)[0]), request.steps)
        encoded, kept = block.encode(columns, request), block.axis
        use = "preprocessed as asked" if block.steps else "used as they are, with no preprocessing"
        extent = f"{count(len(kept), 'point')}, from {kept.min():g} to {kept.max():g}"
        note = f"The rows were read as spectra of {extent}, and {use}."
        return block, encoded._replace(notes=(note, *encoded.notes))

    @property
    def axis(self) -> np.ndarray:
        """Of the points that cropping leaves."""
        return self.input_axis[self._kept[: len(self.input_axis)]]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(compress(self.columns, self._kept))

    def columns_in(self, given: tuple[str, ...]) -> tuple[str, ...]:
        """The columns that it would read: its own, unless the table has a spectrum on another axis."""
        n_points = len(self.input_axis)
        if set(self.columns[:n_points]) <= set(given):
            return self.columns
        values = {name: value for name in given if (value := axis_value(name)) is not None}
        points = tuple(sorted(values, key=values.__getitem__))
        return self.columns if spectral_axis(points) is None else points + self.columns[n_points:]

    def encode(self, columns: Columns, run: Request) -> Encoded:
        read, n_points = self.columns_in(columns.names), len(self.input_axis)
        n_read = len(read) - len(self.columns) + n_points
        mean, scale = self.imputer.mean, self.imputer.scale
        if read != self.columns:  # a point of another axis is compared with all of training's
            spread = np.hypot(mean[:n_points].std(), scale[:n_points].max())
            mean = np.r_[np.full(n_read, mean[:n_points].mean()), mean[n_points:]]
            scale = np.r_[np.full(n_read, spread), scale[n_points:]]
        X, notes = read_numbers(columns, read, usual=(mean, scale))
        missing, gaps = gaps_in(X)
        if read != self.columns:
            spectra, note = self._interpolated(X[:, :n_read], read[:n_read])
            X, notes = np.hstack([spectra, X[:, n_read:]]), [note, *notes]
            missing, _ = gaps_in(X)
        if missing is not None:
            X, missing = fill_gaps(self.imputer, X), missing[:, self._kept]
        if self.steps is not None:
            X = np.hstack([preprocess(X[:, :n_points], self.input_axis, self.steps), X[:, n_points:]])
        return Encoded(X, missing, (*notes, *gaps))

    def is_sound(self) -> bool:
        axis = self.input_axis
        low, high = (self.steps and self.steps.crop) or (-np.inf, np.inf)
        fits = axis.ndim == 1 and len(axis) <= len(self.columns) and any((low <= axis) & (axis <= high))
        return fits and self.imputer.fills(len(self.columns))

    @property
    def _kept(self) -> np.ndarray:
        """A mask of the columns that cropping leaves."""
        points = in_crop(self.input_axis, self.steps.crop if self.steps else None)
        return np.append(points, np.ones(len(self.columns) - len(points), bool))

    def _interpolated(self, values: np.ndarray, points: tuple[str, ...]) -> tuple[np.ndarray, str]:
        """Spectra on the training axis, with gaps where their own axis does not reach."""
        stated = np.array([axis_value(name) for name in points])
        onto = self.input_axis
        axis = convert_axis(stated, unit_of_names(points), unit_of_names(self.columns[: len(onto)]))
        slack = np.median(np.abs(np.diff(axis))) / 2
        covered = (onto >= axis.min() - slack) & (onto <= axis.max() + slack)
        covered_kept = covered[self._kept[: len(onto)]]  # what cropping drops need not be measured
        ranges = [f"{one.min():g} to {one.max():g}" for one in (axis, self.axis)]
        if covered_kept.mean() < LEAST_OVERLAP:
            raise InputError(
                f"The batch's spectra ({ranges[0]}) overlap only {covered_kept.mean():.0%} of the training "
                f"axis ({ranges[1]}), and {LEAST_OVERLAP:.0%} is needed. Check that both use the same "
                "units, or crop the training spectra to the batch's range."
            )
        note = (
            f"The batch's spectra are on another axis ({len(axis):,} points, {ranges[0]}), so they were "
            f"interpolated onto the overlap with the training axis ({len(self.axis):,} points, {ranges[1]})."
        )
        if not covered_kept.all():
            note += (
                f" The {count(int(np.sum(~covered_kept)), 'point')} beyond it were estimated from the rest."
            )
        return np.where(covered, resample(values, axis, onto), np.nan), note
