"""Labels that come beside the recorded ones, from re-checks or annotators, as codes of the same classes."""

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._limits import MAX_CLASSES
from .._wording import count, listing
from ..stats._groups import specimens
from ._alignment import LONG_COLUMNS
from ._class_names import ClassNames, is_no_answer, spelling_key, unlabelled_code
from ._labels import Labels, factorise, is_exact, match_labels, without

SLIGHT_AGREEMENT = 0.1  # a kappa under which -1, beside 0 and 1, is no class but a code for no vote


class Cast(NamedTuple):
    """Votes, one entry each."""

    row: np.ndarray
    annotators: Labels  # their names, and each vote's code
    labels: Labels


def join_labels(
    classes: np.ndarray, values: Any, n_rows: int, what: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`join_classes` for labels that people gave. ``what`` begins a sentence: "A re-check"."""
    return join_classes(classes, read_checks(values, n_rows, classes, what), exact=is_exact(values))


def read_checks(values: Any, n_rows: int, classes: np.ndarray, what: str = "A re-check") -> Labels:
    """No answer is a blank, and a name that may be a class, but is not surely one, is refused."""
    given = factorise(values, n_rows, "labels beside them")
    given = without(given, _no_answers(given.classes, classes))
    names = ClassNames(classes, what, exact=is_exact(values))
    for name in _like(given.classes, classes):
        names.meaning(str(name))
    return given


def _no_answers(given: np.ndarray, classes: np.ndarray | None) -> np.ndarray:
    """A mask of the given names. Where there are no recorded classes, those that may be meant are kept."""
    names = [*map(str, given)]
    blank = np.array([*map(is_no_answer, names)], bool)
    if classes is not None:
        return blank & (match_labels(given, classes) < 0)
    words = {"none", "unknown", *["-"] * ("+" in names)}
    rest = np.flatnonzero(~blank | [bool(re.match(r"\s*-\d", n)) or spelling_key(n) in words for n in names])
    code = unlabelled_code([names[k] for k in rest])
    blank[rest if code is None else np.delete(rest, code)] = False
    return blank


def read_votes(votes: Any, n_rows: int | None, classes: np.ndarray | None = None) -> tuple[Cast, int]:
    """From a column for each annotator, or from `LONG_COLUMNS`. Also how many rows they are about.

    ``classes`` are those of the recorded labels, if there are any.
    """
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
    row, who, said = cast
    if len(row):
        said = _answers(cast, classes, any(is_exact(column) for _, column in columns))
    if not (voted := said.codes >= 0).any():
        raise InputError("Every vote is blank. Give at least one annotator's labels.")
    who = who._replace(codes=who.codes[voted])
    who = without(who, np.bincount(who.codes, minlength=len(who.classes)) == 0)
    return Cast(row[voted], who, said._replace(codes=said.codes[voted])), n_rows


def _answers(cast: Cast, classes: np.ndarray | None, exact: bool) -> Labels:
    """The votes' labels, without those that are no answer. A near miss of a class is refused."""
    said, blank = cast.labels, _no_answers(cast.labels.classes, classes)
    keys = [spelling_key(str(name)) for name in said.classes]
    if classes is None and not exact and {"-1", "0", "1"} == {*np.array(keys)[~blank]}:
        blank[keys.index("-1")] = _agreement(cast.row, said.codes == keys.index("-1")) < SLIGHT_AGREEMENT
    if classes is not None:
        names = ClassNames(classes, "A vote", exact=exact)
        for name in _like(said.classes[~blank], classes):
            names.meaning(str(name))
    notes = (f"Read as no vote: {listing(said.classes[blank])}.",) if blank.any() else ()
    return without(said._replace(notes=notes), blank)


def _agreement(row: np.ndarray, chosen: np.ndarray) -> float:
    """Fleiss' kappa for one answer. Annotators agree on a class, and each abstains on rows of their own."""
    n_votes, n_chosen = np.bincount(row), np.bincount(row, chosen)
    if not (n_pairs := n_chosen @ (n_votes - 1)):
        return 1.0
    return float((n_chosen @ (n_chosen - 1) / n_pairs - chosen.mean()) / (1 - chosen.mean()))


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


def join_classes(
    classes: np.ndarray, given: Labels, *, exact: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All the classes in order, and among them the positions of the known ones and of each given label.

    The first of those has -1 appended, so that indexing it keeps a blank blank.
    """
    names, key = _like(given.classes, classes), str.strip if exact else spelling_key
    found = match_labels(names, classes)
    if exact:
        found[~np.isin(np.strings.strip(names.astype(str)), np.strings.strip(classes.astype(str)))] = -1
    new: dict[str, int] = {}
    for index in np.flatnonzero(found < 0):
        new.setdefault(key(str(names[index])), int(index))
    place = {name: len(classes) + rank for rank, name in enumerate(new)}
    found[found < 0] = [place[key(str(name))] for name in names[found < 0]]
    added = names[list(new.values())]
    added = np.strings.strip(added) if added.dtype.kind == "U" else added
    joint, position = np.unique(np.append(classes, added if new else classes[:0]), return_inverse=True)
    if len(joint) > MAX_CLASSES:
        raise InputError(
            f"With those labels there are more than {MAX_CLASSES:,} classes. Check their column."
        )
    position = np.append(position, -1).astype(np.int32)
    return joint, position[[*range(len(classes)), -1]], position[[*found, -1]][given.codes]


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
