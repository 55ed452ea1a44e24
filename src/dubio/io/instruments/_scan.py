"""What each format's reader gives."""

import importlib
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ..._errors import InputError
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


class MissingExtraError(InputError):
    """The fault lies with the installation, not the file."""


def library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise MissingExtraError(
            "This format needs dubio's instruments extra. Install it with: pip install '.[instruments]'"
        ) from error
