"""Labels that come beside the recorded ones, from re-checks or annotators, as codes of the same classes."""

import re
from difflib import SequenceMatcher, get_close_matches
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._limits import MAX_CLASSES
from .._wording import count, listing, quote
from ..stats._groups import specimens
from ._labels import EXACT, Labels, factorise, match_labels, spelling_key

LIKE_A_TYPO = 0.75  # the similarity to a class past which a new name is suspect
LONG_COLUMNS = ("row", "annotator", "label")


class Cast(NamedTuple):
    """Votes, one entry each."""

    row: np.ndarray
    annotators: Labels  # their names, and each vote's code
    labels: Labels


def read_checks(checked: Any, n_rows: int, classes: np.ndarray) -> Labels:
    """The re-checked labels. A name that is very like a class is refused, unless it comes in an Enum."""
    if hasattr(checked, "keys") and not hasattr(checked, "iloc"):
        raise InputError("checked must have one entry for each row: the label that was found, or None.")
    given = factorise(checked, n_rows, "entries in checked")
    if isinstance(checked, pl.Series) and isinstance(checked.dtype, pl.Enum):
        return given
    names = [spelling_key(str(name)) for name in classes]
    for name in _like(given.classes, classes)[match_labels(_like(given.classes, classes), classes) < 0]:
        if (meant := _meant(spelling_key(str(name)), names)) is not None:
            raise InputError(
                f"A re-check gives {quote(name)}, which is no class but is like {quote(classes[meant])}. "
                f"Correct the spelling. If it is a new class, say so with {EXACT}."
            )
    return given


def _meant(name: str, names: list[str]) -> int | None:
    """The one class that the name resembles more than the classes resemble each other."""

    def likeness(one: str, other: str) -> float:
        return SequenceMatcher(None, one, other).ratio()

    swapped = [one for one in names if sorted(one) == sorted(name) and not one.isdecimal()]
    close = swapped[:1] or get_close_matches(name, names, n=2, cutoff=LIKE_A_TYPO)
    if not close or re.findall(r"\d+", name) != re.findall(r"\d+", close[0]):
        return None
    tied = len(close) > 1 and likeness(name, close[0]) <= likeness(name, close[1]) <= likeness(*close)
    return None if tied else names.index(close[0])


def read_votes(votes: Any, n_rows: int | None) -> tuple[Cast, int]:
    """From a column for each annotator, or from `LONG_COLUMNS`. Also how many rows they are about."""
    columns: list[tuple[Any, Any]]
    if isinstance(votes, pl.DataFrame):
        columns = [(column.name, column) for column in votes]
    elif hasattr(votes, "items") and hasattr(votes, "iloc") and votes.ndim == 2:
        columns = list(votes.items())
    elif np.ndim(votes) == 2:
        columns = list(enumerate((votes if isinstance(votes, np.ndarray) else np.array(votes, object)).T))
    else:
        raise InputError(
            "votes must be a table with a column for each annotator, blank where there is no vote."
        )
    if sorted(str(name) for name, _ in columns) == sorted(LONG_COLUMNS):
        cast = _long(dict(columns), n_rows)
        n_rows = n_rows or int(cast.row.max(initial=0)) + 1
    else:
        n_rows = n_rows or len(votes)
        cast = _wide(columns, n_rows)
    if not len(cast.row):
        raise InputError("Every vote is blank. Give at least one annotator's labels.")
    return cast, n_rows


def _wide(columns: list[tuple[Any, Any]], n_rows: int) -> Cast:
    names, rows, values = [], [np.zeros(0, int)], []
    for name, column in columns:
        classes, codes, _ = factorise(column, n_rows, "rows of votes")
        if len(classes):
            names.append(name)
            rows.append(np.flatnonzero(codes >= 0))
            values.append(_whole(classes)[codes[rows[-1]]])
    row, own = np.concatenate(rows), np.array(names)
    who = np.repeat(np.arange(len(names)), [len(part) for part in rows[1:]])
    own = own if own.ndim == 1 and own.dtype != object else np.array([*map(str, names)])
    return Cast(row, Labels(own, who), factorise(np.concatenate(values or [row]), len(row), "votes"))


def _long(columns: dict[str, Any], n_rows: int | None) -> Cast:
    n = len(columns["row"])
    row, who, said = (factorise(columns[name], n, name) for name in LONG_COLUMNS)
    filled, positions = said.codes >= 0, _whole(row.classes)
    if np.any(filled & ((row.codes < 0) | (who.codes < 0))):
        raise InputError("A vote has no row or no annotator. Fill those in, or remove the vote.")
    if n and (positions.dtype.kind not in "iu" or positions[0] < 0 or positions[-1] >= (n_rows or 2**31)):
        raise InputError(
            "In a long table of votes, row must hold positions among the labels, counted from 0."
        )
    cells = np.unique(np.column_stack([positions[row.codes], who.codes, said.codes])[filled], axis=0)
    (voters, who_codes), (names, codes) = (np.unique(cells[:, j], return_inverse=True) for j in (1, 2))
    return Cast(
        cells[:, 0], Labels(who.classes[voters], who_codes), Labels(_whole(said.classes)[names], codes)
    )


def _whole(values: np.ndarray) -> np.ndarray:
    """Blanks turn a column of integers into floats. This turns them back."""
    return values.astype(int) if values.dtype.kind == "f" and np.all(values % 1 == 0) else values


def _like(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Numbers in the type of the classes, where they lose nothing by it."""
    if values.dtype.kind in "biuf" and classes.dtype.kind in "biuf":
        return (
            values.astype(classes.dtype) if np.all(values.astype(classes.dtype) == values) else _whole(values)
        )
    return _whole(values)


def join_classes(classes: np.ndarray, given: Labels) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All the classes in order, and among them the positions of the known ones and of each given label.

    The first of those has -1 appended, so that indexing it keeps a blank blank.
    """
    names = _like(given.classes, classes)
    found = match_labels(names, classes)
    new: dict[str, int] = {}
    for index in np.flatnonzero(found < 0):
        new.setdefault(spelling_key(str(names[index])), int(index))
    place = {key: len(classes) + rank for rank, key in enumerate(new)}
    found[found < 0] = [place[spelling_key(str(name))] for name in names[found < 0]]
    added = names[list(new.values())]
    added = np.strings.strip(added) if added.dtype.kind == "U" else added
    joint, position = np.unique(np.append(classes, added if new else classes[:0]), return_inverse=True)
    if len(joint) > MAX_CLASSES:
        raise InputError(
            f"With those labels there are more than {MAX_CLASSES:,} classes. Check their column."
        )
    return joint, np.append(position[: len(classes)], -1), np.append(position[found], -1)[given.codes]


def by_specimen(
    checked: np.ndarray, y: np.ndarray, groups: np.ndarray | None, classes: np.ndarray
) -> np.ndarray:
    """(n,) a re-check of one replicate holds for them all."""
    if groups is None or checked.max() < 0:
        return checked
    labelled = np.flatnonzero(y >= 0)
    unit, own = specimens(y[labelled], groups[labelled]), checked[labelled]
    truth = np.full(unit.max() + 1, -1)
    np.maximum.at(truth, unit, own)
    if (clash := (own >= 0) & (own != truth[unit])).any():
        rows = labelled[(unit == unit[clash][0]) & (own >= 0)]
        raise InputError(
            f"The re-checks of {count(len(rows), 'replicate')} of one specimen conflict: rows "
            f"{', '.join(map(str, rows[:6] + 1))} give {listing(classes[np.unique(checked[rows])])}. "
            "Keep the one that is right, or give those rows groups of their own."
        )
    spread = checked.copy()
    spread[labelled] = truth[unit]
    return spread
