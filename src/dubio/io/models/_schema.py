"""Model format 2: the user's facts. docs/model-files.md describes it.

These records are the format, and nothing else uses them. A field may be added with a default. Any
other change needs a new version, and a migration.
"""

from typing import Literal, NamedTuple

import numpy as np

from ...features._encoder import Encoder
from ._classifier_1 import Classifier1


class Settings(NamedTuple):
    """The constructor's arguments."""

    preset: str | None  # a SpectraPreprocessor is rebuilt from the encoder, which holds its steps
    axis: np.ndarray | None  # the SpectraPreprocessor's own argument
    keep: list[str] | None
    n_jobs: int | None
    random_state: int | None
    verbose: bool
    alpha: float = 0.05  # an auditor takes neither of these
    audit: bool = True
    text: list[str] | None = None
    text_model: str | None = None


class Rows(NamedTuple):
    values: np.ndarray  # (m, p) as the encoder gives them
    labels: np.ndarray  # (m,) positions in the classes
    groups: np.ndarray | None  # (m,) codes
    missing: np.ndarray | None  # (m, p) the values that were not measured
    recorded: np.ndarray | None = None  # (m,) where a re-check gave the label, the one before it; else -2


class Annotators(NamedTuple):
    n_votes: np.ndarray
    accuracy: np.ndarray
    low: np.ndarray
    high: np.ndarray
    true_class: np.ndarray
    mistaken_for: np.ndarray


class Scored(NamedTuple):
    confusion: np.ndarray
    interval: tuple[float, float]
    n_specimens: np.ndarray
    features: dict[str, float]


class Outlook(NamedTuple):
    n_checked: int
    n_wrong: int
    n_used: int
    n_next: int
    errors_next: float
    width_next: float


class Audit(NamedTuple):
    """An auditor's results, which no later engine may change."""

    labels: np.ndarray  # (n,) of every row, -1 where blank
    suggested: np.ndarray
    mislabel_proba: np.ndarray
    flagged: np.ndarray
    disputed: np.ndarray
    noise_rate: float
    noise_rate_interval: tuple[float, float]
    flip_matrix: np.ndarray
    verdict: str
    probable: np.ndarray | None = None  # format 1 has none of the rest
    cluster: np.ndarray | None = None  # -1, or for an outlier 0 or the number of its cluster
    checked: np.ndarray | None = None  # the class that a re-check gave, or -1
    open_specimen: np.ndarray | None = None  # a code, or -1 where a re-check would tell nothing
    groups: np.ndarray | None = None  # positions in group_names; a blank group lies past them
    group_names: np.ndarray | None = None
    ids: np.ndarray | None = None
    annotator_names: np.ndarray | None = None
    annotators: Annotators | None = None
    scored: Scored | None = None
    outlook: Outlook | None = None


class Model(NamedTuple):
    estimator: Literal["LabelAuditor", "OpenSetClassifier"]
    settings: Settings
    encoder: Encoder
    classes: np.ndarray
    notes: list[str]
    rows: Rows
    seed: int
    audit: Audit | None
    classifier_1: Classifier1 | None  # of a model that was first saved in format 1
