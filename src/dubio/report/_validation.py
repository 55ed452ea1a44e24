"""A model's held-out results in words, for the page and the terminal alike."""

from collections.abc import Mapping
from typing import Any

from .._wording import count, percent, percent_range


def accuracy_sentence(validation: Mapping[str, Any]) -> str:
    interval = percent_range(*validation["interval"])
    return (
        f"Held-out accuracy: {percent(validation['accuracy'])} (95% interval {interval}), against the "
        f"recorded labels of all {count(validation['n_rows'], 'row')}."
    )
