"""What every kind of column is asked, and what it provides: encoded rows, and notes that add up."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from ...stats._batch import Encoded
from .._columns import Columns
from .._spectra import Steps

MOST_VALUES = 1000  # kept for one note; past this, "and 994 more" stops counting


class Request(NamedTuple):
    """The estimators' arguments of the same names, with ``preprocess`` as ``steps`` and ``axis``."""

    steps: Steps | None = None
    axis: Any = None
    keep: Any = None
    text: Any = None
    text_model: Any = None
    image: Any = None
    image_model: Any = None
    n_jobs: int | None = None
    verbose: bool = False
    optional: bool = False  # whether there may be no features, as beside votes

    @property
    def wants_spectrum(self) -> bool:
        return self.steps is not None or self.axis is not None


NO_REQUEST = Request()


class Block(Protocol):
    """The recipe, learnt from training rows, that turns some of a table's columns into some of a matrix's.

    A block is a frozen dataclass, so that a model file can hold it, and its last field is a tag, ``kind``.
    A new one joins `AnyBlock`, and `learn_encoder` sends it its columns.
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


class Cells(NamedTuple):
    subject: str  # such as their column
    n_cells: int
    n_rows: int
    values: tuple[str, ...]  # different, and sorted


class Tally(str):
    """A note that keeps its counts. ``wording`` must be a module's own function, so that it pickles."""

    wording: Callable[[Cells], str]
    cells: Cells

    def __new__(
        cls,
        wording: Callable[[Cells], str],
        subject: str = "",
        n_cells: int = 0,
        n_rows: int = 0,
        values: Iterable[str] = (),
    ) -> "Tally":
        cells = Cells(subject, int(n_cells), int(n_rows), tuple(sorted(set(values))[:MOST_VALUES]))
        note = super().__new__(cls, wording(cells))
        note.wording, note.cells = wording, cells
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return Tally, (self.wording, *self.cells)


def merge_notes(notes: Iterable[str]) -> tuple[str, ...]:
    """Each note once, in order, with the tallies of one wording and subject added up."""
    merged: dict[object, str] = {}
    for note in notes:
        key = (note.wording, note.cells.subject) if isinstance(note, Tally) else note
        if isinstance(note, Tally) and isinstance(earlier := merged.get(key), Tally):
            a, b = earlier.cells, note.cells
            note = Tally(
                note.wording, a.subject, a.n_cells + b.n_cells, a.n_rows + b.n_rows, a.values + b.values
            )
        merged[key] = note
    return tuple(merged.values())
