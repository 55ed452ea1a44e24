"""The sheet of rows to re-check: as it goes out, and as people bring it back."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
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
from ._matching import CHANGED, match_rows

TYPES: dict[str, Any] = {"label": pl.Categorical, "value": pl.Float64, "tags": pl.List(pl.String)}
SHOWN_ROUNDED = 5e-3  # a spreadsheet may save a recorded value with no more digits than it shows


def sheet_to_check(dataset: Dataset, rows: pl.DataFrame) -> pl.DataFrame:
    """From some of the result's rows."""
    kind = dataset.roles.kind
    shown = (ROW, "source", "id", "group", "split", "image", "text", kind, f"suggested_{kind}")
    return rows.select(
        *(name for name in shown if name in rows),
        pl.Series(f"checked_{kind}", [None] * len(rows), pl.String),
        fingerprints(dataset, rows[ROW].to_numpy() - 1),
    )


def read_checks(
    dataset: Dataset, sources: Sequence[Any], classes: Sequence[Any] | None = None
) -> tuple[pl.Series | None, list[str]]:
    """(n,) what the re-checks found, null where there is none, and notes. One that is repeated counts once.

    Names are matched to the ``classes``, which are by default the table's own.
    """
    if not sources:
        return None, []
    kind, read = dataset.roles.kind, _reader(dataset, classes)
    found: dict[int, Any] = {}
    first_said, notes = {}, []
    for source in sources:
        side, answers = _answers(dataset, source)
        undecided = []
        for entry, (position, written) in enumerate(zip(side.rows.tolist(), answers, strict=True)):
            try:
                answer = read(written)
            except InputError as error:
                raise side.fault(entry, str(error)) from error
            said = f"{quote(written)} on {side.line(entry)}"
            if answer is None:
                undecided.append(written)
            elif position not in found:
                found[position], first_said[position] = answer, said
            elif found[position] != answer:
                raise InputError(
                    f"Two re-checks of row {position + 1} conflict: {first_said[position]}, and {said}. "
                    "Keep the one that is right."
                )
        notes += side.cautions
        if undecided:
            notes.append(f"In {side.place}, read as no answer: {listing(dict.fromkeys(undecided))}.")
        if answers.is_empty():
            notes.append(f"{side.place} holds no re-check yet. Write what you find in checked_{kind}.")
        elif not side.is_sure and side.column(ROW):
            notes.append(f"{side.place} has no IDs or fingerprints, so the rows must keep their order.")
    if not found:
        return None, notes
    slots = pl.repeat(None, len(dataset), dtype=pl.UInt32, eager=True).scatter([*found], range(len(found)))
    checked = pl.Series("checked", [*found.values()], TYPES[kind])
    return (as_exact(checked) if dataset.exact and kind == "label" else checked).gather(slots), notes


def names_rows(source: Any, how: Reading) -> bool:
    """Whether it is a file from the report that names some of a batch's rows, for `read_checks`."""
    try:
        side = read_attachment(source, how._replace(sheet=None, header=None), "labels")
    except InputError:  # whoever reads it as labels will say why
        return False
    return side.column(FINGERPRINT) is not None


def _answers(dataset: Dataset, source: Any) -> tuple[Attachment, pl.Series]:
    """The lines that are filled in, matched to their rows, and their answers as text."""
    kind = dataset.roles.kind
    side = read_attachment(source, side_reading(dataset), "checked", (f"checked_{kind}", f"suggested_{kind}"))
    names, answer = side.frame.columns, side.column(f"checked_{kind}", "checked")
    recorded = side.column(kind, dataset.roles.target, *LABEL_NAMES)  # what the table had then
    is_plain_list = (recorded or len(names) <= 2) and names != [ROW] and not side.column(f"suggested_{kind}")
    if not answer and not is_plain_list:
        raise InputError(
            f"{side.place} has the columns {listing(names)}. Re-checks need what you found in a column "
            f"checked_{kind}, and a column row as in rows.csv, or id."
        )
    if not answer and recorded:
        answer, recorded = recorded, None
    elif not answer:
        answer = names[0] if side.column(ROW, "id") == names[-1] else names[-1]
        if (
            len(names) > 1 and (ids := dataset.ids) is not None and (ids == names[0]).any()
        ):  # it had no header
            first = pl.DataFrame([names], names, orient="row")
            frame = pl.concat([first, side.frame], how="vertical_relaxed")
            side = side._replace(frame=frame, lines=pl.Series([side.lines[0] - 1, *side.lines]))

    answers = side.answers(answer, dataset.reading, dataset.roles.target)
    if isinstance(side.frame[answer].dtype, pl.List):
        answers = answers.set(side.frame[answer].list.len() == 0, NO_TAGS)
    keys = [name for name in names if name not in (answer, recorded)]
    side = match_rows(dataset, side.with_columns(answers), keys, answers.is_not_null())
    answers = side.frame[answer]
    if recorded and dataset.roles.target:
        answers = answers.replace(_rewritten(dataset, side, recorded, set(answers)))
    return side, answers


def _rewritten(dataset: Dataset, side: Attachment, recorded: str, said: set[str]) -> dict[str, str]:
    """The classes that a spreadsheet has rewritten, as the sheet's labels show. Other changes are refused."""
    kind, labels, meant = dataset.roles.kind, dataset.labels, dict[str, str]()
    assert labels is not None
    keys = {*map(spelling_key, _spellings(labels))} if kind == "label" else ()
    for entry, (written, own) in enumerate(zip(side.text(recorded), as_text(labels[side.rows]), strict=True)):
        if written is None or own is None or _is_same(written, own, kind):
            continue
        is_taken = spelling_key(written) in keys or not _is_same(meant.setdefault(written, own), own, kind)
        by_spreadsheet = may_become(own, written)
        if is_taken and by_spreadsheet:
            raise side.fault(
                entry,
                f"a spreadsheet has made {quote(written)} of {quote(own)}, so that two classes cannot be "
                "told apart. Fill in to-check.xlsx instead, whose cells stay text.",
            )
        is_harmless = side.is_sure and written not in said  # whatever changed it, no answer depends on it
        if kind != "label" or is_taken or not (by_spreadsheet or is_harmless):
            raise side.fault(
                entry,
                f"the {kind} is {quote(written)}, and row {side.rows[entry] + 1} now has {quote(own)}. "
                f"{CHANGED}, not a corrected copy, and write what you found only in checked_{kind}.",
            )
    return meant


def _spellings(labels: pl.Series | None) -> list[str]:
    return [] if labels is None else as_text(labels.unique()).drop_nulls().sort().to_list()


def _is_same(written: str, own: str, kind: str) -> bool:
    if kind == "tags":
        return {*map(spelling_key, split_tags(written))} == {*map(spelling_key, split_tags(own))}
    if kind == "value":
        numbers = spelt_numbers(pl.Series([written, own])).select("point", "comma").rows()
        pairs = [pair for pair in product(*numbers) if None not in pair]
        return not pairs or any(isclose(*pair, rel_tol=SHOWN_ROUNDED, abs_tol=1e-6) for pair in pairs)
    return spelling_key(written) == spelling_key(own)


def _reader(dataset: Dataset, classes: Sequence[Any] | None) -> Callable[[str], Any]:
    """What turns a written answer into a class, a number or a list of tags, or None for no answer."""
    if dataset.roles.kind == "value":
        return lambda written: _number(written, dataset.reading.decimal)
    cells = _spellings(dataset.labels) if classes is None else [*map(str, classes)]
    if dataset.roles.kind == "label":
        return cache(ClassNames(cells, "the re-check", exact=dataset.exact).meaning)
    whole = whole_names(cells)
    known = sorted({tag for cell in cells for tag in split_tags(cell, whole)})
    names = ClassNames(known, "the re-check", exact=dataset.exact)

    def tags(written: str) -> list[str] | None:
        meant = {names.meaning(tag) for tag in split_tags(written, whole)}
        if meant <= {None}:
            return [] if written.casefold() in (NO_TAGS, "none") else None
        return sorted(filter(None, meant))

    return tags


def _number(written: str, decimal: str | None) -> float | None:
    spelt = spelt_numbers(pl.Series([written])).row(0, named=True)
    point, comma = spelt["point"], spelt["comma"]
    if point is None and comma is None and is_no_answer(written):
        return None
    if spelt["limit"] or spelt["percent"] or (point is None and comma is None):
        raise InputError(f"the re-check gives {quote(written)}. Give a plain number, or leave it blank.")
    if point is None or comma is None or point == comma:
        return comma if point is None else point
    if (decimal or ".") not in written:
        raise InputError(
            f"{quote(written)} could be {point:g} or {comma:g}. Write it without a thousands separator, and "
            "name the decimal mark with --decimal."
        )
    return comma if decimal == "," else point
