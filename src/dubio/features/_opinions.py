"""Labels that come beside the recorded ones, from re-checks or annotators, as codes of the same classes."""

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._limits import MAX_CLASSES
from .._wording import listing
from ._alignment import LONG_COLUMNS, has_long_columns
from ._class_names import ClassNames, is_no_answer, spelling_key, unlabelled_code
from ._labels import Labels, factorise, is_exact, merge_spellings, without

SLIGHT_AGREEMENT = 0.1  # a kappa under which -1, beside 0 and 1, is no class but a code for no vote


class Cast(NamedTuple):
    """Votes, one entry each."""

    row: np.ndarray
    annotators: Labels  # their names, and each vote's code
    labels: Labels
    n_rows: int  # of the table that they are about
    exact: bool  # whether every spelling is a class of its own


def extend_classes(classes: np.ndarray, values: Any, n_rows: int, what: str, exact: bool = False) -> Labels:
    """Labels that people gave, as codes of the ``classes`` and then of any new ones. No answer is a blank.

    A name that may be a class, but is not surely one, is refused. ``what`` gave it: "A re-check".
    """
    given = factorise(values, n_rows, "labels beside them")
    names = ClassNames(classes, what, exact=exact or is_exact(values))
    code = {None: -1} | {str(name): k for k, name in enumerate(classes)}
    found, new = [], list[Any]()
    for value in _whole(given.classes):
        value = _like(value, classes)
        name = names.meaning(str(value))
        if name not in code:
            code[name] = len(classes) + len(new)
            new.append(name if isinstance(value, str) else value)
        found.append(code[name])
    if len(classes) + len(new) > MAX_CLASSES:
        raise InputError(
            f"With those labels there are more than {MAX_CLASSES:,} classes. Check their column."
        )
    return Labels(np.append(classes, new) if new else classes, np.array([*found, -1], np.int32)[given.codes])


def _like(value: np.generic, classes: np.ndarray) -> np.generic:
    """A number, or a file's text of one, in the type of the classes, if it loses nothing by that."""
    if classes.dtype.kind in "iuf" and isinstance(value, str) and re.fullmatch(r"\d{1,15}(\.0)?", value):
        value = np.int64(float(value))
    are_numbers = value.dtype.kind in "biuf" and classes.dtype.kind in "biuf"
    return value.astype(classes.dtype) if are_numbers and value.astype(classes.dtype) == value else value


def _whole(values: np.ndarray) -> np.ndarray:
    """Blanks turn a column of integers into floats. This turns them back."""
    return values.astype(int) if values.dtype.kind == "f" and np.all(values % 1 == 0) else values


def read_cast(votes: Any, n_rows: int | None, classes: np.ndarray | None = None) -> Cast:
    """From a column for each annotator, or from `LONG_COLUMNS`.

    Where there are recorded ``classes``, the votes' labels are as `extend_classes` gives them.
    """
    columns: list[tuple[Any, Any]] = []
    if isinstance(votes, pl.DataFrame):
        columns = list(votes.to_dict().items())
    elif hasattr(votes, "itertuples"):
        columns = list(votes.items())
    elif np.ndim(votes) == 2:
        columns = list(enumerate((votes if isinstance(votes, np.ndarray) else np.array(votes, object)).T))
    if not columns:
        raise InputError("votes must be a table with a column for each annotator, blank for no vote.")
    if has_long_columns(votes):
        row, who, written = _long(dict(columns), n_rows)
        n_rows = n_rows or int(row.max(initial=0)) + 1
    else:
        n_rows = n_rows or len(votes)
        row, who, written = _wide(columns, n_rows)
    exact = any(is_exact(column) for _, column in columns)
    if classes is None:
        said = _own_classes(written, row, exact)
    else:
        said = extend_classes(classes, written.classes, len(written.classes), "A vote", exact)
        no_votes = written.classes[said.codes < 0]
        notes = (f"Read as no vote: {listing(no_votes)}.",) if len(no_votes) else ()
        said = Labels(said.classes, said.codes[written.codes], notes)
    voted = said.codes >= 0
    if not voted.any():
        raise InputError("Every vote is blank. Give at least one annotator's labels.")
    who = who._replace(codes=who.codes[voted])
    who = without(who, np.bincount(who.codes, minlength=len(who.classes)) == 0)
    return Cast(row[voted], who, said._replace(codes=said.codes[voted]), n_rows, exact)


def _wide(columns: list[tuple[Any, Any]], n_rows: int) -> tuple[np.ndarray, Labels, Labels]:
    """Each vote's row, annotator and label."""
    said = [factorise(column, n_rows, "rows of votes") for _, column in columns]
    rows = [np.flatnonzero(one.codes >= 0) for one in said]
    values = [_whole(one.classes)[one.codes[own]] for one, own in zip(said, rows, strict=True) if len(own)]
    names = [name if isinstance(name, int | np.integer) else str(name) for name, _ in columns]
    who = Labels(np.array(names), np.repeat(np.arange(len(names)), [*map(len, rows)]))
    return np.concatenate(rows), who, factorise(np.concatenate(values or [[]]), len(who.codes), "votes")


def _long(columns: dict[str, Any], n_rows: int | None) -> tuple[np.ndarray, Labels, Labels]:
    """Likewise. A line that is repeated counts once."""
    n = len(columns["row"])
    row, who, said = (factorise(columns[name], n, name) for name in LONG_COLUMNS)
    filled, positions = said.codes >= 0, _whole(row.classes)
    if np.any(filled & ((row.codes < 0) | (who.codes < 0))):
        raise InputError("A vote has no row or no annotator. Fill those in, or remove the vote.")
    if n and (positions.dtype.kind not in "iu" or positions[0] < 0 or positions[-1] >= (n_rows or 2**31)):
        raise InputError(
            "In a long table of votes, row must hold positions among the labels, counted from 0."
        )
    lines = np.unique(np.column_stack([positions[row.codes], who.codes, said.codes])[filled], axis=0)
    return lines[:, 0], Labels(who.classes, lines[:, 1]), Labels(_whole(said.classes), lines[:, 2])


def _own_classes(said: Labels, row: np.ndarray, exact: bool) -> Labels:
    """Where the votes alone say what the classes are, those that stand for no answer are blank."""
    keys = [spelling_key(str(name)) for name in said.classes]
    may_be_meant = {"none", "unknown", "-"} if "+" in keys else {"none", "unknown"}
    kept = [key for key in keys if not is_no_answer(key) or key in may_be_meant or re.match(r"-\d", key)]
    if (code := unlabelled_code(kept)) is not None:
        del kept[code]
    is_scale = not exact and {*kept} == {"-1", "0", "1"}
    if is_scale and _agreement(row, said.codes == keys.index("-1")) < SLIGHT_AGREEMENT:
        kept.remove("-1")
    said = without(said, ~np.isin(keys, kept))
    if exact or said.classes.dtype.kind != "U":
        return said
    said = merge_spellings(said)
    return said._replace(classes=np.strings.strip(said.classes))


def _agreement(row: np.ndarray, chosen: np.ndarray) -> float:
    """Fleiss' kappa for one answer. Annotators agree on a class, and each abstains on rows of their own."""
    n_votes, n_chosen = np.bincount(row), np.bincount(row, chosen)
    if not (n_pairs := n_chosen @ (n_votes - 1)):
        return 1.0
    return float((n_chosen @ (n_chosen - 1) / n_pairs - chosen.mean()) / (1 - chosen.mean()))
