"""Sets of tags, given as joined text, lists or indicators, as an (n, t) matrix with -1 for a blank row."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from .._errors import InputError
from .._wording import count, listing, quote
from ._columns import as_frame, as_series, as_text
from ._labels import FEW_CLASSES, MOST_DISTINCT, Labels, factorise, match_labels, merge_spellings
from ._opinions import read_checks

TAG_SEPARATORS = ";|,"  # the first that occurs is a column's own, so its tags may hold the later ones
NO_TAGS = "(none)"  # in a re-check, where a blank means that the row was not checked
MAX_TAGS = 1000


def split_tags(cells: pl.Series) -> pl.Series:
    """Each cell as a list of names, or null if it is blank. A list that was saved as text is read too."""
    if isinstance(cells.dtype, pl.List | pl.Array):
        lists = cells.cast(pl.List(pl.String))
    else:
        text = as_text(cells)
        mark = next((mark for mark in TAG_SEPARATORS if text.str.contains(mark, literal=True).any()), ";")
        lists = text.str.split(mark)
        if text.str.contains(r"^\[.*\]$|^\{.*\}$|^set\(\)$").all():
            inner = text.replace("set()", "[]").str.slice(1).str.head(-1)
            lists = inner.str.extract_all(r"""'[^']*'|"[^"]*"|[^,;|'"]+""").list.eval(pl.element().str.strip_chars("'\""))
    name = pl.element().str.strip_chars()
    return lists.list.eval(name.filter(~name.is_in(["", NO_TAGS])))


def join_tags(name: str, y: np.ndarray, tags: np.ndarray) -> pl.Series:
    """The rows of a matrix as text, with nulls for blanks."""
    _, first, codes = np.unique(np.packbits(y > 0, axis=1), axis=0, return_index=True, return_inverse=True)
    texts = [";".join(map(str, tags[row > 0])) for row in y[first]]
    return pl.Series(name, texts, pl.String).gather(codes).set(pl.Series(y[:, 0] < 0), None)


def read_tags(y: Any, n_rows: int) -> Labels:
    """A blank cell is a row with no tags. Only in a matrix can a row be unlabelled, by NaN."""
    labels = _from_matrix(y, n_rows)
    if labels is None:
        rows, names = _exploded(split_tags(as_series(y, n_rows, "sets of tags")))
        given = merge_spellings(factorise(names, len(names), "tags"))
        _check_names(given)
        labels = given._replace(codes=_indicators(rows, given.codes, n_rows, len(given.classes)))
    if not (labels.codes > 0).any():
        raise InputError("No row has a tag. Choose the column that holds them.")
    if n_bare := np.count_nonzero(~labels.codes.any(axis=1)):
        note = (
            f"No tags in {count(n_bare, 'row')}, which were audited for missing ones. If nobody has tagged them "
            "yet, leave them out."
        )
        labels = labels._replace(notes=(*labels.notes, note))
    return labels


def match_tags(values: Any, n_rows: int, tags: np.ndarray) -> Labels:
    """Re-checks or test rows, in the columns of ``tags`` and then of any new ones. A blank cell stays blank."""
    if (matrix := _from_matrix(values, n_rows)) is not None:
        if len(matrix.classes) != len(tags):
            raise InputError(f"There are {count(len(tags), 'tag')}, but {count(len(matrix.classes), 'column')} of them.")
        by_name = set(matrix.classes) == set(tags)
        return Labels(tags, matrix.codes[:, [[*matrix.classes].index(tag) for tag in tags]] if by_name else matrix.codes)
    lists = split_tags(as_series(values, n_rows, "sets of tags"))
    rows, names = _exploded(lists)
    given = read_checks(names, len(names), tags.astype(str))
    known = match_labels(given.classes, tags)
    new = given.classes[known < 0]
    known[known < 0] = len(tags) + np.arange(len(new))
    y = _indicators(rows, np.append(known, 0)[given.codes], n_rows, len(tags) + len(new))
    y[lists.is_null().to_numpy()] = y[rows[given.codes < 0]] = -1
    return Labels(np.append(tags, new) if len(new) else tags, y)


def _from_matrix(y: Any, n_rows: int) -> Labels | None:
    """None unless that is a frame or an array with a column for each tag, or lists of indicators."""
    names = getattr(y, "columns", None)
    if sparse.issparse(y):
        y = y.toarray()
    elif names is not None:
        y = as_frame(y).to_numpy()
    elif isinstance(y, list) and len({len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in y}) == 1:
        rows = np.array(y)
        y = rows if rows.ndim == 2 and rows.dtype.kind in "biuf" and np.isin(rows[rows == rows], (0, 1)).all() else y
    if getattr(y, "ndim", 1) != 2 or (y.shape[1] == 1 and y.dtype.kind in "OU"):
        return None
    if len(y) != n_rows:
        raise InputError(f"There are {count(n_rows, 'row')} of data but {len(y):,} of tags. Give one for each row.")
    blank = y != y
    if not np.isin(y[~blank], (0, 1)).all() or (blank.any(axis=1) != blank.all(axis=1)).any():
        raise InputError(
            "A matrix of tags holds only 0 and 1, or a whole row of NaN where the tags are not known. To give "
            "tags by name or number, give a list of them for each row."
        )
    labels = Labels(np.arange(y.shape[1]) if names is None else np.array([*map(str, names)]), np.where(blank, -1, y).astype(np.int8))
    return labels


def _exploded(lists: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """The row and the name of each use of a tag."""
    uses = lists.to_frame("tag").with_row_index("row").filter(pl.col("tag").list.len() > 0).explode("tag")
    return uses["row"].to_numpy(), uses["tag"]


def _indicators(rows: np.ndarray, codes: np.ndarray, n_rows: int, n_tags: int) -> np.ndarray:
    y = np.zeros((n_rows, n_tags), np.int8)
    y[rows, codes] = 1
    return y


def _check_names(uses: Labels) -> None:
    if (n_tags := len(uses.classes)) > min(MAX_TAGS, max(FEW_CLASSES, MOST_DISTINCT * len(uses.codes))):
        raise InputError(
            f"There are {n_tags:,} different tags in {count(len(uses.codes), 'use')}, such as "
            f"{listing(uses.classes[:3])}. Tags must recur, and number {MAX_TAGS:,} at most. Check that this "
            "column holds them, or leave out the rarest."
        )
    if joined := [name for name in uses.classes if ";" in name]:
        raise InputError(f"The tag {quote(joined[0])} holds a semicolon, which joins tags in the results. Rename it.")
