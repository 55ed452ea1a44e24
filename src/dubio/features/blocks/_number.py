"""Columns of numbers, as they are but for their gaps."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from ...stats._batch import Encoded
from .._columns import Columns
from .._missing import Imputer, fill_gaps, fit_imputer, gaps_in
from .._request import Request


@dataclass(frozen=True, eq=False)
class Numbers:
    columns: tuple[str, ...]
    imputer: Imputer
    kind: Literal["number"] = "number"

    @classmethod
    def learn(
        cls, columns: Columns, names: tuple[str, ...], y: np.ndarray | None, request: Request
    ) -> tuple[Self, Encoded]:
        block = cls(names, fit_imputer(columns.numbers(names)[0]))
        return block, block.encode(columns, request)

    @property
    def names(self) -> tuple[str, ...]:
        return self.columns

    def encode(self, columns: Columns, run: Request) -> Encoded:
        X, notes = columns.numbers(self.columns, usual=(self.imputer.mean, self.imputer.scale))
        missing, gaps = gaps_in(X)
        return Encoded(X if missing is None else fill_gaps(self.imputer, X), missing, (*notes, *gaps))

    def is_sound(self) -> bool:
        return self.imputer.fills(len(self.columns))
