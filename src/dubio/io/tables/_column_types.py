"""The type of each column of cells, and the decimal mark of the numeric ones."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import count, listing, quote
from ...features._cell_types import (
    CODE,
    CURRENCY,
    ERRORS,
    MANY_VALUES,
    MISSING_TEXT,
    PADDING,
    STORED,
    holds_numbers,
    spelt_numbers,
)
from .._table import Caution

BLOCK_CELLS = 2**20  # parsed in one go: a polars call costs as much as a thousand cells do
TYPO_SHARE = 0.05  # a decimal mark rarer than this is a slip of the hand, not the file's convention
MOST_NAMED = 5  # columns that get notes of their own for their stray cells
STRAYS = "holds numbers, but also {}, read as missing. Put a number in such a cell to have it count."
LIMITS = "holds numbers, but also {}, read as the limit itself. To change that, put a number or a blank."

_TWOFOLD = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}(?:[eE]|$)"


class Body(NamedTuple):
    """The rows under a header."""

    cells: pl.DataFrame  # text, but Float64 where a column was certain to hold only numbers
    lines: pl.Series
    mark: str = "."  # the decimal mark of the Float64 columns

    def without(self, rows: pl.Series) -> "Body":
        if rows.is_empty():
            return self
        kept = pl.repeat(True, len(self.lines), eager=True).scatter(rows, False)
        return Body(self.cells.filter(kept), self.lines.filter(kept), self.mark)


def type_columns(
    body: Body, verbatim: set[str], separator: str, decimal: str | None
) -> tuple[pl.DataFrame, list[str]]:
    """Give each column but the ``verbatim`` ones its type. Returns the frame and the notes on it."""
    columns = {cells.name: cells for cells in body.cells}
    notes: dict[str, list[str]] = {}
    votes: Counter[str] = Counter()
    untyped, decimals = [], []
    for name, cells in columns.items():
        if cells.dtype != pl.String:
            columns[name], notes[name] = finite(cells, body.lines)
            votes[body.mark] += cells.count()
        elif name in verbatim:
            columns[name], notes[name] = _verbatim(cells)
        else:
            untyped.append(cells)
    for column in _parse_columns(untyped, body.lines, decimal):
        typed, notes[column.cells.name] = column.typed()
        if typed is None:
            decimals.append(column)
            votes += column.votes()
        else:
            columns[typed.name] = typed
    floats, choices = _read_decimals(decimals, votes, separator)
    return pl.DataFrame(columns | floats), choices + first_few(notes)


def as_written(cells: pl.Series) -> pl.Series:
    """Stripped, with null for a blank or a spreadsheet's error."""
    text = pl.first().str.strip_chars(PADDING).str.normalize("NFC")
    present = ~text.str.to_lowercase().is_in(MISSING_TEXT)
    return cells.to_frame().select(pl.when(present).then(text)).to_series()


def finite(values: pl.Series, lines: pl.Series) -> tuple[pl.Series, list[str]]:
    """A float column with NaN and infinity as null, and a note on the latter."""
    array = values.to_numpy()
    if np.isfinite(array).sum() == values.count():
        return values, []
    infinite = np.isinf(array)
    cleaned = pl.Series(values.name, np.where(infinite, np.nan, array), nan_to_null=True)
    return cleaned, _named(values, lines, infinite, STRAYS)


def first_few(notes: dict[str, list[str]]) -> list[str]:
    """The notes of the first few columns that have any, and one for the rest."""
    names = [name for name in notes if notes[name]]
    kept = [note for name in names[:MOST_NAMED] for note in notes[name]]
    if rest := names[MOST_NAMED:]:
        kept.append(Caution(f"There are such cells in {count(len(rest), 'more column')}: {listing(rest)}."))
    return kept


def _verbatim(cells: pl.Series) -> tuple[pl.Series, list[str]]:
    text, notes = as_written(cells), []
    spellings = cells.filter(text.is_not_null()).unique()
    if spellings.str.strip_chars(PADDING).n_unique() < len(spellings):
        notes.append(f"Values of {quote(cells.name)} that differ only in outer spaces are read as the same.")
    if blanked := sorted(filter(None, cells.filter(text.is_null()).str.strip_chars(PADDING).unique())):
        notes.append(Caution(f"Read as blank in {quote(cells.name)}: {listing(blanked)}."))
    return text, notes


def _named(cells: pl.Series, lines: pl.Series, where: np.ndarray, sentence: str, most: int = 3) -> list[str]:
    """A note that names those cells, if there are any."""
    if not (rows := np.flatnonzero(where)).size:
        return []
    named = ", ".join(f"{quote(cells[row])} on line {lines[row]}" for row in rows[:most].tolist())
    named += f" and {len(rows) - most:,} more" if len(rows) > most else ""
    return [Caution(f"Column {quote(cells.name)} {sentence.format(named)}")]


@dataclass
class _Column:
    """A column of text, and what each of its cells could be."""

    cells: pl.Series
    lines: pl.Series
    point: np.ndarray  # its value if the decimal mark is a point, or NaN
    comma: np.ndarray  # its value if the decimal mark is a comma, or NaN
    word: np.ndarray  # it is neither a number nor missing
    limit: np.ndarray  # it is like <0.01, and its value is the limit
    percent: np.ndarray  # it ends in %, which its value leaves out
    price: np.ndarray
    error: np.ndarray  # it is a spreadsheet's error
    whole: np.ndarray  # it is spelt as an integer
    code: np.ndarray  # as a number it would lose digits: leading zeros, or those past the 18th

    def typed(self) -> tuple[pl.Series | None, list[str]]:
        """The column and its notes. None for decimals, whose mark the other columns may have to settle."""
        cells, lines = self.cells, self.lines
        number = ~(np.isnan(self.point) & np.isnan(self.comma))
        exact = number & ~self.limit
        notes = _named(cells, lines, self.error, "holds {}, read as missing.")
        if self.code.any() and (self.whole | self.code)[number].all():
            return as_written(cells), notes
        is_categories = self.limit.any() and not exact.any()  # such as "<50" and ">=50"
        if is_categories or not holds_numbers(cells, exact, self.word):
            if exact.sum() > self.word.sum() or cells.filter(exact).n_unique() >= MANY_VALUES:
                notes += _named(cells, lines, self.word, "is read as text, as it holds {}.")
            text = as_written(cells)
            truth = text.str.to_lowercase().replace("na", None)
            return (truth == "true" if truth.is_in(["true", "false"]).all() else text), notes
        if self.price.any():
            signs = cells.str.extract(CURRENCY, 0).str.strip_chars().drop_nulls().unique().sort()
            if len(signs) > 1:
                raise InputError(f"{quote(cells.name)} has prices in {listing(signs)}. Use one currency.")
        notes += _named(cells, lines, self.word, STRAYS) + _named(cells, lines, self.limit, LIMITS)
        if number.any() and self.whole[number].all():
            return cells.str.strip_chars(PADDING).cast(pl.Int64, strict=False), notes
        return None, notes

    def votes(self) -> Counter[str]:
        """How many cells are numbers under one decimal mark only."""
        point, comma = ~np.isnan(self.point), ~np.isnan(self.comma)
        return Counter({".": int(np.sum(point & ~comma)), ",": int(np.sum(comma & ~point))})

    def guess_mark(self, row: int, separator: str, mixed: bool) -> tuple[str, bool]:
        """The decimal mark of a cell like 1.234 that nothing else settles, and whether it is in doubt.

        If no cell of the column is a bare integer, the wrong guess only changes the column's unit.
        """
        mark = "." if abs(self.point[row]) < abs(self.comma[row]) else ","
        uniform = not np.any(self.point == self.comma)
        if not mixed and mark == "." and separator != ";":
            return mark, not uniform and separator != ","
        if not mixed and uniform and separator == ";":
            return mark, True
        raise InputError(
            f"Line {self.lines[row]}, column {quote(self.cells.name)}: {quote(self.cells[row])} is "
            f"ambiguous, since {mark!r} may be a decimal mark or a thousands separator, and the other cells "
            "do not settle it. Give the decimal mark with --decimal (decimal= in Python)."
        )

    def values(self, mark: str | None) -> pl.Series:
        """5% is 0.05, as a spreadsheet stores it, unless it stands among bare numbers like 4 and 6."""
        first, second = (self.comma, self.point) if mark == "," else (self.point, self.comma)
        values = np.where(np.isnan(first), second, first)
        if self.percent.any() and not np.any(np.fmin(abs(first), abs(second))[~self.percent] > 1):
            values[self.percent] /= 100
        return pl.Series(self.cells.name, values, nan_to_null=True)


def _parse_columns(columns: list[pl.Series], lines: pl.Series, decimal: str | None) -> Iterator[_Column]:
    step = max(1, BLOCK_CELLS // len(lines))
    for start in range(0, len(columns), step):
        block = columns[start : start + step]
        parsed = _parse(pl.concat(block).fill_null(""), decimal)
        for k, cells in enumerate(block):
            span = slice(k * len(lines), (k + 1) * len(lines))
            yield _Column(cells, lines, **{field: array[span] for field, array in parsed.items()})


def _parse(cells: pl.Series, decimal: str | None) -> dict[str, np.ndarray]:
    """The arrays of `_Column`. Plain numbers need only a cast, which leaves the slow patterns few cells."""
    text = cells.str.strip_chars(PADDING)
    point = text.cast(pl.Float64, strict=False).to_numpy(writable=True)
    whole = text.cast(pl.Int64, strict=False).is_not_null().to_numpy()
    certain = whole | cells.str.ends_with(STORED).to_numpy()
    has_point = text.str.contains(".", literal=True) & ~text.str.contains(_TWOFOLD)
    odd = np.flatnonzero(~certain & ~(np.isfinite(point) & has_point.to_numpy()) & (text != "").to_numpy())
    parsed = {"point": point, "comma": np.where(certain, point, np.nan)}
    for found in [*spelt_numbers(text[odd]), text[odd].str.to_lowercase().is_in(ERRORS).alias("error")]:
        parsed.setdefault(found.name, np.zeros(len(text), bool))[odd] = found.to_numpy()
    if decimal is not None:  # a number with the other mark is then a word
        values, others = (point, parsed["comma"]) if decimal == "." else (parsed["comma"], point)
        lost = np.isnan(values) & ~np.isnan(others)
        parsed.update(point=values, comma=values, word=parsed["word"] | lost, limit=parsed["limit"] & ~lost)
    return parsed | {"whole": whole, "code": text.str.contains(CODE).to_numpy()}


def _read_decimals(
    columns: list[_Column], votes: Counter[str], separator: str
) -> tuple[dict[str, pl.Series], list[str]]:
    """A cell like 1.234 follows its column's other cells, or failing that the ``votes`` of the file's."""
    floats, has_commas = {}, votes[","] > 0
    doubts: dict[str, dict[str, str]] = defaultdict(dict)  # what the mark is taken for: column: example
    for column in columns:
        cells, mark = column.cells, _convention(column.votes()) or _convention(votes)
        twofold = np.abs(column.point - column.comma) > 0
        if twofold.any():
            row = int(twofold.argmax())
            if mark is None:
                mark, doubtful = column.guess_mark(row, separator, mixed=votes.total() > 0)
                if doubtful:
                    doubts["a decimal mark"][cells.name] = cells[row]
            elif (grouped := twofold & ((abs(column.point) > abs(column.comma)) == (mark == "."))).any():
                doubts["a thousands separator"][cells.name] = cells[int(grouped.argmax())]
            has_commas |= mark == ","
        floats[cells.name] = column.values(mark)

    notes: list[str] = ["Commas in numbers are read as decimal marks."] if has_commas else []
    if percent := [column.cells.name for column in columns if column.percent.any()]:
        notes.append(
            f"There are percentages in {listing(percent)}. 5% is read as 0.05 where a column holds only "
            "percentages and fractions, and as 5 where it holds larger numbers too."
        )
    for meaning, examples in doubts.items():
        example = quote(next(iter(examples.values())))
        doubt = f"In {listing(examples)}, numbers such as {example} are read as having {meaning}."
        notes.append(Caution(f"{doubt} If that is wrong, give the decimal mark with --decimal."))
    return floats, notes


def _convention(votes: Counter[str]) -> str | None:
    marks = [mark for mark, n in votes.items() if n > TYPO_SHARE * votes.total()]
    return marks[0] if len(marks) == 1 else None
