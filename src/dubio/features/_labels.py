"""Labels and groups, of any type and with blanks, as integer codes."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._limits import MAX_CLASSES
from .._wording import count, listing, quote
from ..stats._groups import count_codes
from ._class_names import EXACT, ClassNames, spelling_key, unlabelled_code
from ._columns import check_length, from_cells, is_opaque, joined, unwrap

MOST_DISTINCT = 0.8  # of the labelled rows; more classes than that is an ID or a measurement
FEW_CLASSES = 5  # so few are never suspect, however small the table
MANY_NUMBERS = 10  # more numeric labels than this may be a measurement
SLIP_SHARE = 0.1  # of the rows; a spelling that is commoner may be meant
TAGS, VALUE = "--tags (in Python, TagAuditor)", "--value (in Python, ValueAuditor)"
JOINED_SHARE = 0.01  # of the rows; fewer labels like "a;b" are slips, and not tags


class Labels(NamedTuple):
    classes: np.ndarray  # (c,) sorted, in the labels' own type; or the tags; none for numbers
    codes: np.ndarray  # (n,) positions in classes or numbers, or (n, t) indicators of tags; see `filled`
    notes: tuple[str, ...] = ()

    @property
    def sizes(self) -> np.ndarray:
        return count_codes(self.codes, len(self.classes))


def are_classes(y: np.ndarray) -> bool:
    """Whether these `Labels.codes` are of classes, and not numbers or tags."""
    return y.ndim == 1 and y.dtype.kind == "i"


def is_exact(labels: Any) -> bool:
    """Whether the labels are to be taken just as they are spelt."""
    return isinstance(labels, pl.Series) and isinstance(labels.dtype, pl.Enum)


def as_exact(labels: pl.Series) -> pl.Series:
    text = labels.cast(pl.String)
    return text.cast(pl.Enum(text.drop_nulls().unique().sort()))


def match_labels(values: Any, classes: np.ndarray) -> np.ndarray:
    """(n,) the position in ``classes`` of each value, or -1 unless it has just one candidate."""
    given = factorise(values, len(values), "labels")
    found = map(ClassNames(classes).candidates, map(str, given.classes))
    return np.array([*(some[0] if len(some) == 1 else -1 for some in found), -1], np.int32)[given.codes]


def encode_labels(y: Any, n_rows: int) -> Labels:
    """Code the labels, merging those with one `spelling_key`. An Enum's are taken exactly as they are."""
    labels = factorise(y, n_rows, "labels")
    if not len(labels.classes):
        raise InputError("Every label is blank. Choose the column that holds the classes.")
    if not is_exact(y):
        if labels.classes.dtype.kind == "U":
            labels = merge_spellings(labels)
        _refuse_measurement(labels)
        _refuse_tags(labels)
        labels = _without_code(labels, getattr(y, "name", None))
    n_classes, n_labelled = len(labels.classes), int(np.sum(labels.codes >= 0))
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


def factorise(column: Any, n_rows: int, what: str) -> Labels:
    """The column's different entries as the classes."""
    names, codes = _coded(column, n_rows, what)
    classes = names.to_numpy(writable=True)
    return Labels(classes.astype(str) if classes.dtype == object else classes, codes)


def group_codes(groups: Any, n_rows: int) -> np.ndarray | None:
    """Dense codes for the groups, if there are any."""
    return None if groups is None else blanks_apart(_coded(groups, n_rows, "groups")[1])


def blanks_apart(codes: np.ndarray) -> np.ndarray:
    """In place, each -1 is given a new code of its own: a row with a blank group stands alone."""
    blank = codes < 0
    codes[blank] = codes.max(initial=-1) + 1 + np.arange(np.count_nonzero(blank))
    return codes


def without(labels: Labels, blank: np.ndarray) -> Labels:
    """The labels with the classes of that mask made blank."""
    recode = np.append(np.where(blank, -1, np.cumsum(~blank) - 1), -1).astype(np.int32)
    return Labels(labels.classes[~blank], recode[labels.codes], labels.notes) if blank.any() else labels


def _coded(column: Any, n_rows: int, what: str) -> tuple[pl.Series, np.ndarray]:
    """The distinct entries in order, and (n,) codes. Polars codes text, which keeps it compact."""
    column = _one_name_each(unwrap(column))
    check_length(column, n_rows, what)
    if column.dtype in (pl.String, pl.Null, pl.Decimal, pl.Time):
        column = column.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        distinct = column.drop_nulls().unique()
        table = pl.DataFrame({"name": distinct.cast(pl.String), "key": distinct.to_physical()})
        names, keys = table.filter(pl.col("name").str.strip_chars() != "").sort("name").get_columns()
        recode = np.full(int(table["key"].to_numpy().max(initial=0)) + 2, -1, np.int32)
        recode[keys.to_numpy()] = np.arange(len(keys))
        return names, recode[column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()]
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if column.is_infinite().any():
            raise InputError("Input y contains infinity, which cannot name a class. Leave it blank instead.")
    names = column.drop_nulls().unique().sort()
    codes = names.search_sorted(column).cast(pl.Int32).set(column.is_null(), -1)
    return names, codes.to_numpy(writable=True)


def _one_name_each(cells: pl.Series | list[Any]) -> pl.Series:
    """A tuple, as of a MultiIndex, is joined into one name. A list is refused."""
    if isinstance(cells, pl.Series):
        return _one_name_each(unwrap(cells.to_list())) if is_opaque(cells) else cells
    if all(isinstance(cell, list | tuple | np.ndarray) and len(cell) == 1 for cell in cells):
        cells = [*unwrap([cell[0] for cell in cells])]  # the rows of a table of one column
    if any(issubclass(kind, list | set | np.ndarray) for kind in set(map(type, cells))):
        raise InputError(f"A row has a list, where one name is needed. For lists of tags, use {TAGS}.")
    return from_cells("", [joined(cell) if isinstance(cell, tuple) else cell for cell in cells])


def merge_spellings(labels: Labels) -> Labels:
    """Give each class its commonest spelling."""
    sizes, spellings = labels.sizes, defaultdict[str, list[str]](list)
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
    chosen = {form: forms[0].strip() for forms in merged for form in forms}
    classes, recode = np.unique([chosen.get(form, form) for form in labels.classes], return_inverse=True)
    examples = "; ".join(f"{listing(forms)} as {quote(chosen[forms[0]])}" for forms in merged[:3])
    if len(merged) > 3:
        examples += f"; and likewise {count(len(merged) - 3, 'more class', 'more classes')}"
    note = (
        f"Labels that differ only in case, spacing or a final .0 were read as one class: "
        f"{examples}. To keep them apart, use {EXACT}."
    )
    return Labels(classes, np.append(recode, -1).astype(np.int32)[labels.codes], (note,))


def _differ_in_case(labels: Labels, sizes: np.ndarray) -> bool:
    common = [str(name).strip() for name in labels.classes[sizes > SLIP_SHARE * sizes.sum()]]
    return len(set(common)) > len({name.casefold() for name in common})


def _numbers(labels: Labels) -> pl.Series:
    return pl.Series(labels.classes.astype(str)).str.replace(",", ".").cast(pl.Float64, strict=False)


def _refuse_measurement(labels: Labels) -> None:
    """Numbered classes each have their rows. A rounded measurement has many values that few rows have."""
    numbers, sizes = _numbers(labels), labels.sizes
    if len(numbers) <= FEW_CLASSES or numbers.null_count() > len(numbers) / 10:
        return
    if (numbers != numbers.floor()).any():
        is_measurement = np.mean(sizes <= 2) > 0.1 or len(sizes) > 5 * MANY_NUMBERS
    else:
        is_measurement = np.mean(sizes == 1) > 0.25 and sizes.mean() < 3
    if is_measurement and len(numbers) > min(MANY_NUMBERS, MOST_DISTINCT * sizes.sum()):
        raise InputError(
            f"The label is a continuous measurement, not a class: it has {len(sizes):,} different numbers, "
            f"such as {listing(labels.classes[:3])}. To audit the numbers, use {VALUE}. If each does name a "
            f"class, say so with {EXACT}."
        )


def _refuse_tags(labels: Labels) -> None:
    """Joined tags also stand alone, or change places. The parts of "Cancer, lung" do neither."""
    if not _numbers(labels).null_count():
        return
    names = [[part.strip(" []'\"") for part in re.split(r"[;,|]", name)] for name in map(str, labels.classes)]
    joined_up = [k for k, parts in enumerate(names) if len(parts) > 1]
    places, sizes = defaultdict(set), labels.sizes
    for k in joined_up:
        for place, part in enumerate(names[k]):
            places[part].add(place)
    alone = {parts[0] for parts in names if len(parts) == 1}
    n_tags = sum(part in alone or len(where) > 1 for part, where in places.items())
    if n_tags >= max(2, len(places) / 2) and sizes[joined_up].sum() >= max(2, JOINED_SHARE * sizes.sum()):
        raise InputError(
            f"The labels look like joined tags, such as {listing(labels.classes[joined_up[:3]])}. To audit "
            f"each tag, use {TAGS}. If each combination is a class of its own, say so with {EXACT}."
        )


def _without_code(labels: Labels, column: object) -> Labels:
    """Rows with a code for no label are unlabelled."""
    names, sizes = list(map(str, labels.classes)), labels.sizes
    if (k := unlabelled_code(names)) is not None:
        note = (
            f"The label {names[k]} was read as no label, in {count(int(sizes[k]), 'row')}. "
            f"If it is a class, say so with {EXACT}."
        )
        return without(labels._replace(notes=(*labels.notes, note)), np.arange(len(names)) == k)
    if set(map(spelling_key, names)) != {"-1", "0", "1"}:
        return labels
    note = (
        "The labels -1, 0 and 1 were read as three classes. If -1 means no label, say so with --missing "
        f"{quote(str(column or 'label') + '=-1')} (in Python, make those labels None)."
    )
    return labels._replace(notes=(*labels.notes, note))
