"""What the text of a cell means, and the type of a column of such cells."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from .._errors import InputError
from .._wording import count, listing, quote
from ._source import Caution

SPREADSHEET_ERRORS = (
    *("#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!", "#spill!", "#calc!"),
    *("#nv", "#wert!", "#zahl!", "#bezug!", "#valeur!", "#n/d", "#¡div/0!"),
)
MISSING_TEXT = (*SPREADSHEET_ERRORS, "n/a")  # "NA" and "none" may be real categories
MISSING_NUMBER = (
    *MISSING_TEXT,
    "",
    "na",
    "n.a.",
    "<na>",
    "nan",
    "null",
    "none",
    "-",
    "--",
    "–",
    "—",
    ".",
    "?",
)
PADDING = " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff"

MAX_STRAY_SHARE = 0.2  # of a numeric column's cells; a single stray is always allowed
MANY_VALUES, FEW_WORDS = 10, 3  # measurements stay numeric however often "n.d." stands among them
TYPO_SHARE = 0.05  # a decimal mark rarer than this is a slip of the hand, not the file's convention
MOST_NAMED = 5  # columns that get a note each for their stray cells

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_WITH_POINT = rf"^[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+)(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}$"
_WITH_COMMA = rf"^[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:\.[0-9]{{3}})+)(?:,[0-9]+)?|,[0-9]+){_EXPONENT}$"
_SPACED = r"^[-+]?[1-9][0-9]{0,2}(?:[ '’][0-9]{3})+(?:[.,][0-9]+)?$"
_LIMIT = r"^[<>≤≥]=? *"
_POINT, _COMMA = re.compile(_WITH_POINT), re.compile(_WITH_COMMA)
_NUMBER = re.compile(f"{_WITH_POINT}|{_WITH_COMMA}|{_SPACED}")
_PLAIN_SPELLING = str.maketrans({"−": "-", "\xa0": " ", "\u202f": " "})


def is_number(cell: str) -> bool:
    """Whether a stripped cell is a number in any spelling."""
    return _NUMBER.match(cell.translate(_PLAIN_SPELLING).lstrip("<>").rstrip("% ")) is not None


def is_word(cell: str) -> bool:
    """Whether a stripped cell is neither a number nor a way to say that one is missing."""
    return not is_number(cell) and cell.lower() not in MISSING_NUMBER


def rough_value(cell: str) -> float | None:
    """The value of a plain number with either decimal mark."""
    try:
        return float(cell.replace(",", ".")) if is_number(cell) else None
    except ValueError:
        return None


def proven_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of cells that are all plain numbers, if one of them proves it: 1.234 does not."""
    marks = set()
    for cell in cells:
        point, comma = _POINT.match(cell), _COMMA.match(cell)
        if bool(point) != bool(comma):
            marks.add("." if point else ",")
        elif not point and cell not in ("", "NA"):
            return None
    return marks.pop() if len(marks) == 1 else None


class Body(NamedTuple):
    """The rows under a header."""

    cells: pl.DataFrame  # text, but Float64 where a column was certain to hold only numbers
    lines: pl.Series
    mark: str = "."  # the decimal mark of the Float64 columns
    stored: pl.DataFrame | None = None  # the cells that a workbook holds as numbers; null elsewhere

    def filter(self, keep: pl.Series) -> "Body":
        if keep.all():
            return self
        stored = None if self.stored is None else self.stored.filter(keep)
        return Body(self.cells.filter(keep), self.lines.filter(keep), self.mark, stored)


class _Readings(NamedTuple):
    """A column's values under each decimal mark, null where a cell is no number under that mark."""

    point: pl.Series
    comma: pl.Series
    limits: pl.Series | None = None  # cells such as <0.01
    percent: bool = False

    def votes(self) -> Counter[str]:
        """How many cells can be read with one mark only."""
        point, comma = self.point.is_not_null(), self.comma.is_not_null()
        return Counter({".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())})

    def values(self, mark: str) -> pl.Series:
        return self.point.fill_null(self.comma) if mark == "." else self.comma.fill_null(self.point)


def type_columns(body: Body, as_text: set[str], separator: str | None) -> tuple[pl.DataFrame, list[str]]:
    """Give each column its type. Returns the frame and the notes on it."""
    columns: dict[str, pl.Series] = {}
    undecided: dict[str, tuple[pl.Series, _Readings]] = {}
    votes: Counter[str] = Counter()
    notes: list[str] = []
    strays: dict[str, list[str]] = {}
    for raw in body.cells:
        name = raw.name
        if raw.dtype != pl.String:
            votes[body.mark] += raw.count()
            columns[name], strays[name] = finite(raw, body.lines)
            continue
        columns[name] = text = _blank_out(raw.str.strip_chars(PADDING), [""])
        stored = None if body.stored is None else body.stored[name]
        if name in as_text:
            columns[name] = _blank_out(text, SPREADSHEET_ERRORS).str.normalize("NFC")
            notes += _padding_note(raw, text)
        elif (whole := _whole_numbers(text)) is not None:
            columns[name] = whole
        elif not _holds_codes(text):
            readings = _read(text, stored)
            numbers, stray = _sort_cells(text, readings)
            if _is_numeric(numbers, text.filter(stray)):
                undecided[name] = text, readings
                votes += readings.votes()
                strays[name] = _stray_notes(text, stray, readings.limits, body.lines)
            else:
                columns[name] = _words(text)
                if len(numbers) > stray.sum():
                    cells = _name_cells(text, stray, body.lines)
                    notes.append(Caution(f"Column {quote(name)} is read as text, since it holds {cells}."))

    commas, grouped, guessed = [], [], []
    for name, (text, readings) in undecided.items():
        mark = _convention(readings.votes()) or _convention(votes)
        twofold = (readings.point != readings.comma).fill_null(False)
        if twofold.any() and mark is None:
            mark, doubtful = _guess_mark(text, twofold, body.lines, separator, mixed=votes.total() > 0)
            guessed += [(name, text.filter(twofold)[0])] if doubtful else []
        elif twofold.any() and not text.filter(twofold).str.contains(mark or ".", literal=True).all():
            grouped.append((name, text.filter(twofold)[0]))
        if readings.votes()[","] or (mark == "," and twofold.any()):
            commas.append(name)
        columns[name] = _narrow(readings.values(mark or "."), text, readings.percent).alias(name)

    if commas or body.mark == ",":
        notes.append("Commas in numbers are read as decimal marks.")
    if percent := [name for name, (_, readings) in undecided.items() if readings.percent]:
        notes.append(f"Percentages in {listing(percent)} are read as fractions: 5% is 0.05.")
    for cases, meaning in ((grouped, "a thousands separator"), (guessed, "a decimal mark")):
        if cases:
            notes.append(
                Caution(
                    f"In {listing(name for name, _ in cases)}, numbers such as {quote(cases[0][1])} are read "
                    f"as having {meaning}. If that is wrong, save the file with decimal points and no "
                    "thousands separators."
                )
            )
    return pl.DataFrame(list(columns.values())), notes + first_few(strays)


def finite(values: pl.Series, lines: pl.Series) -> tuple[pl.Series, list[str]]:
    """A float column with NaN and infinity as null, and a note on the latter."""
    if values.is_finite().all():
        return values, []
    notes = _stray_notes(values, values.is_infinite().fill_null(False), None, lines)
    return values.set(~values.is_finite().fill_null(True), None), notes


def first_few(notes: dict[str, list[str]]) -> list[str]:
    """The notes of the first few columns that have any, and one for the rest."""
    names = [name for name in notes if notes[name]]
    kept = [note for name in names[:MOST_NAMED] for note in notes[name]]
    if rest := names[MOST_NAMED:]:
        kept.append(Caution(f"There are such cells in {count(len(rest), 'more column')}: {listing(rest)}."))
    return kept


def _blank_out(text: pl.Series, spellings: Iterable[str]) -> pl.Series:
    pattern = "|".join(pl.escape_regex(spelling) for spelling in spellings)
    blank = (text.str.contains(f"(?i)^(?:{pattern})$") if pattern else text == "").fill_null(False)
    return text.set(blank, None) if blank.any() else text


def _padding_note(raw: pl.Series, text: pl.Series) -> list[str]:
    if raw.filter(text.is_not_null()).n_unique() == text.drop_nulls().n_unique():
        return []
    return [f"Values of {quote(raw.name)} that differ only in outer spaces are read as the same."]


def _holds_codes(text: pl.Series) -> bool:
    """Whether a number would lose digits of the column's cells: leading zeros, or those past the 18th."""
    return bool(text.str.contains(r"^(?:0[0-9]+|[0-9]{19,})$").any()) and not (
        text.str.contains(r"^[-+]?[0-9]*[.,][0-9]").any()
    )


def _whole_numbers(text: pl.Series) -> pl.Series | None:
    values = text.cast(pl.Int64, strict=False)
    return values if 0 < values.count() == text.count() and not _holds_codes(text) else None


def _words(text: pl.Series) -> pl.Series:
    text = _blank_out(text, MISSING_TEXT)
    truth = _blank_out(text, ["na"]).str.to_lowercase()
    if truth.is_in(["true", "false"]).all():
        return truth == "true"
    return text.str.normalize("NFC")


def _read(text: pl.Series, stored: pl.Series | None) -> _Readings:
    if stored is not None and stored.count() == text.count():
        return _Readings(stored, stored)
    cell, plain = pl.col("cell"), pl.col("cell").str.normalize("NFKC").str.replace("−", "-", literal=True)
    cells = text.to_frame("cell").select(plain if text.str.contains(r"[^ -~]").any() else cell)
    limits = cells["cell"].str.contains(_LIMIT + r"[-+.,]?[0-9]").fill_null(False)
    has_percent = cells["cell"].str.ends_with("%")
    percent = bool(has_percent.any() and has_percent.filter(text.str.contains(r"\d")).all())
    if percent or limits.any():
        cells = cells.select(cell.str.replace(_LIMIT, "").str.strip_chars_end("% " if percent else " "))
    if cells["cell"].str.contains(_SPACED).any():
        cells = cells.select(
            pl.when(cell.str.contains(_SPACED)).then(cell.str.replace_all("[ '’]", "")).otherwise(cell)
        )
    point = pl.when(cell.str.contains(_WITH_POINT)).then(cell.str.replace_all(",", "", literal=True))
    comma = pl.when(cell.str.contains(_WITH_COMMA)).then(
        cell.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    )
    both = cells.select(point=point, comma=comma).cast(pl.Float64, strict=False)
    readings = [column.set(column.is_infinite().fill_null(False), None) for column in both]
    if stored is not None:
        readings = [stored.fill_null(column) for column in readings]
    return _Readings(readings[0], readings[1], limits, percent)


def _sort_cells(text: pl.Series, readings: _Readings) -> tuple[pl.Series, pl.Series]:
    """A column's numbers, and a mask of the cells that are neither numbers nor missing."""
    values = readings.values(".")
    stray = values.is_null() & text.is_not_null()
    if stray.any():
        stray &= _blank_out(text, MISSING_NUMBER).is_not_null()
    return values.drop_nulls(), stray


def _is_numeric(numbers: pl.Series, words: pl.Series) -> bool:
    if len(words) <= min(len(numbers), max(1, MAX_STRAY_SHARE * (len(numbers) + len(words)))):
        return True
    return numbers.n_unique() >= MANY_VALUES and words.n_unique() <= FEW_WORDS


def _narrow(values: pl.Series, text: pl.Series, percent: bool) -> pl.Series:
    """Percentages as fractions, and integers where the cells spell nothing else."""
    if percent:
        return values / 100
    whole = text.cast(pl.Int64, strict=False)
    return whole if 0 < whole.count() == values.count() else values


def _convention(votes: Counter[str]) -> str | None:
    marks = [mark for mark, n in votes.items() if n > TYPO_SHARE * votes.total()]
    return marks[0] if len(marks) == 1 else None


def _guess_mark(
    text: pl.Series, twofold: pl.Series, lines: pl.Series, separator: str | None, mixed: bool
) -> tuple[str, bool]:
    """The decimal mark of a column like 1.234 that nothing else settles, and whether it is in doubt.

    If every cell has the mark, the wrong guess only changes the column's unit.
    """
    example = text.filter(twofold)[0]
    mark = "." if "." in example else ","
    uniform = text.filter(text.str.contains(r"\d")).str.contains(mark, literal=True).all()
    if not mixed and mark == "." and separator != ";":
        return mark, not uniform and separator != ","
    if not mixed and uniform and separator == ";":
        return mark, True
    raise InputError(
        f"Line {lines.filter(twofold)[0]}, column {quote(text.name)}: {quote(example)} is ambiguous, since "
        f"{mark!r} may be a decimal mark or a thousands separator, and the other cells do not settle it. "
        "Save the file with decimal points and no thousands separators."
    )


def _name_cells(column: pl.Series, where: pl.Series, lines: pl.Series, most: int = 3) -> str:
    cells = zip(column.filter(where).head(most), lines.filter(where), strict=False)
    named = ", ".join(f"{quote(cell)} on line {line}" for cell, line in cells)
    return named + (f" and {where.sum() - most:,} more" if where.sum() > most else "")


def _stray_notes(
    column: pl.Series, stray: pl.Series, limits: pl.Series | None, lines: pl.Series
) -> list[str]:
    notes: list[str] = []
    start = f"Column {quote(column.name)} holds numbers, but also"
    if stray.any():
        notes.append(
            Caution(
                f"{start} {_name_cells(column, stray, lines)}, read as missing. "
                "Put a number in such a cell to have it count."
            )
        )
    if limits is not None and (limits := limits & ~stray).any():
        notes.append(
            Caution(
                f"{start} {_name_cells(column, limits, lines)}, read as the limit itself. "
                "Put a number in such a cell to use another value, or clear it."
            )
        )
    return notes
