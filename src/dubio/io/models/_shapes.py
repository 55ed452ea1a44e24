"""Checks of a stored array."""

import numpy as np


def are_numbers(array: np.ndarray, *shape: int) -> bool:
    return array.shape == shape and array.dtype.kind == "f" and bool(np.isfinite(array).all())


def are_codes(array: np.ndarray, n: int, low: int, stop: int) -> bool:
    return array.shape == (n,) and array.dtype.kind in "iu" and bool(np.all((low <= array) & (array < stop)))


def is_mask(array: np.ndarray, *shape: int) -> bool:
    return array.shape == shape and array.dtype == bool


def require(fits: bool, part: str) -> None:
    if not fits:
        raise ValueError(f"a mismatch in {part}")
