"""The type of each column of cells, and the decimal mark of the numeric ones."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import count, listing, quote
from ...features._cell_types import CURRENCY, MISSING_TEXT, PADDING, holds_numbers
from .._table import Caution
from ._cells import Parsed, parse_cells

TYPO_SHARE = 0.05  # a decimal mark rarer than this is a slip of the hand, not the file's convention
MOST_NAMED = 5  # columns that get notes of their own for their stray cells
STRAYS = "holds numbers, but also {}, read as missing. Put a number in such a cell to have it count."
LIMITS = "holds numbers, but also {}, read as the limit itself. To change that, put a number or a blank."


class Body(NamedTuple):
    """The rows under a header."""

    cells: pl.DataFrame  # text, but Float64 where a column was certain to hold only numbers
    lines: pl.Series
    mark: str = "."  # the decimal mark of the Float64 columns

    def filter(self, keep: pl.Series) -> "Body":
        return self if keep.all() else Body(self.cells.filter(keep), self.lines.filter(keep), self.mark)


def type_columns(
    body: Body, as_text: set[str], separator: str | None, decimal: str | None = None
) -> tuple[pl.DataFrame, list[str]]:
    """Give each column its type. Returns the frame and the notes on it."""
    columns: dict[str, pl.Series] = {}
    notes: dict[str, list[str]] = {}
    votes: Counter[str] = Counter()
    untyped = []
    for cells in body.cells:
        if cells.dtype != pl.String:
            columns[cells.name], notes[cells.name] = finite(cells, body.lines)
            votes[body.mark] += cells.count()
        elif cells.name in as_text:
            columns[cells.name], notes[cells.name] = _verbatim(cells)
        else:
            untyped.append(cells)

    numeric = []
    for cells, parsed in zip(untyped, parse_cells(untyped), strict=True):
        parsed = parsed.with_mark(decimal)
        column, notes[cells.name] = _typed(cells, parsed, body.lines)
        if column is None:
            numeric.append((cells, parsed))
            votes += _votes(parsed)
        else:
            columns[cells.name] = column

    decimals, choices = _decimals(numeric, votes, body.lines, separator)
    columns |= decimals
    return pl.DataFrame([columns[name] for name in body.cells.columns]), choices + first_few(notes)


def _typed(cells: pl.Series, parsed: Parsed, lines: pl.Series) -> tuple[pl.Series | None, list[str]]:
    """The column and its notes. None for decimals, whose mark the other columns may have to settle."""
    number, exact = parsed.number, parsed.number & ~parsed.limit
    notes = _named(cells, parsed.error, lines, "holds {}, read as missing.")
    if parsed.code.any() and (parsed.whole | parsed.code)[number].all():
        return as_written(cells), notes
    is_categories = parsed.limit.any() and not exact.any()  # such as "<50" and ">=50"
    if is_categories or not holds_numbers(cells, exact, parsed.word):
        if exact.sum() > parsed.word.sum():
            notes += _named(cells, parsed.word, lines, "is read as text, as it holds {}.")
        truth = (text := as_written(cells)).str.to_lowercase().replace("na", None)
        return truth == "true" if truth.is_in(["true", "false"]).all() else text, notes
    if parsed.price.any():
        signs = cells.str.extract(CURRENCY, 0).str.strip_chars().drop_nulls().unique().sort()
        if len(signs) > 1:
            raise InputError(f"{quote(cells.name)} has prices in {listing(signs)}. Use one currency.")
    notes += _named(cells, parsed.word, lines, STRAYS) + _named(cells, parsed.limit, lines, LIMITS)
    if number.any() and parsed.whole[number].all():
        return cells.str.strip_chars(PADDING).cast(pl.Int64, strict=False), notes
    return None, notes


def finite(values: pl.Series, lines: pl.Series) -> tuple[pl.Series, list[str]]:
    """A float column with NaN and infinity as null, and a note on the latter."""
    array = values.to_numpy()
    if np.isfinite(array).sum() == values.count():
        return values, []
    infinite = np.isinf(array)
    cleaned = pl.Series(values.name, np.where(infinite, np.nan, array), nan_to_null=True)
    return cleaned, _named(values, infinite, lines, STRAYS)


def first_few(notes: dict[str, list[str]]) -> list[str]:
    """The notes of the first few columns that have any, and one for the rest."""
    names = [name for name in notes if notes[name]]
    kept = [note for name in names[:MOST_NAMED] for note in notes[name]]
    if rest := names[MOST_NAMED:]:
        kept.append(Caution(f"There are such cells in {count(len(rest), 'more column')}: {listing(rest)}."))
    return kept


def as_written(cells: pl.Series) -> pl.Series:
    """Stripped, with null for a blank or a spreadsheet's error."""
    text = pl.first().str.strip_chars(PADDING).str.normalize("NFC")
    present = ~text.str.to_lowercase().is_in(MISSING_TEXT)
    return cells.to_frame().select(pl.when(present).then(text)).to_series()


def _verbatim(cells: pl.Series) -> tuple[pl.Series, list[str]]:
    text, notes = as_written(cells), []
    spellings = cells.filter(text.is_not_null()).unique()
    if spellings.str.strip_chars(PADDING).n_unique() < len(spellings):
        notes.append(f"Values of {quote(cells.name)} that differ only in outer spaces are read as the same.")
    if blanked := sorted(filter(None, cells.filter(text.is_null()).str.strip_chars(PADDING).unique())):
        notes.append(Caution(f"Read as blank in {quote(cells.name)}: {listing(blanked)}."))
    return text, notes


def _votes(parsed: Parsed) -> Counter[str]:
    """How many cells are numbers under one decimal mark only."""
    point, comma = ~np.isnan(parsed.point), ~np.isnan(parsed.comma)
    return Counter({".": int(np.sum(point & ~comma)), ",": int(np.sum(comma & ~point))})


def _convention(votes: Counter[str]) -> str | None:
    marks = [mark for mark, n in votes.items() if n > TYPO_SHARE * votes.total()]
    return marks[0] if len(marks) == 1 else None


def _decimals(
    numeric: list[tuple[pl.Series, Parsed]], votes: Counter[str], lines: pl.Series, separator: str | None
) -> tuple[dict[str, pl.Series], list[str]]:
    """The columns' values. A cell like 1.234 follows its column's other cells, or failing that the file's."""
    columns, percent = {}, []
    doubts: dict[str, dict[str, str]] = defaultdict(dict)  # what the mark is taken for: column: example
    commas = votes[","] > 0
    for cells, parsed in numeric:
        mark = _convention(_votes(parsed)) or _convention(votes)
        twofold = np.abs(parsed.point - parsed.comma) > 0
        if twofold.any():
            row = int(twofold.argmax())
            if mark is None:
                mark, doubtful = _guess_mark(cells, parsed, row, lines, separator, mixed=votes.total() > 0)
                if doubtful:
                    doubts["a decimal mark"][cells.name] = cells[row]
            elif (grouped := twofold & ((abs(parsed.point) > abs(parsed.comma)) == (mark == "."))).any():
                doubts["a thousands separator"][cells.name] = cells[int(grouped.argmax())]
            commas |= mark == ","
        first, second = (parsed.comma, parsed.point) if mark == "," else (parsed.point, parsed.comma)
        values = np.where(np.isnan(first), second, first)
        if parsed.percent.any():
            percent.append(cells.name)
            values = np.where(parsed.percent & _percent_is_unit(parsed), values / 100, values)
        columns[cells.name] = pl.Series(cells.name, values, nan_to_null=True)

    notes: list[str] = ["Commas in numbers are read as decimal marks."] if commas else []
    if percent:
        notes.append(
            f"There are percentages in {listing(percent)}. 5% is read as 0.05 where a column holds only "
            "percentages and fractions, and as 5 where it holds larger numbers too."
        )
    for meaning, examples in doubts.items():
        notes.append(
            Caution(
                f"In {listing(examples)}, numbers such as {quote(next(iter(examples.values())))} are read "
                f"as having {meaning}. If that is wrong, give the decimal mark with --decimal."
            )
        )
    return columns, notes


def _percent_is_unit(parsed: Parsed) -> bool:
    """5% is 0.05, as a spreadsheet stores it, unless it stands among bare numbers like 4 and 6."""
    return not np.any(np.fmin(abs(parsed.point), abs(parsed.comma))[~parsed.percent] > 1)


def _guess_mark(
    cells: pl.Series, parsed: Parsed, row: int, lines: pl.Series, separator: str | None, mixed: bool
) -> tuple[str, bool]:
    """The decimal mark of a cell like 1.234 that nothing else settles, and whether it is in doubt.

    If no cell of the column is a bare integer, the wrong guess only changes the column's unit.
    """
    mark = "." if abs(parsed.point[row]) < abs(parsed.comma[row]) else ","
    uniform = not np.any(parsed.point == parsed.comma)
    if not mixed and mark == "." and separator != ";":
        return mark, not uniform and separator != ","
    if not mixed and uniform and separator == ";":
        return mark, True
    raise InputError(
        f"Line {lines[row]}, column {quote(cells.name)}: {quote(cells[row])} is ambiguous, since {mark!r} "
        "may be a decimal mark or a thousands separator, and the other cells do not settle it. Give the "
        "decimal mark with --decimal (decimal= in Python)."
    )


def _named(cells: pl.Series, where: np.ndarray, lines: pl.Series, sentence: str, most: int = 3) -> list[str]:
    """A note that names those cells, if there are any."""
    if not (rows := np.flatnonzero(where)).size:
        return []
    named = ", ".join(f"{quote(cells[row])} on line {lines[row]}" for row in rows[:most].tolist())
    named += f" and {len(rows) - most:,} more" if len(rows) > most else ""
    return [Caution(f"Column {quote(cells.name)} {sentence.format(named)}")]
