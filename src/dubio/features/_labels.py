"""Labels and groups, of any type and with blanks, as integer codes."""

import re
from collections import Counter, defaultdict
from hashlib import blake2b
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import polars as pl
from sklearn.utils import column_or_1d

from .._errors import InputError
from .._limits import MAX_CLASSES
from .._wording import count, listing, quote
from ._columns import joined

MOST_DISTINCT = 0.8  # of the labelled rows; more classes than that is an ID or a measurement
FEW_CLASSES = 5  # so few are never suspect, however small the table
MANY_NUMBERS = 10  # more numeric labels than this may be a measurement
SLIP_SHARE = 0.1  # of the rows; a spelling that is commoner may be meant
EXACT = "--exact-labels (in Python, give the labels as a polars Enum)"

_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}|(-?\d+)\.0{4,}")  # 1.000 may be a thousand


class Labels(NamedTuple):
    classes: np.ndarray  # (c,) sorted, in the labels' own type
    codes: np.ndarray  # (n,) positions in classes, or -1 for a blank
    notes: tuple[str, ...] = ()


def spelling_key(text: str) -> str:
    """What is left of a label once case, outer spaces and the .0 of a whole number are set aside."""
    key = normalize("NFC", text.strip()).casefold()
    return (whole[1] or whole[2]) if (whole := _WHOLE.fullmatch(key)) else key


def match_labels(values: Any, classes: np.ndarray) -> np.ndarray:
    """(n,) the position in ``classes`` of each value, or -1 for a blank or any other name.

    The exact spelling comes first. Failing that, a value names the one class that has its `spelling_key`.
    """
    given, names = factorise(values, len(values), "labels"), [str(name) for name in classes]
    exact, sharing = {name: k for k, name in enumerate(names)}, Counter(map(spelling_key, names))
    alike = {key: k for k, name in enumerate(names) if sharing[key := spelling_key(name)] == 1}
    found = [exact.get(name.strip(), alike.get(spelling_key(name), -1)) for name in map(str, given.classes)]
    return np.array([*found, -1])[given.codes]


def encode_labels(y: Any, n_rows: int) -> Labels:
    """Code the labels, merging those with one `spelling_key`. An Enum's are taken exactly as they are."""
    if y is None:
        raise InputError("Training requires y to be passed, but the target y is None.")
    labels = factorise(y, n_rows, "labels")
    exact = isinstance(y, pl.Series) and isinstance(y.dtype, pl.Enum)
    if labels.classes.dtype.kind == "U" and not exact:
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
    if exact:
        return labels
    numbers = pl.Series(labels.classes.astype(str)).str.replace(",", ".").cast(pl.Float64, strict=False)
    _refuse_measurement(labels, numbers)
    return labels._replace(notes=labels.notes + _code_notes(labels, numbers, getattr(y, "name", None)))


def group_codes(groups: Any, n_rows: int) -> np.ndarray | None:
    """Dense codes for the groups. A row with a blank group stands alone."""
    if groups is None:
        return None
    names, codes, _ = factorise(groups, n_rows, "groups")
    blank = codes < 0
    codes[blank] = len(names) + np.arange(blank.sum())
    return codes


def group_names(groups: Any, n_rows: int) -> np.ndarray | None:
    """The name of each of `group_codes`' codes, as objects. A blank group's is None."""
    if groups is None:
        return None
    names, codes, _ = factorise(groups, n_rows, "groups")
    return np.array([*names.tolist(), *[None] * int(np.sum(codes < 0))], dtype=object)


def group_keys(groups: Any, n_rows: int, start: int = 0) -> np.ndarray | None:
    """Keys that are equal for equal groups, whichever process or part of a batch computes them.

    A row with a blank group is keyed by its position in the batch, which begins at ``start``.
    """
    if groups is None:
        return None
    names, codes, _ = factorise(groups, n_rows, "groups")
    digests = b"".join(blake2b(str(name).encode(), digest_size=8).digest() for name in names)
    keys = np.arange(start, start + n_rows, dtype=np.uint64)
    keys[codes >= 0] = np.frombuffer(digests, "<u8")[codes[codes >= 0]]
    return keys


def factorise(column: Any, n_rows: int, what: str) -> Labels:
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
    if hasattr(column, "to_flat_index") and column.nlevels > 1:  # a pandas MultiIndex
        column = column.tolist()
    if isinstance(column, list | tuple) and column and all(isinstance(entry, tuple) for entry in column):
        column = [joined(entry) if len(entry) > 1 else entry for entry in column]
    if np.ma.is_masked(column):
        column = column.ravel().tolist()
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
        entries = keep(np.array(filled, bool))
        values = np.array([joined(entry) if isinstance(entry, tuple) else entry for entry in entries])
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
    if len(spellings) == 1 and _differ_in_case(labels, sizes):
        raise InputError(
            f"The labels {listing(merged[0])} differ only in case, which would leave one class. "
            f"If they are different classes, say so with {EXACT}. If not, spell them alike."
        )
    chosen = {form: forms[0].strip() if forms[1:] else form for forms in spellings.values() for form in forms}
    classes, recode = np.unique([chosen[form] for form in labels.classes], return_inverse=True)
    examples = "; ".join(f"{listing(forms)} as {quote(chosen[forms[0]])}" for forms in merged[:3])
    more = f"; and likewise {count(len(merged) - 3, 'more class', 'more classes')}" if merged[3:] else ""
    note = (
        f"Labels that differ only in case, outer spaces or a final .0 were read as one class: "
        f"{examples}{more}. To keep them apart, use {EXACT}."
    )
    return Labels(classes, np.append(recode, -1)[labels.codes], (note,))


def _differ_in_case(labels: Labels, sizes: np.ndarray) -> bool:
    common = [str(name).strip() for name in labels.classes[sizes > SLIP_SHARE * sizes.sum()]]
    return len(set(common)) > len({name.casefold() for name in common})


def _refuse_measurement(labels: Labels, numbers: pl.Series) -> None:
    """Numbered classes each have their rows. A rounded measurement has many values that few rows have."""
    if len(numbers) <= MANY_NUMBERS or numbers.null_count() > len(numbers) / 10:
        return
    sizes = np.bincount(labels.codes[labels.codes >= 0])
    if (numbers != numbers.floor()).any():
        is_measurement = np.mean(sizes <= 2) > 0.1 or len(sizes) > 5 * MANY_NUMBERS
    else:
        is_measurement = np.mean(sizes == 1) > 0.25 and sizes.mean() < 3
    if is_measurement:
        raise InputError(
            f"The label is a continuous measurement, not a class: it has {len(sizes):,} different numbers, "
            f"such as {listing(labels.classes[:3])}. Choose the column that holds the classes, or bin this "
            f"one. If each number does name a class, say so with {EXACT}."
        )


def _code_notes(labels: Labels, numbers: pl.Series, name: object) -> tuple[str, ...]:
    """On a lone negative label beside two or more others, which often stands for no label at all."""
    negative = (numbers < 0).arg_true()
    if len(negative) != 1 or len(numbers) < 3 or not re.fullmatch(r"-(1|9+)", f"{numbers[negative[0]]:g}"):
        return ()
    code, n_rows = f"{numbers[negative[0]]:g}", int(np.sum(labels.codes == negative[0]))
    option = f"{name or 'label'}={code}"
    return (
        f"The label {code} was read as a class, of {count(n_rows, 'row')}. If it means that they are "
        f"unlabelled, say so with --missing {quote(option)} (in Python, make those labels None).",
    )
