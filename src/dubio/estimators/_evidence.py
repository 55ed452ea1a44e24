"""An audit's inputs, checked against each other and coded in one set of classes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import listing
from ..auditing._audit import Outside
from ..auditing._votes import Votes, majority
from ..features._labels import Labels
from ..features._opinions import Cast, by_specimen, join_classes, read_checks, read_votes
from ..features._training import Training
from ._pred_probs import read_pred_probs


class Evidence(NamedTuple):
    data: Training
    outside: Outside
    annotators: np.ndarray | None = None  # their names

    def judged(self) -> np.ndarray:
        """The rows that have a label, a re-check or a vote."""
        some = self.data.y >= 0
        if self.outside.checked is not None:
            some |= self.outside.checked >= 0
        if self.outside.votes is not None:
            some[self.outside.votes.row] = True
        return np.flatnonzero(some)

    def only(self, rows: np.ndarray) -> "Evidence":
        """Of the `judged` rows."""
        if len(rows) == len(self.data.y):
            return self
        data, (checked, votes, pred_probs, _) = self.data, self.outside
        groups, checked, pred_probs = (
            None if part is None else part[rows] for part in (data.groups, checked, pred_probs)
        )
        votes = votes and votes._replace(row=np.searchsorted(rows, votes.row))
        data = data._replace(X=data.X[rows], y=data.y[rows], groups=groups, missing=None, ids=None)
        return self._replace(data=data, outside=Outside(checked, votes, pred_probs))


def gather_evidence(
    encode: Callable[[Any], Training], y: Any, n_rows: int | None, checked: Any, votes: Any, pred_probs: Any
) -> Evidence:
    """``encode`` takes the labels, which are the majority's if ``y`` is None."""
    cast = None
    if votes is not None:
        cast, n_rows = read_votes(votes, n_rows)
        y = majority_labels(cast, n_rows) if y is None else y
    data, ballots = encode(y), None
    if cast is not None:
        data, codes, _ = _joined(data, cast.labels, "votes")
        ballots = Votes(cast.row, cast.annotators.codes, codes)
    known = np.arange(len(data.classes))
    if checked is not None:
        data, checked, known = with_checks(data, checked)
        ballots = ballots and ballots._replace(label=known[ballots.label])
    if pred_probs is not None:
        recorded = np.bincount(data.y + 1, minlength=len(data.classes) + 1)[1:] > 0
        pred_probs = read_pred_probs(pred_probs, data.y, data.classes, recorded)
    return Evidence(data, Outside(checked, ballots, pred_probs), cast and cast.annotators.classes)


def with_checks(data: Training, checked: Any) -> tuple[Training, np.ndarray, np.ndarray]:
    """The data with any new classes, each row's re-checked class or -1, and where the old classes went."""
    data, codes, known = _joined(data, read_checks(checked, len(data.y), data.classes), "re-checks")
    return data, by_specimen(codes, data.y, data.groups, data.classes), known


def majority_labels(cast: Cast, n_rows: int) -> pl.Series:
    """Each row's commonest vote, or a blank."""
    classes, _, codes = join_classes(cast.labels.classes[:0], cast.labels)
    best = majority(Votes(cast.row, cast.annotators.codes, codes), n_rows, len(classes))
    return pl.Series("label", classes).gather(best).scatter(np.flatnonzero(best < 0), None)


def _joined(data: Training, given: Labels, what: str) -> tuple[Training, np.ndarray, np.ndarray]:
    classes, known, codes = join_classes(data.classes, given)
    new = np.delete(classes, known[:-1])
    if what == "votes" and not np.isin(codes, known).any():
        raise InputError(
            f"The votes name {listing(new)}, and the labels {listing(data.classes)}. Spell them alike."
        )
    notes = [f"The {what} name classes that no label has: {listing(new)}."] if len(new) else []
    return data._replace(y=known[data.y], classes=classes, notes=(*data.notes, *notes)), codes, known
