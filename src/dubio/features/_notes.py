"""Notes that count cells, in a form that adds up over the parts of a table."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

MOST_VALUES = 1000  # kept for one note; past this, "and 994 more" stops counting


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
