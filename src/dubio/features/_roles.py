"""What each training column is: a feature of some kind, or something that must not be one."""

from collections.abc import Iterable
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import listing
from ._cell_types import CODE, MISSING_NUMBER, holds_numbers
from ._columns import Columns, as_numbers, as_text, name_words, names_pictures
from ._dates import DATE_PATTERN, counts_time, named_like_time
from ._encoder import AnyBlock
from ._giveaways import AFTERWARDS, LABEL_COPY, VOTES, Giveaway, Recorded, other_labellings, telling_features
from ._labels import Labels
from ._odd_numbers import LARGEST
from ._request import Request
from ._spectra import axis_value, joined_axis, overlap_note
from .blocks._category import Category
from .blocks._image import Images
from .blocks._number import Numbers
from .blocks._spectrum import Spectrum
from .blocks._text import Texts

EMPTY = "it is empty"
CONSTANT = "it has one value throughout"
DATE = "it holds dates or times"
NESTED = "it holds neither numbers nor text"
FREE_TEXT = "it is free text"
ID = "it looks like an ID"
GROUP = "it is named like a group of replicates"
HUGE = f"its numbers are beyond ±{LARGEST:g}"
OVERLAP = "it lies where two detectors overlap"
BESIDE_SPECTRA = "it stands beside spectra, and a later batch may lack it"
AS_TEXT = "To use what a text says, name its column with --text (text= in Python)."

GROUP_WORDS = {
    "patient",
    "subject",
    "specimen",
    "sample",
    "donor",
    "animal",
    "participant",
    "person",
    "group",
}
ID_WORDS = {"id", "uuid", "barcode", "accession", "serial"}
WEAK_ID_WORDS = {"no", "nr", "num", "number", "index", "idx", "row", "name", "code", "file", "filename"}

MOSTLY = 0.8  # the share of cells that settles what kind of column it is
ROWS_PER_CATEGORY = 3  # values that repeat less than this are names or remarks
WORDS_PER_CATEGORY = 5  # longer values are sentences
# Some scripts put no spaces between words.
WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,3}|\p{Thai}{1,6}|[^\s\p{Han}]+"
FEWEST_SERIAL_ROWS = 12  # a shorter run of integers can be chance


class Roles(NamedTuple):
    blocks: list[tuple[type[AnyBlock], tuple[str, ...]]]  # the kind of each, and its columns
    ignored: dict[str, str]  # column: reason
    giveaways: tuple[Giveaway, ...]
    notes: tuple[str, ...]


def assign_roles(columns: Columns, target: Recorded, request: Request) -> Roles:
    """Sort the columns. Those to ``keep`` are used even if they look like IDs, groups or the label."""
    keep = set(_named(columns, request.keep, "keep"))
    text, image = _embedded(columns, request)
    reasons: dict[str, str | None] = {}
    coarse: list[pl.Series] = []  # of text or whole numbers
    for position in np.flatnonzero(~_plainly_measured(columns)).tolist():
        name, column = columns.names[position], columns.series(position)
        if name not in text + image:
            reasons[name] = _unusable(column)
            if not reasons[name]:
                coarse.append(_typed(column))
                reasons[name] = None if name in keep else _suspicion(coarse[-1])
    suspects = other_labellings(coarse, target) if isinstance(target, Labels) else []
    reasons |= {one.column: one.reason for one in suspects if one.reason and one.column not in keep}

    def used(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if not reasons.get(name))

    categorical = [column.name for column in coarse if column.dtype == pl.String]
    not_numeric = {*categorical, *text, *image}
    numeric = used(name for name in columns.names if name not in not_numeric)
    spectrum, overlap, notes = _spectrum(numeric, request)
    reasons |= dict.fromkeys(overlap, OVERLAP)
    points = set(spectrum)
    numeric = used(name for name in numeric if name not in points)
    if spectrum:
        reasons |= {name: BESIDE_SPECTRA for name in numeric + used(categorical) if name not in keep}
    suspects += telling_features(columns, used(numeric), used(categorical), target)
    unwanted = {one.column: one.reason for one in suspects if one.reason and one.column not in keep}
    if spectrum or text or image or {*used(numeric), *used(categorical)} - unwanted.keys():
        reasons |= unwanted
    ignored = {name: reason for name in columns.names if (reason := reasons.get(name))}
    if len(ignored) == len(columns.names) and not request.optional:
        if not columns.named and set(ignored.values()) != {EMPTY} and not keep:
            return assign_roles(columns, target, request._replace(keep=columns.names))  # an array has no more
        causes = "; ".join(f"{listing([name])}: {reason}" for name, reason in list(ignored.items())[:6])
        remedy = AS_TEXT if FREE_TEXT in ignored.values() else "Add measurements, or keep one (--keep)."
        raise InputError(f"No column can serve as a feature ({causes}). {_picture_hint(coarse) or remedy}")
    evidence = {one.column: one.evidence for one in reversed(suspects)}
    giveaways = tuple(
        Giveaway(name, evidence[name], name not in ignored)
        for name in columns.names
        if name in evidence and ignored.get(name) in (None, LABEL_COPY, VOTES, AFTERWARDS)
    )
    notes += filter(None, [_picture_hint(coarse)])
    is_spectrum = spectrum or request.steps is not None or request.axis is not None
    blocks: list[tuple[type[AnyBlock], tuple[str, ...]]] = [
        (Spectrum if is_spectrum else Numbers, spectrum + used(numeric)),
        (Texts, text),
        (Images, image),
        *((Category, (name,)) for name in used(categorical)),
    ]
    # A spectrum that was asked for and has no points explains that itself.
    blocks = [(kind, names) for kind, names in blocks if names or kind is Spectrum]
    return Roles(blocks, ignored, giveaways, tuple(notes))


def _named(columns: Columns, wanted: Any, purpose: str) -> tuple[str, ...]:
    wanted = () if wanted is None else [wanted] if np.isscalar(wanted) else wanted
    names, known = tuple(dict.fromkeys(map(str, wanted))), set(columns.names)
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"There is no feature column {listing(unknown)} to {purpose}. The columns are "
            f"{listing(columns.names, 12)}."
        )
    return names


def _embedded(columns: Columns, request: Request) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The columns of texts, and those of pictures. A plain list of strings is one or the other."""
    if columns.only_texts:
        asked = request.image is not None or request.image_model is not None
        is_text = request.text is not None or not (asked or names_pictures(columns.series(0)))
        return (columns.names, ()) if is_text else ((), columns.names)
    text, image = (
        _named(columns, request.text, "read as text"),
        _named(columns, request.image, "read as pictures"),
    )
    for names, model, kind in ((text, request.text_model, "text"), (image, request.image_model, "image")):
        if model is not None and not names:
            raise InputError(
                f"--{kind}-model is given, but no column of {kind}s. Add --{kind} ({kind}= in Python)."
            )
    if both := [name for name in text if name in image]:
        raise InputError(f"{listing(both)} cannot be both text and pictures. Leave out --text or --image.")
    return text, image


def _spectrum(numeric: tuple[str, ...], request: Request) -> tuple[tuple[str, ...], list[str], list[str]]:
    """The points of a spectrum, those at which its axis goes back over its own range, and notes."""
    points = [name for name in numeric if axis_value(name) is not None]
    if request.axis is None and (joined := joined_axis(points)) is not None:
        overlap = list(compress(points, joined[1]))
        return tuple(compress(points, ~joined[1])), overlap, [overlap_note(*joined)] if overlap else []
    return () if request.axis is None and request.steps is None else numeric, [], []


def _picture_hint(columns: list[pl.Series]) -> str | None:
    paths = [column.name for column in columns if column.dtype == pl.String and names_pictures(column)]
    return f"To use the pictures in {listing(paths)}, add --image (image= in Python)." if paths else None


def _typed(column: pl.Series) -> pl.Series:
    return as_numbers(column).fill_nan(None) if _is_numeric(column) else as_text(column)


def named_like_id(name: str) -> bool:
    words = name_words(name)
    return not name.strip() or words[:1] == ["unnamed"] or not ID_WORDS.isdisjoint(words[-1:])


def looks_like_id(column: pl.Series) -> bool:
    return not _unusable(column) and _suspicion(_typed(column)) == ID


def _plainly_measured(columns: Columns) -> np.ndarray:
    """Columns with fractions in their first rows: measurements, which need no closer look."""
    if isinstance(columns.data, np.ndarray):
        return np.any(columns.data[:100] > np.floor(columns.data[:100]), axis=0)
    floats = columns.data.head(100).select(pl.selectors.float())
    head = floats.to_numpy()
    fractional = dict(zip(floats.columns, np.any(head > np.floor(head), axis=0), strict=True))
    return np.array([fractional.get(name, False) and not named_like_time(name) for name in columns.names])


def _unusable(column: pl.Series) -> str | None:
    if column.dtype.is_temporal():
        return DATE
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return NESTED
    if not _is_numeric(column) and as_text(column).is_not_null().any():
        return None
    sizes = np.abs(as_numbers(column).to_numpy(), dtype=np.float64)
    return EMPTY if not np.isfinite(sizes).any() else None if (sizes <= LARGEST).any() else HUGE


def _is_numeric(column: pl.Series) -> bool:
    """Numbers, or text that is numbers but for a few stray cells. 007 is a code, not a number."""
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    text = as_text(column).drop_nulls()
    number = as_numbers(text).is_not_null().to_numpy()
    word = ~number & ~text.str.to_lowercase().is_in(MISSING_NUMBER).to_numpy()
    return bool(number.any()) and holds_numbers(text, number, word) and not text.str.contains(CODE).any()


def _suspicion(column: pl.Series) -> str | None:
    """Why this column should not be a feature, if it should not."""
    filled = column.drop_nulls()
    is_text = column.dtype == pl.String
    if not is_text and counts_time(filled):
        return DATE
    if not is_text and np.any(filled.to_numpy() != np.floor(filled.to_numpy())):
        return None
    n_distinct = filled.n_unique()
    all_differ = n_distinct > MOSTLY * len(filled)
    words = name_words(column.name)
    stem = [word for word in words if word not in ID_WORDS | WEAK_ID_WORDS | {"#"}]
    if len(stem) == 1 and stem[0] in GROUP_WORDS:
        return ID if n_distinct == len(filled) else GROUP
    if named_like_id(column.name):
        return ID
    if words and not stem and all_differ:
        return ID
    if is_text:
        return _text_suspicion(filled, n_distinct)
    return ID if _is_serial(filled.to_numpy()) else None


def _text_suspicion(filled: pl.Series, n_distinct: int) -> str | None:
    if _mostly(filled.str.contains(DATE_PATTERN)):
        return DATE
    n_words = filled.str.count_matches(WORD).to_numpy().mean()
    if n_distinct > max(2, len(filled) / ROWS_PER_CATEGORY):
        return FREE_TEXT if n_words > 2 else ID
    if n_words > WORDS_PER_CATEGORY:
        return FREE_TEXT
    return CONSTANT if n_distinct == 1 else None


def _is_serial(values: np.ndarray) -> bool:
    """Integers that count the rows, whether in order, restarting, with gaps or shuffled."""
    if len(values) < FEWEST_SERIAL_ROWS or not np.isfinite(values).all():
        return False
    steps = np.diff(values)
    if np.all(steps > 0) or np.mean(steps == 1) > MOSTLY:
        return True
    gaps = np.diff(np.sort(values))
    usual = np.median(gaps)
    return bool(usual > 0 and np.mean(gaps == usual) > MOSTLY)


def _mostly(condition: pl.Series) -> bool:
    return condition.sum() >= MOSTLY * len(condition)
