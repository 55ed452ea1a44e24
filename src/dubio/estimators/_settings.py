"""The check of an estimator's settings, so that every refusal reads alike."""

from numbers import Integral, Real

import numpy as np

from .._errors import InputError


def check_setting(name: str, value: object, is_valid: bool, remedy: str) -> None:
    if not is_valid:
        raise InputError(f"{name} cannot be {value!r}. Give {remedy}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    check_setting(
        name, value, isinstance(value, Integral) and int(value) >= least, f"a whole number from {least}"
    )


def is_between(value: object, low: float, high: float = np.inf) -> bool:
    """Whether it is a number strictly between the two."""
    return isinstance(value, Real) and low < float(value) < high
