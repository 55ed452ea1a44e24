"""One spectrum, as each format's reader gives it."""

from typing import NamedTuple

import numpy as np

from ..._errors import InputError
from ..._limits import check_width
from ...features._spectra import detector_overlap, overlap_note
from ...features._units import Units, read_units
from .._table import Caution

MOST_REPEATS = 0.4  # of an axis's points; half would be two spectra, interleaved


class Scan(NamedTuple):
    axis: np.ndarray  # (points,), in the file's own order
    values: np.ndarray  # (points,)
    axis_words: str = ""  # for the units, as the file has them
    value_words: str = ""
    notes: tuple[str, ...] = ()

    @property
    def units(self) -> Units:
        return read_units(self.axis_words, self.value_words, self.values)

    def checked(self) -> "Scan":
        """With one value, which may be NaN, at each place on the axis."""
        axis, values = np.asarray(self.axis, dtype=np.float64), np.asarray(self.values, dtype=np.float64)
        if len(axis) < 2 or axis.shape != values.shape:
            raise InputError(
                f"It has {values.size:,} values for an axis of {axis.size:,} points. Export it again."
            )
        check_width(len(axis))
        notes, values = self.notes, np.where(np.isfinite(values), values, np.nan)
        if 0 < np.mean(repeats := np.diff(axis) == 0) <= MOST_REPEATS:  # as an axis that was rounded has
            starts = np.flatnonzero(np.append(True, ~repeats))
            axis, values = axis[starts], np.add.reduceat(values, starts) / np.diff(starts, append=len(axis))
            notes += ("Points with the same place on the axis are averaged.",)
        if (overlap := detector_overlap(axis)) is not None and overlap.any():
            notes += (Caution(overlap_note(axis, overlap)),)
            axis, values = axis[~overlap], values[~overlap]
        if not np.isfinite(axis).all() or len(np.unique(axis)) < len(axis):
            raise InputError(
                "Its axis has repeated or missing values. Export one spectrum to a file, with the axis first."
            )
        return self._replace(axis=axis, values=values, notes=notes)
