"""The sheet of rows to re-check: as it goes out, and as people bring it back."""

from collections.abc import Callable, Sequence
from functools import cache
from math import isclose
from typing import Any

import polars as pl

from ..._errors import InputError
from ..._wording import listing, quote
from ...features._cell_types import spelt_numbers
from ...features._class_names import ClassNames, is_no_answer, may_become, spelling_key
from ...features._columns import as_text
from ...features._labels import as_exact
from ...features._tags import NO_TAGS, split_tags, whole_names
from .._dataset import Dataset
from .._overrides import Reading
from .._table import LABEL_NAMES
from ._attachment import FINGERPRINT, ROW, Attachment, read_attachment, side_reading
from ._fingerprints import fingerprints
from ._matching import CHANGED, Matched, match_rows

TYPES: dict[str, Any] = {"label": pl.String, "value": pl.Float64, "tags": pl.List(pl.String)}
SHOWN_ROUNDED = 5e-3  # a spreadsheet may save a recorded value with no more digits than it shows


def sheet_to_check(dataset: Dataset, rows: pl.DataFrame, target: str = "label") -> pl.DataFrame:
    """From some of the result's rows."""
    shown = (ROW, "source", "id", "group", "split", "image", "text", target, f"suggested_{target}")
    return rows.select(
        *(name for name in shown if name in rows),
        pl.Series(f"checked_{target}", [None] * len(rows), pl.String),
        fingerprints(dataset, rows[ROW].to_numpy() - 1),
    )


def read_checks(
    dataset: Dataset,
    sources: Sequence[Any],
    how: Reading,
    *,
    target: str = "label",
    exact: bool = False,
    classes: Sequence[Any] | None = None,
) -> tuple[pl.Series | None, list[str]]:
    """(n,) what the re-checks found, null where there is none, and notes. One that is repeated counts once.

    Names are matched to the ``classes``, which are by default the table's own.
    """
    if not sources:
        return None, []
    how, notes = side_reading(how, dataset.inputs[0].table), list[str]()
    read = _reader(dataset, how, target, exact, classes)
    found: dict[int, tuple[Any, str, str]] = {}
    for source in sources:
        side = read_attachment(source, how, "checked", (f"checked_{target}", f"suggested_{target}"))
        side, answers, (entries, positions, is_sure) = _answers(dataset, side, how, target)
        undecided, notes = [], notes + side.cautions
        for entry, position, written in zip(entries, positions.tolist(), answers[entries], strict=True):
            try:
                answer = read(written)
            except InputError as error:
                raise side.fault(entry, str(error)) from error
            if answer is None:
                undecided.append(written)
                continue
            first = found.setdefault(position, (answer, written, side.line(entry)))
            if first[0] != answer:
                raise InputError(
                    f"Two re-checks of row {position + 1} conflict: {quote(first[1])} on {first[2]}, and "
                    f"{quote(written)} on {side.line(entry)}. Keep the one that is right."
                )
        if undecided:
            notes.append(f"In {side.place}, read as no answer: {listing(dict.fromkeys(undecided))}.")
        if not len(entries):
            notes.append(f"{side.place} holds no re-check yet. Write what you find in checked_{target}.")
        elif not is_sure and side.column(ROW):
            notes.append(f"{side.place} has no IDs or fingerprints, so the rows must keep their order.")
    if not found:
        return None, notes
    slots = pl.repeat(None, len(dataset), dtype=pl.UInt32, eager=True).scatter([*found], range(len(found)))
    answers = pl.Series("checked", [first[0] for first in found.values()], TYPES[target])
    if target == "label":
        answers = as_exact(answers) if exact else answers.cast(pl.Categorical)
    return answers.gather(slots), notes


def names_rows(source: Any, how: Reading) -> bool:
    """Whether it is a file from the report that names some of a batch's rows, for `read_checks`."""
    try:
        return read_attachment(source, side_reading(how), "labels").column(FINGERPRINT) is not None
    except InputError:  # whoever reads it as labels will say why
        return False


def _answers(
    dataset: Dataset, side: Attachment, how: Reading, target: str
) -> tuple[Attachment, pl.Series, Matched]:
    """Each line's answer as text, and the rows of those that are filled in."""
    side, answer, recorded = _columns(dataset, side, target)
    answers = side.answers(answer, how, dataset.roles.target)
    if isinstance(side.frame[answer].dtype, pl.List):
        answers = answers.set(side.frame[answer].list.len() == 0, NO_TAGS)
    keys = [name for name in side.frame.columns if name not in (answer, recorded)]
    matched = match_rows(dataset, side, keys, answers.is_not_null())
    if recorded and dataset.roles.target:
        answers = answers.replace(_rewritten(dataset, side, recorded, answers, matched, target))
    return side, answers, matched


def _columns(dataset: Dataset, side: Attachment, target: str) -> tuple[Attachment, str, str | None]:
    """The column of the answers, and any that repeats what the table had recorded."""
    checked, names = f"checked_{target}", side.frame.columns
    recorded = side.column(target, dataset.roles.target, *LABEL_NAMES)
    if answer := side.column(checked, "checked"):
        return side, answer, recorded
    if side.column(f"suggested_{target}") or not (recorded or len(names) <= 2) or names == [ROW]:
        raise InputError(
            f"{side.place} has the columns {listing(names)}. Re-checks need what you found in a column "
            f"{checked}, and a column row as in rows.csv, or id."
        )
    if recorded:
        return side, recorded, None
    if names[1:] and (ids := dataset.ids) is not None and (ids == names[0]).any():  # it had no header
        frame = pl.concat([pl.DataFrame([names], names, orient="row"), side.frame], how="vertical_relaxed")
        side = side._replace(frame=frame, lines=pl.Series([side.lines[0] - 1, *side.lines]))
    return side, names[0] if side.column(ROW, "id") == names[-1] else names[-1], None


def _rewritten(
    dataset: Dataset, side: Attachment, recorded: str, answers: pl.Series, matched: Matched, target: str
) -> dict[str, str]:
    """The classes that a spreadsheet has rewritten, as the sheet's labels show. Other changes are refused."""
    labels = dataset.labels
    assert labels is not None
    keys = {spelling_key(name) for name in as_text(labels.unique()).drop_nulls()} if target == "label" else ()
    meant, said = dict[str, str](), set(answers)
    pairs = zip(side.text(recorded)[matched.entries], as_text(labels[matched.positions]), strict=True)
    for entry, position, (written, own) in zip(*matched[:2], pairs, strict=True):
        if written is None or own is None or _is_same(written, own, target):
            continue
        is_class = spelling_key(written) in keys
        if may_become(own, written) and (is_class or not _is_same(meant.get(written, own), own, target)):
            raise side.fault(
                entry,
                f"a spreadsheet has made {quote(written)} of {quote(own)}, so that two classes cannot be "
                "told apart. Fill in to-check.xlsx instead, whose cells stay text.",
            )
        is_harmless = matched.is_sure and written not in said  # whatever changed it, no answer depends on it
        is_rewritten = target == "label" and not is_class and (is_harmless or may_become(own, written))
        if not is_rewritten or not _is_same(meant.setdefault(written, own), own, target):
            raise side.fault(
                entry,
                f"the {target} is {quote(written)}, and row {position + 1} now has {quote(own)}. {CHANGED}, "
                f"not a corrected copy, and write what you found only in the column checked_{target}.",
            )
    return meant


def _is_same(written: str, own: str, target: str) -> bool:
    if target == "tags":
        return {*map(spelling_key, split_tags(written))} == {*map(spelling_key, split_tags(own))}
    if target == "value":
        numbers = spelt_numbers(pl.Series([written, own])).select("point", "comma").rows()
        pairs = [(one, other) for one in numbers[0] for other in numbers[1] if None not in (one, other)]
        return not pairs or any(isclose(*pair, rel_tol=SHOWN_ROUNDED, abs_tol=1e-6) for pair in pairs)
    return spelling_key(written) == spelling_key(own)


def _reader(
    dataset: Dataset, how: Reading, target: str, exact: bool, classes: Sequence[Any] | None
) -> Callable[[str], Any]:
    """What turns a written answer into a class, a number or a list of tags, or None for no answer."""
    if target == "value":
        return lambda written: _number(written, how.decimal)
    if classes is None:
        labels = dataset.labels
        classes = [] if labels is None else as_text(labels.unique()).drop_nulls().sort().to_list()
    if target == "label":
        return cache(ClassNames(classes, "the re-check", exact=exact).meaning)
    whole = whole_names([*map(str, classes)])
    names = ClassNames(
        sorted({tag for cell in classes for tag in split_tags(str(cell), whole)}), "the re-check", exact=exact
    )

    def tags(written: str) -> list[str] | None:
        meant = {names.meaning(tag) for tag in split_tags(written, whole)}
        if meant <= {None}:
            return [] if written.casefold() in (NO_TAGS, "none") else None
        return sorted(filter(None, meant))

    return tags


def _number(written: str, decimal: str | None) -> float | None:
    point, comma, _, is_limit, is_percent, _ = spelt_numbers(pl.Series([written])).row(0)
    if point is None and comma is None and is_no_answer(written):
        return None
    if is_limit or is_percent or (point is None and comma is None):
        raise InputError(f"the re-check gives {quote(written)}. Give a plain number, or leave it blank.")
    if point is None or comma is None or point == comma:
        return comma if point is None else point
    if (decimal or ".") not in written:
        raise InputError(
            f"{quote(written)} could be {point:g} or {comma:g}. Write it without a thousands separator, and "
            "name the decimal mark with --decimal."
        )
    return comma if decimal == "," else point
