"""Sets of tags, given as joined text, lists or indicators, as an (n, t) matrix with -1 for a blank row."""

import re
from collections.abc import Container, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from .._errors import InputError
from .._wording import count, listing
from ._class_names import spelling_key
from ._columns import as_frame, as_series, as_text, check_length
from ._labels import FEW_CLASSES, MOST_DISTINCT, Labels, factorise, is_exact, merge_spellings
from ._opinions import extend_classes

NO_TAGS = "(none)"  # in a re-check, where a blank means that the row was not checked
MAX_TAGS = 1000
_SAVED_LIST = re.compile(r"[\[{](.*)[\]}]|set\(()\)")  # as Python, NumPy or JSON writes one
_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^,;|'"]+)""")


def split_tags(cell: str, whole: Container[str] = ()) -> list[str]:
    """Semicolons and bars part tags. So do commas, but for those in a name that is ``whole``."""
    if (saved := _SAVED_LIST.fullmatch(cell.strip())) and "]" not in (inner := saved[1] or ""):
        names = ["".join(item) for item in _ITEM.findall(inner)]
    else:
        pieces = map(str.strip, re.split("[;|]", cell))
        names = [name for piece in pieces for name in ([piece] if piece in whole else piece.split(","))]
    return [name for name in map(str.strip, names) if name not in ("", NO_TAGS)]


def whole_names(cells: Sequence[str]) -> set[str]:
    """Tags such as "Cancer, lung": another mark joins the column's tags, and some part never stands alone."""
    pieces = [re.split("[;|]", cell) for cell in cells]
    if all(len(some) == 1 for some in pieces):
        return {name for cell in cells for name in split_tags(cell) if "," in name}
    names = {piece.strip() for some in pieces for piece in some}
    keys = set(map(spelling_key, names))
    return {name for name in names if not set(map(spelling_key, split_tags(name))) <= keys}


def join_tags(name: str, y: np.ndarray, tags: np.ndarray) -> pl.Series:
    """The rows of a matrix as text, with nulls for blanks."""
    packed, names = np.packbits(y > 0, axis=1).copy(order="C"), as_text(pl.Series(tags)).to_numpy()
    _, first, codes = np.unique(
        packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True
    )
    texts = pl.Series(name, [";".join(names[row > 0]) for row in y[first]], pl.String)
    return texts.gather(codes).set(pl.Series(y[:, 0] < 0), None)


def read_tags(y: Any, n_rows: int) -> Labels:
    """A blank cell is a row with no tags. Only in a matrix can a row be unlabelled, by NaN."""
    labels = _from_matrix(y, n_rows) or _from_cells(as_series(y, n_rows, "sets of tags"))
    if not (labels.codes > 0).any():
        raise InputError("No row has a tag. Choose the column that holds them.")
    if n_bare := int(np.count_nonzero(~labels.codes.any(axis=1))):
        note = (
            f"A row with no tags was audited for missing ones: {count(n_bare, 'row')}. If nobody has tagged "
            "such rows yet, leave them out."
        )
        labels = labels._replace(notes=(*labels.notes, note))
    return labels


def match_tags(values: Any, n_rows: int, tags: np.ndarray) -> Labels:
    """Re-checks or test rows, in the columns of ``tags`` and then of any new ones. A blank stays blank."""
    if (matrix := _from_matrix(values, n_rows)) is not None:
        if len(matrix.classes) != len(tags):
            raise InputError(
                f"There are {count(len(tags), 'tag')}, but {count(len(matrix.classes), 'column')} of them."
            )
        names = matrix.classes.tolist()
        order = [names.index(tag) for tag in tags] if set(names) == set(tags) else slice(None)
        return Labels(tags, matrix.codes[:, order])
    cells = _distinct(as_series(values, n_rows, "sets of tags"))
    owner, uses = _uses(cells.classes, set(map(str, tags)))
    given = extend_classes(tags, uses, len(uses), "A re-check")
    y = np.zeros((len(cells.classes) + 1, len(given.classes)), np.int8)
    y[owner, given.codes] = 1
    y[-1] = y[owner[given.codes < 0]] = -1  # a blank, or no answer
    return Labels(given.classes, y[cells.codes])


def _from_matrix(y: Any, n_rows: int) -> Labels | None:
    """None unless that has a column of indicators for each tag."""
    names = getattr(y, "columns", None)
    if sparse.issparse(y):
        y = y.toarray()
    elif names is not None:
        y = as_frame(y).to_numpy()
    elif isinstance(y, list) and all(isinstance(row, list | tuple | np.ndarray) for row in y):
        is_rectangle = len(set(map(len, y))) == 1 and len(y[0]) > 0
        if is_rectangle and all(cell in (0, 1) or cell != cell for row in y for cell in row):
            y = np.array(y)
    if getattr(y, "ndim", 1) != 2 or (y.shape[1] == 1 and y.dtype.kind in "OU"):
        return None
    check_length(y, n_rows, "rows of tags")
    blank = y != y
    if not np.isin(y[~blank], (0, 1)).all() or (blank.any(axis=1) != blank.all(axis=1)).any():
        raise InputError(
            "A matrix of tags holds only 0 and 1, or a whole row of NaN where they are not known. To give "
            "tags by name or by number, give a list of them for each row."
        )
    tags = np.arange(y.shape[1]) if names is None else np.array(list(map(str, names)))
    _check_number(tags, y.size)
    return Labels(tags, np.where(blank, -1, y).astype(np.int8))


def _from_cells(column: pl.Series) -> Labels:
    """Numbered tags are integers, in their numeric order. Those of a column of numbers are floats."""
    cells = _distinct(column)
    owner, uses = _uses(cells.classes, whole_names(cells.classes.tolist()))
    if column.dtype.is_numeric():
        given = factorise(uses.cast(pl.Float64), len(uses), "tags")
    elif uses.str.contains(r"^(0|[1-9][0-9]{0,8})$").all():
        given = factorise(uses.cast(pl.Int64), len(uses), "tags")
    else:
        given = factorise(uses, len(uses), "tags")
        given = given if is_exact(column) else merge_spellings(given)
    _check_number(given.classes, int(cells.sizes[owner].sum()))
    y = np.zeros((len(cells.classes) + 1, len(given.classes)), np.int8)
    y[owner, given.codes] = 1
    return given._replace(codes=y[cells.codes])


def _distinct(column: pl.Series) -> Labels:
    """The different cells as text, so that each is split once."""
    if isinstance(column.dtype, pl.List | pl.Array):
        column = column.cast(pl.List(pl.String)).list.join(";") + ";"
    is_text = isinstance(column.dtype, pl.Categorical | pl.Enum)
    return factorise(column if is_text else as_text(column), len(column), "sets of tags")


def _uses(cells: np.ndarray, whole: Container[str]) -> tuple[np.ndarray, pl.Series]:
    """The cell and the name of each use of a tag."""
    lists = [split_tags(cell, whole) for cell in cells.tolist()]
    owner = np.repeat(np.arange(len(lists)), np.array(list(map(len, lists)), int))
    return owner, pl.Series([name for names in lists for name in names], dtype=pl.String)


def _check_number(tags: np.ndarray, n_uses: int) -> None:
    if len(tags) > min(MAX_TAGS, max(FEW_CLASSES, MOST_DISTINCT * n_uses)):
        raise InputError(
            f"There are {len(tags):,} different tags, such as {listing(tags[:3])}. Tags must recur, and may "
            f"number {MAX_TAGS:,} at most. Check that this column holds them, or leave out the rarest."
        )
