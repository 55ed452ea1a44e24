"""What each format's reader gives."""

import importlib
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ..._errors import InputError


class Scan(NamedTuple):
    axis: np.ndarray  # (points,)
    values: np.ndarray  # (points,)
    unit: str | None = None  # of the values, in the file's own words
    notes: tuple[str, ...] = ()


class MissingExtraError(InputError):
    """The fault lies with the installation, not the file."""


def library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise MissingExtraError(
            "This format needs dubio's instruments extra. Install it with: pip install '.[instruments]'"
        ) from error
