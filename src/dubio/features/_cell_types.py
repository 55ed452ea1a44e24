"""How numbers are spelt, and whether a column of text holds them: one rule for files and frames."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

# A spreadsheet's errors, in several languages.
ERRORS = (
    *("#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!", "#spill!", "#calc!", "#field!"),
    *("#blocked!", "#connect!", "#busy!", "#unknown!", "#error!", "#nv", "#wert!", "#zahl!", "#bezug!"),
    *("#valeur!", "#n/d", "#¡div/0!", "#nan"),
)
MISSING_TEXT = ("", "n/a", *ERRORS)  # "NA" and "none" may be real classes
MISSING_NUMBER = (*MISSING_TEXT, "na", "n.a.", "<na>", "nan", "null", "none", "-", "--", "–", "—", ".", "?")
STORED = "\ufdd0"  # a noncharacter, which ends a workbook's stored number so that 1.234 is certain
PADDING = " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff" + STORED
CODE = r"^(?:0[0-9]+|[0-9]{19,})$"  # as a number it would lose digits
MAX_STRAY_SHARE = 0.2  # of a numeric column's cells; a single stray is always allowed
MANY_VALUES, FEW_WORDS = 10, 3  # measurements stay numeric however often "n.d." stands among them

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
WITH_POINT = rf"^[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+)(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}$"
WITH_COMMA = rf"^[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:\.[0-9]{{3}})+)(?:,[0-9]+)?|,[0-9]+){_EXPONENT}$"
SPACED = r"^[-+]?[1-9][0-9]{0,2}(?:[ '’][0-9]{3})+(?:[.,][0-9]+)?$"
_NAMED = r"(?:USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN|CZK|zł|Kč|kr\.?)"
CURRENCY = rf" *(?:(?:US|CA?|AU?|NZ|HK|R)?\$|[£¥€₩₪₫₱₴₹₺₽฿]) *|^{_NAMED} +| +{_NAMED}$"
_LIMIT = r"^[<>≤≥]=? *"
_POINT, _COMMA, _AFFIXES = map(re.compile, (WITH_POINT, WITH_COMMA, f"{CURRENCY}|{_LIMIT}"))
_NUMBER = re.compile(f"{WITH_POINT}|{WITH_COMMA}|{SPACED}")
_PLAIN_SPELLING = str.maketrans("−\xa0\u202f０１２３４５６７８９．，－＋", "-  0123456789.,-+")
_LONGEST = 400  # characters of a float


def is_number(cell: str) -> bool:
    """Whether a stripped cell is a number in any spelling. `spelt_numbers` is for whole columns."""
    if len(cell) > _LONGEST:
        return False
    if _NUMBER.match(cell):
        return True
    return bool(_NUMBER.match(_AFFIXES.sub("", cell.translate(_PLAIN_SPELLING)).rstrip("% ")))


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


def holds_numbers(cells: pl.Series, number: np.ndarray, word: np.ndarray) -> bool:
    """The masks mark the cells that are numbers, and those that are neither numbers nor missing."""
    n_numbers, n_words = number.sum(), word.sum()
    if n_words <= min(n_numbers, max(1, MAX_STRAY_SHARE * (n_numbers + n_words))):
        return True
    return cells.filter(number).n_unique() >= MANY_VALUES and cells.filter(word).n_unique() <= FEW_WORDS


def spelt_numbers(text: pl.Series) -> pl.DataFrame:
    """Each stripped cell's value if the decimal mark is a ``point`` and if it is a ``comma``, and
    whether it is a ``word``, a ``limit`` such as <0.01, a ``percent`` or a ``price``."""
    cell, bare, point = pl.col("cell"), pl.col("bare"), pl.col("point")

    def value(pattern: str, digits: pl.Expr) -> pl.Expr:
        number = pl.when(bare.str.contains(pattern)).then(digits).cast(pl.Float64, strict=False)
        return pl.when(number.is_finite()).then(number)

    found = point.is_not_null() | pl.col("comma").is_not_null()
    is_price = cell.str.contains(CURRENCY)
    signed = cell.str.replace(CURRENCY, "").str.replace(r"^\((.*)\)$", "-$1")  # accountants' minus
    return (
        text.to_frame("cell")
        .with_columns(cell.str.replace(r"\p{No}", "^"))  # or 10³ would become 103
        .with_columns(cell.str.normalize("NFKC").str.replace("−", "-", literal=True))
        .with_columns(bare=pl.when(is_price).then(signed).otherwise(cell))
        .with_columns(bare.str.replace(_LIMIT, "").str.strip_chars_end("% "))
        .with_columns(
            pl.when(bare.str.contains(SPACED)).then(bare.str.replace_all("[ '’]", "")).otherwise(bare)
        )
        .with_columns(
            point=value(WITH_POINT, bare.str.replace_all(",", "")),
            comma=value(WITH_COMMA, bare.str.replace_all(r"\.", "").str.replace(",", ".")),
        )
        .select(
            "point",
            comma=pl.when(point.is_null() | ~cell.str.contains(r"^[-(]?(US)?[$£¥₹]")).then("comma"),  # $1,234
            word=~found & ~cell.str.to_lowercase().is_in(MISSING_NUMBER),
            limit=found & cell.str.contains(_LIMIT),
            percent=found & cell.str.ends_with("%"),
            price=found & is_price,
        )
    )


def prices(text: pl.Series) -> pl.Series:
    """The value of each cell that is a price. A mark that could separate thousands does."""
    point, comma = pl.col("point"), pl.col("comma")
    value = pl.when(comma.abs() > point.abs().fill_null(-1)).then(comma).otherwise(point)
    return spelt_numbers(text).select(pl.when(pl.col("price") & ~pl.col("limit")).then(value)).to_series()
