"""What every kind of column provides."""

from typing import Protocol, Self

import numpy as np

from ...stats._batch import Encoded
from .._columns import Columns
from .._request import Request


class Block(Protocol):
    """The recipe, learnt from training rows, that turns some of a table's columns into some of a matrix's.

    A block is a frozen dataclass, so that a model file can hold it, and its last field is a tag, ``kind``.
    A new one joins `AnyBlock`, and `assign_roles` sends it its columns.
    """

    @classmethod
    def learn(
        cls, columns: Columns, names: tuple[str, ...], y: np.ndarray | None, request: Request
    ) -> tuple[Self, Encoded]:
        """The block, and training's rows encoded. ``y`` has their classes, with -1 for a blank, if any."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The user's columns that it reads."""

    @property
    def names(self) -> tuple[str, ...]:
        """Of the columns that it fills."""

    def encode(self, columns: Columns, run: Request) -> Encoded:
        """Each row's values depend on that row alone. A note that counts cells is a `Tally`."""

    def is_sound(self) -> bool:
        """Whether its parts fit together, as those from a damaged model file may not."""
