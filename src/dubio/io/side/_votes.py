"""Annotators' votes: columns of the table, or a file with a line for each vote or a column for each voter."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import bdtrc

from ..._errors import InputError
from ..._wording import count, listing, percent, quote
from ...features._class_names import is_no_answer, spelling_key
from ...features._labels import as_exact, match_labels
from ...features._screening import named_like_id
from .._column_roles import require_column
from .._dataset import Dataset
from .._overrides import Reading
from .._table import LABEL_NAMES, Table
from ._attachment import FINGERPRINT, ROW, Attachment, column_named, read_attachment, side_reading
from ._matching import Key, find_key, match_names, match_rows

# With the names that Label Studio, Mechanical Turk and Prodigy give.
VOTERS = ("annotator", "worker", "rater", "coder", "labeler", "labeller", "judge", "user", "session")
ANNOTATOR_NAMES = (*(name + end for name in VOTERS for end in ("", "_id")), "completed_by")
ITEM_NAMES = ("id", ROW, "item", "item_id", "task", "task_id", "hit_id", "input_hash", "sample", "sample_id")
VOTE_NAMES = ("accept", *LABEL_NAMES, "vote", "choice", "response", "annotation", "answer")
HEADINGS = (*ANNOTATOR_NAMES, *ITEM_NAMES, *VOTE_NAMES, "workerid", "hitid")
LABEL_STUDIO = ("annotation_id", "created_at", "updated_at", "lead_time", "agreement", "id")
WITHDRAWN = {"assignment_status": ("rejected",), "was_cancelled": ("true",), "answer": ("reject", "ignore")}
FEWEST_ROWS, LUCK = 20, 0.01  # for the test that votes which go by the rows' order are of these rows


class Ballot(NamedTuple):
    """The columns of a file of votes."""

    keys: list[str]  # that may say which item a line is about
    annotator: str | None  # None if each of the labels' columns is an annotator's
    labels: list[str]


def read_votes(
    dataset: Dataset, source: Any, label: str | None = None
) -> tuple[pl.DataFrame | None, list[str]]:
    """As `LabelAuditor.fit` takes them, and notes. Without a ``source``, they are the table's columns."""
    if source is None:
        columns = [dataset.column(name) for name in dataset.roles.votes]
        columns = [as_exact(column) if dataset.exact else column for column in columns]
        return pl.DataFrame(columns) if columns else None, []
    is_own = len(dataset.inputs) == 1 and is_same(dataset.inputs[0].given, source)
    side = read_attachment(source, dataset.reading if is_own else side_reading(dataset), "votes", HEADINGS)
    ballot = _ballot(side, label, None if is_own else dataset)
    target, withdrawn = dataset.roles.target or label, _withdrawn(side, ballot)
    side = side.with_columns(*(side.answers(name, dataset.reading, target) for name in ballot.labels))
    cast = pl.select(pl.any_horizontal(side.frame[name].is_not_null() for name in ballot.labels)).to_series()
    cast &= ~withdrawn
    if ballot.annotator:
        side = side.with_columns(_one_spelling(side.text(ballot.annotator)))
        if len(nameless := (side.frame[ballot.annotator].is_null() & cast).arg_true()):
            raise side.fault(nameless[0], f"a vote has no {quote(ballot.annotator)}. Fill that in.")
    if is_own and ballot.keys:  # the table is that of `items_of`
        side = match_names(dataset, side.take(cast.arg_true()), Key(ballot.keys[0], dataset.column("id")))
    else:
        side = match_rows(dataset, side, ballot.keys, cast)
    who = side.frame[ballot.annotator] if ballot.annotator else None
    votes = pl.concat(
        pl.select(row=side.rows, annotator=pl.lit(name) if who is None else who, label=side.frame[name])
        for name in ballot.labels
    ).drop_nulls()
    if not side.is_sure or side.column(LABEL_STUDIO[0]):
        _check_related(votes, dataset.labels, side.place)
    notes = side.cautions
    if ballot.annotator is None and len(ballot.keys) > 1:
        notes.append(f"The annotators in {side.place} are taken to be {listing(ballot.labels, 12)}.")
    if n := int(withdrawn.sum()):
        notes.append(f"Left out {count(n, 'line')} that {side.place} marks as rejected or skipped.")
    return votes.with_columns(as_exact(votes["label"])) if dataset.exact else votes, notes


def items_of(
    source: Any, how: Reading, *, label: str | None = None, keep: Sequence[str] = ()
) -> tuple[Table, str]:
    """The table of votes that have no other: a row for each item with the columns to ``keep``, and its ID."""
    side = read_attachment(source, how, "votes", HEADINGS)
    keys = _ballot(side, label, None).keys
    ids = side.text(keys[0]) if keys else side.lines.rank().cast(pl.Int64).cast(pl.String)
    first = ids.is_first_distinct() & ids.is_not_null()
    kept = dict.fromkeys(require_column(side.frame.columns, name, "An option", side.place) for name in keep)
    frame = pl.DataFrame([ids.alias("id"), *(side.frame[name] for name in kept if name != "id")])
    files = (source,) if isinstance(source, Path) else ()
    return Table(frame.filter(first), side.lines.filter(first).alias("source"), (), files), "id"


def is_same(given: Any, source: Any) -> bool:
    both_files = all(isinstance(one, Path) and one.exists() for one in (given, source))
    return given is source or (both_files and given.samefile(source))


def _ballot(side: Attachment, label: str | None, dataset: Dataset | None) -> Ballot:
    """By the columns' names or, where there are just three, by what they hold."""
    names, annotator = side.frame.columns, side.column(*ANNOTATOR_NAMES)
    answers = [name for name in names if name.casefold().startswith("answer.")]
    only_answer = answers[0] if len(answers) == 1 else None
    vote = side.column(label, label and f"Answer.{label}", only_answer, *VOTE_NAMES)
    if annotator and not vote and dataset and (labels := dataset.labels) is not None:
        fits = [name for name in names if _spellings(side.text(name)) <= _spellings(labels)]
        vote = fits[0] if len(fits) == 1 and fits[0] != annotator else None
    rest = [name for name in names if name not in (annotator, vote, FINGERPRINT)]
    item = column_named(rest, *ITEM_NAMES)
    if side.column(LABEL_STUDIO[0]):  # whose id is its own number for the task
        key = dataset and find_key(dataset, side, [name for name in rest if name not in LABEL_STUDIO])
        item, rest = key.name if key else item, []
    item = item or next(filter(named_like_id, rest), None)

    def item_first(keys: list[str]) -> list[str]:
        """Votes that are their own table are known by the item alone."""
        others = [name for name in keys if name != item] if dataset else []
        return [item, *others] if item else others

    if annotator and vote:
        return Ballot(item_first(rest) or rest[:1], annotator, [vote])
    voters = [] if annotator else _sharing_classes(side, [name for name in names if name != item])
    keys = [name for name in names if name not in voters]
    if voters and (len(names) != 3 or not any(side.text(name).is_duplicated().any() for name in keys)):
        return Ballot(item_first(keys), None, voters)
    if len(names) == 3:
        return _of_three(side, item, annotator, vote, dataset)
    raise InputError(
        f"{side.place} has the columns {listing(names, 12)}. Votes need the columns row or id, annotator "
        "and label (or the one that --label names), or else a column for each annotator. Annotators' "
        "columns of the table itself are each named with --votes."
    )


def _one_spelling(names: pl.Series) -> pl.Series:
    """Ann and ann are one annotator."""
    first: dict[str, str] = {}
    distinct = names.drop_nulls().unique(maintain_order=True)
    return names.replace(distinct, [first.setdefault(spelling_key(name), name) for name in distinct])


def _spellings(column: pl.Series) -> set[str]:
    return {spelling_key(name) for name in column.cast(pl.String).drop_nulls().unique()}


def _sharing_classes(side: Attachment, names: list[str]) -> list[str]:
    """Annotators' columns: their answers repeat, and at least half of them are another column's too."""
    said = {name: {key for key in _spellings(side.text(name)) if not is_no_answer(key)} for name in names}
    said = {name: own for name, own in said.items() if 0 < len(own) < len(side.frame)}
    times = Counter(key for own in said.values() for key in own)
    shared = [name for name, own in said.items() if 2 * sum(times[key] > 1 for key in own) >= len(own)]
    return shared if len(names) > 1 else names


def _of_three(
    side: Attachment, item: str | None, annotator: str | None, vote: str | None, dataset: Dataset | None
) -> Ballot:
    """An item's votes agree more than an annotator's do, and there are more items than annotators."""
    rest = [name for name in side.frame.columns if name not in (item, annotator, vote)]
    vote = vote or rest.pop()
    naming = [name for name in rest if dataset and find_key(dataset, side, [name])]
    if len(rest) == 2 and len(naming) == 1:
        rest.sort(key=lambda name: name not in naming)
    elif len(rest) == 2:
        rest.sort(key=lambda name: -side.frame[name].n_unique())
        if _agreement(side.frame, rest[0], vote) <= _agreement(side.frame, rest[1], vote):
            raise InputError(
                f"In {side.place} it is unclear which of {listing(rest)} holds the items and which the "
                "annotators. Head the columns id, annotator and label."
            )
    return Ballot([item or rest.pop(0)], annotator or rest.pop(0), [vote])


def _agreement(frame: pl.DataFrame, by: str, vote: str) -> float:
    """The share of the pairs of votes within a group that agree."""
    alike, every = (frame.group_by(names).len()["len"].to_numpy() for names in ([by, vote], [by]))
    return float(alike @ (alike - 1.0) / max(every @ (every - 1.0), 1))


def _withdrawn(side: Attachment, ballot: Ballot) -> pl.Series:
    mask = pl.repeat(False, len(side.frame), eager=True)
    for wanted, words in WITHDRAWN.items():
        if (name := side.column(wanted)) and name not in ballot.labels:
            mask |= side.text(name).str.to_lowercase().is_in(words).fill_null(False)
    return mask


def _check_related(votes: pl.DataFrame, labels: pl.Series | None, place: str) -> None:
    """Refuse votes that agree with the labels no more than those of other rows would."""
    if labels is None:
        return
    own = labels.cast(pl.String)[votes["row"]]
    classes = np.array(sorted(_spellings(own)))
    recorded, said = (match_labels(one, classes) for one in (own, votes["label"]))
    both = (recorded >= 0) & (said >= 0)
    if (n := votes["row"].filter(both).n_unique()) < FEWEST_ROWS:
        return
    shares = [np.bincount(one[both], minlength=len(classes)) / both.sum() for one in (recorded, said)]
    agreement, chance = np.mean(recorded[both] == said[both]), shares[0] @ shares[1]
    if agreement - chance < (1 - chance) / 4 and bdtrc(round(n * agreement) - 1, n, chance) > LUCK:
        raise InputError(
            f"The votes in {place} agree with {percent(agreement)} of the labels, as votes on other rows "
            "would. They go by the rows' order, which seems to have changed. Give the table as it was, or "
            "give both files a column of IDs."
        )
