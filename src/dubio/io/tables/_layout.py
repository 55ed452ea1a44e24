"""Where the header and the data are among the first rows of a sheet, and which way its samples run."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise
from statistics import mode
from typing import NamedTuple, TypeAlias

from ..._errors import InputError
from ...features._cell_types import is_number, is_word, rough_value
from ...features._spectra import joined_axis

Row: TypeAlias = list[str]  # stripped cells, blank as ""

LONG_RUN = 10  # this many measurements do not rise in step by chance
MIN_ROWS_FOR_RANGE = 5  # fewer rows say nothing of what is far from them

AXIS_WORD = re.compile(r"wave|shift|raman|axis|\bnm\b|cm\W{0,2}1|1/cm|cm⁻¹|^(?:ppm|m/z)$", re.IGNORECASE)
# A unit, or a line of export details: either may fill a row without naming the columns.
NO_NAME = re.compile(
    r"[(\[].*[)\]]|.*:|#.+:.*|.* = .*|units?|%|°.?|pp[mb]|a\.?u\.?"
    r"|(?:[kcdmµμun]?(?:m|g|l|s|mol|pa|hz)|min|h|1)(?:\^?-?[123²³])?(?:/\w+)?",
    re.IGNORECASE,
)


class Layout(NamedTuple):
    """Row numbers count from 0, blank rows included."""

    header: int | None
    start: int  # the first row of data
    n_cells: int  # in a typical row of data
    numeric: frozenset[int]  # the columns that mostly hold numbers
    doubtful: bool = False  # the header may be a sample
    is_declared: bool = False  # by the format, which may also give the rest
    label: str | None = None
    aside: tuple[str, ...] = ()  # the columns that are no features
    missing: tuple[str, ...] = ()


def find_layout(head: list[Row], known: set[str]) -> Layout:
    """Find the header, if there is one. ``known`` are column names to expect, in lower case."""
    filled = [i for i, row in enumerate(head) if any(row) and not _is_echo(i, head, known)]
    if not filled:
        raise InputError("It is empty. Export the data again.")
    sample = _Sample(head, filled, known)
    steps = zip(filled, [*(head[i] for i in filled[1:]), []], strict=True)
    data_rows = (i for i, after in steps if sample.is_data(head[i]) and not sample.is_heading(after))
    if (first_data := next(data_rows, None)) is None:  # a table of text: its first full row is the header
        header = next((i for i in filled if sample.is_full(head[i])), filled[0])
        return sample.layout(header, header + 1)
    if (best := sample.best_header([i for i in filled if i <= first_data])) is not None:
        start = next((i for i in filled if i > best and not sample.is_units(head[i])), len(head))
        return sample.layout(best, start)
    start = first_data
    while start and len(head[start - 1]) == len(head[first_data]) and sample.is_sparse_data(head[start - 1]):
        start -= 1
    return Layout(None, start, sample.n_cells, sample.numeric)


def stated_layout(head: list[Row], header: int | None, start: int | None = None) -> Layout:
    """The layout under a header that is known. Unless its ``start`` is declared, units are passed over."""
    top = 0 if header is None else header + 1
    if top > len(head) or (header is not None and not any(head[header])):
        raise InputError(
            f"Line {top} is blank, or too far down to be the header. Give --header another line."
        )
    filled = [i for i in range(start or top, len(head)) if any(head[i])]
    if not filled:
        raise InputError("It has no rows of data. Export it again with its rows.")
    sample = _Sample(head, filled)
    if start is not None:
        return Layout(header, start, sample.n_cells, sample.numeric, is_declared=True)
    may_have_units = header is not None and sample.numeric
    start = next((i for i in filled if not (may_have_units and sample.is_units(head[i]))), top)
    return Layout(header, start, sample.n_cells, sample.numeric)


def has_samples_in_columns(
    head: list[Row], layout: Layout, known: set[str], features: Collection[str]
) -> bool:
    """Whether the first column names the rest of each row, as spectrometers and MetaboAnalyst have it."""
    margin = left_margin([row for row in head if len(row) > 1])
    rows = [row[margin:] for row in head if any(row[margin + 1 :])]
    header = [] if layout.header is None else head[layout.header][margin:]
    wanted = {name.casefold() for name in features}
    if any(has_name(row[1:], known) for row in rows) or (wanted and wanted <= set(map(str.casefold, header))):
        return False
    side = [row[0].casefold() for row in rows if row[0]]
    if len(set(side)) == len(side):
        labels = (list(filter(None, row[1:])) for row in rows if row[0].casefold() in known)
        if any(len(set(cells)) <= len(cells) / 2 for cells in labels):  # a header's names would differ
            return True
        if len(wanted.intersection(side)) > len(side) / 2 and not all(map(is_number, side[1:])):
            return True
    if not header or not AXIS_WORD.search(header[0]) or len(layout.numeric) < max(2, sum(map(bool, header))):
        return False
    points = [row[margin] for row in head[layout.start :] if len(row) == layout.n_cells and row[margin]]
    return joined_axis(points) is not None


def has_name(cells: Iterable[str], known: Collection[str]) -> bool:
    return any(cell.casefold() in known for cell in cells)


def left_margin(rows: list[Row]) -> int:
    """How many columns are blank before the first."""
    return min((next(j for j, cell in enumerate(row) if cell) for row in rows if any(row)), default=0)


def top_of_table(head: list[Row]) -> int:
    """The first row that spans the table, as a title does not."""
    sizes = [sum(map(bool, row)) for row in head]
    return next((i for i, size in enumerate(sizes) if size > max(sizes) / 2), 0)


def _is_echo(i: int, head: list[Row], known: set[str]) -> bool:
    """Whether a row may be the header again, as in files joined end to end."""
    return head.index(head[i]) < i and (not any(map(is_number, head[i])) or has_name(head[i], known))


class _Sample:
    """What rows of data look like, judged from some that lie well below any title."""

    def __init__(self, head: list[Row], filled: list[int], known: Collection[str] = ()) -> None:
        self.head, self.known = head, known
        rows = [head[i] for i in filled[len(filled) // 2 :]]
        self.n_cells = mode(sorted((len(row) for row in rows), reverse=True))
        self.rows = [row for row in rows if len(row) == self.n_cells]
        self.columns = [Counter(filter(None, column)) for column in zip(*self.rows, strict=True)]
        self.used = [j for j, column in enumerate(self.columns) if column]
        self.numeric = frozenset(j for j in self.used if _mostly_numbers(self.columns[j]))

    def layout(self, header: int, start: int) -> Layout:
        """A header is unlike the cells under it. A row that is mostly like them is the first sample."""
        row = self.head[header]
        if len(row) != self.n_cells or has_name(row, self.known) or self._is_axis(row):
            return Layout(header, start, self.n_cells, self.numeric)
        others = [other for other in self.head[start:] if len(other) == self.n_cells and other != row]
        alike = unlike = 0
        for j, column in enumerate(map(Counter, zip(*others, strict=True))):
            if row[j] and j in self.numeric:
                alike += is_number(row[j])
                unlike += is_word(row[j])
            elif row[j] and len(column) <= len(others) / 2:
                alike += row[j] in column
                unlike += row[j] not in column
        if alike > unlike:
            return Layout(None, header, self.n_cells, self.numeric)
        return Layout(header, start, self.n_cells, self.numeric, doubtful=alike > 0)

    def is_full(self, row: Row) -> bool:
        """Whether the row spans the table, as a title does not. A header may lack the index's name."""
        n_filled = sum(map(bool, row))
        return n_filled > len(self.used) / 2 or (len(row) == 2 and bool(row[1]))

    def is_data(self, row: Row) -> bool:
        return sum(map(is_number, self._numeric_cells(row))) > len(self.numeric) / 2

    def is_sparse_data(self, row: Row) -> bool:
        return sum(map(bool, row)) > 1 and not any(map(is_word, self._numeric_cells(row)))

    def is_heading(self, row: Row) -> bool:
        """Whether the row is plainly a header, so that a number above it is a detail of the export."""
        is_words = not any(map(is_number, row)) and all(map(is_word, self._numeric_cells(row)))
        return self.is_full(row) and is_words and (len(self.numeric) > 1 or has_name(row, self.known))

    def is_units(self, row: Row) -> bool:
        cells = self._numeric_cells(row)
        others = [(j, cell) for j, cell in enumerate(row) if j not in self.numeric and is_word(cell)]
        if any(map(is_number, cells)) or any(self._is_like_data(j, cell, row) for j, cell in others):
            return False
        if all(NO_NAME.fullmatch(cell) for _, cell in others):
            return bool(others) or any(map(is_word, cells)) or set(cells) <= {"", "-", "–"}
        words = list(filter(is_word, cells))
        return len(words) > 1 or any(map(NO_NAME.fullmatch, words))

    def best_header(self, rows: list[int]) -> int | None:
        """Of the rows down to the first that looks like data. One with a name that we expect comes first."""
        scores = {i: self._header_score(self.head[i]) for i in rows if self.is_full(self.head[i])}
        named = [i for i in scores if has_name(self._words(self.head[i]), self.known)]
        if any(scores.get(i, 0) > len(self.used) / 2 for i in rows[:-1]):
            scores[rows[-1]] = 0  # under a row of names, even 1, 2, 3 is data
        return max(named or filter(scores.get, scores), key=lambda i: (scores[i], i), default=None)

    def _header_score(self, row: Row) -> float:
        """How well the row's cells would name the columns."""
        if self._is_axis(row):
            return len(set(filter(None, row)))
        words = self._words(row)
        names_numbers = any(cell and (is_word(cell) or cell.isalpha()) for cell in self._numeric_cells(row))
        if not has_name(words, self.known) and (self.is_data(row) or not names_numbers or not words):
            return 0
        overhang = sum(map(bool, row[self.n_cells :]))
        return max(sum(0.5 if NO_NAME.fullmatch(word) else 1 for word in words) - 2 * overhang, 0.25)

    def _words(self, row: Row) -> set[str]:
        """Those that the data does not repeat."""
        return {cell for j, cell in enumerate(row) if is_word(cell) and not self._recurs(j, cell, row)}

    def _numeric_cells(self, row: Row) -> Row:
        return [cell for j, cell in enumerate(row) if j in self.numeric]

    def _recurs(self, j: int, cell: str, row: Row) -> bool:
        """Whether the cell's text is in its column in another row of data."""
        return j < self.n_cells and self.columns[j][cell] > any(row is other for other in self.rows)

    def _is_like_data(self, j: int, cell: str, row: Row) -> bool:
        """Whether the cell recurs, or is an ID that differs from others only in its digits."""
        if self._recurs(j, cell, row):
            return True
        pattern = re.sub(r"\d+", r"\\d+", re.escape(cell))
        return j < self.n_cells and any(re.fullmatch(pattern, one) for one in self.columns[j] if one != cell)

    def _is_axis(self, row: Row) -> bool:
        """Whether the row's numbers are wavenumbers, wavelengths or column numbers, not measurements."""
        shift = int(len(row) == self.n_cells - 1)  # R leaves out the name of the index
        values = {j + shift: value for j, cell in enumerate(row) if (value := rough_value(cell)) is not None}
        run = list(values.values())
        others = [other for other in self.rows if other is not row]
        if len(run) < 2 or not others or not _in_order(run):
            return False
        data = [[rough_value(other[j]) for j in values if j < self.n_cells] for other in others[:LONG_RUN]]
        usual = sum(_in_order([v for v in other if v is not None]) for other in data) > len(data) / 2
        if len(run) >= LONG_RUN and not usual:
            return True
        if [cell for cell in row if is_number(cell)] == [str(j) for j in range(len(run))]:
            # 0, 1, 2 as pandas writes it, unless small whole numbers are what the table holds
            return not row[0] or any(v is not None and v % 1 for other in data for v in other)
        seen = [v for other in data for v in other if v is not None]
        if len(others) < MIN_ROWS_FOR_RANGE and len(run) < LONG_RUN:
            return False
        return len(run) > 2 and bool(seen) and min(run) > 2 * max(seen) - min(seen)


def _mostly_numbers(column: Counter[str]) -> bool:
    numbers = sum(n for cell, n in column.items() if is_number(cell))
    if 2 * numbers > column.total():
        return True
    return numbers > 0 and numbers >= sum(n for cell, n in column.items() if is_word(cell))


def _in_order(values: list[float]) -> bool:
    """Whether nine steps in ten go the same way, which allows for a join between two detectors."""
    rises = sum(a < b for a, b in pairwise(values))
    falls = sum(a > b for a, b in pairwise(values))
    return max(rises, falls) >= 0.9 * (len(values) - 1)
