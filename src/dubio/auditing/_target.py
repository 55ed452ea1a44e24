"""What an audit asks of a kind of label: classes, a number or tags.

Labels are an array with a first axis of rows, and no blanks. Scores are a float32 array with a line for each
row, whose columns only the target understands. A specimen's scores are the mean of its rows'.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse


class Cases(NamedTuple):
    """Labels, and all that is known of them but the features. Of specimens, or of rows for the members."""

    y: np.ndarray  # as recorded; for a blank, its re-check, its votes' majority or a placeholder
    weight: np.ndarray  # how many recorded labels each stands for, so 0 for a blank
    linked: np.ndarray  # codes, not dense; those that share one must not vouch for each other
    checked: np.ndarray  # whether it was re-checked
    truth: np.ndarray  # like y: what the re-check gave, and elsewhere y
    votes: sparse.csr_array | None = None  # counts, with a column for each annotator and label

    def take(self, positions: np.ndarray | slice) -> "Cases":
        return Cases._make(None if field is None else field[positions] for field in self)


class Judged(NamedTuple):
    """Of each of some labels. Every array is kept for every row of a table, so it has a small type."""

    mislabel_proba: np.ndarray  # float32
    disputed: np.ndarray  # whether the evidence, without the label, favours another
    suggested: np.ndarray  # like y: the best label other than the recorded one
    probable: np.ndarray  # like y: the most probable true label, given the recorded one too
    predicted: np.ndarray  # like y: from the scores alone
    extra: dict[str, np.ndarray]  # a "sampling_key", and whatever else the target's estimator publishes


class Members(Protocol):
    """Fitted models. They may be sent to another process."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        """(n, d) of rows that they never saw, each whatever the others are."""


class HeldOut(Protocol):
    """An (n, d) array of scores, or for one too large to hold, something that works out its lines."""

    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray: ...


class NoiseModel(Protocol):
    """How labels go wrong in one table. It may be sent to another process."""

    def judge(self, scores: np.ndarray, cases: Cases) -> tuple[Judged, np.ndarray]:
        """Each specimen whatever the others are, and sums over them that add up over a table's parts.

        A re-checked specimen's probability is 0 or 1.
        """

    def bounds(self, sums: np.ndarray) -> tuple[float, float]:
        """The share of wrong labels that is proved, and the share that is possible."""


class Fitted(NamedTuple):
    """Members with the rows that taught them: all that have a label, or a sample of a long table."""

    members: Any
    X: np.ndarray
    rows: Cases
    held_out: HeldOut
    positions: np.ndarray  # of those rows in the table


class Target(Protocol):
    def fit_members(
        self, X: np.ndarray, rows: Cases, rng: np.random.Generator, like: Any = None
    ) -> tuple[Members, HeldOut]:
        """Members, and each row's scores by members that saw no label linked to it.

        ``rows.linked`` is dense here. A long table is fitted in two halves, and the second's scores must
        have the columns of the first's members, ``like``. Its held-out scores are not read.
        """

    def n_sampled(self) -> int:
        """How many specimens the noise model is fitted to, at most, besides the re-checked."""

    def fit_noise(self, scores: np.ndarray, cases: Cases, rng: np.random.Generator) -> NoiseModel:
        """From a random sample of the specimens that have a label or a vote, and all the re-checked."""

    def predictor(self, fitted: Fitted, noise: Any) -> Any:
        """What the estimator needs for new rows, as records that a model file can hold."""
