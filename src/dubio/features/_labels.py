"""Labels and groups, of any type and with blanks, as integer codes."""

from collections import defaultdict
from hashlib import blake2b
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import polars as pl
from sklearn.utils import column_or_1d

from .._errors import InputError
from .._limits import MAX_CLASSES
from .._wording import count, listing, quote

MOST_DISTINCT = 0.8  # of the labelled rows; more classes than that is an ID or a measurement
FEW_CLASSES = 5  # so few are never suspect, however small the table


class Labels(NamedTuple):
    classes: np.ndarray  # (c,) sorted, in the labels' own type
    codes: np.ndarray  # (n,) positions in classes, or -1 for a blank
    notes: tuple[str, ...] = ()


def spelling_key(text: str) -> str:
    """What is left of a label once case and outer spaces are set aside."""
    return normalize("NFC", text.strip()).casefold()


def encode_labels(y: Any, n_rows: int) -> Labels:
    """Code the labels, merging those that differ only in case or outer spaces."""
    if y is None:
        raise InputError("Training requires y to be passed, but the target y is None.")
    labels = _factorise(y, n_rows, "labels")
    if labels.classes.dtype.kind == "U":
        labels = _merge_spellings(labels)
    n_classes, n_labelled = len(labels.classes), int(np.sum(labels.codes >= 0))
    if n_classes == 0:
        raise InputError("Every label is blank. Choose the column that holds the classes.")
    if n_classes > max(FEW_CLASSES, MOST_DISTINCT * n_labelled):
        raise InputError(
            f"Nearly every label differs ({n_classes:,} values in {count(n_labelled, 'row')}), as in an ID "
            "or a continuous measurement. Choose the column that holds the classes."
        )
    if n_classes > MAX_CLASSES:
        raise InputError(
            f"The labels name {n_classes:,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that this column holds the classes, or split the data by broader category."
        )
    return labels


def group_codes(groups: Any, n_rows: int) -> np.ndarray | None:
    """Dense codes for the groups. A row with a blank group stands alone."""
    if groups is None:
        return None
    names, codes, _ = _factorise(groups, n_rows, "groups")
    blank = codes < 0
    codes[blank] = len(names) + np.arange(blank.sum())
    return codes


def group_keys(groups: Any, n_rows: int, start: int = 0) -> np.ndarray | None:
    """Keys that are equal for equal groups, whichever process or part of a batch computes them.

    A row with a blank group is keyed by its position in the batch, which begins at ``start``.
    """
    if groups is None:
        return None
    names, codes, _ = _factorise(groups, n_rows, "groups")
    digests = b"".join(blake2b(str(name).encode(), digest_size=8).digest() for name in names)
    keys = np.arange(start, start + n_rows, dtype=np.uint64)
    keys[codes >= 0] = np.frombuffer(digests, "<u8")[codes[codes >= 0]]
    return keys


def _factorise(column: Any, n_rows: int, what: str) -> Labels:
    present, values = _drop_blanks(column)
    if len(present) != n_rows:
        raise InputError(
            f"There are {count(n_rows, 'row')} of data but {len(present):,} {what}. Give one for each row."
        )
    classes, inverse = np.unique(values, return_inverse=True)
    codes = np.full(n_rows, -1)
    codes[present] = inverse
    return Labels(classes, codes)


def _drop_blanks(column: Any) -> tuple[np.ndarray, np.ndarray]:
    """Which entries are filled, and those entries. Blanks go first, so that integers stay integers."""
    if isinstance(column, pl.Series):
        present, values = column.is_not_null().to_numpy(writable=True), column.drop_nulls().to_numpy()
    elif hasattr(column, "notna") and column.ndim == 1:  # a pandas series
        present, values = np.array(column.notna()), np.asarray(column.dropna())
    else:
        is_list = isinstance(column, list | tuple)  # NumPy would turn a NaN among strings into "nan"
        values = column_or_1d(np.asarray(column, dtype=object if is_list else None), warn=True)
        present = np.ones(len(values), bool)

    def keep(filled: np.ndarray) -> np.ndarray:
        present[present] = filled
        return values[filled]

    if values.dtype == object:
        filled = [value is not None and _equals_itself(value) for value in values]
        values = np.array(keep(np.array(filled, bool)).tolist())
        if values.dtype == object:
            values = values.astype(str)
    if values.dtype.kind in "ST":
        values = np.array(values.tolist()).astype(str)
    if values.dtype.kind == "U":
        values = keep(np.strings.strip(values) != "")
    elif values.dtype.kind == "f":
        values = keep(~np.isnan(values))
        if np.isinf(values).any():
            raise InputError("Input y contains infinity, which cannot name a class. Leave it blank instead.")
    return present, values


def _equals_itself(value: Any) -> bool:
    """False for NaN, NaT and pandas' NA, whose comparisons have no truth value."""
    same = value == value
    return isinstance(same, bool | np.bool_) and bool(same)


def _merge_spellings(labels: Labels) -> Labels:
    """Give each class its commonest spelling."""
    sizes = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.classes))
    spellings: dict[str, list[str]] = defaultdict(list)
    for index in np.argsort(-sizes, kind="stable"):
        spelling = str(labels.classes[index])
        spellings[spelling_key(spelling)].append(spelling)
    merged = [forms for forms in spellings.values() if len(forms) > 1]
    if not merged:
        return labels
    chosen = {form: forms[0].strip() if forms[1:] else form for forms in spellings.values() for form in forms}
    classes, recode = np.unique([chosen[form] for form in labels.classes], return_inverse=True)
    examples = "; ".join(f"{listing(forms)} as {quote(chosen[forms[0]])}" for forms in merged[:3])
    more = f"; and likewise {count(len(merged) - 3, 'more class', 'more classes')}" if merged[3:] else ""
    note = f"Labels that differ only in case or outer spaces were read as one class: {examples}{more}."
    return Labels(classes, np.append(recode, -1)[labels.codes], (note,))
