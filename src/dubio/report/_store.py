"""The page's data: JSON in which a part that many figures share is written once."""

import base64
import json
from collections.abc import Callable
from typing import Any

import numpy as np

LEAST_SHARED = 60  # characters; a shorter part gains little from being replaced by a reference


class Store:
    """Numbered parts. ``{"$": n}`` stands for part n, and data.js puts it back."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self.size = 0  # characters so far

    def add(self, value: Any) -> int:
        """Keep a figure, or any other tree of JSON values and arrays, and return its number."""
        return self._number(self._json(value))

    def to_json(self) -> str:
        """All the parts, safe inside a script element."""
        return f"[{','.join(self._numbers)}]"

    def _number(self, text: str) -> int:
        if text not in self._numbers:
            self._numbers[text] = len(self._numbers)
            self.size += len(text)
        return self._numbers[text]

    def _json(self, value: Any) -> str:
        if isinstance(value, np.ndarray):  # flat, as Plotly's typed arrays
            kind = "i1" if value.dtype == bool else f"{value.dtype.kind}{value.dtype.itemsize}"
            value = {"dtype": kind, "bdata": base64.b64encode(value.astype(f"<{kind}").tobytes()).decode()}
        elif isinstance(value, dict):
            return "{" + ",".join(f'"{key}":{self._part(item)}' for key, item in value.items()) + "}"
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            return f"[{','.join(map(self._part, value))}]"
        return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")

    def _part(self, value: Any) -> str:
        text = self._json(value)
        return text if len(text) < LEAST_SHARED else f'{{"$":{self._number(text)}}}'


def fitting(pack: Callable[[np.ndarray], Any], positions: np.ndarray, size: int) -> tuple[np.ndarray, Any]:
    """As many of the first positions as fit in so many characters, at least one, and ``pack`` of them."""
    while True:
        packed, trial = pack(positions), Store()
        trial.add(packed)
        if trial.size <= size or len(positions) <= 1:
            return positions, packed
        positions = positions[: max(1, int(0.95 * len(positions) * size / trial.size))]
