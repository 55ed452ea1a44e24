"""What each format's reader gives."""

from typing import NamedTuple

import numpy as np

from ...features._units import Units, read_units


class Scan(NamedTuple):
    axis: np.ndarray  # (points,)
    values: np.ndarray  # (points,)
    axis_words: str = ""  # for the units, as the file has them
    value_words: str = ""
    notes: tuple[str, ...] = ()

    @property
    def units(self) -> Units:
        return read_units(self.axis_words, self.value_words, self.values)
